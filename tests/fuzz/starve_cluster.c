/* Running out of memory in a cluster. The worker runs on the primary's loop, in the place of the
 * process that the primary spawned, so the allocations of both are failed. */
#include "confined/confined.h"
#include "starving/starving.h"

#include <unistd.h>

static struct {
    six_cluster *cluster;
    /* The worker that is running, if any. */
    child *worker;
    six_server *server;
    bool started, answered;
} scene;

static six_status exit_worker(uintptr_t code, const six_value *args, size_t count) {
    if (scene.worker) {
        child_exit(scene.worker, (int)code, 0);
    }
    scene.worker = NULL;
    return SIX_OK;
}

static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    six_exchange id = request[SIX_REQUEST_EXCHANGE].bits;
    if (!worked(six_http_respond(scene.server, id, 200, NULL, 0, NULL, 0))) {
        six_http_abort(scene.server, id);
    }
    return SIX_OK;
}

static six_status on_message(uintptr_t member, const six_value *args, size_t count) {
    worked(six_member_broadcast((six_member *)member, "echo", args));
    return SIX_OK;
}

/* The worker's program. It sets `code` if it gets to run its loop. */
static void run_worker(int *code) {
    MAKE(six_member, member, six_member_get(loop, out));
    TRY(six_on(member, "close", exit_worker, 0));
    TRY(six_on(member, "message", on_message, (uintptr_t)member));
    MAKE(six_server, server, six_http_server_new(loop, out));
    scene.server = server;
    TRY(six_on(server, "request", on_request, 0));
    TRY(six_on(server, "error", exit_worker, 1));
    TRY(six_server_listen_unix(server, scratch_path("socket")));
    *code = 0;
}

static six_status on_fork(uintptr_t user, const six_value *args, size_t count) {
    int code = 1;
    child *spawned = running_child(0);
    /* A process can join only once, so a replacement fails. */
    if (scene.server) {
        child_exit(spawned, code, 0);
        return SIX_OK;
    }
    scene.worker = spawned;
    inherited_channel = spawned->channel;
    spawned->channel = -1;
    run_worker(&code);
    return code ? exit_worker((uintptr_t)code, NULL, 0) : SIX_OK;
}

static six_status on_start(uintptr_t user, const six_value *args, size_t count) {
    scene.started = true;
    return SIX_OK;
}

static six_status on_broadcast(uintptr_t user, const six_value *args, size_t count) {
    note_bytes(args[2].data, args[2].bits);
    scene.answered = true;
    return SIX_OK;
}

static six_status on_log(uintptr_t user, const six_value *args, size_t count) {
    if (args->bits >= SIX_LOG_WARNING) {
        note_failure();
    }
    return SIX_OK;
}

static six_status on_disconnect(uintptr_t stopping, const six_value *args, size_t count) {
    if (!*(const bool *)stopping) {
        note_failure();
    }
    return SIX_OK;
}

static six_status send_sample(uintptr_t user, const six_value *workers, size_t count) {
    six_value message = {SIX_BYTES, 0, SAMPLE_SIZE, sample, NULL};
    return count ? six_worker_send((six_worker *)workers->data, &message) : SIX_EWORKER;
}

static bool has_head(six_slice received) { return has_failed() || contains(received, "\r\n\r\n"); }

static void use_cluster(void) {
    RUN_UNTIL (scene.started || has_failed())
        ;
    TRY(has_failed() ? SIX_EWORKER : six_cluster_workers(scene.cluster, send_sample, 0));
    RUN_UNTIL (scene.answered || has_failed())
        ;
    TRY(has_failed() ? SIX_EWORKER : SIX_OK);
    six_slice response = ask((six_slice)BYTES("GET / HTTP/1.0\r\n\r\n"), has_head);
    TRY(starts_with(response, "HTTP/1.1 200") ? SIX_OK : SIX_ECONNRESET);
    note("served");
    close_client();
}

static void run_cluster(uint64_t policy) {
    static bool stopping;
    stopping = false;
    memset(&scene, 0, sizeof scene);
    MAKE(six_command, command, six_command_new("/bin/true", out));
    MAKE(six_cluster, cluster, six_cluster_new(loop, command, out));
    scene.cluster = cluster;
    const bool *closed = follow(cluster);
    TRY(closed ? six_on(cluster, "fork", on_fork, 0) : SIX_ENOMEM);
    TRY(six_on(cluster, "start", on_start, 0));
    TRY(six_on(cluster, "broadcast", on_broadcast, 0));
    TRY(six_on(cluster, "log", on_log, 0));
    TRY(six_on(cluster, "disconnect", on_disconnect, (uintptr_t)&stopping));
    TRY(six_cluster_set(cluster, SIX_CLUSTER_POLICY, policy));
    /* So long that only a hang would meet them. */
    TRY(six_cluster_set(cluster, SIX_CLUSTER_GRACE_NS, 600 * SECOND));
    TRY(six_cluster_set(cluster, SIX_CLUSTER_EXIT_TIMEOUT_NS, 600 * SECOND));
    TRY(six_cluster_scale(cluster, 1));
    use_cluster();
    stopping = true;
    six_cluster_stop(cluster);
    RUN_UNTIL (*closed)
        ;
}

static void round_robin(void) { run_cluster(SIX_POLICY_ROUND_ROBIN); }
static void shared(void) { run_cluster(SIX_POLICY_SHARED); }

static void monitor(void) {
    MAKE(six_cluster, cluster, six_cluster_new(loop, NULL, out));
    memset(&scene, 0, sizeof scene);
    TRY(follow(cluster) ? six_on(cluster, "monitor", on_start, 0) : SIX_ENOMEM);
    TRY(six_cluster_monitor(cluster, scratch_path("socket"), -1));
    RUN_UNTIL (scene.started || has_failed())
        ;
    TRY(has_failed() ? SIX_EWORKER : SIX_OK);
    six_slice response = ask((six_slice)BYTES("GET /metrics HTTP/1.0\r\n\r\n"), NULL);
    TRY(starts_with(response, "HTTP/1.1 200") && contains(response, "# TYPE") ? SIX_OK
                                                                              : SIX_ECONNRESET);
}

const scenario scenarios[] = {SCENARIO(round_robin, "sample:150000 served"),
                              SCENARIO(shared, "sample:150000 served"),
                              SCENARIO(monitor, ""),
                              {0}};
