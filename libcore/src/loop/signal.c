/* Watching a signal, and putting back the handler that was there before. */
#include "loop/handle.h"

#include <pthread.h>
#include <signal.h>
#include <sixphase/watcher.h>

enum { EVENT_SIGNAL = SX_EVENT_FIRST };

struct six_signal {
    sx_handle handle;
    sx_task task;
    size_t arrivals;
    int number;
    bool started;
    uv_signal_t uv;
};

/* A signal's handler belongs to the whole process, so this table has to as well. */
static pthread_mutex_t handlers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    size_t watchers;
    struct sigaction replaced;
} handlers[NSIG];

static void on_signal(uv_signal_t *uv, int number) {
    (void)number;
    six_signal *watcher = SX_CONTAINER(uv, six_signal, uv);
    watcher->arrivals++;
    sx_task_queue(&sx_loop_of(watcher)->ready, &watcher->task);
}

static void emit_signal(sx_task *task) {
    six_signal *watcher = SX_CONTAINER(task, six_signal, task);
    if (--watcher->arrivals) {
        sx_task_queue(&sx_loop_of(watcher)->ready, task);
    }
    six_value number = sx_integer(watcher->number);
    sx_handle_emit(&watcher->handle, EVENT_SIGNAL, &number, 1);
}

static six_status start(six_signal *watcher) {
    int number = watcher->number;
    pthread_mutex_lock(&handlers_lock);
    if (!handlers[number].watchers) {
        sigaction(number, NULL, &handlers[number].replaced);
    }
    watcher->started = uv_signal_start(&watcher->uv, on_signal, number) == 0;
    if (watcher->started && handlers[number].watchers++ == 0) {
        /* Go's threads have small stacks, and crash if a handler runs on one. */
        struct sigaction action;
        sigaction(number, NULL, &action);
        action.sa_flags |= SA_ONSTACK;
        sigaction(number, &action, NULL);
    }
    pthread_mutex_unlock(&handlers_lock);
    return watcher->started ? SIX_OK : SIX_EINVAL;
}

static void on_closed(uv_handle_t *uv) {
    sx_handle_unhold(&SX_CONTAINER(uv, six_signal, uv)->handle);
}

static void stop_signal(sx_object *object) {
    six_signal *watcher = (six_signal *)object;
    sx_unlink(&watcher->task.link);
    sx_handle_hold(&watcher->handle);
    sx_loop_of(watcher)->poll_is_stale = true;
    /* libuv sets the default action for a moment, which this thread at least must not meet. */
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    sigaddset(&blocked, watcher->number);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_mutex_lock(&handlers_lock);
    uv_close((uv_handle_t *)&watcher->uv, on_closed);
    if (watcher->started && --handlers[watcher->number].watchers == 0) {
        sigaction(watcher->number, &handlers[watcher->number].replaced, NULL);
    }
    pthread_mutex_unlock(&handlers_lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static const sx_class signal_class = {SX_HANDLE_CLASS, .name = "signal",
                                      .events = (const char *const[]){"signal", NULL},
                                      .stop = stop_signal};

six_status six_signal_new(six_loop *loop, int32_t number, six_signal **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out || number <= 0 || number >= NSIG) {
        return SIX_EINVAL;
    }
    six_signal *watcher = sx_handle_new(loop, &signal_class, sizeof *watcher);
    if (!watcher) {
        return SIX_ENOMEM;
    }
    watcher->number = number;
    watcher->handle.referenced = false;
    sx_task_init(&watcher->task, emit_signal);
    /* It cannot fail: the loop made its signal pipe when it started. */
    uv_signal_init(&loop->uv, &watcher->uv);
    if (start(watcher) < 0) {
        sx_handle_close(&watcher->handle);
        return SIX_EINVAL;
    }
    sx_handle_set_active(&watcher->handle, true);
    six_object_retain(watcher);
    *out = watcher;
    return SIX_OK;
}
