/* Turning responses into HTTP/2 frames. */
#include "http/h2.h"

#include <stdlib.h>

enum { FRAME_HEAD_SIZE = 9, FEW_FIELDS = 32, OWN_FIELDS = 3 };

/* Trailers wait, copied, until the body has gone. */
typedef struct sx_h2_trailers {
    size_t count;
    nghttp2_nv fields[];
} sx_h2_trailers;

static sx_h2 *h2_of(const sx_exchange *exchange) { return exchange->connection->h2; }

static nghttp2_nv field(six_slice name, six_slice value) {
    return (nghttp2_nv){(uint8_t *)name.data, (uint8_t *)value.data, name.size, value.size,
                        NGHTTP2_NV_FLAG_NONE};
}

/* RFC 9113, 8.2.2: a client must reject a response that has one of these. */
static bool is_for_one_hop(const six_header *header) {
    six_slice name = header->name;
    return SX_IS_WORD(name, "connection") || SX_IS_WORD(name, "keep-alive") ||
           SX_IS_WORD(name, "proxy-connection") || SX_IS_WORD(name, "upgrade") ||
           SX_IS_WORD(name, "te") || sx_is_framing(header);
}

/* nghttp2 lowers the case of names as it copies them. */
static size_t add_fields(nghttp2_nv *fields, const sx_headers *headers) {
    size_t count = 0;
    for (size_t i = 0; headers && i < headers->count; i++) {
        if (!is_for_one_hop(&headers->items[i])) {
            fields[count++] = field(headers->items[i].name, sx_trim(headers->items[i].value));
        }
    }
    return count;
}

static void cut(sx_exchange *exchange) {
    sx_h2 *h2 = h2_of(exchange);
    sx_h2_must_send(h2, nghttp2_submit_rst_stream(h2->session, NGHTTP2_FLAG_NONE, exchange->h2.id,
                                                  NGHTTP2_INTERNAL_ERROR));
    sx_h2_send_soon(h2);
}

static ssize_t size_next_frame(nghttp2_session *session, int32_t id, uint8_t *buffer, size_t room,
                               uint32_t *flags, nghttp2_data_source *source, void *context) {
    (void)buffer, (void)source;
    sx_exchange *exchange = sx_h2_exchange(context, id);
    size_t size = sx_bytes_size(&exchange->output);
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (size > room || !exchange->h2.ended) {
        exchange->h2.deferred = size == 0;
        return size ? (ssize_t)(size < room ? size : room) : NGHTTP2_ERR_DEFERRED;
    }
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    const sx_h2_trailers *trailers = exchange->h2.trailers;
    if (trailers) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (nghttp2_submit_trailer(session, id, trailers->fields, trailers->count) < 0) {
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        }
    }
    return (ssize_t)size;
}

static int send_data_frame(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *head,
                           size_t size, nghttp2_data_source *source, void *context) {
    (void)session, (void)source;
    sx_h2 *h2 = context;
    six_stream *stream = sx_h2_stream(h2);
    sx_blocks *blocks = &sx_loop_of(stream)->blocks;
    sx_exchange *exchange = sx_h2_exchange(h2, frame->hd.stream_id);
    char *room = sx_bytes_reserve(&stream->output, blocks, FRAME_HEAD_SIZE + size);
    if (!room) {
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
    sx_put(sx_put(room, (six_slice){(const char *)head, FRAME_HEAD_SIZE}),
           (six_slice){sx_bytes_slice(&exchange->output).data, size});
    stream->output.end += FRAME_HEAD_SIZE + size;
    sx_bytes_consume(&exchange->output, blocks, size);
    exchange->h2.write_deadline = 0;
    h2->has_sent_data |= size > 0;
    if (sx_exchange_awaits_room(exchange) && sx_bytes_size(&exchange->output) < SX_HIGH_WATER) {
        sx_exchange_wake(exchange);
    }
    return sx_stream_queued(stream) < SX_HIGH_WATER ? 0 : NGHTTP2_ERR_PAUSE;
}

static int on_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    sx_h2 *h2 = context;
    uint8_t type = frame->hd.type;
    /* A ping would overtake the warning, and its answer is to show that the warning has arrived. */
    if (type == NGHTTP2_GOAWAY && h2->phase == SX_H2_WARNED) {
        sx_h2_must_send(h2, nghttp2_submit_ping(session, NGHTTP2_FLAG_NONE, NULL));
    }
    bool ends = (type == NGHTTP2_DATA || type == NGHTTP2_HEADERS) &&
                frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    const sx_exchange *exchange = ends ? sx_h2_exchange(h2, frame->hd.stream_id) : NULL;
    /* An unread body is otherwise taken and dropped, since some clients lose the response to this.
     */
    if (exchange && !exchange->h2.client_ended && (exchange->fault || exchange->expects_continue)) {
        sx_h2_must_send(h2, nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE,
                                                      frame->hd.stream_id, NGHTTP2_NO_ERROR));
    }
    return 0;
}

static int on_not_sent(nghttp2_session *session, const nghttp2_frame *frame, int reason,
                       void *context) {
    sx_h2 *h2 = context;
    if (frame->hd.type == NGHTTP2_HEADERS && reason != NGHTTP2_ERR_STREAM_CLOSING &&
        sx_h2_exchange(h2, frame->hd.stream_id)) {
        sx_h2_must_send(h2, nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE,
                                                      frame->hd.stream_id, NGHTTP2_INTERNAL_ERROR));
    }
    return 0;
}

void sx_h2_set_writer(nghttp2_session_callbacks *callbacks) {
    nghttp2_session_callbacks_set_send_data_callback(callbacks, send_data_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks, on_not_sent);
}

static six_slice number_text(char *room, uint64_t number) {
    return (six_slice){room, (size_t)(sx_put_number(room, number, 10) - room)};
}

static void submit_head(sx_exchange *exchange, int32_t status, const sx_headers *headers) {
    sx_h2 *h2 = h2_of(exchange);
    nghttp2_nv few[FEW_FIELDS];
    size_t most = OWN_FIELDS + (headers ? headers->count : 0);
    nghttp2_nv *fields = most <= FEW_FIELDS ? few : malloc(most * sizeof *fields);
    if (!fields) {
        cut(exchange);
        return;
    }
    char status_text[SX_NUMBER_SIZE];
    char length_text[SX_NUMBER_SIZE];
    fields[0] = field(SX_SLICE(":status"), number_text(status_text, (uint64_t)status));
    size_t count = 1 + add_fields(fields + 1, headers);
    int result;
    if (status < 200) {
        result = nghttp2_submit_headers(h2->session, NGHTTP2_FLAG_NONE, exchange->h2.id, NULL,
                                        fields, count, NULL);
    } else {
        if (!headers || !headers->has_date) {
            fields[count++] = field(SX_SLICE("date"), sx_date_now(&exchange->server->date));
        }
        if (exchange->length >= 0) {
            fields[count++] = field(SX_SLICE("content-length"),
                                    number_text(length_text, (uint64_t)exchange->length));
        }
        result =
            nghttp2_submit_response(h2->session, exchange->h2.id, fields, count,
                                    &(nghttp2_data_provider){.read_callback = size_next_frame});
    }
    if (result < 0) {
        cut(exchange);
    }
    if (fields != few) {
        free(fields);
    }
    sx_h2_send_soon(h2);
}

static void write_interim(sx_exchange *exchange, int32_t status, const sx_headers *headers) {
    exchange->expects_continue &= status != 100;
    submit_head(exchange, status, headers);
}

static void write_head(sx_exchange *exchange, const sx_headers *headers) {
    submit_head(exchange, exchange->status, headers);
}

static void resume(sx_exchange *exchange) {
    sx_h2 *h2 = h2_of(exchange);
    if (exchange->h2.deferred) {
        exchange->h2.deferred = false;
        sx_h2_must_send(h2, nghttp2_session_resume_data(h2->session, exchange->h2.id));
    }
    sx_h2_send_soon(h2);
}

static void write_data(sx_exchange *exchange, const char *data, size_t size) {
    if (sx_bytes_append(&exchange->output, &sx_loop_of(exchange->server)->blocks, data, size) < 0) {
        cut(exchange);
    }
    resume(exchange);
}

static sx_h2_trailers *copy_trailers(const sx_headers *headers) {
    sx_h2_trailers *trailers =
        malloc(sizeof *trailers + headers->count * sizeof(nghttp2_nv) + headers->size);
    if (trailers) {
        char *text = (char *)(trailers->fields + headers->count);
        trailers->count = add_fields(trailers->fields, headers);
        for (nghttp2_nv *next = trailers->fields; next < trailers->fields + trailers->count;
             next++) {
            six_slice name = sx_copy_text(&text, (six_slice){(char *)next->name, next->namelen});
            *next =
                field(name, sx_copy_text(&text, (six_slice){(char *)next->value, next->valuelen}));
        }
    }
    return trailers;
}

static void write_end(sx_exchange *exchange, const sx_headers *trailers) {
    if (trailers && trailers->count && !exchange->bodiless) {
        exchange->h2.trailers = copy_trailers(trailers);
        if (!exchange->h2.trailers) {
            cut(exchange);
        }
    }
    exchange->h2.ended = true;
    sx_h2_open_window(h2_of(exchange), exchange);
    resume(exchange);
}

static size_t queued(sx_exchange *exchange) { return sx_bytes_size(&exchange->output); }

static void want_body(sx_exchange *exchange) {
    if (exchange->expects_continue && exchange->response_state == SX_RESPONSE_NONE) {
        write_interim(exchange, 100, NULL);
    }
    sx_h2_open_window(h2_of(exchange), exchange);
}

const sx_wire sx_h2_wire = {.inform = write_interim,
                            .head = write_head,
                            .data = write_data,
                            .end = write_end,
                            .cut = cut,
                            .queued = queued,
                            .want_body = want_body};
