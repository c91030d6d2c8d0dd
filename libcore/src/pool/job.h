/* Work that a loop hands to its pool. Every job that is adopted finishes exactly once, in the poll
 * phase, also when its loop closes. */
#pragma once

#include "loop/handle.h"

#include <sixphase/pool.h>

typedef struct sx_job sx_job;

typedef enum {
    SX_JOB_IDLE,
    /* Adopted by the loop, and not given to the pool. */
    SX_JOB_HELD,
    SX_JOB_SUBMITTED,
    /* Ended on the loop's side, and waiting for the poll phase. */
    SX_JOB_ENDED
} sx_job_state;

struct sx_job {
    /* Its link is in a lane first, and then in one of the loop's queues. */
    sx_task task;
    sx_link sibling;
    six_loop *loop;
    /* Runs on a pool thread, and returns the job's `status`. */
    six_status (*work)(sx_job *job);
    /* Runs on the loop. The job is idle by then, and may be freed or started again. */
    void (*finish)(sx_job *job);
    six_job id;
    uint64_t queued_at;
    six_status status;
    uint8_t lane;
    uint8_t state;
    /* Whether it is in its lane. The pool's lock guards this. */
    bool queued;
    _Atomic bool cancelled;
};

static inline void sx_job_init(sx_job *job, int lane, six_status (*work)(sx_job *),
                               void (*finish)(sx_job *)) {
    job->lane = (uint8_t)lane;
    job->work = work;
    job->finish = finish;
}

/* Long work asks this between its steps. */
static inline bool sx_job_cancelled(const sx_job *job) {
    return atomic_load_explicit(&job->cancelled, memory_order_relaxed);
}

static inline bool sx_job_busy(const sx_job *job) { return job->state != SX_JOB_IDLE; }

/* Gives an idle job an id, and holds it for sx_job_submit or sx_job_end. */
six_status sx_job_adopt(six_loop *loop, sx_job *job);

/* Undoes sx_job_adopt, so that the job does not finish. */
void sx_job_disown(sx_job *job);

/* Gives a held job to the pool. On failure it stays held. */
six_status sx_job_submit(sx_job *job, bool bounded);

/* Has a held job finish without the pool. */
void sx_job_end(sx_job *job, six_status status);

/* As six_job_cancel. It does nothing to an idle job. */
bool sx_job_cancel(sx_job *job);

/* Starts the next step of a handle's own work, and holds the handle, which `finish` must unhold.
 * A full lane does not refuse it, since a handle has one such job at a time. If it cannot start,
 * the handle fails. */
void sx_job_start_for(sx_handle *handle, sx_job *job);
