"""Node's EventEmitter."""

from __future__ import annotations

import asyncio
import contextvars
import warnings
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar, overload

from sixphase import _native
from sixphase import _raw as raw
from sixphase._running import report, spawn
from sixphase.errors import UnhandledError

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["EventEmitter", "MaxListenersExceededWarning"]

Listener = Callable[..., object]
_L = TypeVar("_L", bound=Listener)


class MaxListenersExceededWarning(RuntimeWarning):
    """An event has more listeners than its emitter expects, which often means a leak."""


class EventEmitter(_native.Emitter):
    """Calls listeners by event name, in order, before `emit` returns.

    A listener that is a coroutine function starts a task, and its failure is emitted as "error".
    An "error" that nobody listens to is raised.
    """

    @overload
    def on(self, event: str) -> Callable[[_L], _L]: ...
    @overload
    def on(self, event: str, listener: Listener) -> Self: ...
    def on(self, event: str, listener: Listener | None = None) -> Self | Callable[[_L], _L]:
        """Adds a listener after the others. Without one, returns a decorator."""
        return self._listen(event, listener, 0)

    @overload
    def once(self, event: str) -> Callable[[_L], _L]: ...
    @overload
    def once(self, event: str, listener: Listener) -> Self: ...
    def once(self, event: str, listener: Listener | None = None) -> Self | Callable[[_L], _L]:
        """Adds a listener that is removed just before its first call."""
        return self._listen(event, listener, raw.SIX_ONCE)

    def prepend_listener(self, event: str, listener: Listener) -> Self:
        """Adds a listener before the others."""
        self._listen(event, listener, raw.SIX_PREPEND)
        return self

    def prepend_once_listener(self, event: str, listener: Listener) -> Self:
        """Adds a listener before the others, for one call."""
        self._listen(event, listener, raw.SIX_PREPEND | raw.SIX_ONCE)
        return self

    def off(self, event: str, listener: Listener) -> Self:
        """Removes the last of the event's listeners that equals `listener`, if any does."""
        for number, candidate in reversed(self._listeners(event)):
            if candidate == listener:
                self._in_turn(raw.six_emitter_remove, number)
                break
        return self

    add_listener = on
    remove_listener = off

    def remove_all_listeners(self, event: str | None = None) -> Self:
        """Removes the listeners of one event, or of all."""
        self._in_turn(raw.six_emitter_remove_all, event)
        return self

    def listeners(self, event: str) -> list[Callable[..., Any]]:
        """Returns the event's listeners, in the order of their calls."""
        return [listener for _, listener in self._listeners(event)]

    def listener_count(self, event: str, listener: Listener | None = None) -> int:
        """Returns how many listeners the event has, or how many of them equal `listener`."""
        if listener is None:
            return self._in_turn(raw.six_emitter_count, event)
        return self.listeners(event).count(listener)

    def event_names(self) -> list[str]:
        """Returns the events that have listeners, oldest first."""
        names: list[str] = []
        self._in_turn(raw.six_emitter_names, lambda *found: names.extend(found))
        return names

    @property
    def max_listeners(self) -> int:
        """How many listeners an event can have without a warning: 10 at first, 0 for any number."""
        return self._in_turn(raw.six_emitter_max_listeners)

    @max_listeners.setter
    def max_listeners(self, limit: int) -> None:
        if limit < 0:
            raise ValueError(f"max_listeners cannot be negative: {limit}")
        self._in_turn(raw.six_emitter_set_max_listeners, limit)

    def wait_for(self, event: str) -> asyncio.Future[tuple[Any, ...]]:
        """Returns a future of the event's next arguments. An "error" before that fails it."""
        future: asyncio.Future[tuple[Any, ...]] = asyncio.get_running_loop().create_future()

        def finish(*args: object) -> None:
            forget()
            if not future.done():
                future.set_result(args)

        def fail(error: object = None, *_: object) -> None:
            forget()
            if not future.done():
                future.set_exception(_as_exception(error))

        def forget(*_: object) -> None:
            self.off(event, finish).off("error", fail)

        self.on(event, finish)
        if event != "error":
            self.on("error", fail)
        future.add_done_callback(forget)
        return future

    def _listen(
        self, event: str, listener: Listener | None, flags: int
    ) -> Self | Callable[[_L], _L]:
        if listener is None:

            def decorate(function: _L) -> _L:
                self._listen(event, function, flags)
                return function

            return decorate
        if self._add(event, listener, flags):
            warnings.warn(
                f"{self.listener_count(event)} listeners of {event!r} on {self!r}: "
                "if that is no leak, raise its max_listeners",
                MaxListenersExceededWarning,
                stacklevel=3,
            )
        return self

    def _spawn(self, coroutine: Coroutine[Any, Any, object]) -> None:
        spawn(coroutine, self._listener_failed)

    def _listener_failed(self, error: BaseException) -> None:
        # A failure of the task that an "error" listener starts must not come back here.
        if _in_error_listener.get():
            report(error)
            return
        _in_error_listener.set(True)
        try:
            self.emit("error", error)
        except Exception as unhandled:
            report(unhandled)


_in_error_listener = contextvars.ContextVar("in_error_listener", default=False)


def _as_exception(error: object) -> BaseException:
    return error if isinstance(error, BaseException) else UnhandledError(error)
