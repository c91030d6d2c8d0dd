"""The server's end of a WebSocket, as events or as awaitables."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from sixphase import _native
from sixphase import _raw as raw
from sixphase._resource import Resource
from sixphase.errors import Error

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer
    from typing_extensions import Self

# Unread messages past this size make the client wait, and sent ones let the loop turn.
_LIMIT = 256 * 1024
_MESSAGE_COST = 64
_send, _TEXT, _BYTES = raw.six_websocket_send, raw.SIX_TEXT, raw.SIX_BYTES


def split_subprotocols(offer: str) -> list[str]:
    return [name for item in offer.split(",") if (name := item.strip())]


class WebSocketClosed(ConnectionError):
    """What sending and receiving raise once a WebSocket has ended."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(f"the WebSocket has ended with {code} {reason}".rstrip())
        self.code = code
        self.reason = reason


class WebSocket(Resource):
    """Emits "message" (str or bytes), "pong" (bytes), "drain", "end" (code, reason) and "close".

    Messages are kept for `receive` and iteration until the first "message" listener takes over.
    """

    def __init__(self, handle: _native.Object) -> None:
        super().__init__(handle)
        #: The code and the reason of the first close frame, once there has been one.
        self.ended: tuple[int, str] | None = None
        self._messages: deque[str | bytes] = deque()
        self._unread = 0
        self._burst = 0
        self._waiter: asyncio.Future[None] | None = None
        self._drained: asyncio.Event | None = None
        self._keeps = True
        super()._add("message", self._keep, 0)
        self._add("drain", self._note_drain, 0)
        self._add("end", self._note_end, 0)

    def write(self, message: ReadableBuffer | str) -> bool:
        """Queues a text or binary message. False means: wait for "drain" before writing more.

        Once the WebSocket has ended the message is dropped, so a broadcast needs no check.
        """
        try:
            self._write(message)
        except WebSocketClosed:
            return False
        return self._drained is None

    async def send(self, message: ReadableBuffer | str) -> None:
        """Writes, and waits until there is room to write more."""
        if self._write(message):
            await self._make_way()

    async def receive(self) -> str | bytes:
        """Returns the next message."""
        while not self._messages:
            if self.ended is not None:
                raise WebSocketClosed(*self.ended)
            await self._expect()
        return self._take()

    def ping(self, data: ReadableBuffer = b"") -> None:
        """Sends up to 125 bytes, which come back in "pong"."""
        raw.six_websocket_ping(self, data)

    def end(self, code: int = 1000, reason: str = "") -> None:
        """Sends a close frame after what is queued. Ending again does nothing."""
        try:
            raw.six_websocket_end(self, code, reason)
        except Error as error:
            if error.status != raw.SIX_ERANGE:
                raise
            raise ValueError(f"{code} is no close code that may be sent") from None

    def pause(self) -> Self:
        """Stops "message" events, which in time makes the client wait."""
        if not self.closed:
            raw.six_websocket_pause(self)
        return self

    def resume(self) -> Self:
        if not self.closed:
            raw.six_websocket_resume(self)
        return self

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str | bytes:
        try:
            return await self.receive()
        except WebSocketClosed:
            raise StopAsyncIteration from None

    async def __aexit__(self, *failure: object) -> None:
        self.end(1011 if any(failure) else 1000)

    def _add(self, event: str, listener: Callable[..., object], flags: int, /) -> bool:
        many = super()._add(event, listener, flags)
        if event == "message" and self._keeps:
            self._keeps = False
            self.off("message", self._keep)
            raw.six_next_tick(self._loop, self._emit_kept)
        return many

    def _listener_failed(self, error: BaseException) -> None:
        self.end(1011)
        context = {"message": "A WebSocket's listener failed", "exception": error}
        self._loop.call_exception_handler(context)

    def _emit_kept(self) -> None:
        while self._messages:
            self.emit("message", self._take())

    def _write(self, message: ReadableBuffer | str) -> bool:
        """Returns whether a task should now make way."""
        if isinstance(message, str):
            kind, size = _TEXT, len(message)
        else:
            kind, size = _BYTES, memoryview(message).nbytes
        try:
            full = _send(self, kind, message)
        except Error as error:
            if error.status == raw.SIX_ECLOSED:
                raise WebSocketClosed(*self.ended or (1006, "")) from None
            raise
        self._burst += _MESSAGE_COST + size
        if full and self._drained is None:
            self._drained = asyncio.Event()
        return self._burst >= _LIMIT or self._drained is not None

    async def _make_way(self) -> None:
        self._burst = 0
        await (asyncio.sleep(0) if self._drained is None else self._drained.wait())

    def _expect(self) -> asyncio.Future[None]:
        """Returns a future that is done when there is a message or an end."""
        if self._waiter is not None and not self._waiter.done():
            raise RuntimeError("another task is already receiving from this WebSocket")
        self._burst = 0
        self._waiter = waiter = self._loop.create_future()
        return waiter

    def _keep(self, message: str | bytes) -> None:
        self._messages.append(message)
        self._unread += _MESSAGE_COST + len(message)
        if self._unread >= _LIMIT:
            self.pause()
        self._wake()

    def _take(self) -> str | bytes:
        message = self._messages.popleft()
        if not self._messages:
            if self._unread >= _LIMIT:
                self.resume()
            self._unread = 0
        return message

    def _wake(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter is not None and not waiter.done():
            waiter.set_result(None)

    def _note_drain(self) -> None:
        drained, self._drained = self._drained, None
        if drained is not None:
            drained.set()

    def _note_end(self, code: int, reason: str) -> None:
        self.ended = code, reason
        if not self._loop.is_closed():
            self._note_drain()
            self._wake()
