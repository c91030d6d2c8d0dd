/* Compression, on the thread pool. */
#ifndef SIXPHASE_ZLIB_H
#define SIXPHASE_ZLIB_H

#include <sixphase/pool.h>
#include <sixphase/stream.h>

SIX_BEGIN

/* A function with a `done` starts a job, as six_job describes. Thread: the loop's. */

/** The formats of RFC 1952, RFC 1950 (which HTTP and Node call deflate) and RFC 1951. */
enum { SIX_ZLIB_GZIP = 0, SIX_ZLIB_DEFLATE = 1, SIX_ZLIB_RAW = 2 };

/** Compresses at a level from 0 to 9, or -1 for 6. Result: bytes. Errors: SIX_ERANGE. */
SIX_API six_status six_zlib_compress(six_loop *loop, int32_t format, int32_t level,
                                     const void *data, size_t size, bool lent, six_callback done,
                                     uintptr_t user, six_release release, six_job *out);

/**
 * Decompresses. Result: bytes.
 *
 * It completes with SIX_ECORRUPT, SIX_ETRUNCATED, or SIX_ELIMIT for more than `limit` bytes.
 * Further members and zeros may follow a gzip member; anything else after the end is corrupt.
 */
SIX_API six_status six_zlib_decompress(six_loop *loop, int32_t format, uint64_t limit,
                                       const void *data, size_t size, bool lent, six_callback done,
                                       uintptr_t user, six_release release, six_job *out);

/** Makes a stream that gives out, compressed, what is written to it. Errors: SIX_ERANGE. */
SIX_API six_status six_zlib_compress_stream(six_loop *loop, int32_t format, int32_t level,
                                            six_stream **out);

/**
 * Makes a stream that gives out, decompressed, what is written to it.
 *
 * It fails as six_zlib_decompress does. Only "end" vouches for the bytes that came before.
 */
SIX_API six_status six_zlib_decompress_stream(six_loop *loop, int32_t format, uint64_t limit,
                                              six_stream **out);

/** Makes a compressing stream give out all that was written so far, in a form that can be read. */
SIX_API six_status six_zlib_flush(six_stream *stream);

SIX_END

#endif
