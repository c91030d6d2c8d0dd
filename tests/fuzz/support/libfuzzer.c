/* libFuzzer's entry points. */
#include "support/fuzz.h"

/* With FUZZ_EXPORT set, writes the seeds and the dictionary into that folder, and exits. */
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    const char *folder = getenv("FUZZ_EXPORT");
    if (!folder) {
        return 0;
    }
    text path = {0};
    text dictionary = {0};
    for (const six_slice *seed = target.seeds; seed->data; seed++) {
        add_format(&path, "%s/corpus/seed-%td", folder, seed - target.seeds);
        write_file(path.data, seed->data, seed->size);
        clear(&path);
    }
    for (const six_slice *word = target.words; word->data; word++) {
        add_bytes(&dictionary, "\"", 1);
        for (size_t i = 0; i < word->size; i++) {
            add_format(&dictionary, "\\x%02x", (uint8_t)word->data[i]);
        }
        add_bytes(&dictionary, "\"\n", 2);
    }
    add_format(&path, "%s/dictionary", folder);
    write_file(path.data, dictionary.data, dictionary.size);
    clear(&path);
    clear(&dictionary);
    exit(0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    run_input((six_slice){(const char *)data, size});
    return 0;
}
