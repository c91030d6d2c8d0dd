/* A stream whose bytes are made or used by steps on the pool, one step at a time. */
#pragma once

#include "pool/job.h"
#include "stream/stream.h"

typedef struct sx_pump sx_pump;

enum { SX_PUMP_SIZE = 256 * 1024 };

typedef struct {
    int lane;
    const char *operation;
    bool reads;
    bool writes;
    /* Runs on a pool thread. It consumes from `input`, and adds up to SX_PUMP_SIZE bytes to the
     * empty `output`. It runs again while input is left, `more` is set, or the input has ended. */
    six_status (*step)(sx_pump *pump);
    /* Frees what the steps left, once none is running. It may run twice, and on any thread. */
    void (*clean_up)(sx_pump *pump);
} sx_pump_kind;

struct sx_pump {
    six_stream stream;
    const sx_pump_kind *kind;
    /* For the error's message. Each may be null. */
    const char *subject;
    const char *reason;
    sx_job job;
    sx_task advance;
    /* Written bytes gather here while a step works on `input`. */
    sx_bytes gathered;
    bool ending;
    bool flush_asked;
    /* How many bytes of all that are ever written the flush covers. */
    uint64_t flush_at;

    /* While the job is busy, the rest belongs to the step. */
    sx_bytes input;
    char *output;
    size_t output_size;
    /* Nothing follows this input. */
    bool last;
    /* The step should give out all that it holds back, and then clear this. */
    bool flush;
    bool more;
    /* The step sets this when all is done. */
    bool done;
};

/* As sx_stream_new. The first step waits for the loop, so the caller can fill in the rest. */
void *sx_pump_new(six_loop *loop, const sx_pump_kind *kind, size_t size);

/* Returns the pump that a stream is, or null. */
sx_pump *sx_pump_of(six_stream *stream);

void sx_pump_flush(sx_pump *pump);
