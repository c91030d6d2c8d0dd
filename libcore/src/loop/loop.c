/* Making, asking about and closing a loop. */
#include "loop/handle.h"

#include <stdlib.h>
#include <unistd.h>

void sx_loop_shut_down(six_loop *loop) {
    loop->home.depth++;
    loop->running = true;
    sx_ticks_drop(loop);
    sx_scheduled_cancel_all(loop);
    loop->urgent = 0;
    sx_handles_close_all(loop);
    while ((!sx_list_empty(&loop->handles) || !sx_list_empty(&loop->closing) ||
            !sx_list_empty(&loop->pending) || !sx_list_empty(&loop->batch) ||
            !sx_list_empty(&loop->backlog)) &&
           !loop->failed) {
        sx_loop_turn(loop, true);
    }
    sx_posts_close(loop);
    loop->running = false;
    loop->home.depth--;
    loop->phase = SIX_PHASE_NONE;
    uv_close((uv_handle_t *)&loop->wake, NULL);
    uv_close((uv_handle_t *)&loop->poll_bound, NULL);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    uv_loop_close(&loop->uv);
    sx_callback_release(&loop->after_poll);
    sx_events_close(&loop->object);
    sx_slots_free(&loop->scheduled);
    sx_blocks_free(&loop->blocks);
    free(loop->read_buffer);
    loop->read_buffer = NULL;
}

static void close_loop(sx_object *object) {
    six_loop *loop = (six_loop *)object;
    if (loop->running) {
        /* The run shuts the loop down when this turn ends, so the turn must not wait. */
        loop->urgent++;
    } else {
        sx_loop_shut_down(loop);
    }
}

static void free_loop(sx_home *home) {
    six_loop *loop = SX_CONTAINER(home, six_loop, home);
    six_object_release(loop->failure);
    sx_blocks_free(&loop->blocks);
    uv_mutex_destroy(&loop->inbox_lock);
    sx_fork_word_free(home->claim);
    free(loop);
}

const sx_class sx_loop_class = {.name = "loop", .close = close_loop, .destroy = sx_events_free};

static six_status start_libuv(six_loop *loop) {
    int result = uv_loop_init(&loop->uv);
    if (result < 0) {
        return six_status_from_errno(-result);
    }
    /* This handle also keeps libuv's own loop alive, so that its poll always runs. */
    result = uv_async_init(&loop->uv, &loop->wake, NULL);
    if (result < 0) {
        uv_loop_close(&loop->uv);
        return six_status_from_errno(-result);
    }
    uv_timer_init(&loop->uv, &loop->poll_bound);
    uv_mutex_init(&loop->inbox_lock);
    return SIX_OK;
}

/* libuv aborts if it is given one of the three standard descriptors, and aborts or leaks if it runs
 * out. So it starts with those that are closed filled, once enough others are known to be free. */
static six_status start_libuv_safely(six_loop *loop) {
    /* Its epoll, its wake-up and two pipes. */
    enum { NEEDED = 6 };
    int fillers[STDERR_FILENO + 1 + NEEDED];
    size_t count = 0;
    int fd = 0;
    for (size_t spare = 0; fd >= 0 && spare < NEEDED && count < SX_COUNT(fillers);) {
        fd = sx_counter_new();
        if (fd >= 0) {
            fillers[count++] = fd;
            spare += fd > STDERR_FILENO;
        }
    }
    while (count && fillers[count - 1] > STDERR_FILENO) {
        close(fillers[--count]);
    }
    six_status status = fd < 0 ? fd : start_libuv(loop);
    while (count) {
        close(fillers[--count]);
    }
    return status;
}

six_status six_loop_new(six_loop **out) {
    if (!out) {
        return SIX_EINVAL;
    }
    six_loop *loop = calloc(1, sizeof *loop);
    char *read_buffer = malloc(SX_READ_SIZE);
    _Atomic uintptr_t *claim = sx_fork_word_new();
    six_status status = loop && read_buffer && claim ? start_libuv_safely(loop) : SIX_ENOMEM;
    if (status < 0) {
        free(loop);
        free(read_buffer);
        if (claim) {
            sx_fork_word_free(claim);
        }
        return status;
    }
    sx_recycle_large_blocks();
    sx_home_init(&loop->home, claim, free_loop);
    sx_object_init(&loop->object, &sx_loop_class, &loop->home);
    sx_link *lists[] = {&loop->pending,    &loop->prepare, &loop->ready,    &loop->flush,
                        &loop->immediates, &loop->handles, &loop->closing,  &loop->inbox,
                        &loop->posts,      &loop->batch,   &loop->unclosed, &loop->backlog,
                        &loop->tried};
    for (size_t i = 0; i < SX_COUNT(lists); i++) {
        sx_link_init(lists[i]);
    }
    loop->read_buffer = read_buffer;
    loop->waiting = true;
    loop->poll_is_stale = true;
    loop->now = six_now();
    *out = loop;
    return SIX_OK;
}

six_status six_loop_take_error(six_loop *loop, six_error **out) {
    SX_ENTER_EVEN_CLOSED(loop, &sx_loop_class);
    if (!out) {
        return SIX_EINVAL;
    }
    if (loop->running) {
        return SIX_EBUSY;
    }
    *out = loop->failure;
    loop->failure = NULL;
    return SIX_OK;
}

int32_t six_loop_is_alive(six_loop *loop) {
    SX_ENTER(loop, &sx_loop_class);
    return sx_loop_alive(loop);
}

int32_t six_loop_phase(six_loop *loop) {
    SX_ENTER_EVEN_CLOSED(loop, &sx_loop_class);
    return loop->phase;
}

six_status six_loop_hold(six_loop *loop) {
    SX_ENTER(loop, &sx_loop_class);
    loop->holds++;
    loop->alive++;
    return SIX_OK;
}

six_status six_loop_unhold(six_loop *loop) {
    SX_ENTER(loop, &sx_loop_class);
    if (!loop->holds) {
        return SIX_ESTATE;
    }
    loop->holds--;
    loop->alive--;
    return SIX_OK;
}

int32_t six_loop_fd(six_loop *loop) {
    SX_ENTER(loop, &sx_loop_class);
    return uv_backend_fd(&loop->uv);
}

six_status six_loop_set_poll_hooks(six_loop *loop, six_callback before, six_callback after,
                                   uintptr_t user, six_release release) {
    SX_ENTER(loop, &sx_loop_class);
    sx_callback old = loop->after_poll;
    loop->before_poll = before;
    loop->after_poll = (sx_callback){after, user, release};
    sx_callback_release(&old);
    return SIX_OK;
}
