"""The loop's default executor."""

from __future__ import annotations

import asyncio
import functools
from asyncio import futures
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, thread
from typing import TYPE_CHECKING, Any

from sixphase import _raw as raw

if TYPE_CHECKING:
    from sixphase._loop import Loop


class _Job:
    """Takes the place of the pool's own work item, which reports through a second future."""

    __slots__ = ("args", "function", "future", "loop")

    def __init__(self, loop: Loop, function: Callable[..., object], args: tuple[Any, ...]) -> None:
        self.loop = loop
        self.function = function
        self.args = args
        self.future = loop.create_future()

    def run(self, *_: object) -> None:
        result, failure = None, None
        try:
            if not self.future.cancelled():
                result = self.function(*self.args)
        except BaseException as error:
            failure = error
        try:
            self.loop.call_soon_threadsafe(_finish, self.loop, self.future, result, failure)
        except RuntimeError:
            pass  # The loop is closed, so nobody waits.
        finally:
            # The failure's traceback holds this frame.
            del self, failure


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


class _IdleCount:
    """Stands in for the pool's semaphore, on which nobody ever waits, at a fraction of its cost."""

    def __init__(self) -> None:
        self._tokens: list[None] = []
        self.release = functools.partial(self._tokens.append, None)

    def acquire(self, timeout: float) -> bool:
        try:
            self._tokens.pop()
        except IndexError:
            return False
        return True


class DefaultExecutor(ThreadPoolExecutor):
    """asyncio's default pool, with a shorter way in and out for the loop."""

    def __init__(self) -> None:
        super().__init__(thread_name_prefix="asyncio")
        self._idle_semaphore = _IdleCount()  # type: ignore[assignment]

    def start(
        self, loop: Loop, function: Callable[..., object], args: tuple[Any, ...]
    ) -> asyncio.Future[Any]:
        if self._shutdown or thread._shutdown:
            raise RuntimeError("cannot schedule new futures after shutdown")
        job: Any = _Job(loop, function, args)
        raw.six_loop_hold(loop)
        self._work_queue.put(job)
        self._adjust_thread_count()
        return job.future  # type: ignore[no-any-return]
