/* An HTTP/1.1 connection. An input is a byte of options, a byte that seeds the cuts, and what the
 * client sends.
 *
 * Either a handler echoes each request, and the events and responses must be the same however the
 * input is cut; or each request's query scripts its handler, and the first "|" stands for
 * a long body. */
#include "support/script.h"

enum { SMALL_HEADS = 1, SHORT_PIPELINE = 2, SCRIPTED = 16 };

static six_status echo(uintptr_t user, const six_value *args, size_t count) {
    const six_value *request = (const six_value *)user;
    six_exchange id = request[SIX_REQUEST_EXCHANGE].bits;
    /* A request whose body is broken is emitted only if its head comes first, so it is not noted.
     */
    if (args->kind == SIX_ERROR) {
        six_http_abort(peer.server, id);
        return SIX_OK;
    }
    int64_t declared = (int64_t)request[SIX_REQUEST_BODY_LENGTH].bits;
    check(declared < 0 || (uint64_t)declared == args[1].bits);
    add_values(&peer.events, request, SIX_REQUEST_FORWARDED_FOR + 1);
    add_values(&peer.events, args, count);
    check_ok(six_http_respond(peer.server, id, 200, NULL, 0, args[1].data, args[1].bits));
    return SIX_OK;
}

static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    check_request(request);
    check_ok(six_http_read_all(peer.server, request[SIX_REQUEST_EXCHANGE].bits, echo,
                               (uintptr_t)request, NULL));
    return SIX_OK;
}

/* "100 Continue" is sent only if the body has not begun to come. */
static void drop_continues(text *received) {
    static const char line[] = "HTTP/1.1 100 Continue\r\n\r\n";
    while (contains(slice_of(received), line)) {
        char *found = memmem(received->data, received->size, line, strlen(line));
        received->size -= strlen(line);
        memmove(found, found + strlen(line), received->size + 1 - (size_t)(found - received->data));
    }
}

/* A request that is both malformed and past a limit may be refused for either. */
static void drop_kind_of_refusal(text *received) {
    static const char start[] = "HTTP/1.1 4";
    char *found = received->size ? memmem(received->data, received->size, start, strlen(start)) : 0;
    if (found) {
        received->size = (size_t)(found - received->data) + strlen(start);
    }
}

static void converse(six_slice input, uint8_t options, uint8_t cuts) {
    open_server(on_request);
    vary_settings(options & (SMALL_HEADS | SHORT_PIPELINE));
    check_ok(six_server_set(peer.server, SIX_HTTP_MAX_STREAMS, 0));
    check_ok(six_server_set(peer.server, SIX_HTTP_MAX_BODY_BYTES, UINT64_MAX));
    connect_in_memory();
    send_split(input, cuts);
    six_stream_end(peer.client);
    settle();
    check(peer.ended);
    close_server();
    drop_continues(&peer.received);
    if (options & SMALL_HEADS) {
        drop_kind_of_refusal(&peer.received);
    }
}

static void run(six_slice input) {
    uint8_t options = take_byte(&input);
    uint8_t cuts = take_byte(&input);
    if (!(options & SCRIPTED)) {
        check_split_changes_nothing(converse, input, options, cuts ? cuts : 1);
        return;
    }
    static const char filler[150000];
    open_scripted_server(options);
    send_split(take_until(&input, '|'), cuts);
    if (input.size) {
        send_split((six_slice){filler, sizeof filler}, 0);
        send_split(input, cuts);
    }
    end_conversation(options);
    close_scripted_server();
}

#define GET(target, fields) "GET " target " HTTP/1.1\r\nHost: h\r\n" fields "\r\n"
#define POST(target, fields) "POST " target " HTTP/1.1\r\nHost: h\r\n" fields "\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n"
#define CHUNKS "3;a=b\r\nabc\r\n1\r\nd\r\n0\r\nT: v\r\n\r\n"
#define UPGRADE "Connection: upgrade\r\nUpgrade: websocket\r\n"
#define KEY "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
#define GZIP "Accept-Encoding: br;q=0.5, gzip\r\n"

static const six_slice seeds[] = {
    BYTES("\0\1" GET("/a%20b?c", "A:  b \r\nEmpty:\r\n") GET("/", "Connection: close\r\n")),
    BYTES("\0\2" POST("/", "Content-Length: 3\r\nExpect: 100-continue\r\n") "abc" GET("/", "")),
    BYTES("\1\3" POST("http://h:1/", CHUNKED) CHUNKS "OPTIONS * HTTP/1.1\r\nHost: [::1]\r\n\r\n"),
    BYTES("\2\1HEAD / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n" GET("/", "") GET("/", UPGRADE)),
    BYTES("\0\5CONNECT h:443 HTTP/1.1\r\nHost: h\r\n\r\nrest"),
    BYTES("\0\1" POST("/", "Connection: upgrade\r\nUpgrade: h2c\r\n" CHUNKED) CHUNKS GET("/", "")),
    BYTES("\x30\0" GET("/?nnir", "") GET("/?bWdwt", "") GET("/?hVlwe", "") GET("/?bwa", "")),
    BYTES("\x34\2" POST("/?RyRr", CHUNKED) CHUNKS POST("/?Ar", "Content-Length: 21\r\n")),
    BYTES("\x30\3" POST("/?s", "Content-Length: 150000\r\nExpect: 100-continue\r\n") "|\r\n"),
    BYTES("\x30\0" POST("/?nRnAr", "Content-Length: 150000\r\n") "|" GET("/", "")),
    BYTES("\x18\0" GET("/?Z", GZIP) GET("/?zwWdt", GZIP) GET("/?f", "Range: bytes=5-\r\n")),
    BYTES("\x30\7" GET("/?u", UPGRADE KEY) "\x81\x80mask"),
    BYTES("\x30\0" GET("/?nk", UPGRADE) "other"),
    BYTES("\x12\0" GET("/?nSr", "") GET("/?F", "") GET("/?vC", "") GET("/?X", "")),
    BYTES("\xd8\0" GET("/?G", GZIP) GET("/?bWWde", "") POST("/?Ar", CHUNKED) "9\r\nslow"),
    BYTES("\x90\0" POST("/?RTnTnRr", "Content-Length: 9\r\n") "slow"),
    BYTES("\x90\0" GET("/", "") "GET / HT"),
    BYTES("\x30\0" GET("/?i", "") GET("/?bWdwX", "")),
    BYTES("\0\1GET /no/fields?at=all HTTP/1.0\r\n\r\n"),
    {0}};

static const six_slice words[] = {BYTES("\r\n"),
                                  BYTES(GET("/", "")),
                                  BYTES(CHUNKED),
                                  BYTES(CHUNKS),
                                  BYTES(UPGRADE),
                                  BYTES(KEY),
                                  BYTES(GZIP),
                                  BYTES("Content-Length: 1\r\n"),
                                  BYTES("Connection: close\r\n"),
                                  BYTES("HTTP/1.0"),
                                  BYTES("Expect: 100-continue\r\n"),
                                  BYTES("0\r\n\r\n"),
                                  BYTES("HEAD"),
                                  BYTES("CONNECT"),
                                  BYTES("18446744073709551615"),
                                  BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"),
                                  SCRIPT_WORDS,
                                  {0}};

const fuzz_target target = {run, seeds, words, 6000};
