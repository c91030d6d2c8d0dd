/* The base of sixphase's TLS protocol: records in and out on a connection that is established and
 * keeping up. Anything else is left to asyncio's SSLProtocol, whose state it shares. */
#include "native.h"

/* The most that a record holds. One record is written whole or not at all. */
enum { RECORD_SIZE = 16384 };

/* The attributes of SSLProtocol that live here, under the same names after an underscore. */
#define SHARED(X) \
    X(state) \
    X(transport) \
    X(incoming) \
    X(outgoing) \
    X(write_backlog) \
    X(app_protocol) \
    X(app_protocol_is_buffer) \
    X(app_reading_paused) \
    X(app_writing_paused) \
    X(ssl_reading_paused) \
    X(ssl_writing_paused)

/* The value of `state` for an established connection, and bound methods of the TLS objects. */
#define OWN(X) \
    X(established) \
    X(feed) \
    X(decrypt) \
    X(encrypt) \
    X(collect)

#define FIELD(name) PyObject *name;
typedef struct {
    PyObject ob_base;
    SHARED(FIELD)
    OWN(FIELD)
} records;

static PyObject *record_size;
static PyObject *pending_name;
static PyObject *write_name;
static PyObject *data_received_name;

static bool is_established(const records *self) {
    return self->state && self->state == self->established && self->transport && self->incoming &&
           self->outgoing && self->write_backlog && self->app_protocol && self->feed &&
           self->decrypt && self->encrypt && self->collect;
}

/* Returns 1 if a memory BIO holds anything, 0, or -1. */
static int has_pending(PyObject *bio) {
    PyObject *count = PyObject_GetAttr(bio, pending_name);
    int result = count ? PyObject_IsTrue(count) : -1;
    Py_XDECREF(count);
    return result;
}

static PyObject *call_method(PyObject *object, PyObject *name, PyObject *argument) {
    Py_INCREF(object);
    PyObject *result = PyObject_CallMethodOneArg(object, name, argument);
    Py_DECREF(object);
    return result;
}

/* Hands over to the Python half, with what has been decrypted. It goes on reading, unless an
 * exception is set. */
static PyObject *read_rest(records *self, PyObject *first) {
    PyObject *failure = PyErr_Occurred() ? sp_take_raised() : Py_NewRef(Py_None);
    return PyObject_CallMethod((PyObject *)self, "_read_rest", "ON", first ? first : Py_None,
                               failure);
}

static PyObject *failed(records *self) {
    return PyObject_CallMethod((PyObject *)self, "_record_failed", "N", sp_take_raised());
}

static PyObject *deliver(records *self, PyObject *text) {
    PyObject *result = call_method(self->app_protocol, data_received_name, text);
    /* Reading may have made a reply, or freed a write that waited for it. */
    int owes = result && is_established(self) ? has_pending(self->outgoing) : 0;
    if (result && !owes && is_established(self)) {
        owes = PyObject_IsTrue(self->write_backlog);
    }
    if (owes) {
        Py_SETREF(result,
                  owes < 0 ? NULL : PyObject_CallMethod((PyObject *)self, "_do_write", NULL));
    }
    return result ? result : failed(self);
}

static PyObject *records_data_received(PyObject *object, PyObject *data) {
    records *self = (records *)object;
    if (!is_established(self) || self->app_reading_paused != Py_False ||
        self->ssl_reading_paused != Py_False || self->app_protocol_is_buffer != Py_False) {
        return PyObject_CallMethod(object, "_receive_slowly", "(O)", data);
    }
    PyObject *text = PyObject_CallOneArg(self->feed, data);
    if (!text) {
        return NULL;
    }
    Py_SETREF(text, PyObject_CallOneArg(self->decrypt, record_size));
    bool is_all = text && PyObject_IsTrue(text) == 1 && has_pending(self->incoming) == 0;
    PyObject *result = is_all ? deliver(self, text) : read_rest(self, text);
    Py_XDECREF(text);
    return result;
}

static PyObject *records_write(PyObject *object, PyObject *data) {
    records *self = (records *)object;
    if (!PyBytes_CheckExact(data) || !PyBytes_GET_SIZE(data) ||
        PyBytes_GET_SIZE(data) > RECORD_SIZE || !is_established(self) ||
        self->ssl_writing_paused != Py_False || self->app_writing_paused != Py_False ||
        PyObject_IsTrue(self->write_backlog)) {
        return PyErr_Occurred() ? NULL : PyObject_CallMethod(object, "_write_slowly", "(O)", data);
    }
    PyObject *result = PyObject_CallOneArg(self->encrypt, data);
    if (!result) {
        return PyObject_CallMethod(object, "_write_failed", "ON", data, sp_take_raised());
    }
    Py_SETREF(result, PyObject_CallNoArgs(self->collect));
    if (result) {
        Py_SETREF(result, call_method(self->transport, write_name, result));
    }
    return result ? result : failed(self);
}

static int records_traverse(PyObject *object, visitproc visit, void *arg) {
    const records *self = (records *)object;
#define ITEM(name) self->name,
    PyObject *held[] = {SHARED(ITEM) OWN(ITEM)};
    for (size_t i = 0; i < SP_COUNT(held); i++) {
        Py_VISIT(held[i]);
    }
    return 0;
}

static int records_clear(PyObject *object) {
    records *self = (records *)object;
#define PLACE(name) &self->name,
    PyObject **held[] = {SHARED(PLACE) OWN(PLACE)};
    for (size_t i = 0; i < SP_COUNT(held); i++) {
        Py_CLEAR(*held[i]);
    }
    return 0;
}

static void records_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    records_clear(self);
    Py_TYPE(self)->tp_free(self);
}

#define MEMBER(name) {"_" #name, T_OBJECT_EX, offsetof(records, name), 0, NULL},

static PyTypeObject records_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._tls_records.Records",
    .tp_basicsize = sizeof(records),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = PyType_GenericNew,
    .tp_dealloc = records_dealloc,
    .tp_traverse = records_traverse,
    .tp_clear = records_clear,
    .tp_methods = (PyMethodDef[]){{"data_received", records_data_received, METH_O, NULL},
                                  {"_write", records_write, METH_O, NULL},
                                  {0}},
    .tp_members = (PyMemberDef[]){SHARED(MEMBER) OWN(MEMBER){0}},
};

static int fill(PyObject *module) {
    record_size = PyLong_FromLong(RECORD_SIZE);
    pending_name = PyUnicode_InternFromString("pending");
    write_name = PyUnicode_InternFromString("write");
    data_received_name = PyUnicode_InternFromString("data_received");
    return PyErr_Occurred() ? -1 : PyModule_AddType(module, &records_type);
}

SP_SUBMODULE(tls_records, NULL, fill)
