/* A WebSocket that echoes. An input is a byte of options, a byte that seeds the cuts, a line of the
 * extensions offered, and records that each end at a "|".
 *
 * A record is a frame's first byte, a byte for its form, and its payload. The events and the
 * answers must be the same however the frames are cut. */
#include "support/peer.h"

#define ZLIB_CONST
#include <zlib.h>

enum { SMALL_MESSAGES = 1, WITH_HANDSHAKE = 2, DEAF = 4, IDLE = 8, SMALL_LIMIT = 100 };
/* A record's form. RAW is no frame, but bytes as they are. */
enum { LENGTH_16 = 1, LENGTH_64 = 2, DEFLATED = 4, REPEATED = 8, RAW = 16 };

static struct {
    six_websocket *websocket;
    uint64_t limit;
    unsigned ends;
} seen;

static bool is_utf8(const uint8_t *bytes, size_t size) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    for (size_t i = 0; i < size;) {
        uint32_t code = bytes[i++];
        size_t more = code < 0x80 ? 0 : code < 0xc0 ? 4 : code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
        if (more == 4 || code >= 0xf8 || more > size - i) {
            return false;
        }
        code &= more ? 0x3fU >> more : 0x7f;
        for (size_t end = i + more; i < end; i++) {
            if (bytes[i] >> 6 != 2) {
                return false;
            }
            code = code << 6 | (bytes[i] & 0x3f);
        }
        if (code < least[more] || code > 0x10ffff || code >> 11 == 0xd800 >> 11) {
            return false;
        }
    }
    return true;
}

static six_status unpause(uintptr_t user, const six_value *args, size_t count) {
    six_websocket_resume(seen.websocket);
    return SIX_OK;
}

static six_status on_message(uintptr_t user, const six_value *args, size_t count) {
    six_slice message = {args->data, args->bits};
    check(!seen.ends && message.size <= seen.limit);
    check(args->kind == SIX_BYTES || is_utf8(args->data, args->bits));
    add_values(&peer.events, args, count);
    check_ok(six_websocket_send(seen.websocket, args->kind, args->data, args->bits));
    if (starts_with(message, "pause")) {
        check_ok(six_websocket_pause(seen.websocket));
        check_ok(six_immediate_start(loop, unpause, 0, NULL, NULL));
    } else if (starts_with(message, "ping")) {
        check_ok(six_websocket_ping(seen.websocket, "?", 1));
    } else if (starts_with(message, "end")) {
        check_ok(six_websocket_end(seen.websocket, 4000, "asked"));
    } else if (starts_with(message, "close")) {
        peer.is_timed = true;
        check_ok(six_object_close(seen.websocket));
    }
    return SIX_OK;
}

static six_status on_pong(uintptr_t user, const six_value *args, size_t count) {
    check(args->bits <= 125);
    add_values(&peer.events, args, count);
    return SIX_OK;
}

static six_status on_end(uintptr_t user, const six_value *args, size_t count) {
    seen.ends++;
    check(is_utf8(args[1].data, args[1].bits));
    add_values(&peer.events, args, count);
    return SIX_OK;
}

static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    six_exchange id = request[SIX_REQUEST_EXCHANGE].bits;
    if (six_websocket_accept(peer.server, id, NULL, 0, &seen.websocket) < 0) {
        six_http_abort(peer.server, id);
        return SIX_OK;
    }
    check_ok(six_on(seen.websocket, "message", on_message, 0));
    check_ok(six_on(seen.websocket, "pong", on_pong, 0));
    check_ok(six_on(seen.websocket, "end", on_end, 0));
    return SIX_OK;
}

static void deflate_in_place(text *payload) {
    static z_stream codec;
    static uint8_t packed[1 << 17];
    check(codec.state ? deflateReset(&codec) == Z_OK
                      : deflateInit2(&codec, 1, Z_DEFLATED, -9, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    codec.next_in = (const uint8_t *)payload->data;
    codec.avail_in = (uInt)payload->size;
    codec.next_out = packed;
    codec.avail_out = sizeof packed;
    check(deflate(&codec, Z_SYNC_FLUSH) == Z_OK && codec.avail_out);
    payload->size = 0;
    add_bytes(payload, packed, sizeof packed - codec.avail_out - 4);
}

static void put_frame(text *out, uint8_t first, uint8_t form, six_slice bytes) {
    static const uint8_t mask[] = {0x12, 0x80, 0x00, 0xff};
    text payload = {0};
    do {
        add_bytes(&payload, bytes.data, bytes.size);
    } while (form & REPEATED && bytes.size && out->size < 140000 &&
             payload.size < (form & LENGTH_64 ? 66000U : 1100U));
    if (form & DEFLATED) {
        deflate_in_place(&payload);
    }
    size_t size = payload.size;
    size_t digits = form & LENGTH_64 || size > UINT16_MAX ? 8
                    : form & LENGTH_16 || size > 125      ? 2
                                                          : 0;
    uint8_t head[10] = {first, (uint8_t)(0x80 | (digits == 8 ? 127 : digits ? 126 : size))};
    for (size_t i = 0; i < digits; i++) {
        head[2 + i] = (uint8_t)(size >> 8 * (digits - 1 - i));
    }
    for (size_t i = 0; i < size; i++) {
        payload.data[i] = (char)(payload.data[i] ^ mask[i % 4]);
    }
    add_bytes(out, head, 2 + digits);
    add_bytes(out, mask, sizeof mask);
    add_bytes(out, payload.data, size);
    clear(&payload);
}

static void converse(six_slice bytes, uint8_t options, uint8_t cuts) {
    open_server(on_request);
    seen.websocket = NULL;
    seen.ends = 0;
    seen.limit = options & SMALL_MESSAGES ? SMALL_LIMIT : 100000;
    check_ok(six_server_set(peer.server, SIX_WEBSOCKET_MAX_MESSAGE_BYTES, seen.limit));
    connect_in_memory();
    if (options & DEAF) {
        check_ok(six_stream_pause(peer.client));
    }
    if (!(options & WITH_HANDSHAKE)) {
        const char *end = memmem(bytes.data, bytes.size, "\r\n\r\n", 4);
        send_split(take_bytes(&bytes, (size_t)(end + 4 - bytes.data)), 0);
    }
    send_split(bytes, cuts);
    if (options & IDLE) {
        /* A client that says no more is dropped, whatever state it has left things in. */
        check(wait_out());
    }
    six_stream_resume(peer.client);
    six_stream_end(peer.client);
    settle();
    check(peer.ended && seen.ends == (seen.websocket != NULL));
    /* While the client is behind, only its latest ping is answered. */
    peer.is_timed |= peer.received.size > 65536 || options & DEAF;
    six_object_release(seen.websocket);
    close_server();
}

static void run(six_slice input) {
    uint8_t options = take_byte(&input);
    uint8_t cuts = take_byte(&input);
    six_slice offer = take_until(&input, '\n');
    offer = take_until(&offer, '\r');
    text out = {0};
    add_format(&out, "GET / HTTP/1.1\r\nHost: h\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
                     "Sec-WebSocket-Version: 13\r\n"
                     "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
                     "Sec-WebSocket-Extensions: ");
    add_bytes(&out, offer.data, offer.size);
    add_bytes(&out, "\r\n\r\n", 4);
    while (input.size) {
        uint8_t first = take_byte(&input);
        uint8_t form = take_byte(&input);
        six_slice payload = take_until(&input, '|');
        if (form & RAW) {
            add_bytes(&out, payload.data, payload.size);
        } else {
            put_frame(&out, first, form, payload);
        }
    }
    check_split_changes_nothing(converse, slice_of(&out), options, cuts ? cuts : 1);
    clear(&out);
}

#define DEFLATE "permessage-deflate"
#define CLOSE "\x88\0\x03\xe8gone|"

static const six_slice seeds[] = {
    BYTES("\0\1\n\x81\0hello \xc3\xa9 \xe2\x82\xac \xf0\x9f\x98\x80|\x82\1\xff|" CLOSE),
    BYTES("\2\2\n\x01\0x\xe2|\x89\0?|\0\2\x82|\x8a\0!|\x80\0\xac|\x88\0|"),
    BYTES("\0\3" DEFLATE "\n\xc1\x0ctext |\xc2\4|\x82\x0aplain|\x89\0|"),
    BYTES("\1\4x, " DEFLATE "; server_max_window_bits=\"10\"; client_max_window_bits\n\xc2\x0cz|"),
    BYTES("\2\5" DEFLATE "; client_no_context_takeover\n\x41\0\xf2\x48|\x80\0\xcd\xc9\xc9\7\0|"),
    BYTES("\2\6\n\x81\0pause|\x81\0ping|\x81\0end|\x81\0late|" CLOSE),
    BYTES("\0\0\n\x81\0close|\0\x10\x82\xff\x80\0\0\0\0\0\0\0mask|"),
    BYTES("\x08\2\n\x81\0idle|\x01\0half|"),
    BYTES("\4\3\n\x82\x0a"
          "long|\x82\x0a"
          "long|\x89\0x|\x89\0y|"),
    {0}};

static const six_slice words[] = {BYTES(DEFLATE),
                                  BYTES("; server_no_context_takeover"),
                                  BYTES("; server_max_window_bits=15"),
                                  BYTES("; client_max_window_bits=8"),
                                  BYTES(CLOSE),
                                  BYTES("|\x89\0"),
                                  BYTES("|\x80\0"),
                                  BYTES("|\x01\0"),
                                  BYTES("|\xc1\4"),
                                  BYTES("\xed\xa0\x80"),
                                  BYTES("\xf4\x8f\xbf\xbf"),
                                  BYTES("\xe0\xa0\x80"),
                                  BYTES("pause"),
                                  BYTES("end"),
                                  BYTES("close"),
                                  {0}};

const fuzz_target target = {run, seeds, words, 3000};
