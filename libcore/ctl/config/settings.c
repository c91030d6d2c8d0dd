/* The keys of an app, and the forms that each one's value may take. */
#include "common/cron.h"
#include "config/config.h"

#include <sched.h>

/* A year, in milliseconds, and 2^50 bytes. */
#define LONGEST_TIME 31536e6
#define LARGEST_SIZE 0x1p50

static const setting settings[] = {{"name", TEXT, NULL, ""},
                                   {"namespace", TEXT, "default", ""},
                                   {"script", TEXT, NULL, "exec"},
                                   {"args", WORDS, "", ""},
                                   {"cwd", TEXT, NULL, ""},
                                   {"interpreter", TEXT, NULL, "exec_interpreter"},
                                   {"node_args", WORDS, "", "interpreter_args"},
                                   {"instances", INSTANCES, NULL, ""},
                                   {"exec_mode", MODE, NULL, ""},
                                   {"instance_var", TEXT, "NODE_APP_INSTANCE", ""},
                                   {"increment_var", TEXT, NULL, ""},
                                   {"env", VARIABLES, NULL, ""},
                                   {"watch", WATCH, "false", ""},
                                   {"ignore_watch", NAMES, "", ""},
                                   {"watch_delay", DURATION, "100", ""},
                                   {"autorestart", FLAG, "true", ""},
                                   {"max_restarts", COUNT_OF, "16", ""},
                                   {"min_uptime", DURATION, "1000", ""},
                                   {"restart_delay", DURATION, "0", ""},
                                   {"exp_backoff_restart_delay", DURATION, "0", ""},
                                   {"max_memory_restart", SIZE, NULL, ""},
                                   {"cron_restart", CRON, NULL, "cron"},
                                   {"kill_timeout", DURATION, "1600", ""},
                                   {"kill_signal", SIGNAL, "SIGINT", ""},
                                   {"drain_timeout", DURATION, "30s", ""},
                                   {"hang_timeout", DURATION, "30s", ""},
                                   {"wait_ready", FLAG, "false", ""},
                                   {"listen_timeout", DURATION, NULL, ""},
                                   {"stop_exit_codes", CODES, "", ""},
                                   {"out_file", TEXT, NULL, "output out out_log"},
                                   {"error_file", TEXT, NULL, "error err err_file err_log"},
                                   {"merge_logs", FLAG, NULL, "combine_logs"},
                                   {"time", FLAG, "false", ""},
                                   {"log_max_size", SIZE, "10M", ""},
                                   {"log_retain", COUNT_OF, "5", ""},
                                   {"socket", ADDRESS, NULL, ""},
                                   {"health_url", URL, NULL, ""},
                                   {"health_interval", DURATION, "5s", ""},
                                   {"health_timeout", DURATION, "2s", ""},
                                   {"health_grace", DURATION, "30s", ""},
                                   {"health_retries", COUNT_OF, "3", ""},
                                   {"depends_on", NAMES, "", ""}};

const setting *setting_find(const char *name) {
    for (const setting *each = settings; each < settings + COUNT(settings); each++) {
        if (same(name, each->name) || is_among(name, each->aliases)) {
            return each;
        }
    }
    return NULL;
}

static bool is_list(const json *value) { return json_object_is_type(value, json_type_array); }

static bool is_scalar(const json *value) {
    return value && !is_list(value) && !json_object_is_type(value, json_type_object) &&
           (!json_object_is_type(value, json_type_string) ||
            strlen(text_of(value)) == (size_t)json_object_get_string_len(value));
}

static char *folded(const json *value) {
    const char *text = text_of(value);
    char *copy = lower_case(text + strspn(text, " \t"));
    for (size_t size = strlen(copy); size && strchr(" \t", copy[size - 1]);) {
        copy[--size] = '\0';
    }
    return copy;
}

static json *read_flag(const char *word) {
    bool yes = is_among(word, "true yes on 1");
    return yes || is_among(word, "false no off 0") ? json_object_new_boolean(yes) : NULL;
}

typedef struct {
    const char *names;
    double factor;
} unit;

static json *read_amount(const char *word, const unit *units, double most) {
    char *end;
    double amount = strtod(word, &end);
    if (*word < '0' || *word > '9' || strchr(word, 'x')) {
        return NULL;
    }
    end += strspn(end, " ");
    while (*end && units->names && !is_among(end, units->names)) {
        units++;
    }
    amount *= *end ? units->factor : 1;
    return (*end && !units->names) || amount > most ? NULL : json_object_new_int64((int64_t)amount);
}

static json *read_integer(const char *word, double least, double most) {
    char *end;
    double number = strtod(word, &end);
    bool valid =
        *word && !*end && number >= least && number <= most && number == (double)(int64_t)number;
    return valid ? json_object_new_int64((int64_t)number) : NULL;
}

static json *read_instances(const char *word) {
    OWNED_JSON number = read_integer(same(word, "max") ? "0" : word, -MAX_INSTANCES, MAX_INSTANCES);
    if (!number) {
        return NULL;
    }
    int count = json_object_get_int(number);
    cpu_set_t cpus;
    if (count <= 0) {
        count += sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    }
    return json_object_new_int(count < 1 ? 1 : count > MAX_INSTANCES ? MAX_INSTANCES : count);
}

/* Quotes group, and a backslash protects a quote, a space or itself. Nothing is expanded. */
static json *split_words(const char *text) {
    json *words = json_object_new_array();
    OWNED_TEXT word = allocate(strlen(text) + 1);
    while (*(text += strspn(text, " \t\r\n"))) {
        char *end = word;
        char quote = 0;
        for (; *text && (quote || !strchr(" \t\r\n", *text)); text++) {
            if (*text == '\\' && quote != '\'' && text[1] && strchr("\"' \\", text[1])) {
                *end++ = *++text;
            } else if (quote ? *text == quote : *text == '"' || *text == '\'') {
                quote = (char)(quote ? 0 : *text);
            } else {
                *end++ = *text;
            }
        }
        if (quote) {
            json_object_put(words);
            return NULL;
        }
        append(words, json_object_new_string_len(word, (int)(end - word)));
    }
    return words;
}

static json *read_list(const json *value, kind of) {
    OWNED_TEXT spaced = format("%s", text_of(value));
    for (char *at = spaced; of != WORDS && *at; at++) {
        *at = (char)(*at == ',' ? ' ' : *at);
    }
    OWNED_JSON items = is_list(value)     ? share(value)
                       : is_scalar(value) ? split_words(spaced)
                                          : NULL;
    OWNED_JSON list = items ? json_object_new_array() : NULL;
    EACH (item, items) {
        json *read = !is_scalar(item) ? NULL
                     : of == CODES    ? read_integer(text_of(item), 0, 255)
                                      : json_object_new_string(text_of(item));
        if (!read) {
            return NULL;
        }
        append(list, read);
    }
    return share(list);
}

static json *read_variables(const json *value) {
    if (!json_object_is_type(value, json_type_object)) {
        return NULL;
    }
    OWNED_JSON variables = json_object_new_object();
    json_object_object_foreach (value, name, item) {
        if (!*name || strchr(name, '=') ||
            (json_object_is_type(item, json_type_string) && !is_scalar(item))) {
            return NULL;
        }
        put_text(variables, name, !item || is_scalar(item) ? text_of(item) : encode(item));
    }
    return share(variables);
}

/* Reads "PORT", "HOST:PORT" or "[HOST]:PORT". With a `usual` port, the host may stand alone. */
static json *read_host_and_port(const char *text, const char *usual) {
    const char *colon = strrchr(text, ':');
    colon = colon && strchr(colon, ']') ? NULL : colon;
    const char *port = colon ? colon + 1 : usual ? usual : text;
    int length = (int)(colon ? (size_t)(colon - text) : usual ? strlen(text) : 0);
    int bracket = length > 2 && *text == '[' && text[length - 1] == ']';
    json *number = is_digits(port) ? read_integer(port, 1, 65535) : NULL;
    if (!number) {
        return NULL;
    }
    OWNED_TEXT host = format("%.*s", length - 2 * bracket, text + bracket);
    json *address = json_object_new_object();
    put_text(address, "host", *host ? host : "127.0.0.1");
    put(address, "port", number);
    return address;
}

static json *read_address(const char *text) {
    json *address = *text == '/' ? json_object_new_object() : read_host_and_port(text, NULL);
    if (*text == '/') {
        put_text(address, "host", text);
        put_number(address, "port", -1);
    }
    if (address) {
        put_text(address, "text", text);
    }
    return address;
}

static json *read_url(const char *text) {
    for (const char *at = text; *at; at++) {
        if ((unsigned char)*at <= ' ') {
            return NULL;
        }
    }
    if (strncmp(text, "http://", 7) != 0) {
        return NULL;
    }
    const char *path = strchrnul(text + 7, '/');
    OWNED_TEXT authority = format("%.*s", (int)(path - text - 7), text + 7);
    json *url =
        *authority && !strpbrk(authority, "@?#") ? read_host_and_port(authority, "80") : NULL;
    if (url) {
        put_text(url, "authority", authority);
        put_text(url, "path", *path ? path : "/");
        put_text(url, "text", text);
    }
    return url;
}

static json *read_scalar(kind of, const json *value) {
    static const unit times[] = {{"ms", 1},     {"s", 1e3},   {"m min", 6e4},
                                 {"h", 3600e3}, {"d", 864e5}, {NULL, 0}};
    static const unit sizes[] = {
        {"b", 1}, {"k kb kib", 0x1p10}, {"m mb mib", 0x1p20}, {"g gb gib", 0x1p30}, {NULL, 0}};
    OWNED_TEXT word = folded(value);
    cron schedule;
    switch (of) {
    case FLAG:
        return read_flag(word);
    case COUNT_OF:
        return read_integer(word, 0, INT32_MAX);
    case DURATION:
        return read_amount(word, times, LONGEST_TIME);
    case SIZE:
        return read_amount(word, sizes, LARGEST_SIZE);
    case INSTANCES:
        return read_instances(word);
    case MODE:
        return is_among(word, "fork fork_mode cluster cluster_mode")
                   ? json_object_new_string(*word == 'f' ? "fork" : "cluster")
                   : NULL;
    case SIGNAL:
        return signal_number(word) ? json_object_new_int(signal_number(word)) : NULL;
    case CRON:
        return is_among(word, "0 false")               ? json_object_new_string("")
               : !*word || cron_parse(word, &schedule) ? json_object_new_string(word)
                                                       : NULL;
    case ADDRESS:
        return read_address(text_of(value));
    case URL:
        return read_url(text_of(value));
    default:
        return json_object_new_string(text_of(value));
    }
}

static json *read_watch(const json *value) {
    OWNED_JSON flag = is_scalar(value) ? read_scalar(FLAG, value) : NULL;
    if (!is_scalar(value)) {
        return read_list(value, NAMES);
    }
    json *paths = json_object_new_array();
    if (!flag || json_object_get_boolean(flag)) {
        append(paths, json_object_new_string(flag ? "." : text_of(value)));
    }
    return paths;
}

json *setting_read(const setting *key, const json *value, const char *where) {
    static const char *const expected[] = {
        [TEXT] = "text",
        [FLAG] = "true or false",
        [COUNT_OF] = "a whole number, 0 or more",
        [DURATION] = "milliseconds, or a time such as \"10s\", up to a year",
        [SIZE] = "bytes, or a size such as \"300M\"",
        [WORDS] = "a list of words, or text in which each quote is closed",
        [NAMES] = "a name or a list of them",
        [CODES] = "exit codes from 0 to 255",
        [VARIABLES] = "a map of variables, with no \"=\" in a name",
        [INSTANCES] = "\"max\" or a whole number up to 512",
        [MODE] = "\"fork\" or \"cluster\"",
        [WATCH] = "true, false or paths",
        [SIGNAL] = "a signal such as \"SIGTERM\"",
        [CRON] = "a cron pattern such as \"0 4 * * *\"",
        [ADDRESS] = "PORT, HOST:PORT or the absolute path of a Unix socket",
        [URL] = "a URL such as \"http://127.0.0.1:8000/health\""};
    kind of = key->kind;
    json *read = of == WORDS || of == NAMES || of == CODES ? read_list(value, of)
                 : of == VARIABLES                         ? read_variables(value)
                 : of == WATCH                             ? read_watch(value)
                 : is_scalar(value)                        ? read_scalar(of, value)
                                                           : NULL;
    if (!read) {
        die("%s: expected %s, not %.80s", where, expected[of], encode(value));
    }
    return read;
}

void settings_fill_defaults(json *spec) {
    for (const setting *each = settings; each < settings + COUNT(settings); each++) {
        if (each->initial && !get(spec, each->name)) {
            OWNED_JSON written = json_object_new_string(each->initial);
            put(spec, each->name, setting_read(each, written, each->name));
        }
    }
}
