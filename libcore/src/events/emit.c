/* Node's rules for calling listeners. */
#include "events/listeners.h"

enum { MAX_DEPTH = 1000 };

static six_status call_once(sx_object *object, sx_listener *listener, const six_value *args,
                            size_t count) {
    if (listener->fired) {
        return SIX_OK;
    }
    listener->fired = true;
    if (listener->removed == SX_NOT_REMOVED) {
        SX_TRY(sx_listener_remove(object, listener));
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
    sx_event_hold(object, event);
    uint64_t outer = event->emitting;
    uint64_t began = event->emitting = object->events->clock;
    six_status status = SIX_OK;
    for (sx_link *link = event->listeners.next; link != &event->listeners; link = link->next) {
        sx_listener *listener = SX_CONTAINER(link, sx_listener, link);
        if (listener->added <= began && listener->removed > began) {
            if (event->count == 1 && listener->removed == SX_NOT_REMOVED && !listener->once &&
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
    sx_event_let_go(object, event);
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
        sx_listener_free(listener);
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

__attribute__((noinline)) static int32_t emit_named(void *emitter, const char *name,
                                                    const six_value *args, size_t count) {
    SX_ENTER_EMITTER(emitter);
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
    SX_ENTER_EMITTER(emitter);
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
    SX_ENTER_EMITTER(emitter);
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
