/* Queries to a name server that the test plays itself, and connecting by name. */
#include "support/jobs.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int server;
static six_resolver *resolver;

static int bind_loopback(int type, int *port) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, type | SOCK_NONBLOCK, 0);
    assert_true(fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

static int set_up(void **state) {
    int port;
    char servers[32];
    set_up_loop(state);
    server = bind_loopback(SOCK_DGRAM, &port);
    (void)snprintf(servers, sizeof servers, "127.0.0.1:%d", port);
    assert_ok(six_resolver_new(loop, &resolver));
    return six_resolver_set_servers(resolver, servers);
}

static int tear_down(void **state) {
    close(server);
    six_object_release(resolver);
    return tear_down_loop(state);
}

/* If a query is waiting, answers it with one record, whose TTL is 60. */
static bool answer(uint8_t type, const char *data, size_t size) {
    uint8_t message[512];
    struct sockaddr from;
    socklen_t from_size = sizeof from;
    ssize_t length = recvfrom(server, message, 256, 0, &from, &from_size);
    if (length <= 0) {
        return false;
    }
    const uint8_t head[] = {0xc0, 12, 0, type, 0, 1, 0, 0, 0, 60, 0, (uint8_t)size};
    message[2] |= 0x80;
    message[7] = 1;
    memcpy(message + length, head, sizeof head);
    memcpy(message + length + sizeof head, data, size);
    assert_true(sendto(server, message, length + sizeof head + size, 0, &from, from_size) > 0);
    return true;
}

/* Gives the same answer until the query ends: newer c-ares asks again after a malformed one. */
static six_status ask(uint8_t type, const char *data, size_t size) {
    outcome.done = false;
    assert_ok(six_dns_resolve(loop, resolver, "a.test", type, KEEP));
    RUN_UNTIL (!answer(type, data, size) && outcome.done)
        ;
    return outcome.status;
}

#define TEXT(literal) literal, sizeof(literal) - 1

static void records_are_read_and_short_ones_refused(void **state) {
    const struct {
        uint8_t type;
        const char *data;
        size_t size;
        const char *expected;
    } cases[] = {{SIX_DNS_A, TEXT("\1\2\3\4"), "[[1.2.3.4 60]]"},
                 {SIX_DNS_MX, TEXT("\0\5\1m\xc0\14"), "[[5 m.a.test 60]]"},
                 {SIX_DNS_SRV, TEXT("\0\1\0\2\1\0\1s\4test\0"), "[[1 2 256 s.test 60]]"},
                 {SIX_DNS_TXT, TEXT("\1x\2yz"), "[[[x yz] 60]]"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_ok(ask(cases[i].type, cases[i].data, cases[i].size));
        assert_string_equal(outcome.data, cases[i].expected);
        assert_status(ask(cases[i].type, cases[i].data, cases[i].size - 1), SIX_EDNS);
    }
}

static void silent_server_times_out(void **state) {
    assert_ok(six_resolver_set_timeout(resolver, 30 * MS));
    assert_job(six_dns_resolve(loop, resolver, "a.test", SIX_DNS_A, KEEP), SIX_ETIMEDOUT);
    assert_string_equal(outcome.message, "cannot resolve a.test: timed out");
}

/* Quick answers shorten the rounds of newer c-ares, which then last under 4 s in all. */
static void quick_answers_do_not_shorten_the_timeout(void **state) {
    assert_ok(six_resolver_set_timeout(resolver, 4 * SECOND));
    for (int i = 0; i < 4; i++) {
        assert_ok(ask(SIX_DNS_A, TEXT("\1\1\1\1")));
    }
    uint64_t start = six_now();
    assert_job(six_dns_resolve(loop, resolver, "b.test", SIX_DNS_A, KEEP), SIX_ETIMEDOUT);
    assert_true(six_now() - start >= 4 * SECOND);
}

static void cancelled_query_ignores_its_answer(void **state) {
    six_job job;
    assert_ok(six_dns_resolve(loop, resolver, "b.test", SIX_DNS_A, note_outcome, WORD("b"),
                              note_release, &job));
    assert_int_equal(six_job_cancel(loop, job), 1);
    assert_ok(six_loop_run(loop));
    RUN_UNTIL (answer(SIX_DNS_A, TEXT("\1\1\1\1")))
        ;
    assert_ok(ask(SIX_DNS_A, TEXT("\2\2\2\2")));
    assert_string_equal(outcome.data, "[[2.2.2.2 60]]");
    assert_trace("b:ECANCELED ~b");
}

static void query_outlives_a_change_of_servers_but_not_a_close(void **state) {
    assert_ok(six_dns_resolve(loop, resolver, "a.test", SIX_DNS_A, KEEP));
    assert_ok(
        six_dns_resolve(loop, resolver, "b.test", SIX_DNS_A, note_outcome, WORD("b"), NULL, NULL));
    six_status changed = six_resolver_set_servers(resolver, "[::1]:5353,::1,[::1],127.0.0.1");
    RUN_UNTIL (answer(SIX_DNS_A, TEXT("\1\1\1\1")))
        ;
    assert_result(changed, "[[1.1.1.1 60]]");
    assert_ok(six_object_close(resolver));
    assert_ok(six_loop_run(loop));
    assert_trace("b:ECANCELED");
}

static void bad_servers_and_names_are_refused(void **state) {
    const char *bad[] = {"", "name", "1.2.3.4:", "1.2.3.4:65536", "1.2.3.4,", "[::1]x", "[::1"};
    for (size_t i = 0; i < COUNT(bad); i++) {
        assert_status(six_resolver_set_servers(resolver, bad[i]), SIX_EINVAL);
    }
    assert_job(six_dns_resolve(loop, resolver, "a..test", SIX_DNS_A, KEEP), SIX_EINVAL);
    assert_status(six_dns_resolve(loop, resolver, "a.test", 99, KEEP), SIX_EINVAL);
}

static void connection_by_name_is_made_refused_or_abandoned(void **state) {
    int port;
    int listener = bind_loopback(SOCK_STREAM, &port);
    six_stream *stream;
    assert_ok(six_connect(loop, "localhost", port, &stream));
    assert_status(read_to_close(stream), SIX_ECONNREFUSED);
    assert_non_null(strstr(outcome.message, "cannot connect to localhost:"));
    assert_true(listener >= 0 && listen(listener, 1) == 0);
    for (int abandon = 1; abandon >= 0; abandon--) {
        assert_ok(six_connect(loop, "localhost", port, &stream));
        assert_ok(six_on(stream, "connect", note_call, WORD("connect")));
        assert_ok(abandon ? six_object_close(stream) : SIX_OK);
        assert_ok(six_loop_run(loop));
        six_object_release(stream);
    }
    assert_trace("connect");
    close(listener);
}

#define DNS_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        DNS_TEST(records_are_read_and_short_ones_refused),
        DNS_TEST(silent_server_times_out),
        DNS_TEST(quick_answers_do_not_shorten_the_timeout),
        DNS_TEST(cancelled_query_ignores_its_answer),
        DNS_TEST(query_outlives_a_change_of_servers_but_not_a_close),
        DNS_TEST(bad_servers_and_names_are_refused),
        LOOP_TEST(connection_by_name_is_made_refused_or_abandoned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
