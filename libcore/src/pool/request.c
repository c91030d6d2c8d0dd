/* A job that a user started. */
#include "pool/request.h"

#include <stdlib.h>

static six_value *rows_of(const sx_request *request, size_t *count) {
    *count = sx_bytes_size(&request->rows) / sizeof(six_value);
    return (six_value *)(void *)request->rows.data;
}

static void free_request(sx_request *request) {
    size_t count;
    six_value *rows = rows_of(request, &count);
    for (size_t i = 0; i < count; i++) {
        free((void *)rows[i].data);
    }
    sx_bytes_clear(&request->rows, NULL);
    six_value *result = &request->result;
    six_object_release(result->kind == SIX_OBJECT ? (void *)result->data : result->owner);
    if (request->kind->secret) {
        explicit_bzero(request, request->size);
    }
    free(request);
}

static six_error *error_of(const sx_request *request, six_status status) {
    return six_error_new(status, request->kind->operation, request->subject, request->reason);
}

static void finish(sx_job *job) {
    sx_request *request = (sx_request *)job;
    if (request->kind->conclude) {
        request->kind->conclude(request);
    }
    six_error *error = job->status < 0 ? error_of(request, job->status) : NULL;
    six_value args[] = {sx_error_value(error), error ? sx_null() : request->result};
    if (args[1].kind == SIX_LIST && !args[1].data) {
        size_t count;
        const six_value *rows = rows_of(request, &count);
        args[1] = sx_list(count ? rows : args, count);
    }
    sx_loop_complete(job->loop, &request->done, args, SX_COUNT(args));
    six_object_release(error);
    free_request(request);
}

static six_status work(sx_job *job) {
    sx_request *request = (sx_request *)job;
    return (request->kind->guard ? request->kind->guard : request->kind->work)(request);
}

static bool is_valid(six_slice slice) {
    return (slice.data || !slice.size) && slice.size <= PTRDIFF_MAX / 8;
}

static char *keep(six_slice *slice, char *room) {
    if (slice->size) {
        memcpy(room, slice->data, slice->size);
    }
    room[slice->size] = '\0';
    slice->data = room;
    return room + slice->size + 1;
}

six_status sx_request_new(six_loop *loop, const sx_request_kind *kind, size_t size,
                          const sx_arguments *given, sx_callback done, sx_request **out) {
    six_slice name = {given->name, given->name ? strlen(given->name) : 0};
    bool lent = given->lent && given->data.size;
    bool valid = done.function && is_valid(given->data);
    size_t total = size + name.size + (lent ? 0 : given->data.size) + 2;
    for (int i = 0; i < SX_MAX_INPUTS; i++) {
        valid = valid && is_valid(given->inputs[i]);
        total += given->inputs[i].size + 1;
    }
    if (!valid) {
        return SIX_EINVAL;
    }
    sx_request *request = malloc(total);
    if (!request) {
        return SIX_ENOMEM;
    }
    memset(request, 0, size);
    request->kind = kind;
    request->given = *given;
    request->done = done;
    request->size = total;
    char *room = keep(&name, (char *)request + size);
    request->subject = request->given.name = name.data;
    for (int i = 0; i < SX_MAX_INPUTS; i++) {
        room = keep(&request->given.inputs[i], room);
    }
    if (!lent) {
        keep(&request->given.data, room);
    }
    sx_job_init(&request->job, kind->lane, work, finish);
    six_status status = sx_job_adopt(loop, &request->job);
    if (status < 0) {
        free_request(request);
        return status;
    }
    *out = request;
    return SIX_OK;
}

six_status sx_request_submit(sx_request *request, six_job *out) {
    six_status outcome = request->given.brief ? work(&request->job) : SIX_EAGAIN;
    six_status status = SIX_OK;
    if (outcome != SIX_EAGAIN) {
        sx_job_end(&request->job, outcome);
    } else {
        request->given.brief = false;
        status = sx_job_submit(&request->job, true);
    }
    if (status < 0) {
        sx_job_disown(&request->job);
        free_request(request);
    } else if (out) {
        *out = request->job.id;
    }
    return status;
}

six_status sx_request_start(six_loop *loop, const sx_request_kind *kind, const sx_arguments *given,
                            sx_callback done, six_job *out) {
    SX_ENTER(loop, &sx_loop_class);
    sx_request *request;
    SX_TRY(given->name ? sx_request_new(loop, kind, sizeof *request, given, done, &request)
                       : SIX_EINVAL);
    return sx_request_submit(request, out);
}

six_status sx_request_run(const sx_request_kind *kind, const sx_arguments *given, six_value *result,
                          six_error **error) {
    sx_request request = {.kind = kind, .given = *given, .subject = given->name};
    six_status status = given->name && is_valid(given->data) ? kind->work(&request) : SIX_EINVAL;
    if (error) {
        *error = status < 0 ? error_of(&request, status) : NULL;
    }
    *result = request.result;
    return status;
}

char *sx_request_reserve(sx_request *request, size_t capacity) {
    six_value *result = &request->result;
    six_buffer *buffer;
    if (six_buffer_new(NULL, capacity, &buffer) < 0) {
        return NULL;
    }
    if (result->bits) {
        memcpy(six_buffer_data(buffer), result->data, result->bits);
    }
    six_object_release(result->owner);
    *result = sx_buffer_value(buffer, result->bits);
    return six_buffer_data(buffer);
}

/* Counts the values and the bytes that a copy of `values` needs. */
static void measure(const six_value *values, size_t count, size_t *items, size_t *bytes) {
    *items += count;
    for (const six_value *value = values; value < values + count; value++) {
        if (value->kind == SIX_LIST) {
            measure(value->data, value->bits, items, bytes);
        } else if (value->kind == SIX_TEXT || value->kind == SIX_BYTES) {
            *bytes += value->bits + 1;
        }
    }
}

static six_value *copy(const six_value *values, size_t count, six_value **items, char **bytes) {
    six_value *copies = *items;
    *items += count;
    for (size_t i = 0; i < count; i++) {
        copies[i] = values[i];
        if (values[i].kind == SIX_LIST) {
            copies[i].data = copy(values[i].data, values[i].bits, items, bytes);
        } else if (values[i].kind == SIX_TEXT || values[i].kind == SIX_BYTES) {
            six_slice slice = {values[i].data, values[i].bits};
            *bytes = keep(&slice, *bytes);
            copies[i].data = slice.data;
        }
    }
    return copies;
}

six_status sx_request_add_row(sx_request *request, const six_value *fields, size_t count) {
    size_t item_count = 0;
    size_t byte_count = 0;
    measure(fields, count, &item_count, &byte_count);
    char *place = sx_bytes_reserve(&request->rows, NULL, sizeof(six_value));
    six_value *items = place ? malloc(item_count * sizeof *items + byte_count + 1) : NULL;
    if (!items) {
        return SIX_ENOMEM;
    }
    char *bytes = (char *)(items + item_count);
    *(six_value *)(void *)place = sx_list(copy(fields, count, &items, &bytes), count);
    request->rows.end += sizeof(six_value);
    request->result = sx_list(NULL, 0);
    return SIX_OK;
}
