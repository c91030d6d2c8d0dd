/* TLS against a peer that is plain OpenSSL, whose records the test hands over when it likes. */
#include "support/scene.h"

#include <openssl/ssl.h>
#include <stdio.h>

/* A key and a certificate with a long subject, which is also its own authority. */
static char pem[8192];
static six_tls *tls;
static peer ours;
static six_stream *wire;
static SSL_CTX *their_context;
static SSL *theirs;
static int connects;

/* The ticket then takes several records. */
static int pad_ticket(SSL *ssl, void *context) {
    static const char padding[2000];
    return SSL_SESSION_set1_ticket_appdata(SSL_get_session(ssl), padding, sizeof padding);
}

#define UNIT "/OU=012345678901234567890123456789012345678901234567890123456789"
#define UNITS UNIT UNIT UNIT UNIT UNIT UNIT UNIT UNIT

static int make_certificate(void **state) {
    // NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c)
    FILE *output = popen("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                         "-subj " UNITS UNITS "/CN=a.test -keyout - -out - "
                         "-addext subjectAltName=DNS:a.test,IP:fe80::1 2>/dev/null",
                         "r");
    assert_true(output && fread(pem, 1, sizeof pem - 1, output) > 0 && pclose(output) == 0);
    BIO *text = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(text, NULL, NULL, NULL);
    X509 *certificate = PEM_read_bio_X509(text, NULL, NULL, NULL);
    their_context = SSL_CTX_new(TLS_method());
    assert_true(SSL_CTX_use_cert_and_key(their_context, certificate, key, NULL, 1));
    assert_true(SSL_CTX_set_session_ticket_cb(their_context, pad_ticket, NULL, NULL));
    assert_true(SSL_CTX_set_max_send_fragment(their_context, 512));
    assert_true(SSL_CTX_set_num_tickets(their_context, 1));
    X509_free(certificate);
    EVP_PKEY_free(key);
    BIO_free(text);
    return 0;
}

static int free_certificate(void **state) {
    SSL_CTX_free(their_context);
    return 0;
}

static six_status give_to_them(uintptr_t user, const six_value *args, size_t count) {
    assert_int_equal(BIO_write(SSL_get_rbio(theirs), args->data, (int)args->bits), args->bits);
    return SIX_OK;
}

/* Hands over up to that many of the records that they have made. */
static void hand_over(int records) {
    unsigned char record[1024];
    BIO *made = SSL_get_wbio(theirs);
    while (records-- && BIO_read(made, record, 5) == 5) {
        int size = record[3] << 8 | record[4];
        assert_true(size < 1000 && BIO_read(made, record + 5, size) == size);
        assert_ok(six_stream_write(wire, record, 5 + (size_t)size));
    }
    run_until_quiet();
}

enum { ALL = 1000 };

/* With a `host` ours is the client. What they make last in the handshake is not handed over. */
static void join(const char *host) {
    six_stream *plain;
    six_stream *stream;
    theirs = SSL_new(their_context);
    SSL_set_bio(theirs, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    (host ? SSL_set_accept_state : SSL_set_connect_state)(theirs);
    assert_ok(six_stream_pair(loop, &plain, &wire));
    assert_ok(six_on(wire, "data", give_to_them, 0));
    assert_ok(six_tls_wrap(tls, plain, host, &stream, NULL));
    six_object_release(plain);
    peer_watch(&ours, stream);
    connects = 0;
    assert_ok(six_on(stream, "connect", COUNTER(connects)));
    for (int flights = 0; SSL_do_handshake(theirs) != 1; flights++) {
        assert_ok(ours.error);
        assert_true(flights < 5);
        hand_over(ALL);
    }
}

static void join_as_client(const char *host, uint64_t version) {
    assert_ok(six_tls_new(SIX_TLS_CLIENT, &tls));
    assert_ok(six_tls_set_text(tls, SIX_TLS_TRUST, pem, NULL));
    assert_ok(six_tls_set(tls, SIX_TLS_MAX_VERSION, version));
    assert_ok(six_tls_set(tls, SIX_TLS_ALLOW_TRUNCATION, version == 13));
    join(host);
}

static void part(void) {
    assert_ok(six_object_close(wire));
    six_object_release(wire);
    peer_finish(&ours);
    SSL_free(theirs);
}

static void finish(void) {
    part();
    six_object_release(tls);
}

static void receive_part_of_a_ticket(void) {
    join_as_client("a.test", 13);
    peer_read(&ours);
    hand_over(1);
    assert_true(BIO_pending(SSL_get_wbio(theirs)) > 0);
}

static void send_pattern(int size) {
    char data[100];
    for (int i = 0; i < size; i++) {
        data[i] = pattern_at((size_t)i);
    }
    assert_int_equal(SSL_write(theirs, data, size), size);
}

static void a_write_waits_for_the_rest_of_a_ticket_even_while_paused(void **state) {
    for (int pauses = 0; pauses < 2; pauses++) {
        receive_part_of_a_ticket();
        assert_ok(pauses ? six_stream_pause(ours.stream) : SIX_OK);
        assert_ok(peer_write(&ours, 10));
        hand_over(1);
        assert_ok(ours.error);
        send_pattern(20);
        hand_over(ALL);
        assert_int_equal(SSL_read(theirs, (char[100]){0}, 100), 10);
        assert_int_equal(ours.received, pauses ? 0 : 20);
        assert_ok(six_stream_resume(ours.stream));
        RUN_UNTIL (ours.received == 20)
            ;
        finish();
    }
}

static void an_end_waits_for_the_rest_of_a_ticket(void **state) {
    receive_part_of_a_ticket();
    assert_ok(six_stream_end(ours.stream));
    run_until_quiet();
    hand_over(ALL);
    assert_int_equal(SSL_get_error(theirs, SSL_read(theirs, (char[1]){0}, 1)),
                     SSL_ERROR_ZERO_RETURN);
    assert_int_equal(ours.finishes, 1);
    finish();
}

static void a_write_does_not_wait_for_a_ticket_that_is_cut_off(void **state) {
    receive_part_of_a_ticket();
    assert_ok(peer_write(&ours, 10));
    assert_ok(six_stream_end(wire));
    run_until_quiet();
    assert_status(ours.error, SIX_ETRUNCATED);
    finish();
}

static six_status write_back(uintptr_t user, const six_value *args, size_t count) {
    assert_true(peer_write(&ours, 20000) >= 0);
    return SIX_OK;
}

static void data_that_comes_with_a_damaged_record_is_delivered_before_the_error(void **state) {
    join_as_client("a.test", 13);
    peer_read(&ours);
    assert_ok(six_on(ours.stream, "data", write_back, 0));
    send_pattern(20);
    static const char damaged[5 + 32] = {23, 3, 3, 0, 32};
    assert_int_equal(BIO_write(SSL_get_wbio(theirs), damaged, sizeof damaged), sizeof damaged);
    hand_over(ALL);
    assert_status(ours.error, SIX_EPROTO);
    assert_int_equal(ours.received, 20);
    finish();
}

static void a_session_of_tls_1_2_outlives_a_resumed_connection_that_is_cut(void **state) {
    join_as_client("a.test", 12);
    for (int i = 0; i < 3; i++) {
        hand_over(ALL);
        assert_int_equal(connects, 1);
        peer_read(&ours);
        assert_ok(six_stream_end(wire));
        RUN_UNTIL (ours.error)
            ;
        part();
        join("a.test");
        assert_true(SSL_session_reused(theirs));
    }
    finish();
}

static void an_address_with_a_zone_is_checked_as_an_address(void **state) {
    join_as_client("fe80::1%lo", 13);
    assert_int_equal(connects, 1);
    assert_null(SSL_get_servername(theirs, TLSEXT_NAMETYPE_host_name));
    finish();
}

static void a_server_names_its_authorities_only_if_they_fit_in_a_message(void **state) {
    static char many[64 * sizeof pem];
    for (int count = 2; count <= 64; count += 62) {
        char *end = many;
        for (int i = 0; i < count; i++) {
            end = stpcpy(end, pem);
        }
        assert_ok(six_tls_new(SIX_TLS_SERVER, &tls));
        assert_ok(six_tls_add_certificate(tls, pem, NULL, NULL, NULL));
        assert_ok(six_tls_set_text(tls, SIX_TLS_TRUST, many, NULL));
        assert_ok(six_tls_set(tls, SIX_TLS_VERIFY, SIX_VERIFY_REQUIRED));
        join(NULL);
        hand_over(ALL);
        assert_int_equal(connects, 1);
        assert_int_equal(sk_X509_NAME_num(SSL_get_client_CA_list(theirs)) > 0, count == 2);
        finish();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(a_write_waits_for_the_rest_of_a_ticket_even_while_paused),
        LOOP_TEST(an_end_waits_for_the_rest_of_a_ticket),
        LOOP_TEST(a_write_does_not_wait_for_a_ticket_that_is_cut_off),
        LOOP_TEST(data_that_comes_with_a_damaged_record_is_delivered_before_the_error),
        LOOP_TEST(a_session_of_tls_1_2_outlives_a_resumed_connection_that_is_cut),
        LOOP_TEST(an_address_with_a_zone_is_checked_as_an_address),
        LOOP_TEST(a_server_names_its_authorities_only_if_they_fit_in_a_message),
    };
    return cmocka_run_group_tests(tests, make_certificate, free_certificate);
}
