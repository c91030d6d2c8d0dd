/* Checking a request's head and laying it out for handlers, in every version of the protocol. */
#pragma once

#include "http/exchange.h"

typedef struct {
    six_slice method;
    six_slice target;
    /* The host that the protocol names outside the fields, or a null slice. */
    six_slice authority;
    int64_t body_length;
    int version;
    bool is_chunked;
} sx_request_line;

/* Fills `request`, which sx_fields_seal gave for the exchange's head, and stores it in the
 * exchange. Returns the status of a refusal, or 0. */
uint16_t sx_request_describe(sx_exchange *exchange, six_value *request,
                             const sx_request_line *line);
