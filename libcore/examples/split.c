/* Counts primes twice, in one callback and then split across turns, and prints the loop's lag. */
#include <sixphase.h>
#include <stdio.h>
#include <stdlib.h>

#define MILLISECOND UINT64_C(1000000)

static uint64_t limit, number, primes;

static six_status test_next_thousand(uintptr_t user, const six_value *args, size_t count) {
    (void)user, (void)args, (void)count;
    for (int i = 0; i < 1000 && number < limit; i++, number++) {
        uint64_t divisor = 2;
        while (divisor * divisor <= number && number % divisor) {
            divisor++;
        }
        primes += divisor * divisor > number;
    }
    return number < limit ? SIX_OK : SIX_DONE;
}

static void measure(const char *name, uint64_t slice_ns) {
    six_loop *loop;
    six_monitor *monitor;
    number = 2;
    primes = 0;
    if (six_loop_new(&loop) < 0 || six_monitor_new(loop, MILLISECOND, &monitor) < 0 ||
        six_split_start(loop, slice_ns, test_next_thousand, 0, NULL, NULL) < 0 ||
        six_loop_run(loop) < 0) {
        exit(1);
    }
    /* One more turn, for the sample that the last slice held up. */
    six_loop_run_nowait(loop);
    printf("%s: %llu primes, %lld samples, lag up to %.1f ms\n", name, (unsigned long long)primes,
           (long long)six_monitor_get(monitor, SIX_MONITOR_SAMPLES),
           (double)six_monitor_lag(monitor, 100) / 1e6);
    six_object_release(monitor);
    six_object_release(loop);
}

int main(int argc, char **argv) {
    limit = argc > 1 ? strtoull(argv[1], NULL, 10) : 3000000;
    measure("whole", UINT64_MAX);
    measure("split", 2 * MILLISECOND);
    return 0;
}
