"""Draws the results as SVG: a panel of bars for each row, each on a scale of its own from zero."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from .model import OURS, Verdict, number
from .results import Result

COLUMNS, PANEL_WIDTH, MARGIN = 2, 440, 20
NAME_WIDTH, BAR_WIDTH, LINE = 135, 215, 19
INK, FAINT, OUR_BAR, PEER_BAR, SHORT = (
    "#1f2328",
    "#59636e",
    "#0969da",
    "#b6bec7",
    "#c4291c",
)


class Panel(NamedTuple):
    title: str
    unit: str
    result: Result
    verdicts: Sequence[Verdict]

    @property
    def height(self) -> int:
        return LINE * (2 + len(self.result.contenders) + len(self.verdicts))


def _text(x: float, y: float, text: str, colour: str = INK, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}"{style}>{escape(text)}</text>'


def _panel(panel: Panel, x: int, y: int) -> list[str]:
    shapes = [_text(x, y, panel.title, style=' font-size="13" font-weight="bold"')]
    contenders = panel.result.contenders
    scale = BAR_WIDTH / (max(summary["high"] for summary in contenders.values()) or 1)
    left = x + NAME_WIDTH
    for name, summary in sorted(contenders.items(), key=lambda item: item[1]["figure"]):
        y += LINE
        median, low, high = (max(0, summary[key]) * scale for key in ("figure", "low", "high"))
        colour = OUR_BAR if name.startswith(OURS) else PEER_BAR
        shapes += [
            _text(left - 8, y, name, style=' text-anchor="end"'),
            f'<rect x="{left}" y="{y - 11}" width="{median:.1f}" height="14" fill="{colour}"/>',
            f'<path d="M{left + low:.1f} {y - 4}H{left + high:.1f}" stroke="{INK}"/>',
            _text(left + high + 6, y, f"{number(summary['figure'])} {panel.unit}"),
        ]
    for verdict in panel.verdicts:
        y += LINE
        short = verdict.met is False
        line = f"{verdict.goal}: {verdict.measured}{', falls short' if short else ''}"
        shapes.append(_text(x, y, f"Target {line}", SHORT if short else FAINT, ' font-size="11"'))
    return shapes


def draw(panels: Sequence[Panel]) -> str:
    legend = "Shorter is better. Bars are medians, and lines span the lowest and highest run."
    shapes = [_text(MARGIN, MARGIN + 6, legend, FAINT)]
    y = MARGIN + 2 * LINE
    for start in range(0, len(panels), COLUMNS):
        line = panels[start : start + COLUMNS]
        for column, panel in enumerate(line):
            shapes += _panel(panel, MARGIN + column * PANEL_WIDTH, y)
        y += max(panel.height for panel in line)
    width = 2 * MARGIN + COLUMNS * PANEL_WIDTH
    font = 'font-family="sans-serif" font-size="12"'
    size = f'width="{width}" height="{y}" viewBox="0 0 {width} {y}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>',
            f'<rect width="{width}" height="{y}" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )
