"""Reloads that lose no request."""

import contextlib
import itertools
import random
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from clusters import (
    Client,
    after,
    descriptors,
    each_language,
    free_port,
    refuses,
    wait_until,
    worker,
)

BREAKABLE = "if [ -e broken ]; then echo 'the new code is broken' >&2; exit 1; fi"


@contextlib.contextmanager
def load(port):
    """POSTs from clients that never retry, half of them on a fresh connection each time.

    It gives the workers that have answered so far, and raises at its end if any request failed.
    """
    done, answered = threading.Event(), []

    def post_on(seed):
        pause = random.Random(seed).uniform
        with contextlib.closing(Client(port)) as client:
            for number in itertools.count():
                # The gap between a client's check of its connection and its next send.
                time.sleep(pause(0, 0.004))
                answered.append(client.post("/", b"%d-%d" % (seed, number)))
                if seed % 2:
                    client.close()
                if done.is_set():
                    return

    with ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(post_on, seed) for seed in range(8)]
        try:
            yield answered
        finally:
            done.set()
            for client in clients:
                client.result()


@each_language
@pytest.mark.parametrize("policy", ["round-robin", "shared"])
@pytest.mark.parametrize("reloads", [3, pytest.param(100, marks=pytest.mark.slow)])
def test_reloads_under_load_lose_no_request(launch, language, policy, reloads):
    primary = launch(worker(language), policy=policy).started()
    before = descriptors(primary.pid)
    with load(primary.port) as answered:
        for _ in range(reloads):
            assert primary.reload() is None
            newest, target = set(primary.ready_pids()), len(answered) + 40
            wait_until(lambda: len(answered) > target and answered[-1] in newest)  # noqa: B023
    assert {code for _, code, _ in primary.wait_for("exit", 2 * reloads)} == {0}
    wait_until(lambda: descriptors(primary.pid) <= before)
    print(len(answered), "requests")


def test_a_successor_is_ready_before_its_predecessor_leaves(launch):
    primary = launch(after("while [ -e slow ]; do sleep 0.01; done"), workers=1).started()
    old = primary.post()
    (primary.folder / "slow").touch()
    primary.process.send_signal(signal.SIGHUP)
    _, (new,) = primary.wait_for("fork", 2)
    assert {primary.post() for _ in range(5)} == {old}
    (primary.folder / "slow").unlink()
    primary.wait_for("reload")
    assert primary.post() == new


def test_a_request_in_progress_finishes_and_holds_no_reload_up(launch):
    primary = launch(workers=1).started()
    client, old, release = primary.occupy("hold")
    assert primary.reload() is None
    assert primary.post() != old
    wait_until(lambda: primary.call(f"workers[{old}].state") == "leaving")
    release()
    assert client.answer() == old
    assert primary.wait_for("exit") == [[old, 0, 0]]


def test_a_connection_that_was_promised_keep_alive_mid_reload_is_kept(launch, tmp_path):
    (tmp_path / "streaming.py").write_text("""if True:
        import asyncio, os
        async def app(scope, receive, send):
            await send({"type": "http.response.start", "status": 200})
            pid = b"%d" % os.getpid()
            await send({"type": "http.response.body", "body": pid, "more_body": True})
            while os.path.exists("hold"):
                await asyncio.sleep(0.005)
            await send({"type": "http.response.body", "body": b" "})
    """)
    (tmp_path / "hold").touch()
    command = [sys.executable, "-m", "sixphase", "streaming:app", "--port=0", "--lifespan=off"]
    primary = launch(command, workers=1).started()
    client = primary.connect()
    sock, response = client.sock, client.ask().getresponse()
    assert primary.reload() is None
    (tmp_path / "hold").unlink()
    assert primary.wait_for("exit") == [[int(response.read()), 0, 0]]
    assert [client.post()] == primary.ready_pids()
    assert client.sock is sock


@pytest.mark.slow
def test_an_address_that_the_new_code_does_not_want_is_closed(launch):
    primary = launch(after("[ -e port ] && export PORT=$(<port)"), workers=1).started()
    client = primary.connect()
    old = client.post()
    (primary.folder / "port").write_text(str(free_port()))
    assert primary.reload() is None
    assert client.post() == old
    wait_until(lambda: refuses(primary.port))
    assert primary.wait_for("exit") == [[old, 0, 0]]


def test_many_idle_connections_pass_through_a_primary_with_few_descriptors(launch):
    primary = launch(workers=1, wrapper=["prlimit", "--nofile=64:"], command=after("ulimit -n 900"))
    clients = [primary.started().connect() for _ in range(400)]
    (old,) = {client.post() for client in clients}
    assert primary.reload() is None
    assert primary.wait_for("exit") == [[old, 0, 0]]
    assert {client.post() for client in clients} == set(primary.ready_pids())


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (BREAKABLE, "exited with code 1 before it was ready"),
        ("if [ -e broken ]; then sleep 60; fi", "start-up deadline"),
    ],
    ids=["fails", "never ready"],
)
def test_old_workers_serve_on_if_the_new_code_is_broken(launch, script, reason):
    primary = launch(after(script)).started()
    old = primary.ready_pids()
    (primary.folder / "broken").touch()
    if "deadline" in reason:
        primary.call("cluster.configure(start_timeout=0.2).size")
    with load(primary.port) as answered:
        assert reason in primary.reload()
    assert set(answered) <= set(old)
    assert (primary.ready_pids(), len(primary.seen("fork"))) == (old, 3)
    (primary.folder / "broken").unlink()
    primary.call("cluster.configure(start_timeout=60).size")
    assert primary.reload() is None
    assert not set(primary.ready_pids()) & set(old)


def test_a_reload_during_a_reload_ends_with_the_newest_code(launch):
    primary = launch(after("while [ -e slow ]; do sleep 0.01; done")).started()
    (primary.folder / "slow").touch()
    primary.process.send_signal(signal.SIGHUP)
    stale = {pid for (pid,) in primary.wait_for("fork", 3)}
    primary.process.send_signal(signal.SIGHUP)
    wait_until(lambda: primary.log.count("reloading") == 2)
    (primary.folder / "slow").unlink()
    assert primary.wait_for("reload") == [[None]]
    assert not stale & set(primary.ready_pids())


def test_a_stop_during_a_reload_cancels_it(launch):
    primary = launch(after("if [ -e slow ]; then sleep 60; fi")).started()
    (primary.folder / "slow").touch()
    primary.process.send_signal(signal.SIGHUP)
    primary.wait_for("fork", 3)
    primary.process.terminate()
    assert primary.wait() == 0
    assert primary.seen("reload") == [["cannot reload: the cluster is stopping"]]


@each_language
def test_a_worker_at_its_request_limit_is_replaced_without_loss(launch, language):
    primary = launch(worker(language), workers=1, max_requests=20, max_requests_jitter=10).started()
    with load(primary.port) as answered:
        exits = primary.wait_for("exit", 2)
    assert all(code == 0 and answered.count(pid) >= 20 for pid, code, _ in exits)
    assert "has reached its request limit" in primary.log


@pytest.mark.parametrize(
    ("limit", "name"), [({"max_age": 0.1}, "age"), ({"max_memory_bytes": 1}, "memory")]
)
def test_a_worker_past_a_limit_is_replaced_without_loss(launch, limit, name):
    primary = launch(workers=1, **limit).started()
    with load(primary.port):
        assert primary.wait_for("exit")[0][1:] == [0, 0]
    assert f"has reached its {name} limit" in primary.log
