/* The control sockets, in the run folder: the daemon's, and one for each app's primary.
 *
 * A request and its reply are each a line of JSON. Whoever starts a process binds its socket first
 * and hands that over, so a socket accepts connections exactly as long as its process lives. */
#pragma once

#include "common/util.h"

#define DAEMON "daemon"

/* Returns a blocking connection to the socket `name`, or -1 and errno. */
int control_connect(const char *name);
/* Starts `sixctl ROLE NAME` in the background, listening on the socket `name`. */
six_status control_spawn(const char *role, const char *name);
json *request_new(const char *action);
bool control_send(int fd, const json *message);
/* Returns the reply, or null if the connection ends first. */
json *control_receive(int fd);

/* The handler answers, now or later, by control_reply. To answer later it retains the stream. */
typedef void (*control_handler)(six_stream *client, json *request);
/* Makes this process a background one, which serves the socket that it was started with. */
void control_serve(const char *title, control_handler handler);
/* These take over `reply`. A null client is ignored. */
void control_reply(six_stream *client, json *reply);
json *failure(const char *message);

/* Runs the loop for ever. */
_Noreturn void control_run(void);
_Noreturn void daemon_main(void);
_Noreturn void primary_main(const char *key);
