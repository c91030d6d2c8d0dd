/* A request's body, on its way from the wire to the handler. */
#include "http/exchange.h"

static void set_collected(sx_exchange *exchange, size_t size) {
    six_loop *loop = sx_loop_of(exchange->server);
    loop->collected_bytes += size - exchange->collected;
    exchange->collected = size;
}

void sx_body_drop(sx_exchange *exchange) {
    set_collected(exchange, 0);
    sx_bytes_clear(&exchange->body, &sx_loop_of(exchange->server)->blocks);
}

void sx_body_end(sx_exchange *exchange, sx_body_state state) {
    if (exchange->body_state != SX_BODY_BROKEN) {
        exchange->body_state = (uint8_t)state;
    }
    if (state == SX_BODY_BROKEN) {
        sx_body_drop(exchange);
    }
    sx_exchange_wake(exchange);
}

six_status sx_body_add(sx_exchange *exchange, const char *data, size_t size) {
    /* The rest of a body that nobody wants is read and dropped, to get to the next request, and
     * because a client may send all of it before it reads. */
    if (exchange->response_state == SX_RESPONSE_OVER || sx_exchange_is_unattended(exchange)) {
        sx_body_end(exchange, SX_BODY_BROKEN);
        return SIX_OK;
    }
    sx_exchange_wake(exchange);
    return sx_bytes_append(&exchange->body, &sx_loop_of(exchange->server)->blocks, data, size);
}

/* A body that is being collected counts as full until what has come of it is checked. */
bool sx_body_is_full(const sx_exchange *exchange) {
    return exchange->response_state != SX_RESPONSE_OVER &&
           sx_bytes_size(&exchange->body) - exchange->collected >= SX_HIGH_WATER;
}

/* Counts what has come of a body that is read whole, and refuses it if it passes a limit. */
static void check_collected(sx_exchange *exchange) {
    const sx_http_server *server = exchange->server;
    size_t size = sx_bytes_size(&exchange->body);
    int64_t declared = (int64_t)exchange->request[SIX_REQUEST_BODY_LENGTH].bits;
    uint64_t limit = sx_http_setting(server, SIX_HTTP_MAX_BODY_BYTES);
    set_collected(exchange, size);
    bool too_large = size > limit || (declared > 0 && (uint64_t)declared > limit);
    if (too_large || sx_loop_of(server)->collected_bytes >
                         sx_http_setting(server, SIX_HTTP_MAX_COLLECTED_BYTES)) {
        sx_refuse(exchange, too_large ? 413 : 503, SIX_ELIMIT);
    }
}

/* Returns SIX_OK if a read can be answered now, SIX_EAGAIN if it must wait, or why it never can. */
static six_status readiness(const sx_exchange *exchange) {
    if (!exchange->id) {
        return SIX_ECANCELED;
    }
    if (exchange->body_state == SX_BODY_BROKEN) {
        return exchange->fault ? exchange->fault : SIX_ECONNRESET;
    }
    bool has_part = sx_bytes_size(&exchange->body) && !exchange->collecting;
    return has_part || exchange->body_state == SX_BODY_COMPLETE ? SIX_OK : SIX_EAGAIN;
}

static void ask_for_more(sx_exchange *exchange) {
    if (exchange->body_state == SX_BODY_ARRIVING) {
        exchange->wire->want_body(exchange);
    }
}

six_status sx_body_read(sx_exchange *exchange, bool whole, sx_callback callback) {
    SX_TRY(sx_exchange_await(exchange, &exchange->reader, callback));
    exchange->collecting = whole;
    if (whole) {
        check_collected(exchange);
    }
    ask_for_more(exchange);
    return SIX_OK;
}

void sx_body_complete_read(sx_exchange *exchange) {
    six_loop *loop = sx_loop_of(exchange->server);
    if (exchange->collecting && exchange->id && exchange->body_state != SX_BODY_BROKEN) {
        check_collected(exchange);
    }
    six_status status = readiness(exchange);
    if (status == SIX_EAGAIN) {
        ask_for_more(exchange);
        return;
    }
    exchange->collecting = false;
    set_collected(exchange, 0);
    sx_bytes body = sx_bytes_take(&exchange->body);
    six_slice bytes = sx_bytes_slice(&body);
    six_error *error =
        status < 0 ? six_error_new(status, "read", "the request's body", NULL) : NULL;
    bool more = !error && exchange->body_state == SX_BODY_ARRIVING;
    size_t trailer_count = error || !exchange->trailers ? 0 : 2 * (size_t)exchange->trailer.count;
    six_value args[] = {sx_error_value(error), sx_bytes_value(bytes.data, bytes.size),
                        sx_bool(more), sx_list(exchange->trailers, trailer_count)};
    if (more) {
        ask_for_more(exchange);
    }
    sx_loop_complete(loop, &exchange->reader, args, SX_COUNT(args));
    sx_bytes_clear(&body, &loop->blocks);
    six_object_release(error);
}

int32_t six_http_try_read(six_server *server, six_exchange id, six_slice *out) {
    SX_ENTER_EXCHANGE(server, id);
    if (!out) {
        return SIX_EINVAL;
    }
    if (exchange->reader.function) {
        return SIX_EALREADY;
    }
    six_status status = readiness(exchange);
    sx_bytes_clear(&exchange->lent, &sx_loop_of(server)->blocks);
    exchange->lent = sx_bytes_take(&exchange->body);
    *out = sx_bytes_slice(&exchange->lent);
    ask_for_more(exchange);
    return status < 0 ? status : exchange->body_state == SX_BODY_ARRIVING;
}
