/* A command, and starting a process from one. */
#pragma once

#include "base/bytes.h"
#include "base/object.h"

#include <sixphase/process.h>
#include <sys/types.h>

struct six_command {
    sx_object object;
    /* Texts one after another, each with its terminator. The program is the first argument. */
    sx_bytes arguments;
    /* "NAME=value" sets and "NAME" removes. A name appears once. */
    sx_bytes changes;
    char *folder;
    int stdio[3];
    uint32_t flags;
};

extern const sx_class sx_command_class;

/* command.c. A null `command` is the running program. */
six_status sx_command_copy(const six_command *command, six_command **out);

/* Steps through such texts: the first for a null `text`, and null after the last. */
const char *sx_texts_next(const sx_bytes *texts, const char *text);

/* Returns the change that concerns the same variable as `entry`, or null. */
const char *sx_command_find_change(const six_command *command, const char *entry);

/* The index of the channel among a child's ends, after its three standard descriptors. */
enum { SX_END_CHANNEL = 3, SX_ENDS };

/* spawn.c. Returns the process id or a status. `ends` gets the parent's ends, or -1 for each. */
pid_t sx_command_spawn(const six_command *command, int32_t worker, int ends[SX_ENDS]);
