/* Carrying one stream's bytes into another. */
#include "stream/stream.h"

#include <sixphase/pipe.h>

struct six_pipe {
    sx_handle handle;
    six_stream *source;
    six_stream *destination;
    sx_tap source_tap;
    sx_tap destination_tap;
    sx_callback completion;
    six_error *failure;
    uint64_t bytes;
    enum { FLOWING, STALLED, SOURCE_ENDED, FINISHED } state;
    bool keep_open;
};

static void hear_source(sx_tap *tap, uint32_t event, const six_value *args);

/* A source reads while it has a pipe, and none of its pipes waits for room. */
static void update_flow(six_stream *source) {
    bool wanted = false;
    bool stalled = false;
    for (sx_tap *tap = source->taps; tap; tap = tap->next) {
        if (tap->hear == hear_source) {
            const six_pipe *pipe = SX_CONTAINER(tap, six_pipe, source_tap);
            wanted = wanted || sx_is_open(pipe);
            stalled = stalled || (sx_is_open(pipe) && pipe->state == STALLED);
        }
    }
    if (!source->consumer) {
        sx_stream_set_reading(source, wanted && !stalled);
    }
}

static void break_stream(six_stream *stream, six_error *error) {
    if (sx_is_open(stream)) {
        stream->broken = true;
        six_object_retain(error);
        sx_handle_fail(&stream->handle, error);
    }
    stream->handle.error_is_reported = true;
}

/* Takes over the reference to `error`. */
static void fail(six_pipe *pipe, six_error *error) {
    pipe->failure = error;
    if (pipe->state != SOURCE_ENDED) {
        break_stream(pipe->source, error);
    }
    if (!pipe->keep_open || !sx_is_open(pipe->destination)) {
        break_stream(pipe->destination, error);
    }
    sx_handle_close(&pipe->handle);
}

/* Fails with the stream's own error if it has one. */
static void fail_for(six_pipe *pipe, const six_stream *stream, six_status status,
                     const char *reason) {
    six_error *error = stream->handle.error;
    six_object_retain(error);
    fail(pipe, error ? error : six_error_new(status, "pipe", NULL, reason));
}

static void finish(six_pipe *pipe) {
    pipe->state = FINISHED;
    sx_handle_close(&pipe->handle);
}

static void carry(six_pipe *pipe, const six_value *bytes) {
    six_status status = six_stream_write(pipe->destination, bytes->data, bytes->bits);
    if (status < 0) {
        bool gone = status == SIX_ECLOSED || status == SIX_ESTATE;
        fail_for(pipe, pipe->destination, gone ? SIX_EPIPE : status,
                 gone ? "the destination closed before the source ended" : NULL);
        return;
    }
    pipe->bytes += bytes->bits;
    if (status == SIX_FULL) {
        pipe->state = STALLED;
        update_flow(pipe->source);
    }
}

static void hear_source(sx_tap *tap, uint32_t event, const six_value *args) {
    six_pipe *pipe = SX_CONTAINER(tap, six_pipe, source_tap);
    if (!sx_is_open(pipe) || pipe->state == SOURCE_ENDED) {
        return;
    }
    if (event == SX_STREAM_DATA) {
        carry(pipe, args);
    } else if (event == SX_STREAM_END && pipe->keep_open && sx_is_open(pipe->destination)) {
        finish(pipe);
    } else if (event == SX_STREAM_END) {
        pipe->state = SOURCE_ENDED;
        sx_stream_end(pipe->destination);
    } else if (event == SX_EVENT_CLOSE) {
        fail_for(pipe, pipe->source, SIX_ETRUNCATED, "the source closed before its end");
    }
}

static void hear_destination(sx_tap *tap, uint32_t event, const six_value *args) {
    (void)args;
    six_pipe *pipe = SX_CONTAINER(tap, six_pipe, destination_tap);
    if (!sx_is_open(pipe)) {
        return;
    }
    if (event == SX_STREAM_DRAIN && pipe->state == STALLED) {
        pipe->state = FLOWING;
        update_flow(pipe->source);
    } else if (event == SX_STREAM_FINISH && pipe->state == SOURCE_ENDED) {
        finish(pipe);
    } else if (event == SX_STREAM_FINISH || event == SX_EVENT_CLOSE) {
        fail_for(pipe, pipe->destination, SIX_EPIPE,
                 "the destination closed before the source ended");
    }
}

static void add_tap(six_stream *stream, sx_tap *tap) {
    six_object_retain(stream);
    tap->next = stream->taps;
    stream->taps = tap;
}

static void remove_tap(six_stream *stream, const sx_tap *tap) {
    sx_tap **place = &stream->taps;
    while (*place != tap) {
        place = &(*place)->next;
    }
    *place = tap->next;
    six_object_release(stream);
}

static void stop_pipe(sx_object *object) { update_flow(((six_pipe *)object)->source); }

static void pipe_closed(sx_object *object) {
    six_pipe *pipe = (six_pipe *)object;
    remove_tap(pipe->source, &pipe->source_tap);
    remove_tap(pipe->destination, &pipe->destination_tap);
    six_error *error = pipe->failure;
    if (!error && pipe->state != FINISHED) {
        error = six_error_new(SIX_ECANCELED, "pipe", NULL, NULL);
    }
    six_value outcome[] = {sx_error_value(error), sx_integer((int64_t)pipe->bytes)};
    sx_loop_complete(sx_loop_of(pipe), &pipe->completion, outcome, SX_COUNT(outcome));
    six_object_release(error);
}

static const sx_class pipe_class = {SX_HANDLE_CLASS, .name = "pipe", .stop = stop_pipe,
                                    .closed = pipe_closed};

six_status six_pipe_new(six_stream *source, six_stream *destination, uint32_t flags,
                        six_callback callback, uintptr_t user, six_release release,
                        six_pipe **out) {
    SX_ENTER(source, &sx_stream_class);
    six_loop *loop = sx_loop_of(source);
    if (!sx_is(destination, &sx_stream_class) || sx_loop_of(destination) != loop || !callback ||
        flags > SIX_PIPE_KEEP_OPEN) {
        return SIX_EINVAL;
    }
    if (!sx_is_open(destination) || !sx_is_open(loop)) {
        return SIX_ECLOSED;
    }
    if (source->consumer || destination->consumer) {
        return SIX_EBUSY;
    }
    if (source->read_state == SX_READ_ENDED || destination->write_state != SX_WRITE_OPEN) {
        return SIX_ESTATE;
    }
    six_pipe *pipe = sx_handle_new(loop, &pipe_class, sizeof *pipe);
    if (!pipe) {
        return SIX_ENOMEM;
    }
    pipe->source = source;
    pipe->destination = destination;
    pipe->source_tap.hear = hear_source;
    pipe->destination_tap.hear = hear_destination;
    pipe->completion = (sx_callback){callback, user, release};
    pipe->keep_open = flags & SIX_PIPE_KEEP_OPEN;
    add_tap(source, &pipe->source_tap);
    add_tap(destination, &pipe->destination_tap);
    update_flow(source);
    if (out) {
        six_object_retain(pipe);
        *out = pipe;
    }
    return SIX_OK;
}
