"""Serving an ASGI 3 application."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import ipaddress
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, quote_from_bytes

from sixphase import _asgi_websocket, fs
from sixphase._asgi import Dispatcher
from sixphase._http_server import HttpServer, Settings
from sixphase._lifespan import Lifespan, LifespanError

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Application", "ClientDisconnected", "Lifespan", "LifespanError", "Server", "stopping"]

Application = Callable[[Any, Any, Any], Awaitable[object]]

_logger = logging.getLogger("sixphase.asgi")

_PATH_CHARACTERS = "/!$&'()*+,;=:@"
_EXTENSIONS = ("http.response.trailers", "http.response.early_hint", "http.response.pathsend")
_stopping: contextvars.ContextVar[asyncio.Event] = contextvars.ContextVar("sixphase.asgi.stopping")


def stopping() -> asyncio.Event:
    """Returns the event that is set when the current request's server begins to stop.

    A stream with no end of its own should finish then, or it is cut at the stop's deadline. Outside
    a request to one of these servers, as under a test client, the event is never set.
    """
    return _stopping.get(None) or asyncio.Event()


class ClientDisconnected(ConnectionResetError):
    """What `send` raises when an application streams on and on for a client that has gone."""


async def _await(result: Awaitable[object]) -> None:
    """Makes a coroutine of what an application returned, where that is not one."""
    await result


async def _send_in_parts(send: Callable[[Any], Awaitable[None]], message: dict[str, Any]) -> None:
    """Does what a pathsend message asks, by body messages."""
    async with fs.open(message["path"]) as file:
        while part := await file.read():
            await send({"type": "http.response.body", "body": part, "more_body": True})
    await send({"type": "http.response.body"})


def _is_disconnect(error: BaseException | None) -> bool:
    """Whether an exception only passes on a ClientDisconnected, as frameworks wrap it."""
    members = getattr(error, "exceptions", None)
    if isinstance(members, tuple):
        return all(map(_is_disconnect, members))
    return isinstance(error, ClientDisconnected) or (
        error is not None and isinstance(error.__cause__, ClientDisconnected)
    )


class Server(HttpServer):
    """An HTTP server that runs `app` for each request, in a task of its own.

    Each request gets a copy of `state`, and of the context variables as they are now. Failures go
    to the logger "sixphase.asgi". Without `websockets`, a handshake is a request like any other.
    """

    def __init__(
        self,
        app: Application,
        *,
        root_path: str = "",
        state: dict[str, Any] | None = None,
        websockets: bool = True,
        **settings: Unpack[Settings],
    ) -> None:
        if not callable(app):
            raise TypeError(f"an ASGI application is callable, and {app!r} is not")
        if root_path and not root_path.startswith("/"):
            raise ValueError(f"a root path starts with a slash, and {root_path!r} does not")
        super().__init__(**settings)
        root_path = root_path.rstrip("/")
        self._scope: dict[str, Any] = {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "server": None,
            "client": None,
            "scheme": "http",
            "method": "GET",
            "root_path": root_path,
            "path": "/",
            "raw_path": b"/",
            "query_string": b"",
            "headers": None,
            "state": {} if state is None else state,
            "extensions": {name: {} for name in _EXTENSIONS},
        }
        self._addresses = 0
        self._cancelled: set[asyncio.Task[None]] = set()
        roots = root_path.encode(), quote(root_path, _PATH_CHARACTERS).encode()
        apps = app, functools.partial(_asgi_websocket.serve, self, app) if websockets else app
        context, stop = contextvars.copy_context(), asyncio.Event()
        context.run(_stopping.set, stop)
        self._dispatcher = context.run(
            lambda: Dispatcher(self._loop, self, *apps, self._scope, *roots, self._report)
        )
        self._add("stopping", stop.set, 0)
        self._add("listening", self._note_address, 0)
        self._add("requestError", lambda error: self._report(error, None, None, False), 0)

    def _add(self, event: str, listener: Callable[..., object], flags: int, /) -> bool:
        # A listener that failed would finish an exchange whose head the dispatcher still reads.
        if event == "request":
            raise ValueError("an ASGI server's requests go to its application alone")
        return super()._add(event, listener, flags)

    def _note_address(self, host: str, port: int) -> None:
        """With one specific address, no connection has to be asked for its own."""
        self._addresses += 1
        is_only = self._addresses == 1 and port >= 0
        specific = is_only and not ipaddress.ip_address(host).is_unspecified
        self._scope["server"] = (host, port) if specific else None

    def _report(
        self, error: BaseException | None, method: str | None, path: bytes | None, began: bool
    ) -> None:
        if _is_disconnect(error):
            return
        if isinstance(error, asyncio.CancelledError) and (
            self.closed or asyncio.current_task() in self._cancelled
        ):
            return
        request = "a request"
        if method is not None and path is not None:
            request = f"{method} {quote_from_bytes(path[:200], _PATH_CHARACTERS + '%')}"
        if error is not None:
            _logger.error("Exception in the ASGI application, for %s", request, exc_info=error)
        else:
            lack = "completing its response" if began else "a response"
            _logger.error("The ASGI application returned without %s, for %s", lack, request)

    async def wait_idle(self, timeout: float | None = None) -> int:
        """Waits until no call of the application is running, and returns how many still are.

        A call outlasts its response while it does background work.
        """
        deadline = None if timeout is None else self._loop.time() + timeout
        # Requests that this turn has read get their tasks at its end.
        await asyncio.sleep(0)
        while tasks := self._dispatcher.tasks():
            left = None if deadline is None else deadline - self._loop.time()
            if left is not None and left <= 0:
                break
            await asyncio.wait(tasks, timeout=left)
        return len(tasks)

    def cancel(self) -> None:
        """Cancels the running calls of the application."""
        for task in self._dispatcher.tasks():
            self._cancelled.add(task)
            task.add_done_callback(self._cancelled.discard)
            task.cancel()
