/* A stream over a descriptor: a socket, a pipe or a terminal. */
#pragma once

#include "loop/io.h"
#include "stream/stream.h"

typedef struct {
    six_stream stream;
    sx_io io;
    /* While connecting: the attempt, and the function that ends it if the stream closes first. */
    struct sx_attempt *attempt;
    /* Set if the bytes begin with a PROXY header, and freed with the socket. */
    struct sx_proxy_header *proxy;
    bool is_socket;
} sx_socket_stream;

typedef struct sx_attempt {
    void (*cancel)(struct sx_attempt *attempt);
} sx_attempt;

/* Takes over `fd`, which is non-blocking, even if it returns null. With -1, the stream queues its
 * writes until sx_socket_connected. */
sx_socket_stream *sx_socket_stream_new(six_loop *loop, int fd, bool is_socket);

/* Gives a waiting stream its descriptor, and emits "connect". */
void sx_socket_connected(sx_socket_stream *socket, int fd);

/* Turns off Nagle's delay: writes are already gathered once per turn. */
void sx_socket_no_delay(int fd);
