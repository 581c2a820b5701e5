"""Small pictures of figures: meters, sparklines and a timeline."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime

from console.ui.kit.lines import Ink, Line, Span

_BARS = "▁▂▃▄▅▆▇"  # no full block, which would touch the line above
_CRASH = Ink.BAD | Ink.BOLD


def meter(value: float, width: int, ink: Ink, edge: float | None = None) -> Line:
    """A figure from 0 to 1, with a tick where the edge lies."""
    filled = round(value * width)
    cells: list[Span] = [("━", ink) if index < filled else ("─", Ink.FAINT) for index in range(width)]
    if edge is not None:
        cells.insert(round(edge * width), ("│", Ink.TEXT))
    return cells


def sparkline(values: Sequence[float], width: int, ink_of: Callable[[float], Ink]) -> Line:
    """The latest figures on a fixed scale of 0 to 1. Their ink tells which side of the edge each was on."""
    latest = values[-width:] if width > 0 else ()
    return [(_BARS[max(0, min(len(_BARS) - 1, int(value * len(_BARS))))], ink_of(value)) for value in latest]


def timeline(moments: Sequence[datetime], start: datetime, end: datetime, width: int) -> Line:
    """A cross for each moment between two times, or a digit where several share a cell."""
    span = max((end - start).total_seconds(), 1)
    counts = Counter(
        min(width - 1, int((moment - start).total_seconds() / span * width))
        for moment in moments
        if moment >= start
    )
    marks = {0: ("─", Ink.FAINT), 1: ("✕", _CRASH)} | {count: (str(count), _CRASH) for count in range(2, 10)}
    return [marks.get(counts[index], ("+", _CRASH)) for index in range(width)]


def trend(values: Sequence[float], width: int, low: float, high: float, ink: Ink) -> Line:
    """All the figures between two bounds, in exactly `width` cells. Steady ones always draw the same line."""
    if not values or width <= 0:
        return ()
    span = (high - low) or 1
    picked = [values[((cell + 1) * len(values) - 1) // width] for cell in range(width)]
    return sparkline([(value - low) / span for value in picked], width, lambda _: ink)
