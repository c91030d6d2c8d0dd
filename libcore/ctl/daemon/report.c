/* What a primary tells of its app: the status for commands, and the record for its successor. */
#include "daemon/primary.h"

/* CPU time is counted in ticks of 10 ms, so a shorter sample would be noise. */
#define SHORTEST_SAMPLE (400 * MILLISECOND)

static const char *const status_names[] = {[STOPPED] = "stopped",         [LAUNCHING] = "launching",
                                           [ONLINE] = "online",           [STOPPING] = "stopping",
                                           [WAITING] = "waiting restart", [ERRORED] = "errored"};

static json *describe(const instance *self) {
    json *row = json_object_new_object();
    put_number(row, "id", self->id);
    put_number(row, "index", self->index);
    put_text(row, "status", status_names[self->status]);
    put_number(row, "restarts", self->restarts);
    put_number(row, "unstable", self->unstable);
    put_number(row, "started", self->started_ms);
    put_number(row, "exit_code", self->exit_code);
    if (self->status == STOPPED) {
        put_flag(row, "halted", self->halted);
        put_flag(row, "finished", !self->halted && self->exit_code == 0);
    }
    return row;
}

static void add_usage(json *row, worker *running) {
    process_info info;
    if (!process_read(running->tree.root, &info)) {
        return;
    }
    uint64_t elapsed = six_now() - running->sampled;
    if (elapsed >= SHORTEST_SAMPLE) {
        running->cpu = (double)(info.cpu_ns - running->cpu_ns) / (double)elapsed;
        running->cpu_ns = info.cpu_ns;
        running->sampled += elapsed;
    }
    put_number(row, "pid", info.pid);
    put_number(row, "memory", (int64_t)info.memory);
    put_number(row, "cpu_permille", (int64_t)(running->cpu * 1000));
    put_flag(row, "ready", running->ready);
    if (running->joined) {
        put_number(row, "requests", six_worker_get(running->handle, SIX_WORKER_REQUESTS));
        put_number(row, "connections", six_worker_get(running->handle, SIX_WORKER_CONNECTIONS));
        put_number(row, "lag_ns", six_worker_get(running->handle, SIX_WORKER_LAG_NS));
    }
}

json *report_status(bool full) {
    static const char *const brief[] = {"name", "namespace", "exec_mode", "watch", "script"};
    json *rows = json_object_new_array();
    for (const instance *each = app.instances; each; each = each->next) {
        json *row = describe(each);
        if (each->current) {
            add_usage(row, each->current);
        }
        if (health_text()) {
            put_text(row, "health", health_text());
        }
        for (int fd = STDOUT_FILENO; full && fd <= STDERR_FILENO; fd++) {
            OWNED_TEXT path = output_path(each, fd);
            put_text(row, fd == STDOUT_FILENO ? "out" : "error", path);
        }
        append(rows, row);
    }
    json *spec = full ? share(app.spec) : json_object_new_object();
    for (size_t i = 0; !full && i < COUNT(brief); i++) {
        put(spec, brief[i], share(get(app.spec, brief[i])));
    }
    json *reply = json_object_new_object();
    put_number(reply, "primary", getpid());
    put(reply, "spec", spec);
    put(reply, "instances", rows);
    return reply;
}

void record_write(void) {
    OWNED_JSON record = json_object_new_object();
    json *instances = json_object_new_array();
    json *workers = json_object_new_array();
    for (const instance *each = app.instances; each; each = each->next) {
        json *row = describe(each);
        if (each->goal == GOAL_RESTART) {
            put_text(row, "status", status_names[LAUNCHING]);
        }
        append(instances, row);
    }
    for (const worker *each = app.workers; each; each = each->next) {
        json *item = json_object_new_object();
        put_number(item, "pid", each->tree.root);
        put_number(item, "birth", each->tree.birth);
        append(workers, item);
    }
    put_number(record, "version", FORMAT_VERSION);
    put_text(record, "boot", boot_name());
    put(record, "spec", share(app.spec));
    put(record, "instances", instances);
    put(record, "workers", workers);
    OWNED_TEXT path = record_path(app.key);
    if (!replace_file(path, encode(record), 0600, false)) {
        app_note("cannot write %s: %s", path, strerror(errno));
    }
}

static size_t signal_all(tree *trees, size_t count, int signal) {
    size_t alive = 0;
    for (size_t i = 0; i < count; i++) {
        alive += trees[i].root > 1 ? tree_signal(&trees[i], signal) : 0;
    }
    trees_expire();
    return alive;
}

/* Their output leads nowhere and their exit cannot be seen, so they make way for new ones. */
static void end_leftovers(const json *workers) {
    size_t count = length_of(workers);
    tree *trees = allocate((count + 1) * sizeof *trees);
    for (size_t i = 0; i < count; i++) {
        trees[i].root = (pid_t)get_number(element(workers, i), "pid");
        trees[i].birth = get_number(element(workers, i), "birth");
    }
    uint64_t deadline = six_now() + app_time("kill_timeout");
    int signal = (int)get_number(app.spec, "kill_signal");
    while (signal_all(trees, count, signal) && six_now() < deadline + SECOND) {
        nap(10);
        signal = six_now() < deadline ? 0 : SIGKILL;
    }
    for (size_t i = 0; i < count; i++) {
        tree_clear(&trees[i]);
    }
    free(trees);
}

void record_resume(void) {
    OWNED_TEXT path = record_path(app.key);
    OWNED_JSON record = read_json(path);
    if (get_number(record, "version") != FORMAT_VERSION) {
        die("cannot read %s", path);
    }
    app.spec = share(get(record, "spec"));
    if (get(record, "workers")) {
        app_note("%s", "its primary has died; starting it again");
        end_leftovers(get(record, "workers"));
    }
    EACH (row, get(record, "instances")) {
        instance *self = instance_new((int)get_number(row, "id"), (int)get_number(row, "index"));
        const char *was = get_text(row, "status");
        self->restarts = get_number(row, "restarts");
        self->started_ms = get_number(row, "started");
        self->exit_code = get_number(row, "exit_code");
        self->status = same(was, "errored") ? ERRORED : STOPPED;
        if (!is_among(was, "stopped stopping errored")) {
            self->awaited = true;
            instance_launch(self);
        }
        self->halted = get_flag(row, "halted") || same(was, "stopping");
    }
}
