/* Writing a worker's output to its log file, in whole lines, and rotating that file.
 *
 * The file is opened for each batch. So any number of workers and apps can share one, and it can be
 * moved, emptied or removed at any time. */
#include "daemon/primary.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

enum { LONGEST_LINE = 1 << 20, OWN_LOG_SIZE = 10 << 20 };

struct output {
    six_stream *stream;
    lines pending;
    char *path;
    bool ended, failing;
};

char *output_path(const instance *owner, int fd) {
    const char *path = get_text(app.spec, fd == STDOUT_FILENO ? "out_file" : "error_file");
    if (get_flag(app.spec, "merge_logs") || strncmp(path, "/dev/", 5) == 0) {
        return format("%s", path);
    }
    const char *dot = strrchr(basename(path), '.');
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    return format("%.*s-%d%s", stem, path, owner->id, path + stem);
}

static int open_log(const char *path) {
    int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    int fd = open(path, flags, 0640);
    if (fd < 0 && errno == ENOENT) {
        OWNED_TEXT folder = absolute(path, "..");
        fd = make_folders(folder, 0750) ? open(path, flags, 0640) : -1;
    }
    return fd;
}

/* Of several writers that find the file full, the lock lets only the first move it. */
static void rotate(const char *path, int fd, const struct stat *opened, int64_t keep) {
    struct stat named;
    if (flock(fd, LOCK_EX | LOCK_NB) < 0 || stat(path, &named) < 0 ||
        named.st_ino != opened->st_ino) {
        return;
    }
    for (int64_t number = keep; number > 0; number--) {
        OWNED_TEXT from = number > 1 ? format("%s.%" PRId64, path, number - 1) : format("%s", path);
        OWNED_TEXT to = format("%s.%" PRId64, path, number);
        (void)rename(from, to);
    }
}

/* A disk that fills up takes the start of a line, which the next line would then continue. */
static void take_back(int fd, off_t start) {
    struct stat info;
    off_t end = lseek(fd, 0, SEEK_CUR);
    if (fstat(fd, &info) == 0 && info.st_size == end && end > start) {
        (void)!ftruncate(fd, start);
    }
}

static bool append_to(const char *path, const char *data, size_t size) {
    int64_t limit = get_number(app.spec, "log_max_size");
    struct stat info;
    int fd = open_log(path);
    if (fd >= 0 && limit && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_size &&
        info.st_size + (int64_t)size > limit) {
        rotate(path, fd, &info, get_number(app.spec, "log_retain"));
        close(fd);
        fd = open_log(path);
    }
    off_t start = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    bool written = fd >= 0 && write_all(fd, data, size);
    int cause = errno;
    if (!written && start >= 0) {
        take_back(fd, start);
    }
    if (fd >= 0) {
        close(fd);
    }
    errno = cause;
    return written;
}

static char *add_times(const char *data, size_t *size) {
    char stamp[32];
    struct tm local;
    size_t width =
        strftime(stamp, sizeof stamp, "%FT%T: ", localtime_r(&(time_t){time(NULL)}, &local));
    size_t count = 1;
    for (size_t i = 0; i < *size; i++) {
        count += data[i] == '\n';
    }
    char *stamped = allocate(*size + count * width);
    char *end = stamped;
    for (size_t i = 0; i < *size; i++) {
        if (i == 0 || data[i - 1] == '\n') {
            end = mempcpy(end, stamp, width);
        }
        *end++ = data[i];
    }
    *size = (size_t)(end - stamped);
    return stamped;
}

static void on_lines(void *user, const char *data, size_t size) {
    output *self = user;
    OWNED_TEXT stamped = get_flag(app.spec, "time") ? add_times(data, &size) : NULL;
    bool written = append_to(self->path, stamped ? stamped : data, size);
    if (!written && !self->failing) {
        app_note("cannot write %s, so output is dropped: %s", self->path, strerror(errno));
    }
    self->failing = !written;
}

CALLBACK(on_data, output *self) {
    lines_feed(&self->pending, args[0].data, args[0].bits, LONGEST_LINE, on_lines, self);
}

CALLBACK(on_end, output *self) {
    self->ended = true;
    app_wake();
}

output *output_new(six_stream *stream, const instance *owner, int fd) {
    output *self = allocate(sizeof *self);
    *self = (output){.stream = stream, .path = output_path(owner, fd), .ended = !stream};
    on_lines(self, "", 0);
    six_on(stream, "data", on_data, (uintptr_t)self);
    six_on(stream, "end", on_end, (uintptr_t)self);
    six_on(stream, "error", on_end, (uintptr_t)self);
    return self;
}

bool output_has_ended(const output *self) { return self->ended; }

void output_close(output *self) {
    if (self->pending.size) {
        lines_feed(&self->pending, "\n", 1, LONGEST_LINE, on_lines, self);
    }
    six_emitter_remove_all(self->stream, NULL);
    six_object_close(self->stream);
    six_object_release(self->stream);
    free(self->path);
    free(self);
}

void output_tend_own_log(void) {
    struct stat info;
    if (fstat(STDERR_FILENO, &info) == 0 && info.st_size > OWN_LOG_SIZE) {
        OWNED_TEXT path = home_path("sixctl.log");
        rotate(path, STDERR_FILENO, &info, 1);
        int fd = open_log(path);
        if (fd >= 0) {
            dup2(fd, STDERR_FILENO);
            close(fd);
        }
    }
}
