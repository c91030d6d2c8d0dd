/* A cluster's settings: their defaults and their ranges. */
#include "cluster/primary.h"

#include <signal.h>

static const struct {
    uint64_t initial;
    uint64_t least;
    uint64_t most;
} settings[SX_SETTING_COUNT] = {
    [SIX_CLUSTER_POLICY] = {SIX_POLICY_ROUND_ROBIN, 0, SIX_POLICY_SHARED},
    [SIX_CLUSTER_READY_WHEN] = {SIX_READY_LISTENING, 0, SIX_READY_SPAWNED},
    [SIX_CLUSTER_MAIN] = {0, 0, 1},
    [SIX_CLUSTER_RESPAWN] = {1, 0, 1},
    [SIX_CLUSTER_START_TIMEOUT_NS] = {120 * SX_SECOND, 0, INT64_MAX},
    [SIX_CLUSTER_GRACE_NS] = {30 * SX_SECOND, 0, UINT64_MAX},
    [SIX_CLUSTER_EXIT_TIMEOUT_NS] = {5 * SX_SECOND, 0, UINT64_MAX},
    [SIX_CLUSTER_DRAIN_DELAY_NS] = {0, 0, INT64_MAX},
    [SIX_CLUSTER_HANG_TIMEOUT_NS] = {30 * SX_SECOND, 0, INT64_MAX},
    [SIX_CLUSTER_STALL_TIMEOUT_NS] = {50 * SX_MILLISECOND, 0, INT64_MAX},
    [SIX_CLUSTER_MIN_UPTIME_NS] = {SX_SECOND, 0, INT64_MAX},
    [SIX_CLUSTER_BACKOFF_NS] = {100 * SX_MILLISECOND, 0, INT64_MAX},
    [SIX_CLUSTER_MAX_BACKOFF_NS] = {15 * SX_SECOND, 0, INT64_MAX},
    [SIX_CLUSTER_MAX_FAILURES] = {16, 0, INT64_MAX},
    [SIX_CLUSTER_MAX_REQUESTS] = {0, 0, INT64_MAX},
    [SIX_CLUSTER_MAX_REQUESTS_JITTER] = {0, 0, INT64_MAX},
    [SIX_CLUSTER_MAX_MEMORY_BYTES] = {0, 0, INT64_MAX},
    [SIX_CLUSTER_MAX_AGE_NS] = {0, 0, INT64_MAX},
    [SIX_CLUSTER_STOP_SIGNAL] = {SIGTERM, 1, NSIG - 1}};

void sx_settings_init(six_cluster *cluster) {
    for (size_t i = 0; i < SX_SETTING_COUNT; i++) {
        cluster->settings[i] = settings[i].initial;
    }
}

six_status six_cluster_set(six_cluster *cluster, int32_t setting, uint64_t value) {
    SX_ENTER(cluster, &sx_cluster_class);
    if (setting <= 0 || setting >= SX_SETTING_COUNT) {
        return SIX_EINVAL;
    }
    if (value < settings[setting].least || value > settings[setting].most) {
        return SIX_ERANGE;
    }
    if (setting == SIX_CLUSTER_MAIN && value != cluster->settings[setting]) {
        sx_system_stop(cluster);
        SX_TRY(value ? sx_system_start(cluster) : SIX_OK);
    }
    cluster->settings[setting] = value;
    return SIX_OK;
}

six_status six_cluster_set_command(six_cluster *cluster, const six_command *command) {
    SX_ENTER(cluster, &sx_cluster_class);
    six_command *copy;
    SX_TRY(sx_command_copy(command, &copy));
    six_object_release(cluster->command);
    cluster->command = copy;
    return SIX_OK;
}
