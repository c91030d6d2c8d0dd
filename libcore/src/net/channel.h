/* The channel between a parent and a child, and how the child finds its end. */
#pragma once

#include <sixphase/process.h>

#define SX_CHANNEL_VARIABLE "SIXPHASE_CHANNEL"

/* channel.c. Takes over `fd`. The caller gets a reference. */
six_status sx_channel_new(six_loop *loop, int fd, six_channel **out);

/* Delivers what a child that has exited left in its channel. */
void sx_channel_finish(six_channel *channel);

/* parent.c. Writes the variable's value for a child's end. `worker` is 0 outside a cluster. */
enum { SX_CHANNEL_VALUE_SIZE = 64 };
void sx_parent_describe(char value[SX_CHANNEL_VALUE_SIZE], int fd, int32_t worker);

/* Returns the id that the parent gave this process as its worker, or 0. */
int32_t sx_parent_worker_id(void);

/* Hands over this process's end, once. Returns -1 without one. */
int sx_parent_take(void);
