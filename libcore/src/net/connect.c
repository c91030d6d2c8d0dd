/* Making outgoing connections. A name's addresses are tried in turn, and one that is slow to answer
 * goes on beside the next (RFC 8305). */
#include "net/address.h"
#include "net/socket.h"

#include <sixphase/dns.h>
#include <sixphase/net.h>
#include <stdlib.h>

#define HEAD_START (250 * SX_MILLISECOND)

typedef struct connector connector;

typedef struct {
    sx_io io;
    connector *owner;
    sx_address address;
} candidate;

struct connector {
    sx_attempt attempt;
    /* Null once the stream has closed, while the lookup still has the connector. */
    sx_socket_stream *socket;
    six_job lookup;
    int32_t port;
    candidate *candidates;
    size_t count;
    size_t started;
    size_t in_progress;
    sx_timer head_start;
    /* Reports what was known at once: the failure, or else that the last one started is connected.
     */
    sx_task outcome;
    six_status status;
    char name[SX_ADDRESS_NAME_SIZE];
};

static void drop_connector(sx_attempt *attempt) {
    connector *self = SX_CONTAINER(attempt, connector, attempt);
    six_loop *loop = sx_loop_of(self->socket);
    if (self->lookup) {
        self->socket = NULL;
        six_job_cancel(loop, self->lookup);
        return;
    }
    sx_unlink(&self->outcome.link);
    sx_timer_stop(loop, &self->head_start);
    for (size_t i = 0; i < self->started; i++) {
        sx_io_close(&self->candidates[i].io);
    }
    free(self->candidates);
    free(self);
}

static void succeed(connector *self, candidate *winner) {
    sx_socket_stream *socket = self->socket;
    int fd = sx_io_detach(&winner->io);
    drop_connector(&self->attempt);
    sx_socket_connected(socket, fd);
}

static void conclude(sx_task *task) {
    connector *self = SX_CONTAINER(task, connector, outcome);
    if (self->status < 0) {
        sx_handle_fail(&self->socket->stream.handle,
                       six_error_new(self->status, "connect to", self->name, NULL));
    } else {
        succeed(self, &self->candidates[self->started - 1]);
    }
}

static void report_soon(connector *self, six_status status) {
    self->status = status;
    sx_task_queue(&sx_loop_of(self->socket)->pending, &self->outcome);
}

static void on_writable(sx_task *task);

/* Returns SIX_OK once the attempt is being polled, 1 if it has succeeded already, or its failure.
 */
static six_status begin(connector *self, candidate *next) {
    const sx_address *address = &next->address;
    int fd = sx_socket(address->any.sa_family, SOCK_STREAM);
    next->owner = self;
    sx_io_init(&next->io, fd < 0 ? -1 : fd, on_writable);
    SX_TRY(fd);
    if (address->any.sa_family != AF_UNIX) {
        sx_socket_no_delay(fd);
    }
    if (connect(fd, &address->any, address->size) == 0) {
        return 1;
    }
    return errno == EINPROGRESS ? sx_io_want(sx_loop_of(self->socket), &next->io, SIX_WRITABLE)
                                : sx_errno();
}

/* A refusal says more than a family of addresses that this host cannot reach at all. */
static void note_failure(connector *self, candidate *failed, six_status status) {
    sx_io_close(&failed->io);
    self->status = self->status == SIX_ECONNREFUSED ? self->status : status;
}

static void try_next(connector *self) {
    six_loop *loop = sx_loop_of(self->socket);
    sx_timer_stop(loop, &self->head_start);
    while (self->started < self->count) {
        candidate *next = &self->candidates[self->started++];
        six_status status = begin(self, next);
        if (status > 0) {
            report_soon(self, SIX_OK);
            return;
        }
        if (status == SIX_OK) {
            self->in_progress++;
            if (self->started < self->count) {
                sx_timer_set(loop, &self->head_start, six_now() + HEAD_START);
            }
            return;
        }
        note_failure(self, next, status);
    }
    if (!self->in_progress) {
        report_soon(self, self->status);
    }
}

static void end_head_start(sx_timer *timer) {
    try_next(SX_CONTAINER(timer, connector, head_start));
}

static void on_writable(sx_task *task) {
    candidate *ready = SX_CONTAINER(task, candidate, io.task);
    connector *self = ready->owner;
    int error = 0;
    getsockopt(ready->io.fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (!error) {
        succeed(self, ready);
    } else if (!sx_linked(&self->outcome.link)) {
        self->in_progress--;
        note_failure(self, ready, six_status_from_errno(error));
        try_next(self);
    }
}

static six_status take_addresses(connector *self, const six_value *rows, size_t count) {
    if (!(self->candidates = calloc(count, sizeof *self->candidates))) {
        return SIX_ENOMEM;
    }
    for (size_t i = 0; i < count; i++) {
        /* The texts of a row have terminators. */
        const char *host = ((const six_value *)rows[i].data)->data;
        sx_address *address = &self->candidates[self->count].address;
        self->count += sx_address_from_ip(address, host, self->port) == SIX_OK;
    }
    return self->count ? SIX_OK : SIX_ENOTFOUND;
}

static six_status looked_up(uintptr_t user, const six_value *args, size_t count) {
    (void)count;
    connector *self = (connector *)user;
    self->lookup = 0;
    if (!self->socket) {
        free(self);
        return SIX_OK;
    }
    six_status status = args[0].kind == SIX_ERROR
                            ? six_error_status(args[0].data)
                            : take_addresses(self, args[1].data, args[1].bits);
    status < 0 ? report_soon(self, status) : try_next(self);
    return SIX_OK;
}

static six_status start(connector *self, const char *host, bool is_path) {
    sx_address address;
    six_status status = is_path ? sx_address_from_path(&address, host)
                                : sx_address_from_ip(&address, host, self->port);
    if (status == SIX_ENOTFOUND) {
        return six_dns_lookup(sx_loop_of(self->socket), host, 0, looked_up, (uintptr_t)self, NULL,
                              &self->lookup);
    }
    SX_TRY(status);
    if (!(self->candidates = malloc(sizeof *self->candidates))) {
        return SIX_ENOMEM;
    }
    self->candidates->address = address;
    self->count = 1;
    try_next(self);
    return SIX_OK;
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
    self->attempt.cancel = drop_connector;
    self->socket = socket;
    self->port = port;
    self->head_start.fire = end_head_start;
    socket->attempt = &self->attempt;
    sx_task_init(&self->outcome, conclude);
    sx_address_join(self->name, host, port);
    six_status status = start(self, host, is_path);
    if (status < 0) {
        report_soon(self, status);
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
