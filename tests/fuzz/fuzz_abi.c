/* Sequences of public calls, on objects of any kind or state and with ids of any age. An input is a
 * program of a letter for each call and a digit or so for each argument. Callbacks and releases go
 * on with it, so many calls come from inside the library.
 *
 * Each release must run exactly once, and never for a call that failed. No callback may run after
 * its release. A completion must run exactly once, and never inside the call that started it. */
#include "support/fuzz.h"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

enum { OBJECTS = 10, IDS = 10, MAX_CALLS = 300, MAX_DEPTH = 6, LARGE = 70000 };

typedef enum { REPEATS, AT_MOST_ONCE, COMPLETES } habit;

/* A callback that was given to the library. */
typedef struct {
    habit habit;
    enum { OFFERED, STORED, REFUSED, RELEASED } state;
    unsigned calls;
} ticket;

static struct {
    six_slice program;
    /* Each holds a reference, or is null. */
    void *objects[OBJECTS];
    uint64_t ids[IDS];
    size_t id_count;
    ticket tickets[MAX_CALLS];
    size_t ticket_count;
    unsigned calls;
    unsigned depth;
    /* The call is being made on a thread that is not the loop's. */
    bool is_foreign;
    text arguments;
} machine;

static const char *const names[] = {"data",    "end",         "close",          "error",
                                    "drain",   "finish",      "connection",     "request",
                                    "message", "newListener", "removeListener", "errorMonitor",
                                    "x",       "writable",    "stopping",       "requestError"};

static const char filler[LARGE];

static unsigned choose(unsigned count) {
    return (uint8_t)(take_byte(&machine.program) - '0') % count;
}
static void *any_object(void) { return machine.objects[choose(OBJECTS)]; }
static uint64_t any_id(void) { return machine.ids[choose(IDS)]; }
static uint64_t *new_id(void) { return &machine.ids[machine.id_count++ % IDS]; }
static const char *any_name(void) { return names[choose(COUNT(names))]; }
static uint64_t any_delay(void) { return (uint64_t[]){0, 1, 60 * SECOND, UINT64_MAX}[choose(4)]; }

static six_slice any_bytes(void) {
    static const six_slice choices[] = {
        BYTES("GET / HTTP/1.1\r\nHost: h\r\n\r\n"),
        BYTES("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 70002\r\n\r\n"),
        BYTES("GET / HTTP/1.1\r\nHost: h\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
              "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"),
        BYTES("\x81\x81\0\0\0\0x"),
        BYTES("x"),
        {filler, sizeof filler},
        {NULL, 0},
        BYTES("PRI * "
              "HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0\0\0\6\1\4\0\0\0\1\x83\x86\x84\1\1h")};
    return choices[choose(COUNT(choices))];
}

/* Takes over a reference, in the place of another. */
static void keep(void *object) {
    if (object) {
        void **place = &machine.objects[choose(OBJECTS)];
        void *replaced = *place;
        *place = object;
        six_object_release(replaced);
    }
}

static void make_call(void);

/* Makes the calls up to the next ")", if the program has a "(" here. */
static void reenter(void) {
    if (machine.depth < MAX_DEPTH && starts_with(machine.program, "(")) {
        take_byte(&machine.program);
        machine.depth++;
        while (machine.program.size && !starts_with(machine.program, ")")) {
            make_call();
        }
        machine.depth--;
        take_byte(&machine.program);
    }
}

static six_status on_call(uintptr_t user, const six_value *args, size_t count) {
    ticket *self = &machine.tickets[user];
    check(self->state == STORED || (self->state == OFFERED && self->habit == REPEATS));
    check(!machine.is_foreign);
    check(self->calls++ == 0 || self->habit == REPEATS);
    for (size_t i = 0; i < count; i++) {
        if (args[i].kind == SIX_ID) {
            *new_id() = args[i].bits;
        } else if (args[i].kind == SIX_OBJECT) {
            six_object_retain((void *)args[i].data);
            keep((void *)args[i].data);
        }
    }
    /* A request's arguments last only until it is finished, and all others until this returns. */
    add_values(&machine.arguments, args, count);
    reenter();
    machine.arguments.size = 0;
    add_values(&machine.arguments, args, count > SIX_REQUEST_UPGRADE ? 0 : count);
    if (starts_with(machine.program, "!")) {
        take_byte(&machine.program);
        return SIX_ECALLBACK;
    }
    return SIX_OK;
}

static six_status on_step(uintptr_t user, const six_value *args, size_t count) {
    return on_call(user, args, count) < 0 ? SIX_ECALLBACK : choose(2) ? SIX_OK : SIX_DONE;
}

static void on_release(uintptr_t user) {
    ticket *self = &machine.tickets[user];
    check(self->state == STORED || (self->state == OFFERED && self->habit == REPEATS));
    check(!machine.is_foreign);
    check(self->calls == 1 || self->habit != COMPLETES);
    self->state = RELEASED;
    reenter();
}

static void note_result(uintptr_t user, six_status status) {
    ticket *self = &machine.tickets[user];
    check(self->state == OFFERED || status >= 0);
    self->state = self->state != OFFERED ? self->state : status < 0 ? REFUSED : STORED;
}

/* Makes a call whose arguments include `user`, for a callback with that habit. */
#define STORE(kind, call) \
    do { \
        uintptr_t user = machine.ticket_count++; \
        machine.tickets[user].habit = kind; \
        note_result(user, call); \
    } while (0)
#define CALLBACK on_call, user, on_release

static six_status work(uintptr_t user, const six_work_context *context, int64_t *result) {
    return SIX_OK;
}

static void make_socket_pair(void **first, void **second, bool watched) {
    int ends[2];
    check_ok(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    six_stream_open(loop, ends[0], (six_stream **)first);
    if (watched) {
        six_watcher_new(loop, ends[1], SIX_WRITABLE, (six_watcher **)second);
    } else {
        six_stream_open(loop, ends[1], (six_stream **)second);
    }
    close(ends[0]);
    close(ends[1]);
}

static void make_object(void) {
    void *made = NULL;
    void *other = NULL;
    switch (choose(9)) {
    case 0:
        six_emitter_new((six_emitter **)&made);
        break;
    case 1:
        six_stream_pair(loop, (six_stream **)&made, (six_stream **)&other);
        break;
    case 2:
        make_socket_pair(&made, &other, false);
        break;
    case 3:
        six_server_new(loop, (six_server **)&made);
        break;
    case 4:
        six_http_server_new(loop, (six_server **)&made);
        break;
    case 5:
        six_zlib_compress_stream(loop, SIX_ZLIB_RAW, 0, (six_stream **)&made);
        break;
    case 6:
        make_socket_pair(&made, &other, true);
        break;
    case 7:
        six_monitor_new(loop, SECOND, (six_monitor **)&made);
        break;
    default:
        six_object_retain(made = loop);
        break;
    }
    keep(made);
    keep(other);
}

static void *call_as_foreigner(void *unused) {
    make_call();
    return NULL;
}

/* An emitter that it made would belong to a thread that has ended, and one that it released for the
 * last time would be closed there. So it does neither. */
static void call_from_another_thread(void) {
    pthread_t thread;
    if (!machine.is_foreign && !starts_with(machine.program, "N") &&
        !starts_with(machine.program, "d")) {
        machine.is_foreign = true;
        check(pthread_create(&thread, NULL, call_as_foreigner, NULL) == 0);
        check(pthread_join(thread, NULL) == 0);
        machine.is_foreign = false;
    }
}

static void call_loop(char letter) {
    uint64_t delay = letter == 'T' || letter == 'V' ? any_delay() : 0;
    uint64_t id = letter == 'C' || letter == 'U' ? any_id() : 0;
    switch (letter) {
    /* A timer that is refreshed in its own call is called again. */
    case 'T':
        STORE(REPEATS, six_timer_start(loop, delay, CALLBACK, new_id()));
        break;
    case 'V':
        STORE(REPEATS, six_interval_start(loop, delay, CALLBACK, new_id()));
        break;
    case 'I':
        STORE(AT_MOST_ONCE, six_immediate_start(loop, CALLBACK, new_id()));
        break;
    case 'P':
        STORE(AT_MOST_ONCE, six_prepare_start(loop, CALLBACK, new_id()));
        break;
    case 'S':
        STORE(REPEATS, six_split_start(loop, 0, on_step, user, on_release, new_id()));
        break;
    case 'K':
        STORE(AT_MOST_ONCE, six_next_tick(loop, CALLBACK));
        break;
    case 'O':
        STORE(AT_MOST_ONCE, six_loop_post(loop, CALLBACK));
        break;
    case 'J':
        STORE(COMPLETES, six_pool_submit(loop, work, CALLBACK, new_id()));
        break;
    case 'H':
        STORE(REPEATS, six_loop_set_poll_hooks(loop, NULL, NULL, user, on_release));
        break;
    case 'C':
        six_timer_cancel(loop, id);
        six_job_cancel(loop, id);
        break;
    case 'U':
        six_timer_refresh(loop, id);
        six_timer_set_ref(loop, id, six_timer_has_ref(loop, id) != 1);
        break;
    case 'Q':
        six_loop_stop(loop);
        break;
    case 'N':
        make_object();
        break;
    case 'X':
        call_from_another_thread();
        break;
    case 'Y':
        skip_time();
        break;
    case '.':
        six_loop_run_nowait(loop);
        break;
    default:
        break;
    }
}

static six_status visit(uintptr_t user, const six_value *args, size_t count) {
    reenter();
    add_values(&machine.arguments, args, count);
    return SIX_OK;
}

static void call_emitter(void *object) {
    unsigned call = choose(8);
    const char *name = any_name();
    uint32_t flags = call == 0 ? choose(4) : 0;
    switch (call) {
    case 0:
        STORE(REPEATS, six_emitter_add(object, name, flags, CALLBACK, new_id()));
        break;
    case 1:
        six_emit(object, name, NULL, 0);
        break;
    case 2:
        six_emitter_remove(object, any_id());
        break;
    case 3:
        six_off(object, name, on_call, choose(IDS));
        break;
    case 4:
        six_emitter_remove_all(object, name);
        break;
    case 5:
        six_emitter_remove_all(object, NULL);
        break;
    case 6:
        six_emitter_listeners(object, name, visit, 0);
        break;
    default:
        six_emitter_names(object, visit, 0);
        break;
    }
}

static void call_http(void *server) {
    unsigned call = choose(14);
    uint64_t id = any_id();
    six_slice bytes = call < 2 ? any_bytes() : (six_slice){0};
    void *made = NULL;
    void *other = NULL;
    switch (call) {
    case 0:
        six_http_respond(server, id, 200, NULL, 0, bytes.data, bytes.size);
        break;
    case 1:
        six_http_write(server, id, bytes.data, bytes.size);
        break;
    case 2:
        six_http_begin(server, id, 200, NULL, 0);
        break;
    case 3:
        six_http_end(server, id, NULL, 0);
        break;
    case 4:
        six_http_abort(server, id);
        break;
    case 5:
        STORE(COMPLETES, six_http_read(server, id, CALLBACK));
        break;
    case 6:
        STORE(COMPLETES, six_http_read_all(server, id, CALLBACK));
        break;
    case 7:
        STORE(COMPLETES, six_http_drain(server, id, CALLBACK));
        break;
    case 8:
        STORE(COMPLETES, six_http_watch(server, id, CALLBACK));
        break;
    case 9:
        six_http_stream(server, id, (six_stream **)&made);
        break;
    case 10:
        six_websocket_accept(server, id, NULL, 0, (six_websocket **)&made);
        break;
    case 11:
        six_http_take_over(server, id, (six_stream **)&made, (six_buffer **)&other);
        break;
    case 12:
        STORE(AT_MOST_ONCE, six_http_attach(server, id, user, on_release));
        break;
    default:
        six_http_try_read(server, id, &bytes);
        break;
    }
    keep(made);
    keep(other);
}

static void make_pipe(void *source) {
    void *destination = any_object();
    uint32_t flags = choose(2);
    six_pipe *pipe = NULL;
    STORE(COMPLETES, six_pipe_new(source, destination, flags, CALLBACK, &pipe));
    keep(pipe);
}

static void call_object(char letter) {
    void **place = &machine.objects[choose(OBJECTS)];
    void *object = *place;
    six_slice bytes = letter == 'w' ? any_bytes() : (six_slice){0};
    switch (letter) {
    case 'e':
        call_emitter(object);
        break;
    case 'h':
        call_http(object);
        break;
    case 'p':
        make_pipe(object);
        break;
    case 'c':
        six_object_close(object);
        break;
    case 'd':
        *place = NULL;
        six_object_release(object);
        break;
    case 'w':
        six_stream_write(object, bytes.data, bytes.size);
        six_websocket_send(object, SIX_BYTES, bytes.data, bytes.size);
        break;
    case 'n':
        six_stream_end(object);
        six_websocket_end(object, 1000, NULL);
        break;
    case 'z':
        six_stream_pause(object);
        six_websocket_pause(object);
        six_watcher_set(object, 0);
        break;
    case 'r':
        six_stream_resume(object);
        six_websocket_resume(object);
        six_watcher_set(object, SIX_READABLE);
        break;
    case 'f':
        six_zlib_flush(object);
        six_stream_flush(object);
        six_stream_want_drain(object);
        break;
    case 'a':
        six_server_adopt(object, any_object());
        break;
    case 's':
        six_server_stop(object, any_delay());
        break;
    case 'u':
        six_object_set_ref(object, six_object_has_ref(object) != 1);
        break;
    default:
        break;
    }
}

static void make_call(void) {
    char letter = (char)take_byte(&machine.program);
    if (++machine.calls > MAX_CALLS) {
        machine.program.size = 0;
    } else if (letter >= 'a' && letter <= 'z') {
        call_object(letter);
    } else {
        call_loop(letter);
    }
}

static void run(six_slice input) {
    memset(&machine, 0, sizeof machine);
    machine.program = input;
    open_loop();
    while (machine.program.size && !starts_with(machine.program, "$")) {
        make_call();
    }
    /* What follows a "$" is for the callbacks that the end brings. */
    take_byte(&machine.program);
    six_object_close(loop);
    machine.program.size = 0;
    for (size_t i = 0; i < OBJECTS; i++) {
        void *object = machine.objects[i];
        machine.objects[i] = NULL;
        six_object_release(object);
    }
    close_loop();
    for (size_t i = 0; i < machine.ticket_count; i++) {
        check(machine.tickets[i].state == REFUSED || machine.tickets[i].state == RELEASED);
    }
    clear(&machine.arguments);
}

/* A server in place 0 that is listened to, and its client in place 1. */
#define SERVED "N40e0070N112a02e1000e1030"

static const six_slice seeds[] = {
    BYTES("T0IPKOV1S.(C0)(C1T0)(U4K)!(Q)..(C4)(H)H$(T0)(K)"),
    BYTES("JJC1T2V3...(J)$(J)(O)"),
    BYTES("N00e0090e00:0e00<1e00<2(e01<)e01<(e05<)(d0)e06<e07<e02<1e03<2c0"),
    BYTES("N101e0000e1020e1010w15w04n0n1..(z0)(r0c1)..f0$(w14)"),
    BYTES("N201N123N54p0405p4206w15n1.....(c5)c6.."),
    BYTES("N30e0060N212a02.3w14s02.u0.c3."),
    BYTES(SERVED "w10w10..(h023h0135h073h083)(h0044)..h033.."),
    BYTES(SERVED "w11..(h053h0<3h0=3)w15.(h063).w14.s00..$(h043)"),
    BYTES(SERVED "w17..(h0933p3304)w14.n1..c0."),
    BYTES(SERVED "w12..(h0:33e3080e3010)w13..(w35z3)r3n3..c1."),
    BYTES(SERVED "w12..(h0;334)w34n3..d0."),
    BYTES("N601e10=0.(z1)(c1)N72N83e3030T0.!(c3)."),
    BYTES(SERVED "w11..(Xh053Xh023Xh0135Xh073Xh083)w15..Xh033XOXT0Xc0.YY.Xh043$"),
    {0}};

static const six_slice words[] = {BYTES(SERVED), BYTES("(c0)"),   BYTES("(c1)"),  BYTES("(d0)"),
                                  BYTES("(.)"),  BYTES("(e05<)"), BYTES("N89c9"), BYTES("w10"),
                                  BYTES("w15"),  BYTES("h0034"),  BYTES("h0933"), BYTES("p1205"),
                                  BYTES("..."),  BYTES("e0020"),  BYTES("$"),     {0}};

const fuzz_target target = {run, seeds, words, 6000};
