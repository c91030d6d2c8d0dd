/* WebSocket (RFC 6455) on an HTTP server, and handing a connection over to any other protocol. */
#ifndef SIXPHASE_WEBSOCKET_H
#define SIXPHASE_WEBSOCKET_H

#include <sixphase/http.h>

SIX_BEGIN

/**
 * The server's end of a WebSocket. It answers pings, and checks that the client is alive. It emits:
 *
 * - "message" (text or bytes), each whole. Reading starts in the turn after the accept.
 * - "pong" (bytes).
 * - "drain": the queue is empty again, after a send returned SIX_FULL.
 * - "end" (code: integer, reason: text), exactly once, and no message after it. It tells the first
 *   close frame, from either side: 1001 when the server stops, 1002, 1007 or 1009 for a bad frame,
 *   bad text or a message past the limit, 1011 for a client that answers no ping, and 1013 when the
 *   loop is collecting too much. It is 1005 if the frame had no code, and 1006 if there was none.
 * - "close", once the connection has gone. There is no "error".
 *
 * Thread, for every function: the loop's.
 */
typedef struct six_websocket six_websocket;

/**
 * Answers an exchange with 101, which finishes it, and makes a WebSocket of its connection.
 *
 * To choose a subprotocol, give a Sec-WebSocket-Protocol among `headers`.
 *
 * Errors that leave the exchange as it was: SIX_EHEADER, SIX_ESTATE. These finish it: SIX_EPROTO
 * (it is no valid handshake, and was answered with 400 or 426) and SIX_ECONNRESET.
 */
SIX_API six_status six_websocket_accept(six_server *server, six_exchange exchange,
                                        const six_header *headers, size_t header_count,
                                        six_websocket **out);

/**
 * Sends a message, whose `kind` is SIX_TEXT or SIX_BYTES. Returns SIX_FULL as six_stream_write
 * does.
 *
 * Errors: SIX_ECLOSED once a close frame has gone either way, SIX_ECORRUPT for text that is not
 * UTF-8, SIX_ELIMIT with 1 GiB already queued.
 */
SIX_API six_status six_websocket_send(six_websocket *websocket, int32_t kind, const void *data,
                                      size_t size);

/** Sends a ping. Errors: as for a message, and SIX_ERANGE past 125 bytes. */
SIX_API six_status six_websocket_ping(six_websocket *websocket, const void *data, size_t size);

/**
 * Sends a close frame after what is queued, and closes when the client has answered, or 10 seconds
 * after all is sent. Ending again does nothing. `reason` may be null, and is cut to 123 bytes.
 *
 * Errors: SIX_ERANGE for a code that may not be sent, SIX_ECORRUPT.
 */
SIX_API six_status six_websocket_end(six_websocket *websocket, int32_t code, const char *reason);

/** Stops "message" events, which in time makes the client wait. */
SIX_API six_status six_websocket_pause(six_websocket *websocket);

/** Restarts "message" events. */
SIX_API six_status six_websocket_resume(six_websocket *websocket);

/**
 * Takes an exchange's connection away from HTTP, and finishes the exchange without sending
 * anything.
 *
 * The caller gets the stream, and a buffer of what had been read from it after the request. It
 * releases both. The stream still counts as the server's, and is closed with it.
 *
 * Errors that leave the exchange as it was: SIX_ENOTSUP on HTTP/2, SIX_ESTATE if the response has
 * begun, the body has not all come, or other requests are in flight. SIX_ECONNRESET finishes it.
 */
SIX_API six_status six_http_take_over(six_server *server, six_exchange exchange, six_stream **out,
                                      six_buffer **unread);

SIX_END

#endif
