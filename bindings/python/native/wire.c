/* The hot paths of an asyncio transport on a stream: data in, and writes out. */
#include "native.h"

typedef struct {
    sp_object stream;
    sp_loop *loop;
    /* The Python half, which does all that is rare. */
    PyObject *transport;
    PyObject *context;
    /* None if data goes by way of the transport. */
    PyObject *protocol;
    /* The dict behind get_extra_info. */
    PyObject *extra;
    /* How many bytes may wait for the end of a busy turn. */
    Py_ssize_t hold_limit;
    char closing;
    char writable;
    char flowing;
} wire;

static PyObject *data_received;
static PyObject *deliver;

/* The data may have waited its turn, while the transport paused or switched protocols. */
static PyObject *wire_receive(PyObject *object, PyObject *data) {
    const wire *self = (wire *)object;
    bool direct = self->flowing && self->protocol && self->protocol != Py_None;
    PyObject *receiver = Py_NewRef(direct ? self->protocol : self->transport);
    PyObject *result = PyObject_CallMethodOneArg(receiver, direct ? data_received : deliver, data);
    Py_DECREF(receiver);
    return result ? result
                  : PyObject_CallMethod(self->transport, "_receive_failed", "N", sp_take_raised());
}

static PyObject *receive_now(wire *self, PyObject *data) {
    if (PyContext_Enter(self->context) < 0) {
        return NULL;
    }
    PyObject *result = wire_receive((PyObject *)self, data);
    if (PyContext_Exit(self->context) < 0) {
        Py_CLEAR(result);
    }
    return result;
}

/* The ready queue runs before the next poll, so later data cannot overtake this. */
static PyObject *receive_soon(wire *self, PyObject *data) {
    static PyMethodDef method = {"receive", wire_receive, METH_O, NULL};
    PyObject *receive = PyCFunction_New(&method, (PyObject *)self);
    PyObject *handle = receive ? sp_call_soon(self->loop, receive, &data, 1, self->context) : NULL;
    Py_XDECREF(receive);
    return handle;
}

static six_status on_data(uintptr_t user, const six_value *args, size_t Py_UNUSED(count)) {
    sp_need_gil();
    wire *self = (wire *)user;
    PyObject *data = PyBytes_FromStringAndSize(args->data, (Py_ssize_t)args->bits);
    if (!data) {
        return sp_failed();
    }
    bool waits = self->loop->ready_at_poll || self->loop->stopping || self->loop->debug;
    PyObject *result = waits ? receive_soon(self, data) : receive_now(self, data);
    Py_DECREF(data);
    Py_XDECREF(result);
    return result ? SIX_OK : sp_failed();
}

static PyObject *queue(const wire *self, PyObject *data) {
    Py_buffer view;
    if (!PyObject_CheckBuffer(data)) {
        return PyErr_Format(PyExc_TypeError, "data argument must be a bytes-like object, not '%s'",
                            Py_TYPE(data)->tp_name);
    }
    if (!self->writable) {
        return PyObject_CallMethod(self->transport, "_refuse_write", "(O)", data);
    }
    if (PyObject_GetBuffer(data, &view, PyBUF_SIMPLE) < 0) {
        return NULL;
    }
    six_status status = six_stream_write(self->stream.pointer, view.buf, (size_t)view.len);
    PyBuffer_Release(&view);
    /* A stream that has failed says why through its "error". */
    return status < 0 && status != SIX_ECLOSED ? sp_raise(status) : Py_NewRef(Py_None);
}

/* Once a second transport writes, the turn is a busy one, and its small writes are left for the
 * core to send together. That keeps Python and the kernel from evicting each other's code, and
 * wakes the peers once. A lone transport's writes leave at once, as in asyncio. */
static bool may_hold(const wire *self) {
    sp_loop *loop = self->loop;
    if (!loop->first_writer) {
        loop->first_writer = self;
    }
    if (loop->first_writer == self || !loop->runner) {
        return false;
    }
    int64_t queued = six_stream_queued(self->stream.pointer);
    return queued >= 0 && queued <= self->hold_limit;
}

static PyObject *flush(const wire *self) {
    if (may_hold(self)) {
        Py_RETURN_NONE;
    }
    six_stream_flush(self->stream.pointer);
    if (!self->writable || six_stream_queued(self->stream.pointer) == 0) {
        Py_RETURN_NONE;
    }
    return PyObject_CallMethod(self->transport, "_write_waits", NULL);
}

static PyObject *wire_write(PyObject *self, PyObject *data) {
    PyObject *result = queue((wire *)self, data);
    if (result) {
        Py_SETREF(result, flush((wire *)self));
    }
    return result;
}

static PyObject *wire_writelines(PyObject *self, PyObject *lines) {
    PyObject *items = PySequence_Tuple(lines);
    PyObject *result = items ? Py_NewRef(Py_None) : NULL;
    for (Py_ssize_t i = 0; result && i < PyTuple_GET_SIZE(items); i++) {
        Py_SETREF(result, queue((wire *)self, PyTuple_GET_ITEM(items, i)));
    }
    Py_XDECREF(items);
    if (result) {
        Py_SETREF(result, flush((wire *)self));
    }
    return result;
}

static PyObject *wire_is_closing(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return PyBool_FromLong(((wire *)self)->closing);
}

static PyObject *wire_get_extra_info(wire *self, PyObject *const *args, Py_ssize_t count,
                                     PyObject *keywords) {
    if (keywords || count < 1 || count > 2) {
        PyObject *method = PyObject_GetAttrString(self->transport, "_get_extra_info");
        PyObject *result =
            method ? PyObject_Vectorcall(method, args, (size_t)count, keywords) : NULL;
        Py_XDECREF(method);
        return result;
    }
    SP_LOCK(self->extra);
    PyObject *found = PyDict_GetItemWithError(self->extra, args[0]);
    if (!found && !PyErr_Occurred()) {
        found = count == 2 ? args[1] : Py_None;
    }
    return Py_XNewRef(found);
}

static PyObject *wire_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    sp_loop *loop;
    int fd;
    PyObject *transport;
    PyObject *context;
    PyObject *extra;
    if (!PyArg_ParseTuple(args, "O!iOO!O!", &sp_loop_type, &loop, &fd, &transport, &PyContext_Type,
                          &context, &PyDict_Type, &extra)) {
        return NULL;
    }
    wire *self = (wire *)type->tp_alloc(type, 0);
    if (!self) {
        return NULL;
    }
    self->loop = (sp_loop *)Py_NewRef(loop);
    self->transport = Py_NewRef(transport);
    self->context = Py_NewRef(context);
    self->extra = Py_NewRef(extra);
    self->writable = true;
    six_status status = six_stream_open(loop->core, fd, (six_stream **)&self->stream.pointer);
    if (status >= 0) {
        /* Or the listener would start the reading. */
        six_stream_pause(self->stream.pointer);
        status = six_emitter_add(self->stream.pointer, "data", 0, on_data, (uintptr_t)self,
                                 sp_release, NULL);
    }
    if (status < 0) {
        six_object_close(self->stream.pointer);
        Py_DECREF(self);
        return sp_raise(status);
    }
    return Py_NewRef(self);
}

static int wire_traverse(PyObject *object, visitproc visit, void *arg) {
    const wire *self = (wire *)object;
    Py_VISIT(self->loop);
    Py_VISIT(self->transport);
    Py_VISIT(self->context);
    Py_VISIT(self->protocol);
    Py_VISIT(self->extra);
    return 0;
}

static int wire_clear(PyObject *self) {
    Py_CLEAR(((wire *)self)->protocol);
    return 0;
}

static void wire_dealloc(PyObject *object) {
    wire *self = (wire *)object;
    PyObject_GC_UnTrack(self);
    wire_clear(object);
    Py_DECREF(self->loop);
    Py_DECREF(self->transport);
    Py_DECREF(self->context);
    Py_DECREF(self->extra);
    sp_object_type.tp_dealloc(object);
}

static PyTypeObject wire_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._wire.Wire",
    .tp_base = &sp_object_type,
    .tp_basicsize = sizeof(wire),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = wire_new,
    .tp_dealloc = wire_dealloc,
    .tp_traverse = wire_traverse,
    .tp_clear = wire_clear,
    .tp_methods = (PyMethodDef[]){{"write", wire_write, METH_O, NULL},
                                  {"writelines", wire_writelines, METH_O, NULL},
                                  {"is_closing", wire_is_closing, METH_NOARGS, NULL},
                                  {"get_extra_info", SP_METHOD(wire_get_extra_info),
                                   METH_FASTCALL | METH_KEYWORDS, NULL},
                                  {0}},
    .tp_members = (PyMemberDef[]){{"protocol", T_OBJECT, offsetof(wire, protocol), 0, NULL},
                                  {"hold_limit", T_PYSSIZET, offsetof(wire, hold_limit), 0, NULL},
                                  {"closing", T_BOOL, offsetof(wire, closing), 0, NULL},
                                  {"flowing", T_BOOL, offsetof(wire, flowing), 0, NULL},
                                  {"writable", T_BOOL, offsetof(wire, writable), 0, NULL},
                                  {0}},
};

static int fill(PyObject *module) {
    data_received = PyUnicode_InternFromString("data_received");
    deliver = PyUnicode_InternFromString("_deliver");
    return data_received && deliver ? PyModule_AddType(module, &wire_type) : -1;
}

SP_SUBMODULE(wire, NULL, fill)
