/* Byte streams with back-pressure and half-close. */
#ifndef SIXPHASE_STREAM_H
#define SIXPHASE_STREAM_H

#include <sixphase/loop.h>

SIX_BEGIN

/**
 * A stream of bytes in one or both directions. It emits:
 *
 * - "connect": an outgoing connection is made. Writes before that are queued.
 * - "data" (bytes). Reading starts with the first "data" listener, or with six_stream_resume.
 * - "end": the peer has stopped sending. This side can go on writing until six_stream_end.
 * - "drain": the queue is empty again, after a write returned SIX_FULL.
 * - "finish": six_stream_end has been carried out.
 * - "error" (error), and "close" (failed: bool): after a failure, or once both sides have ended.
 *
 * Thread, for every function: the loop's.
 */
typedef struct six_stream six_stream;

/** Makes two streams joined in memory: what is written to one is read from the other. */
SIX_API six_status six_stream_pair(six_loop *loop, six_stream **first, six_stream **second);

/**
 * Sends bytes, copying what cannot go at once. A turn's small writes go out together.
 *
 * Returns SIX_FULL when 64 KiB or more are queued: wait for "drain" before writing more.
 *
 * Errors: SIX_ESTATE after six_stream_end, SIX_ELIMIT with 1 GiB already queued.
 */
SIX_API six_status six_stream_write(six_stream *stream, const void *data, size_t size);

/** Sends what it can of the queue now, without waiting for the turn's end. A failure is emitted. */
SIX_API six_status six_stream_flush(six_stream *stream);

/**
 * Asks for one "drain" when the queue is empty, as if a write had returned SIX_FULL. With
 * six_stream_queued, that lets a writer keep to a limit of its own.
 *
 * Errors: SIX_ESTATE after six_stream_end.
 */
SIX_API six_status six_stream_want_drain(six_stream *stream);

/** Ends the writing side once the queue is sent. Ending again does nothing. */
SIX_API six_status six_stream_end(six_stream *stream);

/** Stops "data" events, which in time makes the peer wait. */
SIX_API six_status six_stream_pause(six_stream *stream);

/** Starts or restarts "data" events. Bytes that nobody listens to are dropped. */
SIX_API six_status six_stream_resume(six_stream *stream);

/** Returns how many bytes wait to be sent. */
SIX_API int64_t six_stream_queued(six_stream *stream);

/**
 * Returns the stream's descriptor, for socket options. It stays the stream's: do not read, write
 * or close it, or use it once the stream is closing.
 *
 * Errors: SIX_ENOTSOCK if it has none, SIX_ENOTCONN before "connect".
 */
SIX_API int32_t six_stream_fd(six_stream *stream);

/** The two ends of a connection, and a size that holds any address's text. */
enum { SIX_LOCAL = 0, SIX_REMOTE = 1, SIX_ADDRESS_SIZE = 128 };

/**
 * Gives one end's IP address and port, or its Unix socket path and the port -1.
 *
 * Errors: SIX_ENOTSOCK, SIX_ENOTCONN, SIX_ERANGE if `capacity` is too small.
 */
SIX_API six_status six_stream_address(six_stream *stream, int32_t side, char *host, size_t capacity,
                                      int32_t *port);

SIX_END

#endif
