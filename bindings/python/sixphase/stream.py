"""Byte streams, as emitters and as awaitables."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

from sixphase import _native
from sixphase import _raw as raw
from sixphase._resource import Resource, fileno
from sixphase._running import get_loop
from sixphase.errors import from_status

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike, ReadableBuffer
    from typing_extensions import Self

__all__ = ["Stream"]

Address = tuple[str, int] | str

HIGH_WATER = 64 * 1024
COLLECT_LIMIT = 16 * 1024 * 1024


def as_address(host: str, port: int) -> Address:
    return host if port < 0 else (host, port)


class Stream(Resource, kind="stream"):
    """A stream of bytes, with back-pressure and half-close.

    It emits "connect", "data", "end", "drain", "finish", "error" and "close". Once anything has
    been awaited on it, its failure is raised by its awaitables, and needs no "error" listener.
    """

    def __init__(self, handle: _native.Object) -> None:
        super().__init__(handle)
        # A chunk that is read whole is never copied.
        self._buffer: bytes | bytearray = b""
        self._waiters: list[asyncio.Future[None]] = []
        self._error: BaseException | None = None
        # The events that have happened and are not yet over.
        self._seen = {"connect", "drain"}
        self._awaited = False
        self._collecting = False
        self._reading = False
        for event in ("connect", "end", "drain", "finish", "close"):
            self._add(event, functools.partial(self._note, event), 0)
        self._add("errorMonitor", self._note_error, 0)

    @classmethod
    def _connecting(cls, handle: _native.Object) -> Self:
        stream = cls(handle)
        stream._seen.remove("connect")
        return stream

    @classmethod
    def pair(cls) -> tuple[Self, Self]:
        """Makes two streams joined in memory."""
        first, second = raw.six_stream_pair(get_loop())
        return cls(first), cls(second)

    @classmethod
    def open(cls, file: FileDescriptorLike) -> Self:
        """Makes a stream of a duplicate of a connected socket, a pipe or a terminal."""
        return cls(raw.six_stream_open(get_loop(), fileno(file)))

    @property
    def local_address(self) -> Address:
        """This end: a host and a port, or a Unix socket's path."""
        return as_address(*raw.six_stream_address(self, raw.SIX_LOCAL))

    @property
    def remote_address(self) -> Address:
        """The other end."""
        return as_address(*raw.six_stream_address(self, raw.SIX_REMOTE))

    @property
    def queued(self) -> int:
        """How many bytes wait to be sent."""
        return 0 if self.closed else raw.six_stream_queued(self)

    def write(self, data: ReadableBuffer | str) -> bool:
        """Queues bytes, or text as UTF-8. False means: wait for "drain" before writing more."""
        if self._error is not None:
            raise self._error
        if raw.six_stream_write(self, data) == raw.SIX_FULL:
            self._seen.discard("drain")
            return False
        return True

    def end(self, data: ReadableBuffer | str | None = None) -> None:
        """Writes `data`, and ends the writing side once all is sent. Reading can go on."""
        if data is not None:
            self.write(data)
        if not self.closed:
            raw.six_stream_end(self)

    def pause(self) -> Self:
        """Stops "data" events, which in time makes the peer wait."""
        if not self.closed:
            raw.six_stream_pause(self)
        return self

    def resume(self) -> Self:
        """Starts or restarts "data" events. The first "data" listener starts them too."""
        if not self.closed:
            raw.six_stream_resume(self)
        return self

    async def drain(self) -> None:
        """Waits until there is room to write more."""
        if "drain" not in self._seen:
            await self._until("drain", "finish")

    async def send(self, data: ReadableBuffer | str) -> None:
        """Writes, and waits until there is room to write more."""
        self._take_errors()
        if not self.write(data):
            await self.drain()

    async def aclose(self) -> None:
        """Sends what is queued, and then closes. Raises if the sending fails."""
        self._take_errors()
        try:
            if not self.closed:
                self.end()
                await self._until("finish", "close")
        finally:
            self.close()
        await self.wait_closed()
        if self._error is not None and "finish" not in self._seen:
            raise self._error

    async def read(self, size: int = HIGH_WATER) -> bytes:
        """Returns up to `size` bytes as soon as there are any, or b"" at the end."""
        if size < 1:
            raise ValueError(f"size must be at least 1, not {size}; read_all reads to the end")
        if not self._buffer:
            await self._fill()
        return self._take(size)

    async def read_exactly(self, size: int) -> bytes:
        """Returns `size` bytes, or raises asyncio.IncompleteReadError."""
        if size < 0:
            raise ValueError(f"size cannot be negative: {size}")
        while len(self._buffer) < size:
            if not await self._fill():
                raise asyncio.IncompleteReadError(self._take(size), size)
        return self._take(size)

    async def read_line(self, limit: int = HIGH_WATER) -> bytes:
        """Returns a line with its newline, or at the end whatever is left."""
        searched = 0
        while (found := self._buffer.find(b"\n", searched, limit)) < 0:
            searched = len(self._buffer)
            if searched >= limit:
                raise from_status(raw.SIX_ELIMIT, f"a line is longer than {limit} bytes")
            if not await self._fill():
                return self._take(searched)
        return self._take(found + 1)

    async def read_all(self, limit: int = COLLECT_LIMIT) -> bytes:
        """Returns all the rest."""
        while len(self._buffer) <= limit:
            if not await self._fill():
                return self._take(limit)
        raise from_status(raw.SIX_ELIMIT, f"the stream holds more than {limit} bytes")

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if chunk := await self.read():
            return chunk
        raise StopAsyncIteration

    async def _opened(self) -> Self:
        await self._until("connect")
        return self

    def __await__(self) -> Generator[Any, None, Self]:
        return self._opened().__await__()

    async def __aexit__(self, *failure: object) -> None:
        if failure[0] is None:
            await self.aclose()
        else:
            self._take_errors()
            await super().__aexit__()

    def _take(self, size: int) -> bytes:
        buffer = self._buffer
        if size >= len(buffer):
            self._buffer = b""
            return bytes(buffer)
        if isinstance(buffer, bytes):
            buffer = self._buffer = bytearray(buffer)
        data = bytes(memoryview(buffer)[:size])
        del buffer[:size]
        return data

    def _collect(self, data: bytes) -> None:
        if not self._buffer:
            self._buffer = data
        elif isinstance(self._buffer, bytes):
            self._buffer = bytearray().join((self._buffer, data))
        else:
            self._buffer += data
        if len(self._buffer) >= HIGH_WATER and ("data" in self._seen or not self._reading):
            self.pause()
        self._note("data")

    async def _fill(self) -> bool:
        """Waits for the buffer to grow. Returns False at the end of the stream."""
        if self._reading:
            raise RuntimeError("another task is already reading this stream")
        if not self._collecting and not self.closed:
            self._add("data", self._collect, 0)
            self._collecting = True
        self._seen.discard("data")
        self._reading = True
        try:
            await self.resume()._until("data", "end")
        finally:
            self._reading = False
        return "data" in self._seen

    def _take_errors(self) -> None:
        if not self._awaited and "close" not in self._seen:
            self._awaited = True
            self._add("error", self._note_error, 0)

    async def _until(self, *events: str) -> None:
        """Waits for one of the events, or raises why none can come."""
        self._take_errors()
        while self._seen.isdisjoint(events):
            if self._error is not None:
                raise self._error
            if "close" in self._seen:
                raise from_status(raw.SIX_ECLOSED, "the stream was closed")
            waiter: asyncio.Future[None] = self._loop.create_future()
            self._waiters.append(waiter)
            try:
                await waiter
            finally:
                self._waiters.remove(waiter)

    def _note_error(self, error: BaseException) -> None:
        self._error = error
        self._note("error")

    def _note(self, event: str, *_: object) -> None:
        self._seen.add(event)
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)
