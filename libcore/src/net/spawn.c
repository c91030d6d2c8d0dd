/* Starting a process. posix_spawn, unlike libuv's, leaves the host's SIGCHLD handler alone. */
#include "base/child.h"
#include "net/channel.h"
#include "net/command.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHANNEL_PREFIX SX_CHANNEL_VARIABLE "="

typedef struct {
    const six_command *command;
    /* The child's ends of its pipes and its channel. */
    int ends[SX_ENDS];
    int folder;
    /* Arrays of pointers to texts that live elsewhere. */
    sx_bytes arguments;
    sx_bytes environment;
    const char *search_path;
    char channel[sizeof CHANNEL_PREFIX + SX_CHANNEL_VALUE_SIZE];
    char program[PATH_MAX];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
} plan;

static six_status from_result(int result) {
    return result ? six_status_from_errno(result) : SIX_OK;
}

static six_status add_pointer(sx_bytes *array, const char *text) {
    return sx_bytes_append(array, NULL, (const void *)&text, sizeof text);
}

static six_status add_variable(plan *self, const char *entry) {
    if (strncmp(entry, "PATH=", 5) == 0) {
        self->search_path = entry + 5;
    }
    /* A runtime may have copied the variable of this process's own channel before it was unset. */
    bool stale = strncmp(entry, CHANNEL_PREFIX, sizeof CHANNEL_PREFIX - 1) == 0;
    return stale ? SIX_OK : add_pointer(&self->environment, entry);
}

static six_status list_texts(plan *self) {
    const six_command *command = self->command;
    for (const char *text = NULL; (text = sx_texts_next(&command->arguments, text));) {
        SX_TRY(add_pointer(&self->arguments, text));
    }
    SX_TRY(add_pointer(&self->arguments, NULL));
    for (char **entry = command->flags & SIX_SPAWN_EMPTY_ENV ? NULL : environ; entry && *entry;
         entry++) {
        SX_TRY(sx_command_find_change(command, *entry) ? SIX_OK : add_variable(self, *entry));
    }
    for (const char *change = NULL; (change = sx_texts_next(&command->changes, change));) {
        SX_TRY(strchr(change, '=') ? add_variable(self, change) : SIX_OK);
    }
    SX_TRY(*self->channel ? add_pointer(&self->environment, self->channel) : SIX_OK);
    return add_pointer(&self->environment, NULL);
}

/* posix_spawnp would search the parent's PATH. */
static six_status find_program(plan *self) {
    const char *name = sx_texts_next(&self->command->arguments, NULL);
    int base = self->folder < 0 ? AT_FDCWD : self->folder;
    if (strchr(name, '/')) {
        if (snprintf(self->program, PATH_MAX, "%s", name) >= PATH_MAX) {
            return SIX_ENAMETOOLONG;
        }
        /* Under an emulator, posix_spawn cannot tell that the program did not start. */
        return faccessat(base, name, X_OK, AT_EACCESS) < 0 ? sx_errno() : SIX_OK;
    }
    six_status status = SIX_ENOENT;
    for (const char *rest = self->search_path;; rest++) {
        int length = (int)strcspn(rest, ":");
        struct stat info;
        if (snprintf(self->program, PATH_MAX, "%.*s%s/%s", length, rest, length ? "" : ".", name) <
                PATH_MAX &&
            fstatat(base, self->program, &info, 0) == 0 && S_ISREG(info.st_mode)) {
            if (faccessat(base, self->program, X_OK, AT_EACCESS) == 0) {
                return SIX_OK;
            }
            status = SIX_EACCES;
        }
        rest += length;
        if (!*rest) {
            return status;
        }
    }
}

static six_status lead_stdio(plan *self, int fd, int *parent_end) {
    int target = self->command->stdio[fd];
    if (target == SIX_STDIO_INHERIT) {
        return SIX_OK;
    }
    if (target == SIX_STDIO_NULL) {
        return from_result(
            posix_spawn_file_actions_addopen(&self->actions, fd, "/dev/null", O_RDWR, 0));
    }
    if (target == SIX_STDIO_STDOUT) {
        target = STDOUT_FILENO;
    } else if (target == SIX_STDIO_PIPE) {
        int ends[2];
        SX_TRY(sx_pair(0, ends));
        target = self->ends[fd] = ends[fd != STDIN_FILENO];
        *parent_end = ends[fd == STDIN_FILENO];
        sx_set_nonblocking(*parent_end);
    }
    return from_result(posix_spawn_file_actions_adddup2(&self->actions, target, fd));
}

/* The child's end keeps its number, so it displaces nothing that the child inherits. Duplicating a
 * descriptor onto itself clears close-on-exec, in the child alone. */
static six_status add_channel(plan *self, int32_t worker, int *parent_end) {
    int ends[2];
    SX_TRY(sx_pair(SOCK_STREAM, ends));
    *parent_end = ends[0];
    self->ends[SX_END_CHANNEL] = ends[1];
    sx_parent_describe(stpcpy(self->channel, CHANNEL_PREFIX), ends[1], worker);
    return from_result(posix_spawn_file_actions_adddup2(&self->actions, ends[1], ends[1]));
}

/* Opening it here tells a missing folder from a missing program. */
static six_status enter_folder(plan *self) {
    self->folder = open(self->command->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (self->folder < 0) {
        return errno == ENOENT ? SIX_ENOTDIR : sx_errno();
    }
    return from_result(posix_spawn_file_actions_addfchdir_np(&self->actions, self->folder));
}

static pid_t carry_out(plan *self, int32_t worker, int ends[SX_ENDS]) {
    const six_command *command = self->command;
    SX_TRY(command->folder ? enter_folder(self) : SIX_OK);
    for (int fd = 0; fd < 3; fd++) {
        SX_TRY(lead_stdio(self, fd, &ends[fd]));
    }
    if (command->flags & SIX_SPAWN_CHANNEL) {
        SX_TRY(add_channel(self, worker, &ends[SX_END_CHANNEL]));
    }
    SX_TRY(list_texts(self));
    SX_TRY(find_program(self));
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&self->attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&self->attributes, &signals);
    posix_spawnattr_setflags(&self->attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                 (command->flags & SIX_SPAWN_SESSION ? POSIX_SPAWN_SETSID : 0));
    pid_t pid;
    SX_TRY(from_result(posix_spawn(&pid, self->program, &self->actions, &self->attributes,
                                   (char **)(void *)self->arguments.data,
                                   (char **)(void *)self->environment.data)));
    return pid;
}

pid_t sx_command_spawn(const six_command *command, int32_t worker, int ends[SX_ENDS]) {
    plan self = {.command = command, .folder = -1, .search_path = "/usr/local/bin:/usr/bin:/bin"};
    for (int i = 0; i < SX_ENDS; i++) {
        ends[i] = self.ends[i] = -1;
    }
    posix_spawn_file_actions_init(&self.actions);
    posix_spawnattr_init(&self.attributes);
    pid_t pid = carry_out(&self, worker, ends);
    posix_spawn_file_actions_destroy(&self.actions);
    posix_spawnattr_destroy(&self.attributes);
    sx_bytes_clear(&self.arguments, NULL);
    sx_bytes_clear(&self.environment, NULL);
    sx_close(&self.folder);
    for (int i = 0; i < SX_ENDS; i++) {
        sx_close(&self.ends[i]);
        if (pid < 0) {
            sx_close(&ends[i]);
        }
    }
    return pid;
}
