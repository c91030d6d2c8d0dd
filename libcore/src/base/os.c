/* The calls that only Linux has. */
#include "base/os.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { MAX_PARTS = 8, LARGEST_RECYCLED = 2 << 20, LARGE_FILE = 128 << 10, MAX_UNSENT = 16 << 10 };

const char *six_version(void) { return SIX_VERSION_TEXT; }

uint64_t six_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* glibc returns free memory to the kernel past twice the largest block that has been freed. So a
 * few large buffers in flight have each page faulted in anew, which costs ten times their reading.
 * Unlike mallopt, this leaves a host's own settings alone, and lets the limit go on growing. */
void sx_recycle_large_blocks(void) {
    void *volatile block = malloc(LARGEST_RECYCLED);
    free(block);
}

_Atomic uintptr_t *sx_fork_word_new(void) {
    void *page =
        mmap(NULL, sizeof(uintptr_t), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) {
        return NULL;
    }
    madvise(page, sizeof(uintptr_t), MADV_WIPEONFORK);
    return page;
}

void sx_fork_word_free(_Atomic uintptr_t *word) { munmap((void *)word, sizeof(uintptr_t)); }

int sx_socket(int family, int type) {
    int fd = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd < 0 ? sx_errno() : fd;
}

int sx_accept(int listener) {
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    return fd < 0 ? sx_errno() : fd;
}

int sx_duplicate(int fd) {
    /* libuv refuses to close the three standard descriptors, so stay above them. */
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    if (copy < 0) {
        return sx_errno();
    }
    int on = 1;
    ioctl(copy, FIONBIO, &on);
    return copy;
}

int sx_counter_new(void) {
    int fd = eventfd(0, EFD_SEMAPHORE | EFD_NONBLOCK | EFD_CLOEXEC);
    return fd < 0 ? sx_errno() : fd;
}

void sx_counter_add(int counter) { eventfd_write(counter, 1); }

bool sx_counter_take(int counter) { return eventfd_read(counter, &(eventfd_t){0}) == 0; }

int sx_thread_number(void) { return (int)syscall(SYS_gettid); }

void sx_thread_signal(int thread, int number) { syscall(SYS_tgkill, getpid(), thread, number); }

static void to_vectors(struct iovec *vectors, const six_slice *parts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        vectors[i] = (struct iovec){(void *)parts[i].data, parts[i].size};
    }
}

ptrdiff_t sx_send(int socket, const six_slice *parts, size_t count) {
    ssize_t sent;
    if (count == 1) {
        sent = send(socket, parts->data, parts->size, MSG_NOSIGNAL);
    } else {
        struct iovec vectors[MAX_PARTS];
        to_vectors(vectors, parts, count);
        struct msghdr message = {.msg_iov = vectors, .msg_iovlen = count};
        sent = sendmsg(socket, &message, MSG_NOSIGNAL);
    }
    return sent < 0 ? sx_errno() : sent;
}

ptrdiff_t sx_send_last(int socket, six_slice bytes) {
    ssize_t sent = send(socket, bytes.data, bytes.size, MSG_NOSIGNAL | MSG_MORE);
    if (sent < 0) {
        return sx_errno();
    }
    if ((size_t)sent == bytes.size) {
        shutdown(socket, SHUT_WR);
    }
    return sent;
}

static sigset_t pipe_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

static void block_pipe_signal(sigset_t *before) {
    sigset_t set = pipe_signal();
    pthread_sigmask(SIG_BLOCK, &set, before);
}

static void restore_pipe_signal(const sigset_t *before, bool may_be_raised) {
    if (may_be_raised && !sigismember(before, SIGPIPE)) {
        sigset_t set = pipe_signal();
        sigtimedwait(&set, NULL, &(struct timespec){0, 0});
    }
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

ptrdiff_t sx_write(int fd, const six_slice *parts, size_t count) {
    struct iovec vectors[MAX_PARTS];
    to_vectors(vectors, parts, count);
    sigset_t before;
    block_pipe_signal(&before);
    ssize_t written = writev(fd, vectors, (int)count);
    ptrdiff_t result = written < 0 ? sx_errno() : written;
    /* A blocking write that the reader abandons half-way returns a count, and signals as well. */
    restore_pipe_signal(&before, true);
    return result;
}

size_t sx_send_from_file(int socket, six_slice first, int fd, uint64_t offset, size_t size) {
    /* Where TCP is paced, a large file costs half as much if the head goes alone and the kernel
     * queues little beyond what is in flight. A Unix socket refuses the option, and needs none. */
    bool is_large = size >= LARGE_FILE;
    if (is_large && first.size) {
        setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MAX_UNSENT}, sizeof(int));
    }
    int flags = MSG_NOSIGNAL | (is_large ? 0 : MSG_MORE);
    ssize_t sent = first.size ? send(socket, first.data, first.size, flags) : 0;
    if (sent != (ssize_t)first.size) {
        return sent < 0 ? 0 : (size_t)sent;
    }
    sigset_t before;
    block_pipe_signal(&before);
    sent = sendfile(socket, fd, &(off_t){(off_t)offset}, size);
    restore_pipe_signal(&before, sent != (ssize_t)size);
    return first.size + (sent < 0 ? 0 : (size_t)sent);
}

six_status sx_former_peer(int socket, struct sockaddr *address, socklen_t *size) {
    /* SO_PEERNAME refuses more room than the address needs, and both ends need the same. */
    bool found = getsockname(socket, address, size) == 0 &&
                 getsockopt(socket, SOL_SOCKET, SO_PEERNAME, address, size) == 0;
    return found ? SIX_OK : SIX_ENOTCONN;
}

size_t sx_unacknowledged(int socket) {
    int bytes = 0;
    return ioctl(socket, SIOCOUTQ, &bytes) == 0 ? (size_t)bytes : 0;
}
