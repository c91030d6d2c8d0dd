/* The memory behind a queue of bytes. */
#include "base/bytes.h"

#include "base/spare.h"

#include <stdlib.h>

enum { MAX_SPARE_BLOCKS = 1024 };

six_status sx_bytes_grow(sx_bytes *bytes, sx_blocks *blocks, size_t room) {
    if (!bytes->data && room <= SX_BLOCK_SIZE && blocks && blocks->first) {
        *bytes = (sx_bytes){.data = blocks->first, .capacity = SX_BLOCK_SIZE};
        memcpy((void *)&blocks->first, bytes->data, sizeof blocks->first);
        blocks->count--;
        SX_MARK_IN_USE(bytes->data, SX_BLOCK_SIZE);
        return SIX_OK;
    }
    size_t size = sx_bytes_size(bytes);
    if (room > PTRDIFF_MAX / 2 - bytes->capacity) {
        return SIX_ENOMEM;
    }
    /* Slide only when that frees as much as it moves, so each byte moves a bounded number of times.
     */
    if (bytes->data && bytes->start >= size) {
        memmove(bytes->data, bytes->data + bytes->start, size);
        bytes->start = 0;
        bytes->end = size;
        if (room <= bytes->capacity - size) {
            return SIX_OK;
        }
    }
    size_t capacity = bytes->data ? bytes->capacity * 2 : SX_BLOCK_SIZE;
    if (capacity < bytes->end + room) {
        capacity = bytes->end + room;
    }
    char *data = realloc(bytes->data, capacity);
    if (!data) {
        return SIX_ENOMEM;
    }
    bytes->data = data;
    bytes->capacity = capacity;
    return SIX_OK;
}

void sx_bytes_clear(sx_bytes *bytes, sx_blocks *blocks) {
    if (!bytes->data) {
        return;
    }
    if (bytes->capacity == SX_BLOCK_SIZE && blocks && blocks->count < MAX_SPARE_BLOCKS) {
        memcpy(bytes->data, (void *)&blocks->first, sizeof blocks->first);
        blocks->first = bytes->data;
        blocks->count++;
        SX_MARK_SPARE(bytes->data + sizeof blocks->first, SX_BLOCK_SIZE - sizeof blocks->first);
    } else {
        free(bytes->data);
    }
    *bytes = (sx_bytes){0};
}

void sx_blocks_free(sx_blocks *blocks) {
    while (blocks->first) {
        void *block = blocks->first;
        memcpy((void *)&blocks->first, block, sizeof blocks->first);
        free(block);
    }
    blocks->count = 0;
}
