/* The commands that change an app. They wait in a queue, so any number can come at once. */
#include "daemon/primary.h"

enum { MAX_QUEUED = 2 * MAX_INSTANCES };

typedef struct action {
    struct action *next;
    six_stream *client;
    json *request;
    bool begun;
    /* The spec to go back to if a reload fails. */
    json *previous;
} action;

static action *queue;
/* Why the action failed. A failure at the first start waits here for the command that follows. */
static char *reason;

static bool is(const action *self, const char *names) {
    return is_among(get_text(self->request, "action"), names);
}

static bool covers(const action *self, const instance *candidate) {
    const json *ids = get(self->request, "ids");
    EACH (id, ids) {
        if (json_object_get_int(id) == candidate->id) {
            return true;
        }
    }
    return !ids;
}

void actions_fail(char *message) {
    app_note("%s", message);
    free(reason);
    reason = message;
    for (instance *each = app.instances; each; each = each->next) {
        each->goal = each->goal == GOAL_REPLACE ? GOAL_NONE : each->goal;
    }
    app_wake();
}

/* Returns whether a reload had yet to replace it. */
static bool cut_reload_short(instance *target) {
    bool is_owed = target->successor || target->goal == GOAL_REPLACE;
    if (target->successor) {
        worker_end(target->successor, false);
        target->successor = NULL;
    }
    if (target->goal == GOAL_RESTART && is(queue, "reload")) {
        instance_end(target, GOAL_HALT, false);
        is_owed = true;
    }
    for (worker *each = app.workers; each; each = each->next) {
        if (each->instance == target && !each->joined &&
            (each->stage == DRAINING || each->stage == LINGERING)) {
            worker_end(each, false);
        }
    }
    return is_owed;
}

/* A stop does not wait for a start or a reload that may take minutes. */
static void stop_waiting(const action *stop) {
    for (instance *each = app.instances; each; each = each->next) {
        if (!covers(stop, each)) {
            continue;
        }
        each->awaited = false;
        if (cut_reload_short(each)) {
            actions_fail(format("the reload was cut short by a stop"));
        }
    }
}

void actions_add(six_stream *client, json *request) {
    action **link = &queue;
    int waiting = 0;
    for (; *link; link = &(*link)->next) {
        waiting++;
    }
    if (waiting >= MAX_QUEUED) {
        control_reply(client, failure("1,024 commands are waiting already"));
        return;
    }
    *link = allocate(sizeof **link);
    **link = (action){.client = client, .request = share(request)};
    six_object_retain(client);
    app_wake();
}

void actions_add_own(const char *name, const instance *only) {
    OWNED_JSON request = request_new(name);
    if (only) {
        put(request, "ids", json_object_new_array());
        append(get(request, "ids"), json_object_new_int(only->id));
    }
    actions_add(NULL, request);
}

bool actions_are_idle(void) { return !queue; }

static int free_index(void) {
    bool used[MAX_INSTANCES + 1] = {false};
    for (const instance *each = app.instances; each; each = each->next) {
        used[each->index] = true;
    }
    int index = 0;
    while (used[index]) {
        index++;
    }
    return index;
}

static void scale(const json *request) {
    int64_t count = 0;
    for (const instance *each = app.instances; each; each = each->next) {
        count++;
    }
    int64_t wanted =
        json_object_get_int(get(request, "count")) + (get_flag(request, "relative") ? count : 0);
    if (wanted < 1 || wanted > MAX_INSTANCES) {
        actions_fail(format("cannot have %" PRId64 " instances: the range is 1 to %d", wanted,
                            MAX_INSTANCES));
        return;
    }
    int id = wanted > count ? take_ids((int)(wanted - count)) : 0;
    if (id < 0) {
        actions_fail(format("cannot take new ids: %s", strerror(errno)));
        return;
    }
    int64_t place = 0;
    for (instance *each = app.instances; each; each = each->next) {
        if (place++ >= wanted) {
            instance_end(each, GOAL_REMOVE, true);
        }
    }
    for (; count < wanted; count++) {
        instance *added = instance_new(id++, free_index());
        added->awaited = true;
        instance_launch(added);
    }
}

static void apply(const action *self, instance *target) {
    if (is(self, "stop delete")) {
        instance_end(target, is(self, "stop") ? GOAL_HALT : GOAL_REMOVE, false);
    } else if (is(self, "restart reload")) {
        target->unstable = 0;
        target->backoff = 0;
        if (is(self, "reload")) {
            target->goal = GOAL_REPLACE;
        } else {
            instance_end(target, GOAL_RESTART, false);
        }
    } else if (is(self, "reset")) {
        target->restarts = target->unstable = 0;
        target->backoff = 0;
    } else if (is(self, "signal") && target->current) {
        kill(target->current->tree.root, (int)get_number(self->request, "signal"));
    }
}

static void use_spec(json *spec) {
    json_object_put(app.spec);
    app.spec = spec;
    triggers_reset();
}

static void begin(action *self) {
    self->begun = true;
    if (!is(self, "settle")) {
        free(reason);
        reason = NULL;
    }
    if (get(self->request, "spec")) {
        self->previous = share(app.spec);
        use_spec(share(get(self->request, "spec")));
    }
    if (is(self, "scale")) {
        scale(self->request);
    } else if (!is(self, "settle stop delete restart reload reset signal")) {
        actions_fail(format("its primary is too old for that command; delete it and start it"));
    }
    for (instance *each = app.instances; each; each = each->next) {
        if (covers(self, each)) {
            apply(self, each);
        }
    }
    if (is(self, "restart reload")) {
        health_reset();
    }
    app_changed();
}

/* Moves a reload on, one instance at a time. Returns whether all is done. */
static bool proceed(const action *self) {
    instance *next = NULL;
    for (instance *each = app.instances; each; each = each->next) {
        if (covers(self, each) && (each->successor || each->awaited || each->status == STOPPING)) {
            return false;
        }
        next = !next && each->goal == GOAL_REPLACE ? each : next;
    }
    if (next) {
        instance_replace(next);
        return false;
    }
    for (const worker *each = app.workers; each; each = each->next) {
        if (each->stage != RUNNING && each->stage != LINGERING && !each->died) {
            return false;
        }
    }
    return true;
}

/* A process that left both its session and its parent is still a descendant of this one. */
static void kill_strays(void) {
    process_info own = {0};
    process_read(getpid(), &own);
    tree strays = {.root = getpid(), .birth = own.birth};
    for (int round = 0; round < 100 && tree_signal(&strays, SIGKILL); round++) {
        nap(1);
        trees_expire();
    }
    tree_clear(&strays);
}

static void finish(action *self) {
    if (reason && self->previous && is(self, "reload")) {
        use_spec(share(self->previous));
        app_changed();
    }
    if (!app.workers && is(self, "stop delete")) {
        kill_strays();
    }
    if (!app.instances) {
        OWNED_TEXT record = record_path(app.key);
        OWNED_TEXT socket = format("%s/run/%s.sock", home(), app.key);
        unlink(record);
        unlink(socket);
    }
    control_reply(self->client, reason ? failure(reason) : json_object_new_object());
    if (!app.instances) {
        _exit(0);
    }
    queue = self->next;
    six_object_release(self->client);
    json_object_put(self->request);
    json_object_put(self->previous);
    free(self);
    app_wake();
}

void actions_review(void) {
    if (queue && !queue->begun) {
        begin(queue);
        return;
    }
    for (const action *later = queue ? queue->next : NULL; later; later = later->next) {
        if (is(later, "stop delete")) {
            stop_waiting(later);
        }
    }
    if (queue && proceed(queue)) {
        finish(queue);
    }
}
