"""The digest in the console: one line on opening, and a page to read and copy."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from textual.geometry import Size

from console.fleet.digest import USUAL_STRETCH, Digest
from console.fleet.digest_wording import digest_line, digest_markdown
from console.ui.kit.document import DocumentPane
from console.ui.kit.keymap import Keymap, Press, hint
from console.ui.kit.lines import GAP, Ink, joined
from console.ui.kit.markdown import markdown
from console.ui.kit.pane import Dialog
from console.ui.kit.pane_app import in_thread
from console.ui.tabs.parts import text
from store.durations import short_age
from store.errors import UserError

_LENGTHS = (timedelta(hours=1), USUAL_STRETCH, timedelta(days=1), timedelta(days=7))
_WIDEST = 120

DigestSince = Callable[[datetime], Digest]


@dataclass(frozen=True, slots=True)
class Stretch:
    since: datetime
    name: str


def welcome(digest_since: DigestSince, last_look: datetime, key: str) -> str | None:
    """What happened since the operator last looked, if anything did. It blocks."""
    with suppress(UserError):  # the header says that the database is away
        digest = digest_since(last_look)
        if line := digest_line(digest):
            return (
                f"Since you last looked, {short_age(digest.until - last_look)} ago: {line}. {key} tells more."
            )
    return None


class HandoverPage(DocumentPane, Dialog):
    def __init__(
        self, name: str, keymap: Keymap, digest_since: DigestSince, copy: Callable[[str], str]
    ) -> None:
        """`copy` returns what to tell the operator."""
        super().__init__()
        self._workspace_name, self._digest_since, self._copy = name, digest_since, copy
        self._stretches: list[Stretch] = []
        self._chosen = 0
        self._markdown = ""
        keys = [
            keymap.hint("copy", "Copy as Markdown"),
            hint("← →", "Period"),
            hint("↑ ↓", "Scroll"),
        ]
        self.foot = joined([*keys, hint("Esc", "Close")], GAP)

    async def begin(self, now: datetime, last_look: datetime | None) -> None:
        """With the usual stretch, or with all that the operator has missed if that is longer."""
        stretches = [Stretch(now - length, f"the last {short_age(length)}") for length in _LENGTHS]
        first = stretches[_LENGTHS.index(USUAL_STRETCH)]
        if last_look and last_look < now:
            stretches.append(Stretch(last_look, "since you last looked"))
            first = min(first, stretches[-1], key=lambda stretch: stretch.since)
        self._stretches = sorted(stretches, key=lambda stretch: stretch.since, reverse=True)
        await self._choose(self._stretches.index(first))

    def wanted_size(self, screen: Size) -> Size:
        return Size(
            min(screen.width, _WIDEST), screen.height if screen.width <= _WIDEST else screen.height - 6
        )

    async def press(self, press: Press) -> None:
        if {"back", "quit", "digest"} & set(press.ids):
            self.done = True
        elif "copy" in press.ids:
            self.note = text(self._copy(self._markdown), Ink.GOOD)
        elif "left" in press.ids:
            await self._choose(min(self._chosen + 1, len(self._stretches) - 1))
        elif "right" in press.ids:
            await self._choose(max(self._chosen - 1, 0))
        else:
            self.move(press)

    async def _choose(self, chosen: int) -> None:
        stretch = self._stretches[chosen]
        digest = await in_thread(self._digest_since, stretch.since)
        self._chosen, self._markdown = chosen, digest_markdown(digest, self._workspace_name)
        self.title, self.note = joined([text("Handover", Ink.BOLD), text(stretch.name, Ink.MUTED)]), ()
        self.show(stretch, partial(markdown, self._markdown.partition("\n")[2], escapes=True))
