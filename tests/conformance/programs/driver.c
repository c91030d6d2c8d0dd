/* Runs scenarios on the C interface. */
#include <sixphase.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 256, WORD = 32 };

typedef struct {
    char block[WORD], call[WORD], operation[WORD], words[3][WORD];
} step;

/* Blocks and ids are both found by name. */
typedef struct {
    char name[WORD];
    long calls;
    six_timer timer;
} named;

static step steps[MOST];
static named names[MOST];
static size_t step_count, name_count;
static six_loop *loop;
static six_emitter *emitter;
static const char *separator;

static int32_t check(int32_t status) {
    if (status < 0) {
        (void)fprintf(stderr, "%s\n", six_status_message(status));
        exit(1);
    }
    return status;
}

#define TRACE(...) (printf("%s", separator), printf(__VA_ARGS__), separator = " ")

static named *find(const char *name) {
    for (size_t i = 0; i < name_count; i++) {
        if (strcmp(names[i].name, name) == 0) {
            return &names[i];
        }
    }
    check(name_count < MOST ? SIX_OK : SIX_ELIMIT);
    names[name_count] = (named){0};
    memcpy(names[name_count].name, name, strlen(name));
    return &names[name_count++];
}

static void take(const step *next);

static six_status call_block(uintptr_t user, const six_value *args, size_t count) {
    named *block = (named *)user;
    if (count && args->kind == SIX_TEXT) {
        TRACE("%s(%.*s)", block->name, (int)args->bits, (const char *)args->data);
    } else {
        TRACE("%s", block->name);
    }
    long call = ++block->calls;
    for (size_t i = 0; i < step_count; i++) {
        if (strcmp(steps[i].block, block->name) == 0 && strtol(steps[i].call, NULL, 10) == call) {
            take(&steps[i]);
        }
    }
    return SIX_OK;
}

static six_status close_stream(uintptr_t stream, const six_value *args, size_t count) {
    return six_object_close((void *)stream);
}

static void call_from_stream(const char *event, uintptr_t block) {
    six_stream *writer;
    six_stream *reader;
    check(six_stream_pair(loop, &writer, &reader));
    check(six_on(reader, event, call_block, block));
    if (strcmp(event, "data") == 0) {
        check(six_on(reader, "data", close_stream, (uintptr_t)reader));
        check(six_stream_write(writer, "x", 1));
    } else {
        check(six_object_close(reader));
    }
    six_object_release(writer);
    six_object_release(reader);
}

static six_status trace_names(uintptr_t user, const six_value *args, size_t count) {
    TRACE("names=");
    for (size_t i = 0; i < count; i++) {
        printf("%s%.*s", i ? "," : "", (int)args[i].bits, (const char *)args[i].data);
    }
    return SIX_OK;
}

#define IS(text) (strcmp(next->operation, text) == 0)
#define BLOCK(index) ((uintptr_t)find(next->words[index]))

static void take_emitter_step(const step *next) {
    const char *event = next->words[0];
    if (IS("on") || IS("once") || IS("prepend") || IS("prepend_once")) {
        uint32_t flags = (strstr(next->operation, "once") ? SIX_ONCE : 0) |
                         (strstr(next->operation, "prepend") ? SIX_PREPEND : 0);
        if (check(six_emitter_add(emitter, event, flags, call_block, BLOCK(1), NULL, NULL)) ==
            SIX_MANY) {
            TRACE("warning");
        }
    } else if (IS("off")) {
        check(six_off(emitter, event, call_block, BLOCK(1)));
    } else if (IS("clear") || IS("clear_all")) {
        check(six_emitter_remove_all(emitter, IS("clear") ? event : NULL));
    } else if (IS("emit")) {
        six_value word = {.kind = SIX_TEXT, .bits = strlen(next->words[1]), .data = next->words[1]};
        int32_t result = six_emit(emitter, event, &word, 1);
        TRACE("%s", result == SIX_EUNHANDLED ? "unhandled" : check(result) ? "heard" : "unheard");
    } else if (IS("count")) {
        TRACE("count=%d", check(six_emitter_count(emitter, event)));
    } else if (IS("names")) {
        check(six_emitter_names(emitter, trace_names, 0));
    } else {
        check(IS("limit") ? six_emitter_set_max_listeners(emitter, (int32_t)strtol(event, NULL, 10))
                          : SIX_EINVAL);
    }
}

static void take(const step *next) {
    six_timer *timer = &find(next->words[0])->timer;
    if (IS("timeout") || IS("interval")) {
        uint64_t delay = strtoull(next->words[1], NULL, 10) * 1000000;
        check((IS("timeout") ? six_timer_start : six_interval_start)(loop, delay, call_block,
                                                                     BLOCK(2), NULL, timer));
    } else if (IS("immediate")) {
        check(six_immediate_start(loop, call_block, BLOCK(1), NULL, timer));
    } else if (IS("cancel")) {
        six_timer_cancel(loop, *timer);
    } else if (IS("ref") || IS("unref")) {
        six_timer_set_ref(loop, *timer, IS("ref"));
    } else if (IS("refresh")) {
        six_timer_refresh(loop, *timer);
    } else if (IS("tick")) {
        check(six_next_tick(loop, call_block, BLOCK(0), NULL));
    } else if (IS("io") || IS("close")) {
        call_from_stream(IS("io") ? "data" : "close", BLOCK(0));
    } else if (IS("log")) {
        TRACE("%s", next->words[0]);
    } else {
        take_emitter_step(next);
    }
}

static void run(void) {
    separator = "";
    check(six_loop_new(&loop));
    check(six_emitter_new(&emitter));
    check(six_immediate_start(loop, call_block, (uintptr_t)find("main"), NULL, NULL));
    check(six_loop_run(loop));
    puts("");
    six_object_release(emitter);
    six_object_release(loop);
    step_count = name_count = 0;
}

int main(void) {
    char line[MOST];
    while (fgets(line, sizeof line, stdin)) {
        check(step_count < MOST ? SIX_OK : SIX_ELIMIT);
        step *next = memset(&steps[step_count], 0, sizeof *next);
        if (sscanf(line, "%31s %31s %31s %31s %31s %31s", next->block, next->call, next->operation,
                   next->words[0], next->words[1], next->words[2]) == 1) {
            run();
        } else {
            step_count++;
        }
    }
    return 0;
}
