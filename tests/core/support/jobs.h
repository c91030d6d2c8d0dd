/* Waiting for jobs and streams in tests, and a scratch folder for their files. */
#pragma once

#include "support/harness.h"

/* What the last job that was given KEEP completed with. */
extern struct job_outcome {
    bool done;
    six_status status;
    char message[512];
    /* Bytes, or any other result written out, as in "[[a 1] [b 2]]". It has a terminator. */
    char *data;
    size_t size;
    /* A result that is an object. The test releases it. */
    void *object;
} outcome;

six_status keep_outcome(uintptr_t user, const six_value *args, size_t count);
six_status wait_for_outcome(six_status started);

/* The last four arguments of a call that starts a job. */
#define KEEP keep_outcome, 0, NULL, NULL

/* Runs a job that was started with KEEP, and checks how it ends. */
#define assert_job(call, expected) assert_status(wait_for_outcome(call), expected)
#define assert_result(call, text) \
    do { \
        assert_job(call, SIX_OK); \
        assert_string_equal(outcome.data, text); \
    } while (0)

/* Reads a stream until it closes, into `outcome`, and releases it. Returns how it ended. */
six_status read_to_close(six_stream *stream);

/* Returns `size` seeded bytes that compress to about half, for the caller to free. */
char *sample_bytes(size_t size, uint64_t seed);

/* A LOOP_TEST that runs in an empty folder of its own. */
#define FOLDER_TEST(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)
int enter_folder(void **state);
int leave_folder(void **state);
