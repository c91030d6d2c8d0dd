"""Node's timers and watchers, and how a plain script runs."""

import asyncio
import contextvars
import math
import os
import signal
import socket
import time

import pytest

import sixphase
from sixphase import next_tick, set_immediate, set_interval, set_timeout
from sixphase.watchers import SignalWatcher, Watcher


def test_inside_io_a_tick_comes_first_then_an_immediate_then_a_zero_timer():
    order = []
    left, right = socket.socketpair()
    with left, right:
        watcher = Watcher(left)

        @watcher.once("readable")
        def schedule():
            watcher.close()
            set_timeout(order.append, 0, "timeout")
            set_immediate(order.append, "immediate")
            next_tick(order.append, "tick")

        right.send(b"x")
        sixphase.run()
    assert order == ["tick", "immediate", "timeout"]


def test_timeout_is_never_early_and_an_interval_can_cancel_itself():
    started, times = time.monotonic(), []

    def tick():
        times.append(time.monotonic() - started)
        if len(times) == 3:
            interval.cancel()

    interval = set_interval(tick, 0.005)
    sixphase.run()
    assert len(times) == 3
    assert all(when >= 0.005 * n for n, when in enumerate(times, 1))


def test_unreferenced_and_cancelled_timers_let_the_run_end():
    fired = []
    unreferenced = set_timeout(fired.append, math.inf, "unreferenced").unref()
    set_timeout(fired.append, 0, "cancelled").cancel()
    set_timeout(fired.append, 0.001, "referenced").unref().ref()
    sixphase.run()
    assert fired == ["referenced"]
    assert not unreferenced.has_ref()
    unreferenced.cancel()


def test_nothing_unreferenced_runs_once_the_run_is_idle():
    fired = []
    set_immediate(lambda: set_immediate(fired.append, "late").unref())
    sixphase.run()
    assert fired == []


def test_refresh_restarts_a_timeout_that_has_fired_but_not_a_cancelled_one():
    fired = []

    def fire():
        fired.append(1)
        if len(fired) == 1:
            set_immediate(timeout.refresh)
        else:
            timeout.cancel()
            timeout.refresh()

    timeout = set_timeout(fire, 0.001)
    sixphase.run()
    assert fired == [1, 1]


def test_callback_runs_in_the_context_that_set_it():
    variable, seen = contextvars.ContextVar("variable"), []

    async def read():
        seen.append(variable.get())

    for value in "ab":
        variable.set(value)
        set_timeout(read)
    sixphase.run()
    assert seen == ["a", "b"]


def test_run_waits_for_tasks_threads_and_subprocesses():
    done = []

    async def work():
        await asyncio.sleep(0.001)
        await asyncio.to_thread(time.sleep, 0.01)
        process = await asyncio.create_subprocess_exec("sleep", "0.01")
        done.append(await process.wait())

    set_immediate(work)
    sixphase.run()
    assert done == [0]


def test_failing_callback_ends_the_run_unless_there_is_an_exception_handler():
    later, handled = [], []
    set_timeout(lambda: 1 // 0)
    set_timeout(later.append, 0, "first")
    with pytest.raises(ZeroDivisionError):
        sixphase.run()

    sixphase.get_loop().set_exception_handler(lambda _, context: handled.append(context))
    set_timeout(lambda: 1 // 0)
    set_timeout(later.append, 0, "second")
    sixphase.run()
    assert later[-1] == "second"
    assert [type(context["exception"]) for context in handled] == [ZeroDivisionError]


@pytest.mark.parametrize("delay", [-1, math.nan])
def test_bad_delay_is_refused(delay):
    with pytest.raises(ValueError, match="zero or more seconds"):
        set_timeout(print, delay)


def test_signal_watcher_takes_a_signal_and_gives_it_back():
    seen = []
    previous = signal.signal(signal.SIGUSR1, lambda *_: seen.append("handler"))
    try:
        watcher = SignalWatcher(signal.SIGUSR1).ref()
        watcher.on("signal", seen.append).on("signal", lambda _: watcher.close())
        os.kill(os.getpid(), signal.SIGUSR1)
        sixphase.run()
        signal.raise_signal(signal.SIGUSR1)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert seen == [signal.SIGUSR1, "handler"]


def test_signal_that_cannot_be_caught_is_refused():
    with pytest.raises(ValueError, match="cannot be caught"):
        SignalWatcher(signal.SIGKILL)


def test_watcher_can_change_what_it_waits_for():
    async def main():
        left, right = socket.socketpair()
        with left, right, Watcher(left, readable=False) as watcher:
            watcher.watch(writable=True)
            assert await watcher.wait_for("writable") == ()
        assert watcher.closed

    sixphase.run(main())
