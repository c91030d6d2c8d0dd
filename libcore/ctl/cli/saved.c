/* The saved list, dump.json, and the sample ecosystem file. */
#include "cli/cli.h"
#include "config/config.h"

#include <fcntl.h>

int command_save(const invocation *call) {
    OWNED_TEXT path = home_path("dump.json");
    OWNED_JSON apps = apps_fetch(true);
    if (apps_are_missing()) {
        die("%s is unchanged, since it would lack an app that does not answer", path);
    }
    if (!length_of(apps) && !get(call->options, "force")) {
        warn("there is nothing to save, so %s is unchanged; --force empties it", path);
        return 0;
    }
    OWNED_JSON saved = json_object_new_object();
    put_number(saved, "version", FORMAT_VERSION);
    put(saved, "apps", json_object_new_array());
    EACH (app, apps) {
        bool stopped = true;
        EACH (row, get(app, "instances")) {
            stopped &= get_flag(row, "halted");
        }
        json *spec = get(app, "spec");
        put_number(spec, "instances", (int64_t)length_of(get(app, "instances")));
        put_flag(spec, "stopped", stopped);
        append(get(saved, "apps"), share(spec));
    }
    int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    if (!replace_file(path, json_object_to_json_string_ext(saved, style), 0600, true)) {
        die("cannot write %s, which is unchanged: %s", path, strerror(errno));
    }
    printf("Saved %zu app%s in %s\n", length_of(apps), length_of(apps) == 1 ? "" : "s", path);
    return 0;
}

int command_resurrect(const invocation *call) {
    (void)call;
    OWNED_TEXT path = home_path("dump.json");
    OWNED_TEXT text = read_file(path, NULL);
    if (!text) {
        die("cannot read %s, which sixctl save writes: %s", path, strerror(errno));
    }
    OWNED_JSON saved = json_tokener_parse(text);
    if (!get(saved, "version") || !get(saved, "apps")) {
        die("%s is damaged, or is not a saved list", path);
    }
    if (get_number(saved, "version") != FORMAT_VERSION) {
        die("%s has format version %s, and this sixctl reads version %d", path,
            get_text(saved, "version"), FORMAT_VERSION);
    }
    EACH (spec, get(saved, "apps")) {
        if (!get(spec, "name") || !get(spec, "script") || get_number(spec, "instances") < 1 ||
            get_number(spec, "instances") > MAX_INSTANCES) {
            die("%s: apps[%zu] is damaged", path, spec_at);
        }
        settings_fill_defaults(spec);
    }
    bool done = specs_launch(get(saved, "apps"), NULL);
    print_list();
    return !done;
}

int command_init(const invocation *call) {
    (void)call;
    const char *path = "ecosystem.config.cjs";
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 || !write_all(fd, embedded_sample_config_js, strlen(embedded_sample_config_js))) {
        die("cannot write %s: %s", path, strerror(errno));
    }
    close(fd);
    printf("Wrote %s\n", path);
    return 0;
}
