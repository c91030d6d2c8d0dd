/* Restarting by the clock and by memory. */
#include "common/cron.h"
#include "daemon/primary.h"

/* After a longer gap, as from a suspend or a clock that was set, missed times are not made up. */
enum { LONGEST_GAP = 60 };

static cron schedule;
static bool scheduled, cron_is_owed;
static time_t last_second;
static uint64_t next_weighing;

void triggers_reset(void) {
    scheduled = cron_parse(get_text(app.spec, "cron_restart"), &schedule);
    last_second = wall_ms() / 1000;
    cron_is_owed = false;
    watch_reset();
    health_reset();
}

static void review_cron(void) {
    int64_t now = wall_ms();
    time_t second = now / 1000;
    for (time_t each = second; each > last_second && each > second - LONGEST_GAP; each--) {
        cron_is_owed |= cron_matches(&schedule, each);
    }
    last_second = second;
    is_due(six_now() + (uint64_t)(1000 - now % 1000) * MILLISECOND);
    if (cron_is_owed && actions_are_idle()) {
        cron_is_owed = false;
        app_note("%s", "restarting, by cron_restart");
        actions_add_own("reload", NULL);
    }
}

static void weigh(uint64_t limit) {
    for (const instance *each = app.instances; each; each = each->next) {
        process_info info;
        if (each->current && process_read(each->current->tree.root, &info) && info.memory > limit) {
            app_note("%d holds %" PRIu64 " bytes, past max_memory_restart; replacing it", each->id,
                     info.memory);
            actions_add_own("reload", each);
            return;
        }
    }
}

void triggers_review(void) {
    uint64_t limit = (uint64_t)get_number(app.spec, "max_memory_restart");
    if (limit && actions_are_idle() && is_due(next_weighing)) {
        is_due(next_weighing = six_now() + SECOND);
        weigh(limit);
    }
    if (scheduled) {
        review_cron();
    }
    watch_review();
    health_review();
}
