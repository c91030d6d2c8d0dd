/* An exchange as a stream: the request's body in, the response's out. */
#include "http/exchange.h"

typedef struct {
    six_stream stream;
    six_server *server;
    six_exchange id;
    /* A read that completed while the stream was paused. */
    sx_bytes unread;
    bool read_waits;
    bool body_ended;
    sx_task pump;
} exchange_stream;

/* Each completion that waits holds the stream. */
static void let_go(uintptr_t self) { sx_handle_unhold(&((exchange_stream *)self)->stream.handle); }

static six_status await(exchange_stream *self,
                        six_status (*start)(six_server *, six_exchange, six_callback, uintptr_t,
                                            six_release),
                        six_callback callback) {
    SX_TRY(start(self->server, self->id, callback, (uintptr_t)self, let_go));
    sx_handle_hold(&self->stream.handle);
    return SIX_OK;
}

/* Closes the stream if `status` is a failure. A client that leaves is no error, as in Node. */
static bool ends_on(exchange_stream *self, six_status status, const char *operation) {
    if (status == SIX_ECONNRESET || status == SIX_ECLOSED || status == SIX_ECANCELED ||
        status == SIX_ESTALE) {
        sx_handle_close(&self->stream.handle);
    } else if (status < 0) {
        sx_stream_fail(&self->stream, status, operation);
    }
    return status < 0;
}

static six_status status_of(const six_value *outcome) {
    return outcome->kind == SIX_ERROR ? six_error_status(outcome->data) : SIX_OK;
}

static void schedule_pump(exchange_stream *self) {
    if (sx_stream_reading(&self->stream)) {
        sx_task_queue(&sx_loop_of(self)->pending, &self->pump);
    }
}

static six_status on_read(uintptr_t user, const six_value *args, size_t count) {
    (void)count;
    exchange_stream *self = (exchange_stream *)user;
    self->read_waits = false;
    /* Once the response is complete, the close is on its way by itself. */
    if (!sx_is_open(self) || self->stream.write_state == SX_WRITE_ENDED ||
        ends_on(self, status_of(args), "read")) {
        return SIX_OK;
    }
    self->body_ended = !args[2].bits;
    ends_on(self,
            sx_bytes_append(&self->unread, &sx_loop_of(self)->blocks, args[1].data, args[1].bits),
            "read");
    schedule_pump(self);
    return SIX_OK;
}

static void pump(sx_task *task) {
    exchange_stream *self = SX_CONTAINER(task, exchange_stream, pump);
    if (sx_stream_reading(&self->stream) && sx_bytes_size(&self->unread)) {
        sx_bytes unread = sx_bytes_take(&self->unread);
        six_slice bytes = sx_bytes_slice(&unread);
        sx_stream_deliver(&self->stream, bytes.data, bytes.size);
        sx_bytes_clear(&unread, &sx_loop_of(self)->blocks);
    }
    if (!sx_stream_reading(&self->stream) || self->read_waits) {
        return;
    }
    if (self->body_ended) {
        sx_stream_deliver_end(&self->stream);
    } else {
        self->read_waits = !ends_on(self, await(self, six_http_read, on_read), "read");
    }
}

static void set_reading(six_stream *stream, bool reading) {
    (void)reading;
    schedule_pump((exchange_stream *)stream);
}

static six_status on_drain(uintptr_t user, const six_value *args, size_t count) {
    (void)count;
    exchange_stream *self = (exchange_stream *)user;
    if (sx_is_open(self) && !ends_on(self, status_of(args), "write")) {
        sx_stream_writable(&self->stream);
    }
    return SIX_OK;
}

static six_status on_outcome(uintptr_t user, const six_value *args, size_t count) {
    (void)count;
    /* A client that has only half-closed still gets its response. */
    if (status_of(args) != SIX_EENDED) {
        sx_handle_close(&((exchange_stream *)user)->stream.handle);
    }
    return SIX_OK;
}

static six_status begin_if_need_be(const exchange_stream *self) {
    six_status status = six_http_begin(self->server, self->id, 200, NULL, 0);
    return status == SIX_ESTATE ? SIX_OK : status;
}

static size_t send_body(six_stream *stream, const six_slice *parts, size_t count) {
    exchange_stream *self = (exchange_stream *)stream;
    if (ends_on(self, begin_if_need_be(self), "write")) {
        return 0;
    }
    /* An empty write asks whether there is room. */
    six_status status = six_http_write(self->server, self->id, NULL, 0);
    if (status == SIX_FULL) {
        ends_on(self, await(self, six_http_drain, on_drain), "write");
        return 0;
    }
    size_t taken = 0;
    for (size_t i = 0; i < count && status >= 0; i++) {
        status = six_http_write(self->server, self->id, parts[i].data, parts[i].size);
        taken += parts[i].size;
    }
    ends_on(self, status, "write");
    return taken;
}

static bool end_response(six_stream *stream) {
    exchange_stream *self = (exchange_stream *)stream;
    /* The watch is spent if the client has half-closed, and its completion is what closes this. */
    await(self, six_http_watch, on_outcome);
    six_status status = begin_if_need_be(self);
    ends_on(self, status < 0 ? status : six_http_end(self->server, self->id, NULL, 0),
            "end the response");
    return true;
}

static void stop(six_stream *stream) {
    exchange_stream *self = (exchange_stream *)stream;
    sx_unlink(&self->pump.link);
    sx_bytes_clear(&self->unread, &sx_loop_of(self)->blocks);
    six_http_abort(self->server, self->id);
    six_object_release(self->server);
}

static six_status address(six_stream *stream, int32_t side, char *host, size_t capacity,
                          int32_t *port) {
    const exchange_stream *self = (exchange_stream *)stream;
    return six_http_address(self->server, self->id, side, host, capacity, port);
}

static const sx_transport exchange_transport = {.set_reading = set_reading,
                                                .send = send_body,
                                                .shut_down = end_response,
                                                .stop = stop,
                                                .address = address};

six_status six_http_stream(six_server *server, six_exchange id, six_stream **out) {
    SX_ENTER_EXCHANGE(server, id);
    if (!out) {
        return SIX_EINVAL;
    }
    if (exchange->watcher.function) {
        return SIX_EALREADY;
    }
    exchange_stream *self = sx_stream_new(sx_loop_of(server), &exchange_transport, sizeof *self);
    if (!self) {
        return SIX_ENOMEM;
    }
    six_object_retain(server);
    self->server = server;
    self->id = id;
    sx_task_init(&self->pump, pump);
    await(self, six_http_watch, on_outcome);
    six_object_retain(self);
    *out = &self->stream;
    return SIX_OK;
}
