/* Checking that bytes are UTF-8. */
#include "base/utf8.h"

#include <string.h>

/* Returns the size of the character at `text`, 0 if it is cut off, or -1 (RFC 3629, section 4). */
static int character_size(const uint8_t *text, size_t size) {
    uint8_t first = *text;
    if (first < 0xc2 || first > 0xf4) {
        return first < 0x80 ? 1 : -1;
    }
    int wanted = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    uint8_t least = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
    uint8_t most = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
    for (int i = 1; i < wanted; i++, least = 0x80, most = 0xbf) {
        if ((size_t)i == size) {
            return 0;
        }
        if (text[i] < least || text[i] > most) {
            return -1;
        }
    }
    return wanted;
}

ptrdiff_t sx_utf8_check(six_slice text) {
    size_t done = 0;
    while (done < text.size) {
        uint64_t word = UINT64_MAX;
        if (text.size - done >= sizeof word) {
            memcpy(&word, text.data + done, sizeof word);
        }
        int size = word & UINT64_C(0x8080808080808080)
                       ? character_size((const uint8_t *)text.data + done, text.size - done)
                       : (int)sizeof word;
        if (size <= 0) {
            return size < 0 ? -1 : (ptrdiff_t)done;
        }
        done += (size_t)size;
    }
    return (ptrdiff_t)done;
}
