/* What keeps a loop running: ref, unref, holds and stop. */
#include "support/scene.h"

static void an_unreferenced_timer_lets_the_run_end_but_fires_if_it_goes_on(void **state) {
    six_timer timer;
    assert_ok(six_timer_start(loop, 0, note_call, WORD("timer"), NULL, &timer));
    assert_int_equal(six_timer_has_ref(loop, timer), 1);
    assert_ok(six_timer_set_ref(loop, timer, false));
    assert_ok(six_timer_set_ref(loop, timer, false));
    assert_int_equal(six_timer_has_ref(loop, timer), 0);
    assert_ok(six_loop_run(loop));
    assert_trace("");
    assert_ok(six_immediate_start(loop, note_call, WORD("immediate"), NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("timer immediate");
}

static void references_are_a_state_and_not_a_count(void **state) {
    six_timer immediate;
    assert_ok(six_immediate_start(loop, note_call, WORD("immediate"), NULL, &immediate));
    assert_ok(six_timer_set_ref(loop, immediate, true));
    assert_ok(six_timer_set_ref(loop, immediate, false));
    assert_int_equal(six_loop_is_alive(loop), 0);
    assert_ok(six_timer_set_ref(loop, immediate, true));
    assert_ok(six_loop_run(loop));
    assert_trace("immediate");
}

static void a_stream_keeps_the_loop_alive_only_while_it_reads_and_is_referenced(void **state) {
    peer a;
    peer b;
    link_peers(LINK_PIPE, &a, &b);
    assert_int_equal(six_loop_is_alive(loop), 0);
    peer_read(&b);
    assert_int_equal(six_loop_is_alive(loop), 1);
    assert_ok(six_object_set_ref(b.stream, false));
    assert_int_equal(six_object_has_ref(b.stream), 0);
    assert_int_equal(six_loop_is_alive(loop), 0);
    assert_ok(six_object_set_ref(b.stream, true));
    assert_ok(six_stream_pause(b.stream));
    assert_int_equal(six_loop_is_alive(loop), 0);
    peer_finish(&a);
    peer_finish(&b);
}

static void an_unreferenced_object_still_gets_its_close(void **state) {
    peer a;
    peer b;
    link_peers(LINK_PAIR, &a, &b);
    assert_ok(six_object_set_ref(a.stream, false));
    assert_ok(six_object_close(a.stream));
    assert_ok(six_loop_run(loop));
    assert_int_equal(a.closes, 1);
    peer_finish(&a);
    peer_finish(&b);
}

static void holds_are_counted(void **state) {
    assert_ok(six_loop_hold(loop));
    assert_ok(six_loop_hold(loop));
    assert_ok(six_loop_unhold(loop));
    assert_int_equal(six_loop_run_nowait(loop), 1);
    assert_ok(six_loop_unhold(loop));
    assert_int_equal(six_loop_run_once(loop), 0);
    assert_status(six_loop_unhold(loop), SIX_ESTATE);
}

static six_status stop(uintptr_t user, const six_value *args, size_t count) {
    return six_loop_stop(loop);
}

static void stop_ends_one_run_after_its_turn(void **state) {
    assert_ok(six_loop_hold(loop));
    assert_ok(six_timer_start(loop, 0, stop, 0, NULL, NULL));
    assert_ok(six_immediate_start(loop, note_call, WORD("same-turn"), NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_ok(six_loop_stop(loop));
    assert_ok(six_loop_run(loop));
    assert_ok(six_loop_unhold(loop));
    assert_ok(six_timer_start(loop, 3 * MS, note_call, WORD("later"), NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("same-turn later");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(an_unreferenced_timer_lets_the_run_end_but_fires_if_it_goes_on),
        LOOP_TEST(references_are_a_state_and_not_a_count),
        LOOP_TEST(a_stream_keeps_the_loop_alive_only_while_it_reads_and_is_referenced),
        LOOP_TEST(an_unreferenced_object_still_gets_its_close),
        LOOP_TEST(holds_are_counted),
        LOOP_TEST(stop_ends_one_run_after_its_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
