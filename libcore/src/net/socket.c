/* A stream over a descriptor. */
#include "net/socket.h"

#include "net/address.h"
#include "net/proxy_header.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sixphase/net.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void want(sx_socket_stream *socket, unsigned event, bool wanted) {
    if (socket->io.fd < 0) {
        return;
    }
    unsigned events = wanted ? socket->io.wanted | event : socket->io.wanted & ~event;
    six_status status = sx_io_want(sx_loop_of(socket), &socket->io, events);
    if (status < 0) {
        sx_stream_fail(&socket->stream, status, "poll");
    }
}

static void read_proxy_header(sx_socket_stream *socket, six_slice input) {
    ptrdiff_t used = sx_proxy_header_read(socket->proxy, input);
    if (used < 0) {
        sx_stream_fail(&socket->stream, (six_status)used, "read the PROXY header");
    } else if ((size_t)used < input.size) {
        sx_stream_deliver(&socket->stream, input.data + used, input.size - (size_t)used);
    }
}

/* One read a turn: a peer that sends without pause cannot starve the others. */
static void read_once(sx_socket_stream *socket) {
    char *buffer = sx_loop_of(socket)->read_buffer;
    int fd = socket->io.fd;
    ssize_t size =
        socket->is_socket ? recv(fd, buffer, SX_READ_SIZE, 0) : read(fd, buffer, SX_READ_SIZE);
    if (size > 0 && socket->proxy && !socket->proxy->whole) {
        read_proxy_header(socket, (six_slice){buffer, (size_t)size});
    } else if (size > 0) {
        sx_stream_deliver(&socket->stream, buffer, (size_t)size);
        if (size == SX_READ_SIZE) {
            sx_io_go_on(sx_loop_of(socket), &socket->io);
        }
    } else if (size == 0) {
        sx_stream_deliver_end(&socket->stream);
    } else if (errno != EAGAIN && errno != EINTR) {
        sx_stream_fail(&socket->stream, sx_errno(), "read");
    }
}

static void on_ready(sx_task *task) {
    sx_socket_stream *socket = SX_CONTAINER(task, sx_socket_stream, io.task);
    unsigned events = sx_io_take(&socket->io);
    sx_io_tried(sx_loop_of(socket), &socket->io);
    if (events & SIX_WRITABLE) {
        want(socket, SIX_WRITABLE, false);
        sx_stream_writable(&socket->stream);
    }
    if (events & SIX_READABLE && sx_stream_reading(&socket->stream)) {
        read_once(socket);
    }
}

static void socket_set_reading(six_stream *stream, bool reading) {
    want((sx_socket_stream *)stream, SIX_READABLE, reading);
}

static size_t socket_send(six_stream *stream, const six_slice *parts, size_t count) {
    sx_socket_stream *socket = (sx_socket_stream *)stream;
    bool last = socket->is_socket && stream->write_state == SX_WRITE_ENDING && count == 1;
    ptrdiff_t result = last ? sx_send_last(socket->io.fd, parts[0])
                            : (socket->is_socket ? sx_send : sx_write)(socket->io.fd, parts, count);
    if (result < 0 && result != SIX_EAGAIN && result != SIX_EINTR) {
        sx_stream_fail(stream, (six_status)result, "write");
        return 0;
    }
    size_t taken = result < 0 ? 0 : (size_t)result;
    if (taken < parts[0].size + (count > 1 ? parts[1].size : 0)) {
        want(socket, SIX_WRITABLE, true);
    }
    return taken;
}

static size_t socket_send_file(six_stream *stream, six_slice first, int fd, uint64_t offset,
                               size_t size) {
    return sx_send_from_file(((sx_socket_stream *)stream)->io.fd, first, fd, offset, size);
}

static bool socket_shut_down(six_stream *stream) {
    const sx_socket_stream *socket = (sx_socket_stream *)stream;
    /* Even if a close follows: the peer hears nothing of that while a duplicate is open. */
    if (socket->is_socket) {
        shutdown(socket->io.fd, SHUT_WR);
    }
    return true;
}

static void socket_stop(six_stream *stream) {
    sx_socket_stream *socket = (sx_socket_stream *)stream;
    if (socket->attempt) {
        socket->attempt->cancel(socket->attempt);
        socket->attempt = NULL;
    }
    if (socket->proxy) {
        sx_bytes_clear(&socket->proxy->held, NULL);
        free(socket->proxy);
        socket->proxy = NULL;
    }
    if (stream->broken && socket->io.fd >= 0) {
        /* Closing then sends a reset. */
        setsockopt(socket->io.fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
    }
    sx_io_close(&socket->io);
}

static six_status socket_address(six_stream *stream, int32_t side, char *host, size_t capacity,
                                 int32_t *port) {
    int fd = ((sx_socket_stream *)stream)->io.fd;
    const sx_proxy_header *proxy = ((sx_socket_stream *)stream)->proxy;
    if (side == SIX_REMOTE && proxy && proxy->whole && proxy->client.size) {
        return sx_address_split(&proxy->client, host, capacity, port);
    }
    sx_address address;
    six_status status = fd < 0 ? SIX_ENOTCONN : sx_address_of_socket(&address, fd, side);
    /* What a peer sent before its reset is still read, and must not come from nobody. */
    if (status == SIX_ENOTCONN && fd >= 0) {
        status = sx_former_peer(fd, &address.any, &address.size);
    }
    SX_TRY(status);
    return sx_address_split(&address, host, capacity, port);
}

static size_t socket_in_flight(six_stream *stream) {
    return sx_unacknowledged(((sx_socket_stream *)stream)->io.fd);
}

static int32_t socket_descriptor(six_stream *stream) {
    int fd = ((sx_socket_stream *)stream)->io.fd;
    return fd < 0 ? SIX_ENOTCONN : fd;
}

static const sx_transport socket_transport = {.set_reading = socket_set_reading,
                                              .send = socket_send,
                                              .send_file = socket_send_file,
                                              .shut_down = socket_shut_down,
                                              .stop = socket_stop,
                                              .address = socket_address,
                                              .in_flight = socket_in_flight,
                                              .descriptor = socket_descriptor};

sx_socket_stream *sx_socket_stream_new(six_loop *loop, int fd, bool is_socket) {
    sx_socket_stream *socket = sx_stream_new(loop, &socket_transport, sizeof *socket);
    if (!socket) {
        if (fd >= 0) {
            close(fd);
        }
        return NULL;
    }
    sx_io_init(&socket->io, fd, on_ready);
    socket->is_socket = is_socket;
    socket->stream.blocked = fd < 0;
    sx_handle_set_active(&socket->stream.handle, fd < 0);
    return socket;
}

void sx_socket_connected(sx_socket_stream *socket, int fd) {
    socket->attempt = NULL;
    socket->io.fd = fd;
    want(socket, SIX_READABLE, sx_stream_reading(&socket->stream));
    sx_stream_writable(&socket->stream);
    sx_handle_emit(&socket->stream.handle, SX_STREAM_CONNECT, NULL, 0);
}

void sx_socket_no_delay(int fd) {
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

six_status six_stream_open(six_loop *loop, int32_t fd, six_stream **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out) {
        return SIX_EINVAL;
    }
    struct stat info;
    if (fstat(fd, &info) < 0) {
        return sx_errno();
    }
    if (!S_ISSOCK(info.st_mode) && !S_ISFIFO(info.st_mode) && !isatty(fd)) {
        return SIX_EPERM;
    }
    int type = SOCK_STREAM;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    if (type != SOCK_STREAM) {
        return SIX_EPROTOTYPE;
    }
    int copy = sx_duplicate(fd);
    SX_TRY(copy);
    sx_socket_stream *socket = sx_socket_stream_new(loop, copy, S_ISSOCK(info.st_mode));
    if (!socket) {
        return SIX_ENOMEM;
    }
    int access = fcntl(copy, F_GETFL) & O_ACCMODE;
    if (access == O_RDONLY) {
        socket->stream.write_state = SX_WRITE_ENDED;
    } else if (access == O_WRONLY) {
        socket->stream.read_state = SX_READ_ENDED;
    }
    six_object_retain(socket);
    *out = &socket->stream;
    return SIX_OK;
}
