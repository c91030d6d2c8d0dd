/* A running child: its exit, its signals and its pipes. */
#include "net/process.h"

#include "base/child.h"
#include "net/channel.h"
#include "net/socket.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EVENT_EXIT = SX_EVENT_FIRST };

static void reap(sx_task *task) {
    six_process *process = SX_CONTAINER(task, six_process, io.task);
    sx_io_take(&process->io);
    int code = -1;
    int signal = 0;
    if (process->io.fd >= 0 && !sx_child_reap(process->io.fd, &code, &signal)) {
        return;
    }
    sx_io_close(&process->io);
    if (process->exited) {
        process->exited(process->owner, code, signal);
    }
    if (process->channel) {
        sx_channel_finish(process->channel);
    }
    if (sx_is_open(process)) {
        six_value args[] = {sx_integer(code), sx_integer(signal)};
        sx_handle_emit(&process->handle, EVENT_EXIT, args, SX_COUNT(args));
    }
    sx_handle_close(&process->handle);
    sx_handle_unhold(&process->handle);
}

static six_status send_signal(const six_process *process, int signal, bool group) {
    if (process->io.fd < 0) {
        return SIX_ECLOSED;
    }
    /* Until the child is reaped, its id cannot name another group. */
    if (group) {
        six_status status = kill(-process->pid, signal) < 0 ? sx_errno() : SIX_OK;
        /* Under an emulator, posix_spawn returns before the child has made its group. */
        if (status != SIX_ESRCH || !(process->flags & SIX_SPAWN_SESSION)) {
            return status;
        }
    }
    return sx_child_signal(process->io.fd, signal);
}

/* The handle is held until the child is reaped, unless the child is to be left running. */
static void stop_process(sx_object *object) {
    six_process *process = (six_process *)object;
    if (process->io.fd >= 0 &&
        (process->flags & SIX_SPAWN_OUTLIVE ||
         send_signal(process, SIGKILL, process->flags & SIX_SPAWN_SESSION) < 0)) {
        sx_io_close(&process->io);
        sx_task_queue(&sx_loop_of(process)->pending, &process->io.task);
    }
}

static void process_closed(sx_object *object) {
    six_process *process = (six_process *)object;
    for (int i = 0; i < SX_ENDS; i++) {
        sx_close(&process->ends[i]);
    }
    six_object_release(process->channel);
}

static const sx_class process_class = {SX_HANDLE_CLASS, .name = "process",
                                       .events = (const char *const[]){"exit", NULL},
                                       .stop = stop_process, .closed = process_closed};

static six_status watch(six_process *process) {
    six_loop *loop = sx_loop_of(process);
    int fd = sx_child_open(process->pid);
    if (fd == SIX_ESRCH) {
        /* The host ignores SIGCHLD or reaps all children, and this one was quick. */
        sx_task_queue(&loop->ready, &process->io.task);
        return SIX_OK;
    }
    process->io.fd = fd;
    six_status status = fd < 0 ? fd : sx_io_want(loop, &process->io, SIX_READABLE);
    if (status < 0) {
        sx_io_close(&process->io);
        kill(process->pid, SIGKILL);
        while (waitpid(process->pid, NULL, 0) < 0 && errno == EINTR) {
        }
    }
    return status;
}

six_status sx_process_new(six_loop *loop, const six_command *command, int32_t worker,
                          six_process **out) {
    six_process *process = sx_handle_new(loop, &process_class, sizeof *process);
    if (!process) {
        return SIX_ENOMEM;
    }
    sx_io_init(&process->io, -1, reap);
    process->flags = command->flags;
    process->pid = sx_command_spawn(command, worker, process->ends);
    six_status status = process->pid < 0 ? process->pid : watch(process);
    if (status < 0) {
        sx_handle_close(&process->handle);
        return status;
    }
    sx_handle_hold(&process->handle);
    sx_handle_set_active(&process->handle, true);
    six_object_retain(process);
    *out = process;
    return SIX_OK;
}

six_status six_spawn(six_loop *loop, const six_command *command, six_process **out) {
    SX_ENTER(loop, &sx_loop_class);
    return out && sx_is(command, &sx_command_class) ? sx_process_new(loop, command, 0, out)
                                                    : SIX_EINVAL;
}

int32_t six_process_pid(six_process *process) {
    SX_ENTER_EVEN_CLOSED(process, &process_class);
    return process->pid;
}

six_status six_process_kill(six_process *process, int32_t signal, bool group) {
    SX_ENTER(process, &process_class);
    return group && !(process->flags & SIX_SPAWN_SESSION) ? SIX_ESTATE
                                                          : send_signal(process, signal, group);
}

static int take_end(six_process *process, int index) {
    int fd = process->ends[index];
    process->ends[index] = -1;
    return fd < 0 ? SIX_ESTATE : fd;
}

six_status six_process_stream(six_process *process, int32_t fd, six_stream **out) {
    SX_ENTER(process, &process_class);
    if (!out || fd < 0 || fd > STDERR_FILENO) {
        return SIX_EINVAL;
    }
    int end = take_end(process, fd);
    SX_TRY(end);
    sx_socket_stream *pipe = sx_socket_stream_new(sx_loop_of(process), end, false);
    if (!pipe) {
        return SIX_ENOMEM;
    }
    if (fd == STDIN_FILENO) {
        pipe->stream.read_state = SX_READ_ENDED;
    } else {
        pipe->stream.write_state = SX_WRITE_ENDED;
    }
    six_object_retain(pipe);
    *out = &pipe->stream;
    return SIX_OK;
}

six_status six_process_channel(six_process *process, six_channel **out) {
    SX_ENTER(process, &process_class);
    if (!out) {
        return SIX_EINVAL;
    }
    int end = take_end(process, SX_END_CHANNEL);
    SX_TRY(end);
    SX_TRY(sx_channel_new(sx_loop_of(process), end, &process->channel));
    six_object_retain(process->channel);
    *out = process->channel;
    return SIX_OK;
}

static six_process *find_process(six_loop *loop, pid_t pid) {
    for (sx_link *link = loop->handles.next; link != &loop->handles; link = link->next) {
        six_process *process = (six_process *)SX_CONTAINER(link, sx_handle, link);
        if (sx_is(process, &process_class) && process->pid == pid && process->io.fd >= 0) {
            return process;
        }
    }
    return NULL;
}

void sx_processes_reap_all(six_loop *loop) {
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid) {
            return;
        }
        six_process *process = find_process(loop, info.si_pid);
        if (process) {
            reap(&process->io.task);
        } else {
            waitpid(info.si_pid, NULL, WNOHANG);
        }
    }
}
