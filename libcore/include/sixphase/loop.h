/* The event loop: running it, embedding it, and reaching it from other threads. */
#ifndef SIXPHASE_LOOP_H
#define SIXPHASE_LOOP_H

#include <sixphase/value.h>

SIX_BEGIN

/** An event loop. It is an emitter of "error". */
typedef struct six_loop six_loop;

/** The phases of a turn, in order. Ticks run after every callback of any phase. */
enum {
    SIX_PHASE_NONE = 0,
    SIX_PHASE_TIMERS = 1,
    SIX_PHASE_PENDING = 2,
    SIX_PHASE_PREPARE = 3,
    SIX_PHASE_POLL = 4,
    SIX_PHASE_CHECK = 5,
    SIX_PHASE_CLOSE = 6
};

/** Makes a loop, claimed by this thread. Errors: SIX_EMFILE. */
SIX_API six_status six_loop_new(six_loop **out);

/**
 * Runs turns until nothing referenced is left, or six_loop_stop is called.
 *
 * When a callback fails, or an object's "error" has no listener, the loop emits "error" (error). If
 * that has no listener either, the run ends and returns the code; six_loop_take_error has the
 * detail. The work that was left is kept, and the next run goes on from there.
 *
 * Thread, wherever none is named: the loop's. Errors: SIX_EBUSY if the loop is already running.
 */
SIX_API six_status six_loop_run(six_loop *loop);

/** Runs one turn, waiting in its poll if need be. Returns 1 if referenced work is left, else 0. */
SIX_API int32_t six_loop_run_once(six_loop *loop);

/**
 * Runs one turn without waiting. Returns as six_loop_run_once does.
 *
 * A host that has enough to do can call six_loop_stop from an I/O callback, which leaves the rest
 * of the ready I/O for the next turn.
 */
SIX_API int32_t six_loop_run_nowait(six_loop *loop);

/** Ends the run after its present turn, or the next run after its first. Thread: any. */
SIX_API six_status six_loop_stop(six_loop *loop);

/**
 * Hands over the error that ended the last run, or null. The caller releases it.
 *
 * Errors: SIX_EBUSY while the loop is running.
 */
SIX_API six_status six_loop_take_error(six_loop *loop, six_error **out);

/** Returns 1 if referenced work is left, else 0. */
SIX_API int32_t six_loop_is_alive(six_loop *loop);

/** Returns the phase that is running, or SIX_PHASE_NONE outside a run. */
SIX_API int32_t six_loop_phase(six_loop *loop);

/**
 * Calls `callback` as soon as the running callback returns, before the loop goes on.
 *
 * Errors: SIX_ELIMIT with 16,777,216 ticks waiting.
 */
SIX_API six_status six_next_tick(six_loop *loop, six_callback callback, uintptr_t user,
                                 six_release release);

/**
 * Calls `callback` on the loop's thread, in the poll phase. One thread's posts keep their order.
 *
 * A turn runs at most 1,024 posts. If the loop closes first, only `release` runs.
 *
 * Thread: any. Errors: SIX_ELIMIT with 16,777,216 posts waiting.
 */
SIX_API six_status six_loop_post(six_loop *loop, six_callback callback, uintptr_t user,
                                 six_release release);

/** Keeps the loop running until a matching six_loop_unhold, as when waiting for posts. */
SIX_API six_status six_loop_hold(six_loop *loop);

/** Undoes one six_loop_hold. Errors: SIX_ESTATE if there is none. */
SIX_API six_status six_loop_unhold(six_loop *loop);

/**
 * Returns a descriptor that is readable when the loop has I/O or posts to handle.
 *
 * A host with a loop of its own waits on it for at most six_loop_timeout, and then calls
 * six_loop_run_nowait. The loop owns the descriptor.
 */
SIX_API int32_t six_loop_fd(six_loop *loop);

/** Gives the nanoseconds that a host may wait before the next turn: 0 for none, -1 for ever. */
SIX_API six_status six_loop_timeout(six_loop *loop, int64_t *out_ns);

/**
 * Sets two functions that run just before and just after each poll, replacing any earlier pair.
 *
 * No callback runs between them, so a runtime can drop its lock there. Each gets one argument
 * (may_block: bool), may be null, and must not call the library. `after` may report a failure.
 */
SIX_API six_status six_loop_set_poll_hooks(six_loop *loop, six_callback before, six_callback after,
                                           uintptr_t user, six_release release);

SIX_END

#endif
