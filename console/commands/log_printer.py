"""Prints a growing log without escapes. Nothing can be taken back, so redrawn lines are repeated."""

import json
import sys
from itertools import zip_longest

from console.coding_agents.streams import readable
from store.files.logs import LogChange
from store.files.screen import REDRAWN_ROWS, shortened

_SETTLED_AFTER = 0.3
_REPEAT_EVERY = 2.0


def for_people(lines: list[str]) -> list[str]:
    return [shortened(shown) for line in lines for shown in readable(line)]


class LogPrinter:
    """New whole lines go out at once. Others wait until they rest, or for two seconds at most."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._lines: list[str] = []
        self._printed: list[str] = []
        """What was last printed for each of `_lines`."""
        self._open_row: int | None = None
        """The line that was printed without an end."""
        self._changed_at = 0.0
        self._waiting_since: float | None = None

    def print_lines(self, lines: list[str]) -> None:
        shown = for_people(lines)
        self._write("".join(f"{json.dumps(line) if self._as_json else line}\n" for line in shown))

    def begin(self, backlog: list[str], count: int, is_mid_line: bool) -> None:
        """Print the last `count` lines of what the log shows already."""
        self._lines = backlog
        self._printed = backlog[: max(0, len(backlog) - count)]
        self._print_up_to(len(backlog), is_mid_line)

    def show(self, change: LogChange, is_mid_line: bool, now: float) -> None:
        """Call it also when nothing has changed, since that is how a line comes to rest."""
        change.apply_to(self._lines)
        if change.withdrawn or change.lines:
            self._changed_at = now
            self._waiting_since = self._waiting_since or now
        waited = now - (self._waiting_since or now)
        whole = len(self._lines) - 1 if is_mid_line else len(self._lines)
        if now - self._changed_at >= _SETTLED_AFTER or waited >= _REPEAT_EVERY:
            self._print_up_to(len(self._lines), is_mid_line)
        elif whole > len(self._printed):
            self._print_up_to(whole, is_mid_line=False)
        if self._lines == self._printed:
            self._waiting_since = None

    def _print_up_to(self, end: int, is_mid_line: bool) -> None:
        if is_mid_line and end and self._lines[end - 1].startswith('{"'):  # half an event means nothing
            end, is_mid_line = end - 1, False
        if self._open_row is not None and self._open_row >= end:  # it was erased
            self._end_open_line()
        fresh: list[str] = []
        for row, (line, printed) in enumerate(zip_longest(self._lines[:end], self._printed[:end])):
            stays_open = is_mid_line and row == end - 1 and not self._as_json
            if row == self._open_row and line.startswith(printed or ""):
                self._write(line.removeprefix(printed or ""))
                if not stays_open:
                    self._end_open_line()
            elif line != printed:
                self._end_open_line()
                if stays_open:
                    self.print_lines(fresh)
                    self._write(line)
                    fresh, self._open_row = [], row
                else:
                    fresh.append(line)
        self.print_lines(fresh)
        self._printed, self._waiting_since = self._lines[:end], None
        self._forget_old_lines()

    def _end_open_line(self) -> None:
        if self._open_row is not None:
            self._write("\n")
            self._open_row = None

    def _forget_old_lines(self) -> None:
        old = max(0, len(self._printed) - REDRAWN_ROWS - 1)
        del self._lines[:old], self._printed[:old]
        if self._open_row is not None:
            self._open_row -= old

    def _write(self, text: str) -> None:
        if text:
            sys.stdout.write(text)
            sys.stdout.flush()
