/* One configuration of c-ares, with its sockets and retries on a loop. */
#pragma once

#include "loop/loop.h"

/* The calls that 1.18 has are marked as deprecated in later versions. */
#define CARES_NO_DEPRECATED
#include <ares.h>

enum { SX_MAX_SERVERS = 16 };

typedef struct {
    struct ares_addr_port_node nodes[SX_MAX_SERVERS];
    /* 0 for the system's servers. */
    size_t count;
} sx_server_list;

six_status sx_server_list_parse(sx_server_list *list, const char *text);

typedef struct sx_servers sx_servers;

/* Returns null without memory. The caller is its one user. */
sx_servers *sx_servers_new(six_loop *loop, sx_server_list *list, uint64_t timeout);

/* Sends a query. `answered` runs once: perhaps within this call, at the latest within the last
 * sx_servers_release. It must not call back in. */
void sx_servers_ask(sx_servers *servers, const char *name, int type, ares_callback answered,
                    void *context);

/* Returns what this process lacked for the last socket, which c-ares reports as a refusal, or
 * SIX_OK.
 */
six_status sx_servers_shortage(const sx_servers *servers);

void sx_servers_retain(sx_servers *servers);
void sx_servers_release(sx_servers *servers);
