/* Leaving HTTP: the WebSocket handshake, and handing a connection to the caller. */
#include "http/h1.h"
#include "http/websocket.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>

enum { KEY_SIZE = 24, ACCEPT_SIZE = 28, OWN_FIELDS = 4 };

/* Returns whether the connection can leave HTTP now. One that has gone finishes the exchange. */
static six_status check_leaving(sx_exchange *exchange) {
    if (exchange->fault || exchange->peer_ended || !sx_is_open(exchange->connection->base.stream)) {
        sx_abort(exchange);
        return SIX_ECONNRESET;
    }
    if (exchange->connection->h2) {
        return SIX_ENOTSUP;
    }
    const sx_h1 *h1 = (sx_h1 *)exchange->connection;
    bool is_alone = h1->queue_size == 1 && !h1->incoming;
    return is_alone && exchange->response_state == SX_RESPONSE_NONE ? SIX_OK : SIX_ESTATE;
}

static void leave(sx_exchange *exchange) {
    exchange->status = 101;
    sx_response_over(exchange);
    sx_h1_let_go((sx_h1 *)exchange->connection);
    sx_exchange_finish(exchange);
}

six_status six_http_take_over(six_server *server, six_exchange id, six_stream **out,
                              six_buffer **unread) {
    SX_ENTER_EXCHANGE(server, id);
    SX_TRY(out && unread ? check_leaving(exchange) : SIX_EINVAL);
    const sx_h1 *h1 = (sx_h1 *)exchange->connection;
    six_stream *stream = sx_h1_stream(h1);
    six_slice rest = h1->unparsed;
    SX_TRY(six_buffer_new(rest.data, rest.size, unread));
    leave(exchange);
    stream->read_state = SX_READ_UNASKED;
    six_object_retain(stream);
    *out = stream;
    return SIX_OK;
}

/* Returns the value of the request's next field called `name`, moving `*next` past it. */
static const six_value *find_field(const sx_exchange *exchange, six_slice name, size_t *next) {
    const six_value *fields = exchange->request + SX_REQUEST_VALUES;
    while (*next < exchange->head.count) {
        const six_value *field = &fields[2 * (*next)++];
        if (sx_same_word(sx_slice_of(field), name)) {
            return field + 1;
        }
    }
    return NULL;
}

/* A field that is missing or repeated reads as empty. */
static six_slice only_field(const sx_exchange *exchange, six_slice name) {
    size_t next = 0;
    const six_value *value = find_field(exchange, name, &next);
    return value && !find_field(exchange, name, &next) ? sx_slice_of(value) : SX_SLICE("");
}

/* Returns the status that the handshake is refused with, or 0 after writing its answer. */
static int32_t check_handshake(const sx_exchange *exchange, unsigned char accept[ACCEPT_SIZE + 1]) {
    static const char suffix[] = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    if (exchange->request[SIX_REQUEST_UPGRADE].bits != SIX_UPGRADE_WEBSOCKET ||
        !SX_IS_WORD(only_field(exchange, SX_SLICE("sec-websocket-version")), "13")) {
        return 426;
    }
    six_slice key = only_field(exchange, SX_SLICE("sec-websocket-key"));
    unsigned char text[KEY_SIZE + sizeof suffix];
    if (key.size != KEY_SIZE || memcmp(key.data + KEY_SIZE - 2, "==", 2) != 0 ||
        memchr(key.data, '=', KEY_SIZE - 2) ||
        EVP_DecodeBlock(text, (const unsigned char *)key.data, KEY_SIZE) < 0) {
        return 400;
    }
    unsigned char digest[SHA_DIGEST_LENGTH];
    SX_PUT(sx_put((char *)text, key), suffix);
    if (!SHA1(text, sizeof text - 1, digest)) {
        ERR_clear_error();
        return 500;
    }
    EVP_EncodeBlock(accept, digest, sizeof digest);
    return 0;
}

static six_status refuse_handshake(sx_exchange *exchange, int32_t status) {
    const six_header fields[] = {{SX_SLICE("upgrade"), SX_SLICE("websocket")},
                                 {SX_SLICE("connection"), SX_SLICE("upgrade")},
                                 {SX_SLICE("sec-websocket-version"), SX_SLICE("13")}};
    sx_headers headers;
    sx_headers_check(&headers, fields, SX_COUNT(fields));
    SX_TRY(sx_respond(exchange, status, &headers, sx_reason(status)));
    return SIX_EPROTO;
}

static six_slice choose_extension(const sx_exchange *exchange, six_websocket *websocket,
                                  char room[SX_WS_ANSWER_SIZE]) {
    six_slice answer = SX_SLICE("");
    size_t next = 0;
    while (!answer.size && sx_http_setting(exchange->server, SIX_WEBSOCKET_MESSAGE_DEFLATE)) {
        const six_value *offers = find_field(exchange, SX_SLICE("sec-websocket-extensions"), &next);
        if (!offers) {
            break;
        }
        answer = sx_ws_negotiate(websocket, sx_slice_of(offers), room);
    }
    return answer;
}

static six_status send_answer(sx_exchange *exchange, const sx_headers *given, six_slice accept,
                              six_slice extension) {
    six_header *fields = malloc((OWN_FIELDS + given->count) * sizeof *fields);
    if (!fields) {
        return SIX_ENOMEM;
    }
    size_t count = 0;
    fields[count++] = (six_header){SX_SLICE("upgrade"), SX_SLICE("websocket")};
    fields[count++] = (six_header){SX_SLICE("connection"), SX_SLICE("upgrade")};
    fields[count++] = (six_header){SX_SLICE("sec-websocket-accept"), accept};
    if (extension.size) {
        fields[count++] = (six_header){SX_SLICE("sec-websocket-extensions"), extension};
    }
    for (size_t i = 0; i < given->count; i++) {
        fields[count++] = given->items[i];
    }
    sx_headers headers;
    six_status status = sx_headers_check(&headers, fields, count);
    if (status == SIX_OK) {
        exchange->wire->inform(exchange, 101, &headers);
    }
    free(fields);
    return status;
}

six_status six_websocket_accept(six_server *server, six_exchange id, const six_header *headers,
                                size_t header_count, six_websocket **out) {
    SX_ENTER_EXCHANGE(server, id);
    sx_headers given;
    SX_TRY(out ? sx_headers_check(&given, headers, header_count) : SIX_EINVAL);
    unsigned char accept[ACCEPT_SIZE + 1];
    int32_t refusal = check_handshake(exchange, accept);
    SX_TRY(refusal ? refuse_handshake(exchange, refusal) : check_leaving(exchange));
    six_websocket *websocket = sx_ws_new(sx_loop_of(server));
    if (!websocket) {
        return SIX_ENOMEM;
    }
    char room[SX_WS_ANSWER_SIZE];
    six_status status = send_answer(exchange, &given, (six_slice){(char *)accept, ACCEPT_SIZE},
                                    choose_extension(exchange, websocket, room));
    if (status < 0) {
        sx_handle_close(&websocket->handle);
        return status;
    }
    sx_http_connection *connection = exchange->connection;
    sx_bytes unread = {0};
    six_slice rest = ((sx_h1 *)connection)->unparsed;
    if (sx_bytes_append(&unread, NULL, rest.data, rest.size) < 0) {
        sx_stream_fail(connection->base.stream, SIX_ENOMEM, "read");
    }
    leave(exchange);
    sx_ws_serve(websocket, connection, unread);
    six_object_retain(websocket);
    *out = websocket;
    return SIX_OK;
}
