"""Guesses what a mistyped name was meant to be."""

from collections.abc import Iterable
from difflib import SequenceMatcher

_LONGEST = 64
_ALIKE = 0.72
_SHORT_WORD = 4


def likely_meant(typed: str, known: Iterable[str]) -> str | None:
    """The known name of which this is a slip or the beginning. None is better than a guess that misleads."""
    typed = typed[:_LONGEST].lower()
    scores = {name: _likeness(typed, name.lower()) for name in known}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best is not None and scores[best] >= _ALIKE else None


def _likeness(typed: str, name: str) -> float:
    if len(typed) <= _SHORT_WORD and typed[:1] != name[:1]:
        return 0  # top is no slip for stop
    ratio = SequenceMatcher(None, typed, name).ratio()
    return max(ratio, _ALIKE) if len(typed) >= _SHORT_WORD and name.startswith(typed) else ratio
