/* The queue of deadlines. */
#include "loop/heap.h"

#include <stddef.h>

/* Joins two heaps. The result's `next` and `prev` are left for the caller. */
static sx_timer *meld(sx_timer *a, sx_timer *b) {
    if (b->deadline < a->deadline || (b->deadline == a->deadline && b->sequence < a->sequence)) {
        sx_timer *earlier = b;
        b = a;
        a = earlier;
    }
    b->prev = a;
    b->next = a->child;
    if (a->child) {
        a->child->prev = b;
    }
    a->child = b;
    return a;
}

static void add_tree(sx_heap *heap, sx_timer *tree) {
    heap->first = heap->first ? meld(heap->first, tree) : tree;
}

/* Joins siblings in pairs from the left, and the pairs from the right. */
static sx_timer *meld_siblings(sx_timer *sibling) {
    sx_timer *pairs = NULL;
    while (sibling) {
        sx_timer *second = sibling->next;
        sx_timer *rest = second ? second->next : NULL;
        sx_timer *pair = second ? meld(sibling, second) : sibling;
        pair->next = pairs;
        pairs = pair;
        sibling = rest;
    }
    sx_timer *root = pairs;
    for (pairs = root->next; pairs;) {
        sx_timer *rest = pairs->next;
        root = meld(root, pairs);
        pairs = rest;
    }
    return root;
}

void sx_heap_remove(sx_heap *heap, sx_timer *timer) {
    if (!sx_timer_queued(timer)) {
        return;
    }
    if (timer == heap->first) {
        heap->first = NULL;
    } else {
        *(timer->prev->child == timer ? &timer->prev->child : &timer->prev->next) = timer->next;
        if (timer->next) {
            timer->next->prev = timer->prev;
        }
    }
    if (timer->child) {
        add_tree(heap, meld_siblings(timer->child));
    }
    timer->sequence = 0;
}

void sx_heap_set(sx_heap *heap, sx_timer *timer, uint64_t deadline) {
    sx_heap_remove(heap, timer);
    timer->deadline = deadline;
    timer->sequence = ++heap->sequence;
    timer->child = NULL;
    add_tree(heap, timer);
}
