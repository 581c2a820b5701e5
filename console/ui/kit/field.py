"""Form fields: Textual's `Input` in the console's theme, and a choice among a few words."""

from typing import TYPE_CHECKING, cast

from rich.style import Style
from textual.binding import Binding
from textual.strip import Strip
from textual.widgets import Input

from console.ui.kit.keymap import Press
from console.ui.kit.lines import Ink, Line, printable
from console.ui.kit.pane import Canvas

if TYPE_CHECKING:
    from textual.widgets import TextArea


class Field(Input):
    """One line of text. Its cursor does not blink: blinking costs 148 kB a minute over SSH."""

    DEFAULT_CSS = """
    Field > .input--cursor, Field > .input--selection { text-style: reverse !important; }
    Field > .input--placeholder { text-style: italic !important; }
    """

    def __init__(self, text: str = "", placeholder: str = "") -> None:
        super().__init__(text, placeholder, select_on_focus=False, compact=True)
        self.cursor_blink = False

    @property
    def text(self) -> str:
        return self.value

    async def press(self, press: Press) -> None:
        if press.typed:
            self.replace(printable(press.typed), *sorted(self.selection))
        else:
            await run_binding(self, press)

    def render_line(self, y: int) -> Strip:
        return in_theme(self, super().render_line(y))


async def run_binding(widget: "Input | TextArea", press: Press) -> None:
    """Do what Textual binds to the key in this widget, and return once it is done."""
    for binding in Binding.make_bindings(widget.BINDINGS):
        if binding.key == press.key:
            await widget.run_action(binding.action)


def in_theme(widget: "Input | TextArea", strip: Strip) -> Strip:
    """Repaint a widget's line as its pane would, so that it suits 16 colours, none, and ASCII too."""
    segments = strip.adjust_cell_length(widget.size.width)
    line = [(printable(text), _ink_of(style or Style())) for text, style, _ in segments]
    return cast(Canvas, widget.parent).paint(line)


def _ink_of(style: Style) -> Ink:
    if style.reverse:
        return Ink.BADGE
    return Ink.MUTED | Ink.ITALIC if style.italic else Ink.TEXT


class Choice:
    """One of a few words."""

    def __init__(self, *options: str) -> None:
        self._options = options
        self.text = options[0]

    async def press(self, press: Press) -> None:
        if step := {"right": 1, "space": 1, "left": -1}.get(press.key):
            self.text = self._options[(self._options.index(self.text) + step) % len(self._options)]
        elif press.typed:
            self.text = next((word for word in self._options if word.startswith(press.typed)), self.text)

    def line(self, *, editing: bool) -> Line:
        words = [
            (f"● {word}   ", Ink.BOLD) if word == self.text else (f"○ {word}   ", Ink.MUTED)
            for word in self._options
        ]
        return [*words, ("← → to change" if editing else "", Ink.MUTED | Ink.ITALIC)]
