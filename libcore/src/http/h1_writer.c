/* Turning responses into the bytes of HTTP/1.1. */
#include "http/h1.h"

/* More than a status line and the server's own fields can take. */
enum { HEAD_ROOM = 192 };

static sx_h1 *h1_of(const sx_exchange *exchange) { return (sx_h1 *)exchange->connection; }

static bool is_first(const sx_exchange *exchange) {
    return h1_of(exchange)->queue.next == &exchange->link;
}

static sx_bytes *output_of(sx_exchange *exchange) {
    return is_first(exchange) ? &sx_h1_stream(h1_of(exchange))->output : &exchange->output;
}

static bool is_11(const sx_exchange *exchange) {
    return !exchange->request || exchange->request[SIX_REQUEST_VERSION].bits == 11;
}

static char *reserve(sx_exchange *exchange, size_t size) {
    char *room = sx_bytes_reserve(output_of(exchange), &sx_loop_of(exchange->server)->blocks, size);
    if (!room) {
        sx_stream_fail(sx_h1_stream(h1_of(exchange)), SIX_ENOMEM, "write");
    }
    return room;
}

static void commit(sx_exchange *exchange, const char *end) {
    sx_bytes *output = output_of(exchange);
    output->end = (size_t)(end - output->data);
    sx_stream_want_drain(sx_h1_stream(h1_of(exchange)));
}

static size_t size_of(const sx_headers *headers) {
    return headers ? headers->size + headers->count * (sizeof ": \r\n" - 1) : 0;
}

static char *put_status(char *out, int32_t status) {
    if (status == 200) {
        return SX_PUT(out, "HTTP/1.1 200 OK\r\n");
    }
    out = SX_PUT(sx_put_number(SX_PUT(out, "HTTP/1.1 "), (uint64_t)status, 10), " ");
    return SX_PUT(sx_put(out, sx_reason(status)), "\r\n");
}

static char *put_headers(char *out, const sx_headers *headers) {
    for (size_t i = 0; headers && i < headers->count; i++) {
        const six_header *header = &headers->items[i];
        if (!headers->has_framing || !sx_is_framing(header)) {
            out = SX_PUT(sx_put(SX_PUT(sx_put(out, header->name), ": "), header->value), "\r\n");
        }
    }
    return out;
}

static void write_interim(sx_exchange *exchange, int32_t status, const sx_headers *headers) {
    char *out = is_11(exchange) ? reserve(exchange, HEAD_ROOM + size_of(headers)) : NULL;
    if (out) {
        commit(exchange, SX_PUT(put_headers(put_status(out, status), headers), "\r\n"));
    }
    if (status == 100) {
        exchange->expects_continue = false;
    }
    sx_h1_timeouts_update(h1_of(exchange));
}

/* A stopping server closes after the last request that it has seen any of, so that none is lost. */
static bool is_last_before_stop(const sx_exchange *exchange) {
    const sx_h1 *h1 = h1_of(exchange);
    return exchange->server->server.stopping && h1->queue.prev == &exchange->link &&
           h1->phase != SX_H1_HEAD && (!h1->unparsed.size || h1->incoming == exchange);
}

static bool opens_tunnel(const sx_exchange *exchange) {
    return exchange->h1.closes && exchange->status < 300 &&
           SX_IS_WORD(sx_slice_of(&exchange->request[SIX_REQUEST_METHOD]), "connect");
}

static void write_head(sx_exchange *exchange, const sx_headers *headers) {
    bool unknown_length = exchange->length < 0 && !exchange->bodiless;
    exchange->h1.unframed = (unknown_length && !is_11(exchange)) || opens_tunnel(exchange);
    exchange->h1.chunked = unknown_length && !exchange->h1.unframed;
    /* Without "100 Continue" the client may or may not send its body, and neither can be told from
     * the start of another request. */
    exchange->h1.closes |= headers->asks_to_close || exchange->h1.unframed ||
                           exchange->expects_continue || is_last_before_stop(exchange);
    exchange->expects_continue = false;
    char *out = reserve(exchange, HEAD_ROOM + size_of(headers));
    if (!out) {
        return;
    }
    out = put_status(out, exchange->status);
    if (!headers->has_date) {
        out = SX_PUT(sx_put(SX_PUT(out, "date: "), sx_date_now(&exchange->server->date)), "\r\n");
    }
    out = put_headers(out, headers);
    if (exchange->h1.chunked) {
        out = SX_PUT(out, "transfer-encoding: chunked\r\n");
    } else if (exchange->length >= 0 && !exchange->h1.unframed) {
        out = SX_PUT(sx_put_number(SX_PUT(out, "content-length: "), (uint64_t)exchange->length, 10),
                     "\r\n");
    }
    if (exchange->h1.closes) {
        out = SX_PUT(out, "connection: close\r\n");
    } else if (!is_11(exchange)) {
        out = SX_PUT(out, "connection: keep-alive\r\n");
    }
    commit(exchange, SX_PUT(out, "\r\n"));
}

static void write_bytes(sx_exchange *exchange, const char *data, size_t size) {
    six_stream *stream = sx_h1_stream(h1_of(exchange));
    if (is_first(exchange)) {
        sx_stream_write(stream, data, size);
        sx_stream_want_drain(stream);
    } else if (sx_bytes_append(&exchange->output, &sx_loop_of(stream)->blocks, data, size) < 0) {
        sx_stream_fail(stream, SIX_ENOMEM, "write");
    }
}

static void write_data(sx_exchange *exchange, const char *data, size_t size) {
    char *out = exchange->h1.chunked ? reserve(exchange, SX_NUMBER_SIZE + 2) : NULL;
    if (out) {
        commit(exchange, SX_PUT(sx_put_number(out, size, 16), "\r\n"));
    }
    write_bytes(exchange, data, size);
    out = out ? reserve(exchange, 2) : NULL;
    if (out) {
        commit(exchange, SX_PUT(out, "\r\n"));
    }
}

static ptrdiff_t write_file(sx_exchange *exchange, int fd, uint64_t offset, size_t size) {
    six_stream *stream = sx_h1_stream(h1_of(exchange));
    if (!is_first(exchange) || exchange->h1.chunked || !stream->transport->send_file) {
        return -1;
    }
    sx_stream_want_drain(stream);
    return (ptrdiff_t)sx_stream_send_file(stream, fd, offset, size);
}

static void write_end(sx_exchange *exchange, const sx_headers *trailers) {
    char *out =
        exchange->h1.chunked ? reserve(exchange, sizeof "0\r\n\r\n" + size_of(trailers)) : NULL;
    if (out) {
        commit(exchange, SX_PUT(put_headers(SX_PUT(out, "0\r\n"), trailers), "\r\n"));
    }
    sx_h1_advance(h1_of(exchange));
}

static void cut(sx_exchange *exchange) {
    exchange->h1.closes = true;
    exchange->h1.is_cut = true;
    sx_h1_advance(h1_of(exchange));
}

static size_t queued(sx_exchange *exchange) {
    sx_h1_timeouts_update(h1_of(exchange));
    return sx_bytes_size(output_of(exchange));
}

static void want_body(sx_exchange *exchange) {
    if (exchange->expects_continue) {
        write_interim(exchange, 100, NULL);
    }
    sx_h1_advance(h1_of(exchange));
}

const sx_wire sx_h1_wire = {.inform = write_interim,
                            .head = write_head,
                            .data = write_data,
                            .file = write_file,
                            .end = write_end,
                            .cut = cut,
                            .queued = queued,
                            .want_body = want_body};
