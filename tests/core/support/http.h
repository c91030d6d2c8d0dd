/* An HTTP server and a client of it, joined in memory. */
#pragma once

#include "support/harness.h"

#define HTTP_TEST(test) cmocka_unit_test_setup_teardown(test, set_up_http, tear_down_http)
#define HEADER(name, value) {{name, sizeof(name) - 1}, {value, sizeof(value) - 1}}

#define GET(target) "GET " target " HTTP/1.1\r\nHost: h\r\n\r\n"
#define POST(target, fields) "POST " target " HTTP/1.1\r\nHost: h\r\n" fields "\r\n"
#define OK(length, body) "HTTP/1.1 200 OK\r\ncontent-length: " #length "\r\n\r\n" body

typedef struct {
    six_server *server;
    six_stream *client;
    /* Each request so far, and its arguments, which last until it is finished. */
    six_exchange ids[1024];
    const six_value *requests[1024];
    size_t count;
    /* Runs for each request, if set. */
    six_status (*handler)(six_exchange exchange, const six_value *request);
    char *received;
    size_t received_size;
    bool ended;
} http_fixture;

extern http_fixture http;

int set_up_http(void **state);
int tear_down_http(void **state);

/* Replaces the client with a new one: in memory, or over TCP. */
void reconnect(void);
void reconnect_by_tcp(void);

/* Sends, and runs the loop until it is quiet. */
void send_bytes(const void *data, size_t size);
void send_text(const char *text);
void send_filler(size_t size);

/* Runs the loop until it is quiet, and hands over what has come since the last call, less the Date
 * fields. The text lasts until the next call. */
const char *take_received(void);
#define assert_received(expected) assert_string_equal(take_received(), expected)

/* Checks that the server answered with `status`, as the last thing on the connection. */
void assert_refused(int status);

/* The text of a value of bytes. Each of the last four results is valid. */
const char *text_of(const six_value *value);

/* A list of fields as "name=value,name=value". */
const char *fields_of(const six_value *list);

six_status respond_text(six_exchange exchange, const char *body);

/* Handlers: one that answers with the path, and one that answers with the whole body. */
six_status answer_path(six_exchange exchange, const six_value *request);
six_status answer_body(six_exchange exchange, const six_value *request);

/* A completion of a read, which notes "text+" if more follows, "text." if not, or the error. */
six_status note_read(uintptr_t user, const six_value *args, size_t count);
