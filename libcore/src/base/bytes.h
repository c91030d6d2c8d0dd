/* A queue of bytes that owns no memory while empty, and recycles small blocks through a cache. */
#pragma once

#include <sixphase/value.h>

#include <string.h>

enum { SX_BLOCK_SIZE = 4096 };

/* Spare blocks of one thread. All zeros is an empty cache. */
typedef struct {
    void *first;
    size_t count;
} sx_blocks;

/* All zeros is an empty queue. The bytes are data[start] up to data[end]. */
typedef struct {
    char *data;
    size_t start;
    size_t end;
    size_t capacity;
} sx_bytes;

/* In each of these, `blocks` may be null. */
six_status sx_bytes_grow(sx_bytes *bytes, sx_blocks *blocks, size_t room);
void sx_bytes_clear(sx_bytes *bytes, sx_blocks *blocks);
void sx_blocks_free(sx_blocks *blocks);

static inline size_t sx_bytes_size(const sx_bytes *bytes) { return bytes->end - bytes->start; }

static inline six_slice sx_bytes_slice(const sx_bytes *bytes) {
    return (six_slice){bytes->data ? bytes->data + bytes->start : "", sx_bytes_size(bytes)};
}

/* Returns where `room` more bytes can go, or null. The caller adds what it wrote to `end`. */
static inline char *sx_bytes_reserve(sx_bytes *bytes, sx_blocks *blocks, size_t room) {
    if ((!bytes->data || room > bytes->capacity - bytes->end) &&
        sx_bytes_grow(bytes, blocks, room) < 0) {
        return NULL;
    }
    return bytes->data + bytes->end;
}

static inline six_status sx_bytes_append(sx_bytes *bytes, sx_blocks *blocks, const void *data,
                                         size_t size) {
    if (size) {
        char *room = sx_bytes_reserve(bytes, blocks, size);
        if (!room) {
            return SIX_ENOMEM;
        }
        memcpy(room, data, size);
        bytes->end += size;
    }
    return SIX_OK;
}

static inline void sx_bytes_consume(sx_bytes *bytes, sx_blocks *blocks, size_t size) {
    bytes->start += size;
    if (bytes->start == bytes->end) {
        sx_bytes_clear(bytes, blocks);
    }
}

/* Moves the contents out, for a caller whose callbacks may refill the queue. */
static inline sx_bytes sx_bytes_take(sx_bytes *bytes) {
    sx_bytes taken = *bytes;
    *bytes = (sx_bytes){0};
    return taken;
}
