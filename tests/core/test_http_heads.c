/* What the server makes of a request's head. */
#include "support/http.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define LAST(argument) text_of(&http.requests[http.count - 1][SIX_REQUEST_##argument])

static void a_request_arrives_as_one_array(void **state) {
    send_text("PUT /a%20b?x=1&y HTTP/1.1\r\nHost: h:80\r\nX-Mixed:  v 1 \t\r\nEmpty:\r\n"
              "X-MIXED: 2\r\nContent-Length: 3\r\n\r\n");
    const six_value *request = http.requests[0];
    assert_string_equal(LAST(METHOD), "PUT");
    assert_string_equal(LAST(TARGET), "/a%20b?x=1&y");
    assert_string_equal(LAST(PATH), "/a%20b");
    assert_string_equal(LAST(QUERY), "x=1&y");
    assert_string_equal(LAST(SCHEME), "http");
    assert_string_equal(LAST(AUTHORITY), "h:80");
    assert_int_equal(request[SIX_REQUEST_VERSION].bits, 11);
    assert_int_equal(request[SIX_REQUEST_BODY_LENGTH].bits, 3);
    assert_string_equal(fields_of(&request[SIX_REQUEST_HEADERS]),
                        "host=h:80,x-mixed=v 1,empty=,x-mixed=2,content-length=3");
}

static void names_of_every_length_are_lowered_and_nothing_else_changes(void **state) {
    static const char letters[] = "AZaz^_`|~!#$%&'*+-.09MmQ";
    for (size_t size = 1; size < sizeof letters; size++) {
        char name[sizeof letters] = "";
        char expected[sizeof letters] = "";
        for (size_t i = 0; i < size; i++) {
            name[i] = letters[(i + size) % (sizeof letters - 1)];
            expected[i] = (char)tolower(name[i]);
        }
        char text[128];
        (void)snprintf(text, sizeof text, "GET / HTTP/1.0\r\n%s: V\r\n\r\n", name);
        reconnect();
        send_text(text);
        assert_string_equal(text_of(http.requests[size - 1][SIX_REQUEST_HEADERS].data), expected);
    }
}

static void every_form_of_target_is_split(void **state) {
    static const char *const cases[][4] = {
        {"GET /", "/", "", "h"},
        {"GET /?", "/", "", "h"},
        {"GET //a//b?c?d", "//a//b", "c?d", "h"},
        {"GET /a?b#c", "/a", "b", "h"},
        {"GET /a#c?b", "/a", "", "h"},
        {"GET http://other:81/p?q", "/p", "q", "other:81"},
        {"GET HTTPS://other", "/", "", "other"},
        {"GET http://[::1]?q", "/", "q", "[::1]"},
        {"OPTIONS *", "*", "", "h"},
        {"CONNECT other:443", "other:443", "", "other:443"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        reconnect();
        send_text(cases[i][0]);
        send_text(" HTTP/1.1\r\nHost: h\r\n\r\n");
        assert_int_equal(http.count, i + 1);
        assert_string_equal(LAST(PATH), cases[i][1]);
        assert_string_equal(LAST(QUERY), cases[i][2]);
        assert_string_equal(LAST(AUTHORITY), cases[i][3]);
        assert_string_equal(fields_of(&http.requests[i][SIX_REQUEST_HEADERS]) + 5, cases[i][3]);
    }
}

static void a_bad_head_is_refused_and_nobody_else_is_affected(void **state) {
    static const struct {
        const char *text;
        int status;
    } cases[] = {
        {"nonsense\r\n\r\n", 400},
        {"\x16\x03\x01\x02", 400},
        {"GET /\r\n\r\n", 400},
        {"GET / HTTP/2.0\r\nHost: h\r\n\r\n", 505},
        {"PRI * HTTP/2.0\r\n\r\nXX\r\n\r\n", 400},
        {"GET / HTTP/1.1\nHost: h\n\n", 400},
        {"GET / HTTP/1.1\r\n\r\n", 400},
        {"GET http://h/ HTTP/1.1\r\n\r\n", 400},
        {"GET / HTTP/1.0\r\nHost: a\r\nHost: a\r\n\r\n", 400},
        {"GET / HTTP/1.1\r\nHost: a b\r\n\r\n", 400},
        {"GET / HTTP/1.1\r\nHost: a/b\r\n\r\n", 400},
        {"GET / HTTP/1.1\r\nHost: a,b\r\n\r\n", 400},
        {"GET / HTTP/1.1\r\nHost: a:b\r\n\r\n", 400},
        {"GET / HTTP/1.1\r\nHost: [::1\r\n\r\n", 400},
        {"GET / HTTP/1.1\r\nHost: :80\r\n\r\n", 400},
        {GET("*"), 400},
        {GET("*a"), 400},
        {GET("a/b"), 400},
        {GET("/a b"), 400},
        {GET("ftp://h/"), 400},
        {GET("http:///a"), 400},
        {GET("http://user@h/"), 400},
        {"CONNECT h HTTP/1.1\r\nHost: h\r\n\r\n", 400},
        {POST("/", "Name : v\r\n"), 400},
        {POST("/", "Name: a\r\n folded\r\n"), 400},
        {POST("/", "Name: a\rb\r\n"), 400},
        {POST("/", ": v\r\n"), 400},
        {POST("/", "Content-Length: -1\r\n"), 400},
        {POST("/", "Content-Length: 1, 1\r\n"), 400},
        {POST("/", "Content-Length: 1\r\nContent-Length: 2\r\n"), 400},
        {POST("/", "Content-Length: 18446744073709551615\r\n"), 400},
        {POST("/", "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"), 400},
        {POST("/", "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n"), 400},
        {POST("/", "Transfer-Encoding: gzip\r\n"), 400},
        {POST("/", "Transfer-Encoding:\r\n"), 400},
        {POST("/", "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n"), 400},
        {POST("/", "Transfer-Encoding: gzip, chunked\r\n"), 501},
        {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", 400},
        {POST("/", "Expect: miracles\r\n"), 417},
    };
    http.handler = answer_path;
    for (size_t i = 0; i < COUNT(cases); i++) {
        reconnect();
        send_text(cases[i].text);
        assert_refused(cases[i].status);
    }
    assert_int_equal(http.count, 0);
    reconnect();
    send_text(GET("/next"));
    assert_received(OK(5, "/next"));
}

static void a_bad_request_waits_for_the_responses_before_it(void **state) {
    send_text(GET("/1") "nonsense\r\n\r\n" GET("/3"));
    assert_received("");
    assert_ok(respond_text(http.ids[0], "1"));
    const char *received = take_received();
    assert_ptr_equal(strstr(received, OK(1, "1") "HTTP/1.1 400 "), received);
    assert_true(http.ended);
    assert_int_equal(http.count, 1);
}

static void host_may_be_empty_and_http_10_needs_none(void **state) {
    http.handler = answer_path;
    send_text("GET /a HTTP/1.1\r\nHost:\r\n\r\n\r\nGET /b HTTP/1.0\r\n\r\n");
    assert_received(
        OK(2, "/a") "HTTP/1.1 200 OK\r\ncontent-length: 2\r\nconnection: close\r\n\r\n/b");
}

static void a_head_may_have_exactly_64_kib(void **state) {
    static const char start[] = "GET / HTTP/1.1\r\nHost: h\r\nBig: ";
    http.handler = answer_path;
    for (size_t extra = 0; extra < 2; extra++) {
        send_text(start);
        send_filler(65536 - strlen(start) - 4 + extra);
        send_text("\r\n\r\n");
        if (!extra) {
            assert_received(OK(1, "/"));
        }
    }
    assert_refused(431);
}

static void an_endless_target_gets_414(void **state) {
    send_text("GET /");
    send_filler(200000);
    assert_refused(414);
}

static void endless_blank_lines_are_refused(void **state) {
    assert_ok(six_server_set(http.server, SIX_HTTP_MAX_HEAD_BYTES, 64));
    for (int i = 0; i < 32; i++) {
        send_text("\r\n");
    }
    assert_refused(400);
}

static void a_head_may_have_exactly_256_fields(void **state) {
    http.handler = answer_path;
    for (int fields = 256; fields <= 257; fields++) {
        send_text("GET / HTTP/1.1\r\nHost: h\r\n");
        for (int i = 1; i < fields; i++) {
            send_text("A: b\r\n");
        }
        send_text("\r\n");
        if (fields == 256) {
            assert_received(OK(1, "/"));
        }
    }
    assert_refused(431);
}

static void an_offer_to_upgrade_is_declined_and_the_body_delivered(void **state) {
    http.handler = answer_body;
    send_text(POST("/", "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nContent-Length: "
                        "4\r\n") "body" POST("/", "Connection: Upgrade\r\nUpgrade: websocket\r\n")
                  POST("/", "Content-Length: 1\r\n") "!");
    assert_received(OK(4, "body") OK(0, "") OK(1, "!"));
    assert_false(http.ended);
}

static void the_head_outlives_its_client(void **state) {
    send_text(GET("/kept"));
    reconnect();
    send_text(GET("/other"));
    assert_ok(respond_text(http.ids[1], "a"));
    assert_ok(six_object_close(http.server));
    run_until_quiet();
    assert_string_equal(text_of(&http.requests[0][SIX_REQUEST_PATH]), "/kept");
}

static void settings_are_checked(void **state) {
    assert_status(six_server_set(http.server, SIX_HTTP_MAX_PIPELINE, 0), SIX_ERANGE);
    assert_status(six_server_set(http.server, 99, 1), SIX_EINVAL);
    assert_status(six_server_set(http.server, SIX_HTTP_MIN_BODY_RATE + 1000, 1), SIX_EINVAL);
}

static void paths_are_decoded(void **state) {
    static const char path[] = "/a%20%2f%C3%a9%zz%4%41%4";
    char decoded[sizeof path] = "";
    six_http_decode_path(path, strlen(path), decoded);
    assert_string_equal(decoded, "/a /\xc3\xa9%zz%4A%4");
    assert_int_equal(six_http_decode_path("%41", 3, decoded), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_request_arrives_as_one_array),
        HTTP_TEST(names_of_every_length_are_lowered_and_nothing_else_changes),
        HTTP_TEST(every_form_of_target_is_split),
        HTTP_TEST(a_bad_head_is_refused_and_nobody_else_is_affected),
        HTTP_TEST(a_bad_request_waits_for_the_responses_before_it),
        HTTP_TEST(host_may_be_empty_and_http_10_needs_none),
        HTTP_TEST(a_head_may_have_exactly_64_kib),
        HTTP_TEST(an_endless_target_gets_414),
        HTTP_TEST(endless_blank_lines_are_refused),
        HTTP_TEST(a_head_may_have_exactly_256_fields),
        HTTP_TEST(an_offer_to_upgrade_is_declined_and_the_body_delivered),
        HTTP_TEST(the_head_outlives_its_client),
        HTTP_TEST(settings_are_checked),
        HTTP_TEST(paths_are_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
