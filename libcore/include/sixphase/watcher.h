/* Watching the host's own descriptors, and signals. */
#ifndef SIXPHASE_WATCHER_H
#define SIXPHASE_WATCHER_H

#include <sixphase/loop.h>

SIX_BEGIN

/** Emits "readable" and "writable" in each poll phase for as long as they hold. */
typedef struct six_watcher six_watcher;

/** What a watcher waits for. An error or a hang-up counts as both. */
enum { SIX_READABLE = 1, SIX_WRITABLE = 2 };

/**
 * Watches `fd` for `events`, through a duplicate that is closed with the watcher.
 *
 * The descriptor is made non-blocking. It stays the caller's, who may close it at any time.
 *
 * Thread: the loop's. Errors: SIX_EBADF, SIX_EMFILE, SIX_EPERM for a regular file.
 */
SIX_API six_status six_watcher_new(six_loop *loop, int32_t fd, uint32_t events, six_watcher **out);

/** Changes what it waits for. With 0 it does not keep the loop running. Thread: the loop's. */
SIX_API six_status six_watcher_set(six_watcher *watcher, uint32_t events);

/** Emits "signal" (number: integer) in the poll phase. */
typedef struct six_signal six_signal;

/**
 * Handles a signal until closed. The last watcher of a signal restores the handler that the first
 * replaced. As in Node, it does not keep the loop running unless six_object_set_ref says so.
 *
 * A forked child gets the replaced handlers back.
 *
 * Thread: the loop's. Errors: SIX_EINVAL for a signal that cannot be caught, SIX_EMFILE.
 */
SIX_API six_status six_signal_new(six_loop *loop, int32_t number, six_signal **out);

SIX_END

#endif
