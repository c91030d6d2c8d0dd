"""Node's timers. Times are in seconds, and each callback runs in the context that set it."""

from __future__ import annotations

import contextvars
import functools
import math
import types
from collections.abc import Callable
from typing import TYPE_CHECKING

from sixphase import _raw as raw
from sixphase._running import get_loop, spawn
from sixphase.errors import Error

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Immediate", "Timeout", "next_tick", "set_immediate", "set_interval", "set_timeout"]

Callback = Callable[..., object]


def nanoseconds(seconds: float) -> int:
    """Converts a duration, rounding up. Infinity is the longest that the core knows."""
    if not seconds >= 0:
        raise ValueError(f"a duration must be zero or more seconds, not {seconds!r}")
    return math.ceil(min(seconds * 1e9, 2**64 - 1))


def _call(callback: Callback, args: tuple[object, ...]) -> None:
    result = callback(*args)
    if isinstance(result, types.CoroutineType):
        spawn(result)


def _bind(callback: Callback, args: tuple[object, ...]) -> Callable[[], None]:
    if not callable(callback):
        raise TypeError(f"a callback must be callable, not {type(callback).__name__}")
    return functools.partial(contextvars.copy_context().run, _call, callback, args)


class _Scheduled:
    __slots__ = ("__weakref__", "_id", "_loop", "_referenced")
    _id: int

    def __init__(self) -> None:
        self._loop = get_loop()
        self._referenced = True

    def _if_pending(self, function: Callable[..., object], *args: object) -> bool:
        try:
            function(self._loop, self._id, *args)
        except Error as error:
            if error.status != raw.SIX_ESTALE:
                raise
            return False
        return True

    def cancel(self) -> None:
        """Stops it for good. Once it is over, this does nothing."""
        self._if_pending(raw.six_timer_cancel)

    def ref(self) -> Self:
        """Lets it keep `sixphase.run()` going, as it does at first."""
        self._referenced = True
        self._if_pending(raw.six_timer_set_ref, True)
        return self

    def unref(self) -> Self:
        """Lets `sixphase.run()` end before it has fired."""
        self._referenced = False
        self._if_pending(raw.six_timer_set_ref, False)
        return self

    def has_ref(self) -> bool:
        return self._referenced

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()


class Immediate(_Scheduled):
    """What `set_immediate` returns."""

    __slots__ = ()

    def __init__(self, call: Callable[[], None]) -> None:
        super().__init__()
        self._id = raw.six_immediate_start(self._loop, call)


class Timeout(_Scheduled):
    """What `set_timeout` and `set_interval` return."""

    __slots__ = ("_start",)

    def __init__(self, start: Callable[..., int], delay: float, call: Callable[[], None]) -> None:
        super().__init__()
        self._start: Callable[[], int] | None
        self._start = functools.partial(start, self._loop, nanoseconds(delay), call)
        self._id = self._start()

    def cancel(self) -> None:
        super().cancel()
        self._start = None

    def refresh(self) -> Self:
        """Starts its delay again from now, even if it has fired, unless it was cancelled."""
        if self._start and not self._if_pending(raw.six_timer_refresh):
            self._id = self._start()
            raw.six_timer_set_ref(self._loop, self._id, self._referenced)
        return self


def set_timeout(callback: Callback, delay: float = 0, *args: object) -> Timeout:
    """Calls `callback(*args)` once, in the timers phase, no sooner than `delay` from now."""
    return Timeout(raw.six_timer_start, delay, _bind(callback, args))


def set_interval(callback: Callback, period: float, *args: object) -> Timeout:
    """Calls `callback(*args)` every `period`, until it is cancelled."""
    return Timeout(raw.six_interval_start, period, _bind(callback, args))


def set_immediate(callback: Callback, *args: object) -> Immediate:
    """Calls `callback(*args)` in the check phase, which follows the poll for I/O."""
    return Immediate(_bind(callback, args))


def next_tick(callback: Callback, *args: object) -> None:
    """Calls `callback(*args)` as soon as the running callback returns."""
    raw.six_next_tick(get_loop(), _bind(callback, args))
