/* Running out of memory in the HTTP server. A client must get its whole response, or one of 5xx, or
 * see the response cut: never a whole one that is wrong, and never silence. */
#include "starving/starving.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#define GET(target, fields) "GET " target " HTTP/1.1\r\nHost: h\r\n" fields "\r\n"
#define CLOSE "Connection: close\r\n"
#define GZIP "Accept-Encoding: gzip\r\n"
#define SLICE(literal) ((six_slice)BYTES(literal))

static six_server *server;
static const six_header plain_text = HEADER("content-type", "text/plain");

/* As a handler must, it finishes the exchange whatever happens. */
static void finish(six_exchange id, six_status status) {
    if (!worked(status)) {
        six_http_abort(server, id);
    }
}

static six_status echo(uintptr_t id, const six_value *args, size_t count) {
    finish(id, args->kind == SIX_ERROR
                   ? six_error_status(args->data)
                   : six_http_respond(server, id, 200, NULL, 0, args[1].data, args[1].bits));
    return SIX_OK;
}

static six_status send_in_parts(six_exchange id) {
    six_status status = six_http_inform(server, id, 103, &plain_text, 1);
    status = status < 0 ? status : six_http_begin(server, id, 200, &plain_text, 1);
    status = status < 0 ? status : six_http_write(server, id, sample, 100);
    status = status < 0 ? status : six_http_write(server, id, sample + 100, 50000 - 100);
    return status < 0 ? status : six_http_end(server, id, &(six_header)HEADER("x-sum", "1"), 1);
}

static six_status echo_by_stream(six_exchange id) {
    six_stream **stream = held();
    six_status status = six_http_stream(server, id, stream);
    return status < 0 ? status : six_pipe_new(*stream, *stream, 0, ignore, 0, NULL, NULL);
}

static six_status send_file(six_exchange id) {
    int fd = open(scratch_path("files/large.bin"), O_RDONLY | O_CLOEXEC);
    six_status status = six_http_send_file(server, id, 200, &plain_text, 1, fd, "large.bin");
    close(fd);
    return status;
}

static six_status on_message(uintptr_t websocket, const six_value *args, size_t count) {
    if (!worked(six_websocket_send((void *)websocket, args->kind, args->data, args->bits))) {
        six_object_close((void *)websocket);
    }
    return SIX_OK;
}

static six_status accept_websocket(six_exchange id) {
    six_websocket **websocket = held();
    six_status status = six_websocket_accept(server, id, NULL, 0, websocket);
    if (status >= 0 && !worked(six_on(*websocket, "message", on_message, (uintptr_t)*websocket))) {
        six_object_close(*websocket);
    }
    return status;
}

static six_status answer_later(uintptr_t id, const six_value *args, size_t count) {
    finish(id, six_http_respond(server, id, 200, NULL, 0, "later", 5));
    return SIX_OK;
}

/* The letter after the path's slash says what to do. */
static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    six_exchange id = request[SIX_REQUEST_EXCHANGE].bits;
    switch (((const char *)request[SIX_REQUEST_PATH].data)[1]) {
    case 'e':
        finish(id, six_http_read_all(server, id, echo, id, NULL));
        break;
    case 'l':
        finish(id, six_immediate_start(loop, answer_later, id, NULL, NULL));
        break;
    case 'p':
        finish(id, send_in_parts(id));
        break;
    case 's':
        finish(id, echo_by_stream(id));
        break;
    case 'f':
        finish(id, send_file(id));
        break;
    case 'w':
        finish(id, accept_websocket(id));
        break;
    case 'b':
        finish(id, six_http_respond(server, id, 200, &plain_text, 1, sample, SAMPLE_SIZE));
        break;
    default:
        finish(id, six_http_respond(server, id, 200, &plain_text, 1, sample, 2000));
        break;
    }
    return SIX_OK;
}

static bool serve(void) {
    mkdir(scratch_path("files"), 0700);
    mkdir(scratch_path("files/folder"), 0700);
    if (access(scratch_path("files/large.bin"), F_OK) < 0) {
        write_file(scratch_path("files/large.bin"), sample, SAMPLE_SIZE);
        write_file(scratch_path("files/folder/index.html"), sample, 100);
    }
    six_server **made = held();
    if (!worked(six_http_server_new(loop, made))) {
        return false;
    }
    server = *made;
    return worked(six_on(server, "request", on_request, 0)) && listen_for_client(server);
}

static six_slice inflated(six_slice packed, int window_bits) {
    static uint8_t room[2 * SAMPLE_SIZE];
    z_stream codec = {.next_in = (const uint8_t *)packed.data,
                      .avail_in = (uInt)packed.size,
                      .next_out = room,
                      .avail_out = sizeof room};
    /* The other way to begin is the library's, which may be failed. */
    check(inflateInit(&codec) == Z_OK && inflateReset2(&codec, window_bits) == Z_OK);
    int result = inflate(&codec, Z_SYNC_FLUSH);
    inflateEnd(&codec);
    check(window_bits < 0 ? result == Z_OK : result == Z_STREAM_END);
    return (six_slice){(char *)room, codec.total_out};
}

/* Takes up to and with `end`, or returns false. */
static bool take_through(six_slice *input, const char *end, six_slice *out) {
    const char *found = memmem(input->data, input->size, end, strlen(end));
    *out = take_bytes(input, found ? (size_t)(found - input->data) + strlen(end) : 0);
    return found;
}

static bool take_chunks(six_slice *input, six_slice *body) {
    static char room[2 * SAMPLE_SIZE];
    *body = (six_slice){room, 0};
    for (six_slice line; take_through(input, "\r\n", &line);) {
        char *end;
        size_t size = strtoul(line.data, &end, 16);
        check(end != line.data && *end == '\r' && body->size + size <= sizeof room);
        if (!size) {
            return starts_with(*input, "\r\n") ? take_through(input, "\r\n", &line)
                                               : take_through(input, "\r\n\r\n", &line);
        }
        six_slice chunk = take_bytes(input, size);
        memcpy(room + body->size, chunk.data, chunk.size);
        body->size += chunk.size;
        check(input->size < 2 || starts_with(take_bytes(input, 2), "\r\n"));
    }
    return false;
}

/* Notes the body of each of `count` responses. A whole one must have all of its body. */
static void note_responses(six_slice received, size_t count) {
    for (six_slice head; count && take_through(&received, "\r\n\r\n", &head);) {
        check(starts_with(head, "HTTP/1.1 "));
        if (starts_with(head, "HTTP/1.1 1")) {
            continue;
        }
        six_slice body;
        six_slice field = head;
        bool is_whole;
        if (take_through(&field, "content-length: ", &body)) {
            size_t size = strtoul(field.data, NULL, 10);
            body = take_bytes(&received, size);
            is_whole = body.size == size;
        } else {
            is_whole = take_chunks(&received, &body);
        }
        if (!is_whole || starts_with(head, "HTTP/1.1 5")) {
            break;
        }
        body = contains(head, "content-encoding: gzip") ? inflated(body, 16 + MAX_WBITS) : body;
        check(body.size <= 5 || memcmp(body.data, sample, body.size) == 0);
        note_bytes(body.data, body.size);
        count--;
    }
    if (count) {
        note_failure();
    }
}

static void http1(void) {
    TRY(serve() ? six_http_set_text(server, SIX_HTTP_COMMON_HEADERS, "server: s") : SIX_ENOMEM);
    TRY(six_http_set_text(server, SIX_HTTP_PROXY_PROTOCOL_FROM, "unix"));
    int log = open("/dev/null", O_WRONLY | O_CLOEXEC);
    six_status status = six_http_log_to(server, log, "prefix ");
    close(log);
    TRY(status);
    note_responses(ask(SLICE("PROXY TCP4 127.0.0.2 127.0.0.1 1 2\r\n" GET("/l", "") GET("/p", "")
                                 GET("/", "X-Forwarded-For: 192.0.2.1\r\n") GET("/b", CLOSE)),
                       NULL),
                   4);
}

static void http1_bodies(void) {
    static char request[3 * SAMPLE_SIZE];
    int size = snprintf(request, sizeof request,
                        "POST /e HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"
                        "%x\r\n%.*s\r\n0\r\nX-Sum: 1\r\n\r\n"
                        "POST /s HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n" CLOSE "\r\n%.*s",
                        SAMPLE_SIZE, SAMPLE_SIZE, sample, SAMPLE_SIZE, SAMPLE_SIZE, sample);
    if (serve()) {
        note_responses(ask((six_slice){request, (size_t)size}, NULL), 2);
    }
}

static void files(void) {
    TRY(serve() ? six_http_mount(server, "/", scratch_path("files"), "index.html", 0) : SIX_ENOMEM);
    note_responses(ask(SLICE(GET("/folder/", GZIP) GET("/folder", "") GET("/f", "")
                                 GET("/large.bin", "Range: bytes=0-99999\r\n" CLOSE)),
                       NULL),
                   4);
}

static void gzip(void) {
    TRY(serve() ? six_server_set(server, SIX_HTTP_GZIP_LEVEL, 1) : SIX_ENOMEM);
    note_responses(ask(SLICE(GET("/", GZIP) GET("/b", GZIP) GET("/p", GZIP CLOSE)), NULL), 3);
}

enum { FRAME_HEAD = 9, STREAMS = 3 };
enum { DATA = 0, HEADERS = 1, RESET = 3, GOAWAY = 7, END_STREAM = 1 };

static struct {
    size_t size;
    bool is_good, has_ended, is_over;
} streams[STREAMS];

/* Reads the frames so far into `streams`, and returns whether all of those are over. */
static bool read_frames(six_slice frames) {
    memset(streams, 0, sizeof streams);
    while (frames.size >= FRAME_HEAD) {
        const uint8_t *head = (const uint8_t *)take_bytes(&frames, FRAME_HEAD).data;
        size_t size = (size_t)head[0] << 16 | (size_t)head[1] << 8 | head[2];
        six_slice payload = take_bytes(&frames, size);
        size_t index = head[8] / 2;
        if (payload.size < size || !head[8]) {
            continue;
        }
        check(index < STREAMS);
        /* HPACK's table has 200 as its eighth entry. */
        streams[index].is_good |= head[3] == HEADERS && starts_with(payload, "\x88");
        if (head[3] == DATA && streams[index].is_good) {
            check(memcmp(payload.data, sample + streams[index].size, size) == 0);
            streams[index].size += size;
        }
        streams[index].has_ended |= head[3] <= HEADERS && head[4] & END_STREAM;
        streams[index].is_over |= streams[index].has_ended || head[3] == RESET;
    }
    return streams[0].is_over && streams[1].is_over && streams[2].is_over;
}

static void http2(void) {
    static const char frames[] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
                                 "\0\0\x0e\1\5\0\0\0\1\x82\x86\x84\x41\1h\x60\1a\x60\3b=c"
                                 "\0\0\7\1\5\0\0\0\3\x82\x86\4\2/p\xc0"
                                 "\0\0\7\1\4\0\0\0\5\x83\x86\4\2/e\xc0"
                                 "\0\0\x64\0\0\0\0\0\5";
    static const char trailer[] = "\0\0\5\1\5\0\0\0\5\0\1t\1v";
    char request[sizeof frames + 100 + sizeof trailer];
    char *end = mempcpy(mempcpy(request, frames, sizeof frames - 1), sample, 100);
    end = mempcpy(end, trailer, sizeof trailer - 1);
    if (!serve()) {
        return;
    }
    read_frames(ask((six_slice){request, (size_t)(end - request)}, read_frames));
    static const size_t sizes[STREAMS] = {2000, 50000, 100};
    for (size_t i = 0; i < STREAMS; i++) {
        if (streams[i].is_good && streams[i].has_ended) {
            check(streams[i].size == sizes[i]);
        } else {
            note_failure();
        }
    }
}

static void websocket(void) {
    static const char start[] =
        GET("/w", "Connection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                  "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
                  "Sec-WebSocket-Extensions: permessage-deflate\r\n")
        /* A ping, and a stored block of deflate. */
        "\x89\x81\0\0\0\0?\xc1\x88\0\0\0\0\0\2\0\xfd\xffhi\0\x82\xfe\x27\x10\0\0\0\0";
    static const char close_frame[] = "\x88\x85\0\0\0\0\x03\xe8why";
    static char request[sizeof start + 10000 + sizeof close_frame];
    char *end = mempcpy(mempcpy(request, start, sizeof start - 1), sample, 10000);
    end = mempcpy(end, close_frame, sizeof close_frame - 1);
    if (!serve()) {
        return;
    }
    six_slice received = ask((six_slice){request, (size_t)(end - request)}, NULL);
    six_slice head;
    take_through(&received, "\r\n\r\n", &head);
    while (starts_with(head, "HTTP/1.1 101") && received.size) {
        uint8_t first = take_byte(&received);
        size_t size = take_byte(&received);
        if (size == 126) {
            size = (size_t)take_byte(&received) << 8;
            size |= take_byte(&received);
        }
        six_slice payload = take_bytes(&received, size);
        if (payload.size < size || first == 0x88) {
            received = payload;
            break;
        }
        payload = first & 0x40 ? inflated(payload, -MAX_WBITS) : payload;
        note_bytes(payload.data, payload.size);
    }
    if (!starts_with(received, "\x03\xe8why")) {
        note_failure();
    }
}

const scenario scenarios[] = {SCENARIO(http1, "later sample:50000 sample:2000 sample:150000"),
                              SCENARIO(http1_bodies, "sample:150000 sample:150000"),
                              SCENARIO(files, "sample:100  sample:150000 sample:100000"),
                              SCENARIO(gzip, "sample:2000 sample:150000 sample:50000"),
                              SCENARIO(http2, ""),
                              {"websocket", websocket, "? hi sample:10000", .sample = 100},
                              {0}};
