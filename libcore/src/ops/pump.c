/* A stream whose bytes are made or used by steps on the pool. */
#include "ops/pump.h"

#include <stdlib.h>

static void schedule(sx_pump *pump) {
    if (sx_is_open(pump)) {
        sx_task_queue(&sx_loop_of(pump)->ready, &pump->advance);
    }
}

/* Moves what has gathered to the step, once that is through with its last input. */
static void take_input(sx_pump *pump) {
    if (sx_bytes_size(&pump->input) || pump->flush) {
        return;
    }
    sx_bytes spare = {.data = pump->input.data, .capacity = pump->input.capacity};
    pump->input = pump->gathered;
    pump->gathered = spare;
    pump->last = pump->ending;
    if (pump->flush_asked && pump->stream.sent >= pump->flush_at) {
        pump->flush_asked = false;
        pump->flush = true;
    }
    if (pump->stream.blocked && !pump->ending) {
        sx_stream_writable(&pump->stream);
    }
}

static void start_step(sx_pump *pump) {
    take_input(pump);
    bool wanted = pump->kind->writes
                      ? sx_bytes_size(&pump->input) || pump->more || pump->flush || pump->last
                      : sx_stream_reading(&pump->stream);
    if (wanted) {
        sx_job_start_for(&pump->stream.handle, &pump->job);
    } else {
        /* An idle stream keeps no buffer. */
        sx_bytes_clear(&pump->input, NULL);
        sx_bytes_clear(&pump->gathered, NULL);
    }
}

static void deliver_output(sx_pump *pump) {
    char *output = pump->output;
    size_t size = pump->output_size;
    pump->output = NULL;
    pump->output_size = 0;
    /* The next step overlaps with the listeners. */
    if (!pump->done) {
        start_step(pump);
    }
    if (sx_is_open(pump)) {
        sx_stream_deliver(&pump->stream, output, size);
    }
    free(output);
    schedule(pump);
}

static void advance(sx_task *task) {
    sx_pump *pump = SX_CONTAINER(task, sx_pump, advance);
    six_stream *stream = &pump->stream;
    if (sx_job_busy(&pump->job)) {
        return;
    }
    if (!pump->output_size && !pump->done) {
        start_step(pump);
    } else if (!pump->output_size && stream->blocked) {
        sx_stream_writable(stream);
        schedule(pump);
    } else if (sx_stream_reading(stream)) {
        pump->output_size ? deliver_output(pump) : sx_stream_deliver_end(stream);
    }
}

static six_status run_step(sx_job *job) {
    sx_pump *pump = SX_CONTAINER(job, sx_pump, job);
    if (pump->kind->reads && !(pump->output = malloc(SX_PUMP_SIZE))) {
        return SIX_ENOMEM;
    }
    six_status status = pump->kind->step(pump);
    if (!pump->output_size) {
        free(pump->output);
        pump->output = NULL;
    }
    return status;
}

static void free_all(sx_pump *pump) {
    pump->kind->clean_up(pump);
    sx_bytes_clear(&pump->gathered, NULL);
    sx_bytes_clear(&pump->input, NULL);
    free(pump->output);
}

static six_status run_clean_up(sx_job *job) {
    sx_pump *pump = SX_CONTAINER(job, sx_pump, job);
    pump->kind->clean_up(pump);
    return SIX_OK;
}

static void clean_up_finished(sx_job *job) {
    sx_pump *pump = SX_CONTAINER(job, sx_pump, job);
    free_all(pump);
    sx_handle_unhold(&pump->stream.handle);
}

/* Closing or removing an unfinished file can block, so the pool does it unless the loop is closing.
 */
static void clean_up(sx_pump *pump) {
    if (pump->kind->lane == SIX_LANE_FILE && !pump->done) {
        sx_job_init(&pump->job, SIX_LANE_FILE, run_clean_up, clean_up_finished);
        sx_job_start_for(&pump->stream.handle, &pump->job);
    }
    if (!sx_job_busy(&pump->job)) {
        free_all(pump);
    }
}

static void step_finished(sx_job *job) {
    sx_pump *pump = SX_CONTAINER(job, sx_pump, job);
    if (!sx_is_open(pump)) {
        clean_up(pump);
    } else if (job->status < 0) {
        sx_handle_fail(&pump->stream.handle, six_error_new(job->status, pump->kind->operation,
                                                           pump->subject, pump->reason));
    } else {
        advance(&pump->advance);
    }
    sx_handle_unhold(&pump->stream.handle);
}

static void pump_set_reading(six_stream *stream, bool reading) {
    if (reading) {
        schedule((sx_pump *)stream);
    }
}

static size_t pump_send(six_stream *stream, const six_slice *parts, size_t count) {
    sx_pump *pump = (sx_pump *)stream;
    size_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        size_t room = SX_PUMP_SIZE - sx_bytes_size(&pump->gathered);
        size_t size = parts[i].size < room ? parts[i].size : room;
        if (sx_bytes_append(&pump->gathered, NULL, parts[i].data, size) < 0) {
            sx_stream_fail(stream, SIX_ENOMEM, "write");
            break;
        }
        taken += size;
    }
    schedule(pump);
    return taken;
}

static bool pump_shut_down(six_stream *stream) {
    sx_pump *pump = (sx_pump *)stream;
    bool was_ending = pump->ending;
    pump->ending = true;
    schedule(pump);
    /* A stream that can be read has finished once it has all its input: waiting for the last step
     * would mean waiting for a reader. */
    return pump->kind->reads || was_ending;
}

static void pump_stop(six_stream *stream) {
    sx_pump *pump = (sx_pump *)stream;
    sx_unlink(&pump->advance.link);
    if (sx_job_busy(&pump->job)) {
        sx_job_cancel(&pump->job);
    } else {
        clean_up(pump);
    }
}

static const sx_transport pump_transport = {.set_reading = pump_set_reading,
                                            .send = pump_send,
                                            .shut_down = pump_shut_down,
                                            .stop = pump_stop};

void *sx_pump_new(six_loop *loop, const sx_pump_kind *kind, size_t size) {
    sx_pump *pump = sx_stream_new(loop, &pump_transport, size);
    if (pump) {
        pump->kind = kind;
        pump->stream.read_state = kind->reads ? SX_READ_UNASKED : SX_READ_ENDED;
        pump->stream.write_state = kind->writes ? SX_WRITE_OPEN : SX_WRITE_ENDED;
        sx_job_init(&pump->job, kind->lane, run_step, step_finished);
        sx_task_init(&pump->advance, advance);
        schedule(pump);
    }
    return pump;
}

sx_pump *sx_pump_of(six_stream *stream) {
    return stream->transport == &pump_transport ? (sx_pump *)stream : NULL;
}

void sx_pump_flush(sx_pump *pump) {
    pump->flush_asked = true;
    pump->flush_at = pump->stream.sent + sx_stream_queued(&pump->stream);
    schedule(pump);
}
