/* Streams that read and write files. */
#include "ops/disk.h"
#include "ops/pump.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    sx_pump pump;
    int fd;
    uint64_t start;
    uint64_t left;
    char path[];
} file_reader;

typedef struct {
    sx_pump pump;
    sx_output output;
    int how;
    mode_t permissions;
    char path[];
} file_writer;

static six_status open_reader(file_reader *reader) {
    struct stat info;
    int fd = sx_disk_open(&reader->pump.job, reader->path, O_RDONLY, 0, &info);
    SX_TRY(fd);
    reader->fd = fd;
    return reader->start && lseek(fd, (off_t)reader->start, SEEK_SET) < 0 ? sx_errno() : SIX_OK;
}

static six_status read_step(sx_pump *pump) {
    file_reader *reader = (file_reader *)pump;
    SX_TRY(reader->fd < 0 ? open_reader(reader) : SIX_OK);
    size_t size = reader->left < SX_PUMP_SIZE ? reader->left : SX_PUMP_SIZE;
    ptrdiff_t count = sx_disk_read(&pump->job, reader->fd, pump->output, size, -1);
    if (count < 0) {
        return (six_status)count;
    }
    pump->output_size = (size_t)count;
    reader->left -= (size_t)count;
    pump->done = !count || !reader->left;
    return pump->done ? sx_disk_close(&reader->fd) : SIX_OK;
}

static void close_reader(sx_pump *pump) { sx_disk_close(&((file_reader *)pump)->fd); }

static const sx_pump_kind reader_kind = {.lane = SIX_LANE_FILE,
                                         .operation = "read",
                                         .reads = true,
                                         .step = read_step,
                                         .clean_up = close_reader};

six_status six_fs_read_stream(six_loop *loop, const char *path, uint64_t start, uint64_t length,
                              six_stream **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!path || !out || start > INT64_MAX) {
        return SIX_EINVAL;
    }
    size_t size = strlen(path) + 1;
    file_reader *reader = sx_pump_new(loop, &reader_kind, sizeof *reader + size);
    if (!reader) {
        return SIX_ENOMEM;
    }
    reader->pump.subject = memcpy(reader->path, path, size);
    reader->fd = -1;
    reader->start = start;
    reader->left = length;
    six_object_retain(reader);
    *out = &reader->pump.stream;
    return SIX_OK;
}

static six_status write_step(sx_pump *pump) {
    file_writer *writer = (file_writer *)pump;
    six_status status = SIX_OK;
    if (pump->more) {
        pump->more = false;
        status = sx_output_open(&pump->job, &writer->output, writer->path, writer->how,
                                writer->permissions);
    }
    if (status == SIX_OK) {
        status = sx_disk_write(&pump->job, writer->output.fd, sx_bytes_slice(&pump->input), -1);
    }
    pump->input.start = pump->input.end;
    pump->done = pump->last;
    return pump->last || status < 0 ? sx_output_close(&pump->job, &writer->output, status) : status;
}

static void abandon_output(sx_pump *pump) {
    sx_output_close(&pump->job, &((file_writer *)pump)->output, SIX_ECANCELED);
}

static const sx_pump_kind writer_kind = {.lane = SIX_LANE_FILE,
                                         .operation = "write",
                                         .writes = true,
                                         .step = write_step,
                                         .clean_up = abandon_output};

six_status six_fs_write_stream(six_loop *loop, const char *path, int32_t how, uint32_t permissions,
                               six_stream **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!path || !out || !sx_is_way_to_write(how) || permissions > 07777) {
        return SIX_EINVAL;
    }
    size_t size = strlen(path) + 1;
    file_writer *writer = sx_pump_new(loop, &writer_kind, sizeof *writer + size);
    if (!writer) {
        return SIX_ENOMEM;
    }
    writer->pump.subject = memcpy(writer->path, path, size);
    /* The first step opens the file, with or without bytes to write. */
    writer->pump.more = true;
    writer->output = SX_NO_OUTPUT;
    writer->how = how;
    writer->permissions = permissions;
    six_object_retain(writer);
    *out = &writer->pump.stream;
    return SIX_OK;
}
