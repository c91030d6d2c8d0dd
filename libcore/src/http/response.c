/* The rules of a response that hold in every version of the protocol. */
#include "http/exchange.h"
#include "http/gzip.h"

static void count(const sx_exchange *exchange) {
    sx_http_counts *counts = &exchange->server->counts;
    counts->responses[exchange->status / 100]++;
    if (exchange->started) {
        uint64_t taken = six_now() - exchange->started;
        size_t bucket = 0;
        while (bucket < SX_LATENCY_BUCKETS - 1 && taken > SX_LATENCY_UNIT << bucket) {
            bucket++;
        }
        counts->latency[bucket]++;
        counts->latency_sum += taken;
    }
}

void sx_response_over(sx_exchange *exchange) {
    exchange->response_state = SX_RESPONSE_OVER;
    if (exchange->status || exchange->id) {
        count(exchange);
    }
    if (exchange->status && exchange->server->log.fd >= 0) {
        sx_log_response(exchange);
    }
}

/* Returns why the handler cannot go on with a response that should be in `state`, if it cannot. */
static six_status check_state(const sx_exchange *exchange, sx_response_state state) {
    if (exchange->fault) {
        return exchange->fault == SIX_ELENGTH ? SIX_ELENGTH : SIX_ECONNRESET;
    }
    if (!sx_is_open(exchange->connection->base.stream)) {
        return SIX_ECONNRESET;
    }
    return exchange->response_state == state ? SIX_OK : SIX_ESTATE;
}

/* `whole` is the body, or null if it is to be streamed. It is emptied if it has gone too. */
static six_status send_head(sx_exchange *exchange, int32_t status, const sx_headers *headers,
                            six_slice *whole) {
    int64_t size = whole ? (int64_t)whole->size : -1;
    bool bodiless = exchange->is_head_request || status == 204 || status == 304;
    int64_t length = headers->length;
    if (!bodiless && size >= 0 && length >= 0 && length != size) {
        return SIX_ELENGTH;
    }
    /* An empty body for HEAD says nothing of what GET would have had. */
    if (length < 0 && status != 304 && (size > 0 || !bodiless)) {
        length = size;
    }
    exchange->status = status;
    exchange->bodiless = bodiless;
    exchange->length = status == 204 ? -1 : length;
    exchange->response_state = SX_RESPONSE_STREAMING;
    if (!sx_http_setting(exchange->server, SIX_HTTP_GZIP_LEVEL)) {
        sx_wire_head(exchange, headers);
    } else if (sx_gzip_head(exchange, headers, whole) && whole) {
        whole->size = 0;
    }
    return SIX_OK;
}

static void send_data(sx_exchange *exchange, six_slice data) {
    if (data.size && !exchange->bodiless) {
        exchange->sent += data.size;
        exchange->wire->data(exchange, data.data, data.size);
    }
}

static void send_end(sx_exchange *exchange, const sx_headers *trailers) {
    if (exchange->gzip) {
        sx_gzip_end(exchange, trailers);
        return;
    }
    sx_response_over(exchange);
    exchange->wire->end(exchange, trailers);
}

static void cut(sx_exchange *exchange, six_status fault) {
    exchange->fault = fault;
    sx_exchange_wake(exchange);
    sx_response_over(exchange);
    exchange->wire->cut(exchange);
}

static six_status send_whole(sx_exchange *exchange, int32_t status, const sx_headers *headers,
                             six_slice body) {
    SX_TRY(send_head(exchange, status, headers, &body));
    send_data(exchange, body);
    send_end(exchange, NULL);
    return SIX_OK;
}

void sx_respond_plainly(sx_exchange *exchange, int32_t status, bool close) {
    six_header type = {SX_SLICE("content-type"), SX_SLICE("text/plain; charset=utf-8")};
    sx_headers headers;
    sx_headers_check(&headers, &type, 1);
    headers.asks_to_close = close;
    send_whole(exchange, status, &headers, sx_reason(status));
}

void sx_refuse(sx_exchange *exchange, int32_t status, six_status fault) {
    sx_body_end(exchange, SX_BODY_BROKEN);
    if (exchange->response_state == SX_RESPONSE_NONE) {
        exchange->fault = fault;
        sx_respond_plainly(exchange, status, true);
    } else if (exchange->response_state == SX_RESPONSE_STREAMING) {
        cut(exchange, fault);
    }
}

six_status sx_respond(sx_exchange *exchange, int32_t status, const sx_headers *headers,
                      six_slice body) {
    six_status result = check_state(exchange, SX_RESPONSE_NONE);
    if (result == SIX_OK) {
        SX_TRY(send_whole(exchange, status, headers, body));
    } else if (result != SIX_ECONNRESET) {
        return SIX_ESTATE;
    }
    sx_exchange_finish(exchange);
    return result;
}

six_status sx_begin(sx_exchange *exchange, int32_t status, const sx_headers *headers) {
    SX_TRY(check_state(exchange, SX_RESPONSE_NONE));
    return send_head(exchange, status, headers, NULL);
}

static bool has_fixed_length(const sx_exchange *exchange) {
    return exchange->length >= 0 && !exchange->bodiless;
}

six_status sx_write_body(sx_exchange *exchange, six_slice data) {
    SX_TRY(check_state(exchange, SX_RESPONSE_STREAMING));
    if (has_fixed_length(exchange) && data.size > (uint64_t)exchange->length - exchange->sent) {
        cut(exchange, SIX_ELENGTH);
        return SIX_ELENGTH;
    }
    if (exchange->wire->queued(exchange) >= SX_MAX_QUEUED) {
        return SIX_ELIMIT;
    }
    send_data(exchange, data);
    SX_TRY(check_state(exchange, SX_RESPONSE_STREAMING));
    return exchange->wire->queued(exchange) < SX_HIGH_WATER ? SIX_OK : SIX_FULL;
}

six_status sx_end(sx_exchange *exchange, const sx_headers *trailers) {
    six_status result = check_state(exchange, SX_RESPONSE_STREAMING);
    if (result == SIX_ESTATE) {
        return result;
    }
    if (result == SIX_OK && has_fixed_length(exchange) &&
        exchange->sent < (uint64_t)exchange->length) {
        result = SIX_ELENGTH;
        cut(exchange, result);
    } else if (result == SIX_OK) {
        send_end(exchange, trailers);
    }
    sx_exchange_finish(exchange);
    return result;
}

void sx_abort(sx_exchange *exchange) {
    if (exchange->response_state == SX_RESPONSE_NONE) {
        sx_respond_plainly(exchange, 500, false);
    } else if (exchange->response_state == SX_RESPONSE_STREAMING) {
        cut(exchange, SIX_ECANCELED);
    }
    sx_exchange_finish(exchange);
}

six_status six_http_inform(six_server *server, six_exchange id, int32_t status,
                           const six_header *headers, size_t header_count) {
    SX_ENTER_EXCHANGE(server, id);
    if (status < 100 || status > 199 || status == 101) {
        return SIX_ERANGE;
    }
    sx_headers checked;
    SX_TRY(sx_headers_check(&checked, headers, header_count));
    SX_TRY(check_state(exchange, SX_RESPONSE_NONE));
    exchange->wire->inform(exchange, status, &checked);
    return SIX_OK;
}
