/* The primary's own HTTP server: liveness, readiness and metrics. */
#include "cluster/primary.h"

#include <sixphase/emitter.h>

/* It must not use up the descriptors that connections to the workers need. */
enum { MAX_CONNECTIONS = 64 };
#define PATIENCE (5 * SX_SECOND)

static bool is_ready(const six_cluster *cluster) {
    SX_EACH (six_worker, worker, &cluster->workers, link) {
        if (worker->state == SIX_STATE_READY) {
            return cluster->started && cluster->stage == SX_STAGE_RUNNING;
        }
    }
    return false;
}

static bool equals(const six_value *value, const char *text) {
    return value->bits == strlen(text) && memcmp(value->data, text, value->bits) == 0;
}

static void reply(const six_cluster *cluster, const six_value *request, int status,
                  six_slice body) {
    const six_header headers[] = {
        {SX_SLICE("content-type"), SX_SLICE("text/plain; version=0.0.4; charset=utf-8")},
        {SX_SLICE("allow"), SX_SLICE("GET, HEAD")}};
    six_http_respond(cluster->monitor, request[SIX_REQUEST_EXCHANGE].bits, status, headers,
                     status == 405 ? 2 : 1, body.data, body.size);
}

static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    (void)count;
    const six_cluster *cluster = (six_cluster *)user;
    const six_value *method = &request[SIX_REQUEST_METHOD];
    const six_value *path = &request[SIX_REQUEST_PATH];
    six_status status = SIX_OK;
    if (!equals(method, "GET") && !equals(method, "HEAD")) {
        reply(cluster, request, 405, SX_SLICE("only GET and HEAD are allowed\n"));
    } else if (equals(path, "/live")) {
        reply(cluster, request, 200, SX_SLICE("live\n"));
    } else if (equals(path, "/ready")) {
        bool ready = is_ready(cluster);
        reply(cluster, request, ready ? 200 : 503,
              ready ? SX_SLICE("ready\n") : SX_SLICE("not ready\n"));
    } else if (equals(path, "/metrics")) {
        sx_bytes text = {0};
        if ((status = sx_metrics_write(cluster, &text)) == SIX_OK) {
            reply(cluster, request, 200, sx_bytes_slice(&text));
        }
        sx_bytes_clear(&text, NULL);
    } else {
        reply(cluster, request, 404, SX_SLICE("try /live, /ready or /metrics\n"));
    }
    return status;
}

static six_status on_listening(uintptr_t user, const six_value *args, size_t count) {
    sx_handle_emit(&((six_cluster *)user)->handle, SX_CLUSTER_MONITOR, args, count);
    return SIX_OK;
}

static six_status on_error(uintptr_t user, const six_value *args, size_t count) {
    (void)count;
    six_object_retain((void *)args->data);
    sx_cluster_fail((six_cluster *)user, (six_error *)args->data);
    return SIX_OK;
}

static six_status start(six_cluster *cluster, const char *host, int32_t port) {
    SX_TRY(six_http_server_new(sx_loop_of(cluster), &cluster->monitor));
    six_server *server = cluster->monitor;
    six_object_set_ref(server, false);
    six_server_set(server, SIX_SERVER_EXCLUSIVE, 1);
    six_server_set(server, SIX_SERVER_MAX_CONNECTIONS, MAX_CONNECTIONS);
    six_server_set(server, SIX_HTTP_HEAD_TIMEOUT_NS, PATIENCE);
    six_server_set(server, SIX_HTTP_STALL_TIMEOUT_NS, PATIENCE);
    SX_TRY(six_on(server, "request", on_request, (uintptr_t)cluster));
    SX_TRY(six_on(server, "listening", on_listening, (uintptr_t)cluster));
    SX_TRY(six_on(server, "error", on_error, (uintptr_t)cluster));
    return port == -1 ? six_server_listen_unix(server, host)
                      : six_server_listen(server, host, port);
}

six_status six_cluster_monitor(six_cluster *cluster, const char *host, int32_t port) {
    SX_ENTER(cluster, &sx_cluster_class);
    if (cluster->monitor) {
        return SIX_EALREADY;
    }
    six_status status = start(cluster, host, port);
    if (status < 0) {
        sx_monitor_close(cluster);
    }
    return status;
}

void sx_monitor_close(six_cluster *cluster) {
    six_object_close(cluster->monitor);
    six_object_release(cluster->monitor);
    cluster->monitor = NULL;
}
