/* Reading an ecosystem file: JSON, YAML or JavaScript. */
#include "config/config.h"

#include <sys/mman.h>

#define EVALUATION_LIMIT (30 * SECOND)

enum { MOST_APPS = 1024 };

static bool has_extension(const char *path, const char *list) {
    const char *dot = strrchr(path, '.');
    OWNED_TEXT extension = lower_case(dot ? dot : "");
    return dot && is_among(extension, list);
}

bool is_ecosystem(const char *path) {
    return has_extension(path, ".json .jsonc .json5 .yaml .yml") ||
           (has_extension(path, ".js .cjs .mjs") && strstr(basename(path), ".config."));
}

static json *parse_json(const char *path, const char *text, size_t size) {
    size_t mark = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    if (strlen(text) != size) {
        die("%s: it holds a zero byte, as UTF-16 does; save it as UTF-8", path);
    }
    /* The newline ends a last comment, and the terminator a last number. */
    OWNED_TEXT whole = format("%s\n", text + mark);
    json_tokener *parser = json_tokener_new();
    json_tokener_set_flags(parser, JSON_TOKENER_VALIDATE_UTF8);
    json *value = json_tokener_parse_ex(parser, whole, (int)strlen(whole) + 1);
    enum json_tokener_error error = json_tokener_get_error(parser);
    size_t end = json_tokener_get_parse_end(parser);
    json_tokener_free(parser);
    if (error != json_tokener_success || end < strlen(whole)) {
        int line = 1;
        for (size_t i = 0; i < end && i + mark + 1 < size; i++) {
            line += whole[i] == '\n';
        }
        die("%s:%d: not JSON: %s", path, line,
            error ? json_tokener_error_desc(error) : "more follows its end");
    }
    return value;
}

/* The result comes by a descriptor of its own, since the file may print. */
static json *evaluate(const char *path) {
    int fd = memfd_create("ecosystem", 0);
    OWNED_TEXT number = format("%d", fd);
    six_command *command = NULL;
    six_command_new("node", &command);
    const char *words[] = {"-e", embedded_evaluate_cjs, "--", path, number};
    for (size_t i = 0; i < COUNT(words); i++) {
        six_command_add_argument(command, words[i]);
    }
    six_command_set_stdio(command, STDOUT_FILENO, STDERR_FILENO);
    int code = run_command(command, EVALUATION_LIMIT);
    if (code < 0) {
        die("%s: cannot evaluate it with node: %s", path, six_status_message(code));
    } else if (code > 0) {
        die("%s: node could not evaluate it", path);
    }
    OWNED_TEXT result = format("/proc/self/fd/%d", fd);
    json *value = read_json(result);
    close(fd);
    return value;
}

static json *read_document(const char *path) {
    size_t size;
    OWNED_TEXT text = read_file(path, &size);
    if (!text) {
        die("cannot read %s: %s", path, strerror(errno));
    }
    return has_extension(path, ".yaml .yml")      ? yaml_read(path, text, size)
           : has_extension(path, ".js .cjs .mjs") ? evaluate(path)
                                                  : parse_json(path, text, size);
}

json *ecosystem_read(const char *path) {
    OWNED_JSON document = read_document(path);
    json *found = get(document, "apps") ? get(document, "apps") : document;
    if (found != document) {
        json_object_object_foreach (document, name, value) {
            if (value != found && strncmp(name, "x-", 2) != 0) {
                warn("warning: %s: %s: unknown key, which is ignored", path, name);
            }
        }
    }
    bool is_one = json_object_is_type(found, json_type_object);
    json *apps = is_one ? json_object_new_array() : share(found);
    if (is_one) {
        append(apps, share(found));
    }
    if (!length_of(apps) || length_of(apps) > MOST_APPS) {
        die("%s: apps: expected a list of 1 to 1,024 apps", path);
    }
    EACH (app, apps) {
        if (!json_object_is_type(app, json_type_object)) {
            die("%s: apps[%zu]: expected a map of settings, not %.80s", path, app_at, encode(app));
        }
    }
    return apps;
}
