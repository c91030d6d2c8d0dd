/* monit: the table of processes, and below it the log of the one that is selected. */
#include "cli/cli.h"

#include <curses.h>
#include <locale.h>

enum { KEPT_LINES = 256, LONGEST_KEPT = 1024, TICK_MS = 200 };

static struct {
    char *text;
    bool is_error;
} kept[KEPT_LINES];
static size_t kept_count;

/* An app's colours and other control codes are dropped, so that they cannot disturb the screen. */
static void keep_line(const char *label, bool is_error, const char *line, size_t size) {
    (void)label;
    char *text = allocate(LONGEST_KEPT + 1);
    size_t length = 0;
    for (size_t i = 0; i < size && length < LONGEST_KEPT; i++) {
        if (line[i] == '\033' && i + 1 < size && line[i + 1] == '[') {
            for (i += 2; i < size && line[i] < '@'; i++) {
            }
        } else {
            text[length++] = (char)((unsigned char)line[i] < ' ' ? ' ' : line[i]);
        }
    }
    free(kept[kept_count % KEPT_LINES].text);
    kept[kept_count % KEPT_LINES].text = text;
    kept[kept_count++ % KEPT_LINES].is_error = is_error;
}

/* What wraps past the right edge is drawn over by the next line. */
static void draw_line(int y, attr_t style, const char *text) {
    move(y, 0);
    clrtobot();
    attrset(style);
    addstr(text);
    attrset(A_NORMAL);
}

static int draw_table(const json *rows, size_t selected) {
    OWNED_JSON table = table_make(rows, COLS, true);
    size_t room = LINES > 6 ? (size_t)(LINES - 3) / 2 : 1;
    size_t first = selected < room ? 0 : selected - room + 1;
    size_t at;
    size_t size;
    OWNED_TEXT heading = table_line(table, 0, &at, &size);
    draw_line(0, A_BOLD, heading);
    int y = 1;
    for (size_t i = first; i < length_of(rows) && i < first + room; i++, y++) {
        size_t start;
        OWNED_TEXT line = table_line(table, i + 1, &start, &size);
        attr_t style = i == selected ? A_REVERSE : A_NORMAL;
        draw_line(y, style, line);
        mvchgat(y, (int)at, (int)size, style, (short)status_colour(line + start), NULL);
    }
    return y;
}

static void draw(const json *rows, size_t selected) {
    erase();
    int y = draw_table(rows, selected);
    const json *row = element(rows, selected);
    OWNED_TEXT title = row ? format("Log of %s|%s", get_text(row, "id"), app_name(row))
                           : format("Nothing is running");
    draw_line(y++, A_NORMAL, "");
    draw_line(y++, A_BOLD, title);
    size_t room = LINES - 1 > y ? (size_t)(LINES - 1 - y) : 0;
    room = room < KEPT_LINES ? room : KEPT_LINES;
    for (size_t i = kept_count > room ? kept_count - room : 0; i < kept_count; i++) {
        draw_line(y++, kept[i % KEPT_LINES].is_error ? COLOR_PAIR(1) : A_NORMAL,
                  kept[i % KEPT_LINES].text);
    }
    draw_line(y, A_NORMAL, "");
    draw_line(LINES - 1, A_DIM, "up, down: select   q: quit");
    refresh();
}

static void leave_screen(void) { endwin(); }

static void enter_screen(void) {
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
        die("monit needs a terminal; jlist has the same figures");
    }
    (void)setlocale(LC_CTYPE, "");
    initscr();
    (void)atexit(leave_screen);
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    timeout(TICK_MS);
    if (has_colour() && start_color() == OK) {
        use_default_colors();
        for (int colour = COLOR_RED; colour <= COLOR_YELLOW; colour++) {
            init_pair((short)colour, (short)colour, -1);
        }
    }
}

int command_monit(const invocation *call) {
    (void)call;
    OWNED_JSON apps = apps_fetch(true);
    enter_screen();
    follower *list = NULL;
    size_t selected = 0;
    int64_t followed = -1;
    uint64_t fetched = six_now();
    for (int key = ERR; key != 'q' && isatty(STDIN_FILENO); key = getch()) {
        if (six_now() - fetched >= SECOND) {
            json_object_put(apps);
            apps = daemon_is_running() ? apps_fetch(true) : NULL;
            fetched = six_now();
        }
        OWNED_JSON rows = rows_of(apps);
        selected += key == KEY_DOWN || key == 'j';
        selected -= selected && (key == KEY_UP || key == 'k');
        selected = selected < length_of(rows) ? selected : length_of(rows) - (length_of(rows) > 0);
        const json *row = element(rows, selected);
        if (followed != (row ? get_number(row, "id") : -1)) {
            followed = row ? get_number(row, "id") : -1;
            follow_end(&list);
            kept_count = 0;
            OWNED_JSON one = json_object_new_array();
            append(one, share(row));
            follow_rows(&list, row ? one : NULL, NULL, KEPT_LINES / 2, keep_line);
        }
        follow_more(list);
        draw(rows, selected);
    }
    follow_end(&list);
    return 0;
}
