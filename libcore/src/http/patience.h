/* How long a client is waited for, in every version of the protocol. */
#pragma once

#include "http/server.h"

#define SX_NEVER UINT64_MAX

/* How long a stopping server waits for a request that may be on its way. */
#define SX_LAST_CALL SX_SECOND

/* How long a closing connection reads on, for a client that sends all before it reads anything. */
#define SX_LINGER (10 * SX_SECOND)

/* A stalled write is looked at this many times before it counts as one. */
enum { SX_LOOKS_PER_STALL = 4 };

/* Returns when the timeout that `setting` names ends, if it begins at `time`. */
static inline uint64_t sx_timeout_from(const sx_http_server *server, uint64_t time, int setting) {
    uint64_t timeout = sx_http_setting(server, setting);
    return timeout ? sx_after(time, timeout) : SX_NEVER;
}

/* A body starts with the stall timeout in hand, and each byte earns time back, up to that much.
 * Returns whether it has all of it again. */
bool sx_body_earn_time(const sx_http_server *server, uint64_t *deadline, size_t size);

/* Looks at whether the client has taken anything of the output for the stall timeout. */
bool sx_write_has_stalled(sx_http_connection *connection);
