"""Workers that crash, hang or misbehave."""

import os
import re
import signal
import socket
import sys

import pytest
from clusters import WORKERS, after, each_language, wait_until, worker

HELLO = rb"6\x01\x10\x00\x05\x00\x00\x00\x06\x00\x00\x00\x00"


@each_language
def test_sigkill_of_a_worker_loses_only_the_connections_that_it_held(launch, language):
    primary = launch(worker(language), stall_timeout=0).started()
    clients = {client: client.post() for client in [primary.connect() for _ in range(6)]}
    victim = primary.ready_pids()[0]
    os.kill(victim, signal.SIGSTOP)
    wait_until(lambda: "T (stopped)" in open(f"/proc/{victim}/status").read())  # noqa: SIM115
    # Half of these are offered to it, and it never acknowledges them.
    offered = [primary.connect().ask() for _ in range(6)]
    primary.call("None")
    os.kill(victim, signal.SIGKILL)
    assert victim not in {client.answer() for client in offered}
    for client, pid in clients.items():
        if pid == victim:
            with pytest.raises(ConnectionError):
                client.post()
        else:
            assert client.post() == pid
    primary.wait_for("ready", 3)
    assert f"(pid {victim}) was killed by SIGKILL; replacing it" in primary.log


@pytest.mark.parametrize("policy", ["round-robin", "shared"])
def test_connections_wait_when_the_last_worker_has_died(launch, policy):
    script = "while [ -e slow ]; do sleep 0.01; done"
    primary = launch(after(script), workers=1, policy=policy).started()
    (primary.folder / "slow").touch()
    os.kill(primary.post(), signal.SIGKILL)
    _, (new,) = primary.wait_for("fork", 2)
    clients = [primary.connect().ask() for _ in range(5)]
    (primary.folder / "slow").unlink()
    assert {client.answer() for client in clients} == {new}


@pytest.mark.parametrize("policy", ["round-robin", "shared"])
def test_an_app_that_crashes_on_one_request_in_twenty_stays_in_service(launch, policy):
    primary = launch(policy=policy, max_failures=2).started()
    for crashes in range(1, 21):
        for _ in range(19):
            primary.post()
        with pytest.raises(ConnectionError):
            primary.post("/crash")
        primary.wait_for("exit", crashes)
    assert "giving up" not in primary.log
    assert primary.post() in primary.ready_pids()


@each_language
def test_a_port_in_use_is_told_once_and_nothing_respawns(launch, language):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        primary = launch(worker(language), workers=4, env={"PORT": str(port)})
        assert primary.wait() == 1
    assert primary.log.count(f"cannot listen on 127.0.0.1:{port}: address in use") == 1
    assert len(primary.seen("fork")) == 1


def test_a_failed_first_start_gives_one_traceback(launch):
    primary = launch([sys.executable, "-c", "import missing"], workers=4)
    assert primary.wait() == 1
    assert primary.log.count("Traceback") == 1
    last = r"cannot start the cluster: worker 1 \(pid \d+\) exited with code 1 before it was ready"
    assert re.fullmatch(last, primary.log.splitlines()[-1])


def test_a_missing_program_is_named(launch):
    primary = launch(["no-such-program"])
    assert primary.wait() == 1
    assert primary.log.endswith(": cannot spawn no-such-program: no such file or directory\n")


def test_a_crash_loop_backs_off_and_then_ends_the_cluster(launch):
    settings = {"backoff": 0.016, "max_backoff": 0.04, "max_failures": 6}
    primary = launch(after("[ -e broken ] && exit 7"), workers=1, **settings).started()
    pid = primary.post()
    (primary.folder / "broken").touch()
    os.kill(pid, signal.SIGKILL)
    assert primary.wait() == 1
    assert re.findall(r"trying again in (\d+) ms", primary.log) == ["16", "24", "36", "40", "40"]
    assert "cannot keep any worker running: 6 failures in a row" in primary.log


def test_a_slot_that_was_given_up_on_comes_back_at_a_reload(launch):
    primary = launch(after("[ -e broken ] && exit 7"), backoff=0, max_failures=2).started()
    pid = primary.post()
    (primary.folder / "broken").touch()
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: "giving up on slot" in primary.log)
    assert [primary.post()] == primary.ready_pids()
    (primary.folder / "broken").unlink()
    assert primary.reload() is None
    assert len(primary.ready_pids()) == 2


def test_without_respawn_a_dead_worker_takes_its_slot_along(launch):
    primary = launch(respawn=False).started()
    os.kill(primary.post(), signal.SIGKILL)
    primary.wait_for("exit")
    assert primary.call("cluster.size, len(workers)") == [1, 1]


@each_language
def test_a_hung_worker_is_replaced_after_showing_its_stack(launch, language):
    primary = launch(after("ulimit -c 0", language), workers=1, hang_timeout=1).started()
    _, pid, _ = primary.occupy("block")
    assert primary.post() != pid
    assert primary.wait_for("exit")[0][0] == pid
    assert f"(pid {pid}) has been blocked for 1000 ms" in primary.log
    assert WORKERS[language][1] in primary.log


def test_a_slow_start_is_not_a_hang(launch):
    program = (
        "import time, sixphase; from sixphase import net;"
        "net.Server().listen(); time.sleep(1); print('loaded', flush=True); sixphase.run()"
    )
    primary = launch([sys.executable, "-c", program], workers=1, hang_timeout=0.3).started()
    assert primary.log.startswith("loaded\nworker 1")


@pytest.mark.parametrize(
    "garbage",
    [
        b"GET / HTTP/1.1",
        rb"6\x02\x10\x00\x00\x00\x00\x00",
        rb"6\x01\x01\x00\xff\xff\xff\xff",
        HELLO + HELLO,
        HELLO + rb"6\x01\x11\x00\x01\x00\x00\x00\x00",
        HELLO + rb"6\x01\x01\x01\x01\x00\x00\x00\x00",
        HELLO + rb"6\x01\x01\x00\x05\x00\x00\x00\x06\xff\xff\xff\xff",
    ],
    ids=["text", "version", "size", "two hellos", "fields", "descriptor", "list"],
)
def test_a_worker_that_sends_garbage_is_replaced(launch, garbage):
    send = f"printf '{garbage.decode()}' >&${{SIXPHASE_CHANNEL%%:*}}"
    script = f"if [ -e bad ]; then rm bad; {send}; sleep 60; fi"
    primary = launch(after(script), workers=1, backoff=0, grace=0, exit_timeout=0).started()
    pid = primary.post()
    (primary.folder / "bad").touch()
    os.kill(pid, signal.SIGKILL)
    _, (bad,), (good,) = primary.wait_for("fork", 3)
    assert primary.post() == good
    assert primary.wait_for("exit", 2)[1] == [bad, -1, signal.SIGKILL]
    assert f"(pid {bad}) broke its channel (protocol error)" in primary.log


def test_a_workers_children_inherit_neither_the_channel_nor_its_variable(launch):
    program = """if True:
        import os, sixphase
        from sixphase import cluster, net
        os.system("env; ls -l /proc/self/fd/")
        print(dict(os.environ), flush=True)
        net.Server().listen()
        sixphase.run()
    """
    command = ["bash", "-c", 'exec "$@" </dev/null', "bash", sys.executable, "-c", program]
    primary = launch(command, workers=1).started()
    assert "PORT=0" in primary.log
    assert "/dev/null" in primary.log
    assert "SIXPHASE_CHANNEL" not in primary.log
    assert "socket:" not in primary.log
