/* Ticks, which run after every callback. */
#include "support/scene.h"

static six_status note_and_tick(uintptr_t user, const six_value *args, size_t count) {
    assert_ok(six_next_tick(loop, note_call, WORD("tick"), NULL));
    return note_call(user, args, count);
}

static void ticks_run_between_the_callbacks_of_every_phase(void **state) {
    for (int i = 0; i < 2; i++) {
        assert_ok(six_timer_start(loop, 0, note_and_tick, WORD("t"), NULL, NULL));
        assert_ok(six_prepare_start(loop, note_and_tick, WORD("r"), NULL, NULL));
        assert_ok(six_loop_post(loop, note_and_tick, WORD("p"), NULL));
        assert_ok(six_immediate_start(loop, note_and_tick, WORD("i"), NULL, NULL));
    }
    assert_ok(six_loop_run(loop));
    assert_trace("t tick t tick r tick r tick p tick p tick i tick i tick");
}

static void a_tick_of_a_tick_runs_after_those_that_wait_and_before_the_loop_goes_on(void **state) {
    assert_ok(six_timer_start(loop, 0, note_call, WORD("timer"), NULL, NULL));
    assert_ok(six_next_tick(loop, note_and_tick, WORD("a"), note_release));
    assert_ok(six_next_tick(loop, note_call, WORD("b"), NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("a ~a b tick timer");
}

static void ticks_wait_for_all_the_listeners_of_one_emit(void **state) {
    six_stream *a;
    six_stream *b;
    assert_ok(six_stream_pair(loop, &a, &b));
    assert_ok(six_on(a, "close", note_and_tick, WORD("first")));
    assert_ok(six_on(a, "close", note_call, WORD("second")));
    assert_ok(six_object_close(a));
    assert_ok(six_loop_run(loop));
    assert_trace("first second tick");
    six_object_release(a);
    six_object_release(b);
}

static void tick_on_release(uintptr_t user) { note_and_tick(WORD("release"), NULL, 0); }

static void a_tick_that_a_release_queues_is_not_left_behind(void **state) {
    assert_ok(six_immediate_start(loop, note_call, WORD("call"), tick_on_release, NULL));
    assert_int_equal(six_loop_run_nowait(loop), 0);
    assert_trace("call release tick");
}

static uintptr_t next_expected;

static six_status check_order(uintptr_t number, const six_value *args, size_t count) {
    assert_int_equal(number, next_expected++);
    return number < 100000 ? six_next_tick(loop, check_order, number + 1000, NULL) : SIX_OK;
}

static void many_ticks_keep_their_order_and_use_no_stack(void **state) {
    for (uintptr_t number = 0; number < 1000; number++) {
        assert_ok(six_next_tick(loop, check_order, number, NULL));
    }
    assert_ok(six_loop_run(loop));
    assert_int_equal(next_expected, 101000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(ticks_run_between_the_callbacks_of_every_phase),
        LOOP_TEST(a_tick_of_a_tick_runs_after_those_that_wait_and_before_the_loop_goes_on),
        LOOP_TEST(ticks_wait_for_all_the_listeners_of_one_emit),
        LOOP_TEST(a_tick_that_a_release_queues_is_not_left_behind),
        LOOP_TEST(many_ticks_keep_their_order_and_use_no_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
