/* Polling a descriptor through libuv. */
#include "loop/io.h"

#include <stdlib.h>
#include <unistd.h>

/* The time after a poll in which streaks are allowed bounds what they add to the others' wait. */
enum { MAX_STREAK = 7, STREAKS_NS = 20 * SX_MILLISECOND };

/* Apart from its sx_io, because libuv needs it for a turn after it is closed. */
typedef struct sx_poller {
    uv_poll_t uv;
    struct sx_poller *next_muted;
    /* While it is muted: libuv's mask of events. Otherwise 0. */
    unsigned mask;
} sx_poller;

void sx_io_init(sx_io *io, int fd, void (*run)(sx_task *)) {
    *io = (sx_io){.fd = fd};
    sx_task_init(&io->task, run);
}

static int to_libuv(unsigned events) {
    return (events & SIX_READABLE ? UV_READABLE : 0) | (events & SIX_WRITABLE ? UV_WRITABLE : 0);
}

/* When the kernel fills libuv's batch of 1,024 events, libuv polls again, up to 48 times, until a
 * batch holds nothing that it waits for. Ours stay ready until their tasks have run, so they are
 * hidden for the rest of the poll. uv_poll_stop would cost two system calls each. */
static void mute(six_loop *loop, sx_poller *poller) {
    if (!poller->mask) {
        poller->mask = poller->uv.io_watcher.pevents;
        poller->next_muted = loop->muted;
        loop->muted = poller;
    }
    poller->uv.io_watcher.pevents = 0;
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    sx_io *io = poll->data;
    six_loop *loop = SX_CONTAINER(poll->loop, six_loop, uv);
    if (status < 0) {
        /* libuv stops polling on an error, but the owner may need several reads to reach it. */
        events = UV_READABLE | UV_WRITABLE;
        uv_poll_start(poll, to_libuv(io->wanted), on_ready);
        loop->poll_is_stale = true;
    }
    io->ready |=
        (events & UV_READABLE ? SIX_READABLE : 0) | (events & UV_WRITABLE ? SIX_WRITABLE : 0);
    io->streak = 0;
    sx_task_queue(&loop->ready, &io->task);
    mute(loop, io->poller);
}

void sx_io_go_on(six_loop *loop, sx_io *io) {
    if (io->fd >= 0 && !sx_linked(&io->task.link) && io->streak < MAX_STREAK &&
        loop->now - loop->polled < STREAKS_NS) {
        io->streak++;
        io->ready |= SIX_READABLE;
        sx_list_append(loop->backlog.next, &io->task.link);
        loop->read_enough = true;
    }
}

void sx_io_try_first(six_loop *loop, sx_io *io) {
    io->on_trial = true;
    io->ready = SIX_READABLE | SIX_WRITABLE;
    sx_task_queue(&loop->ready, &io->task);
}

/* One that cannot be polled yet is tried again, and then the poll must not wait. */
static void end_trials(six_loop *loop) {
    while (!sx_list_empty(&loop->tried)) {
        sx_io *io = SX_CONTAINER(sx_list_pop(&loop->tried), sx_io, task.link);
        uint8_t wanted = io->wanted;
        io->on_trial = false;
        io->wanted = 0;
        if (sx_io_want(loop, io, wanted) < 0) {
            io->wanted = wanted;
            sx_io_try_first(loop, io);
        }
    }
}

void sx_io_poll(six_loop *loop, uv_run_mode mode) {
    end_trials(loop);
    loop->poll_is_stale = false;
    uv_run(&loop->uv, sx_list_empty(&loop->ready) ? mode : UV_RUN_NOWAIT);
    for (sx_poller *poller = loop->muted; poller; poller = poller->next_muted) {
        poller->uv.io_watcher.pevents = poller->mask;
        poller->mask = 0;
    }
    loop->muted = NULL;
}

six_status sx_io_want(six_loop *loop, sx_io *io, unsigned events) {
    if (events == io->wanted || sx_loop_forked(loop)) {
        return SIX_OK;
    }
    if (io->on_trial) {
        io->wanted = (uint8_t)events;
        return SIX_OK;
    }
    if (!io->poller) {
        sx_poller *poller = malloc(sizeof *poller);
        int result = poller ? uv_poll_init(&loop->uv, &poller->uv, io->fd) : UV_ENOMEM;
        if (result < 0) {
            free(poller);
            return six_status_from_errno(-result);
        }
        poller->uv.data = io;
        poller->mask = 0;
        io->poller = poller;
    }
    io->wanted = (uint8_t)events;
    loop->poll_is_stale = true;
    uv_poll_start(&io->poller->uv, to_libuv(events), on_ready);
    return SIX_OK;
}

static void free_poller(uv_handle_t *poller) { free(poller); }

int sx_io_detach(sx_io *io) {
    if (io->poller) {
        uv_close((uv_handle_t *)&io->poller->uv, free_poller);
    }
    int fd = io->fd;
    sx_unlink(&io->task.link);
    sx_io_init(io, -1, io->task.run);
    return fd;
}

void sx_io_close(sx_io *io) {
    int fd = sx_io_detach(io);
    if (fd >= 0) {
        close(fd);
    }
}
