"""The thread pool: running blocking functions on it, sizing it, and measuring it."""

from __future__ import annotations

import asyncio
import atexit
import os
from collections.abc import Callable
from typing import Literal, NamedTuple, ParamSpec, TypeVar

from sixphase import _native, _pool
from sixphase import _raw as raw
from sixphase._jobs import cancel, explained
from sixphase._running import get_loop
from sixphase.errors import Error

__all__ = ["Metrics", "Pool", "cancelled", "current", "run", "use"]

_P = ParamSpec("_P")
_T = TypeVar("_T")

Lane = Literal["file", "cpu", "lookup", "user"]

_LANES = {
    "file": raw.SIX_LANE_FILE,
    "cpu": raw.SIX_LANE_CPU,
    "lookup": raw.SIX_LANE_LOOKUP,
    "user": raw.SIX_LANE_USER,
    None: raw.SIX_LANE_ALL,
}

atexit.register(_pool.before_exit)
os.register_at_fork(after_in_child=_pool.after_fork)


class Metrics(NamedTuple):
    """Counts of jobs, and the seconds that they waited for a thread."""

    queued: int
    running: int
    completed: int
    refused: int
    total_wait: float
    longest_wait: float


class Pool:
    """Threads that run the jobs of one loop or several. Any thread may use it."""

    def __init__(self, size: int | None = None, *, max_queued: int | None = None) -> None:
        self._handle = raw.six_pool_new()
        if size is not None:
            self.size = size
        if max_queued is not None:
            self.max_queued = max_queued

    @classmethod
    def _wrap(cls, handle: _native.Object) -> Pool:
        pool = cls.__new__(cls)
        pool._handle = handle
        return pool

    @property
    def size(self) -> int:
        """How many jobs run at once, from 1 to 1,024. It can be changed while they run."""
        return raw.six_pool_get(self._handle, raw.SIX_POOL_SIZE)

    @size.setter
    def size(self, size: int) -> None:
        self._set(raw.SIX_POOL_SIZE, size, "size must be from 1 to 1024")

    @property
    def max_queued(self) -> int:
        """How many jobs may wait in each lane."""
        return raw.six_pool_get(self._handle, raw.SIX_POOL_MAX_QUEUED)

    @max_queued.setter
    def max_queued(self, count: int) -> None:
        self._set(raw.SIX_POOL_MAX_QUEUED, count, "max_queued must be from 1 to 2**31 - 1")

    @property
    def threads(self) -> int:
        """How many threads exist now."""
        return raw.six_pool_metric(self._handle, raw.SIX_LANE_ALL, raw.SIX_POOL_THREADS)

    def metrics(self, lane: Lane | None = None) -> Metrics:
        """Measures one lane, or all together."""
        if lane not in _LANES:
            raise ValueError(f"the lanes are file, cpu, lookup and user, not {lane!r}")

        def get(metric: int) -> int:
            return raw.six_pool_metric(self._handle, _LANES[lane], metric)

        return Metrics(
            get(raw.SIX_POOL_QUEUED),
            get(raw.SIX_POOL_RUNNING),
            get(raw.SIX_POOL_COMPLETED),
            get(raw.SIX_POOL_REFUSED),
            get(raw.SIX_POOL_TOTAL_WAIT_NS) / 1e9,
            get(raw.SIX_POOL_LONGEST_WAIT_NS) / 1e9,
        )

    def _set(self, setting: int, value: int, rule: str) -> None:
        try:
            raw.six_pool_set(self._handle, setting, value)
        except (OverflowError, ValueError):
            raise ValueError(f"{rule}, not {value}") from None


def current() -> Pool:
    """Returns the loop's pool."""
    loop = get_loop()
    if loop._pool is None:
        loop._pool = raw.six_loop_pool(loop)
    return Pool._wrap(loop._pool)


def use(pool: Pool) -> None:
    """Makes the loop use `pool`, which other loops may share. The loop must have no jobs."""
    loop = get_loop()
    try:
        raw.six_loop_set_pool(loop, pool._handle)
    except Error as error:
        if error.status == raw.SIX_EBUSY:
            raise RuntimeError("a loop cannot change its pool while it has jobs") from None
        raise
    loop._pool = pool._handle


async def run(function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
    """Calls a blocking function on the pool, in a copy of the present context.

    If the caller is cancelled, a call that has not started never does. One that has started runs
    on, and can ask `cancelled`.
    """
    loop = get_loop()
    if loop._pool is None:
        loop._pool = raw.six_loop_pool(loop)
    done = loop.create_future()
    try:
        call = _pool.start(loop, done, function, args, kwargs)
    except Error as error:
        raise explained(error) from None
    try:
        await done
    except asyncio.CancelledError:
        cancel(loop, call.job)
        raise
    return call.take()


def cancelled() -> bool:
    """Inside a function on the pool: whether its caller, its loop or the program has given up."""
    return _pool.cancelled()
