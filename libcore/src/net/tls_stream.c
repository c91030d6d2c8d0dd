/* A stream that speaks TLS over another, which it consumes. */
#include "net/tls_private.h"

#include <openssl/err.h>
#include <stdio.h>
#include <stdlib.h>

/* One "data" holds up to BATCH bytes, and so does one write to the inner stream. */
enum { RECORD = SSL3_RT_MAX_PLAIN_LENGTH, BATCH = 4 * RECORD, RECORD_OVERHEAD = 32 };

#define LINGER_TIME SX_SECOND

static bool has_inner(const sx_tls_stream *self) { return self->inner && sx_is_open(self->inner); }

/* Takes over the reference to `error`. Only for tasks, since a server hears of it at once. */
static void fail_with(sx_tls_stream *self, six_error *error) {
    bool tell =
        self->phase == SX_TLS_HANDSHAKE && self->outcome && self->has_heard && sx_is_open(self);
    sx_handle_fail(&self->stream.handle, error);
    if (tell) {
        self->outcome(&self->stream, error);
    }
}

static six_error *error_of(sx_tls_stream *self, six_status status, const char *reason) {
    char peer[SIX_ADDRESS_SIZE] = "";
    const char *name = self->host;
    if (!name) {
        six_stream_address(&self->stream, SIX_REMOTE, peer, sizeof peer, &(int32_t){0});
        name = *peer ? peer : "the client";
    }
    const char *operation = self->phase == SX_TLS_HANDSHAKE ? "start TLS with" : "read TLS from";
    return six_error_new(status, operation, name, reason);
}

static void fail(sx_tls_stream *self, six_status status, const char *reason) {
    fail_with(self, error_of(self, status, reason));
}

static void fail_to_write(sx_tls_stream *self) {
    sx_handle_fail(&self->stream.handle, sx_tls_error(SIX_EPROTO, "write", "TLS", sx_tls_reason()));
}

/* Why OpenSSL failed to read. Its alert is in the inner queue. */
static six_error *openssl_error(sx_tls_stream *self) {
    bool rejected = sx_tls_failed_for(ERR_LIB_SSL, SSL_R_CERTIFICATE_VERIFY_FAILED);
    const char *reason = sx_tls_reason();
    six_status status = sx_openssl_failure(rejected ? SIX_EAUTH : SIX_EPROTO);
    if (status == SIX_ENOMEM) {
        return error_of(self, status, NULL);
    }
    char text[160];
    if (rejected) {
        (void)snprintf(text, sizeof text, "its certificate is rejected: %s",
                       X509_verify_cert_error_string(SSL_get_verify_result(self->ssl)));
    }
    self->has_alerted = true;
    return error_of(self, status, rejected ? text : reason);
}

/* Has OpenSSL go on with the handshake, or with a message after it. Returns whether that is over.
 */
static bool negotiate(sx_tls_stream *self) {
    int result = SSL_do_handshake(self->ssl);
    if (result != 1 && SSL_get_error(self->ssl, result) != SSL_ERROR_WANT_READ) {
        fail_with(self, openssl_error(self));
        return false;
    }
    sx_stream_wrote(self->inner);
    if (result == 1) {
        self->phase = SX_TLS_OPEN;
        sx_stream_writable(&self->stream);
    }
    return result == 1;
}

static void shake_hands(sx_tls_stream *self) {
    if (!negotiate(self)) {
        return;
    }
    sx_timer_stop(sx_loop_of(self), &self->timer);
    if (self->outcome) {
        self->outcome(&self->stream, NULL);
    } else {
        sx_handle_emit(&self->stream.handle, SX_STREAM_CONNECT, NULL, 0);
    }
}

/* Each read has room for a whole record, so OpenSSL never keeps any data back. */
static void deliver_batch(sx_tls_stream *self) {
    char plain[BATCH];
    size_t size = 0;
    int problem = SSL_ERROR_NONE;
    while (self->offered.size && !problem && size <= BATCH - RECORD) {
        int result = SSL_read(self->ssl, plain + size, RECORD);
        size += result > 0 ? (size_t)result : 0;
        problem = result > 0 ? SSL_ERROR_NONE : SSL_get_error(self->ssl, result);
    }
    six_error *error = NULL;
    if (problem == SSL_ERROR_WANT_READ) {
        self->phase = SSL_in_init(self->ssl) ? SX_TLS_AMID_MESSAGE : SX_TLS_OPEN;
    } else if (problem == SSL_ERROR_ZERO_RETURN && !SSL_in_init(self->ssl)) {
        self->phase = SX_TLS_PEER_DONE;
    } else if (problem) {
        error = openssl_error(self);
        self->phase = SX_TLS_FAILING;
    }
    if (sx_stream_queued(self->inner)) {
        sx_stream_wrote(self->inner);
    }
    if (size) {
        self->has_delivered = true;
        sx_stream_deliver(&self->stream, plain, size);
    }
    if (error) {
        fail_with(self, error);
    }
}

static bool is_negotiating(const sx_tls_stream *self) {
    return self->phase == SX_TLS_HANDSHAKE || self->phase == SX_TLS_AMID_MESSAGE;
}

static bool can_seal(const sx_tls_stream *self) {
    return self->phase == SX_TLS_OPEN || self->phase == SX_TLS_PEER_DONE;
}

static bool wants_records(const sx_tls_stream *self) {
    return is_negotiating(self) ? sx_is_open(self)
                                : self->phase == SX_TLS_OPEN && sx_stream_reading(&self->stream);
}

/* Goes through `records` for as long as the stream reads. Returns how much it is done with. */
static size_t digest(sx_tls_stream *self, six_slice records) {
    const six_loop *loop = sx_loop_of(self);
    size_t used = 0;
    do {
        if (!wants_records(self) || loop->failed) {
            break;
        }
        /* SSL_get_error would take what the host has left in the thread's queue for ours. */
        if (ERR_peek_error()) {
            ERR_clear_error();
        }
        self->offered = (six_slice){records.data + used, records.size - used};
        sx_openssl_begin();
        if (self->phase == SX_TLS_OPEN) {
            deliver_batch(self);
        } else if (self->phase == SX_TLS_HANDSHAKE) {
            shake_hands(self);
        } else {
            negotiate(self);
        }
        used = records.size - self->offered.size;
        self->offered = (six_slice){0};
    } while (used < records.size);
    return self->phase >= SX_TLS_PEER_DONE ? records.size : used;
}

/* The inner stream reads only when nothing is held, so its end never overtakes data. */
static void update_reading(sx_tls_stream *self) {
    if (!sx_is_open(self)) {
        return;
    }
    bool has_more = self->held.data || self->phase == SX_TLS_PEER_DONE;
    sx_stream_set_reading(self->inner, wants_records(self) && !has_more);
    if (has_more && (wants_records(self) || sx_stream_reading(&self->stream))) {
        sx_task_queue(&sx_loop_of(self)->ready, &self->resume);
    }
}

static void resume(sx_task *task) {
    sx_tls_stream *self = SX_CONTAINER(task, sx_tls_stream, resume);
    sx_bytes held = sx_bytes_take(&self->held);
    sx_blocks *blocks = &sx_loop_of(self)->blocks;
    sx_bytes_consume(&held, blocks, digest(self, sx_bytes_slice(&held)));
    if (!sx_is_open(self)) {
        sx_bytes_clear(&held, blocks);
        return;
    }
    self->held = held;
    if (self->phase == SX_TLS_PEER_DONE && sx_stream_reading(&self->stream) &&
        !sx_loop_of(self)->failed) {
        sx_stream_deliver_end(&self->stream);
    }
    update_reading(self);
}

static void on_data(void *context, const char *data, size_t size) {
    sx_tls_stream *self = context;
    self->has_heard = true;
    size_t used = digest(self, (six_slice){data, size});
    if (used < size && sx_is_open(self) &&
        sx_bytes_append(&self->held, &sx_loop_of(self)->blocks, data + used, size - used) < 0) {
        fail(self, SIX_ENOMEM, NULL);
    }
    update_reading(self);
}

static void on_end(void *context) {
    sx_tls_stream *self = context;
    if (!sx_is_open(self)) {
        sx_handle_close(&self->inner->handle);
    } else if (self->phase == SX_TLS_HANDSHAKE) {
        fail(self, SIX_ECONNRESET, "it closed the connection during the handshake");
    } else if (self->allows_truncation && self->phase != SX_TLS_AMID_MESSAGE) {
        self->phase = SX_TLS_PEER_DONE;
        sx_stream_deliver_end(&self->stream);
    } else {
        fail(self, SIX_ETRUNCATED, "it closed without close_notify, so the data may be cut off");
    }
}

static void on_drain(void *context) {
    sx_tls_stream *self = context;
    if (self->phase != SX_TLS_HANDSHAKE) {
        sx_stream_writable(&self->stream);
    }
}

static void on_closed(void *context) {
    sx_tls_stream *self = context;
    six_error *error = self->inner->handle.error;
    self->inner = NULL;
    if (error) {
        six_object_retain(error);
        fail_with(self, error);
    }
    sx_handle_close(&self->stream.handle);
    sx_timer_stop(sx_loop_of(self), &self->timer);
    sx_handle_unhold(&self->stream.handle);
}

static void on_timer(sx_timer *timer) {
    sx_tls_stream *self = SX_CONTAINER(timer, sx_tls_stream, timer);
    if (self->phase == SX_TLS_LINGERING) {
        sx_handle_close(&self->inner->handle);
    } else {
        fail(self, SIX_ETIMEDOUT, "the handshake timed out");
    }
}

static void tls_set_reading(six_stream *stream, bool reading) {
    (void)reading;
    update_reading((sx_tls_stream *)stream);
}

/* Sends the records that are made. Returns whether they have all left the inner queue. */
static bool flush_inner(sx_tls_stream *self) {
    sx_stream_flush(self->inner);
    if (sx_stream_queued(self->inner)) {
        sx_stream_want_drain(self->inner);
    }
    return !sx_stream_queued(self->inner);
}

/* Makes records of up to a batch, sending first if the queue has one already. Returns how much. */
static size_t seal(sx_tls_stream *self, six_slice plain) {
    six_stream *inner = self->inner;
    if (!can_seal(self) || (sx_stream_queued(inner) >= BATCH && !flush_inner(self))) {
        return 0;
    }
    size_t size = plain.size < BATCH ? plain.size : BATCH;
    if (size > RECORD) {
        /* One allocation for them all. If it fails, so does the write. */
        sx_bytes_reserve(&inner->output, NULL, size + (size_t)RECORD_OVERHEAD * (BATCH / RECORD));
    }
    sx_openssl_begin();
    if (SSL_write(self->ssl, plain.data, (int)size) <= 0) {
        fail_to_write(self);
        return 0;
    }
    return size;
}

/* While records wait in the inner queue, the last byte in them is not reported as taken. So an
 * empty queue means what it does for a socket: closing now loses nothing. */
static size_t tls_send(six_stream *stream, const six_slice *parts, size_t count) {
    sx_tls_stream *self = (sx_tls_stream *)stream;
    if (!has_inner(self)) {
        return 0;
    }
    size_t taken = 0;
    size_t at = self->first_is_sealed;
    for (size_t i = 0; i < count; i++, at = 0) {
        size_t step = 1;
        while (at < parts[i].size && step) {
            step = seal(self, (six_slice){parts[i].data + at, parts[i].size - at});
            at += step;
        }
        taken += at;
        if (!step) {
            break;
        }
    }
    if (!sx_is_open(self)) {
        return 0;
    }
    self->first_is_sealed = !flush_inner(self) && taken;
    return taken - self->first_is_sealed;
}

static void say_goodbye(sx_tls_stream *self) {
    sx_openssl_begin();
    if (!(SSL_get_shutdown(self->ssl) & SSL_SENT_SHUTDOWN) && SSL_shutdown(self->ssl) < 0) {
        fail_to_write(self);
    }
}

static bool tls_shut_down(six_stream *stream) {
    sx_tls_stream *self = (sx_tls_stream *)stream;
    if (!has_inner(self) || !can_seal(self)) {
        return false;
    }
    say_goodbye(self);
    if (!sx_is_open(self) || !flush_inner(self)) {
        return false;
    }
    sx_stream_end(self->inner);
    return true;
}

/* Closing a socket with unread input resets it, and the peer may then lose what was sent last:
 * a server's alert, or the data of a client that has yet to read its ticket. */
static bool must_linger(const sx_tls_stream *self) {
    if (self->inner->read_state == SX_READ_ENDED || self->phase == SX_TLS_PEER_DONE) {
        return false;
    }
    return self->host ? self->stream.sent && !self->has_delivered && !self->stream.handle.error &&
                            SSL_version(self->ssl) == TLS1_3_VERSION
                      : self->has_alerted && sx_stream_queued(self->inner);
}

static void close_inner(sx_tls_stream *self) {
    six_stream *inner = self->inner;
    if (self->stream.broken) {
        sx_stream_reset(inner);
        return;
    }
    bool is_whole = can_seal(self) && !self->stream.handle.error &&
                    !sx_stream_queued(&self->stream) && !sx_loop_forked(sx_loop_of(self));
    if (is_whole) {
        say_goodbye(self);
    }
    bool lingers = must_linger(self);
    sx_stream_flush(inner);
    if (lingers) {
        self->phase = SX_TLS_LINGERING;
        sx_stream_end(inner);
        sx_stream_set_reading(inner, true);
        sx_timer_set(sx_loop_of(self), &self->timer, six_now() + LINGER_TIME);
    } else {
        sx_handle_close(&inner->handle);
    }
}

static void tls_stop(six_stream *stream) {
    sx_tls_stream *self = (sx_tls_stream *)stream;
    six_loop *loop = sx_loop_of(self);
    sx_unlink(&self->resume.link);
    sx_timer_stop(loop, &self->timer);
    if (has_inner(self)) {
        close_inner(self);
    }
    sx_bytes_clear(&self->held, &loop->blocks);
    /* It may free its context: see sx_tls_forget. */
    ERR_set_mark();
    SSL_free(self->ssl);
    ERR_pop_to_mark();
    self->ssl = NULL;
    free(self->host);
    self->host = NULL;
    six_object_release(self->tls);
}

static six_status tls_address(six_stream *stream, int32_t side, char *host, size_t capacity,
                              int32_t *port) {
    six_stream *inner = ((sx_tls_stream *)stream)->inner;
    return inner ? six_stream_address(inner, side, host, capacity, port) : SIX_ENOTCONN;
}

static size_t tls_in_flight(six_stream *stream) {
    six_stream *inner = ((sx_tls_stream *)stream)->inner;
    bool knows = inner && sx_is_open(inner) && inner->transport->in_flight;
    return (inner ? sx_stream_queued(inner) : 0) + (knows ? inner->transport->in_flight(inner) : 0);
}

static int32_t tls_descriptor(six_stream *stream) {
    six_stream *inner = ((sx_tls_stream *)stream)->inner;
    return inner ? six_stream_fd(inner) : SIX_ENOTCONN;
}

const sx_transport sx_tls_transport = {.set_reading = tls_set_reading,
                                       .send = tls_send,
                                       .shut_down = tls_shut_down,
                                       .stop = tls_stop,
                                       .address = tls_address,
                                       .in_flight = tls_in_flight,
                                       .descriptor = tls_descriptor};

/* Takes over `host`, even if it fails. */
static six_status start(six_tls *tls, six_stream *inner, char *host, sx_tls_stream **out) {
    static const sx_consumer consumer = {
        .data = on_data, .end = on_end, .drain = on_drain, .closed = on_closed};
    six_loop *loop = sx_loop_of(inner);
    sx_tls_stream *self = sx_stream_new(loop, &sx_tls_transport, sizeof *self);
    if (!self) {
        free(host);
        return SIX_ENOMEM;
    }
    six_object_retain(tls);
    self->tls = tls;
    self->host = host;
    self->timer.fire = on_timer;
    sx_task_init(&self->resume, resume);
    uint64_t timeout;
    six_status status = sx_tls_begin(self, &timeout);
    if (status < 0) {
        sx_handle_close(&self->stream.handle);
        return status;
    }
    self->inner = inner;
    self->stream.blocked = true;
    sx_handle_set_active(&self->stream.handle, true);
    sx_handle_hold(&self->stream.handle);
    if (timeout) {
        sx_timer_set(loop, &self->timer, sx_after(six_now(), timeout));
    }
    /* From now on it is the outer stream that keeps the loop running, or does not. */
    six_object_set_ref(inner, false);
    sx_stream_consume(inner, &consumer, self);
    sx_stream_set_reading(inner, true);
    if (host) {
        sx_task_queue(&loop->pending, &self->resume);
    }
    *out = self;
    return SIX_OK;
}

six_stream *sx_tls_accept(six_tls *tls, six_stream *inner, six_slice protocols,
                          sx_tls_outcome outcome) {
    sx_tls_stream *self;
    if (start(tls, inner, NULL, &self) < 0) {
        return NULL;
    }
    self->protocols = protocols;
    self->outcome = outcome;
    return &self->stream;
}

/* OpenSSL takes an empty name to mean any, and a leading dot to mean any below. */
static six_error *unfit_to_connect(const char *host) {
    bool valid = host && *host && *host != '.' && strlen(host) < SX_HOST_SIZE;
    return valid ? NULL
                 : six_error_new(SIX_EINVAL, "start", "TLS",
                                 "a client needs the server's host name or IP address");
}

static six_status wrap(six_tls *tls, six_stream *stream, const char *host, six_stream **out) {
    SX_ENTER(stream, &sx_stream_class);
    if (!out || (host && !tls->is_client)) {
        return SIX_EINVAL;
    }
    if (stream->consumer || stream->taps) {
        return SIX_EBUSY;
    }
    if (stream->read_state == SX_READ_ENDED || stream->write_state != SX_WRITE_OPEN) {
        return SIX_ESTATE;
    }
    /* Certificates and SNI have names without the root's dot. */
    size_t size = host ? strlen(host) : 0;
    char *name = host ? strndup(host, size - (host[size - 1] == '.')) : NULL;
    sx_tls_stream *self;
    SX_TRY(host && !name ? SIX_ENOMEM : start(tls, stream, name, &self));
    six_object_retain(self);
    *out = &self->stream;
    return SIX_OK;
}

six_status six_tls_wrap(six_tls *tls, six_stream *stream, const char *host, six_stream **out,
                        six_error **error) {
    six_error *failure = !sx_is(tls, &sx_tls_class) ? six_error_new(SIX_EINVAL, NULL, NULL, NULL)
                         : tls->is_client           ? unfit_to_connect(host)
                                                    : sx_tls_unfit_to_serve(tls);
    six_status status = failure ? SIX_OK : wrap(tls, stream, host, out);
    return sx_tls_report(status < 0 ? six_error_new(status, "start", "TLS", NULL) : failure, error);
}
