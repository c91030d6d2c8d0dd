/* start, restart and reload. */
#include "cli/cli.h"
#include "config/config.h"

#include <sys/stat.h>

#define DEPENDENCY_LIMIT (120 * SECOND)

static const char *environment_of(const invocation *call) {
    return get(call->options, "env") ? get_text(call->options, "env") : NULL;
}

static json *specs_of_file(const invocation *call, const char *path) {
    OWNED_JSON apps = ecosystem_read(path);
    OWNED_JSON only =
        get(call->options, "only")
            ? setting_read(setting_find("depends_on"), get(call->options, "only"), "--only")
            : NULL;
    OWNED_JSON seen = json_object_new_object();
    json *specs = json_object_new_array();
    EACH (app, apps) {
        bool wanted = !only || same(get_text(call->options, "only"), get_text(app, "name"));
        EACH (name, only) {
            wanted |= same(text_of(name), get_text(app, "name"));
        }
        if (!wanted) {
            continue;
        }
        OWNED_TEXT source = format("%s: apps[%zu]", path, app_at);
        json *spec = spec_make(app, call->settings, environment_of(call), source);
        if (get(seen, get_text(spec, "name"))) {
            die("%s: name: an earlier app is \"%s\" too", source, get_text(spec, "name"));
        }
        put_flag(seen, get_text(spec, "name"), true);
        append(specs, spec);
    }
    if (!length_of(specs)) {
        die("%s: no app is named %s", path, get_text(call->options, "only"));
    }
    return specs;
}

json *specs_of(const invocation *call, const char *word) {
    if (is_ecosystem(word)) {
        return specs_of_file(call, word);
    }
    OWNED_JSON app = json_object_new_object();
    put_text(app, "script", word);
    json *specs = json_object_new_array();
    append(specs, spec_make(app, call->settings, environment_of(call), "start"));
    return specs;
}

/* A job that has run to a good end counts as ready. */
static bool await_ready(const char *name, const char *waiter) {
    const char *fault = "is not ready after 120 s";
    for (uint64_t deadline = six_now() + DEPENDENCY_LIMIT; six_now() < deadline; nap(25)) {
        OWNED_JSON apps = apps_fetch(false);
        const json *app = app_named(apps, name);
        bool ready = true;
        bool lost = !app;
        EACH (row, get(app, "instances")) {
            bool ended = is_among(get_text(row, "status"), "stopped errored");
            bool done = get_flag(row, "finished");
            lost |= ended && !done;
            ready &= done || (get(row, "health") ? same(get_text(row, "health"), "passing")
                                                 : get_flag(row, "ready"));
        }
        if (lost) {
            fault = "is not running";
            break;
        }
        if (ready) {
            return true;
        }
    }
    warn("%s: not started, because %s %s", waiter, name, fault);
    return false;
}

static bool update(const json *app, const json *spec, const char *action) {
    OWNED_JSON request = request_new(action);
    OWNED_JSON resizing = request_new("scale");
    put(request, "spec", share(spec));
    put(resizing, "count", share(get(spec, "instances")));
    return app_do(app, request) && app_do(app, resizing);
}

bool specs_launch(const json *specs, const char *existing) {
    OWNED_JSON ordered = specs_in_order(specs);
    OWNED_JSON created = json_object_new_array();
    bool done = true;
    EACH (spec, ordered) {
        bool stopped = get_flag(spec, "stopped");
        bool may_start = true;
        json_object_object_del(spec, "stopped");
        EACH (needed, stopped ? NULL : get(spec, "depends_on")) {
            may_start = may_start && await_ready(text_of(needed), get_text(spec, "name"));
        }
        if (!may_start) {
            done = false;
            continue;
        }
        OWNED_JSON request = request_new("create");
        put(request, "spec", share(spec));
        put_flag(request, "stopped", stopped);
        OWNED_JSON app = daemon_call(request);
        put(app, "spec", share(spec));
        if (get_flag(app, "created")) {
            append(created, share(app));
        } else if (existing) {
            done &= update(app, spec, existing);
        }
    }
    OWNED_JSON settle = request_new("settle");
    return apps_do(created, settle) && done;
}

static void check_dependencies(const json *specs, const json *apps) {
    OWNED_JSON known = json_object_new_object();
    EACH (spec, specs) {
        put_flag(known, get_text(spec, "name"), true);
    }
    EACH (spec, specs) {
        EACH (needed, get(spec, "depends_on")) {
            if (!get(known, text_of(needed)) && !app_named(apps, text_of(needed))) {
                die("%s: depends_on: there is no app \"%s\"", get_text(spec, "name"),
                    text_of(needed));
            }
        }
    }
}

static void refuse_if_running(const json *apps, const json *spec) {
    EACH (row, get(app_named(apps, get_text(spec, "name")), "instances")) {
        if (!is_among(get_text(row, "status"), "stopped errored")) {
            die("\"%s\" is running already; restart it, or give this one another --name",
                get_text(spec, "name"));
        }
    }
}

/* Applies flags to an app that exists. What needs the app's files to be found again is refused. */
static json *amended(const invocation *call, const json *app) {
    json *spec = json_object_new_object();
    put_all(spec, get(app, "spec"));
    json_object_object_foreach (call->settings, name, value) {
        if (is_among(name, "name script cwd interpreter instances exec_mode out_file error_file")) {
            die("%s cannot be changed here; use scale, an ecosystem file, or delete and start",
                name);
        }
        put(spec, name, share(value));
    }
    json *watched = json_object_new_array();
    EACH (item, get(spec, "watch")) {
        OWNED_TEXT path = absolute(get_text(spec, "cwd"), text_of(item));
        append(watched, json_object_new_string(path));
    }
    put(spec, "watch", watched);
    spec_check_ranges(spec, call->command);
    if (get(call->options, "update-env")) {
        put(spec, "inherited_env", current_environment());
    }
    return spec;
}

static bool is_target(const json *apps, const char *word) {
    struct stat info;
    bool known = is_digits(word) || same(word, "all");
    EACH (app, apps) {
        known |= same(word, app_name(app)) || same(word, get_text(get(app, "spec"), "namespace"));
    }
    return known && (stat(word, &info) < 0 || !S_ISREG(info.st_mode));
}

static int launch(const invocation *call, const char *action, bool takes_scripts) {
    OWNED_JSON apps = apps_fetch(true);
    OWNED_JSON specs = json_object_new_array();
    OWNED_JSON targets = json_object_new_array();
    bool is_new = get(call->settings, "name");
    EACH (word, call->words) {
        bool is_file = is_ecosystem(text_of(word));
        if (!is_file && (!takes_scripts || (!is_new && is_target(apps, text_of(word))))) {
            append(targets, share(word));
            continue;
        }
        OWNED_JSON more = specs_of(call, text_of(word));
        EACH (spec, more) {
            if (!is_file) {
                refuse_if_running(apps, spec);
            }
            append(specs, share(spec));
        }
    }
    check_dependencies(specs, apps);
    if (length_of(targets) && environment_of(call)) {
        die("--env chooses from an ecosystem file, so name the file");
    }
    OWNED_JSON chosen = length_of(targets) ? apps_select(apps, targets) : NULL;
    bool changes = json_object_object_length(call->settings) || get(call->options, "update-env");
    bool done = true;
    EACH (app, chosen) {
        OWNED_JSON request = request_new(action);
        put(request, "spec", changes ? amended(call, app) : NULL);
        done &= app_do(app, request);
    }
    done &= specs_launch(specs, action);
    print_list();
    return !done;
}

int command_start(const invocation *call) {
    static const char *const usual[] = {"ecosystem.config.js", "ecosystem.config.cjs"};
    for (size_t i = 0; i < COUNT(usual) && !length_of(call->words); i++) {
        if (access(usual[i], F_OK) == 0) {
            append(call->words, json_object_new_string(usual[i]));
        }
    }
    if (!length_of(call->words)) {
        die("usage: sixctl start SCRIPT|TARGET [FLAG...] [-- ARG...]");
    }
    return get(call->options, "no-daemon") ? command_runtime(call) : launch(call, "restart", true);
}

int command_restart(const invocation *call) {
    return launch(call, strcasestr(call->command, "reload") ? "reload" : "restart", false);
}
