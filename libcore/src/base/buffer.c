/* Counted bytes. */
#include "base/object.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(six_value) == 16 + 2 * sizeof(void *), "six_value is frozen");
_Static_assert(sizeof(six_slice) == 2 * sizeof(void *), "six_slice is frozen");

struct six_buffer {
    sx_object object;
    size_t size;
    char data[];
};

static const sx_class buffer_class = {.name = "buffer"};

six_status six_buffer_new(const void *data, size_t size, six_buffer **out) {
    if (!out) {
        return SIX_EINVAL;
    }
    six_buffer *buffer =
        size <= PTRDIFF_MAX - sizeof *buffer ? malloc(sizeof *buffer + size) : NULL;
    if (!buffer) {
        return SIX_ENOMEM;
    }
    sx_object_init(&buffer->object, &buffer_class, NULL);
    buffer->size = size;
    if (data) {
        memcpy(buffer->data, data, size);
    }
    *out = buffer;
    return SIX_OK;
}

void *six_buffer_data(six_buffer *buffer) {
    return sx_is(buffer, &buffer_class) ? buffer->data : NULL;
}

size_t six_buffer_size(const six_buffer *buffer) {
    return sx_is(buffer, &buffer_class) ? buffer->size : 0;
}
