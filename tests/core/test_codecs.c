/* Cryptography and compression. */
#include "support/jobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT(literal) literal, sizeof(literal) - 1

static const char *hex(const void *data, size_t size) {
    static char text[256];
    for (size_t i = 0; i < size; i++) {
        (void)snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)data)[i]);
    }
    return text;
}

#define assert_hex(call, expected) \
    assert_job(call, SIX_OK); \
    assert_string_equal(hex(outcome.data, outcome.size), expected)

static void published_vectors_hold(void **state) {
    /* FIPS 180, RFC 2202, RFC 6070, RFC 7914 and RFC 5869. */
    assert_hex(six_crypto_hash(loop, "SHA1", TEXT("abc"), false, KEEP),
               "a9993e364706816aba3e25717850c26c9cd0d89d");
    assert_hex(six_crypto_hmac(loop, "md5", TEXT("Jefe"), TEXT("what do ya want for nothing?"),
                               true, KEEP),
               "750c783e6ab0b503eaa86e310a5db738");
    assert_hex(six_crypto_pbkdf2(loop, "sha1", TEXT("password"), TEXT("salt"), 4096, 20, KEEP),
               "4b007901b765489abead49d926f721d065a429c1");
    assert_hex(six_crypto_scrypt(loop, NULL, 0, NULL, 0, 16, 1, 1, 128 * 19, 16, KEEP),
               "77d6576238657b203b19ca42c18a0497");
    char key[22];
    memset(key, 0x0b, sizeof key);
    assert_hex(six_crypto_hkdf(loop, "sha256", key, sizeof key, NULL, 0, NULL, 0, 16, KEEP),
               "8da4e775a563c18f715f802a063c5a31");
}

static void bad_parameters_are_named(void **state) {
    assert_job(six_crypto_hash(loop, "sha257", NULL, 0, false, KEEP), SIX_ENOTSUP);
    assert_string_equal(outcome.message, "cannot hash with sha257: no such algorithm");
    assert_job(six_crypto_pbkdf2(loop, "sha1", NULL, 0, NULL, 0, 0, 20, KEEP), SIX_EINVAL);
    assert_job(six_crypto_scrypt(loop, NULL, 0, NULL, 0, 16, 0, 1, 9999, 16, KEEP), SIX_EINVAL);
    assert_job(six_crypto_scrypt(loop, NULL, 0, NULL, 0, 16, 1, 1, 2000, 16, KEEP), SIX_ELIMIT);
    assert_job(six_crypto_random_bytes(loop, UINT64_MAX, KEEP), SIX_EINVAL);
    assert_status(six_crypto_hash(loop, "sha1", NULL, 1, false, KEEP), SIX_EINVAL);
    assert_status(six_zlib_compress(loop, SIX_ZLIB_RAW, 10, NULL, 0, false, KEEP), SIX_ERANGE);
    assert_status(six_zlib_decompress(loop, 3, 0, NULL, 0, false, KEEP), SIX_EINVAL);
}

static void sizes_that_openssl_would_cut_short_are_refused(void **state) {
    /* As an int it is 3. Nothing may read so far. */
    size_t size = ((size_t)1 << 32) + 3;
    six_hash *hash;
    assert_status(six_hmac_new("sha256", "key", size, &hash), SIX_EINVAL);
    assert_status(six_crypto_hmac(loop, "sha256", "key", size, NULL, 0, false, KEEP), SIX_EINVAL);
    assert_status(six_crypto_hkdf(loop, "sha256", "k", 1, "s", size, NULL, 0, 1, KEEP), SIX_EINVAL);
    assert_status(six_crypto_scrypt(loop, "p", size, "s", 1, 2, 1, 1, 9999, 1, KEEP), SIX_EINVAL);
    assert_status(six_crypto_scrypt(loop, "p", 1, "s", size, 2, 1, 1, 9999, 1, KEEP), SIX_EINVAL);
    assert_job(six_crypto_scrypt(loop, "p", 1, "s", 1, 2, 1, 1 << 24, UINT64_MAX, 1, KEEP),
               SIX_EINVAL);
}

static void pieces_hash_as_the_whole_does(void **state) {
    enum { SIZE = 2500000 };
    char *bytes = sample_bytes(SIZE, 1);
    six_hash *hash;
    six_buffer *digest;
    assert_ok(six_hmac_new("sha256", NULL, 0, &hash));
    for (size_t done = 0; done < SIZE; done += SIZE / 5) {
        assert_ok(six_hash_digest(hash, &digest));
        six_object_release(digest);
        assert_ok(six_hash_update(hash, bytes + done, SIZE / 5));
    }
    assert_ok(six_hash_digest(hash, &digest));
    assert_job(six_crypto_hmac(loop, "sha256", NULL, 0, bytes, SIZE, true, KEEP), SIX_OK);
    assert_int_equal(
        six_crypto_constant_time_equal(outcome.data, outcome.size, six_buffer_data(digest), 32), 1);
    six_object_release(digest);
    six_object_release(hash);
    free(bytes);
}

static void any_changed_byte_fails_authentication(void **state) {
    const char *ciphers[] = {"aes-256-gcm", "chacha20-poly1305"};
    for (size_t i = 0; i < COUNT(ciphers); i++) {
        /* The key, the nonce, the associated data and the sealed text, one after the other. */
        char all[32 + 12 + 3 + 21] = "";
        assert_job(six_crypto_encrypt(loop, ciphers[i], all, 32, all, 12, all, 3, TEXT("hello"),
                                      false, KEEP),
                   SIX_OK);
        memcpy(all + 47, outcome.data, 21);
        for (size_t flip = 0; flip <= sizeof all; flip++) {
            char copy[sizeof all + 1] = "";
            memcpy(copy, all, sizeof all);
            copy[flip] ^= 1;
            assert_job(six_crypto_decrypt(loop, ciphers[i], copy, 32, copy + 32, 12, copy + 44, 3,
                                          copy + 47, 21, false, KEEP),
                       flip < sizeof all ? SIX_EAUTH : SIX_OK);
        }
        assert_string_equal(outcome.data, "hello");
    }
}

static char *take_result(size_t *size) {
    char *data = outcome.data;
    outcome.data = NULL;
    *size = outcome.size;
    return data;
}

/* Writes `data` in seeded pieces, with flushes between, and reads what comes out. */
static six_status pass_through(six_stream *stream, const char *data, size_t size, uint64_t seed) {
    for (size_t done = 0; done < size;) {
        size_t piece = 1 + next_random(&seed) % (size - done);
        assert_true(six_stream_write(stream, data + done, piece) >= 0);
        done += piece;
        six_zlib_flush(stream);
    }
    assert_ok(six_stream_end(stream));
    return read_to_close(stream);
}

static void streams_and_single_calls_undo_each_other(void **state) {
    const size_t sizes[] = {0, 1, 300, 513, 40000, 262144, 1200000};
    for (size_t i = 0; i < 3 * COUNT(sizes); i++) {
        int32_t format = (int32_t)(i % 3);
        size_t size = sizes[i / 3];
        size_t packed_size;
        char *bytes = sample_bytes(size, i);
        six_stream *stream;
        assert_job(six_zlib_compress(loop, format, (int32_t)(i % 2), bytes, size, true, KEEP),
                   SIX_OK);
        char *packed = take_result(&packed_size);
        assert_ok(six_zlib_decompress_stream(loop, format, size, &stream));
        assert_ok(pass_through(stream, packed, packed_size, i));
        assert_int_equal(six_crypto_constant_time_equal(outcome.data, outcome.size, bytes, size),
                         1);
        free(packed);
        assert_ok(six_zlib_compress_stream(loop, format, 1, &stream));
        assert_ok(pass_through(stream, bytes, size, i));
        assert_job(six_zlib_decompress(loop, format, size, outcome.data, outcome.size, false, KEEP),
                   SIX_OK);
        assert_int_equal(six_crypto_constant_time_equal(outcome.data, outcome.size, bytes, size),
                         1);
        free(bytes);
    }
}

static void assert_refused(int32_t format, const char *data, size_t size, uint64_t limit,
                           six_status expected) {
    six_stream *stream;
    assert_job(six_zlib_decompress(loop, format, limit, data, size, false, KEEP), expected);
    assert_ok(six_zlib_decompress_stream(loop, format, limit, &stream));
    assert_status(pass_through(stream, data, size, size), expected);
}

static void damaged_data_is_an_error(void **state) {
    for (int32_t format = 0; format < 3; format++) {
        size_t size;
        assert_job(six_zlib_compress(loop, format, -1, TEXT("hello hello"), false, KEEP), SIX_OK);
        char *packed = take_result(&size);
        for (size_t cut = 0; cut < size; cut++) {
            assert_refused(format, packed, cut, 100, SIX_ETRUNCATED);
        }
        assert_refused(format, packed, size, 10, SIX_ELIMIT);
        packed[size] = 'x';
        assert_refused(format, packed, size + 1, 100, SIX_ECORRUPT);
        packed[format == SIX_ZLIB_RAW ? 0 : size - 1] ^= 4;
        assert_refused(format, packed, size, 100, SIX_ECORRUPT);
        free(packed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(published_vectors_hold),
        LOOP_TEST(bad_parameters_are_named),
        LOOP_TEST(sizes_that_openssl_would_cut_short_are_refused),
        LOOP_TEST(pieces_hash_as_the_whole_does),
        LOOP_TEST(any_changed_byte_fails_authentication),
        LOOP_TEST(streams_and_single_calls_undo_each_other),
        LOOP_TEST(damaged_data_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
