/* The order of a turn. */
#include "support/harness.h"

#include <unistd.h>

static six_status note_phase(uintptr_t user, const six_value *args, size_t count) {
    note("%s@%d", (const char *)user, six_loop_phase(loop));
    return SIX_OK;
}

static void a_turn_runs_its_six_phases_in_order(void **state) {
    six_server *server;
    six_server *closed;
    assert_ok(six_server_new(loop, &closed));
    assert_ok(six_on(closed, "close", note_phase, WORD("close")));
    assert_ok(six_object_close(closed));
    assert_ok(six_immediate_start(loop, note_phase, WORD("immediate"), NULL, NULL));
    assert_ok(six_loop_post(loop, note_phase, WORD("post"), NULL));
    assert_ok(six_prepare_start(loop, note_phase, WORD("prepare"), NULL, NULL));
    assert_ok(six_server_new(loop, &server));
    assert_ok(six_on(server, "listening", note_phase, WORD("listening")));
    assert_ok(six_server_listen(server, NULL, 0));
    assert_ok(six_object_set_ref(server, false));
    assert_ok(six_timer_start(loop, 0, note_phase, WORD("timer"), NULL, NULL));
    assert_ok(six_next_tick(loop, note_phase, WORD("tick"), NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("tick@0 timer@1 listening@2 prepare@3 post@4 immediate@5 close@6");
    six_object_release(server);
    six_object_release(closed);
}

static six_status race_timer_and_immediate(uintptr_t watcher, const six_value *args, size_t count) {
    assert_ok(six_timer_start(loop, 0, note_call, WORD("timer"), NULL, NULL));
    assert_ok(six_immediate_start(loop, note_call, WORD("immediate"), NULL, NULL));
    return six_object_close((void *)watcher);
}

static void immediate_runs_before_zero_timer_inside_io_callback(void **state) {
    int ends[2];
    six_watcher *watcher;
    assert_int_equal(pipe(ends), 0);
    assert_ok(six_watcher_new(loop, ends[1], SIX_WRITABLE, &watcher));
    assert_ok(six_on(watcher, "writable", race_timer_and_immediate, (uintptr_t)watcher));
    assert_ok(six_loop_run(loop));
    assert_trace("immediate timer");
    six_object_release(watcher);
    close(ends[0]);
    close(ends[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(a_turn_runs_its_six_phases_in_order),
        LOOP_TEST(immediate_runs_before_zero_timer_inside_io_callback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
