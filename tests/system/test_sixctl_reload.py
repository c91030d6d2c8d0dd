"""Sharing a port and reloading, for each of the three kinds of app."""

import concurrent.futures
import contextlib
import os
import signal
import socket
import sys
import threading

import pytest
from clusters import LANGUAGES, ROOT, Client, is_running, wait_until, worker
from sixctl import NODE_SERVER, accepts, free_port

ACTIVATED = """
import http.server, os, signal, socket

assert (os.environ["LISTEN_PID"], os.environ["LISTEN_FDS"]) == (str(os.getpid()), "1")

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n%d %s" % (os.getpid(), body))

stops = []
signal.signal(signal.SIGINT, lambda *_: stops.append(1))
listener = socket.socket(fileno=3)
listener.settimeout(0.02)
while not stops:
    try:
        connection, address = listener.accept()
    except TimeoutError:
        continue
    with connection:
        Handler(connection, address, None)
"""

each_kind = pytest.mark.parametrize("kind", [*LANGUAGES, "node", "socket"])


def serve(ctl, kind, **settings):
    port = free_port()
    app = {"name": "app", "instances": 2, "min_uptime": "1m", "env": {"PORT": port}}
    if kind == "node":
        app["script"] = ctl.write("app.js", NODE_SERVER)
    elif kind == "socket":
        app |= {"script": ctl.write("app.py", ACTIVATED), "interpreter": sys.executable}
        app |= {"socket": port, "min_uptime": 100, "kill_timeout": "30s"}
    else:
        program, *arguments = worker(kind)
        app |= {"script": program, "args": arguments, "interpreter": "none"}
    ctl("start", ctl.ecosystem(app | settings))
    return port, app


def answerer(port):
    with contextlib.closing(Client(port)) as client:
        return client.post()


@contextlib.contextmanager
def traffic(port):
    """Four keep-alive clients that POST and never retry. Gives the ids of those who answer."""
    seen, done = set(), threading.Event()

    def post():
        with contextlib.closing(Client(port)) as client:
            while not done.wait(0.001):
                seen.add(client.post(body=b"some words"))

    with concurrent.futures.ThreadPoolExecutor() as pool:
        clients = [pool.submit(post) for _ in range(4)]
        try:
            yield seen
        finally:
            done.set()
        for client in clients:
            client.result()


@each_kind
def test_a_reload_under_load_loses_no_request(ctl, kind):
    port, _ = serve(ctl, kind)
    with traffic(port) as seen:
        for _ in range(2):
            old = ctl.pids()
            wait_until(lambda old=old: seen & set(old))
            ctl("reload", "app")
            wait_until(lambda old=old: not any(map(is_running, old)))
    new = set(ctl.pids())
    wait_until(lambda: not (new.discard(answerer(port)) or new))
    assert ctl.fields("restart_time") == [2, 2]
    ctl("stop", "app")
    assert not accepts(port)


def test_node_gets_a_socket_that_never_blocks_in_accept(ctl):
    script = """
        const server = require('net').createServer().listen(0, '127.0.0.1', () => {
          const info = require('fs').readFileSync(`/proc/self/fdinfo/${server._handle.fd}`);
          const flags = parseInt(/flags:\\s*(\\d+)/.exec(info)[1], 8);
          console.log(flags & require('fs').constants.O_NONBLOCK ? 'never waits' : 'blocks');
        });
    """
    ctl("start", ctl.write("app.js", script), "-i", 2)
    ctl.await_log("never waits", "app-out-1")


@pytest.mark.parametrize("kind", ["c", "node"])
@pytest.mark.parametrize(
    ("script", "limit", "message"),
    [("exit 3", "1m", "exited with code 3"), ("exec sleep 600", 100, "not ready within 100 ms")],
)
def test_the_old_workers_go_on_when_the_new_code_fails(ctl, kind, script, limit, message):
    port, app = serve(ctl, kind)
    before = ctl.pids()
    broken = {
        "script": ctl.write("broken.sh", script),
        "interpreter": "sh",
        "listen_timeout": limit,
    }
    assert message in ctl.refusal("reload", ctl.ecosystem(app | broken))
    assert ctl.pids() == before
    assert answerer(port) in before
    assert "broken" not in ctl.fields("pm_exec_path")[0]


@pytest.mark.parametrize("kind", ["c", "node"])
def test_connections_wait_while_the_last_worker_is_dead(ctl, kind):
    port, _ = serve(ctl, kind, instances=1, restart_delay=200)
    (pid,) = ctl.pids()
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: pid not in ctl.pids())
    assert answerer(port) != pid


@pytest.mark.parametrize("kind", ["c", "node"])
def test_an_idle_connection_neither_holds_up_a_reload_nor_is_cut(ctl, kind):
    port, _ = serve(ctl, kind, instances=1)
    ctl.write("app.js", NODE_SERVER + "server.keepAliveTimeout = 600000")
    ctl("restart", "app")
    with contextlib.closing(Client(port)) as client:
        old = client.post()
        ctl("reload", "app")
        client.post()
        assert client.post() != old
    wait_until(lambda: not is_running(old))


def test_a_node_app_stays_the_main_module_and_gets_its_signal(ctl):
    serve(ctl, "node", instances=1, merge_logs=True, kill_timeout="30s")
    ctl("reload", "app")
    ctl.await_log("closed well")
    assert ctl.log().count("main true 0") == 2


def test_a_node_app_learns_that_its_port_is_taken(ctl):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        serve(ctl, "node", instances=1, autorestart=False, env={"PORT": taken.getsockname()[1]})
    ctl.await_log("listen EADDRINUSE", "app-error-0")


def test_a_sixphase_app_reports_its_requests(ctl):
    port, _ = serve(ctl, "c", instances=1)
    for _ in range(3):
        answerer(port)
    wait_until(lambda: ctl.rows()[0]["sixctl"]["requests"] == 3)


def test_a_stop_cuts_a_reload_short(ctl):
    _, app = serve(ctl, "c", merge_logs=True)
    slow = {"script": ctl.write("slow.sh", "echo slow; exec sleep 600"), "interpreter": "sh"}
    with ctl.popen("reload", ctl.ecosystem(app | slow | {"merge_logs": True})) as reload:
        ctl.await_log("slow")
        ctl("stop", "app")
        assert "cut short" in reload.stderr.read()
    assert ctl.pids() == [0, 0]


def test_a_stop_does_not_wait_for_the_drain_of_a_reload(ctl):
    port, _ = serve(ctl, "node", instances=1, drain_timeout="10m", kill_timeout=100)
    (old,) = ctl.pids()
    with socket.create_connection(("127.0.0.1", port)) as slow:
        slow.sendall(b"POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\nhalf")
        answerer(port)
        with ctl.popen("reload", "app"):
            wait_until(lambda: ctl.pids() != [old])
            ctl("stop", "app")
    assert not is_running(old)


def test_a_stop_does_not_wait_for_the_start_that_ends_a_reload(ctl):
    script = "trap 'echo leaving; until [ -e go ]; do sleep 0.01; done; exit' INT; echo up; "
    app = {"name": "app", "script": ctl.write("app.sh", script + "while :; do sleep 0.01; done")}
    ctl("start", ctl.ecosystem(app | {"min_uptime": 0, "kill_timeout": "10m"}))
    ctl.await_log("up")
    never_ready = {"wait_ready": True, "listen_timeout": "10m", "kill_timeout": "10m"}
    with ctl.popen("reload", ctl.ecosystem(app | never_ready)) as reload:
        ctl.await_log("leaving")
        with ctl.popen("stop", "app") as stop:
            wait_until(lambda: "cut short" in (ctl.home / "sixctl.log").read_text())
            ctl.write("go", "")
            assert stop.wait() == 0
        assert "cut short" in reload.stderr.read()
    assert ctl.log().count("up") == 1


def test_a_node_app_may_try_a_port_and_close_it(ctl):
    script = """
    const net = require('net');
    const probe = net.createServer().listen(0, '127.0.0.1', () => {
      const { port } = probe.address();
      probe.close(() => net.createServer().listen(port, '127.0.0.1', () => console.log('again')));
    });
    """
    ctl("start", ctl.write("app.js", script), "-i", 1, "--merge-logs", "--no-autorestart")
    ctl.await_log("again")


def test_a_node_app_may_open_its_unix_socket_to_all(ctl):
    script = "require('net').createServer().listen({path: 's', writableAll: true}, console.log)"
    ctl("start", ctl.write("app.js", script), "-i", 1, "--merge-logs", umask=0o077)
    ctl.await_log("\n")
    assert (ctl.folder / "s").stat().st_mode & 0o777 == 0o722


ASKS_FOR_A_SUCCESSOR = """
import os, sixphase
from sixphase import cluster, http

server = http.create_server(lambda request, response: response.end()).listen(0)
if os.path.exists("asked"):
    print("second", os.getpid())
else:
    open("asked", "w").close()
    cluster.member().ready()
    cluster.member().withdraw(replace=True)
sixphase.run()
"""


def test_a_sixphase_worker_that_asks_for_a_successor_gets_one(ctl):
    ctl("start", ctl.write("app.py", ASKS_FOR_A_SUCCESSOR), "--interpreter", sys.executable)
    ctl.await_log("\n")
    wait_until(lambda: ctl.pids() == [int(ctl.log().split()[1])])
    assert ctl.fields("restart_time") == [1]


LATE_SUCCESSOR = """
import asyncio, os, sys, sixphase
from sixphase import cluster, http

async def main():
    member = cluster.member()
    if not os.path.exists("asked"):
        open("asked", "w").close()
        if sys.argv[1] == "listens":
            await http.create_server(lambda request, response: response.end()).listen(0)
        member.ready()
        member.withdraw(replace=True)
    print(os.getpid())
    stopping = asyncio.Event()
    member.on("stopping", lambda *_: stopping.set())
    await stopping.wait()

sixphase.run(main())
"""


@pytest.mark.parametrize("kind", ["listens", "computes"])
def test_a_worker_outlives_a_late_successor_that_it_asked_for(ctl, kind):
    app = {"script": ctl.write("app.py", LATE_SUCCESSOR), "interpreter": sys.executable}
    ctl("start", ctl.ecosystem(app | {"args": kind, "listen_timeout": "1s", "min_uptime": 500}))
    ctl.await_log("\n", times=3)
    first = int(ctl.log().split()[0])
    assert ctl.pids() == [first]
    assert ctl.fields("restart_time") == [0]


BLOCKS = """
import asyncio, time, sixphase
from sixphase import cluster

async def main():
    cluster.member().ready()
    await asyncio.sleep(0.1)
    time.sleep(600)

sixphase.run(main())
"""


def test_hang_timeout_limits_a_loop_that_stands_still(ctl):
    flags = "--interpreter", sys.executable, "--no-autorestart", "--hang-timeout", 200
    ctl("start", ctl.write("app.py", BLOCKS), *flags)
    wait_until(lambda: ctl.fields("status") == ["stopped"])
    assert ctl.fields("exit_code") == [128 + signal.SIGABRT]


def test_the_sixphase_command_is_a_worker(ctl):
    port = free_port()
    examples = ROOT / "bindings/python/examples"
    arguments = ["app:app", "--app-dir", examples, "--port", port]
    ctl("start", f"{sys.prefix}/bin/sixphase", "-i", 2, "--min-uptime=1m", "--", *arguments)
    ctl("reload", "sixphase")
    with contextlib.closing(Client(port)) as client:
        client.request("GET", "/")
        assert client.getresponse().status == 200
    assert ctl.fields("restart_time") == [1, 1]


@pytest.mark.parametrize("kind", ["c", "node"])
def test_workers_leave_when_their_primary_is_killed(ctl, kind):
    port, _ = serve(ctl, kind)
    rows = ctl.rows()
    os.kill(ctl.daemon(), signal.SIGKILL)
    os.kill(rows[0]["sixctl"]["primary"], signal.SIGKILL)
    wait_until(lambda: not any(is_running(row["pid"]) for row in rows))
    assert not accepts(port)
    wait_until(lambda: all(row["sixctl"]["ready"] for row in ctl.rows()))
    assert answerer(port) in ctl.pids()


def test_idle_connections_do_not_hold_up_the_stop_of_several_instances(ctl):
    port, _ = serve(ctl, "c", drain_timeout="1h")
    with contextlib.closing(Client(port)) as first, contextlib.closing(Client(port)) as second:
        assert {first.post(), second.post()} == set(ctl.pids())
        ctl("stop", "app")
        assert first.sock.recv(1) == second.sock.recv(1) == b""
