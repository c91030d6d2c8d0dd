"""A full disk, a shortage of descriptors, a broken log and a frozen process."""

import contextlib
import fcntl
import os
import re
import resource
import select
import signal
import subprocess
import threading
from pathlib import Path

import pytest
import traffic
from clusters import PATIENCE, free_port, is_running, refuses, wait_until
from command import PROGRAM
from traffic import HELLO, KIB, Target, children, command_server, exchange

MODES = pytest.mark.parametrize("mode", [[], ["--workers", 1]], ids=["alone", "cluster"])
LOG_LINE = re.compile(r'(INFO: +)?127\.0\.0\.1:\d+ - "GET /hello\?(\d+)x* HTTP/1\.1" 200 13')


class Disk:
    """A small file system at `path` for commands under `wrapper`, and at `seen` for the test."""

    def __init__(self, path, pid):
        self.path, self.seen = path, Path(f"/proc/{pid}/root{path}")
        self.wrapper = ["nsenter", f"--target={pid}", "-U", "-m", "--preserve-credentials", "-w."]

    def fill(self):
        with pytest.raises(OSError, match="No space"):
            (self.seen / "filler").write_bytes(bytes(1024 * KIB))

    def free(self):
        (self.seen / "filler").unlink()


@pytest.fixture
def disk(tmp_path):
    path = tmp_path / "disk"
    path.mkdir()
    script = 'mount -t tmpfs -o size=256k,mode=700 none "$0" && echo && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield Disk(path, holder.pid)


@contextlib.contextmanager
def logging_to(log, *flags, wrapper=()):
    port = free_port()
    command = [*wrapper, PROGRAM, *traffic.command_line("--port", port, *flags)]
    with subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True) as process:
        try:
            wait_until(lambda: not refuses(port) or process.poll() is not None)
            yield Target(process, port)
        finally:
            process.kill()


def reload_unseen(server):
    old = set(children(server.pid))
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: not old & set(children(server.pid)))


@contextlib.contextmanager
def frozen(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all("(stopped)" in Path(f"/proc/{p}/status").read_text() for p in pids))
    try:
        yield
    finally:
        for pid in filter(is_running, pids):
            os.kill(pid, signal.SIGCONT)


@contextlib.contextmanager
def starved(pid):
    """The process can open nothing more."""
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, before)


def test_a_full_disk_costs_log_lines_and_no_request(disk, tmp_path):
    log = disk.seen / "log"
    with command_server(tmp_path, "--access-logfile", log) as server, server.connect() as peer:
        assert exchange(peer, "/hello?0")[:2] == (200, HELLO)
        wait_until(log.read_text)
        disk.fill()
        for number in range(1, 200):
            assert exchange(peer, f"/hello?{number}")[:2] == (200, HELLO)
        disk.free()
        exchange(peer, "/hello?200")
        wait_until(lambda: "?200" in log.read_text())
    lines = log.read_text().splitlines()
    assert 1 < len(lines) < 200 and all(map(LOG_LINE.fullmatch, lines))


@pytest.mark.slow
def test_a_frozen_primary_is_named_and_its_app_stays_saved(ctl):
    ctl.sleeper("stuck")
    ctl.sleeper("other")
    ctl("save")
    saved = (ctl.home / "dump.json").read_text()
    primary = ctl.rows("stuck")[0]["sixctl"]["primary"]
    role = " ".join(Path(f"/proc/{primary}/cmdline").read_text().split("\0")[1:3])
    with frozen(primary):
        commands = ctl.popen("save"), ctl.popen("delete", "stuck"), ctl.popen("stop", "all")
        errors = [command.communicate()[1] for command in commands]
        assert [command.returncode for command in commands] == [1, 1, 1]
        assert all(error.count("stuck: its primary") == 1 and role in error for error in errors)
        assert (ctl.home / "dump.json").read_text() == saved
        os.kill(primary, signal.SIGKILL)
        wait_until(lambda: not is_running(primary))
    wait_until(lambda: ctl.fields("status") == ["online", "stopped"])


def test_sixctl_manages_its_apps_on_a_full_disk(disk, ctl):
    ctl.env["SIXCTL_HOME"] = str(disk.path)
    ctl.popen = lambda *words, run=ctl.popen, **more: run(*words, wrapper=disk.wrapper, **more)
    try:
        script = ctl.write(
            "app.sh", "while :; do yes a line of the app | head -n 20; sleep 0.05; done\n"
        )
        ctl("start", script, "--min-uptime", 0)
        log = disk.seen / "logs/app-out.log"
        wait_until(lambda: log.exists() and log.read_text())
        disk.fill()
        wait_until(lambda: "output is dropped" in (disk.seen / "sixctl.log").read_text())
        assert "No space" in ctl.refusal("save")
        assert "No space" in ctl.refusal("start", script, "--name", "other")
        (first,) = ctl.pids()
        os.kill(first, signal.SIGKILL)
        wait_until(lambda: ctl.pids() not in ([first], [0]))
        ctl("restart", "app")
        ctl("stop", "app")
        assert ctl.fields("status") == ["stopped"]
        size = log.stat().st_size
        disk.free()
        ctl("start", "app")
        wait_until(lambda: log.stat().st_size > size)
        ctl("stop", "app")
        assert set(log.read_text().splitlines()) == {"a line of the app"}
    finally:
        ctl.finish()
        del ctl.popen
        ctl.env["SIXCTL_HOME"] = str(ctl.home)


@MODES
def test_a_closed_log_pipe_costs_nothing_else(mode):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as log, logging_to(log, *mode) as server:
        assert server.ask("/fail")[0] == 500
        if mode:
            reload_unseen(server)
        assert server.ask() == (200, HELLO)
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0


@MODES
def test_without_standard_descriptors_no_log_line_reaches_a_socket(mode):
    wrapper = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    with logging_to(None, *mode, wrapper=wrapper) as server, server.connect() as peer:
        assert exchange(peer, "/fail")[0] == 500
        for _ in range(3):
            assert server.ask() == (200, HELLO)
        for pid in [server.pid, *children(server.pid)]:
            assert {os.readlink(f"/proc/{pid}/fd/{fd}") for fd in range(3)} == {os.devnull}
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0


@contextlib.contextmanager
def stalled_log(*flags):
    """A server that waits for its log's reader, with 20 requests that have log lines of 3 kB."""
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 16 * KIB)
    with open(reader) as log, logging_to(writer, *flags) as server, server.connect() as peer:
        assert any("Running on" in line for line in log)
        for number in range(20):
            peer.sendall(f"GET /hello?{number}{'x' * 3000} HTTP/1.1\r\nHost: t\r\n\r\n".encode())
        wait_until(lambda: not select.select([], [writer], [], 0)[1])
        os.close(writer)
        yield server, peer, log


@MODES
def test_a_stalled_log_pipe_holds_the_server_up_and_loses_nothing(mode):
    with stalled_log(*mode, "--watchdog", 0) as (server, peer, log):
        assert [LOG_LINE.match(next(log))[2] for _ in range(20)] == [str(n) for n in range(20)]
        answers = b""
        while answers.count(HELLO) < 20:
            answers += peer.recv(64 * KIB) or pytest.fail("the connection was closed")
        assert server.ask() == (200, HELLO)


def fill_up(pipe):
    with open(f"/proc/self/fd/{pipe.fileno()}", "wb", 0) as filler:
        os.set_blocking(filler.fileno(), False)
        while filler.write(b"\n"):
            pass


def test_a_primary_whose_log_is_stalled_reloads_and_stops():
    flags = "--workers", 1, "--timeout-graceful-shutdown", 0
    with stalled_log(*flags) as (server, _, log):
        fill_up(log)
        (stuck,) = children(server.pid)
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: len(children(server.pid)) == 2)
        pids = children(server.pid)

        def has_ended():
            server.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                return server.process.wait(0.1) is not None

        wait_until(has_ended)
        assert stuck in pids and not any(map(is_running, pids))


@pytest.mark.slow
def test_a_primary_says_how_many_messages_it_dropped():
    with stalled_log("--workers", 1) as (server, _, log):
        fill_up(log)
        # By the second, it has tried to log the first.
        for size in (2, 3):
            server.process.send_signal(signal.SIGTTIN)
            wait_until(lambda size=size: len(children(server.pid)) == size)
        assert any(re.search(r"Dropped [1-9] messages", line) for line in log)


@pytest.mark.parametrize("state", ["closed", "stalled"])
def test_the_foreground_mode_outlasts_its_log_pipe_and_stops_its_apps(ctl, state):
    ctl.write("app.sh", "while :; do seq 20000; sleep 0.05; done\n")
    reader, writer = os.pipe()
    with open(reader) as log, ctl.popen("runtime", "app.sh", stdout=writer) as process:
        try:
            assert log.readline() == "1\n"
            if state == "closed":
                log.close()
                size = len(ctl.log())
                wait_until(lambda: len(ctl.log()) > size + 1024 * KIB)
            else:
                wait_until(lambda: not select.select([], [writer], [], 0)[1])
            (pid,) = ctl.pids()
            process.terminate()
            assert process.wait(PATIENCE) == 0 and not is_running(pid)
        finally:
            process.kill()
            os.close(writer)


@MODES
@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_a_server_without_descriptors_serves_those_it_has_and_then_the_rest(tmp_path, mode, tls):
    (tmp_path / "file").write_bytes(bytes(64 * KIB))
    flags = [*mode, "--static-path-mount", tmp_path]
    with command_server(tmp_path, *flags, tls=tls) as server, server.connect() as peer:
        assert exchange(peer)[0] == 200
        answers = []
        waiting = threading.Thread(target=lambda: answers.append(server.ask()))
        with starved([server.pid, *children(server.pid)][-1]):
            waiting.start()
            for _ in range(50):
                assert exchange(peer)[:2] == (200, HELLO)
            assert exchange(peer, "/static/file")[0] == 503
            assert not answers
        waiting.join()
        assert answers == [(200, HELLO)]
        assert server.ask("/static/file") == (200, bytes(64 * KIB))


def test_a_primary_without_descriptors_fails_a_reload_and_replaces_a_worker_later(launch):
    primary = launch().started()
    client = primary.connect()
    first = client.post()
    (other,) = set(primary.ready_pids()) - {first}
    with starved(primary.pid):
        assert "cannot spawn" in primary.reload()
        os.kill(other, signal.SIGKILL)
        primary.wait_for("exit")
        assert client.post() == first
    wait_until(lambda: len(primary.ready_pids()) == 2)
    assert primary.reload() is None


def test_sixctl_outlasts_a_shortage_of_descriptors(ctl):
    ctl.sleeper()
    (row,) = ctl.rows()
    daemon, primary = ctl.daemon(), row["sixctl"]["primary"]
    with starved(daemon), starved(primary):
        os.kill(row["pid"], signal.SIGKILL)
        wait_until(lambda: not os.path.exists(f"/proc/{row['pid']}"))
        listing = ctl.popen("list")
        wait_until(lambda: "cannot run" in (ctl.home / "sixctl.log").read_text())
    assert "app" in listing.communicate(timeout=PATIENCE)[0]
    wait_until(lambda: ctl.fields("status") == ["online"])
    assert (ctl.daemon(), ctl.rows()[0]["sixctl"]["primary"]) == (daemon, primary)


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["round-robin", "shared"])
def test_a_frozen_worker_is_passed_over_and_then_replaced(launch, policy):
    primary = launch(policy=policy, hang_timeout=2).started()
    victim, _ = primary.ready_pids()
    with frozen(victim):
        while is_running(victim):
            assert primary.post() != victim
    assert f"(pid {victim}) has been blocked" in primary.log
    wait_until(lambda: len(primary.ready_pids()) == 2)


def test_a_frozen_worker_holds_up_no_reload_and_no_stop(launch):
    primary = launch(grace=0.2, exit_timeout=0.2).started()
    old = primary.ready_pids()
    with frozen(*old):
        waiting = primary.connect().ask()
        assert primary.reload() is None
        assert waiting.answer() not in old
        new = primary.ready_pids()
        with frozen(*new):
            primary.process.terminate()
            primary.wait()
            assert not any(map(is_running, old + new))


@pytest.mark.slow
def test_a_frozen_primary_does_not_take_its_workers_for_hung(launch):
    primary = launch(hang_timeout=2, workers=1).started()
    client = primary.connect()
    worker = client.post()
    with frozen(primary.pid), frozen(worker):
        waiting = primary.connect().ask()
        assert not select.select([waiting.sock], [], [], 3)[0]
    assert waiting.answer() == client.post() == worker
    assert not primary.seen("exit")


def test_sixctl_stops_a_frozen_app(ctl):
    ctl.sleeper("app", "--kill-timeout", 100)
    (pid,) = ctl.pids()
    with frozen(pid):
        ctl("stop", "app")
        assert not is_running(pid)
