/* The native base of EventEmitter: emit, and the listeners that the core holds for Python.
 *
 * A stand-alone emitter owns its listeners, and shows them to the garbage collector. With an object
 * on a loop it is the other way round: its listeners keep the wrapper alive until it closes. */
#include "native.h"

#include <search.h>

enum { SMALL_EMIT = 8, TURN_PAUSE_NS = 50000 };

#define TURN_TIMEOUT_NS UINT64_C(5000000000)

typedef struct emitter emitter;

/* The user data of one of the core's listeners. */
typedef struct listener {
    PyObject *callable;
    emitter *owner;
    struct listener *next;
    struct listener **previous;
} listener;

struct emitter {
    sp_object object;
    listener *listeners;
    /* The same listeners, as a search tree by address. */
    void *index;
    /* Whether it wraps an object that somebody else made. */
    bool bound;
};

/* Another thread has the claim while it runs listeners. Once that is free, the GIL or the
 * emitter's lock keeps it so. The wait has a limit because those listeners may be waiting for this
 * thread. */
static void wait_for_turn(const emitter *self) {
    uint64_t deadline = 0;
    while (six_object_is_open(self->object.pointer) == SIX_EWRONGTHREAD) {
        if (!deadline) {
            deadline = six_now() + TURN_TIMEOUT_NS;
        } else if (six_now() > deadline) {
            return;
        }
        PyThreadState *thread = PyEval_SaveThread();
        nanosleep(&(struct timespec){.tv_nsec = TURN_PAUSE_NS}, NULL);
        PyEval_RestoreThread(thread);
    }
}

int sp_emitter_prepare(PyObject *object) {
    emitter *self = (emitter *)object;
    SP_LOCK(self);
    if (self->object.pointer) {
        if (!self->bound) {
            wait_for_turn(self);
        }
        return 0;
    }
    six_status status = six_emitter_new((six_emitter **)&self->object.pointer);
    if (status < 0) {
        sp_raise(status);
        return -1;
    }
    /* Any thread may use it, one at a time. */
    six_claim_park(self->object.pointer, 0);
    return 0;
}

static const char *event_name(PyObject *name) {
    if (!PyUnicode_Check(name)) {
        PyErr_Format(PyExc_TypeError, "an event's name is a str, not %s", Py_TYPE(name)->tp_name);
        return NULL;
    }
    Py_ssize_t size;
    const char *text = PyUnicode_AsUTF8AndSize(name, &size);
    if (text && strlen(text) != (size_t)size) {
        PyErr_SetString(PyExc_ValueError, "an event's name cannot hold a null character");
        return NULL;
    }
    return text;
}

static int by_address(const void *left, const void *right) {
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

/* Returns the callable that some user data stands for, borrowed, if it is one of ours. */
static PyObject *find_callable(const emitter *self, uint64_t user) {
    SP_LOCK(self);
    const listener *entry = (listener *)(uintptr_t)user;
    return tfind(entry, &self->index, by_address) ? entry->callable : NULL;
}

static PyObject *convert(const emitter *self, const six_value *value) {
    static PyObject *wrap;
    PyObject *callable = value->kind == SIX_HOST && value->tag != SP_HOST_TAG
                             ? find_callable(self, value->bits)
                             : NULL;
    if (callable) {
        return Py_NewRef(callable);
    }
    PyObject *result = sp_from_value(value);
    if (result && value->kind == SIX_OBJECT) {
        Py_SETREF(result, sp_import(&wrap, "sixphase._resource", "wrap")
                              ? PyObject_CallOneArg(wrap, result)
                              : NULL);
    }
    return result;
}

static PyObject *call_with(const emitter *self, PyObject *callable, const six_value *args,
                           size_t count) {
    PyObject *small[SMALL_EMIT] = {0};
    PyObject **arguments = count <= SMALL_EMIT ? small : PyMem_New(PyObject *, count);
    if (!arguments) {
        return PyErr_NoMemory();
    }
    size_t made = 0;
    for (; made < count; made++) {
        arguments[made] = convert(self, &args[made]);
        if (!arguments[made]) {
            break;
        }
    }
    PyObject *result = made == count ? PyObject_Vectorcall(callable, arguments, count, NULL) : NULL;
    while (made) {
        Py_DECREF(arguments[--made]);
    }
    if (arguments != small) {
        PyMem_Free((void *)arguments);
    }
    return result;
}

static six_status call_listener(uintptr_t user, const six_value *args, size_t count) {
    sp_need_gil();
    const listener *entry = (listener *)user;
    PyObject *result = call_with(entry->owner, entry->callable, args, count);
    if (result && PyCoro_CheckExact(result)) {
        Py_SETREF(result, PyObject_CallMethod((PyObject *)entry->owner, "_spawn", "O", result));
    }
    Py_XDECREF(result);
    return result ? SIX_OK : sp_failed();
}

static listener unlink_listener(const listener *entry) {
    SP_LOCK(entry->owner);
    tdelete(entry, &entry->owner->index, by_address);
    *entry->previous = entry->next;
    if (entry->next) {
        entry->next->previous = entry->previous;
    }
    return *entry;
}

static void release_listener(uintptr_t user) {
    sp_need_gil();
    listener entry = unlink_listener((listener *)user);
    PyMem_Free((void *)user);
    bool bound = entry.owner->bound;
    Py_DECREF(entry.callable);
    if (bound) {
        Py_DECREF(entry.owner);
    }
}

static PyObject *emitter_add(PyObject *object, PyObject *args) {
    emitter *self = (emitter *)object;
    PyObject *event;
    PyObject *callable;
    unsigned flags;
    const char *name;
    SP_LOCK(self);
    if (!PyArg_ParseTuple(args, "OOI", &event, &callable, &flags) || !(name = event_name(event)) ||
        sp_emitter_prepare(object) < 0) {
        return NULL;
    }
    if (!PyCallable_Check(callable)) {
        return PyErr_Format(PyExc_TypeError, "a listener must be callable, not %s",
                            Py_TYPE(callable)->tp_name);
    }
    listener *entry = PyMem_New(listener, 1);
    if (!entry || !tsearch(entry, &self->index, by_address)) {
        PyMem_Free(entry);
        return PyErr_NoMemory();
    }
    *entry = (listener){Py_NewRef(callable), self, self->listeners, &self->listeners};
    if (entry->next) {
        entry->next->previous = &entry->next;
    }
    self->listeners = entry;
    if (self->bound) {
        Py_INCREF(self);
    }
    six_status status = six_emitter_add(self->object.pointer, name, flags, call_listener,
                                        (uintptr_t)entry, release_listener, NULL);
    if (status < 0) {
        release_listener((uintptr_t)entry);
        return sp_raise(status);
    }
    return PyBool_FromLong(status == SIX_MANY);
}

typedef struct {
    const emitter *self;
    PyObject *list;
} listing;

/* Leaves out the listeners that the core added for itself. */
static six_status list_listeners(uintptr_t user, const six_value *args, size_t count) {
    const listing *found = (listing *)user;
    for (size_t i = 0; i < count; i += 3) {
        PyObject *callable = find_callable(found->self, args[i + 1].bits);
        if (callable) {
            PyObject *pair = Py_BuildValue("KO", (unsigned long long)args[i].bits, callable);
            int result = pair ? PyList_Append(found->list, pair) : -1;
            Py_XDECREF(pair);
            if (result < 0) {
                return sp_failed();
            }
        }
    }
    return SIX_OK;
}

static PyObject *emitter_listeners(PyObject *object, PyObject *event) {
    listing found = {(emitter *)object, NULL};
    const char *name = event_name(event);
    SP_LOCK(object);
    if (!name || sp_emitter_prepare(object) < 0 || !(found.list = PyList_New(0))) {
        return NULL;
    }
    six_status status =
        six_emitter_listeners(found.self->object.pointer, name, list_listeners, (uintptr_t)&found);
    if (status < 0) {
        Py_DECREF(found.list);
        return sp_raise(status);
    }
    return found.list;
}

static PyObject *raise_unhandled(PyObject *argument) {
    static PyObject *unhandled;
    if (PyExceptionInstance_Check(argument)) {
        PyErr_SetObject((PyObject *)Py_TYPE(argument), argument);
        return NULL;
    }
    return sp_import(&unhandled, "sixphase.errors", "UnhandledError")
               ? sp_set_raised(PyObject_CallOneArg(unhandled, argument))
               : NULL;
}

static PyObject *emitter_emit(PyObject *object, PyObject *const *args, Py_ssize_t given) {
    if (given < 1) {
        return PyErr_Format(PyExc_TypeError, "emit() needs the name of an event");
    }
    emitter *self = (emitter *)object;
    const char *name = event_name(args[0]);
    SP_LOCK(self);
    if (!name || (!self->object.pointer && sp_emitter_prepare(object) < 0)) {
        return NULL;
    }
    size_t count = (size_t)given - 1;
    six_value small[SMALL_EMIT];
    six_value *values = count <= SMALL_EMIT ? small : PyMem_New(six_value, count);
    if (!values) {
        return PyErr_NoMemory();
    }
    for (size_t i = 0; i < count; i++) {
        values[i] =
            (six_value){.kind = SIX_HOST, .tag = SP_HOST_TAG, .bits = (uintptr_t)args[i + 1]};
    }
    int32_t result = six_emit(self->object.pointer, name, count ? values : NULL, count);
    if (result == SIX_EWRONGTHREAD && !self->bound) {
        wait_for_turn(self);
        result = six_emit(self->object.pointer, name, count ? values : NULL, count);
    }
    if (values != small) {
        PyMem_Free(values);
    }
    if (result == SIX_EUNHANDLED) {
        return raise_unhandled(count ? args[1] : Py_None);
    }
    return result < 0 ? sp_raise(result) : Py_NewRef(result ? Py_True : Py_False);
}

static PyObject *emitter_in_turn(PyObject *self, PyObject *const *args, Py_ssize_t count) {
    if (count < 1 || count > 2) {
        return PyErr_Format(PyExc_TypeError, "expected a function and at most one argument");
    }
    SP_LOCK(self);
    return PyObject_CallFunctionObjArgs(args[0], self, count == 2 ? args[1] : NULL, NULL);
}

static PyObject *emitter_bind(PyObject *object, PyObject *handle) {
    emitter *self = (emitter *)object;
    SP_LOCK(self);
    if (self->object.pointer || !Py_IS_TYPE(handle, &sp_object_type)) {
        return PyErr_Format(PyExc_TypeError, "only a new emitter can wrap, and only a core object");
    }
    self->object.pointer = ((sp_object *)handle)->pointer;
    self->bound = true;
    six_object_retain(self->object.pointer);
    Py_RETURN_NONE;
}

static int emitter_traverse(PyObject *object, visitproc visit, void *arg) {
    const emitter *self = (emitter *)object;
    for (const listener *each = self->bound ? NULL : self->listeners; each; each = each->next) {
        Py_VISIT(each->callable);
    }
    return 0;
}

static int emitter_clear(PyObject *object) {
    emitter *self = (emitter *)object;
    if (!self->bound && self->object.pointer) {
        six_object_close(self->object.pointer);
    }
    return 0;
}

static void emitter_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    emitter_clear(self);
    sp_object_type.tp_dealloc(self);
}

static PyMethodDef emitter_methods[] = {
    {"emit", SP_METHOD(emitter_emit), METH_FASTCALL,
     "emit($self, event, /, *args)\n--\n\n"
     "Calls the event's listeners in order, and says whether it had any."},
    {"_add", emitter_add, METH_VARARGS, NULL},
    {"_listeners", emitter_listeners, METH_O, NULL},
    {"_in_turn", SP_METHOD(emitter_in_turn), METH_FASTCALL,
     "Calls a function of the raw layer on the emitter, with no other thread at it."},
    {"_bind", emitter_bind, METH_O, NULL},
    {0},
};

PyTypeObject sp_emitter_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._native.Emitter",
    .tp_base = &sp_object_type,
    .tp_basicsize = sizeof(emitter),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_dealloc = emitter_dealloc,
    .tp_traverse = emitter_traverse,
    .tp_clear = emitter_clear,
    .tp_methods = emitter_methods,
};
