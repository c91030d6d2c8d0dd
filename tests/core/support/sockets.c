/* Plain sockets, for the tests of servers, channels and clusters. */
#include "support/sockets.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/un.h>
#include <unistd.h>

int dial(const char *host, int32_t port) {
    union {
        struct sockaddr any;
        struct sockaddr_in ip4;
        struct sockaddr_in6 ip6;
        struct sockaddr_un local;
    } address = {.local = {.sun_family = AF_UNIX}};
    socklen_t size = sizeof address.ip6;
    if (port < 0) {
        memcpy(address.local.sun_path, host, strlen(host) + 1);
        address.local.sun_path[0] = (char)(*host == '@' ? 0 : *host);
        size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(host));
    } else if (strchr(host, ':')) {
        address.ip6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
        inet_pton(AF_INET6, host, &address.ip6.sin6_addr);
    } else {
        address.ip4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        inet_pton(AF_INET, host, &address.ip4.sin_addr);
    }
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -1;
    }
    if (connect(fd, &address.any, size) < 0) {
        close(fd);
        return -1;
    }
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return fd;
}

int next_byte(int socket) {
    unsigned char byte = 0;
    ssize_t size = 0;
    RUN_UNTIL ((size = read(socket, &byte, 1)) >= 0 || errno != EAGAIN)
        ;
    return size > 0 ? byte : -1;
}

six_status count_call(uintptr_t user, const six_value *args, size_t count) {
    ++*(int *)user;
    return SIX_OK;
}
