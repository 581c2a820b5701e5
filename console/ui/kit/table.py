"""The one list widget. Only visible rows are rendered, by plain functions, into columns that fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from console.ui.kit.keymap import Press
from console.ui.kit.lines import Ink, Line, Span, fit, inked, width_of
from console.ui.kit.pane import Pane, notice, padded
from console.ui.kit.rows import Rows, T

_GAP = 2
_GUTTERS = 2


@dataclass(frozen=True, slots=True)
class Column:
    """As wide as its cells, within limits. One that has never had anything in it is left out."""

    title: str
    least: int = 0
    most: int = 28
    stretches: bool = False
    right: bool = False
    spare: int = 0
    """Where room is short the highest goes first; 0 always stays."""
    drops_early: bool = False
    """It goes even to let the stretching column grow towards its `most`."""


class TablePane(Pane, Generic[T]):
    def __init__(
        self, rows: Rows[T], columns: Sequence[Column], cells: Callable[[T], Sequence[Line]]
    ) -> None:
        super().__init__()
        self.rows = rows
        self.when_empty: Sequence[Line] = ()
        self.shows_selection = True
        self.drawn: list[T] = []
        """The rows of its last drawing."""
        self._columns = columns
        self._cells = cells
        self._widest = [0] * len(columns)
        self._widths: list[int] = []
        self._rendered: dict[str, tuple[T, Sequence[Line]]] = {}
        self._laid_out: dict[str, tuple[Sequence[Line], list[Span]]] = {}

    def outdate(self) -> None:
        """Render the rows anew at the next drawing: time, or something else outside them, has moved."""
        self._rendered.clear()

    def move(self, press: Press) -> bool:
        """Move the selection by the key. False if it is not one that moves."""
        distance = self.distance(press, len(self.rows))
        if distance is not None:
            self.rows.move_to(self.rows.position + distance)
        return distance is not None

    def body(self, width: int, height: int) -> Sequence[Line]:
        title_lines = 1 if any(column.title for column in self._columns) else 0
        window = self.drawn = self.rows.window(max(1, height - title_lines))
        self.mark_position(self.rows.top, len(self.rows) + title_lines, height)
        if not window:
            return notice(self.when_empty, width, height)
        self._rendered = {self.rows.identity(item): self._render_row(item) for item in window}
        widths = share_width(self._columns, self._widest, width - _GUTTERS)
        earlier = self._laid_out if widths == self._widths else {}
        self._widths, self._laid_out = widths, {}
        selected = self.rows.selected if self.shows_selection else None
        lines: list[Line] = []
        if title_lines:
            lines.append(padded(self._lay_out([[(each.title, Ink.MUTED)] for each in self._columns]), width))
        for key, (item, cells) in self._rendered.items():
            known = earlier.get(key)
            spans = known[1] if known and known[0] == cells else fit(self._lay_out(cells), width - _GUTTERS)
            self._laid_out[key] = (cells, spans)
            line = [("▌", Ink.ACCENT) if key in self.rows.marks else (" ", Ink.TEXT), *spans, (" ", Ink.TEXT)]
            lines.append(inked(line, Ink.SELECTED) if item is selected else line)
        return lines[:height]

    def _render_row(self, item: T) -> tuple[T, Sequence[Line]]:
        known = self._rendered.get(self.rows.identity(item))
        if known and known[0] is item:
            return known
        cells = self._cells(item)
        # Columns only grow, so that they do not jitter as rows scroll by.
        self._widest = [max(most, width_of(cell)) for most, cell in zip(self._widest, cells, strict=True)]
        return item, cells

    def _lay_out(self, cells: Sequence[Line]) -> list[Span]:
        spans: list[Span] = []
        for column, width, cell in zip(self._columns, self._widths, cells, strict=True):
            if width:
                spans += [(" " * _GAP, Ink.TEXT), *fit(cell, width, right=column.right)]
        return spans[1:]


def _first_width(column: Column, need: int) -> int:
    if column.stretches:
        return column.least
    return min(column.most, max(need, column.least, len(column.title))) if need else 0


def share_width(columns: Sequence[Column], widest: Sequence[int], room: int) -> list[int]:
    """Each column's width; 0 for one that is left out."""
    widths = [_first_width(column, need) for column, need in zip(columns, widest, strict=True)]

    def left() -> int:
        return room + _GAP - sum(width + _GAP for width in widths if width)

    always = sum(
        width + _GAP for column, width in zip(columns, widths, strict=True) if width and not column.spare
    )
    for index, column in enumerate(columns):
        if (
            column.spare and widths[index] > room - always
        ):  # so that no other goes in vain, to make room for it
            widths[index] = 0
    pairs = zip(columns, widest, strict=True)
    growth = sum(max(0, min(need, column.most) - column.least) for column, need in pairs if column.stretches)
    for index in sorted(range(len(columns)), key=lambda index: -columns[index].spare):
        wanted = growth if columns[index].drops_early else 0
        if columns[index].spare and left() < wanted:
            widths[index] = 0
    for index, column in enumerate(columns):
        if column.stretches and widths[index]:
            widths[index] = max(0, widths[index] + left())
    return widths
