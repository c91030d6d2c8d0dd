/* What a handshake settled. */
#include "net/tls_private.h"

#include <openssl/pem.h>

static six_slice protocol_of(const SSL *ssl) {
    const unsigned char *name;
    unsigned size;
    SSL_get0_alpn_selected(ssl, &name, &size);
    return (six_slice){size ? (const char *)name : "", size};
}

bool sx_tls_chose(six_stream *stream, six_slice protocol) {
    if (!sx_is_tls(stream) || !sx_is_open(stream)) {
        return false;
    }
    six_slice chosen = protocol_of(((sx_tls_stream *)stream)->ssl);
    return chosen.size == protocol.size && memcmp(chosen.data, protocol.data, chosen.size) == 0;
}

static six_status give(const char *text, six_buffer **out) {
    return six_buffer_new(text, text ? strlen(text) : 0, out);
}

static six_status describe(const X509 *peer, int32_t fact, six_buffer **out) {
    if (!peer) {
        return give(NULL, out);
    }
    BIO *text = BIO_new(BIO_s_mem());
    bool done = text && (fact == SIX_TLS_INFO_PEER_CERTIFICATE
                             ? PEM_write_bio_X509(text, peer)
                             : X509_NAME_print_ex(text, X509_get_subject_name(peer), 0,
                                                  XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB) >= 0);
    char *data = NULL;
    long size = done ? BIO_get_mem_data(text, &data) : 0;
    six_status status =
        done ? six_buffer_new(data, (size_t)size, out) : sx_openssl_failure(SIX_ENOMEM);
    BIO_free(text);
    return status;
}

six_status six_tls_info(six_stream *stream, int32_t fact, six_buffer **out) {
    SX_ENTER(stream, &sx_stream_class);
    if (!out || fact < SIX_TLS_INFO_VERSION || fact > SIX_TLS_INFO_RESUMED) {
        return SIX_EINVAL;
    }
    if (!sx_is_tls(stream)) {
        return SIX_ENOTSUP;
    }
    const sx_tls_stream *self = (sx_tls_stream *)stream;
    const SSL *ssl = self->ssl;
    if (self->phase == SX_TLS_HANDSHAKE) {
        return SIX_ENOTCONN;
    }
    switch (fact) {
    case SIX_TLS_INFO_VERSION:
        return give(SSL_get_version(ssl), out);
    case SIX_TLS_INFO_CIPHER:
        return give(SSL_CIPHER_standard_name(SSL_get_current_cipher(ssl)), out);
    case SIX_TLS_INFO_PROTOCOL:
        return six_buffer_new(protocol_of(ssl).data, protocol_of(ssl).size, out);
    case SIX_TLS_INFO_SERVER_NAME:
        return give(SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name), out);
    case SIX_TLS_INFO_RESUMED:
        return give(SSL_session_reused(ssl) ? "yes" : NULL, out);
    default:
        return describe(SSL_get0_peer_certificate(ssl), fact, out);
    }
}
