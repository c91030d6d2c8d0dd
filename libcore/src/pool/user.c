/* Running a user's own function on the pool. */
#include "pool/request.h"

struct six_work_context {
    sx_request request;
    six_work work;
};

static six_status run_function(sx_request *request) {
    const six_work_context *context = (six_work_context *)request;
    int64_t result = 0;
    six_status status = context->work(request->done.user, context, &result);
    request->result = sx_integer(result);
    return status;
}

static const sx_request_kind function_kind = {
    .lane = SIX_LANE_USER, .operation = "run a job", .work = run_function};

six_status six_pool_submit(six_loop *loop, six_work work, six_callback done, uintptr_t user,
                           six_release release, six_job *out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!work) {
        return SIX_EINVAL;
    }
    sx_request *request;
    SX_TRY(sx_request_new(loop, &function_kind, sizeof(six_work_context), &(sx_arguments){0},
                          (sx_callback){done, user, release}, &request));
    ((six_work_context *)request)->work = work;
    return sx_request_submit(request, out);
}

int32_t six_work_is_cancelled(const six_work_context *context) {
    return context ? sx_job_cancelled(&context->request.job) : SIX_EINVAL;
}
