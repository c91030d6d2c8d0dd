"""A client for the tests of HTTP servers: exact bytes out, and responses parsed by h11."""

import asyncio
import contextlib
import functools
import socket
import struct
from types import SimpleNamespace

import h11

import sixphase


def on_loop(test):
    """Makes a test of a coroutine function."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        sixphase.run(test(*args, **kwargs))

    return run


async def until(condition):
    while not condition():
        await asyncio.sleep(0.002)


async def until_still(measure):
    """Returns what `measure` gives once it has stayed the same, and not 0, for many turns."""
    while True:
        before = measure()
        for _ in range(20):
            await asyncio.sleep(0.002)
        if before and measure() == before:
            return before


def head(target="/", *fields, method="GET", version="1.1"):
    return "\r\n".join([f"{method} {target} HTTP/{version}", "Host: t", *fields, "", ""]).encode()


def post(target, body, *fields):
    return head(target, f"Content-Length: {len(body)}", *fields, method="POST") + body


class Client:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer
        self.write = writer.write
        self._unread = b""

    async def ask(self, request, method="GET"):
        self.write(request)
        return await self.response(method)

    async def response(self, method="GET"):
        """Raises h11.RemoteProtocolError if the response is cut."""
        parser = h11.Connection(h11.CLIENT)
        parser.send(h11.Request(method=method, target="/", headers=[("host", "t")]))
        if self._unread:
            parser.receive_data(self._unread)
        found = SimpleNamespace(body=bytearray(), interim=[])
        while not isinstance(event := parser.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                parser.receive_data(await self.reader.read(1 << 16))
            elif isinstance(event, h11.InformationalResponse):
                found.interim.append((event.status_code, list(event.headers)))
            elif isinstance(event, h11.Response):
                found.status, found.fields = event.status_code, list(event.headers)
                found.headers = dict(found.fields)
            else:
                found.body += event.data
        found.trailers = list(event.headers)
        self._unread = parser.trailing_data[0]
        return found

    def reset(self):
        linger = struct.pack("ii", 1, 0)
        self.writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self.writer.transport.abort()


@contextlib.asynccontextmanager
async def connected(server):
    client = Client(*await asyncio.open_connection("127.0.0.1", server.address[1]))
    try:
        yield client
    finally:
        client.writer.transport.abort()


@contextlib.asynccontextmanager
async def served(server):
    """Gives a client of the server, which is its `server`."""
    async with server.listen(), connected(server) as client:
        client.server = server
        yield client


async def curl(client, path, *flags, fails=False):
    """Returns what curl prints for a path of the client's server."""
    host, port = client.server.address
    command = ["curl", "-sf", "--noproxy", "*", *flags, f"http://{host}:{port}{path}"]
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    output, _ = await process.communicate()
    assert bool(process.returncode) == fails
    return output
