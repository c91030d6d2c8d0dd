/* Node's rules for adding, removing and calling listeners.
 *
 * An emit copies nothing. Each listener records when it was added and removed, and an emit calls
 * those that were there when it began; one that is removed meanwhile stays linked until it ends. */
#include "events/events.h"

#include <stdlib.h>

enum { MAX_DEPTH = 1000 };

#define NEVER UINT64_MAX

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

/* Listeners and releases may do anything, so a call that runs them holds what it works on. */
static void hold(sx_object *object, sx_event *event) {
    sx_pin(object);
    object->home->depth++;
    event->users++;
}

static void free_listener(sx_listener *listener) {
    if (listener->calls) {
        listener->abandoned = true;
        return;
    }
    sx_callback callback = listener->callback;
    free(listener);
    sx_callback_release(&callback);
}

static void tidy(sx_object *object, sx_event *event) {
    event->users++;
    while (event->removed) {
        sx_listener *listener = event->removed;
        event->removed = listener->next_removed;
        sx_unlink(&listener->link);
        free_listener(listener);
    }
    event->users--;
    sx_event_drop_if_unused(object->events, event);
}

static inline void let_go(sx_object *object, sx_event *event) {
    if (--event->users == 0 && (event->removed || !event->count)) {
        tidy(object, event);
    }
    object->home->depth--;
    sx_unpin(object);
}

static six_status announce(sx_object *object, uint32_t number, const sx_event *event,
                           uintptr_t user) {
    if (!sx_has_listeners(object, number) || object->state == SX_CLOSED) {
        return SIX_OK;
    }
    six_value args[] = {sx_text(event->name), sx_host(user)};
    int32_t result = sx_emit(object, number, args, SX_COUNT(args));
    return result < 0 ? result : SIX_OK;
}

static six_status remove_listener(sx_object *object, sx_listener *listener) {
    sx_events *events = object->events;
    sx_event *event = listener->event;
    hold(object, event);
    listener->removed = ++events->clock;
    event->only = NULL;
    sx_slots_remove(&events->ids, listener->id);
    if (--event->count == 0) {
        sx_unlink(&event->order);
    }
    event->warned = event->warned && event->count > 1;
    six_status status = announce(object, SX_EVENT_REMOVE_LISTENER, event, listener->callback.user);
    if (listener->added <= event->emitting) {
        listener->next_removed = event->removed;
        event->removed = listener;
    } else {
        sx_unlink(&listener->link);
        free_listener(listener);
    }
    let_go(object, event);
    return status;
}

static six_status call_once(sx_object *object, sx_listener *listener, const six_value *args,
                            size_t count) {
    if (listener->fired) {
        return SIX_OK;
    }
    listener->fired = true;
    if (listener->removed == NEVER) {
        SX_TRY(remove_listener(object, listener));
    }
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a removal frees nothing that an emit began with.
    return listener->callback.function(listener->callback.user, args, count);
}

static int32_t call_listeners(sx_object *object, sx_event *event, const six_value *args,
                              size_t count) {
    if (!event || !event->count) {
        return 0;
    }
    if (object->home->depth >= MAX_DEPTH) {
        return SIX_ELIMIT;
    }
    hold(object, event);
    uint64_t outer = event->emitting;
    uint64_t began = event->emitting = object->events->clock;
    six_status status = SIX_OK;
    for (sx_link *link = event->listeners.next; link != &event->listeners; link = link->next) {
        sx_listener *listener = SX_CONTAINER(link, sx_listener, link);
        if (listener->added <= began && listener->removed > began) {
            if (event->count == 1 && listener->removed == NEVER && !listener->once &&
                event->number != SX_EVENT_ERROR) {
                event->only = listener;
            }
            status = listener->once
                         ? call_once(object, listener, args, count)
                         : listener->callback.function(listener->callback.user, args, count);
            if (status < 0) {
                break;
            }
        }
    }
    event->emitting = outer;
    let_go(object, event);
    return status < 0 ? status : 1;
}

static int32_t emit_error(sx_object *object, const six_value *args, size_t count) {
    sx_pin(object);
    int32_t result =
        call_listeners(object, sx_event_numbered(object, SX_EVENT_ERROR_MONITOR), args, count);
    if (result >= 0) {
        result = call_listeners(object, sx_event_numbered(object, SX_EVENT_ERROR), args, count);
    }
    sx_unpin(object);
    return result == 0 ? SIX_EUNHANDLED : result;
}

__attribute__((noinline)) static int32_t end_call(sx_object *object, sx_listener *listener,
                                                  int32_t result) {
    if (listener->abandoned && !listener->calls) {
        free_listener(listener);
    }
    object->home->depth--;
    sx_unpin(object);
    return result;
}

/* The usual emit, which has no list to walk, and so need not hold the event. */
static inline int32_t call_only(sx_object *object, sx_listener *listener, const six_value *args,
                                size_t count) {
    sx_home *home = object->home;
    if (home->depth >= MAX_DEPTH) {
        return SIX_ELIMIT;
    }
    home->depth++;
    sx_pin(object);
    listener->calls++;
    six_status status = listener->callback.function(listener->callback.user, args, count);
    listener->calls--;
    if (__builtin_expect(status < 0 || listener->abandoned || object->doomed, 0)) {
        return end_call(object, listener, status < 0 ? status : 1);
    }
    object->pins--;
    home->depth--;
    return 1;
}

int32_t sx_emit(sx_object *object, uint32_t number, const six_value *args, size_t count) {
    sx_event *event = sx_event_numbered(object, number);
    if (event && event->only) {
        return call_only(object, event->only, args, count);
    }
    return number == SX_EVENT_ERROR ? emit_error(object, args, count)
                                    : call_listeners(object, event, args, count);
}

/* An object that is closing still emits, and can still be listened to. */
#define ENTER_EMITTER(object) \
    SX_ENTER_EVEN_CLOSED(object, NULL); \
    if (((sx_object *)(object))->state == SX_CLOSED) \
    return SIX_ECLOSED

__attribute__((noinline)) static int32_t emit_named(void *emitter, const char *name,
                                                    const six_value *args, size_t count) {
    ENTER_EMITTER(emitter);
    if (!name || (count && !args)) {
        return SIX_EINVAL;
    }
    sx_event *event = sx_event_find(emitter, name);
    if (event) {
        ((sx_object *)emitter)->events->recent = event;
    }
    if (event ? event->number == SX_EVENT_ERROR : strcmp(name, "error") == 0) {
        return emit_error(emitter, args, count);
    }
    return call_listeners(emitter, event, args, count);
}

__attribute__((noinline)) static int32_t emit_interned(void *emitter, uint32_t event,
                                                       const six_value *args, size_t count) {
    ENTER_EMITTER(emitter);
    if (!sx_event_numbered(emitter, event) || (count && !args)) {
        return SIX_EINVAL;
    }
    return sx_emit(emitter, event, args, count);
}

/* Whether an emit can skip the checks that the two above make. */
static inline bool is_usual(const sx_object *object, const six_value *args, size_t count) {
    return object && object->home && sx_claim_holder(object->home) == sx_thread_id() &&
           object->events && sx_is_open(object) && (args || !count);
}

static inline bool same_name(const char *a, const char *b) {
    while (*a == *b && *a) {
        a++;
        b++;
    }
    return *a == *b;
}

int32_t six_emit(void *emitter, const char *name, const six_value *args, size_t count) {
    sx_object *object = emitter;
    const sx_event *event = is_usual(object, args, count) && name ? object->events->recent : NULL;
    if (event && event->only && same_name(event->name, name)) {
        return call_only(object, event->only, args, count);
    }
    return emit_named(emitter, name, args, count);
}

int32_t six_emit_interned(void *emitter, uint32_t event, const six_value *args, size_t count) {
    const sx_event *found =
        is_usual(emitter, args, count) ? sx_event_numbered(emitter, event) : NULL;
    if (found && found->only) {
        return call_only(emitter, found->only, args, count);
    }
    return emit_interned(emitter, event, args, count);
}

six_status six_emitter_intern(void *emitter, const char *name, uint32_t *out) {
    ENTER_EMITTER(emitter);
    if (!name || !out) {
        return SIX_EINVAL;
    }
    sx_object *object = emitter;
    sx_event *event = sx_event_get(object, name);
    if (!event) {
        return SIX_ENOMEM;
    }
    six_status status = sx_event_intern(object->events, event);
    *out = event->number;
    sx_event_drop_if_unused(object->events, event);
    return status;
}

static six_status add_listener(sx_object *object, sx_event *event, uint32_t flags,
                               sx_callback callback, six_listener *out) {
    SX_TRY(announce(object, SX_EVENT_NEW_LISTENER, event, callback.user));
    if (object->state == SX_CLOSED) {
        return SIX_ECLOSED;
    }
    sx_events *events = object->events;
    sx_listener *listener = malloc(sizeof *listener);
    six_listener id = listener ? sx_slots_add(&events->ids, listener) : 0;
    if (!id) {
        free(listener);
        return SIX_ENOMEM;
    }
    *listener = (sx_listener){.callback = callback,
                              .added = ++events->clock,
                              .removed = NEVER,
                              .once = flags & SIX_ONCE,
                              .event = event,
                              .id = id};
    sx_list_append(flags & SIX_PREPEND ? event->listeners.next : &event->listeners,
                   &listener->link);
    event->only = NULL;
    if (event->count++ == 0) {
        sx_list_append(&events->order, &event->order);
    }
    if (out) {
        *out = id;
    }
    if (object->class->listened && sx_is_open(object)) {
        object->class->listened(object, event->number);
    }
    if (events->max_listeners && event->count > (uint32_t)events->max_listeners && !event->warned) {
        event->warned = true;
        return SIX_MANY;
    }
    return SIX_OK;
}

six_status six_emitter_add(void *emitter, const char *name, uint32_t flags, six_callback callback,
                           uintptr_t user, six_release release, six_listener *out) {
    ENTER_EMITTER(emitter);
    if (!name || !callback || flags > (SIX_ONCE | SIX_PREPEND)) {
        return SIX_EINVAL;
    }
    sx_event *event = sx_event_get(emitter, name);
    if (!event) {
        return SIX_ENOMEM;
    }
    hold(emitter, event);
    six_status status =
        add_listener(emitter, event, flags, (sx_callback){callback, user, release}, out);
    let_go(emitter, event);
    return status;
}

six_status six_on(void *emitter, const char *name, six_callback callback, uintptr_t user) {
    return six_emitter_add(emitter, name, 0, callback, user, NULL, NULL);
}

six_status six_emitter_remove(void *emitter, six_listener id) {
    SX_ENTER_EVEN_CLOSED(emitter, NULL);
    sx_object *object = emitter;
    sx_listener *listener = object->events ? sx_slots_get(&object->events->ids, id) : NULL;
    return listener ? remove_listener(object, listener) : SIX_ESTALE;
}

int32_t six_off(void *emitter, const char *name, six_callback callback, uintptr_t user) {
    SX_ENTER_EVEN_CLOSED(emitter, NULL);
    if (!name) {
        return SIX_EINVAL;
    }
    sx_event *event = sx_event_find(emitter, name);
    if (!event) {
        return 0;
    }
    for (sx_link *link = event->listeners.prev; link != &event->listeners; link = link->prev) {
        sx_listener *listener = SX_CONTAINER(link, sx_listener, link);
        if (listener->removed == NEVER && listener->callback.function == callback &&
            listener->callback.user == user) {
            SX_TRY(remove_listener(emitter, listener));
            return 1;
        }
    }
    return 0;
}

/* Walks as an emit does, so it removes only the listeners that were there when it began. */
static six_status remove_all_of(sx_object *object, sx_event *event) {
    if (!event) {
        return SIX_OK;
    }
    hold(object, event);
    uint64_t outer = event->emitting;
    uint64_t began = event->emitting = object->events->clock;
    six_status status = SIX_OK;
    for (sx_link *link = event->listeners.prev; link != &event->listeners && status >= 0;
         link = link->prev) { // NOLINT(clang-analyzer-unix.Malloc): as in call_once
        sx_listener *listener = SX_CONTAINER(link, sx_listener, link);
        if (listener->added <= began && listener->removed == NEVER) {
            status = remove_listener(object, listener);
        }
    }
    event->emitting = outer;
    let_go(object, event);
    return status;
}

/* For when nobody hears of a removal any more. */
static void drop_all(sx_object *object) {
    while (object->events && !sx_list_empty(&object->events->order)) {
        remove_all_of(object, SX_CONTAINER(object->events->order.next, sx_event, order));
    }
}

static six_status remove_everything(sx_object *object) {
    sx_events *events = object->events;
    /* Each event is moved to the back before it is emptied, so listeners that keep adding
     * listeners cannot make this endless. */
    for (uint32_t left = events->event_count; left && !sx_list_empty(&events->order); left--) {
        sx_event *event = SX_CONTAINER(sx_list_pop(&events->order), sx_event, order);
        sx_list_append(&events->order, &event->order);
        if (event->number != SX_EVENT_REMOVE_LISTENER) {
            SX_TRY(remove_all_of(object, event));
        }
    }
    SX_TRY(remove_all_of(object, sx_event_numbered(object, SX_EVENT_REMOVE_LISTENER)));
    drop_all(object);
    return SIX_OK;
}

six_status six_emitter_remove_all(void *emitter, const char *name) {
    SX_ENTER_EVEN_CLOSED(emitter, NULL);
    sx_object *object = emitter;
    if (name || !object->events) {
        return name ? remove_all_of(object, sx_event_find(object, name)) : SIX_OK;
    }
    sx_pin(object);
    six_status status = remove_everything(object);
    sx_unpin(object);
    return status;
}

void sx_events_close(sx_object *object) {
    object->state = SX_CLOSED;
    drop_all(object);
}

int32_t six_emitter_count(void *emitter, const char *name) {
    SX_ENTER_EVEN_CLOSED(emitter, NULL);
    if (!name) {
        return SIX_EINVAL;
    }
    const sx_event *event = sx_event_find(emitter, name);
    return event ? (int32_t)event->count : 0;
}

six_status six_emitter_listeners(void *emitter, const char *name, six_callback visit,
                                 uintptr_t user) {
    SX_ENTER_EVEN_CLOSED(emitter, NULL);
    if (!name || !visit) {
        return SIX_EINVAL;
    }
    sx_event *event = sx_event_find(emitter, name);
    if (!event || !event->count) {
        return visit(user, NULL, 0);
    }
    six_value *values = calloc(event->count, 3 * sizeof *values);
    if (!values) {
        return SIX_ENOMEM;
    }
    size_t count = 0;
    for (sx_link *link = event->listeners.next; link != &event->listeners; link = link->next) {
        const sx_listener *listener = SX_CONTAINER(link, sx_listener, link);
        if (listener->removed == NEVER) {
            values[count++] = sx_id(listener->id);
            values[count++] = sx_host(listener->callback.user);
            values[count++] = sx_bool(listener->once);
        }
    }
    /* As in an emit, nothing that `visit` removes is released before it returns. */
    hold(emitter, event);
    uint64_t outer = event->emitting;
    event->emitting = ((sx_object *)emitter)->events->clock;
    six_status status = visit(user, values, count);
    event->emitting = outer;
    let_go(emitter, event);
    free(values);
    return status;
}

six_status six_emitter_names(void *emitter, six_callback visit, uintptr_t user) {
    SX_ENTER_EVEN_CLOSED(emitter, NULL);
    if (!visit) {
        return SIX_EINVAL;
    }
    const sx_events *events = ((sx_object *)emitter)->events;
    if (!events || sx_list_empty(&events->order)) {
        return visit(user, NULL, 0);
    }
    /* The names are copied, since `visit` may remove their events. */
    size_t size = events->event_count * sizeof(six_value);
    for (sx_link *link = events->order.next; link != &events->order; link = link->next) {
        size += strlen(SX_CONTAINER(link, sx_event, order)->name) + 1;
    }
    six_value *values = malloc(size);
    if (!values) {
        return SIX_ENOMEM;
    }
    char *text = (char *)(values + events->event_count);
    size_t count = 0;
    for (sx_link *link = events->order.next; link != &events->order; link = link->next) {
        char *end = stpcpy(text, SX_CONTAINER(link, sx_event, order)->name);
        values[count++] = sx_text(text);
        text = end + 1;
    }
    six_status status = visit(user, values, count);
    free(values);
    return status;
}

six_status six_emitter_set_max_listeners(void *emitter, int32_t limit) {
    ENTER_EMITTER(emitter);
    if (limit < 0) {
        return SIX_ERANGE;
    }
    sx_events *events = sx_events_of(emitter);
    if (!events) {
        return SIX_ENOMEM;
    }
    events->max_listeners = limit;
    return SIX_OK;
}

int32_t six_emitter_max_listeners(void *emitter) {
    SX_ENTER_EVEN_CLOSED(emitter, NULL);
    const sx_events *events = sx_events_of(emitter);
    return events ? events->max_listeners : SIX_ENOMEM;
}
