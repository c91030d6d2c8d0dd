/* Compressing responses. It lies between a response's rules and its wire, so handlers see the
 * lengths and the back-pressure of what they wrote. */
#pragma once

#include "http/negotiation.h"

/* Takes the place of sx_wire_head. `whole` is the body, or null if that is to be streamed.
 * Returns true if it has sent the body too. */
bool sx_gzip_head(sx_exchange *exchange, const sx_headers *headers, const six_slice *whole);

/* The rest are for an exchange whose `gzip` is set. The response ends once all is compressed. */
void sx_gzip_end(sx_exchange *exchange, const sx_headers *trailers);
void sx_gzip_run(sx_exchange *exchange);
void sx_gzip_free(sx_exchange *exchange);
