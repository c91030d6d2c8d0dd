/* The loop, as the rest of the library uses it.
 *
 * libuv only polls: its callbacks queue tasks, and the loop runs those once libuv has returned. So
 * no user code runs inside libuv, and a run can end between any two tasks and later go on. */
#pragma once

#include "base/bytes.h"
#include "events/events.h"
#include "loop/heap.h"

#include <sixphase/loop.h>
#include <uv.h>

enum { SX_READ_SIZE = 128 * 1024 };

/* Internal work for one of the loop's queues. It is out of the queue by the time that it runs. */
typedef struct sx_task {
    sx_link link;
    void (*run)(struct sx_task *task);
} sx_task;

/* The higher layers that keep state per loop. */
enum {
    SX_PART_POOL,
    SX_PART_RESOLVER,
    SX_PART_CLUSTER,
    SX_PART_HEALTH,
    SX_PART_TICKETS,
    SX_PART_COUNT
};

struct six_loop {
    sx_object object;
    sx_home home;
    /* The clock as of the last poll, for coarse timeouts. */
    uint64_t now;
    /* The same, not counting the polls that `backlog` has put off. */
    uint64_t polled;
    /* How many polls in a row, in this run, did not wait and found nothing. */
    unsigned empty_polls;
    /* How many referenced things are left, and how many of those must not wait for I/O. */
    size_t alive;
    size_t urgent;
    size_t holds;
    /* A watchdog's thread reads these three. `beat` changes whenever a callback ends. */
    _Atomic int phase;
    _Atomic uint32_t beat;
    _Atomic bool waiting;
    /* The step of the turn, and whether a failure cut it short, so that the next run finishes it.
     */
    uint8_t step;
    bool interrupted;
    bool running;
    bool failed;
    /* Whether the rest of `backlog` is to wait for the next turn. */
    bool read_enough;
    /* A change that the kernel only hears of at the next poll. */
    bool poll_is_stale;
    _Atomic bool stopping;
    six_error *failure;

    sx_bytes ticks;
    sx_heap timers;
    sx_slots scheduled;
    /* Queues of tasks. Each is run as a snapshot, so what a task adds waits for the next time. */
    sx_link pending; /* completions, and work put off so as not to run inside a public call */
    sx_link prepare;
    sx_link ready; /* what the poll found */
    sx_link flush; /* corked writes: before and after the poll's callbacks, and at the turn's end */
    sx_link immediates;
    /* The rest of the snapshot that is being run, and the last timer that this phase may fire. */
    sx_link batch;
    sx_link backlog; /* the rest of a snapshot of `ready`, which the next poll waits for */
    uint64_t newest_timer;
    /* The descriptors that the present poll has reported. */
    struct sx_poller *muted;
    /* The tasks of descriptors whose polling starts with the next poll. */
    sx_link tried;
    /* Handles: those that are open or still held, and those for the next close phase. */
    sx_link handles;
    sx_link closing;
    sx_link unclosed; /* those that the loop's own close has yet to reach */

    /* Posts go to `inbox` under the lock, and from there to `posts`. */
    uv_mutex_t inbox_lock;
    sx_link inbox;
    bool inbox_closed;
    _Atomic size_t posts_waiting;
    sx_link posts;

    six_callback before_poll;
    sx_callback after_poll;

    sx_blocks blocks;
    /* SX_READ_SIZE bytes that every read of a poll task shares. */
    char *read_buffer;
    /* The size of the request bodies that HTTP servers are collecting. */
    size_t collected_bytes;
    /* NULL until that layer needs it. The loop never frees these: keep the state in a handle. */
    void *parts[SX_PART_COUNT];

    /* While there are health monitors: the time spent waiting, and when the present wait began. */
    size_t monitors;
    uint64_t idle;
    uint64_t idle_since;

    uint64_t bound_deadline;
    uv_timer_t poll_bound;
    uv_async_t wake;
    uv_loop_t uv;
};

extern const sx_class sx_loop_class;

/* The loop of any object that lives on one. */
static inline six_loop *sx_loop_of(const void *object) {
    return SX_CONTAINER(((const sx_object *)object)->home, six_loop, home);
}

/* Whether a callback has forked and this is the child, which must not touch what the parent uses.
 */
static inline bool sx_loop_forked(const six_loop *loop) {
    return sx_claim_holder(&loop->home) == SX_CLAIM_FORKED;
}

static inline void sx_loop_beat(six_loop *loop) {
    uint32_t beat = atomic_load_explicit(&loop->beat, memory_order_relaxed);
    atomic_store_explicit(&loop->beat, beat + 1, memory_order_relaxed);
}

/* watchdog.c */
void sx_watchdog_label(six_loop *loop, six_slice kind, six_slice name);
void sx_watchdog_follow(six_loop *loop);

/* As six_loop_serving. Without a watchdog it costs one test. */
static inline void sx_loop_serving(six_loop *loop, six_slice kind, six_slice name) {
    if (loop->parts[SX_PART_HEALTH]) {
        sx_watchdog_label(loop, kind, name);
    }
}

static inline void sx_task_init(sx_task *task, void (*run)(sx_task *)) {
    sx_link_init(&task->link);
    task->run = run;
}

/* Does nothing if the task is in a queue already. sx_unlink takes it out again. */
static inline void sx_task_queue(sx_link *queue, sx_task *task) {
    if (!sx_linked(&task->link)) {
        sx_list_append(queue, &task->link);
    }
}

/* Internal timers do not keep the loop alive. `deadline` is on the clock of six_now. */
static inline void sx_timer_set(six_loop *loop, sx_timer *timer, uint64_t deadline) {
    sx_heap_set(&loop->timers, timer, deadline);
}

static inline void sx_timer_stop(six_loop *loop, sx_timer *timer) {
    sx_heap_remove(&loop->timers, timer);
}

/* Adds without wrapping round, so that a huge delay means never. */
static inline uint64_t sx_after(uint64_t time, uint64_t delay) {
    return delay > UINT64_MAX - time ? UINT64_MAX : time + delay;
}

/* call.c: every way into user code. Each reports a failure to the loop, and then runs the ticks. */
void sx_loop_call(six_loop *loop, const sx_callback *callback, const six_value *args, size_t count);
/* Empties `callback`, then calls and releases what it held. */
void sx_loop_complete(six_loop *loop, sx_callback *callback, const six_value *args, size_t count);
/* Runs the ticks, unless a callback is still in progress. */
void sx_loop_settle(six_loop *loop);
/* Emits "error" on the loop, or else ends the run. Takes over the reference to `error`. */
void sx_loop_fail(six_loop *loop, six_error *error);
void sx_ticks_drop(six_loop *loop);

/* post.c. Queues a task for the poll phase from any thread. A task that is accepted always runs,
 * also while the loop closes. It fails only once every handle has closed, or after a fork. */
six_status sx_loop_post(six_loop *loop, sx_task *task);
void sx_posts_run(six_loop *loop);
void sx_posts_close(six_loop *loop);

/* timer.c */
void sx_scheduled_cancel_all(six_loop *loop);

/* turn.c */
void sx_loop_turn(six_loop *loop, bool may_block);
bool sx_loop_alive(const six_loop *loop);

/* loop.c. Finishes closing a loop that is not running. */
void sx_loop_shut_down(six_loop *loop);
