"""What the timeline's panes share: the stretch of time, the cursor, and what has been read."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from console.fleet.timeline.overview import LaneData, Overview
from console.fleet.timeline.scale import SPANS, USUAL_SPAN, TimeScale, scale_for
from console.ui.kit.lines import Ink, Line, Span, fit

FIGURE_WIDTH = 8
_BESIDE_CELLS = FIGURE_WIDTH + 6
"""Margins, gaps and a glyph."""


@dataclass
class TimelineFrame:
    present: datetime
    cursor: datetime | None = None
    """None is the present."""
    span: timedelta | None = None
    """None fits it to history, up to the usual."""
    overview: Overview | None = None
    lanes: dict[str, LaneData] = field(default_factory=dict)
    problem: str | None = None
    name_width: int = 0
    scale: TimeScale = field(init=False)
    _pinned_end: datetime | None = None

    def __post_init__(self) -> None:
        self.lay_out(80, 0)

    @property
    def shown_span(self) -> timedelta:
        begins = self.overview and self.overview.history_begins
        age = min(USUAL_SPAN, self.present - begins) if begins else USUAL_SPAN
        return self.span or next(span for span in SPANS if span >= age)

    @property
    def cursor_cell(self) -> int | None:
        return self.scale.index(self.cursor) if self.cursor else None

    def lay_out(self, width: int, longest_name: int) -> None:
        """The line follows the present. If the cursor leaves it, it moves to have that in its middle."""
        self.name_width = max(8, min(longest_name, width // 6 + 4, 28))
        span, count = self.shown_span, max(4, width - self.name_width - _BESIDE_CELLS)
        latest = scale_for(span, count, self.present)
        scale = scale_for(span, count, self._pinned_end) if self._pinned_end else latest
        if self.cursor and not scale.holds(self.cursor):
            scale = scale_for(span, count, self.cursor + scale.cell * (count // 2))
        follows = self.cursor is None or scale.end >= latest.end
        self.scale, self._pinned_end = (latest, None) if follows else (scale, scale.end)

    def row(self, name: Line, cells: Line, figure: Line = ()) -> list[Span]:
        """A whole line of a pane. `name` begins with a glyph and a blank, and `cells` fills the scale."""
        gap = (" ", Ink.TEXT)
        return [
            gap,
            *fit(name, self.name_width + 2),
            gap,
            *cells,
            gap,
            *fit(figure, FIGURE_WIDTH, right=True),
            gap,
        ]
