/* Measuring a loop's lag and utilisation. */
#include "loop/handle.h"

#include <sixphase/health.h>

/* The histogram divides each power of two into STEPS equal buckets. */
enum { STEP_BITS = 5, STEPS = 1 << STEP_BITS, BUCKETS = (65 - STEP_BITS) * STEPS };

typedef struct {
    uint64_t count;
    uint64_t sum;
    uint64_t min;
    uint64_t max;
    uint64_t buckets[BUCKETS];
} histogram;

/* A moment, and how long the loop had been idle by then. */
typedef struct {
    uint64_t time;
    uint64_t idle;
} reading;

struct six_monitor {
    sx_handle handle;
    sx_timer timer;
    uint64_t period;
    reading began;
    reading ended;
    histogram lag;
};

static size_t bucket_of(uint64_t value) {
    int shift = value < STEPS ? 0 : 63 - __builtin_clzll(value) - STEP_BITS;
    return (size_t)shift * STEPS + (size_t)(value >> shift);
}

static uint64_t top_of(size_t bucket) {
    size_t shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return ((uint64_t)(bucket - shift * STEPS + 1) << shift) - 1;
}

static void record(histogram *lag, uint64_t value) {
    lag->min = lag->count == 0 || value < lag->min ? value : lag->min;
    lag->max = value > lag->max ? value : lag->max;
    lag->count++;
    lag->sum += value;
    lag->buckets[bucket_of(value)]++;
}

static reading read_loop(const six_loop *loop) {
    uint64_t now = six_now();
    return (reading){now, loop->idle + (loop->waiting ? now - loop->idle_since : 0)};
}

static void sample(sx_timer *timer) {
    six_monitor *monitor = SX_CONTAINER(timer, six_monitor, timer);
    uint64_t now = six_now();
    record(&monitor->lag, now - timer->deadline);
    sx_timer_set(sx_loop_of(monitor), timer, sx_after(now, monitor->period));
}

static void begin(six_monitor *monitor) {
    six_loop *loop = sx_loop_of(monitor);
    memset(&monitor->lag, 0, sizeof monitor->lag);
    monitor->began = read_loop(loop);
    sx_timer_set(loop, &monitor->timer, sx_after(monitor->began.time, monitor->period));
}

static void stop_monitor(sx_object *object) {
    six_monitor *monitor = (six_monitor *)object;
    six_loop *loop = sx_loop_of(monitor);
    sx_timer_stop(loop, &monitor->timer);
    monitor->ended = read_loop(loop);
    loop->monitors--;
}

static const sx_class monitor_class = {SX_HANDLE_CLASS, .name = "monitor", .stop = stop_monitor};

six_status six_monitor_new(six_loop *loop, uint64_t period_ns, six_monitor **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out) {
        return SIX_EINVAL;
    }
    if (period_ns < SX_MILLISECOND) {
        return SIX_ERANGE;
    }
    six_monitor *monitor = sx_handle_new(loop, &monitor_class, sizeof *monitor);
    if (!monitor) {
        return SIX_ENOMEM;
    }
    if (loop->monitors++ == 0) {
        loop->idle_since = six_now();
    }
    monitor->period = period_ns;
    monitor->timer.fire = sample;
    begin(monitor);
    six_object_retain(monitor);
    *out = monitor;
    return SIX_OK;
}

int64_t six_monitor_get(six_monitor *monitor, int32_t figure) {
    SX_ENTER_EVEN_CLOSED(monitor, &monitor_class);
    const histogram *lag = &monitor->lag;
    reading now = sx_is_open(monitor) ? read_loop(sx_loop_of(monitor)) : monitor->ended;
    uint64_t idle = now.idle - monitor->began.idle;
    switch (figure) {
    case SIX_MONITOR_SAMPLES:
        return (int64_t)lag->count;
    case SIX_MONITOR_LAG_MIN_NS:
        return (int64_t)lag->min;
    case SIX_MONITOR_LAG_MAX_NS:
        return (int64_t)lag->max;
    case SIX_MONITOR_LAG_MEAN_NS:
        return lag->count ? (int64_t)(lag->sum / lag->count) : 0;
    case SIX_MONITOR_IDLE_NS:
        return (int64_t)idle;
    case SIX_MONITOR_BUSY_NS:
        return (int64_t)(now.time - monitor->began.time - idle);
    default:
        return SIX_EINVAL;
    }
}

int64_t six_monitor_lag(six_monitor *monitor, double percentile) {
    SX_ENTER_EVEN_CLOSED(monitor, &monitor_class);
    if (!(percentile >= 0 && percentile <= 100)) {
        return SIX_ERANGE;
    }
    const histogram *lag = &monitor->lag;
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        seen += lag->buckets[bucket];
        if (seen && (double)seen * 100 >= percentile * (double)lag->count) {
            return (int64_t)(top_of(bucket) < lag->max ? top_of(bucket) : lag->max);
        }
    }
    return 0;
}

six_status six_monitor_reset(six_monitor *monitor) {
    SX_ENTER(monitor, &monitor_class);
    begin(monitor);
    return SIX_OK;
}
