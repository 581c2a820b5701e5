"""The lanes: one line of states and marks for each agent, under the fleet's marks and the times."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from console.fleet.timeline.overview import LaneData
from console.fleet.wording import headline
from console.ui.kit.lines import Ink, Line, Span, fit, inked, joined
from console.ui.kit.pane import notice, padded
from console.ui.kit.rows import Rows
from console.ui.kit.table import TablePane
from console.ui.status import status
from console.ui.tabs.parts import clock, text
from console.ui.tabs.timeline.cells import BLANK, axis, lane_cells, legend, with_cursor, with_marks
from console.ui.tabs.timeline.frame import TimelineFrame
from console.ui.view_state import ViewState
from store.records.vocabulary import State

FRAME_LINES = 5
"""Borders, the times, the fleet's marks and the selected agent in words."""


@dataclass(frozen=True, slots=True)
class Lane:
    id: str
    had_trouble: bool


class LanesPane(TablePane[Lane]):
    def __init__(self, rows: Rows[Lane], frame: TimelineFrame, view_state: ViewState) -> None:
        super().__init__(rows, (), lambda lane: ())
        self._frame, self._view_state = frame, view_state
        self._drawn_cells: dict[str | None, tuple[object, list[Span], Line]] = {}

    def body(self, width: int, height: int) -> Sequence[Line]:
        frame, room = self._frame, max(1, height - FRAME_LINES + 2)
        self.drawn, self.page = self.rows.window(room), room
        self.mark_position(self.rows.top, len(self.rows) + height - room, height)
        self.foot = legend(width - 4) if self.drawn else ()
        if not self.drawn:
            return notice(self.when_empty, width, height)
        self._drawn_cells = {key: self._cells_of(key) for key in (None, *(lane.id for lane in self.drawn))}
        fleet_marks = with_cursor(self._drawn_cells[None][1], frame.cursor_cell)
        lines: list[Line] = [
            frame.row((), axis(frame.scale, frame.cursor, frame.present)),
            frame.row(text("  fleet", Ink.MUTED), fleet_marks, text("WORKED", Ink.MUTED)),
            *map(self._line_of, self.drawn),
        ]
        lines += [frame.row((), with_cursor([BLANK] * frame.scale.count, frame.cursor_cell))] * (
            room - len(self.drawn)
        )
        return [fit(line, width) for line in (*lines, padded(self._in_words(), width))][:height]

    def _line_of(self, lane: Lane) -> Line:
        view, (_, cells, share) = self._view_state.agents.get(lane.id), self._drawn_cells[lane.id]
        glyph = status(view.state, urgent=view.needs_attention)[0] if view else ("  ", Ink.TEXT)
        ink = Ink.MUTED if view is None else Ink.BOLD if view.needs_attention else Ink.TEXT
        name = fit([glyph, (lane.id, ink)], self._frame.name_width + 2)
        if lane is self.rows.selected:
            name, share = inked(name, Ink.SELECTED | Ink.BOLD), [(words, Ink.BOLD) for words, _ in share]
        return self._frame.row(name, with_cursor(cells, self._frame.cursor_cell), share)

    def _cells_of(self, agent_id: str | None) -> tuple[object, list[Span], Line]:
        """Of an agent, or with None of the fleet. They are drawn anew only when what they show is new."""
        frame = self._frame
        marks = frame.overview.marks.get(agent_id, ()) if frame.overview else ()
        data = frame.lanes.get(agent_id or "") or LaneData()
        source = frame.scale, data.spells, marks
        if (known := self._drawn_cells.get(agent_id)) and known[0] == source:
            return known
        if agent_id is None:
            return source, with_marks([("∙", Ink.FAINT)] * frame.scale.count, marks, frame.scale), ()
        lengths = lengths_of(data, frame)
        whole = sum(lengths.values(), timedelta(0))
        share = f"{lengths.get(State.WORKING, timedelta(0)) / whole:.0%}" if whole else None
        return source, lane_cells(data.spells, marks, frame.scale), text(share, Ink.MUTED)

    def _in_words(self) -> Line:
        """The selected agent, at the moment that the console shows."""
        state, lane = self._view_state, self.rows.selected
        if self._frame.problem or lane is None:
            return text(self._frame.problem, Ink.WARN)
        when = f"At {clock(state.now, self._frame.present)}" if state.replayed else "Now"
        lead = [(f"  {when}, ", Ink.MUTED), (lane.id, Ink.BOLD)]
        if (view := state.agents.get(lane.id)) is None:
            return [*lead, (" is not in the fleet", Ink.MUTED)]
        standing = [*lead, BLANK, *status(view.state, urgent=view.needs_attention)]
        return joined([standing, text(headline(view, state.now), Ink.MUTED)])


def lengths_of(data: LaneData, frame: TimelineFrame) -> dict[State, timedelta]:
    """How long the agent was in each state, within the line."""
    lengths: dict[State, timedelta] = {}
    for spell in data.spells:
        length = min(spell.until, frame.scale.end) - max(spell.since, frame.scale.start)
        if length > timedelta(0):
            lengths[spell.state] = lengths.get(spell.state, timedelta(0)) + length
    return lengths
