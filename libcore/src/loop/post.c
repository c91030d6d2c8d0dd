/* Reaching a loop from other threads. */
#include "loop/loop.h"

#include <stdlib.h>

enum { POSTS_PER_TURN = 1024, MAX_POSTS = 1 << 24 };

typedef struct {
    sx_task task;
    six_loop *loop;
    sx_callback callback;
} user_post;

/* Queues `task`, if there is one, and wakes the loop: once for a whole batch. */
static six_status deliver(six_loop *loop, sx_task *task) {
    if (sx_loop_forked(loop)) {
        return SIX_EFORKED;
    }
    uv_mutex_lock(&loop->inbox_lock);
    bool closed = loop->inbox_closed;
    if (!closed) {
        bool first = sx_list_empty(&loop->inbox);
        if (task) {
            sx_list_append(&loop->inbox, &task->link);
            atomic_fetch_add(&loop->posts_waiting, 1);
        }
        if (first) {
            /* libuv before 1.53.1 needs this, or a wake that it merges may miss the count. */
            __sync_synchronize();
            uv_async_send(&loop->wake);
        }
    }
    uv_mutex_unlock(&loop->inbox_lock);
    return closed ? SIX_ECLOSED : SIX_OK;
}

six_status sx_loop_post(six_loop *loop, sx_task *task) { return deliver(loop, task); }

void sx_posts_run(six_loop *loop) {
    if (!atomic_load(&loop->posts_waiting)) {
        return;
    }
    uv_mutex_lock(&loop->inbox_lock);
    sx_list_splice(&loop->posts, &loop->inbox);
    uv_mutex_unlock(&loop->inbox_lock);
    size_t done = 0;
    for (; done < POSTS_PER_TURN && !sx_list_empty(&loop->posts) && !loop->failed; done++) {
        sx_task *task = SX_CONTAINER(sx_list_pop(&loop->posts), sx_task, link);
        task->run(task);
    }
    atomic_fetch_sub(&loop->posts_waiting, done);
}

void sx_posts_close(six_loop *loop) {
    uv_mutex_lock(&loop->inbox_lock);
    loop->inbox_closed = true;
    uv_mutex_unlock(&loop->inbox_lock);
    while (atomic_load(&loop->posts_waiting) && !loop->failed) {
        sx_posts_run(loop);
    }
}

static void run_user_post(sx_task *task) {
    user_post *post = SX_CONTAINER(task, user_post, task);
    if (sx_is_open(post->loop)) {
        sx_loop_complete(post->loop, &post->callback, NULL, 0);
    } else {
        sx_callback_release(&post->callback);
    }
    free(post);
}

six_status six_loop_post(six_loop *loop, six_callback callback, uintptr_t user,
                         six_release release) {
    if (!sx_is(loop, &sx_loop_class) || !callback) {
        return SIX_EINVAL;
    }
    if (atomic_load(&loop->posts_waiting) >= MAX_POSTS) {
        return SIX_ELIMIT;
    }
    user_post *post = malloc(sizeof *post);
    if (!post) {
        return SIX_ENOMEM;
    }
    *post =
        (user_post){.task.run = run_user_post, .loop = loop, .callback = {callback, user, release}};
    six_status status = deliver(loop, &post->task);
    if (status < 0) {
        free(post);
    }
    return status;
}

six_status six_loop_stop(six_loop *loop) {
    if (!sx_is(loop, &sx_loop_class)) {
        return SIX_EINVAL;
    }
    atomic_store(&loop->stopping, true);
    /* The owner is not in the poll, and looks at the flag before the next one. */
    return sx_claim_holder(&loop->home) == sx_thread_id() ? SIX_OK : deliver(loop, NULL);
}
