/* Restarting when files change. */
#include "daemon/primary.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>

typedef struct watched {
    struct watched *next;
    six_watch *watch;
    char *path;
    /* A root is watched without what is below, so that node_modules costs no watches. */
    bool is_root, is_folder, is_pending;
} watched;

static watched *watches;
static uint64_t changed_at;

static bool is_within(const char *path, const char *start) {
    return strncmp(path, start, strlen(start)) == 0;
}

static bool is_own_log(const char *path) {
    bool found = false;
    for (const instance *each = app.instances; each && !found; each = each->next) {
        OWNED_TEXT out = output_path(each, STDOUT_FILENO);
        OWNED_TEXT error = output_path(each, STDERR_FILENO);
        OWNED_TEXT below = format("%s/", path);
        found = is_within(path, out) || is_within(path, error) || is_within(out, below) ||
                is_within(error, below);
    }
    return found;
}

/* A pattern may match at any depth, and covers all that is below what it matches. */
static bool is_ignored(const char *path) {
    const char *cwd = get_text(app.spec, "cwd");
    OWNED_TEXT own = home_path("");
    OWNED_TEXT folder = format("%s/", path);
    const char *rest = is_within(path, cwd) ? path + strlen(cwd) : strrchr(path, '/');
    for (; rest; rest = strchr(rest + 1, '/')) {
        if (rest[0] != '/') {
            continue;
        }
        if (rest[1] == '.' || fnmatch("node_modules", rest + 1, FNM_LEADING_DIR) == 0 ||
            fnmatch("__pycache__", rest + 1, FNM_LEADING_DIR) == 0) {
            return true;
        }
        EACH (item, get(app.spec, "ignore_watch")) {
            OWNED_TEXT pattern = absolute("/", text_of(item));
            if (fnmatch(pattern, rest, FNM_LEADING_DIR) == 0 ||
                fnmatch(pattern, path, FNM_LEADING_DIR) == 0) {
                return true;
            }
        }
    }
    return is_within(folder, own);
}

static bool is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static void add(const char *path, bool is_root);

CALLBACK(on_change, watched *self) {
    OWNED_TEXT path = self->is_folder && args[1].bits
                          ? format("%s/%.*s", self->path, (int)args[1].bits, (char *)args[1].data)
                          : format("%s", self->path);
    if (is_ignored(path)) {
        return;
    }
    if (self->is_root && args[0].bits == SIX_CHANGE_CREATED && is_folder(path)) {
        add(path, false);
    }
    if (!is_own_log(path)) {
        changed_at = six_now();
        app_wake();
    }
}

CALLBACK(on_ready, watched *self) {
    self->is_pending = false;
    for (const watched *each = watches; each; each = each->next) {
        if (each->is_pending) {
            return;
        }
    }
    app_note("watching %s", encode(get(app.spec, "watch")));
}

CALLBACK(on_error, watched *self) { app_note("%s", six_error_message(args[0].data)); }

CALLBACK(on_close, watched *self) {
    watched **link = &watches;
    while (*link != self) {
        link = &(*link)->next;
    }
    *link = self->next;
    six_object_release(self->watch);
    free(self->path);
    free(self);
}

static void add(const char *path, bool is_root) {
    six_watch *watch;
    if (six_fs_watch(the_loop(), path, !is_root, &watch) < 0) {
        return;
    }
    watched *self = allocate(sizeof *self);
    *self = (watched){watches, watch, format("%s", path), is_root, is_folder(path), true};
    watches = self;
    six_on(watch, "ready", on_ready, (uintptr_t)self);
    six_on(watch, "change", on_change, (uintptr_t)self);
    six_on(watch, "error", on_error, (uintptr_t)self);
    six_on(watch, "close", on_close, (uintptr_t)self);
}

static void add_root(const char *path) {
    DIR *folder = opendir(path);
    for (const struct dirent *entry = folder ? readdir(folder) : NULL; entry;
         entry = readdir(folder)) {
        OWNED_TEXT below = format("%s/%s", path, entry->d_name);
        if (entry->d_name[0] != '.' && !is_ignored(below) && is_folder(below)) {
            add(below, false);
        }
    }
    if (folder) {
        closedir(folder);
    }
    add(path, true);
}

void watch_reset(void) {
    changed_at = 0;
    for (const watched *each = watches; each; each = each->next) {
        six_object_close(each->watch);
    }
    EACH (path, get(app.spec, "watch")) {
        add_root(text_of(path));
    }
}

void watch_review(void) {
    if (!changed_at || !actions_are_idle() || !is_due(changed_at + app_time("watch_delay"))) {
        return;
    }
    changed_at = 0;
    for (const instance *each = app.instances; each; each = each->next) {
        if (!each->halted) {
            app_note("restarting %d, because a file has changed", each->id);
            actions_add_own("reload", each);
        }
    }
}
