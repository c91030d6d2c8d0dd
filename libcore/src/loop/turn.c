/* One turn of the loop: its six phases, and how long its poll may wait. */
#include "loop/handle.h"

static void run_queue(six_loop *loop, sx_link *queue) {
    if (sx_list_empty(queue)) {
        return;
    }
    sx_link batch;
    sx_link_init(&batch);
    sx_list_splice(&batch, queue);
    while (!sx_list_empty(&batch) && !loop->failed) {
        sx_task *task = SX_CONTAINER(sx_list_pop(&batch), sx_task, link);
        task->run(task);
    }
    sx_list_splice(queue->next, &batch);
}

static void run_timers(six_loop *loop) {
    if (!loop->timers.first) {
        return;
    }
    uint64_t now = loop->now = six_now();
    uint64_t newest = loop->timers.sequence;
    sx_timer *timer;
    while ((timer = loop->timers.first) && timer->deadline <= now && timer->sequence <= newest &&
           !loop->failed) {
        sx_heap_remove(&loop->timers, timer);
        timer->fire(timer);
    }
}

static bool has_work_now(const six_loop *loop) {
    return loop->urgent || sx_bytes_size(&loop->ticks) || !sx_list_empty(&loop->pending) ||
           !sx_list_empty(&loop->ready) || !sx_list_empty(&loop->flush) ||
           !sx_list_empty(&loop->closing) || atomic_load(&loop->posts_waiting);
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

static void poll_once(six_loop *loop, bool may_block) {
    /* A loop that is closing waits for its handles, whatever else it was told. */
    bool stopping = atomic_load(&loop->stopping) && sx_is_open(loop);
    may_block = may_block && loop->alive && !stopping && !has_work_now(loop) && bound_poll(loop);
    six_value argument = sx_bool(may_block);
    if (loop->before_poll) {
        loop->before_poll(loop->after_poll.user, &argument, 1);
    }
    loop->poll_is_stale = false;
    uv_run(&loop->uv, may_block ? UV_RUN_ONCE : UV_RUN_NOWAIT);
    loop->now = six_now();
    if (loop->after_poll.function) {
        sx_loop_call(loop, &loop->after_poll, &argument, 1);
    }
}

static void run_poll(six_loop *loop, bool may_block) {
    run_queue(loop, &loop->flush);
    if (loop->failed) {
        return;
    }
    poll_once(loop, may_block);
    run_queue(loop, &loop->ready);
    sx_posts_run(loop);
    run_queue(loop, &loop->flush);
}

static void run_phase(six_loop *loop, bool may_block) {
    switch (loop->phase) {
    case SIX_PHASE_TIMERS:
        run_timers(loop);
        break;
    case SIX_PHASE_PENDING:
        run_queue(loop, &loop->pending);
        break;
    case SIX_PHASE_PREPARE:
        run_queue(loop, &loop->prepare);
        break;
    case SIX_PHASE_POLL:
        run_poll(loop, may_block);
        break;
    case SIX_PHASE_CHECK:
        run_queue(loop, &loop->immediates);
        break;
    default:
        sx_handles_run_close_phase(loop);
        run_queue(loop, &loop->flush);
    }
    /* A release function may have queued ticks too. */
    if (sx_bytes_size(&loop->ticks)) {
        sx_loop_settle(loop);
    }
}

void sx_loop_turn(six_loop *loop, bool may_block) {
    for (loop->phase = loop->resume_phase; loop->phase <= SIX_PHASE_CLOSE; loop->phase++) {
        run_phase(loop, may_block);
        if (loop->failed) {
            loop->resume_phase = loop->phase;
            return;
        }
    }
    loop->resume_phase = SIX_PHASE_TIMERS;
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
    if (mode == RUN_ONCE && !loop->failed) {
        /* The timer that the poll waited for belongs to this call. */
        loop->phase = SIX_PHASE_TIMERS;
        run_timers(loop);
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
    run_turns(loop, mode);
    loop->running = false;
    loop->home.depth--;
    loop->phase = SIX_PHASE_NONE;
    int32_t result = mode != RUN_ALL && sx_is_open(loop) && sx_loop_alive(loop);
    if (sx_claim_holder(&loop->home) == SX_CLAIM_FORKED) {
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
