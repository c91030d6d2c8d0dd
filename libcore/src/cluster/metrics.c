/* A cluster's figures in Prometheus's text format. */
#include "cluster/primary.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

typedef struct {
    sx_bytes *text;
    six_status status;
    /* The metric being written, after its prefix. */
    const char *name;
} writer;

/* Seconds are written from integers, since "%f" follows the host's locale. */
#define SECONDS "%" PRIu64 ".%09" PRIu64
#define AS_SECONDS(nanoseconds) (nanoseconds) / SX_SECOND, (nanoseconds) % SX_SECOND

static void put(writer *self, const char *text) {
    if (sx_bytes_append(self->text, NULL, text, strlen(text)) < 0) {
        self->status = SIX_ENOMEM;
    }
}

static void begin(writer *self, const char *name, const char *type, const char *help) {
    char lines[256];
    (void)snprintf(lines, sizeof lines, "# HELP sixphase_%s %s\n# TYPE sixphase_%s %s\n", name,
                   help, name, type);
    put(self, lines);
    self->name = name;
}

/* Writes the metric's name, and the rest of the line from `format`. */
__attribute__((format(printf, 2, 3))) static void sample(writer *self, const char *format, ...) {
    char rest[128];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(rest, sizeof rest, format, arguments);
    va_end(arguments);
    put(self, "sixphase_");
    put(self, self->name);
    put(self, rest);
    put(self, "\n");
}

static void write_requests(writer *self, const uint64_t *totals) {
    begin(self, "requests_total", "counter", "HTTP requests, by the class of their status.");
    const uint64_t *classes = totals + SX_REPORT_CLASSES;
    sample(self, "{class=\"none\"} %" PRIu64, classes[0]);
    for (int digit = 1; digit <= 9; digit++) {
        if (digit <= 5 || classes[digit]) {
            sample(self, "{class=\"%dxx\"} %" PRIu64, digit, classes[digit]);
        }
    }
    begin(self, "request_duration_seconds", "histogram",
          "Time from a request's head to the end of its response.");
    uint64_t count = 0;
    for (size_t i = 0; i < SX_LATENCY_BUCKETS; i++) {
        count += totals[SX_REPORT_BUCKETS + i];
        if (i + 1 < SX_LATENCY_BUCKETS) {
            sample(self, "_bucket{le=\"" SECONDS "\"} %" PRIu64, AS_SECONDS(SX_LATENCY_UNIT << i),
                   count);
        }
    }
    sample(self, "_bucket{le=\"+Inf\"} %" PRIu64, count);
    sample(self, "_sum " SECONDS, AS_SECONDS(totals[SX_REPORT_LATENCY_SUM]));
    sample(self, "_count %" PRIu64, count);
}

/* A worker whose loop is blocked cannot report that, so its silence counts too. */
static uint64_t lag_of(const six_worker *worker) {
    uint64_t overdue = worker->silence > 2 * SX_SECOND ? worker->silence - SX_SECOND : 0;
    return overdue ? overdue : worker->report[SX_REPORT_LAG];
}

/* By slot rather than by worker, so that replacements make no new series. */
static void write_slots(writer *self, const six_cluster *cluster) {
    begin(self, "loop_lag_seconds", "gauge", "How late the worker's loop ran its last report.");
    SX_EACH (sx_worker_slot, slot, &cluster->slots, link) {
        if (slot->current) {
            sample(self, "{slot=\"%d\"} " SECONDS, slot->number, AS_SECONDS(lag_of(slot->current)));
        }
    }
    begin(self, "resident_memory_bytes", "gauge", "The worker's resident memory.");
    SX_EACH (sx_worker_slot, slot, &cluster->slots, link) {
        if (slot->current) {
            sample(self, "{slot=\"%d\"} %" PRIu64, slot->number,
                   sx_resident_bytes(slot->current->process->pid));
        }
    }
}

six_status sx_metrics_write(const six_cluster *cluster, sx_bytes *text) {
    static const char *const state_names[] = {"starting", "ready", "leaving"};
    static const char *const cause_names[SX_CAUSE_COUNT] = {"crash", "hang", "reload", "recycle"};
    uint64_t states[SX_COUNT(state_names)] = {0};
    uint64_t totals[SX_REPORT_SIZE];
    memcpy(totals, cluster->retired, sizeof totals);
    SX_EACH (six_worker, worker, &cluster->workers, link) {
        states[worker->state]++;
        for (size_t i = 0; i < SX_REPORT_SIZE; i++) {
            totals[i] += worker->report[i];
        }
    }
    writer self = {text, SIX_OK, ""};
    write_requests(&self, totals);
    begin(&self, "connections", "gauge", "Connections that workers have open.");
    sample(&self, " %" PRIu64, totals[SX_REPORT_CONNECTIONS]);
    begin(&self, "connections_total", "counter", "Connections that workers have taken.");
    sample(&self, " %" PRIu64, totals[SX_REPORT_ACCEPTED]);
    begin(&self, "pool_queued", "gauge", "Jobs that wait for a thread of a worker's pool.");
    sample(&self, " %" PRIu64, totals[SX_REPORT_POOL_QUEUED]);
    begin(&self, "workers", "gauge", "Workers, by their state.");
    for (size_t i = 0; i < SX_COUNT(state_names); i++) {
        sample(&self, "{state=\"%s\"} %" PRIu64, state_names[i], states[i]);
    }
    begin(&self, "restarts_total", "counter", "Workers that were lost or replaced, by the cause.");
    for (size_t i = 0; i < SX_CAUSE_COUNT; i++) {
        sample(&self, "{cause=\"%s\"} %" PRIu64, cause_names[i], cluster->replaced[i]);
    }
    write_slots(&self, cluster);
    return self.status;
}
