"""TCP and Unix sockets: streams and servers."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Awaitable, Callable, Generator
from typing import TYPE_CHECKING, Any

from sixphase import _native
from sixphase import _raw as raw
from sixphase._resource import Resource, fileno
from sixphase._running import get_loop
from sixphase.errors import Error
from sixphase.stream import Address, Stream, as_address
from sixphase.timers import nanoseconds

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike, StrOrBytesPath
    from typing_extensions import Self

    from sixphase.tls import ServerContext

__all__ = ["Server", "Stream", "connect", "connect_unix", "create_server"]


def _check_port(port: int) -> int:
    if not 0 <= port <= 65535:
        raise ValueError(f"a port is a number from 0 to 65535, not {port}")
    return port


def connect(host: str, port: int) -> Stream:
    """Starts a TCP connection. Await the stream, or listen to "connect" and "error"."""
    return Stream._connecting(raw.six_connect(get_loop(), host, _check_port(port)))


def connect_unix(path: StrOrBytesPath) -> Stream:
    """Likewise for a Unix socket. A path that starts with "@" is in the abstract namespace."""
    return Stream._connecting(raw.six_connect_unix(get_loop(), path))


class Server(Resource, kind="server"):
    """Accepts connections. It emits "listening", "connection", "stopping", "error" and "close".

    Awaiting it waits for the outcome of each `listen` so far.
    """

    def __init__(self, handle: _native.Object | None = None) -> None:
        super().__init__(handle or raw.six_server_new(get_loop()))
        self._unanswered = 0
        self._add("listening", self._answered, 0)
        self._add("errorMonitor", self._answered, 0)

    def _answered(self, *_: object) -> None:
        self._unanswered = max(self._unanswered - 1, 0)

    def _listen_by(self, listen: Callable[..., object], backlog: int | None, *args: object) -> Self:
        if backlog is not None:
            raw.six_server_set(self, raw.SIX_SERVER_BACKLOG, backlog)
        listen(self, *args)
        self._unanswered += 1
        return self

    def listen(self, port: int = 0, host: str = "127.0.0.1", *, backlog: int | None = None) -> Self:
        """Listens on a TCP address. Port 0 is any free one."""
        return self._listen_by(raw.six_server_listen, backlog, host, _check_port(port))

    def listen_unix(
        self, path: StrOrBytesPath, *, backlog: int | None = None, permissions: int | None = None
    ) -> Self:
        """Listens on a Unix socket, whose file is removed when the server stops.

        The file gets `permissions`, such as 0o660, or else those that the umask leaves.
        """
        raw.six_server_set(self, raw.SIX_SERVER_UNIX_PERMISSIONS, permissions or 0)
        return self._listen_by(raw.six_server_listen_unix, backlog, path)

    def listen_fd(self, file: FileDescriptorLike, *, backlog: int | None = None) -> Self:
        """Listens on a duplicate of a socket that is already bound."""
        return self._listen_by(raw.six_server_listen_fd, backlog, fileno(file))

    def use_tls(self, context: ServerContext) -> Self:
        """Speaks TLS on new connections. A handshake that fails emits "handshakeError"."""
        raw.six_server_use_tls(self, context._handle)
        return self

    def adopt(self, stream: Stream) -> None:
        """Serves a stream as if it had been accepted."""
        raw.six_server_adopt(self, stream)

    @property
    def address(self) -> Address:
        """The first address that it listens on: a host and a port, or a path."""
        return as_address(*raw.six_server_address(self))

    @property
    def connections(self) -> int:
        """How many connections are open."""
        return 0 if self.closed else raw.six_server_connections(self)

    def set_max_connections(self, limit: int) -> Self:
        """Makes new connections wait while `limit` are open."""
        raw.six_server_set(self, raw.SIX_SERVER_MAX_CONNECTIONS, limit)
        return self

    def stop(self, grace: float = 30) -> None:
        """Stops listening, and closes when its connections have ended, or after `grace` seconds."""
        if not self.closed:
            raw.six_server_stop(self, nanoseconds(grace))

    async def _opened(self) -> Self:
        while self._unanswered:
            await self._next("listening")
        return self

    def __await__(self) -> Generator[Any, None, Self]:
        return self._opened().__await__()


def create_server(handler: Callable[[Stream], object] | None = None) -> Server:
    """Makes a server that calls `handler` with each connection.

    A coroutine function gets a task for each, and the stream is ended when that returns. A handler
    that fails loses its own connection only.
    """
    server = Server()
    if handler is not None:
        server.on("connection", functools.partial(_serve, handler))
    return server


def _serve(handler: Callable[[Stream], Any], stream: Stream) -> object:
    stream.on("error", lambda _: None)
    try:
        result = handler(stream)
    except Exception as error:
        _drop(stream, error)
        return None
    # A stream is awaitable too, and `on` returns it.
    waits = asyncio.iscoroutine(result) or asyncio.isfuture(result)
    return _finish(stream, result) if waits else None


async def _finish(stream: Stream, handling: Awaitable[object]) -> None:
    try:
        await handling
        await stream.aclose()
    except Exception as error:
        _drop(stream, error)
    finally:
        stream.close()


def _drop(stream: Stream, error: Exception) -> None:
    # A peer that goes away is no fault of the handler's.
    peer_left = stream.closed and isinstance(error, Error)
    stream.close()
    if not peer_left:
        context = {"message": "Unhandled exception in a connection's handler", "exception": error}
        get_loop().call_exception_handler(context)
