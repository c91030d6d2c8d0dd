/* A cluster's life: starting, reloading and stopping, and the events that tell of it. */
#include "cluster/primary.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void sx_cluster_log(six_cluster *cluster, int level, const char *format, ...) {
    char line[512] = {(char)level};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line + 1, sizeof line - 1, format, arguments);
    va_end(arguments);
    sx_bytes_append(&cluster->log, NULL, line, strlen(line) + 1);
    sx_cluster_wake(cluster);
}

static void emit_log(six_cluster *cluster) {
    sx_bytes log = sx_bytes_take(&cluster->log);
    for (const char *line = NULL; (line = sx_texts_next(&log, line));) {
        six_value args[] = {sx_integer(*line), sx_text(line + 1)};
        sx_handle_emit(&cluster->handle, SX_CLUSTER_LOG, args, SX_COUNT(args));
    }
    sx_bytes_clear(&log, NULL);
}

static void set_stage(six_cluster *cluster, sx_stage stage, uint64_t duration) {
    cluster->stage = stage;
    sx_timer_set(sx_loop_of(cluster), &cluster->stage_end, sx_after(six_now(), duration));
    sx_cluster_wake(cluster);
}

/* Connections in a backlog look accepted to their clients, so those are served too. */
static void close_ports(six_cluster *cluster) {
    set_stage(cluster, SX_STAGE_CLOSING, cluster->settings[SIX_CLUSTER_GRACE_NS]);
    cluster->grace_end = cluster->stage_end.deadline;
    sx_dispatch(cluster);
}

/* Handing out the last connections counts against it, so that a stop has one deadline. */
uint64_t sx_cluster_grace(const six_cluster *cluster) {
    uint64_t now = six_now();
    if (cluster->stage < SX_STAGE_CLOSING) {
        return cluster->settings[SIX_CLUSTER_GRACE_NS];
    }
    return cluster->grace_end > now ? cluster->grace_end - now : 0;
}

static void dismiss_workers(six_cluster *cluster) {
    set_stage(cluster, SX_STAGE_LEAVING, UINT64_MAX);
    sx_ports_close(cluster);
    SX_EACH (sx_worker_slot, slot, &cluster->slots, link) {
        sx_slot_remove(slot);
    }
}

static void end_stage(sx_timer *timer) {
    six_cluster *cluster = SX_CONTAINER(timer, six_cluster, stage_end);
    (cluster->stage == SX_STAGE_DELAYING ? close_ports : dismiss_workers)(cluster);
}

static void begin_stop(six_cluster *cluster, uint64_t delay) {
    if (cluster->stage == SX_STAGE_RUNNING) {
        cluster->stop_began = six_now();
        sx_system_notify(cluster, "STOPPING=1");
        sx_handle_set_active(&cluster->handle, true);
        set_stage(cluster, SX_STAGE_DELAYING, delay);
    }
}

void sx_cluster_fail(six_cluster *cluster, six_error *error) {
    if (cluster->stage != SX_STAGE_RUNNING) {
        six_object_release(error);
        return;
    }
    cluster->failure = error;
    begin_stop(cluster, 0);
    close_ports(cluster);
}

void sx_cluster_hurry(six_cluster *cluster) {
    dismiss_workers(cluster);
    SX_EACH (six_worker, worker, &cluster->workers, link) {
        sx_worker_kill(worker);
    }
}

static void announce_workers(six_cluster *cluster) {
    /* Those that are yet to be announced are the newest. */
    while (sx_is_open(cluster)) {
        six_worker *oldest = NULL;
        for (sx_link *link = cluster->workers.prev;
             link != &cluster->workers && !SX_CONTAINER(link, six_worker, link)->announced;
             link = link->prev) {
            oldest = SX_CONTAINER(link, six_worker, link);
        }
        if (!oldest) {
            return;
        }
        sx_worker_announce(oldest);
    }
}

static void announce_start(six_cluster *cluster) {
    if (!cluster->started && cluster->stage == SX_STAGE_RUNNING && cluster->slot_count &&
        sx_cluster_is_filled(cluster, 0)) {
        cluster->started = true;
        sx_system_notify(cluster, "READY=1");
        sx_handle_emit(&cluster->handle, SX_CLUSTER_STARTED, NULL, 0);
    }
}

static void announce_reload(six_cluster *cluster) {
    six_error *error = cluster->reload_error;
    if (!error && cluster->reloading && cluster->stage != SX_STAGE_RUNNING) {
        error = six_error_new(SIX_ECANCELED, "reload", NULL, "the cluster is stopping");
    }
    if (!error && !(cluster->reloading && sx_cluster_is_filled(cluster, cluster->generation))) {
        return;
    }
    /* A new reload may have been asked for since the last one failed. */
    cluster->reloading &= cluster->reload_error != NULL;
    cluster->reload_error = NULL;
    sx_cluster_log(cluster, error ? SIX_LOG_ERROR : SIX_LOG_INFO, "%s",
                   error ? six_error_message(error) : "reloaded");
    if (cluster->stage == SX_STAGE_RUNNING && cluster->started && !cluster->reloading) {
        sx_system_notify(cluster, "READY=1");
    }
    six_value outcome = sx_error_value(error);
    sx_handle_emit(&cluster->handle, SX_CLUSTER_RELOAD, &outcome, 1);
    six_object_release(error);
}

static void announce_drain(six_cluster *cluster) {
    if (sx_workers_resume(cluster) && cluster->wants_drain) {
        cluster->wants_drain = false;
        sx_handle_emit(&cluster->handle, SX_WORKER_DRAIN, NULL, 0);
    }
}

static void advance_stop(six_cluster *cluster) {
    if (cluster->stage == SX_STAGE_RUNNING) {
        return;
    }
    if (!cluster->stop_announced) {
        cluster->stop_announced = true;
        sx_cluster_wake(cluster);
        sx_handle_emit(&cluster->handle, SX_CLUSTER_STOPPING, NULL, 0);
    } else if (cluster->stage == SX_STAGE_CLOSING && sx_dispatch_is_done(cluster)) {
        dismiss_workers(cluster);
    } else if (cluster->stage == SX_STAGE_LEAVING && sx_list_empty(&cluster->workers)) {
        cluster->handle.error = cluster->failure;
        cluster->failure = NULL;
        sx_handle_close(&cluster->handle);
    }
}

static void update_activity(six_cluster *cluster) {
    sx_handle_set_active(&cluster->handle, cluster->slot_count ||
                                               !sx_list_empty(&cluster->workers) ||
                                               cluster->stage != SX_STAGE_RUNNING);
}

static void run_task(sx_task *task) {
    /* A listener may close the cluster in any of these. */
    static void (*const steps[])(six_cluster *) = {
        sx_cluster_fill, announce_workers, emit_log,     announce_start,
        announce_reload, announce_drain,   advance_stop, update_activity};
    six_cluster *cluster = SX_CONTAINER(task, six_cluster, task);
    for (size_t i = 0; i < SX_COUNT(steps) && sx_is_open(cluster); i++) {
        steps[i](cluster);
    }
}

static void tick(sx_timer *timer) {
    six_cluster *cluster = SX_CONTAINER(timer, six_cluster, tick);
    sx_timer_set(sx_loop_of(cluster), timer, six_now() + SX_TICK);
    SX_EACH (six_worker, worker, &cluster->workers, link) {
        sx_worker_inspect(worker);
    }
    sx_ports_expire(cluster);
    sx_tickets_rotate(&cluster->tickets);
    sx_system_tick(cluster);
}

static void stop_cluster(sx_object *object) {
    six_cluster *cluster = (six_cluster *)object;
    cluster->stage = SX_STAGE_LEAVING;
    sx_ports_close(cluster);
    SX_EACH (six_worker, worker, &cluster->workers, link) {
        sx_handle_close(&worker->handle);
    }
    SX_EACH (sx_worker_slot, slot, &cluster->slots, link) {
        sx_slot_remove(slot);
    }
    sx_system_stop(cluster);
    sx_monitor_close(cluster);
    sx_unlink(&cluster->task.link);
    sx_timer_stop(sx_loop_of(cluster), &cluster->tick);
    sx_timer_stop(sx_loop_of(cluster), &cluster->stage_end);
}

static void cluster_closed(sx_object *object) {
    six_cluster *cluster = (six_cluster *)object;
    emit_log(cluster);
    announce_reload(cluster);
    sx_bytes_clear(&cluster->log, NULL);
    six_object_release(cluster->failure);
    six_object_release(cluster->command);
}

const sx_class sx_cluster_class = {
    SX_HANDLE_CLASS, .name = "cluster",
    .events = (const char *const[]){SX_WORKER_EVENTS, "fork", "start", "reload", "broadcast",
                                    "monitor", "log", "stopping", NULL},
    .stop = stop_cluster, .closed = cluster_closed};

six_status six_cluster_new(six_loop *loop, const six_command *command, six_cluster **out) {
    SX_ENTER(loop, &sx_loop_class);
    sx_tickets tickets;
    SX_TRY(sx_tickets_init(&tickets));
    six_command *copy;
    SX_TRY(out ? sx_command_copy(command, &copy) : SIX_EINVAL);
    six_cluster *cluster = sx_handle_new(loop, &sx_cluster_class, sizeof *cluster);
    if (!cluster) {
        six_object_release(copy);
        return SIX_ENOMEM;
    }
    cluster->command = copy;
    cluster->tickets = tickets;
    explicit_bzero(&tickets, sizeof tickets);
    sx_settings_init(cluster);
    sx_link_init(&cluster->slots);
    sx_link_init(&cluster->workers);
    sx_link_init(&cluster->ports);
    sx_task_init(&cluster->task, run_task);
    cluster->stage_end.fire = end_stage;
    cluster->tick.fire = tick;
    sx_timer_set(loop, &cluster->tick, six_now() + SX_TICK);
    six_object_retain(cluster);
    *out = cluster;
    return SIX_OK;
}

#define ENTER_RUNNING(cluster) \
    SX_ENTER(cluster, &sx_cluster_class); \
    if ((cluster)->stage != SX_STAGE_RUNNING) \
    return SIX_ESTATE

six_status six_cluster_scale(six_cluster *cluster, int32_t slots) {
    ENTER_RUNNING(cluster);
    if (slots < 0 || slots > SX_MAX_SLOTS) {
        return SIX_ERANGE;
    }
    while (cluster->slot_count > slots) {
        sx_slot_remove(SX_CONTAINER(cluster->slots.prev, sx_worker_slot, link));
    }
    while (cluster->slot_count < slots) {
        if (!sx_slot_new(cluster)) {
            return SIX_ENOMEM;
        }
    }
    return SIX_OK;
}

int32_t six_cluster_size(six_cluster *cluster) {
    SX_ENTER_EVEN_CLOSED(cluster, &sx_cluster_class);
    return cluster->slot_count;
}

six_status six_cluster_fork(six_cluster *cluster, const six_command *command, six_worker **out) {
    ENTER_RUNNING(cluster);
    if (cluster->slot_count == SX_MAX_SLOTS) {
        return SIX_ERANGE;
    }
    sx_worker_slot *slot = sx_slot_new(cluster);
    if (!slot) {
        return SIX_ENOMEM;
    }
    six_status status = command ? sx_command_copy(command, &slot->command) : SIX_OK;
    if (status < 0 || (status = sx_slot_spawn(slot)) < 0) {
        sx_slot_remove(slot);
    } else if (out) {
        six_object_retain(slot->current);
        *out = slot->current;
    }
    return status;
}

six_status six_cluster_workers(six_cluster *cluster, six_callback visit, uintptr_t user) {
    SX_ENTER_EVEN_CLOSED(cluster, &sx_cluster_class);
    six_status status = visit ? SIX_OK : SIX_EINVAL;
    sx_bytes values = {0};
    SX_EACH (six_worker, worker, &cluster->workers, link) {
        six_value value = sx_object_value(worker);
        status = status < 0 ? status : sx_bytes_append(&values, NULL, &value, sizeof value);
    }
    if (status == SIX_OK) {
        status = visit(user, (six_value *)(void *)values.data, values.end / sizeof(six_value));
    }
    sx_bytes_clear(&values, NULL);
    return status;
}

six_status six_cluster_reload(six_cluster *cluster) {
    ENTER_RUNNING(cluster);
    char state[64];
    (void)snprintf(state, sizeof state, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, six_now() / 1000);
    sx_system_notify(cluster, state);
    cluster->generation++;
    cluster->reloading = true;
    sx_cluster_forgive(cluster);
    sx_cluster_log(cluster, SIX_LOG_INFO, "reloading");
    return SIX_OK;
}

six_status six_cluster_stop(six_cluster *cluster) {
    SX_ENTER(cluster, &sx_cluster_class);
    if (cluster->stage == SX_STAGE_RUNNING) {
        sx_cluster_log(cluster, SIX_LOG_INFO, "stopping");
    }
    begin_stop(cluster, cluster->proven ? cluster->settings[SIX_CLUSTER_DRAIN_DELAY_NS] : 0);
    return SIX_OK;
}
