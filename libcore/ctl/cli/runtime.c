/* The foreground mode, for containers: the apps live as long as this process, which prints their
 * logs. The daemon runs as usual, so other commands work meanwhile. */
#include "cli/cli.h"
#include "config/config.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

enum { POLL_MS = 50, POLLS_PER_LOOK = 5, READER_PATIENCE_MS = 1000 };

static volatile sig_atomic_t stopping, reloading;

/* A write that waits for a reader would hold a stop up. It is restarted, and then goes nowhere. */
static void abandon_if_stalled(int fd) {
    if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, READER_PATIENCE_MS) == 0) {
        int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (nowhere >= 0) {
            dup2(nowhere, fd);
            close(nowhere);
        }
    }
}

static void on_signal(int number) {
    if (number == SIGHUP) {
        reloading = 1;
        return;
    }
    int cause = errno;
    stopping = 1;
    abandon_if_stalled(STDOUT_FILENO);
    abandon_if_stalled(STDERR_FILENO);
    errno = cause;
}

static json *fetch_own(const json *names, bool full) {
    OWNED_JSON apps = apps_fetch(full);
    return apps_matching(apps, names, NULL);
}

/* As process 1 it inherits every orphan. Returns whether `starter` was among those that ended. */
static bool reap(pid_t starter, bool *failed) {
    bool ended = false;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        ended |= pid == starter;
        *failed |= pid == starter && status != 0;
    }
    return ended;
}

/* A start or a reload can wait for minutes, during which logs and signals must get through. */
static pid_t run_aside(const json *specs, const char *action) {
    pid_t pid = fork();
    if (pid < 0) {
        die("cannot fork: %s", strerror(errno));
    }
    if (pid == 0) {
        forget_loop();
        _exit(!specs_launch(specs, action));
    }
    return pid;
}

/* Returns whether any is running, and notes whether any has ended badly. */
static bool survey(const json *rows, bool *failed) {
    bool running = false;
    *failed = false;
    EACH (row, rows) {
        running |= !is_among(get_text(row, "status"), "stopped errored");
        *failed |= !get_flag(row, "finished") && !get_flag(row, "halted");
    }
    return running;
}

static json *read_specs(const invocation *call) {
    json *specs = json_object_new_array();
    EACH (word, call->words) {
        OWNED_JSON more = specs_of(call, text_of(word));
        EACH (spec, more) {
            append(specs, share(spec));
        }
    }
    return specs;
}

/* Files for containers often name /dev/stdout or /dev/null, and expect the output here. */
static void keep_on_disk(json *spec, const char *key, const char *suffix) {
    const char *path = get_text(spec, key);
    if (is_among(path, "/dev/null /dev/stdout /dev/stderr") || strncmp(path, "/proc/", 6) == 0) {
        put(spec, key, NULL);
        spec_settle_log(spec, key, suffix);
    }
}

static void end_all(const json *names) {
    OWNED_JSON own = fetch_own(names, false);
    OWNED_JSON request = request_new("delete");
    apps_do(own, request);
    OWNED_JSON others = apps_fetch(false);
    if (!length_of(others)) {
        daemon_quit();
    }
}

int command_runtime(const invocation *call) {
    OWNED_JSON specs = read_specs(call);
    OWNED_JSON names = json_object_new_array();
    follower *list = NULL;
    OWNED_TEXT own_log = home_path("sixctl.log");
    follow_file(&list, own_log, true, print_raw);
    EACH (spec, specs) {
        append(names, share(get(spec, "name")));
        /* One file for each app is known before it starts, so no line is missed or repeated. */
        put_flag(spec, "merge_logs", true);
        keep_on_disk(spec, "out_file", "out");
        keep_on_disk(spec, "error_file", "error");
        follow_file(&list, get_text(spec, "out_file"), false, print_raw);
        follow_file(&list, get_text(spec, "error_file"), true, print_raw);
    }
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    pid_t helper = run_aside(specs, "restart");
    bool has_started = false;
    bool failed = false;
    for (unsigned polls = 0; !stopping && !(failed && !has_started); polls++) {
        nap(POLL_MS);
        follow_more(list);
        (void)fflush(stdout);
        helper = reap(helper, &failed) ? 0 : helper;
        has_started |= !helper && !failed;
        if (!helper && reloading) {
            reloading = 0;
            helper = run_aside(specs, "reload");
        } else if (!helper && polls % POLLS_PER_LOOK == 0) {
            OWNED_JSON own = fetch_own(names, false);
            OWNED_JSON rows = rows_of(own);
            if (has_started && !survey(rows, &failed)) {
                break;
            }
        }
    }
    if (helper) {
        kill(helper, SIGKILL);
        waitpid(helper, NULL, 0);
    }
    end_all(names);
    follow_more(list);
    follow_end(&list);
    return failed && !stopping;
}
