/* A primary and its workers. */
#ifndef SIXPHASE_CLUSTER_H
#define SIXPHASE_CLUSTER_H

#include <sixphase/process.h>

SIX_BEGIN

/**
 * A primary: it spawns workers, owns the sockets that they listen on, and keeps them running.
 *
 * A worker is any program. Its six_server_listen asks the primary, so it needs no change. The
 * cluster has a number of slots, and keeps one worker in each. It emits:
 *
 * - "fork" (worker: object), then its events but "drain" and "close", with the worker put first.
 * - "start": every slot has a ready worker, for the first time.
 * - "reload" (error or null): a reload is over.
 * - "broadcast" (worker: object, name: text, message): a worker has broadcast an event.
 * - "drain": every queue is empty again, after six_cluster_broadcast returned SIX_FULL.
 * - "monitor" (host: text, port: integer): six_cluster_monitor is listening.
 * - "log" (level: integer, line: text): what it did and why, for people. It prints nothing itself.
 * - "stopping", and then "close" when the last worker has exited. "error" (error) comes just before
 *   if it stopped by itself: with SIX_EWORKER, a worker failed before "start", or every slot passed
 *   SIX_CLUSTER_MAX_FAILURES.
 *
 * Closing it, or its loop, kills the workers at once.
 *
 * Thread, wherever none is named: the loop's.
 */
typedef struct six_cluster six_cluster;

/**
 * The primary's view of one worker process. It emits:
 *
 * - "online": it has joined, by its first listen or six_member_get.
 * - "listening" (host: text, port: integer), for each address.
 * - "ready": it gets connections from now on, and its predecessor is withdrawn.
 * - "message" (message), and "drain" after six_worker_send returned SIX_FULL.
 * - "idle", within a second: it is withdrawn, and has only idle connections that it cannot hand on,
 *   such as those with TLS. It keeps them until their keep-alive ends.
 * - "disconnect": its channel has closed.
 * - "exit" (code: integer, signal: integer), as a six_process does, and then "close".
 */
typedef struct six_worker six_worker;

/**
 * A worker's view of its cluster. It emits:
 *
 * - "message" (message), from six_worker_send.
 * - "broadcast" (name: text, message).
 * - "drain", after a send returned SIX_FULL.
 * - "stopping": the worker is withdrawn, or its primary has died. The servers that listen through
 *   the primary are being stopped. End all other work, so that the process exits.
 * - "close": those servers have closed, and so has the channel.
 *
 * It keeps the loop running once "message", "broadcast" or "stopping" has had a listener.
 */
typedef struct six_member six_member;

/** The levels of "log", which are those of Python's logging. */
enum { SIX_LOG_INFO = 20, SIX_LOG_WARNING = 30, SIX_LOG_ERROR = 40 };

/** Values of SIX_CLUSTER_POLICY. */
enum {
    SIX_POLICY_ROUND_ROBIN = 0, /**< The primary accepts, and hands connections out in turn. */
    SIX_POLICY_SHARED = 1       /**< The workers accept from one socket: cheaper, and uneven. */
};

/** Values of SIX_CLUSTER_READY_WHEN. Under each, six_member_ready makes a worker ready too. */
enum {
    SIX_READY_LISTENING = 0, /**< When it has first emitted "listening". */
    SIX_READY_CALLED = 1,    /**< Only by that call. */
    SIX_READY_ONLINE = 2, /**< When it has joined and its loop runs: for workers with no server. */
    SIX_READY_SPAWNED = 3 /**< At once: for programs that do not use this library. */
};

/** Settings for six_cluster_set, with their defaults. A limit of 0 is none. */
enum {
    /** How connections reach workers, for addresses not yet bound: SIX_POLICY_ROUND_ROBIN. */
    SIX_CLUSTER_POLICY = 1,
    /** When a worker counts as ready: SIX_READY_LISTENING. */
    SIX_CLUSTER_READY_WHEN = 2,
    /**
     * Whether the cluster stands for the whole process: 0. With 1, SIGTERM and SIGINT stop it (and
     * kill the workers if repeated after a second), SIGHUP reloads it, and SIGTTIN and SIGTTOU add
     * and remove a slot. It then also reports to systemd, and as PID 1 reaps orphans.
     */
    SIX_CLUSTER_MAIN = 3,
    /** Whether a worker that exits is replaced: 1. With 0 its slot is removed. */
    SIX_CLUSTER_RESPAWN = 4,
    /** Limit on the time from spawning to ready: 120 s. Past it, the worker is killed. */
    SIX_CLUSTER_START_TIMEOUT_NS = 5,
    /** Time that a withdrawn worker's requests get: 30 s. Past it, their connections are cut. */
    SIX_CLUSTER_GRACE_NS = 6,
    /** Time after that for the worker to exit: 5 s. Past it, it is killed. */
    SIX_CLUSTER_EXIT_TIMEOUT_NS = 7,
    /** Time that a stop goes on serving while readiness fails: 0. */
    SIX_CLUSTER_DRAIN_DELAY_NS = 8,
    /** Limit on a ready worker's loop standing still: 30 s. Past it, SIGABRT, for its stack. */
    SIX_CLUSTER_HANG_TIMEOUT_NS = 9,
    /** Limit on a connection's wait for one worker: 50 ms. Past it, another worker gets it. */
    SIX_CLUSTER_STALL_TIMEOUT_NS = 10,
    /** A worker has failed if it exits unready, or sooner than this with no connection: 1 s. */
    SIX_CLUSTER_MIN_UPTIME_NS = 11,
    /** Wait after a slot's first failure: 100 ms. Each further one makes it 1.5 times as long. */
    SIX_CLUSTER_BACKOFF_NS = 12,
    /** The longest such wait: 15 s. */
    SIX_CLUSTER_MAX_BACKOFF_NS = 13,
    /** Limit on a slot's failures in a row: 16. Past it, the slot stays empty until a reload. */
    SIX_CLUSTER_MAX_FAILURES = 14,
    /** Limit on a worker's requests (connections, if not HTTP): 0. Past it, it is replaced. */
    SIX_CLUSTER_MAX_REQUESTS = 15,
    /** The most that is added to that limit, at random for each worker: 0. */
    SIX_CLUSTER_MAX_REQUESTS_JITTER = 16,
    /** Limit on a worker's resident memory: 0. Past it, it is replaced. */
    SIX_CLUSTER_MAX_MEMORY_BYTES = 17,
    /** Limit on a worker's age: 0. Past it, it is replaced. */
    SIX_CLUSTER_MAX_AGE_NS = 18,
    /** The signal that withdraws a worker that has not joined: SIGTERM. */
    SIX_CLUSTER_STOP_SIGNAL = 19
};

/** What six_worker_get tells. Counts are as of the worker's last report, at most a second ago. */
enum {
    SIX_WORKER_ID = 1,           /**< From 1 up, and never used again by this cluster. */
    SIX_WORKER_PID = 2,          /**< Its process id. */
    SIX_WORKER_SLOT = 3,         /**< From 0 up, and the same for its replacement. */
    SIX_WORKER_STATE = 4,        /**< One of SIX_STATE_. */
    SIX_WORKER_UPTIME_NS = 5,    /**< Since it was spawned. */
    SIX_WORKER_RESTARTS = 6,     /**< How many workers its slot had before it. */
    SIX_WORKER_MEMORY_BYTES = 7, /**< Resident, now. */
    SIX_WORKER_CONNECTIONS = 8,  /**< Open. */
    SIX_WORKER_REQUESTS = 9,     /**< Answered (or connections accepted, if not HTTP). */
    SIX_WORKER_LAG_NS = 10       /**< How late its loop ran the report. */
};

/** The life of a worker, in order. It may skip a state. */
enum { SIX_STATE_STARTING = 0, SIX_STATE_READY = 1, SIX_STATE_LEAVING = 2, SIX_STATE_EXITED = 3 };

/** Returns this process's SIX_WORKER_ID, or 0 in a primary or a program run alone. Thread: any. */
SIX_API int32_t six_cluster_worker_id(void);

/**
 * Makes a cluster with no slots, whose workers run a copy of `command`. A null one is the running
 * program, which tells its two roles apart by six_cluster_worker_id.
 *
 * Each worker has a session of its own, so a terminal's Ctrl-C reaches only the primary.
 */
SIX_API six_status six_cluster_new(six_loop *loop, const six_command *command, six_cluster **out);

/**
 * Changes a setting. A running worker keeps the request limit and the hang timeout that it began
 * with. Errors: SIX_EINVAL if there is none such, SIX_ERANGE.
 */
SIX_API six_status six_cluster_set(six_cluster *cluster, int32_t setting, uint64_t value);

/** Changes the command of later workers, such as those of a reload. */
SIX_API six_status six_cluster_set_command(six_cluster *cluster, const six_command *command);

/**
 * Sets the number of slots, adding or withdrawing the highest. Until some worker has been ready
 * they start one at a time, so a broken program fails once.
 *
 * Errors: SIX_ERANGE outside 0 to 1,024; here and below, SIX_ESTATE once the cluster is stopping.
 */
SIX_API six_status six_cluster_scale(six_cluster *cluster, int32_t slots);

/** Returns the number of slots. */
SIX_API int32_t six_cluster_size(six_cluster *cluster);

/**
 * Adds a slot, and spawns its first worker now. All its workers run a copy of `command`, or the
 * cluster's if that is null. `out` may be null. Errors: those of six_spawn, SIX_ERANGE.
 */
SIX_API six_status six_cluster_fork(six_cluster *cluster, const six_command *command,
                                    six_worker **out);

/** Calls `visit` once, before returning, with each worker that has not exited, oldest first. */
SIX_API six_status six_cluster_workers(six_cluster *cluster, six_callback visit, uintptr_t user);

/**
 * Replaces the workers one by one, each only once its successor is ready, and then emits "reload".
 *
 * A successor that fails ends the reload, and the workers that are left go on serving. A call
 * during a reload starts that one over, and they share one event.
 */
SIX_API six_status six_cluster_reload(six_cluster *cluster);

/**
 * Fails readiness, serves on for the drain delay, stops listening, withdraws the workers, and
 * closes when they have exited. Stopping again does nothing.
 */
SIX_API six_status six_cluster_stop(six_cluster *cluster);

/**
 * Has the member of every connected worker emit "broadcast" (name, message).
 *
 * Returns and errors: as six_channel_send, for the longest queue. After an error nobody gets it.
 */
SIX_API six_status six_cluster_broadcast(six_cluster *cluster, const char *name,
                                         const six_value *message);

/**
 * Serves HTTP from the primary, on an address as six_server_listen takes it, or with port -1 on a
 * Unix socket: /live, /ready (503 with no ready worker, and once stopping), and /metrics for
 * Prometheus. Failing to listen stops the cluster with that error. Errors: SIX_EALREADY.
 */
SIX_API six_status six_cluster_monitor(six_cluster *cluster, const char *host, int32_t port);

/** Returns one of SIX_WORKER_, also after the worker has exited. */
SIX_API int64_t six_worker_get(six_worker *worker, int32_t property);

/** Gives the worker's process, to signal it or to take its pipes. The caller releases it. */
SIX_API six_status six_worker_process(six_worker *worker, six_process **out);

/** Has the worker's member emit "message". Returns and errors: as six_channel_send. */
SIX_API six_status six_worker_send(six_worker *worker, const six_value *message);

/**
 * Withdraws a worker: it finishes its requests, hands its idle connections on, and exits.
 *
 * With `replace` that waits until a successor is ready. Without, its slot is removed, unless it is
 * a successor that is still starting: that counts as a failed start, and the old worker stays. A
 * worker that has emitted "idle" closes the connections that it has kept, as all do when the last
 * slot goes.
 */
SIX_API six_status six_worker_withdraw(six_worker *worker, bool replace);

/**
 * Gives this process's member, joining the cluster if need be. The caller releases it.
 *
 * Errors: SIX_ENOTCONN if the process is no worker or has left, or another of its loops has joined.
 */
SIX_API six_status six_member_get(six_loop *loop, six_member **out);

/** Has the primary's worker emit "message". Returns and errors: as six_channel_send. */
SIX_API six_status six_member_send(six_member *member, const six_value *message);

/** Broadcasts to the primary and every worker, this one too. Otherwise as six_member_send. */
SIX_API six_status six_member_broadcast(six_member *member, const char *name,
                                        const six_value *message);

/** Returns 1 from its "stopping" on, for code that may start too late to hear that, and else 0. */
SIX_API int32_t six_member_is_stopping(six_member *member);

/** Tells the primary that this worker is ready. */
SIX_API six_status six_member_ready(six_member *member);

/** Asks the primary for six_worker_withdraw. */
SIX_API six_status six_member_withdraw(six_member *member, bool replace);

/**
 * Sends systemd a state such as "READY=1", for a service that is no cluster.
 *
 * Returns 1 if it was sent, and 0 if NOTIFY_SOCKET is not set. Thread: any.
 */
SIX_API int32_t six_systemd_notify(const char *state);

SIX_END

#endif
