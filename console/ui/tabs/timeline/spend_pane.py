"""Spend under the lanes, on their scale: the fleet's by the hour, and then each agent's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby

from console.fleet.money import spell_cost
from console.fleet.timeline.scale import TimeScale
from console.rules.budgets import dollars
from console.ui.kit.lines import Ink, Line, Span, fit, joined
from console.ui.kit.pane import Pane
from console.ui.tabs.parts import text
from console.ui.tabs.timeline.cells import BLANK, with_cursor
from console.ui.tabs.timeline.frame import TimelineFrame
from store.durations import short_age
from store.records.spend import Spent
from store.times import local_hour

Hours = Mapping[datetime, Spent]

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_HOUR = timedelta(hours=1)
_FIGURES_FROM = 8
"""The cells that a bar needs to carry its figure."""


@dataclass(frozen=True, slots=True)
class _Period:
    """An hour, or a cell if that is longer."""

    start: datetime
    length: timedelta
    cells: int

    @property
    def inked(self) -> int:
        return self.cells - 1 if self.cells > 2 else self.cells

    def spent(self, hours: Hours) -> Spent:
        within = (self.start + _HOUR * number for number in range(self.length // _HOUR))
        return sum((hours[hour] for hour in within if hour in hours), Spent())


class SpendPane(Pane):
    def __init__(self, frame: TimelineFrame) -> None:
        super().__init__()
        self.selected: str | None = None
        self.agent_ids: list[str] = []
        """Those that it last drew."""
        self._frame = frame

    def body(self, width: int, height: int) -> Sequence[Line]:
        frame, overview = self._frame, self._frame.overview
        if overview is None:
            return ()
        bars = _bars_of(frame.scale)
        total = sum(overview.hours.values(), Spent())
        by = "hour" if bars[0].length == _HOUR else short_age(bars[0].length)
        self.title = joined([text(f"Spend by {by}", Ink.BOLD), text(spell_cost(total), Ink.MUTED)])
        is_a_spender = self.selected in overview.spenders
        self.note = [("█ ", Ink.ACCENT), (self.selected or "", Ink.MUTED)] if is_a_spender else ()
        self.agent_ids = self._choose(height - max(2, height * 2 // 5))
        rows = [[bar.spent(self._hours_of(key)) for bar in bars] for key in self.agent_ids]
        dearest = max((spent.cost for row in rows for spent in row), default=0)
        totals, room = [bar.spent(overview.hours) for bar in bars], height - len(rows)
        has_figures = room > 3 and bars[len(bars) // 2].cells >= _FIGURES_FROM
        lines = self._chart(bars, totals, room - has_figures, is_named=not has_figures)
        if has_figures:
            figures = [span for pair in zip(bars, totals, strict=True) for span in _figure(*pair)]
            lines.append(frame.row(text("  fleet", Ink.BOLD), figures, text(spell_cost(total), Ink.BOLD)))
        for key, row in zip(self.agent_ids, rows, strict=True):
            is_selected = key == self.selected
            cells = [
                cell for pair in zip(bars, row, strict=True) for cell in _small(*pair, dearest, is_selected)
            ]
            name = text(f"  {key}", Ink.BOLD if is_selected else Ink.TEXT)
            cost = text(spell_cost(overview.spenders[key]), Ink.BOLD if is_selected else Ink.MUTED)
            lines.append(frame.row(name, with_cursor(cells, None), cost))
        left_out = len(overview.spenders) - len(rows)
        self.foot = text(f"and {left_out:,} more" if left_out else None, Ink.MUTED)
        return [fit(line, width) for line in lines]

    def _choose(self, room: int) -> list[str]:
        """The dearest agents, and the selected one whatever it spent."""
        spenders = self._frame.overview.spenders if self._frame.overview else {}
        chosen = [key for key, _ in zip(spenders, range(room), strict=False)]
        if chosen and self.selected and self.selected in spenders and self.selected not in chosen:
            chosen[-1] = self.selected
        return chosen

    def _hours_of(self, agent_id: str | None) -> Hours:
        data = self._frame.lanes.get(agent_id or "")
        return data.hours if data else {}

    def _chart(self, bars: list[_Period], totals: list[Spent], height: int, is_named: bool) -> list[Line]:
        """The selected agent's part of each bar lies at its foot."""
        frame = self._frame
        parts = [bar.spent(self._hours_of(self.selected)).cost for bar in bars]
        peak = max(spent.cost for spent in totals)
        lines: list[Line] = []
        for level in reversed(range(height)):
            cells: list[Span] = []
            for bar, spent, part in zip(bars, totals, parts, strict=True):
                top = max(1, round(spent.cost / peak * height * 8)) if spent.cost > 0 else 0
                eighths = max(0, min(8, top - level * 8))
                is_part = peak > 0 and part / peak * height * 8 >= level * 8 + eighths / 2
                glyph = (_EIGHTHS[eighths], Ink.ACCENT if is_part else Ink.FAINT) if eighths else BLANK
                cells += [glyph] * bar.inked + [BLANK] * (bar.cells - bar.inked)
            cursor = frame.cursor_cell
            if cursor is not None and 0 <= cursor < len(cells):
                cells[cursor] = BLANK
            name, figure = None, None
            if is_named and level == 0:
                name, figure = "  fleet", spell_cost(sum(totals, Spent()))
            elif level == height - 1 and peak > 0:
                name = f"  peak {dollars(peak)}"
            lines.append(
                frame.row(text(name, Ink.MUTED), with_cursor(cells, cursor), text(figure, Ink.MUTED))
            )
        return lines


def _bars_of(scale: TimeScale) -> list[_Period]:
    starts = (local_hour(scale.end_of(index - 1)) for index in range(scale.count))
    return [_Period(start, max(_HOUR, scale.cell), len(list(cells))) for start, cells in groupby(starts)]


def _small(bar: _Period, spent: Spent, dearest: float, is_selected: bool) -> list[Span]:
    """One agent's bar in one line: with its figure where there is room for that."""
    ink = Ink.ACCENT if is_selected else Ink.MUTED
    glyph = _EIGHTHS[max(1, round(spent.cost / dearest * 7))] if spent.cost > 0 else " "
    figure = spell_cost(spent) or ""
    if bar.cells >= _FIGURES_FROM and len(figure) + 2 <= bar.cells:
        words = f" {figure}" if len(figure) + 3 <= bar.cells else figure
        cells = [(glyph, ink), *((each, Ink.TEXT if is_selected else Ink.MUTED) for each in words)]
    else:
        cells = [(glyph, ink)] * bar.inked
    return cells + [BLANK] * (bar.cells - len(cells))


def _figure(bar: _Period, spent: Spent) -> list[Span]:
    """In line with the agents' figures under it, where that fits."""
    figure = spell_cost(spent) or ""
    shown = next((each for each in (f"  {figure}", figure) if len(each) < bar.cells), "")
    return [(shown.ljust(bar.cells), Ink.BOLD)]
