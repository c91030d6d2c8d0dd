/* The process calls that os lacks in Pythons that are old, or built for old systems (conda's,
 * uv's). six_spawn will not do under a subprocess.Popen, which must be the one to reap. */
#include "native.h"

#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>

static PyObject *open_pidfd(PyObject *Py_UNUSED(module), PyObject *args) {
    int pid;
    if (!PyArg_ParseTuple(args, "i", &pid)) {
        return NULL;
    }
    long fd = syscall(SYS_pidfd_open, pid, 0);
    return fd < 0 ? PyErr_SetFromErrno(PyExc_OSError) : PyLong_FromLong(fd);
}

/* Returns an errno. The child is as Popen's defaults would make it. */
static int start(pid_t *pid, const char *path, char *const *argv, const int stdio[3]) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = 0;
    for (int fd = 0; fd < 3 && !error; fd++) {
        error = stdio[fd] < 0 ? 0 : posix_spawn_file_actions_adddup2(&actions, stdio[fd], fd);
    }
    error = error ? error : posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    sigaddset(&restored, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    error = error ? error : posix_spawn(pid, path, &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static PyObject *spawn(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    PyObject *words;
    int stdio[3];
    if (!PyArg_ParseTuple(args, "yO!iii", &path, &PyTuple_Type, &words, stdio, stdio + 1,
                          stdio + 2)) {
        return NULL;
    }
    Py_ssize_t count = PyTuple_GET_SIZE(words);
    char **argv = (char **)PyMem_Calloc((size_t)count + 1, sizeof *argv);
    if (!argv) {
        return PyErr_NoMemory();
    }
    Py_ssize_t done = 0;
    while (done < count &&
           PyBytes_AsStringAndSize(PyTuple_GET_ITEM(words, done), argv + done, NULL) == 0) {
        done++;
    }
    pid_t pid = 0;
    int error = done == count ? start(&pid, path, argv, stdio) : 0;
    PyMem_Free((void *)argv);
    return done == count ? PyLong_FromLong(error ? -error : pid) : NULL;
}

static PyMethodDef methods[] = {
    {"pidfd_open", open_pidfd, METH_VARARGS, NULL}, {"spawn", spawn, METH_VARARGS, NULL}, {0}};

SP_SUBMODULE(spawn, methods, NULL)
