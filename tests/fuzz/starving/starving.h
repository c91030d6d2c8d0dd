/* Running a scenario again and again, with its first allocation failing, then its second, and so
 * on.
 *
 * Each run must end, and must either come to the expected result or meet an error that says that
 * memory ran out. It must leak no memory and no descriptor, and release every callback once. */
#pragma once

#include "support/fuzz.h"

typedef struct {
    const char *name;
    /* It has `loop`, and allocates nothing of its own. */
    void (*run)(void);
    /* What it notes when nothing fails. */
    const char *expected;
    /* How many of OpenSSL's allocations are failed, evenly spaced, unless all are asked for. With 0
     * none ever is. */
    size_t sample;
    /* It meets what is set up once in a process, so nothing runs before its first failure. */
    bool is_first;
} scenario;

#define SCENARIO(function, expected) {#function, function, expected, 0, false}

/* Each program defines it. It ends with a null name. */
extern const scenario scenarios[];

/* OpenSSL's allocations are so many that they are counted apart from all others. */
typedef enum { USUAL, OPENSSL } family;

/* allocator.c. From now on `count` allocations of a family fail, after `spared` that do not. */
void starve(family whose, size_t spared, size_t count);
/* While it is off, allocations neither fail nor count. Returns how it was. */
bool set_starving(bool on);
bool has_starved(void);
size_t allocations_made(void);
/* Counts one. */
bool allocation_fails(family whose);
/* Has each failure print its stack. */
extern bool shows_failures;

/* openssl.c. Checks that OpenSSL's error queue is empty, has it free what it keeps for this
 * thread, and returns how many blocks it still has. */
long settle_openssl(void);

/* main.c. Adds to the result. */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Notes bytes, or a hash of many. */
void note_bytes(const void *data, size_t size);
/* Says that the scenario was told of a failure. */
void note_failure(void);
/* Likewise for a status, which may only be SIX_ENOMEM or one that follows from it. */
void note_error(six_status status);
bool has_failed(void);
/* Ends the shortage and forgets the result so far. What follows must work. */
void recover(void);

static inline bool worked(six_status status) {
    if (status < 0) {
        note_error(status);
    }
    return status >= 0;
}

#define TRY(call) \
    do { \
        if (!worked(call)) { \
            return; \
        } \
    } while (0)

/* Keeps a reference until the run is over. Returns where to put it. */
void *held(void);
/* Declares `name`, which `call` puts in `out`. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MAKE(type, name, call) \
    type **out_##name = held(); \
    { \
        type **out = out_##name; \
        TRY(call); \
    } \
    type *name = *out_##name
/* NOLINTEND(bugprone-macro-parentheses) */

/* A completion that notes its result or its failure, and a release. AWAIT waits for the release. */
six_status on_done(uintptr_t user, const six_value *args, size_t count);
void on_release(uintptr_t user);
bool await(six_status started);
#define DONE on_done, 0, on_release
#define AWAIT(call) \
    do { \
        if (!await(call)) { \
            return; \
        } \
    } while (0)
/* The first result of the last completion, if it was bytes, or an object. */
extern six_slice last_bytes;
extern void *last_object;

/* Has an object's "error" count as a failure, and its "close" set a flag, which is returned. Null
 * means that this failed. */
const bool *follow(void *object);
/* Likewise, and notes at the end what a stream has read. */
const bool *follow_reading(six_stream *stream);

/* Seeded text that compresses. */
enum { SAMPLE_SIZE = 150000 };
extern char sample[SAMPLE_SIZE];
/* Returns a path in the scratch folder. The last four are valid. */
const char *scratch_path(const char *name);

/* client.c. A plain socket, so that a client never runs out of memory itself. */
bool listen_for_client(six_server *server);
/* Connects, sends all of `request`, and reads until `is_whole` says so or the server has closed. */
six_slice ask(six_slice request, bool (*is_whole)(six_slice received));
void close_client(void);
