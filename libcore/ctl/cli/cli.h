/* The commands. Each returns the exit status, or dies with a message. */
#pragma once

#include "common/control.h"

typedef struct {
    const char *command;
    /* What is neither the command nor a flag. */
    json *words;
    /* The flags that are keys of an app, in a spec's form, and the other flags. */
    json *settings, *options;
} invocation;

/* arguments.c */
invocation arguments_read(int count, char **words);

/* client.c. An "app" here is a primary's status, with its "key" added. */
json *daemon_call(const json *request);
json *daemon_ask(const char *action);
bool daemon_is_running(void);
/* Returns all apps, in the order of their ids. `full` adds the whole spec and the logs' paths. */
json *apps_fetch(bool full);
/* Whether the last apps_fetch left out an app whose primary is stuck. */
bool apps_are_missing(void);
/* Returns those apps that the targets name, each with only the instances that are meant. With no
 * targets that is all; a target that names nothing is an error. */
json *apps_select(const json *apps, const json *targets);
/* Likewise with no error. The targets that name something are put in `found`, if that is given. */
json *apps_matching(const json *apps, const json *targets, json *found);
json *app_named(const json *apps, const char *name);
const char *app_name(const json *app);
/* Has an app carry out a request. Returns false, after saying why, if that failed. */
bool app_do(const json *app, const json *request);
/* Likewise for many apps at once. */
bool apps_do(const json *apps, const json *request);
/* Returns every instance, by id, with its app's "spec" and "primary" added. */
json *rows_of(const json *apps);

/* start.c */
/* Returns the specs that the words and flags of a start stand for. */
json *specs_of(const invocation *call, const char *word);
/* Starts the specs in order. An app that exists gets the action `existing`, if that is not null. */
bool specs_launch(const json *specs, const char *existing);
int command_start(const invocation *call);
int command_restart(const invocation *call);

/* manage.c */
int command_change(const invocation *call);
int command_scale(const invocation *call);
int command_signal(const invocation *call);
int command_ping(const invocation *call);
int command_update(const invocation *call);
int command_kill(const invocation *call);
/* Ends the daemon, and waits until it is gone. */
void daemon_quit(void);

/* saved.c and startup.c */
int command_save(const invocation *call);
int command_resurrect(const invocation *call);
int command_init(const invocation *call);
int command_startup(const invocation *call);
int command_unstartup(const invocation *call);

/* table.c. A table is a list of rows, each a list of texts, with the headings first. */
bool has_colour(void);
void turn_colour_off(void);
/* With `traffic` it has the columns of sixphase apps. It is at most `width` wide, if it can be. */
json *table_make(const json *rows, int width, bool traffic);
/* Returns a line of the table, and where its status is. */
char *table_line(const json *table, size_t index, size_t *status_at, size_t *status_size);
/* Returns 1 for red, 2 for green or 3 for yellow, as terminals number them. */
int status_colour(const char *status);
char *cell_text(const json *row, const char *column);

/* show.c */
void print_list(void);
int command_list(const invocation *call);
int command_jlist(const invocation *call);
int command_show(const invocation *call);
int command_targets(const invocation *call);
int command_pid(const invocation *call);

/* logs.c */
typedef struct follower follower;
typedef void (*line_printer)(const char *label, bool is_error, const char *line, size_t size);
/* Adds the files of these rows that are not followed yet, and prints the last `count` lines of
 * each. `only` is "out", "error" or null. */
void follow_rows(follower **list, const json *rows, const char *only, long count,
                 line_printer print);
/* Adds one file, from its present end. */
void follow_file(follower **list, const char *path, bool is_error, line_printer print);
void follow_more(follower *list);
void follow_end(follower **list);
void print_raw(const char *label, bool is_error, const char *line, size_t size);
int command_logs(const invocation *call);
int command_flush(const invocation *call);

int command_monit(const invocation *call);
int command_runtime(const invocation *call);
