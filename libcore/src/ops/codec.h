/* One direction of one zlib format, fed in pieces. It does no I/O and belongs to no thread. */
#pragma once

#include "base/value.h"

#include <sixphase/zlib.h>
#define ZLIB_CONST
#include <zlib.h>

typedef struct {
    z_stream z;
    int format;
    int level;
    bool compresses;
    bool started;
    /* A whole stream, or gzip member, has been read or written. */
    bool at_end;
    /* How many more bytes may come out. */
    uint64_t allowed;
    /* The size of the whole input if that is known, or else 0. */
    size_t input_size;
    /* Why sx_codec_run failed. The text is static. */
    const char *reason;
} sx_codec;

typedef enum { SX_CODEC_MORE, SX_CODEC_FLUSH, SX_CODEC_LAST } sx_codec_mode;

/* Sets up a codec, without taking memory yet. */
six_status sx_codec_compress(sx_codec *codec, int32_t format, int32_t level);
six_status sx_codec_decompress(sx_codec *codec, int32_t format, uint64_t limit);

/* Consumes `input` (less than 4 GiB) and fills `room`, setting `*size` from its capacity to the
 * count. Returns SIX_FULL if it needs more room, and SIX_OK once it has done all that `mode` asks.
 */
six_status sx_codec_run(sx_codec *codec, six_slice *input, sx_codec_mode mode, char *room,
                        size_t *size);

void sx_codec_free(sx_codec *codec);
