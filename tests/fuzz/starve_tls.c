/* Running out of memory in TLS, where nearly all allocations are OpenSSL's.
 *
 * The key is Ed25519 and the streams are pairs in memory, so that each run makes the same
 * allocations, whatever its random numbers and its timing. */
#include "starving/starving.h"

/* A key, whose password is "word", and a certificate that is its own authority. */
static const char *certificate(void) {
    static char pem[4096];
    if (!*pem) {
        /* NOLINTNEXTLINE(bugprone-command-processor): the command is fixed. */
        FILE *output = popen("t=$(openssl req -x509 -newkey ed25519 -nodes -keyout - -set_serial 1 "
                             "-subj /CN=a.test -addext subjectAltName=DNS:a.test,IP:127.0.0.1 "
                             "2>/dev/null) && echo \"$t\" | openssl x509 && "
                             "echo \"$t\" | openssl pkcs8 -topk8 -iter 1 -passout pass:word",
                             "r");
        check(output && fread(pem, 1, sizeof pem - 1, output) && pclose(output) == 0);
    }
    return pem;
}

static void settings(void) {
    MAKE(six_tls, context, six_tls_new(SIX_TLS_SERVER, out));
    TRY(six_tls_set_text(context, SIX_TLS_CIPHERS, "ECDHE+AESGCM", held()));
    TRY(six_tls_add_certificate(context, certificate(), NULL, "word", held()));
}

/* They last from run to run, so that a failure which spoils them shows. */
static six_tls *serving;
static six_tls *calling;

static six_tls *new_context(int32_t side) {
    six_tls *tls;
    check_ok(six_tls_new(side, &tls));
    check_ok(six_tls_add_certificate(tls, certificate(), NULL, "word", NULL));
    check_ok(six_tls_set_text(tls, SIX_TLS_TRUST, certificate(), NULL));
    check_ok(six_tls_set_text(tls, SIX_TLS_PROTOCOLS, "echo", NULL));
    check_ok(six_tls_set(tls, SIX_TLS_VERIFY, SIX_VERIFY_REQUIRED));
    return tls;
}

static void make_contexts(void) {
    if (!serving) {
        bool was_starving = set_starving(false);
        serving = new_context(SIX_TLS_SERVER);
        calling = new_context(SIX_TLS_CLIENT);
        set_starving(was_starving);
    }
}

static six_status on_piped(uintptr_t user, const six_value *args, size_t count) {
    worked(args->kind == SIX_ERROR ? six_error_status(args->data) : SIX_OK);
    return SIX_OK;
}

static bool resumed;
static bool has_best_suite;

static six_buffer *fact_of(uintptr_t stream, int32_t fact) {
    six_buffer **answer = held();
    return worked(six_tls_info((six_stream *)stream, fact, answer)) ? *answer : NULL;
}

static six_status on_connect(uintptr_t stream, const six_value *args, size_t count) {
    six_buffer *answer = fact_of(stream, SIX_TLS_INFO_RESUMED);
    resumed = answer && six_buffer_size(answer);
    answer = fact_of(stream, SIX_TLS_INFO_CIPHER);
    has_best_suite =
        answer &&
        contains((six_slice){six_buffer_data(answer), six_buffer_size(answer)}, "AES_128");
    fact_of(stream, SIX_TLS_INFO_PEER_CERTIFICATE);
    answer = fact_of(stream, SIX_TLS_INFO_PEER_SUBJECT);
    if (answer) {
        note_bytes(six_buffer_data(answer), six_buffer_size(answer));
    }
    return SIX_OK;
}

enum { NEAR, FAR, SERVER, CLIENT, STREAMS };

static void echo_over(six_stream *streams[STREAMS], const char *host) {
    TRY(six_stream_pair(loop, &streams[NEAR], &streams[FAR]));
    TRY(six_tls_wrap(serving, streams[FAR], NULL, &streams[SERVER], NULL));
    six_stream *server = streams[SERVER];
    TRY(follow(server) ? six_pipe_new(server, server, 0, on_piped, 0, NULL, NULL) : SIX_ENOMEM);
    TRY(six_tls_wrap(calling, streams[NEAR], host, &streams[CLIENT], NULL));
    six_stream *client = streams[CLIENT];
    const bool *closed = follow_reading(client);
    TRY(closed ? six_on(client, "connect", on_connect, (uintptr_t)client) : SIX_ENOMEM);
    TRY(six_stream_write(client, sample, 20000));
    TRY(six_stream_end(client));
    RUN_UNTIL (*closed)
        ;
}

static void echo(const char *host) {
    six_stream *streams[STREAMS] = {0};
    echo_over(streams, host);
    for (int i = STREAMS; i--;) {
        if (streams[i]) {
            check_ok(six_object_close(streams[i]));
            six_object_release(streams[i]);
        }
    }
    settle();
}

/* A change drops OpenSSL's contexts and the sessions. The second connection resumes. */
static void connect_twice(uint64_t version, const char *host) {
    make_contexts();
    check_ok(six_tls_set(serving, SIX_TLS_MAX_VERSION, version));
    check_ok(six_tls_set(calling, SIX_TLS_MAX_VERSION, version));
    for (int done = 0; done < 2; done++) {
        echo(host);
        if (has_failed()) {
            recover();
            done = -1;
        }
    }
    check(resumed || has_starved());
    check_ok(six_tls_set(serving, SIX_TLS_MAX_VERSION, version));
    check_ok(six_tls_set(calling, SIX_TLS_MAX_VERSION, version));
}

static void tls_1_3(void) { connect_twice(13, "a.test"); }

static void tls_1_2(void) { connect_twice(12, "127.0.0.1"); }

/* An authority that is accepted while memory is short must be whole. */
static void authority(void) {
    make_contexts();
    TRY(six_tls_set_text(calling, SIX_TLS_TRUST, certificate(), held()));
    recover();
    echo("a.test");
}

/* OpenSSL makes a context without the suites that it has no memory for. */
static void suites(void) {
    make_contexts();
    check_ok(six_tls_set(serving, SIX_TLS_MAX_VERSION, 13));
    check_ok(six_tls_set(calling, SIX_TLS_MAX_VERSION, 13));
    set_starving(false);
    six_stream **far = held();
    check_ok(six_stream_pair(loop, held(), far));
    set_starving(true);
    TRY(six_tls_wrap(serving, *far, NULL, held(), NULL));
    recover();
    echo("a.test");
    check(has_best_suite);
}

static void first_stream(void) {
    make_contexts();
    echo("a.test");
}

#define ECHOED "CN=a.test sample:20000"

const scenario scenarios[] = {{"first_stream", first_stream, ECHOED, .is_first = true},
                              {"settings", settings, "", .sample = 100},
                              {"authority", authority, ECHOED, .sample = 100},
                              {"suites", suites, ECHOED, .sample = 100},
                              {"tls_1_3", tls_1_3, ECHOED " " ECHOED, .sample = 80},
                              {"tls_1_2", tls_1_2, ECHOED " " ECHOED, .sample = 80},
                              {0}};
