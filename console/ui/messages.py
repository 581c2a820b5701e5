"""What the console has to tell the operator, just above the footer."""

import math
import time
from collections.abc import Iterator
from enum import Enum
from itertools import islice

from console.ui.kit.lines import Ink, Line, paragraphs
from store.text import clean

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
        self._said: dict[object, tuple[str, Tone, float]] = {}

    def say(self, words: str, tone: Tone = Tone.REMARK, subject: object = None) -> None:
        """Replaces what was last said on the same subject."""
        self._said.pop(subject, None)
        self._said[subject] = (clean(words), tone, time.monotonic() + tone.value[2])

    def key_pressed(self) -> None:
        now = time.monotonic()
        self._said = {subject: said for subject, said in self._said.items() if said[2] > now}

    def dismiss(self) -> bool:
        """Whether there was anything to dismiss."""
        said, self._said = self._said, {}
        return bool(said)

    def lines(self, width: int) -> Iterator[Line]:
        for words, tone, _ in list(self._said.values())[-_MOST_SHOWN:]:
            glyph, ink, _ = tone.value
            yield from islice(paragraphs(words, width, ink, [(f"{glyph} ", ink)]), _MOST_LINES)
