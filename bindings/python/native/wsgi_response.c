/* Sending what a WSGI application writes and returns: in one piece where it can, else streamed. */
#include "wsgi.h"

enum {
    /* A larger body is streamed, so that a slow client holds no second copy of it. */
    MAX_WHOLE_BODY = 1024 * 1024,
    MAX_WRITE = 256 * 1024,
    /* A thread waits for room after this many bytes, counting so many more for each write. */
    MAX_UNCONFIRMED = 64 * 1024,
    WRITE_OVERHEAD = 128,
    /* And after this long, so that a slow producer learns that its client has gone. */
    CONFIRM_INTERVAL_NS = 50000000
};

static bool is_bodiless(const sp_wsgi_call *call) {
    return call->is_head_request || call->status == 204 || call->status == 304;
}

static bool has_fixed_length(const sp_wsgi_call *call) {
    return call->length >= 0 && !is_bodiless(call);
}

static int check(six_status status) {
    static PyObject *disconnected;
    if (status != SIX_ECLOSED) {
        return status >= 0 || sp_raise(status) ? 0 : -1;
    }
    if (sp_import(&disconnected, "sixphase.wsgi", "ClientDisconnected")) {
        PyErr_SetString(disconnected, "the server has closed");
    }
    return -1;
}

static int check_started(const sp_wsgi_call *call) {
    if (call->state == SP_WSGI_UNSTARTED) {
        PyErr_SetString(PyExc_RuntimeError, "the application has not called start_response");
        return -1;
    }
    return 0;
}

static int wrong_length(const sp_wsgi_call *call, const char *comparison) {
    PyErr_Format(PyExc_RuntimeError, "the body is %s than its Content-Length of %lld", comparison,
                 (long long)call->length);
    return -1;
}

static six_slice copy_text(char **room, PyObject *text) {
    six_slice copy = {*room, (size_t)PyUnicode_GET_LENGTH(text)};
    memcpy(*room, PyUnicode_DATA(text), copy.size);
    *room += copy.size;
    return copy;
}

/* Copies the head, and then `count` bytes objects that have `size` bytes in all. */
static sp_wsgi_reply *make_reply(const sp_wsgi_call *call, PyObject *const *parts, Py_ssize_t count,
                                 size_t size) {
    size_t header_count = (size_t)PyTuple_GET_SIZE(call->headers);
    sp_wsgi_reply *reply =
        malloc(sizeof *reply + (header_count * sizeof(six_header)) + call->header_bytes + size);
    if (!reply) {
        PyErr_NoMemory();
        return NULL;
    }
    *reply = (sp_wsgi_reply){.id = call->id, .status = call->status, .header_count = header_count};
    char *room = (char *)(reply->headers + header_count);
    for (size_t i = 0; i < header_count; i++) {
        PyObject *pair = PyTuple_GET_ITEM(call->headers, (Py_ssize_t)i);
        reply->headers[i].name = copy_text(&room, PyTuple_GET_ITEM(pair, 0));
        reply->headers[i].value = copy_text(&room, PyTuple_GET_ITEM(pair, 1));
    }
    reply->body = (six_slice){room, size};
    for (Py_ssize_t i = 0; i < count; i++) {
        memcpy(room, PyBytes_AS_STRING(parts[i]), (size_t)PyBytes_GET_SIZE(parts[i]));
        room += PyBytes_GET_SIZE(parts[i]);
    }
    return reply;
}

static int send_whole(sp_wsgi_call *call, PyObject *const *parts, Py_ssize_t count, size_t size) {
    if (has_fixed_length(call) && size != (uint64_t)call->length) {
        return wrong_length(call, size > (uint64_t)call->length ? "longer" : "shorter");
    }
    sp_wsgi_reply *reply = make_reply(call, parts, count, size);
    if (!reply) {
        return -1;
    }
    call->state = SP_WSGI_FINISHED;
    call->sent = size;
    sp_wsgi_queue_reply(call->dispatcher->queue, reply);
    return 0;
}

static int begin(sp_wsgi_call *call) {
    sp_wsgi_reply *head = make_reply(call, NULL, 0, 0);
    if (!head) {
        return -1;
    }
    six_status status = six_http_begin(call->dispatcher->server, call->id, head->status,
                                       head->headers, head->header_count);
    free(head);
    if (status >= 0) {
        call->state = SP_WSGI_STREAMING;
        call->confirmed_at = six_now();
    }
    return check(status);
}

static int stream(sp_wsgi_call *call, const char *data, size_t size) {
    while (size) {
        size_t part = Py_MIN(size, (size_t)MAX_WRITE);
        if (check(six_http_write(call->dispatcher->server, call->id, data, part)) < 0) {
            return -1;
        }
        data += part;
        size -= part;
        call->sent += part;
        call->unconfirmed += part + WRITE_OVERHEAD;
        if (call->unconfirmed >= MAX_UNCONFIRMED ||
            six_now() - call->confirmed_at >= CONFIRM_INTERVAL_NS) {
            if (sp_wsgi_drain(call) < 0) {
                return -1;
            }
            call->unconfirmed = 0;
            call->confirmed_at = six_now();
        }
    }
    return 0;
}

static int write_bytes(sp_wsgi_call *call, PyObject *data, bool may_finish) {
    size_t size = (size_t)PyBytes_GET_SIZE(data);
    if (!size) {
        return 0;
    }
    if (check_started(call) < 0) {
        return -1;
    }
    if (has_fixed_length(call) && size > (uint64_t)call->length - call->sent) {
        return wrong_length(call, "longer");
    }
    if (call->state == SP_WSGI_FINISHED) {
        PyErr_SetString(PyExc_RuntimeError, "the request is over: its response is complete");
        return -1;
    }
    if (call->state == SP_WSGI_HELD) {
        /* Frameworks return an iterable of their own, whose one part is the whole body. */
        if (may_finish && (int64_t)size == call->length && size <= MAX_WHOLE_BODY) {
            return send_whole(call, &data, 1, size);
        }
        if (begin(call) < 0) {
            return -1;
        }
    }
    return stream(call, PyBytes_AS_STRING(data), size);
}

static int write_part(sp_wsgi_call *call, PyObject *data, bool may_finish) {
    if (!PyObject_CheckBuffer(data)) {
        PyErr_Format(PyExc_TypeError, "a body is made of bytes, not %s", Py_TYPE(data)->tp_name);
        return -1;
    }
    PyObject *bytes = PyBytes_FromObject(data);
    int result = bytes ? write_bytes(call, bytes, may_finish) : -1;
    Py_XDECREF(bytes);
    return result;
}

int sp_wsgi_write(sp_wsgi_call *call, PyObject *data) {
    SP_LOCK(call);
    int result = write_part(call, data, false);
    /* Even an empty write sends the head. */
    return result == 0 && call->state == SP_WSGI_HELD ? begin(call) : result;
}

static int end(sp_wsgi_call *call) {
    if (call->state == SP_WSGI_FINISHED) {
        return 0;
    }
    if (call->state != SP_WSGI_STREAMING) {
        return check_started(call) < 0 ? -1 : send_whole(call, NULL, 0, 0);
    }
    if (has_fixed_length(call) && call->sent < (uint64_t)call->length) {
        return wrong_length(call, "shorter");
    }
    if (check(six_http_end(call->dispatcher->server, call->id, NULL, 0)) < 0) {
        return -1;
    }
    call->state = SP_WSGI_FINISHED;
    return 0;
}

static bool is_complete(const sp_wsgi_call *call) {
    return has_fixed_length(call) && call->sent == (uint64_t)call->length;
}

/* Takes over `part`, and returns as much of it as the declared length has room for. */
static PyObject *clip(const sp_wsgi_call *call, PyObject *part) {
    uint64_t room = (uint64_t)call->length - call->sent;
    if (has_fixed_length(call) && PyBytes_Check(part) && (uint64_t)PyBytes_GET_SIZE(part) > room) {
        Py_SETREF(part, PyBytes_FromStringAndSize(PyBytes_AS_STRING(part), (Py_ssize_t)room));
    }
    return part;
}

/* PEP 3333 has a file end at Content-Length. Any other body that goes past it is a mistake. */
static int send_each(sp_wsgi_call *call, PyObject *iterable, bool is_file) {
    PyObject *iterator = PyObject_GetIter(iterable);
    int result = iterator ? 0 : -1;
    /* Where no body is sent, nothing would ever hold back an endless one. */
    while (result == 0 && !(call->state > SP_WSGI_HELD && is_bodiless(call)) &&
           !(is_file && is_complete(call))) {
        PyObject *part = PyIter_Next(iterator);
        part = part && is_file ? clip(call, part) : part;
        if (!part) {
            result = PyErr_Occurred() ? -1 : 0;
            break;
        }
        result = write_part(call, part, true);
        Py_DECREF(part);
    }
    Py_XDECREF(iterator);
    return result < 0 ? -1 : end(call);
}

/* The loop sends a plain file by itself, so a slow download holds no thread. */
static int send_file(sp_wsgi_call *call, PyObject *wrapper) {
    PyObject *number = PyObject_CallMethod(wrapper, "_descriptor", NULL);
    long fd = number ? PyLong_AsLong(number) : -1;
    Py_XDECREF(number);
    if (fd < 0) {
        return PyErr_Occurred() ? -1 : send_each(call, wrapper, true);
    }
    sp_wsgi_reply *head = make_reply(call, NULL, 0, 0);
    if (!head) {
        return -1;
    }
    six_status status = six_http_send_file(call->dispatcher->server, call->id, head->status,
                                           head->headers, head->header_count, (int32_t)fd, NULL);
    free(head);
    if (status >= 0) {
        call->state = SP_WSGI_FINISHED;
    }
    return check(status);
}

static int send_sequence(sp_wsgi_call *call, PyObject *result) {
    PyObject *const *parts = PySequence_Fast_ITEMS(result);
    Py_ssize_t count = PySequence_Fast_GET_SIZE(result);
    size_t size = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyBytes_Check(parts[i]) ||
            (size += (size_t)PyBytes_GET_SIZE(parts[i])) > MAX_WHOLE_BODY) {
            return send_each(call, result, false);
        }
    }
    return send_whole(call, parts, count, size);
}

int sp_wsgi_send(sp_wsgi_call *call, PyObject *result) {
    static PyObject *file_wrapper;
    if (!sp_import(&file_wrapper, "sixphase.wsgi", "FileWrapper")) {
        return -1;
    }
    SP_LOCK(call);
    bool is_file = Py_IS_TYPE(result, (PyTypeObject *)file_wrapper);
    if (call->state == SP_WSGI_HELD && is_file) {
        return send_file(call, result);
    }
    if (call->state != SP_WSGI_HELD || !(PyList_CheckExact(result) || PyTuple_CheckExact(result))) {
        return send_each(call, result, is_file && call->state != SP_WSGI_UNSTARTED);
    }
    /* Without the GIL, another thread could change a list between the measuring and the copying. */
    PyObject *parts = SP_HAS_GIL ? Py_NewRef(result) : PySequence_Tuple(result);
    int outcome = parts ? send_sequence(call, parts) : -1;
    Py_XDECREF(parts);
    return outcome;
}

void sp_wsgi_abort(sp_wsgi_call *call) {
    SP_LOCK(call);
    if (call->state != SP_WSGI_FINISHED) {
        call->state = SP_WSGI_FINISHED;
        six_http_abort(call->dispatcher->server, call->id);
    }
}
