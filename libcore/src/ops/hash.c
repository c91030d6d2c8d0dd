/* Hashes and HMAC, in one call and piece by piece. */
#include "ops/hash.h"

#include <openssl/core_names.h>
#include <stdlib.h>
#include <strings.h>

_Static_assert(SIX_DIGEST_SIZE >= EVP_MAX_MD_SIZE, "every digest fits");

/* One of the two is set. */
typedef struct {
    EVP_MD_CTX *plain;
    EVP_MAC_CTX *keyed;
} hash_state;

struct six_hash {
    sx_object object;
    uv_mutex_t lock;
    hash_state state;
};

six_status sx_digest_fetch(const char *name, EVP_MD **out) {
    name = strcasecmp(name, "blake2b") == 0   ? "blake2b512"
           : strcasecmp(name, "blake2s") == 0 ? "blake2s256"
                                              : name;
    char spelled[48];
    size_t length = strlen(name);
    if (length >= sizeof spelled) {
        return SIX_ENOTSUP;
    }
    for (size_t i = 0; i <= length; i++) {
        spelled[i] = (char)(name[i] == '_' ? '-' : name[i]);
    }
    EVP_MD *digest = EVP_MD_fetch(NULL, spelled, NULL);
    if (digest && EVP_MD_get_size(digest) > 0 && !(EVP_MD_get_flags(digest) & EVP_MD_FLAG_XOF)) {
        *out = digest;
        return SIX_OK;
    }
    EVP_MD_free(digest);
    return sx_openssl_failure(SIX_ENOTSUP);
}

static bool start_keyed(hash_state *state, const EVP_MD *digest, six_slice key) {
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, OSSL_MAC_NAME_HMAC, NULL);
    state->keyed = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    EVP_MAC_free(hmac);
    OSSL_PARAM params[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST,
                                                            (char *)EVP_MD_get0_name(digest), 0),
                           OSSL_PARAM_construct_end()};
    /* A null key would mean the last one, not an empty one. */
    return state->keyed && EVP_MAC_init(state->keyed, (const uint8_t *)(key.size ? key.data : ""),
                                        key.size, params);
}

/* `key` is null for a plain hash. The caller frees the state, also after a failure. */
static six_status start(hash_state *state, const char *algorithm, const six_slice *key) {
    EVP_MD *digest = NULL;
    SX_TRY(sx_digest_fetch(algorithm, &digest));
    state->plain = key ? NULL : EVP_MD_CTX_new();
    bool started = key ? start_keyed(state, digest, *key)
                       : state->plain && EVP_DigestInit_ex2(state->plain, digest, NULL);
    EVP_MD_free(digest);
    return sx_crypto_check(started);
}

static six_status update(const hash_state *state, const void *data, size_t size) {
    return sx_crypto_check(!size || (state->plain ? EVP_DigestUpdate(state->plain, data, size)
                                                  : EVP_MAC_update(state->keyed, data, size)));
}

static six_status finish(const hash_state *state, six_buffer **out) {
    uint8_t digest[SIX_DIGEST_SIZE];
    unsigned plain_size = 0;
    size_t size = 0;
    SX_TRY(sx_crypto_check(
        state->plain ? EVP_DigestFinal_ex(state->plain, digest, &plain_size)
                     : state->keyed && EVP_MAC_final(state->keyed, digest, &size, sizeof digest)));
    return six_buffer_new(digest, size + plain_size, out);
}

static void free_state(const hash_state *state) {
    EVP_MD_CTX_free(state->plain);
    EVP_MAC_CTX_free(state->keyed);
}

static six_status hash_data(sx_request *request, hash_state *state) {
    const sx_arguments *given = &request->given;
    six_status status = start(state, given->name, request->kind->secret ? given->inputs : NULL);
    SX_TRY(sx_check_algorithm(request, status));
    for (size_t done = 0; done < given->data.size; done += SX_CRYPTO_STEP) {
        size_t left = given->data.size - done;
        SX_TRY(sx_crypto_go_on(request));
        SX_TRY(
            update(state, given->data.data + done, left < SX_CRYPTO_STEP ? left : SX_CRYPTO_STEP));
    }
    six_buffer *digest;
    SX_TRY(finish(state, &digest));
    request->result = sx_buffer_value(digest, six_buffer_size(digest));
    return SIX_OK;
}

static six_status hash_all(sx_request *request) {
    hash_state state = {0};
    six_status status = hash_data(request, &state);
    free_state(&state);
    return status;
}

six_status six_crypto_hash(six_loop *loop, const char *algorithm, const void *data, size_t size,
                           bool lent, six_callback done, uintptr_t user, six_release release,
                           six_job *out) {
    static const sx_request_kind kind = {SX_CRYPTO_KIND, .operation = "hash with",
                                         .work = hash_all};
    sx_arguments given = {
        .name = algorithm, .data = {data, size}, .lent = lent, .brief = size <= SX_CRYPTO_BRIEF};
    return sx_request_start(loop, &kind, &given, (sx_callback){done, user, release}, out);
}

six_status six_crypto_hmac(six_loop *loop, const char *algorithm, const void *key, size_t key_size,
                           const void *data, size_t size, bool lent, six_callback done,
                           uintptr_t user, six_release release, six_job *out) {
    static const sx_request_kind kind = {SX_CRYPTO_KIND, .operation = "sign with", .work = hash_all,
                                         .secret = true};
    if (key_size > SX_CRYPTO_MAX_SECRET) {
        return SIX_EINVAL;
    }
    sx_arguments given = {.name = algorithm,
                          .inputs = {{key, key_size}},
                          .data = {data, size},
                          .lent = lent,
                          .brief = size + key_size <= SX_CRYPTO_BRIEF};
    return sx_request_start(loop, &kind, &given, (sx_callback){done, user, release}, out);
}

static void destroy_hash(sx_object *object) {
    six_hash *hash = (six_hash *)object;
    free_state(&hash->state);
    uv_mutex_destroy(&hash->lock);
    free(hash);
}

static const sx_class hash_class = {.name = "hash", .destroy = destroy_hash};

static six_status new_hash(const char *algorithm, const six_slice *key, six_hash **out) {
    if (!algorithm || !out ||
        (key && key->size && (!key->data || key->size > SX_CRYPTO_MAX_SECRET))) {
        return SIX_EINVAL;
    }
    six_hash *hash = calloc(1, sizeof *hash);
    if (!hash) {
        return SIX_ENOMEM;
    }
    sx_object_init(&hash->object, &hash_class, NULL);
    uv_mutex_init(&hash->lock);
    sx_openssl_begin();
    six_status status = start(&hash->state, algorithm, key);
    if (status < 0) {
        destroy_hash(&hash->object);
        return status;
    }
    *out = hash;
    return SIX_OK;
}

six_status six_hash_new(const char *algorithm, six_hash **out) {
    return new_hash(algorithm, NULL, out);
}

six_status six_hmac_new(const char *algorithm, const void *key, size_t key_size, six_hash **out) {
    return new_hash(algorithm, &(six_slice){key, key_size}, out);
}

six_status six_hash_update(six_hash *hash, const void *data, size_t size) {
    if (!sx_is(hash, &hash_class) || (size && !data)) {
        return SIX_EINVAL;
    }
    sx_openssl_begin();
    uv_mutex_lock(&hash->lock);
    six_status status = update(&hash->state, data, size);
    uv_mutex_unlock(&hash->lock);
    return status;
}

six_status six_hash_digest(six_hash *hash, six_buffer **out) {
    if (!sx_is(hash, &hash_class) || !out) {
        return SIX_EINVAL;
    }
    hash_state copy = {0};
    sx_openssl_begin();
    uv_mutex_lock(&hash->lock);
    copy.keyed = hash->state.keyed ? EVP_MAC_CTX_dup(hash->state.keyed) : NULL;
    copy.plain = hash->state.plain ? EVP_MD_CTX_new() : NULL;
    bool copied = copy.keyed || (copy.plain && EVP_MD_CTX_copy_ex(copy.plain, hash->state.plain));
    uv_mutex_unlock(&hash->lock);
    six_status status = copied ? finish(&copy, out) : sx_crypto_check(false);
    free_state(&copy);
    return status;
}

int32_t six_crypto_constant_time_equal(const void *data, size_t size, const void *other,
                                       size_t other_size) {
    if ((size && !data) || (other_size && !other)) {
        return SIX_EINVAL;
    }
    return size == other_size && CRYPTO_memcmp(data, other, size) == 0;
}
