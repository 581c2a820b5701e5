"""States, marks and times as the cells of a line. Shape alone tells them apart."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import groupby

from console.fleet.timeline.overview import LaneMark, MarkKind, Spell
from console.fleet.timeline.scale import TimeScale, rounded_up
from console.ui.kit.lines import GAP, KEY, Ink, Line, Span, joined, width_of
from store.records.vocabulary import State

BLANK: Span = (" ", Ink.TEXT)
_DOWN, _WAITING, _PAUSED = ("■", Ink.BAD), ("□", Ink.WARN), ("╍", Ink.WARN)
_WORKING, _IDLE = ("━", Ink.GOOD), ("─", Ink.MUTED)
_STOPPED, _UNKNOWN = ("∙", Ink.FAINT), ("?", Ink.FAINT)
_TROUBLES = (_DOWN, _WAITING, _PAUSED)
"""One of these takes a cell however short it was, the first before the others."""
_CELL_OF = {
    **dict.fromkeys((State.SUSPENDED, State.CRASHED), _DOWN),
    **dict.fromkeys((State.ESCALATED, State.IN_REVIEW, State.WAITING, State.STUCK), _WAITING),
    **dict.fromkeys((State.WORKING, State.RESUMING), _WORKING),
    State.PAUSED: _PAUSED,
    State.IDLE: _IDLE,
    State.STOPPED: _STOPPED,
    State.UNKNOWN: _UNKNOWN,
}
MARKS: dict[MarkKind, Span] = {
    MarkKind.CRASH: ("✕", Ink.BAD | Ink.BOLD),
    MarkKind.REVIEW: ("◆", Ink.WARN | Ink.BOLD),
    MarkKind.ACTION: ("▼", KEY),
}
_LEGEND = (
    *((_WORKING, "working"), (_IDLE, "idle"), (_WAITING, "waiting"), (_DOWN, "down")),
    *((MARKS[kind], kind.name.lower()) for kind in MARKS),
    *((_PAUSED, "paused"), (_STOPPED, "stopped"), (_UNKNOWN, "unknown")),
)
_LABEL_STEPS = (
    *(timedelta(minutes=each) for each in (2, 5, 10, 15, 30)),
    *(timedelta(hours=each) for each in (1, 2, 3, 6, 12, 24, 48, 168)),
)
_LEAST_BETWEEN_LABELS = 8


def lane_cells(spells: Iterable[Spell], marks: Iterable[LaneMark], scale: TimeScale) -> list[Span]:
    """A cell shows its mark, else its trouble, else what the agent did longest. Any work outweighs idling."""
    lengths: list[dict[Span, timedelta]] = [defaultdict(timedelta) for _ in range(scale.count)]
    for spell in spells:
        for index in range(max(0, scale.index(spell.since)), min(scale.count, scale.index(spell.until) + 1)):
            end = scale.end_of(index)
            if length := min(spell.until, end) - max(spell.since, end - scale.cell):
                lengths[index][_CELL_OF[spell.state]] += length
    return with_marks([_weightiest(each) for each in lengths], marks, scale)


def _weightiest(lengths: dict[Span, timedelta]) -> Span:
    if trouble := next((each for each in _TROUBLES if each in lengths), None):
        return trouble
    return max(lengths, key=lambda each: lengths[each] * (4 if each is _WORKING else 1), default=BLANK)


def with_marks(cells: list[Span], marks: Iterable[LaneMark], scale: TimeScale) -> list[Span]:
    for mark in sorted(marks, key=lambda mark: mark.kind):
        if scale.holds(mark.event.at):
            cells[scale.index(mark.event.at)] = MARKS[mark.kind]
    return cells


def with_cursor(cells: Sequence[Span], cursor: int | None) -> Line:
    """In runs of one ink, which are much quicker to paint than single cells."""
    shown = list(cells)
    if cursor is not None and 0 <= cursor < len(shown):
        glyph, ink = shown[cursor]
        is_plain = shown[cursor] in (BLANK, _WORKING, _IDLE, _STOPPED)
        shown[cursor] = ("┃", KEY) if is_plain else (glyph, ink | Ink.BADGE)
    return [("".join(glyph for glyph, _ in run), ink) for ink, run in groupby(shown, lambda cell: cell[1])]


def axis(scale: TimeScale, cursor: datetime | None, present: datetime) -> Line:
    """Round times, each beginning where it lies, and over them the cursor's own or `now`."""
    cells = [BLANK] * scale.count
    if cursor:
        own = f" {cursor.astimezone():%H:%M:%S} " if cursor.second else f" {cursor.astimezone():%H:%M} "
        place = max(0, min(scale.index(cursor) - len(own) // 2, scale.count - len(own)))
    else:
        own, place = "now", scale.index(present) - 2
    step = next(
        (
            each
            for each in _LABEL_STEPS
            if each >= _LEAST_BETWEEN_LABELS * scale.cell and not each % scale.cell
        ),
        _LABEL_STEPS[-1],
    )
    at = rounded_up(scale.start, step)
    while at < scale.end:
        local, index = at.astimezone(), (at - scale.start) // scale.cell
        is_midnight = (local.hour, local.minute) == (0, 0)
        label = f"▏{local:%a} {local.day}" if is_midnight else f"▏{local:%H:%M}"
        is_clear = index + len(label) < place or index > place + len(own)
        if is_clear and index + len(label) <= scale.count:
            ink = Ink.TEXT if is_midnight else Ink.MUTED
            cells[index : index + len(label)] = [(label[0], Ink.FAINT), *((each, ink) for each in label[1:])]
        at = rounded_up(at + step / 2, step)
    cells[place : place + len(own)] = [(each, KEY | Ink.BADGE if cursor else KEY) for each in own]
    return with_cursor(cells[: scale.count], None)


def legend(width: int) -> Line:
    """As much as fits, the commonest first."""
    entries = [[glyph, (f" {word}", Ink.MUTED)] for glyph, word in _LEGEND]
    while entries and width_of(joined(entries, GAP)) > width:
        entries.pop()
    return joined(entries, GAP)
