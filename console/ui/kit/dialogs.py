"""Dialogs: a question with optional fields, a picker, and a page to read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from textual.geometry import Region, Size

from console.ui.kit.document import DocumentPane, Text
from console.ui.kit.field import Choice, Field
from console.ui.kit.keymap import CONFIRMING_KEYS, Press, hint
from console.ui.kit.lines import GAP, Ink, Line, fit, joined, paragraphs, plain, wrap
from console.ui.kit.pane import Dialog, padded
from console.ui.kit.pane_app import call
from console.ui.kit.rows import Rows
from console.ui.kit.table import Column, TablePane
from console.ui.kit.text_box import TextBox
from store.errors import UserError

AnyField = Field | TextBox | Choice

_TEXT_BOX_LINES = 4
_PICKER_MOVES = {"up": "up", "ctrl+p": "up", "down": "down", "ctrl+n": "down", "tab": "down"}
_PICKER_MOVES |= {"pageup": "page_up", "pagedown": "page_down"}


class Question(Dialog):
    """`accept` may raise a UserError, which is shown beside what was typed."""

    def __init__(
        self,
        title: str,
        text: Text,
        accept: Callable[[], object],
        fields: Mapping[str, AnyField] | None = None,
        verb: str = "Confirm",
    ) -> None:
        super().__init__([(title, Ink.BOLD)])
        self._text, self._accept = text, accept
        self._labels, self._fields = list(fields or {}), list((fields or {}).values())
        self._editing = 0
        self._fault = ""
        hints = [hint("Enter" if fields else "y", verb)]
        if len(self._fields) > 1:
            hints.append(hint("Tab", "Next field"))
        if any(isinstance(field, TextBox) for field in self._fields):
            hints.append(hint("Ctrl+J", "New line"))
        self.foot = joined([*hints, hint("Esc", "Cancel")], GAP)

    def wanted_size(self, screen: Size) -> Size:
        width = min(screen.width - 4, 84 if len(self._fields) > 1 else 72)
        return Size(width, len(list(self._text(width - 6))) + self._form_height(width - 6) + 4)

    async def press(self, press: Press) -> None:
        if press.key == "enter" or (press.key in CONFIRMING_KEYS and not self._fields):
            try:
                await call(self._accept)
                self.done = True
            except UserError as fault:
                self._fault = str(fault)
        elif press.key == "escape" or (press.key in ("n", "N", "q") and not self._fields):
            self.done = True
        elif self._fields:
            field, steps = self._fields[self._editing], {"tab": 1, "shift+tab": -1}
            if not isinstance(field, TextBox):
                steps |= {"down": 1, "up": -1}
            if press.key in steps:
                self._editing = (self._editing + steps[press.key]) % len(self._fields)
            else:
                await field.press(press)

    def body(self, width: int, height: int) -> Sequence[Line]:
        lines = [(), *self._text(width - 4)]
        room = max(2, height - 1 - self._form_height(width - 4))
        if len(lines) > room:
            lines[room - 1 :] = [[("…", Ink.MUTED)]]
        if self._fields:
            lines.append(())
        for index in range(len(self._fields)):
            lines += self._draw_field(index, len(lines), width - 4)
        lines += self._fault_lines(width - 4)
        return [padded([(" ", Ink.TEXT), *line], width) for line in lines[:height]]

    def _draw_field(self, index: int, top: int, width: int) -> list[Line]:
        field, editing = self._fields[index], index == self._editing
        label = self._labels[index].ljust(max(map(len, self._labels)))
        name = (f"{label} › ", Ink.ACCENT) if editing else (f"{label}   ", Ink.MUTED)
        if isinstance(field, Choice):
            if editing:
                self.screen.set_focus(None)
            return [[name, *field.line(editing=editing)]]
        left, height = len(name[0]), _height_of(field)
        self.embed(field, Region(3 + left, 1 + top, max(1, width - left), height), focused=editing)
        return [[name], *[()] * (height - 1)]

    def _form_height(self, width: int) -> int:
        fields = 1 + sum(map(_height_of, self._fields)) if self._fields else 0
        return fields + len(self._fault_lines(width))

    def _fault_lines(self, width: int) -> list[Line]:
        return [(), *paragraphs(self._fault, width, Ink.BAD, [("✕ ", Ink.BAD)])] if self._fault else []


def _height_of(field: AnyField) -> int:
    return _TEXT_BOX_LINES if isinstance(field, TextBox) else 1


@dataclass(frozen=True, slots=True)
class Option:
    id: str
    cells: Sequence[Line]
    pick: Callable[[], object] | None
    """None for one that cannot be chosen; its remark says why."""
    remark: Line = ()
    """Shown under the list while the option is selected."""


class Picker(TablePane[Option], Dialog):
    """Options in their given order, narrowed by typing."""

    _REMARK_LINES = 2

    def __init__(
        self, title: str, columns: Sequence[Column], options: Sequence[Option], verb: str = "Choose"
    ) -> None:
        ranks = {option.id: rank for rank, option in enumerate(options)}
        self._query = Field(placeholder="type to narrow")

        def order(option: Option) -> tuple[bool, int]:
            begins_so = plain(option.cells[0]).casefold().startswith(self._query.text.casefold())
            return not begins_so, ranks[option.id]

        super().__init__(Rows(lambda option: option.id, order), columns, lambda option: option.cells)
        self.rows.update(options)
        self.title = [(title, Ink.BOLD)]
        self.foot = joined([hint("↑ ↓", "Move"), hint("Enter", verb), hint("Esc", "Cancel")], GAP)
        self.when_empty = [[("Nothing matches. Backspace widens the search.", Ink.MUTED)]]
        self._below = self._REMARK_LINES + 1 if any(option.remark for option in options) else 0

    def wanted_size(self, screen: Size) -> Size:
        return Size(min(screen.width - 2, 112), min(len(self.rows.items), 16) + self._below + 5)

    async def press(self, press: Press) -> None:
        if press.key in _PICKER_MOVES:
            self.move(Press(press.key, ids=(_PICKER_MOVES[press.key],)))
        elif press.key == "escape":
            self.done = True
        elif press.key != "enter":
            await self._query.press(press)
            words = self._query.text.casefold().split()
            self.rows.keep(lambda each: all(word in _searched(each) for word in words))
            self.rows.move_to(0)
        elif (option := self.rows.selected) and option.pick:
            self.done = True
            await call(option.pick)

    def body(self, width: int, height: int) -> Sequence[Line]:
        room = max(1, height - 2 - self._below)
        rule = [("─" * width, Ink.FAINT)]
        listed = list(super().body(width, room))
        self.thumb = range(self.thumb.start + 2, self.thumb.stop + 2)
        self.embed(self._query, Region(4, 1, max(1, width - 4), 1))
        lines = [padded([("›", Ink.ACCENT)], width), rule, *listed]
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
        self.foot = joined([hint("↑ ↓", "Scroll"), hint("Esc", "Close")], GAP)

    def wanted_size(self, screen: Size) -> Size:
        width = min(screen.width - 2, self._widest)
        return Size(width, len(list(islice(self._text(width - 4), screen.height))) + 2)

    async def press(self, press: Press) -> None:
        if press.key == "enter" or {"back", "quit", "help"} & set(press.ids):
            self.done = True
        else:
            self.move(press)
