/* The pool's threads, and the lanes that they take jobs from. */
#include "pool/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

enum { LANES = SIX_LANE_ALL, DEFAULT_SIZE = 4, MAX_SIZE = 1024, DEFAULT_MAX_QUEUED = 65536 };

/* How long a thread beyond the pool's size waits for another job before it ends. */
#define SPARE_THREAD_LIFE SX_SECOND

typedef struct {
    sx_link jobs;
    /* Indexed by the SIX_POOL metrics. */
    uint64_t metrics[SIX_POOL_THREADS];
} lane;

struct six_pool {
    sx_object object;
    /* Reads 0 in a forked child, which has none of the threads. */
    _Atomic uintptr_t *alive;
    uv_mutex_t lock;
    uv_cond_t has_work;
    uv_cond_t has_no_threads;
    lane lanes[LANES];
    uint32_t size;
    uint32_t max_queued;
    uint32_t running;
    /* Each thread is running a job, is `idle`, or is `looking`: about to look at the lanes. */
    uint32_t threads;
    uint32_t idle;
    uint32_t looking;
    /* Signals that no idle thread has answered yet. Each counts as a thread that is looking. */
    uint32_t calls;
    bool stopping;
    /* The last thread to end. The next to end joins it, or else whoever frees the pool. */
    bool has_ended;
    uv_thread_t ended;
    /* The signal mask of the thread that made the pool. */
    sigset_t host_mask;
};

/* Returns the lane whose first job should start now, if any. */
static lane *next_lane(six_pool *pool) {
    lane *best = NULL;
    uint64_t fewest = pool->running < pool->size ? UINT64_MAX : 0;
    uint64_t oldest = UINT64_MAX;
    for (lane *each = pool->lanes; each < pool->lanes + LANES; each++) {
        if (sx_list_empty(&each->jobs)) {
            continue;
        }
        uint64_t running = each->metrics[SIX_POOL_RUNNING];
        uint64_t since = SX_CONTAINER(each->jobs.next, sx_job, task.link)->queued_at;
        if (running < fewest || (running == fewest && since < oldest)) {
            best = each;
            fewest = running;
            oldest = since;
        }
    }
    return best;
}

static sx_job *take_job(six_pool *pool) {
    lane *from = next_lane(pool);
    if (!from) {
        return NULL;
    }
    sx_job *job = SX_CONTAINER(sx_list_pop(&from->jobs), sx_job, task.link);
    job->queued = false;
    uint64_t wait = six_now() - job->queued_at;
    from->metrics[SIX_POOL_QUEUED]--;
    from->metrics[SIX_POOL_RUNNING]++;
    from->metrics[SIX_POOL_TOTAL_WAIT_NS] += wait;
    if (wait > from->metrics[SIX_POOL_LONGEST_WAIT_NS]) {
        from->metrics[SIX_POOL_LONGEST_WAIT_NS] = wait;
    }
    pool->running++;
    return job;
}

/* Pool threads take none of the host's signals, and survive those that a failed write raises. */
static void block_signals(sigset_t *before) {
    static const int faults[] = {SIGSEGV, SIGBUS,  SIGFPE, SIGILL,
                                 SIGABRT, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < SX_COUNT(faults); i++) {
        sigdelset(&blocked, faults[i]);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, before);
}

/* A user's function gets the host's mask, since any program that it starts inherits it. */
static void unblock_signals(const six_pool *pool) {
    sigset_t raised;
    sigemptyset(&raised);
    sigaddset(&raised, SIGPIPE);
    sigaddset(&raised, SIGXFSZ);
    while (sigtimedwait(&raised, NULL, &(struct timespec){0, 0}) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &pool->host_mask, NULL);
}

static void serve(void *argument);

static bool start_thread(six_pool *pool) {
    sigset_t before;
    uv_thread_t thread;
    block_signals(&before);
    bool started = uv_thread_create(&thread, serve, pool) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pool->threads += started;
    pool->looking += started;
    return started;
}

/* Unlocks, having made sure that a thread is on its way if a job can start. That thread does the
 * same once it has its job, so a burst wakes only as many threads as it turns out to need. */
static void staff_and_unlock(six_pool *pool) {
    bool call = false;
    if (!pool->looking && next_lane(pool)) {
        call = pool->idle > 0;
        if (call) {
            pool->idle--;
            pool->looking++;
            pool->calls++;
        } else {
            /* If this fails, the job waits for one of the threads that exist. */
            start_thread(pool);
        }
    }
    uv_mutex_unlock(&pool->lock);
    if (call) {
        uv_cond_signal(&pool->has_work);
    }
}

/* Idles until the thread is called. Returns false if it should end instead. */
static bool wait_for_call(six_pool *pool) {
    pool->idle++;
    bool expired = false;
    while (!pool->calls) {
        bool spare = pool->threads > pool->size;
        if (pool->stopping || (spare && expired)) {
            pool->idle--;
            return false;
        }
        if (spare) {
            expired = uv_cond_timedwait(&pool->has_work, &pool->lock, SPARE_THREAD_LIFE) != 0;
        } else {
            uv_cond_wait(&pool->has_work, &pool->lock);
        }
    }
    pool->calls--;
    return true;
}

static void end_thread_and_unlock(six_pool *pool) {
    bool has_previous = pool->has_ended;
    uv_thread_t previous = pool->ended;
    pool->has_ended = true;
    pool->ended = uv_thread_self();
    if (--pool->threads == 0) {
        uv_cond_signal(&pool->has_no_threads);
    }
    uv_mutex_unlock(&pool->lock);
    if (has_previous) {
        uv_thread_join(&previous);
    }
}

/* Runs `job` and those that follow it. It begins and ends with the lock held. */
static void run_jobs(six_pool *pool, sx_job *job, bool *has_host_mask) {
    staff_and_unlock(pool);
    while (job) {
        if (*has_host_mask != (job->lane == SIX_LANE_USER)) {
            *has_host_mask = !*has_host_mask;
            *has_host_mask ? unblock_signals(pool) : block_signals(NULL);
        }
        job->status = job->work(job);
        uv_mutex_lock(&pool->lock);
        pool->lanes[job->lane].metrics[SIX_POOL_RUNNING]--;
        pool->lanes[job->lane].metrics[SIX_POOL_COMPLETED]++;
        pool->running--;
        sx_job *next = take_job(pool);
        pool->looking += !next;
        staff_and_unlock(pool);
        sx_loop_post(job->loop, &job->task);
        job = next;
    }
    uv_mutex_lock(&pool->lock);
}

static void serve(void *argument) {
    six_pool *pool = argument;
    bool has_host_mask = false;
    pthread_setname_np(pthread_self(), "sixphase-pool");
    uv_mutex_lock(&pool->lock);
    for (;;) {
        pool->looking--;
        sx_job *job = take_job(pool);
        if (job) {
            run_jobs(pool, job, &has_host_mask);
        } else if (!wait_for_call(pool)) {
            break;
        }
    }
    end_thread_and_unlock(pool);
}

six_status sx_pool_add(six_pool *pool, sx_job *job, bool bounded) {
    lane *to = &pool->lanes[job->lane];
    six_status status = SIX_OK;
    job->queued_at = six_now();
    uv_mutex_lock(&pool->lock);
    if (bounded && to->metrics[SIX_POOL_QUEUED] >= pool->max_queued) {
        to->metrics[SIX_POOL_REFUSED]++;
        status = SIX_ELIMIT;
    } else if (!pool->threads && !start_thread(pool)) {
        status = SIX_EAGAIN;
    } else {
        job->queued = true;
        sx_list_append(&to->jobs, &job->task.link);
        to->metrics[SIX_POOL_QUEUED]++;
    }
    uv_mutex_unlock(&pool->lock);
    return status;
}

void sx_pool_wake(six_pool *pool) {
    uv_mutex_lock(&pool->lock);
    staff_and_unlock(pool);
}

bool sx_pool_withdraw(six_pool *pool, sx_job *job) {
    uv_mutex_lock(&pool->lock);
    bool queued = job->queued;
    if (queued) {
        job->queued = false;
        sx_unlink(&job->task.link);
        pool->lanes[job->lane].metrics[SIX_POOL_QUEUED]--;
    }
    uv_mutex_unlock(&pool->lock);
    return queued;
}

/* Each loop keeps its pool until its jobs have finished, so this waits for no job. */
static void destroy_pool(sx_object *object) {
    six_pool *pool = (six_pool *)object;
    if (atomic_load(pool->alive)) {
        uv_mutex_lock(&pool->lock);
        pool->stopping = true;
        uv_cond_broadcast(&pool->has_work);
        while (pool->threads) {
            uv_cond_wait(&pool->has_no_threads, &pool->lock);
        }
        uv_mutex_unlock(&pool->lock);
        if (pool->has_ended) {
            uv_thread_join(&pool->ended);
        }
        uv_cond_destroy(&pool->has_work);
        uv_cond_destroy(&pool->has_no_threads);
        uv_mutex_destroy(&pool->lock);
    }
    sx_fork_word_free(pool->alive);
    free(pool);
}

static const sx_class pool_class = {.name = "pool", .destroy = destroy_pool};

six_status sx_pool_check(const six_pool *pool) {
    if (!sx_is(pool, &pool_class)) {
        return SIX_EINVAL;
    }
    return atomic_load(pool->alive) ? SIX_OK : SIX_EFORKED;
}

static uint32_t default_size(void) {
    const char *text = getenv("UV_THREADPOOL_SIZE");
    char *end = NULL;
    long size = text ? strtol(text, &end, 10) : 0;
    if (!text || end == text || *end) {
        return DEFAULT_SIZE;
    }
    return size < 1 ? 1 : size > MAX_SIZE ? MAX_SIZE : (uint32_t)size;
}

six_status six_pool_new(six_pool **out) {
    if (!out) {
        return SIX_EINVAL;
    }
    six_pool *pool = calloc(1, sizeof *pool);
    _Atomic uintptr_t *alive = pool ? sx_fork_word_new() : NULL;
    if (!alive) {
        free(pool);
        return SIX_ENOMEM;
    }
    sx_object_init(&pool->object, &pool_class, NULL);
    atomic_store(alive, 1);
    pool->alive = alive;
    pool->size = default_size();
    pool->max_queued = DEFAULT_MAX_QUEUED;
    pthread_sigmask(SIG_BLOCK, NULL, &pool->host_mask);
    uv_mutex_init(&pool->lock);
    uv_cond_init(&pool->has_work);
    uv_cond_init(&pool->has_no_threads);
    for (int i = 0; i < LANES; i++) {
        sx_link_init(&pool->lanes[i].jobs);
    }
    *out = pool;
    return SIX_OK;
}

static uint32_t *find_setting(six_pool *pool, int32_t setting) {
    return setting == SIX_POOL_SIZE         ? &pool->size
           : setting == SIX_POOL_MAX_QUEUED ? &pool->max_queued
                                            : NULL;
}

six_status six_pool_set(six_pool *pool, int32_t setting, uint64_t value) {
    SX_TRY(sx_pool_check(pool));
    uint32_t *place = find_setting(pool, setting);
    if (!place) {
        return SIX_EINVAL;
    }
    if (value < 1 || value > (setting == SIX_POOL_SIZE ? MAX_SIZE : INT32_MAX)) {
        return SIX_ERANGE;
    }
    uv_mutex_lock(&pool->lock);
    *place = (uint32_t)value;
    /* Idle threads find out whether they are spare now. */
    uv_cond_broadcast(&pool->has_work);
    staff_and_unlock(pool);
    return SIX_OK;
}

int64_t six_pool_get(six_pool *pool, int32_t setting) {
    SX_TRY(sx_pool_check(pool));
    const uint32_t *place = find_setting(pool, setting);
    uv_mutex_lock(&pool->lock);
    int64_t value = place ? (int64_t)*place : SIX_EINVAL;
    uv_mutex_unlock(&pool->lock);
    return value;
}

static uint64_t measure(const six_pool *pool, int32_t which, int32_t metric) {
    uint64_t result = 0;
    for (int i = 0; i < LANES; i++) {
        uint64_t value = which == i || which == SIX_LANE_ALL ? pool->lanes[i].metrics[metric] : 0;
        if (metric != SIX_POOL_LONGEST_WAIT_NS) {
            result += value;
        } else if (value > result) {
            result = value;
        }
    }
    return result;
}

int64_t six_pool_metric(six_pool *pool, int32_t which, int32_t metric) {
    SX_TRY(sx_pool_check(pool));
    if (which < 0 || which > SIX_LANE_ALL || metric < SIX_POOL_QUEUED ||
        metric > SIX_POOL_THREADS) {
        return SIX_EINVAL;
    }
    uv_mutex_lock(&pool->lock);
    uint64_t value = metric == SIX_POOL_THREADS ? pool->threads : measure(pool, which, metric);
    uv_mutex_unlock(&pool->lock);
    return (int64_t)(value & INT64_MAX);
}
