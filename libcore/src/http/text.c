/* The fixed texts of a response: reason phrases and the date. */
#include "http/text.h"

#include <sixphase/http.h>
#include <stdio.h>

#define SLICE(literal) {literal, sizeof(literal) - 1}

static const six_slice reasons[] = {
    [100] = SLICE("Continue"),
    [101] = SLICE("Switching Protocols"),
    [102] = SLICE("Processing"),
    [103] = SLICE("Early Hints"),
    [200] = SLICE("OK"),
    [201] = SLICE("Created"),
    [202] = SLICE("Accepted"),
    [203] = SLICE("Non-Authoritative Information"),
    [204] = SLICE("No Content"),
    [205] = SLICE("Reset Content"),
    [206] = SLICE("Partial Content"),
    [207] = SLICE("Multi-Status"),
    [208] = SLICE("Already Reported"),
    [226] = SLICE("IM Used"),
    [300] = SLICE("Multiple Choices"),
    [301] = SLICE("Moved Permanently"),
    [302] = SLICE("Found"),
    [303] = SLICE("See Other"),
    [304] = SLICE("Not Modified"),
    [305] = SLICE("Use Proxy"),
    [307] = SLICE("Temporary Redirect"),
    [308] = SLICE("Permanent Redirect"),
    [400] = SLICE("Bad Request"),
    [401] = SLICE("Unauthorized"),
    [402] = SLICE("Payment Required"),
    [403] = SLICE("Forbidden"),
    [404] = SLICE("Not Found"),
    [405] = SLICE("Method Not Allowed"),
    [406] = SLICE("Not Acceptable"),
    [407] = SLICE("Proxy Authentication Required"),
    [408] = SLICE("Request Timeout"),
    [409] = SLICE("Conflict"),
    [410] = SLICE("Gone"),
    [411] = SLICE("Length Required"),
    [412] = SLICE("Precondition Failed"),
    [413] = SLICE("Content Too Large"),
    [414] = SLICE("URI Too Long"),
    [415] = SLICE("Unsupported Media Type"),
    [416] = SLICE("Range Not Satisfiable"),
    [417] = SLICE("Expectation Failed"),
    [418] = SLICE("I'm a Teapot"),
    [421] = SLICE("Misdirected Request"),
    [422] = SLICE("Unprocessable Content"),
    [423] = SLICE("Locked"),
    [424] = SLICE("Failed Dependency"),
    [425] = SLICE("Too Early"),
    [426] = SLICE("Upgrade Required"),
    [428] = SLICE("Precondition Required"),
    [429] = SLICE("Too Many Requests"),
    [431] = SLICE("Request Header Fields Too Large"),
    [451] = SLICE("Unavailable For Legal Reasons"),
    [500] = SLICE("Internal Server Error"),
    [501] = SLICE("Not Implemented"),
    [502] = SLICE("Bad Gateway"),
    [503] = SLICE("Service Unavailable"),
    [504] = SLICE("Gateway Timeout"),
    [505] = SLICE("HTTP Version Not Supported"),
    [506] = SLICE("Variant Also Negotiates"),
    [507] = SLICE("Insufficient Storage"),
    [508] = SLICE("Loop Detected"),
    [510] = SLICE("Not Extended"),
    [511] = SLICE("Network Authentication Required"),
};

six_slice sx_reason(int32_t status) {
    bool known =
        status >= 0 && (size_t)status < sizeof reasons / sizeof *reasons && reasons[status].data;
    return known ? reasons[status] : (six_slice){"", 0};
}

const char *six_http_reason(int32_t status) { return sx_reason(status).data; }

/* strftime and strptime would follow the host's locale. */
static const char days[][4] = {"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
static const char months[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                 "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};

void sx_date_set(sx_date *date, time_t second) {
    struct tm parts;
    gmtime_r(&second, &parts);
    (void)snprintf(date->text, sizeof date->text, "%s, %02d %s %04d %02d:%02d:%02d GMT",
                   days[parts.tm_wday], parts.tm_mday, months[parts.tm_mon], parts.tm_year + 1900,
                   parts.tm_hour, parts.tm_min, parts.tm_sec);
    date->second = second;
}

six_slice sx_date_now(sx_date *date) {
    time_t now = time(NULL);
    if (now != date->second) {
        sx_date_set(date, now);
    }
    return (six_slice){date->text, SX_DATE_SIZE};
}

static int two_digits(const char *text) { return (text[0] - '0') * 10 + (text[1] - '0'); }

time_t sx_date_parse(six_slice text) {
    if (text.size != SX_DATE_SIZE) {
        return -1;
    }
    struct tm parts = {.tm_mday = two_digits(text.data + 5),
                       .tm_year =
                           two_digits(text.data + 12) * 100 + two_digits(text.data + 14) - 1900,
                       .tm_hour = two_digits(text.data + 17),
                       .tm_min = two_digits(text.data + 20),
                       .tm_sec = two_digits(text.data + 23)};
    while (parts.tm_mon < 11 && memcmp(text.data + 8, months[parts.tm_mon], 3) != 0) {
        parts.tm_mon++;
    }
    /* Only a valid date comes out the same when it is written again. */
    sx_date date;
    sx_date_set(&date, timegm(&parts));
    return memcmp(date.text, text.data, SX_DATE_SIZE) == 0 ? date.second : -1;
}
