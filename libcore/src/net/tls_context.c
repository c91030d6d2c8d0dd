/* A TLS context: its settings and certificates, and changing them while it is in use. */
#include "net/tls_private.h"

#include <openssl/err.h>
#include <stdlib.h>

enum { MAX_IDENTITIES = 1024, MAX_PROTOCOL_SIZE = 255, MAX_PROTOCOLS_SIZE = 4096 };

static void free_identities(sx_identity *identities, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sx_identity_free(&identities[i]);
    }
    free(identities);
}

static void destroy(sx_object *object) {
    six_tls *tls = (six_tls *)object;
    sx_tls_forget(tls);
    free_identities(tls->identities, tls->identity_count);
    sk_X509_pop_free(tls->trusted, X509_free);
    free(tls->trust_source);
    free(tls->protocols);
    free(tls->ciphers);
    OPENSSL_cleanse(&tls->tickets, sizeof tls->tickets);
    uv_mutex_destroy(&tls->lock);
    uv_mutex_destroy(&tls->changing);
    free(tls);
}

const sx_class sx_tls_class = {.name = "tls", .destroy = destroy};

static six_error *plain(six_status status) { return six_error_new(status, NULL, NULL, NULL); }

six_status sx_tls_report(six_error *failure, six_error **out) {
    six_status status = failure ? six_error_status(failure) : SIX_OK;
    if (out) {
        *out = failure;
    } else {
        six_object_release(failure);
    }
    return status;
}

six_status six_tls_new(int32_t side, six_tls **out) {
    if (!out || (side != SIX_TLS_SERVER && side != SIX_TLS_CLIENT)) {
        return SIX_EINVAL;
    }
    sx_tickets tickets;
    SX_TRY(sx_tickets_init(&tickets));
    six_tls *tls = calloc(1, sizeof *tls);
    if (!tls) {
        return SIX_ENOMEM;
    }
    sx_object_init(&tls->object, &sx_tls_class, NULL);
    uv_mutex_init(&tls->changing);
    uv_mutex_init(&tls->lock);
    tls->tickets = tickets;
    OPENSSL_cleanse(&tickets, sizeof tickets);
    tls->is_client = side == SIX_TLS_CLIENT;
    tls->numbers[SIX_TLS_VERIFY] = tls->is_client ? SIX_VERIFY_REQUIRED : SIX_VERIFY_NONE;
    tls->numbers[SIX_TLS_MIN_VERSION] = 12;
    tls->numbers[SIX_TLS_MAX_VERSION] = 13;
    tls->numbers[SIX_TLS_HANDSHAKE_TIMEOUT_NS] = 60 * SX_SECOND;
    *out = tls;
    return SIX_OK;
}

static void lock_for_change(six_tls *tls) {
    uv_mutex_lock(&tls->lock);
    sx_tls_forget(tls);
}

static bool is_in_range(const uint64_t *numbers, int32_t setting, uint64_t value) {
    switch (setting) {
    case SIX_TLS_VERIFY:
        return value <= SIX_VERIFY_REQUIRED;
    case SIX_TLS_MIN_VERSION:
        return value >= 12 && value <= numbers[SIX_TLS_MAX_VERSION];
    case SIX_TLS_MAX_VERSION:
        return value >= numbers[SIX_TLS_MIN_VERSION] && value <= 13;
    default:
        return true;
    }
}

six_status six_tls_set(six_tls *tls, int32_t setting, uint64_t value) {
    if (!sx_is(tls, &sx_tls_class) || setting < SIX_TLS_VERIFY || setting >= SX_TLS_NUMBERS) {
        return SIX_EINVAL;
    }
    uv_mutex_lock(&tls->changing);
    bool valid = is_in_range(tls->numbers, setting, value);
    if (valid) {
        lock_for_change(tls);
        tls->numbers[setting] = value;
        uv_mutex_unlock(&tls->lock);
    }
    uv_mutex_unlock(&tls->changing);
    return valid ? SIX_OK : SIX_ERANGE;
}

/* `list` is a comma and then the names. Each comma becomes the size of the name after it. */
static six_error *encode_protocols(char *list, const char *given) {
    bool valid = strlen(list) <= MAX_PROTOCOLS_SIZE;
    for (char *comma = list; valid && *comma;) {
        size_t size = strcspn(comma + 1, ",");
        valid = size && size <= MAX_PROTOCOL_SIZE;
        *comma = (char)size;
        comma += size + 1;
    }
    return valid ? NULL
                 : six_error_new(SIX_EINVAL, "offer the protocols", given,
                                 "a name has 1 to 255 bytes, and the list less than 4,096");
}

static six_error *check_ciphers(const char *ciphers) {
    sx_openssl_begin();
    SSL_CTX *trial = SSL_CTX_new(TLS_method());
    bool valid = trial && SSL_CTX_set_cipher_list(trial, ciphers);
    SSL_CTX_free(trial);
    if (!valid) {
        return sx_tls_error(SIX_EINVAL, "use the ciphers", ciphers, sx_tls_reason());
    }
    ERR_clear_error();
    return NULL;
}

static six_error *set_text(six_tls *tls, int32_t setting, const char *value) {
    char *copy = NULL;
    STACK_OF(X509) *trusted = NULL;
    if (value) {
        if (!(copy = malloc(strlen(value) + 2))) {
            return plain(SIX_ENOMEM);
        }
        stpcpy(stpcpy(copy, setting == SIX_TLS_PROTOCOLS ? "," : ""), value);
        six_error *error = setting == SIX_TLS_TRUST     ? sx_pem_certificates(value, &trusted)
                           : setting == SIX_TLS_CIPHERS ? check_ciphers(value)
                                                        : encode_protocols(copy, value);
        if (error) {
            free(copy);
            return error;
        }
    }
    char **field = setting == SIX_TLS_TRUST     ? &tls->trust_source
                   : setting == SIX_TLS_CIPHERS ? &tls->ciphers
                                                : &tls->protocols;
    lock_for_change(tls);
    free(*field);
    *field = copy;
    if (setting == SIX_TLS_TRUST) {
        sk_X509_pop_free(tls->trusted, X509_free);
        tls->trusted = trusted;
    }
    uv_mutex_unlock(&tls->lock);
    return NULL;
}

six_status six_tls_set_text(six_tls *tls, int32_t setting, const char *value, six_error **error) {
    if (!sx_is(tls, &sx_tls_class) || setting < SIX_TLS_TRUST || setting > SIX_TLS_CIPHERS) {
        return sx_tls_report(plain(SIX_EINVAL), error);
    }
    uv_mutex_lock(&tls->changing);
    six_error *failure = set_text(tls, setting, value);
    uv_mutex_unlock(&tls->changing);
    return sx_tls_report(failure, error);
}

static six_error *add_identity(six_tls *tls, const char *chain, const char *key,
                               const char *password) {
    if (tls->identity_count == MAX_IDENTITIES) {
        return six_error_new(SIX_ELIMIT, "add", "a certificate", "a context holds at most 1,024");
    }
    sx_identity identity;
    six_error *error = sx_identity_load(&identity, chain, key, password);
    if (error) {
        return error;
    }
    lock_for_change(tls);
    sx_identity *all = realloc(tls->identities, (tls->identity_count + 1) * sizeof *all);
    if (all) {
        all[tls->identity_count++] = identity;
        tls->identities = all;
    } else {
        sx_identity_free(&identity);
    }
    uv_mutex_unlock(&tls->lock);
    return all ? NULL : plain(SIX_ENOMEM);
}

six_status six_tls_add_certificate(six_tls *tls, const char *chain, const char *key,
                                   const char *password, six_error **error) {
    if (!sx_is(tls, &sx_tls_class) || !chain) {
        return sx_tls_report(plain(SIX_EINVAL), error);
    }
    uv_mutex_lock(&tls->changing);
    six_error *failure = add_identity(tls, chain, key ? key : chain, password);
    uv_mutex_unlock(&tls->changing);
    return sx_tls_report(failure, error);
}

static six_error *reload(six_tls *tls) {
    size_t count = tls->identity_count;
    sx_identity *identities = calloc(count + 1, sizeof *identities);
    if (!identities) {
        return plain(SIX_ENOMEM);
    }
    STACK_OF(X509) *trusted = NULL;
    six_error *error = tls->trust_source ? sx_pem_certificates(tls->trust_source, &trusted) : NULL;
    for (size_t i = 0; i < count && !error; i++) {
        const sx_identity *old = &tls->identities[i];
        error = sx_identity_load(&identities[i], old->chain_source, old->key_source, old->password);
    }
    if (!error) {
        sx_identity *old_identities = tls->identities;
        STACK_OF(X509) *old_trusted = tls->trusted;
        lock_for_change(tls);
        tls->identities = identities;
        tls->trusted = trusted;
        uv_mutex_unlock(&tls->lock);
        identities = old_identities;
        trusted = old_trusted;
    }
    free_identities(identities, count);
    sk_X509_pop_free(trusted, X509_free);
    return error;
}

six_status six_tls_reload(six_tls *tls, six_error **error) {
    if (!sx_is(tls, &sx_tls_class)) {
        return sx_tls_report(plain(SIX_EINVAL), error);
    }
    uv_mutex_lock(&tls->changing);
    six_error *failure = reload(tls);
    uv_mutex_unlock(&tls->changing);
    return sx_tls_report(failure, error);
}

six_error *sx_tls_unfit_to_serve(six_tls *tls) {
    if (!sx_is(tls, &sx_tls_class) || tls->is_client) {
        return six_error_new(SIX_EINVAL, "serve", "TLS", "that takes a server's context");
    }
    uv_mutex_lock(&tls->lock);
    const char *lack = !tls->identity_count ? "the context has no certificate"
                       : tls->numbers[SIX_TLS_VERIFY] && !tls->trusted
                           ? "the context verifies clients, but trusts no authority"
                           : NULL;
    uv_mutex_unlock(&tls->lock);
    return lack ? six_error_new(SIX_ESTATE, "serve", "TLS", lack) : NULL;
}
