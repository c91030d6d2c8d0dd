/* Both ends of a control socket. */
#include "common/control.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { MAX_REQUEST = 16 << 20 };

/* An address holds only 107 bytes, so the folder is named by a descriptor. */
static struct sockaddr_un address_of(const char *name) {
    static int folder = -1;
    if (folder < 0) {
        OWNED_TEXT path = home_path("run");
        folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s.sock", folder,
                   name);
    return address;
}

int control_connect(const char *name) {
    struct sockaddr_un address = address_of(name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

static six_status spawn_with(const char *role, const char *name, int listener) {
    six_command *command;
    six_status status = six_command_new(own_program(), &command);
    if (status < 0) {
        return status;
    }
    six_command_add_argument(command, role);
    six_command_add_argument(command, name);
    six_command_set_env(command, "SIXCTL_HOME", home());
    six_command_set_cwd(command, "/");
    six_command_set_flags(command, SIX_SPAWN_SESSION | SIX_SPAWN_OUTLIVE);
    six_command_set_stdio(command, STDOUT_FILENO, SIX_STDIO_NULL);
    six_command_set_stdio(command, STDERR_FILENO, SIX_STDIO_NULL);
    six_process *process = NULL;
    status = six_command_set_stdio(command, STDIN_FILENO, listener);
    if (status == SIX_OK && (status = six_spawn(the_loop(), command, &process)) == SIX_OK) {
        six_object_set_ref(process, false);
    }
    six_object_release(process);
    six_object_release(command);
    return status;
}

six_status control_spawn(const char *role, const char *name) {
    struct sockaddr_un address = address_of(name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return six_status_from_errno(errno);
    }
    unlink(address.sun_path);
    bool bound =
        bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0;
    six_status status = bound ? spawn_with(role, name, fd) : six_status_from_errno(errno);
    close(fd);
    return status;
}

json *request_new(const char *action) {
    json *request = json_object_new_object();
    put_number(request, "version", FORMAT_VERSION);
    put_text(request, "action", action);
    return request;
}

bool control_send(int fd, const json *message) {
    OWNED_TEXT line = format("%s\n", encode(message));
    for (size_t sent = 0, size = strlen(line); sent < size;) {
        ssize_t more = send(fd, line + sent, size - sent, MSG_NOSIGNAL);
        if (more < 0 && errno != EINTR) {
            return false;
        }
        sent += more < 0 ? 0 : (size_t)more;
    }
    return true;
}

json *control_receive(int fd) {
    json_tokener *parser = json_tokener_new();
    json *reply = NULL;
    char chunk[1 << 16];
    for (ssize_t got;
         !reply && ((got = read(fd, chunk, sizeof chunk)) > 0 || (got < 0 && errno == EINTR));) {
        reply = got > 0 ? json_tokener_parse_ex(parser, chunk, (int)got) : NULL;
    }
    json_tokener_free(parser);
    return reply;
}

json *failure(const char *message) {
    json *reply = json_object_new_object();
    put_text(reply, "error", message);
    return reply;
}

void control_reply(six_stream *client, json *reply) {
    if (client) {
        const char *text = encode(reply);
        six_stream_write(client, text, strlen(text));
        six_stream_write(client, "\n", 1);
        six_stream_flush(client);
    }
    json_object_put(reply);
}

typedef struct {
    six_stream *stream;
    lines input;
} peer;

static control_handler handle;

static void on_requests(void *user, const char *data, size_t size) {
    const peer *client = user;
    while (size) {
        OWNED_JSON request = lines_take_json(&data, &size);
        if (get_number(request, "version") == FORMAT_VERSION) {
            handle(client->stream, request);
        } else {
            control_reply(client->stream, failure("the request is not of this sixctl's version"));
        }
    }
}

CALLBACK(on_data, peer *client) {
    lines_feed(&client->input, args[0].data, args[0].bits, MAX_REQUEST, on_requests, client);
}

CALLBACK(on_end, peer *client) { six_object_close(client->stream); }

CALLBACK(on_close, peer *client) {
    lines_finish(&client->input, NULL, NULL);
    free(client);
}

CALLBACK(on_connection, void *unused) {
    peer *client = allocate(sizeof *client);
    client->stream = (six_stream *)args[0].data;
    six_on(client->stream, "data", on_data, (uintptr_t)client);
    six_on(client->stream, "end", on_end, (uintptr_t)client);
    six_on(client->stream, "error", on_end, (uintptr_t)client);
    six_on(client->stream, "close", on_close, (uintptr_t)client);
}

CALLBACK(on_error, void *unused) { note("%s", six_error_message(args[0].data)); }

void control_serve(const char *title, control_handler handler) {
    /* A pipe that the user's shell left open would never see its end. */
    closefrom(STDERR_FILENO + 1);
    own_program();
    prctl(PR_SET_NAME, title);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    OWNED_TEXT log = home_path("sixctl.log");
    int fd = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0) {
        dup2(fd, STDERR_FILENO);
        close(fd);
    }
    six_server *server = NULL;
    handle = handler;
    six_on(the_loop(), "error", on_error, 0);
    six_server_new(the_loop(), &server);
    six_on(server, "connection", on_connection, 0);
    if (six_server_listen_fd(server, STDIN_FILENO) < 0) {
        die("%s is started by sixctl itself", title);
    }
    dup2(STDOUT_FILENO, STDIN_FILENO);
}

void control_run(void) { die("the loop ended: %s", six_status_message(six_loop_run(the_loop()))); }
