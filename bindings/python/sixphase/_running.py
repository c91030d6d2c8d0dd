"""Which loop a call belongs to, and running it."""

import asyncio
import contextlib
import os
import sys
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, overload

from sixphase import _raw as raw
from sixphase._loop import Loop

_T = TypeVar("_T")


class _Thread(threading.local):
    # The loop that calls outside any run add to, and that the next `run` runs.
    loop: Loop | None = None


_thread = _Thread()
os.register_at_fork(after_in_child=lambda: setattr(_thread, "loop", None))


def new_event_loop() -> Loop:
    """Makes an asyncio event loop on the core."""
    return Loop()


def get_loop() -> Loop:
    """Returns the running loop, or else the one that this thread's next `run` will run."""
    running = asyncio._get_running_loop()
    if isinstance(running, Loop):
        return running
    if running is not None:
        kind = f"{type(running).__module__}.{type(running).__qualname__}"
        raise RuntimeError(
            f"this needs sixphase's event loop, but a {kind} is running: start the program with "
            "sixphase.run(main()), or pass loop_factory=sixphase.new_event_loop"
        )
    if _thread.loop is None or _thread.loop.is_closed():
        _thread.loop = Loop()
    return _thread.loop


def _raise(error: BaseException) -> None:
    raise error


def report(error: BaseException) -> None:
    """Hands a failure that nobody waits for to the running loop."""
    loop = asyncio.get_running_loop()
    if isinstance(loop, Loop):
        raw.six_next_tick(loop, lambda: _raise(error))
    else:
        loop.call_exception_handler({"message": "Unhandled error", "exception": error})


# A loop holds its tasks only weakly.
_tasks: set[asyncio.Task[object]] = set()


def spawn(
    coroutine: Coroutine[Any, Any, object], failed: Callable[[BaseException], None] = report
) -> None:
    """Runs the coroutine that a callback returned."""

    def finish(task: asyncio.Task[object]) -> None:
        _tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            failed(error)

    task = (asyncio._get_running_loop() or get_loop()).create_task(coroutine)
    _tasks.add(task)
    task.add_done_callback(finish)


@overload
def run(main: None = None, *, debug: bool | None = None) -> None: ...
@overload
def run(main: Coroutine[Any, Any, _T], *, debug: bool | None = None) -> _T: ...
def run(main: Coroutine[Any, Any, _T] | None = None, *, debug: bool | None = None) -> _T | None:
    """Runs a coroutine as `asyncio.run` does, or with none, runs until nothing is left to do.

    Timers, servers and the like that the thread made beforehand are part of the run. The loop is
    closed at the end, with all that lives on it.
    """
    if asyncio._get_running_loop() is not None:
        raise RuntimeError("sixphase.run() cannot be called from a running event loop")
    if main is not None and not asyncio.iscoroutine(main):
        raise TypeError(f"a coroutine was expected, got {main!r}")
    loop = get_loop()
    if debug is not None:
        loop.set_debug(debug)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(setattr, _thread, "loop", None)
        cleanup.callback(asyncio.set_event_loop, None)
        asyncio.set_event_loop(loop)
        if main is not None and sys.version_info >= (3, 11):
            # It turns the first Ctrl-C into a cancellation.
            return cleanup.enter_context(asyncio.Runner(loop_factory=lambda: loop)).run(main)
        cleanup.callback(_wind_up, loop)
        if main is not None:
            return loop.run_until_complete(main)
        loop.run_until_idle()
        return None


def _wind_up(loop: Loop) -> None:
    """Ends as asyncio.run does, but with no needless turn, in which unreferenced timers fire."""
    with contextlib.closing(loop):
        if tasks := asyncio.all_tasks(loop):
            for task in tasks:
                task.cancel()
            loop.run_until_complete(asyncio.wait(tasks))
        if loop._asyncgens:
            loop.run_until_complete(loop.shutdown_asyncgens())
        if loop._default_executor is None:
            return
        if raw.six_loop_is_alive(loop):
            # A job that is still running may need the loop.
            loop.run_until_complete(loop.shutdown_default_executor())
        else:
            loop._default_executor.shutdown()
