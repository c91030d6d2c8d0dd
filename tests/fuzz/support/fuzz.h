/* What every fuzz target defines, and what they all use. */
#pragma once

#include <sixphase.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define BYTES(literal) {literal, sizeof(literal) - 1}
#define HEADER(name, value) {BYTES(name), BYTES(value)}
#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

typedef struct {
    /* Runs one input, and aborts if an oracle fails. */
    void (*run)(six_slice input);
    /* Whole inputs, and pieces to put into them. Both lists end with null data. */
    const six_slice *seeds;
    const six_slice *words;
    /* How many mutations the test runs. */
    unsigned mutations;
} fuzz_target;

extern const fuzz_target target;

/* Between inputs the process is the driver's, which has files of its own. */
extern bool is_in_input;

static inline void run_input(six_slice input) {
    is_in_input = true;
    target.run(input);
    is_in_input = false;
}

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define check(condition) ((condition) ? (void)0 : fail("%s:%d: %s", __FILE__, __LINE__, #condition))
#define check_ok(call) check((call) >= 0)

/* These take from the front of an input. Past its end, they give 0 and nothing. */
uint8_t take_byte(six_slice *input);
six_slice take_bytes(six_slice *input, size_t size);
/* Takes all before `mark`, and the mark. */
six_slice take_until(six_slice *input, char mark);

uint32_t next_random(uint64_t *seed);

/* Bytes that grow, with a terminator once there are any. All zeros is empty. */
typedef struct {
    char *data;
    size_t size;
    size_t capacity;
} text;

void add_bytes(text *to, const void *data, size_t size);
void add_format(text *to, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Writes values out, which reads every byte that they point to. */
void add_values(text *to, const six_value *values, size_t count);
void clear(text *bytes);
static inline six_slice slice_of(const text *bytes) {
    return (six_slice){bytes->data, bytes->size};
}
bool starts_with(six_slice bytes, const char *start);
bool contains(six_slice bytes, const char *part);
/* Fails, showing both, unless they are equal. */
void check_same(const char *what, const text *expected, const text *found);

/* Each input has a loop of its own. Closing it checks that no descriptor was left open. */
extern six_loop *loop;
void open_loop(void);
void close_loop(void);
/* The two halves of that check. */
void note_descriptors(void);
void check_descriptors(void);

/* Runs turns until the loop has nothing that it could do without waiting. */
void settle(void);
/* Likewise, but returns false after that many turns. */
bool settle_within(unsigned turns);
/* Runs one turn that may wait a moment, and fails if `deadline` has passed. */
void turn_before(uint64_t deadline, const char *waiting_for);
#define RUN_UNTIL(condition) \
    for (uint64_t give_up = six_now() + 30 * SECOND; !(condition);) \
    turn_before(give_up, #condition)

/* Settles, and goes on for as long as the pool has jobs. */
void finish_jobs(void);
/* Puts the library's clock forward by more than any usual timeout's half. */
void skip_time(void);

six_status ignore(uintptr_t user, const six_value *args, size_t count);

/* Returns an empty folder of this process, which is removed when it exits. */
const char *scratch_folder(void);
void write_file(const char *path, const void *data, size_t size);
