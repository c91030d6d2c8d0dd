/* The tray: a packet socket on which a primary and a worker offer each other connections.
 *
 * The sender keeps its descriptors until the receiver answers, and the receiver answers before it
 * reads from them. So if either dies, each connection is untouched or else has one holder. The
 * primary keeps the worker's end too, to take back the offers that a stalled worker has not read.
 */
#pragma once

#include "base/child.h"
#include "loop/io.h"

/* How many connections may wait for an answer. It keeps the socket's buffer from ever filling. */
enum { SX_TRAY_WINDOW = SX_MAX_PASSED };

/* A connection in transit. */
typedef struct {
    sx_link link;
    int fd;
    /* The primary's number for the address that it came in on. */
    uint32_t origin;
    uint32_t serial;
    /* In the primary: the slot that should get it, or -1. */
    int32_t slot;
} sx_parcel;

typedef struct sx_tray sx_tray;

/* None of these calls user code. */
typedef struct {
    /* Returns how many connections it can take now. */
    size_t (*room)(sx_tray *tray, uint32_t origin);
    /* Takes over a descriptor. */
    void (*take)(sx_tray *tray, uint32_t origin, int fd);
    /* Takes back a parcel, which the other side now has or else never touched. */
    void (*settled)(sx_tray *tray, sx_parcel *parcel, bool delivered);
    /* Packets have been read: with `room` one said that there is room again. */
    void (*heard)(sx_tray *tray, bool room);
    /* The other side has gone (SIX_EENDED), or sent nonsense. The tray is still to be closed. */
    void (*failed)(sx_tray *tray, six_status status);
} sx_tray_owner;

struct sx_tray {
    sx_io io;
    /* The primary's copy of the worker's end, or -1. */
    int far;
    const sx_tray_owner *owner;
    sx_link offered;
    size_t offered_count;
    uint32_t serial;
    /* It has turned connections down since it last said that it has room. */
    bool refused;
};

/* Takes over `fd`, even if it returns null. */
sx_parcel *sx_parcel_new(int fd, uint32_t origin, int32_t slot);
void sx_parcel_free(sx_parcel *parcel);

static inline sx_parcel *sx_parcel_of(sx_link *link) { return SX_CONTAINER(link, sx_parcel, link); }

void sx_tray_init(sx_tray *tray, const sx_tray_owner *owner);

/* Takes over the descriptors, even if it fails. */
six_status sx_tray_open(sx_tray *tray, six_loop *loop, int fd, int far);

/* Offers the parcels at the front of a list that share an origin, as far as the window allows, and
 * takes them out of it. An empty list makes a probe, which only asks for an answer. */
six_status sx_tray_offer(sx_tray *tray, sx_link *parcels);

/* Deals with the packets that have arrived. Returns whether there were any. */
bool sx_tray_read(sx_tray *tray);

/* Says that there is room again, if connections were turned down. */
void sx_tray_invite(sx_tray *tray);

/* For the primary: settles the offers that the worker has not read. */
void sx_tray_recall(sx_tray *tray);

/* Settles every offer, by the answers that arrived in time. Closing again does nothing. */
void sx_tray_close(sx_tray *tray);
