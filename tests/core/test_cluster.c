/* A primary in this process, whose workers are this program too. tests/system has the rest. */
#include "support/sockets.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static six_server *server;

/* A worker's response has its id in the place of a status's last digit. */
static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    return six_http_respond(server, request[SIX_REQUEST_EXCHANGE].bits,
                            210 + (six_cluster_worker_id() % 10), NULL, 0, NULL, 0);
}

static int be_worker(void) {
    six_loop_new(&loop);
    six_http_server_new(loop, &server);
    six_server_set(server, SIX_SERVER_MAX_CONNECTIONS, getenv("ONE_AT_A_TIME") ? 1 : 1000);
    six_on(server, "request", on_request, 0);
    six_server_listen(server, NULL, 0);
    const char *second = getenv("SECOND_PORT");
    if (second) {
        six_server_set(server, SIX_SERVER_EXCLUSIVE, *second == 'x');
        six_server_listen(server, NULL, 0);
    }
    six_status status = six_loop_run(loop);
    six_object_release(server);
    six_object_release(loop);
    return status < 0;
}

static six_cluster *cluster;
static int32_t ports[2];
static int listens;
static int starts;
static int reloads;
static int exits;
static int failures;
static int closes;

static six_status note_port(uintptr_t user, const six_value *args, size_t count) {
    int32_t port = (int32_t)args[2].bits;
    size_t place = ports[0] && ports[0] != port;
    assert_true(!ports[place] || ports[place] == port);
    ports[place] = port;
    listens++;
    return SIX_OK;
}

static six_status note_exit(uintptr_t user, const six_value *args, size_t count) {
    exits++;
    failures += (int)args[1].bits > 0;
    return SIX_OK;
}

static void make_cluster(const char *variable, const char *value) {
    six_command *command = NULL;
    ports[0] = ports[1] = listens = starts = reloads = exits = failures = closes = 0;
    assert_ok(six_command_new(NULL, &command));
    assert_ok(six_command_set_env(command, variable, value));
    assert_ok(six_cluster_new(loop, command, &cluster));
    six_object_release(command);
    assert_ok(six_cluster_set(cluster, SIX_CLUSTER_STALL_TIMEOUT_NS, 0));
    assert_ok(six_on(cluster, "listening", note_port, 0));
    assert_ok(six_on(cluster, "exit", note_exit, 0));
    assert_ok(six_on(cluster, "start", COUNTER(starts)));
    assert_ok(six_on(cluster, "reload", COUNTER(reloads)));
    assert_ok(six_on(cluster, "close", COUNTER(closes)));
}

static void start_workers(int count) {
    assert_ok(six_cluster_scale(cluster, count));
    RUN_UNTIL (starts)
        ;
}

static void stop_cluster(void) {
    assert_ok(six_cluster_stop(cluster));
    assert_status(six_cluster_reload(cluster), SIX_ESTATE);
    RUN_UNTIL (closes)
        ;
    assert_int_equal(failures, 0);
    six_object_release(cluster);
}

static int ask(int client) {
    static const char request[] = "GET / HTTP/1.1\r\nhost: a\r\n\r\n";
    assert_int_equal(write(client, request, sizeof request - 1), sizeof request - 1);
    return client;
}

/* Returns the last digit of the id of the worker that answers. */
static int answer(int client) {
    char response[256] = "";
    for (size_t size = 0; !strstr(response, "\r\n\r\n"); size++) {
        int byte = next_byte(client);
        assert_in_range(byte, 1, 127);
        response[size] = (char)byte;
    }
    return response[sizeof "HTTP/1.1 21" - 1] - '0';
}

static void connections_go_round_and_pass_to_successors(void **state) {
    make_cluster("UNUSED", NULL);
    start_workers(2);
    int clients[100];
    for (size_t i = 0; i < COUNT(clients); i++) {
        clients[i] = dial("127.0.0.1", ports[0]);
        assert_int_equal(answer(ask(clients[i])), 1 + (i % 2));
    }
    assert_ok(six_cluster_reload(cluster));
    RUN_UNTIL (reloads &&exits == 2)
        ;
    for (size_t i = 0; i < COUNT(clients); i++) {
        assert_int_equal(answer(ask(clients[i])), 3 + (i % 2));
        close(clients[i]);
    }
    stop_cluster();
}

static void a_full_worker_gets_connections_when_it_has_room(void **state) {
    make_cluster("ONE_AT_A_TIME", "1");
    start_workers(1);
    int clients[40];
    for (size_t i = 0; i < COUNT(clients); i++) {
        clients[i] = ask(dial("127.0.0.1", ports[0]));
    }
    for (size_t i = 0; i < COUNT(clients); i++) {
        assert_int_equal(answer(clients[i]), 1);
        close(clients[i]);
    }
    stop_cluster();
}

static void every_worker_gets_the_same_two_free_ports(void **state) {
    make_cluster("SECOND_PORT", "shared");
    start_workers(2);
    RUN_UNTIL (listens == 4)
        ;
    int client = dial("127.0.0.1", ports[1]);
    assert_in_range(answer(ask(client)), 1, 2);
    close(client);
    stop_cluster();
}

static void an_exclusive_address_bypasses_the_primary(void **state) {
    make_cluster("SECOND_PORT", "x");
    start_workers(2);
    stop_cluster();
    assert_int_equal(listens, 2);
}

static six_status close_cluster(uintptr_t user, const six_value *args, size_t count) {
    return six_object_close(cluster);
}

static void a_listener_of_any_event_may_close_the_cluster(void **state) {
    const char *events[] = {"fork", "online", "listening", "ready",      "start",
                            "log",  "reload", "stopping",  "disconnect", "exit"};
    for (size_t i = 0; i < COUNT(events); i++) {
        make_cluster("UNUSED", NULL);
        assert_ok(six_on(cluster, events[i], close_cluster, 0));
        assert_ok(six_cluster_scale(cluster, 2));
        RUN_UNTIL (starts || closes)
            ;
        six_cluster_reload(cluster);
        RUN_UNTIL (reloads || closes)
            ;
        six_cluster_stop(cluster);
        assert_ok(six_loop_run(loop));
        assert_int_equal(closes, 1);
        assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
        six_object_release(cluster);
    }
}

static six_status meddle_with_worker(uintptr_t seed, const six_value *workers, size_t count) {
    six_worker *worker = count ? (six_worker *)workers[seed / 4 % count].data : NULL;
    if (worker && seed % 4 < 2) {
        assert_ok(six_worker_withdraw(worker, seed % 4));
    } else if (worker && six_worker_get(worker, SIX_WORKER_STATE) != SIX_STATE_STARTING) {
        if (seed % 4 == 2) {
            kill((pid_t)six_worker_get(worker, SIX_WORKER_PID), SIGKILL);
        } else {
            assert_ok(six_object_close(worker));
        }
    }
    return SIX_OK;
}

static six_status count_ready(uintptr_t ready, const six_value *workers, size_t count) {
    *(size_t *)ready = count;
    for (size_t i = 0; i < count; i++) {
        if (six_worker_get((six_worker *)workers[i].data, SIX_WORKER_STATE) != SIX_STATE_READY) {
            *(size_t *)ready = 0;
        }
    }
    return SIX_OK;
}

static void it_settles_after_any_sequence_of_calls_and_deaths(void **state) {
    make_cluster("UNUSED", NULL);
    assert_ok(six_cluster_set(cluster, SIX_CLUSTER_MIN_UPTIME_NS, 0));
    start_workers(2);
    uint64_t seed = 7;
    for (int step = 0; step < 60; step++) {
        uint32_t random = next_random(&seed);
        if (random % 5 == 0) {
            assert_ok(six_cluster_reload(cluster));
        } else if (random % 5 == 1) {
            assert_ok(six_cluster_scale(cluster, (int32_t)(random / 5 % 4)));
        } else if (random % 5 == 2) {
            assert_ok(six_cluster_fork(cluster, NULL, NULL));
        } else {
            assert_ok(six_cluster_workers(cluster, meddle_with_worker, random / 5));
        }
        close(dial("127.0.0.1", ports[0]));
        for (uint32_t turns = next_random(&seed) % 8; turns; turns--) {
            turn_before(UINT64_MAX, "");
        }
    }
    assert_ok(six_cluster_scale(cluster, 2));
    size_t ready = 0;
    RUN_UNTIL (six_cluster_workers(cluster, count_ready, (uintptr_t)&ready) == 0 && ready == 2)
        ;
    int client = dial("127.0.0.1", ports[0]);
    answer(ask(client));
    close(client);
    stop_cluster();
}

static void misuse_is_an_error(void **state) {
    make_cluster("UNUSED", NULL);
    six_member *member = NULL;
    six_worker *worker = NULL;
    assert_status(six_member_get(loop, &member), SIX_ENOTCONN);
    assert_status(six_cluster_set(cluster, 0, 0), SIX_EINVAL);
    assert_status(six_cluster_set(cluster, SIX_CLUSTER_POLICY, 2), SIX_ERANGE);
    assert_status(six_cluster_scale(cluster, 1025), SIX_ERANGE);
    assert_status(six_cluster_fork(cluster, (six_command *)loop, &worker), SIX_EINVAL);
    assert_int_equal(six_cluster_size(cluster), 0);
    assert_ok(six_cluster_monitor(cluster, NULL, 0));
    assert_status(six_cluster_monitor(cluster, NULL, 0), SIX_EALREADY);
    assert_ok(six_cluster_fork(cluster, NULL, &worker));
    assert_ok(six_object_close(loop));
    assert_int_equal(six_worker_get(worker, SIX_WORKER_STATE), SIX_STATE_EXITED);
    assert_status(six_worker_withdraw(worker, false), SIX_ECLOSED);
    six_object_release(cluster);
    six_object_release(worker);
}

int main(void) {
    if (six_cluster_worker_id()) {
        return be_worker();
    }
    const struct CMUnitTest tests[] = {
        LOOP_TEST(connections_go_round_and_pass_to_successors),
        LOOP_TEST(a_full_worker_gets_connections_when_it_has_room),
        LOOP_TEST(every_worker_gets_the_same_two_free_ports),
        LOOP_TEST(an_exclusive_address_bypasses_the_primary),
        LOOP_TEST(a_listener_of_any_event_may_close_the_cluster),
        LOOP_TEST(it_settles_after_any_sequence_of_calls_and_deaths),
        LOOP_TEST(misuse_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
