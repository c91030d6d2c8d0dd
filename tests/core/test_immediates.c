/* Immediates, the prepare queue, and computations that are split across turns. */
#include "support/scene.h"

static six_timer id;

static six_status queue_immediate_and_timer(uintptr_t user, const six_value *args, size_t count) {
    note("first");
    assert_ok(six_immediate_start(loop, note_call, WORD("inner"), NULL, NULL));
    return six_timer_start(loop, 0, note_call, WORD("timer"), NULL, NULL);
}

static void an_immediate_that_an_immediate_queues_waits_for_the_next_turn(void **state) {
    assert_ok(six_immediate_start(loop, queue_immediate_and_timer, 0, NULL, NULL));
    assert_ok(six_immediate_start(loop, note_call, WORD("second"), NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("first second timer inner");
}

static six_status cancel_other(uintptr_t user, const six_value *args, size_t count) {
    return six_timer_cancel(loop, id);
}

static void an_immediate_can_cancel_a_later_one_of_its_phase(void **state) {
    assert_ok(six_immediate_start(loop, cancel_other, 0, NULL, NULL));
    assert_ok(six_immediate_start(loop, note_call, WORD("cancelled"), note_release, &id));
    assert_status(six_timer_refresh(loop, id), SIX_EINVAL);
    assert_ok(six_immediate_start(loop, note_call, WORD("last"), NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("~cancelled last");
}

static six_status prepare_again(uintptr_t left, const six_value *args, size_t count) {
    note("prepare");
    assert_ok(six_loop_post(loop, note_call, WORD("poll"), NULL));
    return left ? six_prepare_start(loop, prepare_again, left - 1, NULL, NULL) : SIX_OK;
}

static void the_prepare_queue_runs_as_a_snapshot_with_a_poll_between(void **state) {
    assert_ok(six_prepare_start(loop, prepare_again, 1, NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("prepare poll prepare poll");
}

static six_status step_until(uintptr_t user, const six_value *args, size_t count) {
    return --*(int *)user ? SIX_OK : SIX_DONE;
}

static void a_split_takes_at_least_one_step_a_turn(void **state) {
    int left = 3;
    assert_ok(six_split_start(loop, 0, step_until, USER(&left), NULL, &id));
    for (int expected = 2; expected >= 0; expected--) {
        assert_int_equal(six_loop_run_nowait(loop), expected > 0);
        assert_int_equal(left, expected);
    }
    assert_status(six_timer_cancel(loop, id), SIX_ESTALE);
}

static void a_split_takes_as_many_steps_as_fit_its_slice(void **state) {
    int left = 1000;
    assert_ok(six_split_start(loop, UINT64_MAX, step_until, USER(&left), count_release, NULL));
    assert_int_equal(six_loop_run_nowait(loop), 0);
    assert_int_equal(left, 1);
}

static void timers_fire_during_an_endless_split_and_can_cancel_it(void **state) {
    int steps = 0;
    assert_ok(six_split_start(loop, MS, count_call, USER(&steps), NULL, &id));
    assert_ok(six_loop_run_nowait(loop));
    assert_ok(six_timer_start(loop, 3 * MS, cancel_other, 0, NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_true(steps > 0);
}

static void a_split_ends_at_a_step_that_fails_or_cancels_it(void **state) {
    assert_ok(six_split_start(loop, UINT64_MAX, cancel_other, WORD("a"), note_release, &id));
    assert_ok(six_split_start(loop, UINT64_MAX, note_and_fail, WORD("b"), note_release, NULL));
    assert_status(six_loop_run(loop), SIX_ECALLBACK);
    assert_ok(six_loop_run(loop));
    assert_trace("~a b ~b");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(an_immediate_that_an_immediate_queues_waits_for_the_next_turn),
        LOOP_TEST(an_immediate_can_cancel_a_later_one_of_its_phase),
        LOOP_TEST(the_prepare_queue_runs_as_a_snapshot_with_a_poll_between),
        LOOP_TEST(a_split_takes_at_least_one_step_a_turn),
        LOOP_TEST(a_split_takes_as_many_steps_as_fit_its_slice),
        LOOP_TEST(timers_fire_during_an_endless_split_and_can_cancel_it),
        LOOP_TEST(a_split_ends_at_a_step_that_fails_or_cancels_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
