/* Socket addresses, to and from text. */
#include "net/address.h"

#include "base/object.h"

#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

/* A zone is an interface's name or number. uv_ip6_addr takes only a name, ignores one that it does
 * not know, and drops all but 39 characters of the address before it. */
static six_status read_zone(struct sockaddr_in6 *address, const char *mark) {
    address->sin6_scope_id = mark ? if_nametoindex(mark + 1) : 0;
    if (!mark || address->sin6_scope_id) {
        return SIX_OK;
    }
    size_t digits = strspn(mark + 1, "0123456789");
    if (!digits || digits > 9 || mark[1 + digits]) {
        return SIX_ENODEV;
    }
    address->sin6_scope_id = (uint32_t)strtoul(mark + 1, NULL, 10);
    return SIX_OK;
}

six_status sx_address_from_ip(sx_address *address, const char *host, int32_t port) {
    if (port < 0 || port > UINT16_MAX) {
        return SIX_ERANGE;
    }
    memset(address, 0, sizeof *address);
    if (uv_ip4_addr(host, port, &address->ip4) == 0) {
        address->size = sizeof address->ip4;
    } else if (uv_inet_pton(AF_INET6, host, &address->ip6.sin6_addr) == 0) {
        address->ip6.sin6_family = AF_INET6;
        address->ip6.sin6_port = htons((uint16_t)port);
        address->size = sizeof address->ip6;
        return read_zone(&address->ip6, strchr(host, '%'));
    }
    return address->size ? SIX_OK : SIX_ENOTFOUND;
}

six_status sx_address_from_name(sx_address *address, const char *host, int32_t port) {
    six_status status = sx_address_from_ip(address, host, port);
    struct addrinfo *found;
    if (status != SIX_ENOTFOUND ||
        getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0) {
        return status;
    }
    const struct addrinfo *best = found;
    while (best->ai_family != AF_INET && best->ai_next) {
        best = best->ai_next;
    }
    best = best->ai_family == AF_INET ? best : found;
    memcpy(address, best->ai_addr, best->ai_addrlen);
    address->size = best->ai_addrlen;
    *(best->ai_family == AF_INET ? &address->ip4.sin_port : &address->ip6.sin6_port) =
        htons((uint16_t)port);
    freeaddrinfo(found);
    return SIX_OK;
}

six_status sx_address_from_path(sx_address *address, const char *path) {
    size_t length = strlen(path);
    if (length >= sizeof address->local.sun_path) {
        return SIX_ENAMETOOLONG;
    }
    memset(address, 0, sizeof *address);
    address->local.sun_family = AF_UNIX;
    memcpy(address->local.sun_path, path, length + 1);
    if (*path == '@') {
        address->local.sun_path[0] = '\0';
    }
    address->size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    return length ? SIX_OK : SIX_ENOENT;
}

six_status sx_address_of_socket(sx_address *address, int fd, int32_t side) {
    memset(address, 0, sizeof *address);
    address->size = sizeof address->local;
    int result = side == SIX_LOCAL ? getsockname(fd, &address->any, &address->size)
                                   : getpeername(fd, &address->any, &address->size);
    return result < 0 ? sx_errno() : SIX_OK;
}

/* A link-local address cannot be answered without its interface. */
static void add_zone(char *text, uint32_t interface) {
    char *end = text + strlen(text);
    if (interface && if_indextoname(interface, end + 1)) {
        *end = '%';
    }
}

six_status sx_address_split(const sx_address *address, char *host, size_t capacity, int32_t *port) {
    char text[SIX_ADDRESS_SIZE] = "";
    const struct in6_addr *ip6 = &address->ip6.sin6_addr;
    switch (address->any.sa_family) {
    case AF_INET:
        uv_ip4_name(&address->ip4, text, sizeof text);
        *port = ntohs(address->ip4.sin_port);
        break;
    case AF_INET6:
        if (IN6_IS_ADDR_V4MAPPED(ip6)) {
            uv_inet_ntop(AF_INET, &ip6->s6_addr[12], text, sizeof text);
        } else {
            uv_ip6_name(&address->ip6, text, sizeof text);
            add_zone(text, address->ip6.sin6_scope_id);
        }
        *port = ntohs(address->ip6.sin6_port);
        break;
    case AF_UNIX:
        memcpy(text, address->local.sun_path, sizeof address->local.sun_path);
        if (!text[0] && text[1]) {
            text[0] = '@';
        }
        *port = -1;
        break;
    default:
        return SIX_EAFNOSUPPORT;
    }
    size_t size = strlen(text) + 1;
    if (size > capacity) {
        return SIX_ERANGE;
    }
    memcpy(host, text, size);
    return SIX_OK;
}

void sx_address_join(char name[SX_ADDRESS_NAME_SIZE], const char *host, int32_t port) {
    if (port < 0) {
        (void)snprintf(name, SX_ADDRESS_NAME_SIZE, "%.127s", host);
    } else if (strchr(host, ':')) {
        (void)snprintf(name, SX_ADDRESS_NAME_SIZE, "[%.127s]:%d", host, port);
    } else {
        (void)snprintf(name, SX_ADDRESS_NAME_SIZE, "%.127s:%d", host, port);
    }
}

void sx_address_name(const sx_address *address, char name[SX_ADDRESS_NAME_SIZE]) {
    char host[SIX_ADDRESS_SIZE] = "";
    int32_t port = -1;
    sx_address_split(address, host, sizeof host, &port);
    sx_address_join(name, host, port);
}
