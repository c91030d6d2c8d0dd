/* Reading and following log files, across their rotation. */
#include "cli/cli.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { CHUNK = 1 << 16, LONGEST_LINE = 1 << 20, MOST_ROTATED = 1000, POLL_MS = 50 };

struct follower {
    follower *next;
    char *path, *label;
    bool is_error;
    int fd;
    off_t offset;
    lines pending;
    line_printer print;
};

static int open_regular(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

/* Returns where the last `count` lines begin. */
static off_t find_tail(int fd, long count) {
    char chunk[CHUNK];
    off_t end = lseek(fd, 0, SEEK_END);
    if (count == 0) {
        return end;
    }
    for (end--; end > 0;) {
        off_t start = end > CHUNK ? end - CHUNK : 0;
        for (ssize_t at = pread(fd, chunk, (size_t)(end - start), start); at > 0; at--) {
            if (chunk[at - 1] == '\n' && --count == 0) {
                return start + at;
            }
        }
        end = start;
    }
    return 0;
}

static void on_lines(void *user, const char *data, size_t size) {
    const follower *self = user;
    while (size) {
        const char *end = memchr(data, '\n', size);
        size_t length = end ? (size_t)(end - data) : size;
        self->print(self->label, self->is_error, data, length);
        data += length + (end != NULL);
        size -= length + (end != NULL);
    }
}

static void read_on(follower *self) {
    char chunk[CHUNK];
    for (ssize_t got; (got = pread(self->fd, chunk, sizeof chunk, self->offset)) > 0;) {
        self->offset += got;
        lines_feed(&self->pending, chunk, (size_t)got, LONGEST_LINE, on_lines, self);
    }
}

/* Opens the file that came after the one with this inode, which rotation has given a number. */
static int open_next(const char *path, ino_t inode) {
    struct stat info;
    int number = 1;
    for (;; number++) {
        OWNED_TEXT rotated = format("%s.%d", path, number);
        if (number > MOST_ROTATED || stat(rotated, &info) < 0) {
            return open_regular(path);
        }
        if (info.st_ino == inode) {
            break;
        }
    }
    OWNED_TEXT next = number > 1 ? format("%s.%d", path, number - 1) : format("%s", path);
    return open_regular(next);
}

static void catch_up(follower *self) {
    self->fd = self->fd < 0 ? open_regular(self->path) : self->fd;
    struct stat opened;
    struct stat named;
    while (self->fd >= 0 && fstat(self->fd, &opened) == 0) {
        bool moved = stat(self->path, &named) == 0 && named.st_ino != opened.st_ino;
        self->offset = opened.st_size < self->offset ? 0 : self->offset;
        read_on(self);
        if (!moved) {
            return;
        }
        close(self->fd);
        self->fd = open_next(self->path, opened.st_ino);
        self->offset = 0;
    }
}

static void add(follower **list, const char *path, const char *label, bool is_error, long count,
                line_printer print) {
    for (; *list; list = &(*list)->next) {
        if (same((*list)->path, path)) {
            return;
        }
    }
    follower *self = *list = allocate(sizeof *self);
    *self = (follower){.path = format("%s", path),
                       .label = format("%s", label),
                       .is_error = is_error,
                       .fd = open_regular(path),
                       .print = print};
    self->offset = self->fd < 0 ? 0 : find_tail(self->fd, count);
    catch_up(self);
}

void follow_rows(follower **list, const json *rows, const char *only, long count,
                 line_printer print) {
    EACH (row, rows) {
        /* A file that instances share belongs to no one id. */
        bool shared = get_flag(get(row, "spec"), "merge_logs") &&
                      get_number(get(row, "spec"), "instances") > 1;
        OWNED_TEXT label = format("%s|%s", shared ? "*" : get_text(row, "id"), app_name(row));
        for (int is_error = 0; is_error < 2; is_error++) {
            const char *key = is_error ? "error" : "out";
            if (!only || same(only, key)) {
                add(list, get_text(row, key), label, is_error, count, print);
            }
        }
    }
}

void follow_file(follower **list, const char *path, bool is_error, line_printer print) {
    add(list, path, "sixctl", is_error, 0, print);
}

void follow_more(follower *list) {
    for (; list; list = list->next) {
        catch_up(list);
    }
}

void follow_end(follower **list) {
    while (*list) {
        follower *self = *list;
        *list = self->next;
        lines_finish(&self->pending, on_lines, self);
        if (self->fd >= 0) {
            close(self->fd);
        }
        free(self->path);
        free(self->label);
        free(self);
    }
}

void print_raw(const char *label, bool is_error, const char *line, size_t size) {
    (void)label;
    FILE *stream = is_error ? stderr : stdout;
    (void)fwrite(line, 1, size, stream);
    (void)fputc('\n', stream);
}

static bool colour;

static void print_labelled(const char *label, bool is_error, const char *line, size_t size) {
    if (colour) {
        printf("\033[3%dm%s |\033[0m ", is_error ? 1 : 2, label);
    } else {
        printf("%s | ", label);
    }
    print_raw(label, false, line, size);
}

int command_logs(const invocation *call) {
    const json *options = call->options;
    const char *count = get(options, "lines") ? get_text(options, "lines") : "15";
    if (!is_digits(count)) {
        die("--lines: expected a whole number, not \"%s\"", count);
    }
    bool out = get(options, "out");
    const char *only = out == (get(options, "err") != NULL) ? NULL : out ? "out" : "error";
    line_printer print = get(options, "raw") ? print_raw : print_labelled;
    colour = has_colour();
    follower *list = NULL;
    /* Each round takes in the instances that have been added. It never starts a daemon again. */
    for (bool first = true; first || !get(options, "nostream"); first = false) {
        if (first || daemon_is_running()) {
            OWNED_JSON apps = apps_fetch(true);
            OWNED_JSON chosen =
                first ? apps_select(apps, call->words) : apps_matching(apps, call->words, NULL);
            OWNED_JSON rows = rows_of(chosen);
            follow_rows(&list, rows, only, strtol(count, NULL, 10), print);
        }
        for (int i = 0; i < 1000 / POLL_MS && !get(options, "nostream"); i++) {
            follow_more(list);
            if (fflush(stdout) != 0) {
                die("cannot write its output: %s", strerror(errno));
            }
            nap(POLL_MS);
        }
    }
    follow_end(&list);
    return 0;
}

static void empty(const char *path) {
    struct stat info;
    if (stat(path, &info) < 0 || !S_ISREG(info.st_mode)) {
        return;
    }
    if (truncate(path, 0) < 0) {
        die("cannot empty %s: %s", path, strerror(errno));
    }
    for (int number = 1; number <= MOST_ROTATED; number++) {
        OWNED_TEXT rotated = format("%s.%d", path, number);
        if (unlink(rotated) < 0) {
            break;
        }
    }
}

int command_flush(const invocation *call) {
    OWNED_JSON apps = apps_fetch(true);
    OWNED_JSON chosen = apps_select(apps, call->words);
    OWNED_JSON rows = rows_of(chosen);
    EACH (row, rows) {
        empty(get_text(row, "out"));
        empty(get_text(row, "error"));
    }
    return 0;
}
