/* Child processes, and the channel that carries messages between a parent and a child. */
#ifndef SIXPHASE_PROCESS_H
#define SIXPHASE_PROCESS_H

#include <sixphase/stream.h>

SIX_BEGIN

/**
 * What to run, and how. No shell is involved. It can be spawned any number of times.
 *
 * Thread: any, one at a time.
 */
typedef struct six_command six_command;

/** Where a standard descriptor of the child leads, if not to a descriptor of the parent. */
enum {
    SIX_STDIO_INHERIT = -1, /**< To the parent's own, as at first. */
    SIX_STDIO_NULL = -2,    /**< To /dev/null. */
    SIX_STDIO_PIPE = -3,    /**< To a pipe, which six_process_stream hands over. */
    SIX_STDIO_STDOUT = -4   /**< For descriptor 2 only: to wherever descriptor 1 leads. */
};

/** Flags for six_command_set_flags. */
enum {
    SIX_SPAWN_CHANNEL = 1,   /**< Give the child a channel. */
    SIX_SPAWN_EMPTY_ENV = 2, /**< Pass on none of the parent's environment. */
    SIX_SPAWN_SESSION = 4,   /**< Start a session, out of reach of the terminal's signals. */
    SIX_SPAWN_OUTLIVE = 8    /**< Leave the child running when its six_process is closed. */
};

/**
 * Makes a command. A `program` without a slash is looked for on the child's PATH. A null one is the
 * running program, with the arguments that it was given.
 */
SIX_API six_status six_command_new(const char *program, six_command **out);

/** Adds an argument. */
SIX_API six_status six_command_add_argument(six_command *command, const char *argument);

/**
 * Sets a variable in the child's environment, or with a null `value` removes it.
 *
 * Errors: SIX_EINVAL for a name that is empty or holds "=".
 */
SIX_API six_status six_command_set_env(six_command *command, const char *name, const char *value);

/** Sets the folder that the child starts in. A relative program is found from there. */
SIX_API six_status six_command_set_cwd(six_command *command, const char *folder);

/**
 * Leads the child's descriptor `fd` (0, 1 or 2) to a SIX_STDIO_ place, or to a duplicate of the
 * descriptor `target`, which the command keeps until it is released. Errors: SIX_EBADF, SIX_EMFILE.
 */
SIX_API six_status six_command_set_stdio(six_command *command, int32_t fd, int32_t target);

/** Replaces the SIX_SPAWN_ flags, of which there are none at first. */
SIX_API six_status six_command_set_flags(six_command *command, uint32_t flags);

/**
 * A running child. It emits "exit" (code: integer, signal: integer) and then "close".
 *
 * The signal is 0 if the child exited by itself; otherwise the code is -1. Both are so if the host
 * reaped the child first. Its streams may still hold output then: read them until "end".
 *
 * Closing it, or its loop, kills the child with SIGKILL and reaps it, with no "exit".
 *
 * Thread, for every function below: the loop's.
 */
typedef struct six_process six_process;

/**
 * One end of a connection that carries whole messages, in order. It emits:
 *
 * - "message" (message, descriptor: integer). The descriptor is -1 or borrowed: duplicate it.
 * - "drain": the queue is empty again, after a send returned SIX_FULL.
 * - "disconnect": the other end has closed, and all that it sent has been emitted.
 * - "error" (error), such as SIX_EPROTO for bytes that are no message, and "close".
 *
 * Reading starts with the first "message" or "disconnect" listener. It keeps the loop running while
 * it reads or has something to send.
 *
 * A message is one value: null, a bool, an integer, a float, bytes, text, or a list of such.
 */
typedef struct six_channel six_channel;

/** The `tag` of a list in a message that stands for a map: key, value... No key is a list. */
enum { SIX_PAIRS = 1 };

/**
 * Starts a child, with every signal unblocked and at its default action. It installs no handler.
 *
 * Errors: SIX_ENOENT (no such program), SIX_ENOTDIR (no such folder), SIX_EACCES, SIX_ENOEXEC,
 * SIX_E2BIG, SIX_EMFILE, SIX_EAGAIN (too many processes).
 */
SIX_API six_status six_spawn(six_loop *loop, const six_command *command, six_process **out);

/** Returns the child's process id, also after it has exited. */
SIX_API int32_t six_process_pid(six_process *process);

/**
 * Sends the child a signal. It never reaches a later process with the same id.
 *
 * With `group`, it goes to the whole process group of a child that has SIX_SPAWN_SESSION.
 *
 * Errors: SIX_ECLOSED once it has exited, SIX_EPERM, SIX_ESTATE for a `group` that it lacks.
 */
SIX_API six_status six_process_kill(six_process *process, int32_t signal, bool group);

/**
 * Hands over the pipe to the child's descriptor `fd`, as a stream that may outlast the child.
 *
 * Pipes that were never asked for close with the process. Errors: SIX_ESTATE if there is no such
 * pipe, or it was handed over before.
 */
SIX_API six_status six_process_stream(six_process *process, int32_t fd, six_stream **out);

/** Likewise hands over the channel. While it is reading, the child's messages precede "exit". */
SIX_API six_status six_process_channel(six_process *process, six_channel **out);

/**
 * Hands over this process's channel to its parent. Its own children do not inherit that.
 *
 * Errors: SIX_ENOTCONN if it has none, it was handed over before, or the parent is a cluster's
 * primary (see six_member_get).
 */
SIX_API six_status six_parent_channel(six_loop *loop, six_channel **out);

/**
 * Sends a copy of `message` and, unless `fd` is -1, a duplicate of that descriptor.
 *
 * Returns SIX_FULL when 1 MiB or more is queued: wait for "drain" before sending more.
 *
 * Errors: SIX_EINVAL (another kind of value, or text that is not UTF-8), SIX_EMSGSIZE (past 16 MiB,
 * 1,048,576 values or 64 levels), SIX_ELIMIT with 32 MiB or 256 descriptors already queued,
 * SIX_EPIPE if the other end has closed, SIX_ESTATE after six_channel_end, SIX_EBADF.
 */
SIX_API six_status six_channel_send(six_channel *channel, const six_value *message, int32_t fd);

/** Stops "message" events, which in time makes the sender wait. */
SIX_API six_status six_channel_pause(six_channel *channel);

/** Starts or restarts "message" events. */
SIX_API six_status six_channel_resume(six_channel *channel);

/** Closes the channel once its queue is sent. */
SIX_API six_status six_channel_end(six_channel *channel);

SIX_END

#endif
