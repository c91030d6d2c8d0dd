/* Reading a request's body. */
#include "support/http.h"

#include <string.h>

#define CHUNKED_POST POST("/", "Transfer-Encoding: chunked\r\n")
#define EXPECTING POST("/", "Expect: 100-Continue\r\nContent-Length: 2\r\n")

static void read_next(void) {
    assert_ok(six_http_read(http.server, http.ids[http.count - 1], note_read, 0, NULL));
    run_until_quiet();
}

static void a_chunked_body_is_read_as_it_comes_with_its_trailers(void **state) {
    send_text(CHUNKED_POST "2;ext=1\r\nab\r\n");
    assert_int_equal(http.requests[0][SIX_REQUEST_BODY_LENGTH].bits, (uint64_t)-1);
    read_next();
    read_next();
    assert_status(six_http_read(http.server, http.ids[0], note_read, 0, NULL), SIX_EALREADY);
    assert_trace("ab+");
    send_text("1\r\nc\r\n");
    send_text("0\r\nSum: 3\r\nB:\r\n\r\n");
    read_next();
    assert_trace("ab+ c+ .sum=3,b=");
    assert_string_equal(fields_of(&http.requests[0][SIX_REQUEST_HEADERS]),
                        "host=h,transfer-encoding=chunked");
}

static void a_read_never_completes_inside_its_call(void **state) {
    send_text(POST("/", "Content-Length: 1\r\n") "a");
    assert_ok(six_http_read(http.server, http.ids[0], note_read, WORD("read"), note_release));
    assert_trace("");
    run_until_quiet();
    assert_trace("a. ~read");
}

static void try_read_takes_what_has_come(void **state) {
    six_slice part;
    send_text(POST("/", "Content-Length: 3\r\n"));
    assert_status(six_http_try_read(http.server, http.ids[0], &part), SIX_EAGAIN);
    send_text("ab");
    assert_int_equal(six_http_try_read(http.server, http.ids[0], &part), 1);
    assert_int_equal(part.size, 2);
    send_text("c" GET("/next"));
    assert_int_equal(six_http_try_read(http.server, http.ids[0], &part), 0);
    assert_memory_equal(part.data, "c", part.size);
    assert_int_equal(six_http_try_read(http.server, http.ids[0], &part), 0);
    assert_int_equal(part.size, 0);
}

static void a_read_that_outlasts_its_exchange_never_gets_the_next_body(void **state) {
    send_text(POST("/", "Content-Length: 2\r\n"));
    read_next();
    assert_ok(respond_text(http.ids[0], ""));
    send_text("ab" POST("/", "Content-Length: 4\r\n") "next");
    read_next();
    assert_trace("read:ECANCELED next.");
}

static void continue_goes_out_on_the_first_read(void **state) {
    send_text(EXPECTING);
    assert_received("");
    read_next();
    assert_received("HTTP/1.1 100 Continue\r\n\r\n");
    send_text("a");
    read_next();
    send_text("b");
    assert_ok(respond_text(http.ids[0], ""));
    assert_received(OK(0, ""));
    assert_trace("a+ b.");
}

static void a_reply_without_continue_closes_the_connection(void **state) {
    http.handler = answer_path;
    send_text(EXPECTING);
    assert_received("HTTP/1.1 200 OK\r\ncontent-length: 1\r\nconnection: close\r\n\r\n/");
    assert_true(http.ended);
}

static void continue_is_not_sent_to_http_10_or_once_the_body_has_come(void **state) {
    http.handler = answer_body;
    send_text(EXPECTING "ab");
    assert_received(OK(2, "ab"));
    send_text("POST / HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
    assert_received("");
}

static void an_unread_body_is_skipped_for_the_next_request(void **state) {
    send_text(POST("/", "Content-Length: 1000000\r\n"));
    send_filler(1000000);
    send_text(GET("/next"));
    http.handler = answer_path;
    assert_ok(respond_text(http.ids[0], ""));
    assert_received(OK(0, "") OK(5, "/next"));
}

static void reading_pauses_for_a_slow_handler(void **state) {
    enum { SIZE = 4000000 };
    send_text(POST("/", "Content-Length: 4000000\r\n"));
    send_filler(SIZE);
    assert_in_range(six_stream_queued(http.client), SIZE - 300000, SIZE);
    size_t total = 0;
    for (int32_t more = 1; more;) {
        six_slice part;
        more = six_http_try_read(http.server, http.ids[0], &part);
        assert_ok(more);
        assert_in_range(part.size, 1, 200000);
        total += part.size;
        run_until_quiet();
    }
    assert_int_equal(total, SIZE);
}

static void a_bad_chunk_gives_400_and_fails_the_read(void **state) {
    static const char *const chunks[] = {"x\r\n", "1\r\nab\r\n", "1\na\n", "-1\r\n",
                                         "11111111111111111\r\n"};
    http.handler = answer_body;
    for (size_t i = 0; i < COUNT(chunks); i++) {
        reconnect();
        send_text(CHUNKED_POST);
        send_text(chunks[i]);
        assert_refused(400);
    }
    assert_trace("read:ECONNRESET read:ECONNRESET read:ECONNRESET read:ECONNRESET read:ECONNRESET");
}

static void an_endless_trailer_gives_431(void **state) {
    send_text(CHUNKED_POST "0\r\nA: ");
    send_filler(100000);
    assert_refused(431);
    assert_status(respond_text(http.ids[0], ""), SIX_ECONNRESET);
}

static void a_body_that_is_cut_short_is_an_error(void **state) {
    send_text(POST("/", "Content-Length: 5\r\n") "abc");
    assert_ok(six_stream_end(http.client));
    run_until_quiet();
    read_next();
    assert_trace("read:ECONNRESET");
}

static void a_whole_body_may_have_exactly_its_limit(void **state) {
    http.handler = answer_body;
    assert_ok(six_server_set(http.server, SIX_HTTP_MAX_BODY_BYTES, 300000));
    send_text(CHUNKED_POST "493e0\r\n");
    send_filler(300000);
    send_text("\r\n0\r\n\r\n");
    assert_int_equal(strlen(take_received()), strlen(OK(300000, "")) + 300000);
    send_text(CHUNKED_POST "493e1\r\n");
    send_filler(300001);
    assert_refused(413);
    assert_trace("read:ELIMIT");
}

static void a_declared_length_past_the_limit_is_refused_before_continue(void **state) {
    http.handler = answer_body;
    send_text(POST("/", "Expect: 100-continue\r\nContent-Length: 16777217\r\n"));
    assert_refused(413);
}

static void bodies_past_the_loops_limit_get_503_until_there_is_room(void **state) {
    http.handler = answer_body;
    assert_ok(six_server_set(http.server, SIX_HTTP_MAX_COLLECTED_BYTES, 1000));
    send_text(POST("/", "Content-Length: 900\r\n"));
    send_filler(800);
    six_stream *first = http.client;
    http.client = NULL;
    reconnect();
    send_text(POST("/", "Content-Length: 900\r\n"));
    send_filler(201);
    assert_refused(503);
    assert_ok(six_object_close(first));
    six_object_release(first);
    reconnect();
    send_text(POST("/", "Content-Length: 1000\r\n"));
    send_filler(1000);
    assert_memory_equal(take_received(), "HTTP/1.1 200 ", 13);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_chunked_body_is_read_as_it_comes_with_its_trailers),
        HTTP_TEST(a_read_never_completes_inside_its_call),
        HTTP_TEST(try_read_takes_what_has_come),
        HTTP_TEST(a_read_that_outlasts_its_exchange_never_gets_the_next_body),
        HTTP_TEST(continue_goes_out_on_the_first_read),
        HTTP_TEST(a_reply_without_continue_closes_the_connection),
        HTTP_TEST(continue_is_not_sent_to_http_10_or_once_the_body_has_come),
        HTTP_TEST(an_unread_body_is_skipped_for_the_next_request),
        HTTP_TEST(reading_pauses_for_a_slow_handler),
        HTTP_TEST(a_bad_chunk_gives_400_and_fails_the_read),
        HTTP_TEST(an_endless_trailer_gives_431),
        HTTP_TEST(a_body_that_is_cut_short_is_an_error),
        HTTP_TEST(a_whole_body_may_have_exactly_its_limit),
        HTTP_TEST(a_declared_length_past_the_limit_is_refused_before_continue),
        HTTP_TEST(bodies_past_the_loops_limit_get_503_until_there_is_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
