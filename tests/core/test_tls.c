/* TLS streams: flow, ending, closing at any moment, tickets, and a context that threads share. */
#include "support/scene.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* One text with a key and a certificate, which is also its own authority. */
static char pem[4096];
static six_tls *serving;
static six_tls *calling;
static peer a;
static peer b;
static int connects;
static _Atomic time_t hours_skipped;

/* It stands in for the C library's, so that a test can skip ahead. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (result == 0 && (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE)) {
        time->tv_sec += hours_skipped * 3600;
    }
    return result;
}

static int make_contexts(void **state) {
    // NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c)
    FILE *output = popen("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                         "-subj /CN=a.test -keyout - -out - 2>/dev/null",
                         "r");
    assert_true(output && fread(pem, 1, sizeof pem - 1, output) > 0 && pclose(output) == 0);
    assert_ok(six_tls_new(SIX_TLS_SERVER, &serving));
    assert_ok(six_tls_new(SIX_TLS_CLIENT, &calling));
    assert_ok(six_tls_add_certificate(serving, pem, NULL, NULL, NULL));
    assert_ok(six_tls_set_text(calling, SIX_TLS_TRUST, pem, NULL));
    return 0;
}

static int free_contexts(void **state) {
    six_object_release(serving);
    six_object_release(calling);
    return 0;
}

static void secure(peer *self, six_tls *tls, const char *host) {
    six_stream *plain = self->stream;
    six_stream *stream;
    static const char *const events[] = {"end", "drain", "finish", "close", "error"};
    for (size_t i = 0; i < COUNT(events); i++) {
        assert_true(six_emitter_remove_all(plain, events[i]) >= 0);
    }
    assert_ok(six_tls_wrap(tls, plain, host, &stream, NULL));
    six_object_release(plain);
    peer_watch(self, stream);
    assert_ok(six_on(stream, "connect", count_call, USER(&connects)));
}

/* `a` is the client. */
static void begin(link_kind kind) {
    connects = 0;
    link_peers(kind, &a, &b);
    secure(&a, calling, "a.test");
    secure(&b, serving, NULL);
}

static void join(link_kind kind) {
    begin(kind);
    RUN_UNTIL (connects == 2)
        ;
}

static void finish(void) {
    assert_ok(six_object_close(b.stream));
    peer_finish(&a);
    peer_finish(&b);
}

static void fill(peer *writer) {
    do {
        assert_true(writer->written < 1 << 28);
        assert_ok(peer_write(writer, 1 << 18));
        run_until_quiet();
    } while (six_stream_queued(writer->stream) < 1 << 18);
}

static void a_writer_waits_and_an_empty_queue_means_that_closing_loses_nothing(void **state) {
    for (link_kind kind = LINK_PAIR; kind <= LINK_TCP4; kind++) {
        join(kind);
        fill(&b);
        assert_ok(six_on(b.stream, "drain", close_object, USER(b.stream)));
        peer_read(&a);
        RUN_UNTIL (a.ends || a.closes)
            ;
        assert_int_equal(a.received, b.written);
        assert_ok(a.error);
        finish();
    }
}

static void a_close_that_drops_data_does_not_pass_for_an_end(void **state) {
    join(LINK_TCP4);
    fill(&b);
    assert_ok(six_object_close(b.stream));
    peer_read(&a);
    RUN_UNTIL (a.closes)
        ;
    assert_status(a.error, SIX_ETRUNCATED);
    assert_int_equal(a.ends, 0);
    finish();
}

static six_status pause_stream(uintptr_t user, const six_value *args, size_t count) {
    return six_stream_pause((six_stream *)user);
}

static void a_pause_holds_back_records_and_the_end_that_came_with_them(void **state) {
    begin(LINK_TCP4);
    peer_read(&b);
    assert_ok(six_on(b.stream, "data", pause_stream, USER(b.stream)));
    assert_ok(peer_write(&a, 300000));
    assert_ok(six_stream_end(a.stream));
    while (b.received < a.written) {
        size_t before = b.received;
        assert_ok(six_stream_resume(b.stream));
        RUN_UNTIL (b.received > before)
            ;
        run_until_quiet();
        assert_true(b.received - before <= 65536 && !b.ends);
    }
    assert_ok(six_stream_resume(b.stream));
    RUN_UNTIL (b.ends)
        ;
    finish();
}

static void use_at_random(uint64_t *seed, int steps) {
    peer *peers[] = {&a, &b};
    bool paused[2] = {false, false};
    peer_read(&a);
    peer_read(&b);
    while (steps--) {
        size_t side = next_random(seed) % 2;
        size_t received = peers[!side]->received;
        uint32_t choice = next_random(seed) % 6;
        if (choice < 2) {
            assert_ok(peer_write(peers[side], next_random(seed) % (choice ? 200 : 150000)));
        } else if (choice == 2) {
            paused[side] = !paused[side];
            assert_ok((paused[side] ? six_stream_pause : six_stream_resume)(peers[!side]->stream));
        } else {
            assert_true(six_loop_run_nowait(loop) >= 0);
        }
        assert_true(!paused[side] || peers[!side]->received == received);
    }
}

static void random_writes_pauses_and_turns_lose_nothing(void **state) {
    for (uint64_t round = 0; round < 24; round++) {
        uint64_t seed = round;
        assert_ok(six_tls_set(calling, SIX_TLS_MAX_VERSION, 12 + round / 4 % 2));
        begin((link_kind)(round % LINK_PIPE));
        use_at_random(&seed, 100);
        assert_ok(six_stream_resume(a.stream));
        assert_ok(six_stream_resume(b.stream));
        assert_ok(six_stream_end(a.stream));
        assert_ok(six_stream_end(b.stream));
        RUN_UNTIL (a.closes &&b.closes)
            ;
        assert_true(a.received == b.written && b.received == a.written && !a.error && !b.error);
        finish();
    }
}

static void either_side_can_close_at_any_moment(void **state) {
    for (uint64_t round = 0; round < 64; round++) {
        uint64_t seed = round;
        peer *leaver = round & 2 ? &a : &b;
        peer *other = round & 2 ? &b : &a;
        begin((link_kind)(round % 2));
        use_at_random(&seed, (int)round / 3);
        assert_ok(six_object_close(leaver->stream));
        assert_ok(six_stream_resume(other->stream));
        assert_ok(six_stream_end(other->stream));
        RUN_UNTIL (other->closes)
            ;
        assert_true(other->error || other->received == leaver->written);
        finish();
    }
}

static void tls_runs_over_tls(void **state) {
    join(LINK_PAIR);
    secure(&a, calling, "a.test");
    secure(&b, serving, NULL);
    peer_read(&b);
    assert_ok(peer_write(&a, 500000));
    assert_ok(six_stream_end(a.stream));
    RUN_UNTIL (b.ends)
        ;
    assert_int_equal(b.received, 500000);
    finish();
}

static void a_loop_closes_with_streams_in_any_state(void **state) {
    join(LINK_TCP4);
    fill(&a);
    six_object_release(a.stream);
    six_object_release(b.stream);
    begin(LINK_PAIR);
    six_object_release(a.stream);
    six_object_release(b.stream);
    assert_ok(six_object_close(loop));
    assert_int_equal(a.closes + b.closes, 4);
}

static bool resumes_after(time_t hours) {
    hours_skipped += hours;
    join(LINK_PAIR);
    peer_read(&a);
    run_until_quiet();
    six_buffer *answer;
    assert_ok(six_tls_info(b.stream, SIX_TLS_INFO_RESUMED, &answer));
    bool resumed = six_buffer_size(answer) > 0;
    six_object_release(answer);
    finish();
    return resumed;
}

static void a_ticket_outlives_one_rotation_and_not_two(void **state) {
    for (uint64_t version = 12; version <= 13; version++) {
        assert_ok(six_tls_set(calling, SIX_TLS_MAX_VERSION, version));
        assert_false(resumes_after(0));
        assert_true(resumes_after(0));
        assert_true(resumes_after(6));
        /* Only TLS 1.3 tells a client's cache of the ticket that replaces a used one. */
        assert_int_equal(resumes_after(6), version == 13);
        assert_false(resumes_after(12));
    }
}

static _Atomic bool is_done;

static void *keep_reloading(void *failures) {
    while (!is_done) {
        *(int *)failures += six_tls_reload(serving, NULL) < 0;
        *(int *)failures += six_tls_reload(calling, NULL) < 0;
    }
    return NULL;
}

static void another_thread_can_reload_during_handshakes(void **state) {
    pthread_t thread;
    int failures = 0;
    assert_int_equal(pthread_create(&thread, NULL, keep_reloading, &failures), 0);
    for (int i = 0; i < 20; i++) {
        join(LINK_PAIR);
        finish();
    }
    is_done = true;
    assert_int_equal(pthread_join(thread, NULL) + failures, 0);
}

static void misuse_is_an_error(void **state) {
    six_stream *ends[2];
    six_stream *stream;
    six_buffer *answer;
    six_error *error;
    assert_status(six_tls_set(serving, SIX_TLS_MIN_VERSION, 11), SIX_ERANGE);
    assert_status(six_tls_set(serving, SIX_TLS_TRUST, 1), SIX_EINVAL);
    assert_status(six_tls_reload((six_tls *)loop, NULL), SIX_EINVAL);
    assert_status(six_tls_add_certificate(serving, "/no/such.pem", NULL, NULL, &error), SIX_ENOENT);
    assert_string_equal(six_error_subject(error), "/no/such.pem");
    six_object_release(error);
    assert_ok(six_stream_pair(loop, ends, ends + 1));
    assert_status(six_tls_info(ends[0], SIX_TLS_INFO_VERSION, &answer), SIX_ENOTSUP);
    assert_status(six_tls_wrap(calling, ends[0], NULL, &stream, NULL), SIX_EINVAL);
    assert_status(six_tls_wrap(serving, ends[0], "a.test", &stream, NULL), SIX_EINVAL);
    assert_ok(six_tls_wrap(serving, ends[0], NULL, &stream, NULL));
    assert_status(six_tls_info(stream, SIX_TLS_INFO_VERSION, &answer), SIX_ENOTCONN);
    assert_status(six_tls_wrap(serving, ends[0], NULL, &stream, NULL), SIX_EBUSY);
    assert_status(six_stream_write(ends[0], "x", 1), SIX_EBUSY);
    assert_ok(six_object_close(ends[0]));
    RUN_UNTIL (!six_object_is_open(stream))
        ;
    six_object_release(stream);
    six_object_release(ends[0]);
    six_object_release(ends[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(a_writer_waits_and_an_empty_queue_means_that_closing_loses_nothing),
        LOOP_TEST(a_close_that_drops_data_does_not_pass_for_an_end),
        LOOP_TEST(a_pause_holds_back_records_and_the_end_that_came_with_them),
        LOOP_TEST(random_writes_pauses_and_turns_lose_nothing),
        LOOP_TEST(either_side_can_close_at_any_moment),
        LOOP_TEST(tls_runs_over_tls),
        LOOP_TEST(a_loop_closes_with_streams_in_any_state),
        LOOP_TEST(a_ticket_outlives_one_rotation_and_not_two),
        LOOP_TEST(another_thread_can_reload_during_handshakes),
        LOOP_TEST(misuse_is_an_error),
    };
    return cmocka_run_group_tests(tests, make_contexts, free_contexts);
}
