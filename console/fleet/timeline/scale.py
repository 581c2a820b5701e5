"""Time cut into the cells of a line. A cell holds what came after its start, up to and with its end."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

_MINUTES = (1 / 6, 1 / 4, 1 / 3, 1 / 2, 1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)
_HOURS = (1, 2, 3, 4, 6, 12, 24)
_CELLS = (*(timedelta(minutes=each) for each in _MINUTES), *(timedelta(hours=each) for each in _HOURS))
"""Each divides an hour or a day, so that round times fall between cells."""
SPANS = (timedelta(minutes=15), *(timedelta(hours=each) for each in (1, 3, 12, 24, 72, 168)))
USUAL_SPAN = timedelta(hours=12)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class TimeScale:
    end: datetime
    cell: timedelta
    count: int

    @property
    def start(self) -> datetime:
        return self.end - self.cell * self.count

    def index(self, at: datetime) -> int:
        """Of the cell that holds this time, which may lie outside the line."""
        return self.count - 1 - (self.end - at) // self.cell

    def end_of(self, index: int) -> datetime:
        return self.end - self.cell * (self.count - 1 - index)

    def holds(self, at: datetime) -> bool:
        return self.start < at <= self.end


def scale_for(span: timedelta, count: int, latest: datetime) -> TimeScale:
    """So many cells, which cover nearly the span or more, and of which the last holds `latest`."""
    cell = next((cell for cell in _CELLS if cell * count >= 0.85 * span), _CELLS[-1])
    return TimeScale(rounded_up(latest, cell), cell, count)


def rounded_up(at: datetime, step: timedelta) -> datetime:
    """On the local clock."""
    return at + (_EPOCH - at - (at.astimezone().utcoffset() or timedelta(0))) % step
