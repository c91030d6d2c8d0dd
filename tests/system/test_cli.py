"""The `sixphase` command: its flags, its messages, and how it stops and reloads."""

import os
import re
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from command import Command, until

import sixphase
from sixphase.cli.options import parse

APP = """
import asyncio, json, logging.config, os, time

logging.config.dictConfig({"version": 1})
VERSION = 1

def say(text):
    os.write(1, f"{text}\\n".encode())

async def gate():
    while not os.path.exists("open"):
        await asyncio.sleep(0.005)

async def app(scope, receive, send):
    if scope["type"] == "lifespan":
        for _ in range(2):
            event = (await receive())["type"]
            say(event)
            scope["state"]["started"] = True
            if os.environ.get("HANG") == event:
                await gate()
            outcome = "failed" if os.environ.get("FAIL") == event else "complete"
            await send({"type": f"{event}.{outcome}", "message": "no database"})
        return
    if scope["path"] == "/fail":
        raise KeyError("boom")
    while scope["path"] == "/block" and not os.path.exists("open"):
        time.sleep(0.005)
    if scope["path"] == "/slow":
        say("slow began")
        try:
            await gate()
        finally:
            say("slow ended")
    facts = {key: scope[key] for key in ("path", "root_path", "state", "server")}
    body = json.dumps({**facts, "pid": os.getpid(), "version": VERSION}).encode()
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": body})
    if scope["path"] == "/thread":
        await asyncio.to_thread(lambda: (say("thread began"), time.sleep(1000)))
    if scope["path"] == "/background":
        await gate()
        await asyncio.sleep(0.1)
        say("background ended")

class holder:
    def make():
        return app

def wsgi(environ, start_response): ...

def legacy(scope):
    return lambda receive, send: app(scope, receive, send)
"""

both_ways = pytest.mark.parametrize("mode", [[], ["--workers", 2]], ids=["alone", "cluster"])


@pytest.fixture
def start(tmp_path):
    (tmp_path / "main.py").write_text(APP)

    def start(*flags, app="main:app", **options):
        return Command(app, "--port", 0, *flags, **{"cwd": tmp_path, **options})

    return start


def rewrite(folder, text):
    (folder / "new").write_text(text)
    (folder / "new").replace(folder / "main.py")


def is_refused(url):
    try:
        socket.create_connection(("127.0.0.1", httpx.URL(url).port)).close()
    except ConnectionError:
        return True
    return False


@both_ways
def test_serves_logs_and_survives_a_failing_request(start, mode):
    with start(*mode) as server:
        assert server.get("/fail").status_code == 500
        assert server.get("/a?b").json()["state"] == {"started": True}
        assert server.stop() == 0
        assert re.search(r'(?m)^INFO: +127.0.0.1:\d+ - "GET /a\?b HTTP/1.1" 200', server.output)
        assert server.output.count("Traceback") == server.output.count("Running on") == 1
        assert server.output.count("lifespan.shutdown") == (2 if mode else 1)


@pytest.mark.parametrize("flags", [[], ["--interface", "asgi2"]])
def test_an_asgi_2_application_is_served_with_its_lifespan(start, flags):
    with start(*flags, app="main:legacy") as server:
        assert server.get("/a").json()["state"] == {"started": True}
        assert server.stop() == 0


def test_application_flags_through_python_m(start, tmp_path):
    flags = ["--factory", "--app-dir", tmp_path, "--root-path", "/api", "--lifespan", "off"]
    flags += ["--no-access-log", "--host", "0.0.0.0", "--backlog", 16]
    program = [sys.executable, "-m", "sixphase"]
    (tmp_path / "else").mkdir()
    with start(*flags, app="main:holder.make", program=program, cwd=tmp_path / "else") as server:
        url = server.url.replace("0.0.0.0", "127.0.0.1")
        facts = server.client.get(f"{url}/a").json()
        assert (facts["path"], facts["root_path"], facts["state"]) == ("/api/a", "/api", {})
        assert facts["server"] == ["127.0.0.1", httpx.URL(url).port]
        assert server.stop() == 0
        assert "GET" not in server.output


@both_ways
def test_unix_socket_and_a_quiet_log_level(start, tmp_path, mode):
    path = tmp_path / "s"
    with start("--uds", path, "--log-level", "warning", *mode) as server:
        until(path.exists)
        transport = httpx.HTTPTransport(uds=str(path), verify=False, retries=5)
        with httpx.Client(transport=transport, timeout=60) as client:
            assert client.get("http://t/").json()["server"] == [str(path), None]
        assert server.stop() == 0
        assert "INFO" not in server.output
    assert not path.exists()


@both_ways
@pytest.mark.parametrize(("flags", "bits"), [([], 0o666), (["--uds-permissions", "660"], 0o660)])
def test_unix_socket_admits_a_proxy_of_another_user(start, tmp_path, mode, flags, bits):
    with start("--uds", tmp_path / "s", *flags, *mode, umask=0o022) as server:
        server.expect("Running on")
        assert (tmp_path / "s").stat().st_mode & 0o777 == bits


@both_ways
def test_inherited_socket_and_keep_alive_timeout(start, mode):
    with socket.create_server(("127.0.0.1", 0)) as bound:
        flags = ["--fd", bound.fileno(), "--timeout-keep-alive", 0.05, *mode]
        with (
            start(*flags, pass_fds=[bound.fileno()]) as server,
            socket.create_connection(bound.getsockname(), 30) as client,
        ):
            assert server.url.endswith(f":{bound.getsockname()[1]}")
            client.sendall(b"GET / HTTP/1.1\r\nHost: t\r\n\r\n")
            assert b"200 OK" in client.makefile("rb").read()


@both_ways
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stop_finishes_requests_and_background_work_before_lifespan(start, tmp_path, mode, number):
    with start(*mode) as server, ThreadPoolExecutor() as threads:
        server.get("/background")
        slow = threads.submit(server.get, "/slow")
        server.expect("slow began")
        os.killpg(server.process.pid, number)
        until(lambda: is_refused(server.url))
        (tmp_path / "open").touch()
        assert slow.result().status_code == 200
        assert server.wait() == 0
        for work in ("slow", "background"):
            assert re.search(rf"(?s){work} ended.*lifespan.shutdown", server.output)
        assert "Traceback" not in server.output


@both_ways
def test_requests_past_the_deadline_are_cancelled_before_lifespan(start, mode):
    flags = ["--timeout-graceful-shutdown", 0.1, *mode]
    with start(*flags) as server, ThreadPoolExecutor() as threads:
        slow = threads.submit(server.get, "/slow")
        server.expect("slow began")
        server.process.terminate()
        assert isinstance(slow.exception(), httpx.TransportError)
        assert server.wait() == 0
        assert re.search(r"(?s)Cancelling 1 .*slow ended.*lifespan.shutdown", server.output)
        assert "Traceback" not in server.output


def test_thread_that_never_ends_does_not_outlast_the_deadline(start):
    with start("--timeout-graceful-shutdown", 0) as server:
        server.get("/thread")
        server.expect("thread began")
        assert server.stop() == 1
        assert re.search(r"(?s)lifespan.shutdown.*Exiting without waiting", server.output)


def test_repeated_ctrl_c_stops_even_a_blocked_loop(start):
    with start("--watchdog", 0.05) as server, ThreadPoolExecutor() as threads:
        threads.submit(server.get, "/block")
        server.expect("serving GET /block")
        until(lambda: server.process.send_signal(signal.SIGINT) or "at once" in server.output)
        assert server.wait() != 0
        assert "lifespan.shutdown" not in server.output


@both_ways
def test_stop_during_start_up(start, mode):
    with start(*mode, env={"HANG": "lifespan.startup"}) as server:
        server.expect("lifespan.startup")
        assert server.stop() == 0
        assert "Traceback" not in server.output


@pytest.mark.parametrize(
    ("app", "flags", "message"),
    [
        ("missing:app", [], "cannot import 'missing': no such module"),
        ("missing.main:app", ["--workers", 2], "cannot import 'missing.main': no such module"),
        ("main:ap", ["--workers", 2], "'main' has no attribute 'ap' (did you mean 'app'?)"),
        ("main:VERSION", [], "not an ASGI or WSGI application: int is not callable"),
        ("main:holder.make", [], "pass --factory"),
        ("main:wsgi", ["--interface", "asgi"], "as a WSGI application does"),
        ("main:app", ["--interface", "wsgi"], "does not take (environ, start_response)"),
        ("main:app", ["--interface", "asgi2"], "does not take (scope)"),
        ("main:app", ["--factory"], "'main:app' is no factory"),
        ("main:app", ["--uds", "no/folder", "--lifespan", "off"], "cannot listen on no/folder"),
        ("main:app", ["--fd", 99, "--lifespan", "off"], "bad file descriptor"),
    ],
)
def test_wrong_name_gives_one_line(start, app, flags, message):
    with start(*flags, app=app) as server:
        assert server.wait() == 1
        (line,) = server.output.splitlines()
        assert message in line


@both_ways
def test_port_in_use_gives_one_message_and_shuts_the_application_down(start, mode):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with start("--port", port, *mode) as server:
            assert server.wait() == 1
            error = f"ERROR:    cannot listen on 127.0.0.1:{port}: address in use"
            assert server.output.splitlines() == ["lifespan.startup", "lifespan.shutdown", error]


@both_ways
def test_failed_lifespan_gives_one_message(start, mode):
    with start(*mode, env={"FAIL": "lifespan.startup"}) as server:
        assert server.wait() == 1
        error = "ERROR:    the application's startup failed: no database"
        assert server.output.splitlines() == ["lifespan.startup", error]
    with start(*mode, env={"FAIL": "lifespan.shutdown"}) as server:
        server.get()
        assert server.stop() == 1
        assert "shutdown failed: no database" in server.output


@both_ways
def test_import_error_inside_the_application_shows_its_traceback_once(start, tmp_path, mode):
    rewrite(tmp_path, "import missing_dependency\n")
    with start(*mode) as server:
        assert server.wait() == 1
        assert server.output.count("Traceback") == server.output.count("ERROR") == 1
        assert re.findall(r'File ".*/(.*)"', server.output) == ["main.py"]
        assert "No module named 'missing_dependency'" in server.output


def test_watchdog_names_the_request_and_the_line(start, tmp_path):
    with start("--watchdog", 0.2) as server, ThreadPoolExecutor() as threads:
        blocked = threads.submit(server.get, "/block?secret")
        try:
            server.expect(r"(?s)WARNING: .*blocked .* serving GET /block\n.*main.py.* in app")
        finally:
            (tmp_path / "open").touch()
        assert blocked.result().status_code == 200


def test_sighup_reloads_without_losing_a_request_and_survives_broken_code(start, tmp_path):
    with start(env={"WEB_CONCURRENCY": "2"}) as server:
        url = server.url
        rewrite(tmp_path, "broken(")
        server.process.send_signal(signal.SIGHUP)
        server.expect(r"(?s)SyntaxError.*reload")
        assert server.client.post(url).json()["version"] == 1
        rewrite(tmp_path, APP.replace("VERSION = 1", "VERSION = 22"))
        server.process.send_signal(signal.SIGHUP)
        while server.client.post(url).json()["version"] != 22:
            pass
        assert server.stop() == 0


def test_sighup_leaves_a_lone_process_serving(start):
    with start(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as server:
        server.get()
        server.process.send_signal(signal.SIGHUP)
        server.expect("start with --workers")
        assert server.get().status_code == 200


def test_worker_is_replaced_at_its_request_limit_and_on_sigterm(start):
    with start("--limit-max-requests", 5, "--monitor", 0) as server:
        first = server.get().json()["pid"]
        until(lambda: server.client.post(server.url).json()["pid"] != first)
        monitor = server.expect(r"metrics on (\S+)")[1]
        assert server.client.get(f"{monitor}/ready").status_code == 200
    with start("--workers", 1) as server:
        first = server.get().json()["pid"]
        os.kill(first, signal.SIGTERM)
        until(lambda: server.client.post(server.url).json()["pid"] != first)


def test_reload_follows_the_sources_from_a_broken_start(start, tmp_path):
    rewrite(tmp_path, "broken(")
    with start("--reload", "--reload-include", "*.txt", "--reload-exclude", "skipped") as server:
        server.expect("Waiting for a change")
        rewrite(tmp_path, APP)
        assert server.get().json()["version"] == 1
        for name in ("skipped/a.py", ".hidden/a.py", "data/a.json"):
            (tmp_path / name).parent.mkdir()
            (tmp_path / name).touch()
        rewrite(tmp_path, APP.replace("VERSION = 1", "VERSION = 2"))
        until(lambda: server.get().json()["version"] == 2)
        (tmp_path / "data/b.txt").touch()
        server.expect("b.txt' has changed")
        assert re.findall(r"([^/]+)' has changed", server.output) == ["main.py", "b.txt"]
        assert server.stop() == 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--version", 0, f"sixphase {sixphase.__version__}"),
        ("--help", 0, "--limit-max-requests"),
        ("", 2, "required: MODULE:ATTRIBUTE"),
        ("main.py", 2, "expected MODULE:ATTRIBUTE, such as main:app"),
        ("a:b --port 70000", 2, "--port: expected a number from 0 to 65535"),
        ("a:b --workers 0", 2, "from 1 to 1024"),
        ("a:b --watchdog nan", 2, "expected seconds"),
        ("a:b --limit-max-memory 1.5X", 2, "a size such as 500M"),
        ("a:b --root-path api", 2, "starts with a slash"),
        ("a:b --app-dir no/folder", 2, "there is no folder"),
        ("a:b --uds s --fd 3", 2, "not allowed with"),
        ("a:b --reload-dir .", 2, "need --reload"),
    ],
)
def test_usage(arguments, status, message, capsys):
    with pytest.raises(SystemExit) as exit:
        parse(arguments.split())
    assert exit.value.code == status
    assert message in "".join(capsys.readouterr())


def test_cluster_flags_become_its_settings(monkeypatch):
    monkeypatch.delenv("WEB_CONCURRENCY", raising=False)
    assert not parse(["a:b"]).needs_cluster
    options = parse(["a:b", "--limit-max-memory", "2g", "--policy", "shared", "--drain-delay", "5"])
    assert options.cluster_settings == {
        "max_memory_bytes": 2 << 30,
        "policy": "shared",
        "drain_delay": 5,
    }
    assert options.needs_cluster


def test_reload_follows_a_link_to_the_next_release(tmp_path):
    for release in ("old", "new"):
        (tmp_path / release).mkdir()
        (tmp_path / release / "shop.py").write_text(
            f"def app(_, start):\n    start('200 OK', [])\n    return [b'{release}']\n"
        )
    current = tmp_path / "current"
    current.symlink_to("old")
    flags = ["--port", 0, "--workers", 1]
    with Command("shop:app", *flags, cwd=current, env={"PWD": str(current)}) as server:
        assert server.get().text == "old"
        current.unlink()
        current.symlink_to("new")
        server.process.send_signal(signal.SIGHUP)
        server.expect("reloaded")
        assert server.get().text == "new"
