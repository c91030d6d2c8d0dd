/* Forked children, and processes that start short of descriptors. */
#include "support/scene.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child cannot use cmocka's assertions, so it exits with the line of the check that failed. */
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__ % 255 + 1))

static int wait_for(pid_t child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

static void check_that_a_new_loop_works(void) {
    six_loop *fresh;
    int count = 0;
    CHECK(six_loop_new(&fresh) == SIX_OK);
    CHECK(six_timer_start(fresh, MS, count_call, USER(&count), NULL, NULL) == SIX_OK);
    CHECK(six_loop_post(fresh, count_call, USER(&count), NULL) == SIX_OK);
    CHECK(six_loop_run(fresh) == SIX_OK && count == 2);
    six_object_release(fresh);
}

static void a_child_gets_errors_and_leaves_the_parents_objects_alone(void **state) {
    peer a;
    peer b;
    link_peers(LINK_TCP4, &a, &b);
    peer_read(&b);
    run_until_quiet();
    pid_t child = fork();
    if (child == 0) {
        CHECK(six_loop_run(loop) == SIX_EFORKED);
        CHECK(six_loop_post(loop, note_call, 0, NULL) == SIX_EFORKED);
        CHECK(six_claim_take(loop, 0) == SIX_EFORKED);
        CHECK(six_stream_end(a.stream) == SIX_EFORKED);
        CHECK(six_object_close(b.stream) == SIX_EFORKED);
        six_object_release(b.stream);
        six_object_release(loop);
        check_that_a_new_loop_works();
        _exit(0);
    }
    assert_int_equal(wait_for(child), 0);
    assert_ok(peer_write(&a, 10));
    RUN_UNTIL (b.received == 10)
        ;
    peer_finish(&a);
    peer_finish(&b);
}

static pid_t forked = -1;

static six_status fork_here(uintptr_t user, const six_value *args, size_t count) {
    forked = fork();
    return SIX_OK;
}

static void a_child_that_a_callback_forks_does_no_more_of_the_turn(void **state) {
    peer a;
    peer b;
    link_peers(LINK_TCP4, &a, &b);
    peer_read(&b);
    assert_ok(six_timer_start(loop, 0, fork_here, 0, NULL, NULL));
    assert_ok(peer_write(&a, 10));
    assert_ok(six_stream_end(a.stream));
    six_status status = six_loop_run_nowait(loop);
    if (forked == 0) {
        CHECK(status == SIX_EFORKED && !a.finishes);
        _exit(0);
    }
    assert_int_equal(wait_for(forked), 0);
    RUN_UNTIL (b.ends)
        ;
    assert_int_equal(b.received, 10);
    peer_finish(&a);
    peer_finish(&b);
}

static void a_childs_signal_has_its_old_action_and_is_not_the_parents(void **state) {
    six_signal *watcher;
    assert_ok(six_signal_new(loop, SIGTERM, &watcher));
    assert_ok(six_on(watcher, "signal", note_call, WORD("signal")));
    pid_t child = fork();
    if (child == 0) {
        _exit(raise(SIGTERM));
    }
    assert_int_equal(wait_for(child), -SIGTERM);
    run_until_quiet();
    assert_trace("");
    assert_int_equal(raise(SIGTERM), 0);
    run_until_quiet();
    assert_trace("signal");
    six_object_release(watcher);
}

static void a_loop_works_with_the_standard_descriptors_closed(void **state) {
    pid_t child = fork();
    if (child == 0) {
        close(STDIN_FILENO);
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        check_that_a_new_loop_works();
        _exit(0);
    }
    assert_int_equal(wait_for(child), 0);
}

static void a_loop_is_refused_cleanly_at_every_shortage_of_descriptors(void **state) {
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    six_loop *fresh = NULL;
    for (rlim_t limit = 0; !fresh; limit++) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit, before.rlim_max});
        six_status status = six_loop_new(&fresh);
        setrlimit(RLIMIT_NOFILE, &before);
        assert_status(status, fresh ? SIX_OK : SIX_EMFILE);
    }
    six_object_release(fresh);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(a_child_gets_errors_and_leaves_the_parents_objects_alone),
        LOOP_TEST(a_child_that_a_callback_forks_does_no_more_of_the_turn),
        LOOP_TEST(a_childs_signal_has_its_old_action_and_is_not_the_parents),
        LOOP_TEST(a_loop_works_with_the_standard_descriptors_closed),
        LOOP_TEST(a_loop_is_refused_cleanly_at_every_shortage_of_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
