/* Prints "tick", "timer" and "immediate": the order in which a loop runs them. */
#include <sixphase.h>
#include <stdio.h>

static six_status say(uintptr_t user, const six_value *args, size_t count) {
    (void)args, (void)count;
    return puts((const char *)user) < 0 ? SIX_EIO : SIX_OK;
}

int main(void) {
    six_loop *loop;
    six_status status = six_loop_new(&loop);
    if (status == SIX_OK) {
        six_immediate_start(loop, say, (uintptr_t)"immediate", NULL, NULL);
        six_timer_start(loop, 0, say, (uintptr_t)"timer", NULL, NULL);
        six_next_tick(loop, say, (uintptr_t)"tick", NULL);
        status = six_loop_run(loop);
        six_object_release(loop);
    }
    if (status < 0) {
        (void)fprintf(stderr, "%s\n", six_status_message(status));
    }
    return status < 0;
}
