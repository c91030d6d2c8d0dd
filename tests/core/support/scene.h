/* Callbacks and streams that the tests of the loop, the emitter and streams share. */
#pragma once

#include "support/harness.h"
#include "support/sockets.h"

#include <string.h>

/* Notes its text as note_call does, and then fails with SIX_ECALLBACK. */
six_status note_and_fail(uintptr_t user, const six_value *args, size_t count);
/* The release that goes with count_call. */
void count_release(uintptr_t user);
/* Closes the object that its user data is. */
six_status close_object(uintptr_t user, const six_value *args, size_t count);

#define USER(pointer) ((uintptr_t)(pointer))

/* Runs `function` on another thread, and waits for it. It must not use cmocka's assertions. */
void on_other_thread(void *(*function)(void *), void *argument);

/* The byte at an offset of the endless text that test streams carry. */
static inline char pattern_at(size_t offset) { return (char)((offset * 2654435761U) >> 11); }

/* What has happened to a stream. Its reader checks every byte against the pattern. */
typedef struct {
    six_stream *stream;
    size_t written;
    size_t received;
    int ends;
    int drains;
    int finishes;
    int closes;
    six_status error;
} peer;

/* Takes over a reference to `stream`, and listens to all its events but "data". */
void peer_watch(peer *self, six_stream *stream);
void peer_read(peer *self);
/* Writes the next `size` bytes of the pattern, and returns what six_stream_write does. */
six_status peer_write(peer *self, size_t size);
/* Closes and releases the stream, and waits for its "close". */
void peer_finish(peer *self);

typedef enum { LINK_PAIR, LINK_TCP4, LINK_TCP6, LINK_UNIX, LINK_PIPE, LINK_KINDS } link_kind;

/* Joins two peers. Through a pipe, bytes go only from `a` to `b`. */
void link_peers(link_kind kind, peer *a, peer *b);
