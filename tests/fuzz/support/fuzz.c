/* What all fuzz targets use. */
#include "support/fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <unistd.h>

six_loop *loop;
bool is_in_input;

static _Atomic uint64_t skipped;

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    /* Not through `stderr`, which a target may have silenced. */
    dprintf(STDERR_FILENO, "FAILED: ");
    vdprintf(STDERR_FILENO, format, arguments);
    dprintf(STDERR_FILENO, "\n");
    va_end(arguments);
    abort();
}

six_slice take_bytes(six_slice *input, size_t size) {
    six_slice taken = {input->data, size < input->size ? size : input->size};
    if (taken.size) {
        input->data += taken.size;
        input->size -= taken.size;
    }
    return taken;
}

uint8_t take_byte(six_slice *input) {
    return input->size ? (uint8_t)*take_bytes(input, 1).data : 0;
}

six_slice take_until(six_slice *input, char mark) {
    const char *found = input->size ? memchr(input->data, mark, input->size) : NULL;
    six_slice taken = take_bytes(input, found ? (size_t)(found - input->data) : input->size);
    take_byte(input);
    return taken;
}

uint32_t next_random(uint64_t *seed) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*seed >> 33);
}

void add_bytes(text *to, const void *data, size_t size) {
    if (to->size + size >= to->capacity) {
        to->capacity = 2 * (to->size + size) + 256;
        char *grown = realloc(to->data, to->capacity);
        check(grown);
        to->data = grown;
    }
    if (size) {
        memcpy(to->data + to->size, data, size);
    }
    to->size += size;
    to->data[to->size] = '\0';
}

void add_format(text *to, const char *format, ...) {
    char line[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    check(size >= 0 && (size_t)size < sizeof line);
    add_bytes(to, line, (size_t)size);
}

void add_values(text *to, const six_value *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const six_value *value = &values[i];
        add_bytes(to, "(", 1);
        if (value->kind == SIX_BYTES || value->kind == SIX_TEXT) {
            add_bytes(to, value->data, value->bits);
        } else if (value->kind == SIX_LIST) {
            add_values(to, value->data, value->bits);
        } else if (value->kind == SIX_ERROR) {
            add_format(to, "%s", six_status_name(six_error_status(value->data)));
        } else if (value->kind >= SIX_BOOL && value->kind <= SIX_FLOAT) {
            add_format(to, "%" PRId64, (int64_t)value->bits);
        }
        add_bytes(to, ")", 1);
    }
}

void clear(text *bytes) {
    free(bytes->data);
    *bytes = (text){0};
}

bool starts_with(six_slice bytes, const char *start) {
    return bytes.size >= strlen(start) && memcmp(bytes.data, start, strlen(start)) == 0;
}

bool contains(six_slice bytes, const char *part) {
    return bytes.size && memmem(bytes.data, bytes.size, part, strlen(part));
}

static void show(const char *label, const text *bytes) {
    (void)fprintf(stderr, "%s: ", label);
    for (size_t i = 0; i < bytes->size && i < 4096; i++) {
        uint8_t byte = (uint8_t)bytes->data[i];
        (void)fprintf(stderr, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    (void)fputc('\n', stderr);
}

void check_same(const char *what, const text *expected, const text *found) {
    if (expected->size != found->size ||
        (found->size && memcmp(expected->data, found->data, found->size) != 0)) {
        show("expected", expected);
        show("   found", found);
        fail("%s differ", what);
    }
}

/* Descriptors are given out lowest first, so a leak is among the first few. */
static uint64_t open_descriptors(void) {
    struct pollfd all[64];
    uint64_t open = 0;
    for (size_t i = 0; i < COUNT(all); i++) {
        all[i] = (struct pollfd){.fd = (int)i};
    }
    check_ok(poll(all, COUNT(all), 0));
    for (size_t i = 0; i < COUNT(all); i++) {
        open |= (uint64_t)!(all[i].revents & POLLNVAL) << i;
    }
    return open;
}

static uint64_t descriptors_before;

void note_descriptors(void) {
    if (!descriptors_before) {
        /* libuv keeps one pipe for the whole process, from the first loop on. */
        check_ok(six_loop_new(&loop));
        six_object_release(loop);
        loop = NULL;
    }
    descriptors_before = open_descriptors();
}

void check_descriptors(void) { check(open_descriptors() == descriptors_before); }

void open_loop(void) {
    skipped = 0;
    note_descriptors();
    check_ok(six_loop_new(&loop));
}

void close_loop(void) {
    check_ok(six_object_close(loop));
    six_object_release(loop);
    loop = NULL;
    check_descriptors();
}

static bool wait_for_work(int milliseconds) {
    int64_t timeout = 0;
    check_ok(six_loop_timeout(loop, &timeout));
    return timeout == 0 ||
           poll(&(struct pollfd){.fd = six_loop_fd(loop), .events = POLLIN}, 1, milliseconds) > 0;
}

static void turn(void) {
    int32_t status = six_loop_run_nowait(loop);
    if (status < 0) {
        fail("the loop ended with %s", six_status_name(status));
    }
}

bool settle_within(unsigned turns) {
    for (; turns && wait_for_work(0); turns--) {
        turn();
    }
    return turns != 0;
}

void settle(void) { check(settle_within(1000000)); }

void turn_before(uint64_t deadline, const char *waiting_for) {
    if (six_now() > deadline) {
        fail("gave up waiting for %s", waiting_for);
    }
    wait_for_work(1);
    turn();
}

static bool has_jobs(six_pool *pool) {
    return six_pool_metric(pool, SIX_LANE_ALL, SIX_POOL_QUEUED) > 0 ||
           six_pool_metric(pool, SIX_LANE_ALL, SIX_POOL_RUNNING) > 0;
}

void finish_jobs(void) {
    six_pool *pool;
    check_ok(six_loop_pool(loop, &pool));
    for (unsigned turns = 0; has_jobs(pool) || wait_for_work(0); turns++) {
        check(turns < 100000);
        turn_before(UINT64_MAX, "jobs");
    }
    six_object_release(pool);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
uint64_t __real_six_now(void);
uint64_t __wrap_six_now(void) { return __real_six_now() + skipped; }

/* It tunes glibc's allocator, and under a sanitizer's would double the time for an input. */
void __wrap_sx_recycle_large_blocks(void) {}
/* NOLINTEND(bugprone-reserved-identifier) */

void skip_time(void) {
    /* A loop that lasts for a whole campaign must not come to the clock's end. */
    skipped += skipped < INT64_MAX / 2 ? 35 * SECOND : 0;
}

six_status ignore(uintptr_t user, const six_value *args, size_t count) { return SIX_OK; }

static char scratch[PATH_MAX];

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    return remove(path);
}

static void remove_scratch(void) { nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

const char *scratch_folder(void) {
    if (!*scratch) {
        const char *parent = getenv("TMPDIR");
        (void)snprintf(scratch, sizeof scratch, "%s/sixphase-fuzz-XXXXXX",
                       parent ? parent : "/tmp");
        check(mkdtemp(scratch) && atexit(remove_scratch) == 0);
    }
    return scratch;
}

void write_file(const char *path, const void *data, size_t size) {
    /* Some file systems wait for the disk when a file is emptied and written again. */
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    check(fd >= 0 && write(fd, data, size) == (ssize_t)size && close(fd) == 0);
}
