/* Session tickets, and the rotation of their keys. */
#include "net/tls_private.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/rand.h>

typedef struct {
    unsigned char name[16];
    unsigned char cipher[16];
    unsigned char mac[32];
} ticket_keys;

_Static_assert(sizeof(ticket_keys) == SHA512_DIGEST_LENGTH, "the keys are one digest");

/* What OpenSSL takes the answer of a ticket's callback to mean. */
enum { FAILED = -1, UNKNOWN = 0, GOOD = 1, GOOD_BUT_RENEW = 2 };

six_status sx_tickets_init(sx_tickets *tickets) {
    tickets->period = six_now() / SX_TICKET_PERIOD;
    int result = uv_random(NULL, NULL, tickets->secret, sizeof tickets->secret, 0, NULL);
    return result < 0 ? six_status_from_errno(-result) : SIX_OK;
}

/* The next secret comes from SHA-256 and the keys from SHA-512, so neither tells of the other. */
static bool advance(sx_tickets *tickets) {
    if (!SHA256(tickets->secret, sizeof tickets->secret, tickets->secret)) {
        ERR_clear_error();
        return false;
    }
    tickets->period++;
    return true;
}

static bool derive(const sx_tickets *tickets, ticket_keys *keys) {
    return SHA512(tickets->secret, sizeof tickets->secret, (unsigned char *)keys) != NULL;
}

bool sx_tickets_rotate(sx_tickets *tickets) {
    uint64_t period = six_now() / SX_TICKET_PERIOD;
    while (tickets->period < period) {
        if (!advance(tickets)) {
            return false;
        }
    }
    return true;
}

/* In a cluster's worker the secret is the primary's. */
static bool present_keys(const sx_tls_stream *self, ticket_keys *previous, ticket_keys *current) {
    sx_tickets *shared = sx_loop_of(self)->parts[SX_PART_TICKETS];
    sx_tickets *tickets = shared ? shared : &self->tls->tickets;
    uv_mutex_lock(&self->tls->lock);
    bool rotated = sx_tickets_rotate(tickets);
    sx_tickets copy = *tickets;
    uv_mutex_unlock(&self->tls->lock);
    bool done = rotated && derive(&copy, previous) && advance(&copy) && derive(&copy, current);
    OPENSSL_cleanse(&copy, sizeof copy);
    return done;
}

static bool start(ticket_keys *keys, const unsigned char *iv, EVP_CIPHER_CTX *cipher,
                  EVP_MAC_CTX *mac, int sealing) {
    char digest[] = "SHA256";
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_KEY, keys->mac, sizeof keys->mac),
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
        OSSL_PARAM_construct_end()};
    return EVP_MAC_CTX_set_params(mac, parameters) &&
           EVP_CipherInit_ex(cipher, EVP_aes_128_cbc(), NULL, keys->cipher, iv, sealing);
}

static int choose_keys(SSL *ssl, unsigned char *name, unsigned char *iv, EVP_CIPHER_CTX *cipher,
                       EVP_MAC_CTX *mac, int sealing) {
    ticket_keys keys[2];
    ticket_keys *previous = &keys[0];
    ticket_keys *current = &keys[1];
    int answer = UNKNOWN;
    if (!present_keys(sx_tls_stream_of(ssl), previous, current)) {
        answer = FAILED;
    } else if (sealing) {
        memcpy(name, current->name, sizeof current->name);
        answer = RAND_bytes(iv, EVP_MAX_IV_LENGTH) > 0 && start(current, iv, cipher, mac, 1)
                     ? GOOD
                     : FAILED;
    } else if (memcmp(name, current->name, sizeof current->name) == 0) {
        /* A client of TLS 1.3 uses each ticket once. */
        int good = SSL_version(ssl) == TLS1_3_VERSION ? GOOD_BUT_RENEW : GOOD;
        answer = start(current, iv, cipher, mac, 0) ? good : FAILED;
    } else if (memcmp(name, previous->name, sizeof previous->name) == 0) {
        answer = start(previous, iv, cipher, mac, 0) ? GOOD_BUT_RENEW : FAILED;
    }
    OPENSSL_cleanse(keys, sizeof keys);
    return answer;
}

/* Renewed tickets would otherwise carry a client on past the end of its certificate. */
static SSL_TICKET_RETURN judge(SSL *ssl, SSL_SESSION *session, const unsigned char *name,
                               size_t name_size, SSL_TICKET_STATUS status, void *context) {
    (void)ssl, (void)name, (void)name_size, (void)context;
    if (status != SSL_TICKET_SUCCESS && status != SSL_TICKET_SUCCESS_RENEW) {
        return SSL_TICKET_RETURN_IGNORE_RENEW;
    }
    const X509 *peer = SSL_SESSION_get0_peer(session);
    if (peer && ASN1_TIME_cmp_time_t(X509_get0_notAfter(peer), time(NULL)) <= 0) {
        return SSL_TICKET_RETURN_IGNORE_RENEW;
    }
    return status == SSL_TICKET_SUCCESS ? SSL_TICKET_RETURN_USE : SSL_TICKET_RETURN_USE_RENEW;
}

bool sx_tickets_enable(SSL_CTX *compiled) {
    SSL_CTX_set_session_cache_mode(compiled, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_timeout(compiled, (long)(SX_TICKET_PERIOD / SX_SECOND));
    return SSL_CTX_set_num_tickets(compiled, 1) &&
           SSL_CTX_set_tlsext_ticket_key_evp_cb(compiled, choose_keys) &&
           SSL_CTX_set_session_ticket_cb(compiled, NULL, judge, NULL);
}
