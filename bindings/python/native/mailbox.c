/* The hot paths of a WebSocket: messages that wait for `receive`, and sending. */
#include "native.h"

/* Unread messages past this size make the client wait, and sent ones let the loop turn. */
enum { LIMIT = 256 * 1024, MESSAGE_COST = 64 };

typedef struct {
    sp_object socket;
    sp_loop *loop;
    /* The oldest unread message, and a deque of the rest that is made when there first are any. */
    PyObject *first;
    PyObject *later;
    size_t later_count;
    size_t unread;
    size_t burst;
    PyObject *waiter;
    /* None, or the code and the reason of the first close frame. */
    PyObject *ended;
    char full;
} mailbox;

static PyObject *append_name;
static PyObject *popleft_name;
static PyObject *done_name;
static PyObject *set_result_name;

/* Returns 1 if a task waits for a message, else 0, or -1. */
static int is_awaited(const mailbox *self) {
    PyObject *done = self->waiter ? PyObject_CallMethodNoArgs(self->waiter, done_name) : NULL;
    Py_XDECREF(done);
    return self->waiter && !done ? -1 : done == Py_False;
}

static PyObject *mailbox_wake(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    SP_LOCK(object);
    mailbox *self = (mailbox *)object;
    int awaited = is_awaited(self);
    PyObject *waiter = self->waiter;
    self->waiter = NULL;
    PyObject *result = awaited > 0 ? PyObject_CallMethodOneArg(waiter, set_result_name, Py_None)
                                   : Py_XNewRef(awaited ? NULL : Py_None);
    Py_XDECREF(waiter);
    return result;
}

static PyObject *mailbox_expect(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    SP_LOCK(object);
    mailbox *self = (mailbox *)object;
    int awaited = is_awaited(self);
    if (awaited > 0) {
        PyErr_SetString(PyExc_RuntimeError,
                        "another task is already receiving from this WebSocket");
    }
    if (awaited) {
        return NULL;
    }
    self->burst = 0;
    Py_XSETREF(self->waiter, sp_create_future(self->loop));
    return Py_XNewRef(self->waiter);
}

static int keep_for_later(mailbox *self, PyObject *message) {
    static PyObject *deque;
    if (!self->later && sp_import(&deque, "collections", "deque")) {
        self->later = PyObject_CallNoArgs(deque);
    }
    PyObject *result =
        self->later ? PyObject_CallMethodOneArg(self->later, append_name, message) : NULL;
    Py_XDECREF(result);
    self->later_count += result != NULL;
    return result ? 0 : -1;
}

static PyObject *mailbox_keep(PyObject *object, PyObject *message) {
    SP_LOCK(object);
    mailbox *self = (mailbox *)object;
    Py_ssize_t size = PyObject_Size(message);
    if (size < 0 || (self->first && keep_for_later(self, message) < 0)) {
        return NULL;
    }
    if (!self->first) {
        self->first = Py_NewRef(message);
    }
    self->unread += MESSAGE_COST + (size_t)size;
    if (self->unread >= LIMIT) {
        six_websocket_pause(self->socket.pointer);
    }
    return mailbox_wake(object, NULL);
}

static PyObject *mailbox_take(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    SP_LOCK(object);
    mailbox *self = (mailbox *)object;
    PyObject *message = self->first;
    if (self->later_count) {
        PyObject *next = PyObject_CallMethodNoArgs(self->later, popleft_name);
        if (!next) {
            return NULL;
        }
        self->first = next;
        self->later_count--;
        return message;
    }
    if (self->unread >= LIMIT) {
        six_websocket_resume(self->socket.pointer);
    }
    self->unread = 0;
    self->first = NULL;
    return message ? message : Py_NewRef(Py_None);
}

static PyObject *raise_closed(const mailbox *self) {
    static PyObject *closed;
    if (sp_import(&closed, "sixphase.http.websocket", "WebSocketClosed")) {
        PyObject *why = self->ended && self->ended != Py_None ? Py_NewRef(self->ended)
                                                              : Py_BuildValue("(is)", 1006, "");
        if (why) {
            PyErr_SetObject(closed, why);
            Py_DECREF(why);
        }
    }
    return NULL;
}

static PyObject *mailbox_send(PyObject *object, PyObject *message) {
    SP_LOCK(object);
    mailbox *self = (mailbox *)object;
    bool is_text = PyUnicode_Check(message);
    PyObject *keep = NULL;
    six_slice bytes;
    if (!is_text && !PyObject_CheckBuffer(message)) {
        return PyErr_Format(PyExc_TypeError, "a message is text or bytes, not %s",
                            Py_TYPE(message)->tp_name);
    }
    if (sp_to_slice(message, &keep, &bytes) < 0) {
        Py_XDECREF(keep);
        return NULL;
    }
    six_status status = six_websocket_send(self->socket.pointer, is_text ? SIX_TEXT : SIX_BYTES,
                                           bytes.data, bytes.size);
    Py_XDECREF(keep);
    if (status < 0) {
        return status == SIX_ECLOSED ? raise_closed(self) : sp_raise(status);
    }
    self->burst += MESSAGE_COST + bytes.size;
    self->full = (char)(self->full || status == SIX_FULL);
    if (self->burst < LIMIT && !self->full) {
        Py_RETURN_FALSE;
    }
    self->burst = 0;
    Py_RETURN_TRUE;
}

static PyObject *mailbox_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *loop;
    PyObject *socket;
    void *core;
    if (!PyArg_ParseTuple(args, "O!O", &sp_loop_type, &loop, &socket) ||
        sp_object_pointer(socket, &core) < 0) {
        return NULL;
    }
    mailbox *self = (mailbox *)type->tp_alloc(type, 0);
    if (self) {
        six_object_retain(core);
        self->socket.pointer = core;
        self->loop = (sp_loop *)Py_NewRef(loop);
        self->ended = Py_NewRef(Py_None);
    }
    return (PyObject *)self;
}

static int mailbox_traverse(PyObject *object, visitproc visit, void *arg) {
    const mailbox *self = (mailbox *)object;
    Py_VISIT(self->loop);
    Py_VISIT(self->waiter);
    return 0;
}

static int mailbox_clear(PyObject *self) {
    Py_CLEAR(((mailbox *)self)->waiter);
    return 0;
}

static void mailbox_dealloc(PyObject *object) {
    mailbox *self = (mailbox *)object;
    PyObject_GC_UnTrack(self);
    mailbox_clear(object);
    Py_XDECREF(self->first);
    Py_XDECREF(self->later);
    Py_XDECREF(self->ended);
    Py_DECREF(self->loop);
    sp_object_type.tp_dealloc(object);
}

static PyTypeObject mailbox_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._mailbox.Mailbox",
    .tp_base = &sp_object_type,
    .tp_basicsize = sizeof(mailbox),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = mailbox_new,
    .tp_dealloc = mailbox_dealloc,
    .tp_traverse = mailbox_traverse,
    .tp_clear = mailbox_clear,
    .tp_methods = (PyMethodDef[]){{"keep", mailbox_keep, METH_O, NULL},
                                  {"take", mailbox_take, METH_NOARGS, NULL},
                                  {"expect", mailbox_expect, METH_NOARGS, NULL},
                                  {"wake", mailbox_wake, METH_NOARGS, NULL},
                                  {"send", mailbox_send, METH_O, NULL},
                                  {0}},
    .tp_members = (PyMemberDef[]){{"ended", T_OBJECT_EX, offsetof(mailbox, ended), 0, NULL},
                                  {"full", T_BOOL, offsetof(mailbox, full), 0, NULL},
                                  {0}},
};

static int fill(PyObject *module) {
    append_name = PyUnicode_InternFromString("append");
    popleft_name = PyUnicode_InternFromString("popleft");
    done_name = PyUnicode_InternFromString("done");
    set_result_name = PyUnicode_InternFromString("set_result");
    return PyErr_Occurred() ? -1 : PyModule_AddType(module, &mailbox_type);
}

SP_SUBMODULE(mailbox, NULL, fill)
