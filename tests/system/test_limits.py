"""Going past a limit gets a refusal, within caps on the process's memory and CPU time."""

import contextlib
import json
import select
import socket
import subprocess
import sys
import zlib

import pytest
import traffic
from clusters import PROGRAMS, descriptors, wait_until
from sixctl import SLEEPER
from traffic import GET, HELLO, KIB, MIB, PREFACE, SETTINGS, UPGRADE, frame, response_on
from workers.limits import CASES


def capped(memory):
    return ["prlimit", f"--data={memory}", "--cpu=30"]


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_library_refuses(tmp_path, name):
    command = [*capped(CASES[name][1]), sys.executable, PROGRAMS / "limits.py", name]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr


@contextlib.contextmanager
def capped_server(memory):
    with traffic.language_server("c", capped(memory)) as server:
        yield server
        assert server.ask() == (200, HELLO)


@pytest.fixture(scope="module")
def server():
    """With the default settings."""
    with capped_server(64 * MIB) as target:
        yield target


def flood(peer, start, part, most=64 * MIB):
    """Sends `start`, and then `part` again and again, until there is something to read."""
    peer.sendall(start)
    part *= max(1, 16 * KIB // len(part))
    for _ in range(most // len(part)):
        if select.select([peer], [], [], 0)[0]:
            return
        peer.sendall(part)


POST = b"POST /echo HTTP/1.1\r\nHost: t\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"
ENDLESS = {
    "target": (b"GET /", b"a", 414),
    "blank lines": (b"", b"\r\n", 400),
    "name": (POST, b"a", 431),
    "value": (POST + b"a: ", b"a", 431),
    "spaces": (POST + b"a:", b" ", 431),
    "fields": (POST, b"a:\r\n", 431),
    "declared body": (POST + b"Content-Length: 99999999999\r\n\r\n", b"a", 413),
    "chunks": (CHUNKED, b"400\r\n" + bytes(KIB) + b"\r\n", 413),
    "chunk size": (CHUNKED, b"0", 413),
    "chunk extension": (CHUNKED + b"1;", b"a", 413),
    "spaces in a trailer": (CHUNKED + b"0\r\na:", b" ", 431),
    "trailer": (CHUNKED + b"0\r\n", b"a:\r\n", 431),
}


@pytest.mark.parametrize("what", ENDLESS)
def test_an_endless_request_is_refused(server, what):
    start, part, status = ENDLESS[what]
    with server.connect() as peer:
        flood(peer, start, part)
        assert response_on(peer)[::2] == (status, False)


UNREAD = {
    "pipelined requests": (b"", GET),
    "echoed body": (b"POST /pipe HTTP/1.1\r\nHost: t\r\nContent-Length: 9999999999\r\n\r\n", b"a"),
    "websocket pings": (UPGRADE, b"\x89\xfd" + bytes(4 + 125)),
    "http/2 pings": (PREFACE + frame(SETTINGS, 0, 0), frame(traffic.PING, 0, 0, bytes(8))),
    "http/2 settings": (PREFACE, frame(SETTINGS, 0, 0)),
}


@pytest.mark.slow
@pytest.mark.parametrize("what", UNREAD)
def test_answers_that_nobody_reads_do_not_pile_up(server, what):
    start, part = UNREAD[what]
    before = traffic.memory(server.pid)
    with server.connect() as peer:
        peer.sendall(start)
        peer.settimeout(1)
        with contextlib.suppress(TimeoutError, ConnectionError):
            for _ in range(KIB):
                peer.sendall(part * (64 * KIB // len(part)))
        assert traffic.memory(server.pid) - before < 4 * MIB
        assert server.ask() == (200, HELLO)


def message(first, payload):
    return bytes([first, 0xFF]) + len(payload).to_bytes(8, "big") + bytes(4) + payload


def bomb():
    """A megabyte that inflates to a gigabyte."""
    packer = zlib.compressobj(wbits=-15)
    block = packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    return message(0xC2, (block * KIB)[:-4])


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"\x82\xff" + (1 << 62).to_bytes(8, "big") + bytes(4),
        lambda: message(2, bytes(MIB)) + message(0, bytes(MIB)) * 16,
        bomb,
    ],
    ids=["declared", "in fragments", "compressed"],
)
def test_a_websocket_message_past_its_limit_gets_1009(server, make):
    with server.connect() as peer:
        peer.sendall(UPGRADE[:-2] + b"Sec-WebSocket-Extensions: permessage-deflate\r\n\r\n")
        traffic.read_until(peer, b"\r\n\r\n")
        peer.sendall(make())
        close = peer.recv(KIB)
        assert (close[0], int.from_bytes(close[2:4], "big")) == (0x88, 1009)


def test_http2_streams_past_the_limit_are_refused(server):
    with server.connect() as peer, contextlib.closing(traffic.frames_on(peer)) as frames:
        # With no window, no response can finish.
        no_window = frame(SETTINGS, 0, 0, b"\0\4\0\0\0\0")
        requests = (traffic.get_frame(stream, b"/endless") for stream in range(1, 400, 2))
        peer.sendall(PREFACE + no_window + b"".join(requests))
        refusal = next(each for each in frames if each[0] == traffic.RESET)
        assert refusal[2:] == (2 * 128 + 1, (7).to_bytes(4, "big"))


@pytest.mark.slow
def test_bodies_past_the_loops_limit_get_503():
    with capped_server(384 * MIB) as server, contextlib.ExitStack() as stack:
        peers = [stack.enter_context(server.connect()) for _ in range(32)]
        for peer in peers:
            flood(peer, POST + b"Content-Length: %d\r\n\r\n" % (16 * MIB), b"a", 15 * MIB)
        wait_until(lambda: len(select.select(peers, [], [], 0)[0]) >= 15)
        refused = select.select(peers, [], [], 0)[0]
        assert {response_on(peer)[0] for peer in refused} == {503} and len(refused) <= 16


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.json", lambda: " " * (16 * MIB + 1), "too large"),
        ("a.json", lambda: "[" * MIB, "deep"),
        ("a.yaml", lambda: "[" * MIB, "32 levels"),
        ("a.yaml", lambda: "[" + "a," * 4 * MIB + "]", "200,000 values"),
        (
            "a.yaml",
            lambda: (
                "x-0: &0 [a]\n"
                + "".join(f"x-{n + 1}: &{n + 1} [{f'*{n}, ' * 9}]\n" for n in range(20))
            ),
            "200,000 values",
        ),
        ("a.json", lambda: json.dumps([{"script": "true"}] * 1025), "1,024"),
        ("a.json", lambda: json.dumps({"script": "true", "instances": 513}), "512"),
        ("a.json", lambda: json.dumps({"script": "true", "name": "n" * 129}), "128"),
        ("a.json", lambda: json.dumps({"script": "true", "log_retain": 1001}), "1000"),
    ],
)
def test_sixctl_refuses_a_file(ctl, name, text, reason):
    assert reason in ctl.refusal("start", ctl.write(name, text()), wrapper=capped(128 * MIB))
    assert not ctl.rows()


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_sixctl_refuses_an_app_past_its_limit(ctl):
    script = ctl.write("app.sh", SLEEPER)
    for first in range(0, 1024, 128):
        names = range(first, first + 128)
        apps = [{"script": script, "name": f"a{name}", "min_uptime": 0} for name in names]
        ctl("start", ctl.ecosystem(*apps))
    assert "1,024 apps already" in ctl.refusal("start", script)
    assert ctl.fields("status") == ["online"] * 1024


def test_the_monitor_leaves_further_connections_waiting(launch):
    primary = launch(monitor=0).started()
    address = "127.0.0.1", primary.wait_for("monitor")[0][1]
    before = descriptors(primary.pid)
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(socket.create_connection(address))
        wait_until(lambda: descriptors(primary.pid) >= before + 64)
        # The primary turns for this, and would accept more if it were going to.
        primary.call("None")
        assert descriptors(primary.pid) <= before + 64
    assert primary.scrape("/metrics")[0] == 200


def test_sixctl_writes_an_endless_line_in_parts(ctl):
    script = ctl.write("app.sh", f"head -c {128 * MIB} /dev/zero; echo; echo end; exec sleep 600")
    ctl("start", script, "--log-retain", 1, "--min-uptime", 0, wrapper=capped(32 * MIB))
    ctl.await_log("end\n")
    assert ctl.fields("restart_time") == [0]
    assert sum(log.stat().st_size for log in ctl.home.glob("logs/*")) <= 20 * MIB
