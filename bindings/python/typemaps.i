/* How the ABI's patterns look from Python. docs/contributing.md has them as a table.
 *
 * SWIG matches a run of parameters only by their names. So the patterns for runs are macros, and
 * names.i, which tools/generate.sh makes from the headers, applies them to the names that occur.
 *
 * Each typemap names its Python type with TAKES, RETURNS or GIVES, which tools/stubs.py reads. */
%{
#include "../../native/raw.h"
%}

/* Results. Output arguments follow the result in a tuple, or replace a status. */

%typemap(out) void (int outputs = 0) {
    RETURNS("None");
    $result = Py_NewRef(Py_None);
    (void)outputs;
}
%define RESULT(TYPE, STUB, OUTPUTS, CONVERTED)
%typemap(out) TYPE (int outputs = OUTPUTS) {
    RETURNS(STUB);
    $result = CONVERTED;
    (void)outputs;
    if (!$result) SWIG_fail;
}
%enddef
%typemap(out) six_status (int outputs = 0, six_error *detail = NULL) {
    RETURNS("Status");
    $result = detail ? sp_set_raised(sp_exception(detail)) : sp_checked($1);
    six_object_release(detail);
    (void)outputs;
    if (!$result) SWIG_fail;
}
/* The detail of a failure goes into its exception. */
%typemap(in, numinputs=0) six_error **error "$1 = &detail;"
%typemap(argout) six_error **error ""
RESULT(int32_t, "int", 1, sp_checked($1))
RESULT(int64_t, "int", 1, sp_checked($1))
RESULT(uint32_t, "int", 1, PyLong_FromUnsignedLong($1))
RESULT(uint64_t, "int", 1, PyLong_FromUnsignedLongLong($1))
RESULT(size_t, "int", 1, PyLong_FromSize_t($1))
RESULT(double, "float", 1, PyFloat_FromDouble($1))
RESULT(bool, "bool", 1, PyBool_FromLong($1))
RESULT(const char *, "str", 1, sp_from_string($1))
/* A pointer that is returned, not put in an output argument, is borrowed. */
RESULT(SWIGTYPE *, "Object", 1, sp_object_share($1))
RESULT(six_error *six_error_new, "Object", 1, sp_object_adopt($1))
RESULT(void *, "int", 1, PyLong_FromVoidPtr($1))
/* These return a code as their answer. */
RESULT(six_status six_status_from_errno, "int", 1, PyLong_FromLong($1))
RESULT(six_status six_error_status, "int", 1, PyLong_FromLong($1))

/* Arguments. `keep` holds what a converted argument points into, until the call is over. */

%define ARGUMENT(PATTERN, STUB, CONVERSION)
%typemap(in) PATTERN (PyObject *keep = NULL) {
    TAKES("$1_name", STUB);
    if ((CONVERSION) < 0) SWIG_fail;
}
%typemap(freearg) PATTERN "Py_XDECREF(keep$argnum);"
%enddef

%define NUMBER(TYPE, STUB, CONVERSION)
%typemap(in) TYPE {
    TAKES("$1_name", STUB);
    $1 = ($1_ltype)CONVERSION;
    if (PyErr_Occurred()) SWIG_fail;
}
%enddef
NUMBER(int32_t, "int", sp_to_signed($input, INT32_MAX))
NUMBER(int64_t, "int", sp_to_signed($input, INT64_MAX))
NUMBER(uint32_t, "int", sp_to_unsigned($input, UINT32_MAX))
NUMBER(uint64_t, "int", sp_to_unsigned($input, UINT64_MAX))
NUMBER(uintptr_t, "int", sp_to_unsigned($input, UINTPTR_MAX))
NUMBER(size_t, "int", sp_to_unsigned($input, SIZE_MAX))
NUMBER(double, "float", PyFloat_AsDouble($input))
NUMBER(bool, "bool", PyObject_IsTrue($input))

%typemap(in) SWIGTYPE *, void * {
    TAKES("$1_name", "Object | None");
    if (sp_object_pointer($input, (void **)&$1) < 0) SWIG_fail;
}
ARGUMENT(const char *, "Text | None", sp_to_string($input, &keep, (const char **)&$1))
ARGUMENT(const six_value *, "object", sp_to_value($input, &keep, (void **)&$1))
ARGUMENT(const char *const *, "Iterable[Text] | None", sp_to_strings($input, &keep, (void **)&$1, &(size_t){0}))

%define COUNTED(TYPE, SIZE, STUB, CONVERTER)
ARGUMENT(%arg((TYPE, size_t SIZE)), STUB, CONVERTER($input, &keep, (void **)&$1, &$2))
%enddef

%define POINTER_AND_SIZE(NAME, SIZE)
COUNTED(const void *NAME, SIZE, "Data | None", sp_to_data)
COUNTED(const char *NAME, SIZE, "Data | None", sp_to_data)
COUNTED(const uint8_t *NAME, SIZE, "Data | None", sp_to_data)
COUNTED(void *NAME, SIZE, "bytearray | memoryview", sp_to_writable)
COUNTED(const char *const *NAME, SIZE, "Iterable[Text] | None", sp_to_strings)
COUNTED(const int32_t *NAME, SIZE, "Iterable[int]", sp_to_integers)
COUNTED(const six_slice *NAME, SIZE, "Iterable[Data]", sp_to_slices)
COUNTED(const six_header *NAME, SIZE, "Iterable[tuple[Data, Data]]", sp_to_headers)
COUNTED(const six_value *NAME, SIZE, "Iterable[object]", sp_to_value_list)
%typemap(in, numinputs=0) (char *NAME, size_t SIZE) (char text[SP_TEXT_SIZE]) "text[0] = 0; $1 = text; $2 = sizeof text;"
%typemap(freearg) (char *NAME, size_t SIZE) ""
%typemap(argout) (char *NAME, size_t SIZE) {
    GIVES("str");
    $result = sp_add_output($result, &outputs, sp_from_string($1));
}
%enddef

/* Callbacks. The core owns the reference only once the call has succeeded. */

%define CALLBACK(NAME)
%typemap(in) (six_callback NAME, uintptr_t user, six_release release) (PyObject *unclaimed = NULL) {
    TAKES("$1_name", "Callback | None");
    if (sp_check_callback($input) < 0) SWIG_fail;
    unclaimed = $input == Py_None ? NULL : Py_NewRef($input);
    $1 = unclaimed ? sp_call : NULL;
    $2 = (uintptr_t)unclaimed;
    $3 = unclaimed ? sp_release : NULL;
}
%typemap(argout) (six_callback NAME, uintptr_t user, six_release release) "unclaimed$argnum = NULL;"
%typemap(freearg) (six_callback NAME, uintptr_t user, six_release release) "Py_XDECREF(unclaimed$argnum);"

/* With no release function the callable is borrowed, which suits a visitor. */
%typemap(in) (six_callback NAME, uintptr_t user) {
    TAKES("$1_name", "Callback");
    if (sp_check_callback($input) < 0) SWIG_fail;
    $1 = sp_call;
    $2 = (uintptr_t)$input;
}
%enddef

/* Any object as user data. */
%typemap(in) (uintptr_t user, six_release release) (PyObject *unclaimed = NULL) {
    TAKES("$1_name", "object");
    unclaimed = Py_NewRef($input);
    $1 = (uintptr_t)unclaimed;
    $2 = sp_release;
}
%typemap(argout) (uintptr_t user, six_release release) "unclaimed$argnum = NULL;"
%typemap(freearg) (uintptr_t user, six_release release) "Py_XDECREF(unclaimed$argnum);"

/* Any other function is one written in C: its address, or 0. */
%typemap(in) SWIGTYPE ((*)(ANY)), six_callback, six_release {
    TAKES("$1_name", "int");
    $1 = ($1_ltype)sp_to_unsigned($input, UINTPTR_MAX);
    if (PyErr_Occurred()) SWIG_fail;
}

/* Output arguments. */

%define OUTPUT(TYPE, STUB, CONVERTED)
%typemap(in, numinputs=0) TYPE ($*1_ltype output) "memset(&output, 0, sizeof output); $1 = &output;"
%typemap(freearg) TYPE ""
%typemap(argout) TYPE {
    GIVES(STUB);
    $result = sp_add_output($result, &outputs, CONVERTED);
}
%enddef
OUTPUT(SWIGTYPE **, "Object", sp_object_adopt(*$1))
OUTPUT(six_buffer **, "bytes", sp_from_buffer(*$1))
OUTPUT(const char **, "str", sp_from_string(*$1))
OUTPUT(int32_t *, "int", PyLong_FromLong(*$1))
OUTPUT(int64_t *, "int", PyLong_FromLongLong(*$1))
OUTPUT(uint32_t *, "int", PyLong_FromUnsignedLong(*$1))
OUTPUT(uint64_t *, "int", PyLong_FromUnsignedLongLong(*$1))
OUTPUT(size_t *, "int", PyLong_FromSize_t(*$1))
OUTPUT(double *, "float", PyFloat_FromDouble(*$1))
OUTPUT(bool *, "bool", PyBool_FromLong(*$1))
OUTPUT(six_slice *, "bytes", PyBytes_FromStringAndSize($1->data, (Py_ssize_t)$1->size))

/* Bytes in, and at most as many out, with their number as the result. */
%typemap(in) (const char *path, size_t size, char *out) (PyObject *keep = NULL) {
    TAKES("$1_name", "Data");
    if (sp_to_data($input, &keep, (void **)&$1, &$2) < 0 || !($3 = sp_scratch(&keep, $2))) SWIG_fail;
}
%typemap(freearg) (const char *path, size_t size, char *out) "Py_XDECREF(keep$argnum);"
%typemap(argout) (const char *path, size_t size, char *out) {
    GIVES("bytes");
    $result = sp_add_output($result, &outputs, PyBytes_FromStringAndSize($3, (Py_ssize_t)result));
}

/* A function that can wait for other threads, and so must not hold the GIL meanwhile. */
%define BLOCKING(FUNCTION)
%exception FUNCTION {
    Py_BEGIN_ALLOW_THREADS
    $action
    Py_END_ALLOW_THREADS
}
%enddef

BLOCKING(six_fs_read_file_sync)
BLOCKING(six_fs_write_file_sync)

%include "names.i"
