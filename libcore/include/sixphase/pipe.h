/* Carrying one stream's bytes into another. */
#ifndef SIXPHASE_PIPE_H
#define SIXPHASE_PIPE_H

#include <sixphase/stream.h>

SIX_BEGIN

/** A pipe in progress. Closing it leaves both streams open and the source paused, with no byte
 * lost.
 */
typedef struct six_pipe six_pipe;

/** Flags for six_pipe_new. */
enum {
    /** Neither end nor close the destination, so that more can be written to it afterwards. */
    SIX_PIPE_KEEP_OPEN = 1
};

/**
 * Writes all that `source` reads to `destination`, pausing while that is full, and then ends it.
 *
 * It completes with (error, bytes: integer) once the destination has finished, or with
 * SIX_PIPE_KEEP_OPEN once the source has ended. A pipe that is closed completes with SIX_ECANCELED.
 *
 * If either stream fails or closes too early, the other is closed with the same error, so a failure
 * runs through a whole chain of pipes; a TCP peer gets a reset, never a clean end. The streams emit
 * that "error" as usual, but need no listener for it.
 *
 * A stream can be the source of several pipes, which go at the pace of the slowest, and be piped
 * to itself. `out` may be null.
 *
 * Thread: the loop's. Errors: SIX_ESTATE if the source has ended or the destination cannot be
 * written, SIX_EBUSY if a protocol has taken over either.
 */
SIX_API six_status six_pipe_new(six_stream *source, six_stream *destination, uint32_t flags,
                                six_callback callback, uintptr_t user, six_release release,
                                six_pipe **out);

SIX_END

#endif
