/* Reaching the daemon and the primaries, and finding the apps that a command names. */
#include "cli/cli.h"

#include <sys/socket.h>

#define PATIENCE (15 * SECOND)

/* How many primaries are asked at once: well below the usual limit on descriptors. */
enum { BATCH = 128 };

/* The keys of the apps whose primaries have outlasted the patience, and are not waited for again.
 */
static json *silent;

static int send_to(const char *name, const json *request) {
    int fd = control_connect(name);
    if (fd >= 0 && is_among(get_text(request, "action"), "status apps create quit")) {
        /* These take no time, so silence means a process that is stuck. */
        struct timeval limit = {.tv_sec = PATIENCE / SECOND};
        if (get(silent, name)) {
            limit = (struct timeval){.tv_usec = 100000};
        }
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    }
    if (fd >= 0 && !control_send(fd, request)) {
        close(fd);
        return -1;
    }
    return fd;
}

static json *receive_from(int fd) {
    if (fd < 0) {
        return NULL;
    }
    json *reply = control_receive(fd);
    close(fd);
    return reply;
}

bool daemon_is_running(void) {
    int fd = control_connect(DAEMON);
    return fd >= 0 && close(fd) == 0;
}

static void start_daemon(void) {
    int lock = take_lock("daemon.lock");
    six_status status = lock < 0              ? six_status_from_errno(errno)
                        : daemon_is_running() ? SIX_OK
                                              : control_spawn("--daemon", DAEMON);
    if (status < 0) {
        die("cannot start the daemon in %s: %s", home(), six_status_message(status));
    }
    close(lock);
}

json *daemon_call(const json *request) {
    uint64_t deadline = six_now() + PATIENCE;
    for (int tries = 0; six_now() < deadline; tries++) {
        json *reply = receive_from(send_to(DAEMON, request));
        if (get(reply, "error")) {
            die("%s", get_text(reply, "error"));
        } else if (reply) {
            return reply;
        }
        nap(tries ? 20 : 0);
        start_daemon();
    }
    die("the daemon does not answer; see %s/sixctl.log", home());
}

json *daemon_ask(const char *action) {
    OWNED_JSON request = request_new(action);
    return daemon_call(request);
}

/* Returns a reply for each app, or null for one that gave none. */
static json *ask_all(const json *apps, const json *request) {
    json *replies = json_object_new_array();
    for (size_t first = 0; first < length_of(apps); first += BATCH) {
        int fds[BATCH];
        size_t count = 0;
        for (; count < BATCH && first + count < length_of(apps); count++) {
            const json *app = element(apps, first + count);
            OWNED_JSON own = json_object_new_object();
            put_all(own, request);
            put(own, "ids", share(get(app, "ids")));
            fds[count] = send_to(get_text(app, "key"), own);
        }
        for (size_t i = 0; i < count; i++) {
            append(replies, receive_from(fds[i]));
        }
    }
    return replies;
}

static int64_t first_id(const json *app) {
    return get_number(element(get(app, "instances"), 0), "id");
}

static int by_first_id(const void *left, const void *right) {
    return (int)(first_id(*(json *const *)left) - first_id(*(json *const *)right));
}

json *apps_fetch(bool full) {
    OWNED_JSON request = request_new("status");
    put_flag(request, "full", full);
    /* An app that is silent is being deleted, or is getting a new primary. */
    for (uint64_t deadline = six_now() + PATIENCE;; nap(20)) {
        OWNED_JSON known = daemon_ask("apps");
        OWNED_JSON keys = json_object_new_array();
        json_object_object_foreach (get(known, "apps"), name, value) {
            json *entry = json_object_new_object();
            put_text(entry, "name", name);
            put(entry, "key", share(value));
            append(keys, entry);
        }
        OWNED_JSON replies = ask_all(keys, request);
        OWNED_JSON apps = json_object_new_array();
        OWNED_JSON missing = json_object_new_object();
        bool overdue = six_now() >= deadline;
        EACH (reply, replies) {
            const json *entry = element(keys, reply_at);
            const char *key = get_text(entry, "key");
            if (get(reply, "spec")) {
                put_text(reply, "key", key);
                append(apps, share(reply));
            } else if (get(silent, key)) {
                put_flag(missing, key, true);
            } else if (overdue) {
                put_flag(missing, key, true);
                warn("%s: its primary does not answer. Killing that process, \"sixctl --primary "
                     "%s\", restarts the app",
                     get_text(entry, "name"), key);
            }
        }
        if (length_of(apps) + (size_t)json_object_object_length(missing) == length_of(keys)) {
            json_object_put(silent);
            silent = share(missing);
            json_object_array_sort(apps, by_first_id);
            return share(apps);
        }
    }
}

bool apps_are_missing(void) { return silent && json_object_object_length(silent); }

const char *app_name(const json *app) { return get_text(get(app, "spec"), "name"); }

json *app_named(const json *apps, const char *name) {
    EACH (app, apps) {
        if (same(app_name(app), name)) {
            return app;
        }
    }
    return NULL;
}

static bool names(const char *target, const json *app, const json *row) {
    if (is_digits(target)) {
        return strtoll(target, NULL, 10) == get_number(row, "id");
    }
    return same(target, "all") || same(target, app_name(app)) ||
           same(target, get_text(get(app, "spec"), "namespace"));
}

json *apps_matching(const json *apps, const json *targets, json *found) {
    json *chosen = json_object_new_array();
    EACH (app, apps) {
        OWNED_JSON rows = json_object_new_array();
        OWNED_JSON ids = json_object_new_array();
        EACH (row, get(app, "instances")) {
            bool meant = !length_of(targets);
            EACH (target, targets) {
                bool named = names(text_of(target), app, row);
                meant |= named;
                if (named && found) {
                    put_flag(found, text_of(target), true);
                }
            }
            if (meant) {
                append(rows, share(row));
                append(ids, share(get(row, "id")));
            }
        }
        if (length_of(rows)) {
            json *part = json_object_new_object();
            put_all(part, app);
            put(part, "instances", share(rows));
            put(part, "ids",
                length_of(rows) < length_of(get(app, "instances")) ? share(ids) : NULL);
            append(chosen, part);
        }
    }
    return chosen;
}

json *apps_select(const json *apps, const json *targets) {
    OWNED_JSON found = json_object_new_object();
    json *chosen = apps_matching(apps, targets, found);
    EACH (target, targets) {
        if (!get(found, text_of(target)) && !same(text_of(target), "all")) {
            die("there is no process \"%s\"%s", text_of(target),
                apps_are_missing() ? " among the apps that answer"
                                   : "; sixctl list shows those that there are");
        }
    }
    return chosen;
}

bool apps_do(const json *apps, const json *request) {
    OWNED_JSON replies = ask_all(apps, request);
    const char *action = get_text(request, "action");
    bool done = true;
    EACH (reply, replies) {
        const char *name = app_name(element(apps, reply_at));
        OWNED_JSON known = reply ? NULL : daemon_ask("apps");
        bool is_gone = known && !get(get(known, "apps"), name);
        if (get(reply, "error") || (!reply && !(is_gone && same(action, "delete")))) {
            warn("%s: %s", name,
                 reply     ? get_text(reply, "error")
                 : is_gone ? "it has been deleted"
                           : "its primary ended before it answered; try again");
            done = false;
        }
    }
    return done;
}

bool app_do(const json *app, const json *request) {
    OWNED_JSON one = json_object_new_array();
    append(one, share(app));
    return apps_do(one, request);
}

static int by_id(const void *left, const void *right) {
    return (int)(get_number(*(json *const *)left, "id") - get_number(*(json *const *)right, "id"));
}

json *rows_of(const json *apps) {
    json *rows = json_object_new_array();
    EACH (app, apps) {
        EACH (row, get(app, "instances")) {
            put(row, "spec", share(get(app, "spec")));
            put(row, "primary", share(get(app, "primary")));
            append(rows, share(row));
        }
    }
    json_object_array_sort(rows, by_id);
    return rows;
}
