/* Encoding and decoding the values that a channel carries. */
#include "net/message.h"

#include "base/object.h"
#include "base/utf8.h"

#include <endian.h>
#include <sixphase/process.h>
#include <stdlib.h>

/* The code of a list of pairs. Every other value's code is its kind. */
enum { CODE_PAIRS = 16 };

/* Returns how many bytes of `bits` follow a code, or -1 for a kind that cannot travel. */
static int width_of(int32_t kind) {
    switch (kind) {
    case SIX_NULL:
        return 0;
    case SIX_BOOL:
        return 1;
    case SIX_INTEGER:
    case SIX_FLOAT:
        return 8;
    case SIX_BYTES:
    case SIX_TEXT:
    case SIX_LIST:
        return 4;
    default:
        return -1;
    }
}

static bool is_string(int32_t kind) { return kind == SIX_BYTES || kind == SIX_TEXT; }

static bool is_pairs(const six_value *value) {
    return value->kind == SIX_LIST && value->tag == SIX_PAIRS;
}

typedef struct {
    size_t bytes;
    size_t values;
} extent;

static six_status measure(const six_value *value, int depth, extent *total) {
    int width = width_of(value->kind);
    bool has_data = is_string(value->kind) || value->kind == SIX_LIST;
    if (width < 0 || (has_data && value->bits && !value->data) ||
        (is_pairs(value) && value->bits % 2) || (value->kind == SIX_BOOL && value->bits > 1)) {
        return SIX_EINVAL;
    }
    if (has_data && value->bits > SX_MAX_MESSAGE_BYTES) {
        return SIX_EMSGSIZE;
    }
    total->bytes += 1 + (size_t)width + (is_string(value->kind) ? value->bits : 0);
    if (total->bytes > SX_MAX_MESSAGE_BYTES || ++total->values > SX_MAX_MESSAGE_VALUES ||
        depth > SX_MAX_MESSAGE_DEPTH) {
        return SIX_EMSGSIZE;
    }
    if (value->kind == SIX_TEXT && !sx_is_utf8((six_slice){value->data, value->bits})) {
        return SIX_EINVAL;
    }
    for (size_t i = 0; value->kind == SIX_LIST && i < value->bits; i++) {
        const six_value *item = (const six_value *)value->data + i;
        bool is_key = is_pairs(value) && i % 2 == 0;
        SX_TRY(is_key && item->kind == SIX_LIST ? SIX_EINVAL : measure(item, depth + 1, total));
    }
    return SIX_OK;
}

ptrdiff_t sx_message_measure(const six_value *value) {
    extent total = {0};
    SX_TRY(value ? measure(value, 1, &total) : SIX_EINVAL);
    return (ptrdiff_t)total.bytes;
}

char *sx_message_encode(const six_value *value, char *out) {
    *out++ = (char)(is_pairs(value) ? CODE_PAIRS : value->kind);
    uint64_t bits = htole64(value->bits);
    out = mempcpy(out, &bits, (size_t)width_of(value->kind));
    if (is_string(value->kind) && value->bits) {
        out = mempcpy(out, value->data, value->bits);
    }
    for (size_t i = 0; value->kind == SIX_LIST && i < value->bits; i++) {
        out = sx_message_encode((const six_value *)value->data + i, out);
    }
    return out;
}

/* The first pass, with no `values`, checks and counts. The second fills them in. */
typedef struct {
    six_slice rest;
    six_value *values;
    size_t count;
} reader;

static const char *take(reader *self, size_t size) {
    if (size > self->rest.size) {
        return NULL;
    }
    const char *start = self->rest.data;
    self->rest = (six_slice){start + size, self->rest.size - size};
    return start;
}

static bool decode(reader *self, size_t index, int depth, bool is_key) {
    const char *code = take(self, 1);
    if (!code || depth > SX_MAX_MESSAGE_DEPTH) {
        return false;
    }
    six_value value = {.kind = (unsigned char)*code};
    if (value.kind == CODE_PAIRS) {
        value = (six_value){.kind = SIX_LIST, .tag = SIX_PAIRS};
    }
    int width = width_of(value.kind);
    const char *bits = width < 0 ? NULL : take(self, (size_t)width);
    if (!bits) {
        return false;
    }
    memcpy(&value.bits, bits, (size_t)width);
    value.bits = le64toh(value.bits);
    if (is_string(value.kind)) {
        value.data = take(self, value.bits);
        if (!value.data || (value.kind == SIX_TEXT && !self->values &&
                            !sx_is_utf8((six_slice){value.data, value.bits}))) {
            return false;
        }
    } else if (value.kind == SIX_LIST) {
        size_t first = self->count;
        self->count += value.bits;
        if (is_key || self->count > SX_MAX_MESSAGE_VALUES || (is_pairs(&value) && value.bits % 2)) {
            return false;
        }
        value.data = self->values ? self->values + first : NULL;
        for (size_t i = 0; i < value.bits; i++) {
            if (!decode(self, first + i, depth + 1, is_pairs(&value) && i % 2 == 0)) {
                return false;
            }
        }
    }
    if (self->values) {
        self->values[index] = value;
    }
    return value.kind != SIX_BOOL || value.bits <= 1;
}

six_status sx_message_decode(six_slice bytes, six_value **out) {
    reader check = {bytes, NULL, 1};
    if (!decode(&check, 0, 1, false) || check.rest.size) {
        return SIX_EPROTO;
    }
    *out = malloc(check.count * sizeof **out);
    if (!*out) {
        return SIX_ENOMEM;
    }
    decode(&(reader){bytes, *out, 1}, 0, 1, false);
    return SIX_OK;
}
