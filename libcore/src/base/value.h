/* Making tagged values, and storing callbacks. */
#pragma once

#include <sixphase/value.h>

#include <string.h>

#define SX_SLICE(literal) ((six_slice){literal, sizeof(literal) - 1})

/* Ticks of the clock are nanoseconds. */
#define SX_MILLISECOND UINT64_C(1000000)
#define SX_SECOND UINT64_C(1000000000)

static inline six_value sx_null(void) { return (six_value){.kind = SIX_NULL}; }
static inline six_value sx_bool(bool truth) { return (six_value){.kind = SIX_BOOL, .bits = truth}; }
static inline six_value sx_id(uint64_t id) { return (six_value){.kind = SIX_ID, .bits = id}; }
static inline six_value sx_host(uintptr_t user) {
    return (six_value){.kind = SIX_HOST, .bits = user};
}

static inline six_value sx_integer(int64_t number) {
    return (six_value){.kind = SIX_INTEGER, .bits = (uint64_t)number};
}

static inline six_value sx_bytes_value(const void *data, size_t size) {
    return (six_value){.kind = SIX_BYTES, .bits = size, .data = data};
}

static inline six_value sx_buffer_value(six_buffer *buffer, size_t size) {
    return (six_value){
        .kind = SIX_BYTES, .bits = size, .data = six_buffer_data(buffer), .owner = buffer};
}

static inline six_value sx_text(const char *text) {
    return (six_value){.kind = SIX_TEXT, .bits = strlen(text), .data = text};
}

static inline six_value sx_list(const six_value *items, size_t count) {
    return (six_value){.kind = SIX_LIST, .bits = count, .data = items};
}

static inline six_value sx_object_value(void *object) {
    return (six_value){.kind = SIX_OBJECT, .data = object};
}

/* A completion's first argument: null without an error. */
static inline six_value sx_error_value(const six_error *error) {
    return (six_value){.kind = error ? SIX_ERROR : SIX_NULL, .data = error};
}

typedef struct {
    six_callback function;
    uintptr_t user;
    six_release release;
} sx_callback;

/* Empties `callback` before releasing it, since the release may call back in. */
static inline void sx_callback_release(sx_callback *callback) {
    sx_callback old = *callback;
    *callback = (sx_callback){0};
    if (old.release) {
        old.release(old.user);
    }
}
