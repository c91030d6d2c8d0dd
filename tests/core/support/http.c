/* An HTTP server and a client of it, joined in memory. */
#include "support/http.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

http_fixture http;
static char *taken;

static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    size_t index = http.count++ % COUNT(http.ids);
    http.ids[index] = request[SIX_REQUEST_EXCHANGE].bits;
    http.requests[index] = request;
    return http.handler ? http.handler(http.ids[index], request) : SIX_OK;
}

static six_status on_data(uintptr_t user, const six_value *args, size_t count) {
    char *received = realloc(http.received, http.received_size + args->bits + 1);
    if (!received) {
        return SIX_ENOMEM;
    }
    memcpy(received + http.received_size, args->data, args->bits);
    http.received = received;
    http.received_size += args->bits;
    received[http.received_size] = '\0';
    return SIX_OK;
}

static six_status on_end(uintptr_t user, const six_value *args, size_t count) {
    http.ended = true;
    return SIX_OK;
}

static void replace_client(six_stream *client) {
    six_object_close(http.client);
    six_object_release(http.client);
    http.client = client;
    http.ended = false;
    http.received_size = 0;
    assert_ok(six_on(client, "data", on_data, 0));
    assert_ok(six_on(client, "end", on_end, 0));
    assert_ok(six_on(client, "error", note_outcome, WORD("client")));
}

void reconnect(void) {
    six_stream *client;
    six_stream *served;
    assert_ok(six_stream_pair(loop, &client, &served));
    assert_ok(six_server_adopt(http.server, served));
    six_object_release(served);
    replace_client(client);
}

void reconnect_by_tcp(void) {
    char host[SIX_ADDRESS_SIZE];
    int32_t port = 0;
    six_stream *client;
    if (six_server_address(http.server, host, sizeof host, &port) < 0) {
        assert_ok(six_server_listen(http.server, NULL, 0));
        RUN_UNTIL (six_server_address(http.server, host, sizeof host, &port) == SIX_OK)
            ;
    }
    assert_ok(six_connect(loop, host, port, &client));
    replace_client(client);
}

int set_up_http(void **state) {
    set_up_loop(state);
    memset(&http, 0, sizeof http);
    assert_ok(six_http_server_new(loop, &http.server));
    assert_ok(six_on(http.server, "request", on_request, 0));
    reconnect();
    return 0;
}

int tear_down_http(void **state) {
    six_object_release(http.client);
    six_object_close(loop);
    six_object_release(http.server);
    free(http.received);
    free(taken);
    taken = NULL;
    memset(&http, 0, sizeof http);
    return tear_down_loop(state);
}

void send_bytes(const void *data, size_t size) {
    assert_ok(six_stream_write(http.client, data, size));
    run_until_quiet();
}

void send_text(const char *text) { send_bytes(text, strlen(text)); }

void send_filler(size_t size) {
    char filler[4096];
    memset(filler, 'x', sizeof filler);
    for (size_t part = 0; size; size -= part) {
        part = size < sizeof filler ? size : sizeof filler;
        assert_ok(six_stream_write(http.client, filler, part));
    }
    run_until_quiet();
}

const char *take_received(void) {
    static const size_t date_size = sizeof "date: Mon, 04 Jan 2027 10:00:00 GMT\r\n" - 1;
    run_until_quiet();
    free(taken);
    taken = malloc(http.received_size + 1);
    size_t size = 0;
    for (size_t i = 0; taken && i < http.received_size; i++) {
        const char *rest = http.received + i;
        if (i + date_size <= http.received_size && memcmp(rest, "date: ", 6) == 0 &&
            memcmp(rest + date_size - 5, "GMT", 3) == 0) {
            i += date_size - 1;
        } else {
            taken[size++] = *rest;
        }
    }
    http.received_size = 0;
    return taken ? (taken[size] = '\0', taken) : "";
}

void assert_refused(int status) {
    char expected[256];
    const char *reason = six_http_reason(status);
    (void)snprintf(expected, sizeof expected,
                   "HTTP/1.1 %d %s\r\ncontent-type: text/plain; charset=utf-8\r\n"
                   "content-length: %zu\r\nconnection: close\r\n\r\n%s",
                   status, reason, strlen(reason), reason);
    assert_received(expected);
    assert_true(http.ended);
}

const char *text_of(const six_value *value) {
    static char texts[4][512];
    static size_t next;
    char *text = texts[next++ % COUNT(texts)];
    (void)snprintf(text, sizeof *texts, "%.*s", (int)value->bits, (const char *)value->data);
    return text;
}

const char *fields_of(const six_value *list) {
    static char text[2048];
    const six_value *items = list->data;
    char *end = text;
    *end = '\0';
    for (size_t i = 0; i < list->bits && end < text + 1024; i++) {
        end = stpcpy(stpcpy(end, i % 2 ? "=" : i ? "," : ""), text_of(&items[i]));
    }
    return text;
}

six_status respond_text(six_exchange exchange, const char *body) {
    return six_http_respond(http.server, exchange, 200, NULL, 0, body, strlen(body));
}

six_status answer_path(six_exchange exchange, const six_value *request) {
    return respond_text(exchange, text_of(&request[SIX_REQUEST_PATH]));
}

static six_status echo(uintptr_t exchange, const six_value *args, size_t count) {
    if (args->kind == SIX_ERROR) {
        note_outcome(WORD("read"), args, count);
        return six_http_abort(http.server, exchange);
    }
    six_status status =
        six_http_respond(http.server, exchange, 200, NULL, 0, args[1].data, args[1].bits);
    return status == SIX_ECONNRESET ? SIX_OK : status;
}

six_status answer_body(six_exchange exchange, const six_value *request) {
    return six_http_read_all(http.server, exchange, echo, exchange, NULL);
}

six_status note_read(uintptr_t user, const six_value *args, size_t count) {
    if (args->kind == SIX_ERROR) {
        return note_outcome(WORD("read"), args, count);
    }
    note("%s%s%s", text_of(&args[1]), args[2].bits ? "+" : ".", fields_of(&args[3]));
    return SIX_OK;
}
