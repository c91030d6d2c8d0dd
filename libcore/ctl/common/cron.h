/* Cron patterns of five fields, or six with the seconds first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

enum { CRON_SECOND, CRON_MINUTE, CRON_HOUR, CRON_DAY, CRON_MONTH, CRON_WEEKDAY, CRON_FIELDS };

typedef struct {
    uint64_t allowed[CRON_FIELDS];
    /* With both the day and the weekday restricted, either will do. */
    bool either_day;
} cron;

bool cron_parse(const char *pattern, cron *out);
/* Whether it matches that second, in local time. */
bool cron_matches(const cron *self, time_t when);
