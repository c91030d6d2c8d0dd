/* Callbacks scheduled for a time or a phase: timeouts, intervals and immediates. */
#ifndef SIXPHASE_TIMER_H
#define SIXPHASE_TIMER_H

#include <sixphase/loop.h>

SIX_BEGIN

/** Names a scheduled callback of one loop. It is stale once that has finished or is cancelled. */
typedef uint64_t six_timer;

/**
 * Calls `callback` once, in the timers phase, no sooner than `delay_ns` from now.
 *
 * Equal deadlines fire in the order that they were set. The timer keeps the loop alive until it
 * fires, unless it is unreferenced. `release` runs after the call or on cancellation. `out` may be
 * null.
 *
 * Thread, here and below: the loop's.
 */
SIX_API six_status six_timer_start(six_loop *loop, uint64_t delay_ns, six_callback callback,
                                   uintptr_t user, six_release release, six_timer *out);

/**
 * Likewise for a time on the clock of six_now. Deadlines that have passed fire in their order, and
 * one set during the timers phase waits for the next.
 */
SIX_API six_status six_timer_start_at(six_loop *loop, uint64_t deadline_ns, six_callback callback,
                                      uintptr_t user, six_release release, six_timer *out);

/** Calls `callback` until cancelled, each time `period_ns` or more after the last call began. */
SIX_API six_status six_interval_start(six_loop *loop, uint64_t period_ns, six_callback callback,
                                      uintptr_t user, six_release release, six_timer *out);

/** Calls `callback` once in the check phase. One queued during that phase waits for the next. */
SIX_API six_status six_immediate_start(six_loop *loop, six_callback callback, uintptr_t user,
                                       six_release release, six_timer *out);

/** Likewise for the idle and prepare phase, just before the poll: a runtime's ready queue. */
SIX_API six_status six_prepare_start(six_loop *loop, six_callback callback, uintptr_t user,
                                     six_release release, six_timer *out);

/** What a step of six_split_start returns when it was the last. */
enum { SIX_DONE = 3 };

/**
 * Splits a computation across turns: calls `step` again and again for `slice_ns` of each check
 * phase, and at least once, until it returns SIX_DONE, fails or is cancelled.
 *
 * The clock is read after each step, so a step should take from a microsecond to well under a
 * slice.
 */
SIX_API six_status six_split_start(six_loop *loop, uint64_t slice_ns, six_callback step,
                                   uintptr_t user, six_release release, six_timer *out);

/** Cancels any of these, also from inside its own call. Errors: SIX_ESTALE. */
SIX_API six_status six_timer_cancel(six_loop *loop, six_timer timer);

/** Restarts a delay or a period from now. Errors: SIX_ESTALE, SIX_EINVAL if it has neither. */
SIX_API six_status six_timer_refresh(six_loop *loop, six_timer timer);

/** Sets whether it keeps the loop running. Errors: SIX_ESTALE. */
SIX_API six_status six_timer_set_ref(six_loop *loop, six_timer timer, bool referenced);

/** Returns 1 if it keeps the loop running, else 0. Errors: SIX_ESTALE. */
SIX_API int32_t six_timer_has_ref(six_loop *loop, six_timer timer);

SIX_END

#endif
