/* Watching one of the host's descriptors. */
#include "loop/handle.h"
#include "loop/io.h"

#include <unistd.h>

enum { EVENT_READABLE = SX_EVENT_FIRST, EVENT_WRITABLE };

struct six_watcher {
    sx_handle handle;
    sx_io io;
};

static void stop_watcher(sx_object *object) { sx_io_close(&((six_watcher *)object)->io); }

static const sx_class watcher_class = {
    SX_HANDLE_CLASS, .name = "watcher",
    .events = (const char *const[]){"readable", "writable", NULL}, .stop = stop_watcher};

static void on_ready(sx_task *task) {
    six_watcher *watcher = SX_CONTAINER(task, six_watcher, io.task);
    unsigned events = sx_io_take(&watcher->io);
    if (events & SIX_READABLE) {
        sx_handle_emit(&watcher->handle, EVENT_READABLE, NULL, 0);
    }
    if (events & watcher->io.wanted & SIX_WRITABLE && !sx_loop_of(watcher)->failed) {
        sx_handle_emit(&watcher->handle, EVENT_WRITABLE, NULL, 0);
    }
}

six_status six_watcher_set(six_watcher *watcher, uint32_t events) {
    SX_ENTER(watcher, &watcher_class);
    if (events > (SIX_READABLE | SIX_WRITABLE)) {
        return SIX_EINVAL;
    }
    SX_TRY(sx_io_want(sx_loop_of(watcher), &watcher->io, events));
    sx_handle_set_active(&watcher->handle, events != 0);
    return SIX_OK;
}

six_status six_watcher_new(six_loop *loop, int32_t fd, uint32_t events, six_watcher **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out) {
        return SIX_EINVAL;
    }
    int copy = sx_duplicate(fd);
    SX_TRY(copy);
    six_watcher *watcher = sx_handle_new(loop, &watcher_class, sizeof *watcher);
    if (!watcher) {
        close(copy);
        return SIX_ENOMEM;
    }
    sx_io_init(&watcher->io, copy, on_ready);
    six_status status = six_watcher_set(watcher, events);
    if (status < 0) {
        sx_handle_close(&watcher->handle);
        return status;
    }
    six_object_retain(watcher);
    *out = watcher;
    return SIX_OK;
}
