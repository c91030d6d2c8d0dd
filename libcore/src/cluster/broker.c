/* Listening through the primary: what a worker's servers ask for, and its answers. */
#include "cluster/member.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void free_lease(sx_lease *lease) {
    sx_unlink(&lease->link);
    free(lease);
}

sx_lease *sx_lease_for(six_member *member, uint32_t origin) {
    /* The newest, should an address have been given up and asked for again. */
    for (sx_link *link = member->leases.prev; origin && link != &member->leases;
         link = link->prev) {
        if (SX_CONTAINER(link, sx_lease, link)->origin == origin) {
            return SX_CONTAINER(link, sx_lease, link);
        }
    }
    return NULL;
}

static sx_lease *find_request(six_member *member, uint64_t request) {
    for (sx_link *link = member->leases.next; link != &member->leases; link = link->next) {
        sx_lease *lease = SX_CONTAINER(link, sx_lease, link);
        if (lease->request == request && lease->listener) {
            return lease;
        }
    }
    return NULL;
}

/* The primary may be in another folder. A path that would grow too long stays as it is. */
static void make_absolute(sx_address *address) {
    const char *path = address->local.sun_path;
    char folder[sizeof address->local.sun_path];
    char whole[2 * sizeof folder];
    if (address->any.sa_family == AF_UNIX && *path && *path != '/' &&
        getcwd(folder, sizeof folder)) {
        (void)snprintf(whole, sizeof whole, "%s/%s", folder, path);
        sx_address_from_path(address, whole);
    }
}

static six_status ask(sx_listener *listener, int fd) {
    six_member *member = sx_member_of(listener->server);
    if (member->leaving) {
        return SIX_ECLOSED;
    }
    sx_lease *lease = malloc(sizeof *lease);
    if (!lease) {
        return SIX_ENOMEM;
    }
    *lease = (sx_lease){
        .server = listener->server, .listener = listener, .request = ++member->last_request};
    sx_list_append(&member->leases, &lease->link);
    make_absolute(&listener->binding.address);
    six_value fields[] = {sx_integer(lease->request), sx_address_value(&listener->binding.address),
                          sx_integer(listener->server->backlog),
                          sx_integer(listener->binding.permissions)};
    return sx_send_fields(&member->wire, SX_FRAME_LISTEN, fields, SX_COUNT(fields), fd);
}

static void give_up(sx_listener *listener) {
    six_member *member = sx_member_of(listener->server);
    for (sx_link *link = member->leases.next; link != &member->leases; link = link->next) {
        sx_lease *lease = SX_CONTAINER(link, sx_lease, link);
        if (lease->listener == listener) {
            six_value request = sx_integer(lease->request);
            sx_send_fields(&member->wire, SX_FRAME_UNLISTEN, &request, 1, -1);
            lease->listener = NULL;
            if (!lease->origin) {
                free_lease(lease);
            }
            return;
        }
    }
}

static void serving(six_server *server) {
    sx_send_fields(&sx_member_of(server)->wire, SX_FRAME_SERVING, NULL, 0, -1);
}

static void room(six_server *server) { sx_tray_invite(&sx_member_of(server)->tray); }

static void timed_out(six_server *server, size_t connections) {
    six_value count = sx_integer((int64_t)connections);
    sx_send_fields(&sx_member_of(server)->wire, SX_FRAME_CUT, &count, 1, -1);
}

static void forget(six_server *server) {
    six_member *member = sx_member_of(server);
    for (sx_link *link = member->leases.next, *next; link != &member->leases; link = next) {
        next = link->next;
        if (SX_CONTAINER(link, sx_lease, link)->server == server) {
            free_lease(SX_CONTAINER(link, sx_lease, link));
        }
    }
    sx_report_retire(member, server);
    sx_unlink(&server->enrolment);
    server->broker = NULL;
    sx_member_review(member);
}

six_status sx_broker_enrol(six_server *server) {
    static const sx_broker broker = {ask, give_up, serving, room, timed_out, forget};
    six_member *member;
    six_status status = sx_member_join(sx_loop_of(server), &member);
    if (status < 0) {
        return status == SIX_ENOTCONN ? SIX_OK : status;
    }
    if (member->leaving) {
        return SIX_ECLOSED;
    }
    server->broker = &broker;
    sx_list_append(&member->servers, &server->enrolment);
    sx_report_enrol(member, server);
    return SIX_OK;
}

six_status sx_leases_bound(six_member *member, const six_value *value) {
    const six_value *fields = sx_fields(value, "iiib");
    if (!fields) {
        return SIX_EPROTO;
    }
    sx_lease *lease = find_request(member, fields[0].bits);
    if (lease && !lease->origin) {
        six_status status = (six_status)fields[1].bits;
        if (status == SIX_OK) {
            SX_TRY(sx_address_from_value(&lease->listener->binding.address, &fields[3]));
            lease->origin = lease->listener->origin = (uint32_t)fields[2].bits;
        }
        sx_listener_announce(lease->listener, status);
        /* Only now is it sure that the loop runs: a program may go on starting after its listen. */
        if (status == SIX_OK) {
            sx_send_fields(&member->wire, SX_FRAME_LISTENING, fields, 1, -1);
        }
    }
    return SIX_OK;
}

six_status sx_leases_share(six_member *member, const six_value *value, int fd) {
    const six_value *fields = sx_fields(value, "i");
    if (!fields || fd == -1) {
        return SIX_EPROTO;
    }
    sx_lease *lease = find_request(member, fields[0].bits);
    if (lease) {
        int copy = fd < 0 ? fd : sx_duplicate(fd);
        SX_TRY(copy);
        sx_listener_share(lease->listener, copy);
    }
    return SIX_OK;
}

void sx_leases_close(six_member *member) {
    while (!sx_list_empty(&member->servers)) {
        six_server *server = sx_enrolled(sx_list_pop(&member->servers));
        six_server_stop(server, member->grace);
        forget(server);
    }
}
