/* One program, as a primary and as its two workers, serving 127.0.0.1:$PORT.
 *
 * SIGHUP reloads, SIGTTIN and SIGTTOU scale, and SIGTERM drains. */
#include <sixphase.h>
#include <stdio.h>
#include <stdlib.h>

static six_status on_request(uintptr_t server, const six_value *request, size_t count) {
    (void)count;
    char body[64];
    int size = snprintf(body, sizeof body, "Hello from worker %d\n", six_cluster_worker_id());
    return six_http_respond((six_server *)server, request[SIX_REQUEST_EXCHANGE].bits, 200, NULL, 0,
                            body, (size_t)size);
}

static six_status on_broadcast(uintptr_t member, const six_value *args, size_t count) {
    (void)args, (void)count;
    six_member_send((six_member *)member, &(six_value){.kind = SIX_TEXT, .bits = 1, .data = "C"});
    return SIX_OK;
}

static void start_worker(six_loop *loop) {
    six_member *member = NULL;
    six_member_get(loop, &member);
    six_on(member, "broadcast", on_broadcast, (uintptr_t)member);
    six_object_release(member);

    const char *port = getenv("PORT");
    six_server *server = NULL;
    six_http_server_new(loop, &server);
    six_on(server, "request", on_request, (uintptr_t)server);
    six_server_listen(server, "127.0.0.1", port ? (int32_t)strtol(port, NULL, 10) : 8000);
    six_object_release(server);
}

static six_status on_log(uintptr_t user, const six_value *args, size_t count) {
    (void)user, (void)count;
    (void)fprintf(stderr, "%.*s\n", (int)args[1].bits, (const char *)args[1].data);
    return SIX_OK;
}

static void start_primary(six_loop *loop) {
    six_cluster *cluster = NULL;
    six_cluster_new(loop, NULL, &cluster);
    six_cluster_set(cluster, SIX_CLUSTER_MAIN, 1);
    six_on(cluster, "log", on_log, 0);
    six_cluster_scale(cluster, 2);
    six_object_release(cluster);
}

int main(void) {
    six_loop *loop = NULL;
    six_error *error = NULL;
    six_loop_new(&loop);
    (six_cluster_worker_id() ? start_worker : start_primary)(loop);
    six_status status = six_loop_run(loop);
    if (status < 0 && six_loop_take_error(loop, &error) == SIX_OK) {
        (void)fprintf(stderr, "%s\n", six_error_message(error));
    }
    six_object_release(error);
    six_object_release(loop);
    return status < 0;
}
