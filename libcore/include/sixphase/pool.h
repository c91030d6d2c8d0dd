/* The thread pool, and what all jobs have in common. */
#ifndef SIXPHASE_POOL_H
#define SIXPHASE_POOL_H

#include <sixphase/loop.h>

SIX_BEGIN

/**
 * An operation in progress, here and in fs.h, crypto.h, zlib.h and dns.h.
 *
 * Every function that starts one ends with (`done`, `user`, `release`, `out`), and:
 *
 * - If it succeeds, `done` runs exactly once, in a later poll phase, with two arguments: an error
 *   or null, and the result or null. Then `release` runs. If it fails, neither runs.
 * - `out` gets the id for six_job_cancel. It may be null.
 * - Inputs are copied, except `data` when `lent` is true: those bytes must stay valid and unchanged
 *   until `release` runs.
 * - A result of bytes has an `owner`, so it can be kept without a copy.
 * - The job keeps its loop running. Closing the loop cancels it, and waits if it has started.
 *
 * Thread: the loop's. Errors: SIX_ELIMIT if the lane's queue is full, SIX_EAGAIN if the system
 * gives the pool no thread.
 */
typedef uint64_t six_job;

/**
 * Asks a job to stop. It still completes: with SIX_ECANCELED, unless it gets to its end first.
 *
 * Returns 1 if the job had not started and now never will, or else 0.
 *
 * Thread: the loop's. Errors: SIX_ESTALE once its `done` has been called.
 */
SIX_API int32_t six_job_cancel(six_loop *loop, six_job job);

/** Threads that run jobs for one loop or several. They start on demand. */
typedef struct six_pool six_pool;

/**
 * Each kind of job has a queue of its own. A free thread serves the lane with the fewest running
 * jobs, and a lane with none running gets a thread even if the pool is at its size.
 */
enum {
    SIX_LANE_FILE = 0,
    SIX_LANE_CPU = 1,
    SIX_LANE_LOOKUP = 2,
    SIX_LANE_USER = 3,
    /** For six_pool_metric: the four together. */
    SIX_LANE_ALL = 4
};

/** Settings for six_pool_set and six_pool_get. */
enum {
    /** Jobs that run at once, from 1 to 1,024: $UV_THREADPOOL_SIZE, or 4. */
    SIX_POOL_SIZE = 1,
    /** Jobs that may wait in each lane, from 1 to 2^31 - 1: 65,536. */
    SIX_POOL_MAX_QUEUED = 2
};

/** What six_pool_metric gives. Times are nanoseconds from being queued to being started. */
enum {
    SIX_POOL_QUEUED = 1,
    SIX_POOL_RUNNING = 2,
    SIX_POOL_COMPLETED = 3,
    /** Jobs that a full queue turned away. */
    SIX_POOL_REFUSED = 4,
    SIX_POOL_TOTAL_WAIT_NS = 5,
    SIX_POOL_LONGEST_WAIT_NS = 6,
    /** The threads that exist. They belong to no lane. */
    SIX_POOL_THREADS = 7
};

/** Makes a pool. Its threads end with its last reference. Thread: any. */
SIX_API six_status six_pool_new(six_pool **out);

/** Changes a setting, also while jobs run. Thread: any. Errors: SIX_ERANGE. */
SIX_API six_status six_pool_set(six_pool *pool, int32_t setting, uint64_t value);

/** Returns a setting. Thread: any. */
SIX_API int64_t six_pool_get(six_pool *pool, int32_t setting);

/** Returns a metric of one lane, or of all. Thread: any. */
SIX_API int64_t six_pool_metric(six_pool *pool, int32_t lane, int32_t metric);

/** Gives a new reference to a loop's pool, at first one of its own. Thread: the loop's. */
SIX_API six_status six_loop_pool(six_loop *loop, six_pool **out);

/** Makes a loop use `pool`. Thread: the loop's. Errors: SIX_EBUSY while the loop has jobs. */
SIX_API six_status six_loop_set_pool(six_loop *loop, six_pool *pool);

/** What a six_work is given to ask six_work_is_cancelled with. It is valid until that returns. */
typedef struct six_work_context six_work_context;

/**
 * A function for a pool thread, where it may block. It must not unwind.
 *
 * It returns SIX_OK or a negative code, and may store a number in `result`. All that it writes is
 * visible to `done`, so a larger result can travel in what `user` points to.
 */
typedef six_status (*six_work)(uintptr_t user, const six_work_context *context, int64_t *result);

/** Starts a job that runs `work` in the user lane, at most once. Result: integer. */
SIX_API six_status six_pool_submit(six_loop *loop, six_work work, six_callback done, uintptr_t user,
                                   six_release release, six_job *out);

/** Returns 1 once the job has been asked to stop, else 0. Thread: any. */
SIX_API int32_t six_work_is_cancelled(const six_work_context *context);

SIX_END

#endif
