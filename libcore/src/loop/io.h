/* A descriptor that the loop polls and owns. */
#pragma once

#include "loop/loop.h"

#include <sixphase/watcher.h>

typedef struct {
    /* Runs in the poll phase when the descriptor is ready. It begins with sx_io_take. */
    sx_task task;
    /* Made on first use, since a short connection may never need one. */
    struct sx_poller *poller;
    int fd;
    uint8_t wanted;
    uint8_t ready;
    /* Whether it is being tried without polling. See sx_io_try_first. */
    bool on_trial;
    /* See sx_io_go_on. */
    uint8_t streak;
} sx_io;

/* `fd` may be -1 for now. */
void sx_io_init(sx_io *io, int fd, void (*run)(sx_task *));

/* Waits for SIX_READABLE, SIX_WRITABLE, both or neither. Readiness is level-triggered, and an error
 * counts as all that is wanted. */
six_status sx_io_want(six_loop *loop, sx_io *io, unsigned events);

/* For a task that has filled the read buffer: ends this turn's I/O, and has the task run first in
 * the next, a few times in a row. So large messages are finished one after another, while each is
 * in the cache, and do not all wait half read. */
void sx_io_go_on(six_loop *loop, sx_io *io);

/* For a descriptor that is likely to be readable and short-lived: runs its task in the next poll
 * phase as if it were ready. That task calls sx_io_tried first, and polling starts only with the
 * poll after it, which saves six system calls if the descriptor is closed by then. */
void sx_io_try_first(six_loop *loop, sx_io *io);

static inline void sx_io_tried(six_loop *loop, sx_io *io) {
    if (io->on_trial) {
        sx_task_queue(&loop->tried, &io->task);
        loop->poll_is_stale = true;
    }
}

/* Polls once, and queues the task of each descriptor that is ready. */
void sx_io_poll(six_loop *loop, uv_run_mode mode);

/* Returns the wanted events that are ready. */
static inline unsigned sx_io_take(sx_io *io) {
    unsigned events = io->ready & io->wanted;
    io->ready = 0;
    return events;
}

/* Stops polling, and hands the descriptor (or -1) to the caller. */
int sx_io_detach(sx_io *io);

/* Stops polling, and closes the descriptor. Closing again does nothing. */
void sx_io_close(sx_io *io);
