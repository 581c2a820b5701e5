"""A line of typed text. Its cursor does not blink: blinking costs 148 kB a minute over SSH."""

from console.ui.kit.keymap import Press
from console.ui.kit.lines import Ink, Line, printable, skip, width_of


class Field:
    def __init__(self, text: str = "", placeholder: str = "") -> None:
        self._before, self._after = text, ""
        self._placeholder = placeholder

    @property
    def text(self) -> str:
        return self._before + self._after

    def press(self, press: Press) -> bool:
        before, after = self._before, self._after
        match press.key:
            case _ if press.typed:
                before += printable(press.typed.replace("\r", "\n"))
            case "backspace":
                before = before[:-1]
            case "delete":
                after = after[1:]
            case "left":
                before, after = before[:-1], before[-1:] + after
            case "right":
                before, after = before + after[:1], after[1:]
            case "home" | "ctrl+a":
                before, after = "", self.text
            case "end" | "ctrl+e":
                before, after = self.text, ""
            case "ctrl+u":
                before = ""
            case "ctrl+k":
                after = ""
            case "ctrl+w":
                before = before[: before.rstrip().rfind(" ") + 1]
            case _:
                return False
        self._before, self._after = before, after
        return True

    def line(self, width: int, *, editing: bool = True) -> Line:
        """Scrolled sideways to keep the cursor in sight."""
        after, ink = (self._after, Ink.TEXT) if self.text else (self._placeholder, Ink.MUTED | Ink.ITALIC)
        if not editing:
            return [(self._before + after, ink)]
        after = after if self.text else f" {after}"
        before = [(self._before, Ink.TEXT)]
        return [*skip(before, width_of(before) - width + 3), (after[:1] or " ", Ink.BADGE), (after[1:], ink)]


class Choice:
    """One of a few words."""

    def __init__(self, *options: str) -> None:
        self._options = options
        self.text = options[0]

    def press(self, press: Press) -> bool:
        step = {"right": 1, "space": 1, "left": -1}.get(press.key)
        if step:
            self.text = self._options[(self._options.index(self.text) + step) % len(self._options)]
        elif press.typed:
            self.text = next((word for word in self._options if word.startswith(press.typed)), self.text)
        return bool(step or press.typed)

    def line(self, width: int, *, editing: bool = True) -> Line:
        words = [
            (f"● {word}   ", Ink.BOLD) if word == self.text else (f"○ {word}   ", Ink.MUTED)
            for word in self._options
        ]
        return [*words, ("← → to change" if editing else "", Ink.MUTED | Ink.ITALIC)]
