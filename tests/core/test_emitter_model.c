/* Random use of an emitter, also from inside its listeners, against a model that copies arrays. */
#include "support/scene.h"

enum { EVENTS = 3, MAX_LISTENERS = 4096, MAX_NESTING = 3 };

static const char *const names[EVENTS] = {"a", "ab", "close"};

/* The real emitter and the model are each driven by their own copy of one sequence of numbers. */
typedef struct {
    bool real;
    uint64_t seed;
    uint64_t history;
    int nesting;
    size_t added;
    size_t event_of[MAX_LISTENERS];
    bool once[MAX_LISTENERS];
    bool fired[MAX_LISTENERS];
    size_t lists[EVENTS][MAX_LISTENERS];
    size_t counts[EVENTS];
} world;

static world now;
static six_emitter *emitter;
static int releases[MAX_LISTENERS];

static void act(void);

static void remember(uint64_t fact) { now.history = now.history * 1000003 + fact + 1; }

static six_status listener(uintptr_t number, const six_value *args, size_t count) {
    remember(number);
    if (now.nesting < MAX_NESTING && next_random(&now.seed) % 3 == 0) {
        now.nesting++;
        act();
        act();
        now.nesting--;
    }
    assert_true(!now.real || !releases[number]);
    return SIX_OK;
}

static void release(uintptr_t number) { releases[number]++; }

static void add(size_t event, uint32_t flags) {
    if (now.added == MAX_LISTENERS) {
        return;
    }
    size_t number = now.added++;
    now.event_of[number] = event;
    now.once[number] = flags & SIX_ONCE;
    if (now.real) {
        assert_ok(six_emitter_add(emitter, names[event], flags, listener, number, release, NULL));
        return;
    }
    size_t *list = now.lists[event];
    size_t place = flags & SIX_PREPEND ? 0 : now.counts[event];
    memmove(list + place + 1, list + place, (now.counts[event]++ - place) * sizeof *list);
    list[place] = number;
}

static bool off(size_t number) {
    size_t event = now.event_of[number];
    if (now.real) {
        return six_off(emitter, names[event], listener, number);
    }
    size_t *list = now.lists[event];
    for (size_t i = 0; i < now.counts[event]; i++) {
        if (list[i] == number) {
            memmove(list + i, list + i + 1, (--now.counts[event] - i) * sizeof *list);
            return true;
        }
    }
    return false;
}

static int32_t emit(size_t event) {
    if (now.real) {
        return six_emit(emitter, names[event], NULL, 0);
    }
    size_t snapshot[MAX_LISTENERS];
    size_t count = now.counts[event];
    memcpy(snapshot, now.lists[event], count * sizeof *snapshot);
    for (size_t i = 0; i < count; i++) {
        size_t number = snapshot[i];
        if (!now.fired[number]) {
            now.fired[number] = now.once[number];
            if (now.once[number]) {
                off(number);
            }
            listener(number, NULL, 0);
        }
    }
    return count > 0;
}

static void act(void) {
    size_t event = next_random(&now.seed) % EVENTS;
    uint32_t choice = next_random(&now.seed) % 12;
    if (choice < 4) {
        add(event, choice);
    } else if (choice < 6 && now.added) {
        remember(off(now.added - 1 - next_random(&now.seed) % 8 % now.added));
    } else if (choice == 6) {
        now.counts[event] = 0;
        assert_ok(now.real ? six_emitter_remove_all(emitter, names[event]) : SIX_OK);
    } else {
        remember((uint64_t)emit(event));
    }
    remember(now.real ? (size_t)six_emitter_count(emitter, names[event]) : now.counts[event]);
}

static uint64_t history_of(uint64_t seed, bool real) {
    memset(&now, 0, sizeof now);
    now.real = real;
    now.seed = seed;
    for (int step = 0; step < 300; step++) {
        act();
    }
    return now.history;
}

static void the_emitter_does_what_the_model_does(void **state) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        memset(releases, 0, sizeof releases);
        assert_ok(six_emitter_new(&emitter));
        if (history_of(seed, false) != history_of(seed, true)) {
            fail_msg("they differ with seed %d", (int)seed);
        }
        six_object_release(emitter);
        for (size_t i = 0; i < now.added; i++) {
            assert_int_equal(releases[i], 1);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(the_emitter_does_what_the_model_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
