/* An exchange: one request and its response, whichever version of the protocol carries them. */
#pragma once

#include "http/fields.h"
#include "http/server.h"

typedef struct sx_exchange sx_exchange;

enum { SX_REQUEST_VALUES = SIX_REQUEST_FORWARDED_FOR + 1 };

/* What a version of the protocol does for an exchange that it carries. These may run inside public
 * calls, so they call no user code. `end` and `cut` may detach the exchange. */
typedef struct {
    void (*inform)(sx_exchange *exchange, int32_t status, const sx_headers *headers);
    /* The status and the length are in the exchange. */
    void (*head)(sx_exchange *exchange, const sx_headers *headers);
    void (*data)(sx_exchange *exchange, const char *data, size_t size);
    /* Has the kernel send up to `size` bytes of a file as data, and returns how many it took, or
     * -1 if they must be copied. May be null. */
    ptrdiff_t (*file)(sx_exchange *exchange, int fd, uint64_t offset, size_t size);
    void (*end)(sx_exchange *exchange, const sx_headers *trailers);
    /* Breaks off the response in a way that the client can see. */
    void (*cut)(sx_exchange *exchange);
    /* Returns the bytes that wait to be sent. It wakes the exchange when they have gone. */
    size_t (*queued)(sx_exchange *exchange);
    /* The handler has asked for the body, made room for more of it, or let go of it. */
    void (*want_body)(sx_exchange *exchange);
} sx_wire;

typedef enum { SX_BODY_ARRIVING, SX_BODY_COMPLETE, SX_BODY_BROKEN } sx_body_state;

typedef enum {
    SX_RESPONSE_NONE,
    SX_RESPONSE_STREAMING,
    /* Nothing more is sent. The handler may still hold the exchange, if the server ended it. */
    SX_RESPONSE_OVER
} sx_response_state;

struct sx_exchange {
    sx_http_server *server;
    const sx_wire *wire;
    /* Null once the wire has let go of it. */
    sx_http_connection *connection;
    /* The wire's to use. */
    sx_link link;
    /* Nonzero from the "request" event until the handler finishes. */
    six_exchange id;
    /* Its holders: the wire, the handler or its `sender`, `wake` while queued, and a job. */
    uint8_t refs;

    uint8_t body_state;
    uint8_t response_state;
    bool is_head_request;
    bool expects_continue;
    bool peer_ended;
    bool collecting;
    /* The response has no body, whatever the handler writes. */
    bool bodiless;
    /* Why the server ended the response under the handler, if it did. */
    six_status fault;
    int32_t status;
    /* What the response's head says that its body has, or -1. */
    int64_t length;
    uint64_t sent;
    uint64_t started;

    sx_fields head;
    /* The arguments of "request", which lie in `head`. Null until the head is whole and valid. */
    six_value *request;
    sx_fields trailer;
    const six_value *trailers;
    sx_bytes body;
    /* What six_http_try_read last handed out. */
    sx_bytes lent;
    /* How much of the loop's collected_bytes is this exchange's. */
    size_t collected;

    /* Completes those of these three whose time has come, in the pending phase. */
    sx_task wake;
    sx_callback reader;
    sx_callback drainer;
    sx_callback watcher;
    /* The server's own work on the body, if any, which the wake also moves on. */
    struct sx_gzip *gzip;
    struct sx_sender *sender;

    /* The wire's own: what it cannot send yet, and its state. */
    sx_bytes output;
    union {
        struct {
            bool dispatched;
            bool safe;
            /* What follows it may be another protocol, so it is not parsed until the response. */
            bool may_upgrade;
            bool chunked;
            /* The body's end is the connection's. */
            bool unframed;
            bool closes;
            bool is_cut;
        } h1;
        struct {
            struct sx_h2_trailers *trailers;
            /* 0 while the client is not being waited for. */
            uint64_t read_deadline;
            uint64_t write_deadline;
            int32_t id;
            /* Bytes of the body that the client's window has not got back. */
            uint32_t withheld;
            bool has_head;
            bool client_ended;
            bool ended;
            bool deferred;
            bool overdue;
        } h2;
    };
};

/* Whether anything waits for room to write. */
static inline bool sx_exchange_awaits_room(const sx_exchange *exchange) {
    return exchange->drainer.function || exchange->sender;
}

/* Whether the handler has let go while the server still sends its response. */
static inline bool sx_exchange_is_unattended(const sx_exchange *exchange) {
    return !exchange->id && exchange->response_state == SX_RESPONSE_STREAMING;
}

/* exchange.c. A new exchange has one reference, the wire's. */
sx_exchange *sx_exchange_new(sx_http_connection *connection, const sx_wire *wire);
/* Emits "request". It runs user code. */
void sx_exchange_dispatch(sx_exchange *exchange);
/* The wire lets go. If the response is not over, the client has gone. */
void sx_exchange_detach(sx_exchange *exchange);
/* The handler lets go. */
void sx_exchange_finish(sx_exchange *exchange);
/* Something has changed that a completion may be waiting for. */
void sx_exchange_wake(sx_exchange *exchange);
void sx_exchanges_free(sx_http_server *server);

/* The start of a public function that needs the loop's thread. It declares `exchange`. */
#define SX_ENTER_EXCHANGE(base, id) \
    SX_ENTER(base, &sx_http_server_class); \
    sx_exchange *exchange = sx_slots_get(&((sx_http_server *)(base))->exchanges, id); \
    if (!exchange) \
    return SIX_ESTALE

/* Stores a completion in one of an exchange's three places. */
six_status sx_exchange_await(sx_exchange *exchange, sx_callback *place, sx_callback callback);

/* forwarded.c: puts what a trusted proxy says into the request. */
void sx_forwarded_apply(sx_exchange *exchange);
six_status sx_proxies_set(struct sx_proxies **place, const char *text);
bool sx_sends_proxy_header(const six_server *server, six_stream *stream);

/* common_fields.c: gives the wire a response's head, with the server's fields added. */
void sx_common_fields_send(sx_exchange *exchange, const sx_headers *own);
six_status sx_common_fields_set(sx_http_server *server, const char *text);

static inline void sx_wire_head(sx_exchange *exchange, const sx_headers *headers) {
    if (exchange->server->common_fields) {
        sx_common_fields_send(exchange, headers);
    } else {
        exchange->wire->head(exchange, headers);
    }
}

/* body.c. For the wire: */
six_status sx_body_add(sx_exchange *exchange, const char *data, size_t size);
void sx_body_end(sx_exchange *exchange, sx_body_state state);
bool sx_body_is_full(const sx_exchange *exchange);
/* and for the handler's side: */
six_status sx_body_read(sx_exchange *exchange, bool whole, sx_callback callback);
void sx_body_complete_read(sx_exchange *exchange);
void sx_body_drop(sx_exchange *exchange);

/* response.c: the public functions of the same names, once the exchange is found. */
six_status sx_respond(sx_exchange *exchange, int32_t status, const sx_headers *headers,
                      six_slice body);
six_status sx_begin(sx_exchange *exchange, int32_t status, const sx_headers *headers);
six_status sx_write_body(sx_exchange *exchange, six_slice data);
six_status sx_end(sx_exchange *exchange, const sx_headers *trailers);
void sx_abort(sx_exchange *exchange);
/* The server's own answer, and the last on its connection; a response that has begun is cut. The
 * handler gets `fault` from then on. */
void sx_refuse(sx_exchange *exchange, int32_t status, six_status fault);
/* Answers with nothing but `status` and its reason. */
void sx_respond_plainly(sx_exchange *exchange, int32_t status, bool close);
/* Ends the response where it stands, and counts and logs it. */
void sx_response_over(sx_exchange *exchange);
