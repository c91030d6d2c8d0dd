/* One configuration of c-ares on a loop. */
#include "ops/servers.h"

#include "loop/io.h"

#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

/* Each round waits twice as long as the last, so four that start at an eighth outlast a timeout. */
enum { ROUNDS = 4, FIRST_ROUND_SHARE = 8, MAX_FIRST_ROUND_MS = 2000, MAX_ROUNDS = 8 };
enum { DNS_PORT = 53, CLASS_INTERNET = 1 };

struct sx_servers {
    six_loop *loop;
    ares_channel channel;
    sx_link sockets;
    sx_timer retry;
    size_t users;
    six_status shortage;
};

typedef struct {
    sx_io io;
    sx_link link;
    sx_servers *servers;
} server_socket;

static bool parse_server(struct ares_addr_port_node *node, char *text) {
    char *port = strrchr(text, ':');
    char *bracket = strchr(text, ']');
    if (*text == '[' && bracket && (!bracket[1] || bracket + 1 == port)) {
        port = bracket[1] ? port : NULL;
        *bracket = '\0';
        text++;
    } else if (port != strchr(text, ':')) {
        port = NULL;
    }
    long number = DNS_PORT;
    if (port) {
        *port++ = '\0';
        number = port[strspn(port, "0123456789")] ? 0 : strtol(port, NULL, 10);
    }
    node->family = strchr(text, ':') ? AF_INET6 : AF_INET;
    node->udp_port = node->tcp_port = (int)number;
    return number >= 1 && number <= UINT16_MAX && inet_pton(node->family, text, &node->addr) == 1;
}

six_status sx_server_list_parse(sx_server_list *list, const char *text) {
    *list = (sx_server_list){0};
    while (text) {
        char one[INET6_ADDRSTRLEN + 16];
        size_t length = strcspn(text, ",");
        if (length >= sizeof one || list->count == SX_MAX_SERVERS) {
            return SIX_EINVAL;
        }
        memcpy(one, text, length);
        one[length] = '\0';
        if (!parse_server(&list->nodes[list->count++], one)) {
            return SIX_EINVAL;
        }
        text = text[length] ? text + length + 1 : NULL;
    }
    return SIX_OK;
}

static void schedule_retry(sx_servers *servers) {
    struct timeval room;
    const struct timeval *wait = ares_timeout(servers->channel, NULL, &room);
    if (wait) {
        uint64_t delay = (uint64_t)wait->tv_sec * SX_SECOND + (uint64_t)wait->tv_usec * 1000;
        sx_timer_set(servers->loop, &servers->retry, six_now() + delay + SX_MILLISECOND);
    } else {
        sx_timer_stop(servers->loop, &servers->retry);
    }
}

static void retry(sx_timer *timer) {
    sx_servers *servers = SX_CONTAINER(timer, sx_servers, retry);
    ares_process_fd(servers->channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    schedule_retry(servers);
}

static void on_ready(sx_task *task) {
    server_socket *socket = SX_CONTAINER(task, server_socket, io.task);
    sx_servers *servers = socket->servers;
    unsigned events = sx_io_take(&socket->io);
    /* This may close the socket. */
    ares_process_fd(servers->channel, events & SIX_READABLE ? socket->io.fd : ARES_SOCKET_BAD,
                    events & SIX_WRITABLE ? socket->io.fd : ARES_SOCKET_BAD);
    if (!sx_timer_queued(&servers->retry)) {
        schedule_retry(servers);
    }
}

static server_socket *find_socket(sx_servers *servers, int fd) {
    for (sx_link *link = servers->sockets.next; link != &servers->sockets; link = link->next) {
        if (SX_CONTAINER(link, server_socket, link)->io.fd == fd) {
            return SX_CONTAINER(link, server_socket, link);
        }
    }
    return NULL;
}

/* This cannot fail, since a socket is polled from when it is opened. */
static void want(void *context, ares_socket_t fd, int readable, int writable) {
    sx_servers *servers = context;
    server_socket *socket = find_socket(servers, fd);
    if (socket) {
        sx_io_want(servers->loop, &socket->io,
                   (readable ? SIX_READABLE : 0) | (writable ? SIX_WRITABLE : 0));
    }
}

/* c-ares gets its socket calls from here, because its own writes raise SIGPIPE. */
static ares_socket_t open_socket(int family, int type, int protocol, void *context) {
    (void)protocol;
    sx_servers *servers = context;
    server_socket *socket = malloc(sizeof *socket);
    int fd = socket ? sx_socket(family, type) : SIX_ENOMEM;
    if (fd >= 0) {
        sx_io_init(&socket->io, fd, on_ready);
    }
    six_status status = fd < 0 ? fd : sx_io_want(servers->loop, &socket->io, SIX_READABLE);
    if (status < 0) {
        bool is_ours = status == SIX_ENOMEM || status == SIX_EMFILE || status == SIX_ENFILE;
        servers->shortage = is_ours ? status : servers->shortage;
        if (fd >= 0) {
            sx_io_close(&socket->io);
        }
        free(socket);
        return ARES_SOCKET_BAD;
    }
    servers->shortage = SIX_OK;
    socket->servers = servers;
    sx_list_append(&servers->sockets, &socket->link);
    return fd;
}

static int close_socket(ares_socket_t fd, void *context) {
    server_socket *socket = find_socket(context, fd);
    if (socket) {
        sx_unlink(&socket->link);
        sx_io_close(&socket->io);
        free(socket);
    }
    return 0;
}

static int connect_socket(ares_socket_t fd, const struct sockaddr *address, ares_socklen_t size,
                          void *context) {
    (void)context;
    return connect(fd, address, size);
}

static ares_ssize_t receive(ares_socket_t fd, void *room, size_t size, int flags,
                            struct sockaddr *from, ares_socklen_t *from_size, void *context) {
    (void)context;
    return recvfrom(fd, room, size, flags, from, from_size);
}

static ares_ssize_t send_parts(ares_socket_t fd, const struct iovec *parts, int count,
                               void *context) {
    (void)context;
    struct msghdr message = {.msg_iov = (struct iovec *)parts,
                             .msg_iovlen = count < IOV_MAX ? (size_t)count : IOV_MAX};
    return sendmsg(fd, &message, MSG_NOSIGNAL);
}

static const struct ares_socket_functions socket_calls = {open_socket, close_socket, connect_socket,
                                                          receive, send_parts};

static bool open_channel(sx_servers *servers, uint64_t timeout, bool has_several) {
    uint64_t first_round = timeout / FIRST_ROUND_SHARE / SX_MILLISECOND + 1;
    bool is_long = first_round > MAX_FIRST_ROUND_MS;
    /* With the flag, a server's own "failed" or "refused" is the answer. Without, the next server
     * is asked, but the last one's failure may read as a refused connection. */
    struct ares_options options = {.flags = has_several ? 0 : ARES_FLAG_NOCHECKRESP,
                                   .timeout = is_long ? MAX_FIRST_ROUND_MS : (int)first_round,
                                   .tries = is_long ? MAX_ROUNDS : ROUNDS,
                                   .sock_state_cb = want,
                                   .sock_state_cb_data = servers};
    int given = ARES_OPT_FLAGS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES | ARES_OPT_SOCK_STATE_CB;
#ifdef ARES_OPT_QUERY_CACHE
    /* Releases that have a cache keep answers for up to an hour, unless they are given 0. */
    given |= ARES_OPT_QUERY_CACHE;
#endif
    return ares_init_options(&servers->channel, &options, given) == ARES_SUCCESS;
}

/* Only a channel can tell how many servers the system names, and its flags cannot be changed. */
static bool open_system_channel(sx_servers *servers, uint64_t timeout) {
    if (!open_channel(servers, timeout, true)) {
        return false;
    }
    struct ares_addr_port_node *found = NULL;
    bool known = ares_get_servers_ports(servers->channel, &found) == ARES_SUCCESS;
    bool has_several = found && found->next;
    ares_free_data(found);
    if (has_several) {
        return true;
    }
    ares_destroy(servers->channel);
    return known && open_channel(servers, timeout, false);
}

sx_servers *sx_servers_new(six_loop *loop, sx_server_list *list, uint64_t timeout) {
    sx_servers *servers = malloc(sizeof *servers);
    if (!servers) {
        return NULL;
    }
    *servers = (sx_servers){.loop = loop, .retry.fire = retry, .users = 1};
    sx_link_init(&servers->sockets);
    if (!(list->count ? open_channel(servers, timeout, list->count > 1)
                      : open_system_channel(servers, timeout))) {
        free(servers);
        return NULL;
    }
    ares_set_socket_functions(servers->channel, &socket_calls, servers);
    for (size_t i = 0; i < list->count; i++) {
        list->nodes[i].next = i + 1 < list->count ? &list->nodes[i + 1] : NULL;
    }
    if (list->count && ares_set_servers_ports(servers->channel, list->nodes) != ARES_SUCCESS) {
        sx_servers_release(servers);
        return NULL;
    }
    return servers;
}

void sx_servers_ask(sx_servers *servers, const char *name, int type, ares_callback answered,
                    void *context) {
    ares_query(servers->channel, name, CLASS_INTERNET, type, answered, context);
    /* ares_timeout walks every query, so it waits until a burst of them has been sent. */
    uint64_t soon = six_now() + SX_MILLISECOND;
    if (!sx_timer_queued(&servers->retry) || servers->retry.deadline > soon) {
        sx_timer_set(servers->loop, &servers->retry, soon);
    }
}

six_status sx_servers_shortage(const sx_servers *servers) { return servers->shortage; }

void sx_servers_retain(sx_servers *servers) { servers->users++; }

void sx_servers_release(sx_servers *servers) {
    if (servers && --servers->users == 0) {
        ares_destroy(servers->channel);
        sx_timer_stop(servers->loop, &servers->retry);
        free(servers);
    }
}
