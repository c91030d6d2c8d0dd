/* Watching a signal, and putting back the handler that was there before.
 *
 * libuv's handler does not serve: it leaves the default action behind, runs on stacks too small for
 * Go's threads, and in a forked child reports to the parent. */
#include "loop/handle.h"
#include "loop/io.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { EVENT_SIGNAL = SX_EVENT_FIRST };

struct six_signal {
    sx_handle handle;
    /* Counts the arrivals that are yet to be emitted. */
    sx_io io;
    int number;
    /* The next watcher of this signal, on any loop. */
    six_signal *next;
};

/* A signal's handler belongs to the whole process, so this table has to as well. Its lock is only
 * held with every signal blocked, which lets the handler take it too. */
static atomic_flag table_lock = ATOMIC_FLAG_INIT;
static struct {
    six_signal *first;
    struct sigaction replaced;
} table[NSIG];
static sigset_t mask_before_lock;

static void take_lock(void) {
    while (atomic_flag_test_and_set_explicit(&table_lock, memory_order_acquire)) {
        sched_yield();
    }
}

static void lock_table(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    take_lock();
    mask_before_lock = before;
}

static void unlock_table(void) {
    sigset_t before = mask_before_lock;
    atomic_flag_clear_explicit(&table_lock, memory_order_release);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void on_signal(int number) {
    int saved = errno;
    take_lock();
    for (const six_signal *watcher = table[number].first; watcher; watcher = watcher->next) {
        sx_counter_add(watcher->io.fd);
    }
    atomic_flag_clear_explicit(&table_lock, memory_order_release);
    errno = saved;
}

static void reset_in_child(void) {
    for (int number = 1; number < NSIG; number++) {
        if (table[number].first) {
            table[number].first = NULL;
            sigaction(number, &table[number].replaced, NULL);
        }
    }
    unlock_table();
}

static void prepare_for_forks(void) { pthread_atfork(lock_table, unlock_table, reset_in_child); }

static six_status join_table(six_signal *watcher) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_forks);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    int number = watcher->number;
    lock_table();
    bool handled = table[number].first || sigaction(number, &action, &table[number].replaced) == 0;
    if (handled) {
        watcher->next = table[number].first;
        table[number].first = watcher;
    }
    unlock_table();
    return handled ? SIX_OK : SIX_EINVAL;
}

static void stop_signal(sx_object *object) {
    six_signal *watcher = (six_signal *)object;
    int number = watcher->number;
    lock_table();
    for (six_signal **place = &table[number].first; *place; place = &(*place)->next) {
        if (*place == watcher) {
            *place = watcher->next;
            if (!table[number].first) {
                sigaction(number, &table[number].replaced, NULL);
            }
            break;
        }
    }
    unlock_table();
    sx_io_close(&watcher->io);
}

static void emit_signal(sx_task *task) {
    six_signal *watcher = SX_CONTAINER(task, six_signal, io.task);
    if (sx_io_take(&watcher->io) && sx_counter_take(watcher->io.fd)) {
        six_value number = sx_integer(watcher->number);
        sx_handle_emit(&watcher->handle, EVENT_SIGNAL, &number, 1);
    }
}

static const sx_class signal_class = {SX_HANDLE_CLASS, .name = "signal",
                                      .events = (const char *const[]){"signal", NULL},
                                      .stop = stop_signal};

six_status six_signal_new(six_loop *loop, int32_t number, six_signal **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out || number <= 0 || number >= NSIG) {
        return SIX_EINVAL;
    }
    int counter = sx_counter_new();
    SX_TRY(counter);
    six_signal *watcher = sx_handle_new(loop, &signal_class, sizeof *watcher);
    if (!watcher) {
        close(counter);
        return SIX_ENOMEM;
    }
    watcher->number = number;
    watcher->handle.referenced = false;
    sx_io_init(&watcher->io, counter, emit_signal);
    six_status status = sx_io_want(loop, &watcher->io, SIX_READABLE);
    status = status < 0 ? status : join_table(watcher);
    if (status < 0) {
        sx_handle_close(&watcher->handle);
        return status;
    }
    sx_handle_set_active(&watcher->handle, true);
    six_object_retain(watcher);
    *out = watcher;
    return SIX_OK;
}
