"""Keeping the loop unblocked: measuring it, catching what blocks it, and splitting long work."""

from __future__ import annotations

import contextlib
import contextvars
import faulthandler
import os
import signal
import threading
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, overload

from sixphase import _raw as raw
from sixphase._resource import Resource, fileno
from sixphase._running import get_loop
from sixphase.errors import Error, from_status
from sixphase.timers import nanoseconds

if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike

__all__ = ["Blockage", "Monitor", "Watchdog", "serving", "split"]

_T = TypeVar("_T")

_PHASES = ("tick", "timers", "pending", "prepare", "poll", "check", "close")
_STDERR = 2


class Monitor(Resource):
    """Measures the loop from now on. Lag is how late a timer of `period` fires. All in seconds."""

    def __init__(self, period: float = 0.01) -> None:
        if not period >= 0.001:
            raise ValueError(f"period must be at least 0.001 seconds, not {period!r}")
        super().__init__(raw.six_monitor_new(get_loop(), nanoseconds(period)))

    def lag(self, percentile: float) -> float:
        """Returns the lag that `percentile` percent of the samples do not pass."""
        if not 0 <= percentile <= 100:
            raise ValueError(f"percentile must be from 0 to 100, not {percentile!r}")
        return raw.six_monitor_lag(self, percentile) / 1e9

    @property
    def samples(self) -> int:
        return raw.six_monitor_get(self, raw.SIX_MONITOR_SAMPLES)

    @property
    def min_lag(self) -> float:
        return raw.six_monitor_get(self, raw.SIX_MONITOR_LAG_MIN_NS) / 1e9

    @property
    def max_lag(self) -> float:
        return raw.six_monitor_get(self, raw.SIX_MONITOR_LAG_MAX_NS) / 1e9

    @property
    def mean_lag(self) -> float:
        return raw.six_monitor_get(self, raw.SIX_MONITOR_LAG_MEAN_NS) / 1e9

    @property
    def idle(self) -> float:
        """The time that the loop spent waiting, or not running."""
        return raw.six_monitor_get(self, raw.SIX_MONITOR_IDLE_NS) / 1e9

    @property
    def busy(self) -> float:
        """All the other time."""
        return raw.six_monitor_get(self, raw.SIX_MONITOR_BUSY_NS) / 1e9

    @property
    def utilization(self) -> float:
        """The share of the time that the loop was busy, from 0 to 1."""
        busy = self.busy
        return busy and busy / (busy + self.idle)

    def reset(self) -> None:
        """Forgets all that was measured so far."""
        raw.six_monitor_reset(self)


class Blockage(NamedTuple):
    """A watchdog's report."""

    running: float
    """The seconds that the callback had run when it was reported."""
    phase: str
    serving: str
    skipped: int
    """How many slow callbacks since the last report had none, because of the rate limit."""


class _StackDumper:
    """A real-time signal whose handler writes its thread's stack, without needing the GIL."""

    _lock = threading.Lock()
    _taken: frozenset[int] = frozenset()

    def __init__(self, fd: int) -> None:
        with self._lock:
            # The lowest real-time signals are the ones that other libraries pick.
            for number in range(signal.SIGRTMAX - 1, signal.SIGRTMIN + 8, -1):
                if number not in self._taken and signal.getsignal(number) == signal.SIG_DFL:
                    break
            else:
                raise from_status(raw.SIX_ELIMIT, "no signal is free for stacks: pass stack=False")
            self.signal = number
            self._fd = os.dup(fd)
            faulthandler.register(number, self._fd, all_threads=False)
            _StackDumper._taken |= {number}

    def close(self, *_: object) -> None:
        with self._lock:
            faulthandler.unregister(self.signal)
            os.close(self._fd)
            _StackDumper._taken -= {self.signal}


class Watchdog(Resource):
    """Reports a callback that has run for `threshold` seconds, while it is still running.

    A report is a line on `file`, at most one in `quiet` seconds, and then the stack of the blocking
    line. That works also while the GIL is held. Once the loop runs again, the watchdog emits
    "report" with a `Blockage`. A loop has one watchdog at most, which closes with it.
    """

    def __init__(
        self,
        threshold: float = 1.0,
        *,
        quiet: float = 10.0,
        file: FileDescriptorLike | None = _STDERR,
        prefix: str = "sixphase: ",
        stack: bool = True,
    ) -> None:
        if not threshold >= 0.001:
            raise ValueError(f"threshold must be at least 0.001 seconds, not {threshold!r}")
        super().__init__(raw.six_watchdog_new(get_loop(), None))
        try:
            raw.six_watchdog_set(self, raw.SIX_WATCHDOG_QUIET_NS, nanoseconds(quiet))
            if file is not None:
                self._log_to(fileno(file), prefix, stack)
            raw.six_watchdog_set(self, raw.SIX_WATCHDOG_THRESHOLD_NS, nanoseconds(threshold))
        except BaseException:
            self.close()
            raise
        self._add("blocked", self._report, 0)

    def _log_to(self, fd: int, prefix: str, stack: bool) -> None:
        raw.six_watchdog_log_to(self, fd, prefix)
        if stack:
            dumper = _StackDumper(fd)
            self._add("close", dumper.close, 0)
            raw.six_watchdog_set(self, raw.SIX_WATCHDOG_SIGNAL, dumper.signal)

    def _report(self, running_ns: int, phase: int, serving: str, skipped: int) -> None:
        self.emit("report", Blockage(running_ns / 1e9, _PHASES[phase], serving, skipped))


@contextlib.contextmanager
def serving(name: str) -> Generator[None, None, None]:
    """Names the work in the block for the watchdog's report. The block must not await."""
    loop = get_loop()
    raw.six_loop_serving(loop, None, name)
    try:
        yield
    finally:
        raw.six_loop_serving(loop, None, None)


@overload
async def split(steps: Generator[object, None, _T], slice: float = 0.005) -> _T: ...
@overload
async def split(steps: Iterable[object], slice: float = 0.005) -> Any: ...
async def split(steps: Iterable[object], slice: float = 0.005) -> Any:
    """Runs a generator to its end, for `slice` seconds of each turn, and returns its result.

    It can pause at each `yield`. Any other iterable is used up in the same way.
    """
    loop = get_loop()
    done = loop.create_future()
    iterator = iter(steps)
    advance = iterator.__next__
    run = contextvars.copy_context().run

    def step() -> None:
        try:
            if not done.done():
                run(advance)
                return
        except StopIteration as end:
            if not done.done():
                done.set_result(end.value)
        except (KeyboardInterrupt, SystemExit):
            done.cancel()
            raise
        except BaseException as error:
            if not done.done():
                done.set_exception(error)
        raw.six_timer_cancel(loop, work)

    work = raw.six_split_start(loop, nanoseconds(slice), step)
    try:
        return await done
    finally:
        with contextlib.suppress(Error):
            raw.six_timer_cancel(loop, work)
        if isinstance(iterator, Generator):
            run(iterator.close)
