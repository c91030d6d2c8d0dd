/* A server's listeners: opening them, and accepting from them. */
#include "net/listener.h"

#include <stdlib.h>

static void free_listener(sx_listener *self) {
    if (self->server->broker) {
        self->server->broker->unlisten(self);
    }
    sx_binding_remove(&self->binding);
    sx_io_close(&self->io);
    sx_timer_stop(sx_loop_of(self->server), &self->retry);
    sx_unlink(&self->outcome.link);
    sx_unlink(&self->link);
    free(self);
}

static void rest(sx_listener *self) {
    six_loop *loop = sx_loop_of(self->server);
    sx_timer_set(loop, &self->retry, loop->now + SX_ACCEPT_RETRY_DELAY);
}

static void update(sx_listener *self) {
    bool accepting = self->io.fd >= 0 && self->announced && sx_server_has_room(self->server) &&
                     !sx_timer_queued(&self->retry);
    if (sx_io_want(sx_loop_of(self->server), &self->io, accepting ? SIX_READABLE : 0) < 0) {
        rest(self);
    }
}

static void retry(sx_timer *timer) { update(SX_CONTAINER(timer, sx_listener, retry)); }

static void accept_batch(sx_task *task) {
    sx_listener *self = SX_CONTAINER(task, sx_listener, io.task);
    sx_io_take(&self->io);
    /* Workers that share a socket all wake, and one that took a whole burst would keep it. */
    int budget = self->origin ? 1 : SX_ACCEPTS_PER_TURN;
    for (int i = 0; i < budget && sx_server_has_room(self->server); i++) {
        int fd = sx_accept(self->io.fd);
        if (fd == SIX_EAGAIN) {
            return;
        }
        /* Out of descriptors or memory, the socket stays readable: polling it would spin. */
        if (fd != SIX_ECONNABORTED &&
            (fd < 0 || sx_server_take_from(self->server, fd, self->origin) < 0)) {
            rest(self);
            update(self);
            return;
        }
    }
}

void sx_listener_announce(sx_listener *listener, six_status status) {
    six_server *server = listener->server;
    if (status < 0) {
        six_error *error = six_error_new(status, "listen on", listener->name, NULL);
        free_listener(listener);
        sx_handle_set_active(&server->handle, !sx_list_empty(&server->listeners));
        sx_handle_emit_error(&server->handle, error);
        return;
    }
    listener->announced = true;
    update(listener);
    char host[SIX_ADDRESS_SIZE] = "";
    int32_t port = -1;
    sx_address_split(&listener->binding.address, host, sizeof host, &port);
    six_value args[] = {sx_text(host), sx_integer(port)};
    sx_handle_emit(&server->handle, SX_SERVER_LISTENING, args, SX_COUNT(args));
}

static void announce(sx_task *task) {
    sx_listener *self = SX_CONTAINER(task, sx_listener, outcome);
    sx_listener_announce(self, self->status);
}

void sx_listener_share(sx_listener *listener, int fd) {
    sx_io_close(&listener->io);
    listener->io.fd = fd;
    update(listener);
}

typedef enum { ON_HOST, ON_PATH, ON_DESCRIPTOR } listen_kind;

/* Returns 1 if the outcome is the primary's to give, 0 if it is listening, or a failure. */
static int32_t open_socket(sx_listener *self, listen_kind kind, const char *text, int32_t number) {
    six_server *server = self->server;
    sx_address *address = &self->binding.address;
    SX_TRY(kind == ON_DESCRIPTOR ? sx_address_of_socket(address, number, SIX_LOCAL)
           : kind == ON_PATH     ? sx_address_from_path(address, text)
                                 : sx_address_from_name(address, text, number));
    SX_TRY(server->exclusive || server->broker ? SIX_OK : sx_broker_enrol(server));
    if (server->broker && !server->exclusive) {
        SX_TRY(server->broker->listen(self, kind == ON_DESCRIPTOR ? number : -1));
        return 1;
    }
    int fd = kind == ON_DESCRIPTOR ? sx_binding_adopt(&self->binding, number, server->backlog)
                                   : sx_binding_listen(&self->binding, server->backlog);
    SX_TRY(fd);
    self->io.fd = fd;
    return 0;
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
    sx_listener *self = calloc(1, sizeof *self);
    if (!self) {
        return SIX_ENOMEM;
    }
    self->server = server;
    self->binding.permissions = server->unix_permissions;
    self->retry.fire = retry;
    sx_io_init(&self->io, -1, accept_batch);
    sx_task_init(&self->outcome, announce);
    sx_list_append(&server->listeners, &self->link);
    sx_handle_set_active(&server->handle, true);
    sx_address_join(self->name, text, number);
    self->status = open_socket(self, kind, text, number);
    if (self->status <= 0) {
        sx_task_queue(&sx_loop_of(server)->pending, &self->outcome);
    }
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
        const sx_listener *self = SX_CONTAINER(link, sx_listener, link);
        if (self->announced) {
            return sx_address_split(&self->binding.address, host, capacity, port);
        }
    }
    return SIX_ESTATE;
}

void sx_listeners_update(six_server *server) {
    for (sx_link *link = server->listeners.next; link != &server->listeners; link = link->next) {
        update(SX_CONTAINER(link, sx_listener, link));
    }
    if (server->broker && sx_server_has_room(server)) {
        server->broker->room(server);
    }
}

void sx_listeners_close(six_server *server) {
    while (!sx_list_empty(&server->listeners)) {
        free_listener(SX_CONTAINER(sx_list_pop(&server->listeners), sx_listener, link));
    }
}
