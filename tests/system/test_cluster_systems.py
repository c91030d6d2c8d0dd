"""A cluster under systemd and Kubernetes."""

import os
import signal
import socket
import sys
from pathlib import Path

import pytest
from clusters import PATIENCE, Client, after, each_language, free_port, wait_until, worker
from prometheus_client.parser import text_string_to_metric_families


def metrics(primary):
    status, text = primary.scrape("/metrics")
    assert status == 200
    return {
        (sample.name.removeprefix("sixphase_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_systemd_hears_of_each_change_from_the_primary_alone(launch, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(PATIENCE)
        environ = {"NOTIFY_SOCKET": systemd.getsockname(), "WATCHDOG_USEC": "5000000"}
        primary = launch(after('echo "socket=[$NOTIFY_SOCKET]"'), environ=environ)
        states = iter(lambda: systemd.recv(100), None)
        changes = (state for state in states if state != b"WATCHDOG=1")
        assert next(changes) == b"READY=1"
        assert len(primary.ready_pids()) == 2
        assert next(states) == b"WATCHDOG=1"
        primary.process.send_signal(signal.SIGHUP)
        assert next(changes).startswith(b"RELOADING=1\nMONOTONIC_USEC=")
        assert next(changes) == b"READY=1"
        primary.process.terminate()
        assert next(changes) == b"STOPPING=1"
    assert primary.log.count("socket=[]") == 4


@pytest.mark.parametrize("by", ["address", "descriptor"])
def test_socket_activation(launch, by):
    port = free_port()
    program = """if True:
        import os, sixphase
        from sixphase import net
        async def reply(stream):
            while await stream.read_line() != b"\\r\\n":
                pass
            stream.write(f"HTTP/1.0 200 OK\\r\\n\\r\\n{os.getpid()} ")
        net.create_server(reply).listen_fd(3)
        sixphase.run()
    """
    primary = launch(
        worker() if by == "address" else [sys.executable, "-c", program],
        env={"PORT": str(port)},
        wrapper=["systemd-socket-activate", "--listen", f"127.0.0.1:{port}"],
        stall_timeout=0,
    )
    wait_until(lambda: "Listening on" in primary.log)
    first = Client(port)
    first.post()
    first.close()
    assert primary.started().port == port
    assert {primary.post(), primary.post()} == set(primary.ready_pids())


def test_as_pid_1_it_reaps_orphans_and_acts_only_on_its_workers(launch):
    wrapper = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child"]
    script = (
        "for i in 1 2 3; do (sleep 0.01 & exit); done; (while [ -e slow ]; do sleep 0.01; done &)"
    )
    primary = launch(after(script), workers=1, wrapper=wrapper).started()

    def children(pid):
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    (init,) = children(primary.pid)
    try:
        assert primary.call("__import__('os').getpid()") == 1
        wait_until(lambda: len(children(init)) == 1)
        assert not primary.seen("exit")
        with pytest.raises(ConnectionError):
            primary.post("/crash")
        assert primary.wait_for("exit")[0][1:] == [3, 0]
        primary.post()
    finally:
        os.kill(init, signal.SIGTERM)
    assert primary.wait() == 0


def test_readiness_follows_the_start_and_fails_while_a_drain_delay_serves_on(launch, tmp_path):
    (tmp_path / "slow").touch()
    script = "while [ -e slow ]; do sleep 0.01; done"
    primary = launch(after(script), monitor=0, drain_delay=600)
    assert (primary.scrape("/live")[0], primary.scrape("/ready")[0]) == (200, 503)
    (tmp_path / "slow").unlink()
    assert primary.started().scrape("/ready") == (200, "ready\n")
    assert primary.scrape("/other")[0] == 404
    primary.process.terminate()
    primary.wait_for("stopping")
    assert (primary.scrape("/live")[0], primary.scrape("/ready")[0]) == (200, 503)
    client = primary.connect()
    client.post()
    assert client.response.getheader("connection") is None
    primary.process.kill()


def test_a_drain_delay_ends_in_a_stop(launch):
    primary = launch(drain_delay=0.1).started()
    primary.process.terminate()
    assert primary.wait() == 0
    assert [code for _, code, _ in primary.seen("exit")] == [0, 0]


def test_a_monitor_that_cannot_listen_stops_the_cluster(launch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        primary = launch(monitor=port)
        assert primary.wait() == 1
    assert primary.log.endswith(f"cannot listen on 127.0.0.1:{port}: address in use\n")


@each_language
def test_metrics_cover_the_whole_cluster_and_outlast_its_workers(launch, language):
    primary = launch(worker(language), monitor=0, hang_timeout=9).started()
    clients = [primary.connect() for _ in range(3)]
    for client in clients * 4:
        client.post()
    assert primary.reload() is None
    primary.wait_for("exit", 2)
    wait_until(lambda: metrics(primary)["connections",] == 3)
    found = metrics(primary)
    assert (found["requests_total", "2xx"], found["requests_total", "5xx"]) == (12, 0)
    assert found["request_duration_seconds_count",] == 12
    assert found["request_duration_seconds_bucket", "+Inf"] == 12
    assert found["request_duration_seconds_sum",] > 0
    assert (found["workers", "ready"], found["restarts_total", "reload"]) == (2, 2)
    assert found["resident_memory_bytes", "1"] > 0
    assert found["loop_lag_seconds", "0"] >= 0
    os.kill(primary.post(), signal.SIGKILL)
    wait_until(lambda: metrics(primary)["restarts_total", "crash"] == 1)


def test_metrics_show_a_pools_queue_and_a_blocked_loop(launch):
    program = """if True:
        import asyncio, os, time, sixphase
        from sixphase import cluster, fs
        async def main():
            os.mkfifo("fifo")
            cluster.member().on("message", lambda _: time.sleep(600)).ready()
            await asyncio.gather(*(fs.read_file("fifo") for _ in range(10)))
        sixphase.run(main())
    """
    settings = {"workers": 1, "monitor": 0, "grace": 0, "exit_timeout": 0}
    env = {"UV_THREADPOOL_SIZE": "3"}
    primary = launch([sys.executable, "-c", program], env=env, **settings).started()
    wait_until(lambda: metrics(primary)["pool_queued",] == 7)
    primary.call("cluster.workers[0].send('block')")
    wait_until(lambda: metrics(primary)["loop_lag_seconds", "0"] > 1)
