/* Watching the host's descriptors. */
#include "support/scene.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

static int ends[2];
static six_watcher *watcher;

static void watch(uint32_t events) {
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_ok(six_watcher_new(loop, ends[0], events, &watcher));
    assert_ok(six_on(watcher, "readable", note_call, WORD("r")));
    assert_ok(six_on(watcher, "writable", note_call, WORD("w")));
}

static void unwatch(void) {
    six_object_release(watcher);
    close(ends[0]);
    close(ends[1]);
}

static void readiness_is_emitted_in_each_turn_while_it_holds(void **state) {
    watch(SIX_READABLE);
    assert_true(fcntl(ends[0], F_GETFL) & O_NONBLOCK);
    assert_ok(six_loop_run_nowait(loop));
    assert_int_equal(write(ends[1], "x", 1), 1);
    assert_ok(six_loop_run_once(loop));
    assert_ok(six_loop_run_once(loop));
    assert_int_equal(read(ends[0], &(char){0}, 1), 1);
    assert_ok(six_loop_run_nowait(loop));
    assert_trace("r r");
    assert_ok(six_watcher_set(watcher, SIX_READABLE | SIX_WRITABLE));
    assert_ok(six_loop_run_once(loop));
    assert_ok(six_watcher_set(watcher, 0));
    assert_ok(six_loop_run(loop));
    assert_trace("r r w");
    unwatch();
}

static void the_caller_may_close_its_descriptor_at_once(void **state) {
    watch(SIX_READABLE);
    close(ends[0]);
    ends[0] = -1;
    assert_int_equal(write(ends[1], "x", 1), 1);
    assert_ok(six_loop_run_once(loop));
    assert_trace("r");
    unwatch();
}

static void closing_in_readable_suppresses_writable(void **state) {
    watch(SIX_READABLE | SIX_WRITABLE);
    assert_ok(six_on(watcher, "readable", close_object, USER(watcher)));
    assert_int_equal(write(ends[1], "x", 1), 1);
    assert_ok(six_loop_run(loop));
    assert_trace("r");
    unwatch();
}

static void an_error_is_emitted_for_as_long_as_it_lasts(void **state) {
    assert_int_equal(pipe(ends), 0);
    assert_ok(six_watcher_new(loop, ends[1], SIX_WRITABLE, &watcher));
    assert_ok(six_on(watcher, "writable", note_call, WORD("w")));
    close(ends[0]);
    ends[0] = -1;
    for (int turn = 0; turn < 3; turn++) {
        assert_int_equal(six_loop_run_once(loop), 1);
    }
    assert_trace("w w w");
    unwatch();
}

static void files_and_bad_descriptors_are_refused(void **state) {
    int file = open("/proc/self/exe", O_RDONLY);
    assert_status(six_watcher_new(loop, file, SIX_READABLE, &watcher), SIX_EPERM);
    assert_status(six_watcher_new(loop, file, 4, &watcher), SIX_EINVAL);
    assert_status(six_watcher_new(loop, -1, SIX_READABLE, &watcher), SIX_EBADF);
    close(file);
}

static void more_descriptors_than_one_poll_holds_take_equal_turns(void **state) {
    enum { MANY = 2100, PER_TURN = 128 };
    static int counts[MANY];
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    watch(0);
    for (size_t i = 0; i < MANY; i++) {
        six_watcher *another;
        assert_ok(six_watcher_new(loop, ends[0], SIX_WRITABLE, &another));
        assert_ok(six_on(another, "writable", count_call, USER(&counts[i])));
        six_object_release(another);
    }
    for (int round = 1; round <= 3; round++) {
        for (int seen = 0; seen < MANY; seen += PER_TURN) {
            assert_ok(six_loop_run_once(loop));
        }
        for (size_t i = 0; i < MANY; i++) {
            assert_int_equal(counts[i], round);
        }
    }
    unwatch();
}

static six_status stop_loop(uintptr_t user, const six_value *args, size_t count) {
    return six_loop_stop(loop);
}

static void a_stop_leaves_ready_io_only_in_a_turn_that_does_not_wait(void **state) {
    int calls = 0;
    watch(0);
    for (int i = 0; i < 3; i++) {
        six_watcher *another;
        assert_ok(six_watcher_new(loop, ends[0], SIX_WRITABLE, &another));
        assert_ok(six_on(another, "writable", count_call, USER(&calls)));
        assert_ok(six_on(another, "writable", stop_loop, 0));
        six_object_release(another);
    }
    assert_ok(six_loop_run(loop));
    assert_int_equal(calls, 3);
    assert_ok(six_loop_run_nowait(loop));
    assert_int_equal(calls, 4);
    int64_t timeout;
    assert_ok(six_loop_timeout(loop, &timeout));
    assert_int_equal(timeout, 0);
    assert_ok(six_loop_run(loop));
    assert_int_equal(calls, 6);
    unwatch();
}

/* Queues itself again, and makes the watcher readable in the last of `user` turns. */
static six_status spin(uintptr_t user, const six_value *args, size_t count) {
    if (user) {
        return six_immediate_start(loop, spin, user - 1, NULL, NULL);
    }
    assert_int_equal(write(ends[1], "x", 1), 1);
    /* Longer than a busy loop goes without a poll. */
    usleep(10);
    return six_immediate_start(loop, note_call, WORD("next"), NULL, NULL);
}

static void a_long_chain_of_immediates_does_not_hide_readiness(void **state) {
    watch(SIX_READABLE);
    assert_ok(six_on(watcher, "readable", close_object, USER(watcher)));
    assert_ok(six_immediate_start(loop, spin, 10000, NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("r next");
    unwatch();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(readiness_is_emitted_in_each_turn_while_it_holds),
        LOOP_TEST(the_caller_may_close_its_descriptor_at_once),
        LOOP_TEST(closing_in_readable_suppresses_writable),
        LOOP_TEST(an_error_is_emitted_for_as_long_as_it_lasts),
        LOOP_TEST(a_long_chain_of_immediates_does_not_hide_readiness),
        LOOP_TEST(files_and_bad_descriptors_are_refused),
        LOOP_TEST(more_descriptors_than_one_poll_holds_take_equal_turns),
        LOOP_TEST(a_stop_leaves_ready_io_only_in_a_turn_that_does_not_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
