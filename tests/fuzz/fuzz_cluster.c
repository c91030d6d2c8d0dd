/* The cluster's channel, from either end: a primary with workers that may say anything, or a worker
 * with such a primary. An input is a byte of options, and records that each end at a "|".
 *
 * A record is an action, a byte for its form, and a payload. An action below 64 sends a frame of
 * that type, and the others are letters. Whatever is emitted as a message must be fit to send on.
 */
#include "confined/confined.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { AS_WORKER = 1, SHARED = 2, LIMITS = 4, READY_WHEN_SHIFT = 4 };
/* A record's form: its payload is sent as it is, and which descriptor goes with it. */
enum { RAW = 1, WITH_CONNECTION = 2, WITH_TRAY = 4 };
enum { FRAME_TYPES = 64, MAX_CLIENTS = 8, PACKET_WORDS = 4 };

static struct {
    six_cluster *cluster;
    six_member *member;
    six_server *server;
    /* The primary, when the library is the worker. */
    child primary;
    unsigned speaker;
    int clients[MAX_CLIENTS];
    size_t client_count;
    text events;
} scene;

static struct sockaddr_un local_address(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", scratch_folder());
    return address;
}

static void put_string(text *out, uint8_t kind, const void *data, size_t size) {
    add_bytes(out, &kind, 1);
    add_bytes(out, &(uint32_t){(uint32_t)size}, 4);
    add_bytes(out, data, size);
}

/* Encodes a list from its shorthand: "t" or "b" and a string up to a comma, "4" or "u" for an
 * address that can be bound, "I" and the eight bytes of an integer, or a small integer as one byte.
 */
static void put_list(text *out, six_slice items) {
    struct sockaddr_in any_port = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_un local = local_address();
    size_t start = out->size;
    uint32_t count = 0;
    put_string(out, SIX_LIST, NULL, 0);
    for (; items.size; count++) {
        uint8_t code = take_byte(&items);
        if (code == 't' || code == 'b') {
            six_slice string = take_until(&items, ',');
            put_string(out, code == 't' ? SIX_TEXT : SIX_BYTES, string.data, string.size);
        } else if (code == '4') {
            put_string(out, SIX_BYTES, &any_port, sizeof any_port);
        } else if (code == 'u') {
            put_string(out, SIX_BYTES, &local,
                       sizeof local.sun_family + strlen(local.sun_path) + 1);
        } else {
            uint64_t number = code == 'I' ? 0 : (uint64_t)(int64_t)(int8_t)code;
            for (int i = 0; code == 'I' && i < 8; i++) {
                number = number << 8 | take_byte(&items);
            }
            add_bytes(out, &(uint8_t){SIX_INTEGER}, 1);
            add_bytes(out, &number, sizeof number);
        }
    }
    memcpy(out->data + start + 1, &count, sizeof count);
}

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
} rights;

/* Takes over `passed`, unless that is -1. */
static void send_with(int fd, six_slice bytes, int passed) {
    rights control = {.header = {CMSG_LEN(sizeof passed), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(control.space + CMSG_LEN(0), &passed, sizeof passed);
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes.data, bytes.size},
                             .msg_iovlen = 1,
                             .msg_control = passed < 0 ? NULL : &control,
                             .msg_controllen = passed < 0 ? 0 : sizeof control};
    sendmsg(fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (passed >= 0) {
        close(passed);
    }
}

/* Reads what the library has sent. The first descriptor among it is the worker's tray. */
static void listen_as(child *self) {
    static char bytes[1 << 16];
    rights control;
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, sizeof bytes},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = self->tray < 0 ? sizeof control : 0};
    if (recvmsg(self->channel, &message, MSG_DONTWAIT) > 0 && message.msg_controllen) {
        memcpy(&self->tray, control.space + CMSG_LEN(0), sizeof self->tray);
    }
}

/* Returns a descriptor to pass, or -1. */
static int descriptor_for(child *self, uint8_t form) {
    int ends[2];
    if (form & WITH_TRAY && self->tray < 0) {
        check_ok(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
        self->tray = ends[1];
        return ends[0];
    }
    if (form & WITH_CONNECTION && scene.client_count < MAX_CLIENTS) {
        check_ok(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
        scene.clients[scene.client_count++] = ends[1];
        return ends[0];
    }
    return -1;
}

static void send_frame(child *self, uint8_t type, uint8_t form, six_slice payload) {
    int passed = descriptor_for(self, form);
    text frame = {0};
    add_bytes(&frame, (uint8_t[]){'6', 1, type, passed >= 0, 0, 0, 0, 0}, 8);
    if (form & RAW) {
        add_bytes(&frame, payload.data, payload.size);
    } else {
        put_list(&frame, payload);
    }
    memcpy(frame.data + 4, &(uint32_t){(uint32_t)frame.size - 8}, 4);
    send_with(self->channel, slice_of(&frame), passed);
    clear(&frame);
}

static void send_packet(child *self, uint8_t form, six_slice payload) {
    uint32_t words[PACKET_WORDS];
    for (size_t i = 0; i < PACKET_WORDS; i++) {
        words[i] = (uint32_t)(int8_t)take_byte(&payload);
    }
    six_slice packet = {(const char *)words, form & RAW ? sizeof words - 1 : sizeof words};
    send_with(self->tray, packet, descriptor_for(self, form & WITH_CONNECTION));
}

static void add_client(void) {
    struct sockaddr_un address = local_address();
    if (scene.client_count < MAX_CLIENTS) {
        int fd = scene.clients[scene.client_count++] =
            socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
        check_ok(fd);
        (void)!connect(fd, (struct sockaddr *)&address, sizeof address);
    }
}

static six_status on_event(uintptr_t user, const six_value *args, size_t count) {
    add_values(&scene.events, args, count);
    return SIX_OK;
}

static six_status on_message(uintptr_t user, const six_value *args, size_t count) {
    const six_value *message = &args[count - 1];
    six_status status = scene.member ? six_member_send(scene.member, message)
                                     : six_worker_send((six_worker *)args->data, message);
    check(status >= 0 || status == SIX_EPIPE || status == SIX_ECLOSED);
    return on_event(user, args, count);
}

static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    six_http_respond(scene.server, request[SIX_REQUEST_EXCHANGE].bits, 200, NULL, 0, NULL, 0);
    return SIX_OK;
}

static six_status read_workers(uintptr_t user, const six_value *workers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (int32_t property = SIX_WORKER_ID; property <= SIX_WORKER_LAG_NS; property++) {
            check_ok(six_worker_get((six_worker *)workers[i].data, property));
        }
    }
    return SIX_OK;
}

/* The calls for the other end's objects find null, and fail. */
static void act(child *self, uint8_t action, uint8_t form, six_slice payload) {
    static const six_slice request = BYTES("GET /metrics HTTP/1.1\r\nHost: h\r\n\r\n");
    switch (action) {
    case 'X':
        send_with(self->channel, payload, descriptor_for(self, form));
        break;
    case 'T':
        send_packet(self, form, payload);
        break;
    case 'c':
        add_client();
        break;
    case 'g':
        if (scene.client_count) {
            send_with(scene.clients[form % scene.client_count], request, -1);
        }
        break;
    case 't':
        skip_time();
        break;
    case 'w':
        scene.speaker = form;
        break;
    case 'z':
        shutdown(form & 1 && self->tray >= 0 ? self->tray : self->channel, SHUT_RDWR);
        break;
    case 'e':
        if (scene.cluster) {
            child_exit(self, form, 0);
        }
        break;
    case 'r':
        six_cluster_reload(scene.cluster);
        break;
    case 'n':
        six_cluster_scale(scene.cluster, form % 4);
        break;
    case 'v':
        six_cluster_workers(scene.cluster, read_workers, 0);
        break;
    case 'm':
        six_cluster_monitor(scene.cluster, local_address().sun_path, -1);
        break;
    case 'l':
        six_server_listen(scene.server, NULL, 0);
        break;
    case 's':
        six_cluster_stop(scene.cluster);
        six_server_stop(scene.server, form * SECOND);
        break;
    case 'k':
        six_object_close(form & 1 ? (void *)scene.member : scene.server);
        break;
    default:
        send_frame(self, action % FRAME_TYPES, form, payload);
        break;
    }
}

static void start_primary(uint8_t options) {
    static const char *const events[] = {"listening", "exit", "reload", "log", "error"};
    six_command *command;
    check_ok(six_command_new("/bin/true", &command));
    check_ok(six_cluster_new(loop, command, &scene.cluster));
    six_object_release(command);
    six_cluster *cluster = scene.cluster;
    for (size_t i = 0; i < COUNT(events); i++) {
        check_ok(six_on(cluster, events[i], on_event, 0));
    }
    check_ok(six_on(cluster, "message", on_message, 0));
    check_ok(six_on(cluster, "broadcast", on_message, 0));
    check_ok(six_cluster_set(cluster, SIX_CLUSTER_POLICY, options & SHARED ? 1 : 0));
    check_ok(six_cluster_set(cluster, SIX_CLUSTER_READY_WHEN, options >> READY_WHEN_SHIFT & 3));
    check_ok(six_cluster_set(cluster, SIX_CLUSTER_BACKOFF_NS, 0));
    if (options & LIMITS) {
        check_ok(six_cluster_set(cluster, SIX_CLUSTER_MAX_REQUESTS, 5));
        check_ok(six_cluster_set(cluster, SIX_CLUSTER_MAX_FAILURES, 2));
        check_ok(six_cluster_set(cluster, SIX_CLUSTER_STALL_TIMEOUT_NS, 1));
        check_ok(six_cluster_set(cluster, SIX_CLUSTER_GRACE_NS, 0));
        check_ok(six_cluster_set(cluster, SIX_CLUSTER_EXIT_TIMEOUT_NS, 1));
    }
    check_ok(six_cluster_scale(cluster, 2));
    settle_within(1);
    check(running_child(0));
}

static void start_worker(uint8_t options) {
    int ends[2];
    check_ok(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    scene.primary = (child){.pid = 1, .channel = ends[0], .tray = -1};
    inherited_channel = ends[1];
    check_ok(six_member_get(loop, &scene.member));
    check_ok(six_on(scene.member, "message", on_message, 0));
    check_ok(six_on(scene.member, "broadcast", on_message, 0));
    check_ok(six_http_server_new(loop, &scene.server));
    check_ok(six_on(scene.server, "request", on_request, 0));
    check_ok(six_on(scene.server, "listening", on_event, 0));
    check_ok(six_on(scene.server, "error", on_event, 0));
    check_ok(six_server_set(scene.server, SIX_SERVER_MAX_CONNECTIONS, options & LIMITS ? 1 : 100));
    check_ok(six_server_listen(scene.server, NULL, 0));
}

static void run(six_slice input) {
    uint8_t options = take_byte(&input);
    memset(&scene, 0, sizeof scene);
    open_loop();
    (options & AS_WORKER ? start_worker : start_primary)(options);
    for (unsigned records = 0; records < 64; records++) {
        /* An input can ask for a timer that is always due, so the loop may never be quiet. */
        settle_within(4);
        child *self = scene.member ? &scene.primary : running_child(scene.speaker);
        if (!self || !input.size) {
            break;
        }
        listen_as(self);
        uint8_t action = take_byte(&input);
        uint8_t form = take_byte(&input);
        act(self, action, form, take_until(&input, '|'));
    }
    for (size_t i = 0; i < scene.client_count; i++) {
        close(scene.clients[i]);
    }
    if (scene.member) {
        close(scene.primary.channel);
        close(scene.primary.tray);
    }
    six_object_release(scene.cluster);
    six_object_release(scene.member);
    six_object_release(scene.server);
    close_loop();
    check(!running_child(0));
    clear(&scene.events);
}

#define MESSAGE "\1\0"
#define BROADCAST "\2\0"
#define HELLO "\x10\0|"
#define LISTEN(address) "\x11\0\1" address "\x10|"
#define UNLISTEN "\x12\0\1|"
#define READY "\x13\0|"
#define REPORT "\x15\0\1\2\3\4\x09\0\0\x09|"
#define LISTENING "\x19\0\1|"
#define JOIN HELLO LISTEN("u") LISTENING
#define LONG "I\0\0\0\x10\0\0\0\0"
#define WELCOME "\x20\4" LONG LONG LONG "\0\1b0123456789abcdef0123456789abcdef," LONG "|"
#define BOUND \
    "\x21\0\1\0\1" \
    "4|"
#define OFFER "T\2\1\1\1\1|"
#define LEAVE(hand_over) "\x23\0" LONG hand_over "|"

static const six_slice seeds[] = {
    BYTES("\0" JOIN "c\0|T\0\2\1\1\1|c\0|T\0\2\2\1\0|T\0\3\0\0\0|" REPORT "v\0|s\0|e\0|"),
    BYTES("\0" JOIN "w\1|" JOIN "r\0|w\2|" JOIN "w\0|" OFFER "\x18\0" LONG "|\x17\0\2|e\0|"),
    BYTES("\4" JOIN "c\0|w\1|" JOIN "c\0|" REPORT "\x14\0|\x16\0\1|z\1|\x16\0\0|e\1|"),
    BYTES("\2" HELLO LISTEN("4") LISTENING "\x11\2\2u\1|" UNLISTEN "n\3|n\1|z\0|"),
    BYTES("\x10" HELLO READY REPORT "m\0|c\0|g\0|" MESSAGE "ta,bb,\1|" BROADCAST "tname,\1|"),
    BYTES("\x20" HELLO "\1\1\x10\2\0\0\0\5\1\0\0\0k\6\3\0\0\0\0\1\1\3\0\0\0\0\0\0\0\0|X\0"
          "6\1\1\0|X\0\1\0\0\0\0|"),
    BYTES("\1" WELCOME BOUND OFFER "g\0|" OFFER LEAVE("\1") "T\0\2\1\1\1|T\0\2\2\1\0|" LEAVE("\0")),
    BYTES("\5" WELCOME BOUND OFFER OFFER MESSAGE "\1|" BROADCAST
          "tname,\1|l\0|\x21\0\2\xf0\0b,|z\0|"),
    BYTES("\1\x20\4\0\0\0\0\0|\x20\2\0\0\0\0\0|"),
    BYTES("\1" WELCOME BOUND "\x22\2\1|s\1|k\1|"),
    BYTES("\0" JOIN REPORT "c\0|t\0|t\0|r\0|t\0|t\0|t\0|t\0|s\0|t\0|t\0|"),
    {0}};

static const six_slice words[] = {BYTES(HELLO),
                                  BYTES(JOIN),
                                  BYTES(LISTEN("u")),
                                  BYTES(LISTEN("4")),
                                  BYTES(UNLISTEN),
                                  BYTES(READY),
                                  BYTES(REPORT),
                                  BYTES(LISTENING),
                                  BYTES(WELCOME),
                                  BYTES(BOUND),
                                  BYTES(OFFER),
                                  BYTES(LEAVE("\1")),
                                  BYTES(LONG),
                                  BYTES("I\x7f\xff\xff\xff\xff\xff\xff\xff"),
                                  BYTES("T\0\2\1\1\1|"),
                                  BYTES("c\0|"),
                                  BYTES("g\0|"),
                                  BYTES("w\1|"),
                                  BYTES("e\1|"),
                                  BYTES("r\0|"),
                                  BYTES("s\0|"),
                                  BYTES("z\0|"),
                                  {0}};

const fuzz_target target = {run, seeds, words, 4000};
