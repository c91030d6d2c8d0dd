/* The floor for an HTTP server: one read and one write, with no parsing, limits or timeouts. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static const char response[] = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n"
                               "Content-Length: 13\r\n\r\nHello, World!";
enum { RESPONSE_SIZE = sizeof response - 1, MOST_PIPELINED = 64 };
static char responses[MOST_PIPELINED * RESPONSE_SIZE];

/* The load sends whole requests, so each blank line in a read is one request. */
static void answer(int fd) {
    static char input[1 << 16];
    ssize_t size = recv(fd, input, sizeof input - 1, 0);
    if (size <= 0) {
        close(fd);
        return;
    }
    input[size] = '\0';
    size_t requests = 0;
    for (const char *at = input; (at = strstr(at, "\r\n\r\n")); at += 4) {
        requests++;
    }
    if (requests > MOST_PIPELINED ||
        send(fd, responses, requests * RESPONSE_SIZE, MSG_NOSIGNAL) < 0) {
        close(fd);
    }
}

static int watch(int poller, int fd) {
    return epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}});
}

int main(int argc, char **argv) {
    if (argc != 2) {
        return 2;
    }
    for (size_t i = 0; i < sizeof responses; i++) {
        responses[i] = response[i % RESPONSE_SIZE];
    }
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int on = 1;
    int poller = epoll_create1(0);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (listener < 0 || setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 4096) != 0 || watch(poller, listener) != 0) {
        perror("cannot listen");
        return 1;
    }
    for (;;) {
        struct epoll_event events[1024];
        int count = epoll_wait(poller, events, 1024, -1);
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd != listener) {
                answer(events[i].data.fd);
                continue;
            }
            for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;) {
                watch(poller, fd);
            }
        }
    }
}
