/* The PROXY protocol, versions 1 and 2. */
#include "net/proxy_header.h"

#include "base/object.h"
#include "base/value.h"

#include <stdlib.h>

enum { MAX_LINE = 107, BINARY_HEAD = 16, MAX_HEADER = 4096, LINE_WORDS = 6 };
enum { LOCAL = 0x20, PROXY = 0x21, TCP4 = 0x11, TCP6 = 0x21 };

/* Whether `text` and `start` agree for as long as both go on. */
static bool may_start_with(six_slice text, six_slice start) {
    return memcmp(text.data, start.data, text.size < start.size ? text.size : start.size) == 0;
}

static int32_t port_of(const char *word) {
    size_t digits = strspn(word, "0123456789");
    return digits && digits <= 5 && !word[digits] ? (int32_t)strtol(word, NULL, 10) : -1;
}

/* These two return the header's size, 0 if it is not whole yet, or SIX_EPROTO. */
static ptrdiff_t parse_line(six_slice text, sx_address *client) {
    const char *end = memmem(text.data, text.size < MAX_LINE ? text.size : MAX_LINE, "\r\n", 2);
    if (!end) {
        return text.size < MAX_LINE ? 0 : SIX_EPROTO;
    }
    char line[MAX_LINE] = "";
    memcpy(line, text.data, (size_t)(end - text.data));
    char *rest = line;
    const char *words[LINE_WORDS];
    for (size_t i = 0; i < LINE_WORDS; i++) {
        words[i] = rest ? strsep(&rest, " ") : "";
    }
    if (strcmp(words[1], "UNKNOWN") != 0) {
        sx_address server;
        if (rest || sx_address_from_ip(client, words[2], port_of(words[4])) < 0 ||
            sx_address_from_ip(&server, words[3], port_of(words[5])) < 0 ||
            strcmp(words[1], client->any.sa_family == AF_INET ? "TCP4" : "TCP6") != 0) {
            return SIX_EPROTO;
        }
    }
    return end + 2 - text.data;
}

static ptrdiff_t parse_binary(six_slice text, sx_address *client) {
    if (text.size < BINARY_HEAD) {
        return 0;
    }
    const uint8_t *head = (const uint8_t *)text.data;
    const uint8_t *ends = head + BINARY_HEAD;
    size_t size = (size_t)head[14] << 8 | head[15];
    size_t ip_size = head[12] != PROXY ? 0 : head[13] == TCP4 ? 4 : head[13] == TCP6 ? 16 : 0;
    if ((head[12] != LOCAL && head[12] != PROXY) || size > MAX_HEADER - BINARY_HEAD ||
        (ip_size && size < 2 * ip_size + 4)) {
        return SIX_EPROTO;
    }
    if (text.size < BINARY_HEAD + size) {
        return 0;
    }
    if (ip_size) {
        bool is_4 = head[13] == TCP4;
        client->any.sa_family = is_4 ? AF_INET : AF_INET6;
        client->size = is_4 ? sizeof client->ip4 : sizeof client->ip6;
        memcpy(is_4 ? (void *)&client->ip4.sin_addr : &client->ip6.sin6_addr, ends, ip_size);
        memcpy(is_4 ? &client->ip4.sin_port : &client->ip6.sin6_port, ends + 2 * ip_size, 2);
    }
    return (ptrdiff_t)(BINARY_HEAD + size);
}

ptrdiff_t sx_proxy_header_read(sx_proxy_header *header, six_slice input) {
    size_t before = sx_bytes_size(&header->held);
    size_t room = MAX_HEADER - before;
    SX_TRY(sx_bytes_append(&header->held, NULL, input.data, input.size < room ? input.size : room));
    six_slice text = sx_bytes_slice(&header->held);
    ptrdiff_t size = SIX_EPROTO;
    if (may_start_with(text, SX_SLICE("PROXY "))) {
        size = parse_line(text, &header->client);
    } else if (may_start_with(text, SX_SLICE("\r\n\r\n\0\r\nQUIT\n"))) {
        size = parse_binary(text, &header->client);
    }
    if (size <= 0) {
        return size ? size : (ptrdiff_t)input.size;
    }
    header->whole = true;
    sx_bytes_clear(&header->held, NULL);
    return size - (ptrdiff_t)before;
}
