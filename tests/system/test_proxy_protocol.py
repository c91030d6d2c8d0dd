"""The PROXY protocol, under the `sixphase` command."""

import contextlib
import http.client
import signal
import socket
import ssl
import struct
import subprocess
import time

import pytest
from command import Command, until

APP = """
import asyncio


async def app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": ("%s %d" % scope["client"]).encode()})
    if scope["path"] == "/background":
        await asyncio.sleep(0.5)
        print("background work is done", flush=True)
"""
REQUEST = b"GET / HTTP/1.1\r\nHost: h\r\n\r\n"
LINE = b"PROXY TCP4 192.0.2.1 192.0.2.2 5000 80\r\n"


def binary(command, family, rest):
    return b"\r\n\r\n\0\r\nQUIT\n" + struct.pack("!BBH", command, family, len(rest)) + rest


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    (folder / "who.py").write_text(APP)
    return lambda *flags: Command(
        "who:app", "--app-dir", folder, "--port", 0, "--lifespan", "off", *flags
    )


@pytest.fixture(scope="module")
def command(serve):
    with serve("--proxy-protocol") as running:
        yield running


def connect(command):
    made = socket.create_connection(("127.0.0.1", int(command.url.rpartition(":")[2])), 60)
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return made


def ask(connection, before=b""):
    connection.sendall(before + REQUEST)
    with contextlib.closing(http.client.HTTPResponse(connection)) as response:
        response.begin()
        return response.read().decode()


@pytest.mark.parametrize(
    ("header", "client"),
    [
        (LINE, "192.0.2.1 5000"),
        (b"PROXY TCP6 2001:db8::1 ::1 1 2\r\n", "2001:db8::1 1"),
        (b"PROXY UNKNOWN\r\n", "127.0.0.1 "),
        (
            binary(0x21, 0x11, bytes([192, 0, 2, 1, 0, 0, 0, 0, 1, 0, 0, 80]) + b"\4\0\1x"),
            "192.0.2.1 256",
        ),
        (binary(0x21, 0x21, bytes(15) + b"\2" + bytes(16) + b"\0\7\0\1"), "::2 7"),
        (binary(0x20, 0, b""), "127.0.0.1 "),
    ],
)
def test_the_header_names_the_client_however_it_is_split(command, header, client):
    for split in range(len(header) + 1):
        with connect(command) as connection:
            connection.sendall(header[:split])
            # An answer to another connection shows that the server has had its turn to read.
            with connect(command) as other:
                ask(other, LINE)
            assert ask(connection, header[split:]).startswith(client)
            assert ask(connection).startswith(client)


@pytest.mark.parametrize(
    "header",
    [
        b"",
        b"PROXY TCP4 ::1 ::1 1 2\r\n",
        b"PROXY TCP4 192.0.2.1 192.0.2.2 65536 80\r\n",
        b"PROXY TCP4 192.0.2.1 192.0.2.2 1 2 3\r\n",
        b"PROXY TCP4 192.0.2.1\r\n",
        b"PROXY " + b"x" * 200,
        binary(0x22, 0x11, bytes(12)),
        binary(0x21, 0x21, bytes(12)),
        binary(0x21, 0x11, bytes(5000)),
    ],
    ids=range(9),
)
def test_a_missing_or_bad_header_closes_the_connection(command, header):
    with connect(command) as connection, pytest.raises(ConnectionError):
        ask(connection, header)


@pytest.mark.parametrize("flags", [[], ["--proxy-protocol", "--proxy-allow-from", "192.0.2.0/24"]])
def test_nobody_else_can_name_a_client(serve, flags):
    with serve(*flags) as running, connect(running) as connection:
        assert ask(connection).startswith("127.0.0.1 ")
        with connect(running) as other:
            assert ask(other, LINE) == "Bad Request"


def test_curl_sends_it(command):
    command = ["curl", "-fsS", "--haproxy-protocol", command.url]
    assert subprocess.check_output(command).startswith(b"127.0.0.1 ")


def test_it_comes_before_tls_and_outlasts_a_reload(serve, tmp_path):
    pem = tmp_path / "both.pem"
    make = "openssl req -x509 -noenc -newkey ed25519 -subj /CN=localhost"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.create_default_context(cafile=pem)
    for secure in ([], ["--ssl-certfile", pem, "--ssl-keyfile", pem]):
        with (
            serve("--proxy-protocol", "--workers", 1, *secure) as running,
            connect(running) as plain,
        ):
            plain.sendall(LINE)
            with (
                context.wrap_socket(plain, server_hostname="localhost")
                if secure
                else plain as connection
            ):
                assert ask(connection) == "192.0.2.1 5000"
                running.process.send_signal(signal.SIGHUP)
                running.expect("(?i)reloaded")
                assert ask(connection) == "192.0.2.1 5000"


@pytest.mark.slow
def test_late_request_to_a_withdrawn_worker_keeps_its_background_work(serve):
    flags = ["--proxy-protocol", "--workers", 1, "--timeout-graceful-shutdown", 2]
    with serve(*flags) as server, connect(server) as idle:
        ask(idle, LINE)
        server.process.send_signal(signal.SIGHUP)
        server.expect("reloaded")
        past_the_grace = time.monotonic() + 2.5
        until(lambda: time.monotonic() > past_the_grace)
        idle.sendall(REQUEST.replace(b"/", b"/background", 1))
        idle.makefile("rb").read()
        idle.close()
        server.expect("background work is done")
