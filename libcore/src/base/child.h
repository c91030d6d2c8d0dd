/* The calls that only Linux has, for other processes: watching them, and passing descriptors. */
#pragma once

#include "base/os.h"

#include <sys/types.h>

enum { SX_MAX_PASSED = 32 };

/* These return a close-on-exec descriptor above the standard three, or a status. */
int sx_child_open(pid_t pid);
int sx_duplicate_as_is(int fd);

/* Makes a pipe (for type 0) or a pair of Unix sockets: blocking, close-on-exec, and above the
 * standard three. */
six_status sx_pair(int type, int ends[2]);
void sx_set_nonblocking(int fd);

/* Closes the descriptor unless it is negative, and sets it to -1. */
void sx_close(int *fd);

six_status sx_child_signal(int pidfd, int signal);

/* Reaps the child if it has exited, and returns whether it had. The results are those of "exit". */
bool sx_child_reap(int pidfd, int *code, int *signal);

/* Returns a process's resident bytes, or 0. */
uint64_t sx_resident_bytes(pid_t pid);

/* Has the kernel kill this process after a delay, whatever it is doing by then. */
void sx_kill_self_after(uint64_t delay_ns);

/* As sx_send, with up to SX_MAX_PASSED descriptors that travel with the first byte. */
ptrdiff_t sx_send_with(int socket, six_slice bytes, const int *fds, size_t count);

typedef struct {
    int fds[SX_MAX_PASSED];
    size_t count;
    /* More were sent than arrived: this process is out of descriptors. */
    bool cut;
} sx_passed;

/* Returns the bytes received or a status, without waiting. A null `passed` drops descriptors. */
ptrdiff_t sx_receive_with(int socket, void *buffer, size_t size, sx_passed *passed);
void sx_passed_close(sx_passed *passed, size_t from);
