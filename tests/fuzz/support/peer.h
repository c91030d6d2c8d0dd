/* An HTTP server, and a client that sends it an input in pieces. */
#pragma once

#include "support/fuzz.h"

extern struct fuzz_peer {
    six_server *server;
    six_stream *client;
    text received;
    /* What the server's listeners were told. */
    text events;
    /* The server has ended or closed the connection. */
    bool ended;
    /* What was received may rightly depend on how the input was cut. */
    bool is_timed;
} peer;

/* Opens the loop too. */
void open_server(six_callback on_request);
/* Joins a client in memory or by a pair of sockets, or takes over the reference to one. */
void connect_in_memory(void);
void connect_by_socket(void);
void use_client(six_stream *client);

/* Sends `bytes` in pieces, and settles after each. With `cuts` 0 there is one piece, with 1 each
 * byte is a piece, and any other number seeds a few cuts. */
void send_split(six_slice bytes, uint8_t cuts);

/* Lets all timeouts pass. Returns whether the server then has no connection. */
bool wait_out(void);

/* Closes the loop, and overwrites the dates in what was received. The caller clears both texts. */
void close_server(void);

/* Runs `converse` with no cuts and with `cuts`, and checks that they come to the same. */
void check_split_changes_nothing(void (*converse)(six_slice input, uint8_t options, uint8_t cuts),
                                 six_slice input, uint8_t options, uint8_t cuts);
