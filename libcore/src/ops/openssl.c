/* Living with OpenSSL's process-wide state: its error queues, and its teardown at exit. */
#include "ops/hash.h"

#include <openssl/err.h>

/* OpenSSL frees its tables at exit, under any thread that still uses them, so the exit waits for
 * the jobs that are inside it. A forked child has none of those threads, and reads the count as 0.
 */
static _Atomic uintptr_t *_Atomic jobs_inside;
static _Atomic bool exiting;

static void wait_for_jobs(void) {
    atomic_store(&exiting, true);
    while (jobs_inside && atomic_load(jobs_inside)) {
        uv_sleep(1);
    }
}

/* Each job tries until one has succeeded. If two do at once, the exit waits twice. */
static bool prepare_for_exit(void) {
    _Atomic uintptr_t *count = sx_fork_word_new();
    if (!count) {
        return false;
    }
    /* Exit handlers run last first, so OpenSSL must have registered its own by now. */
    (void)sx_crypto_check(OPENSSL_init_crypto(OPENSSL_INIT_ADD_ALL_DIGESTS, NULL));
    _Atomic uintptr_t *none = NULL;
    if (atexit(wait_for_jobs) != 0 || !atomic_compare_exchange_strong(&jobs_inside, &none, count)) {
        sx_fork_word_free(count);
    }
    return jobs_inside != NULL;
}

six_status sx_crypto_guard(sx_request *request) {
    if (!jobs_inside && !prepare_for_exit()) {
        return SIX_ENOMEM;
    }
    sx_openssl_begin();
    atomic_fetch_add(jobs_inside, 1);
    six_status status = atomic_load(&exiting) ? SIX_ECANCELED : request->kind->work(request);
    atomic_fetch_sub(jobs_inside, 1);
    return status;
}

six_status sx_crypto_go_on(const sx_request *request) {
    return sx_job_cancelled(&request->job) || atomic_load(&exiting) ? SIX_ECANCELED : SIX_OK;
}

six_status sx_openssl_failure(six_status otherwise) {
    bool lacked = sx_openssl_was_short();
    for (unsigned long error; (error = ERR_get_error());) {
        lacked |= ERR_GET_REASON(error) == ERR_R_MALLOC_FAILURE;
    }
    return lacked ? SIX_ENOMEM : otherwise;
}
