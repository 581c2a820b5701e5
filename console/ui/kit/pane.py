"""Widgets on Textual's Line API that send the terminal only the lines that changed."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import cast

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from console.ui.kit.keymap import Press
from console.ui.kit.lines import Ink, Line, Span, centred, cut, fit, width_of, wrap
from console.ui.kit.terminal import TerminalApp


class Canvas(Widget):
    """Subclasses say in `draw` what is to be seen, and `redraw` is called when that may have changed."""

    DEFAULT_CSS = "Canvas { position: absolute; }"
    raised = False

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self._lines: Sequence[Line] = ()
        self._area = Region()
        self._dimmed = False

    def draw(self, width: int, height: int) -> Sequence[Line]:
        """`height` lines of exactly `width` cells."""
        raise NotImplementedError

    def place(self, area: Region, *, dimmed: bool = False) -> None:
        """An empty area hides it."""
        if area != self._area:
            self._area, self._lines = area, ()
            self.display = bool(area)
            self.styles.offset = area.offset
            self.styles.width, self.styles.height = area.size
        self._dimmed = dimmed
        self.redraw()

    def redraw(self) -> None:
        if not self._area:
            return
        lines = self.draw(*self._area.size)
        before, self._lines = self._lines, [_dim(line) for line in lines] if self._dimmed else lines
        changed = [y for y, (old, new) in enumerate(zip_longest(before, self._lines)) if old != new]
        if not before:
            self.refresh()
        elif changed:
            self.refresh(*(Region(0, y, self._area.width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else ()
        return cast(TerminalApp, self.app).look.strip(line, raised=self.raised)


class Bar(Canvas):
    lines: Sequence[Line] = ()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return [padded(line, width) for line in self.lines]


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


class Placeholder(Pane):
    def __init__(self, lines: Sequence[Line]) -> None:
        super().__init__()
        self._notice = lines

    def body(self, width: int, height: int) -> Sequence[Line]:
        return notice(self._notice, width, height)


def notice(lines: Sequence[Line], width: int, height: int) -> list[Line]:
    """A block of text in the middle of the pane."""
    wrapped = [part for line in lines for part in wrap(line, width - 4)]
    widest = max(map(width_of, wrapped), default=0)
    above: list[Line] = [()] * max(0, (height - len(wrapped)) // 2 - 1)
    return [fit(centred(fit(line, widest), width), width) for line in [*above, *wrapped][:height]]


def padded(line: Line, width: int) -> list[Span]:
    """A line of a pane's body, with a blank cell at each side."""
    return [(" ", Ink.TEXT), *fit(line, width - 2), (" ", Ink.TEXT)]


def _dim(line: Line) -> Line:
    return [(text, Ink.FAINT) for text, _ in line]


def _edge(corners: str, left: Line, right: Line, width: int, ink: Ink) -> Line:
    start = _label(left, width - 2)
    end = _label(right, width - 3 - width_of(start))
    rule = "─" * (width - 2 - width_of(start) - width_of(end))
    return [(corners[0] + "─", ink), *start, (rule, ink), *end, ("─" + corners[1], ink)]


def _label(text: Line, room: int) -> Line:
    return [(" ", Ink.TEXT), *cut(text, room - 2), (" ", Ink.TEXT)] if text and room > 5 else []
