/* Keeping an instance running, by PM2's rules for restarts. */
#include "daemon/primary.h"

#define LONGEST_BACKOFF (15 * SECOND)
#define BACKOFF_RESET (30 * SECOND)
#define RELAUNCH_DELAY SECOND

instance *instance_new(int id, int index) {
    instance *self = allocate(sizeof *self);
    self->id = id;
    self->index = index;
    instance **link = &app.instances;
    while (*link) {
        link = &(*link)->next;
    }
    return *link = self;
}

static void take_over(instance *self, worker *fresh) {
    self->restarts += self->started_ms != 0;
    self->started_ms = wall_ms() - (int64_t)((six_now() - fresh->born) / MILLISECOND);
    self->current = fresh;
    self->status = get_flag(app.spec, "wait_ready") && !fresh->ready ? LAUNCHING : ONLINE;
}

void instance_launch(instance *self) {
    worker *fresh = worker_spawn(self);
    if (fresh) {
        take_over(self, fresh);
    } else {
        self->status = ERRORED;
    }
    /* A program in fork mode has no way to say that it is ready, unless it promises to. */
    self->awaited &= fresh && (get_flag(app.spec, "wait_ready") ||
                               same(get_text(app.spec, "exec_mode"), "cluster"));
    app_changed();
}

void instance_end(instance *self, goal why, bool drain) {
    self->goal = why;
    self->halted = why == GOAL_HALT;
    self->status = STOPPING;
    self->awaited = false;
    self->successor = NULL;
    for (worker *each = app.workers; each; each = each->next) {
        if (each->instance == self) {
            worker_end(each, drain);
        }
    }
    app_changed();
}

void instance_replace(instance *self) {
    const worker *old = self->current;
    if (old && (old->joined || old->sockets)) {
        self->goal = GOAL_NONE;
        self->successor = worker_spawn(self);
    } else {
        instance_end(self, GOAL_RESTART, true);
    }
}

void instance_worker_ready(worker *ready) {
    instance *self = ready->instance;
    if (ready->ready || ready->stage != RUNNING) {
        return;
    }
    ready->ready = true;
    if (ready == self->successor) {
        if (self->current) {
            worker_end(self->current, true);
        }
        self->successor = NULL;
        take_over(self, ready);
    }
    self->status = ONLINE;
    self->awaited = false;
    app_changed();
}

static bool is_stop_code(int code) {
    EACH (listed, get(app.spec, "stop_exit_codes")) {
        if (json_object_get_int(listed) == code) {
            return true;
        }
    }
    return false;
}

static uint64_t next_delay(instance *self, uint64_t uptime) {
    uint64_t first = app_time("exp_backoff_restart_delay");
    if (!first) {
        return app_time("restart_delay");
    }
    uint64_t grown = self->backoff + self->backoff / 2;
    grown = grown < LONGEST_BACKOFF ? grown : LONGEST_BACKOFF;
    return self->backoff = self->backoff && uptime < BACKOFF_RESET ? grown : first;
}

static void after_crash(instance *self, int code, uint64_t uptime) {
    self->unstable = uptime < app_time("min_uptime") ? self->unstable + 1 : 0;
    self->awaited = false;
    if (!get_flag(app.spec, "autorestart") || is_stop_code(code)) {
        self->status = STOPPED;
    } else if (self->unstable && self->unstable >= get_number(app.spec, "max_restarts")) {
        app_note("%d exited within min_uptime %" PRId64 " times in a row; giving up", self->id,
                 self->unstable);
        self->status = ERRORED;
    } else {
        self->status = WAITING;
        self->retry_at = six_now() + next_delay(self, uptime);
    }
}

/* What keeps a process from starting, such as a lack of memory or descriptors, mostly passes. */
static void relaunch(instance *self) {
    instance_launch(self);
    if (self->status == ERRORED && ++self->unstable < get_number(app.spec, "max_restarts")) {
        self->status = WAITING;
        self->retry_at = six_now() + RELAUNCH_DELAY + next_delay(self, 0);
        app_wake();
    }
}

void instance_worker_exited(worker *exited, int code, int signal) {
    instance *self = exited->instance;
    const char *name = signal ? sigabbrev_np(signal) : NULL;
    OWNED_TEXT how =
        name ? format("was ended by SIG%s", name) : format("exited with code %d", code);
    app_note("%d (pid %d) %s", self->id, exited->tree.root, how);
    if (exited == self->successor) {
        self->successor = NULL;
        actions_fail(format("the new process %s before it was ready; the old one goes on", how));
    } else if (exited == self->current) {
        self->current = NULL;
        self->exit_code = signal ? 128 + signal : code;
        if (self->status != STOPPING) {
            after_crash(self, code, exited->died - exited->born);
        }
    }
    app_changed();
}

static bool has_workers(const instance *self, bool lingering_too) {
    for (const worker *each = app.workers; each; each = each->next) {
        if (each->instance == self && (lingering_too || each->stage != LINGERING)) {
            return true;
        }
    }
    return false;
}

/* A worker that has asked for a successor shares its slot, and only the cluster can hand that on.
 */
static bool was_asked_for(const instance *self) {
    return self->current && six_worker_get(self->current->handle, SIX_WORKER_SLOT) ==
                                six_worker_get(self->successor->handle, SIX_WORKER_SLOT);
}

static void review_successor(instance *self) {
    worker *fresh = self->successor;
    uint64_t limit = get(app.spec, "listen_timeout") ? app_time("listen_timeout") : START_DEADLINE;
    if (!get_flag(app.spec, "wait_ready") && !(self->current && self->current->listens) &&
        !was_asked_for(self)) {
        if (is_due(fresh->born + app_time("min_uptime"))) {
            instance_worker_ready(fresh);
        }
    } else if (is_due(fresh->born + limit)) {
        self->successor = NULL;
        worker_end(fresh, false);
        actions_fail(format("the new process was not ready within %" PRIu64
                            " ms; the old one goes on",
                            limit / MILLISECOND));
    }
}

static void review_current(instance *self) {
    uint64_t limit = get(app.spec, "listen_timeout") ? app_time("listen_timeout") : 3 * SECOND;
    if (is_due(self->current->born +
               (get_flag(app.spec, "wait_ready") ? limit : app_time("min_uptime")))) {
        instance_worker_ready(self->current);
    }
}

/* Returns whether the instance is still wanted. */
static bool review(instance *self) {
    if (self->status == STOPPING && !has_workers(self, true)) {
        goal reached = self->goal;
        self->goal = GOAL_NONE;
        self->status = STOPPED;
        if (reached == GOAL_RESTART) {
            self->awaited = true;
            instance_launch(self);
        }
        app_changed();
        return reached != GOAL_REMOVE;
    }
    if (self->status == WAITING && !has_workers(self, false) && is_due(self->retry_at)) {
        relaunch(self);
    } else if (self->successor) {
        review_successor(self);
    } else if (self->current && !self->current->ready) {
        review_current(self);
    }
    return true;
}

void instances_review(void) {
    for (instance **link = &app.instances; *link;) {
        instance *self = *link;
        if (review(self)) {
            link = &self->next;
        } else {
            *link = self->next;
            free(self);
        }
    }
}
