/* Timeouts, stopping, and the access log. No test needs anything to happen soon, only not early. */
#include "support/http.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SHORT (30 * MS)
#define LAST_OK(body) "HTTP/1.1 200 OK\r\ncontent-length: 1\r\nconnection: close\r\n\r\n" body

static void let_time_pass(uint64_t time) {
    uint64_t until = six_now() + time;
    RUN_UNTIL (six_now() > until)
        ;
}

static void a_client_that_says_nothing_or_too_little_gets_408(void **state) {
    assert_ok(six_server_set(http.server, SIX_HTTP_HEAD_TIMEOUT_NS, SHORT));
    uint64_t start = six_now();
    reconnect();
    RUN_UNTIL (http.ended)
        ;
    assert_true(six_now() - start >= SHORT);
    assert_refused(408);
    reconnect();
    send_text("GET /");
    RUN_UNTIL (http.ended || six_stream_write(http.client, "x", 1) < 0 || usleep(2000))
        ;
    assert_refused(408);
}

static void the_idle_timer_runs_only_while_the_connection_is_idle(void **state) {
    assert_ok(six_server_set(http.server, SIX_HTTP_IDLE_TIMEOUT_NS, SHORT));
    assert_ok(six_server_set(http.server, SIX_HTTP_STALL_TIMEOUT_NS, SHORT));
    send_text(GET("/"));
    let_time_pass(3 * SHORT);
    assert_ok(respond_text(http.ids[0], "1"));
    send_text(GET("/"));
    let_time_pass(3 * SHORT);
    uint64_t start = six_now();
    assert_ok(respond_text(http.ids[1], "2"));
    RUN_UNTIL (http.ended)
        ;
    assert_true(six_now() - start >= SHORT);
    assert_received(OK(1, "1") OK(1, "2"));
}

static void a_request_that_came_while_the_loop_was_blocked_is_served(void **state) {
    assert_ok(six_server_set(http.server, SIX_HTTP_IDLE_TIMEOUT_NS, SHORT));
    send_text(GET("/"));
    assert_ok(respond_text(http.ids[0], "1"));
    assert_ok(six_loop_run_nowait(loop));
    http.handler = answer_path;
    assert_ok(six_stream_write(http.client, GET("/"), strlen(GET("/"))));
    usleep(2 * SHORT / 1000);
    assert_received(OK(1, "1") OK(1, "/"));
}

static void a_body_that_stalls_or_trickles_gets_408(void **state) {
    http.handler = answer_body;
    assert_ok(six_server_set(http.server, SIX_HTTP_STALL_TIMEOUT_NS, SHORT));
    assert_ok(six_server_set(http.server, SIX_HTTP_MIN_BODY_RATE, 100000));
    send_text(POST("/", "Content-Length: 9\r\n") "a");
    RUN_UNTIL (http.ended)
        ;
    assert_refused(408);
    reconnect();
    send_text(POST("/", "Content-Length: 999999\r\n"));
    RUN_UNTIL (http.ended || six_stream_write(http.client, "x", 1) < 0 || usleep(1000))
        ;
    assert_refused(408);
    assert_trace("read:ECONNRESET read:ECONNRESET");
}

static void a_steady_body_may_take_longer_than_the_stall_timeout(void **state) {
    assert_ok(six_server_set(http.server, SIX_HTTP_STALL_TIMEOUT_NS, SHORT));
    send_text(POST("/", "Content-Length: 999999\r\n"));
    for (int i = 0; i < 10; i++) {
        usleep(SHORT / 2000);
        send_filler(100);
    }
    assert_false(http.ended);
}

static void a_body_is_not_timed_while_the_handler_holds_it_up(void **state) {
    assert_ok(six_server_set(http.server, SIX_HTTP_STALL_TIMEOUT_NS, SHORT));
    send_text(POST("/", "Expect: 100-continue\r\nContent-Length: 999999\r\n"));
    let_time_pass(3 * SHORT);
    send_filler(500000);
    let_time_pass(3 * SHORT);
    assert_received("");
}

static void a_client_that_stops_reading_is_dropped(void **state) {
    static char body[1000000];
    assert_ok(six_server_set(http.server, SIX_HTTP_STALL_TIMEOUT_NS, SHORT));
    assert_ok(six_stream_pause(http.client));
    send_text(GET("/"));
    assert_ok(six_http_respond(http.server, http.ids[0], 200, NULL, 0, body, sizeof body));
    RUN_UNTIL (six_server_connections(http.server) == 0)
        ;
}

static void a_stop_answers_all_that_it_has_and_closes_after_the_last(void **state) {
    assert_ok(six_on(http.server, "stopping", note_call, WORD("stopping")));
    assert_ok(six_on(http.server, "close", note_call, WORD("close")));
    send_text(GET("/") GET("/"));
    assert_ok(six_server_stop(http.server, 60 * SECOND));
    assert_ok(respond_text(http.ids[0], "1"));
    assert_ok(respond_text(http.ids[1], "2"));
    assert_received(OK(1, "1") LAST_OK("2"));
    assert_trace("stopping");
    assert_ok(six_stream_end(http.client));
    run_until_quiet();
    assert_trace("stopping close");
}

static void a_stop_waits_a_second_for_a_request_on_an_idle_connection(void **state) {
    http.handler = answer_path;
    send_text(GET("/"));
    six_stream *silent = http.client;
    http.client = NULL;
    assert_ok(six_emitter_remove_all(silent, NULL));
    reconnect();
    uint64_t start = six_now();
    assert_ok(six_server_stop(http.server, 60 * SECOND));
    send_text(GET("/"));
    assert_received(LAST_OK("/"));
    RUN_UNTIL (!six_object_is_open(http.server))
        ;
    assert_true(six_now() - start >= SECOND);
    six_object_release(silent);
}

static void a_stop_cuts_what_passes_its_deadline(void **state) {
    assert_ok(six_on(http.server, "timeout", note_call, WORD("timeout")));
    send_text(GET("/"));
    assert_ok(six_server_stop(http.server, SHORT));
    RUN_UNTIL (http.ended)
        ;
    assert_trace("timeout");
}

static void a_refused_upload_still_gets_its_answer_over_tcp(void **state) {
    http.handler = answer_body;
    reconnect_by_tcp();
    assert_ok(six_stream_pause(http.client));
    send_text(POST("/", "Content-Length: 20000000\r\n"));
    send_filler(20000000);
    RUN_UNTIL (six_stream_queued(http.client) == 0)
        ;
    assert_ok(six_stream_resume(http.client));
    RUN_UNTIL (http.ended)
        ;
    assert_refused(413);
}

static void the_log_has_an_escaped_line_for_each_response(void **state) {
    int ends[2];
    char host[SIX_ADDRESS_SIZE];
    int32_t port;
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    assert_ok(six_http_log_to(http.server, ends[1], "> "));
    close(ends[1]);
    http.handler = answer_path;
    reconnect_by_tcp();
    send_text(GET("/a\"\\%0d%0a?b") "nonsense\r\n");
    RUN_UNTIL (http.ended)
        ;
    assert_ok(six_stream_address(http.client, SIX_LOCAL, host, sizeof host, &port));
    char expected[256];
    char lines[256] = "";
    (void)snprintf(expected, sizeof expected,
                   "> 127.0.0.1:%d - \"GET /a\\x22\\x5c%%0d%%0a?b HTTP/1.1\" 200 10\n"
                   "> 127.0.0.1:%d - \"-\" 400 11\n",
                   port, port);
    assert_true(read(ends[0], lines, sizeof lines - 1) > 0);
    assert_string_equal(lines, expected);

    close(ends[0]);
    reconnect();
    send_text(GET("/"));
    assert_received(OK(1, "/"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_client_that_says_nothing_or_too_little_gets_408),
        HTTP_TEST(the_idle_timer_runs_only_while_the_connection_is_idle),
        HTTP_TEST(a_request_that_came_while_the_loop_was_blocked_is_served),
        HTTP_TEST(a_body_that_stalls_or_trickles_gets_408),
        HTTP_TEST(a_steady_body_may_take_longer_than_the_stall_timeout),
        HTTP_TEST(a_body_is_not_timed_while_the_handler_holds_it_up),
        HTTP_TEST(a_client_that_stops_reading_is_dropped),
        HTTP_TEST(a_stop_answers_all_that_it_has_and_closes_after_the_last),
        HTTP_TEST(a_stop_waits_a_second_for_a_request_on_an_idle_connection),
        HTTP_TEST(a_stop_cuts_what_passes_its_deadline),
        HTTP_TEST(a_refused_upload_still_gets_its_answer_over_tcp),
        HTTP_TEST(the_log_has_an_escaped_line_for_each_response),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
