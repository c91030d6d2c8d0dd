/* WebSocket, frame by frame, and taking a connection over. */
#include "support/http.h"

#include <stdio.h>
#include <string.h>

#define SHORT (30 * MS)
#define UPGRADE \
    "GET / HTTP/1.1\r\nHost: h\r\nConnection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\n"
/* The key and its answer are the example of RFC 6455, section 1.3. */
#define HANDSHAKE(fields) \
    UPGRADE "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n" fields \
            "\r\n"
#define SWITCHED(fields) \
    "HTTP/1.1 101 Switching Protocols\r\nupgrade: websocket\r\nconnection: " \
    "upgrade\r\nsec-websocket-accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n" fields "\r\n"
#define DEFLATE "permessage-deflate; server_no_context_takeover; client_no_context_takeover"
#define FRAME(first, literal) send_frame(first, literal, sizeof(literal) - 1)
#define assert_bytes(literal) assert_bytes_of(literal, sizeof(literal) - 1)

/* The loop's own reference keeps it for as long as a test uses it. */
static six_websocket *websocket;

static six_status echo(uintptr_t self, const six_value *args, size_t count) {
    return six_websocket_send((six_websocket *)self, args->kind, args->data, args->bits);
}

static six_status note_end(uintptr_t user, const six_value *args, size_t count) {
    note("end=%d%s", (int)args->bits, text_of(&args[1]));
    return SIX_OK;
}

static six_status accept_and_echo(six_exchange exchange, const six_value *request) {
    assert_int_equal(request[SIX_REQUEST_UPGRADE].bits, SIX_UPGRADE_WEBSOCKET);
    assert_ok(six_websocket_accept(http.server, exchange, NULL, 0, &websocket));
    assert_ok(six_on(websocket, "message", echo, (uintptr_t)websocket));
    assert_ok(six_on(websocket, "end", note_end, 0));
    six_object_release(websocket);
    return SIX_OK;
}

static void open_with(const char *handshake) {
    reconnect();
    http.handler = accept_and_echo;
    send_text(handshake);
    assert_memory_equal(take_received(), "HTTP/1.1 101 ", 13);
}

static size_t put_frame(char *out, int first, const char *data, size_t size) {
    static const char mask[] = {1, 2, 3, 4};
    const char head[] = {(char)first, (char)(0x80 | (size < 126 ? size : 126)), (char)(size >> 8),
                         (char)size};
    size_t at = size < 126 ? 2 : 4;
    memcpy(out, head, at);
    memcpy(out + at, mask, sizeof mask);
    for (size_t i = 0; i < size; i++) {
        out[at + 4 + i] = (char)(data[i] ^ mask[i % 4]);
    }
    return at + 4 + size;
}

static void send_frame(int first, const char *data, size_t size) {
    static char frame[70000];
    send_bytes(frame, put_frame(frame, first, data, size));
}

static void assert_bytes_of(const char *expected, size_t size) {
    run_until_quiet();
    assert_int_equal(http.received_size, size);
    assert_memory_equal(http.received, expected, size);
    http.received_size = 0;
}

static void assert_closed_with(int code) {
    assert_bytes_of((const char[]){(char)0x88, 2, (char)(code >> 8), (char)code}, 4);
    assert_true(http.ended);
}

static void the_handshake_carries_the_handlers_fields_and_waits_its_turn(void **state) {
    send_text(GET("/") HANDSHAKE(""));
    FRAME(0x81, "early");
    assert_int_equal(http.count, 1);
    assert_ok(respond_text(http.ids[0], ""));
    run_until_quiet();
    assert_status(six_websocket_accept(http.server, http.ids[1], &(six_header)HEADER("a", "\n"), 1,
                                       &websocket),
                  SIX_EHEADER);
    assert_ok(six_websocket_accept(http.server, http.ids[1],
                                   &(six_header)HEADER("sec-websocket-protocol", "chat"), 1,
                                   &websocket));
    assert_ok(six_on(websocket, "message", echo, (uintptr_t)websocket));
    assert_received(OK(0, "") SWITCHED("sec-websocket-protocol: chat\r\n") "\x81\x05"
                                                                           "early");
    assert_status(six_http_abort(http.server, http.ids[1]), SIX_ESTALE);
    six_object_release(websocket);
}

static void a_bad_handshake_is_answered_and_http_goes_on(void **state) {
    static const char *const cases[][2] = {
        {GET("/"), "HTTP/1.1 426 "},
        {UPGRADE "Sec-WebSocket-Version: 8\r\n\r\n", "HTTP/1.1 426 "},
        {UPGRADE "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: short\r\n\r\n", "HTTP/1.1 400 "},
        {UPGRADE "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25j====\r\n\r\n",
         "HTTP/1.1 400 "},
        {HANDSHAKE("Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"), "HTTP/1.1 400 "}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        send_text(cases[i][0]);
        assert_status(six_websocket_accept(http.server, http.ids[i], NULL, 0, &websocket),
                      SIX_EPROTO);
        assert_memory_equal(take_received(), cases[i][1], 13);
    }
}

static void fragments_are_joined_around_control_frames(void **state) {
    open_with(HANDSHAKE(""));
    FRAME(0x01, "caf\xc3");
    FRAME(0x89, "ping");
    FRAME(0x00, "");
    FRAME(0x80, "\xa9");
    FRAME(0x82, "");
    assert_bytes("\x8a\x04ping\x81\x05"
                 "caf\xc3\xa9\x82\x00");
}

static void a_bad_frame_gets_its_close_code(void **state) {
    static const struct {
        const char *data;
        int first;
        int code;
    } cases[] = {{"", 0x83, 1002},
                 {"", 0x8b, 1002},
                 {"", 0xc1, 1002},
                 {"", 0xa1, 1002},
                 {"", 0x80, 1002},
                 {"", 0x09, 1002},
                 {"\x03", 0x88, 1002},
                 {"\x03\xed", 0x88, 1002},
                 {"\x03\xe8\xff", 0x88, 1007},
                 {"\xc3", 0x81, 1007},
                 {"\xc0\x80", 0x01, 1007},
                 {"12345678\xed\xa0", 0x01, 1007},
                 {"\xf4\x90", 0x01, 1007},
                 {"more than sixteen", 0x82, 1009}};
    assert_ok(six_server_set(http.server, SIX_WEBSOCKET_MAX_MESSAGE_BYTES, 16));
    for (size_t i = 0; i < COUNT(cases); i++) {
        open_with(HANDSHAKE(""));
        send_frame(cases[i].first, cases[i].data, strlen(cases[i].data));
        assert_closed_with(cases[i].code);
    }
    open_with(HANDSHAKE(""));
    send_text("\x81\x01x");
    assert_closed_with(1002);
}

static void each_way_of_ending_is_told_once(void **state) {
    open_with(HANDSHAKE(""));
    FRAME(0x88, "\x0f\xa0"
                "bye");
    assert_bytes("\x88\x05\x0f\xa0"
                 "bye");
    assert_true(http.ended);
    open_with(HANDSHAKE(""));
    FRAME(0x88, "");
    assert_bytes("\x88\x00");
    open_with(HANDSHAKE(""));
    assert_status(six_websocket_end(websocket, 1006, NULL), SIX_ERANGE);
    assert_ok(six_websocket_end(websocket, 1000, "done"));
    assert_status(six_websocket_send(websocket, SIX_BYTES, "", 0), SIX_ECLOSED);
    FRAME(0x81, "unheard");
    assert_false(http.ended);
    FRAME(0x88, "\x03\xe8");
    assert_bytes("\x88\x06\x03\xe8"
                 "done");
    assert_true(http.ended);
    open_with(HANDSHAKE(""));
    open_with(HANDSHAKE(""));
    assert_ok(six_server_stop(http.server, 60 * SECOND));
    assert_bytes("\x88\x02\x03\xe9");
    assert_trace("end=4000bye end=1005 end=1000done end=1006 end=1001");
    RUN_UNTIL (!six_object_is_open(http.server))
        ;
}

static void deflate_is_negotiated_from_the_first_offer_that_fits(void **state) {
    http.handler = accept_and_echo;
    send_text(HANDSHAKE(
        "Sec-WebSocket-Extensions: other, permessage-deflate; unknown\r\nSec-WebSocket-Extensions: "
        "permessage-deflate; server_max_window_bits=\"10\"; client_max_window_bits\r\n"));
    assert_received(
        SWITCHED("sec-websocket-extensions: " DEFLATE "; server_max_window_bits=10\r\n"));
    /* The examples of RFC 7692, section 7.2.3: a flushed block, and a final one. */
    FRAME(0xc1, "\xf2\x48\xcd\xc9\xc9\x07\x00");
    FRAME(0xc1, "\xf3\x48\xcd\xc9\xc9\x07\x00\x00");
    assert_bytes("\x81\x05Hello\x81\x05Hello");
    FRAME(0xc1, "\xf2\x48");
    assert_closed_with(1007);
}

static void a_compressed_message_goes_on_after_a_final_block(void **state) {
    open_with(HANDSHAKE("Sec-WebSocket-Extensions: permessage-deflate\r\n"));
    /* Stored blocks, of which the first is final. */
    FRAME(0xc1, "\x01\x02\x00\xfd\xffgh\x00\x01\x00\xfe\xffi\x00");
    /* Some senders end with the final block, and leave out the empty one after it. */
    FRAME(0xc1, "\x01\x02\x00\xfd\xffgh");
    assert_bytes("\x81\x03ghi\x81\x02gh");
}

static void a_compressed_message_that_is_cut_off_is_refused_at_every_size(void **state) {
    /* A stored block that claims 65,535 bytes. The four that senders leave out count towards it. */
    static const char packed[5 + 8200] = {0, (char)0xff, (char)0xff};
    for (size_t size = 4096; size <= 8192; size *= 2) {
        open_with(HANDSHAKE("Sec-WebSocket-Extensions: permessage-deflate\r\n"));
        send_frame(0xc2, packed, 5 + size - 4);
        assert_closed_with(1007);
    }
}

static void a_compressed_message_is_limited_after_inflating(void **state) {
    static const char zeros[100000];
    char packed[1000];
    open_with(HANDSHAKE("Sec-WebSocket-Extensions: permessage-deflate\r\n"));
    assert_ok(six_websocket_send(websocket, SIX_BYTES, zeros, sizeof zeros));
    run_until_quiet();
    assert_memory_equal(http.received, "\xc2\x7e", 2);
    size_t size = http.received_size - 4;
    assert_in_range(size, 1, sizeof packed);
    memcpy(packed, http.received + 4, size);
    http.received_size = 0;
    assert_ok(six_server_set(http.server, SIX_WEBSOCKET_MAX_MESSAGE_BYTES, sizeof zeros));
    send_frame(0xc2, packed, size);
    assert_int_equal(http.received_size, size + 4);
    http.received_size = 0;
    assert_ok(six_server_set(http.server, SIX_WEBSOCKET_MAX_MESSAGE_BYTES, sizeof zeros - 1));
    send_frame(0xc2, packed, size);
    assert_closed_with(1009);
}

static void both_directions_have_back_pressure(void **state) {
    static const char block[60000];
    open_with(HANDSHAKE(""));
    assert_ok(six_on(websocket, "drain", note_call, WORD("drain")));
    assert_ok(six_websocket_pause(websocket));
    for (int i = 0; i < 10; i++) {
        send_frame(0x82, block, sizeof block);
    }
    assert_in_range(six_stream_queued(http.client), 400000, 600000);
    assert_ok(six_stream_pause(http.client));
    assert_ok(six_websocket_resume(websocket));
    FRAME(0x89, "old");
    FRAME(0x89, "new");
    assert_int_equal(six_websocket_send(websocket, SIX_BYTES, "", 0), SIX_FULL);
    assert_trace("");
    assert_ok(six_stream_resume(http.client));
    run_until_quiet();
    assert_trace("drain");
    assert_int_equal(http.received_size, 10 * (4 + sizeof block) + 2 + 5);
    assert_memory_equal(http.received + http.received_size - 5, "\x8a\x03new", 5);
}

static void a_silent_client_is_pinged_and_then_dropped(void **state) {
    assert_ok(six_server_set(http.server, SIX_WEBSOCKET_PING_INTERVAL_NS, SHORT));
    http.handler = accept_and_echo;
    send_text(HANDSHAKE(""));
    RUN_UNTIL (memchr(http.received, 0x89, http.received_size))
        ;
    assert_ok(six_server_set(http.server, SIX_WEBSOCKET_PING_TIMEOUT_NS, SHORT));
    open_with(HANDSHAKE(""));
    RUN_UNTIL (http.ended)
        ;
    assert_trace("end=1006 end=1011no answer to a ping");
}

static void messages_do_not_depend_on_how_the_bytes_are_split(void **state) {
    static char input[40000];
    static char expected[40000];
    open_with(HANDSHAKE(""));
    for (uint64_t round = 1; round <= 40; round++) {
        uint64_t seed = round;
        size_t input_size = 0;
        size_t expected_size = 0;
        for (int i = 0; i < 30; i++) {
            size_t size = next_random(&seed) % 126;
            size_t first = next_random(&seed) % (size + 1);
            char *message = expected + expected_size + 2;
            message[-2] = (char)0x82;
            message[-1] = (char)size;
            for (size_t at = 0; at < size; at++) {
                message[at] = (char)next_random(&seed);
            }
            expected_size += 2 + size;
            input_size += put_frame(input + input_size, 0x02, message, first);
            input_size += put_frame(input + input_size, 0x80, message + first, size - first);
        }
        for (size_t at = 0, size = 0; at < input_size; at += size) {
            size = 1 + next_random(&seed) % (round * round);
            send_bytes(input + at, size = size < input_size - at ? size : input_size - at);
        }
        assert_bytes_of(expected, expected_size);
    }
}

static six_status write_back(uintptr_t stream, const six_value *args, size_t count) {
    return six_stream_write((six_stream *)stream, args->data, args->bits);
}

static six_status take_over_and_echo(six_exchange exchange, const six_value *request) {
    six_stream *stream;
    six_buffer *unread;
    assert_int_equal(request[SIX_REQUEST_UPGRADE].bits, SIX_UPGRADE_OTHER);
    assert_ok(six_http_take_over(http.server, exchange, &stream, &unread));
    assert_ok(six_stream_write(stream, six_buffer_data(unread), six_buffer_size(unread)));
    assert_ok(six_on(stream, "data", write_back, (uintptr_t)stream));
    six_object_release(stream);
    six_object_release(unread);
    return SIX_OK;
}

static void a_connection_is_taken_over_with_what_followed_the_request(void **state) {
    static const char *const requests[] = {
        "CONNECT a:1 HTTP/1.1\r\nHost: a:1\r\n\r\nearly",
        POST("/", "Connection: upgrade\r\nUpgrade: x\r\n") "early"};
    for (size_t i = 0; i < 2 * COUNT(requests); i++) {
        bool at_once = i % 2;
        reconnect();
        http.handler = at_once ? take_over_and_echo : NULL;
        send_text(requests[i / 2]);
        if (!at_once) {
            take_over_and_echo(http.ids[i], http.requests[i]);
        }
        send_text(" late");
        assert_received("early late");
    }
}

static void a_connection_with_other_requests_cannot_be_taken_over(void **state) {
    six_stream *stream;
    six_buffer *unread;
    send_text(GET("/") GET("/"));
    assert_status(six_http_take_over(http.server, http.ids[0], &stream, &unread), SIX_ESTATE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(the_handshake_carries_the_handlers_fields_and_waits_its_turn),
        HTTP_TEST(a_bad_handshake_is_answered_and_http_goes_on),
        HTTP_TEST(fragments_are_joined_around_control_frames),
        HTTP_TEST(a_bad_frame_gets_its_close_code),
        HTTP_TEST(each_way_of_ending_is_told_once),
        HTTP_TEST(deflate_is_negotiated_from_the_first_offer_that_fits),
        HTTP_TEST(a_compressed_message_goes_on_after_a_final_block),
        HTTP_TEST(a_compressed_message_that_is_cut_off_is_refused_at_every_size),
        HTTP_TEST(a_compressed_message_is_limited_after_inflating),
        HTTP_TEST(both_directions_have_back_pressure),
        HTTP_TEST(a_silent_client_is_pinged_and_then_dropped),
        HTTP_TEST(messages_do_not_depend_on_how_the_bytes_are_split),
        HTTP_TEST(a_connection_is_taken_over_with_what_followed_the_request),
        HTTP_TEST(a_connection_with_other_requests_cannot_be_taken_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
