/* From ecosystem files and flags to specs. Bad input ends the program, before anything has changed.
 *
 * A spec is a JSON object with the keys of an ecosystem file, each in one form and with its default
 * filled in. Times are in milliseconds, sizes in bytes, and paths are absolute. */
#pragma once

#include "common/util.h"

typedef enum {
    TEXT,
    FLAG,
    COUNT_OF,
    DURATION,
    SIZE,
    WORDS,
    NAMES,
    CODES,
    VARIABLES,
    INSTANCES,
    MODE,
    WATCH,
    SIGNAL,
    CRON,
    ADDRESS,
    URL
} kind;

typedef struct {
    const char *name;
    kind kind;
    /* Its default, as a user would write it, or null. */
    const char *initial;
    /* Other names for it, which spaces separate. */
    const char *aliases;
} setting;

/* settings.c */
const setting *setting_find(const char *name);
/* Returns a value in the spec's form. `where` names it in an error. */
json *setting_read(const setting *key, const json *value, const char *where);
void settings_fill_defaults(json *spec);

/* spec.c. `source` says where `app` is from, and `environment` is the NAME of env_NAME or null. */
json *spec_make(const json *app, const json *flags, const char *environment, const char *source);
void spec_check_ranges(const json *spec, const char *source);
/* Makes the log `key` absolute, or gives it the usual path, which ends in `suffix`. */
void spec_settle_log(json *spec, const char *key, const char *suffix);
json *current_environment(void);
/* Returns the specs so that each comes after those of them that it depends on. */
json *specs_in_order(const json *specs);

/* ecosystem.c */
bool is_ecosystem(const char *path);
/* Returns a file's apps, as they are written. */
json *ecosystem_read(const char *path);

/* yaml.c. Every scalar but null comes as text. */
json *yaml_read(const char *path, const char *text, size_t size);
