"""Styled text, measured in terminal cells. Nothing here parses markup, so data can only ever be text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntFlag, auto

from rich.cells import cell_len, chop_cells, set_cell_size


class Ink(IntFlag):
    """What a piece of text means. The theme decides its colour."""

    TEXT = 0
    MUTED = auto()
    FAINT = auto()
    ACCENT = auto()
    GOOD = auto()
    WARN = auto()
    BAD = auto()
    CODE = auto()
    BOLD = auto()
    ITALIC = auto()
    BADGE = auto()
    SELECTED = auto()


Span = tuple[str, Ink]
Line = Sequence[Span]

KEY = Ink.ACCENT | Ink.BOLD
DOT: Span = (" · ", Ink.FAINT)
GAP: Span = ("  ", Ink.TEXT)

# Controls, and the joiners and modifiers on whose width terminals disagree.
_UNMEASURABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
    "\ufe0e\ufe0f\u20e3\U0001f3fb-\U0001f3ff]"
)
_WORD = re.compile(r" +|[\u2e80-\ud7ff\uff00-\uffef]|[^ \u2e80-\ud7ff\uff00-\uffef]+")


def printable(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    return _UNMEASURABLE.sub(lambda found: " " if found[0] in "\t\n" else "", text)


def plain(line: Line) -> str:
    return "".join(text for text, _ in line)


def width_of(line: Line) -> int:
    return sum(cell_len(printable(text)) for text, _ in line)


def inked(line: Line, extra: Ink) -> list[Span]:
    return [(text, ink | extra) for text, ink in line]


def joined(parts: Iterable[Line], separator: Span = DOT) -> list[Span]:
    line: list[Span] = []
    for part in parts:
        if part:
            line += [separator, *part] if line else part
    return line


def cut(line: Line, width: int) -> list[Span]:
    """At most `width` cells, ending in an ellipsis if anything was left out."""
    spans = [(printable(text), ink) for text, ink in line]
    if sum(cell_len(text) for text, _ in spans) <= width:
        return spans
    kept: list[Span] = []
    room = width - 1
    for text, ink in spans if width > 0 else ():
        if cell_len(text) > room:
            return [*kept, (set_cell_size(text, room) + "…", ink)]
        kept.append((text, ink))
        room -= cell_len(text)
    return kept


def fit(line: Line, width: int, *, right: bool = False) -> list[Span]:
    """Exactly `width` cells."""
    spans = cut(line, width)
    spare = width - sum(cell_len(text) for text, _ in spans)
    if spare <= 0:
        return spans
    return [(" " * spare, Ink.TEXT), *spans] if right else [*spans, (" " * spare, Ink.TEXT)]


def spread(left: Line, right: Line, width: int) -> list[Span]:
    """A line with one part at each end. The left one is cut first."""
    end = cut(right, width)
    return [*fit(left, width - width_of(end)), *end]


def skip(line: Line, cells: int) -> list[Span]:
    """What is left after scrolling sideways."""
    kept: list[Span] = []
    for text, ink in line:
        text = printable(text)
        if cells <= 0:
            kept.append((text, ink))
        elif cell_len(text) > cells:
            head = set_cell_size(text, cells)
            half_of_wide_character = "" if text.startswith(head) else " "
            kept.append((half_of_wide_character + text[len(head) :], ink))
        cells -= cell_len(text)
    return kept


def wrap(line: Line, width: int, first: Line = (), rest: Line | None = None) -> Iterator[Line]:
    """Break between words, or anywhere in Chinese. `first` begins the first line and `rest` the others."""
    margin = width_of(first)
    room = max(2, width - margin)
    if width_of(line) <= room:
        yield [*first, *line]
        return
    rest = [(" " * margin, Ink.TEXT)] if rest is None else rest
    current, used = list(first), 0
    for word, ink in _words(line, room):
        size = cell_len(word)
        if used + size > room:
            yield current
            current, used = list(rest), 0
            if word.isspace():
                continue
        current.append((word, ink))
        used += size
    if used:
        yield current


def _words(line: Line, longest: int) -> Iterator[Span]:
    for text, ink in line:
        for word in _WORD.findall(printable(text)):
            for piece in chop_cells(word, longest) if cell_len(word) > longest else (word,):
                yield piece, ink


def paragraphs(text: str, width: int, ink: Ink = Ink.TEXT, first: Line = ()) -> Iterator[Line]:
    """Text of several lines, hanging from `first`."""
    for part in text.expandtabs(4).splitlines() or [""]:
        yield from wrap([(part, ink)], width, first)
        first = [(" " * width_of(first), Ink.TEXT)]
