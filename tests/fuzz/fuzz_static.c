/* Mounted folders. An input is a byte of options, a line with a target, and a line for each field.
 *
 * Every file has a size of its own, which its tag shows. So each answer about a file must be about
 * a public one, and its body must be the very bytes that its head names. */
#include "support/peer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD = 1, BY_SOCKET = 2, LARGEST = 70000 };

static const struct {
    const char *path;
    size_t size;
    bool is_public;
} files[] = {{"root/a.txt", 100, true},          {"root/a.txt.gz", 101, true},
             {"root/a.txt.br", 102, true},       {"root/empty", 0, true},
             {"root/large.bin", LARGEST, true},  {"root/index.html", 103, true},
             {"root/dir/index.html", 104, true}, {"root/dir/b c.js", 105, true},
             {"root/.env", 200, false},          {"root/dir/.git/index.html", 201, false},
             {"outside/index.html", 202, false}, {"root.txt", 203, false},
             {"rooted/a.txt", 204, false},       {"outside/c.gz", 205, false}};

static char contents[LARGEST];

static void make_tree(void) {
    static const char *const folders[] = {"root", "root/dir", "root/dir/.git", "outside", "rooted"};
    static const char *const links[][2] = {
        {"a.txt", "root/link"}, {"../outside", "root/out"},
        {"loop", "root/loop"},  {"../root.txt", "root/leak.txt"},
        {"..", "root/dir/up"},  {"../../outside/c.gz", "root/dir/b c.js.gz"},
        {"..", "root/parent"}};
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof contents; i++) {
        contents[i] = (char)next_random(&seed);
    }
    int before = open(".", O_PATH | O_CLOEXEC);
    check_ok(chdir(scratch_folder()));
    for (size_t i = 0; i < COUNT(folders); i++) {
        check_ok(mkdir(folders[i], 0700));
    }
    for (size_t i = 0; i < COUNT(files); i++) {
        write_file(files[i].path, contents, files[i].size);
        check_ok(utimensat(AT_FDCWD, files[i].path, (struct timespec[]){{0, 0}, {0, 0}}, 0));
    }
    for (size_t i = 0; i < COUNT(links); i++) {
        check_ok(symlink(links[i][0], links[i][1]));
    }
    check_ok(mkfifo("root/fifo", 0600));
    check(before >= 0 && fchdir(before) == 0 && close(before) == 0);
}

static six_status not_found(uintptr_t user, const six_value *request, size_t count) {
    six_http_respond(peer.server, request[SIX_REQUEST_EXCHANGE].bits, 404, NULL, 0, NULL, 0);
    return SIX_OK;
}

/* Returns what follows `start` in a head, or null. */
static const char *after(six_slice head, const char *start) {
    const char *found = memmem(head.data, head.size, start, strlen(start));
    return found ? found + strlen(start) : NULL;
}

static void check_public(uint64_t size) {
    for (size_t i = 0; i < COUNT(files); i++) {
        if (files[i].size == size && files[i].is_public) {
            return;
        }
    }
    fail("the file of %" PRIu64 " bytes is not public", size);
}

static void check_response(six_slice *received, bool has_body) {
    const char *end = after(*received, "\r\n\r\n");
    check(end && starts_with(*received, "HTTP/1.1 "));
    six_slice head = take_bytes(received, (size_t)(end - received->data));
    long status = strtol(head.data + strlen("HTTP/1.1 "), NULL, 10);
    const char *field = after(head, "\r\ncontent-length: ");
    uint64_t length = field ? strtoull(field, NULL, 10) : 0;
    six_slice body = take_bytes(received, has_body && status != 304 ? length : 0);
    const char *tag = after(head, "\r\netag: \"0-0-");
    uint64_t size = tag ? strtoull(tag, NULL, 16) : 0;
    check_public(size);
    check(status != 500 && status != 503);
    check(status != 301 || after(head, "\r\nlocation: ./"));
    if (status != 200 && status != 206) {
        return;
    }
    uint64_t first = 0;
    if (status == 206) {
        char *rest;
        field = after(head, "\r\ncontent-range: bytes ");
        check(field);
        first = strtoull(field, &rest, 10);
        uint64_t last = strtoull(rest + 1, &rest, 10);
        check(first <= last && last < size && length == last - first + 1);
        check(strtoull(rest + 1, NULL, 10) == size);
    }
    check(tag && (status == 206 || length == size));
    check(!has_body || (body.size == length && memcmp(body.data, contents + first, length) == 0));
}

static void run(six_slice input) {
    if (!*contents) {
        make_tree();
    }
    uint8_t options = take_byte(&input);
    text request = {0};
    add_format(&request, options & HEAD ? "HEAD " : "GET ");
    for (bool is_first = true; input.size || is_first; is_first = false) {
        six_slice line = take_until(&input, '\n');
        line = take_until(&line, '\r');
        add_bytes(&request, line.data, line.size);
        add_format(&request, is_first ? " HTTP/1.1\r\nHost: h\r\n" : line.size ? "\r\n" : "");
    }
    add_bytes(&request, "\r\n", 2);

    text root = {0};
    add_format(&root, "%s/root", scratch_folder());
    open_server(not_found);
    check_ok(six_http_mount(peer.server, "/", root.data, "index.html", 0));
    check_ok(six_http_mount(peer.server, "/files/", root.data, NULL, 60));
    if (options & BY_SOCKET) {
        connect_by_socket();
    } else {
        connect_in_memory();
    }
    /* The second time, the file may be in the cache. */
    for (int i = 0; i < 2; i++) {
        send_split(slice_of(&request), 0);
    }
    close_server();
    for (six_slice received = slice_of(&peer.received); received.size;) {
        /* A refusal has a body even if the request may have been a HEAD, and nothing follows it. */
        bool is_refusal =
            starts_with(received, "HTTP/1.1 4") || starts_with(received, "HTTP/1.1 5");
        const char *end = after(received, "\r\n\r\n");
        bool is_followed =
            end && !starts_with((six_slice){end, received.size - (size_t)(end - received.data)},
                                "HTTP/1.1 ");
        check_response(&received, !(options & HEAD) || (is_refusal && is_followed));
    }
    clear(&peer.received);
    clear(&request);
    clear(&root);
}

#define DATE "Thu, 01 Jan 1970 00:00:00 GMT"

static const six_slice seeds[] = {
    BYTES("\0/a.txt\nAccept-Encoding: gzip;q=0.5, br;q=0, *"),
    BYTES("\2/files/large.bin\nRange: bytes=10-60000\nIf-Range: " DATE),
    BYTES("\0/link\nRange: bytes=-5\nIf-Match: W/\"x\", \"0-0-64\""),
    BYTES("\1/dir?query\nIf-Modified-Since: " DATE),
    BYTES("\0/dir/\nIf-None-Match: \"0-0-68\"\nIf-Unmodified-Since: " DATE),
    BYTES("\0/dir/b%20c.js\nAccept-Encoding: gzip, zstd"),
    BYTES("\0/empty\nRange: bytes=0-"),
    BYTES("\0/dir/%2e%2e/%2e%2e/root.txt"),
    BYTES("\0/dir/up/dir%2f.git/"),
    BYTES("\0/out/index.html"),
    BYTES("\0/leak.txt"),
    BYTES("\0/.env"),
    BYTES("\0http://h/files/parent/rooted/a.txt"),
    {0}};

static const six_slice words[] = {BYTES("/.."),
                                  BYTES("%2e"),
                                  BYTES("%2f"),
                                  BYTES("%00"),
                                  BYTES("%5c"),
                                  BYTES("//"),
                                  BYTES("/dir"),
                                  BYTES("/files"),
                                  BYTES("/out"),
                                  BYTES("/outside"),
                                  BYTES("/root"),
                                  BYTES("/parent"),
                                  BYTES("/up"),
                                  BYTES(".env"),
                                  BYTES(".git"),
                                  BYTES("/fifo"),
                                  BYTES("/loop"),
                                  BYTES("index.html"),
                                  BYTES(".gz"),
                                  BYTES("\nRange: bytes=1-"),
                                  BYTES("18446744073709551616"),
                                  BYTES("\nIf-Range: "),
                                  BYTES("\nIf-Match: *"),
                                  BYTES("\nAccept-Encoding: gzip"),
                                  BYTES(DATE),
                                  BYTES("Thursday, 01-Jan-70 00:00:00 GMT"),
                                  BYTES("Thu Jan  1 00:00:00 1970"),
                                  {0}};

const fuzz_target target = {run, seeds, words, 6000};
