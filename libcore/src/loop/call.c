/* Calling user code: failures, and the ticks that follow every callback. */
#include "loop/loop.h"

enum { MAX_TICKS = 1 << 24 };

void sx_loop_fail(six_loop *loop, six_error *error) {
    six_value argument = sx_error_value(error);
    int32_t result = sx_emit(&loop->object, SX_EVENT_ERROR, &argument, 1);
    /* A loop that is closing has nobody to tell, and must get to the end. */
    if (result < 0 && !loop->failed && sx_is_open(loop)) {
        loop->failed = true;
        six_object_release(loop->failure);
        loop->failure = error;
    } else {
        six_object_release(error);
    }
}

static void invoke(six_loop *loop, const sx_callback *callback, const six_value *args,
                   size_t count) {
    loop->home.depth++;
    six_status status = callback->function(callback->user, args, count);
    loop->home.depth--;
    if (status < 0) {
        sx_loop_fail(loop, six_error_new(status, NULL, NULL, NULL));
    }
}

static sx_callback take_tick(six_loop *loop) {
    sx_callback tick;
    memcpy(&tick, sx_bytes_slice(&loop->ticks).data, sizeof tick);
    sx_bytes_consume(&loop->ticks, &loop->blocks, sizeof tick);
    return tick;
}

void sx_loop_settle(six_loop *loop) {
    /* The run itself counts as depth 1. */
    if (loop->running && loop->home.depth == 1) {
        sx_loop_beat(loop);
        while (sx_bytes_size(&loop->ticks) && !loop->failed && !sx_loop_forked(loop)) {
            sx_callback tick = take_tick(loop);
            invoke(loop, &tick, NULL, 0);
            sx_callback_release(&tick);
            sx_loop_beat(loop);
        }
    }
    /* A child that was forked in the callback must leave the parent's sockets alone. */
    if (sx_loop_forked(loop)) {
        loop->failed = true;
    }
}

void sx_loop_call(six_loop *loop, const sx_callback *callback, const six_value *args,
                  size_t count) {
    invoke(loop, callback, args, count);
    sx_loop_settle(loop);
}

void sx_loop_complete(six_loop *loop, sx_callback *callback, const six_value *args, size_t count) {
    sx_callback taken = *callback;
    *callback = (sx_callback){0};
    invoke(loop, &taken, args, count);
    sx_callback_release(&taken);
    sx_loop_settle(loop);
}

void sx_ticks_drop(six_loop *loop) {
    while (sx_bytes_size(&loop->ticks)) {
        sx_callback tick = take_tick(loop);
        sx_callback_release(&tick);
    }
}

six_status six_next_tick(six_loop *loop, six_callback callback, uintptr_t user,
                         six_release release) {
    SX_ENTER(loop, &sx_loop_class);
    if (!callback) {
        return SIX_EINVAL;
    }
    sx_callback tick = {callback, user, release};
    if (sx_bytes_size(&loop->ticks) >= MAX_TICKS * sizeof tick) {
        return SIX_ELIMIT;
    }
    return sx_bytes_append(&loop->ticks, &loop->blocks, &tick, sizeof tick);
}
