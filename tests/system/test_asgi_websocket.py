"""WebSockets under the `sixphase` command."""

import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from command import Command
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

EXAMPLES = Path(__file__).parents[2] / "bindings" / "python" / "examples"

APP = """
import asyncio
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocketDisconnect

async def talk(socket):
    how = socket.path_params["how"]
    if how == "refuse":
        return await socket.close()
    if how == "deny":
        return await socket.send_denial_response(PlainTextResponse("no entry", 401))
    if how == "early":
        raise ValueError("before the accept")
    await socket.accept(headers=[(b"x-greeting", b"hello")])
    if how == "late":
        raise ValueError("after the accept")
    if how == "scope":
        names = "type scheme path subprotocols".split()
        return await socket.send_json([socket.scope[name] for name in names])
    if how == "flood":
        try:
            while True:
                await socket.send_bytes(bytes(60000))
        except WebSocketDisconnect:
            return print("flood over", flush=True)
    print("told", await socket.receive(), flush=True)

async def plain(request):
    return PlainTextResponse("plain", 418)

app = Starlette(routes=[WebSocketRoute("/{how}", talk), Route("/{how}", plain)])
"""


def open_socket(command, path, **options):
    return connect(command.url.replace("http", "ws") + path, proxy=None, **options)


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    (folder / "talk.py").write_text(APP)
    return lambda *flags: Command("talk:app", "--app-dir", folder, "--port", 0, *flags)


@pytest.fixture(scope="module")
def command(serve):
    with serve() as running:
        yield running


def test_the_scope_and_the_handshakes_fields(command):
    with open_socket(command, "/scope", subprotocols=["a", "b"]) as socket:
        assert socket.response.headers["x-greeting"] == "hello"
        assert list(socket) == ['["websocket","ws","/scope",["a","b"]]']
        assert socket.close_code == 1000


@pytest.mark.parametrize(
    ("how", "status", "body"),
    [("refuse", 403, b""), ("deny", 401, b"no entry"), ("early", 500, b"Internal Server Error")],
)
def test_a_handshake_can_be_denied(command, how, status, body):
    with pytest.raises(InvalidStatus) as denial:
        open_socket(command, f"/{how}")
    assert (denial.value.response.status_code, denial.value.response.body) == (status, body)


def test_a_failure_closes_with_1011_and_is_logged_once(command):
    with (
        open_socket(command, "/late") as socket,
        pytest.raises(ConnectionClosed, match="received 1011"),
    ):
        socket.recv()
    command.expect("ValueError: after the accept")
    assert command.output.count("ValueError: after the accept") == 1


def test_a_sender_learns_that_its_client_has_gone(serve):
    with serve() as running:
        with open_socket(running, "/flood", close_timeout=0.1, compression=None) as socket:
            socket.recv()
        running.expect("flood over")
        assert running.stop() == 0
        assert "Traceback" not in running.output


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_stop_or_a_reload_tells_both_sides(serve, number):
    with serve("--workers", 1) as running, open_socket(running, "/wait") as socket:
        running.process.send_signal(number)
        assert (list(socket), socket.close_code) == ([], 1001)
        running.expect("told .*'code': 1001")


def test_the_flags(serve):
    flags = "--ws-max-size 4 --ws-per-message-deflate false --ws-ping-interval 5 --ws-max-queue 1"
    with (
        serve(*flags.split(), "--ws", "websockets") as running,
        open_socket(running, "/wait") as socket,
    ):
        assert not socket.protocol.extensions
        socket.send("12345")
        running.expect("told .*'code': 1009")
    with serve("--ws", "none") as running, pytest.raises(InvalidStatus, match="418"):
        open_socket(running, "/wait")


@pytest.fixture(scope="module")
def chat():
    with Command("chat:app", "--app-dir", EXAMPLES, "--port", 0, "--workers", 2) as running:
        yield running


def test_the_chat_example_reaches_every_worker(chat):
    with open_socket(chat, "/room") as first, open_socket(chat, "/room") as second:
        second.send("one")
        lines = {second.recv()}
        first.send("two")
        lines.add(second.recv())
        assert {line[-3:] for line in lines} == {"one", "two"}
        assert {line[:8] for line in lines} == {"worker 1", "worker 2"}


@pytest.mark.slow
def test_the_chat_example_in_a_browser(chat):
    subprocess.run([EXAMPLES.parents[2] / "tools" / "setup.sh", "chromium"], check=True)
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "playwright"], check=True)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.goto(chat.url)
        page.get_by_label("Message").fill("<b>hello</b>")
        page.keyboard.press("Enter")
        assert re.fullmatch(r"worker \d: <b>hello</b>", page.get_by_role("listitem").inner_text())
