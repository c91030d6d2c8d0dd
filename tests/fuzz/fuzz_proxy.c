/* What proxies say: the PROXY header, and the forwarded fields. An input is a byte of options, a
 * byte that seeds the cuts, a line that lists the trusted proxies, and what the proxy sends.
 *
 * The client must be the same however the input is cut, and always an IP address. */
#include "support/script.h"

#include <arpa/inet.h>

enum { NO_HEADER = 1 };

static void check_address(const char *host) {
    struct in6_addr address;
    text bare = {0};
    add_bytes(&bare, host, strcspn(host, "%"));
    if (*host && inet_pton(AF_INET, host, &address) != 1 &&
        inet_pton(AF_INET6, bare.data, &address) != 1) {
        fail("\"%s\" is no address", host);
    }
    clear(&bare);
}

static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    six_exchange id = request[SIX_REQUEST_EXCHANGE].bits;
    char host[SIX_ADDRESS_SIZE];
    int32_t port = 0;
    check_request(request);
    /* Whether a request with a broken body is emitted depends on the cuts. */
    if (request[SIX_REQUEST_BODY_LENGTH].bits) {
        peer.is_timed = true;
        six_http_abort(peer.server, id);
        return SIX_OK;
    }
    check_ok(six_http_address(peer.server, id, SIX_REMOTE, host, sizeof host, &port));
    check(port >= -1 && port <= UINT16_MAX);
    check_address(port < 0 ? "" : host);
    add_format(&peer.events, "%s %d", host, port);
    const six_value *client = &request[SIX_REQUEST_FORWARDED_FOR];
    check(client->bits < sizeof host);
    (void)snprintf(host, sizeof host, "%.*s", (int)client->bits, (const char *)client->data);
    check_address(host);
    add_values(&peer.events, request, count);
    check_ok(six_http_respond(peer.server, id, 204, NULL, 0, NULL, 0));
    return SIX_OK;
}

static void converse(six_slice input, uint8_t options, uint8_t cuts) {
    text trusted = {0};
    text path = {0};
    six_slice line = take_until(&input, '\n');
    add_bytes(&trusted, line.data, line.size);
    add_format(&path, "%s/socket", scratch_folder());
    open_server(on_request);
    six_http_set_text(peer.server, SIX_HTTP_TRUSTED_PROXIES, trusted.data);
    check_ok(six_http_set_text(peer.server, SIX_HTTP_PROXY_PROTOCOL_FROM,
                               options & NO_HEADER ? "10.0.0.0/8" : "unix"));
    check_ok(six_server_set(peer.server, SIX_HTTP_MAX_STREAMS, 0));
    check_ok(six_server_listen_unix(peer.server, path.data));
    settle();
    six_stream *client;
    check_ok(six_connect_unix(loop, path.data, &client));
    use_client(client);
    send_split(input, cuts);
    six_stream_end(client);
    RUN_UNTIL (peer.ended)
        ;
    close_server();
    clear(&trusted);
    clear(&path);
}

static void run(six_slice input) {
    uint8_t options = take_byte(&input);
    uint8_t cuts = take_byte(&input);
    check_split_changes_nothing(converse, input, options, cuts ? cuts : 1);
}

#define GET(fields) "GET / HTTP/1.1\r\nHost: h\r\n" fields "\r\n"
#define BINARY "\r\n\r\n\0\r\nQUIT\n"
#define FOR "X-Forwarded-For: "

static const six_slice seeds[] = {
    BYTES("\0\1unix\nPROXY TCP4 192.0.2.1 192.0.2.2 5000 80\r\n" GET(FOR "192.0.2.9\r\n")),
    BYTES("\0\2"
          "2001:db8::/32\nPROXY TCP6 2001:db8::1 ::1 1 65535\r\n" GET(FOR "[2001:db8::2]:1\r\n")),
    BYTES("\0\3*\nPROXY UNKNOWN anything\r\n" GET("X-Forwarded-Proto: https\r\n") GET("")),
    BYTES("\0\4\n" BINARY "\x21\x11\0\x10\xc0\0\2\1\xc0\0\2\2\1\2\0\x50\4\0\1x" GET("")),
    BYTES("\0\5\n" BINARY "\x21\x21\0\x24"
          "0123456789abcdef0123456789abcdef\1\2\0\x50" GET("")),
    BYTES("\0\1\n" BINARY "\x20\0\0\0" GET("")),
    BYTES("\1\6unix, 192.0.2.0/25,::1\n" GET(FOR "192.0.2.200:80, ::ffff:192.0.2.1\r\n" FOR
                                                 "::1\r\n")),
    {0}};

static const six_slice words[] = {BYTES("PROXY "),    BYTES("TCP4"),
                                  BYTES("TCP6"),      BYTES("UNKNOWN"),
                                  BYTES(BINARY),      BYTES("\r\n"),
                                  BYTES(FOR),         BYTES("X-Forwarded-Proto: wss, http\r\n"),
                                  BYTES("::ffff:"),   BYTES("fe80::1%1"),
                                  BYTES("192.0.2.1"), BYTES("/0"),
                                  BYTES("/128"),      BYTES("65536"),
                                  BYTES("\x0f\xf0"),  {0}};

const fuzz_target target = {run, seeds, words, 3000};
