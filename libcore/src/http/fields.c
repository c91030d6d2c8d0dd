/* Header fields: collecting a request's, and checking a response's. */
#include "http/fields.h"

#include "base/object.h"

#include <stdalign.h>

enum { MAX_RESPONSE_HEAD = 1 << 20 };

_Static_assert(sizeof(six_header) == 2 * sizeof(six_slice), "six_header is frozen");

typedef struct __attribute__((packed)) {
    uint32_t name;
    uint32_t value;
} sx_field_sizes;

static sx_field_sizes *sizes_at(const sx_fields *fields, size_t offset) {
    return (sx_field_sizes *)(fields->text.data + offset);
}

/* `step` is a constant, no larger than a `size` that is not 0. The last step may overlap. */
static inline void copy_lowered(char *out, const char *data, size_t size, size_t step) {
    for (size_t i = 0; i < size; i += step) {
        size_t at = i + step < size ? i : size - step;
        uint64_t word = sx_load_lowered(data + at, step);
        memcpy(out + at, &word, step);
    }
}

six_status sx_fields_add_name(sx_fields *fields, sx_blocks *blocks, const char *data, size_t size) {
    char *out = sx_bytes_reserve(&fields->text, blocks, sizeof(sx_field_sizes) + size);
    if (!out) {
        return SIX_ENOMEM;
    }
    if (!fields->in_name) {
        fields->in_name = true;
        fields->latest = (uint32_t)fields->text.end;
        if (fields->count++ == 0) {
            fields->first = fields->latest;
        }
        *sizes_at(fields, fields->latest) = (sx_field_sizes){0, 0};
        fields->text.end += sizeof(sx_field_sizes);
        out += sizeof(sx_field_sizes);
    }
    if (size >= 8) {
        copy_lowered(out, data, size, 8);
    } else if (size >= 4) {
        copy_lowered(out, data, size, 4);
    } else {
        copy_lowered(out, data, size, 1);
    }
    fields->text.end += size;
    sizes_at(fields, fields->latest)->name += (uint32_t)size;
    return SIX_OK;
}

six_status sx_fields_add_value(sx_fields *fields, sx_blocks *blocks, const char *data,
                               size_t size) {
    SX_TRY(sx_bytes_append(&fields->text, blocks, data, size));
    fields->in_name = false;
    sizes_at(fields, fields->latest)->value += (uint32_t)size;
    return SIX_OK;
}

static bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

six_slice sx_trim(six_slice text) {
    while (text.size && is_blank(text.data[text.size - 1])) {
        text.size--;
    }
    while (text.size && is_blank(*text.data)) {
        text = (six_slice){text.data + 1, text.size - 1};
    }
    return text;
}

six_value *sx_fields_seal(sx_fields *fields, sx_blocks *blocks, size_t extra) {
    size_t padding = -fields->text.end % alignof(six_value);
    size_t size = padding + (extra + 2 * (size_t)fields->count) * sizeof(six_value);
    char *room = sx_bytes_reserve(&fields->text, blocks, size);
    if (!room) {
        return NULL;
    }
    six_value *values = (six_value *)(void *)(room + padding);
    six_value *next = values + extra;
    size_t offset = fields->first;
    for (uint32_t i = 0; i < fields->count; i++) {
        sx_field_sizes sizes = *sizes_at(fields, offset);
        const char *name = fields->text.data + offset + sizeof sizes;
        six_slice value = sx_trim((six_slice){name + sizes.name, sizes.value});
        *next++ = sx_bytes_value(name, sizes.name);
        *next++ = sx_bytes_value(value.data, value.size);
        offset += sizeof sizes + sizes.name + sizes.value;
    }
    return values;
}

static bool is_token(six_slice text) {
    static const bool allowed[256] = {
        ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['^' ... 'z'] = true, ['#' ... '\''] = true,
        ['!'] = true,         ['*'] = true,         ['+'] = true,         ['-'] = true,
        ['.'] = true,         ['|'] = true,         ['~'] = true};
    bool valid = text.size > 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < text.size; i++) {
        valid &= allowed[(unsigned char)text.data[i]];
    }
    return valid;
}

static bool is_field_value(six_slice text) {
    const uint64_t ones = UINT64_MAX / 255;
    size_t i = 0;
    /* Eight at a time, up to a word with a byte below the space, or a DEL. */
    for (uint64_t word; i + sizeof word <= text.size; i += sizeof word) {
        memcpy(&word, text.data + i, sizeof word);
        if (((word - ones * ' ') | ((word ^ ones * 0x7f) - ones)) & ~word & ones * 0x80) {
            break;
        }
    }
    for (; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if ((byte < ' ' && byte != '\t') || byte == 0x7f) {
            return false;
        }
    }
    return true;
}

/* Returns -1 unless `text` is a number that cannot overflow. */
static int64_t parse_length(six_slice text) {
    int64_t length = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9' || i >= 18) {
            return -1;
        }
        length = length * 10 + (text.data[i] - '0');
    }
    return text.size ? length : -1;
}

six_slice sx_next_item(six_slice *list, char separator) {
    const char *end = list->size ? memchr(list->data, separator, list->size) : NULL;
    six_slice item = {list->data, end ? (size_t)(end - list->data) : list->size};
    *list = end ? (six_slice){end + 1, list->size - item.size - 1} : SX_SLICE("");
    return sx_trim(item);
}

bool sx_lists_word(six_slice list, six_slice lower) {
    while (list.size) {
        if (sx_same_word(sx_next_item(&list, ','), lower)) {
            return true;
        }
    }
    return false;
}

bool sx_is_framing(const six_header *header) {
    if (SX_IS_WORD(header->name, "connection")) {
        return sx_lists_word(header->value, SX_SLICE("close")) ||
               sx_lists_word(header->value, SX_SLICE("keep-alive"));
    }
    return SX_IS_WORD(header->name, "content-length") ||
           SX_IS_WORD(header->name, "transfer-encoding");
}

static six_status check_header(sx_headers *headers, const six_header *header) {
    six_slice name = header->name;
    six_slice value = header->value;
    if (name.size > MAX_RESPONSE_HEAD || value.size > MAX_RESPONSE_HEAD) {
        return SIX_ELIMIT;
    }
    if (!name.data || (!value.data && value.size) || !is_token(name) || !is_field_value(value)) {
        return SIX_EHEADER;
    }
    headers->size += name.size + value.size;
    if (SX_IS_WORD(name, "date")) {
        headers->has_date = true;
    } else if (SX_IS_WORD(name, "content-length")) {
        int64_t length = parse_length(sx_trim(value));
        if (length < 0 || (headers->length >= 0 && headers->length != length)) {
            return SIX_EHEADER;
        }
        headers->length = length;
        headers->has_framing = true;
    } else if (sx_is_framing(header)) {
        headers->has_framing = true;
        headers->asks_to_close |= sx_lists_word(value, SX_SLICE("close"));
    }
    return headers->size > MAX_RESPONSE_HEAD ? SIX_ELIMIT : SIX_OK;
}

six_status sx_headers_check(sx_headers *out, const six_header *items, size_t count) {
    if (count && !items) {
        return SIX_EINVAL;
    }
    *out = (sx_headers){.items = items, .count = count, .length = -1};
    for (size_t i = 0; i < count; i++) {
        SX_TRY(check_header(out, &items[i]));
    }
    return SIX_OK;
}
