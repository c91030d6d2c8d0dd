/* What a server in production is set up with: proxies, common fields, a limit and a log format. */
#include "support/http.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LAST(argument) text_of(&http.requests[http.count - 1][SIX_REQUEST_##argument])
#define FOR(list) "X-Forwarded-For: " list "\r\n"

static six_status trust(const char *list) {
    return six_http_set_text(http.server, SIX_HTTP_TRUSTED_PROXIES, list);
}

static void ask_by_tcp(const char *fields) {
    char request[512];
    size_t before = http.count;
    reconnect_by_tcp();
    snprintf(request, sizeof request, "GET / HTTP/1.1\r\nHost: h\r\n%s\r\n", fields);
    send_text(request);
    while (http.count == before) {
        take_received();
    }
}

static void the_client_is_the_rightmost_untrusted_address(void **state) {
    static const char *const cases[][3] = {
        {"127.0.0.1", "", ""},
        {"127.0.0.1", FOR("192.0.2.1"), "192.0.2.1"},
        {"127.0.0.1", FOR("192.0.2.9, 192.0.2.1,127.0.0.1"), "192.0.2.1"},
        {"127.0.0.1, 10.0.0.0/9", FOR("192.0.2.1, 10.127.0.1"), "192.0.2.1"},
        {"127.0.0.1, 10.0.0.0/9", FOR("192.0.2.1, 10.128.0.1"), "10.128.0.1"},
        {"127.0.0.0/8", FOR("192.0.2.9") FOR("192.0.2.1") FOR("127.0.0.2"), "192.0.2.1"},
        {"127.0.0.1,2001:db8::/32", FOR("[2001:db9::1]:80, 2001:db8::1"), "2001:db9::1"},
        {"127.0.0.1", FOR("192.0.2.1:5000"), "192.0.2.1"},
        {"127.0.0.1", FOR("192.0.2.9, unknown"), ""},
        {"127.0.0.1", FOR("[, :"), ""},
        {"127.0.0.1", FOR(""), ""},
        {"*", FOR("192.0.2.9, 192.0.2.1"), "192.0.2.9"},
        {"0.0.0.0/0", FOR("192.0.2.9, ::2, 192.0.2.1"), "::2"},
        {"127.0.0.2, ::1, unix", FOR("192.0.2.1"), ""},
        {"", FOR("192.0.2.1"), ""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        assert_int_equal(trust(cases[i][0]), SIX_OK);
        ask_by_tcp(cases[i][1]);
        assert_string_equal(LAST(FORWARDED_FOR), cases[i][2]);
    }
}

static void only_a_trusted_peer_changes_the_scheme(void **state) {
    send_text("GET / HTTP/1.1\r\nHost: h\r\nX-Forwarded-Proto: https\r\n\r\n");
    assert_string_equal(LAST(SCHEME), "http");
    ask_by_tcp("X-Forwarded-Proto: http, HTTPS\r\n");
    assert_string_equal(LAST(SCHEME), "https");
    ask_by_tcp("X-Forwarded-Proto: https\r\nX-Forwarded-Proto: gopher\r\n");
    assert_string_equal(LAST(SCHEME), "http");
}

static void a_wrong_list_changes_nothing(void **state) {
    static const char *const lists[] = {"proxy.example", "10.0.0.0/", "10.0.0.0/33",
                                        "::/4294967297", "10.0.0",    "/8"};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++) {
        assert_int_equal(trust(lists[i]), SIX_EINVAL);
    }
    assert_int_equal(trust(NULL), SIX_EINVAL);
    assert_int_equal(six_http_set_text(http.server, SIX_HTTP_MAX_FIELDS, ""), SIX_EINVAL);
    ask_by_tcp(FOR("192.0.2.1"));
    assert_string_equal(LAST(FORWARDED_FOR), "192.0.2.1");
}

static void common_fields_fill_in_what_a_response_lacks(void **state) {
    assert_int_equal(six_http_set_text(http.server, SIX_HTTP_COMMON_HEADERS, "A: 1\nb:2:3\n"), 0);
    static const char *const wrong[] = {"a", "a b: 1", "a: 1\r\nb: 2", "Content-Length: 1"};
    for (size_t i = 0; i < sizeof wrong / sizeof wrong[0]; i++) {
        assert_int_equal(six_http_set_text(http.server, SIX_HTTP_COMMON_HEADERS, wrong[i]),
                         SIX_EHEADER);
    }
    send_text(GET("/") GET("/"));
    six_header own[40];
    for (size_t i = 0; i < 40; i++) {
        own[i] = (six_header)HEADER("a", "own");
    }
    six_http_respond(http.server, http.ids[0], 200, own, 1, "", 0);
    assert_received("HTTP/1.1 200 OK\r\na: own\r\nb: 2:3\r\ncontent-length: 0\r\n\r\n");
    six_http_respond(http.server, http.ids[1], 200, own, 40, "", 0);
    assert_non_null(strstr(take_received(), "a: own\r\nb: 2:3\r\n"));
    send_text("nonsense\r\n\r\n");
    assert_non_null(strstr(take_received(), "A: 1\r\nb: 2:3\r\n"));
}

static void past_the_limit_on_exchanges_the_answer_is_503(void **state) {
    six_server_set(http.server, SIX_HTTP_MAX_EXCHANGES, 1);
    send_text(GET("/"));
    reconnect();
    send_text(GET("/"));
    assert_refused(503);
    six_http_abort(http.server, http.ids[0]);
    reconnect();
    send_text(GET("/"));
    assert_int_equal(http.count, 2);
}

static const char *line_for(uint64_t format, const char *request) {
    static char line[512];
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    six_server_set(http.server, SIX_HTTP_LOG_FORMAT, format);
    six_http_log_to(http.server, ends[1], NULL);
    send_text(request);
    six_http_log_to(http.server, -1, NULL);
    close(ends[1]);
    ssize_t size = read(ends[0], line, sizeof line - 1);
    close(ends[0]);
    assert_in_range(size, 1, sizeof line - 1);
    line[size] = 0;
    return line;
}

static void assert_matches(const char *line, const char *format_that_counts) {
    int used = 0;
    sscanf(line, format_that_counts, &used);
    assert_int_equal(used, strlen(line));
}

static void the_log_has_the_forwarded_client_a_duration_or_json(void **state) {
    http.handler = answer_path;
    trust("*");
    const char *request = "GET /\" HTTP/1.1\r\nHost: h\r\n" FOR("192.0.2.1") "\r\n";
    assert_matches(line_for(SIX_HTTP_LOG_TIMED, request),
                   "192.0.2.1 - \"GET /\\x22 HTTP/1.1\" 200 2 %*u.%*3ums\n%n");
    assert_matches(line_for(SIX_HTTP_LOG_JSON, request),
                   "{\"time\":%*10[0-9].%*3u,\"client\":\"192.0.2.1\",\"method\":\"GET\","
                   "\"target\":\"/\\u0022\",\"version\":\"1.1\",\"status\":200,\"bytes\":2,"
                   "\"duration_ms\":%*u.%*3u}\n%n");
    assert_non_null(strstr(line_for(SIX_HTTP_LOG_JSON, "nonsense\r\n\r\n"),
                           ",\"client\":\"-\",\"status\":400,"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(the_client_is_the_rightmost_untrusted_address),
        HTTP_TEST(only_a_trusted_peer_changes_the_scheme),
        HTTP_TEST(a_wrong_list_changes_nothing),
        HTTP_TEST(common_fields_fill_in_what_a_response_lacks),
        HTTP_TEST(past_the_limit_on_exchanges_the_answer_is_503),
        HTTP_TEST(the_log_has_the_forwarded_client_a_duration_or_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
