"""A form field of several lines: Textual's `TextArea` in the console's theme."""

from textual.strip import Strip
from textual.widgets import TextArea

from console.ui.kit.field import in_theme, run_binding
from console.ui.kit.keymap import Press
from console.ui.kit.lines import printable


class TextBox(TextArea):
    """Ctrl+J begins a new line, since Enter sends the form."""

    DEFAULT_CSS = """
    TextBox { padding: 0; scrollbar-size: 0 0; }
    TextBox .text-area--cursor, TextBox .text-area--selection { text-style: reverse !important; }
    TextBox .text-area--placeholder { text-style: italic !important; }
    """

    def __init__(self, text: str = "", placeholder: str = "") -> None:
        super().__init__(text, placeholder=placeholder, compact=True)
        self.cursor_blink = False
        self.move_cursor(self.document.end)

    async def press(self, press: Press) -> None:
        if typed := "\n" if press.key == "ctrl+j" else press.typed:
            lines = map(printable, typed.split("\n"))
            self.replace("\n".join(lines), *self.selection, maintain_selection_offset=False)
        else:
            await run_binding(self, press)

    def render_line(self, y: int) -> Strip:
        return in_theme(self, super().render_line(y))
