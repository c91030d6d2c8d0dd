/* What a WSGI application calls: start_response, write, and the reads behind wsgi.input. */
#include "wsgi.h"

#include <semaphore.h>

/* Where a thread waits for one of the exchange's completions. */
typedef struct {
    sem_t done;
    six_status status;
    six_buffer *part;
    bool more;
} waiter;

static six_status on_outcome(uintptr_t user, const six_value *args, size_t count) {
    waiter *self = (waiter *)user;
    self->status = args[0].kind == SIX_ERROR ? six_error_status(args[0].data) : SIX_OK;
    if (self->status == SIX_OK && count > 2) {
        self->status = six_buffer_new(args[1].data, args[1].bits, &self->part);
        self->more = args[2].bits;
    }
    return SIX_OK;
}

static void resume(uintptr_t user) { sem_post(&((waiter *)user)->done); }

static int await(const sp_wsgi_call *call, waiter *self,
                 six_status (*start)(six_server *, six_exchange, six_callback, uintptr_t,
                                     six_release)) {
    static PyObject *disconnected;
    if (call->state == SP_WSGI_FINISHED) {
        PyErr_SetString(PyExc_RuntimeError, "the request is over: its response is complete");
        return -1;
    }
    *self = (waiter){.status = SIX_ECLOSED};
    sem_init(&self->done, 0, 0);
    PyThreadState *thread = PyEval_SaveThread();
    six_status started =
        start(call->dispatcher->server, call->id, on_outcome, (uintptr_t)self, resume);
    while (started >= 0 && sem_wait(&self->done) < 0) {
    }
    PyEval_RestoreThread(thread);
    sem_destroy(&self->done);
    six_status status = started < 0 ? started : self->status;
    if (status == SIX_ENOMEM || status == SIX_EALREADY || status == SIX_EFORKED) {
        sp_raise(status);
    } else if (status < 0 && sp_import(&disconnected, "sixphase.wsgi", "ClientDisconnected")) {
        PyErr_SetString(disconnected, "the client has gone");
    }
    return status < 0 ? -1 : 0;
}

int sp_wsgi_drain(const sp_wsgi_call *call) {
    waiter drained;
    return await(call, &drained, six_http_drain);
}

static PyObject *call_read(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    waiter read;
    if (await((sp_wsgi_call *)self, &read, six_http_read) < 0) {
        return NULL;
    }
    PyObject *outcome =
        Py_BuildValue("y#O", six_buffer_data(read.part), (Py_ssize_t)six_buffer_size(read.part),
                      read.more ? Py_True : Py_False);
    six_object_release(read.part);
    return outcome;
}

static PyObject *call_write(PyObject *self, PyObject *data) {
    return sp_wsgi_write((sp_wsgi_call *)self, data) < 0 ? NULL : Py_NewRef(Py_None);
}

static bool is_latin1(PyObject *text) {
    return PyUnicode_Check(text) && PyUnicode_KIND(text) == PyUnicode_1BYTE_KIND;
}

/* Returns the number that a text is, or -1. */
static int64_t number_in(const Py_UCS1 *text, Py_ssize_t size) {
    for (; size && *text == ' '; size--) {
        text++;
    }
    while (size && text[size - 1] == ' ') {
        size--;
    }
    int64_t number = size > 0 && size < 19 ? 0 : -1;
    for (Py_ssize_t i = 0; number >= 0 && i < size; i++) {
        number = Py_ISDIGIT(text[i]) ? (number * 10) + (text[i] - '0') : -1;
    }
    return number;
}

static int32_t parse_status(PyObject *status) {
    Py_ssize_t size = is_latin1(status) ? PyUnicode_GET_LENGTH(status) : 0;
    const Py_UCS1 *text = size >= 3 ? PyUnicode_1BYTE_DATA(status) : NULL;
    int64_t code = text && (size == 3 || text[3] == ' ') ? number_in(text, 3) : -1;
    if (code < 200) {
        PyErr_Format(PyUnicode_Check(status) ? PyExc_ValueError : PyExc_TypeError,
                     "a status is a str such as '200 OK', from 200 to 999, not %.80R", status);
        return -1;
    }
    return (int32_t)code;
}

static bool is_name(PyObject *name) {
    const Py_UCS1 *text = PyUnicode_1BYTE_DATA(name);
    for (Py_ssize_t i = 0; i < PyUnicode_GET_LENGTH(name); i++) {
        if (!Py_ISALNUM(text[i]) && text[i] != '-' &&
            !(text[i] && strchr("!#$%&'*+.^_`|~", text[i]))) {
            return false;
        }
    }
    return PyUnicode_GET_LENGTH(name) > 0;
}

static bool is_value(PyObject *value) {
    const Py_UCS1 *text = PyUnicode_1BYTE_DATA(value);
    for (Py_ssize_t i = 0; i < PyUnicode_GET_LENGTH(value); i++) {
        if ((text[i] < ' ' && text[i] != '\t') || text[i] == 0x7f) {
            return false;
        }
    }
    return true;
}

/* The core checks each header again, but too late for the application to be told, as PEP 3333 asks.
 */
static int check_header(PyObject *pair, int64_t *length, size_t *bytes) {
    if (!PyTuple_Check(pair) || PyTuple_GET_SIZE(pair) != 2 ||
        !PyUnicode_Check(PyTuple_GET_ITEM(pair, 0)) ||
        !PyUnicode_Check(PyTuple_GET_ITEM(pair, 1))) {
        PyErr_Format(PyExc_TypeError, "a header is a tuple of two str, not %.200R", pair);
        return -1;
    }
    PyObject *name = PyTuple_GET_ITEM(pair, 0);
    PyObject *value = PyTuple_GET_ITEM(pair, 1);
    bool valid = is_latin1(name) && is_latin1(value) && is_name(name) && is_value(value);
    if (valid && PyUnicode_GET_LENGTH(name) == (Py_ssize_t)strlen("content-length") &&
        PyOS_stricmp(PyUnicode_DATA(name), "content-length") == 0) {
        int64_t declared = number_in(PyUnicode_1BYTE_DATA(value), PyUnicode_GET_LENGTH(value));
        valid = declared >= 0 && (*length < 0 || *length == declared);
        *length = declared;
    }
    if (!valid) {
        PyErr_Format(PyExc_ValueError, "the header %.80R has an invalid name or value", name);
        return -1;
    }
    *bytes += (size_t)(PyUnicode_GET_LENGTH(name) + PyUnicode_GET_LENGTH(value));
    return 0;
}

/* Returns the headers as a tuple of tuples, which the application cannot change. */
static PyObject *freeze(PyObject *headers) {
    PyObject *list = PyList_Check(headers) ? Py_NewRef(headers) : PySequence_List(headers);
    PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    for (Py_ssize_t i = 0; tuple && i < PyTuple_GET_SIZE(tuple); i++) {
        if (PyList_Check(PyTuple_GET_ITEM(tuple, i))) {
            PyObject *pair = PyList_AsTuple(PyTuple_GET_ITEM(tuple, i));
            if (!pair || PyTuple_SetItem(tuple, i, pair) < 0) {
                Py_CLEAR(tuple);
            }
        }
    }
    return tuple;
}

/* Only a failure may replace a head, and only one that has not left. */
static int check_may_start(sp_wsgi_call *call, PyObject *exc_info) {
    if (!call->has_tried_start && call->state == SP_WSGI_UNSTARTED) {
        call->has_tried_start = true;
        return 0;
    }
    if (exc_info == Py_None) {
        PyErr_SetString(PyExc_RuntimeError, "start_response is called again without exc_info");
        return -1;
    }
    if (call->state <= SP_WSGI_HELD) {
        return 0;
    }
    if (PyTuple_Check(exc_info) && PyTuple_GET_SIZE(exc_info) == 3 &&
        PyExceptionInstance_Check(PyTuple_GET_ITEM(exc_info, 1))) {
        sp_set_raised(Py_NewRef(PyTuple_GET_ITEM(exc_info, 1)));
    } else {
        PyErr_SetString(PyExc_TypeError, "exc_info is what sys.exc_info() gives for an exception");
    }
    return -1;
}

static PyObject *start_response(PyObject *self, PyObject *const *args, size_t flagged_count,
                                PyObject *keywords) {
    static PyMethodDef write = {"write", call_write, METH_O, "Sends part of the response's body."};
    sp_wsgi_call *call = (sp_wsgi_call *)self;
    Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
    if (keywords && count == 2 && PyTuple_GET_SIZE(keywords) == 1 &&
        PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, 0), "exc_info") == 0) {
        count++;
    } else if (count < 2 || count > 3 || (keywords && PyTuple_GET_SIZE(keywords))) {
        return PyErr_Format(PyExc_TypeError,
                            "start_response takes (status, headers, exc_info=None)");
    }
    /* An application may hand this, and `write`, to threads of its own. */
    SP_LOCK(call);
    if (check_may_start(call, count == 3 ? args[2] : Py_None) < 0) {
        return NULL;
    }
    int32_t status = parse_status(args[0]);
    PyObject *headers = status < 0 ? NULL : freeze(args[1]);
    int result = headers ? 0 : -1;
    int64_t length = -1;
    size_t bytes = 0;
    for (Py_ssize_t i = 0; result == 0 && i < PyTuple_GET_SIZE(headers); i++) {
        result = check_header(PyTuple_GET_ITEM(headers, i), &length, &bytes);
    }
    /* Iterating over the headers has run the application's code, which may have sent the head. */
    if (result == 0 && call->state > SP_WSGI_HELD) {
        result = check_may_start(call, count == 3 ? args[2] : Py_None);
    }
    if (result < 0) {
        Py_XDECREF(headers);
        return NULL;
    }
    call->state = SP_WSGI_HELD;
    call->status = status;
    call->length = length;
    call->header_bytes = bytes;
    Py_XSETREF(call->headers, headers);
    return PyCFunction_New(&write, self);
}

sp_wsgi_call *sp_wsgi_call_new(sp_wsgi_dispatcher *dispatcher, const six_value *head) {
    sp_wsgi_call *call = (sp_wsgi_call *)PyType_GenericAlloc(&sp_wsgi_call_type, 0);
    if (call) {
        const six_value *method = &head[SIX_REQUEST_METHOD];
        call->start_response = start_response;
        call->dispatcher = (sp_wsgi_dispatcher *)Py_NewRef(dispatcher);
        call->id = head[SIX_REQUEST_EXCHANGE].bits;
        call->is_head_request =
            method->bits == strlen("HEAD") && memcmp(method->data, "HEAD", method->bits) == 0;
    }
    return call;
}

static void call_dealloc(PyObject *self) {
    Py_DECREF(((sp_wsgi_call *)self)->dispatcher);
    Py_XDECREF(((sp_wsgi_call *)self)->headers);
    Py_TYPE(self)->tp_free(self);
}

PyTypeObject sp_wsgi_call_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._wsgi.Call",
    .tp_doc = "start_response(status, headers, exc_info=None)",
    .tp_basicsize = sizeof(sp_wsgi_call),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(sp_wsgi_call, start_response),
    .tp_call = PyVectorcall_Call,
    .tp_dealloc = call_dealloc,
    .tp_methods = (PyMethodDef[]){{"read", call_read, METH_NOARGS, NULL}, {0}},
};
