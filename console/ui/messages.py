"""What the console has to tell the operator, just above the footer."""

import math
import time
from collections.abc import Iterator
from enum import Enum
from itertools import islice

from console.ui.kit.lines import Ink, Line, paragraphs
from store.errors import UserError
from store.text import clean, one_line

_MOST_SHOWN, _MOST_LINES = 2, 4


class Tone(Enum):
    """A glyph, an ink, and the seconds for which a key press does not clear the message. Esc always does."""

    REMARK = ("›", Ink.TEXT, 0.0)
    REFUSED = ("▲", Ink.WARN, 0.0)
    UNDER_WAY = ("↑", Ink.ACCENT, math.inf)
    DONE = ("✓", Ink.GOOD, 4.0)
    UNVERIFIED = ("▲", Ink.WARN, math.inf)
    FAILED = ("✕", Ink.BAD, math.inf)


class Messages:
    def __init__(self) -> None:
        self._said: dict[frozenset[str] | None, tuple[str, Tone, float]] = {}

    def say(self, words: str, tone: Tone = Tone.REMARK, subject: frozenset[str] | None = None) -> None:
        """Replaces what was last said on the same subject: the targets of an action."""
        self._said.pop(subject, None)
        self._said[subject] = (clean(words), tone, time.monotonic() + tone.value[2])

    def supersede(self, targets: frozenset[str]) -> None:
        """Drop the results of earlier actions on any of these targets, since another begins."""
        self._said = {
            subject: said
            for subject, said in self._said.items()
            if said[1] is Tone.UNDER_WAY or subject is None or subject.isdisjoint(targets)
        }

    def expire(self) -> None:
        """Drop what has been shown for long enough."""
        now = time.monotonic()
        self._said = {subject: said for subject, said in self._said.items() if said[2] > now}

    def dismiss(self) -> bool:
        """Drop every message. False if there was none."""
        said, self._said = self._said, {}
        return bool(said)

    def lines(self, width: int) -> Iterator[Line]:
        for words, tone, _ in list(self._said.values())[-_MOST_SHOWN:]:
            glyph, ink, _ = tone.value
            yield from islice(paragraphs(words, width, ink, [(f"{glyph} ", ink)]), _MOST_LINES)


def explain(error: Exception) -> str:
    """An error in words for the operator, with no traceback."""
    return str(error) if isinstance(error, UserError) else one_line(f"{type(error).__name__}: {error}", 300)
