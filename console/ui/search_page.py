"""Searches every log, conversation and report. Hits are listed as they come, and each opens at its line."""

import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime

from textual.geometry import Region

from console.fleet.search.searching import Hit, TextSearch
from console.fleet.wording import counted
from console.ui.kit.field import Field
from console.ui.kit.keymap import Press, hint
from console.ui.kit.lines import GAP, Ink, Line, Span, joined
from console.ui.kit.pane import Dialog, padded
from console.ui.kit.pane_app import PaneApp, in_thread
from console.ui.kit.rows import Rows
from console.ui.kit.table import Column, TablePane
from console.ui.messages import explain
from console.ui.tabs.parts import clock, text

_NumberedHit = tuple[int, Hit]

_MOST_HITS = 2000
_REPORTS_EVERY = 0.1
_LEAD = 24
"""The characters that are kept before the text, so that it shows on a narrow screen."""
_MOVES = {"up": "up", "ctrl+p": "up", "down": "down", "ctrl+n": "down"}
_MOVES |= {"pageup": "page_up", "pagedown": "page_down"}
_COLUMNS = (
    Column("AGENT", most=18),
    Column("IN", spare=1),
    Column("TIME", right=True, spare=2),
    Column("LINE", least=36, stretches=True),
)


class SearchPage(TablePane[_NumberedHit], Dialog):
    raised = False

    def __init__(
        self,
        app: PaneApp,
        now: datetime,
        begin: Callable[[str], TextSearch],
        open_hit: Callable[[TextSearch, Hit], Awaitable[None]],
    ) -> None:
        super().__init__(_no_rows(), _COLUMNS, self._cells_of)
        self.title = text("Search logs, conversations and reports", Ink.BOLD)
        self._pane_app, self._now = app, now
        self._begin, self._open_hit = begin, open_hit
        self._query = Field(placeholder="text to find")
        self._sought: str | None = None
        self._searching: TextSearch | None = None
        self._cancel: threading.Event | None = None
        """Set while a search runs."""
        self._remark: Line = ()

    def on_unmount(self) -> None:
        self._stop()

    async def press(self, press: Press) -> None:
        if press.key in _MOVES:
            self.move(Press(press.key, ids=(_MOVES[press.key],)))
        elif press.key == "escape":
            self.done = self._cancel is None
            self._stop()
        elif press.key != "enter":
            await self._query.press(press)
        elif not self._opens:
            self._start(self._query.text)
        elif self._searching and self.rows.selected:
            try:
                await self._open_hit(self._searching, self.rows.selected[1])
            except Exception as error:
                self._remark = text(explain(error), Ink.BAD)

    @property
    def _opens(self) -> bool:
        """Whether Enter opens the selected hit. Otherwise it searches."""
        return self._query.text == self._sought and self.rows.selected is not None

    def body(self, width: int, height: int) -> Sequence[Line]:
        self._label()
        listed = super().body(width, max(1, height - 2))
        self.thumb = range(self.thumb.start + 2, self.thumb.stop + 2)
        self.embed(self._query, Region(4, 1, max(1, width - 4), 1))
        rule = padded(self._remark, width) if self._remark else [("─" * width, Ink.FAINT)]
        return [padded([("›", Ink.ACCENT)], width), rule, *listed][:height]

    def _label(self) -> None:
        notes = [text(counted(len(self.rows), "hit"), Ink.MUTED)] if self._sought else []
        if self._cancel:
            share = self._searching.share_done if self._searching else 0
            notes.append(text(f"searched {share:.0%}", Ink.ACCENT))
        self.note = joined(notes)
        keys = [hint("↑ ↓", "Move"), hint("Enter", "Open")] if self._opens else [hint("Enter", "Search")]
        self.foot = joined([*keys, hint("Esc", "Stop" if self._cancel else "Close")], GAP)
        if self._sought is None:
            self.when_empty = [text("Type a text, and press Enter. Case is ignored.", Ink.MUTED)]
        else:
            self.when_empty = [text("Searching…" if self._cancel else "No hit.", Ink.MUTED)]

    def _start(self, sought: str) -> None:
        self._stop()
        self.rows, self._sought, self._searching, self._remark = _no_rows(), sought, None, ()
        self._cancel = threading.Event()
        self.run_worker(in_thread(self._run, sought, self._cancel))

    def _stop(self) -> None:
        if self._cancel:
            self._cancel.set()
            share = self._searching.share_done if self._searching else 0
            self._cancel, self._remark = None, text(f"Stopped at {share:.0%}.", Ink.WARN)

    def _run(self, sought: str, cancel: threading.Event) -> None:
        """On a thread of its own."""
        report = self._pane_app.soon
        try:
            searching = self._begin(sought)
            found: list[Hit] = []
            due = 0.0
            for hits in searching.steps():
                found += hits
                if cancel.is_set() or len(found) > _MOST_HITS:
                    break
                if time.monotonic() >= due:
                    report(self._take, cancel, searching, list(found))
                    due = time.monotonic() + _REPORTS_EVERY
            report(self._take, cancel, searching, found[:_MOST_HITS])
            remarks = searching.unreadable[:1]
            if len(found) > _MOST_HITS:
                remarks = [f"Only the first {_MOST_HITS:,} hits are listed. A longer text narrows them."]
            report(self._end, cancel, text("".join(remarks), Ink.WARN))
        except Exception as error:
            report(self._end, cancel, text(explain(error), Ink.BAD))

    def _take(self, cancel: threading.Event, searching: TextSearch, found: list[Hit]) -> None:
        if cancel is self._cancel:
            self._searching = searching
            self.rows.update(list(enumerate(found))[len(self.rows) :])

    def _end(self, cancel: threading.Event, remark: Line) -> None:
        if cancel is self._cancel:
            self._cancel, self._remark = None, remark

    def _cells_of(self, item: _NumberedHit) -> Sequence[Line]:
        hit = item[1]
        return (
            text(hit.source.agent_id),
            text(hit.source.kind, Ink.MUTED),
            text(clock(hit.at, self._now) if hit.at else None, Ink.MUTED),
            self._marked(" ".join(hit.line.split())),
        )

    def _marked(self, line: str) -> list[Span]:
        match = self._searching and self._searching.pattern.search(line)
        if not match:
            return [(line, Ink.TEXT)]
        before = line[: match.start()]
        lead = before if len(before) <= _LEAD else f"…{before[-_LEAD:]}"
        return [(lead, Ink.TEXT), (match[0], Ink.WARN | Ink.BOLD), (line[match.end() :], Ink.TEXT)]


def _no_rows() -> Rows[_NumberedHit]:
    return Rows(lambda item: str(item[0]), lambda item: (item[0],))
