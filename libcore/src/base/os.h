/* The calls that only Linux has. */
#pragma once

#include <sixphase/value.h>

#include <errno.h>
#include <stdatomic.h>
#include <sys/socket.h>

static inline six_status sx_errno(void) { return six_status_from_errno(errno); }

/* Identifies the calling thread. It is even and not zero. */
static inline uintptr_t sx_thread_id(void) { return (uintptr_t)__builtin_thread_pointer(); }

/* Has the allocator keep up to 4 MiB of freed memory for reuse. */
void sx_recycle_large_blocks(void);

/* A word that reads 0 in a forked child, so that noticing a fork costs no call. Null on failure. */
_Atomic uintptr_t *sx_fork_word_new(void);
void sx_fork_word_free(_Atomic uintptr_t *word);

/* These return a non-blocking, close-on-exec descriptor, or a status. */
int sx_socket(int family, int type);
int sx_accept(int listener);
int sx_duplicate(int fd);
/* It is readable while its count is not zero. */
int sx_counter_new(void);

/* Adding is safe in a signal handler. Taking one returns false if the count is zero. */
void sx_counter_add(int counter);
bool sx_counter_take(int counter);

/* The kernel's number for the calling thread. Signalling one that has ended does nothing. */
int sx_thread_number(void);
void sx_thread_signal(int thread, int number);

/* These return the bytes taken or a status, and never raise SIGPIPE. At most 8 parts. */
ptrdiff_t sx_send(int socket, const six_slice *parts, size_t count);
ptrdiff_t sx_write(int fd, const six_slice *parts, size_t count);

/* As sx_send, and ends the writing side if all is taken. The end shares the last packet. */
ptrdiff_t sx_send_last(int socket, six_slice bytes);

/* Sends `first` and then part of a file, and returns how much of both went. It raises no SIGPIPE.
 */
size_t sx_send_from_file(int socket, six_slice first, int fd, uint64_t offset, size_t size);

/* As getpeername, for a TCP socket that has been reset or has ended, which that call refuses. */
six_status sx_former_peer(int socket, struct sockaddr *address, socklen_t *size);

/* Returns how many bytes the peer has yet to acknowledge, or 0 if that is not known. */
size_t sx_unacknowledged(int socket);
