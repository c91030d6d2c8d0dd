/* A worker's side of its cluster. */
#pragma once

#include "cluster/protocol.h"
#include "cluster/tray.h"
#include "net/listener.h"

#include <sixphase/cluster.h>

struct six_member {
    sx_handle handle;
    sx_wire wire;
    sx_tray tray;
    /* The servers that have listened through the primary, and what they have asked it for. */
    sx_link servers;
    sx_link leases;
    uint32_t last_request;

    /* What the primary's welcome said. */
    uint64_t report_period;
    uint64_t grace;
    uint64_t exit_timeout;
    bool timed;
    sx_tickets tickets;

    sx_timer report_timer;
    /* The counts of servers that have closed. */
    uint64_t retired[SX_REPORT_SIZE];

    bool listened_to;
    bool wants_drain;
    bool leaving;
    bool handing_over;
    /* Idle connections that are yet to be offered to the primary, and those that it turned down. */
    sx_link parcels;
    sx_task offer;
    sx_link refused;
    sx_timer retry;
    /* Keeps the loop's liveness up to date, and closes a member that has left. */
    sx_task review;
};

/* One listener's request to the primary. */
typedef struct {
    sx_link link;
    six_server *server;
    /* Null once the server has stopped listening. Its connections still need the origin. */
    sx_listener *listener;
    uint32_t request;
    uint32_t origin;
} sx_lease;

/* member.c */
six_status sx_member_join(six_loop *loop, six_member **out);

static inline six_member *sx_member_of(const six_server *server) {
    return sx_loop_of(server)->parts[SX_PART_CLUSTER];
}

static inline void sx_member_review(six_member *member) {
    if (sx_is_open(member)) {
        sx_task_queue(&sx_loop_of(member)->pending, &member->review);
    }
}

static inline six_server *sx_enrolled(sx_link *link) {
    return SX_CONTAINER(link, six_server, enrolment);
}

/* broker.c */
sx_lease *sx_lease_for(six_member *member, uint32_t origin);
six_status sx_leases_bound(six_member *member, const six_value *value);
six_status sx_leases_share(six_member *member, const six_value *value, int fd);
/* Cuts the ties to every server, for a member that is closing. */
void sx_leases_close(six_member *member);

/* handover.c */
void sx_handover_init(six_member *member);
/* Has servers hand their idle connections to the primary once they are stopping, and keep those
 * with TLS until their keep-alive ends. */
void sx_handover_start(six_member *member, uint64_t grace);
/* Whether it is kept from exiting only by idle connections that it cannot pass on. */
bool sx_handover_only_lingers(const six_member *member);
/* Serves again what has not been offered. */
void sx_handover_stop(six_member *member);

/* report.c */
void sx_report_start(six_member *member);
void sx_report_send(six_member *member, uint64_t lag);
void sx_report_enrol(six_member *member, six_server *server);
void sx_report_retire(six_member *member, six_server *server);
/* Has SIGABRT print the stack, unless the host handles that signal. */
void sx_report_stack_on_abort(void);
