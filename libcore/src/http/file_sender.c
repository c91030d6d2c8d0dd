/* Sending a file as a body, at the client's pace, after the handler has let go. */
#include "http/static.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { PIECE_SIZE = 32 * 1024, MARKER_SIZE = 512, TURN_BUDGET = 2 << 20 };

/* It holds the exchange as a handler would, and has a descriptor of its own. */
typedef struct sx_sender {
    sx_extent rest;
} sx_sender;

static void advance(sx_extent *rest, size_t size) {
    rest->offset += size;
    rest->size -= size;
}

static six_status copy_piece(sx_exchange *exchange, sx_extent *rest, size_t most) {
    char piece[PIECE_SIZE];
    ssize_t size =
        pread(rest->fd, piece, rest->size < most ? rest->size : most, (off_t)rest->offset);
    if (size <= 0) {
        return size < 0 ? sx_errno() : SIX_ETRUNCATED;
    }
    advance(rest, (size_t)size);
    return sx_write_body(exchange, (six_slice){piece, (size_t)size});
}

/* Sends a turn's worth. If some is left, the exchange is woken when it can go on. */
static six_status send_some(sx_exchange *exchange, sx_extent *rest) {
    if (exchange->response_state != SX_RESPONSE_STREAMING) {
        return SIX_ECONNRESET;
    }
    if (!rest->size || exchange->wire->queued(exchange) >= SX_HIGH_WATER) {
        return SIX_OK;
    }
    size_t most = rest->size < TURN_BUDGET ? rest->size : TURN_BUDGET;
    ptrdiff_t sent = exchange->wire->file && rest->size > PIECE_SIZE
                         ? exchange->wire->file(exchange, rest->fd, rest->offset, most)
                         : -1;
    if (sent >= 0) {
        exchange->sent += (size_t)sent;
        advance(rest, (size_t)sent);
        /* A few bytes go the usual way. That tells why the kernel stopped, and while they wait the
         * stream watches for room and times a client that stalls. */
        return rest->size ? copy_piece(exchange, rest, MARKER_SIZE) : SIX_OK;
    }
    six_status status = SIX_OK;
    for (size_t spent = 0; status == SIX_OK && rest->size && spent < most; spent += PIECE_SIZE) {
        status = copy_piece(exchange, rest, PIECE_SIZE);
    }
    if (status == SIX_OK && rest->size) {
        sx_exchange_wake(exchange);
    }
    return status;
}

void sx_sender_run(sx_exchange *exchange) {
    sx_sender *sender = exchange->sender;
    six_status status = send_some(exchange, &sender->rest);
    if (status >= 0 && sender->rest.size) {
        return;
    }
    close(sender->rest.fd);
    free(sender);
    exchange->sender = NULL;
    if (status < 0) {
        sx_abort(exchange);
    } else {
        sx_end(exchange, NULL);
    }
}

static six_status begin(sx_exchange *exchange, int32_t status, const sx_headers *headers,
                        uint64_t size) {
    if (exchange->response_state == SX_RESPONSE_STREAMING) {
        return SIX_OK;
    }
    sx_headers sized = *headers;
    sized.length = (int64_t)size;
    return sx_begin(exchange, status, &sized);
}

six_status sx_send_extent(sx_exchange *exchange, int32_t status, const sx_headers *headers,
                          sx_extent body) {
    if (body.data) {
        return sx_respond(exchange, status, headers,
                          (six_slice){body.data + body.offset, body.size});
    }
    sx_sender *sender = malloc(sizeof *sender);
    if (!sender) {
        return SIX_ENOMEM;
    }
    body.fd = fcntl(body.fd, F_DUPFD_CLOEXEC, 3);
    six_status result = body.fd < 0 ? sx_errno() : begin(exchange, status, headers, body.size);
    if (result < 0) {
        if (body.fd >= 0) {
            close(body.fd);
        }
        free(sender);
        if (result == SIX_ECONNRESET) {
            sx_abort(exchange);
        }
        return result;
    }
    body.size = exchange->bodiless ? 0 : body.size;
    sender->rest = body;
    exchange->refs++;
    sx_exchange_finish(exchange);
    exchange->sender = sender;
    sx_sender_run(exchange);
    return SIX_OK;
}
