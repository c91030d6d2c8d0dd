/* The coroutine of a request's task. It calls the application, passes each step on to that, and
 * sees to the exchange however the application ends. */
#include "asgi.h"

sp_request *sp_request_new(sp_dispatcher *dispatcher, const six_value *head) {
    PyObject *addresses = sp_asgi_addresses(dispatcher, head);
    sp_request *self = addresses ? PyObject_New(sp_request, &sp_request_type) : NULL;
    if (!self) {
        Py_XDECREF(addresses);
        return NULL;
    }
    *self = (sp_request){.ob_base = self->ob_base,
                         .dispatcher = (sp_dispatcher *)Py_NewRef(dispatcher),
                         .next = dispatcher->running,
                         .link = &dispatcher->running,
                         .id = head[SIX_REQUEST_EXCHANGE].bits,
                         .head = head,
                         .has_body = head[SIX_REQUEST_BODY_LENGTH].bits != 0,
                         .addresses = addresses};
    if (self->next) {
        self->next->link = &self->next;
    }
    dispatcher->running = self;
    return self;
}

/* Takes over `error`. None stands for a response that is missing, or that was left unfinished. */
static void report(const sp_request *self, PyObject *error, bool began) {
    PyObject *result = PyObject_CallFunction(
        self->dispatcher->report, "NOOO", error, self->method ? self->method : Py_None,
        self->raw_path ? self->raw_path : Py_None, began ? Py_True : Py_False);
    if (!result) {
        PyErr_WriteUnraisable(self->dispatcher->report);
    }
    Py_XDECREF(result);
}

void sp_request_end(sp_request *self) {
    PyObject *error = PyErr_Occurred() ? sp_take_raised() : NULL;
    bool began = self->response != SP_RESPONSE_NONE;
    if (!error && !sp_request_is_finished(self) && !self->gone && !self->told_disconnect) {
        error = Py_NewRef(Py_None);
    }
    sp_response_abort(self);
    if (error) {
        report(self, error, began);
    }
    if (!self->link) {
        return;
    }
    *self->link = self->next;
    if (self->next) {
        self->next->link = self->link;
    }
    self->link = NULL;
    Py_CLEAR(self->coroutine);
    Py_CLEAR(self->task);
    Py_DECREF(self);
}

/* Libraries look into a task's coroutine, so there is always a native one. */
static PyObject *as_coroutine(PyObject *awaitable) {
    static PyObject *wait_for;
    if (awaitable && !PyCoro_CheckExact(awaitable)) {
        Py_SETREF(awaitable, sp_import(&wait_for, "sixphase.asgi", "_await")
                                 ? PyObject_CallOneArg(wait_for, awaitable)
                                 : NULL);
    }
    return awaitable;
}

/* Tells the watchdog whose work this is. The query stays out of it, since it may hold secrets. */
static void name_work(const sp_request *self) {
    if (self->raw_path) {
        six_loop_serving(self->dispatcher->loop->core, PyUnicode_DATA(self->method),
                         (size_t)PyUnicode_GET_LENGTH(self->method),
                         PyBytes_AS_STRING(self->raw_path),
                         (size_t)PyBytes_GET_SIZE(self->raw_path));
    }
}

static PyObject *call_application(sp_request *self) {
    bool is_handshake = self->head[SIX_REQUEST_UPGRADE].bits == SIX_UPGRADE_WEBSOCKET;
    PyObject *app = is_handshake ? self->dispatcher->websocket_app : self->dispatcher->app;
    /* The free place in front lets a bound method put its object there. */
    PyObject *args[4] = {NULL, sp_asgi_scope(self)};
    name_work(self);
    args[2] = args[1] ? PyCFunction_New(&sp_receive_definition, (PyObject *)self) : NULL;
    args[3] = args[2] ? PyCFunction_New(&sp_send_definition, (PyObject *)self) : NULL;
    PyObject *result =
        args[3] ? PyObject_Vectorcall(app, args + 1, 3 | PY_VECTORCALL_ARGUMENTS_OFFSET, NULL)
                : NULL;
    for (size_t i = 1; i < SP_COUNT(args); i++) {
        Py_XDECREF(args[i]);
    }
    return as_coroutine(result);
}

static int begin_step(sp_request *self) {
    if (!self->link || self->stepping) {
        PyErr_SetString(PyExc_RuntimeError, "the request is running, or has ended");
        return -1;
    }
    self->stepping = true;
    name_work(self);
    return 0;
}

/* A failure ends here, so that it is reported once. Only a cancellation goes on to the task. */
static PySendResult end_step(sp_request *self, PySendResult step, PyObject **result) {
    static PyObject *cancelled_type;
    self->stepping = false;
    six_loop_serving(self->dispatcher->loop->core, NULL, 0, NULL, 0);
    if (step == PYGEN_NEXT) {
        self->burst = 0;
        if (self->response == SP_RESPONSE_HELD && sp_response_begin(self) < 0) {
            report(self, sp_take_raised(), true);
        }
        sp_request_watch(self);
        return step;
    }
    PyObject *cancellation = NULL;
    if (step == PYGEN_ERROR) {
        PyObject *error = sp_take_raised();
        if (sp_import(&cancelled_type, "asyncio", "CancelledError") &&
            PyErr_GivenExceptionMatches(error, cancelled_type)) {
            cancellation = Py_NewRef(error);
        }
        sp_set_raised(error);
    } else {
        Py_DECREF(*result);
    }
    sp_request_end(self);
    *result = cancellation ? sp_set_raised(cancellation) : Py_NewRef(Py_None);
    return cancellation ? PYGEN_ERROR : PYGEN_RETURN;
}

static PySendResult request_step(PyObject *object, PyObject *value, PyObject **result) {
    sp_request *self = (sp_request *)object;
    *result = NULL;
    if (begin_step(self) < 0) {
        return PYGEN_ERROR;
    }
    if (!self->coroutine) {
        self->coroutine = call_application(self);
    }
    return end_step(
        self, self->coroutine ? PyIter_Send(self->coroutine, value, result) : PYGEN_ERROR, result);
}

static PyObject *request_throw(PyObject *object, PyObject *const *args, Py_ssize_t count) {
    sp_request *self = (sp_request *)object;
    if (begin_step(self) < 0) {
        return NULL;
    }
    PyObject *result = NULL;
    if (self->coroutine) {
        PyObject *method = PyObject_GetAttrString(self->coroutine, "throw");
        result = method ? PyObject_Vectorcall(method, args, (size_t)count, NULL) : NULL;
        Py_XDECREF(method);
    } else {
        sp_coroutine_raise(args, count);
    }
    PySendResult step = result ? PYGEN_NEXT : PYGEN_ERROR;
    if (!result && PyErr_ExceptionMatches(PyExc_StopIteration)) {
        PyErr_Clear();
        result = Py_NewRef(Py_None);
        step = PYGEN_RETURN;
    }
    if (end_step(self, step, &result) == PYGEN_RETURN) {
        Py_CLEAR(result);
        PyErr_SetNone(PyExc_StopIteration);
    }
    return result;
}

static PyObject *request_close(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    sp_request *self = (sp_request *)object;
    if (self->link) {
        if (begin_step(self) < 0) {
            return NULL;
        }
        if (self->coroutine) {
            Py_XDECREF(PyObject_CallMethod(self->coroutine, "close", NULL));
        }
        sp_request_end(self);
    }
    Py_RETURN_NONE;
}

/* These two are for Python code that finishes the exchange itself. */
static PyObject *request_exchange(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return PyLong_FromUnsignedLongLong(((sp_request *)self)->id);
}

static PyObject *request_let_go(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    sp_response_let_go((sp_request *)self);
    Py_RETURN_NONE;
}

/* cr_frame and the like are those of the application's coroutine. */
static PyObject *request_getattr(PyObject *object, PyObject *name) {
    const sp_request *self = (sp_request *)object;
    PyObject *value = PyObject_GenericGetAttr(object, name);
    if (!value && self->coroutine && PyErr_ExceptionMatches(PyExc_AttributeError)) {
        PyErr_Clear();
        return PyObject_GetAttr(self->coroutine, name);
    }
    return value;
}

static void request_dealloc(PyObject *object) {
    sp_request *self = (sp_request *)object;
    Py_DECREF(self->addresses);
    Py_XDECREF(self->method);
    Py_XDECREF(self->raw_path);
    Py_XDECREF(self->waiters);
    Py_XDECREF(self->part);
    Py_XDECREF(self->fields);
    Py_DECREF(self->dispatcher);
    PyObject_Free(self);
}

PyTypeObject sp_request_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._asgi.Request",
    .tp_doc = "One call of an ASGI application.",
    .tp_basicsize = sizeof(sp_request),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = request_dealloc,
    .tp_getattro = request_getattr,
    .tp_as_async = &(PyAsyncMethods){.am_await = PyObject_SelfIter, .am_send = request_step},
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = sp_coroutine_next,
    .tp_methods = (PyMethodDef[]){{"send", sp_coroutine_send, METH_O, NULL},
                                  {"throw", SP_METHOD(request_throw), METH_FASTCALL, NULL},
                                  {"close", request_close, METH_NOARGS, NULL},
                                  {"exchange", request_exchange, METH_NOARGS, NULL},
                                  {"let_go", request_let_go, METH_NOARGS, NULL},
                                  {0}},
};
