/* Listening sockets that workers share. They outlast any one worker, so connections wait in the
 * backlog while none is there. */
#include "daemon/primary.h"

#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

/* A new worker is ready at its first address, and may take a moment to ask for the next. */
#define UNUSED_LIFETIME (5 * SECOND)

static struct shared {
    char *host;
    int port, serial, fd;
    uint64_t unused_since;
} table[64];

static int listen_at(const struct sockaddr *address, socklen_t size) {
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -errno;
    }
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->sa_family == AF_INET6) {
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    }
    if (bind(fd, address, size) < 0 || listen(fd, SOMAXCONN) < 0) {
        int cause = errno;
        close(fd);
        return -cause;
    }
    return fd;
}

static bool is_abandoned(const struct sockaddr_un *address) {
    struct stat info;
    if (lstat(address->sun_path, &info) < 0 || !S_ISSOCK(info.st_mode)) {
        return false;
    }
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0) {
        return false;
    }
    bool refused = connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 &&
                   errno == ECONNREFUSED;
    close(probe);
    return refused;
}

static int listen_unix(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        return -ENAMETOOLONG;
    }
    memcpy(address.sun_path, path, strlen(path) + 1);
    if (is_abandoned(&address)) {
        unlink(path);
    }
    return listen_at((struct sockaddr *)&address, sizeof address);
}

static int listen_tcp(const char *host, int port) {
    if (!*host) {
        int fd = listen_tcp("::", port);
        return fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL ? listen_tcp("0.0.0.0", port) : fd;
    }
    OWNED_TEXT service = format("%d", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    if (getaddrinfo(host, service, &hints, &found) != 0) {
        return -EADDRNOTAVAIL;
    }
    int fd = listen_at(found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return fd;
}

static uint64_t bit_of(const struct shared *socket) { return UINT64_C(1) << (socket - table); }

static struct shared *find(const char *host, int port, int serial) {
    for (struct shared *each = table; each < table + COUNT(table); each++) {
        if (each->host && same(each->host, host) && each->port == port && each->serial == serial) {
            return each;
        }
    }
    return NULL;
}

int sockets_get(const char *host, int port, int serial, uint64_t *holder) {
    struct shared *socket = find(host, port, serial);
    for (struct shared *spare = table; !socket && spare < table + COUNT(table); spare++) {
        if (!spare->host) {
            int fd = port < 0 ? listen_unix(host) : listen_tcp(host, port);
            if (fd < 0) {
                return fd;
            }
            *spare = (struct shared){format("%s", host), port, serial, fd, 0};
            socket = spare;
        }
    }
    if (!socket) {
        return -EMFILE;
    }
    *holder |= bit_of(socket);
    return socket->fd;
}

static uint64_t held_by_workers(void) {
    uint64_t held = 0;
    for (const worker *each = app.workers; each; each = each->next) {
        held |= each->sockets;
    }
    return held;
}

static void close_socket(struct shared *socket) {
    if (socket->port < 0) {
        unlink(socket->host);
    }
    close(socket->fd);
    free(socket->host);
    socket->host = NULL;
}

void sockets_drop(const char *host, int port, int serial, uint64_t *holder) {
    struct shared *socket = find(host, port, serial);
    if (socket) {
        *holder &= ~bit_of(socket);
        if (!(held_by_workers() & bit_of(socket))) {
            close_socket(socket);
        }
    }
}

void sockets_review(void) {
    uint64_t held = held_by_workers();
    for (const instance *each = app.instances; each; each = each->next) {
        bool coming = each->status == WAITING || each->goal == GOAL_RESTART ||
                      (each->current && !each->current->ready);
        held |= coming ? UINT64_MAX : 0;
    }
    for (struct shared *each = table; each < table + COUNT(table); each++) {
        if (!each->host || held & bit_of(each)) {
            each->unused_since = 0;
            continue;
        }
        each->unused_since = each->unused_since ? each->unused_since : six_now();
        if (!app_is_running() || is_due(each->unused_since + UNUSED_LIFETIME)) {
            close_socket(each);
        }
    }
}
