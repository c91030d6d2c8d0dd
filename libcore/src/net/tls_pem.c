/* Reading certificates and keys, and saying what is wrong with them. */
#include "net/tls_private.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sixphase/fs.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_PEM_SIZE = 16 << 20 };

const char *sx_tls_reason(void) {
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    return reason ? reason : "OpenSSL gives no reason";
}

bool sx_tls_failed_for(int library, int reason) {
    unsigned long error = ERR_peek_last_error();
    return ERR_GET_LIB(error) == library && ERR_GET_REASON(error) == reason;
}

six_error *sx_tls_error(six_status status, const char *operation, const char *subject,
                        const char *reason) {
    status = sx_openssl_failure(status);
    return six_error_new(status, operation, subject, status == SIX_ENOMEM ? NULL : reason);
}

static bool is_text(const char *source) { return strstr(source, "-----BEGIN") != NULL; }

/* A key's own text must never reach a message. */
static const char *name_of(const char *source) { return is_text(source) ? "(PEM text)" : source; }

static six_error *refuse(six_status status, const char *operation, const char *source,
                         const char *reason) {
    return sx_tls_error(status, operation, name_of(source), reason);
}

/* The memory of a "secure" BIO is wiped when it is freed. */
static six_error *open_source(const char *source, const char *operation, BIO **out) {
    six_buffer *file = NULL;
    six_status status =
        is_text(source) ? SIX_OK : six_fs_read_file_sync(source, MAX_PEM_SIZE, &file, NULL);
    if (status < 0) {
        return six_error_new(status, operation, source, NULL);
    }
    ERR_clear_error();
    sx_openssl_begin();
    size_t size = file ? six_buffer_size(file) : strlen(source);
    size_t written;
    *out = BIO_new(BIO_s_secmem());
    bool copied = *out && (!size || BIO_write_ex(*out, file ? six_buffer_data(file) : source, size,
                                                 &written));
    if (file) {
        OPENSSL_cleanse(six_buffer_data(file), size);
        six_object_release(file);
    }
    if (!copied) {
        BIO_free(*out);
        return refuse(SIX_ENOMEM, operation, source, NULL);
    }
    BIO_set_mem_eof_return(*out, 0);
    return NULL;
}

typedef struct {
    const char *password;
    bool was_asked;
} prompt;

/* Without this, OpenSSL asks at the terminal. */
static int give_password(char *out, int capacity, int encrypting, void *context) {
    (void)encrypting;
    prompt *self = context;
    self->was_asked = true;
    size_t size = self->password ? strlen(self->password) : SIZE_MAX;
    if (size > (size_t)capacity) {
        return -1;
    }
    memcpy(out, self->password, size);
    return (int)size;
}

/* OpenSSL works out a certificate's key and extensions once, and if memory is short then, it takes
 * the certificate for a bad one from then on. One that is truly bad is left for a handshake to
 * reject, since it may be one of many authorities. */
static bool is_spoiled(X509 *certificate) {
    bool is_good = X509_get0_pubkey(certificate) && X509_check_purpose(certificate, -1, 0) == 1;
    ERR_clear_error();
    return !is_good && sx_openssl_was_short();
}

six_error *sx_pem_certificates(const char *source, STACK_OF(X509) * *out) {
    static const char operation[] = "load the certificate";
    BIO *pem = NULL;
    six_error *error = open_source(source, operation, &pem);
    if (error) {
        return error;
    }
    STACK_OF(X509) *all = sk_X509_new_null();
    X509 *next = NULL;
    do {
        next = PEM_read_bio_X509_AUX(pem, NULL, give_password, &(prompt){0});
    } while (next && !is_spoiled(next) && sk_X509_push(all, next) > 0);
    BIO_free(pem);
    if (next) {
        X509_free(next);
        error = refuse(SIX_ENOMEM, operation, source, NULL);
    } else if (!sx_tls_failed_for(ERR_LIB_PEM, PEM_R_NO_START_LINE)) {
        error = refuse(SIX_ECORRUPT, operation, source, "a certificate is damaged or cut off");
    } else if (sk_X509_num(all) <= 0) {
        error = refuse(SIX_ECORRUPT, operation, source, "it holds no certificate in PEM form");
    }
    ERR_clear_error();
    if (error) {
        sk_X509_pop_free(all, X509_free);
    } else {
        *out = all;
    }
    return error;
}

static six_error *load_key(const char *source, const char *password, EVP_PKEY **out) {
    static const char operation[] = "load the key";
    BIO *pem = NULL;
    six_error *error = open_source(source, operation, &pem);
    if (error) {
        return error;
    }
    prompt asked = {.password = password};
    *out = PEM_read_bio_PrivateKey(pem, NULL, give_password, &asked);
    BIO_free(pem);
    if (*out) {
        return NULL;
    }
    if (asked.was_asked) {
        return refuse(SIX_EAUTH, operation, source,
                      password ? "the password is wrong" : "it is encrypted, and needs a password");
    }
    return refuse(SIX_ECORRUPT, operation, source, "it holds no private key in PEM form");
}

/* Finds now what would otherwise fail every handshake. */
static six_error *check(const sx_identity *identity, const char *chain, const char *key) {
    if (!X509_check_private_key(identity->leaf, identity->key)) {
        char reason[512];
        (void)snprintf(reason, sizeof reason, "it is not the key of the certificate %s",
                       name_of(chain));
        return refuse(SIX_ECRYPTO, "use the key", key, reason);
    }
    SSL_CTX *trial = SSL_CTX_new(TLS_method());
    bool usable = trial && SSL_CTX_use_cert_and_key(trial, identity->leaf, identity->key,
                                                    identity->intermediates, 1);
    SSL_CTX_free(trial);
    return usable ? NULL : refuse(SIX_ECRYPTO, "use the certificate", chain, sx_tls_reason());
}

six_error *sx_identity_load(sx_identity *out, const char *chain, const char *key,
                            const char *password) {
    *out = (sx_identity){.chain_source = strdup(chain),
                         .key_source = strdup(key),
                         .password = password ? strdup(password) : NULL};
    six_error *error = out->chain_source && out->key_source && (out->password || !password)
                           ? sx_pem_certificates(chain, &out->intermediates)
                           : six_error_new(SIX_ENOMEM, NULL, NULL, NULL);
    if (!error) {
        out->leaf = sk_X509_shift(out->intermediates);
        error = load_key(key, password, &out->key);
    }
    if (!error) {
        error = check(out, chain, key);
    }
    if (error) {
        sx_identity_free(out);
    }
    /* A key is read by trying each form, and the failed tries can stay in the queue. */
    ERR_clear_error();
    return error;
}

static void wipe(char *secret) {
    if (secret) {
        OPENSSL_cleanse(secret, strlen(secret));
        free(secret);
    }
}

void sx_identity_free(sx_identity *identity) {
    wipe(identity->chain_source);
    wipe(identity->key_source);
    wipe(identity->password);
    X509_free(identity->leaf);
    sk_X509_pop_free(identity->intermediates, X509_free);
    EVP_PKEY_free(identity->key);
    *identity = (sx_identity){0};
}
