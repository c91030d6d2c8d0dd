/* Header fields: collecting a request's, and checking a response's. */
#pragma once

#include "base/bytes.h"
#include "base/value.h"

#include <sixphase/http.h>

/* Fields as they arrive, in pieces. Each is stored in `text` as an sx_field_sizes, its name and its
 * value, after whatever the owner put there first. All zeros is an empty set. */
typedef struct {
    sx_bytes text;
    /* Where the first and the latest field begin. */
    uint32_t first;
    uint32_t latest;
    uint32_t count;
    bool in_name;
} sx_fields;

six_status sx_fields_add_name(sx_fields *fields, sx_blocks *blocks, const char *data, size_t size);
six_status sx_fields_add_value(sx_fields *fields, sx_blocks *blocks, const char *data, size_t size);

/* Ends the set, whose text no longer moves. Returns `extra` values for the caller to fill, followed
 * by a name and a value for each field; or null. */
six_value *sx_fields_seal(sx_fields *fields, sx_blocks *blocks, size_t extra);

/* Leaves out the spaces and tabs at both ends. */
six_slice sx_trim(six_slice text);

/* Takes the text up to the next separator off `list`, and returns it trimmed. */
six_slice sx_next_item(six_slice *list, char separator);

/* Whether a comma-separated list has the word `lower`, in any case. */
bool sx_lists_word(six_slice list, six_slice lower);

/* Reads up to eight bytes, with the capitals among them lowered. */
static inline uint64_t sx_load_lowered(const char *text, size_t size) {
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word = 0;
    memcpy(&word, text, size);
    /* Each sum carries into a byte's top bit if the byte is at least that letter. */
    uint64_t low = word & ones * 0x7f;
    uint64_t capitals = (low + ones * (0x80 - 'A')) & ~(low + ones * (0x7f - 'Z')) & ~word;
    return word | (capitals & ones * 0x80) >> 2;
}

/* Whether `text` is `lower`, ignoring case. */
static inline bool sx_same_word(six_slice text, six_slice lower) {
    if (text.size != lower.size) {
        return false;
    }
    size_t step = lower.size < 8 ? 1 : 8;
    for (size_t i = 0; i < lower.size; i += step) {
        /* The last step overlaps the one before. */
        size_t at = i + step < lower.size ? i : lower.size - step;
        uint64_t wanted = 0;
        memcpy(&wanted, lower.data + at, step);
        if (sx_load_lowered(text.data + at, step) != wanted) {
            return false;
        }
    }
    return true;
}

#define SX_IS_WORD(text, lower) sx_same_word(text, SX_SLICE(lower))

static inline six_slice sx_slice_of(const six_value *value) {
    return (six_slice){value->data, value->bits};
}

/* A response's fields, once checked. */
typedef struct {
    const six_header *items;
    size_t count;
    /* The bytes of all names and values. */
    size_t size;
    /* The Content-Length, or -1. */
    int64_t length;
    bool has_date;
    bool asks_to_close;
    /* Whether sx_is_framing holds for any. */
    bool has_framing;
} sx_headers;

/* Errors: SIX_EHEADER, SIX_ELIMIT. It touches nothing shared, so any thread may call it. */
six_status sx_headers_check(sx_headers *out, const six_header *items, size_t count);

/* Whether the server leaves this field out, because it says such things itself. */
bool sx_is_framing(const six_header *header);
