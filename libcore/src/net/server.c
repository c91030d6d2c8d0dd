/* A server's connections, settings and stop. */
#include "net/server.h"

#include "net/listener.h"
#include "net/proxy_header.h"
#include "net/socket.h"
#include "net/tls.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { DEFAULT_BACKLOG = 4096 };

void sx_server_close_if_drained(six_server *server) {
    if (server->stopping && !server->connection_count && !server->lent &&
        !sx_linked(&server->begin_stop.link)) {
        sx_handle_close(&server->handle);
    }
}

static void connection_closed(sx_stream_owner *owner) {
    sx_connection *connection = SX_CONTAINER(owner, sx_connection, owner);
    six_server *server = connection->server;
    sx_unlink(&connection->link);
    if (server->protocol) {
        server->protocol->closed(connection);
    }
    free(connection);
    if (server->connection_count-- >= server->max_connections) {
        sx_listeners_update(server);
    }
    sx_server_close_if_drained(server);
    sx_handle_unhold(&server->handle);
}

static void announce_arrivals(sx_task *task) {
    six_server *server = SX_CONTAINER(task, six_server, announce);
    while (!sx_list_empty(&server->arrivals) && !sx_loop_of(server)->failed) {
        sx_link *link = sx_list_pop(&server->arrivals);
        sx_list_append(&server->connections, link);
        six_stream *stream = SX_CONTAINER(link, sx_connection, link)->stream;
        six_value argument = sx_object_value(stream);
        stream->handle.error_is_reported &= !sx_is_open(stream);
        if (sx_is_open(stream) &&
            !sx_handle_emit(&server->handle, SX_SERVER_CONNECTION, &argument, 1)) {
            sx_handle_close(&stream->handle);
        }
    }
    if (!sx_list_empty(&server->arrivals)) {
        sx_task_queue(&sx_loop_of(server)->ready, task);
    }
}

static void announce(sx_connection *connection) {
    six_server *server = connection->server;
    sx_unlink(&connection->link);
    sx_list_append(&server->arrivals, &connection->link);
    sx_task_queue(&sx_loop_of(server)->ready, &server->announce);
}

static void handshake_ended(six_stream *stream, const six_error *error) {
    sx_connection *connection = SX_CONTAINER(stream->owner, sx_connection, owner);
    if (error) {
        six_value argument = sx_error_value(error);
        sx_handle_emit(&connection->server->handle, SX_SERVER_HANDSHAKE_ERROR, &argument, 1);
    } else if (!connection->server->protocol) {
        announce(connection);
    }
}

static six_stream *secure(six_server *server, six_stream *plain) {
    six_slice protocols = server->protocol ? server->protocol->alpn(server) : SX_SLICE("");
    six_stream *stream = sx_tls_accept(server->tls, plain, protocols, handshake_ended);
    if (stream) {
        /* Nobody can listen to it until it is announced. */
        stream->handle.error_is_reported = true;
    }
    return stream;
}

static six_status serve(six_server *server, six_stream *stream, uint32_t origin, bool proxied) {
    const sx_protocol *protocol = server->protocol;
    sx_connection *connection =
        calloc(1, protocol ? protocol->connection_size : sizeof *connection);
    if (!connection || (server->tls && !(stream = secure(server, stream)))) {
        free(connection);
        return SIX_ENOMEM;
    }
    connection->owner.closed = connection_closed;
    connection->server = server;
    connection->stream = stream;
    connection->origin = origin;
    connection->is_bound = proxied || sx_is_tls(stream);
    stream->owner = &connection->owner;
    if (server->accepted++ == 0 && server->broker) {
        server->broker->serving(server);
    }
    /* So a server's "close" comes after those of its connections. */
    sx_handle_hold(&server->handle);
    if (++server->connection_count >= server->max_connections) {
        sx_listeners_update(server);
    }
    sx_list_append(&server->connections, &connection->link);
    if (protocol) {
        protocol->serve(connection);
        if (server->stopping) {
            protocol->wind_down(connection);
        }
    } else if (!server->tls) {
        announce(connection);
    }
    return SIX_OK;
}

six_status sx_server_take_from(six_server *server, int fd, uint32_t origin) {
    sx_socket_stream *socket = sx_socket_stream_new(sx_loop_of(server), fd, true);
    if (!socket) {
        return SIX_ENOMEM;
    }
    bool open = sx_is_open(server) && sx_is_open(sx_loop_of(server));
    sx_io_try_first(sx_loop_of(server), &socket->io);
    six_status status = open ? SIX_OK : SIX_ECLOSED;
    if (open && server->is_proxied && server->is_proxied(server, &socket->stream)) {
        socket->proxy = calloc(1, sizeof *socket->proxy);
        status = socket->proxy ? SIX_OK : SIX_ENOMEM;
    }
    if (status == SIX_OK) {
        status = serve(server, &socket->stream, origin, socket->proxy != NULL);
    }
    if (status < 0) {
        sx_handle_close(&socket->stream.handle);
    }
    return status;
}

six_status six_server_adopt(six_server *server, six_stream *stream) {
    SX_ENTER(server, &sx_server_class);
    if (!sx_is(stream, &sx_stream_class) || sx_loop_of(stream) != sx_loop_of(server)) {
        return SIX_EINVAL;
    }
    if (!sx_is_open(stream) || stream->read_state == SX_READ_ENDED ||
        stream->write_state != SX_WRITE_OPEN) {
        return SIX_ECLOSED;
    }
    return stream->owner || stream->consumer ? SIX_EBUSY : serve(server, stream, 0, false);
}

void sx_server_stop_now(sx_object *object) {
    six_server *server = (six_server *)object;
    sx_listeners_close(server);
    sx_unlink(&server->announce.link);
    sx_unlink(&server->begin_stop.link);
    sx_timer_stop(sx_loop_of(server), &server->stop_deadline);
    sx_list_splice(&server->connections, &server->arrivals);
    for (sx_link *link = server->connections.next; link != &server->connections;
         link = link->next) {
        sx_handle_close(&SX_CONTAINER(link, sx_connection, link)->stream->handle);
    }
    if (server->broker) {
        server->broker->closed(server);
    }
    six_object_release(server->tls);
    server->tls = NULL;
}

static bool is_spared(const sx_connection *connection) {
    return connection->lingers && connection->server->overtime;
}

static void on_stop_deadline(sx_timer *timer) {
    six_server *server = SX_CONTAINER(timer, six_server, stop_deadline);
    size_t count = server->connection_count;
    sx_link *all = &server->connections;
    for (sx_link *link = all->next; link != all; link = link->next) {
        count -= is_spared(SX_CONTAINER(link, sx_connection, link));
    }
    if (count) {
        if (server->broker) {
            server->broker->timed_out(server, count);
        }
        six_value argument = sx_integer((int64_t)count);
        sx_handle_emit(&server->handle, SX_SERVER_TIMEOUT, &argument, 1);
    }
    if (!server->overtime || !sx_is_open(server)) {
        sx_handle_close(&server->handle);
        return;
    }
    for (sx_link *link = all->next; link != all; link = link->next) {
        const sx_connection *connection = SX_CONTAINER(link, sx_connection, link);
        if (!is_spared(connection)) {
            sx_handle_close(&connection->stream->handle);
        }
    }
    sx_timer_set(sx_loop_of(server), timer, sx_after(six_now(), server->overtime));
    server->overtime = 0;
}

void sx_server_end_lingering(six_server *server) {
    server->lingering = false;
    server->overtime = 0;
    for (sx_link *link = server->connections.next; link != &server->connections;
         link = link->next) {
        sx_connection *connection = SX_CONTAINER(link, sx_connection, link);
        if (connection->lingers) {
            server->protocol->wind_down(connection);
        }
    }
}

static void begin_stop(sx_task *task) {
    six_server *server = SX_CONTAINER(task, six_server, begin_stop);
    sx_handle_emit(&server->handle, SX_SERVER_STOPPING, NULL, 0);
    sx_server_close_if_drained(server);
}

six_status six_server_stop(six_server *server, uint64_t grace_ns) {
    SX_ENTER(server, &sx_server_class);
    six_loop *loop = sx_loop_of(server);
    uint64_t deadline = sx_after(six_now(), grace_ns);
    if (!server->stopping || deadline < server->stop_deadline.deadline) {
        sx_timer_set(loop, &server->stop_deadline, deadline);
    }
    if (server->stopping) {
        return SIX_OK;
    }
    server->stopping = true;
    sx_listeners_close(server);
    sx_handle_set_active(&server->handle, true);
    sx_task_queue(&loop->pending, &server->begin_stop);
    for (sx_link *link = server->connections.next; server->protocol && link != &server->connections;
         link = link->next) {
        server->protocol->wind_down(SX_CONTAINER(link, sx_connection, link));
    }
    return SIX_OK;
}

const sx_class sx_server_class = {SX_HANDLE_CLASS, .name = "server",
                                  .events = (const char *const[]){SX_SERVER_EVENTS, NULL},
                                  .stop = sx_server_stop_now};

/* The rest is for what handlers open: files, databases, other services. */
static size_t default_max_connections(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur - limit.rlim_cur / 8;
}

void *sx_server_new(six_loop *loop, const sx_class *class, const sx_protocol *protocol,
                    size_t size) {
    six_server *server = sx_handle_new(loop, class, size);
    if (server) {
        server->protocol = protocol;
        server->backlog = DEFAULT_BACKLOG;
        server->max_connections = default_max_connections();
        server->stop_deadline.fire = on_stop_deadline;
        sx_link_init(&server->listeners);
        sx_link_init(&server->connections);
        sx_link_init(&server->arrivals);
        sx_link_init(&server->enrolment);
        sx_task_init(&server->announce, announce_arrivals);
        sx_task_init(&server->begin_stop, begin_stop);
        six_object_retain(server);
    }
    return server;
}

six_status six_server_new(six_loop *loop, six_server **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out) {
        return SIX_EINVAL;
    }
    *out = sx_server_new(loop, &sx_server_class, NULL, sizeof **out);
    return *out ? SIX_OK : SIX_ENOMEM;
}

six_status six_server_set(six_server *server, int32_t setting, uint64_t value) {
    SX_ENTER(server, &sx_server_class);
    if (setting == SIX_SERVER_EXCLUSIVE) {
        server->exclusive = value != 0;
        return SIX_OK;
    }
    if (setting == SIX_SERVER_UNIX_PERMISSIONS) {
        SX_TRY(value > ACCESSPERMS ? SIX_ERANGE : SIX_OK);
        server->unix_permissions = (mode_t)value;
        return SIX_OK;
    }
    if (setting != SIX_SERVER_BACKLOG && setting != SIX_SERVER_MAX_CONNECTIONS) {
        return server->protocol ? server->protocol->set(server, setting, value) : SIX_EINVAL;
    }
    if (value == 0 || value > INT32_MAX) {
        return SIX_ERANGE;
    }
    if (setting == SIX_SERVER_BACKLOG) {
        server->backlog = (int)value;
    } else {
        server->max_connections = value;
        sx_listeners_update(server);
    }
    return SIX_OK;
}

int64_t six_server_connections(six_server *server) {
    SX_ENTER_EVEN_CLOSED(server, &sx_server_class);
    return (int64_t)server->connection_count;
}

static six_status use_tls(six_server *server, six_tls *tls) {
    SX_ENTER(server, &sx_server_class);
    six_object_retain(tls);
    six_object_release(server->tls);
    server->tls = tls;
    return SIX_OK;
}

six_status six_server_use_tls(six_server *server, six_tls *tls, six_error **error) {
    six_error *failure = sx_tls_unfit_to_serve(tls);
    six_status status = failure ? SIX_OK : use_tls(server, tls);
    return sx_tls_report(status < 0 ? six_error_new(status, "serve", "TLS", NULL) : failure, error);
}
