/* The calls that only Linux has, for other processes. */
#include "base/child.h"

#include "base/value.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* P_PIDFD, which the C library names only from 2.36. */
enum { WAIT_FOR_PIDFD = 3 };

void sx_close(int *fd) {
    if (*fd >= 0) {
        close(*fd);
    }
    *fd = -1;
}

int sx_duplicate_as_is(int fd) {
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    return copy < 0 ? sx_errno() : copy;
}

/* A host may have closed its standard descriptors, whose numbers a child's are about to take. */
static int above_standard(int fd) {
    if (fd > STDERR_FILENO) {
        return fd;
    }
    int copy = sx_duplicate_as_is(fd);
    close(fd);
    return copy;
}

six_status sx_pair(int type, int ends[2]) {
    if ((type ? socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) : pipe2(ends, O_CLOEXEC)) < 0) {
        return sx_errno();
    }
    ends[0] = above_standard(ends[0]);
    ends[1] = above_standard(ends[1]);
    if (ends[0] < 0 || ends[1] < 0) {
        sx_close(&ends[0]);
        sx_close(&ends[1]);
        return SIX_EMFILE;
    }
    return SIX_OK;
}

void sx_set_nonblocking(int fd) { ioctl(fd, FIONBIO, &(int){1}); }

int sx_child_open(pid_t pid) {
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    return fd < 0 ? sx_errno() : above_standard(fd);
}

six_status sx_child_signal(int pidfd, int signal) {
    return syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) < 0 ? sx_errno() : SIX_OK;
}

bool sx_child_reap(int pidfd, int *code, int *signal) {
    siginfo_t info = {0};
    *code = -1;
    *signal = 0;
    if (waitid((idtype_t)WAIT_FOR_PIDFD, (id_t)pidfd, &info, WEXITED | WNOHANG) < 0) {
        return true;
    }
    if (info.si_pid) {
        *(info.si_code == CLD_EXITED ? code : signal) = info.si_status;
    }
    return info.si_pid != 0;
}

uint64_t sx_resident_bytes(pid_t pid) {
    char text[128];
    (void)snprintf(text, sizeof text, "/proc/%d/statm", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    sx_close(&fd);
    text[size < 0 ? 0 : size] = '\0';
    const char *second = strchr(text, ' ');
    return second ? strtoull(second, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

void sx_kill_self_after(uint64_t delay_ns) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    /* A time of all zeros would disarm it. */
    struct itimerspec time = {
        .it_value = {(time_t)(delay_ns / SX_SECOND), (long)(delay_ns % SX_SECOND) | 1}};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) {
        timer_settime(timer, 0, &time, NULL);
    }
}

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(SX_MAX_PASSED * sizeof(int))];
} control;

ptrdiff_t sx_send_with(int socket, six_slice bytes, const int *fds, size_t count) {
    struct iovec vector = {(void *)bytes.data, bytes.size};
    struct msghdr message = {.msg_iov = &vector, .msg_iovlen = 1};
    control rights = {.space = {0}};
    if (count) {
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        rights.header.cmsg_len = CMSG_LEN(count * sizeof(int));
        memcpy(rights.space + CMSG_LEN(0), fds, count * sizeof(int));
        message.msg_control = &rights;
        message.msg_controllen = CMSG_SPACE(count * sizeof(int));
    }
    ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    return sent < 0 ? sx_errno() : sent;
}

ptrdiff_t sx_receive_with(int socket, void *buffer, size_t size, sx_passed *passed) {
    control rights;
    struct iovec vector = {buffer, size};
    struct msghdr message = {.msg_iov = &vector,
                             .msg_iovlen = 1,
                             .msg_control = passed ? &rights : NULL,
                             .msg_controllen = passed ? sizeof rights : 0};
    ssize_t received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    six_status status = received < 0 ? sx_errno() : SIX_OK;
    if (passed) {
        passed->count = 0;
        passed->cut = received >= 0 && (message.msg_flags & MSG_CTRUNC);
        if (received >= 0 && message.msg_controllen && rights.header.cmsg_type == SCM_RIGHTS) {
            passed->count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
            memcpy(passed->fds, rights.space + CMSG_LEN(0), passed->count * sizeof(int));
        }
    }
    return received < 0 ? status : received;
}

void sx_passed_close(sx_passed *passed, size_t from) {
    while (passed->count > from) {
        close(passed->fds[--passed->count]);
    }
}
