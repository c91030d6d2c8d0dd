/* Loop health: lag, utilisation, and a watchdog for a blocked loop. */
#ifndef SIXPHASE_HEALTH_H
#define SIXPHASE_HEALTH_H

#include <sixphase/loop.h>

SIX_BEGIN

/**
 * Measures a loop, from when it is made or reset until it is closed. It can be read after that, and
 * never keeps the loop running.
 *
 * Thread, wherever none is named: the loop's.
 */
typedef struct six_monitor six_monitor;

/** The figures of six_monitor_get. Those of lag are 0 until there is a sample. */
enum {
    SIX_MONITOR_SAMPLES = 1,
    SIX_MONITOR_LAG_MIN_NS = 2,
    SIX_MONITOR_LAG_MAX_NS = 3,
    SIX_MONITOR_LAG_MEAN_NS = 4,
    /** Time spent waiting in the poll, or outside a run. */
    SIX_MONITOR_IDLE_NS = 5,
    /** All other time. Utilisation is busy / (busy + idle). */
    SIX_MONITOR_BUSY_NS = 6
};

/**
 * Makes a monitor. Lag is how late a timer of `period_ns` fires, which an idle loop keeps to about
 * a millisecond.
 *
 * Errors: SIX_ERANGE for a period under a millisecond.
 */
SIX_API six_status six_monitor_new(six_loop *loop, uint64_t period_ns, six_monitor **out);

/** Returns one of those figures. */
SIX_API int64_t six_monitor_get(six_monitor *monitor, int32_t figure);

/**
 * Returns the lag in nanoseconds that `percentile` percent of the samples do not pass, rounded up
 * by 1/32 at most. Errors: SIX_ERANGE outside 0 to 100.
 */
SIX_API int64_t six_monitor_lag(six_monitor *monitor, double percentile);

/** Forgets all that was measured so far. */
SIX_API six_status six_monitor_reset(six_monitor *monitor);

/**
 * A thread that reports a callback which has run too long, while it is still running.
 *
 * A report is (running_ns: integer, phase: integer, serving: text, skipped: integer). `serving` is
 * what six_loop_serving last said, with bytes that are not printable ASCII escaped, or empty.
 * `skipped` counts the slow callbacks since the last report that had none because of the rate
 * limit.
 *
 * Once the loop runs again, the watchdog emits "blocked" with its latest report. It never keeps the
 * loop running, and its thread has ended when it emits "close".
 */
typedef struct six_watchdog six_watchdog;

/** Settings for six_watchdog_set, with their defaults. */
enum {
    /** How long a callback may run: 1 s, and at least 1 ms. A report is up to a quarter later. */
    SIX_WATCHDOG_THRESHOLD_NS = 1,
    /** The least time between two reports: 10 s. */
    SIX_WATCHDOG_QUIET_NS = 2,
    /** A signal that each report sends to the loop's thread, to have it dump its stack: 0, none. */
    SIX_WATCHDOG_SIGNAL = 3
};

/**
 * Starts a loop's watchdog. `report` may be null. Unlike other callbacks it runs on the watchdog's
 * thread, so it may call only what any thread may, and its result is ignored.
 *
 * Errors: SIX_EALREADY if the loop has one, SIX_EAGAIN if the thread cannot start.
 */
SIX_API six_status six_watchdog_new(six_loop *loop, six_callback report, uintptr_t user,
                                    six_release release, six_watchdog **out);

/** Changes a setting. Errors: SIX_EINVAL if there is none such, SIX_ERANGE. */
SIX_API six_status six_watchdog_set(six_watchdog *watchdog, int32_t setting, uint64_t value);

/**
 * Writes a line for each report to a duplicate of `fd`, before the signal is sent; -1 stops it.
 *
 * After `prefix` comes `the loop has been blocked for 1000 ms in the poll phase, serving GET /`.
 *
 * Errors: SIX_EBADF, SIX_EMFILE, SIX_ERANGE for a prefix of more than 127 bytes.
 */
SIX_API six_status six_watchdog_log_to(six_watchdog *watchdog, int32_t fd, const char *prefix);

/**
 * Says that the running callback now begins a new piece of work, such as "GET" "/path", and so
 * starts the watchdog's clock again. Either part may be empty.
 *
 * It holds until the next call, or the callback's return. The first 32 bytes of `kind` and 200 of
 * `name` are copied. Without a watchdog it does nothing. An HTTP server calls it for "request".
 */
SIX_API six_status six_loop_serving(six_loop *loop, const char *kind, size_t kind_size,
                                    const char *name, size_t name_size);

SIX_END

#endif
