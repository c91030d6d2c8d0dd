/* Finding a host's addresses through the system's resolver. */
#include "pool/request.h"

#include <netdb.h>
#include <sixphase/dns.h>

static six_status status_of(sx_request *request, int code) {
    switch (code) {
    case EAI_NONAME:
    case EAI_NODATA:
    case EAI_ADDRFAMILY:
        return SIX_ENOTFOUND;
    case EAI_MEMORY:
        return SIX_ENOMEM;
    case EAI_SYSTEM:
        return sx_errno();
    default:
        return sx_request_fail(request, SIX_EDNS, gai_strerror(code));
    }
}

static bool is_repeat(const struct addrinfo *first, const struct addrinfo *entry) {
    for (; first != entry; first = first->ai_next) {
        if (first->ai_addrlen == entry->ai_addrlen &&
            memcmp(first->ai_addr, entry->ai_addr, entry->ai_addrlen) == 0) {
            return true;
        }
    }
    return false;
}

static six_status look_up(sx_request *request) {
    struct addrinfo hints = {.ai_family = (int)request->given.numbers[0],
                             .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    int code = getaddrinfo(request->given.name, NULL, &hints, &found);
    if (code != 0) {
        return status_of(request, code);
    }
    six_status status = SIX_OK;
    for (const struct addrinfo *entry = found; entry && status == SIX_OK; entry = entry->ai_next) {
        char text[NI_MAXHOST];
        if (!is_repeat(found, entry) && getnameinfo(entry->ai_addr, entry->ai_addrlen, text,
                                                    sizeof text, NULL, 0, NI_NUMERICHOST) == 0) {
            six_value row[] = {sx_text(text), sx_integer(entry->ai_family == AF_INET ? 4 : 6)};
            status = sx_request_add_row(request, row, SX_COUNT(row));
        }
    }
    freeaddrinfo(found);
    return status == SIX_OK && !request->rows.data ? SIX_ENOTFOUND : status;
}

six_status six_dns_lookup(six_loop *loop, const char *host, int32_t family, six_callback done,
                          uintptr_t user, six_release release, six_job *out) {
    static const sx_request_kind kind = {
        .lane = SIX_LANE_LOOKUP, .operation = "look up", .work = look_up};
    if (family != 0 && family != 4 && family != 6) {
        return SIX_EINVAL;
    }
    sx_arguments given = {.name = host,
                          .numbers = {family == 4   ? AF_INET
                                      : family == 6 ? AF_INET6
                                                    : AF_UNSPEC}};
    return sx_request_start(loop, &kind, &given, (sx_callback){done, user, release}, out);
}
