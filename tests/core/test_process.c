/* Child processes: their pipes, signals and exits. */
#include "support/sockets.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static six_status note_exit(uintptr_t user, const six_value *args, size_t count) {
    note("exit:%d:%d", (int)args[0].bits, (int)args[1].bits);
    return SIX_OK;
}

static six_status collect(uintptr_t output, const six_value *args, size_t count) {
    assert_in_range(strlen((char *)output) + args->bits, 0, 255);
    strncat((char *)output, args->data, args->bits);
    return SIX_OK;
}

static six_command *shell(const char *script) {
    six_command *command = NULL;
    assert_ok(six_command_new("sh", &command));
    assert_ok(six_command_add_argument(command, "-c"));
    assert_ok(six_command_add_argument(command, script));
    return command;
}

/* Takes over the command. The process lives until the loop has run. */
static six_process *start(six_command *command) {
    six_process *process = NULL;
    assert_ok(six_spawn(loop, command, &process));
    assert_ok(six_on(process, "exit", note_exit, 0));
    six_object_release(command);
    six_object_release(process);
    return process;
}

static void read_into(char *output, six_process *process, int fd) {
    six_stream *stream = NULL;
    assert_ok(six_process_stream(process, fd, &stream));
    assert_ok(six_on(stream, "data", collect, (uintptr_t)output));
    six_object_release(stream);
}

static void assert_output(six_command *command, const char *expected) {
    char output[256] = "";
    assert_ok(six_command_set_stdio(command, 1, SIX_STDIO_PIPE));
    read_into(output, start(command), 1);
    assert_ok(six_loop_run(loop));
    assert_string_equal(output, expected);
}

static void three_pipes_carry_input_output_and_errors(void **state) {
    six_command *command = shell("tr a-z A-Z; echo oops >&2; exit 3");
    for (int fd = 0; fd < 3; fd++) {
        assert_ok(six_command_set_stdio(command, fd, SIX_STDIO_PIPE));
    }
    six_process *process = start(command);
    char output[256] = "";
    char errors[256] = "";
    read_into(output, process, 1);
    read_into(errors, process, 2);
    six_stream *input = NULL;
    assert_status(six_process_stream(process, 1, &input), SIX_ESTATE);
    assert_ok(six_process_stream(process, 0, &input));
    assert_ok(six_stream_write(input, "hello", 5));
    assert_ok(six_stream_end(input));
    six_object_release(input);
    assert_ok(six_on(process, "close", note_call, WORD("close")));
    assert_ok(six_loop_run(loop));
    assert_string_equal(output, "HELLO");
    assert_string_equal(errors, "oops\n");
    assert_trace("exit:3:0 close");
}

static void the_last_change_to_a_variable_counts(void **state) {
    six_command *command = NULL;
    assert_ok(six_command_new("env", &command));
    assert_ok(six_command_set_flags(command, SIX_SPAWN_EMPTY_ENV));
    const char *changes[][2] = {{"A", "1"}, {"AB", "2"}, {"B", "3"}, {"A", "4=4"}, {"B", NULL}};
    for (size_t i = 0; i < COUNT(changes); i++) {
        assert_ok(six_command_set_env(command, changes[i][0], changes[i][1]));
    }
    assert_status(six_command_set_env(command, "A=", "1"), SIX_EINVAL);
    assert_output(command, "AB=2\nA=4=4\n");
}

static void a_child_gets_default_signals_and_no_descriptor_of_the_loop(void **state) {
    six_command *command = shell("kill -USR1 $$; echo survived");
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    (void)signal(SIGUSR1, SIG_IGN);
    assert_output(command, "");
    assert_output(shell("ls -l /proc/self/fd/ | grep -c anon_inode"), "0\n");
}

static void the_hosts_sigchld_is_left_alone_even_if_it_is_ignored(void **state) {
    (void)signal(SIGCHLD, SIG_IGN);
    start(shell("exit 3"));
    assert_ok(six_loop_run(loop));
    assert_true(signal(SIGCHLD, SIG_DFL) == SIG_IGN);
    assert_trace("exit:-1:0");
}

static void a_signal_can_reach_the_whole_group(void **state) {
    six_command *command = shell("sleep 60 & echo started; wait");
    assert_ok(six_command_set_flags(command, SIX_SPAWN_SESSION));
    assert_ok(six_command_set_stdio(command, 1, SIX_STDIO_PIPE));
    six_process *process = start(command);
    char output[256] = "";
    read_into(output, process, 1);
    RUN_UNTIL (*output)
        ;
    assert_ok(six_process_kill(process, SIGKILL, true));
    /* The pipe keeps the loop alive until the sleep is gone too. */
    RUN_UNTIL (!six_loop_is_alive(loop))
        ;
    assert_trace("exit:-1:9");
}

static void closing_the_loop_kills_and_reaps_unless_the_child_may_outlive_it(void **state) {
    six_command *command = shell("exec sleep 60");
    assert_ok(six_command_set_flags(command, SIX_SPAWN_OUTLIVE));
    pid_t survivor = six_process_pid(start(command));
    six_process *process = start(shell("exec sleep 60"));
    pid_t victim = six_process_pid(process);
    assert_status(six_process_kill(process, SIGTERM, true), SIX_ESTATE);
    assert_ok(six_object_close(loop));
    assert_true(kill(victim, 0) < 0 && errno == ESRCH);
    assert_int_equal(waitpid(survivor, NULL, WNOHANG), 0);
    kill(survivor, SIGKILL);
    waitpid(survivor, NULL, 0);
    assert_trace("");
}

static void failures_are_told_at_once_and_leave_nothing_open(void **state) {
    const struct {
        const char *program;
        const char *folder;
        six_status status;
    } cases[] = {{"no-such-program", "/", SIX_ENOENT},
                 {"./no-such-program", "/", SIX_ENOENT},
                 {"", "/", SIX_ENOENT},
                 {"sh", "/no/such/folder", SIX_ENOTDIR},
                 {"etc/passwd", "/", SIX_EACCES}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        six_command *command = NULL;
        six_process *process = NULL;
        assert_ok(six_command_new(cases[i].program, &command));
        assert_ok(six_command_set_cwd(command, cases[i].folder));
        assert_ok(six_command_set_stdio(command, 1, SIX_STDIO_PIPE));
        assert_ok(six_command_set_flags(command, SIX_SPAWN_CHANNEL));
        assert_status(six_command_set_stdio(command, 0, 999), SIX_EBADF);
        assert_status(six_command_set_stdio(command, 1, SIX_STDIO_STDOUT), SIX_EINVAL);
        assert_status(six_spawn(loop, command, &process), cases[i].status);
        six_object_release(command);
    }
    assert_ok(six_loop_run(loop));
}

static void the_program_is_found_on_the_childs_path(void **state) {
    six_command *command = shell("exit");
    six_process *process = NULL;
    assert_ok(six_command_set_env(command, "PATH", "/nowhere"));
    assert_status(six_spawn(loop, command, &process), SIX_ENOENT);
    assert_ok(six_command_set_env(command, "PATH", "/nowhere:bin"));
    assert_ok(six_command_set_cwd(command, "/"));
    assert_output(command, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        LOOP_TEST(three_pipes_carry_input_output_and_errors),
        LOOP_TEST(the_last_change_to_a_variable_counts),
        LOOP_TEST(a_child_gets_default_signals_and_no_descriptor_of_the_loop),
        LOOP_TEST(the_hosts_sigchld_is_left_alone_even_if_it_is_ignored),
        LOOP_TEST(a_signal_can_reach_the_whole_group),
        LOOP_TEST(closing_the_loop_kills_and_reaps_unless_the_child_may_outlive_it),
        LOOP_TEST(failures_are_told_at_once_and_leave_nothing_open),
        LOOP_TEST(the_program_is_found_on_the_childs_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
