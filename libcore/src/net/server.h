/* A server: listeners, the connections that they accept, and the protocol that serves those. */
#pragma once

#include "loop/io.h"
#include "net/address.h"
#include "stream/stream.h"

#include <sixphase/net.h>

enum {
    SX_SERVER_LISTENING = SX_EVENT_FIRST,
    SX_SERVER_CONNECTION,
    SX_SERVER_STOPPING,
    SX_SERVER_TIMEOUT,
    SX_SERVER_HANDSHAKE_ERROR,
    /* A protocol's class repeats SX_SERVER_EVENTS, and numbers its own from here. */
    SX_SERVER_NEXT_EVENT
};

#define SX_SERVER_EVENTS "listening", "connection", "stopping", "timeout", "handshakeError"

/* A server's record of a connection: the first member of a protocol's own. The server frees it
 * after the stream's consumer has heard of the close. */
typedef struct {
    sx_stream_owner owner;
    sx_link link;
    six_server *server;
    six_stream *stream;
    /* The primary's number for the address that it came in on, or 0. */
    uint32_t origin;
    /* It was idle while its server was lingering, so the stop's first deadline spares it. */
    bool lingers;
    /* Its descriptor alone is not the connection, as with TLS or after a PROXY header. */
    bool is_bound;
} sx_connection;

typedef struct {
    /* The size of the protocol's record of a connection. */
    size_t connection_size;
    /* Begins serving, with the rest of the record zeroed. It may be inside a public call. */
    void (*serve)(sx_connection *connection);
    /* The server is stopping: end this connection when that loses nothing. */
    void (*wind_down)(sx_connection *connection);
    /* The stream has closed, and its consumer knows. */
    void (*closed)(sx_connection *connection);
    six_status (*set)(six_server *server, int32_t setting, uint64_t value);
    /* Returns the names to offer by ALPN, static and in its wire format. */
    six_slice (*alpn)(const six_server *server);
} sx_protocol;

struct six_server {
    sx_handle handle;
    /* Null for a server that emits "connection". */
    const sx_protocol *protocol;
    sx_link listeners;
    sx_link connections;
    /* Connections that are yet to be emitted. */
    sx_link arrivals;
    sx_task announce;
    size_t connection_count;
    size_t max_connections;
    int backlog;
    mode_t unix_permissions;
    bool stopping;
    bool exclusive;
    /* Connections that it has ever served. */
    uint64_t accepted;
    /* In a cluster's worker: its broker, and its place among the broker's servers. */
    const struct sx_broker *broker;
    sx_link enrolment;
    /* Connections on their way to another worker, which a stop waits for. */
    size_t lent;
    /* If set, says whether an accepted socket begins with a PROXY header. */
    bool (*is_proxied)(const six_server *server, six_stream *stream);
    /* Null without TLS. */
    struct six_tls *tls;
    /* A bound connection cannot be passed on, so at a reload an idle one stays until its
     * keep-alive ends. For those, the stop has a second deadline, `overtime` after the first. */
    bool lingering;
    uint64_t overtime;
    sx_task begin_stop;
    sx_timer stop_deadline;
};

extern const sx_class sx_server_class;

/* server.c. A protocol's class has sx_server_class as its base, and calls sx_server_stop_now from
 * its `stop`. */
void *sx_server_new(six_loop *loop, const sx_class *class, const sx_protocol *protocol,
                    size_t size);
void sx_server_stop_now(sx_object *object);
/* Serves an accepted, non-blocking socket, which it takes over even if it fails. */
six_status sx_server_take_from(six_server *server, int fd, uint32_t origin);
void sx_server_close_if_drained(six_server *server);
/* Makes the rest of a stop an ordinary one. */
void sx_server_end_lingering(six_server *server);

static inline bool sx_server_has_room(const six_server *server) {
    return server->connection_count < server->max_connections;
}

/* listener.c */
void sx_listeners_update(six_server *server);
void sx_listeners_close(six_server *server);
