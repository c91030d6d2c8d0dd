/* Completing one app's settings: its folder, program, name and logs. */
#include "config/config.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { LONGEST_NAME = 128, MOST_RETAINED = 1000 };

json *current_environment(void) {
    /* These describe this process's own parent, and would mislead an app. */
    static const char withheld[] = "NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE NODE_UNIQUE_ID "
                                   "NOTIFY_SOCKET LISTEN_PID LISTEN_FDS LISTEN_FDNAMES";
    json *variables = json_object_new_object();
    for (char **entry = environ; *entry; entry++) {
        const char *value = strchr(*entry, '=');
        OWNED_TEXT name = format("%.*s", value ? (int)(value - *entry) : 0, *entry);
        if (value && *name && !is_among(name, withheld)) {
            put_text(variables, name, value + 1);
        }
    }
    return variables;
}

static void read_keys(json *spec, const json *app, const char *environment, const char *source) {
    OWNED_JSON chosen = NULL;
    json_object_object_foreach (app, name, value) {
        OWNED_TEXT where = format("%s: %s", source, name);
        bool is_environment = strncmp(name, "env_", 4) == 0 && !same(name, "env_file");
        const setting *key = setting_find(is_environment ? "env" : name);
        if (!key) {
            warn("warning: %s: unknown key, which is ignored", where);
        } else if (value && is_environment) {
            OWNED_JSON variables = setting_read(key, value, where);
            chosen = environment && same(name + 4, environment) ? share(variables) : chosen;
        } else if (value) {
            put(spec, key->name, setting_read(key, value, where));
        }
    }
    if (!get(spec, "env")) {
        put(spec, "env", json_object_new_object());
    }
    if (environment && !chosen) {
        warn("warning: %s: there is no env_%s", source, environment);
    }
    put_all(get(spec, "env"), chosen);
}

static char *resolve(const char *base, const char *path) {
    const char *own = getenv("HOME");
    return own && strncmp(path, "~/", 2) == 0 ? absolute(own, path + 2) : absolute(base, path);
}

static bool is_file(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

/* Finds a program as the app would: on its own PATH, or from its folder. */
static char *find_program(const json *spec, const char *name) {
    const char *cwd = get_text(spec, "cwd");
    const json *own = get(get(spec, "env"), "PATH");
    const char *inherited = getenv("PATH");
    OWNED_TEXT folders = format("%s", strchr(name, '/') ? "."
                                      : own             ? text_of(own)
                                      : inherited       ? inherited
                                                        : "/usr/local/bin:/usr/bin:/bin");
    char *rest = folders;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        OWNED_TEXT base = absolute(cwd, folder);
        char *path = resolve(base, name);
        if (is_file(path) && access(path, X_OK) == 0) {
            return path;
        }
        free(path);
    }
    return NULL;
}

static const char *usual_interpreter(const char *script) {
    static const char *const by_extension[][2] = {
        {".js .cjs .mjs", "node"}, {".ts .tsx", "bun"}, {".py", "python3"}, {".sh", "bash"},
        {".rb", "ruby"},           {".php", "php"},     {".pl", "perl"}};
    const char *extension = strrchr(basename(script), '.');
    for (size_t i = 0; extension && i < COUNT(by_extension); i++) {
        if (is_among(extension, by_extension[i][0])) {
            return by_extension[i][1];
        }
    }
    /* Such as Express's bin/www, which needs the preload to share its port. */
    char line[128] = "";
    int fd = open(script, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        (void)!read(fd, line, sizeof line - 1);
        close(fd);
    }
    line[strcspn(line, "\r\n")] = '\0';
    return same(line, "#!/usr/bin/env node") ? "node" : "none";
}

/* Text that names no file and has a space is a command line, as in `start "npm run dev"`. */
static void use_shell(json *spec, const char *line) {
    json *args = json_object_new_array();
    bool has_arguments = length_of(get(spec, "args"));
    OWNED_TEXT script = format("%s%s", line, has_arguments ? " \"$@\"" : "");
    append(args, json_object_new_string("-c"));
    append(args, json_object_new_string(script));
    append(args, json_object_new_string("bash"));
    EACH (word, get(spec, "args")) {
        append(args, share(word));
    }
    put(spec, "args", args);
    put_text(spec, "interpreter", "none");
}

static void find_script(json *spec, const char *source) {
    OWNED_TEXT written = format("%s", get_text(spec, "script"));
    OWNED_TEXT local = resolve(get_text(spec, "cwd"), written);
    OWNED_TEXT path = is_file(local) ? format("%s", local) : find_program(spec, written);
    if (!*written) {
        die("%s: script: it is missing", source);
    }
    if (!path && strchr(written, ' ')) {
        path = find_program(spec, "bash");
        use_shell(spec, written);
    }
    if (!path) {
        die("%s: script: there is no file %s%s", source, local,
            strchr(written, '/') ? "" : ", and no such program on PATH");
    }
    put_text(spec, "script", path);
    if (!*get_text(spec, "interpreter")) {
        put_text(spec, "interpreter", get(spec, "interpreter") ? "none" : usual_interpreter(path));
    }
    const char *interpreter = get_text(spec, "interpreter");
    OWNED_TEXT program = find_program(spec, same(interpreter, "none") ? path : interpreter);
    if (!program && same(interpreter, "none")) {
        die("%s: script: %s is not executable; name an interpreter", source, path);
    } else if (!program) {
        die("%s: interpreter: there is no program %s", source, interpreter);
    }
}

static void settle_name(json *spec, const char *source) {
    if (!get(spec, "name")) {
        const char *script = get_text(spec, "script");
        OWNED_TEXT local = resolve(get_text(spec, "cwd"), script);
        OWNED_TEXT first = format("%.*s", (int)strcspn(script, is_file(local) ? "" : " "), script);
        char *name = basename(first);
        char *dot = strrchr(name, '.');
        if (dot && dot != name) {
            *dot = '\0';
        }
        put_text(spec, "name", *script ? name : "app");
    }
    const char *name = get_text(spec, "name");
    bool valid = *name && strlen(name) <= LONGEST_NAME && !is_digits(name) && !same(name, "all");
    for (const char *at = name; *at; at++) {
        valid &= (unsigned char)*at >= ' ' && *at != '\x7f';
    }
    if (!valid) {
        die("%s: name: expected 1 to 128 bytes with no control character, and neither a number "
            "nor \"all\", not %.140s",
            source, encode(get(spec, "name")));
    }
}

void spec_settle_log(json *spec, const char *key, const char *suffix) {
    OWNED_TEXT name = format("%s", get_text(spec, "name"));
    for (char *at = name; (at = strpbrk(at, " /\\'\"`$&|;<>*?()"));) {
        *at = '-';
    }
    const char *given = get_text(spec, key);
    OWNED_TEXT path = !*given ? format("%s/logs/%s-%s.log", home(), name, suffix)
                      : is_among(given, "NULL null") ? format("/dev/null")
                                                     : resolve(get_text(spec, "cwd"), given);
    put_text(spec, key, path);
}

void spec_check_ranges(const json *spec, const char *source) {
    static const char *const positive[] = {"log_retain", "health_retries", "health_interval",
                                           "health_timeout"};
    for (size_t i = 0; i < COUNT(positive); i++) {
        if (get_number(spec, positive[i]) < 1) {
            die("%s: %s: expected 1 or more", source, positive[i]);
        }
    }
    if (get_number(spec, "log_retain") > MOST_RETAINED) {
        die("%s: log_retain: expected at most %d", source, MOST_RETAINED);
    }
}

json *spec_make(const json *app, const json *flags, const char *environment, const char *source) {
    json *spec = json_object_new_object();
    read_keys(spec, app, environment, source);
    put_all(spec, flags);
    settings_fill_defaults(spec);
    spec_check_ranges(spec, source);
    OWNED_TEXT here = getcwd(NULL, 0);
    OWNED_TEXT cwd = resolve(here ? here : "/", get_text(spec, "cwd"));
    struct stat info;
    if (stat(cwd, &info) < 0 || !S_ISDIR(info.st_mode)) {
        die("%s: cwd: there is no folder %s", source, cwd);
    }
    put_text(spec, "cwd", cwd);
    settle_name(spec, source);
    find_script(spec, source);
    if (!get(spec, "exec_mode")) {
        put_text(spec, "exec_mode", get(spec, "instances") ? "cluster" : "fork");
    }
    if (!get(spec, "merge_logs")) {
        put_flag(spec, "merge_logs", !get(spec, "instances"));
    }
    if (!get(spec, "instances")) {
        put_number(spec, "instances", 1);
    }
    spec_settle_log(spec, "out_file", "out");
    spec_settle_log(spec, "error_file", "error");
    json *watched = json_object_new_array();
    EACH (item, get(spec, "watch")) {
        OWNED_TEXT path = resolve(cwd, text_of(item));
        if (access(path, F_OK) < 0) {
            warn("warning: %s: watch: there is no %s", source, path);
        }
        append(watched, json_object_new_string(path));
    }
    put(spec, "watch", watched);
    put(spec, "inherited_env", current_environment());
    return spec;
}

/* In `unplaced`, a name maps to its spec until it is visited, and to null while it is. */
static void place(json *ordered, json *unplaced, const char *name) {
    json *spec = NULL;
    if (!json_object_object_get_ex(unplaced, name, &spec)) {
        return;
    }
    if (!spec) {
        die("%s: depends_on: it leads back to %s itself", name, name);
    }
    put(unplaced, name, NULL);
    EACH (needed, get(spec, "depends_on")) {
        place(ordered, unplaced, text_of(needed));
    }
    json_object_object_del(unplaced, name);
    append(ordered, share(spec));
}

json *specs_in_order(const json *specs) {
    OWNED_JSON unplaced = json_object_new_object();
    json *ordered = json_object_new_array();
    EACH (spec, specs) {
        put(unplaced, get_text(spec, "name"), share(spec));
    }
    EACH (spec, specs) {
        place(ordered, unplaced, get_text(spec, "name"));
    }
    return ordered;
}
