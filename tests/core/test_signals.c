/* Watching signals. */
#include "support/scene.h"

#include <signal.h>

static volatile sig_atomic_t host_calls;

static void host_handler(int number) { host_calls++; }

static six_status note_number(uintptr_t user, const six_value *args, size_t count) {
    note("%s:%s", (const char *)user, args->bits == SIGUSR1 ? "usr1" : "other");
    return SIX_OK;
}

static six_signal *watch(six_loop *on, const char *word) {
    six_signal *watcher;
    assert_ok(six_signal_new(on, SIGUSR1, &watcher));
    assert_ok(six_on(watcher, "signal", note_number, WORD(word)));
    return watcher;
}

static void unwatch(six_signal *watcher) {
    assert_ok(six_object_close(watcher));
    six_object_release(watcher);
}

static void every_arrival_is_emitted_and_none_inside_the_handler(void **state) {
    six_signal *watcher = watch(loop, "a");
    assert_int_equal(raise(SIGUSR1), 0);
    assert_int_equal(raise(SIGUSR1), 0);
    assert_trace("");
    run_until_quiet();
    assert_trace("a:usr1 a:usr1");
    unwatch(watcher);
}

static void a_watcher_keeps_the_loop_running_only_if_asked(void **state) {
    six_signal *watcher = watch(loop, "a");
    assert_int_equal(six_loop_is_alive(loop), 0);
    assert_ok(six_object_set_ref(watcher, true));
    assert_ok(six_on(watcher, "signal", close_object, USER(watcher)));
    assert_int_equal(raise(SIGUSR1), 0);
    assert_ok(six_loop_run(loop));
    assert_trace("a:usr1");
    unwatch(watcher);
}

static void all_loops_hear_it_and_the_last_watcher_restores_the_hosts_handler(void **state) {
    struct sigaction action = {.sa_handler = host_handler};
    sigaction(SIGUSR1, &action, NULL);
    six_loop *other;
    assert_ok(six_loop_new(&other));
    six_signal *first = watch(loop, "a");
    six_object_release(watch(other, "b"));
    sigaction(SIGUSR1, NULL, &action);
    assert_true(action.sa_flags & SA_ONSTACK);
    assert_int_equal(raise(SIGUSR1), 0);
    run_until_quiet();
    assert_ok(six_loop_run_nowait(other));
    unwatch(first);
    assert_int_equal(raise(SIGUSR1), 0);
    assert_ok(six_loop_run_nowait(other));
    assert_trace("a:usr1 b:usr1 b:usr1");
    assert_int_equal(host_calls, 0);
    six_object_release(other);
    assert_int_equal(raise(SIGUSR1), 0);
    assert_int_equal(host_calls, 1);
}

static void signals_that_cannot_be_caught_are_refused(void **state) {
    const int numbers[] = {SIGKILL, SIGSTOP, 0, -1, NSIG};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        assert_status(six_signal_new(loop, numbers[i], &(six_signal *){0}), SIX_EINVAL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(every_arrival_is_emitted_and_none_inside_the_handler),
        LOOP_TEST(a_watcher_keeps_the_loop_running_only_if_asked),
        LOOP_TEST(all_loops_hear_it_and_the_last_watcher_restores_the_hosts_handler),
        LOOP_TEST(signals_that_cannot_be_caught_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
