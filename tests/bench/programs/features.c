/*
 * Prints the CPU nanoseconds of one use of a feature, or serves HTTP. The programs of the same name
 * in Python, Go and Rust do the same, on sixphase and on their language's usual tools.
 *
 * usage: features WORK SIZE LANES SUBJECT
 *
 * LANES operations are in flight. SUBJECT is a file of SIZE bytes, a name server, or a folder to
 * serve. The count grows until a run takes 25 ms, and that run gives the figure.
 */
#include <pthread.h>
#include <sixphase.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_LANES = 100, MAX_SIZE = 1 << 20, KEY_SIZE = 32 };

#define CALLBACK(name) \
    static six_status name(__attribute__((unused)) uintptr_t user, \
                           __attribute__((unused)) const six_value *args, \
                           __attribute__((unused)) size_t count)

typedef struct {
    const char *name;
    /* A work either does its operations itself, or has each lane start one after another. */
    void (*run)(uint64_t count);
    six_status (*start)(uintptr_t lane);
} work;

static const work *chosen;
static six_loop *loop;
static six_server *server;
static const char *subject;
static char data[MAX_SIZE];
/* `expected` is the size of a job's result, or 0 for any below `size`. */
static uint64_t size, expected, total;
static size_t lane_count, busy;
static struct {
    uint64_t left, received;
    six_stream *stream;
    int pending;
} lanes[MAX_LANES];

static void check(bool good) {
    if (!good) {
        puts("an operation failed");
        exit(1);
    }
}

static void ok(int32_t status) { check(status >= 0); }

static six_status next(uintptr_t lane) {
    if (lanes[lane].left-- > 0) {
        return chosen->start(lane);
    }
    return --busy ? SIX_OK : six_loop_stop(loop);
}

static void run_lanes(uint64_t count) {
    busy = lane_count;
    for (size_t lane = 0; lane < lane_count; lane++) {
        lanes[lane].left = count;
        ok(next(lane));
    }
    ok(six_loop_run(loop));
    check(busy == 0);
}

CALLBACK(done) {
    check(args[0].kind == SIX_NULL && (expected ? args[1].bits == expected : args[1].bits <= size));
    return next(user);
}

CALLBACK(add) {
    total++;
    return SIX_OK;
}

static void emit(uint64_t count) {
    six_emitter *emitter;
    ok(six_emitter_new(&emitter));
    for (uint64_t i = 0; i < size; i++) {
        ok(six_on(emitter, "data", add, 0));
    }
    total = 0;
    for (uint64_t i = 0; i < count; i++) {
        ok(six_emit(emitter, "data", &(six_value){.kind = SIX_INTEGER, .bits = 1}, 1));
    }
    check(total == count * size);
    six_object_release(emitter);
}

static void timer(uint64_t count) {
    const uint64_t second = 1000000000;
    static uint64_t others;
    for (; others < size; others++) {
        ok(six_timer_start(loop, (100 + others * 7919 % 1000) * second, add, 0, NULL, NULL));
    }
    for (uint64_t i = 0; i < count; i++) {
        six_timer id;
        ok(six_timer_start(loop, 600 * second, add, 0, NULL, &id));
        ok(six_timer_cancel(loop, id));
    }
}

CALLBACK(let_go) { return six_loop_unhold(loop); }

static void *produce(void *count) {
    for (uint64_t i = 0; i < *(uint64_t *)count; i++) {
        ok(six_loop_post(loop, add, 0, NULL));
    }
    ok(six_loop_post(loop, let_go, 0, NULL));
    return NULL;
}

static void post(uint64_t count) {
    pthread_t thread;
    total = 0;
    ok(six_loop_hold(loop));
    check(pthread_create(&thread, NULL, produce, &count) == 0);
    ok(six_loop_run(loop));
    check(pthread_join(thread, NULL) == 0 && total == count);
}

static six_status nothing(uintptr_t user, const six_work_context *context, int64_t *result) {
    (void)user, (void)context;
    *result = 0;
    return SIX_OK;
}

static six_status pool(uintptr_t lane) {
    return six_pool_submit(loop, nothing, done, lane, NULL, NULL);
}

static six_status read_file(uintptr_t lane) {
    expected = size;
    return six_fs_read_file(loop, subject, UINT64_MAX, done, lane, NULL, NULL);
}

static six_status write_file(uintptr_t lane) {
    char path[4096];
    (void)snprintf(path, sizeof path, "%s%d", subject, (int)lane);
    return six_fs_write_file(loop, path, data, size, true, SIX_WRITE_TRUNCATE, 0666, done, lane,
                             NULL, NULL);
}

static six_status hash(uintptr_t lane) {
    expected = KEY_SIZE;
    return six_crypto_hash(loop, "sha256", data, size, true, done, lane, NULL, NULL);
}

static six_status pbkdf2(uintptr_t lane) {
    expected = KEY_SIZE;
    return six_crypto_pbkdf2(loop, "sha256", "password", 8, "salt", 4, size, KEY_SIZE, done, lane,
                             NULL, NULL);
}

static six_status gzip(uintptr_t lane) {
    return six_zlib_compress(loop, SIX_ZLIB_GZIP, 6, data, size, true, done, lane, NULL, NULL);
}

static six_status resolve(uintptr_t lane) {
    static six_resolver *resolver;
    if (!resolver) {
        ok(six_resolver_new(loop, &resolver));
        ok(six_resolver_set_servers(resolver, subject));
    }
    char name[64];
    (void)snprintf(name, sizeof name, "%d.%d.test.", (int)lane, (int)size);
    expected = size;
    return six_dns_resolve(loop, resolver, name, SIX_DNS_A, done, lane, NULL, NULL);
}

CALLBACK(send_back) {
    ok(six_stream_write((six_stream *)user, args[0].data, args[0].bits));
    return SIX_OK;
}

CALLBACK(on_connection) {
    ok(six_on((void *)args[0].data, "data", send_back, (uintptr_t)args[0].data));
    return six_stream_resume((six_stream *)args[0].data);
}

CALLBACK(on_echo) { return (lanes[user].received += args[0].bits) == size ? next(user) : SIX_OK; }

static void run_echoes(uint64_t count) {
    if (!server) {
        ok(six_server_new(loop, &server));
        ok(six_on(server, "connection", on_connection, 0));
        ok(six_server_listen(server, "127.0.0.1", 0));
        ok(six_loop_run_nowait(loop));
    }
    run_lanes(count);
}

static six_status echo(uintptr_t lane) {
    if (!lanes[lane].stream) {
        char host[SIX_ADDRESS_SIZE];
        int32_t port;
        ok(six_server_address(server, host, sizeof host, &port));
        ok(six_connect(loop, host, port, &lanes[lane].stream));
        ok(six_on(lanes[lane].stream, "data", on_echo, lane));
        ok(six_stream_resume(lanes[lane].stream));
    }
    lanes[lane].received = 0;
    ok(six_stream_write(lanes[lane].stream, data, size));
    return SIX_OK;
}

CALLBACK(on_output) {
    lanes[user].received += args[0].bits;
    return SIX_OK;
}

CALLBACK(on_close) {
    if (--lanes[user].pending) {
        return SIX_OK;
    }
    check(lanes[user].received == size);
    return next(user);
}

static six_status child(uintptr_t lane) {
    six_command *command;
    six_process *process;
    six_stream *output;
    ok(six_command_new("cat", &command));
    ok(six_command_add_argument(command, subject));
    ok(six_command_set_stdio(command, 1, SIX_STDIO_PIPE));
    ok(six_spawn(loop, command, &process));
    ok(six_process_stream(process, 1, &output));
    lanes[lane].received = 0;
    lanes[lane].pending = 2;
    ok(six_on(output, "data", on_output, lane));
    ok(six_on(output, "close", on_close, lane));
    ok(six_on(process, "close", on_close, lane));
    ok(six_stream_resume(output));
    six_object_release(command);
    six_object_release(process);
    six_object_release(output);
    return SIX_OK;
}

CALLBACK(on_message) {
    six_websocket_send((six_websocket *)user, args[0].kind, args[0].data, args[0].bits);
    return SIX_OK;
}

CALLBACK(on_body) {
    static const six_header type = {{"content-type", 12}, {"text/plain", 10}};
    six_http_respond(server, user, 200, &type, 1, args[1].data, args[1].bits);
    return SIX_OK;
}

CALLBACK(on_request) {
    six_exchange exchange = args[SIX_REQUEST_EXCHANGE].bits;
    if (args[SIX_REQUEST_UPGRADE].bits != SIX_UPGRADE_WEBSOCKET) {
        return six_http_read_all(server, exchange, on_body, exchange, NULL);
    }
    six_websocket *socket;
    ok(six_websocket_accept(server, exchange, NULL, 0, &socket));
    ok(six_on(socket, "message", on_message, (uintptr_t)socket));
    six_object_release(socket);
    return SIX_OK;
}

static void serve(uint64_t count) {
    (void)count;
    const char *port = getenv("PORT");
    ok(six_http_server_new(loop, &server));
    ok(six_http_mount(server, "/files", subject, "", 0));
    ok(six_on(server, "request", on_request, 0));
    ok(six_server_listen(server, "127.0.0.1", port ? (int32_t)strtol(port, NULL, 10) : 8000));
    six_loop_run(loop);
    check(false);
}

static double time_one(void) {
    chosen->run(1);
    for (uint64_t count = 1;;) {
        clock_t before = clock();
        uint64_t began = six_now();
        chosen->run(count);
        double elapsed = (double)(six_now() - began) / 1e9;
        if (elapsed > 0.025) {
            return (double)(clock() - before) * 1e9 / CLOCKS_PER_SEC / (double)(count * lane_count);
        }
        count = (uint64_t)((double)count * (elapsed < 0.0035 ? 10 : 0.035 / elapsed)) + 1;
    }
}

int main(int argc, char **argv) {
    static const work works[] = {{"emit", emit, NULL},           {"timer", timer, NULL},
                                 {"post", post, NULL},           {"pool", run_lanes, pool},
                                 {"read", run_lanes, read_file}, {"write", run_lanes, write_file},
                                 {"hash", run_lanes, hash},      {"pbkdf2", run_lanes, pbkdf2},
                                 {"gzip", run_lanes, gzip},      {"resolve", run_lanes, resolve},
                                 {"echo", run_echoes, echo},     {"child", run_lanes, child},
                                 {"serve", serve, NULL}};
    for (size_t i = 0; argc == 5 && i < sizeof works / sizeof *works; i++) {
        chosen = strcmp(argv[1], works[i].name) == 0 ? &works[i] : chosen;
    }
    check(chosen);
    size = strtoull(argv[2], NULL, 10);
    lane_count = strtoull(argv[3], NULL, 10);
    subject = argv[4];
    check(size <= MAX_SIZE && lane_count <= MAX_LANES);
    FILE *file = size ? fopen(subject, "rb") : NULL;
    check(!file || (fread(data, 1, size, file) == size && fclose(file) == 0));
    ok(six_loop_new(&loop));
    printf("%f\n", time_one());
    return 0;
}
