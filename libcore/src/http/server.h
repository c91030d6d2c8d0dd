/* The HTTP server: its settings, and what it shares among its connections. */
#pragma once

#include "http/text.h"
#include "net/server.h"

#include <sixphase/http.h>

enum { SX_HTTP_REQUEST = SX_SERVER_NEXT_EVENT, SX_HTTP_REQUEST_ERROR };

/* The settings are numbered from SIX_HTTP_MAX_HEAD_BYTES. */
enum { SX_HTTP_SETTINGS = SIX_HTTP_MIN_GZIP_BYTES - SIX_HTTP_MAX_HEAD_BYTES + 1 };

/* Bucket i counts responses that took up to 2^i * SX_LATENCY_UNIT; the last counts the rest. */
enum { SX_LATENCY_BUCKETS = 18 };
#define SX_LATENCY_UNIT (SX_MILLISECOND / 4)

typedef struct {
    /* By the status's first digit; 0 is for exchanges that ended without a response. */
    uint64_t responses[10];
    /* From the end of the request's head to the end of the response. Only kept while `timed`. */
    uint64_t latency[SX_LATENCY_BUCKETS];
    uint64_t latency_sum;
} sx_http_counts;

typedef struct {
    int fd;
    char *prefix;
    sx_bytes lines;
    sx_task flush;
} sx_access_log;

typedef struct {
    six_server server;
    uint64_t settings[SX_HTTP_SETTINGS];
    sx_slots exchanges;
    size_t unfinished;
    sx_link spare_exchanges;
    size_t spare_count;
    sx_date date;
    sx_access_log log;
    struct sx_proxies *proxies;
    /* The peers that send a PROXY header. Null until some are set. */
    struct sx_proxies *header_senders;
    /* Null until some are set. */
    struct sx_common_fields *common_fields;
    /* Null until a folder is mounted. */
    struct sx_mounts *mounts;
    /* For WebSocket messages, once one has needed them. */
    struct z_stream_s *inflater;
    struct z_stream_s *deflater;
    /* The size of the calls that other threads have queued. */
    _Atomic size_t remote_bytes;
    sx_http_counts counts;
    bool timed;
    /* If set, a stopping server offers it each connection that is between requests with nothing
     * unsent, from a timer. It takes one by closing its stream; if it does not, the usual second
     * of waiting follows. */
    void (*offer_idle)(sx_connection *connection);
} sx_http_server;

/* Whether a connection's peer is a trusted proxy. */
enum { SX_TRUST_UNKNOWN, SX_TRUST_GIVEN, SX_TRUST_DENIED };

/* What every version of the protocol keeps of a connection. */
typedef struct {
    sx_connection base;
    /* See six_http_attach. It has no function. */
    uintptr_t attached;
    six_release release_attached;
    /* The client's address as the log shows it, once a line has needed it. */
    char *peer_name;
    /* While output waits: how much the client had taken at the last look, and since when. */
    uint64_t delivered;
    uint64_t delivered_at;
    /* Set once the connection speaks HTTP/2. */
    struct sx_h2 *h2;
    /* Set once it is a WebSocket. */
    struct six_websocket *websocket;
    uint8_t trust;
} sx_http_connection;

extern const sx_class sx_http_server_class;

static inline uint64_t sx_http_setting(const sx_http_server *server, int setting) {
    return server->settings[setting - SIX_HTTP_MAX_HEAD_BYTES];
}

/* log.c */
struct sx_exchange;
void sx_log_init(sx_access_log *log);
void sx_log_note_peer(sx_http_connection *connection);
void sx_log_response(const struct sx_exchange *exchange);
void sx_log_close(sx_http_server *server);
