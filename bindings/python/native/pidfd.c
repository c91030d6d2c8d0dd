/* pidfd_open, which os lacks in the Pythons that are built for old systems (conda's, uv's). */
#include "native.h"

#include <sys/syscall.h>

static PyObject *open_pidfd(PyObject *Py_UNUSED(module), PyObject *args) {
    int pid;
    if (!PyArg_ParseTuple(args, "i", &pid)) {
        return NULL;
    }
    long fd = syscall(SYS_pidfd_open, pid, 0);
    return fd < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(fd);
}

static PyMethodDef methods[] = {{"pidfd_open", open_pidfd, METH_VARARGS, NULL}, {0}};

SP_SUBMODULE(pidfd, methods, NULL)
