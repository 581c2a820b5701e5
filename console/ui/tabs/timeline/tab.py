"""The Timeline tab: each agent's states over the last hours, and what they cost."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from textual.geometry import Region

from console.fleet.timeline.overview import LaneData, Overview
from console.fleet.views import Update
from console.ui.kit.lines import GAP, Ink, Line, cut, joined
from console.ui.kit.pane import Canvas
from console.ui.kit.rows import Order
from console.ui.status import status
from console.ui.tabs.parts import clock, text
from console.ui.tabs.tab import Tab
from console.ui.tabs.timeline.cells import MARKS
from console.ui.tabs.timeline.frame import TimelineFrame
from console.ui.tabs.timeline.lanes_pane import FRAME_LINES, Lane, LanesPane, lengths_of
from console.ui.tabs.timeline.spend_pane import SpendPane
from console.ui.view_state import ViewState
from store.durations import short_age
from store.records.vocabulary import State

_BORDERS, _CHART, _ROOMY_FROM = 2, 8, 32
_LEAST_SPEND, _MOST_SPEND, _LEAST_DETAIL = 5, 20, 6
_ORDINARY = (State.WORKING, State.IDLE, State.RESUMING)


class TimelineTab(Tab[Lane, None]):
    name = "timeline"
    empty = (
        "No agent has been here yet",
        "Each gets a lane, with its states, crashes and reviews over time.",
    )
    columns = ()
    hints = ("earlier", "earlier_mark", "zoom_in", "go_to_time")
    counts_problems, passes_on_its_agent = False, True

    def __init__(self, view_state: ViewState) -> None:
        super().__init__(view_state)
        self.frame = TimelineFrame(view_state.now)
        self.table = LanesPane(self.rows, self.frame, view_state)
        self._spend = SpendPane(self.frame)
        self._longest_name = 0
        self.is_shown = False

    @property
    def agents_drawn(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*(lane.id for lane in self.table.drawn), *self._spend.agent_ids)))

    def changes(self, update: Update) -> Mapping[str, Lane | None]:
        return {}  # its rows are of a stretch of time, and hold still while the cursor moves

    def take_overview(self, overview: Overview) -> None:
        before, self.frame.overview = self.frame.overview, overview
        if before is None or before.agents != overview.agents:
            lanes = {key: Lane(key, had_trouble) for key, had_trouble in overview.agents.items()}
            changed = {key: lane for key, lane in lanes.items() if self.rows.items.get(key) != lane}
            self.apply({**dict.fromkeys(self.rows.items.keys() - lanes.keys()), **changed})
            self._longest_name = max(map(len, lanes), default=0)

    def when_empty(self) -> Sequence[Line]:
        if self.frame.overview is None:
            return [text(self.frame.problem or "Reading history…", Ink.MUTED)]
        return super().when_empty()

    def order(self, item: Lane) -> Order:
        return not item.had_trouble, item.id

    def is_problem(self, item: Lane) -> bool:
        return item.had_trouble

    def agent_of(self, item: Lane) -> str:
        return item.id

    def searched(self, item: Lane) -> str:
        return item.id

    def cells(self, item: Lane) -> Sequence[Line]:
        return ()

    def arrange(self, area: Region, detail: Canvas) -> dict[Canvas, Region]:
        """Spend has a third of the room, or what the lanes leave. The detail has what is left then."""
        frame, selected = self.frame, self.rows.selected
        frame.lay_out(area.width - _BORDERS, self._longest_name)
        self.table.note = self.table.note or self._stretch_in_words()
        self._spend.selected = selected.id if selected else None
        spenders = len(frame.overview.spenders) if frame.overview else 0
        wanted, spend = len(self.rows.items) + FRAME_LINES + (area.height >= _ROOMY_FROM), 0
        if spenders and area.height >= 3 * _LEAST_SPEND:
            most = min(_MOST_SPEND, _BORDERS + _CHART + spenders)
            spend = max(_LEAST_SPEND, min(most, max(area.height // 3, area.height - wanted)))
        rest = area.height - wanted - spend
        if rest < _LEAST_DETAIL:
            rest = 0
        panes: dict[Canvas, Region] = {}
        for pane, height in ((self.table, area.height - spend - rest), (self._spend, spend), (detail, rest)):
            if height:
                panes[pane], area = area.split_horizontal(height)
        return panes

    def heading(self, item: Lane) -> Line:
        return joined([text(item.id, Ink.BOLD), text("its lane in words", Ink.MUTED)])

    def describe(self, item: Lane, fetched: None, width: int) -> Iterable[Line]:
        frame = self.frame
        data = frame.lanes.get(item.id) or LaneData()
        lengths = sorted(lengths_of(data, frame).items(), key=lambda pair: pair[1], reverse=True)
        yield cut(joined(([*status(state), *_length(length)] for state, length in lengths), GAP), width)
        happenings = sorted(self._happenings(item.id, data), key=lambda pair: pair[0])
        times = [clock(at, frame.present) for at, _ in happenings]
        reached = sum(at <= frame.cursor for at, _ in happenings) if frame.cursor else 0
        for number in reversed(range(len(happenings))):
            pointer = ("▸ " if number == reached - 1 else "  ", Ink.ACCENT)
            time = (f"{times[number]:>{max(map(len, times))}}  ", Ink.MUTED)
            yield cut([pointer, time, *happenings[number][1]], width)

    def _happenings(self, agent_id: str, data: LaneData) -> Iterator[tuple[datetime, Line]]:
        for mark in self.frame.overview.marks.get(agent_id, ()) if self.frame.overview else ():
            event = mark.event
            words = [MARKS[mark.kind], (f" {event.summary}", Ink.TEXT)]
            yield event.at, joined([words, text(event.actor, Ink.MUTED)])
        for spell in data.spells:
            is_told_by_its_mark = spell.state is State.CRASHED
            if (
                spell.state not in _ORDINARY
                and not is_told_by_its_mark
                and spell.until > self.frame.scale.start
            ):
                reason = text(spell.reason and spell.reason.replace("_", " "), Ink.MUTED)
                yield (
                    spell.since,
                    joined([[*status(spell.state), *_length(spell.until - spell.since)], reason]),
                )

    def _stretch_in_words(self) -> Line:
        frame = self.frame
        begins = frame.overview.history_begins if frame.overview else None
        if frame.overview and begins is None:
            return text("no history is kept yet", Ink.WARN)
        words = [text(f"{short_age(frame.scale.cell)} a cell", Ink.MUTED)]
        if begins and begins > frame.scale.start:
            words.insert(0, text(f"history begins at {clock(begins, frame.present)}", Ink.MUTED))
        return joined(words)


def _length(length: timedelta) -> Line:
    return text(f" {short_age(length)}")
