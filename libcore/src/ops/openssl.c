/* Living with OpenSSL's process-wide state: its error queues, and its teardown at exit. */
#include "ops/hash.h"

#include <openssl/err.h>

/* OpenSSL frees its tables at exit, under any thread that still uses them, so the exit waits for
 * the jobs that are inside it. A forked child has none of those threads, and reads the count as 0.
 */
static _Atomic uintptr_t *jobs_inside;
static _Atomic bool exiting;

static void wait_for_jobs(void) {
    atomic_store(&exiting, true);
    while (atomic_load(jobs_inside)) {
        uv_sleep(1);
    }
}

static void prepare_for_exit(void) {
    jobs_inside = sx_fork_word_new();
    /* Exit handlers run last first, so OpenSSL must have registered its own by now. */
    (void)sx_crypto_check(OPENSSL_init_crypto(OPENSSL_INIT_ADD_ALL_DIGESTS, NULL));
    if (jobs_inside && atexit(wait_for_jobs) != 0) {
        jobs_inside = NULL;
    }
}

six_status sx_crypto_guard(sx_request *request) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, prepare_for_exit);
    if (!jobs_inside) {
        return SIX_ENOMEM;
    }
    atomic_fetch_add(jobs_inside, 1);
    six_status status = atomic_load(&exiting) ? SIX_ECANCELED : request->kind->work(request);
    atomic_fetch_sub(jobs_inside, 1);
    return status;
}

six_status sx_crypto_go_on(const sx_request *request) {
    return sx_job_cancelled(&request->job) || atomic_load(&exiting) ? SIX_ECANCELED : SIX_OK;
}

six_status sx_crypto_check(bool succeeded) {
    if (!succeeded) {
        ERR_clear_error();
    }
    return succeeded ? SIX_OK : SIX_ECRYPTO;
}
