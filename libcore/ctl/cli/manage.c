/* The commands that act on what is running: stop, delete, reset, scale, signals, and the daemon. */
#include "cli/cli.h"
#include "config/config.h"
#include "daemon/system.h"

/* A file stands for those of its apps that exist. Its scripts need not. */
static void add_names_in(json *targets, const invocation *call, const char *path,
                         const json *apps) {
    OWNED_JSON written = ecosystem_read(path);
    OWNED_TEXT only = format(",%s,", get_text(call->options, "only"));
    EACH (app, written) {
        OWNED_TEXT stem = format("%s", basename(get_text(app, "script")));
        char *dot = strrchr(stem, '.');
        if (dot) {
            *dot = '\0';
        }
        const char *name = get(app, "name") ? get_text(app, "name") : stem;
        OWNED_TEXT listed = format(",%s,", name);
        if (app_named(apps, name) && (!get(call->options, "only") || strstr(only, listed))) {
            append(targets, json_object_new_string(name));
        }
    }
}

int command_change(const invocation *call) {
    OWNED_JSON apps = apps_fetch(false);
    OWNED_JSON targets = json_object_new_array();
    EACH (word, call->words) {
        if (is_ecosystem(text_of(word)) && !app_named(apps, text_of(word))) {
            add_names_in(targets, call, text_of(word), apps);
        } else {
            append(targets, share(word));
        }
    }
    OWNED_JSON chosen = length_of(targets) ? apps_select(apps, targets) : NULL;
    OWNED_JSON request = request_new(same(call->command, "del") ? "delete" : call->command);
    bool done = apps_do(chosen, request);
    print_list();
    return !done;
}

int command_scale(const invocation *call) {
    const char *amount = text_of(element(call->words, 1));
    bool relative = *amount == '+' || *amount == '-';
    if (!is_digits(amount + relative) || strlen(amount) > 9) {
        die("scale: expected N, +N or -N, not \"%s\"", amount);
    }
    OWNED_JSON request = request_new("scale");
    put_number(request, "count", strtol(amount, NULL, 10));
    put_flag(request, "relative", relative);
    json_object_array_del_idx(call->words, 1, 1);
    OWNED_JSON apps = apps_fetch(false);
    OWNED_JSON chosen = apps_select(apps, call->words);
    EACH (app, chosen) {
        put(app, "ids", NULL);
    }
    bool done = apps_do(chosen, request);
    print_list();
    return !done;
}

int command_signal(const invocation *call) {
    int number = signal_number(text_of(element(call->words, 0)));
    if (!number) {
        die("there is no signal \"%s\"", text_of(element(call->words, 0)));
    }
    OWNED_JSON request = request_new("signal");
    put_number(request, "signal", number);
    json_object_array_del_idx(call->words, 0, 1);
    OWNED_JSON apps = apps_fetch(false);
    OWNED_JSON chosen = apps_select(apps, call->words);
    return !apps_do(chosen, request);
}

int command_ping(const invocation *call) {
    (void)call;
    OWNED_JSON reply = daemon_ask("apps");
    printf("pong from the daemon, pid %" PRId64 "\n", get_number(reply, "pid"));
    return 0;
}

static void await_exit(pid_t pid) {
    process_info info;
    for (int i = 0; i < 2000 && process_read(pid, &info) && info.manager && !info.dead; i++) {
        nap(1);
    }
}

void daemon_quit(void) {
    OWNED_JSON reply = daemon_ask("quit");
    await_exit((pid_t)get_number(reply, "pid"));
}

int command_update(const invocation *call) {
    (void)call;
    daemon_quit();
    print_list();
    return 0;
}

int command_kill(const invocation *call) {
    (void)call;
    OWNED_JSON apps = apps_fetch(false);
    OWNED_JSON request = request_new("delete");
    bool done = apps_do(apps, request);
    EACH (app, done ? apps : NULL) {
        await_exit((pid_t)get_number(app, "primary"));
    }
    daemon_quit();
    return !done;
}
