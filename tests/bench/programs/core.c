/*
 * Prints the CPU nanoseconds of one emit, timer or immediate. core.js does the same work in Node.
 *
 * usage: core emit|emit-by-name|timer|immediate COUNT
 */
#include <sixphase.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static six_loop *loop;
static uint64_t total, wanted;

static void check(int32_t status) {
    if (status < 0) {
        printf("failed with status %d\n", status);
        exit(1);
    }
}

static six_status add(uintptr_t user, const six_value *args, size_t count) {
    (void)user, (void)count;
    total += args[0].bits;
    return SIX_OK;
}

static six_emitter *adding_emitter(void) {
    six_emitter *emitter;
    check(six_emitter_new(&emitter));
    check(six_on(emitter, "data", add, 0));
    return emitter;
}

/* JavaScript interns its literals, so this is the counterpart of emit("data", value). */
static void emit(void) {
    six_emitter *emitter = adding_emitter();
    uint32_t event;
    check(six_emitter_intern(emitter, "data", &event));
    for (uint64_t i = 0; i < wanted; i++) {
        six_value value = {.kind = SIX_INTEGER, .bits = i & 1 ? 2 : 0};
        check(six_emit_interned(emitter, event, &value, 1));
    }
    six_object_release(emitter);
}

static void emit_by_name(void) {
    six_emitter *emitter = adding_emitter();
    for (uint64_t i = 0; i < wanted; i++) {
        six_value value = {.kind = SIX_INTEGER, .bits = i & 1 ? 2 : 0};
        check(six_emit(emitter, "data", &value, 1));
    }
    six_object_release(emitter);
}

static six_status never(uintptr_t user, const six_value *args, size_t count) {
    (void)user, (void)args, (void)count;
    return SIX_ECALLBACK;
}

static void timer(void) {
    for (; total < wanted; total++) {
        six_timer id;
        check(six_timer_start(loop, 1000000000, never, 0, NULL, &id));
        check(six_timer_cancel(loop, id));
    }
    check(six_loop_run(loop));
}

static six_status step(uintptr_t user, const six_value *args, size_t count) {
    (void)args, (void)count;
    return ++total < wanted ? six_immediate_start(loop, step, user, NULL, NULL) : SIX_OK;
}

static void immediate(void) {
    check(six_immediate_start(loop, step, 0, NULL, NULL));
    check(six_loop_run(loop));
}

static double cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double time_one(void (*work)(void), uint64_t count) {
    total = 0;
    wanted = count;
    double before = cpu_ns();
    work();
    double spent = cpu_ns() - before;
    check(total == wanted ? SIX_OK : SIX_ECALLBACK);
    return spent / (double)count;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*work)(void);
    } works[] = {
        {"emit", emit}, {"emit-by-name", emit_by_name}, {"timer", timer}, {"immediate", immediate}};
    for (size_t i = 0; argc == 3 && i < sizeof works / sizeof *works; i++) {
        if (strcmp(argv[1], works[i].name) == 0) {
            uint64_t count = strtoull(argv[2], NULL, 10);
            check(six_loop_new(&loop));
            time_one(works[i].work, count / 10);
            printf("%f\n", time_one(works[i].work, count));
            six_object_release(loop);
            return 0;
        }
    }
    return 2;
}
