/* usage: starve_x [SCENARIO [SPARED COUNT [openssl]]]
 * Runs every scenario, or one, or only the run that a failure names, which shows the allocation. */
#include "starving/starving.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

/* A failure is tried alone, and as the start of a shortage. That ends, since a server rightly waits
 * for as long as memory is short. */
enum { SHORTAGE = 8, MAX_HELD = 48 };

char sample[SAMPLE_SIZE];
six_slice last_bytes;
void *last_object;

typedef struct {
    bool closed;
    bool ended;
    size_t size;
    uint32_t hash;
} follower;

static struct {
    char result[4096];
    unsigned failures;
    void *held[MAX_HELD];
    size_t held_count;
    follower followers[MAX_HELD];
    size_t follower_count;
    /* Completions that have been accepted, called and released. */
    unsigned started, done, released;
    bool last_failed;
    bool has_recovered;
    family whose;
} state;

static char run_name[128];

void note(const char *format, ...) {
    size_t size = strlen(state.result);
    check(size < sizeof state.result / 2);
    if (size) {
        state.result[size++] = ' ';
    }
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(state.result + size, sizeof state.result - size, format, arguments);
    va_end(arguments);
}

static uint32_t add_to_hash(uint32_t hash, const uint8_t *data, size_t size) {
    for (size_t i = 0; i < size; i++) {
        hash = hash * 31 + data[i];
    }
    return hash;
}

static void note_hash(size_t size, uint32_t hash) {
    bool is_sample = size <= SAMPLE_SIZE && hash == add_to_hash(0, (uint8_t *)sample, size);
    note(is_sample ? "sample:%zu" : "bytes", size);
}

void note_bytes(const void *data, size_t size) {
    for (size_t i = 0; i < size; i++) {
        char byte = ((const char *)data)[i];
        if (size > 40 || byte < ' ' || byte > '~') {
            note_hash(size, add_to_hash(0, data, size));
            return;
        }
    }
    note("%.*s", (int)size, (const char *)data);
}

void note_failure(void) {
    if (!has_starved() || state.has_recovered) {
        fail("it failed with all its memory, after \"%s\"", state.result);
    }
    state.failures++;
}

bool has_failed(void) { return state.failures; }

void recover(void) {
    set_starving(false);
    state.has_recovered = true;
    state.failures = 0;
    *state.result = '\0';
}

void note_error(six_status status) {
    /* What one end sees when the other has failed. */
    bool follows = status == SIX_ECONNRESET || status == SIX_EPIPE || status == SIX_ETRUNCATED ||
                   status == SIX_ECLOSED || status == SIX_EWORKER;
    /* OpenSSL tells its peer by an alert, and in a handshake does not always tell us why. */
    follows |= state.whose == OPENSSL && (status == SIX_EPROTO || status == SIX_EAUTH);
    if (status != SIX_ENOMEM && !follows && !has_failed()) {
        fail("it failed with %s, after \"%s\"", six_status_name(status), state.result);
    }
    note_failure();
}

void *held(void) {
    check(state.held_count < MAX_HELD);
    return (void *)&state.held[state.held_count++];
}

static void note_value(const six_value *value) {
    if (value->kind == SIX_BYTES || value->kind == SIX_TEXT) {
        note_bytes(value->data, value->bits);
    }
    for (size_t i = 0; value->kind == SIX_LIST && i < value->bits; i++) {
        note_value((const six_value *)value->data + i);
    }
}

six_status on_done(uintptr_t user, const six_value *args, size_t count) {
    static char copy[2 * SAMPLE_SIZE];
    state.done++;
    state.last_failed = count && args->kind == SIX_ERROR && !worked(six_error_status(args->data));
    if (count < 2 || state.last_failed) {
        return SIX_OK;
    }
    note_value(&args[1]);
    if (args[1].kind == SIX_BYTES) {
        check(args[1].bits <= sizeof copy);
        last_bytes = (six_slice){memmove(copy, args[1].data, args[1].bits), args[1].bits};
    } else if (args[1].kind == SIX_OBJECT) {
        six_object_retain(last_object = *(void **)held() = (void *)args[1].data);
    }
    return SIX_OK;
}

void on_release(uintptr_t user) { state.released++; }

bool await(six_status started) {
    if (!worked(started)) {
        return false;
    }
    state.started++;
    RUN_UNTIL (state.released == state.started)
        ;
    check(state.done == state.started);
    return !state.last_failed;
}

static six_status on_error(uintptr_t user, const six_value *args, size_t count) {
    check(!worked(six_error_status(args->data)));
    return SIX_OK;
}

static six_status on_close(uintptr_t user, const six_value *args, size_t count) {
    ((follower *)user)->closed = true;
    return SIX_OK;
}

static six_status on_data(uintptr_t user, const six_value *args, size_t count) {
    follower *self = (follower *)user;
    self->size += args->bits;
    self->hash = add_to_hash(self->hash, args->data, args->bits);
    return SIX_OK;
}

static six_status on_end(uintptr_t user, const six_value *args, size_t count) {
    /* A server that has no memory for a connection closes it unread. */
    if (!((follower *)user)->size) {
        note_failure();
    }
    note_hash(((follower *)user)->size, ((follower *)user)->hash);
    return SIX_OK;
}

const bool *follow(void *object) {
    check(state.follower_count < MAX_HELD);
    follower *self = &state.followers[state.follower_count++];
    bool listens = worked(six_on(object, "error", on_error, 0)) &&
                   worked(six_on(object, "close", on_close, (uintptr_t)self));
    return listens ? &self->closed : NULL;
}

const bool *follow_reading(six_stream *stream) {
    uintptr_t self = (uintptr_t)&state.followers[state.follower_count];
    const bool *closed = follow(stream);
    bool listens = closed && worked(six_on(stream, "end", on_end, self)) &&
                   worked(six_on(stream, "data", on_data, self));
    return listens ? closed : NULL;
}

const char *scratch_path(const char *name) {
    static char paths[4][PATH_MAX];
    static size_t next;
    char *path = paths[next++ % COUNT(paths)];
    (void)snprintf(path, PATH_MAX, "%s/%s", scratch_folder(), name);
    return path;
}

/* Returns whether an allocation failed. */
static bool run_once(const scenario *self, family whose, size_t spared, size_t count) {
    (void)snprintf(run_name, sizeof run_name, "The run: %s %zu %zu%s\n", self->name, spared, count,
                   whose == OPENSSL ? " openssl" : "");
    memset(&state, 0, sizeof state);
    state.whose = whose;
    note_descriptors();
    starve(whose, spared, count);
    if (worked(six_loop_new(&loop))) {
        self->run();
        if (!state.failures && strcmp(state.result, self->expected) != 0) {
            fail("it met no error, and came to \"%s\", not \"%s\"", state.result, self->expected);
        }
        /* Closing cancels what is left, which is no fault. */
        state.failures++;
        state.has_recovered = false;
        check_ok(six_object_close(loop));
        six_object_release(loop);
        loop = NULL;
    }
    for (size_t i = 0; i < state.held_count; i++) {
        six_object_release(state.held[i]);
    }
    close_client();
    check(state.released == state.started);
    check_descriptors();
    set_starving(false);
    return has_starved();
}

/* A failure can lead OpenSSL to something that it caches, but only a leak grows every time. */
static void run_for_openssl(const scenario *self, size_t spared, size_t count) {
    for (int runs = 0; runs < 3; runs++) {
        long before = settle_openssl();
        run_once(self, OPENSSL, spared, count);
        if (settle_openssl() <= before) {
            return;
        }
    }
    fail("it leaks blocks of OpenSSL's");
}

static void fail_usual(const scenario *self) {
    size_t spared = 0;
    for (; run_once(self, USUAL, spared, 1); spared++) {
        run_once(self, USUAL, spared, SHORTAGE);
    }
    check(spared > 0);
    printf("%s: %zu allocations\n", self->name, spared);
}

static void fail_openssl(const scenario *self, bool all) {
    run_for_openssl(self, SIZE_MAX, 0);
    size_t total = allocations_made();
    check(total > 0);
    size_t tries = all || total < self->sample ? total : self->sample;
    for (size_t i = 0; i < tries; i++) {
        run_for_openssl(self, i * total / tries, 1);
        run_for_openssl(self, i * total / tries, SHORTAGE);
    }
    printf("%s: %zu of OpenSSL's %zu allocations\n", self->name, tries, total);
}

static void show_run(int signal) { (void)!write(STDERR_FILENO, run_name, strlen(run_name)); }

int main(int argc, char **argv) {
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = show_run, .sa_flags = (int)SA_RESETHAND},
              NULL);
    uint64_t seed = 1;
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        sample[i] = (char)('a' + next_random(&seed) % 16);
    }
    unsigned chosen = 0;
    for (const scenario *each = scenarios; each->name; each++) {
        if (argc > 1 && strcmp(argv[1], each->name) != 0) {
            /* What it sets up changes how many allocations the others make. */
            if (each->is_first && !chosen) {
                run_once(each, USUAL, SIZE_MAX, 0);
            }
            continue;
        }
        chosen++;
        if (!each->is_first) {
            run_once(each, USUAL, SIZE_MAX, 0);
        }
        if (argc > 3) {
            shows_failures = true;
            size_t spared = strtoul(argv[2], NULL, 10);
            size_t count = strtoul(argv[3], NULL, 10);
            if (argc > 4) {
                run_for_openssl(each, spared, count);
            } else {
                run_once(each, USUAL, spared, count);
            }
            continue;
        }
        fail_usual(each);
        if (each->sample) {
            fail_openssl(each, getenv("SIXPHASE_STARVE_ALL") != NULL);
        }
        (void)fflush(stdout);
    }
    check(chosen);
    memset(&state, 0, sizeof state);
    last_object = NULL;
    *run_name = '\0';
    return 0;
}
