/* One direction of one zlib format. */
#include "ops/codec.h"

#include "base/object.h"

enum { DEFAULT_MEMORY_LEVEL = 8, MIN_WINDOW_BITS = 9, GZIP_WRAPPER = 16, LOOKAHEAD = 262 };
enum { GZIP_FIRST_BYTE = 0x1f };

six_status sx_codec_decompress(sx_codec *codec, int32_t format, uint64_t limit) {
    *codec = (sx_codec){.format = format, .allowed = limit};
    return format >= SIX_ZLIB_GZIP && format <= SIX_ZLIB_RAW ? SIX_OK : SIX_EINVAL;
}

six_status sx_codec_compress(sx_codec *codec, int32_t format, int32_t level) {
    SX_TRY(sx_codec_decompress(codec, format, UINT64_MAX));
    codec->compresses = true;
    codec->level = level;
    return level >= -1 && level <= 9 ? SIX_OK : SIX_ERANGE;
}

static six_status start(sx_codec *codec) {
    /* Setting up 256 KiB of tables takes longer than compressing a small input, so they are cut to
     * fit. The deflate format shows the window in its first byte, which readers expect as 0x78. */
    int bits = codec->input_size ? MIN_WINDOW_BITS : MAX_WBITS;
    while (bits < MAX_WBITS && (size_t)1 << bits < codec->input_size + LOOKAHEAD) {
        bits++;
    }
    int memory = bits - 6 < DEFAULT_MEMORY_LEVEL ? bits - 6 : DEFAULT_MEMORY_LEVEL;
    bits = codec->compresses && codec->format != SIX_ZLIB_DEFLATE ? bits : MAX_WBITS;
    bits = codec->format == SIX_ZLIB_RAW    ? -bits
           : codec->format == SIX_ZLIB_GZIP ? bits + GZIP_WRAPPER
                                            : bits;
    int result = codec->compresses ? deflateInit2(&codec->z, codec->level, Z_DEFLATED, bits, memory,
                                                  Z_DEFAULT_STRATEGY)
                                   : inflateInit2(&codec->z, bits);
    codec->started = result == Z_OK;
    return codec->started ? SIX_OK : SIX_ENOMEM;
}

static six_status fail(sx_codec *codec, six_status status, const char *reason) {
    codec->reason = reason;
    return status;
}

static six_status run_deflate(sx_codec *codec, sx_codec_mode mode) {
    static const int flushes[] = {Z_NO_FLUSH, Z_SYNC_FLUSH, Z_FINISH};
    codec->at_end = deflate(&codec->z, flushes[mode]) == Z_STREAM_END;
    return codec->at_end || codec->z.avail_out ? SIX_OK : SIX_FULL;
}

/* Deals with input that follows the end: zeros that pad a gzip member, or the next member. */
static six_status pass_end(sx_codec *codec) {
    z_stream *z = &codec->z;
    bool is_gzip = codec->format == SIX_ZLIB_GZIP;
    for (; is_gzip && z->avail_in && !*z->next_in; z->avail_in--) {
        z->next_in++;
    }
    if (z->avail_in && (!is_gzip || *z->next_in != GZIP_FIRST_BYTE)) {
        return fail(codec, SIX_ECORRUPT, "more data follows the end");
    }
    if (z->avail_in) {
        codec->at_end = false;
        inflateReset(z);
    }
    return SIX_OK;
}

static six_status run_inflate(sx_codec *codec, sx_codec_mode mode) {
    z_stream *z = &codec->z;
    for (;;) {
        SX_TRY(codec->at_end ? pass_end(codec) : SIX_OK);
        if (codec->at_end) {
            return SIX_OK;
        }
        int result = inflate(z, Z_NO_FLUSH);
        if (result == Z_STREAM_END) {
            codec->at_end = true;
        } else if (result == Z_MEM_ERROR) {
            return SIX_ENOMEM;
        } else if (result != Z_OK && result != Z_BUF_ERROR) {
            return fail(codec, SIX_ECORRUPT, result == Z_NEED_DICT ? "needs a dictionary" : z->msg);
        } else if (!z->avail_out) {
            return SIX_FULL;
        } else {
            return mode == SX_CODEC_LAST ? SIX_ETRUNCATED : SIX_OK;
        }
    }
}

six_status sx_codec_run(sx_codec *codec, six_slice *input, sx_codec_mode mode, char *room,
                        size_t *size) {
    z_stream *z = &codec->z;
    /* One byte past the limit proves that it is passed. */
    size_t capacity = *size > codec->allowed ? codec->allowed + 1 : *size;
    *size = 0;
    SX_TRY(codec->started ? SIX_OK : start(codec));
    z->next_in = (const Bytef *)input->data;
    z->avail_in = (uInt)input->size;
    z->next_out = (Bytef *)room;
    z->avail_out = (uInt)capacity;
    six_status status = codec->compresses ? run_deflate(codec, mode) : run_inflate(codec, mode);
    *input = (six_slice){(const char *)z->next_in, z->avail_in};
    *size = capacity - z->avail_out;
    if (*size > codec->allowed) {
        return fail(codec, SIX_ELIMIT, "the data inflates to more than the limit");
    }
    codec->allowed -= *size;
    return status;
}

void sx_codec_free(sx_codec *codec) {
    if (codec->started) {
        (codec->compresses ? deflateEnd : inflateEnd)(&codec->z);
        codec->started = false;
    }
}
