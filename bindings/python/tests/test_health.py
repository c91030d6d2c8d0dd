"""The monitor, the watchdog and split computations."""

import asyncio
import contextvars
import os
import select
import signal
import subprocess
import sys
import textwrap
import threading
import time

import pytest

import sixphase
from sixphase import health


def read_until(fd, text):
    seen = ""
    while text not in seen:
        assert select.select([fd], [], [], 60)[0], f"no {text!r} in {seen!r}"
        chunk = os.read(fd, 4096)
        assert chunk, f"no {text!r} in {seen!r}"
        seen += chunk.decode()
    return seen


@pytest.fixture
def log():
    ends = os.pipe()
    yield ends
    for end in ends:
        os.close(end)


@pytest.mark.parametrize(
    "blocker",
    [
        "time.sleep(600)",
        "re.match(r'(a+)+$', 'a' * 64 + 'b')",
        # Over and over, because a single call has an end; the GIL is held from first to last.
        "collections.deque(map(json.loads, itertools.repeat(document)), 0)",
    ],
)
def test_report_names_the_blocking_line_while_it_still_runs(tmp_path, blocker):
    program = tmp_path / "program.py"
    program.write_text(
        textwrap.dedent(f"""\
        import collections, itertools, json, re, time, sixphase, sixphase.health
        document = "[" + "[1.5]," * 500_000 + "0]"
        async def handler():
            with sixphase.health.serving("the job"):
                watchdog = sixphase.health.Watchdog(0.05, quiet=0)
            with sixphase.health.serving("the job"):
                {blocker}
        sixphase.run(handler())
        """)
    )
    with subprocess.Popen([sys.executable, program], stderr=subprocess.PIPE) as child:
        try:
            seen = read_until(child.stderr.fileno(), 'program.py", line 7 in handler')
            assert child.poll() is None
        finally:
            child.kill()
    assert "sixphase: the loop has been blocked for " in seen
    assert " ms in the prepare phase, serving the job\n" in seen


def test_report_is_emitted_once_the_loop_runs_again(log):
    def block():
        with health.serving("a\nb"):
            read_until(log[0], "serving a\\x0ab\n")

    async def main():
        reports = asyncio.Queue()
        async with health.Watchdog(0.02, quiet=0, file=log[1], stack=False) as watchdog:
            watchdog.on("report", reports.put_nowait)
            sixphase.set_immediate(block)
            while not (report := await reports.get()).serving:
                pass
            return report

    report = sixphase.run(main())
    assert (report.phase, report.serving) == ("check", "a\\x0ab")
    assert report.running >= 0.02


def test_stack_is_that_of_the_loops_own_thread(log):
    async def in_other_thread():
        health.Watchdog(0.02, quiet=0, file=log[1])
        return read_until(log[0], "in in_other_thread")

    seen = []
    thread = threading.Thread(target=lambda: seen.append(sixphase.run(in_other_thread())))
    thread.start()
    thread.join()
    assert "in in_other_thread" in seen[0]
    assert "test_stack_is_that" not in seen[0]


def test_closing_the_loop_gives_back_signals_and_descriptors():
    def state():
        with open("/proc/self/status") as status:
            caught = next(line for line in status if line.startswith("SigCgt"))
        return int(caught.split()[1], 16) >> signal.SIGRTMIN, len(os.listdir("/proc/self/fd"))

    async def main():
        health.Watchdog()
        return state()

    sixphase.run(main())
    before = state()
    assert sixphase.run(main())[0] != before[0]
    assert state() == before


def test_watchdog_refuses_bad_settings_and_a_twin():
    async def main():
        with pytest.raises(ValueError, match="threshold"):
            health.Watchdog(0)
        with pytest.raises(OSError, match="bad file descriptor"):
            health.Watchdog(file=1 << 20)
        with health.Watchdog(file=None), pytest.raises(sixphase.Error, match="already"):
            health.Watchdog()

    sixphase.run(main())


def test_monitor_sees_a_block_as_lag_and_as_busy_time():
    async def main():
        with health.Monitor(0.001) as monitor:
            time.sleep(0.05)
            while monitor.samples < 5:
                await asyncio.sleep(0.002)
        assert monitor.min_lag <= monitor.mean_lag <= monitor.max_lag == monitor.lag(100)
        assert monitor.max_lag >= 0.049
        assert monitor.busy >= 0.05
        assert monitor.utilization == monitor.busy / (monitor.busy + monitor.idle)
        with pytest.raises(ValueError, match="percentile"):
            monitor.lag(101)

    sixphase.run(main())


def test_split_lets_timers_run_and_returns_the_result():
    variable = contextvars.ContextVar("variable")
    ticks = []

    def work():
        while len(ticks) < 3:
            yield
        return variable.get()

    async def main():
        variable.set("the caller's")
        with sixphase.set_interval(ticks.append, 0.001, None):
            return await health.split(work(), 0.001)

    assert sixphase.run(main()) == "the caller's"


def test_split_raises_the_failure_and_takes_any_iterable():
    async def main():
        seen = []
        assert await health.split(map(seen.append, range(1000))) is None
        assert seen == list(range(1000))
        with pytest.raises(ZeroDivisionError):
            await health.split(1 / n for n in (2, 1, 0))

    sixphase.run(main())


def test_cancelling_a_split_closes_its_generator():
    events = []

    def work():
        try:
            events.append("started")
            while True:
                yield
        finally:
            events.append("closed")

    async def main():
        task = asyncio.create_task(health.split(work(), 0))
        while not events:
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
        assert events == ["started", "closed"]

    sixphase.run(main())
