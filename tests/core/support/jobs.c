/* Waiting for jobs and streams in tests. */
#include "support/jobs.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct job_outcome outcome;

static char folder[64];

static void append(const void *data, size_t size) {
    char *longer = realloc(outcome.data, outcome.size + size + 1);
    if (!longer) {
        abort();
    }
    outcome.data = longer;
    memcpy(outcome.data + outcome.size, size ? data : "", size);
    outcome.size += size;
    outcome.data[outcome.size] = '\0';
}

static void write_out(const six_value *value) {
    char number[32];
    if (value->kind == SIX_BYTES || value->kind == SIX_TEXT) {
        append(value->data, value->bits);
    } else if (value->kind == SIX_INTEGER) {
        append(number, (size_t)snprintf(number, sizeof number, "%lld", (long long)value->bits));
    } else if (value->kind == SIX_OBJECT) {
        outcome.object = (void *)value->data;
        six_object_retain(outcome.object);
    } else if (value->kind == SIX_LIST) {
        append("[", 1);
        for (size_t i = 0; i < value->bits; i++) {
            append(" ", i > 0);
            write_out((const six_value *)value->data + i);
        }
        append("]", 1);
    }
}

static void reset(void) {
    outcome = (struct job_outcome){.data = outcome.data};
    append("", 0);
}

static six_status keep_error(uintptr_t user, const six_value *args, size_t count) {
    outcome.status = six_error_status(args->data);
    (void)snprintf(outcome.message, sizeof outcome.message, "%s", six_error_message(args->data));
    return SIX_OK;
}

six_status keep_outcome(uintptr_t user, const six_value *args, size_t count) {
    assert_int_equal(count, 2);
    assert_int_equal(six_loop_phase(loop), SIX_PHASE_POLL);
    reset();
    outcome.done = true;
    if (args->kind == SIX_ERROR) {
        assert_int_equal(args[1].kind, SIX_NULL);
        return keep_error(user, args, count);
    }
    write_out(&args[1]);
    return SIX_OK;
}

six_status wait_for_outcome(six_status started) {
    assert_ok(started);
    outcome.done = false;
    RUN_UNTIL (outcome.done)
        ;
    return outcome.status;
}

static six_status keep_data(uintptr_t user, const six_value *args, size_t count) {
    write_out(args);
    return SIX_OK;
}

static six_status keep_close(uintptr_t user, const six_value *args, size_t count) {
    outcome.done = true;
    return SIX_OK;
}

six_status read_to_close(six_stream *stream) {
    reset();
    assert_ok(six_on(stream, "data", keep_data, 0));
    assert_ok(six_on(stream, "error", keep_error, 0));
    six_status status = wait_for_outcome(six_on(stream, "close", keep_close, 0));
    six_object_release(stream);
    return status;
}

char *sample_bytes(size_t size, uint64_t seed) {
    char *bytes = malloc(size + 1);
    for (size_t i = 0; bytes && i < size; i++) {
        bytes[i] = (char)('a' + next_random(&seed) % 16);
    }
    return bytes;
}

int enter_folder(void **state) {
    (void)snprintf(folder, sizeof folder, "/tmp/sixphase-test-XXXXXX");
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    return set_up_loop(state);
}

static int remove_one(const char *path, const struct stat *info, int type, struct FTW *place) {
    return remove(path);
}

int leave_folder(void **state) {
    tear_down_loop(state);
    return nftw(folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}
