/* The core's errors as exceptions, and exceptions on their way through the core. */
#include "native.h"

/* What a callback last raised. The core carries only SIX_ECALLBACK in its place. */
static _Thread_local PyObject *put_aside;

PyObject *sp_take_raised(void) {
#if PY_VERSION_HEX >= 0x030C0000
    return PyErr_GetRaisedException();
#else
    PyObject *type;
    PyObject *exception;
    PyObject *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback) {
        PyException_SetTraceback(exception, traceback);
    }
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return exception;
#endif
}

PyObject *sp_set_raised(PyObject *exception) {
    if (exception) {
        PyErr_Restore(Py_NewRef(Py_TYPE(exception)), exception,
                      PyException_GetTraceback(exception));
    }
    return NULL;
}

static PyObject *take_put_aside(void) {
    PyObject *exception = put_aside;
    put_aside = NULL;
    return exception;
}

void sp_report_unclaimed(void) {
    if (put_aside) {
        sp_set_raised(take_put_aside());
        PyErr_WriteUnraisable(NULL);
    }
}

six_status sp_failed(void) {
    PyObject *exception = sp_take_raised();
    sp_report_unclaimed();
    put_aside = exception;
    return SIX_ECALLBACK;
}

static PyObject *make_exception(six_status status, const char *message, const char *subject) {
    static PyObject *from_status;
    if (status == SIX_ECALLBACK && put_aside) {
        return take_put_aside();
    }
    if (!sp_import(&from_status, "sixphase.errors", "from_status")) {
        return NULL;
    }
    return PyObject_CallFunction(from_status, "iNN", status, PyUnicode_DecodeFSDefault(message),
                                 PyUnicode_DecodeFSDefault(subject));
}

PyObject *sp_exception(const six_error *error) {
    return make_exception(six_error_status(error), six_error_message(error),
                          six_error_subject(error));
}

PyObject *sp_raise(six_status status) {
    return sp_set_raised(make_exception(status, six_status_message(status), ""));
}
