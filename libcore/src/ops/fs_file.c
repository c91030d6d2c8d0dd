/* Open files, whose jobs take turns. */
#include "ops/disk.h"

#include <fcntl.h>
#include <unistd.h>

enum { MAX_WAITING = 65536, ALL_OPEN_FLAGS = SIX_OPEN_EXCLUSIVE * 2 - 1, LARGE_READ = 1 << 20 };

struct six_file {
    sx_handle handle;
    /* Its requests in order. Only the first is with the pool, and only that one uses `fd`. */
    sx_link line;
    size_t waiting;
    int fd;
    bool takes_jobs;
    char path[];
};

typedef struct {
    sx_request request;
    sx_link place;
    six_file *file;
} file_request;

typedef struct {
    sx_request request;
    int fd;
    bool opened;
} open_request;

static void stop_file(sx_object *object) {
    six_file *file = (six_file *)object;
    for (sx_link *link = file->line.next; link != &file->line; link = link->next) {
        sx_job_cancel(&SX_CONTAINER(link, file_request, place)->request.job);
    }
}

static void file_closed(sx_object *object) { sx_disk_close(&((six_file *)object)->fd); }

static const sx_class file_class = {SX_HANDLE_CLASS, .name = "file", .stop = stop_file,
                                    .closed = file_closed};

static six_status open_file(sx_request *request) {
    uint64_t wanted = request->given.numbers[0];
    int flags = !(wanted & SIX_OPEN_WRITE) ? O_RDONLY : wanted & SIX_OPEN_READ ? O_RDWR : O_WRONLY;
    flags |= (wanted & SIX_OPEN_CREATE ? O_CREAT : 0) | (wanted & SIX_OPEN_TRUNCATE ? O_TRUNC : 0) |
             (wanted & SIX_OPEN_APPEND ? O_APPEND : 0) |
             (wanted & SIX_OPEN_EXCLUSIVE ? O_CREAT | O_EXCL : 0);
    struct stat info;
    int fd = sx_disk_open(&request->job, request->given.name, flags,
                          (mode_t)request->given.numbers[1], &info);
    SX_TRY(fd);
    ((open_request *)request)->fd = fd;
    ((open_request *)request)->opened = true;
    return SIX_OK;
}

static void make_file(sx_request *request) {
    open_request *self = (open_request *)request;
    if (!self->opened) {
        return;
    }
    /* Whoever cancelled will not close the file. */
    bool wanted = sx_is_open(request->job.loop) && !sx_job_cancelled(&request->job);
    size_t size = strlen(request->given.name) + 1;
    six_file *file =
        wanted ? sx_handle_new(request->job.loop, &file_class, sizeof *file + size) : NULL;
    if (!file) {
        close(self->fd);
        request->job.status = wanted ? SIX_ENOMEM : SIX_ECANCELED;
        return;
    }
    sx_link_init(&file->line);
    file->fd = self->fd;
    file->takes_jobs = true;
    memcpy(file->path, request->given.name, size);
    six_object_retain(file);
    request->result = sx_object_value(file);
}

static const sx_request_kind open_kind = {
    .lane = SIX_LANE_FILE, .operation = "open", .work = open_file, .conclude = make_file};

six_status six_fs_open(six_loop *loop, const char *path, uint32_t flags, uint32_t permissions,
                       six_callback done, uintptr_t user, six_release release, six_job *out) {
    SX_ENTER(loop, &sx_loop_class);
    bool writes = flags & SIX_OPEN_WRITE;
    if (!path || flags > ALL_OPEN_FLAGS || permissions > 07777 ||
        (!writes && (!(flags & SIX_OPEN_READ) || flags & (SIX_OPEN_TRUNCATE | SIX_OPEN_APPEND)))) {
        return SIX_EINVAL;
    }
    sx_request *request;
    SX_TRY(sx_request_new(loop, &open_kind, sizeof(open_request),
                          &(sx_arguments){.name = path, .numbers = {flags, permissions}},
                          (sx_callback){done, user, release}, &request));
    return sx_request_submit(request, out);
}

static void leave_line(sx_request *request) {
    six_file *file = ((file_request *)request)->file;
    sx_unlink(&((file_request *)request)->place);
    file->waiting--;
    if (!sx_list_empty(&file->line)) {
        sx_job *next = &SX_CONTAINER(file->line.next, file_request, place)->request.job;
        six_status status = next->state == SX_JOB_HELD ? sx_job_submit(next, false) : SIX_OK;
        if (status < 0) {
            sx_job_end(next, status);
        }
    } else if (!file->takes_jobs) {
        sx_handle_close(&file->handle);
    }
    sx_handle_unhold(&file->handle);
}

static six_status join_line(six_file *file, const sx_request_kind *kind, const sx_arguments *given,
                            sx_callback done, six_job *out) {
    SX_ENTER(file, &file_class);
    if (!file->takes_jobs) {
        return SIX_ECLOSED;
    }
    if (file->waiting >= MAX_WAITING) {
        return SIX_ELIMIT;
    }
    sx_request *request;
    SX_TRY(sx_request_new(sx_loop_of(file), kind, sizeof(file_request), given, done, &request));
    request->subject = file->path;
    ((file_request *)request)->file = file;
    if (sx_list_empty(&file->line)) {
        SX_TRY(sx_request_submit(request, NULL));
    }
    sx_list_append(&file->line, &((file_request *)request)->place);
    file->waiting++;
    sx_handle_hold(&file->handle);
    if (out) {
        *out = request->job.id;
    }
    return SIX_OK;
}

#define FILE_KIND(verb, function) \
    {.lane = SIX_LANE_FILE, .operation = (verb), .work = (function), .conclude = leave_line}

static int fd_of(const sx_request *request) { return ((const file_request *)request)->file->fd; }

static six_status read_part(sx_request *request) {
    uint64_t size = request->given.numbers[0];
    struct stat info;
    /* Asking for more than there is takes no more memory than there is to read. */
    if (size > LARGE_READ && fstat(fd_of(request), &info) == 0 && size > (uint64_t)info.st_size) {
        size = info.st_size > LARGE_READ ? (uint64_t)info.st_size : LARGE_READ;
    }
    char *room = sx_request_reserve(request, size);
    ptrdiff_t count = room ? sx_disk_read(&request->job, fd_of(request), room, size,
                                          (int64_t)request->given.numbers[1])
                           : SIX_ENOMEM;
    request->result.bits = count < 0 ? 0 : (uint64_t)count;
    return count < 0 ? (six_status)count : SIX_OK;
}

six_status six_file_read(six_file *file, uint64_t size, int64_t offset, six_callback done,
                         uintptr_t user, six_release release, six_job *out) {
    static const sx_request_kind kind = FILE_KIND("read", read_part);
    return join_line(offset < -1 ? NULL : file, &kind,
                     &(sx_arguments){.numbers = {size, (uint64_t)offset}},
                     (sx_callback){done, user, release}, out);
}

static six_status write_part(sx_request *request) {
    return sx_disk_write(&request->job, fd_of(request), request->given.data,
                         (int64_t)request->given.numbers[0]);
}

six_status six_file_write(six_file *file, const void *data, size_t size, bool lent, int64_t offset,
                          six_callback done, uintptr_t user, six_release release, six_job *out) {
    static const sx_request_kind kind = FILE_KIND("write", write_part);
    sx_arguments given = {.data = {data, size}, .lent = lent, .numbers = {(uint64_t)offset}};
    return join_line(offset < -1 ? NULL : file, &kind, &given, (sx_callback){done, user, release},
                     out);
}

static six_status stat_file(sx_request *request) {
    struct stat info;
    SX_TRY(sx_checked(fstat(fd_of(request), &info)));
    return sx_disk_describe(request, &info);
}

six_status six_file_stat(six_file *file, six_callback done, uintptr_t user, six_release release,
                         six_job *out) {
    static const sx_request_kind kind = FILE_KIND("stat", stat_file);
    return join_line(file, &kind, &(sx_arguments){0}, (sx_callback){done, user, release}, out);
}

static six_status truncate_file(sx_request *request) {
    uint64_t size = request->given.numbers[0];
    return size > INT64_MAX ? SIX_EFBIG : sx_checked(ftruncate(fd_of(request), (off_t)size));
}

six_status six_file_truncate(six_file *file, uint64_t size, six_callback done, uintptr_t user,
                             six_release release, six_job *out) {
    static const sx_request_kind kind = FILE_KIND("truncate", truncate_file);
    return join_line(file, &kind, &(sx_arguments){.numbers = {size}},
                     (sx_callback){done, user, release}, out);
}

static six_status sync_file(sx_request *request) { return sx_checked(fsync(fd_of(request))); }

six_status six_file_sync(six_file *file, six_callback done, uintptr_t user, six_release release,
                         six_job *out) {
    static const sx_request_kind kind = FILE_KIND("sync", sync_file);
    return join_line(file, &kind, &(sx_arguments){0}, (sx_callback){done, user, release}, out);
}

static six_status close_file(sx_request *request) {
    return sx_disk_close(&((file_request *)request)->file->fd);
}

six_status six_file_close(six_file *file, six_callback done, uintptr_t user, six_release release,
                          six_job *out) {
    static const sx_request_kind kind = FILE_KIND("close", close_file);
    SX_ENTER(file, &file_class);
    SX_TRY(join_line(file, &kind, &(sx_arguments){0}, (sx_callback){done, user, release}, out));
    file->takes_jobs = false;
    return SIX_OK;
}
