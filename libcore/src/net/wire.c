/* Sending and receiving frames. */
#include "net/wire.h"

#include "base/child.h"
#include "net/message.h"

#include <endian.h>
#include <stdlib.h>

enum { MAGIC = '6', VERSION = 1, MAX_OUTGOING = 256, READS_PER_TURN = 8, READ_SIZE = 64 * 1024 };

typedef struct {
    uint8_t magic;
    uint8_t version;
    uint8_t type;
    uint8_t descriptors;
    uint32_t size;
} frame_header;

typedef struct {
    uint64_t place;
    int fd;
} outgoing;

static size_t outgoing_count(const sx_wire *wire) {
    return sx_bytes_size(&wire->outgoing) / sizeof(outgoing);
}

static outgoing *outgoing_at(const sx_wire *wire, size_t index) {
    return index < outgoing_count(wire)
               ? (outgoing *)(void *)(wire->outgoing.data + wire->outgoing.start) + index
               : NULL;
}

static void drop_first_outgoing(sx_wire *wire) {
    sx_close(&outgoing_at(wire, 0)->fd);
    sx_bytes_consume(&wire->outgoing, NULL, sizeof(outgoing));
}

/* What the peer sent before it went is still to be read, so this does not end the wire. */
static void stop_sending(sx_wire *wire, six_status status) {
    wire->broken = status == SIX_ECONNRESET ? SIX_EPIPE : status;
    sx_bytes_clear(&wire->output, NULL);
    while (outgoing_count(wire)) {
        drop_first_outgoing(wire);
    }
}

/* The peer would wait for ever for the rest, so a failure of this side's own ends both ways. */
static void give_up(sx_wire *wire, six_status status) {
    stop_sending(wire, status);
    if (wire->broken != SIX_EPIPE) {
        shutdown(wire->io.fd, SHUT_RDWR);
        sx_task_queue(&wire->loop->ready, &wire->io.task);
    }
}

static void update(sx_wire *wire) {
    unsigned events =
        (wire->reading ? SIX_READABLE : 0) | (sx_wire_queued(wire) ? SIX_WRITABLE : 0);
    six_status status = sx_wire_is_open(wire) ? sx_io_want(wire->loop, &wire->io, events) : SIX_OK;
    if (status < 0) {
        give_up(wire, status);
    }
}

/* A descriptor goes with the first byte of its frame, so a write stops short of the next one's. */
static void write_queue(sx_wire *wire) {
    while (sx_wire_queued(wire)) {
        const outgoing *first = outgoing_at(wire, 0);
        bool passing = first && first->place == wire->sent;
        const outgoing *next = outgoing_at(wire, passing);
        six_slice bytes = sx_bytes_slice(&wire->output);
        if (next) {
            bytes.size = next->place - wire->sent;
        }
        ptrdiff_t taken = sx_send_with(wire->io.fd, bytes, passing ? &first->fd : NULL, passing);
        if (taken < 0) {
            if (taken != SIX_EAGAIN) {
                give_up(wire, (six_status)taken);
            }
            break;
        }
        if (passing) {
            drop_first_outgoing(wire);
        }
        wire->sent += (size_t)taken;
        sx_bytes_consume(&wire->output, &wire->loop->blocks, (size_t)taken);
    }
    update(wire);
}

static six_status queue_descriptor(sx_wire *wire, int fd) {
    if (outgoing_count(wire) >= MAX_OUTGOING) {
        return SIX_ELIMIT;
    }
    outgoing entry = {wire->sent + sx_wire_queued(wire), sx_duplicate_as_is(fd)};
    SX_TRY(entry.fd);
    six_status status = sx_bytes_append(&wire->outgoing, NULL, &entry, sizeof entry);
    if (status < 0) {
        sx_close(&entry.fd);
    }
    return status;
}

static six_status send_frame(sx_wire *wire, uint8_t type, const six_value *value, int fd,
                             size_t limit) {
    ptrdiff_t size = sx_message_measure(value);
    SX_TRY((six_status)size);
    SX_TRY(wire->broken);
    size_t queued = sx_wire_queued(wire);
    if (queued >= limit) {
        return SIX_ELIMIT;
    }
    frame_header header = {MAGIC, VERSION, type, fd != -1, htole32((uint32_t)size)};
    char *room = sx_bytes_reserve(&wire->output, &wire->loop->blocks, sizeof header + (size_t)size);
    if (!room) {
        return SIX_ENOMEM;
    }
    SX_TRY(fd == -1 ? SIX_OK : queue_descriptor(wire, fd));
    sx_message_encode(value, mempcpy(room, &header, sizeof header));
    wire->output.end += sizeof header + (size_t)size;
    if (!queued) {
        write_queue(wire);
    }
    SX_TRY(wire->broken);
    return sx_wire_queued(wire) >= SX_WIRE_HIGH_WATER ? SIX_FULL : SIX_OK;
}

six_status sx_wire_send(sx_wire *wire, uint8_t type, const six_value *value, int fd) {
    return send_frame(wire, type, value, fd, SX_WIRE_MAX_QUEUED);
}

six_status sx_wire_try_urgent(sx_wire *wire, uint8_t type, const six_value *value, int fd) {
    return send_frame(wire, type, value, fd, 2 * (size_t)SX_WIRE_MAX_QUEUED);
}

six_status sx_wire_send_urgent(sx_wire *wire, uint8_t type, const six_value *value, int fd) {
    six_status status = sx_wire_try_urgent(wire, type, value, fd);
    if (status < 0 && !wire->broken) {
        give_up(wire, status);
    }
    return status;
}

static void end(sx_wire *wire, six_status status) {
    if (sx_wire_is_open(wire)) {
        sx_wire_close(wire);
        wire->owner->ended(wire, status);
    }
}

static bool is_delivering(const sx_wire *wire) { return wire->reading && !wire->loop->failed; }

/* Returns 1 if it delivered a frame, 0 if none is whole yet, or a failure. */
static int32_t deliver_one(sx_wire *wire) {
    six_slice input = sx_bytes_slice(&wire->input);
    frame_header header = {MAGIC, VERSION, 0, 0, 0};
    memcpy(&header, input.data, input.size < sizeof header ? input.size : sizeof header);
    size_t size = le32toh(header.size);
    if (header.magic != MAGIC || header.version != VERSION || header.descriptors > 1 ||
        size > SX_MAX_MESSAGE_BYTES) {
        return SIX_EPROTO;
    }
    if (input.size < sizeof header + size) {
        return 0;
    }
    if (header.descriptors > wire->incoming_count) {
        return SIX_EPROTO;
    }
    six_value *values;
    SX_TRY(sx_message_decode((six_slice){input.data + sizeof header, size}, &values));
    int fd = -1;
    if (header.descriptors) {
        fd = wire->incoming[0];
        wire->incoming[0] = wire->incoming[1];
        wire->incoming_count--;
    }
    six_status status = wire->owner->frame(wire, header.type, values, fd);
    sx_close(&fd);
    free(values);
    sx_bytes_consume(&wire->input, NULL, sizeof header + size);
    return status < 0 ? status : 1;
}

/* Returns 1 if it read something, 0 if there is nothing for now, SIX_EENDED, or a failure. */
static int32_t read_once(sx_wire *wire) {
    char *buffer = wire->loop->read_buffer;
    sx_passed passed;
    ptrdiff_t size = sx_receive_with(wire->io.fd, buffer, READ_SIZE, &passed);
    if (size == SIX_EAGAIN) {
        return 0;
    }
    if (passed.count > 1 || (passed.count + passed.cut && wire->incoming_count == 2)) {
        sx_passed_close(&passed, 0);
        return SIX_EPROTO;
    }
    if (passed.count || passed.cut) {
        wire->incoming[wire->incoming_count++] = passed.count ? passed.fds[0] : SIX_EMFILE;
    }
    /* A reset only says that the peer left something unread. */
    if (size == 0 || size == SIX_ECONNRESET) {
        return sx_bytes_size(&wire->input) ? SIX_ETRUNCATED : SIX_EENDED;
    }
    SX_TRY((six_status)size);
    SX_TRY(sx_bytes_append(&wire->input, NULL, buffer, (size_t)size));
    return 1;
}

static void receive(sx_wire *wire, size_t reads) {
    int32_t result = 1;
    while (result > 0 && is_delivering(wire)) {
        result = deliver_one(wire);
        if (result == 0 && reads) {
            reads--;
            result = read_once(wire);
        }
    }
    if (result < 0) {
        end(wire, result == SIX_EENDED ? SIX_OK : result);
    } else if (result > 0 && wire->reading) {
        /* The run is ending on a failure, and the next one goes on from here. */
        sx_task_queue(&wire->loop->ready, &wire->io.task);
    }
}

static void on_ready(sx_task *task) {
    sx_wire *wire = SX_CONTAINER(task, sx_wire, io.task);
    if (sx_io_take(&wire->io) & SIX_WRITABLE) {
        write_queue(wire);
        if (!sx_wire_queued(wire)) {
            wire->owner->drained(wire);
        }
    }
    if (wire->broken < 0 && wire->broken != SIX_EPIPE) {
        end(wire, wire->broken);
    }
    receive(wire, READS_PER_TURN);
}

void sx_wire_finish(sx_wire *wire) {
    if (wire->reading) {
        /* The peer's own children may hold its end, and would put the end off for ever. */
        shutdown(wire->io.fd, SHUT_RD);
        receive(wire, SIZE_MAX);
    }
}

void sx_wire_init(sx_wire *wire, six_loop *loop, int fd, const sx_wire_owner *owner) {
    *wire = (sx_wire){.loop = loop, .owner = owner};
    sx_io_init(&wire->io, fd, on_ready);
}

void sx_wire_set_reading(sx_wire *wire, bool reading) {
    if (sx_wire_is_open(wire) && reading != wire->reading) {
        wire->reading = reading;
        update(wire);
        if (reading && sx_bytes_size(&wire->input)) {
            sx_task_queue(&wire->loop->ready, &wire->io.task);
        }
    }
}

void sx_wire_close(sx_wire *wire) {
    /* A forked child may hold a copy of this end, and the peer must still see it close. */
    if (sx_wire_is_open(wire)) {
        shutdown(wire->io.fd, SHUT_RDWR);
    }
    sx_io_close(&wire->io);
    stop_sending(wire, SIX_EPIPE);
    wire->reading = false;
    while (wire->incoming_count) {
        sx_close(&wire->incoming[--wire->incoming_count]);
    }
}

void sx_wire_free(sx_wire *wire) { sx_bytes_clear(&wire->input, NULL); }
