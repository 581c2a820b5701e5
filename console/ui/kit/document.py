"""The one text widget. Lines are laid out only as far as the reader has scrolled, and then kept."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from console.ui.kit.keymap import Press
from console.ui.kit.lines import Line
from console.ui.kit.pane import Pane, padded

Text = Callable[[int], Iterable[Line]]
"""Gives the lines for a width."""


class DocumentView(Pane):
    def __init__(self, title: Line = ()) -> None:
        super().__init__(title)
        self._subject: object = None
        self._text: Text = lambda width: ()
        self._width: int | None = None
        self._ready: list[Line] = []
        self._coming: Iterator[Line] = iter(())
        self._top = 0
        self._follows = False
        self._at_end = False

    def show(self, subject: object, text: Text, *, follow: bool = False) -> None:
        """New text on the same subject keeps the reader's place, which with `follow` may be the end."""
        if subject != self._subject:
            self._top, self._at_end = 0, True
        self._subject, self._text, self._follows, self._width = subject, text, follow, None

    @property
    def lines_laid_out(self) -> int:
        return len(self._ready)

    def press(self, press: Press) -> bool:
        distance = self.distance(press, sys.maxsize // 4)
        if distance is not None:
            self._top, self._at_end = max(0, self._top + distance), False
        return distance is not None

    def body(self, width: int, height: int) -> Sequence[Line]:
        if width != self._width:
            self._width, self._ready, self._coming = width, [], iter(self._text(width - 2))
        if self._follows and self._at_end:
            self._top = sys.maxsize // 4
        # A screen more than is shown tells the scroll bar that the text goes on.
        self._ready += islice(self._coming, max(0, self._top + 2 * height - len(self._ready)))
        last_top = max(0, len(self._ready) - height)
        self._top = min(self._top, last_top)
        self._at_end = self._top == last_top
        self.mark_position(self._top, len(self._ready), height)
        return [padded(line, width) for line in self._ready[self._top : self._top + height]]
