/* Driving a loop from a host that has its own. */
#include "support/scene.h"

#include <poll.h>
#include <pthread.h>

static int64_t timeout(void) {
    int64_t nanoseconds;
    assert_ok(six_loop_timeout(loop, &nanoseconds));
    return nanoseconds;
}

/* As a host would: it sleeps for as long as the loop says, and trusts the descriptor to wake it. */
static void host_turn(void) {
    int64_t wait = timeout();
    int ready = poll(&(struct pollfd){.fd = six_loop_fd(loop), .events = POLLIN}, 1,
                     wait < 0 ? 30000 : (int)(wait / MS));
    assert_true(ready > 0 || wait >= 0);
    assert_ok(six_loop_run_nowait(loop));
}

static void the_timeout_follows_the_work(void **state) {
    six_timer timer;
    assert_int_equal(six_loop_run_nowait(loop), 0);
    assert_int_equal(timeout(), -1);
    assert_ok(six_timer_start(loop, 1000 * SECOND, note_call, WORD("far"), NULL, &timer));
    assert_in_range(timeout(), 900 * SECOND, 1000 * SECOND);
    assert_ok(six_immediate_start(loop, note_call, WORD("now"), NULL, NULL));
    assert_int_equal(timeout(), 0);
    assert_int_equal(six_loop_run_nowait(loop), 1);
    assert_ok(six_timer_cancel(loop, timer));
    assert_ok(six_timer_start(loop, UINT64_MAX, note_call, WORD("never"), NULL, NULL));
    assert_int_equal(timeout(), INT64_MAX);
}

static void a_host_never_sleeps_through_a_descriptor_that_was_just_added(void **state) {
    peer a;
    peer b;
    link_peers(LINK_PIPE, &a, &b);
    assert_ok(peer_write(&a, 10));
    run_until_quiet();
    peer_read(&b);
    assert_ok(peer_write(&a, 1 << 20));
    while (b.received < a.written) {
        host_turn();
    }
    peer_finish(&a);
    peer_finish(&b);
}

static void *post_count(void *count) {
    six_loop_post(loop, count_call, USER(count), NULL);
    return NULL;
}

static void a_post_wakes_a_host(void **state) {
    int count = 0;
    for (int round = 1; round <= 100; round++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, post_count, &count), 0);
        while (count < round) {
            host_turn();
        }
        pthread_join(thread, NULL);
    }
}

static void run_once_waits_for_a_timer_and_does_not_spin(void **state) {
    int fired = 0;
    int turns = 0;
    assert_ok(six_timer_start(loop, 20 * MS, count_call, USER(&fired), NULL, NULL));
    while (six_loop_run_once(loop) == 1) {
        turns++;
    }
    assert_int_equal(fired, 1);
    assert_in_range(turns, 0, 3);
}

static six_status before_poll(uintptr_t user, const six_value *args, size_t count) {
    note("<%d", (int)args->bits);
    return SIX_OK;
}

static six_status after_poll(uintptr_t user, const six_value *args, size_t count) {
    note("%d>", (int)args->bits);
    return SIX_OK;
}

static six_status post_from_thread(uintptr_t user, const six_value *args, size_t count) {
    static int posts;
    on_other_thread(post_count, &posts);
    return before_poll(user, args, count);
}

static void hooks_surround_each_poll_and_say_whether_it_may_block(void **state) {
    assert_ok(six_loop_set_poll_hooks(loop, before_poll, after_poll, WORD("hooks"), note_release));
    assert_ok(six_prepare_start(loop, note_call, WORD("prepare"), NULL, NULL));
    assert_ok(six_loop_post(loop, note_call, WORD("post"), NULL));
    assert_ok(six_loop_run(loop));
    assert_ok(six_loop_set_poll_hooks(loop, post_from_thread, after_poll, 0, NULL));
    assert_ok(six_loop_hold(loop));
    assert_ok(six_loop_run_once(loop));
    assert_trace("prepare <0 0> post ~hooks <1 1>");
}

static six_status run_again(uintptr_t user, const six_value *args, size_t count) {
    note("%s", six_status_name(six_loop_run_nowait(loop)));
    return SIX_OK;
}

static void a_run_inside_a_run_is_refused(void **state) {
    assert_ok(six_immediate_start(loop, run_again, 0, NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("EBUSY");
    assert_int_equal(six_loop_phase(loop), SIX_PHASE_NONE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(the_timeout_follows_the_work),
        LOOP_TEST(a_host_never_sleeps_through_a_descriptor_that_was_just_added),
        LOOP_TEST(a_post_wakes_a_host),
        LOOP_TEST(run_once_waits_for_a_timer_and_does_not_spin),
        LOOP_TEST(hooks_surround_each_poll_and_say_whether_it_may_block),
        LOOP_TEST(a_run_inside_a_run_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
