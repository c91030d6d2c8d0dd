/* Running out of memory in the loop, emitters, streams and the pool. */
#include "starving/starving.h"

#include <signal.h>
#include <unistd.h>

static six_status note_word(uintptr_t word, const six_value *args, size_t count) {
    note("%s", (const char *)word);
    return SIX_OK;
}

static six_status count_call(uintptr_t calls, const six_value *args, size_t count) {
    ++*(unsigned *)calls;
    return SIX_OK;
}

static six_status note_count(uintptr_t user, const six_value *args, size_t count) {
    note("%zu", count);
    return SIX_OK;
}

static void timers(void) {
    static unsigned calls;
    calls = 0;
    AWAIT(six_timer_start(loop, 0, DONE, NULL));
    AWAIT(six_immediate_start(loop, DONE, NULL));
    AWAIT(six_prepare_start(loop, DONE, NULL));
    AWAIT(six_next_tick(loop, DONE));
    AWAIT(six_loop_post(loop, DONE));
    for (int i = 0; i < 200; i++) {
        TRY(six_next_tick(loop, count_call, (uintptr_t)&calls, NULL));
    }
    for (int i = 0; i < 70; i++) {
        TRY(six_timer_start(loop, 0, count_call, (uintptr_t)&calls, NULL, NULL));
    }
    TRY(six_loop_run(loop));
    note("%u", calls);
}

static void emitter(void) {
    MAKE(six_emitter, events, six_emitter_new(out));
    TRY(six_on(events, "removeListener", note_word, (uintptr_t)"removed"));
    char name[] = "event-a";
    for (; name[6] < 'u'; name[6]++) {
        TRY(six_on(events, name, ignore, 0));
        TRY(six_on(events, "many", ignore, 0));
    }
    TRY(six_emitter_add(events, "many", SIX_ONCE | SIX_PREPEND, note_word, (uintptr_t)"once", NULL,
                        NULL));
    TRY(six_emit(events, "many", NULL, 0));
    TRY(six_emitter_listeners(events, "many", note_count, 0));
    TRY(six_emitter_names(events, note_count, 0));
    TRY(six_emitter_remove_all(events, "event-a"));
    note("%d", six_emitter_count(events, "event-a"));
}

static void watchers(void) {
    static unsigned calls;
    calls = 0;
    MAKE(six_monitor, monitor, six_monitor_new(loop, SECOND, out));
    MAKE(six_watchdog, watchdog, six_watchdog_new(loop, NULL, 0, NULL, out));
    MAKE(six_signal, signals, six_signal_new(loop, SIGUSR1, out));
    TRY(six_on(signals, "signal", count_call, (uintptr_t)&calls));
    check(raise(SIGUSR1) == 0 && six_object_is_open(monitor) && six_object_is_open(watchdog));
    RUN_UNTIL (calls)
        ;
    int ends[2];
    check_ok(pipe(ends));
    six_watcher **watcher = held();
    six_status status = six_watcher_new(loop, ends[1], SIX_WRITABLE, watcher);
    close(ends[0]);
    close(ends[1]);
    TRY(status);
    TRY(six_on(*watcher, "writable", count_call, (uintptr_t)&calls));
    RUN_UNTIL (calls > 1)
        ;
}

static void streams(void) {
    six_stream **ends[] = {held(), held(), held(), held()};
    TRY(six_stream_pair(loop, ends[0], ends[1]));
    TRY(six_stream_pair(loop, ends[2], ends[3]));
    const bool *closed = follow_reading(*ends[3]);
    if (!closed || !follow(*ends[0])) {
        return;
    }
    TRY(six_stream_write(*ends[0], sample, 100));
    TRY(six_stream_write(*ends[0], sample + 100, SAMPLE_SIZE - 100));
    TRY(six_stream_end(*ends[0]));
    TRY(six_stream_end(*ends[3]));
    AWAIT(six_pipe_new(*ends[1], *ends[2], 0, DONE, NULL));
    RUN_UNTIL (*closed)
        ;
}

static six_status work(uintptr_t user, const six_work_context *context, int64_t *result) {
    return SIX_OK;
}

static void pool(void) {
    AWAIT(six_pool_submit(loop, work, DONE, NULL));
    MAKE(six_pool, shared, six_pool_new(out));
    TRY(six_loop_set_pool(loop, shared));
    for (int i = 0; i < 20; i++) {
        TRY(six_pool_submit(loop, work, ignore, 0, NULL, NULL));
    }
    AWAIT(six_pool_submit(loop, work, DONE, NULL));
}

const scenario scenarios[] = {
    SCENARIO(timers, "270"), SCENARIO(emitter, "removed once 60 22 removed 0"),
    SCENARIO(watchers, ""),  SCENARIO(streams, "sample:150000"),
    SCENARIO(pool, ""),      {0}};
