/* Files and compression: other threads, clients that go, and what is left at a close. */
#include "support/http.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define GET_PACKED(target) "GET " target " HTTP/1.1\r\nHost: h\r\nAccept-Encoding: gzip\r\n\r\n"

enum { HUGE_SIZE = 1 << 28 };

static const six_header text_type = HEADER("content-type", "text/plain");

/* Returns a file without a name that has "0123456789" and then zeros, at position 0. */
static int file_of(off_t size) {
    int fd = memfd_create("body", MFD_CLOEXEC);
    assert_int_equal(pwrite(fd, "0123456789", 10, 0), 10);
    assert_int_equal(ftruncate(fd, size), 0);
    return fd;
}

static six_status send_file(size_t request, const six_header *header, int fd) {
    return six_http_send_file(http.server, http.ids[request], 200, header, header != NULL, fd,
                              NULL);
}

static void a_file_goes_from_its_position_for_the_declared_length(void **state) {
    int fd = file_of(10);
    lseek(fd, 2, SEEK_SET);
    send_text(GET("/") GET("/"));
    assert_status(send_file(0, &(six_header)HEADER("content-length", "9"), fd), SIX_ELENGTH);
    assert_status(send_file(0, NULL, -1), SIX_EBADF);
    assert_ok(send_file(1, NULL, fd));
    assert_ok(send_file(0, &(six_header)HEADER("content-length", "3"), fd));
    assert_status(send_file(0, NULL, fd), SIX_ESTALE);
    close(fd);
    assert_received(OK(3, "234") OK(8, "23456789"));
}

static void *send_and_close(void *status) {
    int fd = file_of(10);
    *(six_status *)status = send_file(0, NULL, fd);
    close(fd);
    return NULL;
}

static void another_thread_can_send_a_file_and_close_it_at_once(void **state) {
    send_text(GET("/"));
    pthread_t thread;
    six_status status = SIX_EINVAL;
    pthread_create(&thread, NULL, send_and_close, &status);
    pthread_join(thread, NULL);
    assert_ok(status);
    RUN_UNTIL (http.received_size)
        ;
    assert_received(OK(10, "0123456789"));
}

/* SIGPIPE has its default action here, and the fixture checks that no descriptor is left. */
static void a_client_that_goes_in_the_middle_of_a_file_raises_no_signal(void **state) {
    int fd = file_of(HUGE_SIZE);
    reconnect_by_tcp();
    send_text(GET("/"));
    RUN_UNTIL (http.count == 1)
        ;
    six_object_close(http.client);
    assert_ok(six_http_watch(http.server, http.ids[0], note_outcome, WORD("watch"), NULL));
    RUN_UNTIL (*trace())
        ;
    assert_ok(send_file(0, NULL, fd));
    close(fd);
    RUN_UNTIL (six_server_connections(http.server) == 0)
        ;
}

static void closing_the_loop_ends_files_and_compression(void **state) {
    int fd = file_of(HUGE_SIZE);
    assert_ok(six_server_set(http.server, SIX_HTTP_GZIP_LEVEL, 9));
    send_text(GET_PACKED("/") GET_PACKED("/") GET_PACKED("/") GET("/"));
    assert_ok(send_file(0, &text_type, fd));
    static char body[1 << 20];
    assert_ok(six_http_respond(http.server, http.ids[1], 200, &text_type, 1, body, sizeof body));
    assert_ok(six_http_begin(http.server, http.ids[2], 200, &text_type, 1));
    assert_status(six_http_write(http.server, http.ids[2], body, sizeof body), SIX_FULL);
    assert_ok(send_file(3, NULL, fd));
    close(fd);
    RUN_UNTIL (http.received_size > 400)
        ;
}

static void a_body_that_nobody_can_read_does_not_hold_up_its_client(void **state) {
    enum { SIZE = 2000000 };
    static char noise[SIZE];
    uint64_t seed = 1;
    for (size_t i = 0; i < SIZE; i++) {
        noise[i] = (char)next_random(&seed);
    }
    int fd = file_of(SIZE);
    assert_ok(six_server_set(http.server, SIX_HTTP_GZIP_LEVEL, 1));
    for (size_t packed = 0; packed < 2; packed++) {
        reconnect();
        assert_ok(six_stream_pause(http.client));
        send_text(POST("/", "Accept-Encoding: gzip\r\nContent-Length: 2000000\r\n"));
        send_filler(SIZE);
        assert_true(six_stream_queued(http.client));
        assert_ok(packed
                      ? six_http_respond(http.server, http.ids[1], 200, &text_type, 1, noise, SIZE)
                      : send_file(0, NULL, fd));
        RUN_UNTIL (!six_stream_queued(http.client))
            ;
        assert_ok(six_stream_resume(http.client));
        RUN_UNTIL (http.received_size > SIZE)
            ;
    }
    close(fd);
}

static void damaged_requests_for_a_mount_are_all_answered(void **state) {
    char folder[] = "/tmp/sixphase-XXXXXX";
    char path[64];
    (void)snprintf(path, sizeof path, "%s/a.txt", mkdtemp(folder));
    int fd = open(path, O_CREAT | O_WRONLY, 0600);
    assert_int_equal(write(fd, "0123456789", 10), 10);
    close(fd);
    assert_ok(six_http_mount(http.server, "/", folder, "a.txt", 0));
    assert_ok(six_server_set(http.server, SIX_HTTP_GZIP_LEVEL, 1));
    assert_ok(six_server_set(http.server, SIX_HTTP_MIN_GZIP_BYTES, 0));
    http.handler = answer_path;
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char parts[][32] = {"a%2etxt", "bytes=1-5", "br, gzip;q=1", "W/\"a\", \"b\"",
                            "Sun, 06 Nov 2094 08:49:37 GMT"};
        char *part = parts[next_random(&seed) % COUNT(parts)];
        for (int change = 0; change < 2 && *part; change++) {
            part[next_random(&seed) % strlen(part)] = "/.%-,;=*09"[next_random(&seed) % 11];
        }
        char request[512];
        (void)snprintf(request, sizeof request,
                       "GET /%s HTTP/1.1\r\nHost: h\r\nRange: %s\r\nAccept-Encoding: %s\r\n"
                       "If-None-Match: %s\r\nIf-Unmodified-Since: %s\r\n\r\n",
                       parts[0], parts[1], parts[2], parts[3], parts[4]);
        http.count = 0;
        send_text(request);
        const char *answer = take_received();
        assert_memory_equal(answer, "HTTP/1.1 ", 9);
        assert_in_range(answer[9], '2', '4');
    }
    unlink(path);
    rmdir(folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_file_goes_from_its_position_for_the_declared_length),
        HTTP_TEST(another_thread_can_send_a_file_and_close_it_at_once),
        HTTP_TEST(a_client_that_goes_in_the_middle_of_a_file_raises_no_signal),
        HTTP_TEST(closing_the_loop_ends_files_and_compression),
        HTTP_TEST(a_body_that_nobody_can_read_does_not_hold_up_its_client),
        HTTP_TEST(damaged_requests_for_a_mount_are_all_answered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
