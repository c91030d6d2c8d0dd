/* sixctl: finds the command, and checks that its words and flags are its own. */
#include "cli/cli.h"

enum { ANY = 1 << 20 };

static const struct command {
    const char *names;
    int (*run)(const invocation *);
    size_t least, most;
    const char *usage;
    /* The flags that it takes. "settings" stands for the keys of an app. */
    const char *flags;
} commands[] = {{"start", command_start, 0, ANY, "", "settings env only update-env no-daemon"},
                {"restart reload gracefulReload startOrRestart startOrReload startOrGracefulReload",
                 command_restart, 1, ANY, "TARGET...", "settings env only update-env"},
                {"runtime", command_runtime, 1, ANY, "SCRIPT|FILE", "settings env only raw"},
                {"stop delete del reset", command_change, 1, ANY, "TARGET...", "only"},
                {"scale", command_scale, 2, 2, "NAME N|+N|-N", ""},
                {"sendSignal", command_signal, 2, ANY, "SIGNAL TARGET...", ""},
                {"list ls l ps status", command_list, 0, ANY, "", ""},
                {"jlist prettylist", command_jlist, 0, 0, "", ""},
                {"show describe desc info", command_show, 1, ANY, "TARGET...", ""},
                {"pid", command_pid, 0, ANY, "", ""},
                {"targets", command_targets, 0, 0, "", ""},
                {"monit", command_monit, 0, 0, "", ""},
                {"logs log", command_logs, 0, ANY, "", "lines nostream out err raw"},
                {"flush", command_flush, 0, ANY, "", ""},
                {"save dump", command_save, 0, 0, "[--force]", "force"},
                {"resurrect", command_resurrect, 0, 0, "", ""},
                {"startup", command_startup, 0, 1, "[systemd]", "user hp unit-dir"},
                {"unstartup", command_unstartup, 0, 1, "[systemd]", "user hp unit-dir"},
                {"init generate ecosystem", command_init, 0, 1, "", ""},
                {"ping", command_ping, 0, 0, "", ""},
                {"update", command_update, 0, 0, "", ""},
                {"kill", command_kill, 0, 0, "", ""}};

static int run(const struct command *command, const invocation *call) {
    if (length_of(call->words) < command->least || length_of(call->words) > command->most) {
        die("usage: sixctl %s %s", call->command, command->usage);
    }
    json_object_object_foreach (call->options, name, value) {
        if (value && !is_among(name, "silent no-color") && !is_among(name, command->flags)) {
            die("%s does not take --%s", call->command, name);
        }
    }
    if (json_object_object_length(call->settings) && !is_among("settings", command->flags)) {
        die("%s does not take an app's settings", call->command);
    }
    if (get(call->options, "silent") && !freopen("/dev/null", "w", stdout)) {
        die("cannot open /dev/null: %s", strerror(errno));
    }
    if (get(call->options, "no-color")) {
        turn_colour_off();
    }
    int status = command->run(call);
    if (fflush(stdout) != 0) {
        die("cannot write its output: %s", strerror(errno));
    }
    return status ? status : apps_are_missing();
}

int main(int argc, char **argv) {
    if (argc == 3 && same(argv[1], "--daemon")) {
        daemon_main();
    } else if (argc == 3 && same(argv[1], "--primary")) {
        primary_main(argv[2]);
    }
    (void)signal(SIGXFSZ, SIG_IGN);
    static invocation call;
    call = arguments_read(argc - 1, argv + 1);
    if (get(call.options, "version")) {
        return puts(six_version()) < 0;
    }
    if (!call.command || get(call.options, "help") || same(call.command, "help")) {
        return fputs(embedded_help_txt, stdout) < 0;
    }
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (is_among(call.command, commands[i].names)) {
            return run(&commands[i], &call);
        }
    }
    die("there is no command \"%s\"; sixctl --help lists them", call.command);
}
