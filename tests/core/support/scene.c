/* Callbacks and streams that the tests of the loop, the emitter and streams share. */
#include "support/scene.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

six_status note_and_fail(uintptr_t user, const six_value *args, size_t count) {
    note_call(user, args, count);
    return SIX_ECALLBACK;
}

void count_release(uintptr_t user) { ++*(int *)user; }

six_status close_object(uintptr_t user, const six_value *args, size_t count) {
    return six_object_close((void *)user);
}

void on_other_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, function, argument), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static six_status check_data(uintptr_t user, const six_value *args, size_t count) {
    peer *self = (peer *)user;
    const char *data = args->data;
    assert_int_equal(args->kind, SIX_BYTES);
    assert_true(args->bits > 0 && !self->ends);
    for (size_t i = 0; i < args->bits; i++) {
        if (data[i] != pattern_at(self->received + i)) {
            fail_msg("byte %zu is wrong", self->received + i);
        }
    }
    self->received += args->bits;
    return SIX_OK;
}

static six_status keep_error(uintptr_t user, const six_value *args, size_t count) {
    ((peer *)user)->error = six_error_status(args->data);
    return SIX_OK;
}

void peer_watch(peer *self, six_stream *stream) {
    *self = (peer){.stream = stream};
    assert_ok(six_on(stream, "end", count_call, USER(&self->ends)));
    assert_ok(six_on(stream, "drain", count_call, USER(&self->drains)));
    assert_ok(six_on(stream, "finish", count_call, USER(&self->finishes)));
    assert_ok(six_on(stream, "close", count_call, USER(&self->closes)));
    assert_ok(six_on(stream, "error", keep_error, USER(self)));
}

void peer_read(peer *self) { assert_ok(six_on(self->stream, "data", check_data, USER(self))); }

six_status peer_write(peer *self, size_t size) {
    char *data = malloc(size + 1);
    for (size_t i = 0; i < size; i++) {
        data[i] = pattern_at(self->written + i);
    }
    six_status status = six_stream_write(self->stream, data, size);
    self->written += status < 0 ? 0 : size;
    free(data);
    return status;
}

void peer_finish(peer *self) {
    assert_ok(six_object_close(self->stream));
    RUN_UNTIL (self->closes)
        ;
    assert_int_equal(self->closes, 1);
    six_object_release(self->stream);
}

static six_status accept_peer(uintptr_t user, const six_value *args, size_t count) {
    six_object_retain((void *)args->data);
    peer_watch((peer *)user, (six_stream *)args->data);
    return SIX_OK;
}

static void link_by_socket(link_kind kind, peer *a, peer *b) {
    six_server *server;
    six_stream *client;
    int listening = 0;
    int connected = 0;
    char host[SIX_ADDRESS_SIZE];
    int32_t port;
    (void)snprintf(host, sizeof host, "@sixphase-test-%d", getpid());
    assert_ok(six_server_new(loop, &server));
    assert_ok(six_on(server, "listening", count_call, USER(&listening)));
    assert_ok(six_on(server, "connection", accept_peer, USER(b)));
    assert_ok(kind == LINK_UNIX ? six_server_listen_unix(server, host)
                                : six_server_listen(server, kind == LINK_TCP6 ? "::1" : NULL, 0));
    RUN_UNTIL (listening)
        ;
    assert_ok(six_server_address(server, host, sizeof host, &port));
    assert_ok(kind == LINK_UNIX ? six_connect_unix(loop, host, &client)
                                : six_connect(loop, host, port, &client));
    assert_ok(
        six_emitter_add(client, "connect", SIX_ONCE, count_call, USER(&connected), NULL, NULL));
    peer_watch(a, client);
    b->stream = NULL;
    RUN_UNTIL (connected && b->stream)
        ;
    assert_ok(six_server_stop(server, UINT64_MAX));
    six_object_release(server);
}

void link_peers(link_kind kind, peer *a, peer *b) {
    six_stream *first;
    six_stream *second;
    if (kind == LINK_PAIR) {
        assert_ok(six_stream_pair(loop, &first, &second));
    } else if (kind == LINK_PIPE) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        assert_ok(six_stream_open(loop, ends[1], &first));
        assert_ok(six_stream_open(loop, ends[0], &second));
        close(ends[0]);
        close(ends[1]);
    } else {
        link_by_socket(kind, a, b);
        return;
    }
    peer_watch(a, first);
    peer_watch(b, second);
}
