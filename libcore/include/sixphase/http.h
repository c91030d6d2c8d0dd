/* The HTTP server, and the exchanges (a request with its response) that it emits. */
#ifndef SIXPHASE_HTTP_H
#define SIXPHASE_HTTP_H

#include <sixphase/net.h>

SIX_BEGIN

/**
 * Names one exchange of one server, from its "request" event until the handler finishes it with
 * six_http_respond, six_http_end or six_http_abort. Every exchange must be finished, even after its
 * client has gone. From then on the id gives SIX_ESTALE.
 *
 * Functions marked "Thread: any" keep the order of one thread's calls. Off the loop's thread they
 * copy their arguments and return before taking effect: a completion reports a stale id, and a
 * response that proves invalid aborts the exchange. The others need the loop's thread.
 */
typedef uint64_t six_exchange;

/** A field of a response's head or trailer. */
typedef struct six_header {
    six_slice name;
    six_slice value;
} six_header;

/**
 * The arguments of "request", by position; later releases may add more.
 *
 * The array and all that it points to stay valid until the exchange is finished, or the server is
 * closed and released.
 */
enum {
    SIX_REQUEST_EXCHANGE = 0,    /**< id */
    SIX_REQUEST_METHOD = 1,      /**< text */
    SIX_REQUEST_TARGET = 2,      /**< bytes, as sent */
    SIX_REQUEST_PATH = 3,        /**< bytes: the target's path, still percent-encoded, or "*" */
    SIX_REQUEST_QUERY = 4,       /**< bytes, without the "?" */
    SIX_REQUEST_VERSION = 5,     /**< integer: 10, 11 or 20, for major * 10 + minor */
    SIX_REQUEST_HEADERS = 6,     /**< list of bytes: lower-case name, value, name, value... */
    SIX_REQUEST_BODY_LENGTH = 7, /**< integer: 0 without a body, -1 if not known ahead */
    SIX_REQUEST_SCHEME = 8,      /**< text */
    SIX_REQUEST_AUTHORITY = 9,   /**< bytes: the target's host and port, else the Host field's */
    SIX_REQUEST_CONNECTION = 10, /**< host: what six_http_attach stored, or 0 */
    SIX_REQUEST_UPGRADE = 11,    /**< integer: one of SIX_UPGRADE_ */
    /** text: the client's IP address if a trusted proxy names one, and otherwise empty */
    SIX_REQUEST_FORWARDED_FOR = 12
};

/** What a request asks to switch to (see websocket.h). Any usual response declines. */
enum { SIX_UPGRADE_NONE = 0, SIX_UPGRADE_WEBSOCKET = 1, SIX_UPGRADE_OTHER = 2 };

/** Settings for six_server_set, with their defaults. A timeout of 0 is none. */
enum {
    /** Bytes in a request's head or trailer: 65,536. Past it, 414 or 431. */
    SIX_HTTP_MAX_HEAD_BYTES = 100,
    /** Fields in a request's head or trailer: 256. Past it, 431. */
    SIX_HTTP_MAX_FIELDS = 101,
    /** Unanswered requests on a connection: 32. Past it, reading pauses. */
    SIX_HTTP_MAX_PIPELINE = 102,
    /** Bytes in a body that six_http_read_all collects: 16 MiB. Past it, 413. */
    SIX_HTTP_MAX_BODY_BYTES = 103,
    /** Bytes in all the bodies that the loop is collecting: 256 MiB. Past it, 503. */
    SIX_HTTP_MAX_COLLECTED_BYTES = 104,
    /** Time for a head, from the accept or its first byte: 60 s. Past it, 408. */
    SIX_HTTP_HEAD_TIMEOUT_NS = 105,
    /** Time that a body or a write may make no progress: 60 s. Past it, close. */
    SIX_HTTP_STALL_TIMEOUT_NS = 106,
    /** Time between requests: 65 s, longer than load balancers' 60. Past it, close. */
    SIX_HTTP_IDLE_TIMEOUT_NS = 107,
    /** Bytes a second that a body must average once it has had the stall timeout: 240. */
    SIX_HTTP_MIN_BODY_RATE = 108,
    /** Streams at once on an HTTP/2 connection: 128. With 0, HTTP/2 is not spoken. */
    SIX_HTTP_MAX_STREAMS = 109,
    /** Bytes in a WebSocket message, also after inflating: 16 MiB. Past it, close code 1009. */
    SIX_WEBSOCKET_MAX_MESSAGE_BYTES = 110,
    /** Time that a WebSocket may be silent before it is pinged: 20 s, or up to twice that. */
    SIX_WEBSOCKET_PING_INTERVAL_NS = 111,
    /** Time that it then has to answer: 20 s. Past it, close code 1011. */
    SIX_WEBSOCKET_PING_TIMEOUT_NS = 112,
    /** Whether permessage-deflate is accepted when it is offered: 1. */
    SIX_WEBSOCKET_MESSAGE_DEFLATE = 113,
    /** Exchanges that handlers have not finished: 0, no limit. Past it, 503. */
    SIX_HTTP_MAX_EXCHANGES = 114,
    /** The form of the access log's lines: SIX_HTTP_LOG_TEXT. */
    SIX_HTTP_LOG_FORMAT = 115,
    /** From 1 to 9 it has textual responses compressed for clients that accept gzip: 0, off. */
    SIX_HTTP_GZIP_LEVEL = 116,
    /** Bytes below which a body of known length is not compressed: 1,024. */
    SIX_HTTP_MIN_GZIP_BYTES = 117
};

/** Values of SIX_HTTP_LOG_FORMAT. A duration is from the request's event to the response's end. */
enum {
    SIX_HTTP_LOG_TEXT = 0,  /**< As six_http_log_to describes. */
    SIX_HTTP_LOG_TIMED = 1, /**< The same, and then the duration, such as " 0.250ms". */
    /** An object of time, client, method, target, version, status, bytes and duration_ms. */
    SIX_HTTP_LOG_JSON = 2
};

/** Settings for six_http_set_text, with their defaults. */
enum {
    /**
     * The peers whose X-Forwarded-For and X-Forwarded-Proto count: "127.0.0.0/8,::1,unix".
     *
     * Up to 1,024 IP addresses or networks, "unix" for the peers of Unix sockets, or "*" for all,
     * with commas. The client is the rightmost address that is not among them, else the leftmost.
     * A connection's peer is judged once.
     */
    SIX_HTTP_TRUSTED_PROXIES = 200,
    /** Lines of "name: value", up to 64 KiB, for each response that has no such field: none. */
    SIX_HTTP_COMMON_HEADERS = 201,
    /** The peers, listed likewise, whose connections must begin with a PROXY header: none. */
    SIX_HTTP_PROXY_PROTOCOL_FROM = 202
};

/**
 * Makes an HTTP server, which emits "request" in the place of "connection".
 *
 * Pipelined requests are emitted side by side while their methods are safe, and otherwise in turn;
 * responses always leave in order. If a listener fails, its exchange is aborted and the server
 * emits "requestError" (error); the loop runs on. With no listener, the answer is 503.
 */
SIX_API six_status six_http_server_new(six_loop *loop, six_server **out);

/**
 * Changes a setting that is text, which is copied.
 *
 * Errors: SIX_EINVAL (no such setting, or a proxy that is none of those things), SIX_EHEADER (an
 * invalid field, or one of the framing), SIX_ELIMIT. The setting is then as it was.
 */
SIX_API six_status six_http_set_text(six_server *server, int32_t setting, const char *text);

/**
 * Writes a line for each response to a duplicate of `fd`, a turn's lines together; -1 stops it.
 *
 * A line is `prefix`, then `127.0.0.1:50000 - "GET /path HTTP/1.1" 200 13`, ending in the body's
 * size. Bytes that are not printable ASCII are escaped. A closed log never affects serving.
 */
SIX_API six_status six_http_log_to(six_server *server, int32_t fd, const char *prefix);

/**
 * Sends a whole response, and finishes the exchange.
 *
 * Date and Content-Length are added unless given. The server does the framing, so it drops
 * Transfer-Encoding. HEAD, 204 and 304 get no body. "Connection: close" is obeyed.
 *
 * Thread: any. Errors that leave the exchange as it was: SIX_EHEADER, SIX_ERANGE (a status outside
 * 200 to 999), SIX_ESTATE (the response has begun), SIX_ELENGTH. SIX_ECONNRESET (the client has
 * gone) finishes it.
 */
SIX_API six_status six_http_respond(six_server *server, six_exchange exchange, int32_t status,
                                    const six_header *headers, size_t header_count,
                                    const void *body, size_t size);

/** Sends the head of a streamed response. Thread: any. Errors: as above; none finishes it. */
SIX_API six_status six_http_begin(six_server *server, six_exchange exchange, int32_t status,
                                  const six_header *headers, size_t header_count);

/**
 * Sends part of a streamed body.
 *
 * Returns SIX_FULL when 64 KiB or more are queued: wait for six_http_drain. Off the loop's thread
 * the queue is not known, so it always returns SIX_FULL: wait at least once per 64 KiB.
 *
 * Thread: any. Errors: SIX_ESTATE, SIX_ECONNRESET, SIX_ELIMIT with 1 GiB already queued, and
 * SIX_ELENGTH if it would pass Content-Length, after which the response can only be cut.
 */
SIX_API six_status six_http_write(six_server *server, six_exchange exchange, const void *data,
                                  size_t size);

/** Completes with (error) once there is room to write again. Thread: any. Errors: SIX_EALREADY. */
SIX_API six_status six_http_drain(six_server *server, six_exchange exchange, six_callback callback,
                                  uintptr_t user, six_release release);

/**
 * Ends a streamed response, and finishes the exchange. HTTP/1 drops trailers unless it is chunked.
 *
 * Thread: any. Errors that leave the exchange as it was: SIX_EHEADER, SIX_ESTATE. SIX_ELENGTH (the
 * response is cut) and SIX_ECONNRESET finish it.
 */
SIX_API six_status six_http_end(six_server *server, six_exchange exchange,
                                const six_header *trailers, size_t trailer_count);

/** Finishes an exchange as failed: with 500, or by cutting a response that has begun. Thread: any.
 */
SIX_API six_status six_http_abort(six_server *server, six_exchange exchange);

/** Sends a 1xx response other than 101, such as Early Hints, unless the client speaks HTTP/1.0. */
SIX_API six_status six_http_inform(six_server *server, six_exchange exchange, int32_t status,
                                   const six_header *headers, size_t header_count);

/**
 * Completes with the next part of the request's body: (error, bytes, more: bool, trailers: list).
 *
 * The first read sends "100 Continue" to a client that expects it. Reading from the client pauses
 * while 64 KiB are unread. The error is SIX_ECONNRESET if the body can no longer arrive whole, and
 * SIX_ECANCELED if the exchange is finished first.
 *
 * Thread: any. Errors: SIX_EALREADY while another read waits.
 */
SIX_API six_status six_http_read(six_server *server, six_exchange exchange, six_callback callback,
                                 uintptr_t user, six_release release);

/**
 * As six_http_read, but completes with all the rest of the body. Past a limit the server answers
 * 413 or 503 itself, and the error is SIX_ELIMIT.
 */
SIX_API six_status six_http_read_all(six_server *server, six_exchange exchange,
                                     six_callback callback, uintptr_t user, six_release release);

/**
 * Takes the part of the body that has arrived, without waiting. Returns 1 if more follows, else 0.
 *
 * The bytes are valid until the next call for this exchange, or the running callback's return.
 *
 * Errors: SIX_EAGAIN if there is none yet, SIX_ECONNRESET, SIX_EALREADY.
 */
SIX_API int32_t six_http_try_read(six_server *server, six_exchange exchange, six_slice *out);

/**
 * Completes with (error) when the exchange is finished (null), the client has gone
 * (SIX_ECONNRESET), or it has half-closed and may still want its response (SIX_EENDED).
 *
 * Thread: any. Errors: SIX_EALREADY.
 */
SIX_API six_status six_http_watch(six_server *server, six_exchange exchange, six_callback callback,
                                  uintptr_t user, six_release release);

/**
 * Makes a stream, and so an emitter, of an exchange: it reads the request's body and writes the
 * response's, beginning with 200 if need be. Ending it finishes the exchange, and closing it before
 * that aborts. It uses the exchange's read, drain and watch, so leave those to it.
 */
SIX_API six_status six_http_stream(six_server *server, six_exchange exchange, six_stream **out);

/** Gives an end of the exchange's connection, as six_stream_address does. */
SIX_API six_status six_http_address(six_server *server, six_exchange exchange, int32_t side,
                                    char *host, size_t capacity, int32_t *port);

/**
 * Stores user data with the exchange's connection, for its later requests to carry.
 *
 * `release` runs when the connection is gone. Errors: SIX_EALREADY, SIX_ECONNRESET.
 */
SIX_API six_status six_http_attach(six_server *server, six_exchange exchange, uintptr_t user,
                                   six_release release);

/** Returns the reason phrase of a status, or "". The text is static. Thread: any. */
SIX_API const char *six_http_reason(int32_t status);

/**
 * Decodes a path's %XX escapes into `out`, which needs `size` bytes, and returns the length.
 * A "%" that starts no escape is kept. Thread: any.
 */
SIX_API size_t six_http_decode_path(const char *path, size_t size, char *out);

SIX_END

#endif
