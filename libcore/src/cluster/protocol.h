/* The frames between a primary and a worker. docs/cluster.md gives each one's fields. */
#pragma once

#include "http/server.h"
#include "net/tls.h"
#include "net/wire.h"

enum {
    SX_FRAME_BROADCAST = SX_FRAME_MESSAGE + 1,
    /* From a worker. */
    SX_FRAME_HELLO = 16,
    SX_FRAME_LISTEN,
    SX_FRAME_UNLISTEN,
    SX_FRAME_READY,
    SX_FRAME_SERVING,
    SX_FRAME_REPORT,
    SX_FRAME_WITHDRAW,
    SX_FRAME_CUT,
    SX_FRAME_LINGER,
    SX_FRAME_LISTENING,
    SX_FRAME_IDLE,
    /* From the primary. */
    SX_FRAME_WELCOME = 32,
    SX_FRAME_BOUND,
    SX_FRAME_SHARE,
    SX_FRAME_LEAVE
};

/* The fields of a report: gauges, and from SX_REPORT_ACCEPTED on, counts since the start. */
enum {
    SX_REPORT_CONNECTIONS,
    SX_REPORT_LAG,
    SX_REPORT_POOL_QUEUED,
    SX_REPORT_ACCEPTED,
    SX_REPORT_REQUESTS,
    /* Responses by their status's first digit, from 0 (none was sent) to 9. */
    SX_REPORT_CLASSES,
    SX_REPORT_LATENCY_SUM = SX_REPORT_CLASSES + 10,
    SX_REPORT_BUCKETS,
    SX_REPORT_SIZE = SX_REPORT_BUCKETS + SX_LATENCY_BUCKETS
};

/* Returns the fields of a list that begins with those of `shape`, or null. Its letters are "i" for
 * an integer, "b" for bytes, "t" for text and "*" for anything. Later versions may add fields. */
const six_value *sx_fields(const six_value *value, const char *shape);

/* Sends one of the library's own frames, a list of `count` fields. */
six_status sx_send_fields(sx_wire *wire, uint8_t type, const six_value *fields, size_t count,
                          int fd);

static inline six_value sx_address_value(const sx_address *address) {
    return sx_bytes_value(address, address->size);
}

six_status sx_address_from_value(sx_address *address, const six_value *value);
