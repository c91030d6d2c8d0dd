/* What every test of the core uses: a fresh loop, a trace of what happened, and waiting. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sixphase.h>

#define MS UINT64_C(1000000)
#define SECOND (1000 * MS)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define assert_ok(call) assert_string_equal(six_status_name(call), "OK")
#define assert_status(call, status) \
    assert_string_equal(six_status_name(call), six_status_name(status))

/* A test that has `loop`, an empty trace, and a check that it leaves no descriptor open. */
#define LOOP_TEST(test) cmocka_unit_test_setup_teardown(test, set_up_loop, tear_down_loop)

extern six_loop *loop;

int set_up_loop(void **state);
int tear_down_loop(void **state);

/* Adds a word to the trace, which is the words so far with spaces between. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *trace(void);
#define assert_trace(expected) assert_string_equal(trace(), expected)

/* A callback that notes its user data, which is a text, and a release that notes it as "~text". */
six_status note_call(uintptr_t user, const six_value *args, size_t count);
void note_release(uintptr_t user);
#define WORD(text) ((uintptr_t)(text))

/* Notes "text:OK" or, for an error, a name such as "text:ECONNRESET". */
six_status note_outcome(uintptr_t user, const six_value *args, size_t count);

/* Runs one turn that waits 5 ms at most, and fails the test if `deadline` has passed. */
void turn_before(uint64_t deadline, const char *waiting_for);

/* Runs the loop until `condition` holds. The test fails after 30 seconds. */
#define RUN_UNTIL(condition) \
    for (uint64_t give_up = six_now() + 30 * SECOND; !(condition);) \
    turn_before(give_up, #condition)

/* Runs turns until the loop has nothing that it could do without waiting. */
void run_until_quiet(void);

/* The next number of a seeded sequence. */
uint32_t next_random(uint64_t *seed);
