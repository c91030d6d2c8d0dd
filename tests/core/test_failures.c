/* Callbacks that fail, and going on afterwards. */
#include "support/scene.h"

static six_status take_error(void) {
    six_error *error;
    assert_ok(six_loop_take_error(loop, &error));
    six_status status = error ? six_error_status(error) : SIX_OK;
    six_object_release(error);
    return status;
}

static void the_next_run_goes_on_where_a_failure_ended_the_last(void **state) {
    for (int i = 0; i < 2; i++) {
        six_callback callback = i ? note_call : note_and_fail;
        assert_ok(six_next_tick(loop, callback, WORD("k"), NULL));
        assert_ok(six_timer_start(loop, 0, callback, WORD("t"), NULL, NULL));
        assert_ok(six_prepare_start(loop, callback, WORD("r"), NULL, NULL));
        assert_ok(six_loop_post(loop, callback, WORD("p"), NULL));
        assert_ok(six_immediate_start(loop, callback, WORD("i"), note_release, NULL));
    }
    while (six_loop_run(loop) == SIX_ECALLBACK) {
        note("|");
    }
    assert_trace("k | k t | t r | r p | p i ~i | i ~i");
}

static void the_error_is_handed_over_once_and_only_for_the_last_run(void **state) {
    for (int i = 0; i < 2; i++) {
        assert_ok(six_immediate_start(loop, note_and_fail, WORD("i"), NULL, NULL));
    }
    assert_status(six_loop_run(loop), SIX_ECALLBACK);
    assert_status(take_error(), SIX_ECALLBACK);
    assert_status(take_error(), SIX_OK);
    assert_status(six_loop_run(loop), SIX_ECALLBACK);
    assert_ok(six_loop_run(loop));
    assert_status(take_error(), SIX_OK);
}

static void an_error_listener_keeps_the_run_going_unless_it_fails_too(void **state) {
    assert_ok(six_on(loop, "error", note_outcome, WORD("heard")));
    assert_ok(six_immediate_start(loop, note_and_fail, WORD("a"), NULL, NULL));
    assert_ok(six_immediate_start(loop, note_call, WORD("b"), NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("a heard:ECALLBACK b");
    assert_ok(six_on(loop, "error", note_and_fail, WORD("worse")));
    assert_ok(six_immediate_start(loop, note_and_fail, WORD("c"), NULL, NULL));
    assert_status(six_loop_run(loop), SIX_ECALLBACK);
}

static void an_objects_unheard_error_ends_the_run_with_its_detail(void **state) {
    six_stream *stream;
    six_error *error;
    assert_ok(six_connect_unix(loop, "/nonexistent/socket", &stream));
    assert_status(six_loop_run(loop), SIX_ENOENT);
    assert_ok(six_loop_take_error(loop, &error));
    assert_string_equal(six_error_message(error),
                        "cannot connect to /nonexistent/socket: no such file or directory");
    six_object_release(error);
    six_object_release(stream);
}

static six_status fail_for_ever(uintptr_t user, const six_value *args, size_t count) {
    assert_ok(six_immediate_start(loop, fail_for_ever, 0, NULL, NULL));
    return SIX_ECALLBACK;
}

static six_status fail_with_eio(uintptr_t user, const six_value *args, size_t count) {
    return SIX_EIO;
}

static void callbacks_that_always_fail_starve_nothing(void **state) {
    int timers = 0;
    int prepares = 0;
    assert_ok(six_immediate_start(loop, fail_for_ever, 0, NULL, NULL));
    assert_ok(six_interval_start(loop, 0, fail_with_eio, 0, NULL, NULL));
    for (int round = 1; round <= 5; round++) {
        assert_ok(six_timer_start(loop, 0, count_call, USER(&timers), NULL, NULL));
        assert_ok(six_prepare_start(loop, count_call, USER(&prepares), NULL, NULL));
        assert_status(six_loop_run(loop), SIX_EIO);
        assert_status(six_loop_run(loop), SIX_ECALLBACK);
        assert_int_equal(timers, round);
        assert_int_equal(prepares, round);
    }
}

static void no_byte_is_lost_when_a_listener_fails_among_many_streams(void **state) {
    enum { LINKS = 140 };
    static peer writers[LINKS];
    static peer readers[LINKS];
    for (size_t i = 0; i < LINKS; i++) {
        link_peers(LINK_PIPE, &writers[i], &readers[i]);
    }
    for (size_t i = 0; i < LINKS; i++) {
        peer_read(&readers[i]);
        assert_ok(six_on(readers[i].stream, "data", fail_with_eio, 0));
        assert_ok(peer_write(&writers[i], 100));
        assert_ok(six_stream_end(writers[i].stream));
    }
    int failures = 0;
    while (six_loop_run(loop) == SIX_EIO) {
        failures++;
    }
    assert_int_equal(failures, LINKS);
    for (size_t i = 0; i < LINKS; i++) {
        assert_int_equal(readers[i].received, 100);
        peer_finish(&writers[i]);
        peer_finish(&readers[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(the_next_run_goes_on_where_a_failure_ended_the_last),
        LOOP_TEST(the_error_is_handed_over_once_and_only_for_the_last_run),
        LOOP_TEST(an_error_listener_keeps_the_run_going_unless_it_fails_too),
        LOOP_TEST(an_objects_unheard_error_ends_the_run_with_its_detail),
        LOOP_TEST(callbacks_that_always_fail_starve_nothing),
        LOOP_TEST(no_byte_is_lost_when_a_listener_fails_among_many_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
