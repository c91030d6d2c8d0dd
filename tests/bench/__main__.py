"""Measures sixphase beside its peers, and writes the results into docs/performance.md."""

import argparse
import fnmatch
import resource
import signal
import sys
from datetime import date

from harness import ROOT, report, results
from harness.environment import python_label, python_version
from harness.model import JUDGED, SETTINGS, SWEEP, Failure, Row, Setting, discover
from harness.processes import LOAD_CORE, SERVER_CORE
from harness.rounds import alternate, entered

RESULTS = ROOT / "tests/bench/results.jsonl"
PAGE = ROOT / "docs/performance.md"
ROUNDS = 5
JUDGED_SECONDS, SWEEP_SECONDS, QUICK_SECONDS = 0.7, 0.15, 0.4
GROUPS = {"judged": [JUDGED], "sweep": SWEEP, "all": SETTINGS} | {str(s): [s] for s in SETTINGS}


def settings(text: str) -> list[Setting]:
    for name in text.split(","):
        if name not in GROUPS:
            raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(GROUPS)}")
    return list(dict.fromkeys(setting for name in text.split(",") for setting in GROUPS[name]))


def rounds(text: str) -> int:
    if not 1 <= int(text) <= 100:
        raise argparse.ArgumentTypeError("it must be from 1 to 100")
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 10:
        raise argparse.ArgumentTypeError("it must be above 0 and at most 10")
    return float(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add(
        "rows",
        nargs="*",
        metavar="ROW",
        help="names, or patterns such as 'asgi-*' (default: all)",
    )
    add("--list", action="store_true", help="list the rows and their contenders")
    add("--quick", action="store_true", help="one short round, printed and not saved")
    add(
        "--contenders",
        metavar="A,B",
        type=lambda s: s.split(","),
        help="only these; not saved",
    )
    add(
        "--settings",
        metavar="A,B",
        type=settings,
        default="judged",
        help="judged (the default), sweep (the others), all, or CONNECTIONSxHEADERS as in 4000x10",
    )
    add(
        "--python",
        action="append",
        metavar="PATH",
        help="an interpreter for the Python rows; repeatable, and only the first runs the sweep",
    )
    add(
        "--rounds",
        type=rounds,
        metavar="N",
        help=f"default {ROUNDS}; fewer are not saved",
    )
    add("--seconds", type=seconds, metavar="S", help="the length of one HTTP run")
    add("--no-save", action="store_true", help="only print the results")
    add(
        "--prepare",
        action="store_true",
        help="install and build the contenders, and stop",
    )
    add(
        "--render",
        action="store_true",
        help="write the page from the saved results, and stop",
    )
    options = parser.parse_intermixed_args()
    options.python = options.python or [sys.executable]
    options.rounds = options.rounds or (1 if options.quick else ROUNDS)
    partial = options.quick or options.contenders or options.rounds < ROUNDS
    options.save = not (partial or options.no_save or options.prepare)
    return options


def choose(rows: dict[str, Row], options: argparse.Namespace) -> list[Row]:
    chosen: dict[str, Row] = {}
    for pattern in options.rows or ["*"]:
        names = fnmatch.filter(rows, pattern)
        if not names:
            raise Failure(f"no row matches {pattern}; --list shows them")
        chosen |= {name: rows[name] for name in names}
    for name in options.contenders or []:
        if not any(name in row.contenders for row in chosen.values()):
            raise Failure(f"none of these rows has the contender {name}; --list shows them")
    return list(chosen.values())


def measure(row: Row, interpreter: str, options: argparse.Namespace) -> bool:
    """Returns whether every contender gave every figure."""
    sweeps = row.measure.sweeps and interpreter == options.python[0]
    wanted = [setting for setting in options.settings if sweeps or setting == JUDGED]
    names = [name for name in row.contenders if name in (options.contenders or row.contenders)]
    python = python_label(interpreter) if row.python else ""
    if not wanted or not names:
        return True
    if not fnmatch.fnmatch(python, row.only_on):
        print(f"{row.name}: not for Python {python}; it needs --python of {row.only_on}")
        return True
    print(f"{row.name}: {report.title(row, python)}", flush=True)
    with entered(row, names, interpreter, start=not options.prepare) as (
        samplers,
        versions,
    ):
        complete = len(samplers) == len(names)
        for setting in [] if options.prepare else wanted:
            usual = JUDGED_SECONDS if setting == JUDGED else SWEEP_SECONDS
            length = options.seconds or (QUICK_SECONDS if options.quick else usual)
            summaries = alternate(samplers, setting, options.rounds, length)
            complete &= len(summaries) == len(names)
            today, machine = str(date.today()), results.describe_machine()
            result = results.Result(
                row.name, python, str(setting), today, machine, versions, summaries
            )
            print(report.for_terminal(row, result), flush=True)
            if options.save and summaries:
                results.merge(RESULTS, result)
    return complete


def main() -> int:
    options = parse_options()
    rows = discover()
    chosen = choose(rows, options)
    if options.list:
        for row in chosen:
            print(f"{row.name:22} {row.title} ({', '.join(row.contenders)})")
        return 0
    if options.render:
        report.write(PAGE, rows, results.load(RESULTS))
        return 0
    if SERVER_CORE == LOAD_CORE:
        raise Failure("two cores are needed: one for the server and one for the load")
    for interpreter in options.python:
        python_version(interpreter)
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    try:
        outcomes = [
            measure(row, interpreter, options)
            for row in chosen
            for interpreter in (options.python if row.python else options.python[:1])
        ]
    finally:
        if options.save:
            report.write(PAGE, rows, results.load(RESULTS))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    # The servers are in sessions of their own, so only unwinding ends them.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"bench: {failure}")
