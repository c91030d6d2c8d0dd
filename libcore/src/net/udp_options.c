/* A datagram socket's addresses, settings and multicast groups. */
#include "net/udp.h"

#include <net/if.h>

typedef struct {
    bool of_socket;
    int ip4_name;
    int ip6_name;
    uint64_t least;
    uint64_t most;
} option;

static const option options[] = {
    [SIX_UDP_BROADCAST] = {true, SO_BROADCAST, 0, 0, 1},
    [SIX_UDP_TTL] = {false, IP_TTL, IPV6_UNICAST_HOPS, 1, UINT8_MAX},
    [SIX_UDP_MULTICAST_TTL] = {false, IP_MULTICAST_TTL, IPV6_MULTICAST_HOPS, 0, UINT8_MAX},
    [SIX_UDP_MULTICAST_LOOP] = {false, IP_MULTICAST_LOOP, IPV6_MULTICAST_LOOP, 0, 1},
    [SIX_UDP_RECEIVE_BUFFER] = {true, SO_RCVBUF, 0, 1, INT32_MAX},
    [SIX_UDP_SEND_BUFFER] = {true, SO_SNDBUF, 0, 1, INT32_MAX}};

six_status six_udp_set(six_udp *udp, int32_t setting, uint64_t value) {
    SX_ENTER(udp, &sx_udp_class);
    if (setting < 1 || setting >= (int32_t)SX_COUNT(options)) {
        return SIX_EINVAL;
    }
    const option *chosen = &options[setting];
    if (value < chosen->least || value > chosen->most) {
        return SIX_ERANGE;
    }
    if (!chosen->of_socket && udp->family == AF_INET6) {
        SX_TRY(sx_socket_option(udp->io.fd, IPPROTO_IPV6, chosen->ip6_name, (int)value));
    }
    /* An IPv6 socket follows the IPv4 setting for what it sends to IPv4 peers. */
    return sx_socket_option(udp->io.fd, chosen->of_socket ? SOL_SOCKET : IPPROTO_IP,
                            chosen->ip4_name, (int)value);
}

six_status six_udp_address(six_udp *udp, int32_t side, char *host, size_t capacity, int32_t *port) {
    SX_ENTER(udp, &sx_udp_class);
    if (!host || !port || (side != SIX_LOCAL && side != SIX_REMOTE)) {
        return SIX_EINVAL;
    }
    sx_address address;
    SX_TRY(sx_address_of_socket(&address, udp->io.fd, side));
    return sx_address_split(&address, host, capacity, port);
}

/* Returns the interface's index, 0 for the system's choice, or a status. */
static int find_interface(const char *name) {
    int index = name ? (int)if_nametoindex(name) : 0;
    return name && !index ? SIX_ENODEV : index;
}

six_status six_udp_set_membership(six_udp *udp, const char *group, const char *interface_name,
                                  bool member) {
    SX_ENTER(udp, &sx_udp_class);
    if (!group) {
        return SIX_EINVAL;
    }
    sx_address address;
    SX_TRY(sx_address_from_ip(&address, group, 0));
    int index = find_interface(interface_name);
    SX_TRY(index);
    struct group_req request = {.gr_interface = (uint32_t)index};
    memcpy(&request.gr_group, &address, address.size);
    int result =
        setsockopt(udp->io.fd, address.any.sa_family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6,
                   member ? MCAST_JOIN_GROUP : MCAST_LEAVE_GROUP, &request, sizeof request);
    return result < 0 ? sx_errno() : SIX_OK;
}

six_status six_udp_set_multicast_interface(six_udp *udp, const char *interface_name) {
    SX_ENTER(udp, &sx_udp_class);
    int index = find_interface(interface_name);
    SX_TRY(index);
    if (udp->family == AF_INET6) {
        SX_TRY(sx_socket_option(udp->io.fd, IPPROTO_IPV6, IPV6_MULTICAST_IF, index));
    }
    struct ip_mreqn request = {.imr_ifindex = index};
    int result = setsockopt(udp->io.fd, IPPROTO_IP, IP_MULTICAST_IF, &request, sizeof request);
    return result < 0 ? sx_errno() : SIX_OK;
}
