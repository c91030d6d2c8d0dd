"""The loop's readers and writers, which the reused parts of asyncio build on."""

from __future__ import annotations

import asyncio
import selectors
from collections.abc import Callable
from typing import Any

from sixphase import _native
from sixphase._descriptor import Watch


class Watches(dict[int, Watch]):
    """By descriptor. It is also the selector that asyncio closes, and asks for a repr."""

    def get_key(self, fd: int) -> selectors.SelectorKey:
        watch = self[fd]
        events = (selectors.EVENT_READ if watch.reader else 0) | (
            selectors.EVENT_WRITE if watch.writer else 0
        )
        return selectors.SelectorKey(watch.file, fd, events, (watch.reader, watch.writer))

    def close(self) -> None:
        self.clear()

    def number_of(self, file: Any) -> int:
        try:
            fd = file if isinstance(file, int) else int(file.fileno())
        except (AttributeError, TypeError, ValueError):
            fd = None
        if fd is not None and fd >= 0:
            return fd
        # A file that was closed while it was watched no longer knows its number.
        for known, watch in self.items():
            if watch.file is file:
                return known
        raise ValueError(
            f"Invalid file object: {file!r}" if fd is None else f"Invalid file descriptor: {fd}"
        )


class WatchingLoop(_native.LoopBase):
    """Replaces the four methods through which asyncio's loop uses its selector."""

    _selector: Watches

    def _add_reader(self, file: Any, callback: Callable[..., object], *args: object) -> Any:
        return self._watch(file, True, self._handle_for(callback, args))

    def _add_writer(self, file: Any, callback: Callable[..., object], *args: object) -> Any:
        return self._watch(file, False, self._handle_for(callback, args))

    def _remove_reader(self, file: Any) -> bool:
        return not self._closed and self._watch(file, True, None) is not None

    def _remove_writer(self, file: Any) -> bool:
        return not self._closed and self._watch(file, False, None) is not None

    def _handle_for(self: Any, callback: Callable[..., object], args: tuple[object, ...]) -> Any:
        if self._closed:
            raise RuntimeError("Event loop is closed")
        # asyncio's own notes where it was made.
        return asyncio.Handle(callback, args, self) if self._debug else self._handle(callback, args)

    def _watch(self, file: Any, reading: bool, handle: Any) -> Any:
        """Sets or removes one direction's handle. Returns it, or else the one that was removed."""
        watches = self._selector
        fd = file if type(file) is int and file >= 0 else watches.number_of(file)
        replaced = other = None
        if old := watches.get(fd):
            replaced, other = (old.reader, old.writer) if reading else (old.writer, old.reader)
            if not (handle or replaced):
                return None
            # The number may by now be that of another file, so a watch is always made anew.
            old.close()
            del watches[fd]
            if replaced:
                replaced.cancel()
        if handle or other:
            reader, writer = (handle, other) if reading else (other, handle)
            watches[fd] = Watch(self, fd, file, reader, writer)
        return handle or replaced
