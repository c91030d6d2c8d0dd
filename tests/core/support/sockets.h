/* Plain sockets and values, for the tests of servers, channels and clusters. */
#pragma once

#include "support/harness.h"

#include <string.h>

/* Returns a non-blocking socket that is connected, at least to a backlog, or else -1. With port -1,
 * `host` is a Unix socket's path. */
int dial(const char *host, int32_t port);

/* Runs the loop until the socket has something, and returns that byte, or -1 at its end. */
int next_byte(int socket);

static inline six_value text_value(const char *text) {
    return (six_value){.kind = SIX_TEXT, .bits = strlen(text), .data = text};
}

static inline six_value integer_value(int64_t number) {
    return (six_value){.kind = SIX_INTEGER, .bits = (uint64_t)number};
}

/* Counts its calls in the int that its user data points to. */
six_status count_call(uintptr_t user, const six_value *args, size_t count);
#define COUNTER(variable) count_call, (uintptr_t)&(variable)
