"""The keys that move through time. The whole console shows the moment under the cursor."""

from collections.abc import Callable
from datetime import datetime, timedelta

from console.fleet.timeline.scale import SPANS, rounded_up
from console.ui.kit.lines import Ink, wrap
from console.ui.kit.pane_app import PaneApp, in_thread
from console.ui.live import LiveView
from console.ui.tabs.parts import clock, text
from console.ui.tabs.timeline.tab import TimelineTab
from store.errors import UserError
from store.times import parse_time

_INSTANT = timedelta(microseconds=1)
_HOW_TO_WRITE = (
    "A time of day such as 03:10, an age such as 12h, or a date and time such as 2026-03-01 03:10."
)


class TimeCursor:
    def __init__(self, app: PaneApp, live: LiveView, tab: TimelineTab, go_to: Callable[[str], None]) -> None:
        self._app, self._live, self._go_to = app, live, go_to
        self._tab, self._frame = tab, tab.frame

    @property
    def commands(self) -> dict[str, Callable[[], object]]:
        return {
            "earlier": lambda: self._step(-1),
            "later": lambda: self._step(1),
            "earlier_mark": lambda: self._to_mark(-1),
            "later_mark": lambda: self._to_mark(1),
            "zoom_in": lambda: self._zoom(-1),
            "zoom_out": lambda: self._zoom(1),
            "go_to_time": self._ask_for_time,
        }

    def move_to(self, at: datetime | None) -> None:
        self._frame.cursor = at if at and at < self._live.present() else None
        self._live.show(self._frame.cursor)

    async def _step(self, by: int) -> None:
        """By one cell. Outside the timeline, only while the past is shown already."""
        frame, cell = self._frame, self._frame.scale.cell
        if frame.cursor is None and (by > 0 or not self._tab.is_shown):
            return
        at = frame.cursor or self._live.present()
        if by > 0:
            self.move_to(rounded_up(at + _INSTANT, cell))
            return
        begins = frame.overview and frame.overview.history_begins
        if not begins:
            await in_thread(self._live.check_history, rounded_up(at, cell) - cell)
        elif at <= begins:
            raise UserError(f"history begins here, at {clock(begins, frame.present)}")
        self.move_to(max(rounded_up(at, cell) - cell, begins or at - cell))

    def _to_mark(self, direction: int) -> None:
        """Of the selected agent, or of any if it has none."""
        frame, lane = self._frame, self._tab.rows.selected
        if not self._is_on_timeline() or frame.overview is None or frame.overview.history_begins is None:
            return
        marks = frame.overview.marks.get(lane.id if lane else None) or frame.overview.marks[None]
        at = frame.cursor or self._live.present()
        ahead = [
            mark.event
            for mark in marks
            if (mark.event.at - at) * direction > timedelta(0)
            and mark.event.at >= frame.overview.history_begins
        ]
        if not ahead:
            raise UserError(f"there is no {'later' if direction > 0 else 'earlier'} mark in sight")
        event = ahead[0 if direction > 0 else -1]
        self._tab.rows.select(event.agent_id or "")
        self.move_to(event.at)

    def _zoom(self, by: int) -> None:
        if self._is_on_timeline():
            place = SPANS.index(self._frame.shown_span) + by
            self._frame.span = SPANS[max(0, min(place, len(SPANS) - 1))]

    def _is_on_timeline(self) -> bool:
        """From any other tab, the key first opens the timeline."""
        if not self._tab.is_shown:
            self._go_to(self._tab.name)
            return False
        return True

    def _ask_for_time(self) -> None:
        from console.ui.kit.dialogs import Question
        from console.ui.kit.field import Field

        field = Field(placeholder="03:10")

        async def go() -> None:
            try:
                at = parse_time(field.text, self._live.present())
            except ValueError as error:
                raise UserError(str(error)) from None
            if at > self._live.present():
                raise UserError("that is in the future; give an earlier time")
            await in_thread(self._live.check_history, at)
            self.move_to(at)

        self._app.layout.dialogs.append(
            Question(
                "Go to a time",
                lambda width: wrap(text(_HOW_TO_WRITE, Ink.MUTED), width),
                go,
                {"Time": field},
                "Go",
            )
        )
