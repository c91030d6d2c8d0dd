"""Watching descriptors and signals, as emitters."""

from __future__ import annotations

import signal
from typing import TYPE_CHECKING

from sixphase import _raw as raw
from sixphase._resource import Resource, fileno
from sixphase._running import get_loop
from sixphase.errors import from_status

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike

__all__ = ["SignalWatcher", "Watcher"]


def _events(readable: bool, writable: bool) -> int:
    return (raw.SIX_READABLE if readable else 0) | (raw.SIX_WRITABLE if writable else 0)


class Watcher(Resource):
    """Emits "readable" and "writable" in each turn, for as long as they hold for a descriptor.

    The descriptor is made non-blocking, and stays the caller's. The watcher has a duplicate, so a
    socket's peer sees it close only once the watcher is closed too.
    """

    def __init__(
        self, file: FileDescriptorLike, *, readable: bool = True, writable: bool = False
    ) -> None:
        super().__init__(raw.six_watcher_new(get_loop(), fileno(file), _events(readable, writable)))

    def watch(self, *, readable: bool = False, writable: bool = False) -> None:
        """Changes what it waits for. With neither, it does not keep the loop running."""
        raw.six_watcher_set(self, _events(readable, writable))


class SignalWatcher(Resource):
    """Emits "signal" with the number, in place of the signal's handler until it is closed.

    It works on any thread's loop. As in Node, it keeps the loop running only after `ref`.
    """

    def __init__(self, number: int) -> None:
        if number not in signal.valid_signals() or number in (signal.SIGKILL, signal.SIGSTOP):
            raise from_status(raw.SIX_EINVAL, f"signal {number} cannot be caught")
        super().__init__(raw.six_signal_new(get_loop(), number))
