/* sixctl's ecosystem files and control messages. An input is a letter, and then a file in JSON
 * ("j") or YAML ("y"), or lines for the daemon ("d") or for an app's primary (any other).
 *
 * Each request must get one line of JSON, and a primary must be able to stop, whatever it was told.
 * Its state is its process's, so each input ends by putting that back as it was. */
#include "config/config.h"
#include "confined/confined.h"
#include "daemon/primary.h"

#include <setjmp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define KEY "app"
#define USUAL_APP "{\"script\": \"app.js\", \"min_uptime\": 0}"

enum { MAX_LINES = 24, MAX_BLOCKS = 1 << 16 };

static struct {
    control_handler daemon, primary, chosen;
    six_server *server;
    json *usual_spec;
    /* Where an exit leads. */
    jmp_buf *exit;
    text replies;
    /* What the daemon's main function holds, since that never returns. */
    const void *kept[64];
} scene;

/* Bad input ends sixctl, which frees nothing then. So what a reading allocates is noted. */
static _Thread_local bool is_noting;
static const volatile void *blocks[MAX_BLOCKS];
static size_t block_count;

static void on_allocate(const volatile void *block, size_t size) {
    if (is_noting && block_count < MAX_BLOCKS) {
        blocks[block_count++] = block;
    }
}

static void on_free(const volatile void *block) {
    for (size_t i = is_noting ? block_count : 0; i-- > 0;) {
        if (blocks[i] == block) {
            blocks[i] = blocks[--block_count];
            return;
        }
    }
}

/* Returns what `read` does, or null if it ends the program. */
static json *try_reading(json *(*read)(const void *source), const void *source) {
    jmp_buf exit;
    block_count = 0;
    scene.exit = &exit;
    is_noting = true;
    json *result = NULL;
    if (setjmp(exit) == 0) {
        result = read(source);
        block_count = 0;
    }
    is_noting = false;
    scene.exit = NULL;
    while (block_count) {
        free((void *)blocks[--block_count]);
    }
    return result;
}

static json *read_ecosystem(const void *path) {
    OWNED_JSON apps = ecosystem_read(path);
    OWNED_JSON specs = json_object_new_array();
    EACH (each, apps) {
        append(specs, spec_make(each, NULL, "production", path));
    }
    return specs_in_order(specs);
}

static json *read_app(const void *source) {
    OWNED_JSON written = json_tokener_parse(source);
    return json_object_is_type(written, json_type_object) ? spec_make(written, NULL, NULL, "")
                                                          : NULL;
}

/* Changes the requests that would end the process, and completes a spec as the client does. */
static void on_request(six_stream *client, json *request) {
    if (same(get_text(request, "action"), "quit")) {
        put_text(request, "action", "list");
    } else if (same(get_text(request, "action"), "delete")) {
        json *others = json_object_new_array();
        EACH (id, get(request, "ids")) {
            if (json_object_get_int(id) != 0) {
                append(others, share(id));
            }
        }
        put(request, "ids", others);
    }
    if (scene.chosen == scene.primary && get(request, "spec")) {
        put(request, "spec", try_reading(read_app, get_text(request, "spec")));
    }
    scene.chosen(client, request);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker and the sanitizers choose these names. */
int __sanitizer_install_malloc_and_free_hooks(void (*allocate)(const volatile void *, size_t),
                                              void (*free)(const volatile void *))
    __attribute__((weak));

void __real_control_serve(const char *title, control_handler handler);
void __wrap_control_serve(const char *title, control_handler handler) {
    if (scene.daemon) {
        scene.primary = handler;
    } else {
        scene.daemon = handler;
        __real_control_serve(title, on_request);
    }
}

_Noreturn void __wrap_control_run(void) { longjmp(*scene.exit, 1); }

_Noreturn void __real_exit(int code);
_Noreturn void __wrap_exit(int code) {
    if (scene.exit) {
        longjmp(*scene.exit, 1);
    }
    __real_exit(code);
}

_Noreturn void __wrap__exit(int code) { fail("sixctl has exited with %d", code); }

/* These would make a background process of this one. */
void __wrap_closefrom(int fd) {}
int __wrap_dup2(int from, int to) { return to; }
int __wrap_prctl(int option, ...) { return 0; }
int __wrap_waitid(int type, id_t id, siginfo_t *info, int options) { return 0; }
six_status __wrap_six_signal_new(six_loop *owner, int32_t number, six_signal **out) {
    return SIX_EINVAL;
}

six_status __wrap_six_server_listen_fd(six_server *server, int32_t fd) {
    scene.server = server;
    return SIX_OK;
}

size_t __wrap_tree_signal(tree *self, int signal) {
    for (child *each = children; each < children + MAX_CHILDREN; each++) {
        if (each->pid == self->root && !each->has_exited && signal) {
            child_exit(each, -1, signal);
            return 1;
        }
    }
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void add_file(const char *name, const char *contents) {
    OWNED_TEXT path = home_path(name);
    check(replace_file(path, contents, 0700, false));
}

static void start(void) {
    const char *folder = scratch_folder();
    check(chdir(folder) == 0 && clearenv() == 0);
    check(setenv("SIXCTL_HOME", folder, 1) == 0 && setenv("HOME", folder, 1) == 0 &&
          setenv("PATH", folder, 1) == 0);
    stderr = fopen("/dev/null", "w");
    check(stderr && setvbuf(stderr, NULL, _IONBF, 0) == 0);
    static const char *const programs[] = {"node", "bash", "python3", "app.js", "app.py", "app"};
    for (size_t i = 0; i < COUNT(programs); i++) {
        add_file(programs[i], "");
    }
    add_file("www", "#!/usr/bin/env node\n");
    if (__sanitizer_install_malloc_and_free_hooks) {
        check(__sanitizer_install_malloc_and_free_hooks(on_allocate, on_free));
    }
    scene.usual_spec = read_app(USUAL_APP);
    loop = the_loop();
    jmp_buf running;
    scene.exit = &running;
    is_noting = true;
    if (setjmp(running) == 0) {
        daemon_main();
    }
    is_noting = false;
    memcpy(scene.kept, blocks, sizeof scene.kept);
    add_file("run/" KEY ".json", "{\"version\": 1, \"instances\": [{\"status\": \"stopped\"}]}");
    if (setjmp(running) == 0) {
        primary_main(KEY);
    }
    scene.exit = NULL;
    app.spec = share(scene.usual_spec);
    actions_add_own("restart", NULL);
    settle_within(64);
    check(running_child(0));
}

static void stop_app(void) {
    /* With the usual spec, since a cron pattern would start it again. */
    OWNED_JSON request = request_new("stop");
    put(request, "spec", share(scene.usual_spec));
    actions_add(NULL, request);
    /* No time passes, so it must not wait for any. */
    for (unsigned turns = 0; !actions_are_idle() || app.workers; turns++) {
        check(turns < 100 * MAX_LINES);
        settle_within(1);
    }
    check(!app_is_running() && !running_child(0));
}

static void put_back(void) {
    stop_app();
    OWNED_JSON request = request_new("scale");
    put_number(request, "count", 1);
    actions_add(NULL, request);
    stop_app();
}

static six_status on_reply(uintptr_t user, const six_value *args, size_t count) {
    add_bytes(&scene.replies, args->data, args->bits);
    return SIX_OK;
}

/* A line that starts with "!" has a worker exit, and one with "@" is a worker's, on Node's channel.
 * The byte after that chooses the worker. One with "#" lets time pass. Returns whether it was such
 * a line. */
static bool act_as_worker(six_slice line) {
    uint8_t mark = take_byte(&line);
    uint8_t number = take_byte(&line);
    child *chosen = running_child(number);
    if (chosen && mark == '!') {
        child_exit(chosen, take_byte(&line) & 3, 0);
    } else if (chosen && mark == '@' && chosen->node >= 0) {
        OWNED_TEXT whole = format("%.*s\n", (int)line.size, line.data);
        send(chosen->node, whole, strlen(whole), MSG_NOSIGNAL | MSG_DONTWAIT);
    }
    if (mark == '#') {
        skip_time();
    }
    return mark == '!' || mark == '@' || mark == '#';
}

static void check_replies(unsigned requests) {
    const char *data = scene.replies.data;
    for (size_t size = scene.replies.size; size; requests--) {
        OWNED_JSON reply = lines_take_json(&data, &size);
        check(requests && json_object_is_type(reply, json_type_object));
        if (get_flag(reply, "created")) {
            OWNED_TEXT record = record_path(get_text(reply, "key"));
            check_ok(unlink(record));
        }
    }
    check(requests == 0);
    clear(&scene.replies);
}

static void converse(six_slice input) {
    six_stream *client;
    six_stream *served;
    check_ok(six_stream_pair(loop, &client, &served));
    check_ok(six_server_adopt(scene.server, served));
    check_ok(six_on(client, "data", on_reply, 0));
    unsigned requests = 0;
    for (unsigned i = 0; input.size && i < MAX_LINES; i++) {
        six_slice line = take_until(&input, '\n');
        if (!act_as_worker(line)) {
            requests++;
            check_ok(six_stream_write(client, line.data, line.size));
            settle_within(line.size % 2);
            check_ok(six_stream_write(client, "\n", 1));
        }
        settle_within(16);
    }
    if (scene.chosen == scene.primary) {
        put_back();
    }
    settle_within(64);
    check_replies(requests);
    six_object_close(client);
    six_object_release(client);
    six_object_release(served);
    settle_within(8);
}

static void run(six_slice input) {
    if (!loop) {
        start();
        stop_app();
    }
    uint8_t letter = take_byte(&input);
    if (letter != 'j' && letter != 'y') {
        scene.chosen = letter == 'd' ? scene.daemon : scene.primary;
        converse(input);
        return;
    }
    OWNED_TEXT path = home_path(letter == 'j' ? "apps.json" : "apps.yaml");
    write_file(path, input.data, input.size);
    OWNED_JSON specs = try_reading(read_ecosystem, path);
    EACH (spec, specs) {
        int64_t instances = get_number(spec, "instances");
        check(instances >= 1 && instances <= MAX_INSTANCES && *get_text(spec, "name"));
        check(*get_text(spec, "script") == '/' && *get_text(spec, "out_file") == '/');
        /* It has to survive the way to the primary. */
        OWNED_JSON sent = json_tokener_parse(encode(spec));
        check(json_object_equal(sent, spec));
    }
}

#define ASK(action, more) "{\"version\":1,\"action\":\"" action "\"" more "}\n"
#define SPEC(more) ",\"spec\":{\"script\":\"app.js\",\"min_uptime\":0" more "}"
#define NODE(event, more) "@0{\"cmd\":\"NODE_SIXCTL\",\"event\":\"" event "\"" more "}\n"
#define LARGEST "9223372036854775807"
#define ADDRESS ",\"host\":\"127.0.0.1\",\"port\":0"

static const six_slice seeds[] = {
    BYTES("j{apps: 1}"),
    BYTES("j\xef\xbb\xbf{\"apps\": [{\"name\": \"a\", \"script\": \"app.js\", "
          "\"instances\": \"max\", \"args\": \"-x 'a b' \\\\\\\"\", \"depends_on\": \"b\", "
          "\"env\": {\"A\": 1, \"B\": [2]}, \"env_production\": {}}, // next\n"
          "{\"name\": \"b\", \"script\": \"npm run x\",}]}"),
    BYTES(
        "j{\"script\": \"www\", \"max_memory_restart\": \"1.5G\", \"kill_timeout\": \"2 s\", "
        "\"cron\": \"*/5 1-3 * jan mon,7\", \"kill_signal\": \"term\", \"stop_exit_codes\": [0]}"),
    BYTES(
        "yx-base: &base\n  cwd: ~/run/..\n  watch: [., logs]\napps:\n- <<: *base\n  exec: app.py\n"
        "  socket: '[::1]:80'\n  health_url: http://h:1/ok\n  out: NULL\n  exec_mode: fork\n"),
    BYTES(
        "y- script: app\n  interpreter: bash\n  cron_restart: '@daily'\n  time: yes\n  name: ~\n"),
    BYTES("d" ASK("list", "") ASK("create", ",\"spec\":{\"name\":\"a\",\"instances\":2}")
              ASK("create", ",\"spec\":{\"name\":\"a\"},\"stopped\":true") "{}\n"),
    BYTES("p" ASK("restart", "") ASK("scale", ",\"count\":2,\"relative\":true")
              ASK("status", ",\"full\":true") "!11\n" ASK("signal", ",\"signal\":15,\"ids\":[0]")
                  ASK("reset", "") ASK("delete", ",\"ids\":[1]")),
    BYTES("p" ASK("restart", SPEC(",\"instances\":1")) NODE("listen", ADDRESS) NODE("listening", "")
              ASK("reload", "") NODE("idle", "") NODE("drained", "") NODE("closed", ADDRESS)),
    BYTES("p" ASK("restart", SPEC(",\"wait_ready\":true,\"increment_var\":\"P\",\"env\":{\"P\":"
                                  "1}")) "@0\"ready\"\n" ASK("reload", SPEC(",\"socket\":\"80\""))
              ASK("settle", "")),
    BYTES("p" ASK("restart", SPEC(",\"health_url\":\"http://127.0.0.1/\",\"health_grace\":0,"
                                  "\"cron\":\"* * * * * *\",\"watch\":true")) "#\n#\n" ASK("stop",
                                                                                           "")),
    BYTES("p" ASK("restart", SPEC(",\"exp_backoff_restart_delay\":1")) "!01\n#\n!01\n#\n"),
    BYTES("p" ASK("restart", "") NODE("listening", "") ASK("reload", "")
              ASK("restart", SPEC(",\"wait_ready\":1"))),
    BYTES("p" ASK("scale", ",\"relative\":true,\"count\":" LARGEST)),
    BYTES("p" ASK("scale",
                  ",\"count\":2" SPEC(",\"increment_var\":\"P\",\"env\":{\"P\":" LARGEST "}"))),
    BYTES("d" ASK("create", ",\"spec\":{\"name\":\"a\",\"instances\":1}")
              ASK("create", ",\"spec\":{\"name\":\"b\",\"instances\":2147483647}")),
    {0}};

static const six_slice words[] = {BYTES(ASK("reload", "")),
                                  BYTES(ASK("restart", "")),
                                  BYTES(ASK("stop", "")),
                                  BYTES(ASK("scale", ",\"count\":3")),
                                  BYTES(ASK("status", "")),
                                  BYTES("!01\n"),
                                  BYTES(SPEC("")),
                                  BYTES(",\"ids\":[0,1]"),
                                  BYTES(LARGEST),
                                  BYTES("2147483647"),
                                  BYTES("1e999"),
                                  BYTES("null"),
                                  BYTES("\\u0000"),
                                  BYTES("\\ud800"),
                                  BYTES("&a "),
                                  BYTES("*a"),
                                  BYTES("<<: "),
                                  BYTES("\n---\n"),
                                  BYTES("max_restarts"),
                                  BYTES("exp_backoff_restart_delay"),
                                  BYTES("autorestart"),
                                  BYTES("listen_timeout"),
                                  BYTES("node_args"),
                                  BYTES("instance_var"),
                                  BYTES("merge_logs"),
                                  BYTES("log_retain"),
                                  BYTES("error_file"),
                                  BYTES("ignore_watch"),
                                  BYTES("env_"),
                                  {0}};

const fuzz_target target = {run, seeds, words, 2000};
