/* A child process, as the cluster uses it. */
#pragma once

#include "loop/handle.h"
#include "loop/io.h"
#include "net/command.h"

struct six_process {
    sx_handle handle;
    /* The pidfd, until the child is reaped. */
    sx_io io;
    pid_t pid;
    uint32_t flags;
    /* The parent's ends that have not been handed over. */
    int ends[SX_ENDS];
    six_channel *channel;
    /* Hears of the exit first, even of a child that was killed by closing. May be null. */
    void (*exited)(void *owner, int code, int signal);
    void *owner;
};

/* As six_spawn. `worker` is the id that the child has in a cluster, or 0. */
six_status sx_process_new(six_loop *loop, const six_command *command, int32_t worker,
                          six_process **out);

/* Reaps every child of this process that has exited. Those of `loop` have their "exit". */
void sx_processes_reap_all(six_loop *loop);
