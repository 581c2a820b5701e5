"""Output as a terminal would leave it, but with no wrapping, no colour and no screen cleared away."""

import re

LONGEST_LINE = 16_384
LONGEST_EVENT = 4 * 1024 * 1024
"""A line of JSON may be this long, since it can be read only whole."""
REDRAWN_ROWS = 100
"""How far up the cursor can go."""

_CONTROL = re.compile(
    r"\x1b\[(?P<numbers>[0-?]*+)[ -/]*+(?P<action>[@-~])"
    r"|\x1b[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)"
    r"|\x1b[ -/]*+[0-~]"
    r"|[\x00-\x08\x0b-\x1f]\x00*+"
)
_CUT_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,64}+|[\]PX^_][^\x07\x1b\n]{0,4096}+\x1b?|[ -/]{0,4}+)\Z")
_WIDE = re.compile(
    r"[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6"
    r"\U0001f300-\U0001faff\U00020000-\U0003fffd]"
)
_SECOND_CELL = "\0"
"""Follows a wide character, so that an index in a row is a column."""
_WIDEST_MOVE = 1000


def as_shown(output: str) -> str:
    """The text that this output leaves on a terminal. It is not yet cleaned or masked."""
    if not _CONTROL.search(output):
        return output
    screen = Screen(longest=len(output) + _WIDEST_MOVE)
    screen.feed(output)
    _, lines = screen.take_changes()
    return "\n".join(lines) + ("\n" if lines and not screen.is_mid_line else "")


def shortened(line: str) -> str:
    return line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "…"


class Screen:
    """Takes output in pieces of any size. Its memory is bounded as long as its changes are taken."""

    def __init__(self, longest: int = LONGEST_LINE) -> None:
        self._cells = 2 * (longest + 1)  # enough to tell that a row of wide characters is too long
        self._rows = [""]
        self._row = self._column = 0
        self._home = 0
        self._saved = (0, 0)
        self._cut_escape = ""
        self._is_row_plain = True
        """No control has come between the pieces of this row in this feed, so it may be an event."""
        self._taken = 0
        self._first_changed = 0

    @property
    def is_mid_line(self) -> bool:
        """Whether the last line has text but no end."""
        return bool(self._rows[-1])

    def feed(self, output: str) -> None:
        output = self._cut_escape + output
        cut = _CUT_ESCAPE.search(output)
        self._cut_escape = cut[0] if cut else ""
        output = output.removesuffix(self._cut_escape).replace("\r\n", "\n")
        done, self._is_row_plain = 0, True
        for control in _CONTROL.finditer(output):
            self._write_lines(output[done : control.start()])
            done, self._is_row_plain = control.end(), False
            if control["action"]:
                self._obey_sequence(control["action"], control["numbers"])
            else:
                self._obey(control[0].rstrip("\0"))
        self._write_lines(output[done:])

    def end_line(self) -> None:
        """Go on below everything, as when another program begins to write."""
        self._cut_escape = ""
        self._move_to(len(self._rows) if self.is_mid_line else len(self._rows) - 1, 0)

    def take_changes(self) -> tuple[int, list[str]]:
        """How many of the lines given so far are to be taken back, and the lines that follow the rest."""
        end = len(self._rows) if self.is_mid_line else len(self._rows) - 1
        start = min(self._first_changed, self._taken, end)
        lines = [row.replace(_SECOND_CELL, "") for row in self._rows[start:end]]
        withdrawn = self._taken - start
        gone = self._highest_row()
        del self._rows[:gone]
        self._row, self._home = self._row - gone, self._home - gone
        self._saved = self._saved[0] - gone, self._saved[1]
        self._first_changed = self._taken = end - gone
        # Only the row that is being written needs the room of a whole event.
        self._rows[:-1] = [row[: self._cells] for row in self._rows[:-1]]
        return withdrawn, lines

    def _write_lines(self, text: str) -> None:
        first, *others = text.split("\n")
        self._write(first)
        for line in others:
            self._move_to(self._row + 1, 0)
            self._is_row_plain = True
            self._write(line)

    def _write(self, text: str) -> None:
        if not text:
            return
        if not text.isascii():
            text = _WIDE.sub(rf"\g<0>{_SECOND_CELL}", text)
        row = self._rows[self._row]
        is_event = self._is_row_plain and (row or text).startswith('{"')
        cells = LONGEST_EVENT if is_event else self._cells
        row, text = row[:cells], text[: max(0, cells - self._column)]
        if text:
            end = self._column + len(text)
            self._set_row(row[: self._column].ljust(self._column) + text + row[end:])
            self._column = end

    def _obey(self, control: str) -> None:
        match control:
            case "\r":
                self._column = 0
            case "\b":
                self._column = max(0, self._column - 1)
            case "\v" | "\f" | "\x1bE":
                self._move_to(self._row + 1, 0)
            case "\x1bM":
                self._move_to(self._row - 1, self._column)
            case "\x1b7":
                self._saved = self._row, self._column
            case "\x1b8":
                self._move_to(*self._saved)
            case "\x1bc":
                self._begin_page()

    def _obey_sequence(self, action: str, parameters: str) -> None:
        if action == "m" or not set(parameters) <= set("0123456789;"):
            return
        first, second, *_ = (min(int(part[:9] or 0), _WIDEST_MOVE) for part in f"{parameters};".split(";"))
        count, row, column = first or 1, self._row, self._column
        match action:
            case "A" | "F":
                self._move_to(row - count, column if action == "A" else 0)
            case "B" | "E":  # unlike a newline, these stop at the bottom
                self._move_to(min(row + count, len(self._rows) - 1), column if action == "B" else 0)
            case "C":
                self._column = max(column, min(column + count, _WIDEST_MOVE))
            case "D":
                self._column = max(0, column - count)
            case "G":
                self._column = count - 1
            case "H" | "f" if count == 1 and second <= 1:
                self._begin_page()
            case "H" | "f":
                self._move_to(self._home + min(count, REDRAWN_ROWS) - 1, max(0, second - 1))
            case "J" if first == 0:
                del self._rows[row + 1 :]
                self._erase_in_row(0)
            case "J":
                self._begin_page()
            case "K":
                self._erase_in_row(first)
            case "s":
                self._obey("\x1b7")
            case "u":
                self._obey("\x1b8")

    def _erase_in_row(self, part: int) -> None:
        row = self._rows[self._row][: self._cells]
        if part == 0:
            self._set_row(row[: self._column])
        elif part == 1 and (rest := row[self._column + 1 :]):
            self._set_row(rest.rjust(len(row)))
        else:
            self._set_row("")

    def _begin_page(self) -> None:
        """A log keeps what a terminal would clear, so a new screen begins below the old one."""
        self.end_line()
        self._home = self._row

    def _set_row(self, text: str) -> None:
        self._rows[self._row] = text
        self._first_changed = min(self._first_changed, self._row)

    def _move_to(self, row: int, column: int) -> None:
        self._row, self._column = max(row, self._highest_row()), column
        while len(self._rows) <= self._row:
            self._rows.append("")

    def _highest_row(self) -> int:
        return max(0, len(self._rows) - 1 - REDRAWN_ROWS)
