/* A job that a user started: its inputs, its result, and the callback that gets that. */
#pragma once

#include "pool/job.h"

typedef struct sx_request sx_request;

typedef struct {
    int lane;
    /* For the error's message. */
    const char *operation;
    /* Runs on a pool thread. It may set the request's result, subject and reason. */
    six_status (*work)(sx_request *request);
    /* If set, it runs in place of `work`, which it calls. */
    six_status (*guard)(sx_request *request);
    /* Runs on the loop just before the callback, whatever the outcome. May be null. */
    void (*conclude)(sx_request *request);
    /* The inputs are wiped afterwards. */
    bool secret;
} sx_request_kind;

enum { SX_MAX_INPUTS = 3 };

/* What a public function was given. */
typedef struct {
    /* The path, algorithm or host, which is the subject of an error. May be null. */
    const char *name;
    /* Each is copied, with a terminator. */
    six_slice inputs[SX_MAX_INPUTS];
    /* Copied unless it is lent. */
    six_slice data;
    bool lent;
    uint64_t numbers[5];
    /* The work takes about as long as handing it to a thread would, so the caller does it. If
     * it turns out longer, it returns SIX_EAGAIN and runs again on the pool, without this. */
    bool brief;
} sx_arguments;

struct sx_request {
    sx_job job;
    const sx_request_kind *kind;
    sx_arguments given;
    sx_callback done;
    size_t size;
    /* These outlive the work, or are null. They default to the name, and the status's meaning. */
    const char *subject;
    const char *reason;
    /* The request releases its `owner`, or its object. */
    six_value result;
    /* The lists that sx_request_add_row made. If `result` is a list without data, it is these. */
    sx_bytes rows;
};

/* Makes a request of `size` bytes, zeroed past the sx_request, and has the loop hold it. */
six_status sx_request_new(six_loop *loop, const sx_request_kind *kind, size_t size,
                          const sx_arguments *given, sx_callback done, sx_request **out);

/* Starts a new request, or frees it and fails. */
six_status sx_request_submit(sx_request *request, six_job *out);

/* All of a public function: checks the loop, and makes and starts a plain request. */
six_status sx_request_start(six_loop *loop, const sx_request_kind *kind, const sx_arguments *given,
                            sx_callback done, six_job *out);

/* Does the work on this thread, without a loop. The caller releases the result's owner. */
six_status sx_request_run(const sx_request_kind *kind, const sx_arguments *given, six_value *result,
                          six_error **error);

/* Makes the result bytes with room for `capacity`, keeping those that it has. Returns the start of
 * them, or null. The work sets `result.bits` to how many there are. */
char *sx_request_reserve(sx_request *request, size_t capacity);

/* Adds a copy of `fields` to the result, which becomes a list of lists. */
six_status sx_request_add_row(sx_request *request, const six_value *fields, size_t count);

static inline six_status sx_request_fail(sx_request *request, six_status status,
                                         const char *reason) {
    request->reason = reason;
    return status;
}
