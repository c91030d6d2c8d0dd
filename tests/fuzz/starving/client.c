/* A client that is a plain socket. */
#include "starving/starving.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int client = -1;

bool listen_for_client(six_server *server) {
    if (!follow(server) || !worked(six_server_listen_unix(server, scratch_path("socket")))) {
        return false;
    }
    char path[SIX_ADDRESS_SIZE];
    RUN_UNTIL (has_failed() || six_server_address(server, path, sizeof path, &(int32_t){0}) >= 0)
        ;
    return !has_failed();
}

void close_client(void) {
    if (client >= 0) {
        close(client);
    }
    client = -1;
}

/* Returns whether the connection is over. */
static bool exchange_bytes(six_slice *request, char *room, size_t capacity, size_t *size) {
    ssize_t sent = send(client, request->data, request->size, MSG_NOSIGNAL);
    take_bytes(request, sent < 0 ? 0 : (size_t)sent);
    ssize_t got = recv(client, room + *size, capacity - *size, 0);
    *size += got < 0 ? 0 : (size_t)got;
    check(*size < capacity);
    room[*size] = '\0';
    return got == 0 || (got < 0 && errno != EAGAIN);
}

six_slice ask(six_slice request, bool (*is_whole)(six_slice received)) {
    static char room[4 * SAMPLE_SIZE];
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", scratch_path("socket"));
    close_client();
    client = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    check(client >= 0 && connect(client, (struct sockaddr *)&address, sizeof address) == 0);
    size_t size = 0;
    RUN_UNTIL (exchange_bytes(&request, room, sizeof room, &size) ||
               (is_whole && is_whole((six_slice){room, size})))
        ;
    return (six_slice){room, size};
}
