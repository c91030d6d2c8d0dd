/* Frames over a Unix stream socket, each a type, a value and perhaps a descriptor. A channel, a
 * cluster's worker and its member each contain one. */
#pragma once

#include "loop/io.h"

/* The type of a user's message. The cluster numbers its own from here. */
enum { SX_FRAME_MESSAGE = 1 };

enum { SX_WIRE_HIGH_WATER = 1 << 20, SX_WIRE_MAX_QUEUED = 32 << 20 };

typedef struct sx_wire sx_wire;

/* Each runs from a task, and may close the wire. */
typedef struct {
    /* `fd` is borrowed: a descriptor, -1 without one, or SIX_EMFILE if it could not be received.
     * A failure ends the wire. */
    six_status (*frame)(sx_wire *wire, uint8_t type, const six_value *value, int fd);
    /* The queue has emptied, after some of it had to wait. */
    void (*drained)(sx_wire *wire);
    /* The wire has closed: with SIX_OK because the peer did, or else on a failure. */
    void (*ended)(sx_wire *wire, six_status status);
} sx_wire_owner;

struct sx_wire {
    sx_io io;
    six_loop *loop;
    const sx_wire_owner *owner;
    sx_bytes input;
    sx_bytes output;
    /* The descriptors to send, each with its frame's place among all the bytes ever queued. */
    sx_bytes outgoing;
    uint64_t sent;
    /* One read brings one descriptor at most, and the last read may have cut its frame short. */
    int incoming[2];
    size_t incoming_count;
    /* Why nothing more can be sent. */
    six_status broken;
    bool reading;
};

/* Takes over `fd`. The wire is not reading yet. */
void sx_wire_init(sx_wire *wire, six_loop *loop, int fd, const sx_wire_owner *owner);
void sx_wire_set_reading(sx_wire *wire, bool reading);

/* As six_channel_send. It writes at once if it can, so an exit or a crash just after loses nothing.
 */
six_status sx_wire_send(sx_wire *wire, uint8_t type, const six_value *value, int fd);

/* Likewise for the library's own frames, which get through a queue that users have filled. */
six_status sx_wire_try_urgent(sx_wire *wire, uint8_t type, const six_value *value, int fd);

/* Likewise for one that the peer would wait for: if it cannot be sent, the wire ends. */
six_status sx_wire_send_urgent(sx_wire *wire, uint8_t type, const six_value *value, int fd);

/* For a peer that has exited: if the wire is reading, delivers what is left and ends it. */
void sx_wire_finish(sx_wire *wire);

/* Closing keeps the memory that a frame in delivery points to; freeing is for the close phase. */
void sx_wire_close(sx_wire *wire);
void sx_wire_free(sx_wire *wire);

static inline bool sx_wire_is_open(const sx_wire *wire) { return wire->io.fd >= 0; }
static inline size_t sx_wire_queued(const sx_wire *wire) { return sx_bytes_size(&wire->output); }
