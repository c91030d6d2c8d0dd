/* An app's primary: the process that owns the app's workers, sockets and logs.
 *
 * Events only change state and call app_wake. All that follows from the state is decided in one
 * pass of the reviews below, in which `is_due` books the next pass for a time still to come. */
#pragma once

#include "common/control.h"
#include "daemon/system.h"

/* The time that a reload's new worker has to get ready, if listen_timeout is not given. */
#define START_DEADLINE (120 * SECOND)

typedef enum { STOPPED, LAUNCHING, ONLINE, STOPPING, WAITING, ERRORED } status;

/* What a command has asked of an instance, and is yet to be done. */
typedef enum { GOAL_NONE, GOAL_HALT, GOAL_RESTART, GOAL_REPLACE, GOAL_REMOVE } goal;

/* A worker's way out, in order. It may skip a stage. */
typedef enum {
    RUNNING,
    DRAINING,  /* Finishing its requests. */
    LINGERING, /* Likewise, but with only idle connections left: nothing waits for it. */
    DOOMED,    /* To get the stop signal. */
    SIGNALLED,
    KILLED
} stage;

typedef struct worker worker;
typedef struct output output;
typedef struct node_link node_link;

/* One row of the list: a place that is filled by one worker after another. */
typedef struct instance {
    struct instance *next;
    int id, index;
    status status;
    goal goal;
    worker *current, *successor;
    /* Whether a command waits for the current worker to get ready or exit. */
    bool awaited;
    /* Whether it is stopped because a user said so. */
    bool halted;
    int64_t restarts, unstable, started_ms, exit_code;
    uint64_t backoff, retry_at;
} instance;

struct worker {
    worker *next;
    instance *instance;
    six_worker *handle;
    tree tree;
    stage stage;
    uint64_t born, died, deadline;
    /* Whether it is a sixphase program, listens through the primary, and is ready. */
    bool joined, listens, ready;
    /* The shared sockets that it has, a bit for each. */
    uint64_t sockets;
    node_link *node;
    output *outputs[2];
    uint64_t sampled, cpu_ns;
    double cpu;
};

extern struct app {
    const char *key;
    json *spec;
    instance *instances;
    worker *workers;
} app;

/* app.c */
void app_wake(void);
void app_changed(void);
bool is_due(uint64_t time);
/* Logs what happened to the app. */
#define app_note(pattern, ...) note("%s: " pattern, get_text(app.spec, "name"), __VA_ARGS__)
/* A time of the app's settings, in nanoseconds. */
uint64_t app_time(const char *key);
bool app_is_running(void);

/* report.c */
json *report_status(bool full);
void record_write(void);
/* Reads the record, ends what a dead primary left, and starts what should run. */
void record_resume(void);

/* actions.c: commands, which are carried out one at a time. */
void actions_add(six_stream *client, json *request);
/* Adds one of the primary's own, for one instance or, with null, for all. */
void actions_add_own(const char *action, const instance *only);
bool actions_are_idle(void);
/* Gives the reason why the running action has failed. It takes over `message`. */
void actions_fail(char *message);
void actions_review(void);

/* instance.c */
instance *instance_new(int id, int index);
void instance_launch(instance *self);
/* Ends its workers, for GOAL_HALT, GOAL_RESTART or GOAL_REMOVE. */
void instance_end(instance *self, goal why, bool drain);
/* Begins a reload: beside the old worker if they can share sockets, or else after it. */
void instance_replace(instance *self);
void instance_worker_ready(worker *ready);
void instance_worker_exited(worker *exited, int code, int signal);
void instances_review(void);

/* worker.c */
/* Returns null, after actions_fail, if it cannot be started. */
worker *worker_spawn(instance *owner);
void worker_end(worker *self, bool drain);
void workers_review(void);
/* Gives up the ports of sixphase workers, of which there must be none. */
void cluster_close(void);

/* output.c: a worker's standard output or error, on its way to a file. */
char *output_path(const instance *owner, int fd);
output *output_new(six_stream *stream, const instance *owner, int fd);
bool output_has_ended(const output *self);
void output_close(output *self);
/* Rotates sixctl.log if that is due. */
void output_tend_own_log(void);

/* sockets.c: listening sockets for workers that are not sixphase programs. */
/* Returns a socket that stays the primary's and sets its bit in `holder`, or returns -errno. */
int sockets_get(const char *host, int port, int serial, uint64_t *holder);
/* Takes a socket from a worker that has closed it, and closes it if no other has it. */
void sockets_drop(const char *host, int port, int serial, uint64_t *holder);
void sockets_review(void);

/* node.c: Node's own channel to a parent. */
/* Prepares a command. The caller closes `child_end` after the spawn. */
node_link *node_link_new(six_command *command, int *child_end);
void node_link_start(node_link *self, worker *owner);
void node_link_drain(node_link *self);
void node_link_close(node_link *self);

/* triggers.c, watch.c and health.c: reasons to restart. Each `reset` follows a new spec. */
void triggers_reset(void);
void triggers_review(void);
void watch_reset(void);
void watch_review(void);
void health_reset(void);
void health_review(void);
/* "passing", "failing", "unknown", or null with no check. */
const char *health_text(void);
