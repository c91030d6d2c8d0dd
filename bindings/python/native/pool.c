/* Python functions on pool threads, and keeping them out of an interpreter that is ending. */
#include "native.h"

#include <stdatomic.h>
#include <time.h>

/* A thread that asks for the GIL of a finalizing interpreter never returns, and its loop would wait
 * for it for ever. So the exit waits for those that are inside, and turns the others away. */
static atomic_bool exiting;
static atomic_int inside;

static _Thread_local const six_work_context *current;

static six_status work(uintptr_t user, const six_work_context *context,
                       int64_t *Py_UNUSED(result)) {
    six_status status = SIX_ECANCELED;
    atomic_fetch_add(&inside, 1);
    if (!atomic_load(&exiting)) {
        PyGILState_STATE gil = PyGILState_Ensure();
        current = context;
        PyObject *nothing = PyObject_CallMethod((PyObject *)user, "work", NULL);
        current = NULL;
        status = nothing ? SIX_OK : SIX_ECALLBACK;
        if (!nothing) {
            PyErr_WriteUnraisable((PyObject *)user);
        }
        Py_XDECREF(nothing);
        PyGILState_Release(gil);
    }
    atomic_fetch_sub(&inside, 1);
    return status;
}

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
    {"cancelled", cancelled, METH_NOARGS, NULL},
    {"before_exit", before_exit, METH_NOARGS, NULL},
    {"after_fork", after_fork, METH_NOARGS, NULL},
    {0},
};

static int fill(PyObject *module) {
    PyObject *address = PyLong_FromSize_t((uintptr_t)work);
    int result = PyModule_AddObjectRef(module, "WORK", address);
    Py_XDECREF(address);
    return result;
}

SP_SUBMODULE(pool, methods, fill)
