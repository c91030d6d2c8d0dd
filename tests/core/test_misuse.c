/* Stale and foreign ids, and arguments of the wrong kind. */
#include "support/scene.h"

#include <errno.h>

static void a_stale_id_never_names_the_next_user_of_its_slot(void **state) {
    six_timer old;
    six_timer new;
    assert_ok(six_timer_start(loop, 0, note_call, WORD("old"), NULL, &old));
    assert_ok(six_loop_run(loop));
    assert_ok(six_timer_start(loop, 0, note_call, WORD("new"), NULL, &new));
    assert_status(six_timer_cancel(loop, old), SIX_ESTALE);
    assert_status(six_timer_set_ref(loop, old, false), SIX_ESTALE);
    assert_status(six_timer_has_ref(loop, 0), SIX_ESTALE);
    assert_ok(six_loop_run(loop));
    assert_trace("old new");
}

static void an_id_means_nothing_to_another_owner(void **state) {
    six_loop *other;
    six_timer timers[2];
    six_listener listeners[2];
    assert_ok(six_loop_new(&other));
    six_loop *loops[] = {loop, other};
    for (size_t i = 0; i < 2; i++) {
        assert_ok(six_timer_start(loops[i], 0, note_call, 0, NULL, &timers[i]));
        assert_ok(six_emitter_add(loops[i], "x", 0, note_call, 0, NULL, &listeners[i]));
    }
    assert_status(six_timer_cancel(other, timers[0]), SIX_ESTALE);
    assert_status(six_timer_cancel(loop, listeners[0]), SIX_ESTALE);
    assert_status(six_emitter_remove(loop, listeners[1]), SIX_ESTALE);
    assert_status(six_emit_interned(loop, 1000, NULL, 0), SIX_EINVAL);
    six_object_release(other);
}

static void null_and_objects_of_another_kind_are_invalid(void **state) {
    six_buffer *buffer;
    six_emitter *emitter;
    assert_ok(six_buffer_new("abc", 3, &buffer));
    assert_ok(six_emitter_new(&emitter));
    void *wrong[] = {NULL, buffer, emitter};
    for (size_t i = 0; i < COUNT(wrong); i++) {
        void *object = wrong[i];
        const int64_t results[] = {six_loop_run(object),
                                   six_loop_stop(object),
                                   six_loop_fd(object),
                                   six_loop_post(object, note_call, 0, NULL),
                                   six_next_tick(object, note_call, 0, NULL),
                                   six_timer_start(object, 0, note_call, 0, NULL, NULL),
                                   six_timer_cancel(object, 1),
                                   six_watcher_set(object, 0),
                                   six_signal_new(object, 1, &(six_signal *){0}),
                                   six_stream_write(object, "x", 1),
                                   six_stream_queued(object),
                                   six_stream_fd(object),
                                   six_pipe_new(object, object, 0, note_call, 0, NULL, NULL),
                                   six_udp_send(object, "x", 1, NULL, 0),
                                   six_monitor_reset(object),
                                   six_watchdog_set(object, SIX_WATCHDOG_QUIET_NS, 0),
                                   six_object_set_ref(object, true),
                                   six_error_status(object)};
        for (size_t j = 0; j < COUNT(results); j++) {
            assert_int_equal(results[j], SIX_EINVAL);
        }
    }
    assert_status(six_emit(buffer, "x", NULL, 0), SIX_EINVAL);
    assert_status(six_object_close(buffer), SIX_EINVAL);
    assert_null(six_buffer_data((void *)emitter));
    six_object_release(buffer);
    six_object_release(emitter);
}

static void missing_arguments_are_invalid(void **state) {
    int count = 0;
    assert_ok(six_on(loop, "x", count_call, USER(&count)));
    assert_ok(six_emit(loop, "x", NULL, 0));
    const int64_t results[] = {six_loop_new(NULL),
                               six_emitter_new(NULL),
                               six_buffer_new("", 0, NULL),
                               six_loop_timeout(loop, NULL),
                               six_loop_take_error(loop, NULL),
                               six_next_tick(loop, NULL, 0, NULL),
                               six_on(loop, NULL, note_call, 0),
                               six_on(loop, "x", NULL, 0),
                               six_emit(loop, NULL, NULL, 0),
                               six_emit(loop, "x", NULL, 1),
                               six_emitter_add(loop, "x", 4, note_call, 0, NULL, NULL),
                               six_stream_pair(loop, NULL, NULL),
                               six_loop_serving(loop, NULL, 1, NULL, 0)};
    for (size_t i = 0; i < COUNT(results); i++) {
        assert_int_equal(results[i], SIX_EINVAL);
    }
    assert_int_equal(count, 1);
}

static void a_buffer_too_large_for_memory_is_refused(void **state) {
    assert_status(six_buffer_new(NULL, SIZE_MAX, &(six_buffer *){0}), SIX_ENOMEM);
}

static void errors_read_well_with_any_part_missing(void **state) {
    const char *cases[][4] = {{"open", "/a", NULL, "cannot open /a: broken pipe"},
                              {"write", NULL, "no luck", "cannot write: no luck"},
                              {NULL, "/a", NULL, "/a: broken pipe"},
                              {NULL, NULL, NULL, "broken pipe"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        six_error *error = six_error_new(SIX_EPIPE, cases[i][0], cases[i][1], cases[i][2]);
        assert_string_equal(six_error_message(error), cases[i][3]);
        assert_string_equal(six_error_subject(error), cases[i][1] ? cases[i][1] : "");
        six_object_release(error);
    }
    assert_int_equal(six_status_to_errno(six_status_from_errno(EPIPE)), EPIPE);
    assert_status(six_status_from_errno(0), SIX_EUNKNOWN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(a_stale_id_never_names_the_next_user_of_its_slot),
        LOOP_TEST(an_id_means_nothing_to_another_owner),
        LOOP_TEST(null_and_objects_of_another_kind_are_invalid),
        LOOP_TEST(missing_arguments_are_invalid),
        LOOP_TEST(a_buffer_too_large_for_memory_is_refused),
        LOOP_TEST(errors_read_well_with_any_part_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
