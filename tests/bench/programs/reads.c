/*
 * Prints the CPU microseconds of one whole-file read with 64 in flight, or the elapsed milliseconds
 * of one that starts behind eight long key derivations. reads.js and reads.py do the same.
 *
 * usage: reads many|behind FILE COUNT
 */
#include <sixphase.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { IN_FLIGHT = 64, FILE_SIZE = 4096, DERIVATIONS = 8 };

static six_loop *loop;
static const char *path;
static long left;

static void check(bool good) {
    if (!good) {
        puts("a job failed");
        exit(1);
    }
}

static six_status on_read(uintptr_t user, const six_value *args, size_t count);

static void start_read(void) {
    left--;
    check(six_fs_read_file(loop, path, UINT64_MAX, on_read, 0, NULL, NULL) == SIX_OK);
}

static uint64_t read_at;

static six_status on_read(uintptr_t user, const six_value *args, size_t count) {
    (void)user, (void)count;
    check(args[0].kind == SIX_NULL && args[1].bits == FILE_SIZE);
    if (left > 0) {
        start_read();
    } else {
        read_at = six_now();
    }
    return SIX_OK;
}

static double read_many(long count) {
    clock_t before = clock();
    left = count;
    for (int i = 0; i < IN_FLIGHT; i++) {
        start_read();
    }
    check(six_loop_run(loop) == SIX_OK);
    return (double)(clock() - before) * 1e6 / CLOCKS_PER_SEC / (double)count;
}

static six_status on_key(uintptr_t user, const six_value *args, size_t count) {
    (void)user, (void)count;
    check(args[0].kind == SIX_NULL);
    return SIX_OK;
}

static double read_behind(long iterations) {
    for (int i = 0; i < DERIVATIONS; i++) {
        check(six_crypto_pbkdf2(loop, "sha256", "password", 8, "salt", 4, (uint64_t)iterations, 32,
                                on_key, 0, NULL, NULL) == SIX_OK);
    }
    /* By now the derivations have the threads. */
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    uint64_t before = six_now();
    start_read();
    check(six_loop_run(loop) == SIX_OK);
    return (double)(read_at - before) / 1e6;
}

int main(int argc, char **argv) {
    check(argc == 4 && six_loop_new(&loop) == SIX_OK);
    path = argv[2];
    long count = strtol(argv[3], NULL, 10);
    read_many(5000);
    printf("%f\n", strcmp(argv[1], "many") == 0 ? read_many(count) : read_behind(count));
    six_object_release(loop);
    return 0;
}
