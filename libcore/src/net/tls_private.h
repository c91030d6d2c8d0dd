/* What the files of TLS share. */
#pragma once

#include "net/tls.h"
#include "ops/openssl.h"

#include <openssl/sha.h>
#include <openssl/ssl.h>

enum { SX_TLS_NUMBERS = SIX_TLS_ALLOW_TRUNCATION + 1, SX_TLS_SESSIONS = 64, SX_HOST_SIZE = 256 };

/* A certificate with its key, and where they came from. */
typedef struct {
    char *chain_source;
    char *key_source;
    char *password;
    X509 *leaf;
    STACK_OF(X509) * intermediates;
    EVP_PKEY *key;
} sx_identity;

struct six_tls {
    sx_object object;
    bool is_client;
    /* Held for the whole of a change, so that `lock` need not be while files are read. */
    uv_mutex_t changing;
    /* Guards all the rest. Whoever holds `changing` may read the settings without it. */
    uv_mutex_t lock;
    uint64_t numbers[SX_TLS_NUMBERS];
    char *ciphers;
    /* In ALPN's wire format. */
    char *protocols;
    char *trust_source;
    STACK_OF(X509) * trusted;
    sx_identity *identities;
    size_t identity_count;
    /* OpenSSL's form of the settings. A change drops it, and the next connection makes it anew. */
    SSL_CTX *compiled;
    /* A server's, outside a cluster. */
    sx_tickets tickets;
    /* A client's, by the hash of the host. */
    struct sx_tls_session {
        char *host;
        SSL_SESSION *session;
    } sessions[SX_TLS_SESSIONS];
};

typedef enum {
    SX_TLS_HANDSHAKE,
    SX_TLS_OPEN,
    /* Part of a ticket or a key update has been read. OpenSSL writes nothing until it has the rest,
     * so the stream reads that even while it is paused. */
    SX_TLS_AMID_MESSAGE,
    /* The peer's close_notify has been read. */
    SX_TLS_PEER_DONE,
    /* OpenSSL has failed, and the data that came before that is being delivered. */
    SX_TLS_FAILING,
    /* The stream is closing, and drops what still comes, so that the peer gets no reset. */
    SX_TLS_LINGERING
} sx_tls_phase;

typedef struct {
    six_stream stream;
    /* Null once it has closed. Until then it holds this one. */
    six_stream *inner;
    /* Null once this one is closing. */
    SSL *ssl;
    six_tls *tls;
    /* A client's. */
    char *host;
    /* A server's. */
    six_slice protocols;
    sx_tls_outcome outcome;
    /* The records that OpenSSL is reading now, and those that wait while the stream is paused. */
    six_slice offered;
    sx_bytes held;
    sx_task resume;
    sx_timer timer;
    uint8_t phase;
    /* The first byte of the queue is in a record already. See tls_send. */
    bool first_is_sealed;
    bool has_heard;
    bool has_delivered;
    bool has_alerted;
    bool allows_truncation;
} sx_tls_stream;

extern const sx_class sx_tls_class;

static inline sx_tls_stream *sx_tls_stream_of(const SSL *ssl) { return SSL_get_app_data(ssl); }

/* tls_pem.c. Each returns its failure, or null. */
six_error *sx_pem_certificates(const char *source, STACK_OF(X509) * *out);
six_error *sx_identity_load(sx_identity *out, const char *chain, const char *key,
                            const char *password);
void sx_identity_free(sx_identity *identity);
/* Returns OpenSSL's reason for its latest failure, as static text. */
const char *sx_tls_reason(void);
/* Whether that failure is this one. Each library numbers its reasons by itself. */
bool sx_tls_failed_for(int library, int reason);
/* As six_error_new, for calls of OpenSSL that failed. See sx_openssl_failure. */
six_error *sx_tls_error(six_status status, const char *operation, const char *subject,
                        const char *reason);

/* tls_handshake.c */
/* Gives a new stream its `ssl`, with the context's present settings. */
six_status sx_tls_begin(sx_tls_stream *self, uint64_t *timeout);
/* Drops all that was made from the old settings. The caller holds the lock. */
void sx_tls_forget(six_tls *tls);

/* tls_tickets.c */
bool sx_tickets_enable(SSL_CTX *compiled);

/* tls_records.c. Joins `ssl` to `offered` and to the inner stream's queue. */
six_status sx_tls_attach(sx_tls_stream *self);
