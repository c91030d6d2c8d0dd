/* Making listening sockets. */
#include "net/bind.h"

#include "net/socket.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_ACTIVATED = 3, MAX_ACTIVATED = 1024 };

bool sx_same_address(const sx_address *first, const sx_address *second) {
    char names[2][SX_ADDRESS_NAME_SIZE];
    sx_address_name(first, names[0]);
    sx_address_name(second, names[1]);
    return first->any.sa_family == second->any.sa_family && strcmp(names[0], names[1]) == 0;
}

/* Whether `bound` serves all that listening on `wanted` would. A unit's bare port means "::". */
static bool covers(const sx_address *bound, const sx_address *wanted) {
    return sx_same_address(bound, wanted) ||
           (bound->any.sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&bound->ip6.sin6_addr) &&
            wanted->any.sa_family == AF_INET && wanted->ip4.sin_addr.s_addr == INADDR_ANY &&
            wanted->ip4.sin_port == bound->ip6.sin6_port);
}

static long number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

/* Returns the socket that systemd opened for an address, or -1. */
static int find_activated(const sx_address *wanted) {
    long count = number_in("LISTEN_PID") == getpid() ? number_in("LISTEN_FDS") : 0;
    for (int i = 0; i < count && i < MAX_ACTIVATED; i++) {
        int fd = FIRST_ACTIVATED + i;
        int listening = 0;
        sx_address bound;
        getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof listening});
        if (listening && sx_address_of_socket(&bound, fd, SIX_LOCAL) == SIX_OK &&
            covers(&bound, wanted)) {
            return fd;
        }
    }
    return -1;
}

/* Removes a socket file that a dead server left behind. Returns whether it did. */
static bool remove_stale_socket(const sx_address *address) {
    struct stat info;
    const char *path = address->local.sun_path;
    if (lstat(path, &info) < 0 || !S_ISSOCK(info.st_mode)) {
        return false;
    }
    int probe = sx_socket(AF_UNIX, SOCK_STREAM);
    if (probe < 0) {
        return false;
    }
    bool stale = connect(probe, &address->any, address->size) < 0 && errno == ECONNREFUSED;
    close(probe);
    return stale && unlink(path) == 0;
}

static six_status bind_socket(sx_binding *binding, int fd) {
    const sx_address *address = &binding->address;
    int family = address->any.sa_family;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (family == AF_INET6) {
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    }
    six_status status = bind(fd, &address->any, address->size) < 0 ? sx_errno() : SIX_OK;
    if (status == SIX_EADDRINUSE && family == AF_UNIX && remove_stale_socket(address)) {
        status = bind(fd, &address->any, address->size) < 0 ? sx_errno() : SIX_OK;
    }
    struct stat info;
    if (status == SIX_OK && family == AF_UNIX && lstat(address->local.sun_path, &info) == 0) {
        binding->inode = info.st_ino;
        if (binding->permissions && chmod(address->local.sun_path, binding->permissions) < 0) {
            return sx_errno();
        }
    }
    return status;
}

/* Takes over `fd`, and returns it or the failure. */
static int start_listening(sx_binding *binding, int fd, six_status status, int backlog) {
    if (status == SIX_OK) {
        status = listen(fd, backlog) < 0 ? sx_errno()
                                         : sx_address_of_socket(&binding->address, fd, SIX_LOCAL);
    }
    if (status < 0) {
        sx_binding_remove(binding);
        close(fd);
        return status;
    }
    /* Accepted sockets inherit it. */
    sx_socket_no_delay(fd);
    return fd;
}

int sx_binding_adopt(sx_binding *binding, int fd, int backlog) {
    SX_TRY(sx_address_of_socket(&binding->address, fd, SIX_LOCAL));
    int copy = sx_duplicate(fd);
    return copy < 0 ? copy : start_listening(binding, copy, SIX_OK, backlog);
}

int sx_binding_listen(sx_binding *binding, int backlog) {
    int fd = find_activated(&binding->address);
    if (fd >= 0) {
        return sx_binding_adopt(binding, fd, backlog);
    }
    fd = sx_socket(binding->address.any.sa_family, SOCK_STREAM);
    return fd < 0 ? fd : start_listening(binding, fd, bind_socket(binding, fd), backlog);
}

void sx_binding_remove(sx_binding *binding) {
    struct stat info;
    const char *path = binding->address.local.sun_path;
    if (binding->inode && lstat(path, &info) == 0 && info.st_ino == binding->inode) {
        unlink(path);
    }
    binding->inode = 0;
}
