/* What a handshake offers and accepts: a context's settings in OpenSSL's terms. */
#include "net/address.h"
#include "net/tls_private.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <unistd.h>

/* A request for a certificate has 16 bits for the size of its extensions, these names among them.
 */
enum { MAX_AUTHORITY_NAMES_SIZE = 60000 };

static const char usual_ciphers[] = "ECDHE+AESGCM:ECDHE+CHACHA20";
static const char suites[] =
    "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";

static bool present(SSL *ssl, const sx_identity *identity) {
    return SSL_use_cert_and_key(ssl, identity->leaf, identity->key, identity->intermediates, 0) ==
           1;
}

/* OpenSSL keeps the first of each type of key, and picks the type that the client supports. */
static bool present_matches(SSL *ssl, const six_tls *tls, const char *name, unsigned flags) {
    bool found = false;
    for (size_t i = 0; i < tls->identity_count; i++) {
        if (X509_check_host(tls->identities[i].leaf, name, 0, flags, NULL) == 1) {
            found |= present(ssl, &tls->identities[i]);
        }
    }
    return found;
}

static int choose_certificate(SSL *ssl, void *context) {
    (void)context;
    six_tls *tls = sx_tls_stream_of(ssl)->tls;
    const char *name = tls->is_client ? NULL : SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    SSL_certs_clear(ssl);
    ERR_set_mark();
    uv_mutex_lock(&tls->lock);
    bool found = name && tls->identity_count > 1 &&
                 (present_matches(ssl, tls, name, X509_CHECK_FLAG_NO_WILDCARDS) ||
                  present_matches(ssl, tls, name, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS));
    bool done = found || !tls->identity_count || present(ssl, tls->identities);
    uv_mutex_unlock(&tls->lock);
    ERR_pop_to_mark();
    return done;
}

/* Without this the name is not acknowledged, and a session does not keep it. */
static int accept_name(SSL *ssl, int *alert, void *context) { // NOLINT(*-non-const-parameter)
    (void)ssl, (void)alert, (void)context;
    return SSL_TLSEXT_ERR_OK;
}

/* Returns the entry of `list` that is the same as `entry`, or null. OpenSSL has checked the list.
 */
static const unsigned char *find_protocol(const unsigned char *list, size_t size,
                                          const unsigned char *entry) {
    for (size_t at = 0; at < size; at += list[at] + 1U) {
        if (list[at] == *entry && memcmp(list + at + 1, entry + 1, *entry) == 0) {
            return list + at;
        }
    }
    return NULL;
}

static int choose_protocol(SSL *ssl, const unsigned char **out, unsigned char *out_size,
                           const unsigned char *offered, unsigned offered_size, void *context) {
    (void)context;
    const sx_tls_stream *self = sx_tls_stream_of(ssl);
    six_tls *tls = self->tls;
    uv_mutex_lock(&tls->lock);
    const unsigned char *ours =
        (const unsigned char *)(tls->protocols ? tls->protocols : self->protocols.data);
    size_t size = tls->protocols ? strlen(tls->protocols) : self->protocols.size;
    const unsigned char *chosen = NULL;
    for (size_t at = 0; at < size && !chosen; at += ours[at] + 1U) {
        chosen = find_protocol(offered, offered_size, ours + at);
    }
    uv_mutex_unlock(&tls->lock);
    if (!chosen) {
        return size ? SSL_TLSEXT_ERR_ALERT_FATAL : SSL_TLSEXT_ERR_NOACK;
    }
    *out = chosen + 1;
    *out_size = *chosen;
    return SSL_TLSEXT_ERR_OK;
}

static struct sx_tls_session *place_of(six_tls *tls, const char *host) {
    size_t hash = 0;
    while (*host) {
        hash = hash * 31 + (unsigned char)*host++;
    }
    return &tls->sessions[hash % SX_TLS_SESSIONS];
}

static void vacate(struct sx_tls_session *place) {
    SSL_SESSION_free(place->session);
    free(place->host);
    *place = (struct sx_tls_session){0};
}

/* It keeps a copy, since OpenSSL spoils the session of a connection that is cut. */
static int keep_session(SSL *ssl, SSL_SESSION *session) {
    const sx_tls_stream *self = sx_tls_stream_of(ssl);
    six_tls *tls = self->tls;
    uv_mutex_lock(&tls->lock);
    if (SSL_get_SSL_CTX(ssl) == tls->compiled) {
        struct sx_tls_session *place = place_of(tls, self->host);
        vacate(place);
        place->host = strdup(self->host);
        /* An error left in the queue would pass for the connection's. */
        ERR_set_mark();
        place->session = place->host ? SSL_SESSION_dup(session) : NULL;
        ERR_pop_to_mark();
    }
    uv_mutex_unlock(&tls->lock);
    return 0;
}

void sx_tls_forget(six_tls *tls) {
    /* Freeing a context allocates, and so may leave an error in the queue. */
    ERR_set_mark();
    SSL_CTX_free(tls->compiled);
    ERR_pop_to_mark();
    tls->compiled = NULL;
    for (size_t i = 0; i < SX_TLS_SESSIONS; i++) {
        vacate(&tls->sessions[i]);
    }
}

/* An OpenSSL that is linked in knows only the folder of the distribution that built it. */
static const char *system_bundle(void) {
    static const char *const bundles[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Arch */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",
    };
    bool known = secure_getenv(X509_get_default_cert_file_env()) ||
                 secure_getenv(X509_get_default_cert_dir_env()) ||
                 access(X509_get_default_cert_file(), F_OK) == 0 ||
                 access(X509_get_default_cert_dir(), F_OK) == 0;
    for (size_t i = 0; !known && i < sizeof bundles / sizeof *bundles; i++) {
        if (access(bundles[i], R_OK) == 0) {
            return bundles[i];
        }
    }
    return NULL;
}

static bool trust_system(SSL_CTX *compiled) {
    /* sx_openssl_was_short is still to be asked. */
    int before = errno;
    const char *bundle = system_bundle();
    errno = before;
    return bundle ? SSL_CTX_load_verify_file(compiled, bundle)
                  : SSL_CTX_set_default_verify_paths(compiled);
}

/* With no names, a client is free to present any certificate. */
static bool can_name_authorities(const six_tls *tls) {
    size_t size = 0;
    for (int i = 0; i < sk_X509_num(tls->trusted); i++) {
        size +=
            2 + (size_t)i2d_X509_NAME(X509_get_subject_name(sk_X509_value(tls->trusted, i)), NULL);
    }
    return size <= MAX_AUTHORITY_NAMES_SIZE;
}

static bool set_trust(SSL_CTX *compiled, const six_tls *tls) {
    uint64_t verify = tls->numbers[SIX_TLS_VERIFY];
    if (verify == SIX_VERIFY_NONE) {
        return true;
    }
    int demand = verify == SIX_VERIFY_REQUIRED ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
    SSL_CTX_set_verify(compiled, SSL_VERIFY_PEER | demand, NULL);
    X509_STORE *store = SSL_CTX_get_cert_store(compiled);
    /* Any certificate that is trusted ends a chain, whether or not it is a root. */
    bool done = X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    bool names = !tls->is_client && can_name_authorities(tls);
    for (int i = 0; done && i < sk_X509_num(tls->trusted); i++) {
        X509 *authority = sk_X509_value(tls->trusted, i);
        done = X509_STORE_add_cert(store, authority) &&
               (!names || SSL_CTX_add_client_CA(compiled, authority));
    }
    /* Never for a server: it would let in the holder of any public certificate. */
    return done && (tls->trusted || !tls->is_client || trust_system(compiled));
}

static bool mix_in(EVP_MD_CTX *hash, const X509 *certificate) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    return X509_digest(certificate, EVP_sha256(), digest, NULL) &&
           EVP_DigestUpdate(hash, digest, sizeof digest);
}

/* Resuming skips both sides' certificates, so a ticket is good only where those, and what is asked
 * of clients, are the same. */
static bool set_scope_of_tickets(SSL_CTX *compiled, const six_tls *tls) {
    uint64_t head[] = {tls->numbers[SIX_TLS_VERIFY], tls->identity_count};
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    bool done =
        hash && EVP_DigestInit(hash, EVP_sha256()) && EVP_DigestUpdate(hash, head, sizeof head);
    for (size_t i = 0; done && i < tls->identity_count; i++) {
        done = mix_in(hash, tls->identities[i].leaf);
    }
    for (int i = 0; done && i < sk_X509_num(tls->trusted); i++) {
        done = mix_in(hash, sk_X509_value(tls->trusted, i));
    }
    unsigned char scope[SHA256_DIGEST_LENGTH];
    done = done && EVP_DigestFinal(hash, scope, NULL) &&
           SSL_CTX_set_session_id_context(compiled, scope, sizeof scope);
    EVP_MD_CTX_free(hash);
    return done;
}

static bool set_up_server(SSL_CTX *compiled, const six_tls *tls) {
    SSL_CTX_set_options(compiled, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    SSL_CTX_set_alpn_select_cb(compiled, choose_protocol, NULL);
    return SSL_CTX_set_tlsext_servername_callback(compiled, accept_name) &&
           sx_tickets_enable(compiled) && set_scope_of_tickets(compiled, tls);
}

static bool set_up_client(SSL_CTX *compiled, const six_tls *tls) {
    SSL_CTX_set_session_cache_mode(compiled, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(compiled, keep_session);
    /* This one call returns 0 for success. */
    return !tls->protocols ||
           SSL_CTX_set_alpn_protos(compiled, (const unsigned char *)tls->protocols,
                                   (unsigned)strlen(tls->protocols)) == 0;
}

static int version_of(uint64_t setting) { return setting == 12 ? TLS1_2_VERSION : TLS1_3_VERSION; }

static SSL_CTX *compile(const six_tls *tls) {
    SSL_CTX *compiled = SSL_CTX_new(tls->is_client ? TLS_client_method() : TLS_server_method());
    if (!compiled) {
        return NULL;
    }
    SSL_CTX_set_options(compiled, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
    SSL_CTX_set_mode(compiled, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_cert_cb(compiled, choose_certificate, NULL);
    if (SSL_CTX_set_min_proto_version(compiled, version_of(tls->numbers[SIX_TLS_MIN_VERSION])) &&
        SSL_CTX_set_max_proto_version(compiled, version_of(tls->numbers[SIX_TLS_MAX_VERSION])) &&
        SSL_CTX_set_cipher_list(compiled, tls->ciphers ? tls->ciphers : usual_ciphers) &&
        SSL_CTX_set_ciphersuites(compiled, suites) && set_trust(compiled, tls) &&
        (tls->is_client ? set_up_client : set_up_server)(compiled, tls)) {
        return compiled;
    }
    SSL_CTX_free(compiled);
    return NULL;
}

static bool aim_at(SSL *ssl, six_tls *tls, char *host) {
    struct sx_tls_session *place = place_of(tls, host);
    if (place->session && strcmp(place->host, host) == 0) {
        /* It gets a copy to spoil. Without one, the handshake is a full one. */
        SSL_SESSION *copy = SSL_SESSION_dup(place->session);
        SSL_set_session(ssl, copy);
        SSL_SESSION_free(copy);
        /* TLS 1.2 gives no new ticket for one that it accepts. */
        if (SSL_SESSION_get_protocol_version(place->session) == TLS1_3_VERSION) {
            vacate(place);
        }
    }
    SSL_set_connect_state(ssl);
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    X509_VERIFY_PARAM *expected = SSL_get0_param(ssl);
    sx_address address;
    if (sx_address_from_ip(&address, host, 0) == SIX_ENOTFOUND) {
        return SSL_set_tlsext_host_name(ssl, host) &&
               X509_VERIFY_PARAM_set1_host(expected, host, 0);
    }
    /* RFC 6066: an address is not sent as a name. A certificate has it without its zone. */
    return address.any.sa_family == AF_INET
               ? X509_VERIFY_PARAM_set1_ip(expected, (unsigned char *)&address.ip4.sin_addr,
                                           sizeof address.ip4.sin_addr)
               : X509_VERIFY_PARAM_set1_ip(expected, address.ip6.sin6_addr.s6_addr,
                                           sizeof address.ip6.sin6_addr);
}

six_status sx_tls_begin(sx_tls_stream *self, uint64_t *timeout) {
    six_tls *tls = self->tls;
    uv_mutex_lock(&tls->lock);
    sx_openssl_begin();
    if (!tls->compiled) {
        tls->compiled = compile(tls);
    }
    bool may_lack_parts = sx_openssl_was_short();
    SSL *ssl = self->ssl = tls->compiled ? SSL_new(tls->compiled) : NULL;
    if (may_lack_parts) {
        /* OpenSSL silently leaves out the ciphers and authorities that it has no memory for. */
        sx_tls_forget(tls);
    }
    bool done = ssl && SSL_set_app_data(ssl, self);
    if (done && tls->is_client) {
        done = aim_at(ssl, tls, self->host);
    } else if (done) {
        SSL_set_accept_state(ssl);
    }
    self->allows_truncation = tls->numbers[SIX_TLS_ALLOW_TRUNCATION] != 0;
    *timeout = tls->numbers[SIX_TLS_HANDSHAKE_TIMEOUT_NS];
    uv_mutex_unlock(&tls->lock);
    if (!done) {
        return sx_openssl_failure(SIX_ECRYPTO);
    }
    ERR_clear_error();
    return sx_tls_attach(self);
}
