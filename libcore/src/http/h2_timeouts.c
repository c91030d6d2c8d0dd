/* How long an HTTP/2 connection waits for its client.
 *
 * One timer looks over all of a connection's exchanges a few times per timeout, so a request that
 * is answered in time never reads the clock. */
#include "http/h2.h"
#include "http/patience.h"

void sx_h2_enter(sx_h2 *h2, sx_h2_phase phase) {
    const sx_http_server *server = sx_h2_server(h2);
    uint64_t now = six_now();
    h2->phase = (uint8_t)phase;
    h2->overdue = false;
    if (phase == SX_H2_OPEN) {
        h2->deadline = sx_timeout_from(server, now, SIX_HTTP_IDLE_TIMEOUT_NS);
    } else if (phase == SX_H2_LAST) {
        h2->deadline = SX_NEVER;
    } else {
        h2->deadline = now + (server->server.stopping ? SX_LAST_CALL : SX_LINGER);
    }
    sx_h2_timeouts_update(h2);
}

static bool phase_is_timed(const sx_h2 *h2) {
    if (h2->phase == SX_H2_CLOSING) {
        return !sx_stream_queued(sx_h2_stream(h2));
    }
    return h2->phase != SX_H2_OPEN || !h2->exchange_count;
}

static uint64_t next_look(const sx_h2 *h2, int setting) {
    const sx_http_server *server = sx_h2_server(h2);
    uint64_t timeout = sx_http_setting(server, setting);
    return timeout ? sx_loop_of(server)->now + timeout / SX_LOOKS_PER_STALL : SX_NEVER;
}

static uint64_t earlier(uint64_t a, uint64_t b) { return a < b ? a : b; }

void sx_h2_timeouts_update(sx_h2 *h2) {
    uint64_t deadline = phase_is_timed(h2) ? h2->deadline : SX_NEVER;
    if (h2->exchange_count || sx_stream_queued(sx_h2_stream(h2))) {
        deadline = earlier(deadline, earlier(next_look(h2, SIX_HTTP_STALL_TIMEOUT_NS),
                                             next_look(h2, SIX_HTTP_HEAD_TIMEOUT_NS)));
        deadline = h2->phase == SX_H2_CLOSING
                       ? earlier(deadline, sx_loop_of(sx_h2_server(h2))->now + SX_LAST_CALL)
                       : deadline;
    }
    if (deadline < (sx_timer_queued(&h2->timer) ? h2->timer.deadline : SX_NEVER)) {
        sx_timer_set(sx_loop_of(sx_h2_server(h2)), &h2->timer, deadline);
    }
}

/* Starts or stops the stall timeout as `waiting` says. Returns whether it has run out. */
static bool has_stalled(const sx_exchange *exchange, uint64_t *deadline, bool waiting) {
    uint64_t now = sx_loop_of(exchange->server)->now;
    if (!waiting || !*deadline) {
        *deadline = waiting ? sx_timeout_from(exchange->server, now, SIX_HTTP_STALL_TIMEOUT_NS) : 0;
        return false;
    }
    return now >= *deadline;
}

/* Whether its own window is open, and the client takes the data of others ahead of it. */
static bool waits_its_turn(const sx_h2 *h2, const sx_exchange *exchange) {
    return h2->has_sent_data &&
           nghttp2_session_get_stream_remote_window_size(h2->session, exchange->h2.id) > 0;
}

static void look_at(sx_h2 *h2, sx_exchange *exchange) {
    bool reading = !exchange->h2.client_ended && !exchange->h2.withheld &&
                   !exchange->expects_continue && !sx_exchange_is_unattended(exchange);
    /* While the whole connection is blocked, it is timed as one. */
    bool writing = (exchange->output.data || exchange->h2.ended) && !sx_h2_stream(h2)->blocked &&
                   !waits_its_turn(h2, exchange) &&
                   !nghttp2_session_get_stream_local_close(h2->session, exchange->h2.id);
    bool read_is_late =
        has_stalled(exchange, &exchange->h2.read_deadline, reading || !exchange->h2.has_head);
    bool late = has_stalled(exchange, &exchange->h2.write_deadline, writing) || read_is_late;
    /* As in HTTP/1.1, a poll goes between finding the client late and giving up. */
    bool give_up = late && exchange->h2.overdue;
    exchange->h2.overdue = late;
    if (!give_up) {
        return;
    }
    if (!exchange->h2.has_head) {
        sx_h2_must_send(h2, nghttp2_session_terminate_session(h2->session, NGHTTP2_NO_ERROR));
    } else if (exchange->response_state == SX_RESPONSE_NONE) {
        sx_refuse(exchange, 408, SIX_ECONNRESET);
    } else {
        sx_h2_must_send(h2, nghttp2_submit_rst_stream(h2->session, NGHTTP2_FLAG_NONE,
                                                      exchange->h2.id, NGHTTP2_CANCEL));
    }
    sx_h2_send_soon(h2);
}

static void fire(sx_timer *timer) {
    sx_h2 *h2 = SX_CONTAINER(timer, sx_h2, timer);
    six_stream *stream = sx_h2_stream(h2);
    if (!sx_is_open(stream)) {
        return;
    }
    if (sx_write_has_stalled(h2->http)) {
        sx_stream_reset(stream);
        return;
    }
    for (sx_link *link = h2->exchanges.next; link != &h2->exchanges; link = link->next) {
        look_at(h2, SX_CONTAINER(link, sx_exchange, link));
    }
    h2->has_sent_data = false;
    bool late = phase_is_timed(h2) && sx_loop_of(stream)->now >= h2->deadline;
    if (!late || !h2->overdue) {
        h2->overdue = late;
    } else if (h2->phase == SX_H2_CLOSING) {
        sx_handle_close(&stream->handle);
        return;
    } else {
        sx_h2_say_last(h2);
    }
    sx_h2_timeouts_update(h2);
}

void sx_h2_timeouts_init(sx_h2 *h2) {
    h2->timer.fire = fire;
    sx_h2_enter(h2, SX_H2_OPEN);
}
