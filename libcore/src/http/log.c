/* The access log. */
#include "http/exchange.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Workers may share a pipe, where only a write of up to PIPE_BUF bytes is never interleaved. */
enum { BATCH_SIZE = PIPE_BUF };

/* More than the fixed texts and the numbers of a line can take. */
enum { LINE_ROOM = 256 };

/* A disk that fills up takes the start of a line, which the next line would then continue. */
static void take_back(int fd, size_t size) {
    struct stat info;
    off_t end = lseek(fd, 0, SEEK_CUR);
    if (fstat(fd, &info) == 0 && info.st_size == end && ftruncate(fd, end - (off_t)size) == 0) {
        lseek(fd, 0, SEEK_END);
    }
}

static void write_lines(sx_http_server *server, size_t size) {
    sx_access_log *log = &server->log;
    size_t sent = 0;
    while (size) {
        six_slice part = {sx_bytes_slice(&log->lines).data, size};
        ptrdiff_t written = sx_write(log->fd, &part, 1);
        if (written == SIX_EAGAIN) {
            poll(&(struct pollfd){.fd = log->fd, .events = POLLOUT}, 1, -1);
        } else if (written != SIX_EINTR) {
            size_t done = written <= 0 ? size : (size_t)written;
            if (written <= 0 && sent) {
                take_back(log->fd, sent);
            }
            sx_bytes_consume(&log->lines, &sx_loop_of(server)->blocks, done);
            sent += done;
            size -= done;
        }
    }
}

static void flush(sx_task *task) {
    sx_http_server *server = SX_CONTAINER(task, sx_http_server, log.flush);
    write_lines(server, sx_bytes_size(&server->log.lines));
}

void sx_log_init(sx_access_log *log) {
    *log = (sx_access_log){.fd = -1};
    sx_task_init(&log->flush, flush);
}

void sx_log_close(sx_http_server *server) {
    sx_access_log *log = &server->log;
    if (log->fd >= 0) {
        flush(&log->flush);
        sx_unlink(&log->flush.link);
        close(log->fd);
        free(log->prefix);
        sx_log_init(log);
    }
}

six_status six_http_log_to(six_server *base, int32_t fd, const char *prefix) {
    SX_ENTER(base, &sx_http_server_class);
    sx_http_server *server = (sx_http_server *)base;
    if (fd == -1) {
        sx_log_close(server);
        return SIX_OK;
    }
    /* Not sx_duplicate: making it non-blocking would change the host's own descriptor too. */
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    if (copy < 0) {
        return sx_errno();
    }
    char *own_prefix = strdup(prefix ? prefix : "");
    if (!own_prefix) {
        close(copy);
        return SIX_ENOMEM;
    }
    sx_log_close(server);
    server->log.fd = copy;
    server->log.prefix = own_prefix;
    return SIX_OK;
}

void sx_log_note_peer(sx_http_connection *connection) {
    char host[SIX_ADDRESS_SIZE];
    char name[SX_ADDRESS_NAME_SIZE] = "-";
    int32_t port = -1;
    if (six_stream_address(connection->base.stream, SIX_REMOTE, host, sizeof host, &port) ==
            SIX_OK &&
        port >= 0) {
        sx_address_join(name, host, port);
    }
    connection->peer_name = strdup(name);
}

/* Needs six bytes for each of `text`. */
static char *put_escaped(char *out, six_slice text, six_slice escape) {
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte <= ' ' || byte > '~' || byte == '"' || byte == '\\') {
            out = sx_put_number(sx_put_number(sx_put(out, escape), byte / 16, 16), byte % 16, 16);
        } else {
            *out++ = (char)byte;
        }
    }
    return out;
}

static char *put_thousandths(char *out, uint64_t number) {
    char *point = sx_put_number(out, number / 1000, 10);
    out = sx_put_number(point, 1000 + number % 1000, 10);
    *point = '.';
    return out;
}

static char *put_milliseconds(char *out, const sx_exchange *exchange) {
    return put_thousandths(out, exchange->started ? (six_now() - exchange->started) / 1000 : 0);
}

static char *put_version(char *out, const six_value *request) {
    uint64_t version = request[SIX_REQUEST_VERSION].bits;
    return sx_put_number(SX_PUT(sx_put_number(out, version / 10, 10), "."), version % 10, 10);
}

static char *put_text_line(char *out, const sx_exchange *exchange, six_slice client) {
    const six_value *request = exchange->request;
    six_slice escape = SX_SLICE("\\x");
    out = SX_PUT(sx_put(out, client), " - \"");
    if (request) {
        out = SX_PUT(put_escaped(out, sx_slice_of(&request[SIX_REQUEST_METHOD]), escape), " ");
        out = put_escaped(out, sx_slice_of(&request[SIX_REQUEST_TARGET]), escape);
        out = put_version(SX_PUT(out, " HTTP/"), request);
    } else {
        out = SX_PUT(out, "-");
    }
    out = SX_PUT(sx_put_number(SX_PUT(out, "\" "), (uint64_t)exchange->status, 10), " ");
    out = sx_put_number(out, exchange->sent, 10);
    if (sx_http_setting(exchange->server, SIX_HTTP_LOG_FORMAT) == SIX_HTTP_LOG_TIMED) {
        out = SX_PUT(put_milliseconds(SX_PUT(out, " "), exchange), "ms");
    }
    return SX_PUT(out, "\n");
}

static char *put_json_line(char *out, const sx_exchange *exchange, six_slice client) {
    const six_value *request = exchange->request;
    six_slice escape = SX_SLICE("\\u00");
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    out = put_thousandths(SX_PUT(out, "{\"time\":"),
                          (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / SX_MILLISECOND);
    out = sx_put(SX_PUT(out, ",\"client\":\""), client);
    if (request) {
        out = SX_PUT(out, "\",\"method\":\"");
        out = put_escaped(out, sx_slice_of(&request[SIX_REQUEST_METHOD]), escape);
        out = SX_PUT(out, "\",\"target\":\"");
        out = put_escaped(out, sx_slice_of(&request[SIX_REQUEST_TARGET]), escape);
        out = put_version(SX_PUT(out, "\",\"version\":\""), request);
    }
    out = sx_put_number(SX_PUT(out, "\",\"status\":"), (uint64_t)exchange->status, 10);
    out = sx_put_number(SX_PUT(out, ",\"bytes\":"), exchange->sent, 10);
    return SX_PUT(put_milliseconds(SX_PUT(out, ",\"duration_ms\":"), exchange), "}\n");
}

static six_slice client_of(const sx_exchange *exchange) {
    if (exchange->request && exchange->request[SIX_REQUEST_FORWARDED_FOR].bits) {
        return sx_slice_of(&exchange->request[SIX_REQUEST_FORWARDED_FOR]);
    }
    if (!exchange->connection->peer_name) {
        sx_log_note_peer(exchange->connection);
    }
    const char *peer = exchange->connection->peer_name ? exchange->connection->peer_name : "-";
    return (six_slice){peer, strlen(peer)};
}

void sx_log_response(const sx_exchange *exchange) {
    sx_http_server *server = exchange->server;
    sx_access_log *log = &server->log;
    six_loop *loop = sx_loop_of(server);
    six_slice client = client_of(exchange);
    const six_value *request = exchange->request;
    size_t line_size =
        request ? request[SIX_REQUEST_METHOD].bits + request[SIX_REQUEST_TARGET].bits : 0;
    size_t before = sx_bytes_size(&log->lines);
    char *start = sx_bytes_reserve(&log->lines, &loop->blocks,
                                   strlen(log->prefix) + client.size + 6 * line_size + LINE_ROOM);
    if (!start) {
        return;
    }
    bool json = sx_http_setting(server, SIX_HTTP_LOG_FORMAT) == SIX_HTTP_LOG_JSON;
    char *out =
        (json ? put_json_line : put_text_line)(stpcpy(start, log->prefix), exchange, client);
    log->lines.end += (size_t)(out - start);
    if (sx_bytes_size(&log->lines) > BATCH_SIZE) {
        write_lines(server, before);
    }
    sx_task_queue(&loop->flush, &log->flush);
}
