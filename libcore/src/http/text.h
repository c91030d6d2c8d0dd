/* The fixed texts of a response, and writing text into room that was reserved. */
#pragma once

#include <sixphase/value.h>

#include <string.h>
#include <time.h>

enum { SX_DATE_SIZE = 29, SX_NUMBER_SIZE = 20 };

typedef struct {
    time_t second;
    char text[80];
} sx_date;

six_slice sx_date_now(sx_date *date);
void sx_date_set(sx_date *date, time_t second);
/* Returns -1 for any other form than the one that sx_date_set writes. */
time_t sx_date_parse(six_slice text);
six_slice sx_reason(int32_t status);

/* Each of these returns where the next text goes. */
static inline char *sx_put(char *out, six_slice text) {
    return text.size ? (char *)memcpy(out, text.data, text.size) + text.size : out;
}

/* Copies `text` to `*room`, which it moves on, and returns the copy. */
static inline six_slice sx_copy_text(char **room, six_slice text) {
    six_slice copy = {*room, text.size};
    *room = sx_put(*room, text);
    return copy;
}

#define SX_PUT(out, literal) sx_put(out, (six_slice){literal, sizeof(literal) - 1})

static inline char *sx_put_number(char *out, uint64_t number, unsigned base) {
    size_t digits = 1;
    for (uint64_t rest = number; rest >= base; rest /= base) {
        digits++;
    }
    for (size_t i = digits; i > 0; number /= base) {
        out[--i] = "0123456789abcdef"[number % base];
    }
    return out + digits;
}
