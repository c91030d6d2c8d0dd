/* Jobs on names in the file system: describing, listing, making, renaming and removing. */
#include "ops/disk.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Each level holds a descriptor. */
enum { MAX_REMOVE_DEPTH = 256 };

static six_status stat_path(sx_request *request) {
    struct stat info;
    SX_TRY(sx_checked((request->given.numbers[0] ? stat : lstat)(request->given.name, &info)));
    return sx_disk_describe(request, &info);
}

static const sx_request_kind stat_kind = {
    .lane = SIX_LANE_FILE, .operation = "stat", .work = stat_path};

six_status six_fs_stat(six_loop *loop, const char *path, bool follow, six_callback done,
                       uintptr_t user, six_release release, six_job *out) {
    return sx_request_start(loop, &stat_kind, &(sx_arguments){.name = path, .numbers = {follow}},
                            (sx_callback){done, user, release}, out);
}

static int by_name(const void *first, const void *second) {
    const six_value *a = ((const six_value *)first)->data;
    const six_value *b = ((const six_value *)second)->data;
    return strcmp(a->data, b->data);
}

static six_status list_directory(sx_request *request) {
    DIR *directory = opendir(request->given.name);
    if (!directory) {
        return sx_errno();
    }
    request->result = sx_list(NULL, 0);
    six_status status = SIX_OK;
    const struct dirent *entry;
    while (sx_disk_next(directory, &entry, &status)) {
        six_value row[] = {sx_bytes_value(entry->d_name, strlen(entry->d_name)),
                           sx_integer(sx_disk_entry_type(directory, entry))};
        status = sx_job_cancelled(&request->job) ? SIX_ECANCELED
                                                 : sx_request_add_row(request, row, SX_COUNT(row));
    }
    closedir(directory);
    if (status == SIX_OK && request->rows.data) {
        qsort(request->rows.data, request->rows.end / sizeof(six_value), sizeof(six_value),
              by_name);
    }
    return status;
}

static const sx_request_kind list_kind = {
    .lane = SIX_LANE_FILE, .operation = "list", .work = list_directory};

six_status six_fs_readdir(six_loop *loop, const char *path, six_callback done, uintptr_t user,
                          six_release release, six_job *out) {
    return sx_request_start(loop, &list_kind, &(sx_arguments){.name = path},
                            (sx_callback){done, user, release}, out);
}

static six_status ensure_directory(const char *path, mode_t permissions) {
    six_status status = sx_checked(mkdir(path, permissions));
    struct stat info;
    return status < 0 && stat(path, &info) == 0 && S_ISDIR(info.st_mode) ? SIX_OK : status;
}

static six_status make_directory(sx_request *request) {
    char *path = (char *)request->given.name;
    mode_t permissions = (mode_t)request->given.numbers[0];
    if (!request->given.numbers[1]) {
        return sx_checked(mkdir(path, permissions));
    }
    six_status status = ensure_directory(path, permissions);
    if (status != SIX_ENOENT || !*path) {
        return status;
    }
    for (char *slash = strchr(path + 1, '/'); slash && slash[strspn(slash, "/")];
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        /* A parent must let its owner make the next level. */
        status = ensure_directory(path, permissions | S_IWUSR | S_IXUSR);
        *slash = '/';
        SX_TRY(status);
    }
    return ensure_directory(path, permissions);
}

static const sx_request_kind mkdir_kind = {
    .lane = SIX_LANE_FILE, .operation = "make the directory", .work = make_directory};

six_status six_fs_mkdir(six_loop *loop, const char *path, uint32_t permissions, bool recursive,
                        six_callback done, uintptr_t user, six_release release, six_job *out) {
    sx_arguments given = {.name = permissions <= 07777 ? path : NULL,
                          .numbers = {permissions, recursive}};
    return sx_request_start(loop, &mkdir_kind, &given, (sx_callback){done, user, release}, out);
}

static six_status rename_path(sx_request *request) {
    const char *target = request->given.inputs[0].data;
    six_status status = sx_checked(rename(request->given.name, target));
    /* The system does not say which of the two paths is at fault. */
    size_t size = strlen(target) + 80;
    char *reason = status < 0 ? sx_request_reserve(request, size) : NULL;
    if (reason) {
        (void)snprintf(reason, size, "%s (to %s)", six_status_message(status), target);
    }
    return sx_request_fail(request, status, reason);
}

static const sx_request_kind rename_kind = {
    .lane = SIX_LANE_FILE, .operation = "rename", .work = rename_path};

six_status six_fs_rename(six_loop *loop, const char *path, const char *target, six_callback done,
                         uintptr_t user, six_release release, six_job *out) {
    if (!target) {
        return SIX_EINVAL;
    }
    sx_arguments given = {.name = path, .inputs = {{target, strlen(target)}}};
    return sx_request_start(loop, &rename_kind, &given, (sx_callback){done, user, release}, out);
}

static six_status remove_entry(sx_request *request, int parent, const char *name, int depth);

/* Works through descriptors, so that a directory swapped for a link leads nowhere else. */
static six_status empty_directory(sx_request *request, int parent, const char *name, int depth) {
    if (depth > MAX_REMOVE_DEPTH) {
        return sx_request_fail(request, SIX_ELIMIT, "more than 256 levels deep");
    }
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    six_status status = directory ? SIX_OK : sx_errno();
    if (!directory) {
        sx_disk_close(&fd);
        return status;
    }
    const struct dirent *entry;
    while (sx_disk_next(directory, &entry, &status)) {
        status = sx_job_cancelled(&request->job)
                     ? SIX_ECANCELED
                     : remove_entry(request, fd, entry->d_name, depth + 1);
        /* Somebody else was quicker. */
        status = status == SIX_ENOENT ? SIX_OK : status;
    }
    closedir(directory);
    return status;
}

static six_status remove_entry(sx_request *request, int parent, const char *name, int depth) {
    six_status status = sx_checked(unlinkat(parent, name, 0));
    if (status != SIX_EISDIR) {
        return status;
    }
    status = sx_checked(unlinkat(parent, name, AT_REMOVEDIR));
    if (status == SIX_OK || !request->given.numbers[0]) {
        return status;
    }
    SX_TRY(empty_directory(request, parent, name, depth));
    return sx_checked(unlinkat(parent, name, AT_REMOVEDIR));
}

static six_status remove_path(sx_request *request) {
    char *path = (char *)request->given.name;
    size_t length = strlen(path);
    /* A slash at the end would make the system follow a link. */
    bool had_slash = length && path[length - 1] == '/';
    while (length > 1 && path[length - 1] == '/') {
        path[--length] = '\0';
    }
    const char *last = strrchr(path, '/');
    last = last ? last + 1 : path;
    if (strcmp(path, "/") == 0 || strcmp(last, ".") == 0 || strcmp(last, "..") == 0) {
        return sx_request_fail(request, SIX_EINVAL, "the path is the root, or ends in . or ..");
    }
    struct stat info;
    if (had_slash && lstat(path, &info) == 0 && !S_ISDIR(info.st_mode)) {
        return SIX_ENOTDIR;
    }
    return remove_entry(request, AT_FDCWD, path, 1);
}

static const sx_request_kind remove_kind = {
    .lane = SIX_LANE_FILE, .operation = "remove", .work = remove_path};

six_status six_fs_remove(six_loop *loop, const char *path, bool recursive, six_callback done,
                         uintptr_t user, six_release release, six_job *out) {
    return sx_request_start(loop, &remove_kind,
                            &(sx_arguments){.name = path, .numbers = {recursive}},
                            (sx_callback){done, user, release}, out);
}
