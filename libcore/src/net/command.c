/* Describing what to run. */
#include "net/command.h"

#include "base/child.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static void destroy_command(sx_object *object) {
    six_command *command = (six_command *)object;
    sx_bytes_clear(&command->arguments, NULL);
    sx_bytes_clear(&command->changes, NULL);
    for (int fd = 0; fd < 3; fd++) {
        sx_close(&command->stdio[fd]);
    }
    free(command->folder);
    free(command);
}

const sx_class sx_command_class = {.name = "command", .destroy = destroy_command};

#define ENTER_COMMAND(command, valid) \
    if (!sx_is(command, &sx_command_class) || !(valid)) \
    return SIX_EINVAL

const char *sx_texts_next(const sx_bytes *texts, const char *text) {
    six_slice all = sx_bytes_slice(texts);
    text = text ? text + strlen(text) + 1 : all.data;
    return text < all.data + all.size ? text : NULL;
}

static six_status add_text(sx_bytes *texts, const char *text) {
    return sx_bytes_append(texts, NULL, text, strlen(text) + 1);
}

/* It takes the file's path rather than the file, so that a later spawn runs a newer build. */
static six_status describe_self(six_command *command) {
    char buffer[PATH_MAX];
    ssize_t size = readlink("/proc/self/exe", buffer, sizeof buffer - 1);
    if (size < 0) {
        return sx_errno();
    }
    buffer[size] = '\0';
    SX_TRY(add_text(&command->arguments, buffer));
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return sx_errno();
    }
    six_status status = SIX_OK;
    bool past_name = false;
    while (status == SIX_OK && (size = read(fd, buffer, sizeof buffer)) > 0) {
        size_t skip = past_name ? 0 : strnlen(buffer, (size_t)size) + 1;
        if (skip <= (size_t)size) {
            past_name = true;
            status = sx_bytes_append(&command->arguments, NULL, buffer + skip, (size_t)size - skip);
        }
    }
    close(fd);
    SX_TRY(status);
    /* A program that has rewritten its title may have left no terminator. */
    return command->arguments.data[command->arguments.end - 1] ? add_text(&command->arguments, "")
                                                               : SIX_OK;
}

static six_status hand_over(six_command *command, six_status status, six_command **out) {
    if (status < 0) {
        six_object_release(command);
    } else {
        *out = command;
    }
    return status;
}

six_status six_command_new(const char *program, six_command **out) {
    if (!out) {
        return SIX_EINVAL;
    }
    six_command *command = calloc(1, sizeof *command);
    if (!command) {
        return SIX_ENOMEM;
    }
    sx_object_init(&command->object, &sx_command_class, NULL);
    for (int fd = 0; fd < 3; fd++) {
        command->stdio[fd] = SIX_STDIO_INHERIT;
    }
    return hand_over(
        command, program ? add_text(&command->arguments, program) : describe_self(command), out);
}

static six_status copy_settings(six_command *copy, const six_command *command) {
    for (const char *text = sx_texts_next(&command->arguments, NULL);
         (text = sx_texts_next(&command->arguments, text));) {
        SX_TRY(add_text(&copy->arguments, text));
    }
    six_slice changes = sx_bytes_slice(&command->changes);
    SX_TRY(sx_bytes_append(&copy->changes, NULL, changes.data, changes.size));
    for (int fd = 0; fd < 3; fd++) {
        SX_TRY(six_command_set_stdio(copy, fd, command->stdio[fd]));
    }
    copy->flags = command->flags;
    return command->folder ? six_command_set_cwd(copy, command->folder) : SIX_OK;
}

six_status sx_command_copy(const six_command *command, six_command **out) {
    if (!command) {
        return six_command_new(NULL, out);
    }
    ENTER_COMMAND(command, out);
    six_command *copy;
    SX_TRY(six_command_new(sx_texts_next(&command->arguments, NULL), &copy));
    return hand_over(copy, copy_settings(copy, command), out);
}

six_status six_command_add_argument(six_command *command, const char *argument) {
    ENTER_COMMAND(command, argument);
    return add_text(&command->arguments, argument);
}

const char *sx_command_find_change(const six_command *command, const char *entry) {
    size_t length = strcspn(entry, "=");
    for (const char *change = NULL; (change = sx_texts_next(&command->changes, change));) {
        if (strcspn(change, "=") == length && memcmp(change, entry, length) == 0) {
            return change;
        }
    }
    return NULL;
}

six_status six_command_set_env(six_command *command, const char *name, const char *value) {
    ENTER_COMMAND(command, name && *name && !strchr(name, '='));
    sx_bytes *changes = &command->changes;
    if (!sx_bytes_reserve(changes, NULL, strlen(name) + (value ? strlen(value) : 0) + 2)) {
        return SIX_ENOMEM;
    }
    char *old = (char *)sx_command_find_change(command, name);
    if (old) {
        size_t size = strlen(old) + 1;
        changes->end -= size;
        memmove(old, old + size, (size_t)(changes->data + changes->end - old));
    }
    char *end = stpcpy(changes->data + changes->end, name);
    if (value) {
        end = stpcpy(stpcpy(end, "="), value);
    }
    changes->end = (size_t)(end + 1 - changes->data);
    return SIX_OK;
}

six_status six_command_set_cwd(six_command *command, const char *folder) {
    ENTER_COMMAND(command, folder);
    char *copy = strdup(folder);
    if (!copy) {
        return SIX_ENOMEM;
    }
    free(command->folder);
    command->folder = copy;
    return SIX_OK;
}

six_status six_command_set_stdio(six_command *command, int32_t fd, int32_t target) {
    ENTER_COMMAND(command, fd >= 0 && fd <= STDERR_FILENO &&
                               target >= (fd == STDERR_FILENO ? SIX_STDIO_STDOUT : SIX_STDIO_PIPE));
    if (target >= 0) {
        target = sx_duplicate_as_is(target);
        SX_TRY(target);
    }
    sx_close(&command->stdio[fd]);
    command->stdio[fd] = target;
    return SIX_OK;
}

six_status six_command_set_flags(six_command *command, uint32_t flags) {
    ENTER_COMMAND(command, flags < 2 * SIX_SPAWN_OUTLIVE);
    command->flags = flags;
    return SIX_OK;
}
