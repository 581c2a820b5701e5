"""Widgets on Textual's Line API that send the terminal only the lines that changed."""

from collections.abc import Sequence
from typing import cast

from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from console.ui.kit.keymap import Press
from console.ui.kit.lines import Ink, Line, Span, cut, fit, width_of
from console.ui.kit.terminal import TerminalApp


class Canvas(Widget):
    """Subclasses say in `draw` what is to be seen, and call `redraw` when that may have changed."""

    raised = False

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self._lines: Sequence[Line] = ()
        self._drawn_size = Size(0, 0)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        """`height` lines of exactly `width` cells."""
        raise NotImplementedError

    def redraw(self) -> None:
        if not self._drawn_size or not self.display:
            return
        before, self._lines = self._lines, self.draw(*self._drawn_size)
        changed = [y for y, (old, new) in enumerate(zip(before, self._lines, strict=False)) if old != new]
        if changed:
            self.refresh(*(Region(0, y, self._drawn_size.width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.size != self._drawn_size:
            self._drawn_size = self.size
            self._lines = self.draw(*self.size)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else ()
        return cast(TerminalApp, self.app).look.strip(line, raised=self.raised)


class Pane(Canvas):
    """A rounded border that carries a title, notes and the scroll position."""

    def __init__(self, title: Line = ()) -> None:
        super().__init__()
        self.title = title
        self.note: Line = ()
        self.foot: Line = ()
        self.active = False
        self.page = 10
        self.thumb = range(0)

    def body(self, width: int, height: int) -> Sequence[Line]:
        """At most `height` lines of exactly `width` cells."""
        raise NotImplementedError

    def press(self, press: Press) -> bool:
        """Take a key, if it means something here."""
        return False

    def wanted_size(self, screen: Size) -> Size:
        """Its size when it lies over the others."""
        return screen

    def draw(self, width: int, height: int) -> Sequence[Line]:
        width, height = max(4, width - 2), max(1, height - 2)
        self.page = max(1, height - 1)
        body = list(self.body(width, height))
        body += [fit((), width)] * (height - len(body))
        ink = Ink.ACCENT if self.active else Ink.FAINT
        side, thumb = ("│", ink), ("┃", Ink.ACCENT if self.active else Ink.MUTED)
        return [
            _edge("╭╮", self.title, self.note, width, ink),
            *([side, *line, thumb if y in self.thumb else side] for y, line in enumerate(body)),
            _edge("╰╯", self.foot, (), width, ink),
        ]

    def mark_position(self, first: int, total: int, height: int) -> None:
        if total <= height:
            self.thumb = range(0)
            return
        length = max(1, height * height // total)
        start = round((height - length) * min(1, first / (total - height)))
        self.thumb = range(start, start + length)

    def distance(self, press: Press, whole: int) -> int | None:
        """How many lines a key moves by, if it is one that moves."""
        steps = {"down": 1, "up": -1, "page_down": self.page, "page_up": -self.page}
        steps |= {"bottom": whole, "top": -whole}
        return next((steps[name] for name in press.ids if name in steps), None)


def padded(line: Line, width: int) -> list[Span]:
    """A line of a pane's body, with a blank cell at each side."""
    return [(" ", Ink.TEXT), *fit(line, width - 2), (" ", Ink.TEXT)]


def _edge(corners: str, left: Line, right: Line, width: int, ink: Ink) -> Line:
    start = _label(left, width - 2)
    end = _label(right, width - 3 - width_of(start))
    rule = "─" * (width - 2 - width_of(start) - width_of(end))
    return [(corners[0] + "─", ink), *start, (rule, ink), *end, ("─" + corners[1], ink)]


def _label(text: Line, room: int) -> Line:
    return [(" ", Ink.TEXT), *cut(text, room - 2), (" ", Ink.TEXT)] if text and room > 5 else []
