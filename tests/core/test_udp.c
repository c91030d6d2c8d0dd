/* Datagram sockets, all on the loopback interface. */
#include "support/scene.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    six_udp *udp;
    int32_t port;
    int messages;
    size_t last_size;
    char last_host[SIX_ADDRESS_SIZE];
    int32_t last_port;
} endpoint;

static endpoint a;
static endpoint b;

static six_status keep(uintptr_t user, const six_value *args, size_t count) {
    endpoint *self = (endpoint *)user;
    self->messages++;
    self->last_size = args[0].bits;
    (void)snprintf(self->last_host, sizeof self->last_host, "%.*s", (int)args[1].bits,
                   (const char *)args[1].data);
    self->last_port = (int32_t)args[2].bits;
    return SIX_OK;
}

static void bind_to(endpoint *self, const char *host, int32_t port, uint32_t flags) {
    *self = (endpoint){0};
    assert_ok(six_udp_new(loop, host, port, flags, &self->udp));
    assert_ok(
        six_udp_address(self->udp, SIX_LOCAL, self->last_host, SIX_ADDRESS_SIZE, &self->port));
    assert_ok(six_on(self->udp, "message", keep, USER(self)));
}

static void end(void) {
    assert_ok(six_object_close(a.udp));
    assert_ok(six_object_close(b.udp));
    six_object_release(a.udp);
    six_object_release(b.udp);
}

static void datagrams_of_every_size_arrive_whole_with_their_sender(void **state) {
    static const char data[70000];
    const char *hosts[] = {"127.0.0.1", "::1"};
    const size_t sizes[] = {0, 1, 65507};
    for (size_t i = 0; i < COUNT(hosts); i++) {
        bind_to(&a, hosts[i], 0, 0);
        bind_to(&b, hosts[i], 0, 0);
        for (size_t j = 0; j < COUNT(sizes); j++) {
            assert_ok(six_udp_send(a.udp, data, sizes[j], hosts[i], b.port));
            RUN_UNTIL (b.messages > (int)j)
                ;
            assert_int_equal(b.last_size, sizes[j]);
        }
        assert_string_equal(b.last_host, hosts[i]);
        assert_int_equal(b.last_port, a.port);
        assert_status(six_udp_send(a.udp, data, sizeof data, hosts[i], b.port), SIX_EMSGSIZE);
        end();
    }
}

static void a_dual_stack_socket_can_answer_an_ipv4_sender(void **state) {
    bind_to(&a, NULL, 0, 0);
    bind_to(&b, "::ffff:127.0.0.1", 0, 0);
    assert_ok(six_udp_send(a.udp, "?", 1, "127.0.0.1", b.port));
    RUN_UNTIL (b.messages)
        ;
    assert_string_equal(b.last_host, "127.0.0.1");
    assert_ok(six_udp_send(b.udp, "!", 1, b.last_host, b.last_port));
    RUN_UNTIL (a.messages)
        ;
    end();
}

static void a_flood_is_read_a_part_a_turn_and_not_while_paused(void **state) {
    bind_to(&a, NULL, 0, 0);
    bind_to(&b, NULL, 0, 0);
    assert_ok(six_udp_pause(a.udp));
    assert_ok(six_udp_pause(b.udp));
    for (int i = 0; i < 50; i++) {
        assert_ok(six_udp_send(a.udp, "x", 1, "127.0.0.1", b.port));
    }
    assert_ok(six_loop_run(loop));
    assert_int_equal(b.messages, 0);
    assert_ok(six_udp_resume(b.udp));
    assert_ok(six_loop_run_once(loop));
    assert_in_range(b.messages, 1, 32);
    RUN_UNTIL (b.messages == 50)
        ;
    end();
}

static void a_refusal_is_an_error_event_and_the_socket_stays_open(void **state) {
    bind_to(&a, NULL, 0, 0);
    bind_to(&b, NULL, 0, 0);
    assert_status(six_udp_send(a.udp, "x", 1, NULL, 0), SIX_EDESTADDRREQ);
    assert_ok(six_udp_connect(b.udp, "127.0.0.1", b.port));
    assert_ok(six_udp_connect(a.udp, "127.0.0.1", b.port));
    assert_ok(six_on(a.udp, "error", note_outcome, WORD("error")));
    assert_ok(six_udp_send(a.udp, "x", 1, NULL, 0));
    RUN_UNTIL (*trace())
        ;
    assert_trace("error:ECONNREFUSED");
    assert_ok(six_udp_connect(b.udp, "127.0.0.1", a.port));
    assert_ok(six_udp_send(a.udp, "x", 1, NULL, 0));
    RUN_UNTIL (b.messages)
        ;
    end();
}

static six_status check_order(uintptr_t user, const six_value *args, size_t count) {
    assert_memory_equal(args->data, &b.messages, sizeof b.messages);
    b.messages++;
    return SIX_OK;
}

/* Loopback UDP drops what a reader has no room for, but a Unix socket makes its sender wait. */
static void datagrams_queue_in_order_up_to_a_limit_and_then_drain(void **state) {
    int ends[2];
    int drains = 0;
    static int data[4096];
    assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), 0);
    b.messages = 0;
    assert_ok(six_udp_open(loop, ends[0], &a.udp));
    assert_ok(six_udp_open(loop, ends[1], &b.udp));
    close(ends[0]);
    close(ends[1]);
    assert_ok(six_on(a.udp, "drain", count_call, USER(&drains)));
    six_status status;
    while ((status = six_udp_send(a.udp, data, sizeof data, NULL, 0)) >= 0) {
        assert_int_equal(status == SIX_FULL, six_udp_queued(a.udp) > 0);
        data[0]++;
    }
    assert_status(status, SIX_ELIMIT);
    assert_in_range(six_udp_queued(a.udp), 15 << 20, 17 << 20);
    assert_ok(six_on(b.udp, "message", check_order, 0));
    RUN_UNTIL (b.messages == data[0])
        ;
    assert_int_equal(drains, 1);
    end();
}

static void a_group_is_heard_only_by_its_members(void **state) {
    bind_to(&a, NULL, 0, 0);
    bind_to(&b, "239.1.2.4", 0, SIX_UDP_REUSE_ADDRESS);
    assert_ok(six_udp_set(a.udp, SIX_UDP_MULTICAST_TTL, 0));
    assert_ok(six_udp_set_multicast_interface(a.udp, "lo"));
    assert_status(six_udp_set_membership(b.udp, "239.1.2.4", "lo", false), SIX_EADDRNOTAVAIL);
    assert_status(six_udp_set_membership(b.udp, "239.1.2.4", "no-such", true), SIX_ENODEV);
    assert_ok(six_udp_set_membership(b.udp, "239.1.2.4", "lo", true));
    assert_ok(six_udp_send(a.udp, "all", 3, "239.1.2.4", b.port));
    RUN_UNTIL (b.messages)
        ;
    assert_ok(six_udp_set_membership(b.udp, "239.1.2.4", "lo", false));
    end();
}

static void broadcasting_must_be_allowed_first(void **state) {
    bind_to(&a, NULL, 0, 0);
    bind_to(&b, "127.255.255.255", 0, 0);
    assert_status(six_udp_send(a.udp, "x", 1, "127.255.255.255", b.port), SIX_EACCES);
    assert_ok(six_udp_set(a.udp, SIX_UDP_BROADCAST, 1));
    assert_ok(six_udp_send(a.udp, "x", 1, "127.255.255.255", b.port));
    RUN_UNTIL (b.messages)
        ;
    end();
}

static void bad_addresses_and_settings_are_refused(void **state) {
    six_udp *udp;
    bind_to(&a, "::1", 0, SIX_UDP_REUSE_PORT);
    bind_to(&b, "::1", a.port, SIX_UDP_REUSE_PORT);
    assert_status(six_udp_new(loop, "::1", a.port, 0, &udp), SIX_EADDRINUSE);
    assert_status(six_udp_new(loop, "localhost", 0, 0, &udp), SIX_ENOTFOUND);
    assert_status(six_udp_new(loop, NULL, 65536, 0, &udp), SIX_ERANGE);
    assert_status(six_udp_open(loop, six_loop_fd(loop), &udp), SIX_ENOTSOCK);
    for (int32_t setting = SIX_UDP_BROADCAST; setting <= SIX_UDP_SEND_BUFFER; setting++) {
        assert_ok(six_udp_set(a.udp, setting, 1));
        assert_status(six_udp_set(a.udp, setting, UINT64_MAX), SIX_ERANGE);
    }
    assert_status(six_udp_set(a.udp, 0, 1), SIX_EINVAL);
    end();
}

static void a_long_address_with_a_zone_is_read_whole(void **state) {
    bind_to(&a, "0000:0000:0000:0000:0000:ffff:127.0.0.123%lo", 0, 0);
    assert_string_equal(a.last_host, "127.0.0.123");
    bind_to(&b, "::", 0, 0);
    assert_true(six_udp_send(b.udp, "x", 1, "0000:0000:0000:0000:0000:0000:0000:0001z%lo", a.port) <
                0);
    end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(datagrams_of_every_size_arrive_whole_with_their_sender),
        LOOP_TEST(a_dual_stack_socket_can_answer_an_ipv4_sender),
        LOOP_TEST(a_flood_is_read_a_part_a_turn_and_not_while_paused),
        LOOP_TEST(a_refusal_is_an_error_event_and_the_socket_stays_open),
        LOOP_TEST(datagrams_queue_in_order_up_to_a_limit_and_then_drain),
        LOOP_TEST(a_group_is_heard_only_by_its_members),
        LOOP_TEST(broadcasting_must_be_allowed_first),
        LOOP_TEST(bad_addresses_and_settings_are_refused),
        LOOP_TEST(a_long_address_with_a_zone_is_read_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
