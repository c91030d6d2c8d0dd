"""Runs a row: the contenders take turns, and each one's runs are summed up."""

import contextlib
import statistics
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .environment import Environment
from .measures import Sampler
from .model import Failure, Row, Sample, Setting

SPARE_ROUNDS = 2

Summaries = dict[str, Sample]
"""For each contender the medians of its runs, and the "low" and "high" of its figure."""


def summarise(samples: Sequence[Sample]) -> Sample:
    figures = [sample["figure"] for sample in samples]
    summary = {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}
    summary |= {"low": min(figures), "high": max(figures)}
    return {key: float(f"{value:.4g}") for key, value in summary.items()}


def alternate(
    samplers: Mapping[str, Sampler], setting: Setting, rounds: int, seconds: float
) -> Summaries:
    """Leaves out a contender that has too few good runs, even after the spare rounds."""
    samples: dict[str, list[Sample]] = {name: [] for name in samplers}
    order = list(samplers)
    for turn in range(rounds + SPARE_ROUNDS):
        for name in order:
            taken = samples[name]
            if len(taken) < rounds and turn - len(taken) <= SPARE_ROUNDS:
                try:
                    taken.append(samplers[name](setting, seconds))
                except Failure as failure:
                    print(f"  {name}: a run does not count: {failure}", file=sys.stderr)
        order = order[1:] + order[:1]
    return {name: summarise(taken) for name, taken in samples.items() if len(taken) == rounds}


@contextlib.contextmanager
def entered(
    row: Row, names: Sequence[str], interpreter: str, *, start: bool = True
) -> Iterator[tuple[dict[str, Sampler], list[str]]]:
    """Installs and starts the contenders. Yields those that are ready, and the versions in use."""
    samplers: dict[str, Sampler] = {}
    versions: set[str] = set()
    with contextlib.ExitStack() as stack:
        for name in names:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
            environment = Environment(interpreter, scratch)
            try:
                entry = row.measure.enter(row.contenders[name](environment), environment.port)
                samplers[name] = stack.enter_context(entry) if start else entry
            except Failure as failure:
                print(f"  {name}: cannot start: {failure}", file=sys.stderr)
            versions |= environment.versions
        yield samplers, sorted(versions, key=str.lower)
