/* Compressing responses. What a handler writes in one turn is compressed and flushed in the next.
 */
#include "http/gzip.h"

#include "ops/codec.h"
#include "pool/job.h"

#include <stdlib.h>

/* Up to INLINE_SIZE takes the loop less time than a busy pool might make it wait. */
enum { INLINE_SIZE = 16 * 1024, STEP_SIZE = 256 * 1024, MAX_TAG_SIZE = 256 };

typedef struct sx_gzip {
    sx_exchange *exchange;
    /* The protocol's. */
    const sx_wire *wire;
    sx_bytes waiting;
    bool ended;
    sx_headers trailers;
    uint64_t sent;
    /* While the job is busy, its thread may read `taken` and `step`, and write the last two. */
    sx_job job;
    sx_bytes taken;
    six_slice step;
    sx_codec_mode mode;
    sx_codec codec;
    sx_bytes output;
} sx_gzip;

static six_status pack(sx_codec *codec, six_slice input, sx_codec_mode mode, sx_bytes *output) {
    six_status status = SIX_FULL;
    while (status == SIX_FULL) {
        size_t size = input.size / 2 + SX_BLOCK_SIZE;
        char *room = sx_bytes_reserve(output, NULL, size);
        if (!room) {
            return SIX_ENOMEM;
        }
        status = sx_codec_run(codec, &input, mode, room, &size);
        output->end += size;
    }
    return status;
}

static six_status work(sx_job *job) {
    sx_gzip *gzip = SX_CONTAINER(job, sx_gzip, job);
    return pack(&gzip->codec, gzip->step, gzip->mode, &gzip->output);
}

static size_t unpacked(const sx_gzip *gzip) {
    return sx_bytes_size(&gzip->waiting) + sx_bytes_size(&gzip->taken);
}

static void pass_on(sx_gzip *gzip, six_status status) {
    sx_exchange *exchange = gzip->exchange;
    if (exchange->response_state != SX_RESPONSE_STREAMING) {
        return;
    }
    if (status < 0) {
        sx_refuse(exchange, 500, status);
        return;
    }
    six_slice output = sx_bytes_slice(&gzip->output);
    if (output.size) {
        gzip->sent += output.size;
        gzip->wire->data(exchange, output.data, output.size);
    }
    sx_bytes_clear(&gzip->output, NULL);
    sx_bytes_consume(&gzip->taken, NULL, gzip->step.size);
    if (gzip->mode == SX_CODEC_LAST) {
        sx_codec_free(&gzip->codec);
        exchange->sent = gzip->sent;
        sx_response_over(exchange);
        gzip->wire->end(exchange, &gzip->trailers);
    } else if (unpacked(gzip) || gzip->ended) {
        sx_exchange_wake(exchange);
    }
}

static void finish(sx_job *job) {
    sx_gzip *gzip = SX_CONTAINER(job, sx_gzip, job);
    sx_exchange *exchange = gzip->exchange;
    pass_on(gzip, job->status);
    /* The wake holds it, so the job's reference is not the last. */
    sx_exchange_wake(exchange);
    exchange->refs--;
    sx_handle_unhold(&exchange->server->server.handle);
}

static six_status submit(sx_gzip *gzip) {
    sx_exchange *exchange = gzip->exchange;
    SX_TRY(sx_job_adopt(sx_loop_of(exchange->server), &gzip->job));
    six_status status = sx_job_submit(&gzip->job, false);
    if (status < 0) {
        sx_job_end(&gzip->job, status);
    }
    exchange->refs++;
    sx_handle_hold(&exchange->server->server.handle);
    return SIX_OK;
}

void sx_gzip_run(sx_exchange *exchange) {
    sx_gzip *gzip = exchange->gzip;
    if (sx_job_busy(&gzip->job) || exchange->response_state != SX_RESPONSE_STREAMING ||
        (!unpacked(gzip) && !gzip->ended)) {
        return;
    }
    if (!gzip->taken.data) {
        gzip->taken = sx_bytes_take(&gzip->waiting);
    }
    gzip->step = sx_bytes_slice(&gzip->taken);
    gzip->step.size = gzip->step.size < STEP_SIZE ? gzip->step.size : STEP_SIZE;
    gzip->mode = gzip->ended && gzip->step.size == unpacked(gzip) ? SX_CODEC_LAST : SX_CODEC_FLUSH;
    if (gzip->step.size <= INLINE_SIZE) {
        pass_on(gzip, work(&gzip->job));
        return;
    }
    six_status status = submit(gzip);
    if (status < 0) {
        pass_on(gzip, status);
    }
}

void sx_gzip_end(sx_exchange *exchange, const sx_headers *trailers) {
    sx_gzip *gzip = exchange->gzip;
    if (trailers && trailers->count) {
        six_header *items = malloc(trailers->count * sizeof *items + trailers->size);
        if (!items) {
            sx_refuse(exchange, 500, SIX_ENOMEM);
            return;
        }
        char *room = (char *)(items + trailers->count);
        for (size_t i = 0; i < trailers->count; i++) {
            items[i].name = sx_copy_text(&room, trailers->items[i].name);
            items[i].value = sx_copy_text(&room, trailers->items[i].value);
        }
        gzip->trailers = *trailers;
        gzip->trailers.items = items;
    }
    gzip->ended = true;
    sx_exchange_wake(exchange);
}

void sx_gzip_free(sx_exchange *exchange) {
    sx_gzip *gzip = exchange->gzip;
    sx_codec_free(&gzip->codec);
    sx_bytes_clear(&gzip->waiting, NULL);
    sx_bytes_clear(&gzip->taken, NULL);
    sx_bytes_clear(&gzip->output, NULL);
    free((void *)gzip->trailers.items);
    free(gzip);
}

static void take_data(sx_exchange *exchange, const char *data, size_t size) {
    if (sx_bytes_append(&exchange->gzip->waiting, NULL, data, size) < 0) {
        sx_stream_fail(exchange->connection->base.stream, SIX_ENOMEM, "write");
    }
    sx_exchange_wake(exchange);
}

static void cut(sx_exchange *exchange) { exchange->gzip->wire->cut(exchange); }

static size_t queued(sx_exchange *exchange) {
    return unpacked(exchange->gzip) + exchange->gzip->wire->queued(exchange);
}

static void want_body(sx_exchange *exchange) { exchange->gzip->wire->want_body(exchange); }

/* It is put in place after the head has gone, and sx_gzip_end stands for `end`. */
static const sx_wire gzip_wire = {
    .data = take_data, .cut = cut, .queued = queued, .want_body = want_body};

/* Whether the response is one that a client which accepts gzip gets compressed. */
static bool is_eligible(const sx_exchange *exchange, const sx_headers *headers) {
    uint64_t least = sx_http_setting(exchange->server, SIX_HTTP_MIN_GZIP_BYTES);
    return exchange->status != 204 && exchange->status != 205 && exchange->status != 206 &&
           exchange->length != 0 && (exchange->length < 0 || (uint64_t)exchange->length >= least) &&
           sx_is_compressible(sx_response_field(headers, SX_SLICE("content-type"))) &&
           !sx_response_field(headers, SX_SLICE("content-encoding")).data &&
           !sx_response_field(headers, SX_SLICE("content-range")).data &&
           !sx_response_lists(headers, SX_SLICE("cache-control"), SX_SLICE("no-transform"));
}

/* Returns the weak form of the head's ETag in `room`. It is empty for one that is too long. */
static six_slice weak_tag(const sx_headers *headers, char room[static MAX_TAG_SIZE + 2]) {
    six_slice tag = sx_response_field(headers, SX_SLICE("etag"));
    if (!tag.size || tag.size > MAX_TAG_SIZE) {
        return SX_SLICE("");
    }
    bool is_weak = tag.size > 2 && memcmp(tag.data, "W/", 2) == 0;
    return is_weak ? tag : (six_slice){room, (size_t)(sx_put(SX_PUT(room, "W/"), tag) - room)};
}

/* A 304 repeats the tag of the response that the client holds. */
static bool confirms_compressed(const sx_exchange *exchange, six_slice tag) {
    six_slice known = sx_request_field(exchange, SX_SLICE("if-none-match"));
    return tag.size && known.size && memmem(known.data, known.size, tag.data, tag.size);
}

static void set_level(sx_codec *codec, const sx_exchange *exchange) {
    uint64_t level = sx_http_setting(exchange->server, SIX_HTTP_GZIP_LEVEL);
    sx_codec_compress(codec, SIX_ZLIB_GZIP, (int32_t)level);
    codec->input_size = exchange->length > 0 ? (size_t)exchange->length : 0;
}

/* The wire frames by the exchange's length, while the handler is held to the one that it gave. */
static void send_head(sx_exchange *exchange, const sx_headers *headers, int64_t length) {
    int64_t declared = exchange->length;
    exchange->length = length;
    sx_wire_head(exchange, headers);
    exchange->length = declared;
}

static six_status send_small(sx_exchange *exchange, const sx_headers *headers, six_slice body) {
    sx_codec codec;
    sx_bytes output = {0};
    set_level(&codec, exchange);
    six_status status = pack(&codec, body, SX_CODEC_LAST, &output);
    sx_codec_free(&codec);
    if (status == SIX_OK) {
        exchange->sent = sx_bytes_size(&output);
        send_head(exchange, headers, (int64_t)exchange->sent);
        exchange->wire->data(exchange, output.data, exchange->sent);
    }
    sx_bytes_clear(&output, NULL);
    return status;
}

static six_status begin_stream(sx_exchange *exchange, const sx_headers *headers) {
    sx_gzip *gzip = calloc(1, sizeof *gzip);
    if (!gzip) {
        return SIX_ENOMEM;
    }
    gzip->exchange = exchange;
    gzip->wire = exchange->wire;
    sx_job_init(&gzip->job, SIX_LANE_CPU, work, finish);
    set_level(&gzip->codec, exchange);
    send_head(exchange, headers, -1);
    exchange->gzip = gzip;
    exchange->wire = &gzip_wire;
    return SIX_OK;
}

bool sx_gzip_head(sx_exchange *exchange, const sx_headers *headers, const six_slice *whole) {
    char room[MAX_TAG_SIZE + 2];
    six_slice tag = weak_tag(headers, room);
    bool is_304 = exchange->status == 304;
    bool varies = exchange->request &&
                  (is_304 ? confirms_compressed(exchange, tag) : is_eligible(exchange, headers));
    sx_draft draft;
    if (!varies || sx_draft_init(&draft, headers) < 0) {
        sx_wire_head(exchange, headers);
        return false;
    }
    if (!sx_response_lists(headers, SX_SLICE("vary"), SX_SLICE("accept-encoding"))) {
        sx_draft_add(&draft, SX_SLICE("vary"), SX_SLICE("accept-encoding"));
    }
    bool accepted = sx_accepts_coding(sx_request_field(exchange, SX_SLICE("accept-encoding")),
                                      SX_SLICE("gzip"));
    if (accepted) {
        sx_draft_remove(&draft, SX_SLICE("accept-ranges"));
        sx_draft_remove(&draft, SX_SLICE("etag"));
        if (tag.size) {
            sx_draft_add(&draft, SX_SLICE("etag"), tag);
        }
        if (!is_304) {
            sx_draft_add(&draft, SX_SLICE("content-encoding"), SX_SLICE("gzip"));
        }
    }
    bool is_sent = false;
    six_status status = SIX_OK;
    if (!accepted || exchange->bodiless) {
        send_head(exchange, &draft.headers, accepted ? -1 : exchange->length);
    } else if (whole && whole->size <= INLINE_SIZE) {
        status = send_small(exchange, &draft.headers, *whole);
        is_sent = status == SIX_OK;
    } else {
        status = begin_stream(exchange, &draft.headers);
    }
    if (status < 0) {
        sx_wire_head(exchange, headers);
    }
    sx_draft_free(&draft);
    return is_sent;
}
