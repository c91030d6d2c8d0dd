/* UDP sockets. */
#ifndef SIXPHASE_UDP_H
#define SIXPHASE_UDP_H

#include <sixphase/stream.h>

SIX_BEGIN

/**
 * A datagram socket. It emits:
 *
 * - "message" (data: bytes, host: text, port: integer), at most 32 in a turn. Receiving starts with
 *   the first "message" listener, and keeps the loop running.
 * - "drain": the queue is empty again, after a send returned SIX_FULL.
 * - "error" (error): a queued datagram could not go, or a connected peer refused one. It stays
 * open.
 * - "close".
 *
 * Hosts are IP addresses, never names; anything else gives SIX_ENOTFOUND, and a port outside 0 to
 * 65535 SIX_ERANGE. Thread, for every function: the loop's.
 */
typedef struct six_udp six_udp;

/** Flags for six_udp_new. */
enum {
    SIX_UDP_REUSE_ADDRESS = 1, /**< Share the address, as receivers of one multicast group do. */
    SIX_UDP_REUSE_PORT = 2,    /**< Share it so that the kernel spreads the senders. */
    SIX_UDP_IPV6_ONLY = 4      /**< Without it, "::" takes IPv4 too. */
};

/** Settings for six_udp_set, with their defaults. */
enum {
    SIX_UDP_BROADCAST = 1,      /**< 1 allows sending to a broadcast address: 0. */
    SIX_UDP_TTL = 2,            /**< Hops, from 1 to 255: the system's. */
    SIX_UDP_MULTICAST_TTL = 3,  /**< Hops, from 0 to 255: 1. */
    SIX_UDP_MULTICAST_LOOP = 4, /**< 1 if this host gets its own multicasts: 1. */
    SIX_UDP_RECEIVE_BUFFER = 5, /**< Bytes in the kernel: the system's. */
    SIX_UDP_SEND_BUFFER = 6
};

/**
 * Makes a socket that is bound to an address. A null `host` is 127.0.0.1, and port 0 is any free
 * one. To reach other machines, bind to "0.0.0.0" or "::".
 *
 * Errors: SIX_EADDRINUSE, SIX_EADDRNOTAVAIL, SIX_EACCES, SIX_EMFILE.
 */
SIX_API six_status six_udp_new(six_loop *loop, const char *host, int32_t port, uint32_t flags,
                               six_udp **out);

/**
 * Makes one from a duplicate of a datagram socket, which is made non-blocking. For a Unix socket,
 * each host is a path and each port is -1.
 *
 * Errors: SIX_EBADF, SIX_ENOTSOCK, SIX_EPROTOTYPE, SIX_EMFILE.
 */
SIX_API six_status six_udp_open(six_loop *loop, int32_t fd, six_udp **out);

/** Sets the only peer that it receives from, and that a null host sends to. */
SIX_API six_status six_udp_connect(six_udp *udp, const char *host, int32_t port);

/**
 * Sends one datagram, or queues a copy if the kernel has no room. Datagrams keep their order.
 *
 * Returns SIX_FULL if it was queued: wait for "drain" before sending more.
 *
 * Errors: SIX_EMSGSIZE, SIX_EDESTADDRREQ for a null `host` without a peer, SIX_ELIMIT with 16 MiB
 * queued, and the system's own, such as SIX_ENETUNREACH or an earlier datagram's SIX_ECONNREFUSED.
 */
SIX_API six_status six_udp_send(six_udp *udp, const void *data, size_t size, const char *host,
                                int32_t port);

/** Stops "message" events. The kernel drops what does not fit in its buffer meanwhile. */
SIX_API six_status six_udp_pause(six_udp *udp);

/** Starts or restarts "message" events. */
SIX_API six_status six_udp_resume(six_udp *udp);

/** Returns how many bytes of datagrams wait to be sent. */
SIX_API int64_t six_udp_queued(six_udp *udp);

/** Gives its own address or its peer's, as six_stream_address does. */
SIX_API six_status six_udp_address(six_udp *udp, int32_t side, char *host, size_t capacity,
                                   int32_t *port);

/** Changes a setting. Errors: SIX_EINVAL if there is none such, SIX_ERANGE. */
SIX_API six_status six_udp_set(six_udp *udp, int32_t setting, uint64_t value);

/**
 * Joins or leaves a multicast group, on the interface with a name such as "eth0". A null name lets
 * the system choose.
 *
 * Errors: SIX_ENODEV, SIX_EADDRINUSE if it is a member already, SIX_EADDRNOTAVAIL if it is not.
 */
SIX_API six_status six_udp_set_membership(six_udp *udp, const char *group,
                                          const char *interface_name, bool member);

/** Sets the interface that multicasts leave by, in the same way. Errors: SIX_ENODEV. */
SIX_API six_status six_udp_set_multicast_interface(six_udp *udp, const char *interface_name);

SIX_END

#endif
