/* HTTP/2, frame by frame. */
#include "support/http.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DATA, HEADERS, PRIORITY, RESET, SETTINGS, PING = 6, GOAWAY, WINDOW, CONTINUATION };
enum { END = 1, ACK = 1, WHOLE = 4, MAX_FRAME = 16384 };

#define SHORT (30 * MS)
#define FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define REQUEST(method, ...) \
    FIELDS(":method", method, ":scheme", "http", ":authority", "h", ":path", __VA_ARGS__)

static const char zeros[MAX_FRAME];
static size_t data_received;
static size_t window_granted;

static void queue_frame(int type, int flags, uint32_t id, const void *data, size_t size) {
    uint8_t head[] = {0, size >> 8, size, type, flags, id >> 24, id >> 16, id >> 8, id};
    assert_ok(six_stream_write(http.client, head, sizeof head));
    assert_ok(six_stream_write(http.client, data, size));
}

static void send_frame(int type, int flags, uint32_t id, const void *data, size_t size) {
    queue_frame(type, flags, id, data, size);
    run_until_quiet();
}

/* Each field is a literal, of under 127 bytes. */
static void queue_fields(uint32_t id, int flags, const char *const *texts) {
    char block[4096];
    char *end = block;
    for (size_t i = 0; texts[i]; i++) {
        if (i % 2 == 0) {
            *end++ = 0;
        }
        *end++ = (char)strlen(texts[i]);
        end = stpcpy(end, texts[i]);
    }
    queue_frame(HEADERS, flags, id, block, (size_t)(end - block));
}

static void send_fields(uint32_t id, int flags, const char *const *texts) {
    queue_fields(id, flags | WHOLE, texts);
    run_until_quiet();
}

static uint32_t number_at(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

/* Describes the frames that have come since the last call, but settings and windows. */
static const char *frames(void) {
    static char text[1 << 16];
    char *out = text;
    *out = '\0';
    run_until_quiet();
    for (size_t at = 0, size = 0; at < http.received_size; at += 9 + size) {
        const uint8_t *head = (const uint8_t *)http.received + at;
        uint32_t id = number_at(head + 5);
        const char *end = head[4] & END ? "." : "";
        size = number_at(head) >> 8;
        if (head[3] == DATA) {
            data_received += size;
            out += sprintf(out, " %u:'%.*s'%s", id, (int)size, (const char *)head + 9, end);
        } else if (head[3] == HEADERS) {
            out += sprintf(out, " %u:fields%s", id, end);
        } else if (head[3] == RESET) {
            out += sprintf(out, " %u:reset=%u", id, number_at(head + 9));
        } else if (head[3] == GOAWAY) {
            out += sprintf(out, " goaway=%u,%u", number_at(head + 9), number_at(head + 13));
        } else if (head[3] == PING) {
            out += sprintf(out, " ping");
        } else if (head[3] == WINDOW && id) {
            window_granted += number_at(head + 9);
        }
    }
    http.received_size = 0;
    return text + (*text == ' ');
}

#define assert_frames(expected) assert_string_equal(frames(), expected)

static void greet(void) {
    send_text("PRI * HTTP/2.0\r\n");
    send_text("\r\nSM\r\n\r\n");
    send_frame(SETTINGS, 0, 0, "", 0);
    send_frame(SETTINGS, ACK, 0, "", 0);
    assert_frames("");
    data_received = window_granted = 0;
}

static void a_request_looks_as_it_does_in_http_11(void **state) {
    greet();
    send_fields(
        1, 0, REQUEST("BREW", "/a%20?b", "cookie", "a=1", "content-length", "2", "cookie", "b=2"));
    const six_value *request = http.requests[0];
    assert_string_equal(text_of(&request[SIX_REQUEST_METHOD]), "BREW");
    assert_string_equal(text_of(&request[SIX_REQUEST_PATH]), "/a%20");
    assert_string_equal(text_of(&request[SIX_REQUEST_QUERY]), "b");
    assert_string_equal(text_of(&request[SIX_REQUEST_AUTHORITY]), "h");
    assert_int_equal(request[SIX_REQUEST_VERSION].bits, 20);
    assert_int_equal(request[SIX_REQUEST_BODY_LENGTH].bits, 2);
    assert_string_equal(fields_of(&request[SIX_REQUEST_HEADERS]),
                        "host=h,content-length=2,cookie=a=1; b=2");
    assert_ok(six_http_read_all(http.server, http.ids[0], note_read, 0, NULL));
    send_frame(DATA, 0, 1, "ab", 2);
    send_fields(1, END, FIELDS("sum", "2"));
    assert_trace("ab.sum=2");
}

static void the_preface_is_only_taken_first_and_when_http2_is_on(void **state) {
    http.handler = answer_path;
    send_text(GET("/"));
    assert_received(OK(1, "/"));
    send_text("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    assert_refused(400);
    assert_ok(six_server_set(http.server, SIX_HTTP_MAX_STREAMS, 0));
    reconnect();
    send_text("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    assert_refused(400);
}

static void responses_leave_as_they_are_ready_and_a_failure_ends_only_its_stream(void **state) {
    greet();
    send_fields(1, END, REQUEST("GET", "/"));
    send_fields(3, END, REQUEST("POST", "/"));
    send_fields(5, END, REQUEST("HEAD", "/"));
    assert_ok(respond_text(http.ids[2], "unsent"));
    assert_frames("5:fields 5:''.");
    assert_ok(six_http_begin(http.server, http.ids[1], 200, NULL, 0));
    assert_ok(six_http_write(http.server, http.ids[1], "a", 1));
    assert_frames("3:fields 3:'a'");
    assert_ok(six_http_abort(http.server, http.ids[1]));
    assert_frames("3:reset=2");
    assert_ok(six_http_begin(http.server, http.ids[0], 200, NULL, 0));
    assert_ok(six_http_write(http.server, http.ids[0], "b", 1));
    assert_ok(six_http_end(http.server, http.ids[0], &(six_header)HEADER("Sum", "1"), 1));
    assert_frames("1:fields 1:'b' 1:fields.");
}

static void a_bad_request_ends_only_its_stream(void **state) {
    http.handler = answer_path;
    assert_ok(six_server_set(http.server, SIX_HTTP_MAX_FIELDS, 1));
    greet();
    send_fields(1, END, REQUEST("GET", "/", "a", "b\r\nc: d"));
    assert_frames("1:reset=1");
    send_fields(5, END,
                FIELDS(":method", "GET", ":scheme", "http", ":authority", "a:b:c", ":path", "/"));
    assert_frames("5:fields 5:'Bad Request'.");
    send_fields(7, 0, REQUEST("POST", "/", "a", "1", "b", "2"));
    assert_frames("7:fields 7:'Request Header Fields Too Large'. 7:reset=0");
    send_fields(9, END, REQUEST("GET", "/"));
    assert_frames("9:fields 9:'/'.");
    assert_int_equal(http.count, 1);
}

/* nghttp2 1.67 and 1.68 end the connection for it, and other releases only the stream. */
static void a_field_of_http_1_is_refused(void **state) {
    greet();
    send_fields(1, END, REQUEST("GET", "/", "transfer-encoding", "chunked"));
    const char *reply = frames();
    assert_string_equal(reply, *reply == 'g' ? "goaway=1,1" : "1:reset=1");
    assert_int_equal(http.count, 0);
}

static void a_window_opens_only_as_the_handler_reads(void **state) {
    greet();
    send_fields(1, 0, REQUEST("POST", "/", "expect", "100-continue"));
    six_slice part;
    assert_status(six_http_try_read(http.server, http.ids[0], &part), SIX_EAGAIN);
    assert_frames("1:fields");
    for (int i = 0; i < 8; i++) {
        send_frame(DATA, 0, 1, zeros, MAX_FRAME);
    }
    assert_frames("");
    assert_int_equal(window_granted, 0);
    assert_int_equal(six_http_try_read(http.server, http.ids[0], &part), 1);
    assert_int_equal(part.size, 8 * MAX_FRAME);
    assert_frames("");
    assert_int_equal(window_granted, 8 * MAX_FRAME);
}

static void a_producer_waits_for_the_clients_window(void **state) {
    static const char body[200000];
    static const uint8_t more[] = {0, 16, 0, 0};
    greet();
    send_fields(1, END, REQUEST("GET", "/"));
    assert_ok(six_http_begin(http.server, http.ids[0], 200, NULL, 0));
    assert_int_equal(six_http_write(http.server, http.ids[0], body, sizeof body), SIX_FULL);
    assert_ok(six_http_drain(http.server, http.ids[0], note_outcome, WORD("drain"), NULL));
    frames();
    assert_int_equal(data_received, 65535);
    assert_trace("");
    send_frame(WINDOW, 0, 0, more, sizeof more);
    send_frame(WINDOW, 0, 1, more, sizeof more);
    frames();
    assert_int_equal(data_received, sizeof body);
    assert_trace("drain:OK");
}

static void a_reset_or_a_close_tells_the_handler(void **state) {
    greet();
    send_fields(1, 0, REQUEST("POST", "/"));
    send_fields(3, END, REQUEST("GET", "/"));
    assert_ok(six_http_read(http.server, http.ids[0], note_read, 0, NULL));
    assert_ok(six_http_watch(http.server, http.ids[1], note_outcome, WORD("watch"), NULL));
    send_frame(RESET, 0, 1, "\0\0\0\x08", 4);
    assert_status(respond_text(http.ids[0], ""), SIX_ECONNRESET);
    assert_ok(six_object_close(http.client));
    run_until_quiet();
    assert_trace("read:ECONNRESET watch:EENDED");
    respond_text(http.ids[1], "");
    RUN_UNTIL (six_server_connections(http.server) == 0)
        ;
}

static void streams_past_the_limit_reach_no_handler(void **state) {
    assert_ok(six_server_set(http.server, SIX_HTTP_MAX_STREAMS, 2));
    greet();
    for (uint32_t id = 1; id <= 5; id += 2) {
        send_fields(id, END, REQUEST("GET", "/"));
    }
    assert_int_equal(http.count, 2);
}

static void a_flood_of_resets_ends_the_connection(void **state) {
    greet();
    for (uint32_t id = 1; id < 10000; id += 2) {
        if (id % 4 == 1) {
            queue_fields(id, END | WHOLE, REQUEST("GET", "/"));
            queue_frame(RESET, 0, id, "\0\0\0\x08", 4);
        } else {
            /* A bad trailer makes the server reset the stream, at no cost to the client. */
            queue_fields(id, WHOLE, REQUEST("POST", "/"));
            queue_fields(id, END | WHOLE, FIELDS("a", "\n"));
        }
        if (id % 64 == 1) {
            run_until_quiet();
        }
    }
    assert_non_null(strstr(frames(), ",11"));
    assert_true(http.ended);
}

static void an_endless_header_block_ends_the_connection(void **state) {
    greet();
    queue_fields(1, END, REQUEST("GET", "/"));
    for (int i = 0; i < 300; i++) {
        queue_frame(CONTINUATION, 0, 1, "", 0);
    }
    assert_frames("goaway=1,11");
    assert_true(http.ended);
}

static void settings_come_first_even_if_the_first_read_ends_the_connection(void **state) {
    static const char preface[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    assert_ok(six_stream_write(http.client, preface, sizeof preface - 1));
    queue_frame(SETTINGS, 0, 0, "", 0);
    queue_fields(1, END, REQUEST("GET", "/"));
    for (int i = 0; i < 300; i++) {
        queue_frame(CONTINUATION, 0, 1, "", 0);
    }
    run_until_quiet();
    assert_int_equal(http.received[3], SETTINGS);
    assert_frames("goaway=1,11");
}

static void a_stop_serves_what_was_on_its_way(void **state) {
    http.handler = answer_path;
    greet();
    assert_ok(six_server_stop(http.server, 60 * SECOND));
    queue_fields(1, END | WHOLE, REQUEST("GET", "/"));
    queue_frame(PING, ACK, 0, zeros, 8);
    const char *seen = frames();
    assert_ptr_equal(strstr(seen, "goaway=2147483647,0 ping"), seen);
    assert_non_null(strstr(seen, "goaway=1,0"));
    assert_non_null(strstr(seen, "1:'/'."));
    assert_true(http.ended);
}

static void an_idle_connection_is_told_before_it_is_closed(void **state) {
    http.handler = answer_path;
    greet();
    assert_ok(six_server_set(http.server, SIX_HTTP_IDLE_TIMEOUT_NS, SHORT));
    send_fields(1, END, REQUEST("GET", "/"));
    RUN_UNTIL (http.ended)
        ;
    assert_frames("1:fields 1:'/'. goaway=1,0");
}

static void a_stalled_body_or_window_ends_its_stream(void **state) {
    static const char body[100000];
    assert_ok(six_server_set(http.server, SIX_HTTP_STALL_TIMEOUT_NS, SHORT));
    greet();
    send_fields(1, 0, REQUEST("POST", "/"));
    RUN_UNTIL (http.received_size)
        ;
    assert_frames("1:fields 1:'Request Timeout'. 1:reset=0");
    send_fields(3, END, REQUEST("GET", "/"));
    assert_ok(six_http_respond(http.server, http.ids[1], 200, NULL, 0, body, sizeof body));
    RUN_UNTIL (strstr(frames(), "3:reset=8"))
        ;
    assert_false(http.ended);
}

static void a_body_that_nobody_can_read_gets_its_window_back(void **state) {
    int fd = memfd_create("body", MFD_CLOEXEC);
    assert_int_equal(ftruncate(fd, 1 << 20), 0);
    greet();
    send_fields(1, 0, REQUEST("POST", "/"));
    for (int i = 0; i < 8; i++) {
        send_frame(DATA, 0, 1, zeros, MAX_FRAME);
    }
    frames();
    size_t before = window_granted;
    assert_ok(six_http_send_file(http.server, http.ids[0], 200, NULL, 0, fd, NULL));
    close(fd);
    frames();
    assert_true(window_granted > before);
}

static void a_stream_waits_behind_another_for_as_long_as_the_client_reads(void **state) {
    static const char body[100000];
    static const uint8_t one_byte[] = {0, 0, 0, 1};
    static const uint8_t after_the_first[] = {0, 0, 0, 1, 15};
    static const uint8_t wide_streams[] = {0, 4, 1, 0, 0, 0};
    greet();
    send_frame(SETTINGS, 0, 0, wide_streams, sizeof wide_streams);
    send_fields(1, END, REQUEST("GET", "/"));
    send_fields(3, END, REQUEST("GET", "/"));
    send_frame(PRIORITY, 0, 3, after_the_first, sizeof after_the_first);
    assert_ok(six_http_respond(http.server, http.ids[0], 200, NULL, 0, body, sizeof body));
    frames();
    assert_ok(six_server_set(http.server, SIX_HTTP_STALL_TIMEOUT_NS, 4 * SHORT));
    assert_ok(six_http_respond(http.server, http.ids[1], 200, NULL, 0, body, sizeof body));
    for (uint64_t end = six_now() + 12 * SHORT; six_now() < end;) {
        usleep(1000);
        send_frame(WINDOW, 0, 0, one_byte, sizeof one_byte);
        assert_null(strstr(frames(), "reset"));
    }
    RUN_UNTIL (strstr(frames(), "3:reset=8"))
        ;
}

static void an_unfinished_header_block_times_out(void **state) {
    greet();
    assert_ok(six_server_set(http.server, SIX_HTTP_HEAD_TIMEOUT_NS, SHORT));
    queue_fields(1, END, REQUEST("GET", "/"));
    RUN_UNTIL (http.ended)
        ;
    assert_int_equal(http.count, 0);
}

static void random_frames_always_end_in_a_closed_connection(void **state) {
    http.handler = answer_body;
    for (uint64_t round = 1; round <= 300; round++) {
        uint64_t seed = round;
        reconnect();
        greet();
        for (uint32_t newest = 1; newest < 20 && !http.ended; newest += 2) {
            uint32_t id = 1 + 2 * (next_random(&seed) % (newest / 2 + 1));
            uint32_t word = next_random(&seed) >> next_random(&seed) % 32;
            queue_fields(newest, WHOLE | (int)(next_random(&seed) % 2), REQUEST("POST", "/"));
            static const int types[] = {DATA,   DATA,   DATA,    DATA,  RESET,
                                        WINDOW, WINDOW, HEADERS, GOAWAY};
            send_frame(types[next_random(&seed) % COUNT(types)], (int)(next_random(&seed) % 2), id,
                       &word, 4);
        }
        assert_ok(six_object_close(http.client));
        RUN_UNTIL (six_server_connections(http.server) == 0)
            ;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_request_looks_as_it_does_in_http_11),
        HTTP_TEST(the_preface_is_only_taken_first_and_when_http2_is_on),
        HTTP_TEST(responses_leave_as_they_are_ready_and_a_failure_ends_only_its_stream),
        HTTP_TEST(a_bad_request_ends_only_its_stream),
        HTTP_TEST(a_field_of_http_1_is_refused),
        HTTP_TEST(a_window_opens_only_as_the_handler_reads),
        HTTP_TEST(a_producer_waits_for_the_clients_window),
        HTTP_TEST(a_reset_or_a_close_tells_the_handler),
        HTTP_TEST(streams_past_the_limit_reach_no_handler),
        HTTP_TEST(a_flood_of_resets_ends_the_connection),
        HTTP_TEST(an_endless_header_block_ends_the_connection),
        HTTP_TEST(settings_come_first_even_if_the_first_read_ends_the_connection),
        HTTP_TEST(a_stop_serves_what_was_on_its_way),
        HTTP_TEST(an_idle_connection_is_told_before_it_is_closed),
        HTTP_TEST(a_stalled_body_or_window_ends_its_stream),
        HTTP_TEST(a_body_that_nobody_can_read_gets_its_window_back),
        HTTP_TEST(a_stream_waits_behind_another_for_as_long_as_the_client_reads),
        HTTP_TEST(an_unfinished_header_block_times_out),
        HTTP_TEST(random_frames_always_end_in_a_closed_connection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
