/* The events of an object: a table of names, each with its listeners. */
#pragma once

#include "base/list.h"
#include "base/object.h"
#include "base/slots.h"
#include "base/value.h"

#include <sixphase/emitter.h>

/* The events that every emitter knows by number. A class numbers its own from SX_EVENT_FIRST. */
enum {
    SX_EVENT_ERROR,
    SX_EVENT_ERROR_MONITOR,
    SX_EVENT_NEW_LISTENER,
    SX_EVENT_REMOVE_LISTENER,
    SX_EVENT_CLOSE,
    SX_EVENT_FIRST
};

#define SX_NO_NUMBER UINT32_MAX

typedef struct sx_event {
    /* Also holds removed listeners that an emit in progress still has in its snapshot. */
    sx_link listeners;
    /* Those removed listeners. */
    struct sx_listener *removed;
    /* Its listener, once an emit has found that it has one plain listener and is not "error". */
    struct sx_listener *only;
    /* The clock when the innermost emit in progress began, or 0 outside any. */
    uint64_t emitting;
    uint32_t count;
    /* Calls in progress that use the event. Without those, a number or listeners, it is freed. */
    uint32_t users;
    uint32_t number;
    uint32_t hash;
    bool warned;
    struct sx_event *next_in_bucket;
    /* Its place among the events that have listeners. */
    sx_link order;
    char name[];
} sx_event;

typedef struct sx_events {
    sx_event **by_number;
    sx_event **buckets;
    /* The event that was last emitted by name. */
    sx_event *recent;
    uint32_t numbers;
    uint32_t number_capacity;
    uint32_t bucket_count;
    uint32_t event_count;
    int32_t max_listeners;
    /* Counts additions and removals, so an emit can tell which listeners it began with. */
    uint64_t clock;
    sx_link order;
    sx_slots ids;
} sx_events;

/* names.c */
sx_events *sx_events_of(sx_object *object);
sx_event *sx_event_find(const sx_object *object, const char *name);
sx_event *sx_event_get(sx_object *object, const char *name);
six_status sx_event_intern(sx_events *events, sx_event *event);
void sx_event_drop_if_unused(sx_events *events, sx_event *event);
void sx_events_free(sx_object *object);

static inline sx_event *sx_event_numbered(const sx_object *object, uint32_t number) {
    const sx_events *events = object->events;
    return events && number < events->numbers ? events->by_number[number] : NULL;
}

static inline bool sx_has_listeners(const sx_object *object, uint32_t number) {
    const sx_event *event = sx_event_numbered(object, number);
    return event && event->count;
}

/* As six_emit_interned. Code on a loop uses sx_handle_emit, which also deals with the result. */
int32_t sx_emit(sx_object *object, uint32_t number, const six_value *args, size_t count);

/* Marks the object closed and releases its listeners, without "removeListener". */
void sx_events_close(sx_object *object);
