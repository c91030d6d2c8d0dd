/* usage: cluster round-robin|shared WORKERS PROGRAM, to run a program as a cluster. */
#include <sixphase.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **words) {
    six_loop *loop = NULL;
    six_command *command = NULL;
    six_cluster *cluster = NULL;
    if (count != 4) {
        return 2;
    }
    six_loop_new(&loop);
    six_command_new(words[3], &command);
    six_cluster_new(loop, command, &cluster);
    six_cluster_set(cluster, SIX_CLUSTER_MAIN, 1);
    six_cluster_set(cluster, SIX_CLUSTER_POLICY,
                    strcmp(words[1], "shared") == 0 ? SIX_POLICY_SHARED : SIX_POLICY_ROUND_ROBIN);
    six_cluster_scale(cluster, (int32_t)strtol(words[2], NULL, 10));
    return six_loop_run(loop) < 0;
}
