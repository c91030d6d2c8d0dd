/* Node's rules for adding, removing and listing listeners. */
#include "events/listeners.h"

#include <stdlib.h>

void sx_listener_free(sx_listener *listener) {
    if (listener->calls) {
        listener->abandoned = true;
        return;
    }
    sx_callback callback = listener->callback;
    free(listener);
    sx_callback_release(&callback);
}

void sx_event_tidy(sx_object *object, sx_event *event) {
    event->users++;
    while (event->removed) {
        sx_listener *listener = event->removed;
        event->removed = listener->next_removed;
        sx_unlink(&listener->link);
        sx_listener_free(listener);
    }
    event->users--;
    sx_event_drop_if_unused(object->events, event);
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

six_status sx_listener_remove(sx_object *object, sx_listener *listener) {
    sx_events *events = object->events;
    sx_event *event = listener->event;
    sx_event_hold(object, event);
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
        sx_listener_free(listener);
    }
    sx_event_let_go(object, event);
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
                              .removed = SX_NOT_REMOVED,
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
    SX_ENTER_EMITTER(emitter);
    if (!name || !callback || flags > (SIX_ONCE | SIX_PREPEND)) {
        return SIX_EINVAL;
    }
    sx_event *event = sx_event_get(emitter, name);
    if (!event) {
        return SIX_ENOMEM;
    }
    sx_event_hold(emitter, event);
    six_status status =
        add_listener(emitter, event, flags, (sx_callback){callback, user, release}, out);
    sx_event_let_go(emitter, event);
    return status;
}

six_status six_on(void *emitter, const char *name, six_callback callback, uintptr_t user) {
    return six_emitter_add(emitter, name, 0, callback, user, NULL, NULL);
}

six_status six_emitter_remove(void *emitter, six_listener id) {
    SX_ENTER_EVEN_CLOSED(emitter, NULL);
    sx_object *object = emitter;
    sx_listener *listener = object->events ? sx_slots_get(&object->events->ids, id) : NULL;
    return listener ? sx_listener_remove(object, listener) : SIX_ESTALE;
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
        if (listener->removed == SX_NOT_REMOVED && listener->callback.function == callback &&
            listener->callback.user == user) {
            SX_TRY(sx_listener_remove(emitter, listener));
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
    sx_event_hold(object, event);
    uint64_t outer = event->emitting;
    uint64_t began = event->emitting = object->events->clock;
    six_status status = SIX_OK;
    for (sx_link *link = event->listeners.prev; link != &event->listeners && status >= 0;
         link = link->prev) { // NOLINT(clang-analyzer-unix.Malloc): as in an emit
        sx_listener *listener = SX_CONTAINER(link, sx_listener, link);
        if (listener->added <= began && listener->removed == SX_NOT_REMOVED) {
            status = sx_listener_remove(object, listener);
        }
    }
    event->emitting = outer;
    sx_event_let_go(object, event);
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
        if (listener->removed == SX_NOT_REMOVED) {
            values[count++] = sx_id(listener->id);
            values[count++] = sx_host(listener->callback.user);
            values[count++] = sx_bool(listener->once);
        }
    }
    /* As in an emit, nothing that `visit` removes is released before it returns. */
    sx_event_hold(emitter, event);
    uint64_t outer = event->emitting;
    event->emitting = ((sx_object *)emitter)->events->clock;
    six_status status = visit(user, values, count);
    event->emitting = outer;
    sx_event_let_go(emitter, event);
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
    SX_ENTER_EMITTER(emitter);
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
