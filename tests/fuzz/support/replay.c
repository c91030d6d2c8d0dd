/* Running a target without libFuzzer: the files that are named, or else its seeds and a fixed
 * sequence of mutations of them. */
#include "support/fuzz.h"

#include <signal.h>
#include <unistd.h>

static text current;

/* The sanitizers abort too, as CMakeLists.txt has them do. */
static void show_input(int signal) {
    static const char title[] = "The input, for printf:\n";
    (void)!write(STDERR_FILENO, title, sizeof title - 1);
    for (size_t i = 0; is_in_input && i < current.size; i++) {
        uint8_t byte = (uint8_t)current.data[i];
        char escape[] = {'\\', (char)('0' + byte / 64), (char)('0' + byte / 8 % 8),
                         (char)('0' + byte % 8)};
        bool is_plain = byte >= ' ' && byte <= '~' && byte != '\\' && byte != '%' && byte != '\'';
        (void)!write(STDERR_FILENO, is_plain ? &current.data[i] : escape, is_plain ? 1 : 4);
    }
    (void)!write(STDERR_FILENO, "\n", 1);
}

/* From a block of its very size, so that reading past its end is caught. */
static void run_current(void) {
    char *exact = malloc(current.size ? current.size : 1);
    check(exact);
    memcpy(exact, current.data, current.size);
    run_input((six_slice){exact, current.size});
    free(exact);
    clear(&current);
}

static six_slice pick(const six_slice *list, uint64_t *seed) {
    size_t count = 1;
    while (list[count].data) {
        count++;
    }
    return list[next_random(seed) % count];
}

/* Replaces up to a few bytes with a word, a byte, a part of a seed, or nothing. */
static void mutate(uint64_t *seed) {
    char byte = (char)next_random(seed);
    six_slice added = {&byte, next_random(seed) % 2};
    uint32_t kind = next_random(seed) % 4;
    if (kind == 0) {
        added = pick(target.words, seed);
    } else if (kind == 1) {
        added = pick(target.seeds, seed);
        take_bytes(&added, next_random(seed) % added.size);
        added = take_bytes(&added, next_random(seed) % 64);
    }
    text before = current;
    six_slice rest = slice_of(&before);
    six_slice start = take_bytes(&rest, next_random(seed) % (rest.size + 1));
    take_bytes(&rest, kind == 2 ? 1 : next_random(seed) % 4);
    current = (text){0};
    add_bytes(&current, start.data, start.size);
    add_bytes(&current, added.data, added.size);
    add_bytes(&current, rest.data, rest.size);
    clear(&before);
}

int main(int argc, char **argv) {
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = show_input, .sa_flags = (int)SA_RESETHAND},
              NULL);
    for (int i = 1; i < argc; i++) {
        six_buffer *file;
        check_ok(six_fs_read_file_sync(argv[i], UINT64_MAX, &file, NULL));
        add_bytes(&current, six_buffer_data(file), six_buffer_size(file));
        six_object_release(file);
        run_current();
    }
    if (argc > 1) {
        return 0;
    }
    for (const six_slice *each = target.seeds; each->data; each++) {
        add_bytes(&current, each->data, each->size);
        run_current();
    }
    uint64_t seed = 1;
    for (unsigned i = 0; i < target.mutations; i++) {
        six_slice first = pick(target.seeds, &seed);
        add_bytes(&current, first.data, first.size);
        for (uint32_t left = 1 + next_random(&seed) % 3; left; left--) {
            mutate(&seed);
        }
        run_current();
    }
    return 0;
}
