"""Drives the load generator, load.c."""

import contextlib
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from .environment import load_generator
from .model import Failure
from .processes import LOAD_CORE, pin

# With Host, these are the ten that a browser sends.
BROWSER_HEADERS = [
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Language: en-US,en;q=0.5",
    "Accept-Encoding: gzip, deflate, br, zstd",
    "Referer: http://localhost/articles/2026/event-loops",
    "Cookie: session=6f1d2c9a8b7e4f30a5c1d9e8b2a47c63; theme=dark; consent=1",
    "Sec-Fetch-Dest: document",
    "Sec-Fetch-Mode: navigate",
    "Sec-Fetch-Site: same-origin",
]

HANDSHAKE = [
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
]


class Work(NamedTuple):
    """What each connection asks, and the body of the 200 that it must get."""

    path: str = "/"
    expect: bytes = b"Hello, World!"
    body: bytes = b""
    depth: int = 1
    close: bool = False
    #: "tls", "h2", or "websocket", where `expect` is the text that is sent and echoed.
    protocol: str = ""
    #: For a server that returns whatever it gets: what is sent is itself the response.
    echo: bool = False

    def request(self, port: int, headers: int) -> bytes:
        if self.protocol == "h2":
            return self.path.encode()
        if self.echo:
            length = f"Content-Length: {len(self.expect)}"
            head = ["HTTP/1.1 200 OK", length, *BROWSER_HEADERS[: headers - 1], "", ""]
            return "\r\n".join(head).encode() + self.expect
        lines = [
            f"{'POST' if self.body else 'GET'} {self.path} HTTP/1.1",
            f"Host: 127.0.0.1:{port}",
            *BROWSER_HEADERS[: headers - 1],
        ]
        if self.body:
            lines.append(f"Content-Length: {len(self.body)}")
        if self.protocol == "websocket":
            lines += HANDSHAKE
        if self.close:
            lines.append("Connection: close")
        return "\r\n".join([*lines, "", ""]).encode() + self.body


class Report(NamedTuple):
    responses: int
    elapsed_ns: int
    p99_ns: int


class Load:
    """Open connections to a port of 127.0.0.1, each of which has had one answer."""

    def __init__(
        self,
        port: int,
        work: Work,
        connections: int,
        headers: int = 1,
        *,
        pinned: bool = True,
    ) -> None:
        with tempfile.TemporaryDirectory() as folder:
            request, body = Path(folder, "request"), Path(folder, "body")
            request.write_bytes(work.request(port, headers))
            body.write_bytes(work.expect)
            mode = work.protocol or ("close" if work.close else "keep")
            command = [
                load_generator(),
                port,
                connections,
                work.depth,
                mode,
                request,
                body,
            ]
            self._child = subprocess.Popen(
                pin(command, LOAD_CORE if pinned else None),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
            )
            self._report()

    def __enter__(self) -> "Load":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._child:
            self._child.kill()

    def run(self, seconds: float) -> Report:
        """Keeps every connection busy for that long, and then waits for the last answers."""
        assert self._child.stdin
        with contextlib.suppress(BrokenPipeError):
            self._child.stdin.write(f"{seconds:f}\n".encode())
        return self._report()

    def _report(self) -> Report:
        assert self._child.stdout
        outcome, _, rest = self._child.stdout.readline().decode().strip().partition(" ")
        if outcome != "ok":
            self.close()
            raise Failure(rest or "the load generator died")
        return Report(*map(int, rest.split()))
