/* What every part of sixctl uses: memory, messages, JSON, files and the home folder. */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <json.h>
#include <signal.h>
#include <sixphase.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

/* The version of the saved list, of an app's record, and of what goes over the sockets. */
enum { FORMAT_VERSION = 1, MAX_INSTANCES = 512 };

/* Defines a six_callback whose user data is `parameter`, a declaration. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CALLBACK(name, parameter) \
    static void name##_body(parameter, const six_value *args); \
    static six_status name(uintptr_t user, const six_value *args, size_t count) { \
        (void)count; \
        name##_body((void *)user, args); \
        return SIX_OK; \
    } \
    static void name##_body(__attribute__((unused)) parameter, \
                            __attribute__((unused)) const six_value *args)

/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct json_object json;

/* Variables of these two types are freed at the end of their block. */
#define OWNED_TEXT __attribute__((cleanup(free_text))) char *
#define OWNED_JSON __attribute__((cleanup(free_json))) json *
void free_text(char **text);
void free_json(json **value);

extern const char embedded_preload_cjs[], embedded_evaluate_cjs[], embedded_sample_config_js[],
    embedded_help_txt[];

_Noreturn void die(const char *pattern, ...) PRINTF(1);
void warn(const char *pattern, ...) PRINTF(1);
/* Writes a dated line to the standard error, which in the background is sixctl.log. */
void note(const char *pattern, ...) PRINTF(1);
/* These end the program when memory runs out. */
void *allocate(size_t size);
void *resize(void *block, size_t size);
char *format(const char *pattern, ...) PRINTF(1);

bool same(const char *first, const char *second);
bool ends_with(const char *text, const char *end);
/* Whether `word` is one of the words of `list`, which spaces separate. */
bool is_among(const char *word, const char *list);
bool is_digits(const char *text);
char *lower_case(const char *text);
/* Returns the number of "SIGINT", "int" or "2", or 0. */
int signal_number(const char *name);
int64_t wall_ms(void);
void nap(int milliseconds);
six_loop *the_loop(void);
/* Makes the_loop a new one, as a forked child needs. */
void forget_loop(void);
/* Runs a command to its end, and releases it. Returns its exit code, or a negative status. */
int run_command(six_command *command, uint64_t timeout_ns);

/* A missing member reads as null, "", 0 or an empty list. */
json *get(const json *object, const char *key);
const char *get_text(const json *object, const char *key);
int64_t get_number(const json *object, const char *key);
bool get_flag(const json *object, const char *key);
const char *text_of(const json *value);
size_t length_of(const json *list);
json *element(const json *list, size_t index);
/* `put` and `append` take over the value, and `share` adds a reference for them. */
void put(json *object, const char *key, json *value);
void put_text(json *object, const char *key, const char *text);
void put_number(json *object, const char *key, int64_t number);
void put_flag(json *object, const char *key, bool flag);
void append(json *list, json *value);
json *share(const json *value);
void put_all(json *object, const json *source);
const char *encode(const json *value);
/* Loops over a list. The outer loop only declares the index, so `break` works as usual. */
#define EACH(item, list) \
    for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (json * (item); \
             item##_at < length_of(list) && ((item) = element(list, item##_at), true); \
             item##_at++)

/* Returns a file's bytes and a terminator, or null and errno: EFBIG past 16 MiB. */
char *read_file(const char *path, size_t *size);
json *read_json(const char *path);
bool write_all(int fd, const char *data, size_t size);
/* Replaces a file in one step, or leaves it and sets errno. `durable` waits for the disk. */
bool replace_file(const char *path, const char *text, int mode, bool durable);
bool make_folders(const char *path, int mode);
/* Resolves `path` against `base`, dropping "." and ".." but following no link. */
char *absolute(const char *base, const char *path);

/* $SIXCTL_HOME, which is made and checked at the first call. */
const char *home(void);
char *home_path(const char *name);
/* Takes a lock that is named by a file in the run folder. Closing the result gives it back. */
int take_lock(const char *name);
/* This program's file, as it was named at the first call. */
const char *own_program(void);

/* Collects bytes, to give them out as whole lines. */
typedef struct {
    char *data;
    size_t size;
} lines;
/* Gets one or more lines. Only the last call, or one past the limit, may lack the newline. */
typedef void (*lines_sink)(void *user, const char *data, size_t size);
void lines_feed(lines *self, const char *data, size_t size, size_t limit, lines_sink sink,
                void *user);
void lines_finish(lines *self, lines_sink sink, void *user);
/* Parses the line at the start of `*data`, and steps past it. Null if it is not JSON. */
json *lines_take_json(const char **data, size_t *size);
