/* The abstract stream. */
#include "stream/stream.h"

/* A write of this size is cheaper to send at once than to copy. */
enum { DIRECT_WRITE_SIZE = 16 * 1024 };

static void update_activity(six_stream *stream) {
    sx_handle_set_active(&stream->handle, stream->read_state == SX_READ_FLOWING || stream->blocked);
}

static void tell_taps(six_stream *stream, uint32_t event, const six_value *args) {
    for (sx_tap *tap = stream->taps; tap; tap = tap->next) {
        tap->hear(tap, event, args);
    }
}

static void emit(six_stream *stream, uint32_t event, const six_value *args, size_t count) {
    tell_taps(stream, event, args);
    sx_handle_emit(&stream->handle, event, args, count);
}

static void close_if_done(six_stream *stream) {
    if (stream->read_state == SX_READ_ENDED && stream->write_state == SX_WRITE_ENDED) {
        sx_handle_close(&stream->handle);
    }
}

void sx_stream_fail(six_stream *stream, six_status status, const char *operation) {
    sx_handle_fail(&stream->handle, six_error_new(status, operation, NULL, NULL));
}

/* Offers the queue and then `extra` to the transport. Returns how much of `extra` it took. */
static size_t send_now(six_stream *stream, six_slice extra) {
    six_slice parts[] = {sx_bytes_slice(&stream->output), extra};
    size_t queued = parts[0].size;
    size_t count = (size_t)(queued > 0) + (extra.size > 0);
    size_t taken = stream->transport->send(stream, queued ? parts : parts + 1, count);
    if (!sx_is_open(stream)) {
        return extra.size;
    }
    stream->sent += taken;
    if (taken < queued + extra.size) {
        stream->blocked = true;
        update_activity(stream);
    }
    sx_bytes_consume(&stream->output, &sx_loop_of(stream)->blocks, taken < queued ? taken : queued);
    return taken < queued ? 0 : taken - queued;
}

static void finish_writing(six_stream *stream) {
    if (!stream->transport->shut_down(stream)) {
        stream->blocked = true;
        update_activity(stream);
    } else if (sx_is_open(stream)) {
        stream->write_state = SX_WRITE_ENDED;
        emit(stream, SX_STREAM_FINISH, NULL, 0);
        close_if_done(stream);
    }
}

static void flush(sx_task *task) {
    six_stream *stream = SX_CONTAINER(task, six_stream, flush);
    if (!stream->blocked && sx_stream_queued(stream)) {
        send_now(stream, (six_slice){NULL, 0});
    }
    if (stream->blocked || !sx_is_open(stream)) {
        return;
    }
    if (stream->wants_drain && (stream->consumer || stream->write_state == SX_WRITE_OPEN)) {
        stream->wants_drain = false;
        if (stream->consumer) {
            stream->consumer->drain(stream->context);
        } else {
            emit(stream, SX_STREAM_DRAIN, NULL, 0);
        }
    }
    if (stream->write_state == SX_WRITE_ENDING && sx_is_open(stream) && !stream->blocked &&
        !sx_stream_queued(stream) && !sx_loop_forked(sx_loop_of(stream))) {
        finish_writing(stream);
    }
}

void sx_stream_writable(six_stream *stream) {
    stream->blocked = false;
    update_activity(stream);
    sx_stream_wrote(stream);
}

void sx_stream_write(six_stream *stream, const void *data, size_t size) {
    if (!sx_is_open(stream) || !size) {
        return;
    }
    size_t taken = size >= DIRECT_WRITE_SIZE && !stream->blocked
                       ? send_now(stream, (six_slice){data, size})
                       : 0;
    if (sx_bytes_append(&stream->output, &sx_loop_of(stream)->blocks, (const char *)data + taken,
                        size - taken) < 0) {
        sx_stream_fail(stream, SIX_ENOMEM, "write");
    }
    sx_stream_wrote(stream);
}

void sx_stream_flush(six_stream *stream) {
    if (!stream->blocked && sx_stream_queued(stream) && sx_is_open(stream)) {
        send_now(stream, (six_slice){NULL, 0});
    }
}

size_t sx_stream_send_file(six_stream *stream, int fd, uint64_t offset, size_t size) {
    if (!sx_is_open(stream) || stream->blocked) {
        return 0;
    }
    six_slice queue = sx_bytes_slice(&stream->output);
    size_t taken = stream->transport->send_file(stream, queue, fd, offset, size);
    size_t of_queue = taken < queue.size ? taken : queue.size;
    stream->sent += taken;
    sx_bytes_consume(&stream->output, &sx_loop_of(stream)->blocks, of_queue);
    return taken - of_queue;
}

void sx_stream_end(six_stream *stream) {
    if (stream->write_state == SX_WRITE_OPEN) {
        stream->write_state = SX_WRITE_ENDING;
        sx_stream_wrote(stream);
    }
}

void sx_stream_reset(six_stream *stream) {
    stream->broken = true;
    sx_handle_close(&stream->handle);
}

void sx_stream_set_reading(six_stream *stream, bool reading) {
    if (stream->read_state == SX_READ_ENDED || !sx_is_open(stream)) {
        return;
    }
    bool changed = reading != (stream->read_state == SX_READ_FLOWING);
    stream->read_state = reading ? SX_READ_FLOWING : SX_READ_PAUSED;
    if (changed) {
        update_activity(stream);
        stream->transport->set_reading(stream, reading);
    }
}

void sx_stream_consume(six_stream *stream, const sx_consumer *consumer, void *context) {
    stream->consumer = consumer;
    stream->context = context;
}

void sx_stream_deliver(six_stream *stream, const char *data, size_t size) {
    if (stream->consumer) {
        stream->consumer->data(stream->context, data, size);
    } else {
        six_value bytes = sx_bytes_value(data, size);
        emit(stream, SX_STREAM_DATA, &bytes, 1);
    }
}

void sx_stream_deliver_end(six_stream *stream) {
    sx_stream_set_reading(stream, false);
    stream->read_state = SX_READ_ENDED;
    if (stream->consumer) {
        stream->consumer->end(stream->context);
    } else {
        emit(stream, SX_STREAM_END, NULL, 0);
    }
    close_if_done(stream);
}

static void stream_listened(sx_object *object, uint32_t event) {
    six_stream *stream = (six_stream *)object;
    if (event == SX_STREAM_DATA && stream->read_state == SX_READ_UNASKED) {
        sx_stream_set_reading(stream, true);
    }
}

static void stop_stream(sx_object *object) {
    six_stream *stream = (six_stream *)object;
    sx_unlink(&stream->flush.link);
    stream->transport->stop(stream);
}

static void stream_closed(sx_object *object) {
    six_stream *stream = (six_stream *)object;
    tell_taps(stream, SX_EVENT_CLOSE, NULL);
    if (stream->consumer) {
        stream->consumer->closed(stream->context);
        six_object_release(stream->handle.error);
        stream->handle.error = NULL;
    }
    sx_bytes_clear(&stream->output, &sx_loop_of(stream)->blocks);
    if (stream->owner) {
        stream->owner->closed(stream->owner);
    }
}

const sx_class sx_stream_class = {
    SX_HANDLE_CLASS,
    .name = "stream",
    .events = (const char *const[]){"connect", "data", "end", "drain", "finish", NULL},
    .listened = stream_listened,
    .stop = stop_stream,
    .closed = stream_closed};

void *sx_stream_new(six_loop *loop, const sx_transport *transport, size_t size) {
    six_stream *stream = sx_handle_new(loop, &sx_stream_class, size);
    if (stream) {
        stream->transport = transport;
        sx_task_init(&stream->flush, flush);
    }
    return stream;
}

/* A stream that a protocol has taken over is the protocol's alone. */
#define ENTER_STREAM(stream) \
    SX_ENTER(stream, &sx_stream_class); \
    if ((stream)->consumer) \
    return SIX_EBUSY

six_status six_stream_write(six_stream *stream, const void *data, size_t size) {
    ENTER_STREAM(stream);
    if (size && !data) {
        return SIX_EINVAL;
    }
    if (stream->write_state != SX_WRITE_OPEN) {
        return SIX_ESTATE;
    }
    if (sx_stream_queued(stream) >= SX_MAX_QUEUED) {
        return SIX_ELIMIT;
    }
    sx_stream_write(stream, data, size);
    /* A write that failed says "full" too, so that its producer stops until "error" comes. */
    if (sx_stream_queued(stream) < SX_HIGH_WATER && sx_is_open(stream)) {
        return SIX_OK;
    }
    sx_stream_want_drain(stream);
    return SIX_FULL;
}

six_status six_stream_flush(six_stream *stream) {
    ENTER_STREAM(stream);
    sx_stream_flush(stream);
    return SIX_OK;
}

six_status six_stream_want_drain(six_stream *stream) {
    ENTER_STREAM(stream);
    if (stream->write_state != SX_WRITE_OPEN) {
        return SIX_ESTATE;
    }
    sx_stream_want_drain(stream);
    return SIX_OK;
}

six_status six_stream_end(six_stream *stream) {
    ENTER_STREAM(stream);
    sx_stream_end(stream);
    return SIX_OK;
}

six_status six_stream_pause(six_stream *stream) {
    ENTER_STREAM(stream);
    sx_stream_set_reading(stream, false);
    return SIX_OK;
}

six_status six_stream_resume(six_stream *stream) {
    ENTER_STREAM(stream);
    sx_stream_set_reading(stream, true);
    return SIX_OK;
}

int64_t six_stream_queued(six_stream *stream) {
    SX_ENTER(stream, &sx_stream_class);
    return (int64_t)sx_stream_queued(stream);
}

int32_t six_stream_fd(six_stream *stream) {
    SX_ENTER(stream, &sx_stream_class);
    return stream->transport->descriptor ? stream->transport->descriptor(stream) : SIX_ENOTSOCK;
}

six_status six_stream_address(six_stream *stream, int32_t side, char *host, size_t capacity,
                              int32_t *port) {
    SX_ENTER(stream, &sx_stream_class);
    if (!host || !port || (side != SIX_LOCAL && side != SIX_REMOTE)) {
        return SIX_EINVAL;
    }
    if (!stream->transport->address) {
        return SIX_ENOTSOCK;
    }
    return stream->transport->address(stream, side, host, capacity, port);
}
