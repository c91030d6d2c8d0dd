/* list, jlist, show and pid. */
#include "cli/cli.h"

#include <sys/ioctl.h>

static json *fetch_rows(const json *targets, bool full) {
    OWNED_JSON apps = apps_fetch(full);
    OWNED_JSON chosen = length_of(targets) ? apps_select(apps, targets) : share(apps);
    return rows_of(chosen);
}

static void print_table(const json *targets) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    OWNED_JSON rows = fetch_rows(targets, false);
    OWNED_JSON table = table_make(rows, size.ws_col ? size.ws_col : INT16_MAX, false);
    bool colour = has_colour();
    for (size_t i = 0; i < length_of(table); i++) {
        size_t at;
        size_t length;
        OWNED_TEXT line = table_line(table, i, &at, &length);
        if (!colour) {
            puts(line);
        } else if (i == 0) {
            printf("\033[1m%s\033[0m\n", line);
        } else {
            printf("%.*s\033[3%dm%.*s\033[0m%s\n", (int)at, line, status_colour(line + at),
                   (int)length, line + at, line + at + length);
        }
    }
}

void print_list(void) { print_table(NULL); }

int command_list(const invocation *call) {
    print_table(call->words);
    return 0;
}

static json *environment_block(const json *row) {
    static const char *const from_spec[][2] = {
        {"pm_exec_path", "script"}, {"pm_cwd", "cwd"}, {"exec_interpreter", "interpreter"}};
    static const char *const from_row[][2] = {{"pm_id", "id"},
                                              {"status", "status"},
                                              {"restart_time", "restarts"},
                                              {"unstable_restarts", "unstable"},
                                              {"pm_uptime", "started"},
                                              {"exit_code", "exit_code"},
                                              {"pm_out_log_path", "out"},
                                              {"pm_err_log_path", "error"}};
    const json *spec = get(row, "spec");
    json *variables = json_object_new_object();
    put_all(variables, get(spec, "inherited_env"));
    put_all(variables, get(spec, "env"));
    put(variables, get_text(spec, "instance_var"), share(get(row, "index")));
    json *block = json_object_new_object();
    put_all(block, variables);
    put_all(block, spec);
    json_object_object_del(block, "inherited_env");
    put(block, "env", variables);
    for (size_t i = 0; i < COUNT(from_spec); i++) {
        put(block, from_spec[i][0], share(get(spec, from_spec[i][1])));
    }
    for (size_t i = 0; i < COUNT(from_row); i++) {
        put(block, from_row[i][0], share(get(row, from_row[i][1])));
    }
    OWNED_TEXT mode = format("%s_mode", get_text(spec, "exec_mode"));
    put_text(block, "exec_mode", mode);
    if (!length_of(get(spec, "watch"))) {
        put_flag(block, "watch", false);
    }
    return block;
}

int command_jlist(const invocation *call) {
    static const char *const own[] = {"primary",  "ready",       "health",
                                      "requests", "connections", "lag_ns"};
    OWNED_JSON rows = fetch_rows(NULL, true);
    OWNED_JSON list = json_object_new_array();
    EACH (row, rows) {
        json *entry = json_object_new_object();
        json *usage = json_object_new_object();
        json *more = json_object_new_object();
        OWNED_TEXT cpu = format("%g", (double)get_number(row, "cpu_permille") / 10);
        put_number(usage, "memory", get_number(row, "memory"));
        put(usage, "cpu", json_object_new_double_s(strtod(cpu, NULL), cpu));
        for (size_t i = 0; i < COUNT(own); i++) {
            put(more, own[i], share(get(row, own[i])));
        }
        put_number(entry, "pid", get_number(row, "pid"));
        put_text(entry, "name", app_name(row));
        put(entry, "pm2_env", environment_block(row));
        put_number(entry, "pm_id", get_number(row, "id"));
        put(entry, "monit", usage);
        put(entry, "sixctl", more);
        append(list, entry);
    }
    int pretty =
        same(call->command, "jlist") ? 0 : JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
    puts(json_object_to_json_string_ext(list, pretty | JSON_C_TO_STRING_NOSLASHESCAPE));
    return 0;
}

static void print_field(const char *name, const json *value) {
    bool is_list = json_object_is_type(value, json_type_array);
    const char *text = get(value, "text") ? get_text(value, "text") : text_of(value);
    if (*text && (!is_list || length_of(value))) {
        printf("%-26s %s\n", name, is_list ? encode(value) : text);
    }
}

int command_show(const invocation *call) {
    static const char *const cells[] = {"name",     "id",          "status",   "health", "pid",
                                        "primary",  "uptime",      "restarts", "cpu",    "memory",
                                        "requests", "connections", "lag"};
    OWNED_JSON rows = fetch_rows(call->words, true);
    EACH (row, rows) {
        printf("%s", row_at ? "\n" : "");
        for (size_t i = 0; i < COUNT(cells); i++) {
            OWNED_TEXT text = cell_text(row, cells[i]);
            if (!same(text, "-")) {
                printf("%-26s %s\n", cells[i], text);
            }
        }
        print_field("exit_code", get(row, "pid") ? NULL : get(row, "exit_code"));
        print_field("out_file", get(row, "out"));
        print_field("error_file", get(row, "error"));
        json_object_object_foreach (get(row, "spec"), name, value) {
            bool unused = strncmp(name, "health_", 7) == 0 && !get(row, "health");
            if (!unused &&
                !is_among(name, "name instances env inherited_env out_file error_file")) {
                print_field(name, value);
            }
        }
    }
    return 0;
}

int command_targets(const invocation *call) {
    (void)call;
    OWNED_JSON apps = daemon_is_running() ? apps_fetch(false) : NULL;
    puts("all");
    EACH (app, apps) {
        puts(app_name(app));
    }
    return 0;
}

int command_pid(const invocation *call) {
    OWNED_JSON rows = fetch_rows(call->words, false);
    EACH (row, rows) {
        printf("%" PRId64 "\n", get_number(row, "pid"));
    }
    return 0;
}
