/* A cluster that stands for its whole process: signals, systemd, and the duties of PID 1. */
#include "cluster/primary.h"

#include <signal.h>
#include <sixphase/emitter.h>
#include <stdlib.h>
#include <unistd.h>

/* A terminal and a wrapper such as `timeout` may both pass on one Ctrl-C. */
#define REPEAT_WINDOW SX_SECOND

int32_t six_systemd_notify(const char *state) {
    const char *path = getenv("NOTIFY_SOCKET");
    if (!state || !path || !*path) {
        return state ? 0 : SIX_EINVAL;
    }
    sx_address address;
    SX_TRY(sx_address_from_path(&address, path));
    int fd = sx_socket(AF_UNIX, SOCK_DGRAM);
    SX_TRY(fd);
    bool sent = sendto(fd, state, strlen(state), MSG_NOSIGNAL, &address.any, address.size) >= 0;
    int32_t result = sent ? 1 : sx_errno();
    close(fd);
    return result;
}

void sx_system_notify(const six_cluster *cluster, const char *state) {
    if (cluster->settings[SIX_CLUSTER_MAIN]) {
        six_systemd_notify(state);
    }
}

void sx_system_tick(const six_cluster *cluster) {
    if (getenv("WATCHDOG_USEC")) {
        sx_system_notify(cluster, "WATCHDOG=1");
    }
}

static void stop_or_hurry(six_cluster *cluster) {
    if (cluster->stage == SX_STAGE_RUNNING) {
        six_cluster_stop(cluster);
    } else if (six_now() - cluster->stop_began >= REPEAT_WINDOW) {
        sx_cluster_log(cluster, SIX_LOG_WARNING, "asked again to stop; killing the workers");
        sx_cluster_hurry(cluster);
    }
}

static void resize(six_cluster *cluster, int32_t slots) {
    if (slots > 0 && six_cluster_scale(cluster, slots) == SIX_OK) {
        sx_cluster_log(cluster, SIX_LOG_INFO, "scaling to %d", slots);
    }
}

static six_status on_signal(uintptr_t user, const six_value *args, size_t count) {
    (void)count;
    six_cluster *cluster = (six_cluster *)user;
    switch (args->bits) {
    case SIGHUP:
        six_cluster_reload(cluster);
        break;
    case SIGTTIN:
    case SIGTTOU:
        resize(cluster, cluster->slot_count + (args->bits == SIGTTIN ? 1 : -1));
        break;
    case SIGCHLD:
        sx_processes_reap_all(sx_loop_of(cluster));
        break;
    default:
        stop_or_hurry(cluster);
    }
    return SIX_OK;
}

six_status sx_system_start(six_cluster *cluster) {
    static const int numbers[SX_SIGNAL_COUNT] = {SIGTERM, SIGINT,  SIGHUP,
                                                 SIGTTIN, SIGTTOU, SIGCHLD};
    six_status status = SIX_OK;
    for (size_t i = 0; i < SX_SIGNAL_COUNT && status >= 0; i++) {
        if (numbers[i] != SIGCHLD || getpid() == 1) {
            status = six_signal_new(sx_loop_of(cluster), numbers[i], &cluster->signals[i]);
            status = status < 0
                         ? status
                         : six_on(cluster->signals[i], "signal", on_signal, (uintptr_t)cluster);
        }
    }
    if (status < 0) {
        sx_system_stop(cluster);
    }
    return status;
}

void sx_system_stop(six_cluster *cluster) {
    for (size_t i = 0; i < SX_SIGNAL_COUNT; i++) {
        six_object_close(cluster->signals[i]);
        six_object_release(cluster->signals[i]);
        cluster->signals[i] = NULL;
    }
}
