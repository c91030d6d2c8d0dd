/* Running out of memory in sockets, TLS and child processes. */
#include "starving/starving.h"

#include <unistd.h>

static six_status on_piped(uintptr_t user, const six_value *args, size_t count) {
    worked(args->kind == SIX_ERROR ? six_error_status(args->data) : SIX_OK);
    return SIX_OK;
}

static six_status on_connection(uintptr_t user, const six_value *args, size_t count) {
    six_stream *stream = (six_stream *)args->data;
    if (!worked(six_pipe_new(stream, stream, 0, on_piped, 0, NULL, NULL))) {
        six_object_close(stream);
    }
    return SIX_OK;
}

static void check_echo(six_stream *client) {
    const bool *closed = follow_reading(client);
    TRY(closed ? six_stream_write(client, sample, SAMPLE_SIZE) : SIX_ENOMEM);
    TRY(six_stream_end(client));
    RUN_UNTIL (*closed)
        ;
}

static void tcp(void) {
    MAKE(six_server, server, six_server_new(loop, out));
    TRY(follow(server) ? six_on(server, "connection", on_connection, 0) : SIX_ENOMEM);
    TRY(six_server_listen(server, NULL, 0));
    char host[SIX_ADDRESS_SIZE];
    int32_t port = 0;
    RUN_UNTIL (has_failed() || six_server_address(server, host, sizeof host, &port) >= 0)
        ;
    MAKE(six_stream, client, has_failed() ? SIX_ENOMEM : six_connect(loop, host, port, out));
    check_echo(client);
}

static six_status on_datagram(uintptr_t flag, const six_value *args, size_t count) {
    note_bytes(args->data, args->bits);
    *(bool *)flag = true;
    return SIX_OK;
}

static void udp(void) {
    static bool received;
    received = false;
    char host[SIX_ADDRESS_SIZE];
    int32_t port = 0;
    MAKE(six_udp, socket, six_udp_new(loop, NULL, 0, 0, out));
    TRY(follow(socket) ? six_on(socket, "message", on_datagram, (uintptr_t)&received) : SIX_ENOMEM);
    TRY(six_udp_address(socket, SIX_LOCAL, host, sizeof host, &port));
    TRY(six_udp_send(socket, sample, 100, host, port));
    RUN_UNTIL (received || has_failed())
        ;
}

static const char *certificate(void) {
    static char pem[4096];
    if (!*pem) {
        /* NOLINTNEXTLINE(bugprone-command-processor): the command is fixed. */
        FILE *output = popen("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                             "-keyout - -subj /CN=a.test -addext subjectAltName=DNS:a.test "
                             "2>/dev/null",
                             "r");
        check(output && fread(pem, 1, sizeof pem - 1, output) && pclose(output) == 0);
        write_file(scratch_path("pem"), pem, strlen(pem));
    }
    return pem;
}

static void tls(void) {
    MAKE(six_tls, caller, six_tls_new(SIX_TLS_CLIENT, out));
    TRY(six_tls_set_text(caller, SIX_TLS_TRUST, certificate(), held()));
    TRY(six_tls_set_text(caller, SIX_TLS_PROTOCOLS, "echo", held()));
    MAKE(six_tls, context, six_tls_new(SIX_TLS_SERVER, out));
    TRY(six_tls_add_certificate(context, scratch_path("pem"), NULL, NULL, held()));
    TRY(six_tls_reload(context, held()));
    MAKE(six_server, server, six_server_new(loop, out));
    TRY(six_server_use_tls(server, context, held()));
    TRY(six_on(server, "connection", on_connection, 0));
    TRY(listen_for_client(server) ? SIX_OK : SIX_ENOMEM);
    MAKE(six_stream, plain, six_connect_unix(loop, scratch_path("socket"), out));
    MAKE(six_stream, client, six_tls_wrap(caller, plain, "a.test", out, held()));
    check_echo(client);
}

static void process(void) {
    MAKE(six_command, command, six_command_new("cat", out));
    TRY(six_command_add_argument(command, "-"));
    TRY(six_command_set_env(command, "NAME", "value"));
    TRY(six_command_set_cwd(command, scratch_folder()));
    TRY(six_command_set_stdio(command, STDIN_FILENO, SIX_STDIO_PIPE));
    TRY(six_command_set_stdio(command, STDOUT_FILENO, SIX_STDIO_PIPE));
    TRY(six_command_set_stdio(command, STDERR_FILENO, SIX_STDIO_NULL));
    MAKE(six_process, child, six_spawn(loop, command, out));
    MAKE(six_stream, input, six_process_stream(child, STDIN_FILENO, out));
    MAKE(six_stream, output, six_process_stream(child, STDOUT_FILENO, out));
    const bool *exited = follow(child);
    const bool *closed = exited && follow(input) ? follow_reading(output) : NULL;
    TRY(closed ? six_stream_write(input, sample, SAMPLE_SIZE) : SIX_ENOMEM);
    TRY(six_stream_end(input));
    RUN_UNTIL (*exited && *closed)
        ;
}

static six_status on_message(uintptr_t channel, const six_value *args, size_t count) {
    note_bytes(args->data, args->bits);
    return six_channel_end((six_channel *)channel);
}

/* The child sends back whatever comes on its channel. */
static void channel(void) {
    MAKE(six_command, command, six_command_new("bash", out));
    TRY(six_command_add_argument(command, "-c"));
    TRY(six_command_add_argument(command, "n=${SIXPHASE_CHANNEL%%:*}; exec cat <&$n >&$n 2>&-"));
    TRY(six_command_set_flags(command, SIX_SPAWN_CHANNEL));
    MAKE(six_process, child, six_spawn(loop, command, out));
    MAKE(six_channel, link, six_process_channel(child, out));
    const bool *closed = follow(link);
    TRY(closed ? six_on(link, "message", on_message, (uintptr_t)link) : SIX_ENOMEM);
    TRY(six_channel_send(link, &(six_value){SIX_BYTES, 0, SAMPLE_SIZE, sample, NULL}, -1));
    RUN_UNTIL (*closed)
        ;
}

const scenario scenarios[] = {
    SCENARIO(tcp, "sample:150000"),     SCENARIO(udp, "sample:100"),
    SCENARIO(tls, "sample:150000"),     SCENARIO(process, "sample:150000"),
    SCENARIO(channel, "sample:150000"), {0}};
