/* A datagram socket. */
#pragma once

#include "loop/handle.h"
#include "loop/io.h"
#include "net/address.h"

#include <sixphase/udp.h>

typedef enum { SX_UDP_UNASKED, SX_UDP_RECEIVING, SX_UDP_PAUSED } sx_udp_flow;

struct six_udp {
    sx_handle handle;
    sx_io io;
    /* Datagrams that the kernel had no room for. */
    sx_link queue;
    size_t queued_count;
    size_t queued_bytes;
    int family;
    sx_udp_flow flow;
};

extern const sx_class sx_udp_class;

static inline six_status sx_socket_option(int fd, int level, int name, int value) {
    return setsockopt(fd, level, name, &value, sizeof value) < 0 ? sx_errno() : SIX_OK;
}
