/* Watching files and trees. The loop only polls: notices are read, and trees walked, on the pool.
 */
#include "base/files.h"
#include "loop/io.h"
#include "ops/disk.h"

#include <stdio.h>
#include <stdlib.h>

enum { WATCH_READY = SX_EVENT_FIRST, WATCH_CHANGE };

typedef struct {
    int number;
    /* Relative to the root, with a slash at the end unless it is empty. */
    char *prefix;
} directory;

struct six_watch {
    sx_handle handle;
    sx_io io;
    sx_job job;
    /* Closing a notifier takes the kernel milliseconds, so that is a job too. */
    sx_job closer;
    bool recursive;
    bool ready;
    /* While the job is busy, the rest belongs to it. */
    int notifier;
    char *root;
    /* For a watch on a file: its name in the root. */
    const char *only;
    int root_number;
    bool root_gone;
    /* The watched directories, by number. */
    sx_bytes directories;
    /* For each change: its kind as one byte, and its name with a terminator. */
    sx_bytes changes;
    char path[];
};

static size_t count_directories(const six_watch *watch) {
    return watch->directories.end / sizeof(directory);
}

static directory *directory_at(const six_watch *watch, size_t index) {
    return (directory *)(void *)watch->directories.data + index;
}

/* Returns where `number` is, or would go. */
static size_t locate(const six_watch *watch, int number) {
    size_t low = 0;
    for (size_t high = count_directories(watch); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (directory_at(watch, middle)->number < number) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static directory *find(const six_watch *watch, int number) {
    size_t index = locate(watch, number);
    bool found = index < count_directories(watch) && directory_at(watch, index)->number == number;
    return found ? directory_at(watch, index) : NULL;
}

static void forget(six_watch *watch, directory *entry) {
    free(entry->prefix);
    watch->directories.end -= sizeof *entry;
    memmove(entry, entry + 1,
            (size_t)(watch->directories.data + watch->directories.end - (char *)entry));
}

static six_status remember(six_watch *watch, int number, const char *prefix) {
    char *copy = strdup(prefix);
    if (!copy || !sx_bytes_reserve(&watch->directories, NULL, sizeof(directory))) {
        free(copy);
        return SIX_ENOMEM;
    }
    directory *known = find(watch, number);
    if (known) {
        forget(watch, known);
    }
    size_t index = locate(watch, number);
    directory *entry = directory_at(watch, index);
    memmove(entry + 1, entry, (count_directories(watch) - index) * sizeof *entry);
    *entry = (directory){number, copy};
    watch->directories.end += sizeof *entry;
    return SIX_OK;
}

static char *join(const char *first, const char *second, const char *third) {
    char *text;
    return asprintf(&text, "%s%s%s", first, second, third) < 0 ? NULL : text;
}

static six_status report(six_watch *watch, char kind, const char *prefix, const char *name) {
    SX_TRY(sx_bytes_append(&watch->changes, NULL, &kind, 1));
    SX_TRY(sx_bytes_append(&watch->changes, NULL, prefix, strlen(prefix)));
    return sx_bytes_append(&watch->changes, NULL, name, strlen(name) + 1);
}

static six_status add_tree(six_watch *watch, const char *prefix, bool is_new);

static six_status add_below(six_watch *watch, const char *prefix, const char *name, bool is_new) {
    char *below = join(prefix, name, "/");
    six_status status = below ? add_tree(watch, below, is_new) : SIX_ENOMEM;
    free(below);
    /* It has gone again, or is not ours to see. */
    return status == SIX_ENOENT || status == SIX_ENOTDIR || status == SIX_EACCES ? SIX_OK : status;
}

/* What a new directory holds was made before it could be watched, so it is reported from here. */
static six_status add_entries(six_watch *watch, const char *path, const char *prefix, bool is_new) {
    DIR *listing = opendir(path);
    if (!listing) {
        return sx_errno();
    }
    six_status status = SIX_OK;
    const struct dirent *entry;
    while (sx_disk_next(listing, &entry, &status)) {
        status = is_new ? report(watch, SIX_CHANGE_CREATED, prefix, entry->d_name) : SIX_OK;
        if (status == SIX_OK && sx_disk_entry_type(listing, entry) == SIX_TYPE_DIRECTORY) {
            status = add_below(watch, prefix, entry->d_name, is_new);
        }
    }
    closedir(listing);
    return status;
}

static six_status add_tree(six_watch *watch, const char *prefix, bool is_new) {
    if (sx_job_cancelled(&watch->job)) {
        return SIX_ECANCELED;
    }
    char *path = join(watch->root, "/", prefix);
    if (!path) {
        return SIX_ENOMEM;
    }
    if (*prefix) {
        /* With its slash, a link would be followed. */
        path[strlen(path) - 1] = '\0';
    }
    int number = sx_notifier_add(watch->notifier, path, !*prefix);
    six_status status = number < 0 ? number : remember(watch, number, prefix);
    watch->root_number = *prefix ? watch->root_number : number;
    if (status == SIX_OK && watch->recursive) {
        status = add_entries(watch, path, prefix, is_new);
    }
    free(path);
    return status;
}

static six_status drop_tree(six_watch *watch, const char *prefix, const char *name) {
    char *below = join(prefix, name, "/");
    if (!below) {
        return SIX_ENOMEM;
    }
    for (size_t i = count_directories(watch); i-- > 0;) {
        directory *entry = directory_at(watch, i);
        if (strncmp(entry->prefix, below, strlen(below)) == 0) {
            sx_notifier_remove(watch->notifier, entry->number);
            forget(watch, entry);
        }
    }
    free(below);
    return SIX_OK;
}

static six_status take_notice(void *context, const sx_notice *notice) {
    six_watch *watch = context;
    if (notice->kind == SX_NOTICE_OVERFLOW) {
        SX_TRY(report(watch, SIX_CHANGE_OVERFLOW, "", ""));
        return add_tree(watch, "", false);
    }
    directory *entry = find(watch, notice->watch);
    bool is_root = notice->watch == watch->root_number;
    if (!entry || watch->root_gone) {
        return SIX_OK;
    }
    if (notice->kind == SX_NOTICE_SELF_GONE || (notice->kind == SX_NOTICE_SELF_MOVED && is_root)) {
        forget(watch, entry);
        watch->root_gone = is_root;
        return is_root && !watch->only ? report(watch, SIX_CHANGE_REMOVED, "", "") : SIX_OK;
    }
    /* A directory below the root is reported by its parent. */
    if ((!*notice->name && !is_root) || (watch->only && strcmp(notice->name, watch->only) != 0)) {
        return SIX_OK;
    }
    const char *prefix = entry->prefix;
    bool is_tree = notice->is_directory && watch->recursive;
    if (notice->kind == SX_NOTICE_MODIFIED) {
        return report(watch, SIX_CHANGE_MODIFIED, prefix, notice->name);
    }
    if (notice->kind == SX_NOTICE_CREATED) {
        SX_TRY(report(watch, SIX_CHANGE_CREATED, prefix, notice->name));
        return is_tree ? add_below(watch, prefix, notice->name, true) : SIX_OK;
    }
    SX_TRY(report(watch, SIX_CHANGE_REMOVED, prefix, notice->name));
    return is_tree && notice->kind == SX_NOTICE_MOVED_AWAY ? drop_tree(watch, prefix, notice->name)
                                                           : SIX_OK;
}

static six_status work(sx_job *job) {
    six_watch *watch = SX_CONTAINER(job, six_watch, job);
    if (watch->root) {
        return sx_notifier_read(watch->notifier, take_notice, watch);
    }
    struct stat info;
    if (!(watch->root = realpath(watch->path, NULL)) || stat(watch->root, &info) < 0) {
        return sx_errno();
    }
    if (!S_ISDIR(info.st_mode)) {
        /* An editor replaces a file rather than writing to it, which only its directory sees. */
        char *slash = strrchr(watch->root, '/');
        *slash = '\0';
        watch->only = slash + 1;
        watch->recursive = false;
    }
    return add_tree(watch, "", false);
}

static void fail(six_watch *watch, six_status status) {
    const char *reason =
        status == SIX_ENOSPC ? "too many directories; raise fs.inotify.max_user_watches" : NULL;
    sx_handle_fail(&watch->handle, six_error_new(status, "watch", watch->path, reason));
}

static void emit_changes(six_watch *watch) {
    sx_bytes *changes = &watch->changes;
    while (sx_bytes_size(changes) && sx_is_open(watch)) {
        const char *change = changes->data + changes->start;
        six_value args[] = {sx_integer(*change), sx_bytes_value(change + 1, strlen(change + 1))};
        sx_handle_emit(&watch->handle, WATCH_CHANGE, args, SX_COUNT(args));
        sx_bytes_consume(changes, NULL, args[1].bits + 2);
    }
}

static six_status close_notifier(sx_job *job) {
    return sx_disk_close(&SX_CONTAINER(job, six_watch, closer)->notifier);
}

static void notifier_closed(sx_job *job) {
    sx_handle_unhold(&SX_CONTAINER(job, six_watch, closer)->handle);
}

static void close_if_stopped(six_watch *watch) {
    if (!sx_is_open(watch) && !sx_job_busy(&watch->job) && !sx_job_busy(&watch->closer)) {
        sx_job_start_for(&watch->handle, &watch->closer);
    }
}

static void finish(sx_job *job) {
    six_watch *watch = SX_CONTAINER(job, six_watch, job);
    six_status status = job->status;
    if (status == SIX_OK && !watch->ready && sx_is_open(watch)) {
        watch->ready = true;
        sx_handle_emit(&watch->handle, WATCH_READY, NULL, 0);
    }
    if (status == SIX_OK) {
        emit_changes(watch);
    }
    if (status == SIX_OK && sx_is_open(watch)) {
        status = sx_io_want(sx_loop_of(watch), &watch->io, SIX_READABLE);
    }
    if (status < 0) {
        fail(watch, status);
    } else if (watch->root_gone) {
        sx_handle_close(&watch->handle);
    }
    close_if_stopped(watch);
    sx_handle_unhold(&watch->handle);
}

static void on_readable(sx_task *task) {
    six_watch *watch = SX_CONTAINER(task, six_watch, io.task);
    if (sx_io_take(&watch->io)) {
        sx_io_want(sx_loop_of(watch), &watch->io, 0);
        sx_job_start_for(&watch->handle, &watch->job);
    }
}

static void stop_watch(sx_object *object) {
    six_watch *watch = (six_watch *)object;
    sx_io_detach(&watch->io);
    sx_job_cancel(&watch->job);
    close_if_stopped(watch);
}

static void watch_closed(sx_object *object) {
    six_watch *watch = (six_watch *)object;
    /* A loop that is closing starts no more jobs. */
    sx_disk_close(&watch->notifier);
    for (size_t i = 0; i < count_directories(watch); i++) {
        free(directory_at(watch, i)->prefix);
    }
    sx_bytes_clear(&watch->directories, NULL);
    sx_bytes_clear(&watch->changes, NULL);
    free(watch->root);
}

static const sx_class watch_class = {SX_HANDLE_CLASS, .name = "watch",
                                     .events = (const char *const[]){"ready", "change", NULL},
                                     .stop = stop_watch, .closed = watch_closed};

six_status six_fs_watch(six_loop *loop, const char *path, bool recursive, six_watch **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!path || !out) {
        return SIX_EINVAL;
    }
    int fd = sx_notifier_new();
    SX_TRY(fd);
    size_t size = strlen(path) + 1;
    six_watch *watch = sx_handle_new(loop, &watch_class, sizeof *watch + size);
    if (!watch) {
        sx_disk_close(&fd);
        return SIX_ENOMEM;
    }
    memcpy(watch->path, path, size);
    watch->recursive = recursive;
    watch->notifier = fd;
    sx_io_init(&watch->io, fd, on_readable);
    sx_job_init(&watch->closer, SIX_LANE_FILE, close_notifier, notifier_closed);
    sx_job_init(&watch->job, SIX_LANE_FILE, work, finish);
    sx_handle_set_active(&watch->handle, true);
    sx_job_start_for(&watch->handle, &watch->job);
    six_object_retain(watch);
    *out = watch;
    return SIX_OK;
}
