/* What a worker tells of itself: regular reports, and its stack when it hangs. */
#include "cluster/member.h"

#include <execinfo.h>
#include <signal.h>
#include <sixphase/pool.h>
#include <unistd.h>

enum { MAX_STACK_FRAMES = 64 };

static void add_counts(uint64_t *report, const six_server *server) {
    report[SX_REPORT_ACCEPTED] += server->accepted;
    if (!sx_is(server, &sx_http_server_class)) {
        report[SX_REPORT_REQUESTS] += server->accepted;
        return;
    }
    const sx_http_counts *counts = &((const sx_http_server *)server)->counts;
    for (size_t i = 0; i < SX_COUNT(counts->responses); i++) {
        report[SX_REPORT_REQUESTS] += counts->responses[i];
        report[SX_REPORT_CLASSES + i] += counts->responses[i];
    }
    report[SX_REPORT_LATENCY_SUM] += counts->latency_sum;
    for (size_t i = 0; i < SX_LATENCY_BUCKETS; i++) {
        report[SX_REPORT_BUCKETS + i] += counts->latency[i];
    }
}

static uint64_t count_queued_jobs(six_loop *loop) {
    six_pool *pool = NULL;
    int64_t queued = 0;
    /* Asking for the pool of a loop that has none would make one. */
    if (loop->parts[SX_PART_POOL] && six_loop_pool(loop, &pool) == SIX_OK) {
        queued = six_pool_metric(pool, SIX_LANE_ALL, SIX_POOL_QUEUED);
        six_object_release(pool);
    }
    return (uint64_t)queued;
}

void sx_report_send(six_member *member, uint64_t lag) {
    uint64_t report[SX_REPORT_SIZE];
    memcpy(report, member->retired, sizeof report);
    report[SX_REPORT_LAG] = lag;
    report[SX_REPORT_POOL_QUEUED] = count_queued_jobs(sx_loop_of(member));
    for (sx_link *link = member->servers.next; link != &member->servers; link = link->next) {
        report[SX_REPORT_CONNECTIONS] += sx_enrolled(link)->connection_count;
        add_counts(report, sx_enrolled(link));
    }
    six_value fields[SX_REPORT_SIZE];
    for (size_t i = 0; i < SX_REPORT_SIZE; i++) {
        fields[i] = sx_integer((int64_t)report[i]);
    }
    sx_send_fields(&member->wire, SX_FRAME_REPORT, fields, SX_REPORT_SIZE, -1);
}

static void on_timer(sx_timer *timer) {
    six_member *member = SX_CONTAINER(timer, six_member, report_timer);
    uint64_t now = six_now();
    sx_report_send(member, now - timer->deadline);
    if (sx_handover_only_lingers(member)) {
        sx_send_fields(&member->wire, SX_FRAME_IDLE, NULL, 0, -1);
    }
    sx_timer_set(sx_loop_of(member), timer, sx_after(now, member->report_period));
}

void sx_report_enrol(six_member *member, six_server *server) {
    if (sx_is(server, &sx_http_server_class)) {
        ((sx_http_server *)server)->timed = member->timed;
    }
}

void sx_report_start(six_member *member) {
    for (sx_link *link = member->servers.next; link != &member->servers; link = link->next) {
        sx_report_enrol(member, sx_enrolled(link));
    }
    member->report_timer.fire = on_timer;
    member->report_timer.deadline = six_now();
    on_timer(&member->report_timer);
}

void sx_report_retire(six_member *member, six_server *server) {
    add_counts(member->retired, server);
}

static void print_stack(int number) {
    static const char title[] = "Stack at SIGABRT (most recent call first):\n";
    void *frames[MAX_STACK_FRAMES];
    if (write(STDERR_FILENO, title, sizeof title - 1) > 0) {
        backtrace_symbols_fd(frames, backtrace(frames, MAX_STACK_FRAMES), STDERR_FILENO);
    }
    (void)raise(number);
}

void sx_report_stack_on_abort(void) {
    struct sigaction action;
    if (sigaction(SIGABRT, NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
        /* The first call loads the unwinder, which a handler must not do. */
        void *frame;
        backtrace(&frame, 1);
        action = (struct sigaction){.sa_handler = print_stack, .sa_flags = (int)SA_RESETHAND};
        sigaction(SIGABRT, &action, NULL);
    }
}
