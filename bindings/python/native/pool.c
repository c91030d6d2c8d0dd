/* Python functions on pool threads, and keeping them out of an interpreter that is ending. */
#include "native.h"

#include <stdatomic.h>
#include <time.h>

/* A thread that asks for the GIL of a finalizing interpreter never returns, and its loop would wait
 * for it for ever. So the exit waits for those that are inside, and turns the others away. */
static atomic_bool exiting;
static atomic_int inside;

static _Thread_local const six_work_context *current;

/* One call. The core holds it until its job is over. */
typedef struct {
    PyObject ob_base;
    sp_loop *loop;
    /* Done when the job is. It carries no outcome, since a future refuses StopIteration. */
    PyObject *future;
    PyObject *context;
    PyObject *function;
    PyObject *args;
    PyObject *kwargs;
    PyObject *result;
    PyObject *failure;
    six_job job;
} call;

static PyObject *done_name;
static PyObject *set_result_name;

/* Returns whether this thread may take the GIL. Either way, it calls `leave` afterwards. */
static bool enter(void) {
    atomic_fetch_add(&inside, 1);
    return !atomic_load(&exiting);
}

static void leave(void) { atomic_fetch_sub(&inside, 1); }

static void drop_thread_state(void *state) {
    if (enter()) {
        PyEval_RestoreThread(state);
        PyGILState_Release(PyGILState_UNLOCKED);
    }
    leave();
}

/* What C++ destroys a thread_local with. Unlike a pthread key's destructor, it runs while Python
 * still knows the thread by its own key. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak));
extern void *__dso_handle;
/* NOLINTEND(bugprone-reserved-identifier) */

/* Making a thread state costs more than all the rest of a call, so a thread keeps its first. */
static void keep_thread_state(void) {
    static _Thread_local bool kept;
    if (!kept && __cxa_thread_atexit_impl &&
        __cxa_thread_atexit_impl(drop_thread_state, PyThreadState_Get(), (void *)&__dso_handle) ==
            0) {
        PyGILState_Ensure();
        kept = true;
    }
}

static void run(call *self) {
    if (PyContext_Enter(self->context) == 0) {
        self->result = PyObject_Call(self->function, self->args, self->kwargs);
        PyContext_Exit(self->context);
    }
    self->failure = PyErr_Occurred() ? sp_take_raised() : NULL;
}

static six_status work(uintptr_t user, const six_work_context *context,
                       int64_t *Py_UNUSED(result)) {
    bool runs = enter();
    if (runs) {
        PyGILState_STATE gil = PyGILState_Ensure();
        keep_thread_state();
        current = context;
        run((call *)user);
        current = NULL;
        PyGILState_Release(gil);
    }
    leave();
    return runs ? SIX_OK : SIX_ECANCELED;
}

static six_status on_done(uintptr_t user, const six_value *args, size_t Py_UNUSED(count)) {
    sp_need_gil();
    call *self = (call *)user;
    PyObject *result = PyObject_CallMethodNoArgs(self->future, done_name);
    if (result != Py_False) {
        /* The caller has given up. */
    } else if (args[0].kind != SIX_ERROR) {
        Py_SETREF(result, PyObject_CallMethodOneArg(self->future, set_result_name, Py_None));
    } else if (self->loop->runner) {
        Py_SETREF(result, PyObject_CallMethod(self->future, "set_exception", "N",
                                              sp_exception(args[0].data)));
    } else {
        Py_SETREF(result, PyObject_CallMethod(self->future, "cancel", NULL));
    }
    Py_XDECREF(result);
    return result ? SIX_OK : sp_failed();
}

static void release_call(uintptr_t user) {
    sp_need_gil();
    call *self = (call *)user;
    self->loop->pool_calls--;
    Py_CLEAR(self->future);
    Py_CLEAR(self->loop);
    Py_DECREF(self);
}

/* A thread that is woken while the GIL is held goes straight back to sleep. But getting the GIL
 * back can take milliseconds, so only a lone call drops it. */
static six_status submit(call *self) {
    sp_loop *loop = self->loop;
    bool lone = SP_HAS_GIL && !loop->pool_calls && !sp_loop_has_ready(loop);
    PyThreadState *thread = lone ? PyEval_SaveThread() : NULL;
    six_status status =
        six_pool_submit(loop->core, work, on_done, (uintptr_t)self, release_call, &self->job);
    if (lone) {
        PyEval_RestoreThread(thread);
    }
    if (status >= 0) {
        loop->pool_calls++;
        Py_INCREF(self);
    }
    return status;
}

static PyTypeObject call_type;

static PyObject *start(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    if (count != 5 || !PyTuple_Check(args[3]) || !PyDict_Check(args[4])) {
        return PyErr_Format(PyExc_TypeError, "expected (loop, future, function, args, kwargs)");
    }
    call *self = sp_loop_of(args[0]) ? (call *)PyType_GenericAlloc(&call_type, 0) : NULL;
    if (!self) {
        return NULL;
    }
    self->loop = (sp_loop *)Py_NewRef(args[0]);
    self->future = Py_NewRef(args[1]);
    self->function = Py_NewRef(args[2]);
    self->args = Py_NewRef(args[3]);
    self->kwargs = Py_NewRef(args[4]);
    self->context = PyContext_CopyCurrent();
    six_status status = self->context ? submit(self) : SIX_ENOMEM;
    if (status < 0) {
        PyErr_Clear();
        Py_DECREF(self);
        return sp_raise(status);
    }
    return (PyObject *)self;
}

static PyObject *call_take(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    call *self = (call *)object;
    if (self->future || (!self->result && !self->failure)) {
        return PyErr_Format(PyExc_RuntimeError, "the call has no outcome");
    }
    PyObject *failure = self->failure;
    self->failure = NULL;
    return failure ? sp_set_raised(failure) : Py_NewRef(self->result);
}

static void call_dealloc(PyObject *object) {
    const call *self = (call *)object;
    PyObject *held[] = {(PyObject *)self->loop, self->future, self->context,
                        self->function,         self->args,   self->kwargs,
                        self->result,           self->failure};
    for (size_t i = 0; i < SP_COUNT(held); i++) {
        Py_XDECREF(held[i]);
    }
    Py_TYPE(object)->tp_free(object);
}

static PyTypeObject call_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._pool.Call",
    .tp_basicsize = sizeof(call),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = call_dealloc,
    .tp_methods = (PyMethodDef[]){{"take", call_take, METH_NOARGS, NULL}, {0}},
    .tp_members = (PyMemberDef[]){{"job", T_ULONGLONG, offsetof(call, job), READONLY, NULL}, {0}},
};

static PyObject *cancelled(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    return PyBool_FromLong(current && (atomic_load(&exiting) || six_work_is_cancelled(current)));
}

static PyObject *before_exit(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    atomic_store(&exiting, true);
    PyThreadState *thread = PyEval_SaveThread();
    while (atomic_load(&inside) > 0) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static PyObject *after_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    atomic_store(&inside, 0);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"start", SP_METHOD(start), METH_FASTCALL, NULL},
    {"cancelled", cancelled, METH_NOARGS, NULL},
    {"before_exit", before_exit, METH_NOARGS, NULL},
    {"after_fork", after_fork, METH_NOARGS, NULL},
    {0},
};

static int fill(PyObject *module) {
    done_name = PyUnicode_InternFromString("done");
    set_result_name = PyUnicode_InternFromString("set_result");
    return done_name && set_result_name ? PyModule_AddType(module, &call_type) : -1;
}

SP_SUBMODULE(pool, methods, fill)
