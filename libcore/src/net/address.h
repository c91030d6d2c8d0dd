/* Socket addresses, to and from text. */
#pragma once

#include <sixphase/stream.h>

#include <netinet/in.h>
#include <sys/un.h>

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in ip4;
        struct sockaddr_in6 ip6;
        struct sockaddr_un local;
    };
    socklen_t size;
} sx_address;

/* Room for the text of sx_address_name. */
enum { SX_ADDRESS_NAME_SIZE = SIX_ADDRESS_SIZE + 16 };

/* Returns SIX_ENOTFOUND if `host` is not an IP address, and SIX_ERANGE for a bad port. */
six_status sx_address_from_ip(sx_address *address, const char *host, int32_t port);

/* Takes a name too, and blocks while it is looked up. Prefers IPv4. */
six_status sx_address_from_name(sx_address *address, const char *host, int32_t port);

six_status sx_address_from_path(sx_address *address, const char *path);
six_status sx_address_of_socket(sx_address *address, int fd, int32_t side);

/* As six_stream_address. An IPv4 address that is mapped into IPv6 reads as IPv4. */
six_status sx_address_split(const sx_address *address, char *host, size_t capacity, int32_t *port);

/* Writes "host:port", "[host]:port" or, for a negative port, just the host, cut to fit. */
void sx_address_join(char name[SX_ADDRESS_NAME_SIZE], const char *host, int32_t port);
void sx_address_name(const sx_address *address, char name[SX_ADDRESS_NAME_SIZE]);
