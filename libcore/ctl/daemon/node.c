/* Speaking Node's channel to a parent: lines of JSON, with descriptors beside them.
 *
 * It gives the app process.send, and carries the requests of share/preload.cjs. Node keeps messages
 * whose "cmd" starts with NODE_ from the app. */
#include "daemon/primary.h"

#include <fcntl.h>
#include <sys/socket.h>

enum { LONGEST_MESSAGE = 1 << 20 };

struct node_link {
    int fd;
    six_stream *stream;
    lines input;
    worker *owner;
};

node_link *node_link_new(six_command *command, int *child_end) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        return NULL;
    }
    /* The copy is inherited. It stays clear of descriptor 3, which a socket may take. */
    *child_end = fcntl(ends[1], F_DUPFD, 4);
    close(ends[1]);
    OWNED_TEXT number = format("%d", *child_end);
    six_command_set_env(command, "NODE_CHANNEL_FD", number);
    node_link *self = allocate(sizeof *self);
    self->fd = ends[0];
    return self;
}

static void send_line(const node_link *self, const char *line, int fd) {
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof fd)];
    } rights = {.space = {0}};
    struct iovec bytes = {(void *)line, strlen(line)};
    struct msghdr message = {.msg_iov = &bytes, .msg_iovlen = 1};
    if (fd >= 0) {
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        rights.header.cmsg_len = CMSG_LEN(sizeof fd);
        memcpy(rights.space + CMSG_LEN(0), &fd, sizeof fd);
        message.msg_control = &rights;
        message.msg_controllen = sizeof rights;
    }
    sendmsg(self->fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void on_listen(const node_link *self, const json *request) {
    int fd = sockets_get(get_text(request, "host"), (int)get_number(request, "port"),
                         (int)get_number(request, "serial"), &self->owner->sockets);
    /* Node leaves a socket that it is sent as it is, and would block in accept when another worker
     * has got there first. */
    if (fd >= 0) {
        fcntl(fd, F_SETFL, O_NONBLOCK);
    }
    OWNED_TEXT reply = format("{\"cmd\":\"NODE_SIXCTL\",\"ticket\":%" PRId64 ",\"errno\":%d}",
                              get_number(request, "ticket"), fd < 0 ? fd : 0);
    OWNED_TEXT line =
        fd < 0 ? format("%s\n", reply)
               : format("{\"cmd\":\"NODE_HANDLE\",\"type\":\"net.Native\",\"msg\":%s}\n", reply);
    send_line(self, line, fd);
}

static void on_report(const node_link *self, const json *report) {
    worker *owner = self->owner;
    const char *event = get_text(report, "event");
    /* The sockets of a worker that is being ended are kept for the next. */
    if (same(event, "closed") && owner->stage == RUNNING) {
        sockets_drop(get_text(report, "host"), (int)get_number(report, "port"),
                     (int)get_number(report, "serial"), &owner->sockets);
    } else if (same(event, "listening")) {
        owner->listens = true;
        if (!get_flag(app.spec, "wait_ready")) {
            instance_worker_ready(owner);
        }
    } else if (same(event, "idle") && owner->stage == DRAINING) {
        owner->stage = LINGERING;
    } else if (same(event, "drained") && owner->stage != RUNNING && owner->stage < DOOMED) {
        owner->stage = DOOMED;
    }
    app_wake();
}

static void on_messages(void *user, const char *data, size_t size) {
    const node_link *self = user;
    while (size) {
        OWNED_JSON message = lines_take_json(&data, &size);
        if (json_object_is_type(message, json_type_string) && same(text_of(message), "ready")) {
            instance_worker_ready(self->owner);
        } else if (!same(get_text(message, "cmd"), "NODE_SIXCTL")) {
            continue;
        } else if (same(get_text(message, "event"), "listen")) {
            on_listen(self, message);
        } else {
            on_report(self, message);
        }
    }
}

CALLBACK(on_data, node_link *self) {
    lines_feed(&self->input, args[0].data, args[0].bits, LONGEST_MESSAGE, on_messages, self);
}

/* A reset only means that the process has exited with something unread. */
CALLBACK(on_error, void *unused) {}

void node_link_start(node_link *self, worker *owner) {
    if (self && six_stream_open(the_loop(), self->fd, &self->stream) == SIX_OK) {
        self->owner = owner;
        six_on(self->stream, "data", on_data, (uintptr_t)self);
        six_on(self->stream, "error", on_error, 0);
    }
}

void node_link_drain(node_link *self) {
    OWNED_TEXT line = format("{\"cmd\":\"NODE_SIXCTL\",\"drain\":%" PRId64 "}\n",
                             get_number(app.spec, "kill_signal"));
    send_line(self, line, -1);
}

void node_link_close(node_link *self) {
    if (self) {
        six_emitter_remove_all(self->stream, "data");
        six_object_close(self->stream);
        six_object_release(self->stream);
        lines_finish(&self->input, NULL, NULL);
        close(self->fd);
        free(self);
    }
}
