"""The screen while the console loads. It has the first rows, if a monitor has sent them (`first_rows.py`)."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from console.ui.kit.keymap import hint, spell_key
from console.ui.kit.layout import Layout
from console.ui.kit.lines import KEY, Ink, Line
from console.ui.kit.pane import Placeholder
from console.ui.kit.rows import Rows
from console.ui.kit.split import split
from console.ui.kit.table import TablePane
from console.ui.tabs.agent_columns import COLUMNS, SHARE_BELOW, SHARE_BESIDE

_Row = tuple[int, Sequence[Line]]
"""Its place and its cells."""


class LoadingScreen:
    def __init__(self, root: Path) -> None:
        self._notice = Placeholder([[("Reading the workspace…", Ink.BOLD)], (), [(str(root), Ink.MUTED)]])
        self._title: Line = [("agent-console", KEY)]
        self._table: _TopOfTable | None = None

    def take(self, answer: dict[str, Any] | None) -> None:
        """An answer of another shape is as good as none."""
        if answer:
            with suppress(LookupError, TypeError, ValueError):
                rows = [[_line(cell) for cell, _ in zip(row, COLUMNS, strict=True)] for row in answer["rows"]]
                self._title, self._table = _line(answer["title"]), _TopOfTable(rows, int(answer["count"]))

    def draw(self, layout: Layout, key_to_quit: str) -> None:
        area = layout.between([self._title, ()], [hint(spell_key(key_to_quit), "Quit")])
        if self._table is None:
            layout.show({self._notice: area})
        elif parts := split(area, self._table.count, SHARE_BESIDE, SHARE_BELOW):
            layout.show({self._table: parts[0], self._notice: parts[1]})
        else:
            layout.show({self._table: area})


class _TopOfTable(TablePane[_Row]):
    def __init__(self, cells: Sequence[Sequence[Line]], count: int) -> None:
        rows: Rows[_Row] = Rows(identity=lambda row: str(row[0]), order=lambda row: (row[0],))
        rows.update(list(enumerate(cells)))
        super().__init__(rows, COLUMNS, cells=lambda row: row[1])
        self.count, self.active = count, True
        self.title = [("Agents", Ink.BOLD), (f" {count:,}", Ink.MUTED)]

    def mark_position(self, first: int, total: int, height: int) -> None:
        super().mark_position(first, total + self.count - len(self.rows), height)


def _line(spans: list[tuple[object, int]]) -> Line:
    return [(str(words), Ink(ink)) for words, ink in spans]
