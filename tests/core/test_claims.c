/* Which thread may use an object. */
#include "support/scene.h"

#include <pthread.h>

static six_status results[4];

static void *try_to_use(void *stream) {
    results[0] = six_immediate_start(loop, note_call, WORD("wrong"), note_release, NULL);
    results[1] = six_stream_write(stream, "x", 1);
    results[2] = six_emit(stream, "data", NULL, 0);
    results[3] = six_object_close(loop);
    return NULL;
}

static void another_thread_is_refused(void **state) {
    peer a;
    peer b;
    link_peers(LINK_PAIR, &a, &b);
    on_other_thread(try_to_use, a.stream);
    for (size_t i = 0; i < COUNT(results); i++) {
        assert_status(results[i], SIX_EWRONGTHREAD);
    }
    assert_trace("");
    peer_finish(&a);
    peer_finish(&b);
}

static void *take_run_and_park(void *unused) {
    results[0] = six_claim_take(loop, 8);
    results[1] = six_claim_take(loop, 7);
    results[2] = six_loop_run(loop);
    results[3] = six_claim_park(loop, 9);
    return NULL;
}

static void a_parked_claim_moves_with_its_ticket(void **state) {
    assert_ok(six_immediate_start(loop, note_call, WORD("moved"), NULL, NULL));
    assert_ok(six_claim_park(loop, 7));
    assert_status(six_loop_run(loop), SIX_EWRONGTHREAD);
    on_other_thread(take_run_and_park, NULL);
    assert_status(results[0], SIX_EWRONGTHREAD);
    assert_int_equal(results[1] | results[2] | results[3], SIX_OK);
    assert_ok(six_claim_take(loop, 9));
    assert_trace("moved");
    assert_status(six_claim_park(loop, UINT64_C(1) << 62), SIX_EINVAL);
}

static six_status park(uintptr_t user, const six_value *args, size_t count) {
    note("%s", six_status_name(six_claim_park((void *)user, 0)));
    return SIX_OK;
}

static void a_claim_cannot_be_parked_inside_a_callback(void **state) {
    assert_ok(six_immediate_start(loop, park, USER(loop), NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_ok(six_on(loop, "own", park, USER(loop)));
    assert_ok(six_emit(loop, "own", NULL, 0));
    assert_ok(six_emit(loop, "own", NULL, 0));
    assert_trace("EBUSY EBUSY EBUSY");
}

enum { EMITS = 5000 };

static void *emit_many(void *emitter) {
    for (int done = 0; done < EMITS;) {
        if (six_emit(emitter, "x", NULL, 0) == 1) {
            done++;
        } else {
            sched_yield();
        }
    }
    return NULL;
}

static void a_free_claim_admits_one_thread_at_a_time(void **state) {
    six_emitter *emitter;
    pthread_t threads[3];
    int count = 0;
    assert_ok(six_emitter_new(&emitter));
    assert_ok(six_on(emitter, "x", count_call, USER(&count)));
    assert_ok(six_claim_park(emitter, 0));
    for (size_t i = 0; i < COUNT(threads); i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, emit_many, emitter), 0);
    }
    for (size_t i = 0; i < COUNT(threads); i++) {
        pthread_join(threads[i], NULL);
    }
    assert_int_equal(count, 3 * EMITS);
    six_object_release(emitter);
}

static void *release(void *object) {
    six_object_release(object);
    return NULL;
}

static void a_loop_that_another_thread_lets_go_is_closed_by_its_owner(void **state) {
    six_stream *a;
    six_stream *b;
    assert_ok(six_stream_pair(loop, &a, &b));
    assert_ok(six_emitter_add(a, "close", 0, note_call, WORD("close"), note_release, NULL));
    on_other_thread(release, b);
    on_other_thread(release, loop);
    loop = NULL;
    assert_trace("");
    six_object_release(a);
    assert_trace("close ~close");
}

static void an_emitter_that_another_thread_lets_go_releases_its_listeners(void **state) {
    six_emitter *emitter;
    assert_ok(six_emitter_new(&emitter));
    assert_ok(six_emitter_add(emitter, "x", 0, note_call, WORD("x"), note_release, NULL));
    on_other_thread(release, emitter);
    assert_trace("~x");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(another_thread_is_refused),
        LOOP_TEST(a_parked_claim_moves_with_its_ticket),
        LOOP_TEST(a_claim_cannot_be_parked_inside_a_callback),
        LOOP_TEST(a_free_claim_admits_one_thread_at_a_time),
        LOOP_TEST(a_loop_that_another_thread_lets_go_is_closed_by_its_owner),
        LOOP_TEST(an_emitter_that_another_thread_lets_go_releases_its_listeners),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
