/* TCP and Unix sockets: clients and servers. */
#ifndef SIXPHASE_NET_H
#define SIXPHASE_NET_H

#include <sixphase/stream.h>

SIX_BEGIN

/**
 * Connects to an IP address, or to each address of a name in turn, which the pool looks up. The
 * stream emits "connect", or "error" and "close".
 *
 * Thread, for every function: the loop's.
 */
SIX_API six_status six_connect(six_loop *loop, const char *host, int32_t port, six_stream **out);

/** Likewise for a Unix socket. A path that starts with "@" is in the abstract namespace. */
SIX_API six_status six_connect_unix(six_loop *loop, const char *path, six_stream **out);

/**
 * Makes a stream of a connected socket, a pipe or a terminal, through a duplicate of `fd`.
 *
 * The descriptor is made non-blocking. Errors: SIX_EBADF, SIX_EMFILE, SIX_EPERM for a regular file.
 */
SIX_API six_status six_stream_open(six_loop *loop, int32_t fd, six_stream **out);

/**
 * Accepts connections on one or more addresses. It emits:
 *
 * - "listening" (host: text, port: integer), or "error" (error), for each call to listen.
 * - "connection" (stream: object), unless it speaks a protocol such as HTTP. The stream lives until
 *   it closes; retain it to use it after that. Listen to its "error", as in Node.
 * - "stopping", when six_server_stop takes effect.
 * - "timeout" (connections: integer), if the stop's deadline cuts connections.
 * - "close".
 *
 * In a cluster's worker the primary opens each address, and all workers that ask for it share it,
 * port 0 too. The server is stopped when the worker is withdrawn. A socket that systemd opened for
 * the address is used in the place of a new one.
 */
typedef struct six_server six_server;

/** Settings for six_server_set. An HTTP server has more. */
enum {
    /** Connections that wait in the kernel, for later calls to listen: 4,096. */
    SIX_SERVER_BACKLOG = 1,
    /** Open connections past which new ones wait: 7/8 of the descriptor limit. */
    SIX_SERVER_MAX_CONNECTIONS = 2,
    /** Whether later calls to listen bypass the primary, in a cluster's worker: 0. */
    SIX_SERVER_EXCLUSIVE = 3,
    /** Permissions, such as 0660, of the socket files that it makes later: 0, as the umask says. */
    SIX_SERVER_UNIX_PERMISSIONS = 4
};

/** Makes a server that does not listen yet. */
SIX_API six_status six_server_new(six_loop *loop, six_server **out);

/** Changes a setting. Errors: SIX_EINVAL if this server has none such, SIX_ERANGE. */
SIX_API six_status six_server_set(six_server *server, int32_t setting, uint64_t value);

/**
 * Listens on a TCP address. A null `host` is 127.0.0.1, and port 0 is any free one.
 *
 * A name, unlike an IP address, is looked up before this returns, and its first IPv4 address is
 * preferred. "::" accepts IPv4 too.
 */
SIX_API six_status six_server_listen(six_server *server, const char *host, int32_t port);

/**
 * Listens on a Unix socket, replacing a socket file that nobody listens on, and removing its own
 * when it stops. A path that starts with "@" is in the abstract namespace.
 */
SIX_API six_status six_server_listen_unix(six_server *server, const char *path);

/** Listens on a duplicate of a socket that is already bound. */
SIX_API six_status six_server_listen_fd(six_server *server, int32_t fd);

/** Serves a stream of the same loop as if it had been accepted. Errors: SIX_EBUSY if it is served.
 */
SIX_API six_status six_server_adopt(six_server *server, six_stream *stream);

/** Gives the first address, as six_stream_address does. Errors: SIX_ESTATE before "listening". */
SIX_API six_status six_server_address(six_server *server, char *host, size_t capacity,
                                      int32_t *port);

/** Returns how many connections are open. */
SIX_API int64_t six_server_connections(six_server *server);

/**
 * Stops listening, and closes the server when its connections have ended, or after `grace_ns`.
 *
 * An HTTP server finishes the requests that it has, answers with "Connection: close", and gives
 * idle connections one second for a request that is already on its way.
 */
SIX_API six_status six_server_stop(six_server *server, uint64_t grace_ns);

SIX_END

#endif
