/* One process of an app, from its spawn until its whole tree is gone.
 *
 * Every worker is forked by a six_cluster, so one that turns out to be a sixphase program gets its
 * connections from here. The cluster replaces none that exits: instance.c does. */
#include "daemon/primary.h"

#define TREE_POLL (10 * MILLISECOND)
/* A process that has escaped its tree may hold a pipe open for ever. */
#define OUTPUT_WAIT (200 * MILLISECOND)

/* Only the child knows its id in time. The script is fixed, and the command is its arguments. */
static const char activate[] = "export LISTEN_PID=$$ LISTEN_FDS=1; exec \"$@\" 3<&0 </dev/null";

static six_cluster *cluster;

CALLBACK(on_online, worker *self) { self->joined = true; }

CALLBACK(on_listening, worker *self) { self->listens = true; }

CALLBACK(on_ready, worker *self) { instance_worker_ready(self); }

CALLBACK(on_idle, worker *self) {
    self->stage = self->stage == DRAINING ? LINGERING : self->stage;
    app_wake();
}

CALLBACK(on_worker_exit, worker *self) {
    self->died = six_now();
    self->stage = self->stage < DOOMED ? DOOMED : self->stage;
    instance_worker_exited(self, (int)args[0].bits, (int)args[1].bits);
}

static worker *attach(instance *owner, six_worker *handle) {
    worker *self = allocate(sizeof *self);
    *self = (worker){.next = app.workers, .instance = owner, .handle = handle, .born = six_now()};
    self->sampled = self->born;
    self->tree.root = (pid_t)six_worker_get(handle, SIX_WORKER_PID);
    process_info info = {0};
    process_read(self->tree.root, &info);
    self->tree.birth = info.birth;
    app.workers = self;
    six_process *process = NULL;
    six_worker_process(handle, &process);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        six_stream *stream = NULL;
        six_process_stream(process, fd, &stream);
        self->outputs[fd - 1] = output_new(stream, owner, fd);
    }
    six_object_release(process);
    six_on(handle, "online", on_online, (uintptr_t)self);
    six_on(handle, "listening", on_listening, (uintptr_t)self);
    six_on(handle, "ready", on_ready, (uintptr_t)self);
    six_on(handle, "idle", on_idle, (uintptr_t)self);
    six_on(handle, "exit", on_worker_exit, (uintptr_t)self);
    app_note("%d started (pid %d)", owner->id, self->tree.root);
    app_changed();
    return self;
}

/* The cluster forks by itself only for a worker that has asked for a successor. */
CALLBACK(on_fork, void *unused) {
    six_worker *handle = (six_worker *)args[0].data;
    int64_t slot = six_worker_get(handle, SIX_WORKER_SLOT);
    instance *owner = NULL;
    for (const worker *each = app.workers; each; each = each->next) {
        if (each->handle == handle) {
            return;
        }
        if (each->stage == RUNNING && six_worker_get(each->handle, SIX_WORKER_SLOT) == slot) {
            owner = each->instance;
        }
    }
    if (owner && !owner->successor) {
        six_object_retain(handle);
        owner->successor = attach(owner, handle);
    } else {
        six_object_close(handle);
    }
}

static six_status prepare_cluster(void) {
    if (!cluster) {
        six_status result = six_cluster_new(the_loop(), NULL, &cluster);
        if (result < 0) {
            return result;
        }
        six_cluster_set(cluster, SIX_CLUSTER_RESPAWN, 0);
        six_cluster_set(cluster, SIX_CLUSTER_START_TIMEOUT_NS, 0);
        six_on(cluster, "fork", on_fork, 0);
    }
    six_cluster_set(cluster, SIX_CLUSTER_GRACE_NS, app_time("drain_timeout"));
    six_cluster_set(cluster, SIX_CLUSTER_HANG_TIMEOUT_NS, app_time("hang_timeout"));
    return six_cluster_set(cluster, SIX_CLUSTER_READY_WHEN,
                           get_flag(app.spec, "wait_ready") ? SIX_READY_CALLED
                                                            : SIX_READY_LISTENING);
}

void cluster_close(void) {
    if (cluster) {
        six_object_close(cluster);
        six_object_release(cluster);
        cluster = NULL;
    }
}

static const char *program(void) {
    const char *interpreter = get_text(app.spec, "interpreter");
    return same(interpreter, "none") ? get_text(app.spec, "script") : interpreter;
}

static bool runs_node(void) { return is_among(basename(program()), "node nodejs"); }

static void add_arguments(six_command *command, const char *key) {
    EACH (word, get(app.spec, key)) {
        six_command_add_argument(command, text_of(word));
    }
}

static void set_environment(six_command *command, const instance *owner) {
    OWNED_JSON all = json_object_new_object();
    /* Python would hold its output back from a pipe, and any program may turn out to start it. */
    put_text(all, "PYTHONUNBUFFERED", "1");
    put_all(all, get(app.spec, "inherited_env"));
    put_all(all, get(app.spec, "env"));
    put_text(all, "PWD", get_text(app.spec, "cwd"));
    put_text(all, "name", get_text(app.spec, "name"));
    put_number(all, "pm_id", owner->id);
    put_number(all, get_text(app.spec, "instance_var"), owner->index);
    const char *counted = get_text(app.spec, "increment_var");
    if (*counted) {
        int64_t base = get_number(all, counted);
        put_number(all, counted, base > INT64_MAX - owner->index ? INT64_MAX : base + owner->index);
    }
    json_object_object_foreach (all, name, value) {
        six_command_set_env(command, name, text_of(value));
    }
}

static six_command *describe(const instance *owner, int listener) {
    six_command *command = NULL;
    six_command_new(listener < 0 ? program() : "/bin/sh", &command);
    const char *words[] = {"-c", activate, "sixctl", program()};
    for (size_t i = 0; listener >= 0 && i < COUNT(words); i++) {
        six_command_add_argument(command, words[i]);
    }
    set_environment(command, owner);
    if (runs_node() && same(get_text(app.spec, "exec_mode"), "cluster")) {
        OWNED_TEXT preload = format("--require=%s/run/preload.cjs", home());
        six_command_add_argument(command, preload);
        six_command_set_env(command, "SIXCTL_PRELOAD", "1");
    }
    if (!same(get_text(app.spec, "interpreter"), "none")) {
        add_arguments(command, "node_args");
        six_command_add_argument(command, get_text(app.spec, "script"));
    }
    add_arguments(command, "args");
    six_command_set_cwd(command, get_text(app.spec, "cwd"));
    six_command_set_flags(command, SIX_SPAWN_EMPTY_ENV);
    six_command_set_stdio(command, STDIN_FILENO, listener < 0 ? SIX_STDIO_NULL : listener);
    six_command_set_stdio(command, STDOUT_FILENO, SIX_STDIO_PIPE);
    six_command_set_stdio(command, STDERR_FILENO, SIX_STDIO_PIPE);
    return command;
}

worker *worker_spawn(instance *owner) {
    const json *address = get(app.spec, "socket");
    uint64_t sockets = 0;
    int listener = -1;
    if (address && (listener = sockets_get(get_text(address, "host"),
                                           (int)get_number(address, "port"), 0, &sockets)) < 0) {
        actions_fail(
            format("cannot listen on %s: %s", get_text(address, "text"), strerror(-listener)));
        return NULL;
    }
    six_command *command = describe(owner, listener);
    int child_end = -1;
    node_link *node = runs_node() ? node_link_new(command, &child_end) : NULL;
    six_worker *handle = NULL;
    six_status result = prepare_cluster();
    result = result < 0 ? result : six_cluster_fork(cluster, command, &handle);
    six_object_release(command);
    if (child_end >= 0) {
        close(child_end);
    }
    if (result < 0) {
        node_link_close(node);
        actions_fail(format("cannot run %s in %s: %s", program(), get_text(app.spec, "cwd"),
                            six_status_message(result)));
        return NULL;
    }
    worker *self = attach(owner, handle);
    self->sockets = sockets;
    self->node = node;
    node_link_start(node, self);
    return self;
}

void worker_end(worker *self, bool drain) {
    if (self->joined && self->stage == RUNNING) {
        /* The cluster keeps the deadline of its own workers. */
        six_worker_withdraw(self->handle, false);
        self->stage = DRAINING;
        self->deadline = UINT64_MAX;
    } else if (drain && self->node && self->listens && self->stage == RUNNING) {
        node_link_drain(self->node);
        self->stage = DRAINING;
        self->deadline = six_now() + app_time("drain_timeout");
    } else if (!self->joined && self->stage < DOOMED && (!drain || self->stage == RUNNING)) {
        self->stage = DOOMED;
    }
    app_wake();
}

static bool is_gone(worker *self) {
    if (!self->died) {
        return false;
    }
    if (self->stage == KILLED && is_due(self->deadline)) {
        return true;
    }
    bool quiet = output_has_ended(self->outputs[0]) && output_has_ended(self->outputs[1]);
    if (tree_signal(&self->tree, self->stage == KILLED ? SIGKILL : 0)) {
        return is_due(six_now() + TREE_POLL);
    }
    return quiet || is_due(self->died + OUTPUT_WAIT);
}

static void press(worker *self) {
    if (self->joined && self->stage == LINGERING && self->instance->status == STOPPING) {
        /* A second withdrawal closes the idle connections. */
        six_worker_withdraw(self->handle, false);
        self->stage = DRAINING;
    }
    if ((self->stage == DRAINING || self->stage == LINGERING) && is_due(self->deadline)) {
        self->stage = DOOMED;
    }
    if (self->stage == DOOMED) {
        tree_signal(&self->tree, (int)get_number(app.spec, "kill_signal"));
        self->stage = SIGNALLED;
        self->deadline = six_now() + app_time("kill_timeout");
    }
    if (self->stage == SIGNALLED && is_due(self->deadline)) {
        if (tree_signal(&self->tree, SIGKILL)) {
            app_note("%d (pid %d) outlasted kill_timeout, and is killed", self->instance->id,
                     self->tree.root);
        }
        self->stage = KILLED;
        self->deadline = six_now() + SECOND;
    }
}

void workers_review(void) {
    for (worker **link = &app.workers; *link;) {
        worker *self = *link;
        press(self);
        if (!is_gone(self)) {
            link = &self->next;
            continue;
        }
        *link = self->next;
        output_close(self->outputs[0]);
        output_close(self->outputs[1]);
        node_link_close(self->node);
        six_object_release(self->handle);
        tree_clear(&self->tree);
        free(self);
        app_changed();
    }
}
