/* The primary's side of a cluster.
 *
 * A public call changes the state and wakes the cluster's task, which spawns workers and emits the
 * cluster's own events. So no list is ever being walked while user code runs. */
#pragma once

#include "cluster/protocol.h"
#include "cluster/tray.h"
#include "net/bind.h"
#include "net/process.h"

#include <sixphase/cluster.h>
#include <sixphase/net.h>

enum { SX_MAX_SLOTS = 1024, SX_SETTING_COUNT = SIX_CLUSTER_STOP_SIGNAL + 1, SX_SIGNAL_COUNT = 6 };

#define SX_TICK (250 * SX_MILLISECOND)

/* A cluster repeats a worker's events under the same numbers, up to SX_WORKER_DRAIN. */
#define SX_WORKER_EVENTS \
    "online", "listening", "ready", "message", "idle", "disconnect", "exit", "drain"
enum {
    SX_WORKER_ONLINE = SX_EVENT_FIRST,
    SX_WORKER_LISTENING,
    SX_WORKER_READY,
    SX_WORKER_MESSAGE,
    SX_WORKER_IDLE,
    SX_WORKER_DISCONNECT,
    SX_WORKER_EXIT,
    SX_WORKER_DRAIN,
    SX_CLUSTER_FORK,
    SX_CLUSTER_STARTED,
    SX_CLUSTER_RELOAD,
    SX_CLUSTER_BROADCAST,
    SX_CLUSTER_MONITOR,
    SX_CLUSTER_LOG,
    SX_CLUSTER_STOPPING
};

typedef enum {
    SX_STAGE_RUNNING,
    /* Not ready, and still serving. */
    SX_STAGE_DELAYING,
    /* Handing out the last connections. */
    SX_STAGE_CLOSING,
    /* Waiting for the workers to exit. */
    SX_STAGE_LEAVING
} sx_stage;

/* Why workers were replaced. */
typedef enum { SX_CRASH, SX_HANG, SX_RELOAD, SX_RECYCLE, SX_CAUSE_COUNT } sx_cause;

typedef struct {
    sx_link link;
    six_cluster *cluster;
    /* Null for the cluster's. */
    six_command *command;
    six_worker *current;
    /* It is starting, to take the place of `current`. */
    six_worker *successor;
    int32_t number;
    uint64_t spawned;
    uint64_t failures;
    sx_timer backoff;
} sx_worker_slot;

struct six_cluster {
    sx_handle handle;
    six_command *command;
    uint64_t settings[SX_SETTING_COUNT];
    sx_stage stage;
    /* In order of their numbers. */
    sx_link slots;
    int32_t slot_count;
    sx_link workers;
    sx_link ports;
    int32_t last_worker;
    uint32_t last_port;

    sx_task task;
    sx_timer tick;
    /* The end of the present stage of a stop. */
    sx_timer stage_end;
    uint64_t stop_began;
    uint64_t grace_end;

    /* Counts reloads. A worker of an earlier generation is due to be replaced by one. */
    uint64_t generation;
    bool reloading;
    /* Some worker has been ready, and all have been. */
    bool proven;
    bool started;

    /* What the task is yet to emit. The log holds a level's byte before each terminated line. */
    sx_bytes log;
    six_error *reload_error;
    bool stop_announced;
    bool wants_drain;
    six_error *failure;

    six_signal *signals[SX_SIGNAL_COUNT];
    six_server *monitor;
    /* What its workers make the keys of TLS session tickets from. */
    sx_tickets tickets;
    /* The counts of workers that have exited. */
    uint64_t retired[SX_REPORT_SIZE];
    uint64_t replaced[SX_CAUSE_COUNT];
};

struct six_worker {
    sx_handle handle;
    six_cluster *cluster;
    sx_link link;
    /* Null once it is leaving. */
    sx_worker_slot *slot;
    six_process *process;
    sx_wire wire;
    int32_t id;
    int32_t slot_number;
    int32_t state;
    uint64_t generation;
    uint64_t restarts;
    uint64_t born;
    uint64_t died;
    /* What it waits for depends on the state: see worker.c. */
    sx_timer deadline;

    bool announced;
    bool online;
    /* Its loop has run. */
    bool running;
    bool served;
    /* The cluster has told it to go, or has said what went wrong with it. */
    bool accounted_for;
    bool wants_successor;
    /* It is leaving, and has said that only idle connections are left. */
    bool idle;
    /* It has been told to close its idle connections, and not to keep or pass them on. */
    bool hastened;
    bool wants_drain;

    uint64_t request_limit;
    uint64_t hang_timeout;
    /* Time since its last frame, counted in ticks so that a frozen primary blames nobody. */
    uint64_t silence;
    uint64_t report[SX_REPORT_SIZE];

    sx_tray tray;
    sx_link subscriptions;
    size_t subscription_count;
    /* It left an offer unanswered, and gets none until it answers a probe. */
    bool stalled;
    sx_timer stall;
    /* Ends the rest of subscriptions that turned connections down. */
    sx_timer rest;
};

/* A listening socket that the primary owns. */
typedef struct {
    sx_link link;
    six_cluster *cluster;
    uint32_t number;
    sx_io io;
    /* What workers ask for: an address, or the inode of a socket that they pass. */
    sx_address asked;
    ino_t socket;
    sx_binding binding;
    bool shared;
    /* The subscription whose turn is next comes first. */
    sx_link subscriptions;
    /* Connections that came back, or that a withdrawn worker passed on. */
    sx_link waiting;
    size_t waiting_count;
    /* While the cluster is closing: how many more connections the backlog can have held. */
    int last_accepts;
    /* While it is queued, accepting rests. */
    sx_timer retry;
    uint64_t unused_for;
} sx_port;

typedef struct {
    sx_link of_port;
    sx_link of_worker;
    sx_port *port;
    six_worker *worker;
    uint64_t request;
    /* The worker has heard that it is bound. */
    bool listening;
    bool resting;
    /* What one round of dispatching has set aside for it. */
    sx_link batch;
    size_t batch_count;
} sx_subscription;

/* Walks a list whose present item may be unlinked or freed. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `item`. */
#define SX_EACH(type, item, list, member) \
    for (sx_link *item##_link = (list)->next, *item##_next = item##_link->next; \
         item##_link != (list); item##_link = item##_next, item##_next = item##_link->next) \
        for (type *item = SX_CONTAINER(item##_link, type, member); item; item = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

extern const sx_class sx_cluster_class;

static inline void sx_cluster_wake(six_cluster *cluster) {
    if (sx_is_open(cluster)) {
        sx_task_queue(&sx_loop_of(cluster)->pending, &cluster->task);
    }
}

/* cluster.c */
void sx_cluster_log(six_cluster *cluster, int level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Stops the cluster, which will emit `error`. Takes over the reference. */
void sx_cluster_fail(six_cluster *cluster, six_error *error);
/* Returns the time that the requests of a worker that is withdrawn now get. */
uint64_t sx_cluster_grace(const six_cluster *cluster);
/* Kills the workers of a cluster that is stopping. */
void sx_cluster_hurry(six_cluster *cluster);

/* settings.c */
void sx_settings_init(six_cluster *cluster);

/* slots.c */
sx_worker_slot *sx_slot_new(six_cluster *cluster);
void sx_slot_remove(sx_worker_slot *slot);
six_status sx_slot_spawn(sx_worker_slot *slot);
/* Spawns the workers that are missing or due. */
void sx_cluster_fill(six_cluster *cluster);
/* Whether every slot has a ready worker of `generation` or later. */
bool sx_cluster_is_filled(const six_cluster *cluster, uint64_t generation);
void sx_cluster_forgive(six_cluster *cluster);
/* A worker has become ready. */
void sx_slot_promote(six_worker *worker);
/* A worker has failed in a way that `what` tells, such as "exited with code 1". */
void sx_slot_lose(six_worker *worker, sx_cause cause, const char *what);

/* worker.c */
six_status sx_worker_new(sx_worker_slot *slot, six_worker **out);
/* Emits on the worker and then on its cluster, after "fork" if that is still due. */
void sx_worker_emit(six_worker *worker, uint32_t event, const six_value *args, size_t count);
void sx_worker_announce(six_worker *worker);
void sx_worker_become_ready(six_worker *worker);
void sx_worker_withdraw(six_worker *worker);
void sx_worker_retire(six_worker *worker, bool replace);
void sx_worker_kill(six_worker *worker);
/* Gives a worker that is leaving more time, for TLS connections that it cannot pass on. */
void sx_worker_linger(six_worker *worker, uint64_t overtime);
/* Takes that time back, and has it close its idle connections. */
void sx_worker_hasten(six_worker *worker);
/* Cuts off a worker whose channel has closed (SIX_OK) or carried nonsense. */
void sx_worker_disconnect(six_worker *worker, six_status status);
/* Checks a worker's limits, once a tick. */
void sx_worker_inspect(six_worker *worker);
void sx_worker_check_requests(six_worker *worker);

/* frames.c */
extern const sx_wire_owner sx_worker_wire_owner;
void sx_worker_tell_to_leave(six_worker *worker);
/* Reads again from workers whose broadcasts had to wait. Returns whether every queue is empty. */
bool sx_workers_resume(six_cluster *cluster);

/* ports.c */
six_status sx_ports_subscribe(six_worker *worker, uint64_t request, const sx_binding *wanted,
                              int fd, int backlog, sx_subscription **out);
void sx_ports_unsubscribe(sx_subscription *subscription);
void sx_ports_unsubscribe_all(six_worker *worker);
/* Lets a ready worker have connections. */
void sx_ports_activate(sx_subscription *subscription);
sx_port *sx_port_numbered(six_cluster *cluster, uint32_t number);
void sx_port_stop_listening(sx_port *port);
/* Closes ports that no worker has wanted for a while. Once a tick. */
void sx_ports_expire(six_cluster *cluster);
void sx_ports_close(six_cluster *cluster);

/* dispatch.c */
void sx_dispatch_init_port(sx_port *port, int fd);
void sx_dispatch_init_worker(six_worker *worker);
void sx_dispatch_close_worker(six_worker *worker);
void sx_dispatch(six_cluster *cluster);
/* Whether every connection has reached a worker, or no worker is left to take it. */
bool sx_dispatch_is_done(const six_cluster *cluster);

/* system.c */
six_status sx_system_start(six_cluster *cluster);
void sx_system_stop(six_cluster *cluster);
/* Tells systemd, if the cluster stands for the process. */
void sx_system_notify(const six_cluster *cluster, const char *state);
void sx_system_tick(const six_cluster *cluster);

/* monitor.c and metrics.c */
void sx_monitor_close(six_cluster *cluster);
six_status sx_metrics_write(const six_cluster *cluster, sx_bytes *text);
