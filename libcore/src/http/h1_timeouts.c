/* How long an HTTP/1.1 connection waits for its client.
 *
 * A busy connection moves its deadline on at every request, so its timer is only moved when it
 * would be too late. One that fires too early looks at the real deadline and is set again. */
#include "http/h1.h"
#include "http/patience.h"

static sx_h1_wait wait_between_requests(sx_h1 *h1) {
    const sx_http_server *server = sx_h1_server(h1);
    if (server->server.lingering && h1->http.base.is_bound) {
        h1->http.base.lingers = true;
    } else if (server->server.stopping) {
        return server->offer_idle && !h1->was_offered ? SX_WAIT_HANDOVER : SX_WAIT_LAST_CALL;
    }
    return h1->has_served ? SX_WAIT_IDLE : SX_WAIT_HEAD;
}

/* The client is only timed while the server is waiting for nothing else. */
static sx_h1_wait what_is_awaited(sx_h1 *h1) {
    if (h1->phase == SX_H1_BODY) {
        /* A client that expects "100 Continue" gets it only once earlier responses have gone. */
        bool held_up = h1->input.data || h1->incoming->expects_continue || h1->queue_size > 1;
        /* A client may also stop sending a body that is unwanted, and only read its response. */
        return held_up || sx_exchange_is_unattended(h1->incoming) ? SX_WAIT_NONE : SX_WAIT_BODY;
    }
    if (h1->queue_size || h1->unparsed.size || sx_stream_queued(sx_h1_stream(h1))) {
        return SX_WAIT_NONE;
    }
    if (h1->phase == SX_H1_BETWEEN) {
        return wait_between_requests(h1);
    }
    if (h1->phase == SX_H1_HEAD) {
        return SX_WAIT_HEAD;
    }
    return sx_h1_server(h1)->server.stopping ? SX_WAIT_LAST_CALL : SX_WAIT_LINGER;
}

static uint64_t deadline_of(const sx_h1 *h1, sx_h1_wait wait) {
    /* The loop's own clock is as old as the slowest handler of this turn. */
    uint64_t now = six_now();
    switch (wait) {
    case SX_WAIT_HEAD:
        return sx_timeout_from(sx_h1_server(h1), now, SIX_HTTP_HEAD_TIMEOUT_NS);
    case SX_WAIT_BODY:
        return sx_timeout_from(sx_h1_server(h1), now, SIX_HTTP_STALL_TIMEOUT_NS);
    case SX_WAIT_IDLE:
        return sx_timeout_from(sx_h1_server(h1), now, SIX_HTTP_IDLE_TIMEOUT_NS);
    case SX_WAIT_LAST_CALL:
        return now + SX_LAST_CALL;
    case SX_WAIT_LINGER:
        return now + SX_LINGER;
    default:
        return now;
    }
}

void sx_h1_timeouts_update(sx_h1 *h1) {
    six_stream *stream = sx_h1_stream(h1);
    six_loop *loop = sx_loop_of(stream);
    sx_h1_wait wait = what_is_awaited(h1);
    if (wait != h1->wait) {
        h1->wait = (uint8_t)wait;
        h1->read_deadline = wait == SX_WAIT_NONE ? SX_NEVER : deadline_of(h1, wait);
        h1->overdue = false;
    }
    uint64_t deadline = wait == SX_WAIT_NONE ? SX_NEVER : h1->read_deadline;
    uint64_t stall = sx_http_setting(sx_h1_server(h1), SIX_HTTP_STALL_TIMEOUT_NS);
    if (stall && sx_stream_queued(stream) && loop->now + stall / SX_LOOKS_PER_STALL < deadline) {
        deadline = loop->now + stall / SX_LOOKS_PER_STALL;
    }
    if (deadline < (sx_timer_queued(&h1->timer) ? h1->timer.deadline : SX_NEVER)) {
        sx_timer_set(loop, &h1->timer, deadline);
    }
}

void sx_h1_credit_body(sx_h1 *h1, size_t size) {
    if (h1->wait == SX_WAIT_BODY && sx_body_earn_time(sx_h1_server(h1), &h1->read_deadline, size)) {
        h1->overdue = false;
    }
}

static void give_up_reading(sx_h1 *h1) {
    if (h1->wait == SX_WAIT_HEAD || h1->wait == SX_WAIT_BODY) {
        sx_h1_refuse(h1, 408);
    } else if (h1->wait == SX_WAIT_HANDOVER) {
        h1->was_offered = true;
        sx_h1_server(h1)->offer_idle(&h1->http.base);
    } else {
        sx_handle_close(&sx_h1_stream(h1)->handle);
    }
}

static void fire(sx_timer *timer) {
    sx_h1 *h1 = SX_CONTAINER(timer, sx_h1, timer);
    six_stream *stream = sx_h1_stream(h1);
    uint64_t now = sx_loop_of(stream)->now;
    if (!sx_is_open(stream)) {
        return;
    }
    if (sx_write_has_stalled(&h1->http)) {
        sx_stream_reset(stream);
        return;
    }
    /* If the loop was held up, what is awaited may have come long ago. So the first time that the
     * deadline is found to have passed only sets the timer again, which lets a poll go first. */
    bool late = h1->wait != SX_WAIT_NONE && now >= h1->read_deadline;
    if (late && h1->overdue) {
        give_up_reading(h1);
    } else {
        h1->overdue = late;
    }
    if (sx_is_open(stream)) {
        sx_h1_timeouts_update(h1);
    }
}

void sx_h1_timeouts_init(sx_h1 *h1) { h1->timer.fire = fire; }
