/* The native base of sixphase.Loop: the GIL, and asyncio's hot calls. */
#include "native.h"

#define NANOSECONDS 1e9

static PyObject *task_type;
static PyObject *future_type;
/* Keyword names for the two. */
static PyObject *loop_keyword;
static PyObject *loop_and_context_keywords;
static PyObject *context_name;
PyObject *sp_run_handle_name;

int sp_loop_init(void) {
    if (!sp_import(&task_type, "asyncio", "Task") ||
        !sp_import(&future_type, "asyncio", "Future") ||
        !(sp_run_handle_name = PyUnicode_InternFromString("_run_handle")) ||
        !(context_name = PyUnicode_InternFromString("context")) ||
        !(loop_keyword = Py_BuildValue("(N)", PyUnicode_InternFromString("loop")))) {
        return -1;
    }
    loop_and_context_keywords = PyTuple_Pack(2, PyTuple_GET_ITEM(loop_keyword, 0), context_name);
    return loop_and_context_keywords ? 0 : -1;
}

sp_loop *sp_loop_of(PyObject *object) {
    if (!PyObject_TypeCheck(object, &sp_loop_type)) {
        PyErr_Format(PyExc_TypeError, "expected a sixphase loop, not %s", Py_TYPE(object)->tp_name);
        return NULL;
    }
    return (sp_loop *)object;
}

/* Only the GIL keeps the list of threads still. */
static bool is_only_thread(void) {
    PyThreadState *thread = PyThreadState_Get();
    return SP_HAS_GIL && PyInterpreterState_ThreadHead(thread->interp) == thread &&
           !PyThreadState_Next(thread);
}

atomic_bool sp_has_lazy_loop;
/* This thread's state, while its loop runs on without the GIL. */
static _Thread_local PyThreadState *left_dropped;

void sp_loop_make_lazy(sp_loop *loop) {
    loop->lazy = true;
    sp_has_lazy_loop = true;
}

void sp_retake_gil(void) {
    PyThreadState *thread = left_dropped;
    if (thread) {
        left_dropped = NULL;
        PyEval_RestoreThread(thread);
    }
}

static six_status drop_gil(uintptr_t user, const six_value *args, size_t Py_UNUSED(count)) {
    sp_loop *loop = (sp_loop *)user;
    bool may_block = args->bits;
    loop->first_writer = NULL;
    if (loop->lazy && left_dropped) {
        /* Had anything been ready, the prepare phase would have taken the GIL to run it. */
        loop->ready_at_poll = false;
        loop->polling_thread = left_dropped;
        return SIX_OK;
    }
    loop->ready_at_poll = sp_loop_has_ready(loop);
    loop->polling_thread = may_block || !is_only_thread() ? PyEval_SaveThread() : NULL;
    return SIX_OK;
}

static six_status take_gil(uintptr_t user, const six_value *Py_UNUSED(args),
                           size_t Py_UNUSED(count)) {
    const sp_loop *loop = (sp_loop *)user;
    if (loop->lazy) {
        left_dropped = loop->polling_thread;
    } else if (loop->polling_thread) {
        PyEval_RestoreThread(loop->polling_thread);
    }
    return SIX_OK;
}

static int check_open(const sp_loop *loop) {
    if (loop->closed) {
        PyErr_SetString(PyExc_RuntimeError, "Event loop is closed");
        return -1;
    }
    return 0;
}

/* Makes a handle for the named method of the loop, after the checks that asyncio makes. */
static sp_handle *make_handle(PyTypeObject *type, sp_loop *loop, const char *method,
                              PyObject *callback, PyObject *const *args, Py_ssize_t count,
                              PyObject *context) {
    sp_handle *handle =
        check_open(loop) < 0 ? NULL : sp_handle_new(type, loop, callback, args, count, context);
    if (handle && loop->debug) {
        PyObject *result =
            PyObject_CallMethod((PyObject *)loop, "_check_handle", "Os", handle, method);
        if (!result) {
            Py_CLEAR(handle);
        }
        Py_XDECREF(result);
    }
    return handle;
}

static PyObject *enqueue_new(sp_loop *loop, sp_handle *handle) {
    if (handle && sp_loop_enqueue(loop, (PyObject *)handle) < 0) {
        Py_CLEAR(handle);
    }
    return (PyObject *)handle;
}

PyObject *sp_call_soon(sp_loop *loop, PyObject *callback, PyObject *const *args, Py_ssize_t count,
                       PyObject *context) {
    return enqueue_new(
        loop, make_handle(&sp_handle_type, loop, "call_soon", callback, args, count, context));
}

/* Reads the arguments of a method that ends in `callback, *args, context=None`. */
static sp_handle *parse_handle(PyTypeObject *type, sp_loop *loop, const char *method,
                               Py_ssize_t skip, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords) {
    PyObject *context = NULL;
    PyObject *callback = count > skip ? args[skip] : NULL;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        PyObject *name = PyTuple_GET_ITEM(keywords, i);
        if (name == context_name || PyUnicode_Compare(name, context_name) == 0) {
            context = args[count + i];
        } else if (count == skip && PyUnicode_CompareWithASCIIString(name, "callback") == 0) {
            callback = args[count + i];
        } else {
            return (sp_handle *)PyErr_Format(
                PyExc_TypeError, "%s() got an unexpected keyword argument %R", method, name);
        }
    }
    if (!callback) {
        return (sp_handle *)PyErr_Format(PyExc_TypeError, "%s() needs a callback", method);
    }
    Py_ssize_t used = count > skip ? skip + 1 : count;
    return make_handle(type, loop, method, callback, args + used, count - used, context);
}

static PyObject *loop_call_soon(sp_loop *self, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords) {
    return enqueue_new(self,
                       parse_handle(&sp_handle_type, self, "call_soon", 0, args, count, keywords));
}

static PyObject *loop_call_soon_threadsafe(sp_loop *self, PyObject *const *args, Py_ssize_t count,
                                           PyObject *keywords) {
    sp_handle *handle =
        parse_handle(&sp_handle_type, self, "call_soon_threadsafe", 0, args, count, keywords);
    if (handle && sp_loop_enqueue_threadsafe(self, (PyObject *)handle) < 0) {
        Py_CLEAR(handle);
    }
    return (PyObject *)handle;
}

/* As in asyncio, a timer that is due takes its place behind what is ready. */
static six_status on_due(uintptr_t user, const six_value *Py_UNUSED(args),
                         size_t Py_UNUSED(count)) {
    sp_need_gil();
    sp_handle *handle = (sp_handle *)user;
    {
        SP_LOCK(handle);
        handle->timer = 0;
    }
    return sp_loop_enqueue(handle->loop, (PyObject *)handle) < 0 ? sp_failed() : SIX_OK;
}

static void release_handle(uintptr_t user) {
    sp_need_gil();
    Py_DECREF((PyObject *)user);
}

static double seconds_now(void) { return (double)six_now() / NANOSECONDS; }

/* Rounds up, so that loop.time() has reached the deadline when the timer fires. */
static uint64_t to_nanoseconds(double seconds) {
    double nanoseconds = (seconds * NANOSECONDS) + 1;
    if (nanoseconds >= (double)UINT64_MAX) {
        return UINT64_MAX;
    }
    return nanoseconds > 0 ? (uint64_t)nanoseconds : 0;
}

static PyObject *start_timer(sp_loop *self, const char *method, double origin,
                             PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    sp_handle *handle = parse_handle(&sp_timer_handle_type, self, method, 1, args, count, keywords);
    if (!handle) {
        return NULL;
    }
    double seconds = PyFloat_AsDouble(args[0]);
    if (seconds == -1 && PyErr_Occurred()) {
        Py_DECREF(handle);
        return NULL;
    }
    handle->when = origin + seconds;
    six_status status = six_timer_start_at(self->core, to_nanoseconds(handle->when), on_due,
                                           (uintptr_t)handle, release_handle, &handle->timer);
    if (status < 0) {
        Py_DECREF(handle);
        return sp_raise(status);
    }
    return Py_NewRef(handle);
}

static PyObject *loop_call_later(sp_loop *self, PyObject *const *args, Py_ssize_t count,
                                 PyObject *keywords) {
    return start_timer(self, "call_later", seconds_now(), args, count, keywords);
}

static PyObject *loop_call_at(sp_loop *self, PyObject *const *args, Py_ssize_t count,
                              PyObject *keywords) {
    return start_timer(self, "call_at", 0, args, count, keywords);
}

static PyObject *loop_time(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(ignored)) {
    return PyFloat_FromDouble(seconds_now());
}

PyObject *sp_create_future(sp_loop *loop) {
    return PyObject_Vectorcall(future_type, (PyObject *[]){(PyObject *)loop}, 0, loop_keyword);
}

static PyObject *loop_create_future(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return sp_create_future((sp_loop *)self);
}

/* asyncio's own method knows task factories, and which keywords this Python's tasks take. */
static PyObject *create_task_slowly(sp_loop *loop, PyObject *const *args, Py_ssize_t count,
                                    PyObject *keywords) {
    PyObject *method = PyObject_GetAttrString((PyObject *)loop, "_create_task");
    PyObject *task = method ? PyObject_Vectorcall(method, args, (size_t)count, keywords) : NULL;
    Py_XDECREF(method);
    return task;
}

static bool makes_plain_tasks(const sp_loop *loop) {
    return !loop->closed && (!loop->task_factory || loop->task_factory == Py_None);
}

PyObject *sp_create_task(sp_loop *loop, PyObject *coroutine, PyObject *context) {
    PyObject *args[] = {coroutine, (PyObject *)loop, context};
    if (makes_plain_tasks(loop) && (!context || PY_VERSION_HEX >= 0x030B0000)) {
        return PyObject_Vectorcall(task_type, args, 1,
                                   context ? loop_and_context_keywords : loop_keyword);
    }
    if (context && PyContext_Enter(context) < 0) {
        return NULL;
    }
    PyObject *task = create_task_slowly(loop, args, 1, NULL);
    if (context && PyContext_Exit(context) < 0) {
        Py_CLEAR(task);
    }
    return task;
}

static PyObject *loop_create_task(sp_loop *self, PyObject *const *args, Py_ssize_t count,
                                  PyObject *keywords) {
    return count == 1 && !keywords ? sp_create_task(self, args[0], NULL)
                                   : create_task_slowly(self, args, count, keywords);
}

static PyObject *loop_get_debug(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return PyBool_FromLong(((sp_loop *)self)->debug);
}

static PyObject *loop_is_running(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    const PyObject *thread_id = ((sp_loop *)self)->thread_id;
    return PyBool_FromLong(thread_id && thread_id != Py_None);
}

static PyObject *loop_enqueue(PyObject *self, PyObject *handle) {
    return sp_loop_enqueue((sp_loop *)self, handle) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *loop_handle(sp_loop *self, PyObject *const *args, Py_ssize_t count) {
    if (count != 2 || !PyTuple_Check(args[1])) {
        return PyErr_Format(PyExc_TypeError, "expected a callback and a tuple of arguments");
    }
    return (PyObject *)sp_handle_new(&sp_handle_type, self, args[0], PySequence_Fast_ITEMS(args[1]),
                                     PyTuple_GET_SIZE(args[1]), NULL);
}

static PyObject *loop_run_core(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    sp_loop *self = (sp_loop *)object;
    six_status status = sp_ready_set_runner(self, PyThreadState_Get());
    if (status >= 0) {
        status = six_loop_run(self->core);
    }
    sp_need_gil();
    sp_ready_set_runner(self, NULL);
    six_error *error = NULL;
    if (status >= 0) {
        Py_RETURN_NONE;
    }
    six_loop_take_error(self->core, &error);
    if (!error) {
        return sp_raise(status);
    }
    sp_set_raised(sp_exception(error));
    six_object_release(error);
    return NULL;
}

static PyObject *loop_close_core(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    sp_loop *self = (sp_loop *)object;
    {
        SP_LOCK(self);
        /* The callbacks that closing completes may still schedule, though none of that will run. */
        self->armed = true;
    }
    six_status status = six_object_close(self->core);
    /* Closing takes turns too, and the last may have left the GIL dropped. */
    sp_need_gil();
    sp_report_unclaimed();
    sp_ready_clear(self);
    return status < 0 && status != SIX_EFORKED ? sp_raise(status) : Py_NewRef(Py_None);
}

static PyObject *loop_new(PyTypeObject *type, PyObject *Py_UNUSED(args),
                          PyObject *Py_UNUSED(keywords)) {
    six_loop *core;
    six_status status = six_loop_new(&core);
    if (status < 0) {
        return sp_raise(status);
    }
    sp_loop *self = (sp_loop *)type->tp_alloc(type, 0);
    if (!self) {
        six_object_release(core);
        return NULL;
    }
    self->core = core;
    six_loop_set_poll_hooks(core, drop_gil, take_gil, (uintptr_t)self, NULL);
    /* asyncio lets one thread make a loop and another run it. */
    six_claim_park(core, 0);
    return (PyObject *)self;
}

static int loop_traverse(PyObject *object, visitproc visit, void *arg) {
    const sp_loop *self = (sp_loop *)object;
    Py_VISIT(self->task_factory);
    for (size_t i = 0; i < self->count; i++) {
        Py_VISIT(self->ready[(self->first + i) & (self->capacity - 1)]);
    }
    return 0;
}

static int loop_clear(PyObject *object) {
    sp_loop *self = (sp_loop *)object;
    Py_CLEAR(self->task_factory);
    Py_CLEAR(self->thread_id);
    sp_ready_clear(self);
    return 0;
}

static void loop_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    six_object_close(((sp_loop *)self)->core);
    sp_need_gil();
    loop_clear(self);
    sp_object_type.tp_dealloc(self);
}

#define WITH_KEYWORDS(name, signature) \
    {#name, SP_METHOD(loop_##name), METH_FASTCALL | METH_KEYWORDS, \
     #name "($self, " signature ")\n--\n\n"}

static PyMethodDef loop_methods[] = {
    WITH_KEYWORDS(call_soon, "callback, *args, context=None"),
    WITH_KEYWORDS(call_soon_threadsafe, "callback, *args, context=None"),
    WITH_KEYWORDS(call_later, "delay, /, callback, *args, context=None"),
    WITH_KEYWORDS(call_at, "when, /, callback, *args, context=None"),
    WITH_KEYWORDS(create_task, "coro, **kwargs"),
    {"create_future", loop_create_future, METH_NOARGS, NULL},
    {"time", loop_time, METH_NOARGS, NULL},
    {"get_debug", loop_get_debug, METH_NOARGS, NULL},
    {"is_running", loop_is_running, METH_NOARGS, NULL},
    {"_enqueue", loop_enqueue, METH_O, NULL},
    {"_handle", SP_METHOD(loop_handle), METH_FASTCALL, NULL},
    {"_run_core", loop_run_core, METH_NOARGS, NULL},
    {"_close_core", loop_close_core, METH_NOARGS, NULL},
    {0},
};

PyTypeObject sp_loop_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._native.LoopBase",
    .tp_base = &sp_object_type,
    .tp_basicsize = sizeof(sp_loop),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = loop_new,
    .tp_dealloc = loop_dealloc,
    .tp_traverse = loop_traverse,
    .tp_clear = loop_clear,
    .tp_methods = loop_methods,
    /* asyncio's classes keep these under the same names. */
    .tp_members =
        (PyMemberDef[]){{"_closed", T_BOOL, offsetof(sp_loop, closed), 0, NULL},
                        {"_stopping", T_BOOL, offsetof(sp_loop, stopping), 0, NULL},
                        {"_thread_id", T_OBJECT, offsetof(sp_loop, thread_id), 0, NULL},
                        {"_debug", T_BOOL, offsetof(sp_loop, debug), 0, NULL},
                        {"_task_factory", T_OBJECT, offsetof(sp_loop, task_factory), 0, NULL},
                        {0}},
};
