"""The one text widget. Lines are laid out only as far as the reader has scrolled, and then kept."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from console.ui.kit.keymap import Press
from console.ui.kit.lines import Line
from console.ui.kit.pane import Pane, padded

Text = Callable[[int], Iterable[Line]]
"""Gives the lines for a width."""

_ENDLESS = 10**9


class DocumentPane(Pane):
    def __init__(self, title: Line = ()) -> None:
        super().__init__(title)
        self._subject: object = None
        self._text: Text = lambda width: ()
        self._width: int | None = None
        self._ready: list[Line] = []
        self._coming: Iterator[Line] = iter(())
        self._top = 0
        self._keeps_to_end = False

    def show(self, subject: object, text: Text) -> None:
        """Show the text. On the same subject the scroll position is kept, or kept at the end."""
        if subject != self._subject:
            self._top, self._keeps_to_end = 0, False
        self._subject, self._text, self._width = subject, text, None

    @property
    def lines_laid_out(self) -> int:
        return len(self._ready)

    def move(self, press: Press) -> bool:
        """Scroll by the key. False if it is not one that moves."""
        distance = self.distance(press, _ENDLESS)
        if distance is not None:
            self._top, self._keeps_to_end = max(0, self._top + distance), distance == _ENDLESS
        return distance is not None

    def body(self, width: int, height: int) -> Sequence[Line]:
        if width != self._width:
            self._width, self._ready, self._coming = width, [], iter(self._text(width - 2))
        wanted = _ENDLESS if self._keeps_to_end else self._top
        # A screen more than is shown tells the scroll bar that the text goes on.
        self._ready += islice(self._coming, max(0, wanted + 2 * height - len(self._ready)))
        self._top = min(wanted, max(0, len(self._ready) - height))
        self._keeps_to_end = wanted > self._top and (self._keeps_to_end or self._top > 0)
        self.mark_position(self._top, len(self._ready), height)
        return [padded(line, width) for line in self._ready[self._top : self._top + height]]
