/* The trampoline: how the core calls Python. */
#include "native.h"

static int call(PyObject *callable, const six_value *args, size_t count) {
    static PyObject *spawn;
    PyObject *arguments = sp_from_values(args, count);
    PyObject *result = arguments ? PyObject_Call(callable, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
    if (result && PyCoro_CheckExact(result)) {
        Py_SETREF(result, sp_import(&spawn, "sixphase._running", "spawn")
                              ? PyObject_CallOneArg(spawn, result)
                              : NULL);
    }
    Py_XDECREF(result);
    return result ? 0 : -1;
}

six_status sp_call(uintptr_t user, const six_value *args, size_t count) {
    sp_need_gil();
    PyGILState_STATE gil = PyGILState_Ensure();
    six_status status = call((PyObject *)user, args, count) < 0 ? sp_failed() : SIX_OK;
    PyGILState_Release(gil);
    return status;
}

void sp_release(uintptr_t user) {
    sp_need_gil();
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_XDECREF((PyObject *)user);
    PyGILState_Release(gil);
}
