"""The server's end of a WebSocket, as events or as awaitables."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from sixphase import _native
from sixphase import _raw as raw
from sixphase._mailbox import Mailbox
from sixphase._resource import Resource
from sixphase.errors import Error

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer
    from typing_extensions import Self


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

    __slots__ = ("_mailbox",)

    def __init__(self, handle: _native.Object) -> None:
        super().__init__(handle)
        self._mailbox = Mailbox(self._loop, self)
        self._drained: asyncio.Event | None = None
        self._keeps = True
        super()._add("message", self._mailbox.keep, 0)
        self._add("drain", self._note_drain, 0)
        self._add("end", self._note_end, 0)

    @property
    def ended(self) -> tuple[int, str] | None:
        """The code and the reason of the first close frame, once there has been one."""
        return self._mailbox.ended

    def write(self, message: ReadableBuffer | str) -> bool:
        """Queues a text or binary message. False means: wait for "drain" before writing more.

        Once the WebSocket has ended the message is dropped, so a broadcast needs no check.
        """
        try:
            self._mailbox.send(message)
        except WebSocketClosed:
            return False
        return not self._mailbox.full

    async def send(self, message: ReadableBuffer | str) -> None:
        """Writes, and waits until there is room to write more."""
        if self._mailbox.send(message):
            await self._make_way()

    async def receive(self) -> str | bytes:
        """Returns the next message."""
        mailbox = self._mailbox
        while (message := mailbox.take()) is None:
            if mailbox.ended is not None:
                raise WebSocketClosed(*mailbox.ended)
            await mailbox.expect()
        return message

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
            self.off("message", self._mailbox.keep)
            raw.six_next_tick(self._loop, self._emit_kept)
        return many

    def _listener_failed(self, error: BaseException) -> None:
        self.end(1011)
        context = {"message": "A WebSocket's listener failed", "exception": error}
        self._loop.call_exception_handler(context)

    def _emit_kept(self) -> None:
        while (message := self._mailbox.take()) is not None:
            self.emit("message", message)

    async def _make_way(self) -> None:
        if self._mailbox.full:
            self._drained = self._drained or asyncio.Event()
            await self._drained.wait()
        else:
            await asyncio.sleep(0)

    def _note_drain(self) -> None:
        self._mailbox.full = False
        drained, self._drained = self._drained, None
        if drained is not None:
            drained.set()

    def _note_end(self, code: int, reason: str) -> None:
        self._mailbox.ended = code, reason
        if not self._loop.is_closed():
            self._note_drain()
            self._mailbox.wake()
