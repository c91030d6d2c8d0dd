"""sixctl's everyday commands, against real processes."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time

import pytest
from clusters import PATIENCE, is_running, wait_until, worker
from sixctl import PROGRAM, SLEEPER

TELL = "import json, os, sys\nprint(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]))\n"


def test_jlist_has_the_fields_and_defaults_of_pm2(ctl):
    before = time.time() * 1000
    ctl("start", ctl.write("app.sh", SLEEPER))
    (row,) = ctl.rows()
    assert (row["name"], row["pm_id"]) == ("app", 0)
    assert is_running(row["pid"])
    assert row["monit"]["cpu"] >= 0
    wait_until(lambda: ctl.rows()[0]["monit"]["memory"] > 100_000)
    assert before - 1 <= row["pm2_env"]["pm_uptime"] <= time.time() * 1000
    expected = {
        "status": "online",
        "restart_time": 0,
        "exec_mode": "fork_mode",
        "exec_interpreter": "bash",
        "pm_exec_path": str(ctl.folder / "app.sh"),
        "pm_cwd": str(ctl.folder),
        "pm_out_log_path": str(ctl.home / "logs/app-out.log"),
        "pm_err_log_path": str(ctl.home / "logs/app-error.log"),
        "instances": 1,
        "kill_timeout": 1600,
        "min_uptime": 1000,
        "max_restarts": 16,
        "restart_delay": 0,
        "log_max_size": 10 << 20,
    }
    assert {key: row["pm2_env"][key] for key in expected} == expected


def test_arguments_and_names_stay_text(ctl):
    words = ["a b", "'c\"", "$(touch x)", "--name", ""]
    ctl.write("in here/tell.py", TELL)
    name = 'it\'s "my" $app/1'
    ctl("start", "tell.py", "--cwd", "in here", "--name", name, "--no-autorestart", "--", *words)
    wait_until(lambda: ctl.fields("status", name) == ["stopped"])
    arguments, cwd, env = json.loads(ctl("logs", name, "--nostream", "--raw"))
    assert (arguments, cwd) == (words, str(ctl.folder / "in here"))
    assert (env["name"], env["pm_id"], env["NODE_APP_INSTANCE"]) == (name, "0", "0")


def test_a_program_on_the_path_and_a_command_line_start(ctl):
    ctl("start", "sleep", "--", 600)
    ctl("start", "echo one two; sleep 600", "--name", "app")
    ctl.await_log("one two\n")
    assert ctl.fields("status") == ["online", "online"]


@pytest.mark.parametrize(("written", "less"), [("max", 0), ("0", 0), ("-1", 1)])
def test_instances_follow_the_cpus(ctl, written, less):
    ctl.sleeper("app", "-i", written)
    assert len(ctl.rows()) == max(1, len(os.sched_getaffinity(0)) - less)


def test_stop_restart_reset_and_delete_take_an_id_a_name_or_all(ctl):
    ctl.sleeper("one", "-i", 2)
    ctl.sleeper("two", "--namespace", "back")
    first = ctl.pids()
    assert ctl("pid", "one").split() == [str(pid) for pid in first[:2]]
    ctl("stop", 1)
    assert ctl.pids() == [first[0], 0, first[2]]
    assert not is_running(first[1])
    ctl("start", 1)
    ctl("restart", "back")
    ctl("gracefulReload", "one")
    assert not any(map(is_running, first))
    assert ctl.fields("restart_time") == [1, 2, 1]
    ctl("reset", "all")
    assert ctl.fields("restart_time") == [0, 0, 0]
    ctl("delete", 0, "two")
    assert ctl.fields("pm_id") == [1]
    ctl("delete", "all")
    ctl.sleeper()
    assert ctl.fields("pm_id") == [0]


def test_scale_takes_a_number_or_a_difference(ctl):
    ctl.sleeper()
    for amount, count in [("3", 3), ("+2", 5), ("-3", 2)]:
        ctl("scale", "app", amount)
        assert ctl.fields("NODE_APP_INSTANCE") == list(range(count))
        assert all(map(is_running, ctl.pids()))
    assert "1 to 512" in ctl.refusal("scale", "app", "-2")
    assert "expected N" in ctl.refusal("scale", "app", "many")


def test_a_signal_reaches_the_app(ctl):
    script = "trap 'echo got' USR2; echo set; while :; do sleep 600 & wait; done"
    ctl("start", ctl.write("app.sh", script), "--kill-signal", "TERM")
    ctl.await_log("set")
    ctl("sendSignal", "SIGUSR2", "app")
    ctl.await_log("got")


def test_the_environment_changes_only_when_asked(ctl):
    ctl("start", ctl.write("app.sh", 'echo "is $WORD"\n' + SLEEPER), env={"WORD": "old"})
    ctl.await_log("is old")
    ctl("restart", "app", env={"WORD": "new"})
    ctl.await_log("is old", times=2)
    ctl("restart", "app", "--update-env", env={"WORD": "new"})
    ctl.await_log("is new")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["stop", "nobody"], 'there is no process "nobody"'),
        (["stop"], "usage: sixctl stop"),
        (["dance"], 'there is no command "dance"'),
        (["start", "missing.js"], "there is no file"),
        (["start", "sleeper.sh", "--name", "app"], "running already"),
        (["start", "sleeper.sh", "--port", "1"], "there is no flag --port"),
        (["start", "sleeper.sh", "--name", "7"], "neither a number"),
        (["start", "sleeper.sh", "--name", "a\nb"], "no control character"),
        (["start", "sleeper.sh", "-i", "513"], "up to 512"),
        (["start", "sleeper.sh", "--interpreter", "none"], "is not executable"),
        (["start", "sleeper.sh", "--interpreter", "nothing"], "there is no program nothing"),
        (["start", "sleeper.sh", "--cwd", "nowhere"], "there is no folder"),
        (["sendSignal", "SIGNONE", "app"], "there is no signal"),
        (["list", "--force"], "list does not take --force"),
        (["monit"], "needs a terminal"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(ctl, words, message):
    ctl.sleeper()
    before = ctl.pids()
    assert message in ctl.refusal(*words)
    assert ctl.pids() == before


def test_show_tells_of_one_process(ctl):
    ctl.sleeper()
    shown = dict(line.split(None, 1) for line in ctl("describe", 0).splitlines())
    assert (shown["status"], int(shown["pid"])) == ("online", ctl.pids()[0])
    assert shown["script"] == str(ctl.folder / "sleeper.sh")


@contextlib.contextmanager
def terminal(ctl, columns, *words):
    """Gives the process, and a function that waits for a pattern and returns all its output."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    ctl.env.pop("NO_COLOR", None)
    seen = bytearray()

    def expect(pattern):
        while not re.search(pattern, seen.decode(errors="replace")):
            assert select.select([ours], [], [], PATIENCE)[0], seen
            seen.extend(os.read(ours, 65536))
        return seen.decode(errors="replace")

    with ctl.popen(*words, stdin=theirs, stdout=theirs, env={"TERM": "xterm"}) as process:
        try:
            yield process, ours, expect
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.parametrize("columns", [30, 50, 80, 200])
def test_list_fits_a_terminal_and_has_colour_only_there(ctl, columns):
    ctl.sleeper("a-rather-long-name-" * 3)
    assert "\033" not in ctl("list")
    with terminal(ctl, columns, "list") as (_, _, expect):
        output = expect(r"online.*\n")
    assert "\033[32monline" in output
    lines = re.sub(r"\033\[\d+m", "", output).splitlines()
    assert max(map(len, lines)) <= columns
    assert ("watching" in lines[0]) == (columns == 200)
    with terminal(ctl, columns, "list", "--no-color") as (_, _, expect):
        assert "\033" not in expect(r"online.*\n")


def test_monit_shows_traffic_and_the_selected_log(ctl):
    ctl("start", *worker(), "-i", 1, "--name", "server", env={"PORT": "0"})
    ctl("start", ctl.write("app.sh", "echo greetings\n" + SLEEPER))
    with terminal(ctl, 120, "monit") as (process, keys, expect):
        expect(r"(?s)requests.*lag.*server.*online")
        os.write(keys, b"j")
        expect("greetings")
        os.write(keys, b"q")
        assert process.wait(PATIENCE) == 0


def test_init_writes_a_file_that_starts(ctl):
    ctl("init")
    assert "File exists" in ctl.refusal("generate")
    ctl.write("app.js", "require('net').createServer().listen(0, '127.0.0.1')")
    ctl("start", "--env", "production")
    assert ctl.fields("NODE_ENV") == ["production", "production"]


def test_the_foreground_mode_prints_logs_reloads_and_stops(ctl):
    ctl.write("app.sh", "echo up $$\n" + SLEEPER)
    with ctl.popen("runtime", "app.sh") as process:
        try:
            first = int(process.stdout.readline().split()[1])
            process.send_signal(signal.SIGHUP)
            second = int(process.stdout.readline().split()[1])
            assert not is_running(first)
        finally:
            process.terminate()
        assert process.wait(PATIENCE) == 0
    assert not is_running(second)


@pytest.mark.parametrize("code", [0, 1])
def test_the_foreground_mode_ends_with_its_apps(ctl, code):
    ctl.write("app.sh", f"echo out; echo error >&2; exit {code}")
    done = ctl.run("start", "app.sh", "--no-daemon", "--no-autorestart", "-o", "/dev/stdout")
    assert (done.returncode, done.stdout) == (code, "out\n")
    assert "error" in done.stderr.splitlines()


def test_the_foreground_mode_works_as_process_1(ctl):
    wrapper = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
    ctl.write("app.sh", "tr '\\0' ' ' < /proc/1/cmdline; echo; kill -TERM 1\n" + SLEEPER)
    assert "runtime app.sh" in ctl("runtime", "app.sh", wrapper=wrapper)


def test_the_manual_and_the_completions_know_every_command(ctl):
    share = PROGRAM.parent.parent / "share"
    names = "start stop restart reload delete scale reset sendSignal list jlist show pid monit logs"
    names += " flush save resurrect startup unstartup runtime init ping update kill"
    files = ["man/man1/sixctl.1", "zsh/vendor-completions/_sixctl"]
    files += ["fish/vendor_completions.d/sixctl.fish", "bash-completion/completions/sixctl"]
    for text in [ctl("--help"), *((share / name).read_text() for name in files)]:
        assert set(names.split()) <= set(re.findall(r"\w+", text))
    ctl.sleeper("my app")
    script = '. "$0"; COMP_WORDS=(sixctl stop m); COMP_CWORD=2; _sixctl; echo "${COMPREPLY[@]}"'
    env = {**ctl.env, "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
    assert (
        subprocess.check_output(["bash", "-c", script, share / files[-1]], env=env) == b"my\\ app\n"
    )
