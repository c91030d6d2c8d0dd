/* Making tagged values, and storing callbacks. */
#pragma once

#include <sixphase/value.h>

#include <string.h>

#define SX_SLICE(literal) ((six_slice){literal, sizeof(literal) - 1})

/* Ticks of the clock are nanoseconds. */
#define SX_MILLISECOND UINT64_C(1000000)
#define SX_SECOND UINT64_C(1000000000)

/* Every member is named. Otherwise GCC clears a copy on the stack, fills it in, and stalls as it
 * loads that whole again. */
static inline six_value sx_value(int32_t kind, uint64_t bits, const void *data) {
    return (six_value){.kind = kind, .tag = 0, .bits = bits, .data = data, .owner = NULL};
}

static inline six_value sx_null(void) { return sx_value(SIX_NULL, 0, NULL); }
static inline six_value sx_bool(bool truth) { return sx_value(SIX_BOOL, truth, NULL); }
static inline six_value sx_id(uint64_t id) { return sx_value(SIX_ID, id, NULL); }
static inline six_value sx_host(uintptr_t user) { return sx_value(SIX_HOST, user, NULL); }

static inline six_value sx_integer(int64_t number) {
    return sx_value(SIX_INTEGER, (uint64_t)number, NULL);
}

static inline six_value sx_bytes_value(const void *data, size_t size) {
    return sx_value(SIX_BYTES, size, data);
}

static inline six_value sx_buffer_value(six_buffer *buffer, size_t size) {
    return (six_value){
        .kind = SIX_BYTES, .bits = size, .data = six_buffer_data(buffer), .owner = buffer};
}

static inline six_value sx_text(const char *text) { return sx_value(SIX_TEXT, strlen(text), text); }

static inline six_value sx_list(const six_value *items, size_t count) {
    return sx_value(SIX_LIST, count, items);
}

static inline six_value sx_object_value(void *object) { return sx_value(SIX_OBJECT, 0, object); }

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
