"""Writes results as text for the terminal, and as the tables of the performance page."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from . import chart
from .model import JUDGED, OURS, SWEEP, Failure, Mean, Row, Sample, Verdict, number
from .results import Result, parse_setting

BEGIN, END = "<!-- results: written by ./dev bench -->", "<!-- end of results -->"
# The rows of the README's chart.
HEADLINE = ("asgi-hello", "asgi-fastapi", "wsgi-hello", "go-handler", "rust-hello", "c-hello")

Entries = Sequence[tuple[Row, Result]]


def title(row: Row | Mean, python: str) -> str:
    return f"{row.title} (Python {python})" if python else row.title


def _outcome(result: Result, verdict: Verdict) -> str:
    if verdict.met is None:
        return "part of a mean" if verdict.ratio else "not measured"
    if not result.judged:
        return "not judged"
    return "met" if verdict.met else "SHORT"


def _cells(row: Row, summary: Sample) -> list[str]:
    return [
        f"{number(summary['figure'])} {row.measure.unit}",
        f"{number(summary['low'])} to {number(summary['high'])}",
        *(number(summary[key]) if key in summary else "" for key in ("rate", "p99_ms", "rss_mb")),
    ]


def for_terminal(row: Row, result: Result) -> str:
    lines = []
    if row.measure.sweeps:
        lines.append("  connections: {}, headers: {}".format(*parse_setting(result.setting)))
    for name, summary in result.contenders.items():
        figure, spread, rate, p99, rss = _cells(row, summary)
        beside = f"{rate:>10}/s  p99 {p99:>6} ms  RSS {rss} MB" if rate else ""
        lines.append(f"    {name:16}{figure:>11}  {f'({spread})':18}{beside}".rstrip())
    for verdict in result.verdicts(row):
        lines.append(f"    {verdict.goal}: {verdict.measured}, {_outcome(result, verdict)}")
    return "\n".join(lines)


def _table(head: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (head, ["---"] * len(head), *body))


def _means(rows: Mapping[str, Row], entries: Entries) -> list[tuple[str, Result, Verdict]]:
    figures = {(row.name, result.python): result.figures for row, result in entries}
    means = {
        (target, result.python): result
        for row, result in entries
        for target in row.targets
        if isinstance(target, Mean)
    }
    lines = []
    for (mean, python), result in means.items():
        parts = [figures.get((r.name, python), {}) for r in rows.values() if mean in r.targets]
        lines.append((title(mean, python), result, mean.judge_together(parts)))
    return lines


def _targets(rows: Mapping[str, Row], entries: Entries) -> str:
    lines = [
        (title(row, r.python), r, verdict) for row, r in entries for verdict in r.verdicts(row)
    ]
    body = []
    for label, result, verdict in lines + _means(rows, entries):
        outcome = _outcome(result, verdict).replace("SHORT", "**falls short**")
        body.append([label, verdict.goal, verdict.measured, outcome])
    return _table(["Work", "Target", "Measured", "Verdict"], body)


def _figures(entries: Entries) -> str:
    body = []
    for row, result in entries:
        label = f"{title(row, result.python)}, `{row.name}`"
        for name in row.contenders:
            summary = result.contenders.get(name)
            body.append(
                [
                    label,
                    name,
                    *(_cells(row, summary) if summary else ["none", *[""] * 4]),
                ]
            )
            label = ""
    return _table(
        ["Work", "Contender", "Median", "Spread", "Requests/s", "p99 ms", "RSS MB"],
        body,
    )


def _sweep(entries: Entries) -> str:
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for row, result in entries:
        for verdict in result.verdicts(row):
            short = " **falls short**" if _outcome(result, verdict) == "SHORT" else ""
            ours = f" ({number(result.figures[OURS])})" if OURS in result.figures else ""
            cells = lines.setdefault((title(row, result.python), verdict.goal), {})
            cells[result.setting] = verdict.measured + ours + short
    head = ["Work", "Target", *(f"{s.connections:,} / {s.headers}" for s in SWEEP)]
    body = ([*key, *(cells.get(str(s), "") for s in SWEEP)] for key, cells in lines.items())
    return (
        "Columns are connections / request headers. In brackets is sixphase's CPU time per request,"
        f" in µs.\n\n{_table(head, body)}"
    )


def _machines(entries: Entries) -> str:
    groups: dict[tuple[str, str], list[Result]] = {}
    for _, result in entries:
        groups.setdefault((result.date, result.machine), []).append(result)
    body = []
    for (day, machine), group in sorted(groups.items()):
        names = ", ".join(dict.fromkeys(f"`{result.row}`" for result in group))
        versions = sorted({v for result in group for v in result.versions}, key=str.lower)
        body.append([day, "all" if len(groups) == 1 else names, machine, ", ".join(versions)])
    return _table(["Date", "Rows", "Machine", "Versions"], body)


def write(page: Path, rows: Mapping[str, Row], results: Sequence[Result]) -> None:
    """Replaces what is between the page's markers, and the charts beside the page."""
    before, begin, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not begin or not end:
        raise Failure(f"{page.name} needs the lines {BEGIN} and {END}")
    newest_first = sorted(results, key=lambda result: result.python, reverse=True)
    entries = [(row, r) for row in rows.values() for r in newest_first if r.row == row.name]
    main = [(row, result) for row, result in entries if result.setting == str(JUDGED)]
    swept = [(row, result) for row, result in entries if result.setting != str(JUDGED)]
    panels = [
        chart.Panel(title(row, result.python), row.measure.unit, result, result.verdicts(row))
        for row, result in main
        if result.judged and row.targets
    ]
    # Each row once, on the newest interpreter.
    newest = {panel.result.row: panel._replace(verdicts=[]) for panel in reversed(panels)}
    if headline := [newest[name] for name in HEADLINE if name in newest]:
        page.with_name("headline.svg").write_text(chart.draw(headline))
    parts = []
    if panels:
        picture = page.with_suffix(".svg")
        picture.write_text(chart.draw(panels))
        parts.append(f"![The cost of each piece of work, beside the peers]({picture.name})")
    if main:
        parts += ["## Targets", _targets(rows, main), "## Figures", _figures(main)]
    if swept:
        parts += ["## Other settings", _sweep(swept)]
    parts += ["## Hardware and versions", _machines(entries)] if entries else ["No saved results."]
    page.write_text("\n\n".join([before + BEGIN, *parts, END + after]))
