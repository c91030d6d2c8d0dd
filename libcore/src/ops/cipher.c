/* Authenticated encryption. */
#include "ops/hash.h"

#include <strings.h>

enum { KEY, NONCE, ASSOCIATED, TEXT };
enum { TAG_SIZE = 16 };

typedef struct {
    const char *name;
    size_t key_size;
    size_t min_nonce_size;
    size_t max_nonce_size;
    const char *sizes;
} cipher_sizes;

static const cipher_sizes ciphers[] = {
    {"aes-128-gcm", 16, 8, 128, "the key must be 16 bytes, and the nonce 8 to 128"},
    {"aes-192-gcm", 24, 8, 128, "the key must be 24 bytes, and the nonce 8 to 128"},
    {"aes-256-gcm", 32, 8, 128, "the key must be 32 bytes, and the nonce 8 to 128"},
    {"chacha20-poly1305", 32, 12, 12, "the key must be 32 bytes, and the nonce 12"}};

static six_status start(sx_request *request, EVP_CIPHER_CTX *context, bool encrypts) {
    const six_slice *inputs = request->given.inputs;
    const cipher_sizes *found = ciphers;
    while (strcasecmp(found->name, request->given.name) != 0) {
        if (++found == ciphers + SX_COUNT(ciphers)) {
            return sx_check_algorithm(request, SIX_ENOTSUP);
        }
    }
    if (inputs[KEY].size != found->key_size || inputs[NONCE].size < found->min_nonce_size ||
        inputs[NONCE].size > found->max_nonce_size) {
        return sx_request_fail(request, SIX_EINVAL, found->sizes);
    }
    EVP_CIPHER *method = EVP_CIPHER_fetch(NULL, found->name, NULL);
    bool started =
        method && EVP_CipherInit_ex2(context, method, NULL, NULL, encrypts, NULL) &&
        EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_IVLEN, (int)inputs[NONCE].size, NULL) > 0 &&
        EVP_CipherInit_ex2(context, NULL, (const uint8_t *)inputs[KEY].data,
                           (const uint8_t *)inputs[NONCE].data, encrypts, NULL);
    EVP_CIPHER_free(method);
    return sx_crypto_check(started);
}

/* With a null `output`, the input is only authenticated. */
static six_status feed(sx_request *request, EVP_CIPHER_CTX *context, six_slice input,
                       uint8_t *output) {
    for (size_t done = 0; done < input.size; done += SX_CRYPTO_STEP) {
        int size = input.size - done < SX_CRYPTO_STEP ? (int)(input.size - done) : SX_CRYPTO_STEP;
        int written;
        SX_TRY(sx_crypto_go_on(request));
        SX_TRY(sx_crypto_check(EVP_CipherUpdate(context, output ? output + done : NULL, &written,
                                                (const uint8_t *)input.data + done, size)));
    }
    return SIX_OK;
}

static six_status transform(sx_request *request, EVP_CIPHER_CTX *context, bool encrypts) {
    SX_TRY(start(request, context, encrypts));
    six_slice text = request->given.data;
    if (!encrypts && text.size < TAG_SIZE) {
        return SIX_EAUTH;
    }
    text.size -= encrypts ? 0 : TAG_SIZE;
    uint8_t *output = (uint8_t *)sx_request_reserve(request, text.size + TAG_SIZE);
    if (!output) {
        return SIX_ENOMEM;
    }
    SX_TRY(feed(request, context, request->given.inputs[ASSOCIATED], NULL));
    SX_TRY(feed(request, context, text, output));
    uint8_t *end = output + text.size;
    int written;
    request->result.bits = text.size + (encrypts ? TAG_SIZE : 0);
    if (encrypts) {
        return sx_crypto_check(EVP_CipherFinal_ex(context, end, &written) &&
                               EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, end) >
                                   0);
    }
    void *tag = (void *)(text.data + text.size);
    if (sx_crypto_check(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, tag) > 0 &&
                        EVP_CipherFinal_ex(context, end, &written)) < 0) {
        explicit_bzero(output, text.size);
        return SIX_EAUTH;
    }
    return SIX_OK;
}

static six_status run_cipher(sx_request *request) {
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    six_status status =
        context ? transform(request, context, request->given.numbers[0]) : SIX_ENOMEM;
    EVP_CIPHER_CTX_free(context);
    return status;
}

static six_status start_job(six_loop *loop, bool encrypts, const char *cipher,
                            const six_slice parts[TEXT + 1], bool lent, sx_callback done,
                            six_job *out) {
    static const sx_request_kind kinds[] = {
        {SX_CRYPTO_KIND, .operation = "decrypt with", .work = run_cipher, .secret = true},
        {SX_CRYPTO_KIND, .operation = "encrypt with", .work = run_cipher, .secret = true}};
    sx_arguments given = {.name = cipher,
                          .inputs = {parts[KEY], parts[NONCE], parts[ASSOCIATED]},
                          .data = parts[TEXT],
                          .lent = lent,
                          .numbers = {encrypts},
                          .brief = parts[TEXT].size + parts[ASSOCIATED].size <= SX_CRYPTO_BRIEF};
    return sx_request_start(loop, &kinds[encrypts], &given, done, out);
}

six_status six_crypto_encrypt(six_loop *loop, const char *cipher, const void *key, size_t key_size,
                              const void *nonce, size_t nonce_size, const void *associated,
                              size_t associated_size, const void *data, size_t size, bool lent,
                              six_callback done, uintptr_t user, six_release release,
                              six_job *out) {
    six_slice parts[] = {
        {key, key_size}, {nonce, nonce_size}, {associated, associated_size}, {data, size}};
    return start_job(loop, true, cipher, parts, lent, (sx_callback){done, user, release}, out);
}

six_status six_crypto_decrypt(six_loop *loop, const char *cipher, const void *key, size_t key_size,
                              const void *nonce, size_t nonce_size, const void *associated,
                              size_t associated_size, const void *data, size_t size, bool lent,
                              six_callback done, uintptr_t user, six_release release,
                              six_job *out) {
    six_slice parts[] = {
        {key, key_size}, {nonce, nonce_size}, {associated, associated_size}, {data, size}};
    return start_job(loop, false, cipher, parts, lent, (sx_callback){done, user, release}, out);
}
