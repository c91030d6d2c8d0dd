/* Checking a request's head and laying it out for handlers. */
#include "http/request.h"

#include "http/target.h"
#include "net/tls.h"

#define IS_NAME(value, lower) \
    ((value)->bits == sizeof(lower) - 1 && memcmp((value)->data, lower, sizeof(lower) - 1) == 0)

/* Applies the rules for Host, Transfer-Encoding and Expect. Returns the status of a refusal, or 0.
 */
static uint16_t check_fields(sx_exchange *exchange, const sx_request_line *line, six_value *fields,
                             six_slice *authority) {
    six_value *host = NULL;
    for (six_value *name = fields; name < fields + 2 * (size_t)exchange->head.count; name += 2) {
        six_slice value = sx_slice_of(name + 1);
        if (IS_NAME(name, "host")) {
            if (host || !sx_is_authority(value)) {
                return 400;
            }
            host = name + 1;
        } else if (IS_NAME(name, "transfer-encoding")) {
            if (line->version != 11 || !line->is_chunked || !value.size) {
                return 400;
            }
            if (!SX_IS_WORD(value, "chunked")) {
                return 501;
            }
        } else if (IS_NAME(name, "expect") && line->version > 10) {
            if (!SX_IS_WORD(value, "100-continue")) {
                return 417;
            }
            exchange->expects_continue = true;
        }
    }
    if (host && authority->data) {
        /* RFC 9112, 3.2.2: the target's host wins, so no handler may see the other. */
        *host = sx_bytes_value(authority->data, authority->size);
    } else if (!authority->data) {
        *authority = host ? sx_slice_of(host) : SX_SLICE("");
    }
    return host || line->version == 10 ? 0 : 400;
}

uint16_t sx_request_describe(sx_exchange *exchange, six_value *request,
                             const sx_request_line *line) {
    six_value *fields = request + SX_REQUEST_VALUES;
    sx_target target;
    if (!sx_target_split(&target, line->target, line->method)) {
        return 400;
    }
    if (line->authority.data) {
        if (!sx_is_authority(line->authority)) {
            return 400;
        }
        target.authority = line->authority;
    }
    uint16_t refusal = check_fields(exchange, line, fields, &target.authority);
    if (refusal) {
        return refusal;
    }
    request[SIX_REQUEST_METHOD] = sx_value(SIX_TEXT, line->method.size, line->method.data);
    request[SIX_REQUEST_TARGET] = sx_bytes_value(line->target.data, line->target.size);
    request[SIX_REQUEST_PATH] = sx_bytes_value(target.path.data, target.path.size);
    request[SIX_REQUEST_QUERY] = sx_bytes_value(target.query.data, target.query.size);
    request[SIX_REQUEST_VERSION] = sx_integer(line->version);
    request[SIX_REQUEST_HEADERS] = sx_list(fields, 2 * (size_t)exchange->head.count);
    request[SIX_REQUEST_BODY_LENGTH] = sx_integer(line->body_length);
    request[SIX_REQUEST_SCHEME] =
        sx_is_tls(exchange->connection->base.stream) ? sx_text("https") : sx_text("http");
    request[SIX_REQUEST_AUTHORITY] = sx_bytes_value(target.authority.data, target.authority.size);
    request[SIX_REQUEST_UPGRADE] = sx_integer(SIX_UPGRADE_NONE);
    request[SIX_REQUEST_FORWARDED_FOR] = sx_text("");
    exchange->request = request;
    return 0;
}
