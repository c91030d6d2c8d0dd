/* The order of things on an HTTP/1.1 connection: when to parse, dispatch, send and close. */
#include "http/h1.h"
#include "http/h2.h"
#include "net/tls.h"

static sx_exchange *exchange_at(const sx_link *link) {
    return SX_CONTAINER(link, sx_exchange, link);
}

static six_loop *loop_of(const sx_h1 *h1) { return sx_loop_of(sx_h1_stream(h1)); }

void sx_h1_enqueue(sx_h1 *h1, sx_exchange *exchange) {
    sx_list_append(&h1->queue, &exchange->link);
    h1->queue_size++;
    h1->undispatched++;
    h1->has_served = true;
    h1->wait = SX_WAIT_NONE;
}

static void drop_first(sx_h1 *h1) {
    sx_exchange *exchange = exchange_at(sx_list_pop(&h1->queue));
    h1->queue_size--;
    h1->undispatched -= !exchange->h1.dispatched;
    if (exchange->output.data) {
        sx_bytes_clear(&exchange->output, &loop_of(h1)->blocks);
    }
    sx_exchange_detach(exchange);
}

/* Gives up on the request that is arriving, and on any after it. */
static void stop_parsing(sx_h1 *h1) {
    if (h1->phase == SX_H1_HEAD && h1->incoming) {
        sx_exchange_detach(h1->incoming);
    } else if (h1->incoming) {
        h1->incoming->h1.closes = true;
        sx_body_end(h1->incoming, SX_BODY_BROKEN);
    }
    h1->incoming = NULL;
    h1->phase = h1->phase == SX_H1_CLOSING ? SX_H1_CLOSING : SX_H1_NO_MORE;
}

static void drop_all(sx_h1 *h1) {
    stop_parsing(h1);
    while (h1->queue_size) {
        drop_first(h1);
    }
    h1->phase = SX_H1_CLOSING;
    h1->unparsed.size = 0;
    sx_bytes_clear(&h1->input, &loop_of(h1)->blocks);
}

/* Closing a socket that has unread input resets it, and the client may then lose the response. So
 * unless the client is known to be done, end the writing side and read on until it closes too. */
static void begin_closing(sx_h1 *h1) {
    six_stream *stream = sx_h1_stream(h1);
    drop_all(h1);
    sx_stream_want_drain(stream);
    sx_stream_end(stream);
    if (!h1->client_is_done) {
        sx_stream_set_reading(stream, true);
    }
}

/* Returns the next exchange that may be emitted. Only safe methods run side by side. */
static sx_exchange *next_to_dispatch(const sx_h1 *h1) {
    if (!h1->undispatched) {
        return NULL;
    }
    const sx_link *link = h1->queue.prev;
    while (link->prev != &h1->queue && !exchange_at(link->prev)->h1.dispatched) {
        link = link->prev;
    }
    sx_exchange *next = exchange_at(link);
    if (link->prev == &h1->queue) {
        return next;
    }
    const sx_exchange *before = exchange_at(link->prev);
    return next->h1.safe && before->h1.safe && !before->h1.closes ? next : NULL;
}

static bool awaits_upgrade(const sx_h1 *h1) {
    return h1->queue_size && exchange_at(h1->queue.prev)->h1.may_upgrade;
}

static bool drops_input(const sx_h1 *h1) {
    return h1->phase > SX_H1_BODY && h1->phase != SX_H1_HTTP2 && !awaits_upgrade(h1);
}

static bool may_parse(const sx_h1 *h1) {
    if (h1->phase == SX_H1_BODY) {
        return !sx_body_is_full(h1->incoming);
    }
    return h1->phase < SX_H1_BODY && !awaits_upgrade(h1) &&
           sx_stream_queued(sx_h1_stream(h1)) < SX_HIGH_WATER &&
           h1->queue_size < sx_http_setting(sx_h1_server(h1), SIX_HTTP_MAX_PIPELINE);
}

/* The first exchange has changed: what it has written so far can go. */
static void promote(sx_h1 *h1, sx_exchange *exchange) {
    if (exchange->output.data) {
        six_slice output = sx_bytes_slice(&exchange->output);
        sx_stream_write(sx_h1_stream(h1), output.data, output.size);
        sx_stream_want_drain(sx_h1_stream(h1));
        sx_bytes_clear(&exchange->output, &loop_of(h1)->blocks);
    }
}

void sx_h1_advance(sx_h1 *h1) {
    six_stream *stream = sx_h1_stream(h1);
    while (h1->queue_size) {
        const sx_exchange *first = exchange_at(h1->queue.next);
        if (first->response_state != SX_RESPONSE_OVER) {
            break;
        }
        if (first->h1.closes) {
            /* With no framing to leave unfinished, only a reset shows that it is broken. */
            if (first->h1.is_cut && first->h1.unframed) {
                sx_stream_reset(stream);
            }
            begin_closing(h1);
        } else if (first == h1->incoming) {
            break;
        } else {
            drop_first(h1);
            if (h1->queue_size) {
                promote(h1, exchange_at(h1->queue.next));
            }
        }
    }
    if (h1->phase == SX_H1_NO_MORE && !h1->queue_size) {
        begin_closing(h1);
    }
    bool can_use_input = h1->input.data && (may_parse(h1) || drops_input(h1));
    if ((can_use_input || next_to_dispatch(h1)) && sx_is_open(stream)) {
        sx_task_queue(&loop_of(h1)->pending, &h1->resume);
    }
    sx_h1_timeouts_update(h1);
}

void sx_h1_refuse(sx_h1 *h1, int32_t status) {
    sx_exchange *exchange = h1->incoming ? h1->incoming : sx_exchange_new(&h1->http, &sx_h1_wire);
    if (!exchange) {
        sx_stream_fail(sx_h1_stream(h1), SIX_ENOMEM, "read");
        return;
    }
    if (h1->phase != SX_H1_BODY) {
        sx_h1_enqueue(h1, exchange);
    }
    h1->incoming = NULL;
    h1->phase = SX_H1_NO_MORE;
    exchange->h1.closes = true;
    if (exchange->response_state == SX_RESPONSE_OVER) {
        sx_h1_advance(h1);
    } else {
        sx_refuse(exchange, status, SIX_ECONNRESET);
    }
}

static bool may_call_users(const sx_h1 *h1) {
    return sx_is_open(sx_h1_stream(h1)) && !loop_of(h1)->failed;
}

static void dispatch(sx_h1 *h1) {
    for (sx_exchange *exchange = next_to_dispatch(h1); exchange && may_call_users(h1);
         exchange = next_to_dispatch(h1)) {
        exchange->h1.dispatched = true;
        h1->undispatched--;
        if (exchange->response_state == SX_RESPONSE_NONE) {
            sx_exchange_dispatch(exchange);
        }
    }
}

/* Parses and dispatches what it can of `unparsed`. */
static void feed(sx_h1 *h1) {
    six_slice *input = &h1->unparsed;
    while (input->size && may_parse(h1) && may_call_users(h1)) {
        six_slice before = *input;
        bool is_first = !h1->has_served;
        size_t used = sx_h1_parse(h1, before.data, before.size);
        /* A client that chose HTTP/2 has sent something other than the preface. */
        if (is_first && h1->has_served && sx_tls_chose(sx_h1_stream(h1), SX_SLICE("h2"))) {
            sx_handle_close(&sx_h1_stream(h1)->handle);
        }
        *input = (six_slice){before.data + used, before.size - used};
        h1->client_is_done &= !input->size;
        dispatch(h1);
    }
    if (input->size && drops_input(h1)) {
        input->size = 0;
        h1->client_is_done = false;
    }
}

static void on_data(void *context, const char *data, size_t size) {
    sx_h1 *h1 = context;
    h1->unparsed = (six_slice){data, size};
    feed(h1);
    if (h1->phase == SX_H1_HTTP2) {
        sx_timer_stop(loop_of(h1), &h1->timer);
        sx_h2_serve(&h1->http, h1->unparsed.data, h1->unparsed.size);
        return;
    }
    if (h1->unparsed.size) {
        sx_stream_set_reading(sx_h1_stream(h1), false);
        if (sx_bytes_append(&h1->input, &loop_of(h1)->blocks, h1->unparsed.data,
                            h1->unparsed.size) < 0) {
            sx_stream_fail(sx_h1_stream(h1), SIX_ENOMEM, "read");
        }
        h1->unparsed = sx_bytes_slice(&h1->input);
    }
    if (h1->phase != SX_H1_GONE) {
        sx_h1_advance(h1);
    }
}

static void resume(sx_task *task) {
    sx_h1 *h1 = SX_CONTAINER(task, sx_h1, resume);
    dispatch(h1);
    /* Taken out, since a handler's response may end the connection and drop it. */
    sx_bytes input = sx_bytes_take(&h1->input);
    feed(h1);
    sx_bytes_consume(&input, &loop_of(h1)->blocks, sx_bytes_size(&input) - h1->unparsed.size);
    h1->input = input;
    if (h1->phase != SX_H1_GONE) {
        sx_stream_set_reading(sx_h1_stream(h1), !input.data);
        sx_h1_advance(h1);
    }
}

static void on_end(void *context) {
    sx_h1 *h1 = context;
    stop_parsing(h1);
    for (sx_link *link = h1->queue.next; link != &h1->queue; link = link->next) {
        exchange_at(link)->peer_ended = true;
        sx_exchange_wake(exchange_at(link));
    }
    sx_h1_advance(h1);
}

static void on_drain(void *context) {
    sx_h1 *h1 = context;
    six_stream *stream = sx_h1_stream(h1);
    h1->http.delivered_at = 0;
    if (h1->phase == SX_H1_CLOSING && h1->client_is_done) {
        sx_handle_close(&stream->handle);
        return;
    }
    if (h1->queue_size) {
        sx_exchange_wake(exchange_at(h1->queue.next));
    }
    sx_h1_advance(h1);
}

static void on_closed(void *context) {
    sx_h1 *h1 = context;
    drop_all(h1);
    sx_unlink(&h1->resume.link);
    sx_timer_stop(loop_of(h1), &h1->timer);
}

void sx_h1_let_go(sx_h1 *h1) {
    on_closed(h1);
    h1->phase = SX_H1_GONE;
    sx_stream_set_reading(sx_h1_stream(h1), false);
    sx_stream_consume(sx_h1_stream(h1), NULL, NULL);
    sx_h1_stream(h1)->wants_drain = false;
}

static const sx_consumer consumer = {
    .data = on_data, .end = on_end, .drain = on_drain, .closed = on_closed};

void sx_h1_serve(sx_connection *connection) {
    sx_h1 *h1 = (sx_h1 *)connection;
    sx_link_init(&h1->queue);
    sx_task_init(&h1->resume, resume);
    sx_h1_parser_init(h1);
    sx_h1_timeouts_init(h1);
    sx_stream_consume(connection->stream, &consumer, h1);
    sx_stream_set_reading(connection->stream, true);
    sx_h1_timeouts_update(h1);
}
