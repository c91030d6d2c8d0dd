/* The monitor and the watchdog. */
#include "support/scene.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static void spend(uint64_t time) {
    for (uint64_t end = six_now() + time; six_now() < end;) {
        poll(NULL, 0, 1);
    }
}

static six_status block_for(uintptr_t time, const six_value *args, size_t count) {
    spend(time);
    return SIX_OK;
}

static void a_block_shows_as_lag_and_busy_time_and_a_wait_as_idle_time(void **state) {
    six_monitor *monitor;
    uint64_t began = six_now();
    assert_status(six_monitor_new(loop, MS - 1, &monitor), SIX_ERANGE);
    assert_ok(six_monitor_new(loop, MS, &monitor));
    assert_int_equal(six_loop_is_alive(loop), 0);
    assert_int_equal(six_monitor_lag(monitor, 50), 0);
    assert_ok(six_immediate_start(loop, block_for, 30 * MS, NULL, NULL));
    assert_ok(six_loop_hold(loop));
    while (six_monitor_get(monitor, SIX_MONITOR_SAMPLES) < 20) {
        assert_ok(six_loop_run_once(loop));
    }
    spend(10 * MS);
    assert_ok(six_object_close(monitor));
    int64_t least = six_monitor_get(monitor, SIX_MONITOR_LAG_MIN_NS);
    int64_t most = six_monitor_get(monitor, SIX_MONITOR_LAG_MAX_NS);
    int64_t busy = six_monitor_get(monitor, SIX_MONITOR_BUSY_NS);
    int64_t idle = six_monitor_get(monitor, SIX_MONITOR_IDLE_NS);
    assert_true(most >= (int64_t)(29 * MS) && busy >= (int64_t)(30 * MS) &&
                idle >= (int64_t)(10 * MS));
    assert_true((uint64_t)(busy + idle) <= six_now() - began);
    assert_in_range(six_monitor_get(monitor, SIX_MONITOR_LAG_MEAN_NS), least, most);
    assert_in_range(six_monitor_lag(monitor, 0), least, least + least / 32);
    assert_in_range(six_monitor_lag(monitor, 50), least, most - 1);
    assert_int_equal(six_monitor_lag(monitor, 100), most);
    assert_int_equal(six_monitor_lag(monitor, 101), SIX_ERANGE);
    six_object_release(monitor);
}

static void a_reset_forgets_the_samples(void **state) {
    six_monitor *monitor;
    assert_ok(six_monitor_new(loop, MS, &monitor));
    RUN_UNTIL (six_monitor_get(monitor, SIX_MONITOR_SAMPLES))
        ;
    uint64_t reset = six_now();
    assert_ok(six_monitor_reset(monitor));
    assert_int_equal(six_monitor_get(monitor, SIX_MONITOR_SAMPLES), 0);
    int64_t idle = six_monitor_get(monitor, SIX_MONITOR_IDLE_NS);
    assert_in_range(idle, 0, six_now() - reset);
    six_object_release(monitor);
}

/* A loaded machine can stall any callback, so the tests look only at reports of their own block. */
static six_watchdog *watchdog;
static atomic_bool blocking;
static atomic_int reports;
static char last_report[1024];
static atomic_ullong last_skipped;

static six_status on_report(uintptr_t user, const six_value *args, size_t count) {
    if (blocking) {
        (void)snprintf(last_report, sizeof last_report, "%d %.*s", (int)args[1].bits,
                       (int)args[2].bits, (const char *)args[2].data);
        last_skipped = args[3].bits;
        blocking = false;
    }
    reports++;
    return SIX_OK;
}

static void start_watchdog(void) {
    reports = 0;
    assert_ok(six_watchdog_new(loop, on_report, WORD("report"), note_release, &watchdog));
    assert_ok(six_watchdog_set(watchdog, SIX_WATCHDOG_QUIET_NS, 0));
    six_object_release(watchdog);
}

/* The threshold is out of reach except during the block. */
static six_status block(uintptr_t user, const six_value *args, size_t count) {
    blocking = true;
    assert_ok(six_watchdog_set(watchdog, SIX_WATCHDOG_THRESHOLD_NS, 4 * MS));
    for (uint64_t give_up = six_now() + 30 * SECOND; blocking; spend(MS)) {
        assert_true(six_now() < give_up);
    }
    note("%s", last_report);
    return six_watchdog_set(watchdog, SIX_WATCHDOG_THRESHOLD_NS, UINT64_MAX);
}

static six_status serve(uintptr_t name, const six_value *args, size_t count) {
    return six_loop_serving(loop, "GET", 3, (const char *)name, strlen((const char *)name));
}

static six_status serve_and_block(uintptr_t name, const six_value *args, size_t count) {
    assert_ok(serve(name, args, count));
    return block(0, args, count);
}

static void a_block_is_reported_while_it_lasts_with_its_phase_and_its_own_work(void **state) {
    start_watchdog();
    assert_ok(six_next_tick(loop, block, 0, NULL));
    assert_ok(six_timer_start(loop, 0, serve_and_block, WORD("/a\n\\\xff"), NULL, NULL));
    assert_ok(six_immediate_start(loop, serve, WORD("/innocent"), NULL, NULL));
    assert_ok(six_immediate_start(loop, block, 0, NULL, NULL));
    assert_ok(six_loop_run(loop));
    assert_trace("0  1 GET /a\\x0a\\x5c\\xff 5 ");
}

static void an_http_request_is_named_without_its_query(void **state) {
    six_server *server;
    six_stream *client;
    six_stream *served;
    char request[600];
    start_watchdog();
    assert_ok(six_http_server_new(loop, &server));
    assert_ok(six_on(server, "request", block, 0));
    assert_ok(six_stream_pair(loop, &client, &served));
    assert_ok(six_server_adopt(server, served));
    int size = snprintf(
        request, sizeof request,
        "GET /slow?key=secret HTTP/1.1\r\nHost: a\r\n\r\nGET /%0400d HTTP/1.1\r\nHost: a\r\n\r\n",
        0);
    assert_ok(six_stream_write(client, request, (size_t)size));
    RUN_UNTIL (strstr(trace(), "/0"))
        ;
    (void)snprintf(request, sizeof request, "4 GET /slow 4 GET /%0199d", 0);
    assert_trace(request);
    six_object_release(client);
    six_object_release(served);
    six_object_release(server);
}

static _Thread_local volatile sig_atomic_t signals_here;

static void on_signal(int number) { signals_here++; }

static void a_report_is_logged_and_signalled_and_later_emitted(void **state) {
    int ends[2];
    int emitted = 0;
    char line[256] = "";
    assert_int_equal(pipe(ends), 0);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal}, NULL);
    start_watchdog();
    assert_ok(six_watchdog_log_to(watchdog, ends[1], "app: "));
    assert_ok(six_watchdog_set(watchdog, SIX_WATCHDOG_SIGNAL, SIGUSR2));
    assert_ok(six_on(watchdog, "blocked", count_call, USER(&emitted)));
    assert_ok(six_immediate_start(loop, serve_and_block, WORD("/"), NULL, NULL));
    RUN_UNTIL (emitted &&signals_here)
        ;
    assert_true(read(ends[0], line, sizeof line - 1) > 0);
    assert_ptr_equal(strstr(line, "app: the loop has been blocked for "), line);
    assert_non_null(strstr(line, " ms in the check phase, serving GET /\n"));
    close(ends[0]);
    close(ends[1]);
    assert_ok(six_object_close(loop));
}

static void waiting_and_time_outside_a_run_are_no_block(void **state) {
    start_watchdog();
    assert_ok(six_watchdog_set(watchdog, SIX_WATCHDOG_THRESHOLD_NS, MS));
    spend(30 * MS);
    assert_int_equal(reports, 0);
    /* Only a stall can be reported here, which would not be in the poll's wait every time. */
    for (int attempt = 0;; attempt++) {
        int before = reports;
        assert_true(attempt < 200);
        assert_ok(six_timer_start(loop, 20 * MS, block_for, 0, NULL, NULL));
        assert_ok(six_loop_run(loop));
        if (reports == before) {
            break;
        }
    }
}

static six_status block_unreported(uintptr_t user, const six_value *args, size_t count) {
    assert_ok(six_watchdog_set(watchdog, SIX_WATCHDOG_QUIET_NS, UINT64_MAX));
    assert_ok(six_watchdog_set(watchdog, SIX_WATCHDOG_THRESHOLD_NS, MS));
    int before = reports;
    spend(20 * MS);
    assert_int_equal(reports, before);
    assert_ok(six_watchdog_set(watchdog, SIX_WATCHDOG_THRESHOLD_NS, UINT64_MAX));
    assert_ok(serve(WORD("/next"), args, count));
    assert_ok(six_watchdog_set(watchdog, SIX_WATCHDOG_QUIET_NS, 0));
    return block(0, args, count);
}

static void blocks_that_come_too_soon_are_only_counted(void **state) {
    start_watchdog();
    assert_ok(six_immediate_start(loop, block, 0, NULL, NULL));
    RUN_UNTIL (reports == 1)
        ;
    for (int rounds = 1; !last_skipped; rounds++) {
        assert_true(rounds < 200);
        assert_ok(six_immediate_start(loop, block_unreported, 0, NULL, NULL));
        RUN_UNTIL (reports == rounds + 1)
            ;
    }
    assert_int_equal(last_skipped, 1);
}

static void a_loop_has_one_watchdog_at_a_time_and_closing_it_releases_once(void **state) {
    six_watchdog *second;
    start_watchdog();
    assert_int_equal(six_loop_is_alive(loop), 0);
    assert_status(six_watchdog_new(loop, NULL, 0, NULL, &second), SIX_EALREADY);
    assert_status(six_watchdog_set(watchdog, SIX_WATCHDOG_THRESHOLD_NS, 0), SIX_ERANGE);
    assert_status(six_watchdog_set(watchdog, SIX_WATCHDOG_SIGNAL, 1000), SIX_ERANGE);
    assert_status(six_watchdog_log_to(watchdog, -2, NULL), SIX_EBADF);
    assert_ok(six_object_close(watchdog));
    start_watchdog();
    assert_ok(six_loop_run(loop));
    assert_trace("~report");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(a_block_shows_as_lag_and_busy_time_and_a_wait_as_idle_time),
        LOOP_TEST(a_reset_forgets_the_samples),
        LOOP_TEST(a_block_is_reported_while_it_lasts_with_its_phase_and_its_own_work),
        LOOP_TEST(an_http_request_is_named_without_its_query),
        LOOP_TEST(a_report_is_logged_and_signalled_and_later_emitted),
        LOOP_TEST(waiting_and_time_outside_a_run_are_no_block),
        LOOP_TEST(blocks_that_come_too_soon_are_only_counted),
        LOOP_TEST(a_loop_has_one_watchdog_at_a_time_and_closing_it_releases_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
