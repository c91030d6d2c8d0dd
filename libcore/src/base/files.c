/* The file calls that only Linux has. */
#include "base/files.h"

#include "base/object.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <unistd.h>

ptrdiff_t sx_copy_in_kernel(int from, int to, size_t size) {
    ssize_t copied = copy_file_range(from, NULL, to, NULL, size, 0);
    return copied < 0 ? sx_errno() : copied;
}

int sx_open_beneath(const char *folder, const char *path) {
    int root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0) {
        return sx_errno();
    }
    /* Opening a named pipe would otherwise wait for a writer. */
    struct open_how how = {.flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    fd = fd < 0 ? sx_errno() : fd;
    close(root);
    return fd;
}

int sx_notifier_new(void) {
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return fd < 0 ? sx_errno() : fd;
}

int sx_notifier_add(int notifier, const char *directory, bool follow) {
    uint32_t mask = IN_CREATE | IN_MODIFY | IN_ATTRIB | IN_DELETE | IN_MOVE | IN_MOVE_SELF |
                    IN_ONLYDIR | IN_EXCL_UNLINK | (follow ? 0 : IN_DONT_FOLLOW);
    int watch = inotify_add_watch(notifier, directory, mask);
    return watch < 0 ? sx_errno() : watch;
}

void sx_notifier_remove(int notifier, int watch) { inotify_rm_watch(notifier, watch); }

static sx_notice_kind kind_of(uint32_t mask) {
    return mask & IN_Q_OVERFLOW               ? SX_NOTICE_OVERFLOW
           : mask & (IN_IGNORED | IN_UNMOUNT) ? SX_NOTICE_SELF_GONE
           : mask & IN_MOVE_SELF              ? SX_NOTICE_SELF_MOVED
           : mask & IN_MOVED_FROM             ? SX_NOTICE_MOVED_AWAY
           : mask & IN_DELETE                 ? SX_NOTICE_REMOVED
           : mask & (IN_CREATE | IN_MOVED_TO) ? SX_NOTICE_CREATED
                                              : SX_NOTICE_MODIFIED;
}

six_status sx_notifier_read(int notifier, six_status (*take)(void *context, const sx_notice *),
                            void *context) {
    _Alignas(struct inotify_event) char batch[16 * 1024];
    ssize_t size = read(notifier, batch, sizeof batch);
    if (size < 0) {
        return errno == EAGAIN || errno == EINTR ? SIX_OK : sx_errno();
    }
    for (const char *next = batch; next < batch + size;) {
        const struct inotify_event *event = (const void *)next;
        next += sizeof *event + event->len;
        sx_notice notice = {kind_of(event->mask), event->wd, event->mask & IN_ISDIR,
                            event->len ? event->name : ""};
        SX_TRY(take(context, &notice));
    }
    return SIX_OK;
}
