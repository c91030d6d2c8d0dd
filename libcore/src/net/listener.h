/* One address that a server listens on, by itself or through a cluster's primary. */
#pragma once

#include "net/bind.h"
#include "net/server.h"

enum { SX_ACCEPTS_PER_TURN = 64 };

#define SX_ACCEPT_RETRY_DELAY (50 * SX_MILLISECOND)

typedef struct sx_listener {
    sx_link link;
    six_server *server;
    /* It has no descriptor if a primary does the accepting. */
    sx_io io;
    /* Emits "listening" or "error". */
    sx_task outcome;
    six_status status;
    bool announced;
    /* While it is queued, accepting rests. */
    sx_timer retry;
    sx_binding binding;
    /* The primary's number for the address, or 0. */
    uint32_t origin;
    char name[SX_ADDRESS_NAME_SIZE];
} sx_listener;

/* For the broker, from a task: emits the outcome. The listener may be gone afterwards. */
void sx_listener_announce(sx_listener *listener, six_status status);

/* For the broker: gives the listener a socket to accept from, which it takes over. */
void sx_listener_share(sx_listener *listener, int fd);

/* What a server tells the cluster that it belongs to. None of these calls user code. */
typedef struct sx_broker {
    /* Asks the primary for the listener's address, or for `fd` unless that is -1. */
    six_status (*listen)(sx_listener *listener, int fd);
    void (*unlisten)(sx_listener *listener);
    /* The server is about to serve its first connection. */
    void (*serving)(six_server *server);
    /* It may have room for connections again. */
    void (*room)(six_server *server);
    /* Its stop has run out of time, with connections still open. */
    void (*timed_out)(six_server *server, size_t connections);
    /* It is closing, and has no listeners left. */
    void (*closed)(six_server *server);
} sx_broker;

/* In a worker, sets the server's broker. The cluster defines this hook: one registered at run time
 * would be left out when a program that names nothing of the cluster is linked statically. */
six_status sx_broker_enrol(six_server *server);
