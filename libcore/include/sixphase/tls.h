/* TLS 1.2 and 1.3 over any stream, for servers and clients. */
#ifndef SIXPHASE_TLS_H
#define SIXPHASE_TLS_H

#include <sixphase/http.h>

SIX_BEGIN

/**
 * The certificates and settings of one side. It needs no loop, and any thread may use or change it
 * at any time: a change reaches the handshakes that begin after it.
 *
 * Where a function takes `error`, that may be null; otherwise a failure sets it, with the file's
 * name and the reason, and the caller releases it. A call that fails changes nothing.
 */
typedef struct six_tls six_tls;

/** The side that a context takes. */
enum { SIX_TLS_SERVER = 0, SIX_TLS_CLIENT = 1 };

/** Values of SIX_TLS_VERIFY. For a client, "optional" is "required". */
enum { SIX_VERIFY_NONE = 0, SIX_VERIFY_OPTIONAL = 1, SIX_VERIFY_REQUIRED = 2 };

/** Settings for six_tls_set. */
enum {
    /** What is asked of the peer's certificate: a client requires one, and a server does not. */
    SIX_TLS_VERIFY = 1,
    /** The oldest version, 12 or 13: 12. */
    SIX_TLS_MIN_VERSION = 2,
    /** The newest version, 12 or 13: 13. */
    SIX_TLS_MAX_VERSION = 3,
    /** Time for a handshake, with a client's time to connect, or 0 for no limit: 60 s. */
    SIX_TLS_HANDSHAKE_TIMEOUT_NS = 4,
    /** Whether a peer may close without close_notify, and have that pass for "end": 0. */
    SIX_TLS_ALLOW_TRUNCATION = 5
};

/** Settings for six_tls_set_text. */
enum {
    /** The authorities to trust, as PEM. Without it a client trusts the system's. */
    SIX_TLS_TRUST = 6,
    /** ALPN names, the preferred first, between commas. An HTTP server has its own by default. */
    SIX_TLS_PROTOCOLS = 7,
    /** The suites of TLS 1.2 in OpenSSL's notation: "ECDHE+AESGCM:ECDHE+CHACHA20". */
    SIX_TLS_CIPHERS = 8
};

/** Makes a context. Release it with six_object_release. */
SIX_API six_status six_tls_new(int32_t side, six_tls **out);

/** Changes a setting. Errors: SIX_ERANGE, also for a minimum version above the maximum. */
SIX_API six_status six_tls_set(six_tls *tls, int32_t setting, uint64_t value);

/**
 * Changes a setting; null restores its default.
 *
 * PEM, here and below, is given as the path of a file of at most 16 MiB, which is read before the
 * call returns, or as the text itself, which is known by its "-----BEGIN".
 *
 * Errors: those of reading a file, SIX_ECORRUPT if it holds no certificate.
 */
SIX_API six_status six_tls_set_text(six_tls *tls, int32_t setting, const char *value,
                                    six_error **error);

/**
 * Adds a certificate, followed by its intermediates, and its key, both as PEM.
 *
 * With a null `key`, that is in `chain` too. `password` is null unless the key is encrypted.
 * A server presents the certificate that fits the name asked for (SNI), an exact name before a
 * wildcard, and otherwise the first. A client presents the first.
 *
 * Errors: those of reading a file, SIX_ECORRUPT, SIX_EAUTH for a wrong or missing password,
 * SIX_ECRYPTO for a key that is too weak or not the certificate's, SIX_ELIMIT past 1,024.
 */
SIX_API six_status six_tls_add_certificate(six_tls *tls, const char *chain, const char *key,
                                           const char *password, six_error **error);

/** Reads all files again. If one is wrong, all the old ones stay in use. Errors: as above. */
SIX_API six_status six_tls_reload(six_tls *tls, six_error **error);

/**
 * Has a server speak TLS on the connections that it gets from now on. It retains `tls`.
 *
 * It emits "connection" only after the handshake, and "handshakeError" (error) for one that fails
 * after the client has sent something. Requests to an HTTP server have the scheme "https".
 *
 * Thread: the loop's. Errors: SIX_EINVAL for a client's context; SIX_ESTATE for one with no
 * certificate, or that verifies clients without SIX_TLS_TRUST.
 */
SIX_API six_status six_server_use_tls(six_server *server, six_tls *tls, six_error **error);

/**
 * Starts TLS over a stream, which may still be connecting, and which belongs to the new one from
 * then on: closing either closes both.
 *
 * A client gives the `host`, a name or an IP address, that the certificate must be for. A server
 * gives null. The new stream emits "connect" after the handshake, and queues writes until then.
 * It fails with SIX_EAUTH for a certificate that it rejects, SIX_EPROTO, SIX_ETIMEDOUT, or
 * SIX_ETRUNCATED if the peer closes without close_notify. six_stream_end sends close_notify.
 *
 * Thread: the loop's. Errors: SIX_EBUSY if the stream is piped or served by a protocol,
 * SIX_ESTATE if a side of it has ended, or as six_server_use_tls.
 */
SIX_API six_status six_tls_wrap(six_tls *tls, six_stream *stream, const char *host,
                                six_stream **out, six_error **error);

/** What six_tls_info tells. Each is text, and empty if there is none. */
enum {
    /** "TLSv1.2" or "TLSv1.3". */
    SIX_TLS_INFO_VERSION = 0,
    /** The suite's standard name, such as "TLS_AES_128_GCM_SHA256". */
    SIX_TLS_INFO_CIPHER = 1,
    /** The name that ALPN chose. */
    SIX_TLS_INFO_PROTOCOL = 2,
    /** The name that the client asked for. */
    SIX_TLS_INFO_SERVER_NAME = 3,
    /** The subject of the peer's certificate, as in RFC 2253. */
    SIX_TLS_INFO_PEER_SUBJECT = 4,
    /** The peer's certificate, as PEM. */
    SIX_TLS_INFO_PEER_CERTIFICATE = 5,
    /** "yes" if the session was resumed. */
    SIX_TLS_INFO_RESUMED = 6
};

/**
 * Gives one fact about a stream's handshake, in a buffer that the caller releases.
 *
 * Thread: the loop's. Errors: SIX_ENOTSUP without TLS, SIX_ENOTCONN before "connect".
 */
SIX_API six_status six_tls_info(six_stream *stream, int32_t fact, six_buffer **out);

/** Likewise for an exchange's connection. Errors also: those of six_http_address. */
SIX_API six_status six_http_tls_info(six_server *server, six_exchange exchange, int32_t fact,
                                     six_buffer **out);

SIX_END

#endif
