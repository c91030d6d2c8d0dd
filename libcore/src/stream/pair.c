/* Two streams joined in memory. */
#include "stream/stream.h"

typedef struct pair_end {
    six_stream stream;
    /* Null once the other end has closed. */
    struct pair_end *peer;
    sx_bytes input;
    sx_task deliver;
    bool input_ended;
    bool input_broken;
} pair_end;

static void schedule(pair_end *end) {
    if (sx_stream_reading(&end->stream)) {
        sx_task_queue(&sx_loop_of(end)->ready, &end->deliver);
    }
}

static void deliver(sx_task *task) {
    pair_end *end = SX_CONTAINER(task, pair_end, deliver);
    if (!sx_stream_reading(&end->stream)) {
        return;
    }
    if (sx_bytes_size(&end->input)) {
        sx_bytes input = sx_bytes_take(&end->input);
        if (end->peer) {
            sx_stream_writable(&end->peer->stream);
        }
        six_slice bytes = sx_bytes_slice(&input);
        sx_stream_deliver(&end->stream, bytes.data, bytes.size);
        sx_bytes_clear(&input, &sx_loop_of(end)->blocks);
        schedule(end);
    } else if (end->input_broken) {
        sx_stream_fail(&end->stream, SIX_ECONNRESET, "read");
    } else if (end->input_ended) {
        sx_stream_deliver_end(&end->stream);
    }
}

static void pair_set_reading(six_stream *stream, bool reading) {
    (void)reading;
    schedule((pair_end *)stream);
}

static size_t pair_send(six_stream *stream, const six_slice *parts, size_t count) {
    pair_end *peer = ((pair_end *)stream)->peer;
    if (!peer) {
        sx_stream_fail(stream, SIX_EPIPE, "write");
        return 0;
    }
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        size_t room = SX_HIGH_WATER - sx_bytes_size(&peer->input);
        size_t size = parts[i].size < room ? parts[i].size : room;
        if (sx_bytes_append(&peer->input, &sx_loop_of(peer)->blocks, parts[i].data, size) < 0) {
            sx_stream_fail(stream, SIX_ENOMEM, "write");
            break;
        }
        taken += size;
    }
    schedule(peer);
    return taken;
}

static bool pair_shut_down(six_stream *stream) {
    pair_end *peer = ((pair_end *)stream)->peer;
    if (peer) {
        peer->input_ended = true;
        schedule(peer);
    }
    return true;
}

static void pair_stop(six_stream *stream) {
    pair_end *end = (pair_end *)stream;
    sx_unlink(&end->deliver.link);
    sx_bytes_clear(&end->input, &sx_loop_of(end)->blocks);
    if (end->peer) {
        end->peer->input_broken = stream->broken && !end->peer->input_ended;
        pair_shut_down(stream);
        end->peer->peer = NULL;
        sx_stream_writable(&end->peer->stream);
        end->peer = NULL;
    }
}

static const sx_transport pair_transport = {.set_reading = pair_set_reading,
                                            .send = pair_send,
                                            .shut_down = pair_shut_down,
                                            .stop = pair_stop};

static pair_end *new_end(six_loop *loop) {
    pair_end *end = sx_stream_new(loop, &pair_transport, sizeof *end);
    if (end) {
        sx_task_init(&end->deliver, deliver);
    }
    return end;
}

six_status six_stream_pair(six_loop *loop, six_stream **first, six_stream **second) {
    SX_ENTER(loop, &sx_loop_class);
    if (!first || !second) {
        return SIX_EINVAL;
    }
    pair_end *a = new_end(loop);
    pair_end *b = a ? new_end(loop) : NULL;
    if (!b) {
        six_object_close(a);
        return SIX_ENOMEM;
    }
    a->peer = b;
    b->peer = a;
    six_object_retain(a);
    six_object_retain(b);
    *first = &a->stream;
    *second = &b->stream;
    return SIX_OK;
}
