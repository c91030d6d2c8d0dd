/* One turn of the loop: its six phases, and how long its poll may wait. */
#include "loop/handle.h"
#include "loop/io.h"

enum { READY_PER_TURN = 128, EMPTY_POLLS = 16, SPIN_NS = 5000 };

typedef enum {
    STEP_TIMERS,
    STEP_PENDING,
    STEP_PREPARE,
    STEP_FLUSH_BEFORE_POLL,
    STEP_POLL,
    STEP_READY,
    STEP_POSTS,
    STEP_FLUSH_AFTER_POLL,
    STEP_CHECK,
    STEP_CLOSE,
    STEP_LAST_FLUSH,
    STEP_COUNT
} turn_step;

static const uint8_t phases[STEP_COUNT] = {SIX_PHASE_TIMERS, SIX_PHASE_PENDING, SIX_PHASE_PREPARE,
                                           SIX_PHASE_POLL,   SIX_PHASE_POLL,    SIX_PHASE_POLL,
                                           SIX_PHASE_POLL,   SIX_PHASE_POLL,    SIX_PHASE_CHECK,
                                           SIX_PHASE_CLOSE,  SIX_PHASE_CLOSE};

static void set_phase(six_loop *loop, int phase) {
    atomic_store_explicit(&loop->phase, phase, memory_order_relaxed);
}

/* Marks the time in which the loop has nothing to do: inside a poll that may block, or not run. */
static void set_waiting(six_loop *loop, bool waiting) {
    sx_loop_beat(loop);
    atomic_store_explicit(&loop->waiting, waiting, memory_order_relaxed);
    if (loop->monitors && waiting) {
        loop->idle_since = six_now();
    } else if (loop->monitors) {
        loop->idle += six_now() - loop->idle_since;
    }
}

static inline void run_first(sx_link *list) {
    sx_task *task = SX_CONTAINER(sx_list_pop(list), sx_task, link);
    task->run(task);
}

static inline void run_queue(six_loop *loop, sx_link *queue) {
    if (!loop->interrupted) {
        sx_list_splice(&loop->batch, queue);
    }
    while (!sx_list_empty(&loop->batch) && !loop->failed) {
        run_first(&loop->batch);
    }
}

/* What a poll has found is spread over turns, so that each few requests are answered while they are
 * in the cache, in whichever phase or on whichever thread that happens. */
static void run_ready(six_loop *loop, bool may_block) {
    if (!loop->interrupted && sx_list_empty(&loop->backlog)) {
        sx_list_splice(&loop->backlog, &loop->ready);
    }
    for (int left = READY_PER_TURN; left && !sx_list_empty(&loop->backlog) && !loop->failed;
         left--) {
        run_first(&loop->backlog);
        if (loop->read_enough || (!may_block && atomic_load(&loop->stopping))) {
            loop->read_enough = false;
            break;
        }
    }
}

static void run_timers(six_loop *loop) {
    if (!loop->timers.first) {
        return;
    }
    if (!loop->interrupted) {
        loop->newest_timer = loop->timers.sequence;
    }
    uint64_t now = loop->now = six_now();
    while (loop->timers.first && !loop->failed) {
        sx_timer *timer = loop->timers.first;
        if (timer->deadline > now || timer->sequence > loop->newest_timer) {
            break;
        }
        sx_heap_remove(&loop->timers, timer);
        timer->fire(timer);
    }
}

static bool has_work_now(const six_loop *loop) {
    return loop->urgent || sx_bytes_size(&loop->ticks) || !sx_list_empty(&loop->pending) ||
           !sx_list_empty(&loop->ready) || !sx_list_empty(&loop->flush) ||
           !sx_list_empty(&loop->closing) || !sx_list_empty(&loop->batch) ||
           !sx_list_empty(&loop->backlog) || atomic_load(&loop->posts_waiting);
}

bool sx_loop_alive(const six_loop *loop) { return loop->alive || has_work_now(loop); }

/* Returns the nanoseconds until the first timer, or -1 without one. */
static int64_t time_to_first_timer(const six_loop *loop) {
    if (!loop->timers.first) {
        return -1;
    }
    uint64_t now = six_now();
    uint64_t deadline = loop->timers.first->deadline;
    if (deadline <= now) {
        return 0;
    }
    return deadline - now > INT64_MAX ? INT64_MAX : (int64_t)(deadline - now);
}

static void end_poll(uv_timer_t *bound) {
    six_loop *loop = SX_CONTAINER(bound, six_loop, poll_bound);
    loop->bound_deadline = 0;
    /* libuv 1.44 runs a due timer before its poll, which would then have no bound. */
    uv_stop(&loop->uv);
}

/* Makes the poll end by the first deadline. Returns false if that has passed already. */
static bool bound_poll(six_loop *loop) {
    const sx_timer *first = loop->timers.first;
    if (!first) {
        loop->bound_deadline = 0;
        uv_timer_stop(&loop->poll_bound);
        return true;
    }
    if (first->deadline != loop->bound_deadline) {
        int64_t wait = time_to_first_timer(loop);
        if (wait == 0) {
            return false;
        }
        loop->bound_deadline = first->deadline;
        uv_update_time(&loop->uv);
        uv_timer_start(&loop->poll_bound, end_poll,
                       ((uint64_t)wait + SX_MILLISECOND - 1) / SX_MILLISECOND, 0);
    }
    return true;
}

/* In a long chain of tiny callbacks, a poll that finds nothing costs more than the rest of a turn.
 */
static bool may_skip_poll(six_loop *loop) {
    if (loop->empty_polls < EMPTY_POLLS || loop->poll_is_stale) {
        return false;
    }
    loop->now = six_now();
    return loop->now - loop->polled < SPIN_NS;
}

static void note_poll(six_loop *loop, bool was_empty) {
    loop->polled = loop->now = six_now();
    loop->empty_polls = was_empty ? loop->empty_polls + (loop->empty_polls < EMPTY_POLLS) : 0;
}

static void poll_once(six_loop *loop, bool may_block) {
    /* A loop that is closing waits for its handles, whatever else it was told. */
    bool stopping = atomic_load(&loop->stopping) && sx_is_open(loop);
    may_block = may_block && loop->alive && !stopping && !has_work_now(loop) && bound_poll(loop);
    six_value argument = sx_bool(may_block);
    if (loop->before_poll) {
        loop->before_poll(loop->after_poll.user, &argument, 1);
    }
    if (may_block) {
        set_waiting(loop, true);
        sx_io_poll(loop, UV_RUN_ONCE);
        set_waiting(loop, false);
        note_poll(loop, false);
    } else if (!sx_list_empty(&loop->backlog)) {
        loop->now = six_now();
    } else if (!may_skip_poll(loop)) {
        sx_io_poll(loop, UV_RUN_NOWAIT);
        note_poll(loop, sx_list_empty(&loop->ready));
    }
    if (loop->after_poll.function) {
        sx_loop_call(loop, &loop->after_poll, &argument, 1);
    }
}

/* Forced inline, so that each step of the unrolled turn is only its own few tests. */
#define ALWAYS_INLINE __attribute__((always_inline)) static inline

ALWAYS_INLINE void run_step(six_loop *loop, turn_step step, bool may_block) {
    switch (step) {
    case STEP_TIMERS:
        run_timers(loop);
        break;
    case STEP_PENDING:
        run_queue(loop, &loop->pending);
        break;
    case STEP_PREPARE:
        run_queue(loop, &loop->prepare);
        break;
    case STEP_POLL:
        if (!loop->interrupted) {
            poll_once(loop, may_block);
        }
        break;
    case STEP_READY:
        run_ready(loop, may_block);
        break;
    case STEP_POSTS:
        sx_posts_run(loop);
        break;
    case STEP_CHECK:
        run_queue(loop, &loop->immediates);
        break;
    case STEP_CLOSE:
        sx_handles_run_close_phase(loop);
        break;
    default:
        run_queue(loop, &loop->flush);
    }
}

/* Returns false if a failure cut the step short. The next turn then begins with what is left of it,
 * and with nothing that was queued since, so a callback that always fails starves no other. */
ALWAYS_INLINE bool take_step(six_loop *loop, turn_step step, bool may_block) {
    set_phase(loop, phases[step]);
    run_step(loop, step, may_block);
    /* A release function may have queued ticks too. */
    if (sx_bytes_size(&loop->ticks)) {
        sx_loop_settle(loop);
    }
    loop->interrupted = loop->failed;
    loop->step = loop->failed ? step : STEP_TIMERS;
    return !loop->failed;
}

void sx_loop_turn(six_loop *loop, bool may_block) {
    turn_step first = loop->step;
#pragma GCC unroll 16
    for (turn_step step = STEP_TIMERS; step < STEP_COUNT; step++) {
        if (step >= first && !take_step(loop, step, may_block)) {
            return;
        }
    }
}

typedef enum { RUN_ALL, RUN_ONCE, RUN_NOWAIT } run_mode;

static void run_turns(six_loop *loop, run_mode mode) {
    sx_loop_settle(loop);
    if (loop->failed) {
        return;
    }
    if (mode == RUN_ALL) {
        while (sx_loop_alive(loop) && sx_is_open(loop)) {
            sx_loop_turn(loop, true);
            if (loop->failed || atomic_load(&loop->stopping)) {
                break;
            }
        }
        return;
    }
    sx_loop_turn(loop, mode == RUN_ONCE);
    if (mode == RUN_ONCE && !loop->failed && take_step(loop, STEP_TIMERS, false)) {
        /* The timer that the poll waited for belongs to this call, and so does what it wrote. */
        take_step(loop, STEP_LAST_FLUSH, false);
    }
}

static int32_t run(six_loop *loop, run_mode mode) {
    SX_ENTER(loop, &sx_loop_class);
    if (loop->home.depth) {
        return SIX_EBUSY;
    }
    sx_pin(&loop->object);
    loop->home.depth++;
    loop->running = true;
    loop->empty_polls = 0;
    if (loop->failure) {
        six_object_release(loop->failure);
        loop->failure = NULL;
    }
    if (loop->parts[SX_PART_HEALTH]) {
        sx_watchdog_follow(loop);
    }
    set_waiting(loop, false);
    run_turns(loop, mode);
    set_waiting(loop, true);
    loop->running = false;
    loop->home.depth--;
    set_phase(loop, SIX_PHASE_NONE);
    int32_t result = mode != RUN_ALL && sx_is_open(loop) && sx_loop_alive(loop);
    if (sx_loop_forked(loop)) {
        return SIX_EFORKED;
    }
    if (loop->failed) {
        result = six_error_status(loop->failure);
        loop->failed = false;
    }
    if (atomic_load(&loop->stopping)) {
        atomic_store(&loop->stopping, false);
    }
    if (!sx_is_open(loop)) {
        sx_loop_shut_down(loop);
    }
    sx_unpin(&loop->object);
    return result;
}

six_status six_loop_run(six_loop *loop) { return run(loop, RUN_ALL); }

int32_t six_loop_run_once(six_loop *loop) { return run(loop, RUN_ONCE); }

int32_t six_loop_run_nowait(six_loop *loop) { return run(loop, RUN_NOWAIT); }

six_status six_loop_timeout(six_loop *loop, int64_t *out_ns) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out_ns) {
        return SIX_EINVAL;
    }
    bool now = has_work_now(loop) || loop->poll_is_stale || atomic_load(&loop->stopping);
    *out_ns = now ? 0 : time_to_first_timer(loop);
    return SIX_OK;
}
