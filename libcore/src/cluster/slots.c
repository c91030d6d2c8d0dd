/* Keeping one good worker in each slot: spawning, replacing and backing off. */
#include "cluster/primary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void end_backoff(sx_timer *timer) {
    sx_cluster_wake(SX_CONTAINER(timer, sx_worker_slot, backoff)->cluster);
}

sx_worker_slot *sx_slot_new(six_cluster *cluster) {
    sx_worker_slot *slot = calloc(1, sizeof *slot);
    if (slot) {
        slot->cluster = cluster;
        slot->backoff.fire = end_backoff;
        sx_link *after = cluster->slots.next;
        while (after != &cluster->slots &&
               SX_CONTAINER(after, sx_worker_slot, link)->number == slot->number) {
            after = after->next;
            slot->number++;
        }
        sx_list_append(after, &slot->link);
        cluster->slot_count++;
        sx_cluster_wake(cluster);
    }
    return slot;
}

void sx_slot_remove(sx_worker_slot *slot) {
    six_cluster *cluster = slot->cluster;
    sx_unlink(&slot->link);
    cluster->slot_count--;
    if (slot->successor) {
        sx_worker_withdraw(slot->successor);
    }
    if (slot->current) {
        sx_worker_withdraw(slot->current);
    }
    /* With no slot, nobody will take the idle connections of those that are leaving. */
    SX_EACH (six_worker, worker, &cluster->workers, link) {
        if (!cluster->slot_count && worker->state == SIX_STATE_LEAVING) {
            sx_worker_hasten(worker);
        }
    }
    sx_timer_stop(sx_loop_of(cluster), &slot->backoff);
    six_object_release(slot->command);
    free(slot);
    sx_cluster_wake(cluster);
}

six_status sx_slot_spawn(sx_worker_slot *slot) {
    SX_TRY(sx_worker_new(slot, slot->current ? &slot->successor : &slot->current));
    slot->spawned++;
    return SIX_OK;
}

static bool has_given_up(const sx_worker_slot *slot) {
    uint64_t limit = slot->cluster->settings[SIX_CLUSTER_MAX_FAILURES];
    return limit && slot->failures >= limit;
}

static void give_up(sx_worker_slot *slot, const char *reason) {
    six_cluster *cluster = slot->cluster;
    bool all = true;
    SX_EACH (sx_worker_slot, other, &cluster->slots, link) {
        all &= !other->current && has_given_up(other);
    }
    char text[384];
    (void)snprintf(text, sizeof text, "%" PRIu64 " failures in a row; %s", slot->failures, reason);
    if (all) {
        sx_cluster_fail(cluster, six_error_new(SIX_EWORKER, "keep", "any worker running", text));
    } else {
        sx_cluster_log(cluster, SIX_LOG_ERROR, "giving up on slot %d until a reload, after %s",
                       slot->number, text);
    }
}

static void back_off(sx_worker_slot *slot, const char *reason) {
    const uint64_t *settings = slot->cluster->settings;
    slot->failures++;
    if (has_given_up(slot)) {
        give_up(slot, reason);
        return;
    }
    uint64_t longest = settings[SIX_CLUSTER_MAX_BACKOFF_NS];
    uint64_t delay = settings[SIX_CLUSTER_BACKOFF_NS];
    for (uint64_t i = 1; i < slot->failures && delay > 1 && delay < longest; i++) {
        delay += delay / 2;
    }
    delay = delay < longest ? delay : longest;
    sx_timer_set(sx_loop_of(slot->cluster), &slot->backoff, sx_after(six_now(), delay));
    sx_cluster_log(slot->cluster, SIX_LOG_WARNING, "%s; trying again in %" PRIu64 " ms", reason,
                   delay / SX_MILLISECOND);
}

/* Deals with a worker that never became ready, or could not be spawned. It may remove the slot. */
static void fail_start(sx_worker_slot *slot, uint64_t generation, const char *reason) {
    six_cluster *cluster = slot->cluster;
    bool for_reload = cluster->reloading && generation == cluster->generation;
    if (for_reload) {
        cluster->reloading = false;
        six_object_release(cluster->reload_error);
        cluster->reload_error = six_error_new(SIX_EWORKER, "reload", NULL, reason);
    }
    if (!cluster->settings[SIX_CLUSTER_RESPAWN] && !slot->current) {
        sx_cluster_log(cluster, SIX_LOG_WARNING, "%s", reason);
        sx_slot_remove(slot);
    } else if (!cluster->started && !slot->current) {
        sx_cluster_fail(cluster, six_error_new(SIX_EWORKER, "start", "the cluster", reason));
    } else if (!for_reload || !slot->current) {
        back_off(slot, reason);
    }
}

void sx_slot_lose(six_worker *worker, sx_cause cause, const char *what) {
    sx_worker_slot *slot = worker->slot;
    six_cluster *cluster = worker->cluster;
    if (!slot) {
        return;
    }
    worker->slot = NULL;
    worker->accounted_for = true;
    if (slot->current == worker) {
        slot->current = slot->successor;
    }
    slot->successor = NULL;
    sx_cluster_wake(cluster);
    bool unready = worker->state == SIX_STATE_STARTING;
    char reason[256];
    (void)snprintf(reason, sizeof reason, "worker %d (pid %d) %s", worker->id, worker->process->pid,
                   what);
    cluster->replaced[cause]++;
    if (cluster->stage > SX_STAGE_DELAYING) {
        sx_cluster_log(cluster, SIX_LOG_WARNING, "%s", reason);
    } else if (unready) {
        fail_start(slot, worker->generation, reason);
    } else if (!cluster->settings[SIX_CLUSTER_RESPAWN] && !slot->current) {
        sx_cluster_log(cluster, SIX_LOG_INFO, "%s", reason);
        sx_slot_remove(slot);
    } else if (!worker->served &&
               six_now() - worker->born < cluster->settings[SIX_CLUSTER_MIN_UPTIME_NS]) {
        back_off(slot, reason);
    } else {
        /* A worker that requests crash is not a crash loop: waiting would only lose more. */
        slot->failures = 0;
        sx_timer_stop(sx_loop_of(cluster), &slot->backoff);
        sx_cluster_log(cluster, SIX_LOG_WARNING, "%s; replacing it", reason);
    }
}

void sx_slot_promote(six_worker *worker) {
    sx_worker_slot *slot = worker->slot;
    six_cluster *cluster = worker->cluster;
    cluster->proven = true;
    if (slot->successor == worker) {
        six_worker *old = slot->current;
        cluster->replaced[old->wants_successor ? SX_RECYCLE : SX_RELOAD]++;
        slot->current = worker;
        slot->successor = NULL;
        slot->failures = 0;
        sx_worker_withdraw(old);
    }
    sx_cluster_wake(cluster);
}

static bool is_starting(const six_worker *worker) {
    return worker && worker->state == SIX_STATE_STARTING;
}

static bool is_due(const sx_worker_slot *slot, bool one_is_starting, bool one_is_succeeding) {
    const six_cluster *cluster = slot->cluster;
    const six_worker *current = slot->current;
    if (slot->successor || is_starting(current) || sx_timer_queued(&slot->backoff) ||
        has_given_up(slot)) {
        return false;
    }
    if (!current) {
        return cluster->proven || !one_is_starting;
    }
    /* One successor at a time, so that replacing needs the memory of one worker more. */
    return cluster->stage == SX_STAGE_RUNNING && !one_is_succeeding &&
           (current->wants_successor ||
            (cluster->reloading && current->generation != cluster->generation));
}

void sx_cluster_fill(six_cluster *cluster) {
    bool one_is_starting = false;
    bool one_is_succeeding = false;
    SX_EACH (sx_worker_slot, slot, &cluster->slots, link) {
        one_is_starting |= is_starting(slot->current);
        one_is_succeeding |= slot->successor != NULL;
    }
    SX_EACH (sx_worker_slot, slot, &cluster->slots, link) {
        bool serving = cluster->stage == SX_STAGE_RUNNING ||
                       (cluster->stage == SX_STAGE_DELAYING && cluster->started);
        if (!serving || !is_due(slot, one_is_starting, one_is_succeeding)) {
            continue;
        }
        six_status status = sx_slot_spawn(slot);
        one_is_starting |= status == SIX_OK;
        one_is_succeeding |= slot->successor != NULL;
        if (status < 0) {
            const six_command *command = slot->command ? slot->command : cluster->command;
            six_error *error =
                six_error_new(status, "spawn", sx_texts_next(&command->arguments, NULL), NULL);
            fail_start(slot, cluster->generation, six_error_message(error));
            six_object_release(error);
        }
    }
}

bool sx_cluster_is_filled(const six_cluster *cluster, uint64_t generation) {
    SX_EACH (sx_worker_slot, slot, &cluster->slots, link) {
        const six_worker *worker = slot->current;
        if (worker ? is_starting(worker) || worker->generation < generation : !has_given_up(slot)) {
            return false;
        }
    }
    return true;
}

void sx_cluster_forgive(six_cluster *cluster) {
    SX_EACH (sx_worker_slot, slot, &cluster->slots, link) {
        slot->failures = 0;
        sx_timer_stop(sx_loop_of(cluster), &slot->backoff);
    }
}
