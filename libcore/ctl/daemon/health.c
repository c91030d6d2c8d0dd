/* Asking the app's health URL, and replacing the app when that keeps failing. */
#include "daemon/primary.h"

/* Until the first answer, somebody may be waiting for it. */
#define EAGER_INTERVAL (100 * MILLISECOND)

static six_stream *probe;
static char answer[sizeof "HTTP/1.1 200"];
static size_t answer_size;
static uint64_t began, asked;
static bool has_passed;
static int64_t failures;

static void end_probe(void) {
    if (probe) {
        six_emitter_remove_all(probe, "data");
        six_emitter_remove_all(probe, "end");
        six_object_close(probe);
        six_object_release(probe);
        probe = NULL;
    }
}

void health_reset(void) {
    end_probe();
    began = six_now();
    has_passed = false;
    failures = 0;
}

const char *health_text(void) {
    if (!get(app.spec, "health_url")) {
        return NULL;
    }
    return failures ? "failing" : has_passed ? "passing" : "unknown";
}

/* A null `fault` is a pass. */
static void conclude(const char *fault) {
    end_probe();
    app_wake();
    if (!fault) {
        has_passed = true;
        failures = 0;
    } else if (has_passed || six_now() - began >= app_time("health_grace")) {
        failures++;
        app_note("its health check failed: %s", fault);
    }
}

CALLBACK(on_data, void *unused) {
    size_t room = sizeof answer - 1 - answer_size;
    size_t size = args[0].bits < room ? args[0].bits : room;
    memcpy(answer + answer_size, args[0].data, size);
    answer_size += size;
    if (size == room) {
        bool good = strncmp(answer, "HTTP/1.", 7) == 0 && (answer[9] == '2' || answer[9] == '3');
        conclude(good ? NULL : answer);
    }
}

CALLBACK(on_end, void *unused) { conclude("the connection closed without an answer"); }

CALLBACK(on_error, void *stream) {
    if (stream == probe) {
        conclude(six_error_message(args[0].data));
    }
}

static void ask(const json *url) {
    asked = six_now();
    answer_size = 0;
    six_status result =
        six_connect(the_loop(), get_text(url, "host"), (int32_t)get_number(url, "port"), &probe);
    if (result < 0) {
        conclude(six_status_message(result));
        return;
    }
    OWNED_TEXT request =
        format("GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: sixctl\r\nConnection: close\r\n\r\n",
               get_text(url, "path"), get_text(url, "authority"));
    six_on(probe, "data", on_data, 0);
    six_on(probe, "end", on_end, 0);
    six_on(probe, "error", on_error, (uintptr_t)probe);
    six_stream_write(probe, request, strlen(request));
    app_wake();
}

void health_review(void) {
    const json *url = get(app.spec, "health_url");
    if (!url || !actions_are_idle()) {
        return;
    }
    uint64_t oldest = UINT64_MAX;
    for (const instance *each = app.instances; each; each = each->next) {
        oldest = each->current && each->current->born < oldest ? each->current->born : oldest;
    }
    /* What was learnt of processes that have all gone says nothing of their successors. */
    if (oldest > began) {
        health_reset();
    }
    if (oldest == UINT64_MAX) {
        return;
    }
    if (failures >= get_number(app.spec, "health_retries")) {
        app_note("replacing it, after %" PRId64 " failed health checks", failures);
        for (const instance *each = app.instances; each; each = each->next) {
            if (each->current) {
                actions_add_own("reload", each);
            }
        }
    } else if (probe) {
        if (is_due(asked + app_time("health_timeout"))) {
            conclude("no answer within health_timeout");
        }
    } else if (is_due(asked +
                      (has_passed || failures ? app_time("health_interval") : EAGER_INTERVAL))) {
        ask(url);
    }
}
