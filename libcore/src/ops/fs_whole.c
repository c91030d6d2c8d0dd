/* Reading, writing and copying whole files, each as one job. */
#include "base/files.h"
#include "ops/disk.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The most that is moved between two checks for cancellation. */
enum { STEP_SIZE = 8 << 20, UNKNOWN_SIZE_GUESS = 16 * 1024, COPY_BUFFER_SIZE = 128 * 1024 };

static six_status too_large(sx_request *request) {
    return sx_request_fail(request, SIX_EFBIG, "larger than the limit for reading a whole file");
}

/* Reads `known` bytes or, if that is 0, as for a pipe or a file in /proc, up to the end. */
static six_status read_contents(sx_request *request, int fd, uint64_t known) {
    uint64_t limit = request->given.numbers[0];
    uint64_t *size = &request->result.bits;
    size_t capacity = 0;
    char *room = NULL;
    while (!known || *size < known) {
        if (known > limit || *size > limit) {
            return too_large(request);
        }
        if (!room || *size == capacity) {
            capacity = known ? known : capacity ? capacity * 2 : UNKNOWN_SIZE_GUESS;
            capacity = capacity > limit ? limit + 1 : capacity;
            if (!(room = sx_request_reserve(request, capacity))) {
                return SIX_ENOMEM;
            }
        }
        size_t step = capacity - *size < STEP_SIZE ? capacity - *size : STEP_SIZE;
        ptrdiff_t count = sx_job_cancelled(&request->job)
                              ? SIX_ECANCELED
                              : sx_disk_read(&request->job, fd, room + *size, step, -1);
        if (count <= 0) {
            return (six_status)count;
        }
        *size += (size_t)count;
    }
    return SIX_OK;
}

static six_status read_file(sx_request *request) {
    struct stat info;
    int fd = sx_disk_open(&request->job, request->given.name, O_RDONLY, 0, &info);
    SX_TRY(fd);
    six_status status = read_contents(request, fd, S_ISREG(info.st_mode) ? info.st_size : 0);
    close(fd);
    return status;
}

static const sx_request_kind read_kind = {
    .lane = SIX_LANE_FILE, .operation = "read", .work = read_file};

six_status six_fs_read_file(six_loop *loop, const char *path, uint64_t limit, six_callback done,
                            uintptr_t user, six_release release, six_job *out) {
    return sx_request_start(loop, &read_kind, &(sx_arguments){.name = path, .numbers = {limit}},
                            (sx_callback){done, user, release}, out);
}

six_status six_fs_read_file_sync(const char *path, uint64_t limit, six_buffer **out,
                                 six_error **error) {
    six_value bytes;
    sx_arguments given = {.name = out ? path : NULL, .numbers = {limit}};
    six_status status = sx_request_run(&read_kind, &given, &bytes, error);
    if (status == SIX_OK && out && six_buffer_size(bytes.owner) == bytes.bits) {
        *out = bytes.owner;
        return SIX_OK;
    }
    if (status == SIX_OK && (status = six_buffer_new(bytes.data, bytes.bits, out)) < 0 && error) {
        *error = six_error_new(status, read_kind.operation, path, NULL);
    }
    six_object_release(bytes.owner);
    return status;
}

static six_status write_file(sx_request *request) {
    const sx_arguments *given = &request->given;
    sx_output output = SX_NO_OUTPUT;
    six_status status = sx_output_open(&request->job, &output, given->name, (int)given->numbers[0],
                                       (mode_t)given->numbers[1]);
    if (status == SIX_OK) {
        status = sx_disk_write(&request->job, output.fd, given->data, -1);
    }
    return sx_output_close(&request->job, &output, status);
}

static const sx_request_kind write_kind = {
    .lane = SIX_LANE_FILE, .operation = "write", .work = write_file};

static sx_arguments write_arguments(const char *path, six_slice data, int32_t how,
                                    uint32_t permissions) {
    bool valid = sx_is_way_to_write(how) && permissions <= 07777;
    return (sx_arguments){
        .name = valid ? path : NULL, .data = data, .numbers = {(uint64_t)how, permissions}};
}

six_status six_fs_write_file(six_loop *loop, const char *path, const void *data, size_t size,
                             bool lent, int32_t how, uint32_t permissions, six_callback done,
                             uintptr_t user, six_release release, six_job *out) {
    sx_arguments given = write_arguments(path, (six_slice){data, size}, how, permissions);
    given.lent = lent;
    return sx_request_start(loop, &write_kind, &given, (sx_callback){done, user, release}, out);
}

six_status six_fs_write_file_sync(const char *path, const void *data, size_t size, int32_t how,
                                  uint32_t permissions, six_error **error) {
    six_value nothing;
    sx_arguments given = write_arguments(path, (six_slice){data, size}, how, permissions);
    return sx_request_run(&write_kind, &given, &nothing, error);
}

static six_status copy_contents(sx_request *request, int from, int to) {
    const sx_job *job = &request->job;
    while (!sx_job_cancelled(job) && sx_copy_in_kernel(from, to, STEP_SIZE) > 0) {
    }
    char *buffer = malloc(COPY_BUFFER_SIZE);
    six_status status = buffer ? SIX_OK : SIX_ENOMEM;
    while (status == SIX_OK) {
        ptrdiff_t count = sx_job_cancelled(job)
                              ? SIX_ECANCELED
                              : sx_disk_read(job, from, buffer, COPY_BUFFER_SIZE, -1);
        if (count <= 0) {
            request->subject = count < 0 ? request->given.name : request->subject;
            status = (six_status)count;
            break;
        }
        status = sx_disk_write(job, to, (six_slice){buffer, (size_t)count}, -1);
    }
    free(buffer);
    return status;
}

static six_status copy_file(sx_request *request) {
    const char *target = request->given.inputs[0].data;
    struct stat info;
    struct stat other;
    int from = sx_disk_open(&request->job, request->given.name, O_RDONLY, 0, &info);
    SX_TRY(from);
    request->subject = target;
    sx_output output = SX_NO_OUTPUT;
    six_status status =
        stat(target, &other) == 0 && other.st_ino == info.st_ino && other.st_dev == info.st_dev
            ? sx_request_fail(request, SIX_EINVAL, "the source and the target are the same file")
            : sx_output_open(&request->job, &output, target, (int)request->given.numbers[0],
                             info.st_mode & 0777);
    if (status == SIX_OK) {
        status = copy_contents(request, from, output.fd);
    }
    close(from);
    return sx_output_close(&request->job, &output, status);
}

static const sx_request_kind copy_kind = {
    .lane = SIX_LANE_FILE, .operation = "copy", .work = copy_file};

six_status six_fs_copy(six_loop *loop, const char *path, const char *target, int32_t how,
                       six_callback done, uintptr_t user, six_release release, six_job *out) {
    if (!target || !sx_is_way_to_write(how)) {
        return SIX_EINVAL;
    }
    sx_arguments given = {
        .name = path, .inputs = {{target, strlen(target)}}, .numbers = {(uint64_t)how}};
    return sx_request_start(loop, &copy_kind, &given, (sx_callback){done, user, release}, out);
}
