/* An HTTP/1.1 connection. It does no I/O of its own: it consumes any stream. */
#pragma once

#include "http/exchange.h"

#include <llhttp.h>

typedef enum {
    SX_H1_BETWEEN, /* nothing of the next request has come */
    SX_H1_HEAD,
    SX_H1_BODY,
    SX_H1_NO_MORE, /* the requests in the queue are the last; further input is dropped */
    SX_H1_CLOSING, /* all is answered, and what is written has yet to reach the client */
    SX_H1_HTTP2,   /* the client has sent the preface of HTTP/2, which takes over */
    SX_H1_GONE     /* a handler has taken the stream */
} sx_h1_phase;

/* What the connection's read deadline is for. */
typedef enum {
    SX_WAIT_NONE,
    SX_WAIT_HEAD,
    SX_WAIT_BODY,
    SX_WAIT_IDLE,
    SX_WAIT_HANDOVER,
    SX_WAIT_LAST_CALL,
    SX_WAIT_LINGER
} sx_h1_wait;

typedef struct {
    sx_http_connection http;
    llhttp_t parser;
    /* Exchanges whose heads are whole, in order. The first writes straight to the stream. */
    sx_link queue;
    /* The exchange that the parser is filling, if any. From SX_H1_BODY on it is in the queue. */
    sx_exchange *incoming;
    /* What was read while the parser had to wait. Reading pauses until it is parsed. */
    sx_bytes input;
    /* The input that is at hand and not parsed yet, there or in the read buffer. */
    six_slice unparsed;
    sx_task resume;
    sx_timer timer;
    uint64_t read_deadline;
    uint32_t head_size;
    uint32_t queue_size;
    uint32_t undispatched;
    /* The status that a parser callback chose for a request that it refused. */
    uint16_t refusal;
    uint8_t phase;
    uint8_t wait;
    bool has_served;
    /* The client asked for the close, and has sent nothing since. */
    bool client_is_done;
    bool overdue;
    bool was_offered;
} sx_h1;

static inline sx_http_server *sx_h1_server(const sx_h1 *h1) {
    return (sx_http_server *)h1->http.base.server;
}
static inline six_stream *sx_h1_stream(const sx_h1 *h1) { return h1->http.base.stream; }

/* h1_connection.c: the order of things. */
void sx_h1_serve(sx_connection *connection);
/* Moves on from responses that are over. It calls no user code. */
void sx_h1_advance(sx_h1 *h1);
/* Drops its one exchange, and leaves the stream paused and without a consumer. */
void sx_h1_let_go(sx_h1 *h1);
void sx_h1_enqueue(sx_h1 *h1, sx_exchange *exchange);
/* Answers the request that is arriving with `status`, and takes no more. */
void sx_h1_refuse(sx_h1 *h1, int32_t status);

/* h1_parser.c: from bytes to exchanges. Parsing stops after each request; it returns the bytes
 * used. */
void sx_h1_parser_init(sx_h1 *h1);
size_t sx_h1_parse(sx_h1 *h1, const char *data, size_t size);

/* h1_writer.c: from responses to bytes. */
extern const sx_wire sx_h1_wire;

/* h1_timeouts.c */
void sx_h1_timeouts_init(sx_h1 *h1);
void sx_h1_timeouts_update(sx_h1 *h1);
void sx_h1_credit_body(sx_h1 *h1, size_t size);
