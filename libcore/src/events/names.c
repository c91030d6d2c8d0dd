/* Finding an emitter's events by name and by number. */
#include "events/events.h"

#include <stdlib.h>

enum { DEFAULT_MAX_LISTENERS = 10, FIRST_BUCKETS = 4 };

static const char *const common_names[SX_EVENT_FIRST] = {"error", "errorMonitor", "newListener",
                                                         "removeListener", "close"};

static uint32_t hash_name(const char *name) {
    uint32_t hash = 2166136261U;
    for (; *name; name++) {
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    }
    return hash ^ hash >> 16;
}

static const char *fixed_name(const sx_class *class, uint32_t number) {
    if (number < SX_EVENT_FIRST) {
        return common_names[number];
    }
    return class->events ? class->events[number - SX_EVENT_FIRST] : NULL;
}

static uint32_t fixed_number(const sx_class *class, const char *name) {
    const char *fixed;
    for (uint32_t number = 0; (fixed = fixed_name(class, number)); number++) {
        if (strcmp(fixed, name) == 0) {
            return number;
        }
    }
    return SX_NO_NUMBER;
}

static sx_event **bucket_of(const sx_events *events, uint32_t hash) {
    return &events->buckets[hash & (events->bucket_count - 1)];
}

sx_events *sx_events_of(sx_object *object) {
    if (object->events) {
        return object->events;
    }
    uint32_t numbers = 0;
    while (fixed_name(object->class, numbers)) {
        numbers++;
    }
    sx_events *events = malloc(sizeof *events);
    sx_event **by_number = (sx_event **)calloc(numbers + 1, sizeof(sx_event *));
    sx_event **buckets = (sx_event **)calloc(FIRST_BUCKETS, sizeof(sx_event *));
    if (!events || !by_number || !buckets) {
        free(events);
        free((void *)by_number);
        free((void *)buckets);
        return NULL;
    }
    *events = (sx_events){.by_number = by_number,
                          .buckets = buckets,
                          .numbers = numbers,
                          .number_capacity = numbers + 1,
                          .bucket_count = FIRST_BUCKETS,
                          .max_listeners = DEFAULT_MAX_LISTENERS,
                          .clock = 1};
    sx_link_init(&events->order);
    object->events = events;
    return events;
}

sx_event *sx_event_find(const sx_object *object, const char *name) {
    if (!object->events) {
        return NULL;
    }
    uint32_t hash = hash_name(name);
    sx_event *event = *bucket_of(object->events, hash);
    while (event && (event->hash != hash || strcmp(event->name, name) != 0)) {
        event = event->next_in_bucket;
    }
    return event;
}

static void insert(sx_events *events, sx_event *event) {
    sx_event **bucket = bucket_of(events, event->hash);
    event->next_in_bucket = *bucket;
    *bucket = event;
}

/* Without memory the chains only get longer. */
static void grow_buckets(sx_events *events) {
    sx_event **old = events->buckets;
    uint32_t old_count = events->bucket_count;
    sx_event **buckets = (sx_event **)calloc((size_t)old_count * 2, sizeof(sx_event *));
    if (!buckets) {
        return;
    }
    events->buckets = buckets;
    events->bucket_count = old_count * 2;
    for (uint32_t i = 0; i < old_count; i++) {
        while (old[i]) {
            sx_event *event = old[i];
            old[i] = event->next_in_bucket;
            insert(events, event);
        }
    }
    free((void *)old);
}

sx_event *sx_event_get(sx_object *object, const char *name) {
    sx_event *event = sx_event_find(object, name);
    if (event) {
        return event;
    }
    sx_events *events = sx_events_of(object);
    size_t name_size = strlen(name) + 1;
    event = events ? calloc(1, sizeof *event + name_size) : NULL;
    if (!event) {
        return NULL;
    }
    sx_link_init(&event->listeners);
    sx_link_init(&event->order);
    memcpy(event->name, name, name_size);
    event->hash = hash_name(name);
    event->number = fixed_number(object->class, name);
    if (event->number != SX_NO_NUMBER) {
        events->by_number[event->number] = event;
    }
    if (++events->event_count > events->bucket_count) {
        grow_buckets(events);
    }
    insert(events, event);
    return event;
}

six_status sx_event_intern(sx_events *events, sx_event *event) {
    if (event->number != SX_NO_NUMBER) {
        return SIX_OK;
    }
    if (events->numbers == events->number_capacity) {
        size_t size = (size_t)events->number_capacity * 2 * sizeof(sx_event *);
        sx_event **by_number = (sx_event **)realloc((void *)events->by_number, size);
        if (!by_number) {
            return SIX_ENOMEM;
        }
        events->by_number = by_number;
        events->number_capacity *= 2;
    }
    event->number = events->numbers++;
    events->by_number[event->number] = event;
    return SIX_OK;
}

void sx_event_drop_if_unused(sx_events *events, sx_event *event) {
    if (event->count || event->users || event->number != SX_NO_NUMBER) {
        return;
    }
    sx_event **place = bucket_of(events, event->hash);
    while (*place != event) {
        place = &(*place)->next_in_bucket;
    }
    *place = event->next_in_bucket;
    events->event_count--;
    events->recent = NULL;
    free(event);
}

void sx_events_free(sx_object *object) {
    sx_events *events = object->events;
    if (!events) {
        return;
    }
    for (uint32_t i = 0; i < events->bucket_count; i++) {
        while (events->buckets[i]) {
            sx_event *event = events->buckets[i];
            events->buckets[i] = event->next_in_bucket;
            free(event);
        }
    }
    sx_slots_free(&events->ids);
    free((void *)events->buckets);
    free((void *)events->by_number);
    free(events);
}
