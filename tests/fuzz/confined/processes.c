/* Stand-ins for child processes. */
#include "confined/confined.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linux gives out no id above 2^22. */
enum { FIRST_PID = 1 << 23 };

child children[MAX_CHILDREN];
int inherited_channel = -1;

child *running_child(unsigned number) {
    for (size_t i = 0; i < MAX_CHILDREN; i++) {
        child *each = &children[(number + i) % MAX_CHILDREN];
        if (each->pid && !each->has_exited) {
            return each;
        }
    }
    return NULL;
}

void child_exit(child *self, int code, int signal) {
    if (self->has_exited) {
        return;
    }
    check_ok(eventfd_write(self->exit, 1));
    const int held[] = {self->exit, self->channel, self->node, self->tray};
    for (size_t i = 0; i < COUNT(held); i++) {
        check(held[i] < 0 || close(held[i]) == 0);
    }
    *self = (child){self->pid, true, code, signal, -1, -1, -1, -1};
}

/* Duplicates the descriptor that a variable starts with, if it is a socket. */
static int inherit(char *const *environment, const char *start) {
    for (; *environment; environment++) {
        if (strncmp(*environment, start, strlen(start)) == 0) {
            int fd = (int)strtol(*environment + strlen(start), NULL, 10);
            struct stat info;
            bool is_socket = fstat(fd, &info) == 0 && S_ISSOCK(info.st_mode);
            return is_socket ? fcntl(fd, F_DUPFD_CLOEXEC, 3) : -1;
        }
    }
    return -1;
}

static child *with_pid(pid_t pid) {
    for (child *each = children; each < children + MAX_CHILDREN; each++) {
        if (each->pid == pid) {
            return each;
        }
    }
    return NULL;
}

/* The library's descriptor for each child. */
static int watched[MAX_CHILDREN];

static child *watched_by(int fd) {
    for (size_t i = 0; i < MAX_CHILDREN; i++) {
        if (children[i].pid && watched[i] == fd) {
            return &children[i];
        }
    }
    fail("descriptor %d watches no child", fd);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
int __wrap_posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const *arguments,
                       char *const *environment) {
    child *self = with_pid(0);
    if (!self) {
        return EAGAIN;
    }
    *pid = FIRST_PID + (pid_t)(self - children);
    *self = (child){.pid = *pid, .exit = eventfd(0, EFD_CLOEXEC), .tray = -1};
    self->channel = inherit(environment, "SIXPHASE_CHANNEL=");
    self->node = inherit(environment, "NODE_CHANNEL_FD=");
    return 0;
}

int __wrap_sx_child_open(pid_t pid) {
    child *self = with_pid(pid);
    return watched[self - children] = fcntl(self->exit, F_DUPFD_CLOEXEC, 3);
}

bool __wrap_sx_child_reap(int fd, int *code, int *signal) {
    child *self = watched_by(fd);
    *code = self->code;
    *signal = self->signal;
    self->pid = self->has_exited ? 0 : self->pid;
    return self->has_exited;
}

int __wrap_kill(pid_t pid, int signal) {
    child *self = pid > -FIRST_PID && pid < FIRST_PID ? NULL : with_pid(abs(pid));
    if (!self) {
        fail("signal %d is sent to %d, which is no child", signal, pid);
    }
    if (signal) {
        child_exit(self, -1, signal);
    }
    return 0;
}

six_status __wrap_sx_child_signal(int fd, int signal) {
    return __wrap_kill(watched_by(fd)->pid, signal);
}

int32_t __wrap_sx_parent_worker_id(void) { return inherited_channel >= 0; }

int __wrap_sx_parent_take(void) {
    int fd = inherited_channel;
    inherited_channel = -1;
    return fd;
}

/* A worker whose primary has gone would have itself killed. */
void __wrap_sx_kill_self_after(uint64_t delay_ns) {}
/* NOLINTEND(bugprone-reserved-identifier) */
