/* A reference to a counted object of the core. */
#include "native.h"

PyObject *sp_object_adopt(void *pointer) {
    if (!pointer) {
        Py_RETURN_NONE;
    }
    sp_object *self = PyObject_New(sp_object, &sp_object_type);
    if (!self) {
        six_object_release(pointer);
        return NULL;
    }
    self->pointer = pointer;
    return (PyObject *)self;
}

int sp_object_pointer(PyObject *object, void **out) {
    if (object == Py_None) {
        *out = NULL;
        return 0;
    }
    if (!PyObject_TypeCheck(object, &sp_object_type)) {
        PyErr_Format(PyExc_TypeError, "expected a sixphase object, not %s",
                     Py_TYPE(object)->tp_name);
        return -1;
    }
    sp_object *self = (sp_object *)object;
    if (PyObject_TypeCheck(object, &sp_emitter_type) && sp_emitter_prepare(object) < 0) {
        return -1;
    }
    *out = self->pointer;
    return 0;
}

static void object_dealloc(PyObject *self) {
    void *pointer = ((sp_object *)self)->pointer;
    /* The end of a pool waits for its threads, and those that have run Python need the GIL. */
    bool waits = Py_IS_TYPE(self, &sp_object_type) && !strcmp(six_object_type(pointer), "pool");
    PyThreadState *thread = waits ? PyEval_SaveThread() : NULL;
    six_object_release(pointer);
    if (waits) {
        PyEval_RestoreThread(thread);
    }
    Py_TYPE(self)->tp_free(self);
}

static PyObject *get_address(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromVoidPtr(((sp_object *)self)->pointer);
}

PyTypeObject sp_object_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._native.Object",
    .tp_doc = "A reference to an object of the core.",
    .tp_basicsize = sizeof(sp_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_dealloc = object_dealloc,
    .tp_getset = (PyGetSetDef[]){{.name = "_address", .get = get_address}, {0}},
};
