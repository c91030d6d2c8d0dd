/* Turning HTTP/2 frames into exchanges. nghttp2 has checked them against RFC 9113, section 8. */
#include "http/h2.h"
#include "http/patience.h"
#include "http/request.h"

#include <stdlib.h>

enum {
    /* What RFC 9113 adds to each field in the size of a list. */
    FIELD_OVERHEAD = 32,
    /* What each frame of a header block counts for, so that empty ones are not free. */
    FRAME_COST = 1024,
    /* Streams that end before their response cost a handler's work and escape the limit on streams.
     * A connection may have this many at once, and then one in each period. */
    RESET_BURST = 1000,
    RESET_PERIOD_MS = 30
};

static sx_blocks *blocks_of(const sx_h2 *h2) { return &sx_loop_of(sx_h2_server(h2))->blocks; }

static bool is_request(const nghttp2_frame *frame) {
    return frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

/* nghttp2 takes a stream that was skipped for one that has closed, and ignores its frames. */
static void check_order(sx_h2 *h2, int32_t id) {
    if (id > h2->skipped[0] && id < h2->skipped[1]) {
        sx_h2_must_send(h2, nghttp2_session_terminate_session(h2->session, NGHTTP2_PROTOCOL_ERROR));
    } else if (id > h2->newest_id) {
        if (id - h2->newest_id > 2) {
            h2->skipped[0] = h2->newest_id;
            h2->skipped[1] = id;
        }
        h2->newest_id = id;
    }
}

static int on_begin_frame(nghttp2_session *session, const nghttp2_frame_hd *frame, void *context) {
    (void)session;
    sx_h2 *h2 = context;
    if (frame->type == NGHTTP2_HEADERS) {
        check_order(h2, frame->stream_id);
        sx_bytes_clear(&h2->block.cookies, blocks_of(h2));
        h2->block = (sx_h2_block){.body_length = -1};
    } else if (frame->type != NGHTTP2_CONTINUATION) {
        return 0;
    }
    /* A block that is too large is still decoded, to keep the tables in step, but only so far. */
    h2->block.wire_size += frame->length + FRAME_COST;
    uint64_t most = 2 * sx_http_setting(sx_h2_server(h2), SIX_HTTP_MAX_HEAD_BYTES) + SX_HIGH_WATER;
    return h2->block.wire_size > most ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    sx_h2 *h2 = context;
    if (!is_request(frame)) {
        return 0;
    }
    sx_exchange *exchange = sx_exchange_new(h2->http, &sx_h2_wire);
    if (!exchange) {
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    const sx_http_server *server = exchange->server;
    exchange->h2.id = frame->hd.stream_id;
    exchange->h2.read_deadline =
        sx_timeout_from(server, sx_loop_of(server)->now, SIX_HTTP_HEAD_TIMEOUT_NS);
    sx_list_append(&h2->exchanges, &exchange->link);
    h2->exchange_count++;
    nghttp2_session_set_stream_user_data(session, exchange->h2.id, exchange);
    return 0;
}

static six_status add_field(sx_h2 *h2, sx_fields *fields, six_slice name, six_slice value) {
    SX_TRY(sx_fields_add_name(fields, blocks_of(h2), name.data, name.size));
    return sx_fields_add_value(fields, blocks_of(h2), value.data, value.size);
}

/* These come before all other fields, so they lie before them in the head's text. */
static six_status add_pseudo_field(sx_h2 *h2, sx_fields *head, six_slice name, six_slice value) {
    sx_h2_block *block = &h2->block;
    sx_span span = {(uint32_t)head->text.end, (uint32_t)value.size, true};
    if (SX_IS_WORD(name, ":method")) {
        block->method = span;
    } else if (SX_IS_WORD(name, ":path")) {
        block->path = span;
    } else if (SX_IS_WORD(name, ":authority")) {
        block->authority = span;
    }
    return sx_bytes_append(&head->text, blocks_of(h2), value.data, value.size);
}

static six_status add_request_field(sx_h2 *h2, sx_fields *head, six_slice name, six_slice value) {
    sx_h2_block *block = &h2->block;
    if (*name.data == ':') {
        return add_pseudo_field(h2, head, name, value);
    }
    /* RFC 9113, 8.2.3: a cookie may come in crumbs, and handlers must see it whole. */
    if (SX_IS_WORD(name, "cookie")) {
        SX_TRY(sx_bytes_append(&block->cookies, blocks_of(h2), "; ", block->cookies.data ? 2 : 0));
        return sx_bytes_append(&block->cookies, blocks_of(h2), value.data, value.size);
    }
    if (SX_IS_WORD(name, "content-length")) {
        block->body_length = strtoll(value.data, NULL, 10);
    }
    block->has_host |= SX_IS_WORD(name, "host");
    return add_field(h2, head, name, value);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name_data,
                     size_t name_size, const uint8_t *value_data, size_t value_size, uint8_t flags,
                     void *context) {
    (void)session, (void)flags;
    sx_h2 *h2 = context;
    sx_h2_block *block = &h2->block;
    sx_exchange *exchange = sx_h2_exchange(h2, frame->hd.stream_id);
    if (!exchange || block->refusal) {
        return 0;
    }
    six_slice name = {(const char *)name_data, name_size};
    six_slice value = {(const char *)value_data, value_size};
    sx_fields *fields = is_request(frame) ? &exchange->head : &exchange->trailer;
    block->size += name_size + value_size + FIELD_OVERHEAD;
    if (block->size > sx_http_setting(exchange->server, SIX_HTTP_MAX_HEAD_BYTES)) {
        block->refusal = SX_IS_WORD(name, ":path") ? 414 : 431;
    } else if ((is_request(frame) ? add_request_field : add_field)(h2, fields, name, value) < 0) {
        block->refusal = 503;
    } else if (fields->count > sx_http_setting(exchange->server, SIX_HTTP_MAX_FIELDS)) {
        block->refusal = 431;
    }
    return 0;
}

/* Without this, nghttp2 drops a field with a forbidden byte and serves the request. */
static int on_invalid_header(nghttp2_session *session, const nghttp2_frame *frame,
                             nghttp2_rcbuf *name, nghttp2_rcbuf *value, uint8_t flags,
                             void *context) {
    (void)session, (void)frame, (void)name, (void)value, (void)flags, (void)context;
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static six_slice text_at(const sx_fields *head, sx_span span) {
    return span.present ? (six_slice){head->text.data + span.start, span.size}
                        : (six_slice){NULL, 0};
}

static void put_last_first(six_value *fields, size_t count) {
    six_value last[2];
    memcpy(last, fields + 2 * (count - 1), sizeof last);
    memmove(fields + 2, fields, (count - 1) * sizeof last);
    memcpy(fields, last, sizeof last);
}

/* Handlers look for Host, and ASGI has it first. Its value is filled in from the authority. */
static uint16_t describe_request(sx_h2 *h2, sx_exchange *exchange, bool has_body) {
    const sx_h2_block *block = &h2->block;
    sx_fields *head = &exchange->head;
    if ((block->cookies.data &&
         add_field(h2, head, SX_SLICE("cookie"), sx_bytes_slice(&block->cookies)) < 0) ||
        (!block->has_host && add_field(h2, head, SX_SLICE("host"), SX_SLICE("")) < 0)) {
        return 503;
    }
    six_value *request = sx_fields_seal(head, blocks_of(h2), SX_REQUEST_VALUES);
    if (!request) {
        return 503;
    }
    if (!block->has_host) {
        put_last_first(request + SX_REQUEST_VALUES, head->count);
    }
    sx_request_line line = {.method = text_at(head, block->method),
                            .target =
                                text_at(head, block->path.present ? block->path : block->authority),
                            .authority = text_at(head, block->authority),
                            .body_length = has_body ? block->body_length : 0,
                            .version = 20};
    exchange->is_head_request = line.method.size == 4 && memcmp(line.method.data, "HEAD", 4) == 0;
    return sx_request_describe(exchange, request, &line);
}

static void end_block(sx_h2 *h2, sx_exchange *exchange, const nghttp2_frame *frame) {
    uint16_t refusal = h2->block.refusal;
    if (!refusal && is_request(frame)) {
        refusal = describe_request(h2, exchange, !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM));
    } else if (!refusal && exchange->trailer.count) {
        exchange->trailers = sx_fields_seal(&exchange->trailer, blocks_of(h2), 0);
        refusal = exchange->trailers ? 0 : 503;
    }
    exchange->h2.read_deadline = 0;
    exchange->h2.has_head = true;
    if (refusal) {
        sx_refuse(exchange, refusal, SIX_ECONNRESET);
    } else if (is_request(frame)) {
        sx_unlink(&exchange->link);
        sx_list_append(&h2->arrived, &exchange->link);
    }
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    (void)session;
    sx_h2 *h2 = context;
    uint8_t type = frame->hd.type;
    if (type == NGHTTP2_PING && frame->hd.flags & NGHTTP2_FLAG_ACK && h2->phase == SX_H2_WARNED) {
        sx_h2_say_last(h2);
    }
    sx_exchange *exchange = type == NGHTTP2_HEADERS || type == NGHTTP2_DATA
                                ? sx_h2_exchange(h2, frame->hd.stream_id)
                                : NULL;
    if (exchange && type == NGHTTP2_HEADERS) {
        end_block(h2, exchange, frame);
    }
    if (exchange && frame->hd.flags & NGHTTP2_FLAG_END_STREAM) {
        exchange->expects_continue = false;
        exchange->h2.client_ended = true;
        sx_body_end(exchange, SX_BODY_COMPLETE);
    }
    return 0;
}

void sx_h2_open_window(sx_h2 *h2, sx_exchange *exchange) {
    if (exchange->h2.withheld && !sx_body_is_full(exchange)) {
        sx_h2_must_send(h2, nghttp2_session_consume_stream(h2->session, exchange->h2.id,
                                                           exchange->h2.withheld));
        exchange->h2.withheld = 0;
        sx_h2_send_soon(h2);
    }
}

static int on_body(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *context) {
    (void)flags;
    sx_h2 *h2 = context;
    /* Only its own window holds a stream back, so a slow handler delays no other. */
    sx_h2_must_send(h2, nghttp2_session_consume_connection(session, size));
    sx_exchange *exchange = sx_h2_exchange(h2, id);
    if (!exchange) {
        return 0;
    }
    exchange->expects_continue = false;
    exchange->h2.withheld += (uint32_t)size;
    if (exchange->h2.read_deadline &&
        sx_body_earn_time(exchange->server, &exchange->h2.read_deadline, size)) {
        exchange->h2.overdue = false;
    }
    if (sx_body_add(exchange, (const char *)data, size) < 0) {
        sx_refuse(exchange, 503, SIX_ENOMEM);
    }
    sx_h2_open_window(h2, exchange);
    return 0;
}

static bool resets_too_often(sx_h2 *h2) {
    uint64_t now = sx_loop_of(sx_h2_server(h2))->now;
    h2->resets_repaid_at = (h2->resets_repaid_at > now ? h2->resets_repaid_at : now) +
                           RESET_PERIOD_MS * SX_MILLISECOND;
    return h2->resets_repaid_at - now > RESET_PERIOD_MS * SX_MILLISECOND * RESET_BURST;
}

static int on_stream_close(nghttp2_session *session, int32_t id, uint32_t code, void *context) {
    (void)code;
    sx_h2 *h2 = context;
    sx_exchange *exchange = sx_h2_exchange(h2, id);
    if (!exchange) {
        return 0;
    }
    if (exchange->response_state != SX_RESPONSE_OVER && resets_too_often(h2)) {
        sx_h2_must_send(h2, nghttp2_session_terminate_session(session, NGHTTP2_ENHANCE_YOUR_CALM));
    }
    nghttp2_session_set_stream_user_data(session, id, NULL);
    sx_h2_detach(h2, exchange);
    return 0;
}

void sx_h2_set_reader(nghttp2_session_callbacks *callbacks) {
    nghttp2_session_callbacks_set_on_begin_frame_callback(callbacks, on_begin_frame);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_invalid_header_callback2(callbacks, on_invalid_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_body);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
}
