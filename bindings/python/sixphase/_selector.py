"""A selector whose descriptors the core watches, for the parts of asyncio that are reused."""

from __future__ import annotations

import functools
import os
import selectors
import weakref
from typing import TYPE_CHECKING, Any

from sixphase import _native
from sixphase import _raw as raw
from sixphase.errors import Error

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike

_EVENTS = {
    selectors.EVENT_READ: raw.SIX_READABLE,
    selectors.EVENT_WRITE: raw.SIX_WRITABLE,
    selectors.EVENT_READ | selectors.EVENT_WRITE: raw.SIX_READABLE | raw.SIX_WRITABLE,
}


def _queue_handle(reference: weakref.ref[Selector], fd: int, which: int) -> None:
    selector = reference()
    if selector is not None:
        selector.loop._enqueue(selector.get_key(fd).data[which])


# SelectSelector is the public class that only keeps the books: it makes no kernel object.
class Selector(selectors.SelectSelector):
    """Queues the handles that asyncio registers, a (reader, writer) pair for each descriptor."""

    def __init__(self, loop: _native.LoopBase) -> None:
        super().__init__()
        self.loop = loop
        self.watchers: dict[int, _native.Object] = {}

    def register(
        self, fileobj: FileDescriptorLike, events: int, data: Any = None
    ) -> selectors.SelectorKey:
        key = super().register(fileobj, events, data)
        try:
            self.watchers[key.fd] = self._watch(key.fd, events)
        except BaseException:
            super().unregister(fileobj)
            raise
        return key

    def _watch(self, fd: int, events: int) -> _native.Object:
        was_blocking = os.get_blocking(fd)
        watcher = raw.six_watcher_new(self.loop, fd, _EVENTS[events])
        if was_blocking:
            # asyncio leaves the mode alone, which a terminal's input shares with its output.
            os.set_blocking(fd, True)
        for which, event in enumerate(("readable", "writable")):
            # A weak reference, or the core would keep a loop that nobody closed alive for ever.
            listener = functools.partial(_queue_handle, weakref.ref(self), fd, which)
            raw.six_emitter_add(watcher, event, 0, listener)
        return watcher

    def modify(
        self, fileobj: FileDescriptorLike, events: int, data: Any = None
    ) -> selectors.SelectorKey:
        # The number may by now be that of another file, so the watcher is always made anew.
        self.unregister(fileobj)
        return self.register(fileobj, events, data)

    def unregister(self, fileobj: FileDescriptorLike) -> selectors.SelectorKey:
        key = super().unregister(fileobj)
        try:
            raw.six_object_close(self.watchers.pop(key.fd))
        except Error as error:
            if error.status != raw.SIX_EFORKED:
                raise
        return key

    def close(self) -> None:
        super().close()
        self.watchers.clear()
