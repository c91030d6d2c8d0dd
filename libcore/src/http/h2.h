/* An HTTP/2 connection, on nghttp2. Like HTTP/1.1's, it consumes any stream. No user code runs
 * inside nghttp2, and an exchange is only detached there, or when the connection closes. */
#pragma once

#include "http/exchange.h"

#include <nghttp2/nghttp2.h>

typedef enum {
    SX_H2_OPEN,
    SX_H2_WARNED, /* the client is told to start no more streams; those on their way are served */
    SX_H2_LAST,   /* it is told which stream is the last */
    SX_H2_CLOSING
} sx_h2_phase;

/* Where a text lies in a head that is still growing. */
typedef struct {
    uint32_t start;
    uint32_t size;
    bool present;
} sx_span;

/* The header block that is arriving. A connection has one at a time. */
typedef struct {
    sx_span method;
    sx_span path;
    sx_span authority;
    sx_bytes cookies;
    int64_t body_length;
    /* Its size once decoded, and what its frames have cost. */
    size_t size;
    size_t wire_size;
    uint16_t refusal;
    bool has_host;
} sx_h2_block;

typedef struct sx_h2 {
    sx_http_connection *http;
    nghttp2_session *session;
    /* Exchanges: those that are yet to be emitted, and the rest. */
    sx_link arrived;
    sx_link exchanges;
    size_t exchange_count;
    sx_h2_block block;
    sx_task send;
    sx_timer timer;
    /* Of the phase; in SX_H2_OPEN, of having no exchange. */
    uint64_t deadline;
    /* When the allowance for streams that end early will be whole again. */
    uint64_t resets_repaid_at;
    /* The highest stream so far, and the two between which the client last skipped some. */
    int32_t newest_id;
    int32_t skipped[2];
    uint8_t phase;
    bool overdue;
    /* Since the timer last looked. */
    bool has_sent_data;
} sx_h2;

static inline sx_http_server *sx_h2_server(const sx_h2 *h2) {
    return (sx_http_server *)h2->http->base.server;
}
static inline six_stream *sx_h2_stream(const sx_h2 *h2) { return h2->http->base.stream; }

static inline sx_exchange *sx_h2_exchange(const sx_h2 *h2, int32_t id) {
    return nghttp2_session_get_stream_user_data(h2->session, id);
}

/* h2_connection.c. Takes over a connection whose preface has been read, with the bytes after it. */
void sx_h2_serve(sx_http_connection *connection, const char *data, size_t size);
void sx_h2_wind_down(sx_h2 *h2);
/* Names the last stream that will be served. */
void sx_h2_say_last(sx_h2 *h2);
/* Sends what nghttp2 has, with the turn's other writes. */
void sx_h2_send_soon(sx_h2 *h2);
/* Takes the result of giving nghttp2 a frame to send. The client would wait for ever for one that
 * there was no memory for, so that fails the connection. */
void sx_h2_must_send(sx_h2 *h2, int result);
void sx_h2_detach(sx_h2 *h2, sx_exchange *exchange);

/* h2_reader.c: from frames to exchanges. */
void sx_h2_set_reader(nghttp2_session_callbacks *callbacks);
/* Lets the client send more of a body, if there is room for it. */
void sx_h2_open_window(sx_h2 *h2, sx_exchange *exchange);

/* h2_writer.c: from responses to frames. */
extern const sx_wire sx_h2_wire;
void sx_h2_set_writer(nghttp2_session_callbacks *callbacks);

/* h2_timeouts.c */
void sx_h2_timeouts_init(sx_h2 *h2);
void sx_h2_timeouts_update(sx_h2 *h2);
/* Begins a phase, or with SX_H2_OPEN the idle time. */
void sx_h2_enter(sx_h2 *h2, sx_h2_phase phase);
