/* Offering connections, and answering offers. */
#include "cluster/tray.h"

#include <stdlib.h>
#include <unistd.h>

enum { OFFER = 1, ANSWER = 2, ROOM = 3 };

/* More than an honest peer can have sent. */
enum { MAX_WAITING = 4 * SX_TRAY_WINDOW };

typedef struct {
    uint32_t kind;
    uint32_t serial;
    uint32_t origin;
    /* How many connections are offered, or how many of the first of them are taken. */
    uint32_t count;
} packet;

sx_parcel *sx_parcel_new(int fd, uint32_t origin, int32_t slot) {
    sx_parcel *parcel = malloc(sizeof *parcel);
    if (!parcel) {
        close(fd);
        return NULL;
    }
    *parcel = (sx_parcel){.fd = fd, .origin = origin, .slot = slot};
    sx_link_init(&parcel->link);
    return parcel;
}

void sx_parcel_free(sx_parcel *parcel) {
    sx_unlink(&parcel->link);
    sx_close(&parcel->fd);
    free(parcel);
}

static six_status send_packet(int socket, packet content, const int *fds, size_t count) {
    return (six_status)sx_send_with(socket, (six_slice){(char *)&content, sizeof content}, fds,
                                    count);
}

six_status sx_tray_offer(sx_tray *tray, sx_link *parcels) {
    int fds[SX_TRAY_WINDOW];
    packet offer = {OFFER, ++tray->serial, 0, 0};
    for (sx_link *link = parcels->next;
         link != parcels && tray->offered_count + offer.count < SX_TRAY_WINDOW &&
         (!offer.count || sx_parcel_of(link)->origin == offer.origin);
         link = link->next) {
        offer.origin = sx_parcel_of(link)->origin;
        fds[offer.count++] = sx_parcel_of(link)->fd;
    }
    SX_TRY(send_packet(tray->io.fd, offer, fds, offer.count));
    tray->offered_count += offer.count;
    for (uint32_t i = 0; i < offer.count; i++) {
        sx_link *link = sx_list_pop(parcels);
        sx_parcel_of(link)->serial = offer.serial;
        sx_list_append(&tray->offered, link);
    }
    return SIX_OK;
}

static void settle(sx_tray *tray, uint32_t serial, uint32_t taken) {
    uint32_t index = 0;
    for (sx_link *link = tray->offered.next, *next; link != &tray->offered; link = next) {
        next = link->next;
        if (sx_parcel_of(link)->serial == serial) {
            sx_unlink(link);
            tray->offered_count--;
            tray->owner->settled(tray, sx_parcel_of(link), index++ < taken);
        }
    }
}

static void answer(sx_tray *tray, packet offer, sx_passed *passed) {
    size_t room = passed->count ? tray->owner->room(tray, offer.origin) : 0;
    sx_passed_close(passed, room);
    tray->refused |= passed->count < offer.count;
    packet reply = {ANSWER, offer.serial, offer.origin, (uint32_t)passed->count};
    /* If the answer cannot go, the sender has given these to another. */
    if (send_packet(tray->io.fd, reply, NULL, 0) >= 0) {
        for (size_t i = 0; i < passed->count; i++) {
            tray->owner->take(tray, offer.origin, passed->fds[i]);
        }
        passed->count = 0;
    }
}

/* Returns the kind of the packet that it dealt with, or a status. */
static int32_t read_packet(sx_tray *tray) {
    /* Twice the size, to notice a longer one. */
    packet content[2];
    sx_passed passed;
    ptrdiff_t size = sx_receive_with(tray->io.fd, content, sizeof content, &passed);
    int32_t result = SIX_EPROTO;
    if (size <= 0) {
        result = size == SIX_EAGAIN ? SIX_EAGAIN : SIX_EENDED;
    } else if (size == sizeof *content && content->kind >= OFFER && content->kind <= ROOM) {
        result = (int32_t)content->kind;
    }
    if (result == OFFER) {
        answer(tray, *content, &passed);
    } else if (result == ANSWER) {
        settle(tray, content->serial, content->count);
    }
    sx_passed_close(&passed, 0);
    return result;
}

static bool read_packets(sx_tray *tray, int budget) {
    int32_t result = SIX_EAGAIN;
    bool room = false;
    int count = 0;
    while (count < budget && tray->io.fd >= 0 && (result = read_packet(tray)) > 0) {
        room |= result == ROOM;
        count++;
    }
    if (result < 0 && result != SIX_EAGAIN) {
        tray->owner->failed(tray, result);
    } else if (count) {
        tray->owner->heard(tray, room);
    }
    return count > 0;
}

bool sx_tray_read(sx_tray *tray) { return read_packets(tray, MAX_WAITING); }

static void on_ready(sx_task *task) {
    sx_tray *tray = SX_CONTAINER(task, sx_tray, io.task);
    sx_io_take(&tray->io);
    sx_tray_read(tray);
}

void sx_tray_init(sx_tray *tray, const sx_tray_owner *owner) {
    *tray = (sx_tray){.far = -1, .owner = owner};
    sx_io_init(&tray->io, -1, on_ready);
    sx_link_init(&tray->offered);
}

six_status sx_tray_open(sx_tray *tray, six_loop *loop, int fd, int far) {
    tray->io.fd = fd;
    tray->far = far;
    return sx_io_want(loop, &tray->io, SIX_READABLE);
}

void sx_tray_invite(sx_tray *tray) {
    if (tray->refused && tray->io.fd >= 0) {
        tray->refused = false;
        send_packet(tray->io.fd, (packet){.kind = ROOM}, NULL, 0);
    }
}

void sx_tray_recall(sx_tray *tray) {
    packet others[MAX_WAITING];
    size_t count = 0;
    while (count < MAX_WAITING &&
           sx_receive_with(tray->far, &others[count], sizeof *others, NULL) == sizeof *others) {
        if (others[count].kind == OFFER) {
            settle(tray, others[count].serial, 0);
        } else {
            count++;
        }
    }
    for (size_t i = 0; i < count; i++) {
        send_packet(tray->io.fd, others[i], NULL, 0);
    }
}

void sx_tray_close(sx_tray *tray) {
    if (tray->io.fd < 0) {
        return;
    }
    /* From here on the other side's answers fail, so those that are waiting are all there are. */
    shutdown(tray->io.fd, SHUT_RDWR);
    for (int i = 0; i < MAX_WAITING && tray->offered_count && read_packet(tray) > 0; i++) {
    }
    sx_io_close(&tray->io);
    sx_close(&tray->far);
    while (tray->offered_count) {
        settle(tray, sx_parcel_of(tray->offered.next)->serial, 0);
    }
}
