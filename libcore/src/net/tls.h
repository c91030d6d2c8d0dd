/* TLS, as servers, protocols and the cluster use it. */
#pragma once

#include "stream/stream.h"

#include <sixphase/tls.h>

/* tls_tickets.c. The secret that session tickets' keys come from. Each period's is a hash of the
 * one before, so processes that once shared it rotate in step, and none can work out an old one. */
enum { SX_TICKET_SECRET_SIZE = 32 };
#define SX_TICKET_PERIOD (UINT64_C(6) * 3600 * SX_SECOND)

typedef struct {
    /* The number of the present period. The secret is that of the one before it. */
    uint64_t period;
    unsigned char secret[SX_TICKET_SECRET_SIZE];
} sx_tickets;

six_status sx_tickets_init(sx_tickets *tickets);
/* Moves on to the present period. Returns false if OpenSSL fails. */
bool sx_tickets_rotate(sx_tickets *tickets);

/* tls_context.c. Returns why a context cannot serve, or null. */
six_error *sx_tls_unfit_to_serve(six_tls *tls);

/* Gives a failure to the caller of a public function, and returns its code. Null is success. */
six_status sx_tls_report(six_error *failure, six_error **out);

/* Hears from a task how a handshake ended: `error` is null, or borrowed. */
typedef void (*sx_tls_outcome)(six_stream *stream, const six_error *error);

/* tls_stream.c */
extern const sx_transport sx_tls_transport;

/* Starts a server's side over `inner`. `protocols` is static and in ALPN's wire format, for a
 * context that has none; it may be empty. Returns null without memory, leaving `inner` as it was.
 */
six_stream *sx_tls_accept(six_tls *tls, six_stream *inner, six_slice protocols,
                          sx_tls_outcome outcome);

static inline bool sx_is_tls(const six_stream *stream) {
    return stream->transport == &sx_tls_transport;
}

/* tls_info.c. Whether this is an open TLS stream on which ALPN chose `protocol`. */
bool sx_tls_chose(six_stream *stream, six_slice protocol);
