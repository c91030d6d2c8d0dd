/* The conversions that the typemaps of the generated layer call. */
#pragma once

#include "native.h"

#define TAKES(name, stub)
#define RETURNS(stub)
#define GIVES(stub)

/* Room for a text that a function writes into its caller's memory: a path, at the longest. */
enum { SP_TEXT_SIZE = 4096 };

PyObject *sp_checked(int64_t result);
PyObject *sp_from_string(const char *text);
/* Copies a buffer, and releases it. */
PyObject *sp_from_buffer(six_buffer *buffer);
PyObject *sp_object_share(const void *pointer);
/* Adds `output` to a result that holds `*count` values so far. Takes over both references. */
PyObject *sp_add_output(PyObject *result, int *count, PyObject *output);

int64_t sp_to_signed(PyObject *object, int64_t limit);
uint64_t sp_to_unsigned(PyObject *object, uint64_t limit);
int sp_check_callback(PyObject *object);
int sp_to_value(PyObject *object, PyObject **keep, void **out);

typedef int sp_to_counted(PyObject *object, PyObject **keep, void **out, size_t *count);
sp_to_counted sp_to_data, sp_to_writable, sp_to_strings, sp_to_integers, sp_to_slices,
    sp_to_headers, sp_to_value_list;
