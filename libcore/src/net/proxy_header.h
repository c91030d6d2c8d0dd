/* The PROXY protocol, versions 1 and 2: a proxy names the client before it passes any bytes on. */
#pragma once

#include "base/bytes.h"
#include "net/address.h"

/* All zeros is a header of which nothing has come. */
typedef struct sx_proxy_header {
    sx_bytes held;
    bool whole;
    /* Its size is 0 if the proxy names nobody, as for its own health checks. */
    sx_address client;
} sx_proxy_header;

/* Returns how much of `input` belongs to the header. Errors: SIX_EPROTO, SIX_ENOMEM. */
ptrdiff_t sx_proxy_header_read(sx_proxy_header *header, six_slice input);
