"""Textual paints the whole screen two or three times when a pane moves. A slow link need carry it once."""

import re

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
        """The text less each piece that repeats the last thing written to its row."""
        if size != self._size or now - self._last_at > _BURST_SECONDS:
            self._rows.clear()
        self._size, self._last_at = size, now
        return "".join(piece for piece in _BEFORE_MOVE.split(text) if self._is_new(piece))

    def _is_new(self, piece: str) -> bool:
        move = _MOVE.match(piece)
        if move is None or move.end() == len(piece):  # a mode, the title, or the cursor being parked
            return True
        drawn = piece.removesuffix("\n")
        is_new = self._rows.get(move[1]) != drawn
        self._rows[move[1]] = drawn
        return is_new
