/* How responses are framed, and what a handler's mistakes do. */
#include "support/http.h"

#include <string.h>
#include <time.h>

#define CHUNKED "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
#define FAILED \
    "HTTP/1.1 500 Internal Server Error\r\ncontent-type: text/plain; " \
    "charset=utf-8\r\ncontent-length: 21\r\n\r\nInternal Server Error"

static const six_header five = HEADER("Content-Length", "5");

static six_exchange ask(const char *request) {
    size_t index = http.count;
    send_text(request);
    assert_int_equal(http.count, index + 1);
    return http.ids[index];
}

static void a_response_has_the_date_unless_the_handler_gives_one(void **state) {
    time_t before = time(NULL);
    assert_ok(respond_text(ask(GET("/")), ""));
    run_until_quiet();
    struct tm parts = {0};
    assert_non_null(
        strptime(http.received, "HTTP/1.1 200 OK\r\ndate: %a, %d %b %Y %T GMT\r\n", &parts));
    int weekday = parts.tm_wday;
    assert_in_range(timegm(&parts), before, time(NULL));
    assert_int_equal(parts.tm_wday, weekday);
    take_received();
    assert_ok(six_http_respond(http.server, ask(GET("/")), 299, &(six_header)HEADER("Date", "x"), 1,
                               "", 0));
    run_until_quiet();
    assert_string_equal(http.received, "HTTP/1.1 299 \r\nDate: x\r\ncontent-length: 0\r\n\r\n");
}

static void head_204_and_304_have_no_body(void **state) {
    static const char head[] = "HEAD / HTTP/1.1\r\nHost: h\r\n\r\n";
    assert_ok(respond_text(ask(head), "abc"));
    assert_received(OK(3, ""));
    assert_ok(six_http_respond(http.server, ask(head), 200, &five, 1, "", 0));
    assert_received(OK(5, ""));
    assert_ok(respond_text(ask(head), ""));
    assert_received("HTTP/1.1 200 OK\r\n\r\n");
    six_exchange streamed = ask(head);
    assert_ok(six_http_begin(http.server, streamed, 200, NULL, 0));
    assert_ok(six_http_write(http.server, streamed, "abc", 3));
    assert_ok(six_http_end(http.server, streamed, NULL, 0));
    assert_received("HTTP/1.1 200 OK\r\n\r\n");
    assert_ok(six_http_respond(http.server, ask(GET("/")), 304, &five, 1, "abc", 3));
    assert_received("HTTP/1.1 304 Not Modified\r\ncontent-length: 5\r\n\r\n");
    assert_ok(six_http_respond(http.server, ask(GET("/")), 304, NULL, 0, "abc", 3));
    assert_received("HTTP/1.1 304 Not Modified\r\n\r\n");
    assert_ok(six_http_respond(http.server, ask(GET("/")), 204, &five, 1, "abc", 3));
    assert_received("HTTP/1.1 204 No Content\r\n\r\n");
    assert_false(http.ended);
}

static void interim_responses_have_no_length_and_skip_http_10(void **state) {
    const six_header hints[] = {HEADER("link", "</a>"), five};
    six_exchange exchange = ask(GET("/"));
    assert_status(six_http_inform(http.server, exchange, 101, NULL, 0), SIX_ERANGE);
    assert_ok(six_http_inform(http.server, exchange, 103, hints, 2));
    assert_ok(respond_text(exchange, ""));
    assert_received("HTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\n" OK(0, ""));
    assert_ok(six_http_inform(http.server, ask("GET / HTTP/1.0\r\n\r\n"), 103, hints, 2));
    assert_received("");
}

static void a_streamed_body_is_chunked_with_trailers(void **state) {
    six_exchange exchange = ask(GET("/"));
    assert_ok(six_http_begin(http.server, exchange, 200,
                             &(six_header)HEADER("Transfer-Encoding", "chunked"), 1));
    assert_received(CHUNKED);
    assert_ok(six_http_write(http.server, exchange, "", 0));
    assert_ok(six_http_write(http.server, exchange, "seventeen letters", 17));
    assert_received("11\r\nseventeen letters\r\n");
    const six_header trailers[] = {HEADER("sum", "1"), five};
    assert_ok(six_http_end(http.server, exchange, trailers, 2));
    assert_received("0\r\nsum: 1\r\n\r\n");
    assert_false(http.ended);
}

static void http_10_gets_no_chunks_and_keep_alive_only_if_it_asks(void **state) {
    static const char keeping[] = "GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n";
    assert_ok(respond_text(ask(keeping), "a"));
    assert_received("HTTP/1.1 200 OK\r\ncontent-length: 1\r\nconnection: keep-alive\r\n\r\na");
    six_exchange exchange = ask(keeping);
    assert_ok(six_http_begin(http.server, exchange, 200, NULL, 0));
    assert_ok(six_http_write(http.server, exchange, "abc", 3));
    assert_ok(six_http_end(http.server, exchange, &(six_header)HEADER("sum", "1"), 1));
    assert_received("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\nabc");
    assert_true(http.ended);
}

static void either_side_can_close_the_connection(void **state) {
    static const char closing[] =
        "HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";
    assert_ok(respond_text(ask(POST("/", "Connection: close\r\n") GET("/unheard")), ""));
    assert_received(closing);
    assert_true(http.ended);
    reconnect();
    assert_ok(six_http_respond(http.server, ask(GET("/")), 200,
                               &(six_header)HEADER("Connection", "x, Close"), 1, "", 0));
    assert_received(closing);
    assert_true(http.ended);
    assert_int_equal(http.count, 2);
}

static void a_granted_connect_has_no_length_and_closes(void **state) {
    assert_ok(respond_text(ask("CONNECT a:1 HTTP/1.1\r\nHost: a:1\r\n\r\ntunnel"), ""));
    assert_received("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n");
    assert_true(http.ended);
}

static void a_bad_head_is_refused_and_the_handler_can_try_again(void **state) {
    static const six_header bad[] = {HEADER("a", "b\r\nset-cookie: c"),
                                     HEADER("a", "b\n"),
                                     HEADER("a", "b\0c"),
                                     HEADER("a\r\nb", "c"),
                                     HEADER("a b", "c"),
                                     HEADER("a:", "c"),
                                     HEADER("", "c"),
                                     HEADER("\xc3\xa9", "c"),
                                     HEADER("content-length", "-1"),
                                     HEADER("content-length", ""),
                                     HEADER("content-length", "99999999999999999999")};
    six_exchange exchange = ask(GET("/"));
    for (size_t i = 0; i < COUNT(bad); i++) {
        assert_status(six_http_respond(http.server, exchange, 200, &bad[i], 1, "", 0), SIX_EHEADER);
        assert_status(six_http_begin(http.server, exchange, 200, &bad[i], 1), SIX_EHEADER);
    }
    const six_header disagreeing[] = {five, HEADER("content-length", "6")};
    assert_status(six_http_begin(http.server, exchange, 200, disagreeing, 2), SIX_EHEADER);
    assert_status(six_http_begin(http.server, exchange, 100, NULL, 0), SIX_ERANGE);
    assert_status(six_http_begin(http.server, exchange, 1000, NULL, 0), SIX_ERANGE);
    assert_status(six_http_respond(http.server, exchange, 200, &five, 1, "abc", 3), SIX_ELENGTH);
    assert_status(six_http_write(http.server, exchange, "a", 1), SIX_ESTATE);
    assert_status(six_http_end(http.server, exchange, NULL, 0), SIX_ESTATE);
    assert_received("");
    assert_ok(six_http_begin(http.server, exchange, 200, &(six_header)HEADER("a", "\t\xe9"), 1));
    assert_status(six_http_begin(http.server, exchange, 200, NULL, 0), SIX_ESTATE);
    assert_status(respond_text(exchange, ""), SIX_ESTATE);
    assert_status(six_http_end(http.server, exchange, bad, 1), SIX_EHEADER);
    assert_ok(six_http_end(http.server, exchange, NULL, 0));
    assert_received("HTTP/1.1 200 OK\r\na: \t\xe9\r\ntransfer-encoding: chunked\r\n\r\n0\r\n\r\n");
}

static void every_byte_is_judged_alike_wherever_it_stands(void **state) {
    for (int byte = 0; byte < 256; byte++) {
        bool allowed = byte == '\t' || (byte >= ' ' && byte != 0x7f);
        for (size_t place = 0; place < 18; place++) {
            char value[] = "a value \xe9 of 18 !~.";
            value[place] = (char)byte;
            /* The fields are checked before the id is. */
            assert_status(
                six_http_begin(http.server, 0, 200, &(six_header){{"a", 1}, {value, 18}}, 1),
                allowed ? SIX_ESTALE : SIX_EHEADER);
        }
    }
}

static void a_body_that_is_too_long_or_short_is_cut(void **state) {
    for (int too_long = 0; too_long < 2; too_long++) {
        reconnect();
        six_exchange exchange = ask(GET("/"));
        assert_ok(six_http_begin(http.server, exchange, 200, &five, 1));
        assert_ok(six_http_write(http.server, exchange, "abc", 3));
        if (too_long) {
            assert_status(six_http_write(http.server, exchange, "def", 3), SIX_ELENGTH);
            assert_status(six_http_write(http.server, exchange, "de", 2), SIX_ELENGTH);
        }
        assert_status(six_http_end(http.server, exchange, NULL, 0), SIX_ELENGTH);
        assert_received(OK(5, "abc"));
        assert_true(http.ended);
        assert_status(six_http_abort(http.server, exchange), SIX_ESTALE);
    }
}

static void an_abort_gives_500_or_cuts_what_has_begun(void **state) {
    assert_ok(six_http_abort(http.server, ask(GET("/"))));
    assert_received(FAILED);
    six_exchange exchange = ask(GET("/"));
    assert_ok(six_http_begin(http.server, exchange, 200, NULL, 0));
    assert_ok(six_http_write(http.server, exchange, "a", 1));
    assert_ok(six_http_abort(http.server, exchange));
    assert_received(CHUNKED "1\r\na\r\n");
    assert_true(http.ended);
}

static six_status fail_request(six_exchange exchange, const six_value *request) {
    return SIX_ECALLBACK;
}

static void a_failing_listener_gives_500_and_the_loop_runs_on(void **state) {
    http.handler = fail_request;
    assert_ok(six_on(http.server, "requestError", note_outcome, WORD("failed")));
    send_text(GET("/") GET("/"));
    assert_received(FAILED FAILED);
    assert_trace("failed:ECALLBACK failed:ECALLBACK");
}

static void without_a_listener_the_answer_is_503(void **state) {
    assert_ok(six_emitter_remove_all(http.server, "request"));
    send_text(GET("/"));
    assert_memory_equal(take_received(), "HTTP/1.1 503 ", 13);
}

static void a_late_reply_never_reaches_another_request(void **state) {
    six_exchange first = ask(GET("/"));
    assert_ok(respond_text(first, "1"));
    six_exchange second = ask(GET("/"));
    assert_status(respond_text(first, "late"), SIX_ESTALE);
    assert_status(six_http_read(http.server, first, note_read, 0, NULL), SIX_ESTALE);
    assert_status(respond_text(0, "none"), SIX_ESTALE);
    six_server *other;
    assert_ok(six_http_server_new(loop, &other));
    assert_status(six_http_abort(other, second), SIX_ESTALE);
    assert_status(six_http_abort((six_server *)loop, second), SIX_EINVAL);
    assert_ok(six_object_close(other));
    assert_status(six_http_abort(other, second), SIX_ECLOSED);
    six_object_release(other);
    assert_received(OK(1, "1"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_response_has_the_date_unless_the_handler_gives_one),
        HTTP_TEST(head_204_and_304_have_no_body),
        HTTP_TEST(interim_responses_have_no_length_and_skip_http_10),
        HTTP_TEST(a_streamed_body_is_chunked_with_trailers),
        HTTP_TEST(http_10_gets_no_chunks_and_keep_alive_only_if_it_asks),
        HTTP_TEST(either_side_can_close_the_connection),
        HTTP_TEST(a_granted_connect_has_no_length_and_closes),
        HTTP_TEST(a_bad_head_is_refused_and_the_handler_can_try_again),
        HTTP_TEST(every_byte_is_judged_alike_wherever_it_stands),
        HTTP_TEST(a_body_that_is_too_long_or_short_is_cut),
        HTTP_TEST(an_abort_gives_500_or_cuts_what_has_begun),
        HTTP_TEST(a_failing_listener_gives_500_and_the_loop_runs_on),
        HTTP_TEST(without_a_listener_the_answer_is_503),
        HTTP_TEST(a_late_reply_never_reaches_another_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
