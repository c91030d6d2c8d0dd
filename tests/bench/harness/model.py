"""Rows, settings and targets. Every figure is a cost: lower is better."""

import importlib
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

OURS = "sixphase"

Sample = dict[str, float]
"""One run: its "figure", and for HTTP also "rate", "p99_ms" and "rss_mb"."""


class Failure(Exception):
    """A run that does not count, or a contender that cannot be installed or started."""


class Setting(NamedTuple):
    connections: int
    headers: int

    def __str__(self) -> str:
        return f"{self.connections}x{self.headers}"


JUDGED = Setting(128, 1)
SETTINGS = [Setting(count, headers) for count in (1, 128, 4000) for headers in (1, 10)]
SWEEP = [setting for setting in SETTINGS if setting != JUDGED]


class Verdict(NamedTuple):
    goal: str
    measured: str
    met: bool | None  # None when a figure is missing, or only a mean is judged.
    ratio: float | None = None


class Target:
    """Ours is at least `ratio` times as fast as the fastest of `peers`."""

    def __init__(self, ratio: float, *peers: str, ours: str = OURS) -> None:
        self.ratio, self.peers, self.ours = ratio, peers, ours

    def judge(self, figures: Mapping[str, float], unit: str, setting: Setting) -> Verdict:
        # Away from the judged setting, ours only has to be no slower.
        wanted = self.ratio if setting == JUDGED else min(self.ratio, 1)
        peers = " and ".join(self.peers)
        if len(self.peers) > 1:
            peers = f"the faster of {peers}"
        if wanted < 1:
            goal = f"within {1 / wanted - 1:.0%} of {peers}"
        else:
            goal = f"ahead of {peers}" if wanted == 1 else f"{wanted:g}\u00d7 {peers}"
        if self.ours != OURS:
            goal = f"{self.ours}: {goal}"
        if not all(name in figures for name in (self.ours, *self.peers)):
            return Verdict(goal, "no figure", None)
        ratio = min(figures[peer] for peer in self.peers) / figures[self.ours]
        return Verdict(goal, _times(ratio), ratio >= wanted, ratio)


class Mean(Target):
    """A target for the geometric mean of the ratios of all the rows that share this object."""

    def __init__(self, title: str, ratio: float, *peers: str) -> None:
        super().__init__(ratio, *peers)
        self.title = title

    def judge(self, figures: Mapping[str, float], unit: str, setting: Setting) -> Verdict:
        verdict = super().judge(figures, unit, setting)
        return verdict._replace(goal=f"{verdict.goal}, as a mean", met=None)

    def judge_together(self, rows: Sequence[Mapping[str, float]]) -> Verdict:
        parts = [self.judge(figures, "", JUDGED) for figures in rows]
        ratios = [part.ratio for part in parts if part.ratio]
        if len(ratios) < len(parts):
            return Verdict(parts[0].goal, "no figure", None)
        ratio = statistics.geometric_mean(ratios)
        return Verdict(parts[0].goal, _times(ratio), ratio >= self.ratio, ratio)


def _times(ratio: float) -> str:
    """Rounds down, so that a miss never reads as the target itself."""
    return f"{int(ratio * 100 + 1e-9) / 100:.2f}\u00d7"


@dataclass(frozen=True)
class Limit:
    """Our figure is at most `most`, in the row's unit."""

    most: float
    ours: str = OURS

    def judge(self, figures: Mapping[str, float], unit: str, setting: Setting) -> Verdict:
        goal = f"at most {self.most:g} {unit}"
        if self.ours not in figures:
            return Verdict(goal, "no figure", None)
        return Verdict(
            goal,
            f"{number(figures[self.ours])} {unit}",
            figures[self.ours] <= self.most,
        )


@dataclass(frozen=True)
class Row:
    """One piece of work, and who does it. tests/bench/README.md describes the fields."""

    name: str
    title: str
    measure: Any
    contenders: Mapping[str, Callable[..., Any]]
    targets: Sequence[Target | Limit] = ()
    python: bool = False
    only_on: str = "*"

    def judge(self, figures: Mapping[str, float], setting: Setting) -> list[Verdict]:
        return [target.judge(figures, self.measure.unit, setting) for target in self.targets]


def number(value: float) -> str:
    """Writes three significant digits, or every whole one."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def discover() -> dict[str, Row]:
    """Collects the ROWS of every file under rows/."""
    rows: dict[str, Row] = {}
    for path in sorted((Path(__file__).parent.parent / "rows").glob("[!_]*.py")):
        for row in importlib.import_module(f"rows.{path.stem}").ROWS:
            if rows.setdefault(row.name, row) is not row:
                raise Failure(f"two rows are named {row.name}; the second is in {path.name}")
    return rows
