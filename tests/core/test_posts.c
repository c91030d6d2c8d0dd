/* Reaching a loop from other threads. */
#include "support/scene.h"

#include <pthread.h>

enum { THREADS = 4, EACH = 20000 };

static uintptr_t received[THREADS];
static pthread_t loop_thread;

static six_status receive(uintptr_t user, const six_value *args, size_t count) {
    assert_true(pthread_equal(pthread_self(), loop_thread));
    assert_int_equal(user / THREADS, received[user % THREADS]++);
    return received[user % THREADS] == EACH ? six_loop_unhold(loop) : SIX_OK;
}

static void *post_many(void *index) {
    for (uintptr_t i = 0; i < EACH; i++) {
        six_loop_post(loop, receive, i * THREADS + (uintptr_t)index, NULL);
    }
    return NULL;
}

static void each_threads_posts_arrive_in_order_on_the_loops_thread(void **state) {
    pthread_t threads[THREADS];
    loop_thread = pthread_self();
    for (uintptr_t i = 0; i < THREADS; i++) {
        assert_ok(six_loop_hold(loop));
        assert_int_equal(pthread_create(&threads[i], NULL, post_many, (void *)i), 0);
    }
    assert_ok(six_loop_run(loop));
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(received[i], EACH);
    }
}

static void a_turn_runs_at_most_1024_posts(void **state) {
    int count = 0;
    for (int i = 0; i < 2500; i++) {
        assert_ok(six_loop_post(loop, count_call, USER(&count), NULL));
    }
    for (int expected = 1024; expected <= 2048; expected += 1024) {
        assert_int_equal(six_loop_run_once(loop), 1);
        assert_int_equal(count, expected);
    }
    assert_int_equal(six_loop_run_once(loop), 0);
    assert_int_equal(count, 2500);
}

static six_status post_until_timer(uintptr_t fired, const six_value *args, size_t count) {
    return *(int *)fired ? SIX_OK : six_loop_post(loop, post_until_timer, fired, NULL);
}

static void endless_posts_cannot_starve_a_timer(void **state) {
    int fired = 0;
    assert_ok(six_timer_start(loop, 2 * MS, count_call, USER(&fired), NULL, NULL));
    assert_ok(post_until_timer(USER(&fired), NULL, 0));
    assert_ok(six_loop_run(loop));
    assert_int_equal(fired, 1);
}

static void *stop_loop(void *unused) {
    six_loop_stop(loop);
    return NULL;
}

static void stop_from_another_thread_ends_the_wait(void **state) {
    assert_ok(six_loop_hold(loop));
    for (int round = 0; round < 100; round++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, stop_loop, NULL), 0);
        assert_ok(six_loop_run(loop));
        pthread_join(thread, NULL);
    }
}

typedef struct {
    int accepted;
    int released;
    six_status refusal;
} tally;

static six_status do_nothing(uintptr_t user, const six_value *args, size_t count) { return SIX_OK; }

static void *post_until_refused(void *argument) {
    tally *posts = argument;
    while ((posts->refusal =
                six_loop_post(loop, do_nothing, USER(&posts->released), count_release)) == SIX_OK) {
        posts->accepted++;
        sched_yield();
    }
    return NULL;
}

static void posts_that_race_with_the_close_are_refused_or_released(void **state) {
    tally posts = {0};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, post_until_refused, &posts), 0);
    RUN_UNTIL (posts.released > 20)
        ;
    assert_ok(six_object_close(loop));
    pthread_join(thread, NULL);
    assert_status(posts.refusal, SIX_ECLOSED);
    assert_int_equal(posts.released, posts.accepted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(each_threads_posts_arrive_in_order_on_the_loops_thread),
        LOOP_TEST(a_turn_runs_at_most_1024_posts),
        LOOP_TEST(endless_posts_cannot_starve_a_timer),
        LOOP_TEST(stop_from_another_thread_ends_the_wait),
        LOOP_TEST(posts_that_race_with_the_close_are_refused_or_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
