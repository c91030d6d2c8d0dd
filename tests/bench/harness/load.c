/*
 * The load generator: a closed loop on one thread, as wrk's is, that checks every response.
 *
 * usage: load PORT CONNECTIONS DEPTH keep|close|tls|h2|websocket REQUEST_FILE BODY_FILE
 *
 * For h2 the request file is a path. For websocket it is the handshake, and the body is the
 * message.
 *
 * It opens the connections with one request each. Then each line of input is a number of seconds to
 * run for. A run ends with nothing in flight, so the server's CPU time between two reports belongs
 * to exactly the requests counted. The first wrong response or socket error ends the program.
 */
#include <errno.h>
#include <fcntl.h>
#include <llhttp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <openssl/ssl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    OPENING = 32, /* Connections opened at once, so that no backlog overflows. */
    PATIENCE_S = 20,
    STEP_BITS = 6, /* Latencies are counted in 64 steps for each power of two. */
};

typedef struct {
    char *data;
    size_t size;
} bytes;

typedef struct {
    llhttp_t parser;
    int fd;
    SSL *tls;
    nghttp2_session *session;
    bool upgraded;
    const char *output;
    size_t awaited; /* Responses still to come. */
    size_t sent, to_send;
    size_t matched; /* How much of the present response's body has arrived. */
    uint64_t began;
} connection;

static struct {
    struct sockaddr_in address;
    llhttp_settings_t settings;
    int poller;
    bool closing;
    SSL_CTX *tls;
    nghttp2_session_callbacks *h2;
    /* For a WebSocket: the frame that is sent. Its echo is then `body`. */
    bytes frame;
    size_t depth;
    bytes request; /* `size` is that of one request, and `data` holds `depth` of them. */
    bytes body;
    size_t busy;
    uint64_t now, deadline, responses;
    uint64_t latencies[64 << STEP_BITS];
} load;

static _Noreturn void fail(const char *what, const char *detail) {
    printf("error %s: %s\n", what, detail);
    exit(1);
}

static uint64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static bytes read_copies(const char *path, size_t copies) {
    struct stat about;
    FILE *file = fopen(path, "rb");
    if (!file || fstat(fileno(file), &about) != 0) {
        fail(path, strerror(errno));
    }
    size_t size = (size_t)about.st_size;
    char *data = malloc(size * copies + 1);
    if (!data || fread(data, 1, size, file) != size) {
        fail(path, "cannot read it");
    }
    (void)fclose(file);
    for (size_t i = 1; i < copies; i++) {
        memcpy(data + i * size, data, size);
    }
    return (bytes){data, size};
}

static void count_latency(uint64_t ns) {
    int shift = 63 - __builtin_clzll(ns | (1 << STEP_BITS)) - STEP_BITS;
    load.latencies[((uint64_t)shift << STEP_BITS) + (ns >> shift)]++;
}

static uint64_t p99_ns(void) {
    size_t step = 0;
    for (uint64_t seen = load.latencies[0]; seen * 100 < load.responses * 99;) {
        seen += load.latencies[++step];
    }
    size_t shift = step >> STEP_BITS ? (step >> STEP_BITS) - 1 : 0;
    return (uint64_t)(step - (shift << STEP_BITS) + 1) << shift;
}

static int on_head(llhttp_t *parser) {
    connection *peer = parser->data;
    if (peer->awaited == 0) {
        fail("wrong response", "nothing was asked");
    }
    if (parser->status_code != (load.frame.size ? 101 : 200)) {
        char status[8];
        (void)snprintf(status, sizeof status, "%d", parser->status_code);
        fail("wrong status", status);
    }
    peer->matched = 0;
    return 0;
}

static int on_body(llhttp_t *parser, const char *data, size_t size) {
    connection *peer = parser->data;
    if (size > load.body.size - peer->matched) {
        fail("wrong body", "too long");
    }
    if (memcmp(data, load.body.data + peer->matched, size) != 0) {
        fail("wrong body", "other bytes");
    }
    peer->matched += size;
    return 0;
}

static int on_end(llhttp_t *parser) {
    connection *peer = parser->data;
    if (peer->matched != (parser->upgrade && !peer->upgraded ? 0 : load.body.size)) {
        fail("wrong body", "too short");
    }
    peer->upgraded = load.frame.size != 0;
    peer->matched = 0;
    peer->awaited--;
    load.responses++;
    count_latency(load.now - peer->began);
    return 0;
}

static int on_h2_field(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                       size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                       void *peer) {
    (void)session, (void)frame, (void)name_size, (void)value_size, (void)flags, (void)peer;
    if (strcmp((const char *)name, ":status") == 0 && strcmp((const char *)value, "200") != 0) {
        fail("wrong status", (const char *)value);
    }
    return 0;
}

static int on_h2_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data,
                      size_t size, void *peer) {
    (void)session, (void)flags, (void)id;
    return on_body(&((connection *)peer)->parser, (const char *)data, size);
}

static int on_h2_close(nghttp2_session *session, int32_t id, uint32_t code, void *peer) {
    (void)session, (void)id;
    if (code) {
        fail("wrong response", nghttp2_http2_strerror(code));
    }
    return on_end(&((connection *)peer)->parser);
}

/* Frames are small, and there is one request at a time, so each send goes whole. */
static void send_h2(connection *peer) {
    static char frames[1 << 16];
    size_t total = 0;
    const uint8_t *frame;
    for (ssize_t size; (size = nghttp2_session_mem_send(peer->session, &frame)) > 0;
         total += (size_t)size) {
        memcpy(frames + total, frame, (size_t)size);
    }
    if (total && send(peer->fd, frames, total, MSG_NOSIGNAL) != (ssize_t)total) {
        fail("socket error", strerror(errno));
    }
}

#define FIELD(name, value, size) {(uint8_t *)(name), (uint8_t *)(value), sizeof(name) - 1, size, 0}

static void ask_h2(connection *peer) {
    if (!peer->session) {
        nghttp2_session_client_new(&peer->session, load.h2, peer);
        nghttp2_submit_settings(peer->session, 0, NULL, 0);
    }
    const nghttp2_nv fields[] = {FIELD(":method", "GET", 3), FIELD(":scheme", "http", 4),
                                 FIELD(":authority", "127.0.0.1", 9),
                                 FIELD(":path", load.request.data, load.request.size)};
    nghttp2_submit_request(peer->session, NULL, fields, 4, NULL, NULL);
    send_h2(peer);
}

static void parse(connection *peer, const char *data, size_t size) {
    if (peer->session) {
        if (nghttp2_session_mem_recv(peer->session, (const uint8_t *)data, size) < 0) {
            fail("wrong response", "not HTTP/2");
        }
        if (peer->awaited) {
            send_h2(peer);
        }
    } else if (peer->upgraded) {
        on_body(&peer->parser, data, size);
        if (peer->matched == load.body.size) {
            on_end(&peer->parser);
        }
    } else if (llhttp_execute(&peer->parser, data, size) != HPE_OK && !peer->upgraded) {
        fail("wrong response", llhttp_get_error_reason(&peer->parser));
    }
}

static void choose_protocol(const char *mode) {
    load.closing = strcmp(mode, "close") == 0;
    if (strcmp(mode, "tls") == 0) {
        load.tls = SSL_CTX_new(TLS_client_method());
    } else if (strcmp(mode, "h2") == 0 && nghttp2_session_callbacks_new(&load.h2) == 0) {
        nghttp2_session_callbacks_set_on_header_callback(load.h2, on_h2_field);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(load.h2, on_h2_data);
        nghttp2_session_callbacks_set_on_stream_close_callback(load.h2, on_h2_close);
    } else if (strcmp(mode, "websocket") == 0) {
        static const char mask[] = {1, 2, 3, 4};
        static char frame[8 + UINT16_MAX] = {(char)0x81};
        static char echo[4 + UINT16_MAX] = {(char)0x81};
        size_t size = load.body.size;
        if (size > UINT16_MAX) {
            fail("usage", "a message has at most 65,535 bytes");
        }
        size_t head = size < 126 ? 2 : 4;
        echo[1] = (char)(size < 126 ? size : 126);
        frame[1] = (char)(0x80 | echo[1]);
        frame[2] = echo[2] = (char)(size >> 8);
        frame[3] = echo[3] = (char)size;
        memcpy(frame + head, mask, sizeof mask);
        for (size_t i = 0; i < size; i++) {
            echo[head + i] = load.body.data[i];
            frame[head + sizeof mask + i] = (char)(echo[head + i] ^ mask[i % sizeof mask]);
        }
        load.frame = (bytes){frame, head + sizeof mask + size};
        load.body = (bytes){echo, head + size};
    }
}

/* As recv and send. */
static ssize_t tls_result(const connection *peer, int result) {
    errno = SSL_get_error(peer->tls, result) == SSL_ERROR_WANT_READ ? EAGAIN : EPROTO;
    return result > 0 ? result : -1;
}

static void dial(connection *peer) {
    int on = 1;
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = peer}};
    /* Nothing waits to finish a handshake or a send of HTTP/2, so those connect before going on. */
    peer->fd = socket(AF_INET, SOCK_STREAM | (load.tls || load.h2 ? 0 : SOCK_NONBLOCK), 0);
    if (peer->fd < 0 || setsockopt(peer->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        (connect(peer->fd, (struct sockaddr *)&load.address, sizeof load.address) != 0 &&
         errno != EINPROGRESS) ||
        epoll_ctl(load.poller, EPOLL_CTL_ADD, peer->fd, &event) != 0) {
        fail("socket error", strerror(errno));
    }
    if (load.tls && (!(peer->tls = SSL_new(load.tls)) || !SSL_set_fd(peer->tls, peer->fd) ||
                     SSL_connect(peer->tls) != 1)) {
        fail("socket error", "no TLS handshake");
    }
    if (load.tls || load.h2) {
        fcntl(peer->fd, F_SETFL, O_NONBLOCK);
    }
    llhttp_init(&peer->parser, HTTP_RESPONSE, &load.settings);
    peer->parser.data = peer;
}

static void send_rest(connection *peer) {
    while (peer->sent < peer->to_send) {
        const char *data = peer->output + peer->sent;
        size_t left = peer->to_send - peer->sent;
        ssize_t size = peer->tls ? tls_result(peer, SSL_write(peer->tls, data, (int)left))
                                 : send(peer->fd, data, left, MSG_NOSIGNAL);
        if (size < 0 && errno == EAGAIN) {
            return;
        }
        if (size < 0) {
            fail("socket error", strerror(errno));
        }
        peer->sent += (size_t)size;
    }
}

static void ask(connection *peer, size_t requests) {
    peer->began = now_ns();
    if (peer->fd < 0) {
        dial(peer);
    }
    peer->awaited = requests;
    load.busy++;
    if (load.h2) {
        ask_h2(peer);
        return;
    }
    peer->sent = 0;
    peer->output = peer->upgraded ? load.frame.data : load.request.data;
    peer->to_send = peer->upgraded ? load.frame.size : requests * load.request.size;
    send_rest(peer);
}

/* Returns whether this completed what the connection had asked for. */
static bool receive(connection *peer, bool hung_up) {
    static char buffer[1 << 18];
    bool waiting = peer->awaited != 0;
    ssize_t size;
    do {
        size = peer->tls ? tls_result(peer, SSL_read(peer->tls, buffer, sizeof buffer))
                         : recv(peer->fd, buffer, sizeof buffer, 0);
        if (size < 0 && errno != EAGAIN) {
            fail("socket error", strerror(errno));
        }
        load.now = now_ns();
        if (size > 0) {
            parse(peer, buffer, (size_t)size);
        }
    } while (size == sizeof buffer || (size > 0 && (hung_up || (peer->tls && peer->awaited))));
    if (size != 0) {
        return waiting && peer->awaited == 0 && !load.closing;
    }
    if (!load.closing || llhttp_finish(&peer->parser) != HPE_OK || peer->awaited != 0) {
        fail("socket error", "the server closed the connection");
    }
    close(peer->fd);
    peer->fd = -1;
    return true;
}

static void run_until_idle(void) {
    struct epoll_event events[256];
    uint64_t limit = (load.deadline ? load.deadline : now_ns()) + PATIENCE_S * 1000000000ULL;
    while (load.busy != 0) {
        int count = epoll_wait(load.poller, events, 256, 1000);
        if (now_ns() > limit) {
            fail("socket error", "timed out");
        }
        for (int i = 0; i < count; i++) {
            connection *peer = events[i].data.ptr;
            send_rest(peer);
            if ((events[i].events & ~EPOLLOUT) && receive(peer, events[i].events & EPOLLRDHUP)) {
                load.busy--;
                if (load.now < load.deadline) {
                    ask(peer, load.depth);
                }
            }
        }
    }
}

static void report(uint64_t began) {
    printf("ok %llu %llu %llu\n", (unsigned long long)load.responses,
           (unsigned long long)(now_ns() - began), (unsigned long long)p99_ns());
    (void)fflush(stdout);
    load.responses = 0;
    memset(load.latencies, 0, sizeof load.latencies);
}

int main(int argc, char **argv) {
    if (argc != 7) {
        fail("usage", "load PORT CONNECTIONS DEPTH MODE REQUEST_FILE BODY_FILE");
    }
    load.address.sin_family = AF_INET;
    load.address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    load.address.sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10));
    size_t count = strtoul(argv[2], NULL, 10);
    load.depth = strtoul(argv[3], NULL, 10);
    load.request = read_copies(argv[5], load.depth);
    load.body = read_copies(argv[6], 1);
    choose_protocol(argv[4]);
    load.settings.on_headers_complete = on_head;
    load.settings.on_body = on_body;
    load.settings.on_message_complete = on_end;
    load.poller = epoll_create1(0);
    connection *peers = calloc(count, sizeof *peers);
    if (!peers || load.poller < 0) {
        fail("cannot start", strerror(errno));
    }

    uint64_t began = now_ns();
    for (size_t i = 0; i < count; i++) {
        peers[i].fd = -1;
        ask(&peers[i], 1);
        if (load.busy == OPENING || i + 1 == count) {
            run_until_idle();
        }
    }
    report(began);

    char line[32];
    while (fgets(line, sizeof line, stdin)) {
        began = now_ns();
        load.deadline = began + (uint64_t)(strtod(line, NULL) * 1e9);
        for (size_t i = 0; i < count; i++) {
            ask(&peers[i], load.depth);
        }
        run_until_idle();
        report(began);
    }
    free(peers);
    return 0;
}
