/* A primary's start, its signals, and the pass that reviews its state. */
#include "daemon/primary.h"

#include <sys/prctl.h>
#include <sys/wait.h>

struct app app;

static bool pass_is_queued, record_is_stale;
static uint64_t next_pass;
static six_timer timer;

uint64_t app_time(const char *key) { return (uint64_t)get_number(app.spec, key) * MILLISECOND; }

bool app_is_running(void) {
    for (const instance *each = app.instances; each; each = each->next) {
        if (each->status != STOPPED && each->status != ERRORED) {
            return true;
        }
    }
    return false;
}

bool is_due(uint64_t time) {
    if (six_now() >= time) {
        return true;
    }
    next_pass = time < next_pass ? time : next_pass;
    return false;
}

/* The library reaps the workers. Their orphans come to this process, and are reaped here. */
static void reap_orphans(void) {
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid) {
            return;
        }
        for (const worker *each = app.workers; each; each = each->next) {
            if (each->tree.root == info.si_pid && !each->died) {
                return;
            }
        }
        waitpid(info.si_pid, NULL, WNOHANG);
    }
}

CALLBACK(on_wake, void *unused) { app_wake(); }

CALLBACK(on_pass, void *unused) {
    pass_is_queued = false;
    next_pass = UINT64_MAX;
    reap_orphans();
    workers_review();
    instances_review();
    if (!app.workers && !app_is_running()) {
        cluster_close();
    }
    sockets_review();
    if (record_is_stale) {
        record_is_stale = false;
        record_write();
        output_tend_own_log();
    }
    actions_review();
    triggers_review();
    trees_expire();
    six_timer_cancel(the_loop(), timer);
    if (next_pass != UINT64_MAX) {
        six_timer_start_at(the_loop(), next_pass, on_wake, 0, NULL, &timer);
    }
}

void app_wake(void) {
    if (!pass_is_queued) {
        pass_is_queued = six_immediate_start(the_loop(), on_pass, 0, NULL, NULL) == SIX_OK;
    }
}

void app_changed(void) {
    record_is_stale = true;
    app_wake();
}

static void on_request(six_stream *client, json *request) {
    if (same(get_text(request, "action"), "status")) {
        control_reply(client, report_status(get_flag(request, "full")));
    } else {
        actions_add(client, request);
    }
}

CALLBACK(on_terminate, void *unused) {
    OWNED_JSON request = request_new("delete");
    actions_add(NULL, request);
}

static void on_signal(int number, six_callback callback) {
    six_signal *watcher = NULL;
    six_signal_new(the_loop(), number, &watcher);
    six_on(watcher, "signal", callback, 0);
}

void primary_main(const char *key) {
    app.key = key;
    control_serve("sixctl-primary", on_request);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    on_signal(SIGCHLD, on_wake);
    on_signal(SIGTERM, on_terminate);
    on_signal(SIGINT, on_terminate);
    record_resume();
    triggers_reset();
    app_changed();
    control_run();
}
