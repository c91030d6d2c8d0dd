/* An HTTP/2 connection, whose requests script their handlers. An input is a byte of options, a byte
 * that seeds the cuts, and records that each end at a "|".
 *
 * A record is a type, flags, a stream's number and a payload, and is sent as a frame of the right
 * length. Some types are letters, which make it likelier that a mutation is still understood. */
#include "support/script.h"

enum { FRAME_HEAD = 9, MAX_FRAME = 16384 };
enum { DATA = 0, HEADERS = 1, CONTINUATION = 9 };

static void put_frame(text *out, uint8_t type, uint8_t flags, uint8_t id, six_slice payload) {
    uint8_t head[FRAME_HEAD] = {(uint8_t)(payload.size >> 16),
                                (uint8_t)(payload.size >> 8),
                                (uint8_t)payload.size,
                                type,
                                flags,
                                [8] = id};
    add_bytes(out, head, sizeof head);
    add_bytes(out, payload.data, payload.size);
}

static void put_string(text *out, six_slice string) {
    string = take_bytes(&string, 126);
    add_bytes(out, &(uint8_t){(uint8_t)string.size}, 1);
    add_bytes(out, string.data, string.size);
}

/* Encodes lines of "name value" as HPACK's literals. */
static void put_fields(text *out, uint8_t type, uint8_t flags, uint8_t id, six_slice lines) {
    text block = {0};
    while (lines.size) {
        six_slice line = take_until(&lines, '\n');
        add_bytes(&block, "\x40", 1);
        put_string(&block, take_until(&line, ' '));
        put_string(&block, line);
    }
    put_frame(out, type, flags, id, slice_of(&block));
    clear(&block);
}

static void send_records(six_slice input, uint8_t cuts) {
    static const char filler[MAX_FRAME];
    text out = {0};
    add_format(&out, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    for (unsigned large = 0; input.size;) {
        uint8_t type = take_byte(&input);
        uint8_t flags = take_byte(&input);
        uint8_t id = take_byte(&input);
        six_slice payload = take_until(&input, '|');
        if (type == 'H' || type == 'C') {
            put_fields(&out, type == 'H' ? HEADERS : CONTINUATION, flags, id, payload);
        } else if (type == 'D') {
            for (size_t i = 0; i < payload.size && large++ < 12; i++) {
                put_frame(&out, DATA, 0, id, (six_slice){filler, sizeof filler});
            }
        } else if (type == 'X') {
            add_bytes(&out, payload.data, payload.size);
        } else if (type == 'Z') {
            send_split(slice_of(&out), cuts);
            if (flags) {
                skip_time();
            }
            clear(&out);
        } else {
            put_frame(&out, type, flags, id, payload);
        }
    }
    send_split(slice_of(&out), cuts);
    clear(&out);
}

/* What the server sends is frames, and it sends no more of a response once that has ended. */
static void check_frames(six_slice frames) {
    bool ended[256] = {0};
    while (frames.size >= FRAME_HEAD) {
        const uint8_t *head = (const uint8_t *)take_bytes(&frames, FRAME_HEAD).data;
        take_bytes(&frames, (size_t)head[0] << 16 | (size_t)head[1] << 8 | head[2]);
        check(head[3] <= CONTINUATION);
        if (head[3] <= HEADERS && !head[5] && !head[6] && !head[7]) {
            check(head[8] % 2 == 1 && !ended[head[8]]);
            ended[head[8]] = head[4] & 1;
        }
    }
}

static void run(six_slice input) {
    uint8_t options = take_byte(&input);
    uint8_t cuts = take_byte(&input);
    open_scripted_server(options);
    send_records(input, cuts);
    end_conversation(options);
    check_frames(slice_of(&peer.received));
    close_scripted_server();
}

#define SETTINGS "\4\0\0|"
#define SETTLE "Z\0\0|"
#define HEAD_OF(method, path) ":method " method "\n:scheme http\n:authority h\n:path " path "\n"
#define GET(id, path, fields) "H\5" id HEAD_OF("GET", path) fields "|"
#define POST(id, path, fields) "H\4" id HEAD_OF("POST", path) fields "|"
#define WINDOW(id) "\x08\0" id "\0\x10\0\0|"
#define RESET(id) "\3\0" id "\0\0\0\x08|"
#define PING(flags) "\6" flags "\0\0\0\0\0\0\0\0\0|"
#define GOAWAY "\7\0\0\0\0\0\0\0\0\0\0|"

static const six_slice seeds[] = {
    BYTES("\0\1" SETTINGS GET("\1", "/", "cookie a=b\ncookie c=d\nhost h") PING("\0")),
    BYTES("\0\2" SETTINGS POST("\1", "/?RRr", "content-length 4\nexpect 100-continue") SETTLE
          "\0\0\1ab|\0\0\1cd|H\5\1trailer value|"),
    BYTES("\x20\0" SETTINGS GET("\1", "/?ibWdWt", "") SETTLE WINDOW("\0") WINDOW("\1") SETTLE),
    BYTES("\x20\0" SETTINGS POST("\1", "/?s", "") "D\0\1.....|" WINDOW("\0") WINDOW("\1") SETTLE
          "\0\1\1|"),
    BYTES("\4\0" SETTINGS POST("\1", "/?Ar", "") POST("\3", "/?nnyAr", "") "D\0\1.|\0\1\3abc|"),
    BYTES("\2\3" SETTINGS "\4\1\0|" GET("\1", "/?v", "") GET("\3", "/?bwv", "") GET("\5", "/", "")
              SETTLE RESET("\1") GOAWAY),
    BYTES("\1\0" SETTINGS
          "H\1\5:method GET\n:scheme https|C\4\5:path /\nhost h|" GET("\3", "/", "")),
    BYTES("\x08\0" SETTINGS GET("\1", "/?Z", "accept-encoding gzip")
              GET("\3", "/?zwWt", "accept-encoding gzip") GET("\5", "/?f", "range bytes=1-")),
    BYTES("\0\0" SETTINGS GET("\1", "/?Snbwe", "") SETTLE GET("\3", "/?F", "") PING("\1") SETTLE),
    BYTES("\0\0\4\0\0\0\4\0\0\0\1|H\4\1:method CONNECT\n:authority h:1|" GET("\3", "/?lwa", "")),
    BYTES("\0\0" SETTINGS "\1\x2d\1\1\0\0\0\0\7\x82\x86\x84\x41\1h\0|\2\0\3\0\0\0\1\7|"),
    BYTES("\x88\0" SETTINGS GET("\1", "/?bWWe", "") POST("\3", "/?Ar", "") "Z\1\0|\0\0\3slow|" GET(
        "\5", "/?G", "accept-encoding gzip") "H\0\7:method GET|"),
    BYTES("\xc0\0" SETTINGS WINDOW("\0") GET("\1", "/?SbWWWe", "") WINDOW("\1")
              POST("\3", "/?bRe", "")),
    {0}};

static const six_slice words[] = {BYTES(SETTINGS),
                                  BYTES(SETTLE),
                                  BYTES(GET("\3", "/", "")),
                                  BYTES(POST("\5", "/?Ar", "")),
                                  BYTES(WINDOW("\0")),
                                  BYTES(WINDOW("\1")),
                                  BYTES(RESET("\1")),
                                  BYTES(RESET("\3")),
                                  BYTES(PING("\1")),
                                  BYTES(GOAWAY),
                                  BYTES("\0\1\1|"),
                                  BYTES("D\0\1..|"),
                                  BYTES("H\5\1a b|"),
                                  BYTES("\nhost h"),
                                  BYTES("\ncookie "),
                                  BYTES("\ncontent-length 0"),
                                  BYTES("\nte trailers"),
                                  BYTES("\nexpect 100-continue"),
                                  BYTES("HEAD"),
                                  BYTES("OPTIONS"),
                                  BYTES("\n:protocol websocket"),
                                  SCRIPT_WORDS,
                                  {0}};

const fuzz_target target = {run, seeds, words, 6000};
