"""The conformance servers, clients of each protocol for their routes, and gauges for a process."""

import contextlib
import http.client
import os
import re
import socket
import ssl
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import trustme
from clusters import PATIENCE, ROOT, free_port, refuses, wait_until
from command import Command
from websockets.client import ClientProtocol
from websockets.extensions.permessage_deflate import ClientPerMessageDeflateFactory
from websockets.uri import parse_uri

sys.path.append(str(ROOT / "tests/conformance"))
from languages import PROGRAMS, SERVERS, WEBSOCKET_SERVERS, chosen

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
HELLO = b"Hello, World!"
GET = b"GET /hello HTTP/1.1\r\nHost: t\r\n\r\n"
UPGRADE = (
    b"GET /ws HTTP/1.1\r\nHost: t\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)
LANGUAGES = [each.id for each in chosen(SERVERS)]

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, RESET, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
END_STREAM = ACK = 1
END_HEADERS = 4


def memory(pid, field="RssAnon"):
    """In bytes. Mapped files are left out, since the kernel drops and loads them as it likes."""
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * KIB


def children(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(word) for file in files for word in file.read_text().split()]


class Target:
    """A running server: its process, its port, and for TLS the authority to trust."""

    def __init__(self, process, port, authority=None, websockets=True):
        self.process, self.port, self.websockets = process, port, websockets
        self.pid = process and process.pid
        self._contexts = {}
        for protocol in ("http/1.1", "h2") if authority else ():
            context = self._contexts[protocol] = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            authority.configure_trust(context)
            context.set_alpn_protocols([protocol])

    def connect(self, protocol="http/1.1"):
        plain = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not self._contexts:
            return plain
        return self._contexts[protocol].wrap_socket(plain, server_hostname="127.0.0.1")

    def ask(self, path="/hello", body=None):
        with self.connect() as peer:
            return exchange(peer, path, body)[:2]


def language_command(name):
    if name.startswith("rust"):
        subprocess.run(["bindings/rust/tasks.sh", "programs"], cwd=ROOT, check=True)
    return [str(word) for word in SERVERS[name]]


@contextlib.contextmanager
def language_server(name, wrapper=()):
    port = free_port()
    command = [*wrapper, *language_command(name)]
    with Command(program=command, env={"PORT": str(port)}) as server:
        wait_until(lambda: not refuses(port) or server.process.poll() is not None)
        yield Target(server.process, port, websockets=name in WEBSOCKET_SERVERS)


def command_line(*flags, app="asgi"):
    usual = ["--app-dir", PROGRAMS, "--port", 0, "--lifespan", "off"]
    return [str(word) for word in (f"{app}_server:app", *usual, *flags)]


@contextlib.contextmanager
def command_server(folder, *flags, tls=False, app="asgi", **options):
    """The `sixphase` command, which is the target's `command`."""
    authority = trustme.CA() if tls else None
    if authority:
        path = folder / f"{os.urandom(4).hex()}.pem"
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(path)
        flags = [*flags, "--ssl-certfile", path]
    with Command(*command_line(*flags, app=app), cwd=folder, **options) as server:
        port = int(server.url.rpartition(":")[2])
        target = Target(server.process, port, authority, websockets=app == "asgi")
        target.command = server
        yield target


def response_on(peer):
    """Returns the status, the body, and whether the connection may be used again."""
    with http.client.HTTPResponse(peer) as response:
        response.begin()
        return response.status, response.read(), not response.will_close


def exchange(peer, path="/hello", body=None):
    method, length = ("GET", "") if body is None else ("POST", f"Content-Length: {len(body)}\r\n")
    peer.sendall(f"{method} {path} HTTP/1.1\r\nHost: t\r\n{length}\r\n".encode() + (body or b""))
    return response_on(peer)


def read_until(peer, ending):
    data = b""
    while not data.endswith(ending):
        data += peer.recv(4 * KIB) or pytest.fail(f"the connection closed after {data}")


def reset(peer):
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def get_frame(stream, path=b"/hello"):
    # HPACK's static table has ":method: GET", ":scheme: http", and the names of the other two.
    block = b"\x82\x86\x04" + bytes([len(path)]) + path + b"\x01\x01t"
    return frame(HEADERS, END_STREAM | END_HEADERS, stream, block)


def frames_on(peer):
    """Yields HTTP/2 frames as (kind, flags, stream, payload), and acknowledges what needs it."""
    with peer.makefile("rb") as reader:
        while len(head := reader.read(9)) == 9:
            kind, flags, stream = struct.unpack(">BBI", head[3:])
            payload = reader.read(int.from_bytes(head[:3], "big"))
            if kind in (SETTINGS, PING) and not flags & ACK:
                peer.sendall(frame(kind, ACK, 0, payload if kind == PING else b""))
            yield kind, flags, stream, payload
    raise ConnectionError("the server closed the connection")


# A visit is one connection. It yields after each step, and ends early if the server asks it to.


def visit_http(target, chance):
    with target.connect() as peer:
        for _ in range(chance.randrange(1, 20)):
            body = chance.randbytes(chance.choice([1, 100, 5000, 70000]))
            path, sent, expected = chance.choice(
                [
                    ("/hello", None, (200, HELLO)),
                    ("/echo", body, (200, body)),
                    ("/pipe", body, (200, body)),
                    ("/status?404", None, (404, b"body")),
                ]
            )
            status, answer, goes_on = exchange(peer, path, sent)
            assert (status, answer) == expected
            if not goes_on:
                return
            yield


def visit_http2(target, chance):
    with target.connect("h2") as peer, contextlib.closing(frames_on(peer)) as frames:
        peer.sendall(PREFACE + frame(SETTINGS, 0, 0))
        for step in range(chance.randrange(1, 20)):
            bodies = dict.fromkeys(range(8 * step + 1, 8 * step + 9, 2), b"")
            peer.sendall(b"".join(map(get_frame, bodies)))
            is_leaving = False
            while bodies:
                kind, flags, stream, payload = next(frames)
                assert kind != RESET
                is_leaving |= kind == GOAWAY
                if kind == DATA:
                    bodies[stream] += payload
                    if flags & END_STREAM:
                        assert bodies.pop(stream) == HELLO
            if is_leaving:
                return
            yield


def visit_websocket(target, chance):
    client = ClientProtocol(
        parse_uri("ws://t/ws"), extensions=[ClientPerMessageDeflateFactory()], max_size=None
    )

    def send_and_receive():
        peer.sendall(b"".join(client.data_to_send()))
        while not (events := client.events_received()):
            if not (data := peer.recv(64 * KIB)):
                raise ConnectionError("the server closed the connection")
            client.receive_data(data)
        return events[0]

    with target.connect() as peer:
        client.send_request(client.connect())
        assert send_and_receive().status_code == 101
        for _ in range(chance.randrange(1, 20)):
            if client.close_rcvd:
                break
            message = chance.randbytes(chance.choice([1, 100, 5000])).hex().encode()
            client.send_text(message)
            assert send_and_receive().data == message or client.close_rcvd
            yield
        if client.close_rcvd:
            assert client.close_rcvd.code == 1001
        else:
            client.send_close(1000)
            send_and_receive()


def visit_badly(target, chance):
    """Leaves in the middle of something, or is sent away."""
    with target.connect() as peer:
        request, is_answered = chance.choice(
            [
                (b"", False),
                (GET[:20], False),
                (GET * 40, True),
                (b"POST /echo HTTP/1.1\r\nHost: t\r\nContent-Length: 99999\r\n\r\nabc", False),
                (b"GET /slow HTTP/1.1\r\nHost: t\r\n\r\n", False),
                (b"GET /fail HTTP/1.1\r\nHost: t\r\n\r\n", True),
                (b"GET /short HTTP/1.1\r\nHost: t\r\n\r\n", False),
                (b"not HTTP\r\n\r\n", True),
                (PREFACE + frame(SETTINGS, 0, 0) + get_frame(1, b"/slow"), False),
            ]
        )
        peer.sendall(request)
        if is_answered:
            assert peer.recv(9) == b"HTTP/1.1 "
        yield
        if chance.random() < 0.5:
            reset(peer)
