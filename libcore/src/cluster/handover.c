/* A worker's end of the tray: taking connections, and passing idle ones on when it is withdrawn. */
#include "cluster/member.h"
#include "http/server.h"
#include "net/socket.h"

/* The wait after the primary has had no room. */
#define RETRY_DELAY (20 * SX_MILLISECOND)
/* How long TLS connections linger on a server that has no idle timeout. */
#define USUAL_LINGER (65 * SX_SECOND)

static six_member *member_of(sx_tray *tray) { return SX_CONTAINER(tray, six_member, tray); }

static size_t room(sx_tray *tray, uint32_t origin) {
    const sx_lease *lease = sx_lease_for(member_of(tray), origin);
    const six_server *server = lease && lease->listener ? lease->server : NULL;
    return server && sx_server_has_room(server) ? server->max_connections - server->connection_count
                                                : 0;
}

static void take(sx_tray *tray, uint32_t origin, int fd) {
    sx_server_take_from(sx_lease_for(member_of(tray), origin)->server, fd, origin);
}

/* Ends a loan, by serving the connection again or by dropping this worker's copy. */
static void conclude(six_member *member, sx_parcel *parcel, bool serve) {
    const sx_lease *lease = sx_lease_for(member, parcel->origin);
    if (lease) {
        six_server *server = lease->server;
        /* The address may have passed to another of the servers meanwhile. */
        server->lent -= server->lent > 0;
        if (serve) {
            sx_server_take_from(server, parcel->fd, parcel->origin);
            parcel->fd = -1;
        }
        sx_server_close_if_drained(server);
    }
    sx_parcel_free(parcel);
}

static void put_aside(six_member *member, sx_parcel *parcel) {
    sx_list_append(&member->refused, &parcel->link);
    if (!sx_timer_queued(&member->retry)) {
        sx_timer_set(sx_loop_of(member), &member->retry, six_now() + RETRY_DELAY);
    }
}

/* They are served again, so that a request on one is answered, and offered anew if still idle. */
static void serve_refused(sx_timer *timer) {
    six_member *member = SX_CONTAINER(timer, six_member, retry);
    sx_timer_stop(sx_loop_of(member), timer);
    while (!sx_list_empty(&member->refused)) {
        conclude(member, sx_parcel_of(sx_list_pop(&member->refused)), true);
    }
}

static void settled(sx_tray *tray, sx_parcel *parcel, bool delivered) {
    if (delivered) {
        conclude(member_of(tray), parcel, false);
    } else {
        put_aside(member_of(tray), parcel);
    }
}

static void offer(sx_task *task) {
    six_member *member = SX_CONTAINER(task, six_member, offer);
    while (!sx_list_empty(&member->parcels) && member->tray.offered_count < SX_TRAY_WINDOW) {
        if (sx_tray_offer(&member->tray, &member->parcels) < 0) {
            put_aside(member, sx_parcel_of(sx_list_pop(&member->parcels)));
        }
    }
}

static void heard(sx_tray *tray, bool has_room) {
    (void)has_room;
    offer(&member_of(tray)->offer);
}

static void failed(sx_tray *tray, six_status status) {
    (void)status;
    sx_tray_close(tray);
    sx_handover_stop(member_of(tray));
}

static void lend(sx_connection *connection) {
    six_server *server = connection->server;
    six_member *member = sx_member_of(server);
    if (!server->broker || !member->handing_over || !connection->origin || connection->is_bound) {
        return;
    }
    int fd = sx_io_detach(&((sx_socket_stream *)connection->stream)->io);
    sx_handle_close(&connection->stream->handle);
    sx_parcel *parcel = sx_parcel_new(fd, connection->origin, -1);
    if (parcel) {
        sx_lease_for(member, parcel->origin)->server->lent++;
        sx_list_append(&member->parcels, &parcel->link);
        sx_task_queue(&sx_loop_of(member)->pending, &member->offer);
    }
}

void sx_handover_init(six_member *member) {
    static const sx_tray_owner owner = {room, take, settled, heard, failed};
    sx_tray_init(&member->tray, &owner);
    sx_link_init(&member->parcels);
    sx_link_init(&member->refused);
    sx_task_init(&member->offer, offer);
    member->retry.fire = serve_refused;
}

/* A response may promise keep-alive until the grace ends, and the request that takes it up at the
 * last moment needs a grace of its own. */
static uint64_t linger(sx_http_server *server, uint64_t grace) {
    uint64_t idle = sx_http_setting(server, SIX_HTTP_IDLE_TIMEOUT_NS);
    server->server.lingering = true;
    return server->server.overtime = sx_after(idle ? idle : USUAL_LINGER, grace);
}

void sx_handover_start(six_member *member, uint64_t grace) {
    member->handing_over = member->tray.io.fd >= 0;
    six_value longest = sx_integer(0);
    for (sx_link *link = member->servers.next; link != &member->servers; link = link->next) {
        six_server *server = sx_enrolled(link);
        if (sx_is(server, &sx_http_server_class)) {
            sx_http_server *http = (sx_http_server *)server;
            http->offer_idle = lend;
            uint64_t overtime =
                (server->tls || server->is_proxied) && !server->stopping ? linger(http, grace) : 0;
            longest.bits = overtime > longest.bits ? overtime : longest.bits;
        }
    }
    if (longest.bits) {
        sx_send_fields(&member->wire, SX_FRAME_LINGER, &longest, 1, -1);
    }
}

static bool only_lingers(const six_server *server) {
    bool idle = server->lingering && !((const sx_http_server *)server)->unfinished;
    for (sx_link *link = server->connections.next; idle && link != &server->connections;
         link = link->next) {
        idle = SX_CONTAINER(link, sx_connection, link)->lingers;
    }
    return idle;
}

bool sx_handover_only_lingers(const six_member *member) {
    bool idle = !sx_list_empty(&member->servers);
    for (sx_link *link = member->servers.next; idle && link != &member->servers;
         link = link->next) {
        idle = only_lingers(sx_enrolled(link));
    }
    return idle;
}

void sx_handover_stop(six_member *member) {
    member->handing_over = false;
    for (sx_link *link = member->servers.next; link != &member->servers; link = link->next) {
        sx_server_end_lingering(sx_enrolled(link));
    }
    sx_unlink(&member->offer.link);
    sx_list_splice(&member->refused, &member->parcels);
    serve_refused(&member->retry);
}
