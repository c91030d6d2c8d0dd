/* Blocking file calls for jobs. A wait for a pipe or a device ends when the job is cancelled. */
#pragma once

#include "pool/request.h"

#include <dirent.h>
#include <sixphase/fs.h>
#include <sys/stat.h>

static inline six_status sx_checked(int result) { return result < 0 ? sx_errno() : SIX_OK; }

/* Returns a descriptor or a status. `info` may be null, unless the file is only to be read. */
int sx_disk_open(const sx_job *job, const char *path, int flags, mode_t permissions,
                 struct stat *info);

/* One read, at `offset` unless that is negative. Returns the count or a status. */
ptrdiff_t sx_disk_read(const sx_job *job, int fd, char *room, size_t size, int64_t offset);

/* Writes all of `bytes`, at `offset` unless that is negative. */
six_status sx_disk_write(const sx_job *job, int fd, six_slice bytes, int64_t offset);

/* Closes `*fd`, unless it is negative, and sets it to -1. */
six_status sx_disk_close(int *fd);

/* Gives the next entry but "." and "..". Returns false at the end, and once `status` is a failure,
 * which it sets to its own. */
bool sx_disk_next(DIR *directory, const struct dirent **out, six_status *status);
int sx_disk_entry_type(DIR *directory, const struct dirent *entry);

enum { SX_STAT_FIELDS = SIX_STAT_DEVICE + 1 };

/* Makes `info` the result of a request. */
six_status sx_disk_describe(sx_request *request, const struct stat *info);

/* A file being written in one of the SIX_WRITE ways. It starts as SX_NO_OUTPUT. */
typedef struct {
    int fd;
    /* For an atomic write: the file that is written, and the one that it will replace. */
    char *temporary;
    char *target;
} sx_output;

#define SX_NO_OUTPUT ((sx_output){.fd = -1})

static inline bool sx_is_way_to_write(int32_t how) {
    return how >= SIX_WRITE_TRUNCATE && how <= SIX_WRITE_ATOMIC;
}

six_status sx_output_open(const sx_job *job, sx_output *output, const char *path, int how,
                          mode_t permissions);

/* Closes the file, in whatever state. If `status` is no failure, an atomic write takes effect.
 * Returns `status`, or its own failure. */
six_status sx_output_close(const sx_job *job, sx_output *output, six_status status);
