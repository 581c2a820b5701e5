"""Dialogs: a question with optional fields, a picker, and a page to read.

They lie over the main screen rather than on a screen of their own, which Textual would repaint in full
whenever a row behind it changed. They take keys from the moment they exist, so typing ahead is safe.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from textual.geometry import Size

from console.ui.kit.document import DocumentPane, Text
from console.ui.kit.field import Choice, Field
from console.ui.kit.keymap import Press, hint
from console.ui.kit.lines import Ink, Line, fit, joined, paragraphs, plain, wrap
from console.ui.kit.pane import Pane, padded
from console.ui.kit.rows import Rows
from console.ui.kit.table import Column, Table
from store.errors import UserError

CONFIRMING_KEYS = ("enter", "y", "Y")

_GAP = ("  ", Ink.TEXT)
_PICKER_MOVES = {"up": "up", "ctrl+p": "up", "down": "down", "ctrl+n": "down", "tab": "down"}
_PICKER_MOVES |= {"pageup": "page_up", "pagedown": "page_down"}


class Dialog(Pane):
    """Lies over the other panes and takes every key, until it is done."""

    DEFAULT_CSS = "Dialog { layer: dialog; }"
    raised = True
    done = False

    def wanted_size(self, screen: Size) -> Size:
        return screen


class Question(Dialog):
    """`accept` may raise a UserError, which is shown beside what was typed."""

    def __init__(
        self,
        title: str,
        text: Text,
        accept: Callable[[], None],
        fields: Mapping[str, Field | Choice] | None = None,
        verb: str = "Confirm",
    ) -> None:
        super().__init__([(title, Ink.BOLD)])
        self._text, self._accept = text, accept
        self._fields = list((fields or {}).items())
        self._editing = 0
        self.fault = ""
        self.foot = joined(
            [
                hint("Enter" if fields else "y", verb),
                hint("Tab", "Next field") if len(self._fields) > 1 else (),
                hint("Esc", "Cancel"),
            ],
            _GAP,
        )

    def wanted_size(self, screen: Size) -> Size:
        width = min(screen.width - 4, 84 if len(self._fields) > 1 else 72)
        return Size(width, len(list(self._text(width - 6))) + len(self._form(width - 6)) + 4)

    def press(self, press: Press) -> bool:
        if press.key == "enter" or (press.key in CONFIRMING_KEYS and not self._fields):
            try:
                self._accept()
                self.done = True
            except UserError as fault:
                self.fault = str(fault)
        elif press.key == "escape" or (press.key in ("n", "N", "q") and not self._fields):
            self.done = True
        elif self._fields:
            step = {"tab": 1, "down": 1, "shift+tab": -1, "up": -1}.get(press.key, 0)
            self._editing = (self._editing + step) % len(self._fields)
            self._fields[self._editing][1].press(press)
        return True

    def body(self, width: int, height: int) -> Sequence[Line]:
        form, text = self._form(width - 4), list(self._text(width - 4))
        room = max(1, height - 2 - len(form))
        if len(text) > room:
            text[room - 1 :] = [[("…", Ink.MUTED)]]
        return [padded([(" ", Ink.TEXT), *line], width) for line in [(), *text, *form][:height]]

    def _form(self, width: int) -> list[Line]:
        lines: list[Line] = [()] if self._fields else []
        margin = max((len(label) for label, _ in self._fields), default=0)
        for index, (label, field) in enumerate(self._fields):
            editing = index == self._editing
            name = (f"{label:<{margin}} {'›' if editing else ' '} ", Ink.ACCENT if editing else Ink.MUTED)
            lines.append(fit([name, *field.line(width - margin - 3, editing=editing)], width))
        if self.fault:
            lines += [(), *paragraphs(self.fault, width, Ink.BAD, [("✕ ", Ink.BAD)])]
        return lines


@dataclass(frozen=True, slots=True)
class Option:
    id: str
    cells: Sequence[Line]
    pick: Callable[[], None] | None
    """None for one that cannot be chosen; its remark says why."""
    remark: Line = ()
    """Shown under the list while the option is selected."""


class Picker(Table[Option], Dialog):
    """Options in their given order, narrowed by typing."""

    _REMARK_LINES = 2

    def __init__(
        self, title: str, columns: Sequence[Column], options: Sequence[Option], verb: str = "Choose"
    ) -> None:
        ranks = {option.id: rank for rank, option in enumerate(options)}
        self._query = Field(placeholder="type to narrow")

        def order(option: Option) -> tuple[bool, int]:
            return not plain(option.cells[0]).casefold().startswith(self._query.text.casefold()), ranks[
                option.id
            ]

        super().__init__(Rows(lambda option: option.id, order), columns, lambda option: option.cells)
        self.rows.update(options)
        self.title = [(title, Ink.BOLD)]
        self.foot = joined([hint("↑ ↓", "Move"), hint("Enter", verb), hint("Esc", "Cancel")], _GAP)
        self.when_empty = [[("Nothing matches. Backspace widens the search.", Ink.MUTED)]]
        self._below = self._REMARK_LINES + 1 if any(option.remark for option in options) else 0

    def wanted_size(self, screen: Size) -> Size:
        return Size(min(screen.width - 2, 112), min(len(self.rows.items), 16) + self._below + 5)

    def press(self, press: Press) -> bool:
        if press.key in _PICKER_MOVES:
            super().press(Press(press.key, ids=(_PICKER_MOVES[press.key],)))
        elif press.key == "escape":
            self.done = True
        elif press.key == "enter" and (option := self.rows.selected) and option.pick:
            self.done = True
            option.pick()
        elif self._query.press(press):
            words = self._query.text.casefold().split()
            self.rows.keep(lambda each: all(word in _searched(each) for word in words))
            self.rows.move_to(0)
        return True

    def body(self, width: int, height: int) -> Sequence[Line]:
        room = max(1, height - 2 - self._below)
        rule = [("─" * width, Ink.FAINT)]
        listed = list(super().body(width, room))
        self.thumb = range(self.thumb.start + 2, self.thumb.stop + 2)
        lines = [padded([("› ", Ink.ACCENT), *self._query.line(width - 4)], width), rule, *listed]
        if self._below:
            remark = self.rows.selected.remark if self.rows.selected else ()
            lines += [*[fit((), width)] * (room - len(listed)), rule]
            lines += [padded(line, width) for line in wrap(remark, width - 2)]
        return lines[:height]


def _searched(option: Option) -> str:
    return " ".join(map(plain, option.cells)).casefold()


class Page(DocumentPane, Dialog):
    def __init__(self, title: str, text: Text, widest: int = 100) -> None:
        super().__init__([(title, Ink.BOLD)])
        self.show(title, text)
        self._widest = widest
        self.foot = joined([hint("↑ ↓", "Scroll"), hint("Esc", "Close")], _GAP)

    def wanted_size(self, screen: Size) -> Size:
        width = min(screen.width - 2, self._widest)
        return Size(width, sum(1 for _ in zip(range(screen.height), self._text(width - 4), strict=False)) + 2)

    def press(self, press: Press) -> bool:
        self.done = press.key == "enter" or bool({"back", "quit", "help"} & set(press.ids))
        return self.done or super().press(press) or True
