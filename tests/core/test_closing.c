/* Closing, also from inside callbacks, and every release running exactly once. */
#include "support/scene.h"

enum { STORED = 11 };

/* Stores a callback in every place that takes one. Only releases are expected. */
static void store_everywhere(int *releases) {
    six_stream *a;
    six_stream *b;
    six_watchdog *watchdog;
    uintptr_t user = USER(releases);
    six_callback never = note_and_fail;
    assert_ok(six_next_tick(loop, never, user, count_release));
    assert_ok(six_loop_post(loop, never, user, count_release));
    assert_ok(six_timer_start(loop, 0, never, user, count_release, NULL));
    assert_ok(six_interval_start(loop, 0, never, user, count_release, NULL));
    assert_ok(six_immediate_start(loop, never, user, count_release, NULL));
    assert_ok(six_prepare_start(loop, never, user, count_release, NULL));
    assert_ok(six_split_start(loop, 0, never, user, count_release, NULL));
    assert_ok(six_loop_set_poll_hooks(loop, NULL, NULL, user, count_release));
    assert_ok(six_emitter_add(loop, "own", 0, never, user, count_release, NULL));
    assert_ok(six_watchdog_new(loop, NULL, user, count_release, &watchdog));
    assert_ok(six_stream_pair(loop, &a, &b));
    assert_ok(six_emitter_add(a, "data", SIX_ONCE, never, user, count_release, NULL));
    six_object_release(a);
    six_object_release(b);
    six_object_release(watchdog);
}

static void closing_a_loop_releases_all_and_calls_nothing(void **state) {
    int releases = 0;
    store_everywhere(&releases);
    assert_ok(six_object_close(loop));
    assert_int_equal(releases, STORED);
    assert_ok(six_object_close(loop));
    assert_int_equal(releases, STORED);
    assert_trace("");
}

static void the_last_release_of_a_loop_closes_it(void **state) {
    int releases = 0;
    store_everywhere(&releases);
    six_object_release(loop);
    loop = NULL;
    assert_int_equal(releases, STORED);
}

static void a_call_that_fails_does_not_release(void **state) {
    assert_status(six_timer_start(loop, 0, NULL, WORD("a"), note_release, NULL), SIX_EINVAL);
    assert_ok(six_object_close(loop));
    assert_status(six_timer_start(loop, 0, note_call, WORD("b"), note_release, NULL), SIX_ECLOSED);
    assert_status(six_next_tick(loop, note_call, WORD("c"), note_release), SIX_ECLOSED);
    assert_status(six_loop_post(loop, note_call, WORD("d"), note_release), SIX_ECLOSED);
    assert_status(six_emitter_add(loop, "x", 0, note_call, WORD("e"), note_release, NULL),
                  SIX_ECLOSED);
    assert_status(six_loop_run(loop), SIX_ECLOSED);
    assert_trace("");
}

static void a_loop_that_a_callback_closes_shuts_down_as_the_run_returns(void **state) {
    peer a;
    peer b;
    link_peers(LINK_TCP4, &a, &b);
    peer_read(&a);
    assert_ok(six_timer_start(loop, 0, close_object, USER(loop), NULL, NULL));
    assert_ok(six_timer_start(loop, UINT64_MAX, note_call, WORD("far"), note_release, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("~far");
    assert_int_equal(six_object_is_open(loop), 0);
    assert_int_equal(a.closes + b.closes, 2);
    peer_finish(&a);
    peer_finish(&b);
}

static six_status release_object(uintptr_t user, const six_value *args, size_t count) {
    six_object_release((void *)user);
    return SIX_OK;
}

static void a_callback_may_drop_the_last_reference_to_its_loop(void **state) {
    six_timer timer;
    assert_ok(six_timer_start(loop, UINT64_MAX, note_call, WORD("far"), note_release, &timer));
    assert_ok(six_timer_set_ref(loop, timer, false));
    assert_ok(six_immediate_start(loop, release_object, USER(loop), NULL, NULL));
    assert_ok(six_loop_run(loop));
    loop = NULL;
    assert_trace("~far");
}

static void an_object_outlives_its_loop_as_a_closed_one(void **state) {
    peer a;
    peer b;
    link_peers(LINK_PAIR, &a, &b);
    six_object_release(loop);
    loop = NULL;
    assert_status(peer_write(&a, 1), SIX_ECLOSED);
    assert_string_equal(six_object_type(a.stream), "stream");
    peer_finish(&a);
    peer_finish(&b);
}

static void a_stream_can_be_closed_from_each_of_its_events(void **state) {
    const char *events[] = {"data", "end", "drain", "finish", "close"};
    for (link_kind kind = LINK_PAIR; kind < LINK_PIPE; kind++) {
        for (size_t i = 0; i < COUNT(events); i++) {
            peer a;
            peer b;
            link_peers(kind, &a, &b);
            peer_read(&a);
            peer_read(&b);
            assert_ok(six_on(a.stream, events[i], close_object, USER(a.stream)));
            assert_ok(six_stream_want_drain(a.stream));
            assert_ok(peer_write(&b, 100));
            assert_ok(six_stream_end(b.stream));
            RUN_UNTIL (a.drains)
                ;
            six_stream_end(a.stream);
            RUN_UNTIL (a.closes &&b.closes)
                ;
            peer_finish(&a);
            peer_finish(&b);
        }
    }
}

static void use_the_loop(uintptr_t user) {
    note("%s", six_status_name(six_immediate_start(loop, note_call, WORD("late"), NULL, NULL)));
    assert_ok(six_object_close(loop));
}

static void a_release_may_call_back_into_a_closing_loop(void **state) {
    assert_ok(six_timer_start(loop, 0, note_call, 0, use_the_loop, NULL));
    assert_ok(six_emitter_add(loop, "own", 0, note_call, 0, use_the_loop, NULL));
    assert_ok(six_object_close(loop));
    assert_trace("ECLOSED ECLOSED");
}

static void closing_after_a_failure_releases_what_was_left(void **state) {
    assert_ok(six_immediate_start(loop, note_and_fail, WORD("a"), note_release, NULL));
    assert_ok(six_immediate_start(loop, note_call, WORD("b"), note_release, NULL));
    assert_status(six_loop_run(loop), SIX_ECALLBACK);
    assert_ok(six_object_close(loop));
    assert_trace("a ~a ~b");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(closing_a_loop_releases_all_and_calls_nothing),
        LOOP_TEST(the_last_release_of_a_loop_closes_it),
        LOOP_TEST(a_call_that_fails_does_not_release),
        LOOP_TEST(a_loop_that_a_callback_closes_shuts_down_as_the_run_returns),
        LOOP_TEST(a_callback_may_drop_the_last_reference_to_its_loop),
        LOOP_TEST(an_object_outlives_its_loop_as_a_closed_one),
        LOOP_TEST(a_stream_can_be_closed_from_each_of_its_events),
        LOOP_TEST(a_release_may_call_back_into_a_closing_loop),
        LOOP_TEST(closing_after_a_failure_releases_what_was_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
