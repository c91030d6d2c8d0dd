"""Watching files and directories."""

from __future__ import annotations

import asyncio
import collections
import os
from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from sixphase import _raw as raw
from sixphase._resource import Resource
from sixphase._running import get_loop
from sixphase.errors import from_status
from sixphase.events import EventEmitter

if TYPE_CHECKING:
    from _typeshed import StrOrBytesPath
    from typing_extensions import Self

Kind = Literal["created", "modified", "removed", "overflow"]

_KINDS: dict[int, Kind] = {
    raw.SIX_CHANGE_CREATED: "created",
    raw.SIX_CHANGE_MODIFIED: "modified",
    raw.SIX_CHANGE_REMOVED: "removed",
    raw.SIX_CHANGE_OVERFLOW: "overflow",
}

MAX_UNREAD = 16384


class Change(NamedTuple):
    """What happened, and to which name below the watched directory."""

    kind: Kind
    name: str


class Watch(EventEmitter):
    """Emits "ready", "change" (kind, name), "error" and "close", and is an iterator of changes.

    Awaiting it, or entering it, waits until it is ready. From then on its failure is raised by the
    iteration, and needs no "error" listener.
    """

    def __init__(self, path: StrOrBytesPath, *, recursive: bool = False) -> None:
        super().__init__()
        self._core = Resource(raw.six_fs_watch(get_loop(), path, recursive))
        self._unread: collections.deque[Change] = collections.deque()
        self._news = asyncio.Event()
        self._error: BaseException | None = None
        self._ready = self._ended = self._awaited = False
        self._core.on("ready", self._on_ready).on("change", self._on_change)
        self._core.on("error", self._on_error).on("close", self._on_close)

    @property
    def closed(self) -> bool:
        return self._core.closed

    def close(self) -> None:
        self._core.close()

    def ref(self) -> Self:
        self._core.ref()
        return self

    def unref(self) -> Self:
        """Lets `sixphase.run()` end although it is open."""
        self._core.unref()
        return self

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        self._awaited = True
        try:
            while not self._ready:
                if not await self._wait():
                    raise from_status(raw.SIX_ECLOSED, "the watch was closed")
        except BaseException:
            self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._core.__aexit__()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Change:
        self._awaited = True
        while not self._unread:
            if not await self._wait():
                raise StopAsyncIteration
        return self._unread.popleft()

    async def _wait(self) -> bool:
        """Waits for any event. Returns False if none can come."""
        if self._error is not None:
            raise self._error
        if self._ended:
            return False
        self._news.clear()
        await self._news.wait()
        return True

    def _on_ready(self) -> None:
        self._ready = True
        self._news.set()
        self.emit("ready")

    def _on_change(self, kind: int, name: bytes) -> None:
        change = Change(_KINDS[kind], os.fsdecode(name))
        if self._awaited:
            if len(self._unread) < MAX_UNREAD:
                self._unread.append(change)
            else:
                self._unread[-1] = Change("overflow", "")
            self._news.set()
        self.emit("change", *change)

    def _on_error(self, error: BaseException) -> None:
        self._error = error
        if not self._awaited or self.listener_count("error"):
            self.emit("error", error)

    def _on_close(self, failed: bool) -> None:
        self._ended = True
        self._news.set()
        self.emit("close", failed)
