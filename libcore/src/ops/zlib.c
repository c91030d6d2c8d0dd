/* Compressing and decompressing, in one call and as streams. */
#include "ops/codec.h"
#include "ops/pump.h"
#include "pool/request.h"

enum {
    /* The most that goes in or out between two checks for cancellation. */
    STEP_SIZE = 1 << 20,
    /* These take about as long as a trip to the pool. */
    BRIEF_COMPRESS_SIZE = 2048,
    BRIEF_DECOMPRESS_SIZE = 4096,
    BRIEF_INFLATED_SIZE = 16 * 1024,
    MAX_RATIO = 1032
};

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static size_t guess_output_size(const sx_codec *codec, six_slice input) {
    if (codec->compresses) {
        /* Pages that stay untouched cost nothing. */
        return input.size + input.size / 64 + 64;
    }
    size_t guess = input.size * 4;
    if (codec->format == SIX_ZLIB_GZIP && input.size >= 4) {
        const uint8_t *end = (const uint8_t *)input.data + input.size;
        size_t stated = end[-4] | end[-3] << 8 | end[-2] << 16 | (size_t)end[-1] << 24;
        guess = smaller(stated, input.size * MAX_RATIO);
    }
    /* zlib's fast path needs this much room. */
    return smaller(guess, codec->allowed) + 512;
}

static six_status transform(sx_request *request, sx_codec *codec) {
    six_slice left = request->given.data;
    uint64_t *filled = &request->result.bits;
    size_t capacity = guess_output_size(codec, left);
    char *room = sx_request_reserve(request, capacity);
    while (room && !sx_job_cancelled(&request->job)) {
        six_slice part = {left.data, smaller(left.size, STEP_SIZE)};
        bool last = part.size == left.size;
        size_t size = smaller(capacity - *filled, STEP_SIZE);
        six_status status =
            sx_codec_run(codec, &part, last ? SX_CODEC_LAST : SX_CODEC_MORE, room + *filled, &size);
        left = (six_slice){part.data, left.size - (size_t)(part.data - left.data)};
        *filled += size;
        if (status < 0 || (status == SIX_OK && last)) {
            return sx_request_fail(request, status, codec->reason);
        }
        if (*filled == capacity) {
            capacity += smaller(capacity * 3, codec->allowed) + 1;
            room = sx_request_reserve(request, capacity);
        }
    }
    return room ? SIX_ECANCELED : SIX_ENOMEM;
}

static six_status run(sx_request *request, sx_codec *codec) {
    codec->input_size = request->given.data.size;
    six_status status = transform(request, codec);
    sx_codec_free(codec);
    return status;
}

static six_status compress_all(sx_request *request) {
    const uint64_t *numbers = request->given.numbers;
    sx_codec codec;
    sx_codec_compress(&codec, (int32_t)numbers[0], (int32_t)numbers[1]);
    return run(request, &codec);
}

static six_status decompress_all(sx_request *request) {
    const sx_arguments *given = &request->given;
    bool is_trial = given->brief && given->numbers[1] > BRIEF_INFLATED_SIZE;
    sx_codec codec;
    sx_codec_decompress(&codec, (int32_t)given->numbers[0],
                        is_trial ? BRIEF_INFLATED_SIZE : given->numbers[1]);
    request->result.bits = 0;
    six_status status = run(request, &codec);
    return is_trial && status == SIX_ELIMIT ? sx_request_fail(request, SIX_EAGAIN, NULL) : status;
}

static const char *const format_names[] = {"gzip data", "deflate data", "raw deflate data"};

six_status six_zlib_compress(six_loop *loop, int32_t format, int32_t level, const void *data,
                             size_t size, bool lent, six_callback done, uintptr_t user,
                             six_release release, six_job *out) {
    static const sx_request_kind kind = {
        .lane = SIX_LANE_CPU, .operation = "make", .work = compress_all};
    sx_codec codec;
    SX_TRY(sx_codec_compress(&codec, format, level));
    sx_arguments given = {.name = format_names[format],
                          .data = {data, size},
                          .lent = lent,
                          .numbers = {(uint64_t)format, (uint64_t)level},
                          .brief = size <= BRIEF_COMPRESS_SIZE};
    return sx_request_start(loop, &kind, &given, (sx_callback){done, user, release}, out);
}

six_status six_zlib_decompress(six_loop *loop, int32_t format, uint64_t limit, const void *data,
                               size_t size, bool lent, six_callback done, uintptr_t user,
                               six_release release, six_job *out) {
    static const sx_request_kind kind = {
        .lane = SIX_LANE_CPU, .operation = "decompress", .work = decompress_all};
    sx_codec codec;
    SX_TRY(sx_codec_decompress(&codec, format, limit));
    sx_arguments given = {.name = format_names[format],
                          .data = {data, size},
                          .lent = lent,
                          .numbers = {(uint64_t)format, limit},
                          .brief = size <= BRIEF_DECOMPRESS_SIZE};
    return sx_request_start(loop, &kind, &given, (sx_callback){done, user, release}, out);
}

typedef struct {
    sx_pump pump;
    sx_codec codec;
} codec_stream;

static six_status codec_step(sx_pump *pump) {
    sx_codec *codec = &((codec_stream *)pump)->codec;
    sx_codec_mode mode = pump->last ? SX_CODEC_LAST : pump->flush ? SX_CODEC_FLUSH : SX_CODEC_MORE;
    six_slice input = sx_bytes_slice(&pump->input);
    pump->output_size = SX_PUMP_SIZE;
    six_status status = sx_codec_run(codec, &input, mode, pump->output, &pump->output_size);
    pump->input.start = pump->input.end - input.size;
    pump->reason = codec->reason;
    pump->more = status == SIX_FULL;
    pump->flush = pump->flush && pump->more;
    pump->done = pump->last && status == SIX_OK;
    return status;
}

static void free_codec(sx_pump *pump) { sx_codec_free(&((codec_stream *)pump)->codec); }

#define CODEC_KIND(verb) \
    {.lane = SIX_LANE_CPU, \
     .operation = (verb), \
     .reads = true, \
     .writes = true, \
     .step = codec_step, \
     .clean_up = free_codec}

static const sx_pump_kind compressor_kind = CODEC_KIND("make");
static const sx_pump_kind decompressor_kind = CODEC_KIND("decompress");

static six_status new_stream(six_loop *loop, const sx_codec *codec, six_stream **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out) {
        return SIX_EINVAL;
    }
    codec_stream *self =
        sx_pump_new(loop, codec->compresses ? &compressor_kind : &decompressor_kind, sizeof *self);
    if (!self) {
        return SIX_ENOMEM;
    }
    self->codec = *codec;
    self->pump.subject = format_names[codec->format];
    six_object_retain(self);
    *out = &self->pump.stream;
    return SIX_OK;
}

six_status six_zlib_compress_stream(six_loop *loop, int32_t format, int32_t level,
                                    six_stream **out) {
    sx_codec codec;
    SX_TRY(sx_codec_compress(&codec, format, level));
    return new_stream(loop, &codec, out);
}

six_status six_zlib_decompress_stream(six_loop *loop, int32_t format, uint64_t limit,
                                      six_stream **out) {
    sx_codec codec;
    SX_TRY(sx_codec_decompress(&codec, format, limit));
    return new_stream(loop, &codec, out);
}

six_status six_zlib_flush(six_stream *stream) {
    SX_ENTER(stream, &sx_stream_class);
    sx_pump *pump = sx_pump_of(stream);
    if (!pump || pump->kind != &compressor_kind) {
        return SIX_EINVAL;
    }
    sx_pump_flush(pump);
    return SIX_OK;
}
