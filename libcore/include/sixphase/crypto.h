/* Hashes, key derivation, random bytes and authenticated encryption. */
#ifndef SIXPHASE_CRYPTO_H
#define SIXPHASE_CRYPTO_H

#include <sixphase/pool.h>

SIX_BEGIN

/* A function with a `done` starts a job, as six_job describes, whose result is bytes. An unknown
 * algorithm completes with SIX_ENOTSUP, and a bad parameter with SIX_EINVAL and the reason.
 *
 * A hash algorithm is any of OpenSSL's with a fixed size, in any case and with "-" or "_":
 * "sha256", "sha512", "sha3-256", "blake2b", "sha1", "md5". Copies of keys and passwords are wiped.
 * HMAC, HKDF and scrypt return SIX_EINVAL for a key, a password or a salt of 2 GiB or more.
 */

/** A size that holds any digest. */
enum { SIX_DIGEST_SIZE = 64 };

/** Hashes `data`. */
SIX_API six_status six_crypto_hash(six_loop *loop, const char *algorithm, const void *data,
                                   size_t size, bool lent, six_callback done, uintptr_t user,
                                   six_release release, six_job *out);

/** Computes the HMAC of `data`. */
SIX_API six_status six_crypto_hmac(six_loop *loop, const char *algorithm, const void *key,
                                   size_t key_size, const void *data, size_t size, bool lent,
                                   six_callback done, uintptr_t user, six_release release,
                                   six_job *out);

/**
 * A hash or an HMAC that is fed piece by piece, on the calling thread.
 *
 * Thread: any. Calls from several threads take turns.
 */
typedef struct six_hash six_hash;

/** Starts a hash. Errors: SIX_ENOTSUP. */
SIX_API six_status six_hash_new(const char *algorithm, six_hash **out);

/** Starts an HMAC. Errors: SIX_ENOTSUP. */
SIX_API six_status six_hmac_new(const char *algorithm, const void *key, size_t key_size,
                                six_hash **out);

/** Adds bytes. */
SIX_API six_status six_hash_update(six_hash *hash, const void *data, size_t size);

/** Gives the digest of all bytes so far, in a buffer that the caller releases. More may follow. */
SIX_API six_status six_hash_digest(six_hash *hash, six_buffer **out);

/** Derives `length` bytes, from 1 to 1 MiB, with PBKDF2 (RFC 8018). */
SIX_API six_status six_crypto_pbkdf2(six_loop *loop, const char *algorithm, const void *password,
                                     size_t password_size, const void *salt, size_t salt_size,
                                     uint64_t iterations, uint64_t length, six_callback done,
                                     uintptr_t user, six_release release, six_job *out);

/**
 * Derives `length` bytes, from 1 to 1 MiB, with scrypt (RFC 7914). It cannot stop once started.
 *
 * `cost` is a power of two. It takes 128 * `block_size` * (`cost` + `parallelism` + 2) bytes, and
 * completes with SIX_ELIMIT if that is more than `max_memory`.
 */
SIX_API six_status six_crypto_scrypt(six_loop *loop, const void *password, size_t password_size,
                                     const void *salt, size_t salt_size, uint64_t cost,
                                     uint32_t block_size, uint32_t parallelism, uint64_t max_memory,
                                     uint64_t length, six_callback done, uintptr_t user,
                                     six_release release, six_job *out);

/** Derives `length` bytes, at most 255 digests, with HKDF (RFC 5869). `info` is at most 1 KiB. */
SIX_API six_status six_crypto_hkdf(six_loop *loop, const char *algorithm, const void *key,
                                   size_t key_size, const void *salt, size_t salt_size,
                                   const void *info, size_t info_size, uint64_t length,
                                   six_callback done, uintptr_t user, six_release release,
                                   six_job *out);

/** Makes `length` bytes, at most 1 GiB, that are random enough for keys. */
SIX_API six_status six_crypto_random_bytes(six_loop *loop, uint64_t length, six_callback done,
                                           uintptr_t user, six_release release, six_job *out);

/**
 * Encrypts `data`, and authenticates it with `associated`. Result: the ciphertext and a 16-byte
 * tag.
 *
 * The ciphers are "aes-128-gcm", "aes-192-gcm", "aes-256-gcm" and "chacha20-poly1305". The nonce is
 * 12 bytes (for AES, 8 to 128), and must never be used twice with one key.
 */
SIX_API six_status six_crypto_encrypt(six_loop *loop, const char *cipher, const void *key,
                                      size_t key_size, const void *nonce, size_t nonce_size,
                                      const void *associated, size_t associated_size,
                                      const void *data, size_t size, bool lent, six_callback done,
                                      uintptr_t user, six_release release, six_job *out);

/** Undoes six_crypto_encrypt. If anything differs, it completes with SIX_EAUTH and no bytes. */
SIX_API six_status six_crypto_decrypt(six_loop *loop, const char *cipher, const void *key,
                                      size_t key_size, const void *nonce, size_t nonce_size,
                                      const void *associated, size_t associated_size,
                                      const void *data, size_t size, bool lent, six_callback done,
                                      uintptr_t user, six_release release, six_job *out);

/** Returns 1 if both are the same bytes, else 0, in a time that tells only sizes. Thread: any. */
SIX_API int32_t six_crypto_constant_time_equal(const void *data, size_t size, const void *other,
                                               size_t other_size);

SIX_END

#endif
