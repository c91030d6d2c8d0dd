/* Pipelining, back-pressure, disconnects, other threads, and an exchange as a stream. */
#include "support/http.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static char block[16384];

static void pipelined_responses_leave_in_order(void **state) {
    send_text(GET("/1") GET("/2") GET("/3"));
    assert_int_equal(http.count, 3);
    assert_ok(respond_text(http.ids[2], "3"));
    assert_ok(six_http_begin(http.server, http.ids[1], 200,
                             &(six_header)HEADER("content-length", "2"), 1));
    assert_ok(six_http_write(http.server, http.ids[1], "2", 1));
    assert_received("");
    assert_ok(respond_text(http.ids[0], "1"));
    assert_received(OK(1, "1") OK(2, "2"));
    assert_ok(six_http_write(http.server, http.ids[1], "!", 1));
    assert_ok(six_http_end(http.server, http.ids[1], NULL, 0));
    assert_received("!" OK(1, "3"));
}

static void an_unsafe_request_runs_alone(void **state) {
    send_text(GET("/1") POST("/2", "") GET("/3") GET("/4"));
    assert_int_equal(http.count, 1);
    assert_ok(respond_text(http.ids[0], ""));
    run_until_quiet();
    assert_int_equal(http.count, 2);
    assert_ok(respond_text(http.ids[1], ""));
    run_until_quiet();
    assert_int_equal(http.count, 4);
}

static void at_most_32_requests_are_in_flight(void **state) {
    for (int i = 0; i < 100; i++) {
        send_text(GET("/"));
    }
    assert_int_equal(http.count, 32);
    for (size_t i = 0; i < 100; i++) {
        assert_int_equal(http.count, i + 32 < 100 ? i + 32 : 100);
        assert_ok(respond_text(http.ids[i], "a"));
        assert_received(OK(1, "a"));
    }
}

static six_status answer_block(six_exchange exchange, const six_value *request) {
    return six_http_respond(http.server, exchange, 200, NULL, 0, block, sizeof block);
}

static void a_client_that_does_not_read_is_not_served_further(void **state) {
    http.handler = answer_block;
    assert_ok(six_stream_pause(http.client));
    for (int i = 0; i < 200; i++) {
        send_text(GET("/"));
    }
    assert_in_range(http.count, 1, 10);
    assert_ok(six_stream_resume(http.client));
    run_until_quiet();
    assert_int_equal(http.count, 200);
}

static size_t write_until_full(six_exchange exchange) {
    size_t written = sizeof block;
    assert_ok(six_http_begin(http.server, exchange, 200, NULL, 0));
    for (;
         six_http_write(http.server, exchange, block, sizeof block) == SIX_OK && written < 1000000;
         written += sizeof block) {
        run_until_quiet();
    }
    return written;
}

static void a_fast_producer_waits_for_the_client_and_for_its_turn(void **state) {
    assert_ok(six_stream_pause(http.client));
    send_text(GET("/") GET("/"));
    for (size_t i = 0; i < 2; i++) {
        assert_in_range(write_until_full(http.ids[i]), 65536, 150000);
        assert_ok(six_http_drain(http.server, http.ids[i], note_outcome,
                                 WORD(i ? "second" : "first"), NULL));
    }
    run_until_quiet();
    assert_trace("");
    assert_ok(six_stream_resume(http.client));
    run_until_quiet();
    assert_trace("first:OK");
    assert_ok(six_http_end(http.server, http.ids[0], NULL, 0));
    run_until_quiet();
    assert_trace("first:OK second:OK");
}

static void a_client_that_half_closes_gets_its_responses(void **state) {
    send_text(GET("/1") POST("/2", "Content-Length: 1\r\n") "a");
    assert_ok(six_http_watch(http.server, http.ids[0], note_outcome, WORD("watch"), note_release));
    assert_ok(six_stream_end(http.client));
    run_until_quiet();
    assert_trace("watch:EENDED ~watch");
    http.handler = answer_body;
    assert_ok(respond_text(http.ids[0], "1"));
    assert_received(OK(1, "1") OK(1, "a"));
    assert_true(http.ended);
    assert_int_equal(six_server_connections(http.server), 0);
}

static void a_client_that_goes_completes_all_that_waits(void **state) {
    assert_ok(six_stream_pause(http.client));
    send_text(POST("/", "Content-Length: 1\r\n"));
    six_exchange exchange = http.ids[0];
    write_until_full(exchange);
    assert_ok(six_http_attach(http.server, exchange, WORD("attached"), note_release));
    assert_ok(six_http_read(http.server, exchange, note_read, 0, NULL));
    assert_ok(six_http_drain(http.server, exchange, note_outcome, WORD("drain"), NULL));
    assert_ok(six_object_close(http.client));
    run_until_quiet();
    assert_ok(six_http_watch(http.server, exchange, note_outcome, WORD("watch"), NULL));
    run_until_quiet();
    assert_trace("~attached read:ECONNRESET drain:ECONNRESET watch:ECONNRESET");
    assert_status(six_http_write(http.server, exchange, "a", 1), SIX_ECONNRESET);
    assert_status(six_http_end(http.server, exchange, NULL, 0), SIX_ECONNRESET);
    assert_status(six_http_end(http.server, exchange, NULL, 0), SIX_ESTALE);
}

static void closing_the_loop_completes_all_that_waits(void **state) {
    send_text(POST("/", "Content-Length: 1\r\n"));
    assert_ok(six_http_read(http.server, http.ids[0], note_read, WORD("read"), note_release));
    assert_ok(six_http_watch(http.server, http.ids[0], note_outcome, WORD("watch"), note_release));
    assert_ok(six_object_close(loop));
    assert_trace("read:ECONNRESET ~read watch:ECONNRESET ~watch");
}

static void a_watch_completes_when_the_exchange_does(void **state) {
    send_text(GET("/"));
    assert_ok(six_http_watch(http.server, http.ids[0], note_outcome, WORD("watch"), NULL));
    assert_ok(respond_text(http.ids[0], ""));
    assert_trace("");
    run_until_quiet();
    assert_trace("watch:OK");
}

static void later_requests_carry_what_was_attached(void **state) {
    send_text(GET("/"));
    assert_int_equal(http.requests[0][SIX_REQUEST_CONNECTION].bits, 0);
    assert_ok(six_http_attach(http.server, http.ids[0], 7, NULL));
    assert_status(six_http_attach(http.server, http.ids[0], 8, NULL), SIX_EALREADY);
    send_text(GET("/"));
    assert_int_equal(http.requests[1][SIX_REQUEST_CONNECTION].bits, 7);
}

static void *reply_from_thread(void *results) {
    char text[] = "a";
    six_status *result = results;
    six_slice part;
    *result++ = six_http_read_all(http.server, http.ids[0], note_read, 0, NULL);
    *result++ =
        six_http_begin(http.server, http.ids[0], 200, &(six_header){{text, 1}, {text, 1}}, 1);
    for (; *text <= 'c'; ++*text) {
        *result++ = six_http_write(http.server, http.ids[0], text, 1);
    }
    *result++ = six_http_end(http.server, http.ids[0], NULL, 0);
    *result++ = six_http_drain(http.server, http.ids[0], note_outcome, WORD("drain"), NULL);
    *result++ =
        six_http_respond(http.server, http.ids[1], 200, &(six_header)HEADER("a", "\n"), 1, "", 0);
    *result++ = six_http_respond(http.server, http.ids[1], 200,
                                 &(six_header)HEADER("content-length", "1"), 1, "", 0);
    *result = six_http_try_read(http.server, http.ids[1], &part);
    return NULL;
}

static void another_thread_can_reply_in_order(void **state) {
    const six_status expected[] = {SIX_OK, SIX_OK, SIX_FULL,    SIX_FULL, SIX_FULL,
                                   SIX_OK, SIX_OK, SIX_EHEADER, SIX_OK,   SIX_EWRONGTHREAD};
    six_status results[COUNT(expected)];
    pthread_t thread;
    send_text(GET("/") GET("/"));
    assert_int_equal(pthread_create(&thread, NULL, reply_from_thread, results), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_memory_equal(results, expected, sizeof expected);
    assert_non_null(strstr(take_received(),
                           "a: a\r\ntransfer-encoding: "
                           "chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n1\r\nc\r\n0\r\n\r\nHTTP/1.1 500 "));
    assert_trace("drain:ESTALE read:ECANCELED");
}

static six_status write_back(uintptr_t stream, const six_value *args, size_t count) {
    six_status status = six_stream_write((six_stream *)stream, args->data, args->bits);
    return status == SIX_FULL ? six_stream_pause((six_stream *)stream) : status;
}

static six_status resume(uintptr_t stream, const six_value *args, size_t count) {
    return six_stream_resume((six_stream *)stream);
}

static six_status end(uintptr_t stream, const six_value *args, size_t count) {
    return six_stream_end((six_stream *)stream);
}

static six_status echo_by_stream(six_exchange exchange, const six_value *request) {
    six_stream *stream;
    assert_ok(six_http_stream(http.server, exchange, &stream));
    assert_ok(six_on(stream, "data", write_back, (uintptr_t)stream));
    assert_ok(six_on(stream, "drain", resume, (uintptr_t)stream));
    assert_ok(six_on(stream, "end", end, (uintptr_t)stream));
    assert_ok(six_on(stream, "finish", note_call, WORD("finish")));
    assert_ok(six_on(stream, "close", note_call, WORD("close")));
    six_object_release(stream);
    return SIX_OK;
}

static void an_exchange_streams_both_ways_in_bounded_memory(void **state) {
    http.handler = echo_by_stream;
    assert_ok(six_stream_pause(http.client));
    send_text(POST("/", "Content-Length: 4000000\r\n"));
    send_filler(4000000);
    assert_in_range(six_stream_queued(http.client), 3000000, 4000000);
    assert_ok(six_stream_resume(http.client));
    size_t echoed = 0;
    const char *received = take_received();
    for (; received[5]; received++) {
        echoed += *received == 'x';
    }
    assert_int_equal(echoed, 4000000);
    assert_string_equal(received, "0\r\n\r\n");
    assert_trace("finish close");
}

static void an_exchange_stream_closes_when_its_client_goes(void **state) {
    http.handler = echo_by_stream;
    send_text(POST("/", "Content-Length: 4\r\n") "ab");
    reconnect();
    run_until_quiet();
    assert_trace("close");
    assert_status(six_http_abort(http.server, http.ids[0]), SIX_ESTALE);
}

/* Appends a random request to `input`, and the answer that answer_body gives it to `output`. */
static void add_random_request(uint64_t *seed, char **input, char **output) {
    int size = (int)(next_random(seed) % 40);
    const char *body =
        &"The quick brown fox\r\n0\r\n\r\nGET / HTTP/1.1\r\n\r\n and more of the same"[next_random(
                                                                                           seed) %
                                                                                       20];
    *input += sprintf(*input, "%s /%u HTTP/1.1\r\nHost: h\r\nX-%u:\r\n",
                      next_random(seed) % 2 ? "GET" : "PUT", next_random(seed), next_random(seed));
    if (next_random(seed) % 2) {
        *input += sprintf(*input, "Content-Length: %d\r\n\r\n%.*s", size, size, body);
    } else {
        *input = stpcpy(*input, "Transfer-Encoding: chunked\r\n\r\n");
        for (int done = 0, part = 0; done < size; done += part) {
            part = 1 + (int)(next_random(seed) % (uint32_t)(size - done));
            *input += sprintf(*input, "%x\r\n%.*s\r\n", (unsigned)part, part, body + done);
        }
        *input = stpcpy(*input, next_random(seed) % 2 ? "0\r\n\r\n" : "0\r\nT: v\r\n\r\n");
    }
    *output +=
        sprintf(*output, "HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%.*s", size, size, body);
}

static void the_answers_do_not_depend_on_how_the_bytes_are_split(void **state) {
    static char input[32768];
    static char expected[32768];
    http.handler = answer_body;
    for (uint64_t round = 1; round <= 60; round++) {
        uint64_t seed = round;
        char *input_end = input;
        char *expected_end = expected;
        for (int i = 0; i < 50; i++) {
            add_random_request(&seed, &input_end, &expected_end);
        }
        size_t most = round <= 2 ? 1 : (size_t)1 << (round % 14);
        for (const char *next = input; next < input_end;) {
            size_t size = 1 + next_random(&seed) % most;
            size = size < (size_t)(input_end - next) ? size : (size_t)(input_end - next);
            send_bytes(next, size);
            next += size;
        }
        assert_received(expected);
    }
}

static void damaged_requests_always_end_in_a_closed_connection(void **state) {
    static char input[8192];
    static char unused[8192];
    http.handler = answer_body;
    for (uint64_t round = 1; round <= 1000; round++) {
        uint64_t seed = round;
        char *input_end = input;
        char *unused_end = unused;
        for (int i = 0; i < 4; i++) {
            add_random_request(&seed, &input_end, &unused_end);
        }
        size_t size = (size_t)(input_end - input);
        input[next_random(&seed) % size] = (char)next_random(&seed);
        size_t split = next_random(&seed) % size;
        reconnect();
        send_bytes(input, split);
        send_bytes(input + split, size - split);
        assert_ok(six_stream_end(http.client));
        run_until_quiet();
        assert_true(http.ended);
        assert_int_equal(six_server_connections(http.server), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(pipelined_responses_leave_in_order),
        HTTP_TEST(an_unsafe_request_runs_alone),
        HTTP_TEST(at_most_32_requests_are_in_flight),
        HTTP_TEST(a_client_that_does_not_read_is_not_served_further),
        HTTP_TEST(a_fast_producer_waits_for_the_client_and_for_its_turn),
        HTTP_TEST(a_client_that_half_closes_gets_its_responses),
        HTTP_TEST(a_client_that_goes_completes_all_that_waits),
        HTTP_TEST(closing_the_loop_completes_all_that_waits),
        HTTP_TEST(a_watch_completes_when_the_exchange_does),
        HTTP_TEST(later_requests_carry_what_was_attached),
        HTTP_TEST(another_thread_can_reply_in_order),
        HTTP_TEST(an_exchange_streams_both_ways_in_bounded_memory),
        HTTP_TEST(an_exchange_stream_closes_when_its_client_goes),
        HTTP_TEST(the_answers_do_not_depend_on_how_the_bytes_are_split),
        HTTP_TEST(damaged_requests_always_end_in_a_closed_connection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
