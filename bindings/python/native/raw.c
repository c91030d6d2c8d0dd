/* The conversions that the typemaps of the generated layer call. */
#include "raw.h"

PyObject *sp_checked(int64_t result) {
    return result < 0 ? sp_raise((six_status)result) : PyLong_FromLongLong(result);
}

PyObject *sp_from_string(const char *text) {
    return text ? PyUnicode_DecodeFSDefault(text) : Py_NewRef(Py_None);
}

PyObject *sp_from_buffer(six_buffer *buffer) {
    PyObject *bytes =
        PyBytes_FromStringAndSize(six_buffer_data(buffer), (Py_ssize_t)six_buffer_size(buffer));
    six_object_release(buffer);
    return bytes;
}

PyObject *sp_object_share(const void *pointer) {
    six_object_retain((void *)pointer);
    return sp_object_adopt((void *)pointer);
}

PyObject *sp_add_output(PyObject *result, int *count, PyObject *output) {
    PyObject *combined = NULL;
    if (result && output && *count == 0) {
        combined = Py_NewRef(output);
    } else if (result && output && *count == 1) {
        combined = PyTuple_Pack(2, result, output);
    } else if (result && output) {
        PyObject *last = PyTuple_Pack(1, output);
        combined = last ? PySequence_Concat(result, last) : NULL;
        Py_XDECREF(last);
    }
    ++*count;
    Py_XDECREF(result);
    Py_XDECREF(output);
    return combined;
}

int64_t sp_to_signed(PyObject *object, int64_t limit) {
    int64_t number = PyLong_AsLongLong(object);
    if (number > limit || number < -limit - 1) {
        PyErr_Format(PyExc_OverflowError, "%R is out of range", object);
    }
    return number;
}

uint64_t sp_to_unsigned(PyObject *object, uint64_t limit) {
    PyObject *index = PyNumber_Index(object);
    uint64_t number = index ? PyLong_AsUnsignedLongLong(index) : 0;
    Py_XDECREF(index);
    if (!PyErr_Occurred() && number > limit) {
        PyErr_Format(PyExc_OverflowError, "%R is out of range", object);
    }
    return number;
}

int sp_check_callback(PyObject *object) {
    if (object != Py_None && !PyCallable_Check(object)) {
        PyErr_Format(PyExc_TypeError, "a callback must be callable, not %s",
                     Py_TYPE(object)->tp_name);
        return -1;
    }
    return 0;
}

int sp_to_data(PyObject *object, PyObject **keep, void **out, size_t *count) {
    six_slice slice = {NULL, 0};
    int result = sp_to_slice(object, keep, &slice);
    *out = (void *)slice.data;
    *count = slice.size;
    return result;
}

int sp_to_writable(PyObject *object, PyObject **keep, void **out, size_t *count) {
    *keep = PyMemoryView_GetContiguous(object, PyBUF_WRITE, 'C');
    if (!*keep) {
        return -1;
    }
    *out = PyMemoryView_GET_BUFFER(*keep)->buf;
    *count = (size_t)PyMemoryView_GET_BUFFER(*keep)->len;
    return 0;
}

static int to_string(PyObject *item, PyObject **keep, void *out) {
    if (item == Py_None) {
        PyErr_SetString(PyExc_TypeError, "expected str, bytes or os.PathLike object, not None");
        return -1;
    }
    return sp_to_string(item, keep, (const char **)out);
}

int sp_to_strings(PyObject *object, PyObject **keep, void **out, size_t *count) {
    if (object == Py_None) {
        *out = NULL;
        *count = 0;
        return 0;
    }
    *out = sp_to_array(object, keep, sizeof(char *), to_string, count);
    return *out ? 0 : -1;
}

static int to_integer(PyObject *item, PyObject **Py_UNUSED(keep), void *out) {
    *(int32_t *)out = (int32_t)sp_to_signed(item, INT32_MAX);
    return PyErr_Occurred() ? -1 : 0;
}

int sp_to_integers(PyObject *object, PyObject **keep, void **out, size_t *count) {
    *out = sp_to_array(object, keep, sizeof(int32_t), to_integer, count);
    return *out ? 0 : -1;
}

static int to_slice(PyObject *item, PyObject **keep, void *out) {
    return sp_to_slice(item, keep, out);
}

int sp_to_slices(PyObject *object, PyObject **keep, void **out, size_t *count) {
    *out = sp_to_array(object, keep, sizeof(six_slice), to_slice, count);
    return *out ? 0 : -1;
}

static int to_header(PyObject *item, PyObject **keep, void *out) {
    void *parts;
    size_t count;
    if (sp_to_slices(item, keep, &parts, &count) < 0) {
        return -1;
    }
    if (count != 2) {
        PyErr_SetString(PyExc_ValueError, "a header is a pair of a name and a value");
        return -1;
    }
    memcpy(out, parts, sizeof(six_header));
    return 0;
}

int sp_to_headers(PyObject *object, PyObject **keep, void **out, size_t *count) {
    *out = sp_to_array(object, keep, sizeof(six_header), to_header, count);
    return *out ? 0 : -1;
}

int sp_to_value_list(PyObject *object, PyObject **keep, void **out, size_t *count) {
    *out = (void *)sp_to_values(object, keep, count);
    return *out ? 0 : -1;
}

int sp_to_value(PyObject *object, PyObject **keep, void **out) {
    PyObject *alone = PyTuple_Pack(1, object);
    int result = alone ? sp_to_value_list(alone, keep, out, &(size_t){0}) : -1;
    Py_XDECREF(alone);
    return result;
}
