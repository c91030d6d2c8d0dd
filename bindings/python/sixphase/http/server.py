"""The server, which turns the core's exchanges into requests and responses."""

from __future__ import annotations

import contextlib
import contextvars
import weakref
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from sixphase import _raw as raw
from sixphase._http_server import HttpServer, Settings
from sixphase._running import spawn
from sixphase.errors import Error
from sixphase.http.request import Connection, Request
from sixphase.http.response import Response
from sixphase.stream import Address, as_address
from sixphase.tls import Session

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

# The core emits these with plain values. Listeners get objects, under names of their own.
_ALIASES = {"request": "request\x01", "requestError": "requestError\x01"}


def _alias(event: str) -> str:
    return _ALIASES.get(event, event)


class Server(HttpServer):
    """Emits "request" (request, response), and the events of a `net.Server` but "connection".

    A listener that fails loses its own response only. The server then emits "requestError" (error),
    or if nobody listens, tells the loop's exception handler.
    """

    def __init__(self, **settings: Unpack[Settings]) -> None:
        super().__init__(**settings)
        self._context = contextvars.copy_context()
        self._connections: weakref.WeakValueDictionary[int, Connection]
        self._connections = weakref.WeakValueDictionary()
        self._emitting: Response | None = None
        self._hear_core()

    def _hear_core(self) -> None:
        super()._add("request", self._dispatch, 0)
        super()._add("requestError", self._report, 0)

    def _add(self, event: str, listener: Callable[..., object], flags: int, /) -> bool:
        return super()._add(_alias(event), listener, flags)

    def _listeners(self, event: str, /) -> list[tuple[int, Callable[..., Any]]]:
        return super()._listeners(_alias(event))

    def emit(self, event: str, /, *args: object) -> bool:
        return super().emit(_alias(event), *args)

    def listener_count(self, event: str, listener: Callable[..., object] | None = None) -> int:
        return super().listener_count(_alias(event), listener)

    def event_names(self) -> list[str]:
        names = {alias: name for name, alias in _ALIASES.items()}
        return [names.get(name, name) for name in super().event_names() if name not in _ALIASES]

    def remove_all_listeners(self, event: str | None = None) -> Self:
        super().remove_all_listeners(None if event is None else _alias(event))
        if event is None:
            self._hear_core()
        return self

    def _end_of(self, exchange: int, side: int) -> Address | None:
        try:
            return as_address(*raw.six_http_address(self, exchange, side))
        except Error:
            return None

    def _connect(self, exchange: int) -> Connection:
        ends = (self._end_of(exchange, side) for side in (raw.SIX_LOCAL, raw.SIX_REMOTE))
        connection = Connection(
            next(ends), next(ends), Session._of(raw.six_http_tls_info, self, exchange)
        )
        # The core holds it from here on, and gives its id with later requests.
        with contextlib.suppress(ConnectionResetError):
            raw.six_http_attach(self, exchange, connection)
            self._connections[id(connection)] = connection
        return connection

    def _dispatch(self, *head: Any) -> None:
        exchange = head[raw.SIX_REQUEST_EXCHANGE]
        known = self._connections.get(head[raw.SIX_REQUEST_CONNECTION])
        response = self._emitting = Response(self, exchange)
        try:
            request = Request(head, known or self._connect(exchange), response)
            if not self._context.copy().run(self.emit, "request", request, response):
                response.write_head(503).end()
        except Exception as error:
            response._listener_failed(error)
        finally:
            self._emitting = None

    def _spawn(self, coroutine: Coroutine[Any, Any, object]) -> None:
        if self._emitting is None:
            super()._spawn(coroutine)
        else:
            spawn(coroutine, self._emitting._listener_failed)

    def _report(self, error: BaseException) -> None:
        self._emitting = None
        if self.closed or not self.emit("requestError", error):
            context = {"message": "A request's handler failed", "exception": error}
            self._loop.call_exception_handler(context)


def create_server(
    handler: Callable[[Request, Response], object] | None = None, **settings: Unpack[Settings]
) -> Server:
    """Makes a server with `handler`, a function or a coroutine function, listening to "request"."""
    server = Server(**settings)
    if handler is not None:
        server.on("request", handler)
    return server
