/* A thread that reports a callback which has run too long.
 *
 * The loop reads no clock for it. It only counts a beat as each callback ends, and the thread looks
 * several times per threshold whether the count has moved. */
#include "loop/handle.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sixphase/health.h>
#include <stdio.h>
#include <unistd.h>

enum { EVENT_BLOCKED = SX_EVENT_FIRST };
enum { LOOKS_PER_THRESHOLD = 8, MAX_KIND = 32, MAX_NAME = 200, PREFIX_SIZE = 128 };

/* What the running callback serves. It is a copy, since the loop may free the original at any time.
 */
typedef struct {
    /* It holds only while the loop's beat is this. */
    uint32_t beat;
    uint8_t kind_size;
    uint8_t name_size;
    char kind[MAX_KIND];
    char name[MAX_NAME];
} work_label;

typedef struct {
    uint64_t running;
    uint64_t skipped;
    int phase;
    char serving[4 * (MAX_KIND + MAX_NAME) + 2];
} block_report;

/* The callback that the thread has its eye on. */
typedef struct {
    uint32_t beat;
    uint64_t since;
    unsigned looks;
    enum { UNDER_THRESHOLD, HELD_BACK, REPORTED } state;
} suspect;

struct six_watchdog {
    sx_handle handle;
    sx_callback callback;
    uv_thread_t thread;
    _Atomic int loop_thread;
    /* The loop takes this for each request, and the thread only for a report. */
    atomic_flag label_lock;
    work_label label;

    /* The lock guards these. */
    uv_mutex_t lock;
    uv_cond_t changed;
    uint64_t threshold;
    uint64_t quiet;
    _Atomic int signal;
    int log;
    char prefix[PREFIX_SIZE];
    bool quitting;
    bool announcing;
    block_report latest;
    sx_task announce;
    sx_task join;

    /* The thread's own. */
    suspect suspect;
    uint64_t last_report;
    uint64_t skipped;
};

static void lock_label(six_watchdog *watchdog) {
    while (atomic_flag_test_and_set_explicit(&watchdog->label_lock, memory_order_acquire)) {
        sched_yield();
    }
}

static void unlock_label(six_watchdog *watchdog) {
    atomic_flag_clear_explicit(&watchdog->label_lock, memory_order_release);
}

void sx_watchdog_label(six_loop *loop, six_slice kind, six_slice name) {
    sx_loop_beat(loop);
    if (!kind.size && !name.size) {
        return;
    }
    six_watchdog *watchdog = loop->parts[SX_PART_HEALTH];
    work_label *label = &watchdog->label;
    size_t kind_size = kind.size < MAX_KIND ? kind.size : MAX_KIND;
    size_t name_size = name.size < MAX_NAME ? name.size : MAX_NAME;
    lock_label(watchdog);
    label->beat = atomic_load_explicit(&loop->beat, memory_order_relaxed);
    label->kind_size = (uint8_t)kind_size;
    label->name_size = (uint8_t)name_size;
    memmove(label->kind, kind.data, kind_size);
    memmove(label->name, name.data, name_size);
    unlock_label(watchdog);
}

six_status six_loop_serving(six_loop *loop, const char *kind, size_t kind_size, const char *name,
                            size_t name_size) {
    SX_ENTER_EVEN_CLOSED(loop, &sx_loop_class);
    if ((!kind && kind_size) || (!name && name_size)) {
        return SIX_EINVAL;
    }
    sx_loop_serving(loop, (six_slice){kind ? kind : "", kind_size},
                    (six_slice){name ? name : "", name_size});
    return SIX_OK;
}

void sx_watchdog_follow(six_loop *loop) {
    six_watchdog *watchdog = loop->parts[SX_PART_HEALTH];
    if (watchdog->signal) {
        watchdog->loop_thread = sx_thread_number();
    }
}

static char *escape(char *out, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)text[i];
        out += sprintf(out, byte >= ' ' && byte <= '~' && byte != '\\' ? "%c" : "\\x%02x", byte);
    }
    return out;
}

static void describe_work(six_watchdog *watchdog, char *out) {
    lock_label(watchdog);
    work_label copy = watchdog->label;
    unlock_label(watchdog);
    if (copy.beat == watchdog->suspect.beat) {
        out = escape(out, copy.kind, copy.kind_size);
        out = stpcpy(out, copy.kind_size && copy.name_size ? " " : "");
        out = escape(out, copy.name, copy.name_size);
    }
    *out = '\0';
}

static void write_line(int log, const char *prefix, const block_report *report) {
    static const char *const places[] = {
        "in a tick",         "in the timers phase", "in the pending phase", "in the prepare phase",
        "in the poll phase", "in the check phase",  "in the close phase"};
    char skipped[64] = "";
    if (report->skipped) {
        (void)snprintf(skipped, sizeof skipped, " (and %llu more times since the last report)",
                       (unsigned long long)report->skipped);
    }
    /* Whole numbers, because a locale may change the decimal point. */
    unsigned long long milliseconds = report->running / SX_MILLISECOND;
    char line[PREFIX_SIZE + sizeof report->serving + sizeof skipped + 128];
    int size = snprintf(line, sizeof line, "%sthe loop has been blocked for %llu ms %s%s%s%s\n",
                        prefix, milliseconds, places[report->phase],
                        *report->serving ? ", serving " : "", report->serving, skipped);
    sx_write(log, &(six_slice){line, (size_t)size}, 1);
}

#define REPORT_VALUES(report) \
    {sx_integer((int64_t)(report).running), sx_integer((report).phase), sx_text((report).serving), \
     sx_integer((int64_t)(report).skipped)}

static void announce(sx_task *task) {
    six_watchdog *watchdog = SX_CONTAINER(task, six_watchdog, announce);
    uv_mutex_lock(&watchdog->lock);
    block_report latest = watchdog->latest;
    watchdog->announcing = false;
    uv_mutex_unlock(&watchdog->lock);
    six_value values[] = REPORT_VALUES(latest);
    sx_handle_emit(&watchdog->handle, EVENT_BLOCKED, values, SX_COUNT(values));
}

static bool still_running(six_watchdog *watchdog) {
    const six_loop *loop = sx_loop_of(watchdog);
    return !loop->waiting && loop->beat == watchdog->suspect.beat;
}

/* Called with the lock, which it drops for all that can wait: the loop may need it meanwhile. */
static void deliver(six_watchdog *watchdog, block_report *report) {
    char prefix[PREFIX_SIZE];
    memcpy(prefix, watchdog->prefix, sizeof prefix);
    /* The thread borrows the log, and hands it back unless it was replaced. */
    enum { BORROWED = -2 };
    int log = watchdog->log;
    watchdog->log = BORROWED;
    watchdog->latest = *report;
    if (!watchdog->announcing) {
        watchdog->announcing = sx_loop_post(sx_loop_of(watchdog), &watchdog->announce) == SIX_OK;
    }
    uv_mutex_unlock(&watchdog->lock);
    if (log >= 0) {
        write_line(log, prefix, report);
    }
    uv_mutex_lock(&watchdog->lock);
    if (watchdog->log == BORROWED) {
        watchdog->log = log;
    } else if (log >= 0) {
        close(log);
    }
    /* Under the lock, so that no signal follows a close or a change of the setting. */
    if (watchdog->signal && !watchdog->quitting && still_running(watchdog)) {
        sx_thread_signal(watchdog->loop_thread, watchdog->signal);
    }
    if (watchdog->callback.function) {
        uv_mutex_unlock(&watchdog->lock);
        six_value values[] = REPORT_VALUES(*report);
        watchdog->callback.function(watchdog->callback.user, values, SX_COUNT(values));
        uv_mutex_lock(&watchdog->lock);
    }
}

static void look(six_watchdog *watchdog) {
    const six_loop *loop = sx_loop_of(watchdog);
    suspect *seen = &watchdog->suspect;
    uint64_t now = six_now();
    if (!still_running(watchdog)) {
        watchdog->skipped += seen->state == HELD_BACK;
        *seen = (suspect){.beat = loop->beat, .since = now};
        return;
    }
    /* Time alone would blame a callback for a pause of the whole process, as in a debugger. */
    if (++seen->looks < LOOKS_PER_THRESHOLD / 2 || now - seen->since < watchdog->threshold ||
        seen->state == REPORTED) {
        return;
    }
    if (watchdog->last_report && now < sx_after(watchdog->last_report, watchdog->quiet)) {
        seen->state = HELD_BACK;
        return;
    }
    block_report report = {
        .running = now - seen->since, .skipped = watchdog->skipped, .phase = loop->phase};
    describe_work(watchdog, report.serving);
    seen->state = REPORTED;
    watchdog->skipped = 0;
    watchdog->last_report = now;
    deliver(watchdog, &report);
}

static void watch(void *argument) {
    six_watchdog *watchdog = argument;
    uv_mutex_lock(&watchdog->lock);
    while (!watchdog->quitting) {
        look(watchdog);
        if (!watchdog->quitting) {
            uv_cond_timedwait(&watchdog->changed, &watchdog->lock,
                              watchdog->threshold / LOOKS_PER_THRESHOLD);
        }
    }
    uv_mutex_unlock(&watchdog->lock);
    sx_loop_post(sx_loop_of(watchdog), &watchdog->join);
}

static void join(sx_task *task) {
    six_watchdog *watchdog = SX_CONTAINER(task, six_watchdog, join);
    uv_thread_join(&watchdog->thread);
    sx_handle_unhold(&watchdog->handle);
}

/* It does not wait for the thread, whose report may need a lock that the caller holds. */
static void stop_watchdog(sx_object *object) {
    six_watchdog *watchdog = (six_watchdog *)object;
    sx_loop_of(watchdog)->parts[SX_PART_HEALTH] = NULL;
    uv_mutex_lock(&watchdog->lock);
    watchdog->quitting = true;
    uv_cond_signal(&watchdog->changed);
    uv_mutex_unlock(&watchdog->lock);
}

static void watchdog_closed(sx_object *object) {
    six_watchdog *watchdog = (six_watchdog *)object;
    if (watchdog->log >= 0) {
        close(watchdog->log);
    }
    uv_cond_destroy(&watchdog->changed);
    uv_mutex_destroy(&watchdog->lock);
    sx_callback_release(&watchdog->callback);
}

static const sx_class watchdog_class = {SX_HANDLE_CLASS, .name = "watchdog",
                                        .events = (const char *const[]){"blocked", NULL},
                                        .stop = stop_watchdog, .closed = watchdog_closed};

/* The thread inherits a full mask, so it takes none of the host's signals. */
static bool start_thread(six_watchdog *watchdog) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = uv_thread_create(&watchdog->thread, watch, watchdog) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

six_status six_watchdog_new(six_loop *loop, six_callback report, uintptr_t user,
                            six_release release, six_watchdog **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out) {
        return SIX_EINVAL;
    }
    if (loop->parts[SX_PART_HEALTH]) {
        return SIX_EALREADY;
    }
    six_watchdog *watchdog = sx_handle_new(loop, &watchdog_class, sizeof *watchdog);
    if (!watchdog) {
        return SIX_ENOMEM;
    }
    watchdog->callback = (sx_callback){report, user, NULL};
    watchdog->threshold = SX_SECOND;
    watchdog->quiet = 10 * SX_SECOND;
    watchdog->log = -1;
    watchdog->suspect = (suspect){.beat = loop->beat, .since = six_now()};
    sx_task_init(&watchdog->announce, announce);
    sx_task_init(&watchdog->join, join);
    uv_mutex_init(&watchdog->lock);
    uv_cond_init(&watchdog->changed);
    if (!start_thread(watchdog)) {
        sx_handle_close(&watchdog->handle);
        return SIX_EAGAIN;
    }
    watchdog->callback.release = release;
    sx_handle_hold(&watchdog->handle);
    loop->parts[SX_PART_HEALTH] = watchdog;
    six_object_retain(watchdog);
    *out = watchdog;
    return SIX_OK;
}

static six_status apply(six_watchdog *watchdog, int32_t setting, uint64_t value) {
    switch (setting) {
    case SIX_WATCHDOG_THRESHOLD_NS:
        if (value < SX_MILLISECOND) {
            return SIX_ERANGE;
        }
        watchdog->threshold = value;
        uv_cond_signal(&watchdog->changed);
        return SIX_OK;
    case SIX_WATCHDOG_QUIET_NS:
        watchdog->quiet = value;
        return SIX_OK;
    case SIX_WATCHDOG_SIGNAL:
        if (value >= NSIG) {
            return SIX_ERANGE;
        }
        watchdog->signal = (int)value;
        sx_watchdog_follow(sx_loop_of(watchdog));
        return SIX_OK;
    default:
        return SIX_EINVAL;
    }
}

six_status six_watchdog_set(six_watchdog *watchdog, int32_t setting, uint64_t value) {
    SX_ENTER(watchdog, &watchdog_class);
    uv_mutex_lock(&watchdog->lock);
    six_status status = apply(watchdog, setting, value);
    uv_mutex_unlock(&watchdog->lock);
    return status;
}

six_status six_watchdog_log_to(six_watchdog *watchdog, int32_t fd, const char *prefix) {
    SX_ENTER(watchdog, &watchdog_class);
    prefix = prefix ? prefix : "";
    if (strlen(prefix) >= PREFIX_SIZE) {
        return SIX_ERANGE;
    }
    /* Not sx_duplicate, which would make the host's own descriptor non-blocking. */
    int log = fd == -1 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (log < 0 && fd != -1) {
        return sx_errno();
    }
    uv_mutex_lock(&watchdog->lock);
    int old = watchdog->log;
    watchdog->log = log;
    memcpy(watchdog->prefix, prefix, strlen(prefix) + 1);
    uv_mutex_unlock(&watchdog->lock);
    if (old >= 0) {
        close(old);
    }
    return SIX_OK;
}
