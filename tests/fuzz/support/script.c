/* A request handler that does what the request's query spells. */
#include "support/script.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    six_exchange id;
    /* The handler's own, and one for each stored callback. */
    unsigned references;
    int64_t declared;
    int64_t read;
    /* Calls whose completions have not come. */
    unsigned waiting;
    size_t next;
    char letters[16];
} script;

static unsigned scripts;
static char filler[70000];

static void release_script(uintptr_t user) {
    script *self = (script *)user;
    if (--self->references == 0) {
        check(self->waiting == 0);
        free(self);
        scripts--;
    }
}

static void go_on(script *self);

static six_status on_turn(uintptr_t user, const six_value *args, size_t count) {
    go_on((script *)user);
    return SIX_OK;
}

static six_status on_done(uintptr_t user, const six_value *args, size_t count) {
    check(((script *)user)->waiting-- > 0);
    add_values(&peer.events, args, count);
    return on_turn(user, args, count);
}

static six_status on_read(uintptr_t user, const six_value *args, size_t count) {
    script *self = (script *)user;
    if (args->kind == SIX_NULL && self->declared >= 0) {
        self->read += (int64_t)args[1].bits;
        check(args[2].bits ? self->read <= self->declared : self->read == self->declared);
    }
    return on_done(user, args, count);
}

/* Returns whether the call took the callback. */
static bool stored(script *self, six_status status, bool completes) {
    self->references += status >= 0;
    self->waiting += status >= 0 && completes;
    return status >= 0;
}

static void echo_by_stream(script *self) {
    six_stream *stream;
    if (six_http_stream(peer.server, self->id, &stream) >= 0) {
        self->declared = -1;
        six_on(stream, "error", ignore, 0);
        six_pipe_new(stream, stream, 0, ignore, 0, NULL, NULL);
        six_object_release(stream);
    }
}

static void send_file(const script *self) {
    int fd = memfd_create("body", MFD_CLOEXEC);
    check(fd >= 0 && ftruncate(fd, sizeof filler) == 0);
    six_http_send_file(peer.server, self->id, 200, NULL, 0, fd, "body.bin");
    close(fd);
}

static void take_over(const script *self) {
    six_stream *stream;
    six_buffer *unread;
    if (six_http_take_over(peer.server, self->id, &stream, &unread) >= 0) {
        six_on(stream, "error", ignore, 0);
        six_stream_write(stream, six_buffer_data(unread), six_buffer_size(unread));
        six_pipe_new(stream, stream, 0, ignore, 0, NULL, NULL);
        six_object_release(unread);
        six_object_release(stream);
    }
}

static void accept_websocket(const script *self) {
    six_websocket *websocket;
    if (six_websocket_accept(peer.server, self->id, NULL, 0, &websocket) >= 0) {
        six_websocket_send(websocket, SIX_TEXT, "hello", 5);
        six_object_release(websocket);
    }
}

static void try_read(script *self) {
    six_slice part;
    if (six_http_try_read(peer.server, self->id, &part) >= 0) {
        add_bytes(&peer.events, part.data, part.size);
        self->read += (int64_t)part.size;
    }
}

static void act(script *self, char letter) {
    static const six_header fields[] = {HEADER("content-type", "text/plain"), HEADER("x-a", "b"),
                                        HEADER("content-length", "5"),
                                        HEADER("connection", "close")};
    six_server *server = peer.server;
    six_exchange id = self->id;
    switch (letter) {
    case 'r':
        six_http_respond(server, id, 200, fields + 1, 1, "hello", 5);
        break;
    case 'c':
        six_http_respond(server, id, 200, fields + 2, 2, "hello", 5);
        break;
    case 'G':
        six_http_respond(server, id, 200, fields, 1, filler, sizeof filler);
        break;
    case 'Z':
        six_http_respond(server, id, 200, fields, 1, filler, 2000);
        break;
    case '0':
        six_http_respond(server, id, 204, NULL, 0, NULL, 0);
        break;
    case 'b':
        six_http_begin(server, id, 200, NULL, 0);
        break;
    case 'l':
        six_http_begin(server, id, 200, fields + 2, 1);
        break;
    case 'z':
        six_http_begin(server, id, 200, fields, 1);
        break;
    case 'w':
        six_http_write(server, id, "hello", 5);
        break;
    case 'W':
        six_http_write(server, id, filler, sizeof filler);
        break;
    case 'e':
        six_http_end(server, id, NULL, 0);
        break;
    case 't':
        six_http_end(server, id, fields + 1, 1);
        break;
    case 'a':
        six_http_abort(server, id);
        break;
    case 'i':
        six_http_inform(server, id, 103, fields + 1, 1);
        break;
    case 'y':
        try_read(self);
        break;
    case 's':
        echo_by_stream(self);
        break;
    case 'f':
        send_file(self);
        break;
    case 'k':
        take_over(self);
        break;
    case 'u':
        accept_websocket(self);
        break;
    case 'T':
        skip_time();
        break;
    case 'S':
        six_server_stop(server, 30 * SECOND);
        break;
    case 'C':
        six_object_close(server);
        break;
    case 'X':
        six_object_close(peer.client);
        break;
    case 'V':
        stored(self, six_http_watch(server, id, on_done, (uintptr_t)self, release_script), true);
        break;
    case 'h':
        stored(self, six_http_attach(server, id, (uintptr_t)self, release_script), false);
        break;
    default:
        break;
    }
}

/* Returns whether the letter is one that waits, and does. */
static bool wait_for(script *self, char letter) {
    six_server *server = peer.server;
    uintptr_t user = (uintptr_t)self;
    switch (letter) {
    case 'R':
        return stored(self, six_http_read(server, self->id, on_read, user, release_script), true);
    case 'A':
        return stored(self, six_http_read_all(server, self->id, on_read, user, release_script),
                      true);
    case 'd':
        return stored(self, six_http_drain(server, self->id, on_done, user, release_script), true);
    case 'v':
        return stored(self, six_http_watch(server, self->id, on_done, user, release_script), true);
    case 'n':
        return stored(self, six_immediate_start(loop, on_turn, user, release_script, NULL), false);
    default:
        return false;
    }
}

static void go_on(script *self) {
    while (self->letters[self->next]) {
        char letter = self->letters[self->next++];
        if (wait_for(self, letter)) {
            return;
        }
        act(self, letter);
    }
}

static bool is_one_line(const six_value *value) {
    const char *data = value->data;
    for (size_t i = 0; i < value->bits; i++) {
        if (data[i] == '\r' || data[i] == '\n' || data[i] == '\0') {
            return false;
        }
    }
    return true;
}

void check_request(const six_value *request) {
    for (size_t i = SIX_REQUEST_METHOD; i <= SIX_REQUEST_QUERY; i++) {
        check(is_one_line(&request[i]));
    }
    check(is_one_line(&request[SIX_REQUEST_AUTHORITY]));
    const six_value *fields = request[SIX_REQUEST_HEADERS].data;
    unsigned hosts = 0;
    for (size_t i = 0; i < request[SIX_REQUEST_HEADERS].bits; i += 2) {
        const char *name = fields[i].data;
        check(fields[i].bits && is_one_line(&fields[i + 1]));
        for (size_t j = 0; j < fields[i].bits; j++) {
            check(name[j] > ' ' && name[j] <= '~' && name[j] != ':' && !isupper(name[j]));
        }
        hosts += fields[i].bits == 4 && memcmp(name, "host", 4) == 0;
    }
    check(hosts == 1 || (hosts == 0 && request[SIX_REQUEST_VERSION].bits == 10));
}

six_status follow_script(uintptr_t user, const six_value *request, size_t count) {
    check_request(request);
    add_values(&peer.events, request, count);
    const six_value *query = &request[SIX_REQUEST_QUERY];
    script *self = calloc(1, sizeof *self);
    check(self);
    scripts++;
    self->id = request[SIX_REQUEST_EXCHANGE].bits;
    self->references = 1;
    self->declared = (int64_t)request[SIX_REQUEST_BODY_LENGTH].bits;
    (void)snprintf(self->letters, sizeof self->letters, "%.*s", query->bits ? (int)query->bits : 1,
                   query->bits ? (const char *)query->data : "r");
    bool fails = strchr(self->letters, 'F');
    go_on(self);
    release_script((uintptr_t)self);
    return fails ? SIX_ECALLBACK : SIX_OK;
}

void vary_settings(uint8_t options) {
    six_server *server = peer.server;
    if (options & 1) {
        check_ok(six_server_set(server, SIX_HTTP_MAX_HEAD_BYTES, 300));
        check_ok(six_server_set(server, SIX_HTTP_MAX_FIELDS, 5));
    }
    if (options & 2) {
        check_ok(six_server_set(server, SIX_HTTP_MAX_PIPELINE, 2));
        check_ok(six_server_set(server, SIX_HTTP_MAX_STREAMS, 2));
    }
    if (options & 4) {
        check_ok(six_server_set(server, SIX_HTTP_MAX_BODY_BYTES, 20));
        check_ok(six_server_set(server, SIX_HTTP_MAX_COLLECTED_BYTES, 12));
        check_ok(six_server_set(server, SIX_HTTP_MAX_EXCHANGES, 3));
    }
    if (options & 8) {
        int log = open("/dev/null", O_WRONLY | O_CLOEXEC);
        check_ok(six_http_log_to(server, log, ""));
        close(log);
        check_ok(six_server_set(server, SIX_HTTP_LOG_FORMAT, options % 3));
        check_ok(six_server_set(server, SIX_HTTP_GZIP_LEVEL, 1));
        check_ok(six_http_set_text(server, SIX_HTTP_COMMON_HEADERS, "server: s\nx-a: c"));
    }
}

void open_scripted_server(uint8_t options) {
    open_server(follow_script);
    vary_settings(options);
    connect_in_memory();
    if (options & DEAF) {
        check_ok(six_stream_pause(peer.client));
    }
}

void end_conversation(uint8_t options) {
    if (options & HALF_CLOSE) {
        six_stream_end(peer.client);
    }
    finish_jobs();
    if (options & IDLE) {
        wait_out();
    }
}

void close_scripted_server(void) {
    close_server();
    check(scripts == 0);
    clear(&peer.events);
    clear(&peer.received);
}
