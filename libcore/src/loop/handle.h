/* The base of every object that lives on a loop.
 *
 * The loop keeps a reference until the handle has closed, so its last release, on whatever thread,
 * only frees memory. Closing has three steps, each a function of its class:
 *
 * - `stop` runs at once, perhaps inside a public call. It ends all I/O and calls no user code.
 * - `closed` runs in the close phase, once nothing holds the handle, just before "error" and
 *   "close". It completes waiting operations and releases stored callbacks.
 * - `dispose` frees what users may still read while they have a reference. Any thread runs it.
 *
 * So a handle's memory outlasts any task in which it is closed. */
#pragma once

#include "loop/loop.h"

typedef struct {
    sx_object object;
    sx_link link;
    six_error *error;
    uint32_t holds;
    bool active;
    bool referenced;
    /* `error` reaches the user another way, so it needs no listener. */
    bool error_is_reported;
} sx_handle;

void sx_handle_begin_close(sx_object *object);
void sx_handle_destroy(sx_object *object);

/* Goes in the initialiser of a handle's class. */
#define SX_HANDLE_CLASS .close = sx_handle_begin_close, .destroy = sx_handle_destroy

/* Returns `size` zeroed bytes that start with a handle, or null. The only reference is the loop's:
 * a public constructor retains it for its caller. The loop must be open. */
void *sx_handle_new(six_loop *loop, const sx_class *class, size_t size);

/* An active, referenced handle keeps the loop running. A new one is not active. */
void sx_handle_set_active(sx_handle *handle, bool active);

static inline void sx_handle_close(sx_handle *handle) { sx_object_close(&handle->object); }

/* Closes the handle, which will emit `error` first. Takes over the reference to `error`. */
void sx_handle_fail(sx_handle *handle, six_error *error);

/* Puts off the close phase for work that still uses the handle, such as a job on another thread. */
static inline void sx_handle_hold(sx_handle *handle) { handle->holds++; }
void sx_handle_unhold(sx_handle *handle);

/* Emits, reports a failure or an unheard "error" to the loop, and runs the ticks. Returns whether
 * there was a listener. */
bool sx_handle_emit(sx_handle *handle, uint32_t event, const six_value *args, size_t count);

/* Emits "error" without closing. Takes over the reference to `error`. */
void sx_handle_emit_error(sx_handle *handle, six_error *error);

void sx_handles_run_close_phase(six_loop *loop);
void sx_handles_close_all(six_loop *loop);
