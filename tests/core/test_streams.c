/* Streams over every transport: order, back-pressure, half-close and failure. */
#include "support/scene.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static peer a;
static peer b;

static void for_links(link_kind end, void (*check)(link_kind)) {
    for (link_kind kind = LINK_PAIR; kind < end; kind++) {
        link_peers(kind, &a, &b);
        check(kind);
        peer_finish(&a);
        peer_finish(&b);
    }
}

/* Writes until the transport takes no more. */
static void fill(peer *writer) {
    do {
        assert_true(writer->written < 1 << 28);
        assert_ok(peer_write(writer, 1 << 18));
        run_until_quiet();
    } while (six_stream_queued(writer->stream) < 1 << 18);
}

static void check_back_pressure(link_kind kind) {
    fill(&a);
    assert_int_equal(peer_write(&a, 1), SIX_FULL);
    int drains = a.drains;
    peer_read(&b);
    RUN_UNTIL (b.received == a.written)
        ;
    assert_int_equal(a.drains, drains + 1);
    assert_int_equal(six_stream_queued(a.stream), 0);
}

static void a_writer_waits_for_its_reader_and_hears_one_drain(void **state) {
    for_links(LINK_KINDS, check_back_pressure);
}

static void check_pause(link_kind kind) {
    assert_ok(six_stream_pause(b.stream));
    peer_read(&b);
    assert_ok(peer_write(&a, 100));
    assert_ok(six_stream_end(a.stream));
    RUN_UNTIL (a.finishes)
        ;
    run_until_quiet();
    assert_int_equal(b.received + b.ends, 0);
    assert_ok(six_stream_resume(b.stream));
    RUN_UNTIL (b.ends)
        ;
    assert_int_equal(b.received, 100);
}

static void a_paused_stream_emits_neither_data_nor_end(void **state) {
    for_links(LINK_KINDS, check_pause);
}

static void check_half_close(link_kind kind) {
    peer_read(&a);
    fill(&a);
    assert_ok(six_stream_end(a.stream));
    assert_ok(six_stream_end(a.stream));
    assert_status(peer_write(&a, 1), SIX_ESTATE);
    assert_int_equal(a.finishes, 0);
    peer_read(&b);
    RUN_UNTIL (b.ends)
        ;
    assert_int_equal(b.received, a.written);
    assert_int_equal(a.closes + b.closes, 0);
    assert_ok(peer_write(&b, 300000));
    assert_ok(six_stream_end(b.stream));
    RUN_UNTIL (a.closes &&b.closes)
        ;
    assert_int_equal(a.received, 300000);
    assert_true(a.ends == 1 && b.ends == 1 && a.finishes == 1 && b.finishes == 1);
    assert_int_equal(a.error | b.error, SIX_OK);
}

static void a_reply_follows_the_end_of_the_request(void **state) {
    for_links(LINK_PIPE, check_half_close);
}

static void check_gone_peer(link_kind kind) {
    assert_ok(six_object_close(b.stream));
    RUN_UNTIL (peer_write(&a, 100) == SIX_ECLOSED && a.closes)
        ;
    assert_true(a.error == SIX_EPIPE || a.error == SIX_ECONNRESET);
}

static void writing_to_a_peer_that_has_gone_is_an_error_and_raises_no_signal(void **state) {
    sigset_t pipe_signal;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    assert_true(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    sigprocmask(SIG_UNBLOCK, &pipe_signal, NULL);
    for_links(LINK_KINDS, check_gone_peer);
    assert_true(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
    sigprocmask(SIG_BLOCK, NULL, &pipe_signal);
    assert_false(sigismember(&pipe_signal, SIGPIPE));
}

static void check_blocked_writer(link_kind kind) {
    fill(&a);
    assert_ok(six_object_close(b.stream));
    RUN_UNTIL (a.closes)
        ;
    assert_true(a.error == SIX_EPIPE || a.error == SIX_ECONNRESET);
}

static void a_blocked_writer_learns_that_its_peer_has_gone(void **state) {
    for_links(LINK_KINDS, check_blocked_writer);
}

static void check_gathering(link_kind kind) {
    assert_int_equal(peer_write(&a, 3), SIX_OK);
    assert_int_equal(peer_write(&a, 4), SIX_OK);
    assert_int_equal(six_stream_queued(a.stream), 7);
    assert_ok(six_stream_want_drain(a.stream));
    assert_ok(six_stream_flush(a.stream));
    assert_int_equal(six_stream_queued(a.stream), 0);
    assert_int_equal(a.drains, 0);
    run_until_quiet();
    assert_int_equal(a.drains, 1);
    assert_ok(peer_write(&a, 5));
    assert_ok(six_object_close(a.stream));
    peer_read(&b);
    RUN_UNTIL (b.ends)
        ;
    assert_int_equal(b.received, 7);
}

static void small_writes_are_gathered_until_a_flush_and_dropped_by_a_close(void **state) {
    for_links(LINK_KINDS, check_gathering);
}

static void check_addresses(link_kind kind) {
    char hosts[2][SIX_ADDRESS_SIZE];
    int32_t ports[2];
    six_status status = six_stream_address(a.stream, SIX_REMOTE, hosts[0], sizeof hosts[0], ports);
    assert_int_equal(six_stream_fd(a.stream) >= 0, kind != LINK_PAIR);
    if (kind == LINK_PAIR || kind == LINK_PIPE) {
        assert_status(status, SIX_ENOTSOCK);
        return;
    }
    assert_ok(six_stream_address(b.stream, SIX_LOCAL, hosts[1], sizeof hosts[1], ports + 1));
    assert_string_equal(hosts[0], hosts[1]);
    assert_int_equal(ports[0], ports[1]);
    assert_int_equal(ports[0] < 0, kind == LINK_UNIX);
    assert_ptr_equal(strstr(hosts[0], kind == LINK_UNIX   ? "@six"
                                      : kind == LINK_TCP6 ? "::1"
                                                          : "127.0.0.1"),
                     hosts[0]);
    assert_status(six_stream_address(a.stream, SIX_REMOTE, hosts[0], 3, ports), SIX_ERANGE);
}

static void both_ends_agree_on_the_address(void **state) { for_links(LINK_KINDS, check_addresses); }

static void check_address_after_a_reset(link_kind kind) {
    if (kind == LINK_PAIR || kind == LINK_PIPE || kind == LINK_UNIX) {
        return;
    }
    char hosts[2][SIX_ADDRESS_SIZE];
    int32_t ports[2];
    assert_ok(six_stream_address(b.stream, SIX_LOCAL, hosts[0], sizeof hosts[0], ports));
    /* Connecting to no address resets a connection. */
    struct sockaddr none = {.sa_family = AF_UNSPEC};
    assert_int_equal(connect(six_stream_fd(b.stream), &none, sizeof none), 0);
    assert_int_equal(poll(&(struct pollfd){.fd = six_stream_fd(a.stream)}, 1, 60000), 1);
    assert_ok(six_stream_address(a.stream, SIX_REMOTE, hosts[1], sizeof hosts[1], ports + 1));
    assert_string_equal(hosts[0], hosts[1]);
    assert_int_equal(ports[0], ports[1]);
}

static void a_peer_that_has_reset_keeps_its_address(void **state) {
    for_links(LINK_KINDS, check_address_after_a_reset);
}

static void the_end_reaches_the_peer_while_the_host_keeps_its_descriptor(void **state) {
    int ends[2];
    six_stream *stream;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    assert_ok(six_stream_open(loop, ends[0], &stream));
    peer_watch(&a, stream);
    peer_read(&a);
    shutdown(ends[1], SHUT_WR);
    RUN_UNTIL (a.ends)
        ;
    assert_ok(six_stream_end(stream));
    RUN_UNTIL (a.closes)
        ;
    assert_int_equal(read(ends[1], &(char){0}, 1), 0);
    peer_finish(&a);
    close(ends[0]);
    close(ends[1]);
}

static void only_what_carries_a_stream_can_be_opened(void **state) {
    six_stream *stream;
    int file = open("/proc/self/exe", O_RDONLY);
    int datagrams = socket(AF_UNIX, SOCK_DGRAM, 0);
    assert_status(six_stream_open(loop, file, &stream), SIX_EPERM);
    assert_status(six_stream_open(loop, datagrams, &stream), SIX_EPROTOTYPE);
    assert_status(six_stream_open(loop, -1, &stream), SIX_EBADF);
    close(datagrams);
    close(file);
}

static uint64_t seed;

/* The model is two counters: all that was written arrives once, in order, and only while flowing.
 */
static void check_random_use(link_kind kind) {
    peer *peers[] = {&a, &b};
    bool paused[2] = {false, false};
    size_t sides = kind == LINK_PIPE ? 1 : 2;
    peer_read(&a);
    peer_read(&b);
    for (int step = 0; step < 80; step++) {
        size_t side = next_random(&seed) % sides;
        peer *writer = peers[side];
        peer *reader = peers[!side];
        size_t received = reader->received;
        uint32_t choice = next_random(&seed) % 5;
        if (choice < 2) {
            six_status status = peer_write(writer, next_random(&seed) % (choice ? 200 : 150000));
            assert_int_equal(status, six_stream_queued(writer->stream) >= 65536);
        } else if (choice == 2) {
            paused[side] = !paused[side];
            assert_ok((paused[side] ? six_stream_pause : six_stream_resume)(reader->stream));
        } else {
            assert_ok(six_loop_run_nowait(loop));
        }
        assert_true(!paused[side] || reader->received == received);
        assert_true(reader->received + (size_t)six_stream_queued(writer->stream) <=
                    writer->written);
    }
    for (size_t side = 0; side < 2; side++) {
        assert_ok(six_stream_resume(peers[side]->stream));
        assert_ok(six_stream_end(peers[side]->stream));
    }
    RUN_UNTIL (a.closes &&b.closes)
        ;
    assert_true(a.received == b.written && b.received == a.written && !a.error && !b.error);
}

static void random_writes_pauses_and_turns_lose_nothing(void **state) {
    for (uint64_t round = 0; round < 10; round++) {
        seed = round;
        for_links(LINK_KINDS, check_random_use);
    }
}

static six_status add_size(uintptr_t total, const six_value *args, size_t count) {
    *(size_t *)total += args[0].bits;
    return SIX_OK;
}

static void a_full_read_ends_the_turn_and_the_others_follow(void **state) {
    enum { FULL_READ = 128 << 10, SIZE = FULL_READ + 1000, SENDERS = 3 };
    static const char bytes[SIZE];
    size_t total = 0;
    int senders[SENDERS];
    for (int i = 0; i < SENDERS; i++) {
        int pair[2];
        six_stream *reader;
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
        assert_ok(six_stream_open(loop, pair[0], &reader));
        assert_ok(six_on(reader, "data", add_size, USER(&total)));
        assert_ok(six_stream_resume(reader));
        six_object_release(reader);
        close(pair[0]);
        senders[i] = pair[1];
    }
    assert_ok(six_loop_run_nowait(loop));
    for (int i = 0; i < SENDERS; i++) {
        assert_int_equal(send(senders[i], bytes, SIZE, MSG_DONTWAIT), SIZE);
        close(senders[i]);
    }
    assert_ok(six_loop_run_once(loop));
    assert_int_equal(total, FULL_READ);
    assert_ok(six_loop_run(loop));
    assert_int_equal(total, SENDERS * SIZE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(a_full_read_ends_the_turn_and_the_others_follow),
        LOOP_TEST(a_writer_waits_for_its_reader_and_hears_one_drain),
        LOOP_TEST(a_paused_stream_emits_neither_data_nor_end),
        LOOP_TEST(a_reply_follows_the_end_of_the_request),
        LOOP_TEST(writing_to_a_peer_that_has_gone_is_an_error_and_raises_no_signal),
        LOOP_TEST(a_blocked_writer_learns_that_its_peer_has_gone),
        LOOP_TEST(small_writes_are_gathered_until_a_flush_and_dropped_by_a_close),
        LOOP_TEST(both_ends_agree_on_the_address),
        LOOP_TEST(a_peer_that_has_reset_keeps_its_address),
        LOOP_TEST(the_end_reaches_the_peer_while_the_host_keeps_its_descriptor),
        LOOP_TEST(only_what_carries_a_stream_can_be_opened),
        LOOP_TEST(random_writes_pauses_and_turns_lose_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
