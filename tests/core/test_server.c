/* Listening, accepting and stopping. */
#include "support/sockets.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static six_server *server;
static char host[SIX_ADDRESS_SIZE];
static int32_t port;
static int outcomes;
static int accepted;
static int closed;

static six_status end_stream(uintptr_t stream, const six_value *args, size_t count) {
    return six_object_close((void *)stream);
}

/* Says "!", and closes when the client has. */
static six_status greet(uintptr_t user, const six_value *args, size_t count) {
    six_stream *stream = (six_stream *)args->data;
    accepted++;
    assert_ok(six_on(stream, "end", end_stream, (uintptr_t)stream));
    assert_ok(six_stream_resume(stream));
    return six_stream_write(stream, "!", 1);
}

static six_status note_error(uintptr_t user, const six_value *args, size_t count) {
    note("%s", six_error_message(args->data));
    outcomes++;
    return SIX_OK;
}

static int set_up(void **state) {
    outcomes = accepted = closed = 0;
    set_up_loop(state);
    assert_ok(six_server_new(loop, &server));
    assert_ok(six_on(server, "listening", COUNTER(outcomes)));
    assert_ok(six_on(server, "error", note_error, 0));
    assert_ok(six_on(server, "connection", greet, 0));
    return six_on(server, "close", COUNTER(closed));
}

static int tear_down(void **state) {
    six_object_release(server);
    return tear_down_loop(state);
}

#define SERVER_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static void await_outcome(six_status status) {
    assert_ok(status);
    int before = outcomes;
    RUN_UNTIL (outcomes > before)
        ;
    six_server_address(server, host, sizeof host, &port);
}

static void assert_served(const char *at, int32_t number) {
    int client = dial(at, number);
    assert_int_equal(next_byte(client), '!');
    close(client);
}

static void it_listens_on_loopback_by_default(void **state) {
    assert_status(six_server_address(server, host, sizeof host, &port), SIX_ESTATE);
    await_outcome(six_server_listen(server, NULL, 0));
    assert_string_equal(host, "127.0.0.1");
    assert_served(host, port);
    assert_int_equal(dial("127.0.0.2", port), -1);
}

static void it_listens_on_several_addresses(void **state) {
    await_outcome(six_server_listen(server, "::1", 0));
    assert_string_equal(host, "::1");
    await_outcome(six_server_listen(server, "localhost", port));
    char name[64];
    (void)snprintf(name, sizeof name, "@sixphase-test-%d", getpid());
    await_outcome(six_server_listen_unix(server, name));
    assert_served("::1", port);
    assert_served("127.0.0.1", port);
    assert_served(name, -1);
}

static void a_socket_file_is_replaced_only_if_stale_and_removed_at_the_stop(void **state) {
    char folder[] = "/tmp/sixphase-XXXXXX";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", mkdtemp(folder));
    int dead = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_true(dead >= 0 && bind(dead, (struct sockaddr *)&address, sizeof address) == 0);
    close(dead);
    assert_status(six_server_set(server, SIX_SERVER_UNIX_PERMISSIONS, 01000), SIX_ERANGE);
    assert_ok(six_server_set(server, SIX_SERVER_UNIX_PERMISSIONS, 0662));
    await_outcome(six_server_listen_unix(server, address.sun_path));
    struct stat info;
    assert_true(stat(address.sun_path, &info) == 0 && (info.st_mode & 07777) == 0662);
    assert_served(address.sun_path, -1);
    assert_ok(six_object_set_ref(server, false));
    assert_ok(six_emitter_remove_all(server, "connection"));
    await_outcome(six_server_listen_unix(server, address.sun_path));
    assert_non_null(strstr(trace(), "/socket: address in use"));
    assert_int_equal(access(address.sun_path, F_OK), 0);
    assert_ok(six_server_stop(server, 0));
    assert_int_equal(rmdir(folder), 0);
}

static void it_listens_on_a_duplicate_of_a_bound_socket(void **state) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int bound = socket(AF_INET, SOCK_STREAM, 0);
    assert_true(bound >= 0 && bind(bound, (struct sockaddr *)&address, sizeof address) == 0);
    await_outcome(six_server_listen_fd(server, bound));
    close(bound);
    assert_served(host, port);
}

static void failures_name_the_address_and_leave_the_loop_free_to_end(void **state) {
    assert_ok(six_server_listen(server, "::1", 70000));
    assert_ok(six_server_listen_unix(server, "/nowhere/socket"));
    assert_ok(six_server_listen_fd(server, 999));
    assert_trace("");
    assert_ok(six_loop_run(loop));
    assert_trace("cannot listen on [::1]:70000: out of range "
                 "cannot listen on /nowhere/socket: no such file or directory "
                 "cannot listen on fd:999: bad file descriptor");
    assert_status(six_server_set(server, SIX_SERVER_BACKLOG, 0), SIX_ERANGE);
    assert_status(six_server_set(server, 99, 1), SIX_EINVAL);
}

static void connections_past_the_limit_wait_their_turn(void **state) {
    assert_ok(six_server_set(server, SIX_SERVER_MAX_CONNECTIONS, 2));
    await_outcome(six_server_listen(server, NULL, 0));
    int clients[] = {dial(host, port), dial(host, port), dial(host, port)};
    assert_int_equal(next_byte(clients[1]), '!');
    assert_int_equal(next_byte(clients[0]), '!');
    run_until_quiet();
    assert_int_equal(six_server_connections(server), 2);
    close(clients[0]);
    assert_int_equal(next_byte(clients[2]), '!');
    close(clients[1]);
    close(clients[2]);
}

static void running_out_of_descriptors_is_no_busy_loop_and_ends_by_itself(void **state) {
    await_outcome(six_server_listen(server, NULL, 0));
    int client = dial(host, port);
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, before.rlim_max});
    uint64_t start = six_now();
    uint64_t turns = 0;
    for (; six_now() - start < 120 * MS; turns++) {
        six_loop_run_once(loop);
    }
    uint64_t retries = (six_now() - start) / (50 * MS);
    setrlimit(RLIMIT_NOFILE, &before);
    assert_int_equal(accepted, 0);
    assert_in_range(turns, 1, 5 * (retries + 1));
    assert_int_equal(next_byte(client), '!');
    close(client);
}

static void a_stop_refuses_new_connections_and_waits_for_the_open_ones(void **state) {
    await_outcome(six_server_listen(server, NULL, 0));
    int client = dial(host, port);
    assert_int_equal(next_byte(client), '!');
    assert_ok(six_on(server, "stopping", note_call, WORD("stopping")));
    assert_ok(six_on(server, "timeout", note_call, WORD("timeout")));
    assert_ok(six_server_stop(server, 60 * SECOND));
    assert_int_equal(dial(host, port), -1);
    assert_status(six_server_listen(server, NULL, 0), SIX_ECLOSED);
    run_until_quiet();
    assert_int_equal(closed, 0);
    close(client);
    assert_ok(six_loop_run(loop));
    assert_int_equal(closed, 1);
    assert_trace("stopping");
}

static void a_stop_cuts_connections_at_its_deadline(void **state) {
    await_outcome(six_server_listen(server, NULL, 0));
    int client = dial(host, port);
    assert_int_equal(next_byte(client), '!');
    assert_ok(six_on(server, "timeout", note_call, WORD("timeout")));
    assert_ok(six_server_stop(server, 60 * SECOND));
    assert_ok(six_server_stop(server, MS));
    assert_ok(six_loop_run(loop));
    assert_trace("timeout");
    assert_int_equal(next_byte(client), -1);
    close(client);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SERVER_TEST(it_listens_on_loopback_by_default),
        SERVER_TEST(it_listens_on_several_addresses),
        SERVER_TEST(a_socket_file_is_replaced_only_if_stale_and_removed_at_the_stop),
        SERVER_TEST(it_listens_on_a_duplicate_of_a_bound_socket),
        SERVER_TEST(failures_name_the_address_and_leave_the_loop_free_to_end),
        SERVER_TEST(connections_past_the_limit_wait_their_turn),
        SERVER_TEST(running_out_of_descriptors_is_no_busy_loop_and_ends_by_itself),
        SERVER_TEST(a_stop_refuses_new_connections_and_waits_for_the_open_ones),
        SERVER_TEST(a_stop_cuts_connections_at_its_deadline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
