/* The channel that this process inherited. It belongs to the whole process, so this state does. */
#include "net/channel.h"

#include "loop/loop.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic int inherited = -1;
static int32_t worker_id;
/* A forked child has a copy of all this, but is not the one that the parent spawned. */
static pid_t heir;

static uint64_t socket_inode(int fd) {
    struct stat info;
    return fstat(fd, &info) == 0 && S_ISSOCK(info.st_mode) ? info.st_ino : 0;
}

void sx_parent_describe(char value[SX_CHANNEL_VALUE_SIZE], int fd, int32_t worker) {
    (void)snprintf(value, SX_CHANNEL_VALUE_SIZE, "%d:%" PRIu64 ":%d", fd, socket_inode(fd), worker);
}

/* This runs as the library loads, before the program can start children of its own. The inode
 * exposes a variable that reached this process without its descriptor. */
__attribute__((constructor)) static void claim_inheritance(void) {
    char *text = getenv(SX_CHANNEL_VARIABLE);
    if (!text) {
        return;
    }
    int fd = (int)strtol(text, &text, 10);
    uint64_t inode = *text == ':' ? strtoull(text + 1, &text, 10) : 0;
    if (inode && *text == ':' && socket_inode(fd) == inode) {
        worker_id = (int32_t)strtol(text + 1, NULL, 10);
        heir = getpid();
        inherited = fd;
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    unsetenv(SX_CHANNEL_VARIABLE);
}

int32_t sx_parent_worker_id(void) { return worker_id && heir == getpid() ? worker_id : 0; }

int sx_parent_take(void) { return heir == getpid() ? atomic_exchange(&inherited, -1) : -1; }

six_status six_parent_channel(six_loop *loop, six_channel **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out) {
        return SIX_EINVAL;
    }
    int fd = worker_id ? -1 : sx_parent_take();
    return fd < 0 ? SIX_ENOTCONN : sx_channel_new(loop, fd, out);
}
