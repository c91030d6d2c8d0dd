"""The loop's default executor: as many threads as asyncio's, and an unbounded queue."""

from __future__ import annotations

import asyncio
import os
import threading
import weakref
from asyncio import futures
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sixphase import _raw as raw
from sixphase._executor_queue import Queue

if TYPE_CHECKING:
    from sixphase._loop import Loop

MAX_THREADS = min(32, (getattr(os, "process_cpu_count", os.cpu_count)() or 1) + 4)


def _finish(
    loop: Loop, future: asyncio.Future[Any], result: object, failure: BaseException | None
) -> None:
    raw.six_loop_unhold(loop)
    if future.done():
        return
    if failure is None:
        future.set_result(result)
    else:
        future.set_exception(_for_future(failure))


def _for_future(failure: BaseException) -> BaseException:
    if isinstance(failure, StopIteration):
        replacement = RuntimeError("a function in an executor raised StopIteration")
        replacement.__cause__ = failure
        return replacement
    # asyncio has classes of its own for some of concurrent.futures' exceptions.
    return futures._convert_future_exc(failure)  # type: ignore[attr-defined,no-any-return]


class DefaultExecutor:
    """Its threads end when the loop is closed or the interpreter exits, after the queued jobs."""

    def __init__(self) -> None:
        self._queue = Queue(_finish)
        self._threads: list[threading.Thread] = []
        self._open = not _exiting
        _executors.add(self)

    def start(
        self, loop: Loop, function: Callable[..., object], args: tuple[Any, ...]
    ) -> asyncio.Future[Any]:
        if not self._open:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if len(self._threads) < min(self._queue.unfinished + 1, MAX_THREADS):
            self._add_thread()
        future = loop.create_future()
        raw.six_loop_hold(loop)
        self._queue.put((loop, future, function, args))
        return future

    def _add_thread(self) -> None:
        thread = threading.Thread(target=self._queue.serve, name=f"asyncio_{len(self._threads)}")
        thread.start()
        self._threads.append(thread)
        # The interpreter may have begun to exit while the thread started.
        if not self._open:
            self._queue.put(None)
            raise RuntimeError("cannot schedule new futures after shutdown")

    def shutdown(self, wait: bool = True) -> None:
        self._open = False
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads if wait else ():
            if thread is not threading.current_thread():
                thread.join()


_executors: weakref.WeakSet[DefaultExecutor] = weakref.WeakSet()
_exiting = False


def _before_exit() -> None:
    global _exiting
    _exiting = True
    for executor in list(_executors):
        executor.shutdown()


# Unlike atexit's, these run before the interpreter waits for its threads.
threading._register_atexit(_before_exit)  # type: ignore[attr-defined]
