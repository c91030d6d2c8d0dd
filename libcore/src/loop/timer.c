/* Scheduled callbacks: timeouts, intervals, immediates and the prepare phase's queue. */
#include "loop/loop.h"

#include <sixphase/timer.h>
#include <stdlib.h>

typedef enum { TIMEOUT, DEADLINE, INTERVAL, IMMEDIATE, PREPARE, SPLIT } schedule_kind;

typedef struct {
    union {
        sx_timer timer;
        sx_task task;
    };
    sx_callback callback;
    six_loop *loop;
    /* 0 once cancelled. */
    six_timer id;
    uint64_t delay;
    uint8_t kind;
    bool referenced;
    bool running;
} scheduled;

static bool is_timed(const scheduled *entry) { return entry->kind <= INTERVAL; }

static void set_referenced(scheduled *entry, bool referenced) {
    if (entry->referenced != referenced) {
        entry->referenced = referenced;
        size_t *count = is_timed(entry) ? &entry->loop->alive : &entry->loop->urgent;
        *count = referenced ? *count + 1 : *count - 1;
    }
}

static void cancel(scheduled *entry) {
    if (entry->id) {
        sx_slots_remove(&entry->loop->scheduled, entry->id);
        entry->id = 0;
        set_referenced(entry, false);
        if (is_timed(entry)) {
            sx_timer_stop(entry->loop, &entry->timer);
        } else {
            sx_unlink(&entry->task.link);
        }
    }
    if (!entry->running) {
        sx_callback callback = entry->callback;
        free(entry);
        sx_callback_release(&callback);
    }
}

static void call(scheduled *entry) {
    entry->running = true;
    sx_loop_call(entry->loop, &entry->callback, NULL, 0);
    entry->running = false;
    if (!is_timed(entry) || !sx_timer_queued(&entry->timer)) {
        cancel(entry);
    }
}

static void arm(scheduled *entry) {
    uint64_t from = entry->kind == DEADLINE ? 0 : six_now();
    sx_timer_set(entry->loop, &entry->timer, sx_after(from, entry->delay));
}

static void fire(sx_timer *timer) {
    scheduled *entry = SX_CONTAINER(timer, scheduled, timer);
    if (entry->kind == INTERVAL) {
        arm(entry);
    }
    call(entry);
}

static void run(sx_task *task) { call(SX_CONTAINER(task, scheduled, task)); }

/* One slice of a split computation, called as a whole so that ticks cannot stretch it. */
static six_status call_steps(uintptr_t user, const six_value *args, size_t count) {
    scheduled *entry = (scheduled *)user;
    uint64_t deadline = sx_after(six_now(), entry->delay);
    six_status status;
    do {
        status = entry->callback.function(entry->callback.user, args, count);
    } while (status == SIX_OK && entry->id && six_now() < deadline);
    if (status != SIX_OK && !sx_loop_forked(entry->loop)) {
        cancel(entry);
    }
    return status;
}

static void run_slice(sx_task *task) {
    scheduled *entry = SX_CONTAINER(task, scheduled, task);
    entry->running = true;
    sx_loop_call(entry->loop, &(sx_callback){call_steps, (uintptr_t)entry, NULL}, NULL, 0);
    entry->running = false;
    if (entry->id) {
        sx_list_append(&entry->loop->immediates, &task->link);
    } else {
        cancel(entry);
    }
}

static six_status schedule(six_loop *loop, schedule_kind kind, uint64_t delay, sx_callback callback,
                           six_timer *out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!callback.function) {
        return SIX_EINVAL;
    }
    scheduled *entry = malloc(sizeof *entry);
    six_timer id = entry ? sx_slots_add(&loop->scheduled, entry) : 0;
    if (!id) {
        free(entry);
        return SIX_ENOMEM;
    }
    *entry = (scheduled){.timer.fire = fire,
                         .callback = callback,
                         .loop = loop,
                         .id = id,
                         .delay = delay,
                         .kind = (uint8_t)kind};
    set_referenced(entry, true);
    if (is_timed(entry)) {
        arm(entry);
    } else {
        entry->task.run = kind == SPLIT ? run_slice : run;
        sx_list_append(kind == PREPARE ? &loop->prepare : &loop->immediates, &entry->task.link);
    }
    if (out) {
        *out = id;
    }
    return SIX_OK;
}

six_status six_timer_start(six_loop *loop, uint64_t delay_ns, six_callback callback, uintptr_t user,
                           six_release release, six_timer *out) {
    return schedule(loop, TIMEOUT, delay_ns, (sx_callback){callback, user, release}, out);
}

six_status six_timer_start_at(six_loop *loop, uint64_t deadline_ns, six_callback callback,
                              uintptr_t user, six_release release, six_timer *out) {
    return schedule(loop, DEADLINE, deadline_ns, (sx_callback){callback, user, release}, out);
}

six_status six_interval_start(six_loop *loop, uint64_t period_ns, six_callback callback,
                              uintptr_t user, six_release release, six_timer *out) {
    return schedule(loop, INTERVAL, period_ns, (sx_callback){callback, user, release}, out);
}

six_status six_immediate_start(six_loop *loop, six_callback callback, uintptr_t user,
                               six_release release, six_timer *out) {
    return schedule(loop, IMMEDIATE, 0, (sx_callback){callback, user, release}, out);
}

six_status six_prepare_start(six_loop *loop, six_callback callback, uintptr_t user,
                             six_release release, six_timer *out) {
    return schedule(loop, PREPARE, 0, (sx_callback){callback, user, release}, out);
}

six_status six_split_start(six_loop *loop, uint64_t slice_ns, six_callback step, uintptr_t user,
                           six_release release, six_timer *out) {
    return schedule(loop, SPLIT, slice_ns, (sx_callback){step, user, release}, out);
}

#define ENTER_SCHEDULED(loop, id) \
    SX_ENTER_EVEN_CLOSED(loop, &sx_loop_class); \
    scheduled *entry = sx_slots_get(&(loop)->scheduled, id); \
    if (!entry) \
    return SIX_ESTALE

six_status six_timer_cancel(six_loop *loop, six_timer timer) {
    ENTER_SCHEDULED(loop, timer);
    cancel(entry);
    return SIX_OK;
}

six_status six_timer_refresh(six_loop *loop, six_timer timer) {
    ENTER_SCHEDULED(loop, timer);
    if (entry->kind != TIMEOUT && entry->kind != INTERVAL) {
        return SIX_EINVAL;
    }
    arm(entry);
    return SIX_OK;
}

six_status six_timer_set_ref(six_loop *loop, six_timer timer, bool referenced) {
    ENTER_SCHEDULED(loop, timer);
    set_referenced(entry, referenced);
    return SIX_OK;
}

int32_t six_timer_has_ref(six_loop *loop, six_timer timer) {
    ENTER_SCHEDULED(loop, timer);
    return entry->referenced;
}

void sx_scheduled_cancel_all(six_loop *loop) {
    for (uint32_t i = 0; i < loop->scheduled.capacity; i++) {
        if (loop->scheduled.slots[i].item) {
            cancel(loop->scheduled.slots[i].item);
        }
    }
}
