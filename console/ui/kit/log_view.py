"""The log viewer. It follows the end until the reader scrolls away, and searches towards the past."""

import re
import sys
from collections.abc import Sequence

from console.ui.kit.field import Field
from console.ui.kit.keymap import Keymap, Press, hint
from console.ui.kit.lines import GAP, Ink, Line, joined, skip, wrap
from console.ui.kit.pane import Dialog, padded
from console.ui.kit.scrollback import MOST_LINES, Scrollback

_Place = tuple[int, int]
"""A line's number, and a row within it once wrapped."""

_BAD = re.compile(r"\b(?:ERROR|FATAL|CRITICAL|Traceback|panic:|[Ee]rror:)|[a-z](?:Error|Exception)\b")
_WARNING = re.compile(r"\b(?:WARN|[Ww]arning:)")
_LEVELS = ((_BAD, Ink.BAD), (_WARNING, Ink.WARN))
_SIDEWAYS = 16


class LogView(Dialog):
    raised = False
    search: Field | None

    def __init__(self, title: Line, log: Scrollback, keymap: Keymap, wraps: bool = True) -> None:
        super().__init__(title)
        self._scrollback, self._keymap = log, keymap
        self._top: _Place | None = None
        """None while following."""
        self._wraps, self._left = wraps, 0
        self._room = (78, 20)
        self._sought = ""
        self._match: int | None = None
        self._opens_at: int | None = None
        """It is shown once the room is known."""
        self._searching_from: int | None = None
        self._rewinding = False
        self._remark = ""

    def open_at(self, number: int, sought: str) -> None:
        """Begin at this line, as if a search for the text had found it."""
        self._sought, self._match, self._opens_at = sought, number, number

    def on_mount(self) -> None:
        self.run_worker(self._follow())

    async def _follow(self) -> None:
        try:
            await self._scrollback.keep_up(self._grown)
        except OSError as error:
            self._scrollback.problem = error.strerror
            self.redraw()

    async def press(self, press: Press) -> None:
        self._remark, self._rewinding, self._searching_from = "", False, None
        if self.search:
            await self._type(self.search, press)
        elif "back" in press.ids and self._sought:
            self._sought, self._match = "", None
        elif {"back", "quit"} & set(press.ids):
            self.done = True
        elif "filter" in press.ids:
            self.search = Field(placeholder="text to find")
        elif "log_earlier" in press.ids or "log_later" in press.ids:
            self._find(earlier="log_earlier" in press.ids)
        elif "log_wrap" in press.ids:
            self._wraps, self._left = not self._wraps, 0
            self._top = self._top and (self._top[0], 0)
        elif "log_follow" in press.ids:
            self._top = self._last_top() if self._top is None else None
        elif "bottom" in press.ids:
            self._top = None
        elif "top" in press.ids:
            self._rewinding = True
            self._grown()
        elif not self._wraps and {"left", "right"} & set(press.ids):
            self._left = max(0, self._left + (_SIDEWAYS if "right" in press.ids else -_SIDEWAYS))
        elif distance := self.distance(press, 0):
            top = self._moved(self._top or self._last_top(), distance)
            self._top = None if top >= self._last_top() else top
        self._scrollback.set_following(self._top is None)

    def body(self, width: int, height: int) -> Sequence[Line]:
        self._room, log = (width - 2, height), self._scrollback
        if self._opens_at is not None:
            self._bring_into_view(self._opens_at)
            self._opens_at = None
        if self._top and self._top[0] >= log.end:  # those lines were redrawn away
            self._top = self._last_top()
        number, row = top = max(self._top or self._last_top(), (log.first, 0))
        if top[0] - log.first < height:
            log.ask_for_earlier()
        rows: list[Line] = []
        while number < log.end and len(rows) < height:
            rows += self._rows(number)[row:]
            number, row = number + 1, 0
        self.mark_position(top[0] - log.first, len(log.lines) - (number - top[0]) + height, height)
        self._label()
        if log.problem:
            rows.insert(0, [(f"This log cannot be read: {log.problem}", Ink.BAD)])
        elif not rows and not log.is_loading:
            words = "Nothing yet. Lines appear here as they are written." if log.is_live else "Empty."
            rows = [[(words, Ink.MUTED)]]
        return [padded(line, width) for line in rows[:height]]

    def _label(self) -> None:
        keymap = self._keymap
        notes = [[(self._remark, Ink.WARN)]] if self._remark else []
        hints = [keymap.hint("filter", "Search")]
        if self._sought:
            notes.append([(f"/{self._sought}", Ink.ACCENT)])
            hints += [keymap.hint("log_earlier"), keymap.hint("log_later")]
        if self._scrollback.is_live:
            notes.append([("● following", Ink.GOOD) if self._top is None else ("○ paused", Ink.WARN)])
            hints.append(keymap.hint("log_follow"))
        hints += [keymap.hint("log_wrap"), keymap.hint("back")]
        self.note = joined(notes)
        self.foot = joined([hint("Enter", "Search"), hint("Esc", "Cancel")] if self.search else hints, GAP)

    async def _type(self, field: Field, press: Press) -> None:
        if press.key not in ("enter", "escape"):
            await field.press(press)
            return
        self.end_search()
        if press.key == "enter":
            self._sought, self._match = field.text, None
            self._find(earlier=True)

    def _find(self, *, earlier: bool) -> None:
        log = self._scrollback
        if not self._sought:
            return
        here = self._match
        if here is None:
            here = log.end if self._top is None else self._top[0] + self._room[1]
        if earlier:
            self._search_back(here)
        elif not self._show_match(range(max(here + 1, log.first), log.end)):
            self._remark = "no later match"

    def _search_back(self, before: int) -> None:
        log = self._scrollback
        self._searching_from, self._remark = None, ""
        if log.is_loading:
            self._searching_from = sys.maxsize
            return
        if self._show_match(range(min(before, log.end) - 1, log.first - 1, -1)):
            return
        if log.has_earlier and len(log.lines) < MOST_LINES:
            self._searching_from, self._remark = log.first, "searching…"
            self._top = self._top or self._last_top()
            log.ask_for_earlier()
        else:
            self._remark = f"not in {len(log.lines):,} lines" if log.has_earlier else "no earlier match"

    def _show_match(self, numbers: range) -> bool:
        sought = self._sought.lower()
        found = next((number for number in numbers if sought in self._scrollback[number].lower()), None)
        if found is not None:
            self._match = found
            self._bring_into_view(found)
        return found is not None

    def _bring_into_view(self, number: int) -> None:
        before_match = self._scrollback[number].lower().partition(self._sought.lower())[0]
        row = max(0, len(list(wrap([(before_match, Ink.TEXT)], self._room[0]))) - 1) if self._wraps else 0
        self._top = min(self._moved((number, row), -(self._room[1] // 3)), self._last_top())

    def _grown(self) -> None:
        log = self._scrollback
        if self._searching_from is not None:
            self._search_back(self._searching_from)
        elif self._rewinding:
            self._top = (log.first, 0)
            self._rewinding = log.is_loading or (log.has_earlier and len(log.lines) < MOST_LINES)
            log.ask_for_earlier()
        self.redraw()

    def _rows(self, number: int) -> list[Line]:
        text = self._scrollback[number]
        ink = next((ink for pattern, ink in _LEVELS if pattern.search(text)), Ink.TEXT)
        found = Ink.BADGE | (Ink.WARN if number == self._match else Ink.ACCENT)
        parts = re.split(f"(?i)({re.escape(self._sought)})", text) if self._sought else [text]
        line = [(part, found if index % 2 else ink) for index, part in enumerate(parts)]
        if self._wraps:
            return list(wrap(line, self._room[0])) or [()]
        return [skip(line, self._left)]

    def _last_top(self) -> _Place:
        return self._moved((self._scrollback.end, 0), -self._room[1])

    def _moved(self, place: _Place, distance: int) -> _Place:
        log = self._scrollback
        number, row = max(log.first, min(place[0], log.end)), place[1] + distance
        while row < 0 and number > log.first:
            number -= 1
            row += len(self._rows(number))
        while number < log.end and row >= (count := len(self._rows(number))):
            number, row = number + 1, row - count
        return number, max(0, row)
