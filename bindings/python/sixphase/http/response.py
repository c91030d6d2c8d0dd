"""A response, which owns the exchange and sees to it that that is finished."""

from __future__ import annotations

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from sixphase import _raw as raw
from sixphase.errors import Error, from_status
from sixphase.events import EventEmitter
from sixphase.http.websocket import WebSocket, WebSocketClosed
from sixphase.stream import Stream

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrPath
    from typing_extensions import Self

    from sixphase.http.server import Server

Value = str | bytes | int
Values = Value | list[str] | list[bytes]
Fields = Mapping[str, Values] | Iterable[tuple[str, Values]]

# Past this many bytes `send` lets the loop turn, so that a fast client cannot starve the rest.
_BURST_LIMIT = 256 * 1024
_PART_COST = 64
_GONE = (raw.SIX_ECONNRESET, raw.SIX_ECLOSED)


def _encode(name: str, values: Values) -> list[bytes]:
    if isinstance(values, list):
        return [each for value in values for each in _encode(name, value)]
    if isinstance(values, bytes):
        return [values]
    if not isinstance(values, str | int):
        kind = type(values).__name__
        raise TypeError(f"the header {name!r} needs text, bytes, an integer or a list, not {kind}")
    try:
        return [str(values).encode("latin-1")]
    except UnicodeEncodeError:
        raise ValueError(f"the header {name!r} has characters outside Latin-1") from None


def _flatten(fields: Fields) -> list[tuple[str, bytes]]:
    items: Any = fields.items() if isinstance(fields, Mapping) else fields
    return [(name, value) for name, values in items for value in _encode(name, values)]


class Response(EventEmitter):
    """Emits "drain"; "finish" once `end` has handed over the last byte; "peerEnd" if the client
    stops sending, which a client that leaves does too; and "close" at last, however it ended.
    """

    def __init__(self, server: Server, exchange: int) -> None:
        self.status = 200
        #: Whether the head has left, and so can no longer change.
        self.headers_sent = False
        #: Whether it has been ended or aborted, or its client has gone.
        self.closed = False
        self._server = server
        self._exchange = exchange
        self._headers: list[tuple[str, bytes]] = []
        self._trailers: list[tuple[str, bytes]] = []
        # Why the client can get no more, and what would be its own fault if the handler raised it.
        self._lost: Error | None = None
        self._bad_request: Exception | None = None
        self._heard = False
        self._watched = False
        self._drained: asyncio.Event | None = None
        self._burst = 0
        self._websocket: WebSocket | None = None

    def __del__(self) -> None:
        """Nobody can answer any more, so the client must not be left waiting."""
        if not self.closed:
            error = RuntimeError("the handler dropped a response without ending it")
            with contextlib.suppress(Error, RuntimeError):
                raw.six_http_abort(self._server, self._exchange)
                self._server._loop.call_soon_threadsafe(self._server._report, error)

    def get_header(self, name: str) -> str | None:
        """Returns a field's values, joined with commas."""
        found = [value for each, value in self._headers if each.lower() == name.lower()]
        return b", ".join(found).decode("latin-1") if found else None

    def set_header(self, name: str, value: Values) -> Self:
        """Replaces a field. A list gives a line for each item."""
        return self.write_head(self.status, [(name, value)])

    def append_header(self, name: str, value: Values) -> Self:
        self._check_head()
        self._headers += _flatten([(name, value)])
        return self

    def remove_header(self, name: str) -> Self:
        self._check_head()
        self._remove({name.lower()})
        return self

    def write_head(self, status: int, headers: Fields = ()) -> Self:
        """Sets the status, and replaces these fields. The head leaves with the first data."""
        self._check_head()
        fields = _flatten(headers)
        if self._headers:
            self._remove({name.lower() for name, _ in fields})
        self.status = status
        self._headers += fields
        return self

    def write_early_hints(self, headers: Fields) -> Self:
        """Sends 103 with fields such as "link", ahead of the response."""
        self._check_head()
        self._call(raw.six_http_inform, 103, _flatten(headers))
        return self

    def add_trailers(self, trailers: Fields) -> Self:
        """Adds fields that follow the body. With a Content-Length, or for HTTP/1.0, none can."""
        self._trailers += _flatten(trailers)
        return self

    def flush_headers(self) -> Self:
        """Sends the head now."""
        if not self.headers_sent:
            self._call(raw.six_http_begin, self.status, self._headers)
            self.headers_sent = True
        return self

    def write(self, data: ReadableBuffer | str) -> bool:
        """Queues bytes, or text as UTF-8. False means: wait for "drain" before writing more.

        Once the client has gone the data is dropped, and "close" comes in the place of "drain".
        """
        self.flush_headers()
        if self._call(raw.six_http_write, data) == raw.SIX_FULL and self._drained is None:
            self._drained = asyncio.Event()
            self._call(raw.six_http_drain, self._on_drain)
        return self._drained is None and not self.closed

    def end(self, data: ReadableBuffer | str | None = None) -> None:
        """Writes `data`, and completes the response. Ending again without data does nothing."""
        if self.closed and data is None:
            return
        if not self.headers_sent and not self._trailers:
            self._call(raw.six_http_respond, self.status, self._headers, data)
            self.headers_sent = True
        else:
            self.flush_headers()
            self._call(raw.six_http_write, data)
            self._call(raw.six_http_end, self._trailers)
        self._close("finish", "close")

    def send_file(self, path: StrPath) -> None:
        """Completes the response with a regular file, whose path is trusted.

        With status 200 and no data so far it is answered as a mounted file is: with a type,
        validators, conditions and ranges. If it cannot be opened the response stays as it was.
        """
        if self._trailers:
            raise RuntimeError("trailers cannot follow a file")
        # Opening a named pipe would otherwise wait for a writer.
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            self._call(raw.six_http_send_file, self.status, self._headers, fd, os.fspath(path))
        finally:
            os.close(fd)
        self.headers_sent = True
        self._close("finish", "close")

    def abort(self) -> None:
        """Answers 500, or if the head has left, cuts the response so that the client can tell."""
        if not self.closed:
            with contextlib.suppress(Error):
                raw.six_http_abort(self._server, self._exchange)
            self._close("close")

    async def drain(self) -> None:
        """Waits until there is room to write more. It raises if the client has gone."""
        if self._drained is not None:
            self._burst = 0
            await self._drained.wait()
        if self._lost is not None:
            raise self._lost

    async def send(self, data: ReadableBuffer | str) -> None:
        """Writes, and waits until there is room to write more."""
        if not self.write(data):
            await self.drain()
        self._burst += _PART_COST + (
            len(data) if isinstance(data, str) else memoryview(data).nbytes
        )
        if self._burst >= _BURST_LIMIT:
            self._burst = 0
            await asyncio.sleep(0)

    def stream(self) -> Stream:
        """Sends the head, and hands the rest over to a stream, as for `pipe.pipeline`.

        That reads the request's body and writes the response's. Ending it ends the response.
        """
        if self._watched:
            raise RuntimeError('listen to "close" on the stream, not on the response')
        self.flush_headers()
        if self._lost is not None:
            raise self._lost
        stream = Stream(raw.six_http_stream(self._server, self._exchange))
        self._close()
        return stream

    def accept_websocket(self, subprotocol: str | None = None) -> WebSocket:
        """Answers a WebSocket handshake, with the fields that have been set.

        If it is not a valid one the server answers 400 or 426, and this raises.
        """
        if subprotocol is not None:
            self.set_header("sec-websocket-protocol", subprotocol)
        self._websocket = WebSocket(self._leave_http(raw.six_websocket_accept, self._headers))
        return self._websocket

    def take_over(self) -> tuple[Stream, bytes]:
        """Takes the connection away from HTTP/1.1, with what was read after the request."""
        handle, unread = self._leave_http(raw.six_http_take_over)
        return Stream(handle), unread

    def _leave_http(self, function: Callable[..., Any], *args: object) -> Any:
        self._check_head()
        if self._lost is not None:
            raise self._lost
        try:
            result = function(self._server, self._exchange, *args)
        except Error as error:
            if error.status in (raw.SIX_EPROTO, *_GONE):
                self._lose(error)
            raise
        self.headers_sent = True
        self._close()
        return result

    def _check_head(self) -> None:
        if self.headers_sent:
            raise RuntimeError("the response's head has already been sent")

    def _remove(self, names: set[str]) -> None:
        self._headers = [field for field in self._headers if field[0].lower() not in names]

    def _call(self, function: Callable[..., int], *args: object) -> int:
        """Makes a call on the exchange, for which a client that has gone is no failure."""
        if self._lost is not None:
            return raw.SIX_OK
        if self.closed:
            raise RuntimeError("the response has already ended")
        try:
            return function(self._server, self._exchange, *args)
        except Error as error:
            if error.status == raw.SIX_ERANGE:
                raise ValueError(f"a status is from 200 to 999, not {self.status}") from None
            if error.status not in _GONE:
                raise
        self._lose()
        return raw.SIX_OK

    def _lose(self, reason: Error | None = None) -> None:
        if not self.closed:
            self._lost = reason or from_status(raw.SIX_ECONNRESET, "the client has gone")
            self.abort()

    def _close(self, *events: str) -> None:
        if not self.closed:
            self.closed = True
            if self._heard and not self._server._loop.is_closed():
                self._server._loop.call_soon(self._tell, *events)

    def _tell(self, *events: str) -> None:
        for event in events:
            try:
                self.emit(event)
            except Exception as error:
                self._listener_failed(error)

    def _add(self, event: str, listener: Callable[..., object], flags: int, /) -> bool:
        many = super()._add(event, listener, flags)
        self._heard = True
        if event in ("close", "peerEnd") and not self._watched and not self.closed:
            self._watched = True
            self._call(raw.six_http_watch, self._on_outcome)
        return many

    def _on_outcome(self, error: Error | None) -> None:
        if error is not None and error.status == raw.SIX_EENDED:
            self._tell("peerEnd")
        elif error is not None:
            self._lose()

    def _on_drain(self, error: Error | None) -> None:
        drained, self._drained = self._drained, None
        if drained is not None:
            drained.set()
        if error is not None:
            self._lose()
        elif self._heard and not self.closed:
            self._tell("drain")

    def _listener_failed(self, error: BaseException) -> None:
        if error is self._bad_request and not self.headers_sent and not self.closed:
            self._headers, self._trailers = [], []
            self.write_head(400, {"content-type": "text/plain; charset=utf-8"}).end(str(error))
            return
        self.abort()
        if self._websocket is not None:
            self._websocket.end(1011)
        if error is not self._lost and not isinstance(error, WebSocketClosed):
            self._server._report(error)
