/* The queue of deadlines: a pairing heap, which needs no memory of its own and so cannot fail. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct sx_timer {
    uint64_t deadline;
    /* Orders equal deadlines. It is 0 while the timer is not queued. */
    uint64_t sequence;
    struct sx_timer *child;
    struct sx_timer *next;
    /* The sibling before it, or for a first child the parent. */
    struct sx_timer *prev;
    void (*fire)(struct sx_timer *timer);
} sx_timer;

typedef struct {
    sx_timer *first;
    uint64_t sequence;
} sx_heap;

static inline bool sx_timer_queued(const sx_timer *timer) { return timer->sequence != 0; }

/* Queues `timer`, or moves it if it is queued. */
void sx_heap_set(sx_heap *heap, sx_timer *timer, uint64_t deadline);

/* Does nothing if `timer` is not queued. */
void sx_heap_remove(sx_heap *heap, sx_timer *timer);
