/* The abstract stream: queueing, flow and ending, over a transport that moves the bytes. */
#pragma once

#include "loop/handle.h"

#include <sixphase/stream.h>

enum {
    SX_STREAM_CONNECT = SX_EVENT_FIRST,
    SX_STREAM_DATA,
    SX_STREAM_END,
    SX_STREAM_DRAIN,
    SX_STREAM_FINISH
};

enum { SX_HIGH_WATER = 64 * 1024, SX_MAX_QUEUED = 1 << 30 };

/* What a kind of stream provides. These may run inside public calls, so they call no user code. */
typedef struct {
    /* Starts or stops calling sx_stream_deliver and sx_stream_deliver_end, from tasks. */
    void (*set_reading)(six_stream *stream, bool reading);
    /* Takes what it can of one or two parts, and returns how much. After taking less than all it
     * owes a call to sx_stream_writable. On failure it calls sx_stream_fail. */
    size_t (*send)(six_stream *stream, const six_slice *parts, size_t count);
    /* Takes what it can of `first` and then of a file, and returns how much. It owes nothing and
     * reports no failure: the next `send` meets whatever stopped it. May be null. */
    size_t (*send_file)(six_stream *stream, six_slice first, int fd, uint64_t offset, size_t size);
    /* Ends the writing side. It returns false to be asked again after its sx_stream_writable. */
    bool (*shut_down)(six_stream *stream);
    /* Lets go of everything: the handle's `stop`. */
    void (*stop)(six_stream *stream);
    /* As six_stream_address. May be null. */
    six_status (*address)(six_stream *stream, int32_t side, char *host, size_t capacity,
                          int32_t *port);
    /* Returns how many sent bytes the peer has not taken yet. May be null. */
    size_t (*in_flight)(six_stream *stream);
    /* As six_stream_fd. May be null. */
    int32_t (*descriptor)(six_stream *stream);
} sx_transport;

/* A protocol that takes a stream's events. Each function runs from a task, with the `context` that
 * was given to sx_stream_consume. */
typedef struct {
    /* These take the place of "data" and "end". The bytes are borrowed. */
    void (*data)(void *context, const char *data, size_t size);
    void (*end)(void *context);
    /* The queue is empty, after sx_stream_want_drain. */
    void (*drain)(void *context);
    /* The close phase. It takes the place of "error". */
    void (*closed)(void *context);
} sx_consumer;

typedef enum { SX_READ_UNASKED, SX_READ_FLOWING, SX_READ_PAUSED, SX_READ_ENDED } sx_read_state;
typedef enum { SX_WRITE_OPEN, SX_WRITE_ENDING, SX_WRITE_ENDED } sx_write_state;

/* The first member of each kind of stream. */
struct six_stream {
    sx_handle handle;
    const sx_transport *transport;
    const sx_consumer *consumer;
    void *context;
    sx_bytes output;
    sx_task flush;
    /* All that the transport has taken. */
    uint64_t sent;
    uint8_t read_state;
    uint8_t write_state;
    /* The transport owes a call to sx_stream_writable. A new stream may begin so. */
    bool blocked;
    bool wants_drain;
    /* It is closing with its data incomplete: the transport should not let that pass for an end. */
    bool broken;
    struct sx_stream_owner *owner;
    struct sx_tap *taps;
};

/* Hears a stream's events before its listeners do, without being one. It calls no user code, and
 * stays in the list meanwhile. SX_EVENT_CLOSE comes with the handle's `error` still set. */
typedef struct sx_tap {
    struct sx_tap *next;
    void (*hear)(struct sx_tap *tap, uint32_t event, const six_value *args);
} sx_tap;

/* Whoever counts a stream among its own, as a server does its connections. */
typedef struct sx_stream_owner {
    void (*closed)(struct sx_stream_owner *owner);
} sx_stream_owner;

extern const sx_class sx_stream_class;

/* As sx_handle_new. A stream with one direction sets the other's state to ended. */
void *sx_stream_new(six_loop *loop, const sx_transport *transport, size_t size);

/* For transports. The first two are only for a stream that is reading. */
void sx_stream_deliver(six_stream *stream, const char *data, size_t size);
void sx_stream_deliver_end(six_stream *stream);
void sx_stream_writable(six_stream *stream);
void sx_stream_fail(six_stream *stream, six_status status, const char *operation);

static inline bool sx_stream_reading(const six_stream *stream) {
    return stream->read_state == SX_READ_FLOWING && sx_is_open(stream);
}

/* For consumers. On a stream that is closing these do nothing; they close it if memory runs out. */
void sx_stream_consume(six_stream *stream, const sx_consumer *consumer, void *context);
void sx_stream_set_reading(six_stream *stream, bool reading);
void sx_stream_write(six_stream *stream, const void *data, size_t size);
/* Sends what it can of the queue at once. */
void sx_stream_flush(six_stream *stream);
/* Needs the transport's `send_file`. Returns how much of the file has gone, after the queue. */
size_t sx_stream_send_file(six_stream *stream, int fd, uint64_t offset, size_t size);
void sx_stream_end(six_stream *stream);
/* Closes it so that the peer sees a failure, and not an end: TCP sends a reset. */
void sx_stream_reset(six_stream *stream);

/* Has the bytes that the caller appended to `output` sent. */
static inline void sx_stream_wrote(six_stream *stream) {
    if (!stream->blocked && sx_is_open(stream)) {
        sx_task_queue(&sx_loop_of(stream)->flush, &stream->flush);
    }
}

static inline void sx_stream_want_drain(six_stream *stream) {
    stream->wants_drain = true;
    sx_stream_wrote(stream);
}

static inline size_t sx_stream_queued(const six_stream *stream) {
    return sx_bytes_size(&stream->output);
}
