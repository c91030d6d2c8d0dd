/* What call_soon and call_later return: a callback with its arguments and its context. */
#include "native.h"

/* A task's step has no argument and a future's callback one, so those handles are recycled.
 * Without the GIL none is: there the allocator has a free list for each thread. */
enum { SPARE_ARGS = 1, MAX_SPARES = 4096 };

static sp_handle *spares[MAX_SPARES];
static size_t spare_count;

static sp_handle *allocate(PyTypeObject *type, Py_ssize_t count) {
    if (count > SPARE_ARGS) {
        return PyObject_GC_NewVar(sp_handle, type, count);
    }
    if (spare_count) {
        return (sp_handle *)PyObject_InitVar((PyVarObject *)spares[--spare_count], type, count);
    }
    sp_handle *self = PyObject_GC_NewVar(sp_handle, type, SPARE_ARGS);
    if (self) {
        Py_SET_SIZE(self, count);
    }
    return self;
}

sp_handle *sp_handle_new(PyTypeObject *type, sp_loop *loop, PyObject *callback,
                         PyObject *const *args, Py_ssize_t count, PyObject *context) {
    context = context && context != Py_None ? Py_NewRef(context) : PyContext_CopyCurrent();
    sp_handle *self = context ? allocate(type, count) : NULL;
    if (!self) {
        Py_XDECREF(context);
        return NULL;
    }
    self->callback = Py_NewRef(callback);
    self->context = context;
    self->source_traceback = NULL;
    self->weak_references = NULL;
    self->loop = (sp_loop *)Py_NewRef(loop);
    self->timer = 0;
    self->when = 0;
    self->running = false;
    self->cancelled = false;
    for (Py_ssize_t i = 0; i < count; i++) {
        self->args[i] = Py_NewRef(args[i]);
    }
    PyObject_GC_Track(self);
    return self;
}

static void drop_call(sp_handle *self) {
    Py_CLEAR(self->callback);
    for (Py_ssize_t i = 0; i < Py_SIZE(self); i++) {
        Py_CLEAR(self->args[i]);
    }
}

static PyObject *report_failure(sp_handle *self) {
    if (PyErr_ExceptionMatches(PyExc_SystemExit) ||
        PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        return NULL;
    }
    PyObject *exception = sp_take_raised();
    return PyObject_CallMethod((PyObject *)self->loop, "_handle_failed", "ON", self, exception);
}

/* Any thread may cancel, which leaves a call that is running its callback and arguments. */
static bool begin_call(sp_handle *self) {
    SP_LOCK(self);
    if (self->cancelled || self->running) {
        return false;
    }
    self->running = true;
    return true;
}

static void end_call(sp_handle *self) {
    SP_LOCK(self);
    self->running = false;
    if (self->cancelled) {
        drop_call(self);
    }
}

int sp_handle_run(sp_handle *self) {
    if (!begin_call(self)) {
        return 0;
    }
    PyObject *result = NULL;
    if (PyContext_Enter(self->context) == 0) {
        result = PyObject_Vectorcall(self->callback, self->args, (size_t)Py_SIZE(self), NULL);
        if (PyContext_Exit(self->context) < 0) {
            Py_CLEAR(result);
        }
    }
    if (!result) {
        result = report_failure(self);
    }
    end_call(self);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static PyObject *handle_run(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return sp_handle_run((sp_handle *)self) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *handle_cancel(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    sp_handle *self = (sp_handle *)object;
    SP_LOCK(self);
    self->cancelled = true;
    if (self->timer) {
        /* Off the loop's thread this is refused, and the timer then expires with nothing to do. */
        six_timer_cancel(self->loop->core, self->timer);
        self->timer = 0;
    }
    if (!self->running) {
        drop_call(self);
    }
    Py_RETURN_NONE;
}

static PyObject *handle_cancelled(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    SP_LOCK(self);
    return PyBool_FromLong(((sp_handle *)self)->cancelled);
}

static PyObject *handle_get_context(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return Py_NewRef(((sp_handle *)self)->context);
}

static PyObject *handle_when(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return PyFloat_FromDouble(((sp_handle *)self)->when);
}

static PyObject *get_callback(PyObject *self, void *Py_UNUSED(closure)) {
    SP_LOCK(self);
    PyObject *callback = ((sp_handle *)self)->callback;
    return Py_NewRef(callback ? callback : Py_None);
}

static PyObject *get_args(PyObject *object, void *Py_UNUSED(closure)) {
    sp_handle *self = (sp_handle *)object;
    SP_LOCK(self);
    if (!self->callback) {
        Py_RETURN_NONE;
    }
    PyObject *args = PyTuple_New(Py_SIZE(self));
    for (Py_ssize_t i = 0; args && i < Py_SIZE(self); i++) {
        PyTuple_SET_ITEM(args, i, Py_NewRef(self->args[i]));
    }
    return args;
}

static PyObject *handle_repr(PyObject *self) {
    return PyObject_CallMethod((PyObject *)((sp_handle *)self)->loop, "_describe_handle", "O",
                               self);
}

static int handle_traverse(PyObject *object, visitproc visit, void *arg) {
    sp_handle *self = (sp_handle *)object;
    Py_VISIT(self->callback);
    Py_VISIT(self->context);
    Py_VISIT(self->source_traceback);
    Py_VISIT(self->loop);
    for (Py_ssize_t i = 0; i < Py_SIZE(self); i++) {
        Py_VISIT(self->args[i]);
    }
    return 0;
}

static int handle_clear(PyObject *object) {
    sp_handle *self = (sp_handle *)object;
    self->cancelled = true;
    drop_call(self);
    return 0;
}

static void handle_dealloc(PyObject *object) {
    sp_handle *self = (sp_handle *)object;
    PyObject_GC_UnTrack(self);
    if (self->weak_references) {
        PyObject_ClearWeakRefs(object);
    }
    drop_call(self);
    Py_DECREF(self->context);
    Py_XDECREF(self->source_traceback);
    Py_DECREF(self->loop);
    if (SP_HAS_GIL && Py_SIZE(self) <= SPARE_ARGS && spare_count < MAX_SPARES) {
        spares[spare_count++] = self;
    } else {
        PyObject_GC_Del(self);
    }
}

PyTypeObject sp_handle_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._native.Handle",
    .tp_doc = "A scheduled callback, with the interface of asyncio.Handle.",
    .tp_basicsize = sizeof(sp_handle),
    .tp_itemsize = sizeof(PyObject *),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_weaklistoffset = offsetof(sp_handle, weak_references),
    .tp_dealloc = handle_dealloc,
    .tp_traverse = handle_traverse,
    .tp_clear = handle_clear,
    .tp_repr = handle_repr,
    .tp_methods = (PyMethodDef[]){{"cancel", handle_cancel, METH_NOARGS, NULL},
                                  {"cancelled", handle_cancelled, METH_NOARGS, NULL},
                                  {"get_context", handle_get_context, METH_NOARGS, NULL},
                                  {"_run", handle_run, METH_NOARGS, NULL},
                                  {0}},
    .tp_members =
        (PyMemberDef[]){
            {"_cancelled", T_BOOL, offsetof(sp_handle, cancelled), READONLY, NULL},
            {"_source_traceback", T_OBJECT, offsetof(sp_handle, source_traceback), 0, NULL},
            {0}},
    .tp_getset = (PyGetSetDef[]){{.name = "_callback", .get = get_callback},
                                 {.name = "_args", .get = get_args},
                                 {0}},
};

PyTypeObject sp_timer_handle_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._native.TimerHandle",
    .tp_doc = "A timed callback, with the interface of asyncio.TimerHandle.",
    .tp_base = &sp_handle_type,
    .tp_methods = (PyMethodDef[]){{"when", handle_when, METH_NOARGS, NULL}, {0}},
};
