/* Answers every request with "Hello, World!", on 127.0.0.1:$PORT. */
#include <sixphase.h>
#include <stdio.h>
#include <stdlib.h>

static six_server *server;

static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    (void)user, (void)count;
    static const six_header type = {{"content-type", 12}, {"text/plain", 10}};
    six_exchange exchange = request[SIX_REQUEST_EXCHANGE].bits;
    return six_http_respond(server, exchange, 200, &type, 1, "Hello, World!", 13);
}

int main(void) {
    const char *port = getenv("PORT");
    six_loop *loop = NULL;
    six_error *error = NULL;
    six_loop_new(&loop);
    six_http_server_new(loop, &server);
    six_on(server, "request", on_request, 0);
    six_server_listen(server, "127.0.0.1", port ? (int32_t)strtol(port, NULL, 10) : 8000);
    six_status status = six_loop_run(loop);
    if (status < 0 && six_loop_take_error(loop, &error) == SIX_OK) {
        (void)fprintf(stderr, "%s\n", six_error_message(error));
    }
    six_object_release(error);
    six_object_release(server);
    six_object_release(loop);
    return status < 0;
}
