/* The daemon: it knows the apps, gives each name out once, and keeps each app's primary alive.
 *
 * An app exists as long as its record does, so a new daemon learns all from the run folder. */
#include "common/control.h"
#include "daemon/system.h"

#include <dirent.h>
#include <sys/random.h>

enum { MAX_APPS = 1024 };

typedef struct entry {
    struct entry *next;
    char *key, *name;
    uint64_t spawned;
} entry;

static entry *entries;

static bool exists(const entry *app) {
    OWNED_TEXT path = record_path(app->key);
    return access(path, F_OK) == 0;
}

static void forget(entry *app) {
    entry **link = &entries;
    while (*link != app) {
        link = &(*link)->next;
    }
    *link = app->next;
    free(app->key);
    free(app->name);
    free(app);
}

static void attend(entry *app);

CALLBACK(on_retry, entry *app) { attend(app); }

CALLBACK(on_link_end, void *link) { six_object_close(link); }

/* A dying primary's socket outlasts its connections by a moment. */
CALLBACK(on_link_close, entry *app) {
    uint64_t delay = six_now() - app->spawned < SECOND ? 250 * MILLISECOND : 5 * MILLISECOND;
    six_timer_start(the_loop(), delay, on_retry, (uintptr_t)app, NULL, NULL);
}

/* Connects to an app's primary, first starting one if there is none. The link carries nothing: its
 * end is the news. */
static void attend(entry *app) {
    if (!exists(app)) {
        forget(app);
        return;
    }
    int fd = control_connect(app->key);
    if (fd < 0 && (errno == ECONNREFUSED || errno == ENOENT)) {
        app->spawned = six_now();
        six_status status = control_spawn("--primary", app->key);
        if (status < 0) {
            note("%s: cannot start its primary: %s", app->name, six_status_message(status));
        }
        fd = control_connect(app->key);
    }
    six_stream *link;
    if (fd >= 0 && six_stream_open(the_loop(), fd, &link) == SIX_OK) {
        six_on(link, "end", on_link_end, (uintptr_t)link);
        six_on(link, "error", on_link_end, (uintptr_t)link);
        six_on(link, "close", on_link_close, (uintptr_t)app);
        six_stream_resume(link);
        six_object_release(link);
    } else {
        six_timer_start(the_loop(), SECOND, on_retry, (uintptr_t)app, NULL, NULL);
    }
    if (fd >= 0) {
        close(fd);
    }
}

static void adopt(const char *key, const char *name) {
    entry *app = allocate(sizeof *app);
    *app = (entry){.next = entries, .key = format("%s", key), .name = format("%s", name)};
    entries = app;
    attend(app);
}

static void adopt_record(const char *key) {
    OWNED_TEXT path = record_path(key);
    OWNED_JSON record = read_json(path);
    if (record && get_number(record, "version") != FORMAT_VERSION) {
        note("%s is of another version of sixctl, and is left alone", path);
    } else if (same(get_text(record, "boot"), boot_name())) {
        adopt(key, get_text(get(record, "spec"), "name"));
    } else {
        /* After a boot only the saved list counts. */
        OWNED_TEXT socket = format("%s/run/%s.sock", home(), key);
        unlink(path);
        unlink(socket);
    }
}

static void adopt_all(void) {
    OWNED_TEXT run = home_path("run");
    struct dirent **files = NULL;
    int count = scandir(run, &files, NULL, NULL);
    for (int i = 0; i < count; i++) {
        if (ends_with(files[i]->d_name, ".json")) {
            *strrchr(files[i]->d_name, '.') = '\0';
            adopt_record(files[i]->d_name);
        }
        free(files[i]);
    }
    free((void *)files);
}

/* Maps each app's name to its key. */
static json *list_apps(void) {
    json *apps = json_object_new_object();
    for (const entry *app = entries; app; app = app->next) {
        if (exists(app)) {
            put_text(apps, app->name, app->key);
        }
    }
    return apps;
}

static json *create(const json *request) {
    const json *spec = get(request, "spec");
    const char *name = get_text(spec, "name");
    OWNED_JSON apps = list_apps();
    json *reply = json_object_new_object();
    if (get(apps, name)) {
        put_text(reply, "key", get_text(apps, name));
        return reply;
    }
    if (json_object_object_length(apps) >= MAX_APPS) {
        put_text(reply, "error", "there are 1,024 apps already");
        return reply;
    }
    int64_t count = get_number(spec, "instances");
    if (count < 1 || count > MAX_INSTANCES) {
        put_text(reply, "error", "an app has 1 to 512 instances");
        return reply;
    }
    if (json_object_object_length(apps) == 0) {
        take_ids(0);
    }
    uint64_t random = six_now();
    (void)!getrandom(&random, sizeof random, 0);
    OWNED_TEXT key = format("%016" PRIx64, random);
    OWNED_TEXT path = record_path(key);
    OWNED_JSON record = json_object_new_object();
    int first = take_ids((int)count);
    json *instances = json_object_new_array();
    for (int i = 0; i < count; i++) {
        json *instance = json_object_new_object();
        put_number(instance, "id", first + i);
        put_number(instance, "index", i);
        put_text(instance, "status", get_flag(request, "stopped") ? "stopped" : "launching");
        put_flag(instance, "halted", get_flag(request, "stopped"));
        append(instances, instance);
    }
    put_number(record, "version", FORMAT_VERSION);
    put_text(record, "boot", boot_name());
    put(record, "spec", share(spec));
    put(record, "instances", instances);
    if (first < 0 || !replace_file(path, encode(record), 0600, false)) {
        OWNED_TEXT message = format("cannot write %s: %s", path, strerror(errno));
        put_text(reply, "error", message);
        return reply;
    }
    adopt(key, name);
    put_text(reply, "key", key);
    put_flag(reply, "created", true);
    return reply;
}

static void on_request(six_stream *client, json *request) {
    const char *action = get_text(request, "action");
    if (same(action, "create")) {
        control_reply(client, create(request));
        return;
    }
    json *reply = json_object_new_object();
    put_number(reply, "pid", getpid());
    put(reply, "apps", list_apps());
    control_reply(client, reply);
    if (same(action, "quit")) {
        _exit(0);
    }
}

void daemon_main(void) {
    control_serve("sixctl-daemon", on_request);
    OWNED_TEXT preload = home_path("run/preload.cjs");
    if (!replace_file(preload, embedded_preload_cjs, 0600, false)) {
        note("cannot write %s: %s", preload, strerror(errno));
    }
    adopt_all();
    control_run();
}
