/* Files, paths and the home folder. */
#include "common/util.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>

enum { MAX_FILE = 16 << 20, CHUNK = 16 << 10 };

char *read_file(const char *path, size_t *size) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return NULL;
    }
    char *data = NULL;
    size_t used = 0;
    ssize_t got;
    do {
        data = resize(data, used + CHUNK + 1);
        got = read(fd, data + used, CHUNK);
        used += got > 0 ? (size_t)got : 0;
    } while (got > 0 && used <= MAX_FILE);
    int cause = got < 0 ? errno : EFBIG;
    close(fd);
    if (got != 0) {
        free(data);
        errno = cause;
        return NULL;
    }
    data[used] = '\0';
    if (size) {
        *size = used;
    }
    return data;
}

json *read_json(const char *path) {
    OWNED_TEXT text = read_file(path, NULL);
    return text ? json_tokener_parse(text) : NULL;
}

bool write_all(int fd, const char *data, size_t size) {
    while (size) {
        ssize_t written = write(fd, data, size);
        if (written < 0 && errno != EINTR) {
            return false;
        }
        data += written < 0 ? 0 : written;
        size -= written < 0 ? 0 : (size_t)written;
    }
    return true;
}

static void sync_folder_of(const char *path) {
    OWNED_TEXT name = absolute(path, "..");
    int fd = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

bool replace_file(const char *path, const char *text, int mode, bool durable) {
    OWNED_TEXT draft = format("%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    bool done = fchmod(fd, (mode_t)mode) == 0 && write_all(fd, text, strlen(text)) &&
                (!durable || fsync(fd) == 0) && rename(draft, path) == 0;
    int cause = errno;
    close(fd);
    if (!done) {
        unlink(draft);
    } else if (durable) {
        sync_folder_of(path);
    }
    errno = cause;
    return done;
}

bool make_folders(const char *path, int mode) {
    if (mkdir(path, (mode_t)mode) == 0 || errno == EEXIST) {
        return true;
    }
    OWNED_TEXT parent = absolute(path, "..");
    return errno == ENOENT && !same(parent, "/") && make_folders(parent, mode) &&
           (mkdir(path, (mode_t)mode) == 0 || errno == EEXIST);
}

char *absolute(const char *base, const char *path) {
    OWNED_TEXT joined = format("%s/%s", *path == '/' ? "" : base, path);
    char *result = allocate(strlen(joined) + 2);
    char *end = result;
    char *rest = joined;
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (same(part, "..")) {
            char *slash = memrchr(result, '/', (size_t)(end - result));
            end = slash ? slash : result;
        } else if (*part && !same(part, ".")) {
            end = stpcpy(stpcpy(end, "/"), part);
        }
    }
    stpcpy(end, end == result ? "/" : "");
    return result;
}

static void make_private(const char *path, mode_t forbidden) {
    struct stat info;
    if (!make_folders(path, 0700) || stat(path, &info) < 0) {
        die("cannot make %s: %s", path, strerror(errno));
    }
    if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid()) {
        die("%s is not a folder of this user; set SIXCTL_HOME to one that is", path);
    }
    if (info.st_mode & forbidden) {
        die("%s is open to other users; run chmod 700 on it", path);
    }
}

const char *home(void) {
    static char *folder;
    if (folder) {
        return folder;
    }
    const char *chosen = getenv("SIXCTL_HOME");
    const char *own = getenv("HOME");
    OWNED_TEXT here = getcwd(NULL, 0);
    if (chosen && *chosen) {
        folder = absolute(here ? here : "/", chosen);
    } else if (own && *own) {
        folder = absolute(own, ".sixctl");
    } else {
        die("neither SIXCTL_HOME nor HOME is set");
    }
    OWNED_TEXT run = format("%s/run", folder);
    make_private(folder, S_IWOTH);
    make_private(run, S_IRWXG | S_IRWXO);
    return folder;
}

char *home_path(const char *name) { return format("%s/%s", home(), name); }

int take_lock(const char *name) {
    OWNED_TEXT path = format("%s/run/%s", home(), name);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    while (fd >= 0 && flock(fd, LOCK_EX) < 0 && errno == EINTR) {
    }
    return fd;
}

const char *own_program(void) {
    static char path[PATH_MAX];
    if (!*path && readlink("/proc/self/exe", path, sizeof path - 1) < 0) {
        die("cannot read /proc/self/exe: %s", strerror(errno));
    }
    return path;
}
