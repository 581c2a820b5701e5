"""Widgets on Textual's Line API that send the terminal only the lines that changed."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import cast

from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from console.ui.kit.keymap import Press
from console.ui.kit.lines import DOT, Ink, Line, Span, cut, fit, width_of, wrap
from console.ui.kit.terminal import TerminalApp

_SEARCH_WIDTH = 32


class Canvas(Widget):
    """Subclasses say in `draw` what is to be seen, and `redraw` is called when that may have changed."""

    DEFAULT_CSS = "Canvas { layer: panes; }"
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
        """Move to this area of the screen, and redraw. An empty area hides the canvas."""
        if area != self._area:
            self._area, self._lines = area, ()
            self.display = bool(area)
            _position(self, area)
        self._dimmed = dimmed
        self.redraw()

    def redraw(self) -> None:
        if not self._area:
            return
        before, self._lines = self._lines, self.draw(*self._area.size)
        if self._dimmed:
            self._lines = [[(text, Ink.FAINT) for text, _ in line] for line in self._lines]
        changed = [y for y, (old, new) in enumerate(zip_longest(before, self._lines)) if old != new]
        if not before:
            self.refresh()
        elif changed:
            self.refresh(*(Region(0, y, self._area.width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        return self.paint(self._lines[y] if y < len(self._lines) else ())

    def paint(self, line: Line) -> Strip:
        return cast(TerminalApp, self.app).theme_styles.strip(line, raised=self.raised)

    def embed(self, widget: Widget, area: Region, *, focused: bool = True) -> None:
        """Lay a Textual widget over a part of this canvas. Call it from `draw`."""
        if widget.parent is None:
            self.mount(widget)
        _position(widget, area)
        if focused:
            self.screen.set_focus(widget, scroll_visible=False)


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
        self.search: Widget | None = None
        """An input that follows the title while a search or a filter is typed."""
        self.active = False
        self.page = 10
        self.thumb = range(0)

    def body(self, width: int, height: int) -> Sequence[Line]:
        """At most `height` lines of exactly `width` cells."""
        raise NotImplementedError

    def end_search(self) -> None:
        if self.search:
            self.search.remove()
        self.search = None

    def draw(self, width: int, height: int) -> Sequence[Line]:
        width, height = max(4, width - 2), max(1, height - 2)
        self.page = max(1, height - 1)
        body = list(self.body(width, height))
        body += [fit((), width)] * (height - len(body))
        ink = Ink.ACCENT if self.active else Ink.FAINT
        side, thumb = ("│", ink), ("┃", Ink.ACCENT if self.active else Ink.MUTED)
        title = self.title
        if self.search:
            room = max(1, min(_SEARCH_WIDTH, width // 3))
            title = [*cut(title, width - room - 8), DOT, ("/", Ink.ACCENT)]
            self.embed(self.search, Region(3 + width_of(title), 0, room, 1))
            title.append((" " * room, Ink.TEXT))
        return [
            _edge("╭╮", title, self.note, width, ink),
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


class Dialog(Pane):
    """Lies over the other panes and takes every key, until it sets `done`.

    A `ModalScreen` repaints the whole screen when a row behind it changes: 16 kB, against 0.2 kB here.
    """

    DEFAULT_CSS = "Dialog { layer: dialog; }"
    raised = True
    done = False

    def wanted_size(self, screen: Size) -> Size:
        return screen

    async def press(self, press: Press) -> None:
        raise NotImplementedError


class Placeholder(Pane):
    def __init__(self, lines: Sequence[Line]) -> None:
        super().__init__()
        self._notice = lines

    def body(self, width: int, height: int) -> Sequence[Line]:
        return notice(self._notice, width, height)


def notice(lines: Sequence[Line], width: int, height: int) -> list[Line]:
    """A block of text in the middle of the pane."""
    wrapped = [part for line in lines for part in wrap(line, width - 4)]
    margin = " " * ((width - max(map(width_of, wrapped), default=0)) // 2)
    above: list[Line] = [()] * max(0, (height - len(wrapped)) // 2 - 1)
    return [fit([(margin, Ink.TEXT), *line], width) for line in [*above, *wrapped][:height]]


def padded(line: Line, width: int) -> list[Span]:
    """A line of a pane's body, with a blank cell at each side."""
    return [(" ", Ink.TEXT), *fit(line, width - 2), (" ", Ink.TEXT)]


def _position(widget: Widget, area: Region) -> None:
    widget.styles.position = "absolute"
    widget.styles.offset = area.offset
    widget.styles.width, widget.styles.height = area.size


def _edge(corners: str, left: Line, right: Line, width: int, ink: Ink) -> Line:
    start = _label(left, width - 2)
    end = _label(right, width - 3 - width_of(start))
    rule = "─" * (width - 2 - width_of(start) - width_of(end))
    return [(corners[0] + "─", ink), *start, (rule, ink), *end, ("─" + corners[1], ink)]


def _label(text: Line, room: int) -> Line:
    return [(" ", Ink.TEXT), *cut(text, room - 2), (" ", Ink.TEXT)] if text and room > 5 else []
