/* The target and the host of a request. */
#include "http/target.h"

#include "http/fields.h"

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool sx_is_authority(six_slice text) {
    /* RFC 3986's reg-name, less the comma: a proxy joins two Host fields with one. */
    static const bool in_name[256] = {
        ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true, ['$' ... '+'] = true,
        ['!'] = true,         ['-'] = true,         ['.'] = true,         [';'] = true,
        ['='] = true,         ['_'] = true,         ['~'] = true};
    const char *next = text.data;
    const char *end = next + text.size;
    bool bracketed = next < end && *next == '[';
    next += bracketed;
    const char *host = next;
    while (next < end && (in_name[(unsigned char)*next] || (bracketed && *next == ':'))) {
        next++;
    }
    if (next == host || (bracketed && (next == end || *next != ']'))) {
        return text.size == 0;
    }
    next += bracketed;
    if (next == end || *next != ':') {
        return next == end;
    }
    next++;
    while (next < end && is_digit(*next)) {
        next++;
    }
    return next == end;
}

/* Returns the length of "http://" or "https://" at the start of `text`, or 0. */
static size_t scheme_size(six_slice text) {
    if (text.size > 7 && SX_IS_WORD(((six_slice){text.data, 7}), "http://")) {
        return 7;
    }
    return text.size > 8 && SX_IS_WORD(((six_slice){text.data, 8}), "https://") ? 8 : 0;
}

bool sx_target_split(sx_target *target, six_slice text, six_slice method) {
    const char *next = text.data;
    const char *end = next + text.size;
    *target = (sx_target){.path = text, .query = SX_SLICE("")};
    if (SX_IS_WORD(method, "connect")) {
        target->authority = text;
        return text.size && memchr(next, ':', text.size) && is_digit(end[-1]) &&
               sx_is_authority(text);
    }
    if (SX_IS_WORD(text, "*")) {
        return SX_IS_WORD(method, "options");
    }
    if (!text.size || *next != '/') {
        const char *authority = next += scheme_size(text);
        while (next < end && *next != '/' && *next != '?') {
            next++;
        }
        target->authority = (six_slice){authority, (size_t)(next - authority)};
        if (authority == text.data || next == authority || !sx_is_authority(target->authority)) {
            return false;
        }
    }
    /* A fragment is never meant for the server, but some clients send one. */
    const char *fragment = memchr(next, '#', (size_t)(end - next));
    end = fragment ? fragment : end;
    const char *mark = memchr(next, '?', (size_t)(end - next));
    if (mark) {
        target->query = (six_slice){mark + 1, (size_t)(end - mark - 1)};
        end = mark;
    }
    target->path = end > next ? (six_slice){next, (size_t)(end - next)} : SX_SLICE("/");
    return true;
}

static int hex_value(char letter) {
    int lower = letter | 0x20;
    if (is_digit(letter)) {
        return letter - '0';
    }
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

size_t six_http_decode_path(const char *path, size_t size, char *out) {
    size_t length = 0;
    for (size_t i = 0; path && out && i < size; i++) {
        if (path[i] == '%' && i + 2 < size && hex_value(path[i + 1]) >= 0 &&
            hex_value(path[i + 2]) >= 0) {
            out[length++] = (char)(hex_value(path[i + 1]) * 16 + hex_value(path[i + 2]));
            i += 2;
        } else {
            out[length++] = path[i];
        }
    }
    return length;
}
