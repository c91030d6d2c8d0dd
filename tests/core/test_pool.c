/* The pool: its size, lanes, queue limit, cancellation and sharing. */
#include "support/jobs.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static _Atomic bool gate_is_open;
static int finished;
static six_pool *pool;

static six_status wait_at_gate(uintptr_t user, const six_work_context *context, int64_t *result) {
    while (!gate_is_open) {
        if (six_work_is_cancelled(context)) {
            return SIX_ECANCELED;
        }
        usleep(500);
    }
    return SIX_OK;
}

static six_status count_finished(uintptr_t user, const six_value *args, size_t count) {
    finished++;
    return SIX_OK;
}

static void submit_gated(int count) {
    for (int i = 0; i < count; i++) {
        assert_ok(six_pool_submit(loop, wait_at_gate, count_finished, 0, NULL, NULL));
    }
}

static int64_t metric(int32_t which) { return six_pool_metric(pool, SIX_LANE_ALL, which); }

static int set_up(void **state) {
    gate_is_open = false;
    finished = 0;
    unsetenv("UV_THREADPOOL_SIZE");
    set_up_loop(state);
    return six_loop_pool(loop, &pool);
}

static int tear_down(void **state) {
    six_object_release(pool);
    return tear_down_loop(state);
}

static six_status triple(uintptr_t user, const six_work_context *context, int64_t *result) {
    *result = 3 * (int64_t)user;
    return user ? SIX_OK : SIX_ERANGE;
}

static void work_gives_its_result_or_its_error(void **state) {
    assert_int_equal(metric(SIX_POOL_THREADS), 0);
    assert_result(six_pool_submit(loop, triple, keep_outcome, 14, NULL, NULL), "42");
    assert_job(six_pool_submit(loop, triple, KEEP), SIX_ERANGE);
    assert_int_equal(metric(SIX_POOL_COMPLETED), 2);
    assert_status(six_pool_submit(loop, NULL, KEEP), SIX_EINVAL);
    assert_status(six_pool_submit(loop, triple, NULL, 0, NULL, NULL), SIX_EINVAL);
}

static void job_keeps_the_loop_running(void **state) {
    assert_ok(six_pool_submit(loop, triple, note_outcome, WORD("a"), note_release, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("a:OK ~a");
}

static void pool_grows_and_shrinks_while_jobs_run(void **state) {
    submit_gated(10);
    RUN_UNTIL (metric(SIX_POOL_RUNNING) == 4)
        ;
    assert_int_equal(metric(SIX_POOL_QUEUED), 6);
    assert_ok(six_pool_set(pool, SIX_POOL_SIZE, 9));
    RUN_UNTIL (metric(SIX_POOL_RUNNING) == 9)
        ;
    assert_int_equal(metric(SIX_POOL_QUEUED), 1);
    assert_ok(six_pool_set(pool, SIX_POOL_SIZE, 2));
    gate_is_open = true;
    RUN_UNTIL (finished == 10 && metric(SIX_POOL_THREADS) == 2)
        ;
    assert_true(metric(SIX_POOL_LONGEST_WAIT_NS) > 0);
    assert_true(metric(SIX_POOL_TOTAL_WAIT_NS) > metric(SIX_POOL_LONGEST_WAIT_NS));
    assert_status(six_pool_set(pool, SIX_POOL_SIZE, 0), SIX_ERANGE);
    assert_status(six_pool_set(pool, SIX_POOL_SIZE, 1025), SIX_ERANGE);
}

static void size_comes_from_the_environment(void **state) {
    const struct {
        const char *text;
        int size;
    } cases[] = {{"7", 7}, {"0", 1}, {"99999", 1024}, {"many", 4}, {"", 4}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        six_pool *other;
        setenv("UV_THREADPOOL_SIZE", cases[i].text, 1);
        assert_ok(six_pool_new(&other));
        assert_int_equal(six_pool_get(other, SIX_POOL_SIZE), cases[i].size);
        six_object_release(other);
    }
}

static void full_lanes_do_not_starve_another(void **state) {
    submit_gated(8);
    for (int i = 0; i < 8; i++) {
        assert_ok(six_crypto_pbkdf2(loop, "sha256", "p", 1, "s", 1, UINT64_MAX, 32, count_finished,
                                    0, NULL, NULL));
    }
    assert_job(six_fs_stat(loop, "/", true, KEEP), SIX_OK);
    assert_result(six_dns_lookup(loop, "127.0.0.1", 0, KEEP), "[[127.0.0.1 4]]");
    assert_int_equal(finished, 0);
    assert_ok(six_object_close(loop));
    assert_int_equal(finished, 16);
}

static void full_queue_refuses_without_calling_back(void **state) {
    assert_ok(six_pool_set(pool, SIX_POOL_SIZE, 1));
    assert_ok(six_pool_set(pool, SIX_POOL_MAX_QUEUED, 2));
    submit_gated(1);
    RUN_UNTIL (metric(SIX_POOL_RUNNING) == 1)
        ;
    submit_gated(2);
    assert_status(six_pool_submit(loop, triple, note_outcome, WORD("a"), note_release, NULL),
                  SIX_ELIMIT);
    assert_int_equal(six_pool_metric(pool, SIX_LANE_USER, SIX_POOL_REFUSED), 1);
    assert_job(six_fs_stat(loop, "/", true, KEEP), SIX_OK);
    gate_is_open = true;
    assert_ok(six_loop_run(loop));
    assert_int_equal(finished, 3);
    assert_trace("");
}

static void cancelled_jobs_complete_once_and_later(void **state) {
    six_job running;
    six_job queued;
    assert_ok(six_pool_set(pool, SIX_POOL_SIZE, 1));
    assert_ok(six_pool_submit(loop, wait_at_gate, note_outcome, WORD("a"), note_release, &running));
    assert_ok(six_pool_submit(loop, triple, note_outcome, WORD("b"), note_release, &queued));
    RUN_UNTIL (metric(SIX_POOL_RUNNING) == 1)
        ;
    assert_int_equal(six_job_cancel(loop, queued), 1);
    assert_int_equal(six_job_cancel(loop, queued), 0);
    assert_trace("");
    run_until_quiet();
    assert_int_equal(six_job_cancel(loop, running), 0);
    assert_ok(six_loop_run(loop));
    assert_trace("b:ECANCELED ~b a:ECANCELED ~a");
    assert_status(six_job_cancel(loop, running), SIX_ESTALE);
}

static six_status is_terminate_blocked(uintptr_t user, const six_work_context *context,
                                       int64_t *result) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    *result = sigismember(&mask, SIGTERM);
    return SIX_OK;
}

static void user_work_has_the_hosts_signal_mask(void **state) {
    assert_job(six_fs_stat(loop, "/", true, KEEP), SIX_OK);
    assert_result(six_pool_submit(loop, is_terminate_blocked, KEEP), "0");
}

enum { CHURN_JOBS = 4000 };

static six_status add_one(uintptr_t user, const six_value *args, size_t count) {
    ++*(int *)user;
    return SIX_OK;
}

/* Starts, cancels and resizes at random on a loop of its own. Returns how many jobs completed. */
static void *churn(void *argument) {
    uint64_t seed = (uintptr_t)argument;
    int completed = 0;
    six_loop *own;
    six_job job = 0;
    six_loop_new(&own);
    six_loop_set_pool(own, pool);
    for (int i = 0; i < CHURN_JOBS; i++) {
        uint32_t choice = next_random(&seed);
        choice & 1 ? six_pool_submit(own, triple, add_one, (uintptr_t)&completed, NULL, &job)
                   : six_fs_stat(own, "/", true, add_one, (uintptr_t)&completed, NULL, &job);
        if (choice % 5 == 0) {
            six_job_cancel(own, job);
        } else if (choice % 31 == 0) {
            six_pool_set(pool, SIX_POOL_SIZE, 1 + choice % 8);
        } else if (choice % 13 == 0) {
            six_loop_run_once(own);
        }
    }
    six_object_release(own);
    return (void *)(uintptr_t)completed;
}

static void loops_on_several_threads_share_a_pool(void **state) {
    pthread_t threads[3];
    for (uintptr_t i = 0; i < COUNT(threads); i++) {
        pthread_create(&threads[i], NULL, churn, (void *)i);
    }
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *completed;
        pthread_join(threads[i], &completed);
        assert_int_equal((uintptr_t)completed, CHURN_JOBS);
    }
    assert_true(metric(SIX_POOL_COMPLETED) > 0);
    assert_int_equal(metric(SIX_POOL_QUEUED) + metric(SIX_POOL_RUNNING), 0);
    submit_gated(1);
    assert_status(six_loop_set_pool(loop, pool), SIX_EBUSY);
}

#define POOL_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(work_gives_its_result_or_its_error),
        POOL_TEST(job_keeps_the_loop_running),
        POOL_TEST(pool_grows_and_shrinks_while_jobs_run),
        POOL_TEST(size_comes_from_the_environment),
        POOL_TEST(full_lanes_do_not_starve_another),
        POOL_TEST(full_queue_refuses_without_calling_back),
        POOL_TEST(cancelled_jobs_complete_once_and_later),
        POOL_TEST(user_work_has_the_hosts_signal_mask),
        POOL_TEST(loops_on_several_threads_share_a_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
