/* The file calls that only Linux has. */
#pragma once

#include "base/os.h"

/* Copies up to `size` bytes between two files' positions inside the kernel. Returns how many, or a
 * status. After 0 or a failure, only read and write can tell whether more is left. */
ptrdiff_t sx_copy_in_kernel(int from, int to, size_t size);

/* Opens `path` for reading, unless it leads out of `folder`. Returns a descriptor or a status. */
int sx_open_beneath(const char *folder, const char *path);

typedef enum {
    SX_NOTICE_CREATED,
    SX_NOTICE_MODIFIED,
    SX_NOTICE_REMOVED,
    SX_NOTICE_MOVED_AWAY,
    /* The watched directory itself was moved, or is gone and no longer watched. */
    SX_NOTICE_SELF_MOVED,
    SX_NOTICE_SELF_GONE,
    SX_NOTICE_OVERFLOW
} sx_notice_kind;

/* One change in a watched directory. The name is empty for the directory itself. */
typedef struct {
    sx_notice_kind kind;
    int watch;
    bool is_directory;
    const char *name;
} sx_notice;

/* Returns a non-blocking descriptor that is readable when notices wait, or a status. */
int sx_notifier_new(void);

/* Returns the number of a directory's watch, the same for the same directory, or a status. */
int sx_notifier_add(int notifier, const char *directory, bool follow);
void sx_notifier_remove(int notifier, int watch);

/* Passes one batch of the waiting notices to `take`, and stops at its first failure. */
six_status sx_notifier_read(int notifier, six_status (*take)(void *context, const sx_notice *),
                            void *context);
