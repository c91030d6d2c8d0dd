/* A worker for the cluster's tests. Each language's does the same:
 *
 * It serves HTTP on 127.0.0.1:$PORT, and exits with 0 once the server has closed. A request gets
 * its process id, a space and the request's body, after what the path asks for:
 *
 * - /hold sends the message "holding", and waits without blocking until the file "hold" is gone.
 * - /block sends "blocking", and blocks the loop until the file "block" is gone.
 * - /crash exits with 3 at once.
 *
 * It sends each message back, and answers each broadcast with the message [name, message]. The
 * message "shout" makes it broadcast "hello" with its process id instead. */
#include <sixphase.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static six_loop *loop;
static six_server *server;
static six_member *member;

static bool equals(const six_value *value, const char *text) {
    return (value->kind == SIX_TEXT || value->kind == SIX_BYTES) && value->bits == strlen(text) &&
           memcmp(value->data, text, value->bits) == 0;
}

static void say(const char *text) {
    six_member_send(member, &(six_value){.kind = SIX_TEXT, .bits = strlen(text), .data = text});
}

static six_status answer(uintptr_t exchange, const six_value *args, size_t count) {
    (void)count;
    char body[4096];
    int size = args->kind == SIX_ERROR ? 0
                                       : snprintf(body, sizeof body, "%d %.*s", getpid(),
                                                  (int)args[1].bits, (const char *)args[1].data);
    six_http_respond(server, exchange, 200, NULL, 0, body, (size_t)size % sizeof body);
    return SIX_OK;
}

static six_status hold(uintptr_t exchange, const six_value *args, size_t count) {
    (void)args, (void)count;
    six_timer timer;
    if (access("hold", F_OK) != 0) {
        return six_http_read_all(server, exchange, answer, exchange, NULL);
    }
    six_timer_start(loop, 5000000, hold, exchange, NULL, &timer);
    return six_timer_set_ref(loop, timer, false);
}

static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    (void)user, (void)count;
    six_exchange exchange = request[SIX_REQUEST_EXCHANGE].bits;
    const six_value *path = &request[SIX_REQUEST_PATH];
    if (equals(path, "/hold")) {
        say("holding");
        return hold(exchange, NULL, 0);
    }
    if (equals(path, "/crash")) {
        _exit(3);
    }
    if (equals(path, "/block")) {
        say("blocking");
        while (access("block", F_OK) == 0) {
            usleep(5000);
        }
    }
    return six_http_read_all(server, exchange, answer, exchange, NULL);
}

static six_status on_message(uintptr_t user, const six_value *args, size_t count) {
    (void)user, (void)count;
    if (equals(args, "shout")) {
        six_member_broadcast(member, "hello",
                             &(six_value){.kind = SIX_INTEGER, .bits = (uint64_t)getpid()});
    } else {
        six_member_send(member, args);
    }
    return SIX_OK;
}

static six_status on_broadcast(uintptr_t user, const six_value *args, size_t count) {
    (void)user;
    six_member_send(member, &(six_value){.kind = SIX_LIST, .bits = count, .data = args});
    return SIX_OK;
}

int main(void) {
    const char *port = getenv("PORT");
    six_error *error = NULL;
    six_loop_new(&loop);
    six_member_get(loop, &member);
    six_on(member, "message", on_message, 0);
    six_on(member, "broadcast", on_broadcast, 0);
    six_http_server_new(loop, &server);
    six_on(server, "request", on_request, 0);
    six_server_listen(server, NULL, port ? (int32_t)strtol(port, NULL, 10) : 0);
    six_status status = six_loop_run(loop);
    if (status < 0 && six_loop_take_error(loop, &error) == SIX_OK) {
        (void)fprintf(stderr, "%s\n", six_error_message(error));
    }
    six_object_release(error);
    six_object_release(member);
    six_object_release(server);
    six_object_release(loop);
    return status < 0;
}
