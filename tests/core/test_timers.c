/* Timeouts and intervals. */
#include "support/scene.h"

static six_timer timer;
static uint64_t earliest;
static int calls;

static six_status check_not_early(uintptr_t user, const six_value *args, size_t count) {
    assert_true(six_now() >= earliest);
    calls++;
    return SIX_OK;
}

static void a_timer_never_fires_early(void **state) {
    calls = 0;
    for (uint64_t delay = 0; delay < 3 * MS; delay += 170001) {
        earliest = six_now() + delay;
        assert_ok(six_timer_start(loop, delay, check_not_early, 0, NULL, NULL));
        assert_ok(six_loop_run(loop));
    }
    assert_int_equal(calls, 18);
}

static six_status work_then_set_timer(uintptr_t user, const six_value *args, size_t count) {
    for (uint64_t end = six_now() + 5 * MS; six_now() < end;) {
    }
    earliest = six_now() + 3 * MS;
    return six_timer_start(loop, 3 * MS, check_not_early, 0, NULL, NULL);
}

static void a_deadline_comes_from_a_fresh_clock(void **state) {
    calls = 0;
    assert_ok(six_immediate_start(loop, work_then_set_timer, 0, NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_int_equal(calls, 1);
}

static void deadlines_fire_in_order_and_equal_ones_as_they_were_set(void **state) {
    assert_ok(six_timer_start_at(loop, 9, note_call, WORD("d"), NULL, NULL));
    assert_ok(six_timer_start_at(loop, 5, note_call, WORD("a"), NULL, NULL));
    assert_ok(six_timer_start_at(loop, 5, note_call, WORD("b"), NULL, NULL));
    assert_ok(six_timer_start_at(loop, 5, note_call, WORD("c"), note_release, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("a b c ~c d");
}

static six_status set_overdue_timer(uintptr_t user, const six_value *args, size_t count) {
    assert_ok(six_timer_start_at(loop, 0, note_call, WORD("overdue"), NULL, NULL));
    return six_immediate_start(loop, note_call, WORD("immediate"), NULL, NULL);
}

static void a_timer_that_a_timer_sets_waits_for_the_next_turn(void **state) {
    assert_ok(six_timer_start(loop, 0, set_overdue_timer, 0, NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("immediate overdue");
}

static void cancelling_releases_at_once_and_makes_the_id_stale(void **state) {
    assert_ok(six_timer_start(loop, UINT64_MAX, note_call, WORD("never"), note_release, &timer));
    assert_int_equal(six_loop_run_nowait(loop), 1);
    assert_ok(six_timer_cancel(loop, timer));
    assert_trace("~never");
    assert_status(six_timer_cancel(loop, timer), SIX_ESTALE);
    assert_int_equal(six_loop_is_alive(loop), 0);
}

static six_status cancel_timer(uintptr_t user, const six_value *args, size_t count) {
    assert_ok(six_timer_cancel(loop, timer));
    return note_call(user, args, count);
}

static void a_timer_can_cancel_one_that_is_due_with_it(void **state) {
    assert_ok(six_timer_start_at(loop, 1, cancel_timer, WORD("first"), NULL, NULL));
    assert_ok(six_timer_start_at(loop, 1, note_call, WORD("second"), note_release, &timer));
    assert_ok(six_loop_run(loop));
    assert_trace("~second first");
}

static six_status cancel_at_third_call(uintptr_t user, const six_value *args, size_t count) {
    earliest += MS;
    check_not_early(0, NULL, 0);
    return calls == 3 ? cancel_timer(user, args, count) : note_call(user, args, count);
}

static void an_interval_repeats_and_is_released_after_the_call_that_cancels_it(void **state) {
    calls = 0;
    earliest = six_now();
    assert_ok(six_interval_start(loop, MS, cancel_at_third_call, WORD("i"), note_release, &timer));
    assert_ok(six_loop_run(loop));
    assert_trace("i i i ~i");
}

static void an_interval_of_zero_fires_once_a_turn(void **state) {
    int count = 0;
    assert_ok(six_interval_start(loop, 0, count_call, USER(&count), NULL, &timer));
    for (int turn = 1; turn <= 3; turn++) {
        assert_int_equal(six_loop_run_nowait(loop), 1);
        assert_int_equal(count, turn);
    }
    assert_ok(six_timer_cancel(loop, timer));
}

static six_status refresh_once(uintptr_t user, const six_value *args, size_t count) {
    check_not_early(0, NULL, 0);
    note_call(user, args, count);
    earliest = six_now() + 2 * MS;
    return calls == 1 ? six_timer_refresh(loop, timer) : SIX_OK;
}

static void a_timeout_that_refreshes_itself_fires_again(void **state) {
    calls = 0;
    earliest = 0;
    assert_ok(six_timer_start(loop, 2 * MS, refresh_once, WORD("t"), note_release, &timer));
    assert_ok(six_loop_run(loop));
    assert_trace("t t ~t");
    assert_status(six_timer_refresh(loop, timer), SIX_ESTALE);
}

enum { MODELLED = 400 };
static size_t fired[MODELLED];
static size_t fired_count;

static six_status record_firing(uintptr_t user, const six_value *args, size_t count) {
    fired[fired_count++] = user;
    return SIX_OK;
}

/* The model is a table in the order of creation, searched for its least deadline. */
static void random_timers_fire_as_a_sorted_list_would(void **state) {
    for (uint64_t round = 0; round < 60; round++) {
        uint64_t seed = round;
        six_timer ids[MODELLED];
        uint64_t deadlines[MODELLED];
        for (size_t made = 0; made < MODELLED;) {
            for (size_t more = next_random(&seed) % 60; more && made < MODELLED; more--, made++) {
                bool far = next_random(&seed) % 2;
                deadlines[made] = (far ? UINT64_MAX / 2 : 1) + next_random(&seed) % 20;
                assert_ok(six_timer_start_at(loop, deadlines[made], record_firing, made, NULL,
                                             &ids[made]));
                size_t victim = next_random(&seed) % (3 * made + 1);
                if (victim <= made) {
                    assert_status(six_timer_cancel(loop, ids[victim]),
                                  deadlines[victim] ? SIX_OK : SIX_ESTALE);
                    deadlines[victim] = 0;
                }
            }
            fired_count = 0;
            assert_ok(six_loop_run_nowait(loop));
            size_t expected = 0;
            for (uint64_t deadline = 1; deadline <= 20; deadline++) {
                for (size_t i = 0; i < made; i++) {
                    if (deadlines[i] == deadline) {
                        assert_int_equal(fired[expected++], i);
                        deadlines[i] = 0;
                    }
                }
            }
            assert_int_equal(fired_count, expected);
        }
        for (size_t i = 0; i < MODELLED; i++) {
            assert_status(six_timer_cancel(loop, ids[i]), deadlines[i] ? SIX_OK : SIX_ESTALE);
        }
        assert_int_equal(six_loop_is_alive(loop), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(a_timer_never_fires_early),
        LOOP_TEST(a_deadline_comes_from_a_fresh_clock),
        LOOP_TEST(deadlines_fire_in_order_and_equal_ones_as_they_were_set),
        LOOP_TEST(a_timer_that_a_timer_sets_waits_for_the_next_turn),
        LOOP_TEST(cancelling_releases_at_once_and_makes_the_id_stale),
        LOOP_TEST(a_timer_can_cancel_one_that_is_due_with_it),
        LOOP_TEST(an_interval_repeats_and_is_released_after_the_call_that_cancels_it),
        LOOP_TEST(an_interval_of_zero_fires_once_a_turn),
        LOOP_TEST(a_timeout_that_refreshes_itself_fires_again),
        LOOP_TEST(random_timers_fire_as_a_sorted_list_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
