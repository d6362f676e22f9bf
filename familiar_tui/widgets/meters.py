"""Bars and trends, drawn in block characters."""

import math

from textual.content import Content

from familiar_engine.voice.timing import STAGES, Meters, Waterfall
from familiar_tui.widgets.text import MUTED, plain
from familiar_tui.wording import duration

_EIGHTHS = " ▏▎▍▌▋▊▉"
_HEIGHTS = "▁▂▃▄▅▆▇█"
_STAGE_STYLES = (
    "$text-secondary",
    "$text-secondary",
    "$text-primary",
    "$text-primary",
    "$text-primary",
    "$text-accent",
)
_LABEL_WIDTH, _FIGURE_WIDTH = 13, 8


def _bar(fraction: float, width: int) -> str:
    whole, part = divmod(round(min(max(fraction, 0), 1) * width * 8), 8)
    return ("█" * whole + _EIGHTHS[part]).ljust(width)[:width]


def gauge(fraction: float, width: int, style: str = "$text-primary") -> Content:
    """A hundredth of a cell is enough to show."""
    full = min(math.ceil(round(fraction * width, 2)), width)
    return Content.assemble(("━" * full, style), ("━" * (width - full), "$foreground 15%"))


def waterfall(turn: Waterfall, width: int) -> list[Content]:
    """Each stage's bar starts where the one before ended."""
    room, total_ms = max(4, width - _LABEL_WIDTH - _FIGURE_WIDTH), max(turn.total_ms, 1)
    lines, start_ms = [], 0.0
    for stage, ms, style in zip(STAGES, turn.stages_ms, _STAGE_STYLES, strict=True):
        indent = min(round(start_ms / total_ms * room), room - 1)
        drawn = " " * indent + _bar(max(ms / total_ms, 1 / 8 / room), room)
        lines.append(_figure(stage, plain(drawn[:room], style), duration(ms)))
        start_ms += ms
    return [*lines, _figure("in all", plain(" " * room), duration(turn.total_ms)).stylize("b")]


def trend(meters: Meters, width: int) -> Content:
    figures = f"p50 {duration(meters.p50_ms)}  p95 {duration(meters.p95_ms)} "
    totals = [turn.total_ms for turn in meters.turns][-max(1, width - len(figures)) :]
    marks = "".join(_HEIGHTS[round(7 * total / max(1, *totals))] for total in totals)
    return plain(figures, MUTED) + plain(marks, "$text-primary")


def _figure(label: str, middle: Content, figure: str) -> Content:
    return plain(label.ljust(_LABEL_WIDTH), MUTED) + middle + plain(figure.rjust(_FIGURE_WIDTH))
