/*
 * The load generator: a closed loop on one thread, as wrk's is, that checks every response.
 *
 * usage: load PORT CONNECTIONS DEPTH keep|close REQUEST_FILE BODY_FILE
 *
 * It opens the connections with one request each. Then each line of input is a number of seconds to
 * run for. A run ends with nothing in flight, so the server's CPU time between two reports belongs
 * to exactly the requests counted. The first wrong response or socket error ends the program.
 */
#include <errno.h>
#include <llhttp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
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
    if (parser->status_code != 200) {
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
    if (peer->matched != load.body.size) {
        fail("wrong body", "too short");
    }
    peer->awaited--;
    load.responses++;
    count_latency(load.now - peer->began);
    return 0;
}

static void dial(connection *peer) {
    int on = 1;
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = peer}};
    peer->fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (peer->fd < 0 || setsockopt(peer->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        (connect(peer->fd, (struct sockaddr *)&load.address, sizeof load.address) != 0 &&
         errno != EINPROGRESS) ||
        epoll_ctl(load.poller, EPOLL_CTL_ADD, peer->fd, &event) != 0) {
        fail("socket error", strerror(errno));
    }
    llhttp_init(&peer->parser, HTTP_RESPONSE, &load.settings);
    peer->parser.data = peer;
}

static void send_rest(connection *peer) {
    while (peer->sent < peer->to_send) {
        ssize_t size = send(peer->fd, load.request.data + peer->sent, peer->to_send - peer->sent,
                            MSG_NOSIGNAL);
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
    peer->sent = 0;
    peer->to_send = requests * load.request.size;
    load.busy++;
    send_rest(peer);
}

/* Returns whether this completed what the connection had asked for. */
static bool receive(connection *peer, bool hung_up) {
    static char buffer[1 << 18];
    bool waiting = peer->awaited != 0;
    ssize_t size;
    do {
        size = recv(peer->fd, buffer, sizeof buffer, 0);
        if (size < 0 && errno != EAGAIN) {
            fail("socket error", strerror(errno));
        }
        load.now = now_ns();
        if (size > 0 && llhttp_execute(&peer->parser, buffer, (size_t)size) != HPE_OK) {
            fail("wrong response", llhttp_get_error_reason(&peer->parser));
        }
    } while (size == sizeof buffer || (size > 0 && hung_up));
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
        fail("usage", "load PORT CONNECTIONS DEPTH keep|close REQUEST_FILE BODY_FILE");
    }
    load.address.sin_family = AF_INET;
    load.address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    load.address.sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10));
    size_t count = strtoul(argv[2], NULL, 10);
    load.depth = strtoul(argv[3], NULL, 10);
    load.closing = strcmp(argv[4], "close") == 0;
    load.request = read_copies(argv[5], load.depth);
    load.body = read_copies(argv[6], 1);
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
