/* A server's listening sockets: binding them, and accepting from them. */
#include "net/server.h"
#include "net/socket.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ACCEPTS_PER_TURN = 64 };

#define ACCEPT_RETRY_DELAY (50 * SX_MILLISECOND)

typedef struct {
    sx_link link;
    six_server *server;
    sx_io io;
    /* Emits "listening" or "error". */
    sx_task outcome;
    six_status status;
    bool announced;
    /* While it is queued, accepting rests. */
    sx_timer retry;
    sx_address address;
    /* The socket file that it made, if it did. */
    ino_t inode;
    char name[SX_ADDRESS_NAME_SIZE];
} listener;

static void free_listener(listener *self) {
    struct stat info;
    const char *path = self->address.local.sun_path;
    if (self->inode && lstat(path, &info) == 0 && info.st_ino == self->inode) {
        unlink(path);
    }
    sx_io_close(&self->io);
    sx_timer_stop(sx_loop_of(self->server), &self->retry);
    sx_unlink(&self->outcome.link);
    sx_unlink(&self->link);
    free(self);
}

static void update(listener *self) {
    six_loop *loop = sx_loop_of(self->server);
    bool accepting =
        self->announced && sx_server_has_room(self->server) && !sx_timer_queued(&self->retry);
    if (sx_io_want(loop, &self->io, accepting ? SIX_READABLE : 0) < 0) {
        sx_timer_set(loop, &self->retry, loop->now + ACCEPT_RETRY_DELAY);
    }
}

static void retry(sx_timer *timer) { update(SX_CONTAINER(timer, listener, retry)); }

static void accept_batch(sx_task *task) {
    listener *self = SX_CONTAINER(task, listener, io.task);
    six_loop *loop = sx_loop_of(self->server);
    sx_io_take(&self->io);
    for (int i = 0; i < ACCEPTS_PER_TURN && sx_server_has_room(self->server); i++) {
        int fd = sx_accept(self->io.fd);
        if (fd == SIX_EAGAIN) {
            return;
        }
        /* Out of descriptors or memory, the socket stays readable: polling it would spin. */
        if (fd != SIX_ECONNABORTED && (fd < 0 || sx_server_take(self->server, fd) < 0)) {
            sx_timer_set(loop, &self->retry, loop->now + ACCEPT_RETRY_DELAY);
            update(self);
            return;
        }
    }
}

static void announce(sx_task *task) {
    listener *self = SX_CONTAINER(task, listener, outcome);
    six_server *server = self->server;
    if (self->status < 0) {
        six_error *error = six_error_new(self->status, "listen on", self->name, NULL);
        free_listener(self);
        sx_handle_emit_error(&server->handle, error);
        return;
    }
    self->announced = true;
    update(self);
    sx_handle_set_active(&server->handle, true);
    char host[SIX_ADDRESS_SIZE] = "";
    int32_t port = -1;
    sx_address_split(&self->address, host, sizeof host, &port);
    six_value args[] = {sx_text(host), sx_integer(port)};
    sx_handle_emit(&server->handle, SX_SERVER_LISTENING, args, SX_COUNT(args));
}

/* Removes a socket file that a dead server left behind. Returns whether it did. */
static bool remove_stale_socket(const sx_address *address) {
    struct stat info;
    const char *path = address->local.sun_path;
    if (lstat(path, &info) < 0 || !S_ISSOCK(info.st_mode)) {
        return false;
    }
    int probe = sx_socket(AF_UNIX, SOCK_STREAM);
    if (probe < 0) {
        return false;
    }
    bool stale = connect(probe, &address->any, address->size) < 0 && errno == ECONNREFUSED;
    close(probe);
    return stale && unlink(path) == 0;
}

static six_status bind_socket(listener *self) {
    const sx_address *address = &self->address;
    int family = address->any.sa_family;
    int fd = sx_socket(family, SOCK_STREAM);
    SX_TRY(fd);
    self->io.fd = fd;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (family == AF_INET6) {
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    }
    six_status status = bind(fd, &address->any, address->size) < 0 ? sx_errno() : SIX_OK;
    if (status == SIX_EADDRINUSE && family == AF_UNIX && remove_stale_socket(address)) {
        status = bind(fd, &address->any, address->size) < 0 ? sx_errno() : SIX_OK;
    }
    struct stat info;
    if (status == SIX_OK && family == AF_UNIX && lstat(address->local.sun_path, &info) == 0) {
        self->inode = info.st_ino;
    }
    return status;
}

static six_status start_listening(listener *self) {
    if (listen(self->io.fd, self->server->backlog) < 0) {
        return sx_errno();
    }
    /* Accepted sockets inherit it. */
    sx_socket_no_delay(self->io.fd);
    return sx_address_of_socket(&self->address, self->io.fd, SIX_LOCAL);
}

typedef enum { ON_HOST, ON_PATH, ON_DESCRIPTOR } listen_kind;

static six_status open_socket(listener *self, listen_kind kind, const char *text, int32_t number) {
    if (kind == ON_DESCRIPTOR) {
        int fd = sx_duplicate(number);
        SX_TRY(fd);
        self->io.fd = fd;
    } else {
        SX_TRY(kind == ON_PATH ? sx_address_from_path(&self->address, text)
                               : sx_address_from_name(&self->address, text, number));
        SX_TRY(bind_socket(self));
    }
    return start_listening(self);
}

static six_status add_listener(six_server *server, listen_kind kind, const char *text,
                               int32_t number) {
    SX_ENTER(server, &sx_server_class);
    if (!text) {
        return SIX_EINVAL;
    }
    if (server->stopping) {
        return SIX_ECLOSED;
    }
    listener *self = calloc(1, sizeof *self);
    if (!self) {
        return SIX_ENOMEM;
    }
    self->server = server;
    self->retry.fire = retry;
    sx_io_init(&self->io, -1, accept_batch);
    sx_task_init(&self->outcome, announce);
    sx_list_append(&server->listeners, &self->link);
    sx_address_join(self->name, text, number);
    self->status = open_socket(self, kind, text, number);
    sx_task_queue(&sx_loop_of(server)->pending, &self->outcome);
    return SIX_OK;
}

six_status six_server_listen(six_server *server, const char *host, int32_t port) {
    return add_listener(server, ON_HOST, host ? host : "127.0.0.1", port);
}

six_status six_server_listen_unix(six_server *server, const char *path) {
    return add_listener(server, ON_PATH, path, -1);
}

six_status six_server_listen_fd(six_server *server, int32_t fd) {
    return add_listener(server, ON_DESCRIPTOR, "fd", fd);
}

six_status six_server_address(six_server *server, char *host, size_t capacity, int32_t *port) {
    SX_ENTER(server, &sx_server_class);
    if (!host || !port) {
        return SIX_EINVAL;
    }
    for (sx_link *link = server->listeners.next; link != &server->listeners; link = link->next) {
        const listener *self = SX_CONTAINER(link, listener, link);
        if (self->announced) {
            return sx_address_split(&self->address, host, capacity, port);
        }
    }
    return SIX_ESTATE;
}

void sx_listeners_update(six_server *server) {
    for (sx_link *link = server->listeners.next; link != &server->listeners; link = link->next) {
        update(SX_CONTAINER(link, listener, link));
    }
}

void sx_listeners_close(six_server *server) {
    while (!sx_list_empty(&server->listeners)) {
        free_listener(SX_CONTAINER(sx_list_pop(&server->listeners), listener, link));
    }
}
