/* What `send` and `receive` return. Like any coroutine it acts when it is awaited, so it can be
 * made a task, or be made on another thread. It makes a future only if it has to wait. */
#include "asgi.h"

typedef enum { RECEIVING, SENDING, DRAINING, OVER } call_state;

typedef struct {
    PyObject ob_base;
    sp_request *request;
    PyObject *message;
    PyObject *future;
    call_state state;
} sp_asgi_call;

PyObject *sp_coroutine_send(PyObject *self, PyObject *value) {
    PyObject *result;
    if (Py_TYPE(self)->tp_as_async->am_send(self, value, &result) != PYGEN_RETURN) {
        return result;
    }
    /* The result is None or a dict, which are never taken for an exception or its arguments. */
    PyErr_SetObject(PyExc_StopIteration, result);
    Py_DECREF(result);
    return NULL;
}

PyObject *sp_coroutine_next(PyObject *self) {
    PyObject *result;
    if (Py_TYPE(self)->tp_as_async->am_send(self, Py_None, &result) != PYGEN_RETURN) {
        return result;
    }
    if (result != Py_None) {
        PyErr_SetObject(PyExc_StopIteration, result);
    }
    Py_DECREF(result);
    return NULL;
}

void sp_coroutine_raise(PyObject *const *args, Py_ssize_t count) {
    if (count && PyExceptionInstance_Check(args[0])) {
        sp_set_raised(Py_NewRef(args[0]));
    } else if (count && PyExceptionClass_Check(args[0])) {
        PyErr_SetObject(args[0], count > 1 ? args[1] : Py_None);
    } else {
        PyErr_SetString(PyExc_TypeError, "throw() needs an exception");
    }
}

static void resolve(PyObject *future) {
    PyObject *result = PyObject_CallMethodNoArgs(future, sp_words.done);
    if (result == Py_False) {
        Py_SETREF(result, PyObject_CallMethodOneArg(future, sp_words.set_result, Py_None));
    }
    if (!result) {
        PyErr_WriteUnraisable(future);
    }
    Py_XDECREF(result);
}

void sp_request_wake(sp_request *request) {
    SP_LOCK(request);
    PyObject *waiters = request->waiters;
    if (!waiters || request->dispatcher->loop->closed) {
        return;
    }
    PyObject *error = PyErr_Occurred() ? sp_take_raised() : NULL;
    request->waiters = NULL;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(waiters); i++) {
        resolve(PyList_GET_ITEM(waiters, i));
    }
    Py_DECREF(waiters);
    sp_set_raised(error);
}

static void release_request(uintptr_t user) {
    sp_need_gil();
    Py_DECREF((PyObject *)user);
}

six_status sp_request_await(sp_request *request, sp_completion start, six_callback callback) {
    six_status status = start(request->dispatcher->server, request->id, callback,
                              (uintptr_t)request, release_request);
    if (status >= 0) {
        Py_INCREF(request);
    }
    return status;
}

/* Returns a future for the task to wait on, as a future's own __await__ yields it. */
static PyObject *begin_waiting(sp_asgi_call *self) {
    sp_request *request = self->request;
    self->future = sp_create_future(request->dispatcher->loop);
    if (!self->future || PyObject_SetAttr(self->future, sp_words.blocking, Py_True) < 0 ||
        (!request->waiters && !(request->waiters = PyList_New(0))) ||
        PyList_Append(request->waiters, self->future) < 0) {
        return NULL;
    }
    return Py_NewRef(self->future);
}

/* An application may poll with calls that it cancels, and those must not pile up. */
static void stop_waiting(sp_asgi_call *self) {
    if (!self->future) {
        return;
    }
    /* The collector may free a call on any thread. */
    SP_LOCK(self->request);
    PyObject *waiters = self->request->waiters;
    for (Py_ssize_t i = 0; waiters && i < PyList_GET_SIZE(waiters); i++) {
        if (PyList_GET_ITEM(waiters, i) == self->future) {
            PyList_SetSlice(waiters, i, i + 1, NULL);
            break;
        }
    }
    Py_CLEAR(self->future);
}

static sp_outcome advance(sp_asgi_call *self, PyObject **result) {
    sp_request *request = self->request;
    switch (self->state) {
    case RECEIVING:
        return sp_asgi_receive(request, result);
    case SENDING:
        self->state = DRAINING;
        return sp_asgi_send(request, self->message);
    case DRAINING:
        return request->draining && !sp_request_is_finished(request) ? SP_WAIT : SP_DONE;
    default:
        PyErr_SetString(PyExc_RuntimeError, "cannot reuse already awaited coroutine");
        return SP_FAILED;
    }
}

static PySendResult call_step(PyObject *object, PyObject *Py_UNUSED(value), PyObject **result) {
    sp_asgi_call *self = (sp_asgi_call *)object;
    SP_LOCK(self->request);
    *result = NULL;
    stop_waiting(self);
    sp_outcome outcome = advance(self, result);
    if (outcome == SP_WAIT || outcome == SP_PAUSE) {
        self->request->burst = 0;
        *result = outcome == SP_WAIT ? begin_waiting(self) : Py_NewRef(Py_None);
        return *result ? PYGEN_NEXT : PYGEN_ERROR;
    }
    self->state = OVER;
    Py_CLEAR(self->message);
    if (outcome == SP_FAILED) {
        return PYGEN_ERROR;
    }
    *result = *result ? *result : Py_NewRef(Py_None);
    return PYGEN_RETURN;
}

static PyObject *call_close(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    sp_asgi_call *self = (sp_asgi_call *)object;
    self->state = OVER;
    stop_waiting(self);
    Py_CLEAR(self->message);
    Py_RETURN_NONE;
}

static PyObject *call_throw(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    Py_DECREF(call_close(self, NULL));
    sp_coroutine_raise(args, count);
    return NULL;
}

static void call_dealloc(PyObject *object) {
    sp_asgi_call *self = (sp_asgi_call *)object;
    stop_waiting(self);
    Py_XDECREF(self->message);
    Py_DECREF(self->request);
    PyObject_Free(self);
}

/* What inspect.getcoroutinestate reads, as anyio does before it cancels a task. */
static PyObject *get_running(PyObject *Py_UNUSED(self), void *Py_UNUSED(closure)) {
    Py_RETURN_FALSE;
}

static PyObject *get_suspended(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(((sp_asgi_call *)self)->state != OVER);
}

static PyObject *get_frame(PyObject *Py_UNUSED(self), void *Py_UNUSED(closure)) { Py_RETURN_NONE; }

PyTypeObject sp_call_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._asgi.Call",
    .tp_doc = "A call of send or receive.",
    .tp_basicsize = sizeof(sp_asgi_call),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = call_dealloc,
    .tp_as_async = &(PyAsyncMethods){.am_await = PyObject_SelfIter, .am_send = call_step},
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = sp_coroutine_next,
    .tp_methods = (PyMethodDef[]){{"send", sp_coroutine_send, METH_O, NULL},
                                  {"throw", SP_METHOD(call_throw), METH_FASTCALL, NULL},
                                  {"close", call_close, METH_NOARGS, NULL},
                                  {0}},
    .tp_getset = (PyGetSetDef[]){{.name = "cr_running", .get = get_running},
                                 {.name = "cr_suspended", .get = get_suspended},
                                 {.name = "cr_frame", .get = get_frame},
                                 {0}},
};

/* `message` is null for `receive`. */
static PyObject *call_new(PyObject *request, PyObject *message) {
    sp_asgi_call *self = PyObject_New(sp_asgi_call, &sp_call_type);
    if (self) {
        self->request = (sp_request *)Py_NewRef(request);
        self->message = Py_XNewRef(message);
        self->future = NULL;
        self->state = message ? SENDING : RECEIVING;
    }
    return (PyObject *)self;
}

/* The core ends a response with its file, so one that trailers follow is sent as parts. */
static PyObject *send_new(PyObject *request, PyObject *message) {
    static PyObject *send_in_parts;
    if (!((sp_request *)request)->has_trailers || !sp_is_pathsend(message)) {
        return call_new(request, message);
    }
    return sp_import(&send_in_parts, "sixphase.asgi", "_send_in_parts")
               ? PyObject_CallFunction(send_in_parts, "NO",
                                       PyCFunction_New(&sp_send_definition, request), message)
               : NULL;
}

PyMethodDef sp_receive_definition = {"receive", call_new, METH_NOARGS, "receive($self, /)\n--\n\n"};
PyMethodDef sp_send_definition = {"send", send_new, METH_O, "send($self, message, /)\n--\n\n"};
