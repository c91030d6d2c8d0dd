/* The table of processes, fitted to a width. */
#include "cli/cli.h"

#include <locale.h>
#include <wchar.h>

enum { GAP = 2, SHORTEST_NAME = 8, ROOMY_NAME = 20 };

static const struct column {
    const char *title;
    /* In a narrow terminal the highest rank goes first, and 0 never. */
    int rank;
    /* The column is there only if some row has this field. */
    const char *needs;
} columns[] = {{"id", 0, "id"},       {"name", 0, "id"},           {"mode", 9, "id"},
               {"pid", 8, "id"},      {"uptime", 7, "id"},         {"restarts", 6, "id"},
               {"status", 0, "id"},   {"health", 5, "health"},     {"cpu", 2, "id"},
               {"memory", 1, "id"},   {"requests", 3, "requests"}, {"lag", 4, "requests"},
               {"watching", 10, "id"}};

static bool colour_is_off;

void turn_colour_off(void) { colour_is_off = true; }

bool has_colour(void) {
    const char *terminal = getenv("TERM");
    return !colour_is_off && isatty(STDOUT_FILENO) && !getenv("NO_COLOR") && terminal &&
           !same(terminal, "dumb");
}

int status_colour(const char *status) {
    return strncmp(status, "online", 6) == 0                                          ? 2
           : strncmp(status, "errored", 7) == 0 || strncmp(status, "stopped", 7) == 0 ? 1
                                                                                      : 3;
}

static char *duration_text(int64_t seconds) {
    return seconds < 120      ? format("%" PRId64 "s", seconds < 0 ? 0 : seconds)
           : seconds < 7200   ? format("%" PRId64 "m", seconds / 60)
           : seconds < 172800 ? format("%" PRId64 "h", seconds / 3600)
                              : format("%" PRId64 "d", seconds / 86400);
}

char *cell_text(const json *row, const char *column) {
    const json *spec = get(row, "spec");
    if (is_among(column, "name mode")) {
        return format("%s", get_text(spec, same(column, "name") ? "name" : "exec_mode"));
    }
    if (same(column, "watching")) {
        return format("%s", length_of(get(spec, "watch")) ? "yes" : "no");
    }
    if (get(row, "pid") && same(column, "uptime")) {
        return duration_text((wall_ms() - get_number(row, "started")) / 1000);
    }
    if (get(row, "pid") && same(column, "cpu")) {
        return format("%" PRId64 "%%", (get_number(row, "cpu_permille") + 5) / 10);
    }
    if (get(row, "pid") && same(column, "memory")) {
        double megabytes = (double)get_number(row, "memory") / (1 << 20);
        return megabytes < 1024 ? format("%.1fM", megabytes) : format("%.1fG", megabytes / 1024);
    }
    if (get(row, "lag_ns") && same(column, "lag")) {
        return format("%.1fms", (double)get_number(row, "lag_ns") / 1e6);
    }
    return format("%s", get(row, column) ? get_text(row, column) : "-");
}

/* Returns how many cells the longest start of `text` that fits in `room` takes, and its bytes. */
static int measure(const char *text, int room, size_t *bytes) {
    static bool has_locale;
    mbstate_t state = {0};
    int cells = 0;
    size_t at = 0;
    while (text[at]) {
        size_t size = 1;
        int width = 1;
        if (text[at] & 0x80) {
            wchar_t letter;
            has_locale = has_locale || setlocale(LC_CTYPE, "C.UTF-8");
            size = mbrtowc(&letter, text + at, strlen(text + at), &state);
            width = size > 4 || wcwidth(letter) < 0 ? 1 : wcwidth(letter);
            size = size > 4 ? 1 : size;
        }
        if (cells + width > room) {
            break;
        }
        cells += width;
        at += size;
    }
    *bytes = at;
    return cells;
}

static int total_of(const int *widths) {
    int total = -GAP;
    for (size_t i = 0; i < COUNT(columns); i++) {
        total += widths[i] ? widths[i] + GAP : 0;
    }
    return total;
}

static void fit(int *widths, int width) {
    int name = widths[1];
    widths[1] = name < ROOMY_NAME ? name : ROOMY_NAME;
    for (int rank = COUNT(columns); rank > 0 && total_of(widths) > width; rank--) {
        for (size_t i = 0; i < COUNT(columns); i++) {
            widths[i] = columns[i].rank == rank ? 0 : widths[i];
        }
    }
    int room = widths[1] + width - total_of(widths);
    room = room < SHORTEST_NAME ? SHORTEST_NAME : room;
    widths[1] = name < room ? name : room;
}

static json *padded(const char *text, int width) {
    size_t bytes;
    int cells = measure(text, width, &bytes);
    bool cut = text[bytes] != '\0';
    cells = cut ? measure(text, width - 1, &bytes) + 1 : cells;
    OWNED_TEXT cell = format("%.*s%s%*s", (int)bytes, text, cut ? "~" : "", width - cells, "");
    return json_object_new_string(cell);
}

json *table_make(const json *rows, int width, bool traffic) {
    int widths[COUNT(columns)] = {0};
    size_t height = length_of(rows) + 1;
    char **cells = (char **)allocate(height * COUNT(columns) * sizeof *cells);
    for (size_t i = 0; i < COUNT(columns); i++) {
        bool shown = same(columns[i].needs, "id");
        EACH (row, shown || (!traffic && same(columns[i].needs, "requests")) ? NULL : rows) {
            shown |= get(row, columns[i].needs) != NULL;
        }
        for (size_t line = 0; shown && line < height; line++) {
            char *text = line ? cell_text(element(rows, line - 1), columns[i].title)
                              : format("%s", columns[i].title);
            size_t bytes;
            int needed = measure(text, INT16_MAX, &bytes);
            widths[i] = needed > widths[i] ? needed : widths[i];
            cells[line * COUNT(columns) + i] = text;
        }
    }
    fit(widths, width);
    json *table = json_object_new_array();
    for (size_t line = 0; line < height; line++) {
        append(table, json_object_new_array());
        for (size_t i = 0; i < COUNT(columns); i++) {
            OWNED_TEXT text = cells[line * COUNT(columns) + i];
            if (widths[i]) {
                append(element(table, line), padded(text, widths[i]));
            }
        }
    }
    free((void *)cells);
    return table;
}

char *table_line(const json *table, size_t index, size_t *status_at, size_t *status_size) {
    size_t size = 1;
    EACH (cell, element(table, index)) {
        size += strlen(text_of(cell)) + GAP;
    }
    char *line = allocate(size);
    char *end = line;
    *status_at = *status_size = 0;
    EACH (cell, element(table, index)) {
        if (strncmp(text_of(element(element(table, 0), cell_at)), "status", 6) == 0) {
            *status_at = (size_t)(end - line);
            *status_size = strlen(text_of(cell));
        }
        end = stpcpy(stpcpy(end, text_of(cell)), "  ");
    }
    while (end > line && end[-1] == ' ') {
        *--end = '\0';
    }
    size_t left = (size_t)(end - line) - *status_at;
    *status_size = *status_size < left ? *status_size : left;
    return line;
}
