/* A request handler that does what the request's query spells, one letter for each call. */
#pragma once

#include "support/peer.h"

six_status follow_script(uintptr_t user, const six_value *request, size_t count);

/* Checks what every request must be like, whatever was sent. */
void check_request(const six_value *request);

/* Changes some of the server's settings to small limits, gzip and logging, by the bits given. */
void vary_settings(uint8_t options);

/* Options for how the client behaves: it ends its side after the input, or it reads nothing, or the
 * timeouts pass at the end. */
enum { HALF_CLOSE = 32, DEAF = 64, IDLE = 128 };

/* Opens a server with those settings, and connects. */
void open_scripted_server(uint8_t options);

/* Has the client end as the options say. */
void end_conversation(uint8_t options);

/* Closes the server as close_server does, and checks that every callback was released. */
void close_scripted_server(void);

#define SCRIPT_WORDS \
    BYTES("?r"), BYTES("?Ar"), BYTES("?bwWdwt"), BYTES("?RRe"), BYTES("?vnnr"), BYTES("?s"), \
        BYTES("?zwe"), BYTES("?f"), BYTES("?Sr"), BYTES("?bwa")
