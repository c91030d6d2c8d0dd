/* What the cryptographic jobs share. */
#pragma once

#include "ops/openssl.h"
#include "pool/request.h"

#include <limits.h>
#include <openssl/evp.h>
#include <sixphase/crypto.h>

/* The most that is worked on between two checks for cancellation. */
enum { SX_CRYPTO_STEP = 1 << 20 };

/* This much takes 5 to 50 microseconds, about as long as a trip to the pool. */
enum { SX_CRYPTO_BRIEF = 16 * 1024 };

/* OpenSSL's HMAC and scrypt take a size_t for a key or a salt, and cut it to an int. */
#define SX_CRYPTO_MAX_SECRET ((size_t)INT_MAX)

/* Goes in the initialiser of each kind of request that calls OpenSSL. */
#define SX_CRYPTO_KIND .lane = SIX_LANE_CPU, .guard = sx_crypto_guard
six_status sx_crypto_guard(sx_request *request);

/* Returns SIX_ECANCELED if the job is cancelled or the process is exiting. */
six_status sx_crypto_go_on(const sx_request *request);

/* Gives a hash algorithm of fixed size, which the caller frees. Errors: SIX_ENOTSUP. */
six_status sx_digest_fetch(const char *name, EVP_MD **out);

/* Turns the result of OpenSSL calls into a status. */
static inline six_status sx_crypto_check(bool succeeded) {
    return succeeded ? SIX_OK : sx_openssl_failure(SIX_ECRYPTO);
}

/* Returns `status`, having given SIX_ENOTSUP its reason. */
static inline six_status sx_check_algorithm(sx_request *request, six_status status) {
    return status == SIX_ENOTSUP ? sx_request_fail(request, status, "no such algorithm") : status;
}
