/* Reading the command line. Flags may stand anywhere before "--". */
#include "cli/cli.h"
#include "config/config.h"

static const char switches[] =
    "help version silent no-color force nostream raw update-env no-daemon";
static const char valued[] = "env only lines user hp unit-dir";

typedef struct {
    char **at, **end;
} cursor;

static char *long_name(const char *word) {
    static const char *const letters[][2] = {
        {"-i", "instances"}, {"-n", "name"},    {"-o", "output"},     {"-e", "error"},
        {"-c", "cron"},      {"-u", "user"},    {"-f", "force"},      {"-s", "silent"},
        {"-h", "help"},      {"-v", "version"}, {"-a", "update-env"}, {"-V", "version"}};
    for (size_t i = 0; i < COUNT(letters); i++) {
        if (strncmp(word, letters[i][0], 2) == 0) {
            return format("%s", letters[i][1]);
        }
    }
    return format("%.*s", word[1] == '-' ? (int)strcspn(word + 2, "=") : 0, word + 2);
}

static const char *take_value(cursor *rest, const char *flag, const char *attached) {
    if (!attached && (rest->at == rest->end || same(*rest->at, "--"))) {
        die("%s needs a value", flag);
    }
    return attached ? attached : *rest->at++;
}

static void read_setting(invocation *call, cursor *rest, const char *flag, char *name,
                         const char *attached) {
    for (char *dash; (dash = strchr(name, '-'));) {
        *dash = '_';
    }
    bool negated = strncmp(name, "no_", 3) == 0;
    const setting *key = setting_find(negated ? name + 3 : name);
    bool is_switch = key && (key->kind == FLAG || key->kind == WATCH);
    if (!key || (negated && (!is_switch || attached))) {
        die("there is no flag %s; an app's own arguments go after --", flag);
    }
    const char *text =
        is_switch && !attached ? negated ? "false" : "true" : take_value(rest, flag, attached);
    OWNED_JSON written = json_object_new_string(text);
    json *value = setting_read(key, written, flag);
    while (key->kind == CODES && rest->at < rest->end && is_digits(*rest->at)) {
        append(value, json_object_new_int64(strtol(*rest->at++, NULL, 10)));
    }
    put(call->settings, key->name, value);
}

static void read_flag(invocation *call, cursor *rest, const char *flag) {
    OWNED_TEXT name = long_name(flag);
    const char *equals = strchr(flag, '=');
    const char *attached = flag[1] != '-' ? flag[2] ? flag + 2 : NULL : equals ? equals + 1 : NULL;
    bool picks_log =
        call->command && is_among(call->command, "logs log") && is_among(name, "out err");
    if (is_among(name, switches) || picks_log) {
        if (attached) {
            die("--%s takes no value", name);
        }
        put_flag(call->options, name, true);
    } else if (is_among(name, valued)) {
        put_text(call->options, name, take_value(rest, flag, attached));
    } else {
        read_setting(call, rest, flag, name, attached);
    }
}

invocation arguments_read(int count, char **words) {
    invocation call = {NULL, json_object_new_array(), json_object_new_object(),
                       json_object_new_object()};
    cursor rest = {words, words + count};
    while (rest.at < rest.end) {
        const char *word = *rest.at++;
        if (same(word, "--")) {
            put(call.settings, "args", json_object_new_array());
            while (rest.at < rest.end) {
                append(get(call.settings, "args"), json_object_new_string(*rest.at++));
            }
        } else if (word[0] == '-' && word[1] && !is_digits(word + 1)) {
            read_flag(&call, &rest, word);
        } else if (call.command) {
            append(call.words, json_object_new_string(word));
        } else {
            call.command = word;
        }
    }
    return call;
}
