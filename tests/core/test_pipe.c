/* Pipes between streams. */
#include "support/scene.h"

/* Bytes go from `feed` to `source`, through the pipe to `destination`, and on to `reader`. */
static peer feed, source, destination, reader;
static uint64_t carried;

static six_status done(uintptr_t user, const six_value *args, size_t count) {
    carried = args[1].bits;
    return note_outcome(user, args, count);
}

static void begin(link_kind in, link_kind out) {
    link_peers(in, &feed, &source);
    link_peers(out, &destination, &reader);
}

static void join(six_stream *from, six_stream *to, uint32_t flags, const char *word) {
    assert_ok(six_pipe_new(from, to, flags, done, WORD(word), NULL, NULL));
}

static void end(void) {
    peer_finish(&feed);
    peer_finish(&source);
    peer_finish(&destination);
    peer_finish(&reader);
    run_until_quiet();
}

static void wait_for_trace(const char *expected) {
    RUN_UNTIL (strlen(trace()) >= strlen(expected))
        ;
    assert_trace(expected);
}

static void any_two_streams_can_be_piped_and_a_slow_reader_holds_back_the_feed(void **state) {
    for (link_kind kind = LINK_PAIR; kind < LINK_KINDS; kind++) {
        begin(kind, (kind + 1) % LINK_KINDS);
        join(source.stream, destination.stream, 0, "p");
        do {
            assert_ok(peer_write(&feed, 1 << 19));
            run_until_quiet();
            assert_in_range(six_stream_queued(destination.stream), 0, 192 * 1024);
        } while (six_stream_queued(feed.stream) < 1 << 19);
        assert_ok(six_stream_end(feed.stream));
        peer_read(&reader);
        RUN_UNTIL (reader.ends &&carried == feed.written)
            ;
        assert_int_equal(reader.received, feed.written);
        end();
        carried = 0;
    }
    assert_trace("p:OK p:OK p:OK p:OK p:OK");
}

static void two_pipes_make_a_proxy_that_passes_a_half_close(void **state) {
    begin(LINK_TCP4, LINK_UNIX);
    join(source.stream, destination.stream, 0, "up");
    join(destination.stream, source.stream, 0, "down");
    peer_read(&feed);
    peer_read(&reader);
    assert_ok(peer_write(&feed, 200000));
    assert_ok(six_stream_end(feed.stream));
    RUN_UNTIL (reader.ends)
        ;
    assert_ok(peer_write(&reader, 300000));
    assert_ok(six_stream_end(reader.stream));
    RUN_UNTIL (feed.closes &&source.closes &&destination.closes)
        ;
    assert_true(reader.received == 200000 && feed.received == 300000);
    wait_for_trace("up:OK down:OK");
    end();
}

static void a_source_with_two_pipes_goes_at_the_pace_of_the_slower(void **state) {
    begin(LINK_PAIR, LINK_PAIR);
    join(source.stream, destination.stream, 0, "p");
    join(source.stream, source.stream, 0, "p");
    peer_read(&feed);
    assert_ok(peer_write(&feed, 1 << 20));
    assert_ok(six_stream_end(feed.stream));
    run_until_quiet();
    assert_in_range(feed.received, 1, 256 * 1024);
    peer_read(&reader);
    RUN_UNTIL (feed.ends &&reader.ends)
        ;
    assert_true(feed.received == 1 << 20 && reader.received == 1 << 20);
    wait_for_trace("p:OK p:OK");
    end();
}

static void keep_open_leaves_the_destination_after_an_end_or_a_failure(void **state) {
    begin(LINK_PAIR, LINK_PAIR);
    join(source.stream, destination.stream, SIX_PIPE_KEEP_OPEN, "ended");
    assert_ok(peer_write(&feed, 10));
    assert_ok(six_stream_end(feed.stream));
    wait_for_trace("ended:OK");
    join(feed.stream, destination.stream, SIX_PIPE_KEEP_OPEN, "cut");
    assert_ok(six_object_close(feed.stream));
    wait_for_trace("ended:OK cut:ETRUNCATED");
    destination.written = 10;
    assert_ok(peer_write(&destination, 5));
    peer_read(&reader);
    RUN_UNTIL (reader.received == 15)
        ;
    end();
}

static void a_failure_runs_through_a_chain_and_never_looks_like_an_end(void **state) {
    for (link_kind kind = LINK_PAIR; kind <= LINK_TCP4; kind++) {
        six_stream *middle;
        six_stream *echo;
        begin(LINK_PAIR, kind);
        assert_ok(six_stream_pair(loop, &middle, &echo));
        join(source.stream, middle, 0, "p");
        join(echo, echo, 0, "p");
        join(middle, destination.stream, 0, "p");
        peer_read(&reader);
        assert_ok(peer_write(&feed, 10));
        RUN_UNTIL (reader.received == 10)
            ;
        assert_ok(six_object_close(source.stream));
        RUN_UNTIL (reader.closes)
            ;
        assert_status(destination.error, SIX_ETRUNCATED);
        assert_status(reader.error, SIX_ECONNRESET);
        assert_int_equal(reader.ends, 0);
        six_object_release(middle);
        six_object_release(echo);
        end();
    }
    assert_null(strstr(trace(), "OK"));
}

static void a_destination_that_fails_closes_the_source_and_neither_needs_a_listener(void **state) {
    begin(LINK_PAIR, LINK_PIPE);
    assert_ok(six_emitter_remove_all(source.stream, "error"));
    assert_ok(six_emitter_remove_all(destination.stream, "error"));
    join(source.stream, destination.stream, 0, "p");
    assert_ok(six_object_close(reader.stream));
    assert_ok(peer_write(&feed, 10));
    wait_for_trace("p:EPIPE");
    assert_true(source.closes && destination.closes);
    end();
}

static void a_destination_that_someone_else_ends_fails_the_pipe(void **state) {
    begin(LINK_PAIR, LINK_PAIR);
    join(source.stream, destination.stream, 0, "p");
    assert_ok(six_stream_end(destination.stream));
    wait_for_trace("p:EPIPE");
    end();
}

static void closing_a_pipe_and_making_another_loses_no_byte(void **state) {
    six_pipe *pipe;
    begin(LINK_TCP4, LINK_PAIR);
    peer_read(&reader);
    assert_ok(
        six_pipe_new(source.stream, destination.stream, 0, done, WORD("a"), note_release, &pipe));
    assert_ok(peer_write(&feed, 1 << 20));
    assert_ok(six_stream_end(feed.stream));
    RUN_UNTIL (reader.received)
        ;
    assert_ok(six_object_close(pipe));
    six_object_release(pipe);
    assert_trace("");
    run_until_quiet();
    assert_int_equal(reader.received, carried);
    join(source.stream, destination.stream, 0, "b");
    RUN_UNTIL (reader.ends)
        ;
    assert_int_equal(reader.received, 1 << 20);
    wait_for_trace("a:ECANCELED ~a b:OK");
    end();
}

static void closing_the_loop_completes_a_pipe(void **state) {
    begin(LINK_PAIR, LINK_PAIR);
    join(source.stream, destination.stream, 0, "p");
    assert_ok(six_object_close(loop));
    assert_trace("p:ECANCELED");
    peer_finish(&feed);
    peer_finish(&source);
    peer_finish(&destination);
    peer_finish(&reader);
}

static void streams_that_go_the_wrong_way_are_refused(void **state) {
    begin(LINK_PIPE, LINK_PIPE);
    assert_status(six_pipe_new(feed.stream, destination.stream, 0, done, 0, NULL, NULL),
                  SIX_ESTATE);
    assert_status(six_pipe_new(source.stream, reader.stream, 0, done, 0, NULL, NULL), SIX_ESTATE);
    assert_status(six_pipe_new(source.stream, destination.stream, 2, done, 0, NULL, NULL),
                  SIX_EINVAL);
    assert_ok(six_object_close(destination.stream));
    assert_status(six_pipe_new(source.stream, destination.stream, 0, done, 0, NULL, NULL),
                  SIX_ECLOSED);
    end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(any_two_streams_can_be_piped_and_a_slow_reader_holds_back_the_feed),
        LOOP_TEST(two_pipes_make_a_proxy_that_passes_a_half_close),
        LOOP_TEST(a_source_with_two_pipes_goes_at_the_pace_of_the_slower),
        LOOP_TEST(keep_open_leaves_the_destination_after_an_end_or_a_failure),
        LOOP_TEST(a_failure_runs_through_a_chain_and_never_looks_like_an_end),
        LOOP_TEST(a_destination_that_fails_closes_the_source_and_neither_needs_a_listener),
        LOOP_TEST(a_destination_that_someone_else_ends_fails_the_pipe),
        LOOP_TEST(closing_a_pipe_and_making_another_loses_no_byte),
        LOOP_TEST(closing_the_loop_completes_a_pipe),
        LOOP_TEST(streams_that_go_the_wrong_way_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
