/* The conformance routes, on the C interface. */
#include <sixphase.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADER(name, value) {{name, sizeof(name) - 1}, {value, sizeof(value) - 1}}
#define TEXT(value) (int)(value).bits, (const char *)(value).data

static six_loop *loop;
static six_server *server;
static size_t blocks_written, endless_ended;

static bool equals(const six_value *value, const char *text) {
    return value->bits == strlen(text) && memcmp(value->data, text, value->bits) == 0;
}

static six_status answer(six_exchange exchange, const char *body) {
    return six_http_respond(server, exchange, 200,
                            &(six_header)HEADER("content-type", "text/plain"), 1, body,
                            strlen(body));
}

static six_status info(six_exchange exchange, const six_value *request) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out) {
        return SIX_ENOMEM;
    }
    (void)fprintf(out, "%.*s\n%.*s\n%.*s\n", TEXT(request[SIX_REQUEST_METHOD]),
                  TEXT(request[SIX_REQUEST_PATH]), TEXT(request[SIX_REQUEST_QUERY]));
    const six_value *fields = request[SIX_REQUEST_HEADERS].data;
    for (size_t i = 0; i < request[SIX_REQUEST_HEADERS].bits; i += 2) {
        if (equals(&fields[i], "x-test")) {
            (void)fprintf(out, "%.*s\n", TEXT(fields[i + 1]));
        }
    }
    six_status status = fclose(out) == 0 ? answer(exchange, text) : SIX_ENOMEM;
    free(text);
    return status;
}

static six_status echo(uintptr_t exchange, const six_value *args, size_t count) {
    if (args->kind == SIX_ERROR) {
        six_http_abort(server, exchange);
    } else {
        six_http_respond(server, exchange, 200, NULL, 0, args[1].data, args[1].bits);
    }
    return SIX_OK;
}

static six_status ignore(uintptr_t user, const six_value *args, size_t count) { return SIX_OK; }

static six_status pipe_back(six_exchange exchange) {
    six_stream *stream;
    six_status status = six_http_stream(server, exchange, &stream);
    if (status == SIX_OK) {
        status = six_pipe_new(stream, stream, 0, ignore, 0, NULL, NULL);
        six_object_release(stream);
    }
    return status;
}

static six_status slow(uintptr_t exchange, const six_value *args, size_t count) {
    answer(exchange, "slow");
    return SIX_OK;
}

static six_status endless(uintptr_t exchange, const six_value *args, size_t count) {
    static const char block[16384];
    blocks_written++;
    if (six_http_write(server, exchange, block, sizeof block) >= 0) {
        return six_http_drain(server, exchange, endless, exchange, NULL);
    }
    endless_ended++;
    return six_http_abort(server, exchange);
}

static six_status on_message(uintptr_t user, const six_value *args, size_t count) {
    six_websocket *websocket = (six_websocket *)user;
    if (args->kind == SIX_TEXT && equals(args, "close")) {
        return six_websocket_end(websocket, 4000, "asked");
    }
    bool full = six_websocket_send(websocket, args->kind, args->data, args->bits) == SIX_FULL;
    return full ? six_websocket_pause(websocket) : SIX_OK;
}

static six_status on_room(uintptr_t websocket, const six_value *args, size_t count) {
    return six_websocket_resume((six_websocket *)websocket);
}

static six_status echo_messages(six_exchange exchange, const six_value *headers) {
    const six_header chat = HEADER("sec-websocket-protocol", "chat");
    const six_value *fields = headers->data;
    bool offered = false;
    for (size_t i = 0; i < headers->bits; i += 2) {
        offered |= equals(&fields[i], chat.name.data) &&
                   memmem(fields[i + 1].data, fields[i + 1].bits, "chat", 4);
    }
    six_websocket *websocket;
    six_status status = six_websocket_accept(server, exchange, &chat, offered, &websocket);
    if (status == SIX_OK) {
        six_on(websocket, "message", on_message, (uintptr_t)websocket);
        six_on(websocket, "drain", on_room, (uintptr_t)websocket);
        six_object_release(websocket);
    }
    return status;
}

static void stream_text(six_exchange exchange, const six_header *header, const char *text) {
    six_http_begin(server, exchange, 200, header, header != NULL);
    six_http_write(server, exchange, text, strlen(text));
}

static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    six_exchange exchange = request[SIX_REQUEST_EXCHANGE].bits;
    const six_value *path = &request[SIX_REQUEST_PATH];
    char text[64];
    if (equals(path, "/hello")) {
        return answer(exchange, "Hello, World!");
    }
    if (path->bits >= 5 && memcmp(path->data, "/info", 5) == 0) {
        return info(exchange, request);
    }
    if (equals(path, "/echo")) {
        return six_http_read_all(server, exchange, echo, exchange, NULL);
    }
    if (equals(path, "/pipe")) {
        return pipe_back(exchange);
    }
    if (equals(path, "/ws")) {
        return echo_messages(exchange, &request[SIX_REQUEST_HEADERS]);
    }
    if (equals(path, "/slow")) {
        return six_timer_start(loop, 50000000, slow, exchange, NULL, NULL);
    }
    if (equals(path, "/status")) {
        (void)snprintf(text, sizeof text, "%.*s", TEXT(request[SIX_REQUEST_QUERY]));
        return six_http_respond(server, exchange, (int32_t)strtol(text, NULL, 10), NULL, 0, "body",
                                4);
    }
    if (equals(path, "/cookies")) {
        const six_header cookies[] = {HEADER("set-cookie", "a=1"), HEADER("set-cookie", "b=2")};
        return six_http_respond(server, exchange, 200, cookies, 2, "", 0);
    }
    if (equals(path, "/trailers")) {
        stream_text(exchange, NULL, "body");
        return six_http_end(server, exchange, &(six_header)HEADER("x-sum", "4"), 1);
    }
    if (equals(path, "/endless")) {
        six_http_begin(server, exchange, 200, NULL, 0);
        return endless(exchange, NULL, 0);
    }
    if (equals(path, "/progress")) {
        (void)snprintf(text, sizeof text, "%zu %zu", blocks_written, endless_ended);
        return answer(exchange, text);
    }
    if (equals(path, "/short")) {
        stream_text(exchange, &(six_header)HEADER("content-length", "10"), "abc");
        return six_http_end(server, exchange, NULL, 0);
    }
    if (equals(path, "/inject")) {
        return six_http_respond(server, exchange, 200,
                                &(six_header)HEADER("x-value", "a\r\nx-injected: b"), 1, "", 0);
    }
    if (equals(path, "/fail-midway")) {
        stream_text(exchange, NULL, "part");
    }
    return SIX_ECALLBACK;
}

int main(void) {
    const char *port = getenv("PORT");
    six_loop_new(&loop);
    six_http_server_new(loop, &server);
    six_on(server, "request", on_request, 0);
    six_server_listen(server, NULL, port ? (int32_t)strtol(port, NULL, 10) : 0);
    return six_loop_run(loop) < 0;
}
