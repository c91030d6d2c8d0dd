"""How a cluster hands out connections, carries messages, scales and stops."""

import collections
import contextlib
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from clusters import (
    LANGUAGES,
    ROOT,
    Client,
    after,
    descriptors,
    each_language,
    free_port,
    is_running,
    refuses,
    wait_until,
    worker,
)


@each_language
def test_keep_alive_connections_split_evenly_and_stay_so_through_a_reload(launch, language):
    primary = launch(worker(language), stall_timeout=0).started()
    clients = [primary.connect() for _ in range(64)]
    sockets = [client.sock for client in clients]
    before = collections.Counter(client.post() for client in clients)
    assert list(before.values()) == [32, 32]
    assert primary.reload() is None
    assert [code for _, code, _ in primary.wait_for("exit", 2)] == [0, 0]
    now = collections.Counter(client.post() for client in clients)
    assert list(now.values()) == [32, 32]
    assert not now.keys() & before.keys()
    assert [client.sock for client in clients] == sockets


def test_a_workers_events_come_in_order(launch):
    primary = launch(workers=1).started()
    primary.process.terminate()
    assert primary.wait() == 0
    assert [event[0] for event in primary.events] == [
        *("fork", "online", "listening", "ready", "start"),
        *("stopping", "disconnect", "exit", "close"),
    ]


def test_a_program_that_knows_nothing_of_clusters_is_a_worker(launch):
    primary = launch([str(ROOT / "build/examples/hello-c")]).started()
    assert primary.reload() is None
    url = f"http://127.0.0.1:{primary.port}/"
    assert subprocess.check_output(["curl", "-sS", url]) == b"Hello, World!"
    assert [code for _, code, _ in primary.wait_for("exit", 2)] == [0, 0]


def test_a_statically_linked_program_is_a_worker_too(launch, tmp_path):
    library = Path(sys.prefix, "lib")
    environ = {**os.environ, "PKG_CONFIG_PATH": str(library / "pkgconfig")}
    query = ["pkg-config", "--static", "--cflags", "--libs", "sixphase"]
    flags = subprocess.check_output(query, env=environ, text=True).split()
    flags = [library / "libsixphase.a" if flag == "-lsixphase" else flag for flag in flags]
    source = ROOT / "libcore/examples/hello.c"
    subprocess.run(["cc", "-o", tmp_path / "static", source, *flags], check=True)
    assert len(launch(["./static"]).started().seen("listening")) == 2


def test_a_program_without_the_library_is_supervised_by_signals(launch):
    primary = launch(["sleep", "60"], ready_when="spawned", stop_signal=signal.SIGINT).started()
    assert primary.reload() is None
    assert [outcome for _, *outcome in primary.wait_for("exit", 2)] == [[-1, signal.SIGINT]] * 2


def test_a_unix_socket_outlasts_a_reload_and_goes_at_the_stop(launch, tmp_path):
    program = """if True:
        import os, sixphase
        from sixphase import net
        os.chdir("run")
        net.create_server(lambda s: s.resume().end(str(os.getpid()))).listen_unix("socket")
        sixphase.run()
    """
    (tmp_path / "run").mkdir()
    primary = launch([sys.executable, "-c", program], workers=1).started()
    assert primary.reload() is None
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(tmp_path / "run/socket"))
        assert [int(client.recv(100))] == primary.ready_pids()
    primary.process.terminate()
    assert primary.wait() == 0
    assert not (tmp_path / "run/socket").exists()


def test_one_port_and_one_broadcast_reach_every_language(launch):
    primary = launch(workers=0, stall_timeout=0)
    pids = {primary.call(f"cluster.fork(command={worker(name)!r})") for name in LANGUAGES}
    primary.wait_for("ready", len(pids))
    assert {primary.post() for _ in pids} == pids
    for turn, pid in enumerate(pids, 1):
        primary.call(f"workers[{pid}].send('shout')")
        answers = primary.wait_for("message", turn * len(pids))[-len(pids) :]
        assert sorted(answers) == [[other, ["hello", pid]] for other in sorted(pids)]
        assert primary.seen("broadcast")[-1] == [pid, "hello", pid]


@each_language
def test_messages_go_both_ways_unchanged(launch, language):
    primary = launch(worker(language), workers=1).started()
    message = [None, True, -(2**63), 1.5, "grüße", [[], {"key": [1]}], "x" * 20000]
    primary.call(f"cluster.workers[0].send({message!r})")
    primary.call("cluster.broadcast('news', 7)")
    assert [got for _, got in primary.wait_for("message", 2)] == [message, ["news", 7]]


@pytest.mark.parametrize("policy", ["round-robin", "shared"])
def test_new_connections_avoid_a_stalled_worker(launch, policy):
    primary = launch(policy=policy).started()
    blocked, pid, release = primary.occupy("block")
    assert pid not in {primary.post() for _ in range(8)}
    release()
    assert blocked.answer() == pid
    if policy == "round-robin":
        wait_until(lambda: primary.post() == pid)


def test_a_flood_waits_in_the_kernel_and_is_served_in_the_end(launch):
    primary = launch(workers=1, stall_timeout=0).started()
    before = descriptors(primary.pid)
    blocked, _, release = primary.occupy("block")
    flood = [primary.connect().ask() for _ in range(300)]
    wait_until(lambda: descriptors(primary.pid) >= before + 32)
    primary.call("None")
    assert descriptors(primary.pid) <= before + 32
    release()
    assert {client.answer() for client in flood} == {blocked.answer()}
    wait_until(lambda: descriptors(primary.pid) <= before)


@pytest.mark.parametrize("limited", ["worker", "primary"])
def test_running_out_of_descriptors_loses_no_connection(launch, limited):
    primary = launch(workers=1).started()
    pid = primary.pid if limited == "primary" else primary.ready_pids()[0]
    highest = max(map(int, os.listdir(f"/proc/{pid}/fd")))
    subprocess.run(["prlimit", f"--pid={pid}", f"--nofile={highest + 6}:"], check=True)
    for client in [primary.connect().ask() for _ in range(40)]:
        client.answer()
        client.close()
    assert not primary.seen("exit")


def test_signals_and_calls_scale_it_and_keep_connections(launch):
    primary = launch(workers=1, stall_timeout=0).started()
    primary.process.send_signal(signal.SIGTTIN)
    primary.wait_for("ready", 2)
    primary.call("cluster.scale(3).size")
    first, second, third = (pid for (pid,) in primary.wait_for("ready", 3))
    clients = [primary.connect() for _ in range(6)]
    assert {client.post() for client in clients} == {first, second, third}
    primary.process.send_signal(signal.SIGTTOU)
    assert primary.wait_for("exit") == [[third, 0, 0]]
    primary.call(f"workers[{first}].withdraw()")
    assert primary.wait_for("exit", 2)[1] == [first, 0, 0]
    assert {client.post() for client in clients} == {second}
    assert primary.call("cluster.size") == 1


def test_a_forks_environment_passes_to_its_replacement(launch):
    primary = launch(after('echo "role=$ROLE"'), workers=0)
    pid = primary.call("cluster.fork({'ROLE': 'mailer'})")
    primary.started().call(f"workers[{pid}].kill()")
    primary.wait_for("ready", 2)
    assert primary.log.count("role=mailer") == 2


@each_language
@pytest.mark.parametrize("policy", ["round-robin", "shared"])
def test_sigterm_drains(launch, language, policy):
    primary = launch(worker(language), policy=policy).started()
    client, pid, release = primary.occupy("hold")
    primary.process.terminate()
    primary.wait_for("exit")
    wait_until(lambda: refuses(primary.port))
    release()
    assert client.answer() == pid
    assert client.response.getheader("connection") == "close"
    assert primary.wait() == 0
    assert [code for _, code, _ in primary.seen("exit")] == [0, 0]


def test_a_stop_serves_what_waits_in_the_backlog(launch):
    primary = launch(workers=1).started()
    blocked, pid, release = primary.occupy("block")
    waiting = [primary.connect().ask() for _ in range(100)]
    primary.process.terminate()
    primary.wait_for("stopping")
    release()
    assert {client.answer() for client in [blocked, *waiting]} == {pid}


def test_a_request_that_outlasts_the_grace_is_cut_and_that_is_said(launch):
    primary = launch(workers=1, grace=0.1).started()
    client, pid, _ = primary.occupy("hold")
    primary.process.terminate()
    with pytest.raises(ConnectionError):
        client.answer()
    assert primary.wait() == 0
    assert primary.seen("exit") == [[pid, 0, 0]]
    assert "ran out of time to stop; connections cut: 1" in primary.log


def test_a_worker_that_does_not_exit_is_killed_and_that_is_said(launch):
    primary = launch(workers=1, grace=0.1, exit_timeout=0.1).started()
    _, pid, _ = primary.occupy("block")
    primary.process.terminate()
    assert primary.wait() == 0
    assert primary.seen("exit") == [[pid, -1, signal.SIGKILL]]
    assert "did not exit in time" in primary.log


def test_signals_to_the_whole_group_make_one_reload_and_one_stop(launch):
    primary = launch().started()
    os.killpg(primary.pid, signal.SIGHUP)
    assert primary.wait_for("reload") == [[None]]
    os.killpg(primary.pid, signal.SIGINT)
    assert primary.wait() == 0
    assert [outcome for _, *outcome in primary.seen("exit")] == [[0, 0]] * 4


def test_a_later_second_signal_kills(launch):
    primary = launch(workers=1).started()
    _, pid, _ = primary.occupy("hold")
    wait_until(lambda: primary.process.send_signal(signal.SIGINT) or primary.seen("exit"))
    assert primary.seen("exit") == [[pid, -1, signal.SIGKILL]]


@each_language
@pytest.mark.parametrize("policy", ["round-robin", "shared"])
def test_workers_drain_and_exit_when_the_primary_is_killed(launch, language, policy):
    primary = launch(worker(language), policy=policy).started()
    pids = primary.ready_pids()
    client, pid, release = primary.occupy("hold")
    primary.process.kill()
    wait_until(lambda: refuses(primary.port))
    release()
    assert client.answer() == pid
    wait_until(lambda: not any(map(is_running, pids)))
    socket.create_server(("127.0.0.1", primary.port)).close()


def test_an_orphan_with_other_work_is_killed_at_its_deadline(launch):
    program = "import sixphase as s, sixphase.net as n; n.Server().listen(); s.set_interval(int, 1)"
    command = [worker("python")[0], "-c", f"{program}; s.run()"]
    primary = launch(command, workers=1, grace=0.1, exit_timeout=0.1).started()
    (pid,) = primary.ready_pids()
    primary.process.kill()
    wait_until(lambda: not is_running(pid))


@contextlib.contextmanager
def example(*command):
    """Runs an example. Gives its process, and a function that returns the body of a new GET."""
    port = free_port()

    def get():
        with contextlib.closing(Client(port)) as client:
            client.request("GET", "/")
            return client.getresponse().read().decode().strip()

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env={**os.environ, "PORT": str(port)}, **options) as primary:
        try:
            yield primary, get
        finally:
            primary.terminate()
            primary.communicate()
    assert primary.returncode == 0


def test_the_c_example_serves_reloads_and_stops():
    with example(ROOT / "build/examples/cluster-c") as (primary, get):
        assert all("is ready" in primary.stdout.readline() for _ in range(2))
        primary.send_signal(signal.SIGHUP)
        assert "reloaded\n" in iter(primary.stdout.readline, "")
        assert get() in ("Hello from worker 3", "Hello from worker 4")


def test_the_mixed_example_serves_and_reaches_every_language():
    others = sorted(ROOT.glob("build/examples/cluster-*"))
    names = ["Python", *(program.name.removeprefix("cluster-").title() for program in others)]
    with example(sys.executable, ROOT / "bindings/python/examples/mixed_cluster.py") as (run, get):
        heard = sorted(run.stdout.readline() for _ in names)
        assert heard == [f"worker {number} is {name}\n" for number, name in enumerate(names, 1)]
        waiting = {f"Hello from worker {number + 1}" for number in range(len(names))}
        wait_until(lambda: waiting.discard(get()) or not waiting)
