/* Reading and matching cron patterns. */
#include "common/cron.h"

#include "common/util.h"

static const struct {
    long least, most;
    const char *names;
} fields[CRON_FIELDS] = {{0, 59, ""},
                         {0, 59, ""},
                         {0, 23, ""},
                         {1, 31, ""},
                         {1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
                         {0, 7, "sunmontuewedthufrisat"}};

static long read_value(char **at, int field) {
    for (const char *name = fields[field].names; *name; name += 3) {
        if (strncasecmp(*at, name, 3) == 0) {
            *at += 3;
            return fields[field].least + (name - fields[field].names) / 3;
        }
    }
    return **at >= '0' && **at <= '9' ? strtol(*at, at, 10) : -1;
}

static bool read_range(char *at, int field, uint64_t *allowed) {
    long first = fields[field].least;
    long last = fields[field].most;
    long step = 1;
    if (*at == '*' || *at == '?') {
        at++;
    } else {
        first = read_value(&at, field);
        if (*at == '-') {
            at++;
            last = read_value(&at, field);
        } else if (*at != '/') {
            last = first;
        }
    }
    if (*at == '/') {
        step = strtol(at + 1, &at, 10);
    }
    if (*at || step < 1 || step > 60 || first < 0 || first < fields[field].least ||
        last > fields[field].most || first > last) {
        return false;
    }
    for (long value = first; value <= last; value += step) {
        *allowed |= UINT64_C(1) << (field == CRON_WEEKDAY ? value % 7 : value);
    }
    return true;
}

static const char *expand(const char *pattern) {
    static const char *const names[][2] = {{"@hourly", "0 * * * *"},
                                           {"@daily @midnight", "0 0 * * *"},
                                           {"@weekly", "0 0 * * 0"},
                                           {"@monthly", "0 0 1 * *"},
                                           {"@yearly @annually", "0 0 1 1 *"}};
    for (size_t i = 0; i < COUNT(names); i++) {
        if (is_among(pattern, names[i][0])) {
            return names[i][1];
        }
    }
    return pattern;
}

bool cron_parse(const char *pattern, cron *out) {
    OWNED_TEXT copy = format("%s", expand(pattern));
    char *words[CRON_FIELDS + 1];
    char *rest = copy;
    int count = 0;
    for (; count <= CRON_FIELDS; count++) {
        words[count] = strtok_r(rest, " \t", &rest);
        if (!words[count]) {
            break;
        }
    }
    if (count != CRON_FIELDS && count != CRON_FIELDS - 1) {
        return false;
    }
    *out =
        (cron){.allowed[CRON_SECOND] = count < CRON_FIELDS,
               .either_day = !strchr("*?", *words[count - 1]) && !strchr("*?", *words[count - 3])};
    for (int i = 0; i < count; i++) {
        int field = i + CRON_FIELDS - count;
        for (char *range; (range = strsep(&words[i], ","));) {
            if (!read_range(range, field, &out->allowed[field])) {
                return false;
            }
        }
    }
    return true;
}

bool cron_matches(const cron *self, time_t when) {
    struct tm local;
    localtime_r(&when, &local);
    int values[] = {local.tm_sec,  local.tm_min,     local.tm_hour,
                    local.tm_mday, local.tm_mon + 1, local.tm_wday};
    bool hit[CRON_FIELDS];
    for (int i = 0; i < CRON_FIELDS; i++) {
        hit[i] = self->allowed[i] >> values[i] & 1;
    }
    return hit[CRON_SECOND] && hit[CRON_MINUTE] && hit[CRON_HOUR] && hit[CRON_MONTH] &&
           (self->either_day ? hit[CRON_DAY] || hit[CRON_WEEKDAY]
                             : hit[CRON_DAY] && hit[CRON_WEEKDAY]);
}
