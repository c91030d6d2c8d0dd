/* The life of one worker, as its primary sees it. */
#include "cluster/primary.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

/* A channel that closes mostly means an exit, whose code is worth this wait. */
#define EXIT_WAIT (100 * SX_MILLISECOND)
/* Time for a hung worker to print its stack. */
#define ABORT_WAIT SX_SECOND

static const sx_class worker_class;

static void set_deadline(six_worker *worker, uint64_t delay) {
    sx_timer_set(sx_loop_of(worker), &worker->deadline, sx_after(six_now(), delay));
}

static uint64_t time_to_leave(const six_worker *worker) {
    const six_cluster *cluster = worker->cluster;
    return sx_after(sx_cluster_grace(cluster), cluster->settings[SIX_CLUSTER_EXIT_TIMEOUT_NS]);
}

void sx_worker_announce(six_worker *worker) {
    six_cluster *cluster = worker->cluster;
    if (!worker->announced) {
        worker->announced = true;
        six_value self = sx_object_value(worker);
        sx_handle_emit(&cluster->handle, SX_CLUSTER_FORK, &self, 1);
        if (cluster->settings[SIX_CLUSTER_READY_WHEN] == SIX_READY_SPAWNED) {
            sx_worker_become_ready(worker);
        }
    }
}

void sx_worker_emit(six_worker *worker, uint32_t event, const six_value *args, size_t count) {
    sx_worker_announce(worker);
    six_value all[3] = {sx_object_value(worker)};
    for (size_t i = 0; i < count; i++) {
        all[i + 1] = args[i];
    }
    if (sx_is_open(worker)) {
        sx_handle_emit(&worker->handle, event, args, count);
    }
    if (sx_is_open(worker->cluster)) {
        sx_handle_emit(&worker->cluster->handle, event, all, count + 1);
    }
}

void sx_worker_become_ready(six_worker *worker) {
    if (worker->state != SIX_STATE_STARTING || !worker->slot) {
        return;
    }
    worker->state = SIX_STATE_READY;
    worker->silence = 0;
    sx_timer_stop(sx_loop_of(worker), &worker->deadline);
    SX_EACH (sx_subscription, subscription, &worker->subscriptions, of_worker) {
        sx_ports_activate(subscription);
    }
    sx_cluster_log(worker->cluster, SIX_LOG_INFO, "worker %d (pid %d) is ready", worker->id,
                   worker->process->pid);
    sx_slot_promote(worker);
    sx_worker_emit(worker, SX_WORKER_READY, NULL, 0);
}

static void begin_leaving(six_worker *worker, uint64_t time) {
    worker->state = SIX_STATE_LEAVING;
    worker->slot = NULL;
    sx_ports_unsubscribe_all(worker);
    set_deadline(worker, time);
}

void sx_worker_withdraw(six_worker *worker) {
    worker->accounted_for = true;
    begin_leaving(worker, time_to_leave(worker));
    if (worker->online) {
        sx_worker_tell_to_leave(worker);
    } else {
        six_process_kill(worker->process,
                         (int32_t)worker->cluster->settings[SIX_CLUSTER_STOP_SIGNAL], true);
    }
}

void sx_worker_retire(six_worker *worker, bool replace) {
    if (worker->slot && replace) {
        worker->wants_successor = true;
        sx_cluster_wake(worker->cluster);
    } else if (worker->slot && worker == worker->slot->successor) {
        /* The slot is still that of the worker which it was to replace. */
        sx_slot_lose(worker, SX_CRASH, "was withdrawn before it was ready");
        sx_worker_withdraw(worker);
    } else if (worker->slot) {
        sx_slot_remove(worker->slot);
    }
}

void sx_worker_kill(six_worker *worker) {
    worker->accounted_for = true;
    begin_leaving(worker, UINT64_MAX);
    six_process_kill(worker->process, SIGKILL, true);
}

void sx_worker_linger(six_worker *worker, uint64_t overtime) {
    if (worker->state == SIX_STATE_LEAVING && !worker->hastened) {
        set_deadline(worker, sx_after(time_to_leave(worker), overtime));
    }
}

void sx_worker_hasten(six_worker *worker) {
    worker->hastened = true;
    sx_worker_tell_to_leave(worker);
    if (worker->deadline.deadline > sx_after(six_now(), time_to_leave(worker))) {
        set_deadline(worker, time_to_leave(worker));
    }
}

static void on_deadline(sx_timer *timer) {
    six_worker *worker = SX_CONTAINER(timer, six_worker, deadline);
    if (worker->state == SIX_STATE_LEAVING) {
        sx_cluster_log(worker->cluster, SIX_LOG_WARNING,
                       "worker %d (pid %d) did not exit in time, and is killed", worker->id,
                       worker->process->pid);
        sx_worker_kill(worker);
    } else if (worker->online && !sx_wire_is_open(&worker->wire)) {
        sx_slot_lose(worker, SX_CRASH, "closed its channel");
        begin_leaving(worker, time_to_leave(worker));
    } else {
        bool listening = worker->cluster->settings[SIX_CLUSTER_READY_WHEN] == SIX_READY_LISTENING;
        sx_slot_lose(worker, SX_HANG,
                     listening
                         ? "neither listened nor said that it was ready by the start-up deadline"
                         : "was not ready by the start-up deadline");
        sx_worker_kill(worker);
    }
}

static void cut_off(six_worker *worker) {
    sx_wire_close(&worker->wire);
    sx_ports_unsubscribe_all(worker);
    sx_dispatch_close_worker(worker);
    sx_cluster_wake(worker->cluster);
}

void sx_worker_disconnect(six_worker *worker, six_status status) {
    cut_off(worker);
    if (status < 0 && status != SIX_ETRUNCATED && worker->slot) {
        char what[128];
        (void)snprintf(what, sizeof what, "broke its channel (%s)", six_status_message(status));
        sx_slot_lose(worker, SX_CRASH, what);
        /* One that has joined drains by itself when its channel closes. */
        begin_leaving(worker, worker->online ? time_to_leave(worker) : 0);
    } else if (worker->online && worker->slot) {
        set_deadline(worker, worker->state == SIX_STATE_READY
                                 ? EXIT_WAIT
                                 : worker->cluster->settings[SIX_CLUSTER_EXIT_TIMEOUT_NS]);
    }
    sx_worker_emit(worker, SX_WORKER_DISCONNECT, NULL, 0);
}

/* Takes a worker that has exited, or is being killed, out of its cluster. */
static void bury(six_worker *worker, const char *what, bool clean) {
    six_cluster *cluster = worker->cluster;
    cut_off(worker);
    if (!worker->accounted_for) {
        sx_slot_lose(worker, SX_CRASH, what);
    } else if (!clean) {
        sx_cluster_log(cluster, SIX_LOG_INFO, "worker %d (pid %d) %s", worker->id,
                       worker->process->pid, what);
    }
    worker->state = SIX_STATE_EXITED;
    worker->died = six_now();
    worker->process->exited = NULL;
    for (size_t i = SX_REPORT_ACCEPTED; i < SX_REPORT_SIZE; i++) {
        cluster->retired[i] += worker->report[i];
    }
    worker->report[SX_REPORT_CONNECTIONS] = 0;
    sx_timer_stop(sx_loop_of(worker), &worker->deadline);
    sx_unlink(&worker->link);
}

static void on_exit_of_process(void *owner, int code, int signal) {
    six_worker *worker = owner;
    sx_wire_set_reading(&worker->wire, true);
    sx_wire_finish(&worker->wire);
    if (!sx_is_open(worker)) {
        return;
    }
    char what[96];
    const char *when = worker->state == SIX_STATE_STARTING ? " before it was ready" : "";
    const char *name = signal ? sigabbrev_np(signal) : NULL;
    if (name) {
        (void)snprintf(what, sizeof what, "was killed by SIG%s%s", name, when);
    } else {
        (void)snprintf(what, sizeof what, "%s %d%s",
                       signal ? "was killed by signal" : "exited with code", signal ? signal : code,
                       when);
    }
    bury(worker, what, code == 0);
    six_value args[] = {sx_integer(code), sx_integer(signal)};
    sx_worker_emit(worker, SX_WORKER_EXIT, args, SX_COUNT(args));
    sx_handle_close(&worker->handle);
}

static void recycle(six_worker *worker, const char *limit) {
    if (worker->state == SIX_STATE_READY && !worker->wants_successor) {
        sx_cluster_log(worker->cluster, SIX_LOG_INFO,
                       "worker %d (pid %d) has reached its %s limit; replacing it", worker->id,
                       worker->process->pid, limit);
        sx_worker_retire(worker, true);
    }
}

void sx_worker_check_requests(six_worker *worker) {
    if (worker->request_limit && worker->report[SX_REPORT_REQUESTS] >= worker->request_limit) {
        recycle(worker, "request");
    }
}

void sx_worker_inspect(six_worker *worker) {
    const uint64_t *settings = worker->cluster->settings;
    if (worker->state != SIX_STATE_READY) {
        return;
    }
    worker->silence += worker->running && worker->wire.reading ? SX_TICK : 0;
    /* The first tick may have come right after the last frame. */
    if (worker->hang_timeout && worker->silence > worker->hang_timeout + SX_TICK) {
        char what[96];
        (void)snprintf(what, sizeof what, "has been blocked for %" PRIu64 " ms",
                       worker->hang_timeout / SX_MILLISECOND);
        sx_slot_lose(worker, SX_HANG, what);
        begin_leaving(worker, ABORT_WAIT);
        six_process_kill(worker->process, SIGABRT, false);
    } else if (settings[SIX_CLUSTER_MAX_AGE_NS] &&
               six_now() - worker->born >= settings[SIX_CLUSTER_MAX_AGE_NS]) {
        recycle(worker, "age");
    } else if (settings[SIX_CLUSTER_MAX_MEMORY_BYTES] &&
               sx_resident_bytes(worker->process->pid) > settings[SIX_CLUSTER_MAX_MEMORY_BYTES]) {
        recycle(worker, "memory");
    }
}

static void stop_worker(sx_object *object) {
    six_worker *worker = (six_worker *)object;
    if (worker->state != SIX_STATE_EXITED) {
        /* Killed first, so that it does not take the channel's end for its primary's death. */
        sx_handle_close(&worker->process->handle);
        bury(worker, "was closed", true);
    }
}

static void worker_closed(sx_object *object) {
    six_worker *worker = (six_worker *)object;
    sx_wire_free(&worker->wire);
    sx_handle_unhold(&worker->cluster->handle);
}

static void dispose_worker(sx_object *object) {
    six_object_release(((six_worker *)object)->process);
}

static const sx_class worker_class = {SX_HANDLE_CLASS,
                                      .name = "worker",
                                      .events = (const char *const[]){SX_WORKER_EVENTS, NULL},
                                      .stop = stop_worker,
                                      .closed = worker_closed,
                                      .dispose = dispose_worker};

static six_status spawn(const sx_worker_slot *slot, int32_t id, six_process **out) {
    /* Only the primary speaks to systemd. */
    static const char *const withheld[] = {"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID",
                                           "LISTEN_PID",    "LISTEN_FDS",    "LISTEN_FDNAMES"};
    six_command *command = slot->command ? slot->command : slot->cluster->command;
    for (size_t i = 0; i < SX_COUNT(withheld); i++) {
        SX_TRY(sx_command_find_change(command, withheld[i])
                   ? SIX_OK
                   : six_command_set_env(command, withheld[i], NULL));
    }
    command->flags = (command->flags & SIX_SPAWN_EMPTY_ENV) | SIX_SPAWN_CHANNEL | SIX_SPAWN_SESSION;
    return sx_process_new(sx_loop_of(slot->cluster), command, id, out);
}

static uint64_t draw_request_limit(const uint64_t *settings) {
    uint64_t random = 0;
    uv_random(NULL, NULL, &random, sizeof random, 0, NULL);
    uint64_t limit = settings[SIX_CLUSTER_MAX_REQUESTS];
    return limit ? limit + random % (settings[SIX_CLUSTER_MAX_REQUESTS_JITTER] + 1) : 0;
}

six_status sx_worker_new(sx_worker_slot *slot, six_worker **out) {
    six_cluster *cluster = slot->cluster;
    six_loop *loop = sx_loop_of(cluster);
    six_process *process;
    SX_TRY(spawn(slot, cluster->last_worker + 1, &process));
    six_worker *worker = sx_handle_new(loop, &worker_class, sizeof *worker);
    if (!worker) {
        sx_handle_close(&process->handle);
        six_object_release(process);
        return SIX_ENOMEM;
    }
    worker->cluster = cluster;
    worker->slot = slot;
    worker->process = process;
    worker->id = ++cluster->last_worker;
    worker->slot_number = slot->number;
    worker->restarts = slot->spawned;
    worker->generation = cluster->generation;
    worker->born = six_now();
    worker->request_limit = draw_request_limit(cluster->settings);
    worker->hang_timeout = cluster->settings[SIX_CLUSTER_HANG_TIMEOUT_NS];
    worker->deadline.fire = on_deadline;
    if (cluster->settings[SIX_CLUSTER_START_TIMEOUT_NS]) {
        set_deadline(worker, cluster->settings[SIX_CLUSTER_START_TIMEOUT_NS]);
    }
    process->exited = on_exit_of_process;
    process->owner = worker;
    /* It is the cluster that keeps the loop running. */
    six_object_set_ref(process, false);
    sx_wire_init(&worker->wire, loop, process->ends[SX_END_CHANNEL], &sx_worker_wire_owner);
    process->ends[SX_END_CHANNEL] = -1;
    sx_wire_set_reading(&worker->wire, true);
    sx_dispatch_init_worker(worker);
    sx_list_append(&cluster->workers, &worker->link);
    sx_handle_hold(&cluster->handle);
    sx_cluster_wake(cluster);
    *out = worker;
    return SIX_OK;
}

int64_t six_worker_get(six_worker *worker, int32_t property) {
    SX_ENTER_EVEN_CLOSED(worker, &worker_class);
    bool exited = worker->state == SIX_STATE_EXITED;
    switch (property) {
    case SIX_WORKER_ID:
        return worker->id;
    case SIX_WORKER_PID:
        return worker->process->pid;
    case SIX_WORKER_SLOT:
        return worker->slot_number;
    case SIX_WORKER_STATE:
        return worker->state;
    case SIX_WORKER_UPTIME_NS:
        return (int64_t)((exited ? worker->died : six_now()) - worker->born);
    case SIX_WORKER_RESTARTS:
        return (int64_t)worker->restarts;
    case SIX_WORKER_MEMORY_BYTES:
        return exited ? 0 : (int64_t)sx_resident_bytes(worker->process->pid);
    case SIX_WORKER_CONNECTIONS:
        return (int64_t)worker->report[SX_REPORT_CONNECTIONS];
    case SIX_WORKER_REQUESTS:
        return (int64_t)worker->report[SX_REPORT_REQUESTS];
    case SIX_WORKER_LAG_NS:
        return (int64_t)worker->report[SX_REPORT_LAG];
    default:
        return SIX_EINVAL;
    }
}

six_status six_worker_process(six_worker *worker, six_process **out) {
    SX_ENTER_EVEN_CLOSED(worker, &worker_class);
    if (!out) {
        return SIX_EINVAL;
    }
    six_object_retain(worker->process);
    *out = worker->process;
    return SIX_OK;
}

six_status six_worker_send(six_worker *worker, const six_value *message) {
    SX_ENTER(worker, &worker_class);
    six_status status = sx_wire_send(&worker->wire, SX_FRAME_MESSAGE, message, -1);
    worker->wants_drain |= status == SIX_FULL || status == SIX_ELIMIT;
    return status;
}

six_status six_worker_withdraw(six_worker *worker, bool replace) {
    SX_ENTER(worker, &worker_class);
    if (worker->idle) {
        sx_worker_hasten(worker);
    }
    sx_worker_retire(worker, replace);
    return SIX_OK;
}
