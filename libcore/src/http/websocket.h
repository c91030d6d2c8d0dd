/* A WebSocket connection. */
#pragma once

#include "base/utf8.h"
#include "http/exchange.h"

#include <sixphase/websocket.h>

enum { SX_WS_MESSAGE = SX_EVENT_FIRST, SX_WS_PONG_EVENT, SX_WS_DRAIN, SX_WS_END };

enum { SX_WS_CONTINUATION, SX_WS_TEXT, SX_WS_BINARY, SX_WS_CLOSE = 8, SX_WS_PING, SX_WS_PONG };

/* The bits of a frame's first two bytes. */
enum {
    SX_WS_FINAL = 0x80,
    SX_WS_COMPRESSED = 0x40,
    SX_WS_RESERVED = 0x30,
    SX_WS_OPCODE = 0x0f,
    SX_WS_MASKED = 0x80
};

enum { SX_WS_MAX_HEAD = 14, SX_WS_MAX_CONTROL = 125 };

enum {
    SX_WS_GOING_AWAY = 1001,
    SX_WS_BAD_FRAME = 1002,
    SX_WS_NO_CODE = 1005,
    SX_WS_LOST = 1006,
    SX_WS_BAD_DATA = 1007,
    SX_WS_TOO_BIG = 1009,
    SX_WS_FAILED = 1011,
    SX_WS_TRY_LATER = 1013
};

typedef enum {
    SX_WS_OPEN,
    SX_WS_ENDING, /* a close frame is sent; frames are read only to find the client's */
    SX_WS_DONE    /* the writing side is ended, and all input is dropped */
} sx_ws_state;

struct six_websocket {
    sx_handle handle;
    /* Null once the stream has closed. */
    sx_http_connection *connection;
    /* What was read while messages were paused. Reading pauses until it is parsed. */
    sx_bytes input;
    /* The message and the control frame that are arriving, unmasked. */
    sx_bytes message;
    sx_bytes control;
    /* The latest ping, if its answer had to wait, and the reason that "end" tells. */
    sx_bytes unanswered;
    sx_bytes reason;
    /* How much of the message is known to be UTF-8, and how much counts in collected_bytes. */
    size_t checked;
    size_t collected;
    /* Of the frame that is arriving: its head, what is left of it, and its mask from here on. */
    uint8_t head[SX_WS_MAX_HEAD];
    uint8_t head_size;
    bool in_payload;
    uint64_t left;
    uint8_t mask[4];
    /* The first byte of the message's first frame, or 0 between messages. */
    uint8_t opening;

    uint8_t state;
    uint16_t code;
    bool may_inflate;
    bool may_deflate;
    bool paused;
    bool wants_drain;
    bool has_told_end;
    /* Whether anything has come since the timer last fired, and whether it then sent a ping. */
    bool heard;
    bool pinged;
    bool overdue;
    sx_task resume;
    sx_timer timer;
};

static inline sx_http_server *sx_ws_server(const six_websocket *websocket) {
    return (sx_http_server *)websocket->connection->base.server;
}

/* websocket.c. Starts a WebSocket that sx_ws_new made, with the bytes that came before its time. */
six_websocket *sx_ws_new(six_loop *loop);
void sx_ws_serve(six_websocket *websocket, sx_http_connection *connection, sx_bytes unread);
void sx_ws_wind_down(six_websocket *websocket);
void sx_ws_answer_ping(six_websocket *websocket, six_slice data);
/* Sends a close frame if none has gone, and stops reading frames. */
void sx_ws_finish(six_websocket *websocket, uint16_t code, six_slice reason);

/* websocket_frames.c. Parses until the input ends or messages pause, and returns the bytes used. It
 * runs user code. */
size_t sx_ws_parse(six_websocket *websocket, six_slice input);
void sx_ws_drop_message(six_websocket *websocket);
bool sx_ws_code_is_valid(int32_t code);

/* websocket_deflate.c: permessage-deflate (RFC 7692). Chooses from the client's offers, and returns
 * the answer's text in `room`, or an empty slice. */
enum { SX_WS_ANSWER_SIZE = 128 };
six_slice sx_ws_negotiate(six_websocket *websocket, six_slice offers, char room[SX_WS_ANSWER_SIZE]);
/* Errors: SIX_ECORRUPT, SIX_ELIMIT. It changes `packed`. */
six_status sx_ws_inflate(sx_http_server *server, sx_bytes *packed, sx_bytes *out);
/* Returns whether the message was worth compressing, and is in `out`. */
bool sx_ws_deflate(sx_http_server *server, six_slice message, sx_bytes *out);
void sx_ws_free_codecs(sx_http_server *server);
