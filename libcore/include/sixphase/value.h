/* Tagged values, buffers, and the one shape that callbacks have. */
#ifndef SIXPHASE_VALUE_H
#define SIXPHASE_VALUE_H

#include <sixphase/status.h>

SIX_BEGIN

/** The kinds of six_value, and the fields that each uses. */
enum {
    SIX_NULL = 0,
    SIX_BOOL = 1,    /**< `bits` is 0 or 1. */
    SIX_INTEGER = 2, /**< `bits` is an int64_t. */
    SIX_FLOAT = 3,   /**< `bits` holds the bytes of a double. */
    SIX_BYTES = 4,   /**< `bits` bytes at `data`; `owner` may be set. */
    SIX_TEXT = 5,    /**< `bits` bytes of UTF-8 at `data`, with no terminator. */
    SIX_LIST = 6,    /**< `bits` values at `data`. */
    SIX_ERROR = 7,   /**< `data` is a six_error. */
    SIX_ID = 8,      /**< `bits` is an id. */
    SIX_OBJECT = 9,  /**< `data` is a counted object. */
    SIX_HOST = 10    /**< `bits` and `tag` are the host's own, and pass through untouched. */
};

/** Counted bytes, usable from any thread. */
typedef struct six_buffer six_buffer;

/** One argument of a callback. It is borrowed: valid until the callback returns. */
typedef struct six_value {
    int32_t kind;
    int32_t tag;
    uint64_t bits;
    const void *data;
    /** If set, retaining this buffer keeps `data` valid, so the bytes need no copy. */
    six_buffer *owner;
} six_value;

/** Borrowed bytes. */
typedef struct six_slice {
    const char *data;
    size_t size;
} six_slice;

/**
 * A listener, timer or completion. A completion's first argument is SIX_NULL or a SIX_ERROR.
 *
 * It returns SIX_OK, or a negative code (SIX_ECALLBACK if no other fits) to report failure: an emit
 * stops and returns that code, and a loop handles it as six_loop_run describes. It must not unwind.
 */
typedef six_status (*six_callback)(uintptr_t user, const six_value *args, size_t count);

/**
 * Frees a stored callback's user data. It may be null.
 *
 * It runs exactly once, on the owner's thread, when the callback can no longer be called. It does
 * not run if the function that was given it failed.
 */
typedef void (*six_release)(uintptr_t user);

/** Makes a buffer of `size` bytes, copied from `data` unless that is null. Thread: any. */
SIX_API six_status six_buffer_new(const void *data, size_t size, six_buffer **out);

/** Returns a buffer's bytes, which live as long as it does. Thread: any. */
SIX_API void *six_buffer_data(six_buffer *buffer);

/** Returns a buffer's size. Thread: any. */
SIX_API size_t six_buffer_size(const six_buffer *buffer);

SIX_END

#endif
