/* Blocking file calls for jobs. */
#include "ops/disk.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CANCEL_CHECK_MS = 20, TEMPORARY_NAME_TRIES = 16 };

/* Waits until `fd` is ready. With a negative one, it only pauses. */
static six_status await(const sx_job *job, int fd, short events) {
    while (!sx_job_cancelled(job)) {
        if (poll(&(struct pollfd){.fd = fd, .events = events}, 1, CANCEL_CHECK_MS) > 0 || fd < 0) {
            return SIX_OK;
        }
    }
    return SIX_ECANCELED;
}

/* Whether a blocking open would have waited, for a lease to end or for a pipe's reader. */
static bool would_wait(six_status status, const char *path) {
    struct stat info;
    return status == SIX_EINTR || status == SIX_EAGAIN ||
           (status == SIX_ENXIO && stat(path, &info) == 0 && S_ISFIFO(info.st_mode));
}

int sx_disk_open(const sx_job *job, const char *path, int flags, mode_t permissions,
                 struct stat *info) {
    int fd;
    while ((fd = open(path, flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, permissions)) < 0) {
        six_status status = sx_errno();
        SX_TRY(would_wait(status, path) ? await(job, -1, 0) : status);
    }
    six_status status = info ? sx_checked(fstat(fd, info)) : SIX_OK;
    if (info && status == SIX_OK && (flags & O_ACCMODE) == O_RDONLY) {
        /* A pipe that has had no writer yet would read as empty. */
        status = S_ISDIR(info->st_mode)    ? SIX_EISDIR
                 : S_ISFIFO(info->st_mode) ? await(job, fd, POLLIN)
                                           : SIX_OK;
    }
    if (status < 0) {
        close(fd);
        return status;
    }
    return fd;
}

ptrdiff_t sx_disk_read(const sx_job *job, int fd, char *room, size_t size, int64_t offset) {
    for (;;) {
        ssize_t count = offset < 0 ? read(fd, room, size) : pread(fd, room, size, offset);
        if (count >= 0) {
            return count;
        }
        SX_TRY(errno == EAGAIN || errno == EINTR ? await(job, fd, POLLIN) : sx_errno());
    }
}

static ptrdiff_t write_once(const sx_job *job, int fd, six_slice bytes, int64_t offset) {
    if (!job->loop) {
        /* This is the host's own thread, where SIGPIPE is not blocked. */
        return sx_write(fd, &bytes, 1);
    }
    ssize_t count =
        offset < 0 ? write(fd, bytes.data, bytes.size) : pwrite(fd, bytes.data, bytes.size, offset);
    return count < 0 ? sx_errno() : count;
}

six_status sx_disk_write(const sx_job *job, int fd, six_slice bytes, int64_t offset) {
    while (bytes.size) {
        ptrdiff_t count = write_once(job, fd, bytes, offset);
        if (count == SIX_EAGAIN || count == SIX_EINTR) {
            SX_TRY(await(job, fd, POLLOUT));
        } else if (count <= 0) {
            return count < 0 ? (six_status)count : SIX_EIO;
        } else {
            bytes = (six_slice){bytes.data + count, bytes.size - (size_t)count};
            offset += offset < 0 ? 0 : count;
        }
    }
    return SIX_OK;
}

six_status sx_disk_close(int *fd) {
    int result = *fd < 0 ? 0 : close(*fd);
    *fd = -1;
    return result < 0 && errno != EINTR ? sx_errno() : SIX_OK;
}

bool sx_disk_next(DIR *directory, const struct dirent **out, six_status *status) {
    if (*status < 0) {
        return false;
    }
    const struct dirent *entry;
    do {
        errno = 0;
        entry = readdir(directory);
    } while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
    *status = entry || !errno ? SIX_OK : sx_errno();
    *out = entry;
    return entry != NULL;
}

static int type_of(mode_t mode) {
    return S_ISREG(mode)   ? SIX_TYPE_FILE
           : S_ISDIR(mode) ? SIX_TYPE_DIRECTORY
           : S_ISLNK(mode) ? SIX_TYPE_LINK
                           : SIX_TYPE_OTHER;
}

int sx_disk_entry_type(DIR *directory, const struct dirent *entry) {
    struct stat info;
    int fd = entry->d_type == DT_UNKNOWN ? dirfd(directory) : -1;
    if (fd >= 0 && fstatat(fd, entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0) {
        return type_of(info.st_mode);
    }
    return type_of(DTTOIF(entry->d_type));
}

static six_value time_value(struct timespec time) {
    int64_t total;
    if (__builtin_mul_overflow(time.tv_sec, (int64_t)SX_SECOND, &total) ||
        __builtin_add_overflow(total, time.tv_nsec, &total)) {
        total = time.tv_sec < 0 ? INT64_MIN : INT64_MAX;
    }
    return sx_integer(total);
}

six_status sx_disk_describe(sx_request *request, const struct stat *info) {
    six_value fields[SX_STAT_FIELDS] = {[SIX_STAT_TYPE] = sx_integer(type_of(info->st_mode)),
                                        [SIX_STAT_MODE] = sx_integer(info->st_mode),
                                        [SIX_STAT_SIZE] = sx_integer(info->st_size),
                                        [SIX_STAT_ACCESSED_NS] = time_value(info->st_atim),
                                        [SIX_STAT_MODIFIED_NS] = time_value(info->st_mtim),
                                        [SIX_STAT_CHANGED_NS] = time_value(info->st_ctim),
                                        [SIX_STAT_USER] = sx_integer(info->st_uid),
                                        [SIX_STAT_GROUP] = sx_integer(info->st_gid),
                                        [SIX_STAT_LINKS] = sx_integer((int64_t)info->st_nlink),
                                        [SIX_STAT_INODE] = sx_integer((int64_t)info->st_ino),
                                        [SIX_STAT_DEVICE] = sx_integer((int64_t)info->st_dev)};
    SX_TRY(sx_request_add_row(request, fields, SX_STAT_FIELDS));
    memcpy(&request->result, request->rows.data, sizeof request->result);
    return SIX_OK;
}

/* The length of the directory part of `path`, with its slash. */
static int directory_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static six_status create_temporary(const sx_job *job, sx_output *output, mode_t permissions) {
    int fd = SIX_EEXIST;
    for (int i = 0; i < TEMPORARY_NAME_TRIES && fd == SIX_EEXIST; i++) {
        char *name;
        if (asprintf(&name, "%.*s.sixphase-%x-%llx.tmp", directory_length(output->target),
                     output->target, (unsigned)getpid(), (unsigned long long)six_now()) < 0) {
            return SIX_ENOMEM;
        }
        fd = sx_disk_open(job, name, O_WRONLY | O_CREAT | O_EXCL, permissions, NULL);
        if (fd >= 0) {
            output->fd = fd;
            output->temporary = name;
        } else {
            free(name);
        }
    }
    return fd < 0 ? fd : SIX_OK;
}

static six_status open_replacement(const sx_job *job, sx_output *output, const char *path,
                                   mode_t permissions) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && (errno != ENOENT || !*path)) {
        return sx_errno();
    }
    if (exists && !S_ISREG(old.st_mode)) {
        return S_ISDIR(old.st_mode) ? SIX_EISDIR : SIX_ENOTSUP;
    }
    output->target = exists ? realpath(path, NULL) : strdup(path);
    if (!output->target) {
        return sx_errno();
    }
    SX_TRY(create_temporary(job, output, exists ? 0600 : permissions));
    if (!exists) {
        return SIX_OK;
    }
    /* Only root can give a file away. Under another owner it must not gain set-id bits. */
    bool same_owner = fchown(output->fd, old.st_uid, old.st_gid) == 0;
    return sx_checked(fchmod(output->fd, old.st_mode & (same_owner ? 07777 : 0777)));
}

six_status sx_output_open(const sx_job *job, sx_output *output, const char *path, int how,
                          mode_t permissions) {
    if (how == SIX_WRITE_ATOMIC) {
        return open_replacement(job, output, path, permissions);
    }
    int flags = how == SIX_WRITE_APPEND ? O_APPEND : how == SIX_WRITE_EXCLUSIVE ? O_EXCL : O_TRUNC;
    int fd = sx_disk_open(job, path, O_WRONLY | O_CREAT | flags, permissions, NULL);
    SX_TRY(fd);
    output->fd = fd;
    return SIX_OK;
}

static six_status replace(const sx_job *job, sx_output *output) {
    SX_TRY(sx_checked(fsync(output->fd)));
    SX_TRY(sx_disk_close(&output->fd));
    SX_TRY(sx_job_cancelled(job) ? SIX_ECANCELED
                                 : sx_checked(rename(output->temporary, output->target)));
    /* The rename stands even where the directory cannot be read or synced. */
    output->target[directory_length(output->target)] = '\0';
    int directory = open(*output->target ? output->target : ".", O_RDONLY | O_CLOEXEC);
    if (directory >= 0) {
        fsync(directory);
        close(directory);
    }
    return SIX_OK;
}

six_status sx_output_close(const sx_job *job, sx_output *output, six_status status) {
    if (output->temporary && (status < 0 || (status = replace(job, output)) < 0)) {
        unlink(output->temporary);
    }
    six_status closed = sx_disk_close(&output->fd);
    free(output->temporary);
    free(output->target);
    *output = SX_NO_OUTPUT;
    return status < 0 ? status : closed;
}
