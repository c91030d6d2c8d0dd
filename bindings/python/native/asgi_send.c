/* ASGI's `send`: the messages of a response, as calls on its exchange. */
#include "asgi.h"

#include <fcntl.h>

enum {
    USUAL_FIELDS = 32,
    /* What a part adds to a burst besides its bytes, so that empty ones count too. */
    PART_COST = 64,
    /* Parts for a client that has gone are dropped, as frameworks expect, so that their background
     * work still runs. Past this many the application is evidently not listening, and is told. */
    MAX_DROPPED = 16
};

typedef struct {
    six_header *items;
    size_t count;
    PyObject *keep;
    six_header usual[USUAL_FIELDS];
} field_list;

static int to_bytes(PyObject *object, const char *what, PyObject **keep, six_slice *out) {
    if (PyBytes_Check(object)) {
        *out = (six_slice){PyBytes_AS_STRING(object), (size_t)PyBytes_GET_SIZE(object)};
        return 0;
    }
    if (!PyObject_CheckBuffer(object)) {
        PyErr_Format(PyExc_TypeError, "%s must be bytes, not %s", what, Py_TYPE(object)->tp_name);
        return -1;
    }
    return sp_to_slice(object, keep, out);
}

/* Returns a list of pairs that the application can no longer change. */
static PyObject *freeze(PyObject *headers) {
    PyObject *fields = headers ? PySequence_List(headers) : PyList_New(0);
    for (Py_ssize_t i = 0; fields && i < PyList_GET_SIZE(fields); i++) {
        PyObject *pair = PyList_GET_ITEM(fields, i);
        if (!PyTuple_CheckExact(pair) &&
            (!(pair = PySequence_Tuple(pair)) || PyList_SetItem(fields, i, pair) < 0)) {
            Py_CLEAR(fields);
        } else if (PyTuple_GET_SIZE(pair) != 2) {
            PyErr_Format(PyExc_ValueError, "a header is a name and a value, not %R", pair);
            Py_CLEAR(fields);
        }
    }
    return fields;
}

/* `fields` is from freeze, or null. The caller drops `out->keep`, also after a failure. */
static int to_fields(PyObject *fields, field_list *out) {
    out->count = fields ? (size_t)PyList_GET_SIZE(fields) : 0;
    out->keep = NULL;
    out->items = out->count <= USUAL_FIELDS
                     ? out->usual
                     : sp_scratch(&out->keep, out->count * sizeof(six_header));
    for (size_t i = 0; out->items && i < out->count; i++) {
        PyObject *pair = PyList_GET_ITEM(fields, i);
        six_header *header = &out->items[i];
        if (to_bytes(PyTuple_GET_ITEM(pair, 0), "a header's name", &out->keep, &header->name) < 0 ||
            to_bytes(PyTuple_GET_ITEM(pair, 1), "a header's value", &out->keep, &header->value) <
                0) {
            return -1;
        }
    }
    return out->items ? 0 : -1;
}

static void finish(sp_request *request, sp_response_state state) {
    request->response = state;
    request->head = NULL;
    Py_CLEAR(request->fields);
    Py_CLEAR(request->part);
    sp_request_wake(request);
}

void sp_response_let_go(sp_request *request) { finish(request, SP_RESPONSE_COMPLETE); }

void sp_response_abort(sp_request *request) {
    if (!sp_request_is_finished(request)) {
        six_http_abort(request->dispatcher->server, request->id);
        finish(request, SP_RESPONSE_ABORTED);
    }
}

/* A client that has gone is no failure. Anything else is the end of the response. */
static int check(sp_request *request, six_status status) {
    if (status == SIX_ECONNRESET || status == SIX_ECLOSED) {
        request->gone = true;
        sp_request_wake(request);
    } else if (status < 0) {
        if (!PyErr_Occurred()) {
            sp_raise(status);
        }
        sp_response_abort(request);
        return -1;
    }
    return 0;
}

typedef enum { RESPOND, BEGIN, END } head_call;

/* Makes one of the calls that take the request's fields. */
static int send_fields(sp_request *request, head_call call, six_slice body) {
    six_server *server = request->dispatcher->server;
    PyObject *held = request->fields;
    request->fields = NULL;
    field_list fields;
    six_status status;
    if (to_fields(held, &fields) < 0) {
        status = SIX_EINVAL;
    } else if (call == RESPOND) {
        status = six_http_respond(server, request->id, request->status, fields.items, fields.count,
                                  body.data, body.size);
    } else if (call == BEGIN) {
        status = six_http_begin(server, request->id, request->status, fields.items, fields.count);
    } else {
        status = six_http_end(server, request->id, fields.items, fields.count);
    }
    Py_XDECREF(fields.keep);
    Py_XDECREF(held);
    if (check(request, status) < 0) {
        return -1;
    }
    if (call == BEGIN) {
        request->response = SP_RESPONSE_STREAMING;
    } else {
        finish(request, SP_RESPONSE_COMPLETE);
    }
    return 0;
}

int sp_response_begin(sp_request *request) { return send_fields(request, BEGIN, (six_slice){0}); }

/* Returns 1, 0, or -1 for a failure. */
static int flag(PyObject *message, PyObject *key) {
    PyObject *value = PyDict_GetItemWithError(message, key);
    return !value || value == Py_False ? 0 : PyObject_IsTrue(value);
}

static sp_outcome send_start(sp_request *request, PyObject *message) {
    PyObject *given = PyDict_GetItemWithError(message, sp_words.status);
    int overflow;
    long status = given && PyLong_Check(given) ? PyLong_AsLongAndOverflow(given, &overflow) : 0;
    if (status < 200 || status > 999) {
        PyErr_Format(PyExc_ValueError, "a response's status is a number from 200 to 999, not %R",
                     given ? given : Py_None);
        return SP_FAILED;
    }
    PyObject *headers = Py_XNewRef(PyDict_GetItemWithError(message, sp_words.headers));
    /* With only a type, a status and headers there is nothing more to look for. */
    int has_trailers =
        headers && PyDict_GET_SIZE(message) == 3 ? 0 : flag(message, sp_words.trailers);
    PyObject *fields = has_trailers < 0 ? NULL : freeze(headers == Py_None ? NULL : headers);
    Py_XDECREF(headers);
    if (!fields) {
        return SP_FAILED;
    }
    Py_XSETREF(request->fields, fields);
    request->status = (int32_t)status;
    request->has_trailers = has_trailers;
    request->response = SP_RESPONSE_HELD;
    /* Only the request's own task sends a held head when it next waits. */
    return request->stepping ? SP_DONE : sp_response_begin(request);
}

static six_status on_drain(uintptr_t user, const six_value *Py_UNUSED(args),
                           size_t Py_UNUSED(count)) {
    sp_need_gil();
    sp_request *request = (sp_request *)user;
    request->draining = false;
    sp_request_wake(request);
    return SIX_OK;
}

/* Decides whether the application may go on after a part that is not its last. */
static sp_outcome pace(sp_request *request, six_status written, size_t size) {
    static PyObject *disconnected;
    if (request->gone) {
        if (request->dropped < MAX_DROPPED) {
            request->dropped++;
            return SP_PAUSE;
        }
        if (sp_import(&disconnected, "sixphase.asgi", "ClientDisconnected")) {
            PyErr_SetString(disconnected, "the client has gone");
        }
        return SP_FAILED;
    }
    if (written == SIX_FULL && !request->draining) {
        request->draining = sp_request_await(request, six_http_drain, on_drain) >= 0;
    }
    request->burst += size + PART_COST;
    if (request->draining) {
        return SP_WAIT;
    }
    return request->burst < SP_BURST_LIMIT ? SP_DONE : SP_PAUSE;
}

static sp_outcome send_part(sp_request *request, six_slice body, bool more) {
    if (request->response == SP_RESPONSE_HELD) {
        if (!more && !request->has_trailers) {
            return send_fields(request, RESPOND, body);
        }
        if (sp_response_begin(request) < 0) {
            return SP_FAILED;
        }
    }
    six_status written =
        six_http_write(request->dispatcher->server, request->id, body.data, body.size);
    if (check(request, written) < 0) {
        return SP_FAILED;
    }
    if (more) {
        return pace(request, written, body.size);
    }
    request->response = SP_RESPONSE_TRAILING;
    return request->has_trailers ? SP_DONE : send_fields(request, END, (six_slice){0});
}

static sp_outcome send_body(sp_request *request, PyObject *message) {
    PyObject *given = Py_XNewRef(PyDict_GetItemWithError(message, sp_words.body));
    int more = given && PyDict_GET_SIZE(message) == 2 ? 0 : flag(message, sp_words.more_body);
    PyObject *keep = NULL;
    six_slice body = {"", 0};
    sp_outcome outcome = more < 0 || (given && to_bytes(given, "a body", &keep, &body) < 0)
                             ? SP_FAILED
                             : send_part(request, body, more);
    Py_XDECREF(keep);
    Py_XDECREF(given);
    return outcome;
}

static int open_path(PyObject *message) {
    PyObject *path = PyObject_GetItem(message, sp_words.path);
    PyObject *encoded = NULL;
    int fd = -1;
    if (path && PyUnicode_FSConverter(path, (void *)&encoded)) {
        /* Opening a named pipe would otherwise wait for a writer. */
        fd = open(PyBytes_AS_STRING(encoded), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0) {
            PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, path);
        }
    }
    Py_XDECREF(encoded);
    Py_XDECREF(path);
    return fd;
}

/* The application has made the head, so no name is given for the core to add to it. */
static sp_outcome send_path(sp_request *request, PyObject *message) {
    int fd = open_path(message);
    if (fd < 0) {
        return SP_FAILED;
    }
    field_list fields;
    six_status status =
        to_fields(request->fields, &fields) < 0
            ? SIX_EINVAL
            : six_http_send_file(request->dispatcher->server, request->id, request->status,
                                 fields.items, fields.count, fd, NULL);
    close(fd);
    Py_XDECREF(fields.keep);
    if (check(request, status) < 0) {
        return SP_FAILED;
    }
    finish(request, SP_RESPONSE_COMPLETE);
    return SP_DONE;
}

/* ASGI has trailers sent only to a client that asks for them. */
static bool accepts_trailers(const six_value *head) {
    const six_value *items = head[SIX_REQUEST_HEADERS].data;
    for (size_t i = 0; i < head[SIX_REQUEST_HEADERS].bits; i += 2) {
        if (items[i].bits != 2 || memcmp(items[i].data, "te", 2) != 0) {
            continue;
        }
        const size_t size = sizeof "trailers" - 1;
        for (size_t at = 0; at + size <= items[i + 1].bits; at++) {
            if (strncasecmp((const char *)items[i + 1].data + at, "trailers", size) == 0) {
                return true;
            }
        }
    }
    return false;
}

static sp_outcome send_trailers(sp_request *request, PyObject *message) {
    int more = flag(message, sp_words.more_trailers);
    PyObject *headers = Py_XNewRef(PyDict_GetItemWithError(message, sp_words.headers));
    bool wanted = request->head && accepts_trailers(request->head);
    PyObject *fields = more < 0 ? NULL : freeze(wanted ? headers : NULL);
    Py_XDECREF(headers);
    if (fields && request->fields) {
        Py_SETREF(fields, PySequence_Concat(request->fields, fields));
    }
    if (!fields) {
        return SP_FAILED;
    }
    Py_XSETREF(request->fields, fields);
    return more ? SP_DONE : send_fields(request, END, (six_slice){0});
}

static int to_link(PyObject *link, PyObject **keep, void *out) {
    six_header *header = out;
    header->name = (six_slice){"link", sizeof "link" - 1};
    return to_bytes(link, "a link", keep, &header->value);
}

static sp_outcome send_hint(sp_request *request, PyObject *message) {
    PyObject *links = PyObject_GetItem(message, sp_words.links);
    PyObject *keep = NULL;
    size_t count = 0;
    const six_header *headers =
        links ? sp_to_array(links, &keep, sizeof *headers, to_link, &count) : NULL;
    sp_outcome outcome = SP_FAILED;
    if (headers) {
        outcome = check(request, six_http_inform(request->dispatcher->server, request->id, 103,
                                                 headers, count));
    }
    Py_XDECREF(keep);
    Py_XDECREF(links);
    return outcome;
}

static bool is(PyObject *type, PyObject *word) {
    return type == word ||
           (PyUnicode_Check(type) && PyUnicode_GET_LENGTH(type) == PyUnicode_GET_LENGTH(word) &&
            PyUnicode_Compare(type, word) == 0);
}

bool sp_is_pathsend(PyObject *message) {
    PyObject *type = PyDict_Check(message) ? PyDict_GetItem(message, sp_words.type) : NULL;
    return type && is(type, sp_words.pathsend);
}

static sp_outcome unexpected(PyObject *type, PyObject *expected) {
    PyErr_Format(PyExc_RuntimeError, "expected the ASGI message %R, not %R", expected, type);
    return SP_FAILED;
}

static sp_outcome send_dict(sp_request *request, PyObject *message) {
    PyObject *type = PyDict_GetItemWithError(message, sp_words.type);
    type = type ? type : Py_None;
    switch (request->response) {
    case SP_RESPONSE_NONE:
        if (is(type, sp_words.response_start)) {
            return send_start(request, message);
        }
        return is(type, sp_words.early_hint) ? send_hint(request, message)
                                             : unexpected(type, sp_words.response_start);
    case SP_RESPONSE_HELD:
    case SP_RESPONSE_STREAMING:
        if (is(type, sp_words.response_body)) {
            return send_body(request, message);
        }
        if (is(type, sp_words.pathsend)) {
            return send_path(request, message);
        }
        if (!is(type, sp_words.early_hint)) {
            return unexpected(type, sp_words.response_body);
        }
        /* ASGI allows a hint until the body's end, but HTTP only ahead of the head. */
        return request->response == SP_RESPONSE_HELD ? send_hint(request, message) : SP_DONE;
    case SP_RESPONSE_TRAILING:
        return is(type, sp_words.response_trailers) ? send_trailers(request, message)
                                                    : unexpected(type, sp_words.response_trailers);
    case SP_RESPONSE_COMPLETE:
        PyErr_Format(PyExc_RuntimeError, "cannot send %R: the response is complete", type);
        return SP_FAILED;
    default:
        /* Why it was aborted has been raised or reported. */
        request->gone = true;
        return pace(request, SIX_OK, 0);
    }
}

sp_outcome sp_asgi_send(sp_request *request, PyObject *message) {
    if (PyDict_Check(message)) {
        return send_dict(request, message);
    }
    PyObject *copy = PyDict_New();
    sp_outcome outcome = SP_FAILED;
    if (copy && !PyObject_HasAttrString(message, "keys")) {
        PyErr_Format(PyExc_TypeError, "an ASGI message is a dict, not %s",
                     Py_TYPE(message)->tp_name);
    } else if (copy && PyDict_Update(copy, message) == 0) {
        outcome = send_dict(request, copy);
    }
    Py_XDECREF(copy);
    return outcome;
}
