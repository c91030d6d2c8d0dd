/* What the cryptographic jobs share. */
#pragma once

#include "pool/request.h"

#include <openssl/evp.h>
#include <sixphase/crypto.h>

/* The most that is worked on between two checks for cancellation. */
enum { SX_CRYPTO_STEP = 1 << 20 };

/* This much takes 5 to 50 microseconds, about as long as a trip to the pool. */
enum { SX_CRYPTO_BRIEF = 16 * 1024 };

/* Goes in the initialiser of each kind of request that calls OpenSSL. */
#define SX_CRYPTO_KIND .lane = SIX_LANE_CPU, .guard = sx_crypto_guard
six_status sx_crypto_guard(sx_request *request);

/* Returns SIX_ECANCELED if the job is cancelled or the process is exiting. */
six_status sx_crypto_go_on(const sx_request *request);

/* Returns a hash algorithm of fixed size, which the caller frees, or null. */
EVP_MD *sx_digest_fetch(const char *name);

/* Turns the result of OpenSSL calls into a status. A failure leaves nothing in the thread's error
 * queue, which the host's own TLS would take for its own. */
six_status sx_crypto_check(bool succeeded);

static inline six_status sx_unknown_algorithm(sx_request *request) {
    return sx_request_fail(request, SIX_ENOTSUP, "no such algorithm");
}
