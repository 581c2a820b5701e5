"""Textual paints the whole screen two or three times when a pane moves. A slow link need carry it once."""

import re
from itertools import groupby

_BEFORE_MOVE = re.compile(r"(?=\x1b\[\d+;\d+H)")
_MOVE = re.compile(r"\x1b\[(\d+);\d+H")
_BURST_SECONDS = 0.5


class Repeats:
    """Remembers rows only within a burst of frames, so that a later repaint still mends a soiled screen."""

    def __init__(self) -> None:
        self._rows: dict[str, str] = {}
        self._size: object = None
        self._last_at = 0.0

    def without(self, text: str, size: object, now: float) -> str:
        """The text less each row that only repeats what was last written there."""
        if size != self._size or now - self._last_at > _BURST_SECONDS:
            self._rows.clear()
        self._size, self._last_at = size, now
        runs = ((row, list(pieces)) for row, pieces in groupby(_BEFORE_MOVE.split(text), _row_of))
        return "".join("".join(pieces) for row, pieces in runs if row is None or self._is_new(row, pieces))

    def _is_new(self, row: str, pieces: list[str]) -> bool:
        """The same row comes whole, or in one piece for each pane that it crosses."""
        drawn = (pieces[0] + _MOVE.sub("", "".join(pieces[1:]))).removesuffix("\n")
        is_new = self._rows.get(row) != drawn
        self._rows[row] = drawn
        return is_new


def _row_of(piece: str) -> str | None:
    """None for a mode, the title, or the cursor being parked."""
    move = _MOVE.match(piece)
    return move[1] if move and move.end() < len(piece) else None
