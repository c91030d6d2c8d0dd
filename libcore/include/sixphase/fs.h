/* Files and directories, on the thread pool. */
#ifndef SIXPHASE_FS_H
#define SIXPHASE_FS_H

#include <sixphase/pool.h>
#include <sixphase/stream.h>

SIX_BEGIN

/* A function with a `done` starts a job, as six_job describes. Its error is the system's, with the
 * path as the subject. Permissions are cut by the umask. Thread, unless one is named: the loop's.
 */

/** How a file is written. Each way creates a file that is missing. */
enum {
    SIX_WRITE_TRUNCATE = 0,
    SIX_WRITE_APPEND = 1,
    /** Fails with SIX_EEXIST if the file exists. */
    SIX_WRITE_EXCLUSIVE = 2,
    /**
     * Writes a temporary file, syncs it and renames it over the old one, whose permissions it
     * keeps. Any failure leaves the old file whole. A symbolic link to a file is followed.
     */
    SIX_WRITE_ATOMIC = 3
};

/** Reads a whole file. Result: bytes, or SIX_EFBIG if there are more than `limit`. */
SIX_API six_status six_fs_read_file(six_loop *loop, const char *path, uint64_t limit,
                                    six_callback done, uintptr_t user, six_release release,
                                    six_job *out);

/** Writes a whole file in one of the SIX_WRITE ways. */
SIX_API six_status six_fs_write_file(six_loop *loop, const char *path, const void *data,
                                     size_t size, bool lent, int32_t how, uint32_t permissions,
                                     six_callback done, uintptr_t user, six_release release,
                                     six_job *out);

/**
 * As six_fs_read_file, but blocks. The caller releases `out` or, after a failure, `error`.
 *
 * `error` may be null. Thread: any.
 */
SIX_API six_status six_fs_read_file_sync(const char *path, uint64_t limit, six_buffer **out,
                                         six_error **error);

/** As six_fs_write_file, but blocks, and gives `error` as six_fs_read_file_sync. Thread: any. */
SIX_API six_status six_fs_write_file_sync(const char *path, const void *data, size_t size,
                                          int32_t how, uint32_t permissions, six_error **error);

/** The types of a directory's entries. */
enum { SIX_TYPE_OTHER = 0, SIX_TYPE_FILE = 1, SIX_TYPE_DIRECTORY = 2, SIX_TYPE_LINK = 3 };

/** The places in a stat result. Times are nanoseconds since 1970. */
enum {
    SIX_STAT_TYPE = 0,
    /** The system's st_mode: the permissions, and its own bits for the type. */
    SIX_STAT_MODE = 1,
    SIX_STAT_SIZE = 2,
    SIX_STAT_ACCESSED_NS = 3,
    SIX_STAT_MODIFIED_NS = 4,
    SIX_STAT_CHANGED_NS = 5,
    SIX_STAT_USER = 6,
    SIX_STAT_GROUP = 7,
    SIX_STAT_LINKS = 8,
    SIX_STAT_INODE = 9,
    SIX_STAT_DEVICE = 10
};

/** Describes a file or, unless `follow` is set, a symbolic link. Result: a list of integers. */
SIX_API six_status six_fs_stat(six_loop *loop, const char *path, bool follow, six_callback done,
                               uintptr_t user, six_release release, six_job *out);

/** Lists a directory without "." and "..", by name. Result: a list of (name: bytes, type) lists. */
SIX_API six_status six_fs_readdir(six_loop *loop, const char *path, six_callback done,
                                  uintptr_t user, six_release release, six_job *out);

/** Makes a directory. With `recursive`, it makes the parents too and accepts one that exists. */
SIX_API six_status six_fs_mkdir(six_loop *loop, const char *path, uint32_t permissions,
                                bool recursive, six_callback done, uintptr_t user,
                                six_release release, six_job *out);

/** Renames a file or a directory, replacing a file at `target`. */
SIX_API six_status six_fs_rename(six_loop *loop, const char *path, const char *target,
                                 six_callback done, uintptr_t user, six_release release,
                                 six_job *out);

/**
 * Removes a file, a link or an empty directory; with `recursive`, a tree up to 256 levels deep.
 *
 * Links are never followed. A path that ends in "." or "..", and the root, fail with SIX_EINVAL.
 */
SIX_API six_status six_fs_remove(six_loop *loop, const char *path, bool recursive,
                                 six_callback done, uintptr_t user, six_release release,
                                 six_job *out);

/**
 * Copies a file's bytes to `target`, in one of the SIX_WRITE ways. A new file gets the source's
 * permissions. A file copied onto itself fails with SIX_EINVAL.
 */
SIX_API six_status six_fs_copy(six_loop *loop, const char *path, const char *target, int32_t how,
                               six_callback done, uintptr_t user, six_release release,
                               six_job *out);

/**
 * An open file. Its jobs run one at a time, in the order that they were started; 65,536 may wait.
 *
 * It stays open until six_file_close, six_object_close (which cancels its jobs) or its loop closes.
 */
typedef struct six_file six_file;

/** Flags for six_fs_open. At least one of the first two is needed. */
enum {
    SIX_OPEN_READ = 1,
    SIX_OPEN_WRITE = 2,
    SIX_OPEN_CREATE = 4,
    SIX_OPEN_TRUNCATE = 8,
    SIX_OPEN_APPEND = 16,
    /** Creates the file, or fails with SIX_EEXIST. */
    SIX_OPEN_EXCLUSIVE = 32
};

/** Opens a file. Result: a six_file, which `done` retains to use it later. */
SIX_API six_status six_fs_open(six_loop *loop, const char *path, uint32_t flags,
                               uint32_t permissions, six_callback done, uintptr_t user,
                               six_release release, six_job *out);

/**
 * Reads up to `size` bytes at `offset` or, with -1, at the file's position, which then advances.
 *
 * Result: bytes, none at the end of the file.
 */
SIX_API six_status six_file_read(six_file *file, uint64_t size, int64_t offset, six_callback done,
                                 uintptr_t user, six_release release, six_job *out);

/** Writes all of `data` at `offset` or, with -1, at the file's position. */
SIX_API six_status six_file_write(six_file *file, const void *data, size_t size, bool lent,
                                  int64_t offset, six_callback done, uintptr_t user,
                                  six_release release, six_job *out);

/** As six_fs_stat. */
SIX_API six_status six_file_stat(six_file *file, six_callback done, uintptr_t user,
                                 six_release release, six_job *out);

/** Cuts the file to `size` bytes, or extends it with zeros. */
SIX_API six_status six_file_truncate(six_file *file, uint64_t size, six_callback done,
                                     uintptr_t user, six_release release, six_job *out);

/** Waits until what was written is on the disk. */
SIX_API six_status six_file_sync(six_file *file, six_callback done, uintptr_t user,
                                 six_release release, six_job *out);

/** Closes the file after its earlier jobs, even if this one is cancelled. It takes no more jobs. */
SIX_API six_status six_file_close(six_file *file, six_callback done, uintptr_t user,
                                  six_release release, six_job *out);

/**
 * Makes a stream that reads at most `length` bytes of a file, from the offset `start`.
 *
 * UINT64_MAX reads to the end. The file is opened when reading starts; a failure is its "error".
 */
SIX_API six_status six_fs_read_stream(six_loop *loop, const char *path, uint64_t start,
                                      uint64_t length, six_stream **out);

/**
 * Makes a stream that writes a file in one of the SIX_WRITE ways.
 *
 * "finish" means that the file is written and closed. With SIX_WRITE_ATOMIC, a stream that closes
 * before it has been ended leaves the old file.
 */
SIX_API six_status six_fs_write_stream(six_loop *loop, const char *path, int32_t how,
                                       uint32_t permissions, six_stream **out);

/**
 * Watches a file or a directory until it is closed. It emits:
 *
 * - "ready": every change from now on is reported.
 * - "change" (kind: integer, name: bytes). The name is relative to the directory, and empty for the
 *   directory itself. For a file it is the file's own name, which is followed across replacement.
 * - "error" (error) and "close". Removing or moving the directory closes the watch.
 */
typedef struct six_watch six_watch;

/** The kinds of change. A rename is a removal and a creation. */
enum {
    SIX_CHANGE_CREATED = 1,
    SIX_CHANGE_MODIFIED = 2,
    SIX_CHANGE_REMOVED = 3,
    /** Changes came faster than they were read, and some are lost. */
    SIX_CHANGE_OVERFLOW = 4
};

/** Starts a watch. With `recursive` it covers all directories below, present and future. */
SIX_API six_status six_fs_watch(six_loop *loop, const char *path, bool recursive, six_watch **out);

SIX_END

#endif
