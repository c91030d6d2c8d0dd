/* Memory, messages, text and time. */
#include "common/util.h"

#include <stdarg.h>
#include <time.h>

void free_text(char **text) { free(*text); }

static void *checked(void *block) {
    if (!block) {
        (void)fputs("sixctl: out of memory\n", stderr);
        _exit(1);
    }
    return block;
}

void *allocate(size_t size) { return checked(calloc(1, size)); }

void *resize(void *block, size_t size) { return checked(realloc(block, size)); }

#define FORMAT_INTO(text, pattern) \
    va_list arguments; \
    va_start(arguments, pattern); \
    (text) = checked(vasprintf(&(text), pattern, arguments) < 0 ? NULL : (text)); \
    va_end(arguments)

char *format(const char *pattern, ...) {
    char *text;
    FORMAT_INTO(text, pattern);
    return text;
}

/* Users' text can neither forge a line nor steer the terminal. */
static void say(const char *prefix, char *text) {
    for (char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ') {
            *at = '?';
        }
    }
    (void)fflush(stdout);
    (void)fprintf(stderr, "%s%s\n", prefix, text);
    free(text);
}

void die(const char *pattern, ...) {
    char *text;
    FORMAT_INTO(text, pattern);
    say("sixctl: ", text);
    exit(1);
}

void warn(const char *pattern, ...) {
    char *text;
    FORMAT_INTO(text, pattern);
    say("sixctl: ", text);
}

void note(const char *pattern, ...) {
    char stamp[32];
    struct tm local;
    (void)strftime(stamp, sizeof stamp, "%FT%T: ", localtime_r(&(time_t){time(NULL)}, &local));
    char *text;
    FORMAT_INTO(text, pattern);
    say(stamp, text);
}

bool same(const char *first, const char *second) { return strcmp(first, second) == 0; }

bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && same(text + strlen(text) - strlen(end), end);
}

bool is_among(const char *word, const char *list) {
    while (*list) {
        size_t length = strcspn(list, " ");
        if (length == strlen(word) && memcmp(word, list, length) == 0) {
            return true;
        }
        list += length + (list[length] != '\0');
    }
    return false;
}

bool is_digits(const char *text) { return *text && !text[strspn(text, "0123456789")]; }

char *lower_case(const char *text) {
    char *copy = format("%s", text);
    for (char *at = copy; *at; at++) {
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    }
    return copy;
}

int signal_number(const char *name) {
    if (is_digits(name)) {
        long number = strtol(name, NULL, 10);
        return number < NSIG ? (int)number : 0;
    }
    name += strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
    for (int number = 1; number < NSIG; number++) {
        const char *known = sigabbrev_np(number);
        if (known && strcasecmp(name, known) == 0) {
            return number;
        }
    }
    return 0;
}

int64_t wall_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

void nap(int milliseconds) { usleep((useconds_t)milliseconds * 1000); }

static six_loop *loop;

void forget_loop(void) { loop = NULL; }

six_loop *the_loop(void) {
    six_status status = loop ? SIX_OK : six_loop_new(&loop);
    if (status < 0) {
        die("cannot make an event loop: %s", six_status_message(status));
    }
    return loop;
}

CALLBACK(on_exit_code, int *code) {
    *code = (int)(args[1].bits ? 128 + args[1].bits : args[0].bits);
}

CALLBACK(on_overdue, void *process) { six_object_close(process); }

int run_command(six_command *command, uint64_t timeout_ns) {
    six_process *process;
    int code = six_spawn(the_loop(), command, &process);
    six_object_release(command);
    if (code < 0) {
        return code;
    }
    six_timer timer;
    code = SIX_ETIMEDOUT;
    six_on(process, "exit", on_exit_code, (uintptr_t)&code);
    six_timer_start(the_loop(), timeout_ns, on_overdue, (uintptr_t)process, NULL, &timer);
    six_timer_set_ref(the_loop(), timer, false);
    six_loop_run(the_loop());
    six_timer_cancel(the_loop(), timer);
    six_object_release(process);
    return code;
}

void lines_feed(lines *self, const char *data, size_t size, size_t limit, lines_sink sink,
                void *user) {
    const char *last = memrchr(data, '\n', size);
    size_t whole = last ? (size_t)(last + 1 - data) : 0;
    if (whole && self->size) {
        self->data = resize(self->data, self->size + whole);
        memcpy(self->data + self->size, data, whole);
        self->size += whole;
        lines_finish(self, sink, user);
    } else if (whole) {
        sink(user, data, whole);
    }
    if (size > whole) {
        self->data = resize(self->data, self->size + size - whole);
        memcpy(self->data + self->size, data + whole, size - whole);
        self->size += size - whole;
    }
    if (self->size > limit) {
        lines_finish(self, sink, user);
    }
}

void lines_finish(lines *self, lines_sink sink, void *user) {
    lines taken = *self;
    *self = (lines){0};
    if (taken.size && sink) {
        sink(user, taken.data, taken.size);
    }
    free(taken.data);
}
