/* Converting between the core's values and Python's. */
#include "native.h"

static PyObject *from_pairs(PyObject *items) {
    PyObject *map = PyDict_New();
    for (Py_ssize_t i = 1; map && i < PyTuple_GET_SIZE(items); i += 2) {
        if (PyDict_SetItem(map, PyTuple_GET_ITEM(items, i - 1), PyTuple_GET_ITEM(items, i)) < 0) {
            Py_CLEAR(map);
        }
    }
    return map;
}

PyObject *sp_from_value(const six_value *value) {
    switch (value->kind) {
    case SIX_BOOL:
        return PyBool_FromLong(value->bits != 0);
    case SIX_INTEGER:
        return PyLong_FromLongLong((int64_t)value->bits);
    case SIX_FLOAT: {
        double number;
        memcpy(&number, &value->bits, sizeof number);
        return PyFloat_FromDouble(number);
    }
    case SIX_BYTES:
        return PyBytes_FromStringAndSize(value->data, (Py_ssize_t)value->bits);
    case SIX_TEXT:
        return PyUnicode_DecodeUTF8(value->data, (Py_ssize_t)value->bits, "surrogateescape");
    case SIX_LIST: {
        PyObject *items = sp_from_values(value->data, value->bits);
        PyObject *list =
            items ? (value->tag == SIX_PAIRS ? from_pairs : PySequence_List)(items) : NULL;
        Py_XDECREF(items);
        return list;
    }
    case SIX_ERROR:
        return sp_exception(value->data);
    case SIX_OBJECT:
        six_object_retain((void *)value->data);
        return sp_object_adopt((void *)value->data);
    case SIX_HOST:
        return value->tag == SP_HOST_TAG ? Py_NewRef((PyObject *)(uintptr_t)value->bits)
                                         : PyLong_FromUnsignedLongLong(value->bits);
    case SIX_ID:
        return PyLong_FromUnsignedLongLong(value->bits);
    default:
        Py_RETURN_NONE;
    }
}

PyObject *sp_from_values(const six_value *values, size_t count) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *item = sp_from_value(&values[i]);
        if (item) {
            PyTuple_SET_ITEM(tuple, i, item);
        } else {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

/* Hands a new reference, or the failure to make one, to the list. Returns it, borrowed. */
static PyObject *hold(PyObject **keep, PyObject *object) {
    if (!object) {
        return NULL;
    }
    if (!*keep) {
        *keep = PyList_New(0);
    }
    int result = *keep ? PyList_Append(*keep, object) : -1;
    Py_DECREF(object);
    return result < 0 ? NULL : object;
}

void *sp_scratch(PyObject **keep, size_t size) {
    PyObject *memory = hold(keep, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size));
    return memory ? memset(PyByteArray_AS_STRING(memory), 0, size) : NULL;
}

int sp_to_slice(PyObject *object, PyObject **keep, six_slice *out) {
    if (PyBytes_Check(object)) {
        *out = (six_slice){PyBytes_AS_STRING(object), (size_t)PyBytes_GET_SIZE(object)};
        return 0;
    }
    if (object == Py_None) {
        *out = (six_slice){NULL, 0};
        return 0;
    }
    if (PyUnicode_Check(object) && PyUnicode_IS_COMPACT_ASCII(object)) {
        *out = (six_slice){PyUnicode_DATA(object), (size_t)PyUnicode_GET_LENGTH(object)};
        return 0;
    }
    if (PyUnicode_Check(object)) {
        PyObject *encoded =
            hold(keep, PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape"));
        return encoded ? sp_to_slice(encoded, keep, out) : -1;
    }
    PyObject *view = hold(keep, PyMemoryView_GetContiguous(object, PyBUF_READ, 'C'));
    if (!view) {
        return -1;
    }
    *out =
        (six_slice){PyMemoryView_GET_BUFFER(view)->buf, (size_t)PyMemoryView_GET_BUFFER(view)->len};
    return 0;
}

int sp_to_string(PyObject *object, PyObject **keep, const char **out) {
    PyObject *bytes = NULL;
    if (object != Py_None && (!PyUnicode_FSConverter(object, &bytes) || !hold(keep, bytes))) {
        return -1;
    }
    *out = bytes ? PyBytes_AS_STRING(bytes) : NULL;
    return 0;
}

void *sp_to_array(PyObject *sequence, PyObject **keep, size_t item_size, sp_converter convert,
                  size_t *count) {
    if (PyUnicode_Check(sequence) || PyBytes_Check(sequence)) {
        PyErr_Format(PyExc_TypeError, "expected a sequence of items, not %s",
                     Py_TYPE(sequence)->tp_name);
        return NULL;
    }
    /* A tuple, because converting an item can run code that changes a list. */
    PyObject *items = hold(keep, PySequence_Tuple(sequence));
    if (!items) {
        return NULL;
    }
    *count = (size_t)PyTuple_GET_SIZE(items);
    char *array = sp_scratch(keep, (*count + 1) * item_size);
    for (size_t i = 0; array && i < *count; i++) {
        if (convert(PyTuple_GET_ITEM(items, i), keep, array + (i * item_size)) < 0) {
            return NULL;
        }
    }
    return array;
}

static int to_value(PyObject *object, PyObject **keep, void *out);

static int to_list(PyObject *sequence, PyObject **keep, six_value *value) {
    if (Py_EnterRecursiveCall(" while converting a list")) {
        return -1;
    }
    size_t count = 0;
    const void *items = sp_to_array(sequence, keep, sizeof *value, to_value, &count);
    Py_LeaveRecursiveCall();
    *value = (six_value){.kind = SIX_LIST, .bits = count, .data = items};
    return items ? 0 : -1;
}

static int to_pairs(PyObject *map, PyObject **keep, six_value *value) {
    PyObject *items = hold(keep, PyList_New(0));
    PyObject *key;
    PyObject *item;
    SP_LOCK(map);
    for (Py_ssize_t place = 0; items && PyDict_Next(map, &place, &key, &item);) {
        if (PyList_Append(items, key) < 0 || PyList_Append(items, item) < 0) {
            return -1;
        }
    }
    int result = items ? to_list(items, keep, value) : -1;
    value->tag = SIX_PAIRS;
    return result;
}

static int to_value(PyObject *object, PyObject **keep, void *out) {
    six_value *value = out;
    if (object == Py_None) {
        value->kind = SIX_NULL;
    } else if (PyBool_Check(object)) {
        *value = (six_value){.kind = SIX_BOOL, .bits = object == Py_True};
    } else if (PyLong_Check(object)) {
        *value = (six_value){.kind = SIX_INTEGER, .bits = (uint64_t)PyLong_AsLongLong(object)};
    } else if (PyFloat_Check(object)) {
        value->kind = SIX_FLOAT;
        memcpy(&value->bits, &((PyFloatObject *)object)->ob_fval, sizeof value->bits);
    } else if (PyUnicode_Check(object) || PyObject_CheckBuffer(object)) {
        six_slice slice = {NULL, 0};
        sp_to_slice(object, keep, &slice);
        *value = (six_value){.kind = PyUnicode_Check(object) ? SIX_TEXT : SIX_BYTES,
                             .bits = slice.size,
                             .data = slice.data};
    } else if (PyList_Check(object) || PyTuple_Check(object)) {
        return to_list(object, keep, value);
    } else if (PyDict_Check(object)) {
        return to_pairs(object, keep, value);
    } else if (PyObject_TypeCheck(object, &sp_object_type)) {
        value->kind = SIX_OBJECT;
        return sp_object_pointer(object, (void **)&value->data);
    } else {
        *value = (six_value){.kind = SIX_HOST, .tag = SP_HOST_TAG, .bits = (uintptr_t)object};
    }
    return PyErr_Occurred() ? -1 : 0;
}

const six_value *sp_to_values(PyObject *sequence, PyObject **keep, size_t *count) {
    return sp_to_array(sequence, keep, sizeof(six_value), to_value, count);
}
