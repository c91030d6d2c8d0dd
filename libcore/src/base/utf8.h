/* Checking that bytes are UTF-8. */
#pragma once

#include <sixphase/value.h>

/* Returns how much of `text` is whole characters, or -1 if no more bytes could make it UTF-8. */
ptrdiff_t sx_utf8_check(six_slice text);

static inline bool sx_is_utf8(six_slice text) {
    return sx_utf8_check(text) == (ptrdiff_t)text.size;
}
