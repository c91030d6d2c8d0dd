/* A datagram socket: making it, sending and receiving. */
#include "net/udp.h"

#include <stdlib.h>
#include <unistd.h>

enum { EVENT_MESSAGE = SX_EVENT_FIRST, EVENT_DRAIN };
enum { DATAGRAMS_PER_TURN = 32, MAX_QUEUED = 16 << 20 };

typedef struct {
    sx_link link;
    /* Its size is 0 for the connected peer. */
    sx_address to;
    size_t size;
    char data[];
} datagram;

/* Polls for what the socket's state calls for. */
static void update(six_udp *udp) {
    if (!sx_is_open(udp)) {
        return;
    }
    unsigned events = (udp->flow == SX_UDP_RECEIVING ? SIX_READABLE : 0) |
                      (sx_list_empty(&udp->queue) ? 0 : SIX_WRITABLE);
    sx_handle_set_active(&udp->handle, events != 0);
    six_status status = sx_io_want(sx_loop_of(udp), &udp->io, events);
    if (status < 0) {
        sx_handle_fail(&udp->handle, six_error_new(status, "poll", NULL, NULL));
    }
}

static bool can_go_on(const six_udp *udp) { return sx_is_open(udp) && !sx_loop_of(udp)->failed; }

static void emit_error(six_udp *udp, six_status status, const char *operation, sx_address peer) {
    char name[SX_ADDRESS_NAME_SIZE] = "";
    if (peer.size || sx_address_of_socket(&peer, udp->io.fd, SIX_REMOTE) == SIX_OK) {
        sx_address_name(&peer, name);
    }
    sx_handle_emit_error(&udp->handle, six_error_new(status, operation, name, NULL));
}

/* Returns false when there is nothing more to receive. */
static bool receive_one(six_udp *udp) {
    char *buffer = sx_loop_of(udp)->read_buffer;
    sx_address from = {.local = {0}, .size = sizeof from.local};
    ssize_t size = recvfrom(udp->io.fd, buffer, SX_READ_SIZE, MSG_TRUNC, &from.any, &from.size);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) {
        return false;
    }
    if (size < 0 || size > SX_READ_SIZE) {
        from.size = size < 0 ? 0 : from.size;
        emit_error(udp, size < 0 ? sx_errno() : SIX_EMSGSIZE, "receive from", from);
        return true;
    }
    char host[SIX_ADDRESS_SIZE] = "";
    int32_t port = -1;
    sx_address_split(&from, host, sizeof host, &port);
    six_value args[] = {sx_bytes_value(buffer, (size_t)size), sx_text(host), sx_integer(port)};
    sx_handle_emit(&udp->handle, EVENT_MESSAGE, args, SX_COUNT(args));
    return true;
}

static six_status send_now(const six_udp *udp, const void *data, size_t size,
                           const sx_address *to) {
    ssize_t sent =
        sendto(udp->io.fd, data, size, MSG_NOSIGNAL, to->size ? &to->any : NULL, to->size);
    return sent < 0 ? sx_errno() : SIX_OK;
}

static void drop_first(six_udp *udp) {
    datagram *first = SX_CONTAINER(sx_list_pop(&udp->queue), datagram, link);
    udp->queued_bytes -= first->size;
    udp->queued_count--;
    free(first);
}

static void send_queue(six_udp *udp) {
    /* Only those that are here now, since an "error" listener may queue more. */
    for (size_t left = udp->queued_count; left && can_go_on(udp); left--) {
        const datagram *first = SX_CONTAINER(udp->queue.next, datagram, link);
        sx_address to = first->to;
        six_status status = send_now(udp, first->data, first->size, &to);
        if (status == SIX_EAGAIN) {
            return;
        }
        drop_first(udp);
        if (status < 0) {
            emit_error(udp, status, "send to", to);
        }
    }
    if (!udp->queued_count && sx_is_open(udp)) {
        update(udp);
        sx_handle_emit(&udp->handle, EVENT_DRAIN, NULL, 0);
    }
}

static void on_ready(sx_task *task) {
    six_udp *udp = SX_CONTAINER(task, six_udp, io.task);
    unsigned events = sx_io_take(&udp->io);
    if (events & SIX_WRITABLE) {
        send_queue(udp);
    }
    for (int left = events & SIX_READABLE ? DATAGRAMS_PER_TURN : 0; left; left--) {
        if (udp->flow != SX_UDP_RECEIVING || !can_go_on(udp) || !receive_one(udp)) {
            break;
        }
    }
}

static void udp_listened(sx_object *object, uint32_t event) {
    six_udp *udp = (six_udp *)object;
    if (event == EVENT_MESSAGE && udp->flow == SX_UDP_UNASKED) {
        udp->flow = SX_UDP_RECEIVING;
        update(udp);
    }
}

static void stop_udp(sx_object *object) {
    six_udp *udp = (six_udp *)object;
    sx_io_close(&udp->io);
    while (udp->queued_count) {
        drop_first(udp);
    }
}

const sx_class sx_udp_class = {SX_HANDLE_CLASS, .name = "udp",
                               .events = (const char *const[]){"message", "drain", NULL},
                               .listened = udp_listened, .stop = stop_udp};

/* Takes over `fd`. */
static six_status wrap(six_loop *loop, int fd, int family, six_udp **out) {
    six_udp *udp = sx_handle_new(loop, &sx_udp_class, sizeof *udp);
    if (!udp) {
        close(fd);
        return SIX_ENOMEM;
    }
    sx_io_init(&udp->io, fd, on_ready);
    sx_link_init(&udp->queue);
    udp->family = family;
    six_object_retain(udp);
    *out = udp;
    return SIX_OK;
}

six_status six_udp_new(six_loop *loop, const char *host, int32_t port, uint32_t flags,
                       six_udp **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out || flags > (SIX_UDP_REUSE_ADDRESS | SIX_UDP_REUSE_PORT | SIX_UDP_IPV6_ONLY)) {
        return SIX_EINVAL;
    }
    sx_address address;
    SX_TRY(sx_address_from_ip(&address, host ? host : "127.0.0.1", port));
    int family = address.any.sa_family;
    int fd = sx_socket(family, SOCK_DGRAM);
    SX_TRY(fd);
    sx_socket_option(fd, SOL_SOCKET, SO_REUSEADDR, (flags & SIX_UDP_REUSE_ADDRESS) != 0);
    sx_socket_option(fd, SOL_SOCKET, SO_REUSEPORT, (flags & SIX_UDP_REUSE_PORT) != 0);
    if (family == AF_INET6) {
        sx_socket_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, (flags & SIX_UDP_IPV6_ONLY) != 0);
    }
    if (bind(fd, &address.any, address.size) < 0) {
        six_status status = sx_errno();
        close(fd);
        return status;
    }
    return wrap(loop, fd, family, out);
}

six_status six_udp_open(six_loop *loop, int32_t fd, six_udp **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out) {
        return SIX_EINVAL;
    }
    sx_address address;
    SX_TRY(sx_address_of_socket(&address, fd, SIX_LOCAL));
    int type = 0;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    if (type != SOCK_DGRAM) {
        return SIX_EPROTOTYPE;
    }
    int copy = sx_duplicate(fd);
    SX_TRY(copy);
    return wrap(loop, copy, address.any.sa_family, out);
}

/* Linux lets an IPv6 socket that takes IPv4 too be given a plain IPv4 address. */
static six_status parse_peer(const six_udp *udp, const char *host, int32_t port, sx_address *out) {
    return udp->family == AF_UNIX ? sx_address_from_path(out, host)
                                  : sx_address_from_ip(out, host, port);
}

six_status six_udp_connect(six_udp *udp, const char *host, int32_t port) {
    SX_ENTER(udp, &sx_udp_class);
    if (!host) {
        return SIX_EINVAL;
    }
    sx_address peer;
    SX_TRY(parse_peer(udp, host, port, &peer));
    return connect(udp->io.fd, &peer.any, peer.size) < 0 ? sx_errno() : SIX_OK;
}

static six_status enqueue(six_udp *udp, const void *data, size_t size, const sx_address *to) {
    if (size > MAX_QUEUED) {
        return SIX_EMSGSIZE;
    }
    /* The records count too, or empty datagrams would have no limit. */
    if (udp->queued_bytes + udp->queued_count * sizeof(datagram) >= MAX_QUEUED) {
        return SIX_ELIMIT;
    }
    datagram *copy = malloc(sizeof *copy + size);
    if (!copy) {
        return SIX_ENOMEM;
    }
    copy->to = *to;
    copy->size = size;
    memcpy(copy->data, data, size);
    sx_list_append(&udp->queue, &copy->link);
    udp->queued_bytes += size;
    udp->queued_count++;
    update(udp);
    return SIX_FULL;
}

six_status six_udp_send(six_udp *udp, const void *data, size_t size, const char *host,
                        int32_t port) {
    SX_ENTER(udp, &sx_udp_class);
    if (size && !data) {
        return SIX_EINVAL;
    }
    data = data ? data : "";
    sx_address to = {0};
    if (host) {
        SX_TRY(parse_peer(udp, host, port, &to));
    }
    six_status status = udp->queued_count ? SIX_EAGAIN : send_now(udp, data, size, &to);
    return status == SIX_EAGAIN ? enqueue(udp, data, size, &to) : status;
}

static six_status set_flow(six_udp *udp, sx_udp_flow flow) {
    SX_ENTER(udp, &sx_udp_class);
    udp->flow = flow;
    update(udp);
    return SIX_OK;
}

six_status six_udp_pause(six_udp *udp) { return set_flow(udp, SX_UDP_PAUSED); }

six_status six_udp_resume(six_udp *udp) { return set_flow(udp, SX_UDP_RECEIVING); }

int64_t six_udp_queued(six_udp *udp) {
    SX_ENTER(udp, &sx_udp_class);
    return (int64_t)udp->queued_bytes;
}
