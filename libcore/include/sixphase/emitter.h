/* Node's EventEmitter. Loops, streams, servers and the like are emitters too. */
#ifndef SIXPHASE_EMITTER_H
#define SIXPHASE_EMITTER_H

#include <sixphase/value.h>

SIX_BEGIN

/** An emitter that stands alone. It needs no loop, and has a claim of its own. */
typedef struct six_emitter six_emitter;

/** Names one listener of one emitter. */
typedef uint64_t six_listener;

/** Flags for six_emitter_add. */
enum {
    SIX_ONCE = 1,   /**< Remove the listener just before its first call. */
    SIX_PREPEND = 2 /**< Put it before the others. */
};

/** Makes an emitter, claimed by this thread. */
SIX_API six_status six_emitter_new(six_emitter **out);

/**
 * Adds a listener for the event `name`, after emitting "newListener" (name: text, user: host).
 *
 * Returns SIX_MANY, once, when the event passes the emitter's listener limit: that often means a
 * leak. `out` may be null. Listeners of "errorMonitor" see each "error" without handling it.
 *
 * Thread, here and below: the owner's. Errors: the failure of a "newListener" listener.
 */
SIX_API six_status six_emitter_add(void *emitter, const char *name, uint32_t flags,
                                   six_callback callback, uintptr_t user, six_release release,
                                   six_listener *out);

/** Adds a listener with no flags and no release function. */
SIX_API six_status six_on(void *emitter, const char *name, six_callback callback, uintptr_t user);

/**
 * Removes the last listener of `name` with this callback and user data, and then emits
 * "removeListener" (name: text, user: host). Returns 1 if there was one, else 0.
 */
SIX_API int32_t six_off(void *emitter, const char *name, six_callback callback, uintptr_t user);

/** Removes a listener by its id, as six_off does. Errors: SIX_ESTALE. */
SIX_API six_status six_emitter_remove(void *emitter, six_listener listener);

/** Removes the listeners of `name`, last first, or of every event if it is null. */
SIX_API six_status six_emitter_remove_all(void *emitter, const char *name);

/**
 * Calls, in order and before returning, the listeners that `name` has at this moment.
 *
 * Returns 1 if it had any, else 0. A listener's failure stops the emit and is returned.
 *
 * Errors: SIX_EUNHANDLED for an "error" that nobody listens to; SIX_ELIMIT past 1,000 nested emits.
 */
SIX_API int32_t six_emit(void *emitter, const char *name, const six_value *args, size_t count);

/** Returns a number for `name` that holds for as long as this emitter does. */
SIX_API six_status six_emitter_intern(void *emitter, const char *name, uint32_t *out);

/** As six_emit, for an interned name. */
SIX_API int32_t six_emit_interned(void *emitter, uint32_t event, const six_value *args,
                                  size_t count);

/** Returns how many listeners `name` has. */
SIX_API int32_t six_emitter_count(void *emitter, const char *name);

/**
 * Calls `visit` once, before returning, with three values for each listener of `name` in order:
 * its id, its user data as a host value, and whether it has SIX_ONCE. Returns what `visit` does.
 */
SIX_API six_status six_emitter_listeners(void *emitter, const char *name, six_callback visit,
                                         uintptr_t user);

/** Likewise calls `visit` with the name of each event that has listeners, oldest first. */
SIX_API six_status six_emitter_names(void *emitter, six_callback visit, uintptr_t user);

/** Sets how many listeners an event can have before SIX_MANY: 10 at first, 0 for any number. */
SIX_API six_status six_emitter_set_max_listeners(void *emitter, int32_t limit);

/** Returns that limit. */
SIX_API int32_t six_emitter_max_listeners(void *emitter);

SIX_END

#endif
