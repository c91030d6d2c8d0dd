"""The ways to take a figure. Each one's `enter` readies a contender and yields its sampler."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from .environment import PROGRAMS
from .load import Load, Work
from .model import Failure, Sample, Setting
from .processes import Command, Process

Sampler = Callable[[Setting, float], Sample]
"""Takes one run, at a setting and for about that many seconds."""


@contextlib.contextmanager
def serving(command: Command, port: int, *, pinned: bool = True) -> Iterator[Process]:
    with Process(command, port=port, pinned=pinned, cwd=PROGRAMS) as server:
        server.wait_until_listening()
        yield server


class Http:
    """The server's CPU time per request. Other keywords are the fields of `Work`.

    With `logs`, a run counts only if the server wrote a line for each request. Without `pinned`
    the server may use every core, so the figure is elapsed time per request.
    """

    unit = "µs"

    def __init__(self, *, logs: bool = False, pinned: bool = True, **work: Any) -> None:
        self.work, self.logs, self.pinned = Work(**work), logs, pinned
        self.sweeps = pinned and self.work.protocol in ("", "tls")

    @contextlib.contextmanager
    def enter(self, command: Command, port: int) -> Iterator[Sampler]:
        with (
            serving(command, port, pinned=self.pinned) as server,
            contextlib.ExitStack() as stack,
        ):
            loads: dict[Setting, Load] = {}

            def sample(setting: Setting, seconds: float) -> Sample:
                # A setting's connections stay open between its rounds, unless one fails.
                load = loads.pop(setting, None)
                if load is None:
                    loads.clear()
                    stack.close()
                    load = stack.enter_context(Load(port, self.work, *setting, pinned=self.pinned))
                    load.run(seconds)
                taken = self._run(server, load, seconds)
                loads[setting] = load
                return taken

            yield sample

    def _run(self, server: Process, load: Load, seconds: float) -> Sample:
        before = server.cpu_ns()
        server.new_lines()
        report = load.run(seconds)
        if self.logs:
            _wait_for_lines(server, report.responses)
        spent = server.cpu_ns() - before if self.pinned else report.elapsed_ns
        return {
            "figure": spent / report.responses / 1e3,
            "rate": report.responses / report.elapsed_ns * 1e9,
            "p99_ms": report.p99_ns / 1e6,
            "rss_mb": server.rss() / 1e6,
        }


def _wait_for_lines(server: Process, wanted: int) -> None:
    deadline = time.monotonic() + 2
    lines = server.new_lines()
    while lines < wanted:
        if time.monotonic() > deadline:
            raise Failure(f"logged {lines} lines for {wanted} requests")
        time.sleep(0.01)
        lines += server.new_lines()


class IdleMemory:
    """How much a warm server's RSS grows for each connection that has had one answer."""

    unit = "kB"
    sweeps = False

    def __init__(self, connections: int = 4000) -> None:
        self.connections = connections

    @contextlib.contextmanager
    def enter(self, command: Command, port: int) -> Iterator[Sampler]:
        def sample(setting: Setting, seconds: float) -> Sample:
            # A new server each time, since a used one would reuse the memory that it has kept.
            with serving(command, port) as server, Load(port, Work(), 32) as warm:
                warm.run(0.1)
                before = server.rss()
                with Load(port, Work(), self.connections) as idle:
                    grown = server.rss() - before
                    idle.run(0)  # Fails unless the server kept them all open.
            return {"figure": grown / self.connections / 1e3}

        yield sample


class Printed:
    """A program that times itself, and prints its figure as the last word of its output."""

    sweeps = False

    def __init__(self, unit: str, *, pinned: bool = True) -> None:
        self.unit, self.pinned = unit, pinned

    @contextlib.contextmanager
    def enter(self, command: Command, port: int) -> Iterator[Sampler]:
        def sample(setting: Setting, seconds: float) -> Sample:
            with Process(command, port=port, pinned=self.pinned, cwd=PROGRAMS) as program:
                text = program.wait_for_output()
            try:
                figure = float(text.split()[-1])
            except (IndexError, ValueError):
                raise Failure(f"printed no figure: {text!r}") from None
            if not 0 < figure < float("inf"):
                raise Failure(f"printed {figure}, which no work can cost")
            return {"figure": figure}

        yield sample


class Computed:
    """For anything else. The contender returns a function, which takes one figure at each call."""

    sweeps = False

    def __init__(self, unit: str) -> None:
        self.unit = unit

    @contextlib.contextmanager
    def enter(self, take: Callable[[], float], port: int) -> Iterator[Sampler]:
        yield lambda setting, seconds: {"figure": take()}
