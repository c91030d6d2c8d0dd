/* Making keys: from passwords, from other keys, and at random. */
#include "ops/hash.h"

#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>

enum {
    MAX_KEY_SIZE = 1 << 20,
    MAX_RANDOM_SIZE = 1 << 30,
    MAX_INFO_SIZE = 1024,
    /* SHA3-224's, the largest, is 144. */
    MAX_BLOCK_SIZE = 256
};

/* Makes room for the result, whose length is the first number. */
static six_status reserve_key(sx_request *request, uint8_t **key) {
    uint64_t length = request->given.numbers[0];
    if (length < 1 || length > MAX_KEY_SIZE) {
        return sx_request_fail(request, SIX_EINVAL, "the length must be from 1 byte to 1 MiB");
    }
    *key = (uint8_t *)sx_request_reserve(request, length);
    request->result.bits = *key ? length : 0;
    return *key ? SIX_OK : SIX_ENOMEM;
}

/* OpenSSL's own PBKDF2 cannot be stopped, and a cancelled job would hold its thread, and put off
 * its loop's close, for as long as the caller's iterations take. So the rounds are run here. */
typedef struct {
    /* HMAC's two hashes, each having taken its padded key. */
    EVP_MD_CTX *inner;
    EVP_MD_CTX *outer;
    EVP_MD_CTX *work;
    size_t size;
    uint8_t pad[MAX_BLOCK_SIZE];
    uint8_t round[SIX_DIGEST_SIZE];
    uint8_t block[SIX_DIGEST_SIZE];
} pbkdf2_state;

static bool start_padded(EVP_MD_CTX *context, const EVP_MD *digest, uint8_t *pad, uint8_t mask) {
    for (size_t i = 0; i < MAX_BLOCK_SIZE; i++) {
        pad[i] ^= mask;
    }
    return context && EVP_DigestInit_ex2(context, digest, NULL) &&
           EVP_DigestUpdate(context, pad, (size_t)EVP_MD_get_block_size(digest));
}

static bool set_password(pbkdf2_state *state, const EVP_MD *digest, six_slice password) {
    size_t block_size = (size_t)EVP_MD_get_block_size(digest);
    if (block_size > MAX_BLOCK_SIZE || !state->work) {
        return false;
    }
    if (password.size <= block_size) {
        memcpy(state->pad, password.data, password.size);
    } else if (!EVP_Digest(password.data, password.size, state->pad, NULL, digest, NULL)) {
        return false;
    }
    return start_padded(state->inner, digest, state->pad, 0x36) &&
           start_padded(state->outer, digest, state->pad, 0x36 ^ 0x5c);
}

/* Replaces `round` by the HMAC of `prefix` and the first `size` bytes of `round`. */
static bool next_round(pbkdf2_state *state, six_slice prefix, size_t size) {
    EVP_MD_CTX *work = state->work;
    return EVP_MD_CTX_copy_ex(work, state->inner) &&
           (!prefix.size || EVP_DigestUpdate(work, prefix.data, prefix.size)) &&
           EVP_DigestUpdate(work, state->round, size) &&
           EVP_DigestFinal_ex(work, state->round, NULL) && EVP_MD_CTX_copy_ex(work, state->outer) &&
           EVP_DigestUpdate(work, state->round, state->size) &&
           EVP_DigestFinal_ex(work, state->round, NULL);
}

static six_status derive_block(sx_request *request, pbkdf2_state *state, uint32_t number) {
    uint32_t big_endian = htonl(number);
    memcpy(state->round, &big_endian, sizeof big_endian);
    SX_TRY(sx_crypto_check(next_round(state, request->given.inputs[1], sizeof big_endian)));
    memcpy(state->block, state->round, sizeof state->block);
    for (uint64_t i = 1; i < request->given.numbers[1]; i++) {
        SX_TRY(sx_crypto_go_on(request));
        SX_TRY(sx_crypto_check(next_round(state, (six_slice){NULL, 0}, state->size)));
        for (size_t j = 0; j < sizeof state->block; j++) {
            state->block[j] ^= state->round[j];
        }
    }
    return SIX_OK;
}

static six_status pbkdf2(sx_request *request) {
    uint8_t *key;
    SX_TRY(reserve_key(request, &key));
    if (!request->given.numbers[1]) {
        return sx_request_fail(request, SIX_EINVAL, "the iterations must be 1 or more");
    }
    EVP_MD *digest = NULL;
    SX_TRY(sx_check_algorithm(request, sx_digest_fetch(request->given.name, &digest)));
    pbkdf2_state state = {.inner = EVP_MD_CTX_new(),
                          .outer = EVP_MD_CTX_new(),
                          .work = EVP_MD_CTX_new(),
                          .size = (size_t)EVP_MD_get_size(digest)};
    six_status status = sx_crypto_check(set_password(&state, digest, request->given.inputs[0]));
    size_t length = request->result.bits;
    for (size_t done = 0; done < length && status == SIX_OK; done += state.size) {
        status = derive_block(request, &state, (uint32_t)(done / state.size + 1));
        memcpy(key + done, state.block, length - done < state.size ? length - done : state.size);
    }
    EVP_MD_CTX_free(state.inner);
    EVP_MD_CTX_free(state.outer);
    EVP_MD_CTX_free(state.work);
    EVP_MD_free(digest);
    explicit_bzero(&state, sizeof state);
    return status;
}

#define KEY_KIND(function) \
    {SX_CRYPTO_KIND, .operation = "derive a key with", .work = (function), .secret = true}

six_status six_crypto_pbkdf2(six_loop *loop, const char *algorithm, const void *password,
                             size_t password_size, const void *salt, size_t salt_size,
                             uint64_t iterations, uint64_t length, six_callback done,
                             uintptr_t user, six_release release, six_job *out) {
    static const sx_request_kind kind = KEY_KIND(pbkdf2);
    sx_arguments given = {.name = algorithm,
                          .inputs = {{password, password_size}, {salt, salt_size}},
                          .numbers = {length, iterations}};
    return sx_request_start(loop, &kind, &given, (sx_callback){done, user, release}, out);
}

static six_status scrypt(sx_request *request) {
    const six_slice *inputs = request->given.inputs;
    const uint64_t *numbers = request->given.numbers;
    uint64_t cost = numbers[1];
    uint64_t block_size = numbers[2];
    uint64_t parallelism = numbers[3];
    uint64_t max_memory = numbers[4];
    uint8_t *key;
    SX_TRY(reserve_key(request, &key));
    if (cost < 2 || cost & (cost - 1) || (block_size < 4 && cost >> 16 * block_size)) {
        return sx_request_fail(request, SIX_EINVAL,
                               "the cost must be a power of two, from 2 to below "
                               "2^(16 * block size)");
    }
    /* RFC 7914 allows 2^30, but OpenSSL counts these blocks' bytes in an int. */
    if (!parallelism || block_size * parallelism >> 24) {
        return sx_request_fail(request, SIX_EINVAL,
                               "block size * parallelism must be from 1 to below 2^24");
    }
    if (cost + parallelism + 2 > max_memory / 128 / block_size) {
        return sx_request_fail(request, SIX_ELIMIT, "it needs more memory than the limit");
    }
    return sx_crypto_check(EVP_PBE_scrypt(inputs[0].data, inputs[0].size,
                                          (const uint8_t *)inputs[1].data, inputs[1].size, cost,
                                          block_size, parallelism, max_memory, key, numbers[0]));
}

six_status six_crypto_scrypt(six_loop *loop, const void *password, size_t password_size,
                             const void *salt, size_t salt_size, uint64_t cost, uint32_t block_size,
                             uint32_t parallelism, uint64_t max_memory, uint64_t length,
                             six_callback done, uintptr_t user, six_release release, six_job *out) {
    static const sx_request_kind kind = KEY_KIND(scrypt);
    if (password_size > SX_CRYPTO_MAX_SECRET || salt_size > SX_CRYPTO_MAX_SECRET) {
        return SIX_EINVAL;
    }
    sx_arguments given = {.name = "scrypt",
                          .inputs = {{password, password_size}, {salt, salt_size}},
                          .numbers = {length, cost, block_size, parallelism, max_memory}};
    return sx_request_start(loop, &kind, &given, (sx_callback){done, user, release}, out);
}

static OSSL_PARAM bytes_parameter(const char *name, six_slice bytes) {
    return OSSL_PARAM_construct_octet_string(name, (void *)bytes.data, bytes.size);
}

static six_status expand(sx_request *request, const EVP_MD *digest) {
    const six_slice *inputs = request->given.inputs;
    if (request->given.numbers[0] > 255 * (uint64_t)EVP_MD_get_size(digest)) {
        return sx_request_fail(request, SIX_EINVAL, "the length is more than 255 digests");
    }
    if (inputs[2].size > MAX_INFO_SIZE) {
        return sx_request_fail(request, SIX_EINVAL, "the info is longer than 1 KiB");
    }
    uint8_t *key;
    SX_TRY(reserve_key(request, &key));
    OSSL_PARAM params[] = {OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST,
                                                            (char *)EVP_MD_get0_name(digest), 0),
                           bytes_parameter(OSSL_KDF_PARAM_KEY, inputs[0]),
                           bytes_parameter(OSSL_KDF_PARAM_SALT, inputs[1]),
                           bytes_parameter(OSSL_KDF_PARAM_INFO, inputs[2]),
                           OSSL_PARAM_construct_end()};
    EVP_KDF *method = EVP_KDF_fetch(NULL, OSSL_KDF_NAME_HKDF, NULL);
    EVP_KDF_CTX *context = method ? EVP_KDF_CTX_new(method) : NULL;
    bool derived = context && EVP_KDF_derive(context, key, request->result.bits, params) > 0;
    EVP_KDF_CTX_free(context);
    EVP_KDF_free(method);
    return sx_crypto_check(derived);
}

static six_status hkdf(sx_request *request) {
    EVP_MD *digest = NULL;
    SX_TRY(sx_check_algorithm(request, sx_digest_fetch(request->given.name, &digest)));
    six_status status = expand(request, digest);
    EVP_MD_free(digest);
    return status;
}

six_status six_crypto_hkdf(six_loop *loop, const char *algorithm, const void *key, size_t key_size,
                           const void *salt, size_t salt_size, const void *info, size_t info_size,
                           uint64_t length, six_callback done, uintptr_t user, six_release release,
                           six_job *out) {
    static const sx_request_kind kind = KEY_KIND(hkdf);
    if (key_size > SX_CRYPTO_MAX_SECRET || salt_size > SX_CRYPTO_MAX_SECRET) {
        return SIX_EINVAL;
    }
    sx_arguments given = {.name = algorithm,
                          .inputs = {{key, key_size}, {salt, salt_size}, {info, info_size}},
                          .numbers = {length},
                          .brief = length <= 256 && key_size + salt_size <= SX_CRYPTO_BRIEF};
    return sx_request_start(loop, &kind, &given, (sx_callback){done, user, release}, out);
}

static six_status make_random(sx_request *request) {
    uint64_t length = request->given.numbers[0];
    if (length > MAX_RANDOM_SIZE) {
        return sx_request_fail(request, SIX_EINVAL, "the length is more than 1 GiB");
    }
    uint8_t *bytes = (uint8_t *)sx_request_reserve(request, length);
    for (size_t done = 0; bytes && done < length; done += SX_CRYPTO_STEP) {
        int size = length - done < SX_CRYPTO_STEP ? (int)(length - done) : SX_CRYPTO_STEP;
        SX_TRY(sx_crypto_go_on(request));
        SX_TRY(sx_crypto_check(RAND_bytes(bytes + done, size) == 1));
    }
    request->result.bits = length;
    return bytes ? SIX_OK : SIX_ENOMEM;
}

six_status six_crypto_random_bytes(six_loop *loop, uint64_t length, six_callback done,
                                   uintptr_t user, six_release release, six_job *out) {
    static const sx_request_kind kind = {SX_CRYPTO_KIND, .operation = "make", .work = make_random};
    sx_arguments given = {
        .name = "random bytes", .numbers = {length}, .brief = length <= SX_CRYPTO_BRIEF};
    return sx_request_start(loop, &kind, &given, (sx_callback){done, user, release}, out);
}
