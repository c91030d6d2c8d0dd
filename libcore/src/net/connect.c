/* Making outgoing connections. */
#include "net/address.h"
#include "net/socket.h"

#include <sixphase/net.h>
#include <stdlib.h>

typedef struct {
    sx_attempt attempt;
    sx_socket_stream *socket;
    sx_io io;
    /* Runs the outcome that connect() gave at once. */
    sx_task outcome;
    six_status status;
    char name[SX_ADDRESS_NAME_SIZE];
} connector;

static void free_connector(sx_attempt *attempt) {
    connector *self = SX_CONTAINER(attempt, connector, attempt);
    sx_unlink(&self->outcome.link);
    sx_io_close(&self->io);
    free(self);
}

static void conclude(sx_task *task) {
    connector *self = SX_CONTAINER(task, connector, outcome);
    sx_socket_stream *socket = self->socket;
    if (self->status < 0) {
        sx_handle_fail(&socket->stream.handle,
                       six_error_new(self->status, "connect to", self->name, NULL));
        return;
    }
    int fd = sx_io_detach(&self->io);
    free_connector(&self->attempt);
    sx_socket_connected(socket, fd);
}

static void on_writable(sx_task *task) {
    connector *self = SX_CONTAINER(task, connector, io.task);
    int error = 0;
    getsockopt(self->io.fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    self->status = error ? six_status_from_errno(error) : SIX_OK;
    conclude(&self->outcome);
}

/* Returns SIX_OK once the attempt is being polled, 1 if it has succeeded already, or its failure.
 */
static six_status begin(connector *self, const sx_address *address) {
    int fd = sx_socket(address->any.sa_family, SOCK_STREAM);
    SX_TRY(fd);
    self->io.fd = fd;
    if (address->any.sa_family != AF_UNIX) {
        sx_socket_no_delay(fd);
    }
    if (connect(fd, &address->any, address->size) == 0) {
        return 1;
    }
    return errno == EINPROGRESS ? sx_io_want(sx_loop_of(self->socket), &self->io, SIX_WRITABLE)
                                : sx_errno();
}

static six_status connect_to(six_loop *loop, const char *host, int32_t port, bool is_path,
                             six_stream **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!host || !out) {
        return SIX_EINVAL;
    }
    connector *self = calloc(1, sizeof *self);
    sx_socket_stream *socket = self ? sx_socket_stream_new(loop, -1, true) : NULL;
    if (!socket) {
        free(self);
        return SIX_ENOMEM;
    }
    self->attempt.cancel = free_connector;
    self->socket = socket;
    socket->attempt = &self->attempt;
    sx_io_init(&self->io, -1, on_writable);
    sx_task_init(&self->outcome, conclude);
    sx_address_join(self->name, host, port);
    sx_address address;
    self->status =
        is_path ? sx_address_from_path(&address, host) : sx_address_from_ip(&address, host, port);
    if (self->status == SIX_OK) {
        self->status = begin(self, &address);
    }
    if (self->status != SIX_OK) {
        sx_task_queue(&loop->pending, &self->outcome);
    }
    six_object_retain(socket);
    *out = &socket->stream;
    return SIX_OK;
}

six_status six_connect(six_loop *loop, const char *host, int32_t port, six_stream **out) {
    return connect_to(loop, host, port, false, out);
}

six_status six_connect_unix(six_loop *loop, const char *path, six_stream **out) {
    return connect_to(loop, path, -1, true, out);
}
