/* An HTTP server, and a client that sends it an input in pieces. */
#include "support/peer.h"

#include <sys/socket.h>
#include <unistd.h>

struct fuzz_peer peer;

static six_status on_data(uintptr_t user, const six_value *args, size_t count) {
    add_bytes(&peer.received, args->data, args->bits);
    return SIX_OK;
}

static six_status on_end(uintptr_t user, const six_value *args, size_t count) {
    peer.ended = true;
    return SIX_OK;
}

void open_server(six_callback on_request) {
    open_loop();
    peer = (struct fuzz_peer){0};
    check_ok(six_http_server_new(loop, &peer.server));
    check_ok(six_on(peer.server, "request", on_request, 0));
}

void use_client(six_stream *client) {
    peer.client = client;
    check_ok(six_on(client, "data", on_data, 0));
    check_ok(six_on(client, "end", on_end, 0));
    check_ok(six_on(client, "error", on_end, 0));
}

void connect_in_memory(void) {
    six_stream *client;
    six_stream *served;
    check_ok(six_stream_pair(loop, &client, &served));
    check_ok(six_server_adopt(peer.server, served));
    six_object_release(served);
    use_client(client);
}

void connect_by_socket(void) {
    int ends[2];
    six_stream *client;
    six_stream *served;
    check_ok(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    check_ok(six_stream_open(loop, ends[0], &client));
    check_ok(six_stream_open(loop, ends[1], &served));
    close(ends[0]);
    close(ends[1]);
    check_ok(six_server_adopt(peer.server, served));
    six_object_release(served);
    use_client(client);
}

void send_split(six_slice bytes, uint8_t cuts) {
    uint64_t seed = cuts;
    size_t longest = cuts == 1 ? 1 + bytes.size / 512 : 1 + bytes.size / (1 + cuts % 4);
    while (bytes.size && !peer.ended && six_object_is_open(peer.client)) {
        six_slice piece = take_bytes(&bytes, cuts ? 1 + next_random(&seed) % longest : bytes.size);
        check_ok(six_stream_write(peer.client, piece.data, piece.size));
        settle();
    }
}

bool wait_out(void) {
    for (int i = 0; i < 12 && six_server_connections(peer.server) > 0; i++) {
        skip_time();
        settle();
    }
    return six_server_connections(peer.server) <= 0;
}

void close_server(void) {
    static const char field[] = "\r\ndate: ";
    static const size_t size = sizeof "\r\ndate: Mon, 04 Jan 2027 10:00:00 GMT" - 1;
    /* The completions that closing the loop runs may still use the two. */
    close_loop();
    six_object_release(peer.client);
    six_object_release(peer.server);
    char *at = peer.received.data;
    for (size_t left = peer.received.size; left >= size; left--, at++) {
        if (*at == '\r' && memcmp(at, field, sizeof field - 1) == 0) {
            memset(at + sizeof field - 1, '-', size - (sizeof field - 1));
        }
    }
}

void check_split_changes_nothing(void (*converse)(six_slice input, uint8_t options, uint8_t cuts),
                                 six_slice input, uint8_t options, uint8_t cuts) {
    converse(input, options, 0);
    struct fuzz_peer whole = peer;
    converse(input, options, cuts);
    check_same("the events", &whole.events, &peer.events);
    if (!whole.is_timed && !peer.is_timed) {
        check_same("the responses", &whole.received, &peer.received);
    }
    clear(&whole.events);
    clear(&whole.received);
    clear(&peer.events);
    clear(&peer.received);
}
