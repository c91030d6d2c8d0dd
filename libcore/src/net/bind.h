/* Making listening sockets, for a server or for a cluster's primary. */
#pragma once

#include "net/address.h"

#include <sys/types.h>

typedef struct {
    sx_address address;
    /* For a socket file, or 0 to leave them to the umask. */
    mode_t permissions;
    /* The socket file that was made, if one was. */
    ino_t inode;
} sx_binding;

/* Returns a socket that listens on the binding's address, or a status, and fills in the port. If
 * systemd passed this process a socket for that address, it is a duplicate of that. */
int sx_binding_listen(sx_binding *binding, int backlog);

/* Likewise for a duplicate of a socket that is already bound. */
int sx_binding_adopt(sx_binding *binding, int fd, int backlog);

/* Removes the socket file, unless another has taken its place. */
void sx_binding_remove(sx_binding *binding);

bool sx_same_address(const sx_address *first, const sx_address *second);
