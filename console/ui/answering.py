"""The dialogs that answer a coding session. They show what its hook waits on, not what was stored."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rich.cells import chop_cells
from textual.geometry import Size

from console.actions.model import Request
from console.ui.kit.dialogs import Question
from console.ui.kit.document import DocumentPane
from console.ui.kit.field import Field
from console.ui.kit.keymap import Press, hint
from console.ui.kit.lines import GAP, Ink, Line, joined, paragraphs
from console.ui.kit.pane import Dialog
from console.ui.kit.text_box import TextBox
from store.errors import UserError
from store.records.sessions import PendingRequest, RequestKind

READING_SECONDS = 0.4
"""An answer counts only after its request has been on screen, and no answer was pressed, for so long."""
_WIDEST = 120
_DIFF_INKS = {"+": Ink.GOOD, "-": Ink.BAD}
_DIFF_HEADS = ("Write ", "Edit ", "*** Begin Patch")

Perform = Callable[[Request], None]


class RequestDialog(DocumentPane, Dialog):
    def __init__(
        self,
        asked: PendingRequest,
        request: Request,
        approve: Perform,
        deny: Perform,
        show: Callable[[Dialog], None],
    ) -> None:
        self._is_question = asked.kind is RequestKind.QUESTION
        wants = "asks" if self._is_question else "asks for permission"
        super().__init__([(f"{request.targets[0]} {wants}", Ink.BOLD)])
        self._asked, self._request = asked, replace(request, request_id=asked.id)
        self._approve, self._deny, self._open = approve, deny, show
        self._counts_from: float | None = None
        self._laid_out: dict[int, list[Line]] = {}
        self.show(asked.id, self._page)

    def wanted_size(self, screen: Size) -> Size:
        width = min(screen.width - 2, _WIDEST)
        return Size(width, len(self._page(width - 4)) + 2)

    def body(self, width: int, height: int) -> Sequence[Line]:
        self._counts_from = self._counts_from or time.monotonic() + READING_SECONDS
        shown = super().body(width, height)
        below = len(self._page(width - 2)) - self._top - height
        more: Line = [(f"↓ {below:,} more lines", Ink.WARN | Ink.BOLD)] if below > 0 else ()
        self.foot = joined([more, *self._hints()], GAP)
        return shown

    async def press(self, press: Press) -> None:
        choice = self._choices().get(press.key)
        if choice is not None:
            if self._has_been_read():
                self.done = True
                self._approve(replace(self._request, text=choice))
        elif press.key in ("n", "N"):
            self.done = True
            self._open(denial_form(self._asked, self._request, self._deny))
        elif press.key == "t" and self._is_question:
            if self._has_been_read():
                self.done = True
                self._open(self._answer_form())
        elif press.key in ("escape", "q"):
            self.done = True
        else:
            self.move(press)

    def _has_been_read(self) -> bool:
        """Each early key starts the wait again, so a key that is held down never counts."""
        if self._counts_from is None:
            return False
        if time.monotonic() < self._counts_from:
            self._counts_from = time.monotonic() + READING_SECONDS
            return False
        return True

    def _choices(self) -> dict[str, str]:
        if self._is_question:
            return {str(number): option for number, option in enumerate(self._asked.options, 1)}
        return {"y": ""}

    def _hints(self) -> Iterator[Line]:
        if not self._is_question:
            yield hint("y", "Approve")
        elif self._asked.options:
            yield hint(f"1-{len(self._asked.options)}", "Choose")
        if self._is_question:
            yield hint("t", "Type an answer")
        yield hint("n", "Deny")
        yield hint("Esc", "Later")

    def _page(self, width: int) -> list[Line]:
        if width not in self._laid_out:
            body = self._question_lines(width) if self._is_question else self._verbatim_lines(width)
            self._laid_out[width] = [(), *body, ()]
        return self._laid_out[width]

    def _question_lines(self, width: int) -> Iterator[Line]:
        yield from paragraphs(self._asked.text, width)
        if self._asked.options:
            yield ()
        for number, option in enumerate(self._asked.options, 1):
            yield from paragraphs(option, width, first=[(f"{number}  ", Ink.ACCENT | Ink.BOLD)])

    def _verbatim_lines(self, width: int) -> Iterator[Line]:
        """Every space is kept, and a line that goes on is marked, since both matter to a shell."""
        inks = _DIFF_INKS if self._asked.text.startswith(_DIFF_HEADS) else {}
        for line in self._asked.text.expandtabs(4).split("\n"):
            ink = inks.get(line[:1], Ink.CODE)
            for index, piece in enumerate(chop_cells(line, max(2, width - 2)) or [""]):
                yield [("↪ " if index else "  ", Ink.MUTED), (piece, ink)]

    def _answer_form(self) -> Question:
        answer = TextBox("", placeholder="your answer; a line for each question")

        def accept() -> None:
            if not answer.text.strip():
                raise UserError("Write your answer, or press Esc to cancel.")
            self._approve(replace(self._request, text=answer.text))

        title = f"Answer {self._request.targets[0]}"
        return Question(title, self._question_lines, accept, {"Answer": answer}, "Send")


def denial_form(asked: PendingRequest, request: Request, deny: Perform) -> Question:
    reason = Field(placeholder="optional; the agent is told")
    return Question(
        f"Deny {request.targets[0]}?",
        lambda width: paragraphs(asked.text, width, Ink.CODE),
        lambda: deny(replace(request, request_id=asked.id, reason=reason.text)),
        {"Reason": reason},
        "Deny",
    )
