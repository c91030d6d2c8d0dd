/* A descriptor whose readiness queues the handles of asyncio's add_reader and add_writer. */
#include "native.h"

#include <fcntl.h>

/* The core holds no reference to it, or a loop that nobody closed would live for ever. Instead,
 * freeing it closes the core's watcher. */
typedef struct {
    sp_object watcher;
    sp_loop *loop;
    /* What the program named the descriptor by. */
    PyObject *file;
    /* Handles, or None. */
    PyObject *reader;
    PyObject *writer;
} watch;

static six_status on_readable(uintptr_t user, const six_value *Py_UNUSED(args),
                              size_t Py_UNUSED(count)) {
    sp_need_gil();
    const watch *self = (watch *)user;
    return sp_loop_enqueue(self->loop, self->reader) < 0 ? sp_failed() : SIX_OK;
}

static six_status on_writable(uintptr_t user, const six_value *Py_UNUSED(args),
                              size_t Py_UNUSED(count)) {
    sp_need_gil();
    const watch *self = (watch *)user;
    return sp_loop_enqueue(self->loop, self->writer) < 0 ? sp_failed() : SIX_OK;
}

static six_status start(watch *self, int fd) {
    uint32_t events =
        (self->reader == Py_None ? 0 : SIX_READABLE) | (self->writer == Py_None ? 0 : SIX_WRITABLE);
    int mode = fcntl(fd, F_GETFL);
    six_status status =
        six_watcher_new(self->loop->core, fd, events, (six_watcher **)&self->watcher.pointer);
    if (mode >= 0 && !(mode & O_NONBLOCK)) {
        /* asyncio leaves the mode alone, which a terminal's input shares with its output. */
        fcntl(fd, F_SETFL, mode);
    }
    if (status >= 0 && events & SIX_READABLE) {
        status = six_emitter_add(self->watcher.pointer, "readable", 0, on_readable, (uintptr_t)self,
                                 NULL, NULL);
    }
    if (status >= 0 && events & SIX_WRITABLE) {
        status = six_emitter_add(self->watcher.pointer, "writable", 0, on_writable, (uintptr_t)self,
                                 NULL, NULL);
    }
    return status;
}

static PyObject *watch_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    sp_loop *loop;
    int fd;
    PyObject *file;
    PyObject *reader;
    PyObject *writer;
    if (!PyArg_ParseTuple(args, "O!iOOO", &sp_loop_type, &loop, &fd, &file, &reader, &writer)) {
        return NULL;
    }
    watch *self = (watch *)type->tp_alloc(type, 0);
    if (!self) {
        return NULL;
    }
    self->loop = (sp_loop *)Py_NewRef(loop);
    self->file = Py_NewRef(file);
    self->reader = Py_NewRef(reader);
    self->writer = Py_NewRef(writer);
    six_status status = start(self, fd);
    if (status < 0) {
        Py_DECREF(self);
        return sp_raise(status);
    }
    return (PyObject *)self;
}

static PyObject *watch_close(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    six_status status = six_object_close(((watch *)self)->watcher.pointer);
    return status < 0 && status != SIX_EFORKED ? sp_raise(status) : Py_NewRef(Py_None);
}

static int watch_traverse(PyObject *object, visitproc visit, void *arg) {
    const watch *self = (watch *)object;
    Py_VISIT(self->loop);
    Py_VISIT(self->file);
    Py_VISIT(self->reader);
    Py_VISIT(self->writer);
    return 0;
}

static void watch_dealloc(PyObject *object) {
    watch *self = (watch *)object;
    PyObject_GC_UnTrack(self);
    six_object_close(self->watcher.pointer);
    Py_DECREF(self->file);
    Py_DECREF(self->reader);
    Py_DECREF(self->writer);
    Py_DECREF(self->loop);
    sp_object_type.tp_dealloc(object);
}

static PyTypeObject watch_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._descriptor.Watch",
    .tp_base = &sp_object_type,
    .tp_basicsize = sizeof(watch),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = watch_new,
    .tp_dealloc = watch_dealloc,
    .tp_traverse = watch_traverse,
    .tp_methods = (PyMethodDef[]){{"close", watch_close, METH_NOARGS, NULL}, {0}},
    .tp_members = (PyMemberDef[]){{"file", T_OBJECT, offsetof(watch, file), READONLY, NULL},
                                  {"reader", T_OBJECT, offsetof(watch, reader), READONLY, NULL},
                                  {"writer", T_OBJECT, offsetof(watch, writer), READONLY, NULL},
                                  {0}},
};

static int fill(PyObject *module) { return PyModule_AddType(module, &watch_type); }

SP_SUBMODULE(descriptor, NULL, fill)
