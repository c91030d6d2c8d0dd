/* What every test of the core uses. */
#include "support/harness.h"

#include <dirent.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

six_loop *loop;

static char words[1 << 16];
static int descriptors_before;

static int count_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (folder && readdir(folder)) {
        count++;
    }
    return folder && closedir(folder) == 0 ? count : -1;
}

int set_up_loop(void **state) {
    /* libuv keeps one pipe for the whole process, from the first loop on. */
    assert_ok(six_loop_new(&loop));
    six_object_release(loop);
    descriptors_before = count_descriptors();
    words[0] = '\0';
    return six_loop_new(&loop);
}

int tear_down_loop(void **state) {
    six_object_close(loop);
    six_object_release(loop);
    loop = NULL;
    assert_int_equal(count_descriptors(), descriptors_before);
    return 0;
}

void note(const char *format, ...) {
    size_t length = strlen(words);
    assert_true(length < sizeof words / 2);
    if (length) {
        words[length++] = ' ';
    }
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(words + length, sizeof words - length, format, arguments);
    va_end(arguments);
}

const char *trace(void) { return words; }

six_status note_call(uintptr_t user, const six_value *args, size_t count) {
    note("%s", (const char *)user);
    return SIX_OK;
}

void note_release(uintptr_t user) { note("~%s", (const char *)user); }

six_status note_outcome(uintptr_t user, const six_value *args, size_t count) {
    six_status status = args->kind == SIX_ERROR ? six_error_status(args->data) : SIX_OK;
    note("%s:%s", (const char *)user, six_status_name(status));
    return SIX_OK;
}

/* Returns whether the loop has something to do, after waiting up to `milliseconds` for that. */
static bool wait_for_work(int milliseconds) {
    int64_t timeout = 0;
    assert_ok(six_loop_timeout(loop, &timeout));
    return timeout == 0 ||
           poll(&(struct pollfd){.fd = six_loop_fd(loop), .events = POLLIN}, 1, milliseconds) > 0;
}

void turn_before(uint64_t deadline, const char *waiting_for) {
    if (six_now() > deadline) {
        fail_msg("gave up waiting for %s; the trace is \"%s\"", waiting_for, words);
    }
    wait_for_work(5);
    assert_ok(six_loop_run_nowait(loop));
}

void run_until_quiet(void) {
    RUN_UNTIL (!wait_for_work(0))
        ;
}

uint32_t next_random(uint64_t *seed) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*seed >> 33);
}
