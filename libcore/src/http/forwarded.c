/* What a trusted proxy says of the client: X-Forwarded-For and X-Forwarded-Proto. */
#include "http/exchange.h"

#include <arpa/inet.h>
#include <stdlib.h>

enum { IP_SIZE = 16, IP_BITS = 128, IP4_BITS = 32, MAX_NETWORKS = 1024 };

/* An IPv4 address is kept as it is mapped into IPv6. */
typedef struct {
    uint8_t address[IP_SIZE];
    unsigned bits;
} network;

struct sx_proxies {
    bool everyone;
    bool unix_peers;
    size_t count;
    network networks[];
};

/* Cuts the last item off a list with commas, and returns it without the blanks around it. */
static six_slice take_last(six_slice *list) {
    size_t start = list->size;
    while (start && list->data[start - 1] != ',') {
        start--;
    }
    six_slice item = {list->data + start, list->size - start};
    list->size = start ? start - 1 : 0;
    return sx_trim(item);
}

static bool parse_ip(six_slice text, uint8_t address[IP_SIZE]) {
    char terminated[INET6_ADDRSTRLEN];
    if (!text.size || text.size >= sizeof terminated) {
        return false;
    }
    *sx_put(terminated, text) = 0;
    memcpy(address, (uint8_t[IP_SIZE]){[10] = 0xff, [11] = 0xff}, IP_SIZE);
    return memchr(text.data, ':', text.size) ? inet_pton(AF_INET6, terminated, address) == 1
                                             : inet_pton(AF_INET, terminated, address + 12) == 1;
}

static bool parse_network(six_slice text, network *out) {
    const char *slash = memchr(text.data, '/', text.size);
    six_slice host = {text.data, slash ? (size_t)(slash - text.data) : text.size};
    unsigned most = memchr(host.data, ':', host.size) ? IP_BITS : IP4_BITS;
    unsigned bits = slash ? 0 : most;
    for (size_t i = host.size + 1; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9' || bits > most) {
            return false;
        }
        bits = bits * 10 + (unsigned)(text.data[i] - '0');
    }
    out->bits = bits + IP_BITS - most;
    return bits <= most && host.size + 1 != text.size && parse_ip(host, out->address);
}

six_status sx_proxies_set(struct sx_proxies **place, const char *text) {
    size_t room = 1;
    for (const char *at = text; *at; at++) {
        room += *at == ',';
    }
    if (room > MAX_NETWORKS) {
        return SIX_ELIMIT;
    }
    struct sx_proxies *proxies = calloc(1, sizeof *proxies + room * sizeof(network));
    if (!proxies) {
        return SIX_ENOMEM;
    }
    for (six_slice list = {text, strlen(text)}; list.size;) {
        six_slice item = take_last(&list);
        if (SX_IS_WORD(item, "*")) {
            proxies->everyone = true;
        } else if (SX_IS_WORD(item, "unix")) {
            proxies->unix_peers = true;
        } else if (item.size && !parse_network(item, &proxies->networks[proxies->count++])) {
            free(proxies);
            return SIX_EINVAL;
        }
    }
    free(*place);
    *place = proxies;
    return SIX_OK;
}

static bool is_trusted(const struct sx_proxies *proxies, const uint8_t address[IP_SIZE]) {
    for (size_t i = 0; i < proxies->count; i++) {
        const network *each = &proxies->networks[i];
        size_t whole = each->bits / 8;
        unsigned rest = each->bits % 8;
        if (memcmp(each->address, address, whole) == 0 &&
            (!rest || (each->address[whole] ^ address[whole]) >> (8 - rest) == 0)) {
            return true;
        }
    }
    return proxies->everyone;
}

static bool peer_is_trusted(const struct sx_proxies *proxies, six_stream *stream) {
    char host[SIX_ADDRESS_SIZE];
    int32_t port;
    uint8_t address[IP_SIZE];
    if (proxies->everyone ||
        six_stream_address(stream, SIX_REMOTE, host, sizeof host, &port) != SIX_OK) {
        return proxies->everyone;
    }
    return port < 0
               ? proxies->unix_peers
               : parse_ip((six_slice){host, strlen(host)}, address) && is_trusted(proxies, address);
}

bool sx_sends_proxy_header(const six_server *server, six_stream *stream) {
    return peer_is_trusted(((const sx_http_server *)server)->header_senders, stream);
}

static bool is_from_proxy(const sx_exchange *exchange) {
    sx_http_connection *connection = exchange->connection;
    if (connection->trust == SX_TRUST_UNKNOWN) {
        bool trusted = peer_is_trusted(exchange->server->proxies, connection->base.stream);
        connection->trust = trusted ? SX_TRUST_GIVEN : SX_TRUST_DENIED;
    }
    return connection->trust == SX_TRUST_GIVEN;
}

/* Some proxies write "192.0.2.1:5000" or "[2001:db8::1]:5000". */
static six_slice without_port(six_slice item) {
    const char *bracket = item.size && *item.data == '[' ? memchr(item.data, ']', item.size) : NULL;
    if (bracket) {
        return (six_slice){item.data + 1, (size_t)(bracket - item.data) - 1};
    }
    const char *colon = memchr(item.data, ':', item.size);
    size_t before = colon ? (size_t)(colon - item.data) : item.size;
    bool is_ip6 = colon && memchr(colon + 1, ':', item.size - before - 1);
    return (six_slice){item.data, is_ip6 ? item.size : before};
}

/* Each proxy appends the peer that it saw, so all that is left of an untrusted address is that
 * client's own invention. Returns whether the list, whose start may be another field, is used up.
 */
static bool follow(const struct sx_proxies *proxies, six_slice list, six_value *client) {
    while (list.size) {
        uint8_t address[IP_SIZE];
        six_slice host = without_port(take_last(&list));
        if (!parse_ip(host, address)) {
            return false;
        }
        *client = (six_value){.kind = SIX_TEXT, .bits = host.size, .data = host.data};
        if (!is_trusted(proxies, address)) {
            return false;
        }
    }
    return true;
}

static void take_scheme(six_slice list, six_value *scheme) {
    six_slice word = take_last(&list);
    if (SX_IS_WORD(word, "https") || SX_IS_WORD(word, "wss")) {
        *scheme = sx_text("https");
    } else if (SX_IS_WORD(word, "http") || SX_IS_WORD(word, "ws")) {
        *scheme = sx_text("http");
    }
}

void sx_forwarded_apply(sx_exchange *exchange) {
    six_value *request = exchange->request;
    const six_value *fields = request[SIX_REQUEST_HEADERS].data;
    bool wants_client = true;
    bool wants_scheme = true;
    for (size_t end = request[SIX_REQUEST_HEADERS].bits; end; end -= 2) {
        six_slice name = sx_slice_of(&fields[end - 2]);
        six_slice value = sx_slice_of(&fields[end - 1]);
        if (wants_client && SX_IS_WORD(name, "x-forwarded-for")) {
            wants_client = is_from_proxy(exchange) && follow(exchange->server->proxies, value,
                                                             &request[SIX_REQUEST_FORWARDED_FOR]);
        } else if (wants_scheme && SX_IS_WORD(name, "x-forwarded-proto")) {
            wants_scheme = false;
            if (is_from_proxy(exchange)) {
                take_scheme(value, &request[SIX_REQUEST_SCHEME]);
            }
        }
    }
}
