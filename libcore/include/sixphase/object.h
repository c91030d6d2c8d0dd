/* What all counted objects share: lifetime, closing, and the thread that may use them. */
#ifndef SIXPHASE_OBJECT_H
#define SIXPHASE_OBJECT_H

#include <sixphase/status.h>

SIX_BEGIN

/** Adds a reference to a loop, emitter, stream or any other object. Ignores null. Thread: any. */
SIX_API void six_object_retain(void *object);

/**
 * Drops a reference. Ignores null.
 *
 * Releasing does not close what lives on a loop: as in Node, a server runs until it is closed,
 * whoever holds it. Releasing a loop or a stand-alone emitter for the last time closes it.
 *
 * Thread: any.
 */
SIX_API void six_object_release(void *object);

/** Returns the kind of an object, such as "stream". The text is static. Thread: any. */
SIX_API const char *six_object_type(const void *object);

/**
 * Closes an object at once, dropping unsent data. Closing again does nothing.
 *
 * An object on a loop emits "close" (failed: bool) in the close phase, after "error" if it failed,
 * and then releases its listeners. A loop closes all that lives on it, and completes operations in
 * progress with SIX_ECANCELED; from a callback, it does so when the run returns.
 *
 * Thread: the owner's.
 */
SIX_API six_status six_object_close(void *object);

/** Returns 1 if an object is open, and 0 once it is closing or closed. Thread: the owner's. */
SIX_API int32_t six_object_is_open(void *object);

/** Sets whether an active object keeps its loop running, as it does at first. Thread: the loop's.
 */
SIX_API six_status six_object_set_ref(void *object, bool referenced);

/** Returns 1 if an object is referenced in that sense, else 0. Thread: the loop's. */
SIX_API int32_t six_object_has_ref(void *object);

/**
 * Gives up this thread's claim on a loop (with all that lives on it) or a stand-alone emitter.
 *
 * The thread that makes one holds its claim. With a nonzero `ticket` below 2^62, the claim is kept
 * for whoever passes that ticket to six_claim_take, and nobody can use the object meanwhile. With
 * 0 it is free: each call from any thread holds it for as long as that call lasts.
 *
 * Thread: the owner's. Errors: SIX_EBUSY from inside one of its callbacks.
 */
SIX_API six_status six_claim_park(void *object, uint64_t ticket);

/** Takes a claim that is free or was parked with `ticket`. Thread: any. Errors: SIX_EWRONGTHREAD.
 */
SIX_API six_status six_claim_take(void *object, uint64_t ticket);

SIX_END

#endif
