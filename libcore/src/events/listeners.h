/* A listener, and how it outlasts the calls that use it.
 *
 * An emit copies nothing. Each listener records when it was added and removed, and an emit calls
 * those that were there when it began; one that is removed meanwhile stays linked until it ends. */
#pragma once

#include "events/events.h"

#define SX_NOT_REMOVED UINT64_MAX

typedef struct sx_listener {
    sx_link link;
    sx_callback callback;
    uint64_t added;
    uint64_t removed;
    bool once;
    bool fired;
    /* Calls in progress by call_only, the last of which frees it if it is `abandoned`. */
    bool abandoned;
    uint16_t calls;
    sx_event *event;
    six_listener id;
    struct sx_listener *next_removed;
} sx_listener;

void sx_listener_free(sx_listener *listener);
/* Emits "removeListener", and returns its failure. */
six_status sx_listener_remove(sx_object *object, sx_listener *listener);
/* Frees the event's removed listeners, and the event itself if nothing needs it. */
void sx_event_tidy(sx_object *object, sx_event *event);

/* Listeners and releases may do anything, so a call that runs them holds what it works on. */
static inline void sx_event_hold(sx_object *object, sx_event *event) {
    sx_pin(object);
    object->home->depth++;
    event->users++;
}

static inline void sx_event_let_go(sx_object *object, sx_event *event) {
    if (--event->users == 0 && (event->removed || !event->count)) {
        sx_event_tidy(object, event);
    }
    object->home->depth--;
    sx_unpin(object);
}

/* An object that is closing still emits, and can still be listened to. */
#define SX_ENTER_EMITTER(object) \
    SX_ENTER_EVEN_CLOSED(object, NULL); \
    if (((sx_object *)(object))->state == SX_CLOSED) \
    return SIX_ECLOSED
