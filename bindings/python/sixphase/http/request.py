"""A request: its head, and its body as events or as awaitables."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs

from sixphase import _raw as raw
from sixphase.errors import Error, from_status
from sixphase.events import EventEmitter
from sixphase.http.websocket import split_subprotocols
from sixphase.stream import Address

if TYPE_CHECKING:
    from typing_extensions import Self

    from sixphase.http.response import Response
    from sixphase.tls import Session


@dataclass(frozen=True, eq=False)
class Connection:
    """The same object for all the requests of a connection. An end is None if it has none."""

    local_address: Address | None
    remote_address: Address | None
    #: What the handshake settled, or None without TLS.
    tls: Session | None = None


def _pairs(items: Sequence[bytes]) -> list[tuple[str, str]]:
    texts = [item.decode("latin-1") for item in items]
    return list(zip(texts[::2], texts[1::2], strict=True))


def _join(pairs: list[tuple[str, str]]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for name, value in pairs:
        separator = "; " if name == "cookie" else ", "
        fields[name] = fields[name] + separator + value if name in fields else value
    return fields


class Request(EventEmitter):
    """Emits "data" (bytes) and "end", or "aborted" (error) if the body cannot arrive whole.

    The first "data" listener starts the events. Without one, await the body or iterate over it.
    """

    def __init__(self, head: Sequence[Any], connection: Connection, response: Response) -> None:
        self.method: str = head[raw.SIX_REQUEST_METHOD]
        self.connection = connection
        #: The fields that followed a chunked body, once that has been read.
        self.trailers: dict[str, str] = {}
        self._head = head
        self._response = response
        self._part = b""
        self._arrived = not head[raw.SIX_REQUEST_BODY_LENGTH]
        self._error: BaseException | None = None
        self._fetching = False
        self._flowing: bool | None = None
        self._told_end = False
        self._waiter: asyncio.Future[None] | None = None

    def __repr__(self) -> str:
        return f"<Request {self.method} {self.path!r}>"

    def _text(self, index: int) -> str:
        return str(self._head[index], "latin-1")

    @property
    def url(self) -> str:
        """The target as it was sent, such as "/a%20b?c=d"."""
        return self._text(raw.SIX_REQUEST_TARGET)

    @cached_property
    def path(self) -> str:
        """The path, percent-decoded as UTF-8."""
        _, path = raw.six_http_decode_path(self._head[raw.SIX_REQUEST_PATH])
        return path.decode(errors="replace")

    @property
    def query_string(self) -> str:
        return self._text(raw.SIX_REQUEST_QUERY)

    @cached_property
    def query(self) -> dict[str, list[str]]:
        """The values of each name in the query."""
        return parse_qs(self.query_string, keep_blank_values=True)

    @property
    def scheme(self) -> str:
        return str(self._head[raw.SIX_REQUEST_SCHEME])

    @property
    def client_ip(self) -> str | None:
        """The address that a trusted proxy names, or else the connection's."""
        peer = self.connection.remote_address
        named: str = self._head[raw.SIX_REQUEST_FORWARDED_FOR]
        return named or (peer[0] if isinstance(peer, tuple) else None)

    @property
    def authority(self) -> str:
        """The host and port that the client asked for."""
        return self._text(raw.SIX_REQUEST_AUTHORITY)

    @property
    def http_version(self) -> str:
        major, minor = divmod(self._head[raw.SIX_REQUEST_VERSION], 10)
        return f"{major}.{minor}"

    @cached_property
    def raw_headers(self) -> list[tuple[str, str]]:
        """Each field in order, with its name in lower case."""
        return _pairs(self._head[raw.SIX_REQUEST_HEADERS])

    @cached_property
    def headers(self) -> dict[str, str]:
        """The fields by lower-case name. Repeats are joined with ", ", and cookies with "; "."""
        return _join(self.raw_headers)

    @property
    def is_websocket(self) -> bool:
        """Whether it asks for a WebSocket, which `Response.accept_websocket` grants."""
        return bool(self._head[raw.SIX_REQUEST_UPGRADE] == raw.SIX_UPGRADE_WEBSOCKET)

    @property
    def subprotocols(self) -> list[str]:
        """The WebSocket subprotocols that the client offers."""
        return split_subprotocols(self.headers.get("sec-websocket-protocol", ""))

    @property
    def content_length(self) -> int | None:
        """The body's size, or None if that is not known ahead."""
        length: int = self._head[raw.SIX_REQUEST_BODY_LENGTH]
        return None if length < 0 else length

    def pause(self) -> Self:
        """Stops "data" events, which in time makes the client wait."""
        self._flowing = False
        return self

    def resume(self) -> Self:
        """Starts or restarts "data" events. Bytes that nobody listens to are dropped."""
        self._flowing = True
        self._response._server._loop.call_soon(self._flow)
        return self

    async def read(self) -> bytes:
        """Returns the next part of the body, or b"" at its end."""
        while not self._part and not self._arrived:
            await self._wait(raw.six_http_read)
        return self._take()

    async def read_all(self) -> bytes:
        """Returns all the rest. Past the server's limits, it answers 413 or 503 and this raises."""
        while not self._arrived:
            await self._wait(raw.six_http_read_all)
        return self._take()

    async def text(self, encoding: str = "utf-8") -> str:
        return (await self.read_all()).decode(encoding)

    async def json(self) -> Any:
        """Returns the body's JSON. If it has none, the ValueError gives 400 unless it is caught."""
        body = await self.read_all()
        try:
            return json.loads(body)
        except (ValueError, RecursionError) as error:
            refusal = self._response._bad_request = ValueError(f"the body is not JSON: {error}")
            raise refusal from None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if part := await self.read():
            return part
        raise StopAsyncIteration

    def _add(self, event: str, listener: Callable[..., object], flags: int, /) -> bool:
        many = super()._add(event, listener, flags)
        if event == "data" and self._flowing is None:
            self.resume()
        return many

    def _listener_failed(self, error: BaseException) -> None:
        self._response._listener_failed(error)

    def _take(self) -> bytes:
        part, self._part = self._part, b""
        return part

    def _fetch(self, read: Callable[..., object]) -> None:
        if self._fetching or self._error is not None:
            return
        try:
            read(self._response._server, self._response._exchange, self._fetched)
            self._fetching = True
        except Error as error:
            if error.status not in (raw.SIX_ESTALE, raw.SIX_ECLOSED):
                raise
            late = from_status(raw.SIX_ECANCELED, "cannot read the body after the response")
            self._error = self._response._lost or late

    def _fetched(
        self, error: Error | None, part: bytes, more: bool, trailers: Sequence[bytes]
    ) -> None:
        """The part is kept here, so that none is lost if the task that waits is cancelled."""
        self._fetching = False
        if error is None:
            self._part += part
            self._arrived = not more
            self.trailers = _join(_pairs(trailers))
        else:
            self._error = error
            if error.status != raw.SIX_ECANCELED:
                self._response._lose(error)
        if self._waiter is not None and not self._waiter.done():
            self._waiter.set_result(None)
        self._flow()

    async def _wait(self, read: Callable[..., object]) -> None:
        if self._waiter is not None or self._flowing:
            raise RuntimeError("another task or a listener is already reading this body")
        self._fetch(read)
        if self._error is not None:
            raise self._error
        self._waiter = self._response._server._loop.create_future()
        try:
            await self._waiter
        finally:
            self._waiter = None

    def _flow(self) -> None:
        try:
            if self._flowing and self._part:
                self.emit("data", self._take())
            if not self._flowing or self._told_end:
                return
            if not self._arrived:
                self._fetch(raw.six_http_read)
            self._told_end = self._arrived or self._error is not None
            if self._arrived:
                self.emit("end")
            elif self._error is not None:
                self.emit("aborted", self._error)
        except Exception as error:
            self._flowing = False
            self._listener_failed(error)
