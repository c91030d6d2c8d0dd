/* The life of an HTTP/2 connection. */
#include "http/h2.h"

#include <stdlib.h>

enum {
    STREAM_WINDOW = 128 * 1024,
    CONNECTION_WINDOW = 1024 * 1024,
    /* Frames that wait because the client does not read. Past this, neither does the server. */
    MAX_WAITING_FRAMES = 512,
    MAX_SENT_BLOCK = 2 << 20
};

void sx_h2_send_soon(sx_h2 *h2) {
    if (sx_is_open(sx_h2_stream(h2))) {
        sx_task_queue(&sx_loop_of(sx_h2_stream(h2))->flush, &h2->send);
    }
}

void sx_h2_must_send(sx_h2 *h2, int result) {
    if (result == NGHTTP2_ERR_NOMEM) {
        sx_stream_fail(sx_h2_stream(h2), SIX_ENOMEM, "write");
    }
}

void sx_h2_detach(sx_h2 *h2, sx_exchange *exchange) {
    sx_unlink(&exchange->link);
    sx_bytes_clear(&exchange->output, &sx_loop_of(exchange->server)->blocks);
    free(exchange->h2.trailers);
    sx_exchange_detach(exchange);
    if (--h2->exchange_count == 0 && h2->phase == SX_H2_OPEN) {
        sx_h2_enter(h2, SX_H2_OPEN);
    }
}

/* Ends the writing side, and reads on until the client closes, so that no reset loses its data. */
static void begin_closing(sx_h2 *h2) {
    nghttp2_session_del(h2->session);
    h2->session = NULL;
    sx_h2_enter(h2, SX_H2_CLOSING);
    sx_list_splice(&h2->exchanges, &h2->arrived);
    while (!sx_list_empty(&h2->exchanges)) {
        sx_h2_detach(h2, SX_CONTAINER(sx_list_pop(&h2->exchanges), sx_exchange, link));
    }
    sx_stream_end(sx_h2_stream(h2));
    sx_stream_set_reading(sx_h2_stream(h2), true);
}

static void gather_frames(sx_h2 *h2) {
    six_stream *stream = sx_h2_stream(h2);
    ssize_t size = 0;
    while (sx_stream_queued(stream) < SX_HIGH_WATER) {
        const uint8_t *frame;
        size = nghttp2_session_mem_send(h2->session, &frame);
        if (size <= 0) {
            break;
        }
        sx_stream_write(stream, frame, (size_t)size);
    }
    bool client_ended = stream->read_state == SX_READ_ENDED && !h2->exchange_count;
    if (size < 0 || (!nghttp2_session_want_write(h2->session) &&
                     (client_ended || !nghttp2_session_want_read(h2->session)))) {
        begin_closing(h2);
        return;
    }
    if (sx_stream_queued(stream) >= SX_HIGH_WATER) {
        sx_stream_want_drain(stream);
    }
    sx_stream_set_reading(stream, nghttp2_session_get_outbound_queue_size(h2->session) <
                                      MAX_WAITING_FRAMES);
}

static void send_frames(sx_task *task) {
    sx_h2 *h2 = SX_CONTAINER(task, sx_h2, send);
    six_stream *stream = sx_h2_stream(h2);
    if (!h2->session || !sx_is_open(stream)) {
        return;
    }
    gather_frames(h2);
    sx_h2_timeouts_update(h2);
    /* This is the flush already: the stream's own would wait for the next one. */
    if (sx_is_open(stream)) {
        sx_unlink(&stream->flush.link);
        stream->flush.run(&stream->flush);
    }
}

/* A session that has failed to read may only be deleted, so its GOAWAY is written here. */
static void dismiss(sx_h2 *h2) {
    const uint32_t words[] = {htonl((uint32_t)h2->newest_id), htonl(NGHTTP2_ENHANCE_YOUR_CALM)};
    const uint8_t head[9] = {0, 0, sizeof words, NGHTTP2_GOAWAY};
    sx_stream_write(sx_h2_stream(h2), head, sizeof head);
    sx_stream_write(sx_h2_stream(h2), words, sizeof words);
    begin_closing(h2);
}

static void on_data(void *context, const char *data, size_t size) {
    sx_h2 *h2 = context;
    if (!h2->session) {
        return;
    }
    ssize_t used = nghttp2_session_mem_recv(h2->session, (const uint8_t *)data, size);
    if (used == NGHTTP2_ERR_NOMEM) {
        sx_stream_fail(sx_h2_stream(h2), SIX_ENOMEM, "read");
    } else if (used < 0) {
        dismiss(h2);
    }
    while (!sx_list_empty(&h2->arrived) && sx_is_open(sx_h2_stream(h2))) {
        sx_exchange *exchange = SX_CONTAINER(sx_list_pop(&h2->arrived), sx_exchange, link);
        sx_list_append(&h2->exchanges, &exchange->link);
        if (exchange->response_state == SX_RESPONSE_NONE &&
            nghttp2_session_want_read(h2->session)) {
            sx_exchange_dispatch(exchange);
        }
    }
    sx_h2_send_soon(h2);
}

static void on_end(void *context) {
    sx_h2 *h2 = context;
    for (sx_link *link = h2->exchanges.next; link != &h2->exchanges; link = link->next) {
        sx_exchange *exchange = SX_CONTAINER(link, sx_exchange, link);
        exchange->peer_ended = true;
        sx_body_end(exchange,
                    exchange->body_state == SX_BODY_COMPLETE ? SX_BODY_COMPLETE : SX_BODY_BROKEN);
    }
    sx_h2_send_soon(h2);
}

static void on_drain(void *context) {
    sx_h2 *h2 = context;
    h2->http->delivered_at = 0;
    sx_h2_send_soon(h2);
}

static void on_closed(void *context) {
    sx_h2 *h2 = context;
    h2->http->h2 = NULL;
    six_loop *loop = sx_loop_of(sx_h2_stream(h2));
    begin_closing(h2);
    sx_unlink(&h2->send.link);
    sx_timer_stop(loop, &h2->timer);
    sx_bytes_clear(&h2->block.cookies, &loop->blocks);
    free(h2);
}

static const sx_consumer consumer = {
    .data = on_data, .end = on_end, .drain = on_drain, .closed = on_closed};

void sx_h2_say_last(sx_h2 *h2) {
    sx_h2_must_send(h2, nghttp2_submit_goaway(h2->session, NGHTTP2_FLAG_NONE,
                                              nghttp2_session_get_last_proc_stream_id(h2->session),
                                              NGHTTP2_NO_ERROR, NULL, 0));
    sx_h2_enter(h2, SX_H2_LAST);
    sx_h2_send_soon(h2);
}

/* RFC 9113, 6.8: warn first, and name the last stream a round trip later, so none is turned away.
 */
void sx_h2_wind_down(sx_h2 *h2) {
    if (h2->phase == SX_H2_OPEN) {
        sx_h2_must_send(h2, nghttp2_submit_shutdown_notice(h2->session));
        sx_h2_enter(h2, SX_H2_WARNED);
        sx_h2_send_soon(h2);
    }
}

static bool start_session(sx_h2 *h2) {
    const sx_http_server *server = sx_h2_server(h2);
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0) {
        sx_h2_set_reader(callbacks);
        sx_h2_set_writer(callbacks);
        nghttp2_option_set_no_recv_client_magic(options, 1);
        nghttp2_option_set_no_auto_window_update(options, 1);
        nghttp2_option_set_max_send_header_block_length(options, MAX_SENT_BLOCK);
        if (nghttp2_session_server_new2(&h2->session, callbacks, h2, options) < 0) {
            h2->session = NULL;
        }
    }
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS,
         (uint32_t)sx_http_setting(server, SIX_HTTP_MAX_STREAMS)},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE,
         (uint32_t)sx_http_setting(server, SIX_HTTP_MAX_HEAD_BYTES)},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW}};
    return h2->session &&
           nghttp2_submit_settings(h2->session, NGHTTP2_FLAG_NONE, settings, SX_COUNT(settings)) ==
               0 &&
           nghttp2_session_set_local_window_size(h2->session, NGHTTP2_FLAG_NONE, 0,
                                                 CONNECTION_WINDOW) == 0;
}

void sx_h2_serve(sx_http_connection *connection, const char *data, size_t size) {
    six_stream *stream = connection->base.stream;
    sx_h2 *h2 = calloc(1, sizeof *h2);
    if (!h2) {
        sx_stream_fail(stream, SIX_ENOMEM, "read");
        return;
    }
    h2->http = connection;
    connection->h2 = h2;
    sx_link_init(&h2->arrived);
    sx_link_init(&h2->exchanges);
    sx_task_init(&h2->send, send_frames);
    sx_h2_timeouts_init(h2);
    sx_stream_consume(stream, &consumer, h2);
    if (!start_session(h2)) {
        begin_closing(h2);
        return;
    }
    /* The server's settings must come first, even if the bytes at hand end the session. */
    gather_frames(h2);
    if (connection->base.server->stopping) {
        sx_h2_wind_down(h2);
    }
    on_data(h2, data, size);
}
