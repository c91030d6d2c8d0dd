/* Turning the bytes of HTTP/1.1 requests into exchanges. No user code runs inside llhttp. */
#include "http/h1.h"
#include "http/request.h"

static sx_h1 *h1_of(llhttp_t *parser) { return SX_CONTAINER(parser, sx_h1, parser); }

static sx_blocks *blocks_of(const sx_h1 *h1) { return &sx_loop_of(sx_h1_server(h1))->blocks; }

static int refuse(sx_h1 *h1, uint16_t status) {
    h1->refusal = status;
    return -1;
}

static int stored(sx_h1 *h1, six_status status) { return status < 0 ? refuse(h1, 503) : 0; }

static int on_begin(llhttp_t *parser) {
    sx_h1 *h1 = h1_of(parser);
    h1->phase = SX_H1_HEAD;
    h1->incoming = sx_exchange_new(&h1->http, &sx_h1_wire);
    return h1->incoming ? 0 : refuse(h1, 503);
}

static int on_target(llhttp_t *parser, const char *data, size_t size) {
    sx_h1 *h1 = h1_of(parser);
    sx_fields *head = &h1->incoming->head;
    head->first += (uint32_t)size;
    return stored(h1, sx_bytes_append(&head->text, blocks_of(h1), data, size));
}

static sx_fields *open_fields(const sx_h1 *h1) {
    return h1->phase == SX_H1_HEAD ? &h1->incoming->head : &h1->incoming->trailer;
}

/* A head's size is held down by how much the parser is given; a trailer's is checked here. */
static int check_fields(sx_h1 *h1, const sx_fields *fields, six_status status) {
    const sx_http_server *server = sx_h1_server(h1);
    if (fields->count > sx_http_setting(server, SIX_HTTP_MAX_FIELDS) ||
        (h1->phase == SX_H1_BODY &&
         fields->text.end > sx_http_setting(server, SIX_HTTP_MAX_HEAD_BYTES))) {
        return refuse(h1, 431);
    }
    return stored(h1, status);
}

static int on_name(llhttp_t *parser, const char *data, size_t size) {
    sx_h1 *h1 = h1_of(parser);
    sx_fields *fields = open_fields(h1);
    return check_fields(h1, fields, sx_fields_add_name(fields, blocks_of(h1), data, size));
}

static int on_value(llhttp_t *parser, const char *data, size_t size) {
    sx_h1 *h1 = h1_of(parser);
    sx_fields *fields = open_fields(h1);
    return check_fields(h1, fields, sx_fields_add_value(fields, blocks_of(h1), data, size));
}

static uint16_t describe_request(sx_h1 *h1, sx_exchange *exchange) {
    const llhttp_t *parser = &h1->parser;
    if (parser->http_major != 1 || parser->content_length > INT64_MAX) {
        return parser->http_major > 1 ? 505 : 400;
    }
    six_value *request = sx_fields_seal(&exchange->head, blocks_of(h1), SX_REQUEST_VALUES);
    if (!request) {
        return 503;
    }
    const char *method = llhttp_method_name((llhttp_method_t)parser->method);
    bool is_chunked = parser->flags & F_CHUNKED;
    sx_request_line line = {.method = {method, strlen(method)},
                            .target = {exchange->head.text.data, exchange->head.first},
                            .body_length = is_chunked ? -1 : (int64_t)parser->content_length,
                            .version = 10 + parser->http_minor,
                            .is_chunked = is_chunked};
    return sx_request_describe(exchange, request, &line);
}

static int upgrade_asked(const llhttp_t *parser, const sx_exchange *exchange) {
    const six_value *fields = exchange->request + SX_REQUEST_VALUES;
    bool can_be_websocket =
        parser->method == HTTP_GET && !exchange->request[SIX_REQUEST_BODY_LENGTH].bits;
    for (size_t i = 0; can_be_websocket && i < 2 * (size_t)exchange->head.count; i += 2) {
        if (SX_IS_WORD(sx_slice_of(&fields[i]), "upgrade") &&
            sx_lists_word(sx_slice_of(&fields[i + 1]), SX_SLICE("websocket"))) {
            return SIX_UPGRADE_WEBSOCKET;
        }
    }
    return SIX_UPGRADE_OTHER;
}

static int on_head_end(llhttp_t *parser) {
    sx_h1 *h1 = h1_of(parser);
    sx_exchange *exchange = h1->incoming;
    uint8_t method = parser->method;
    exchange->is_head_request = method == HTTP_HEAD;
    uint16_t refusal = describe_request(h1, exchange);
    if (refusal) {
        return refuse(h1, refusal);
    }
    exchange->h1.safe = method == HTTP_GET || method == HTTP_HEAD || method == HTTP_OPTIONS ||
                        method == HTTP_TRACE || method == HTTP_QUERY;
    if (parser->upgrade && (parser->http_minor || method == HTTP_CONNECT)) {
        exchange->request[SIX_REQUEST_UPGRADE] = sx_integer(upgrade_asked(parser, exchange));
        exchange->h1.may_upgrade = true;
        exchange->h1.safe = false;
    }
    /* Left set, llhttp would stop for good at this request, though most upgrades are declined. */
    parser->upgrade = 0;
    exchange->h1.closes = !llhttp_should_keep_alive(parser) || method == HTTP_CONNECT;
    h1->phase = SX_H1_BODY;
    h1->head_size = 0;
    sx_h1_enqueue(h1, exchange);
    return 0;
}

static int on_body(llhttp_t *parser, const char *data, size_t size) {
    sx_h1 *h1 = h1_of(parser);
    /* A client that sends without waiting has no use for "100 Continue". */
    h1->incoming->expects_continue = false;
    h1->head_size = 0;
    sx_h1_credit_body(h1, size);
    return stored(h1, sx_body_add(h1->incoming, data, size));
}

static int on_end(llhttp_t *parser) {
    sx_h1 *h1 = h1_of(parser);
    sx_exchange *exchange = h1->incoming;
    if (exchange->trailer.count) {
        exchange->trailers = sx_fields_seal(&exchange->trailer, blocks_of(h1), 0);
        if (!exchange->trailers) {
            return refuse(h1, 503);
        }
    }
    exchange->expects_continue = false;
    sx_body_end(exchange, SX_BODY_COMPLETE);
    h1->incoming = NULL;
    h1->head_size = 0;
    h1->phase = exchange->h1.closes ? SX_H1_NO_MORE : SX_H1_BETWEEN;
    h1->client_is_done = exchange->h1.closes && !llhttp_should_keep_alive(parser);
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {.on_message_begin = on_begin,
                                            .on_url = on_target,
                                            .on_header_field = on_name,
                                            .on_header_value = on_value,
                                            .on_headers_complete = on_head_end,
                                            .on_body = on_body,
                                            .on_message_complete = on_end};

void sx_h1_parser_init(sx_h1 *h1) { llhttp_init(&h1->parser, HTTP_REQUEST, &callbacks); }

size_t sx_h1_parse(sx_h1 *h1, const char *data, size_t size) {
    uint64_t limit = sx_http_setting(sx_h1_server(h1), SIX_HTTP_MAX_HEAD_BYTES);
    if (h1->phase != SX_H1_BODY) {
        size_t allowed = limit > h1->head_size ? limit - h1->head_size : 1;
        size = size < allowed ? size : allowed;
    } else {
        /* Data sets it back, so it counts only a chunk's size and extensions, or the trailer. */
        h1->head_size += (uint32_t)size;
    }
    llhttp_errno_t result = llhttp_execute(&h1->parser, data, size);
    if (result == HPE_PAUSED) {
        size = (size_t)(llhttp_get_error_pos(&h1->parser) - data);
        llhttp_resume(&h1->parser);
    } else if (result == HPE_PAUSED_H2_UPGRADE && !h1->has_served &&
               sx_http_setting(sx_h1_server(h1), SIX_HTTP_MAX_STREAMS)) {
        size = (size_t)(llhttp_get_error_pos(&h1->parser) - data);
        sx_exchange_detach(h1->incoming);
        h1->incoming = NULL;
        h1->phase = SX_H1_HTTP2;
    } else if (result != HPE_OK) {
        sx_h1_refuse(h1, h1->refusal ? h1->refusal : 400);
    } else if (h1->phase != SX_H1_BODY) {
        h1->head_size += (uint32_t)size;
        if (h1->head_size >= limit) {
            sx_h1_refuse(h1, !h1->incoming ? 400 : h1->incoming->head.count ? 431 : 414);
        }
    } else if (h1->head_size > limit) {
        sx_h1_refuse(h1, h1->incoming->trailer.count ? 431 : 413);
    }
    return size;
}
