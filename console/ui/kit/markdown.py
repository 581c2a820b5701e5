"""Markdown as lines, one source line at a time, so that a long report opens at once.

Fleets write placeholders like `<a | b>`, tags like `[ERROR]` and names like `__init__`. A full parser
swallows them as HTML, links and emphasis, so only `*` emphasis and code spans are read within a line.
"""

import io
import re
from collections.abc import Iterator
from functools import cache
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING

from console.ui.kit.lines import Ink, Line, Span, fit, inked, joined, width_of, wrap

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FENCE = re.compile(r" {0,8}(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_ITEM = re.compile(r"( {0,16})([-*+]|[0-9]{1,9}[.)]) +(.*)")
_CELL_END = re.compile(r"(?<!\\)\|(?![^<>|]{0,40}>)")
_LONGEST_PARSED = 2000
_TABLE_CHUNK = 200
_BAR: Line = [("▎ ", Ink.FAINT)]


def markdown(source: str, width: int, escapes: bool = False) -> Iterator[Line]:
    """Backslashes escape only if told, since in others' files they are parts of paths."""
    for kind, group in groupby(_classified(source), key=lambda pair: pair[0]):
        texts = (text for _, text in group)
        if kind == "blank":
            yield ()
        elif kind == "code":
            yield from chain.from_iterable(wrap([(text, Ink.CODE)], width, _BAR, _BAR) for text in texts)
        elif kind == "table":
            while rows := list(islice(texts, _TABLE_CHUNK)):
                yield from _table(rows, width)
        elif kind == "prose":
            yield from chain.from_iterable(_prose(text, width, escapes) for text in texts)


def _classified(source: str) -> Iterator[tuple[str, str]]:
    fence = ""
    for raw in io.StringIO(source.strip("\n")):
        text = raw.rstrip().expandtabs(4)
        if fence:
            closes = text.lstrip().startswith(fence) and not text.lstrip().strip(fence[0])
            fence = "" if closes else fence
            yield "fence" if closes else "code", text
        elif opening := _FENCE.match(text[:200]):
            fence = opening[1]
        elif text.startswith("|"):
            yield "table", text
        else:
            yield "prose" if text else "blank", text


def _prose(text: str, width: int, escapes: bool) -> Iterator[Line]:
    if heading := _HEADING.match(text):
        ink = Ink.BOLD | (Ink.ACCENT if len(heading[1]) <= 2 else Ink.TEXT)
        return wrap(inked(inline(heading[2]), ink), width)
    if len(text) >= 3 and set(text) in ({"-"}, {"*"}, {"_"}, {"="}):
        return iter([[("─" * width, Ink.FAINT)]])
    if item := _ITEM.match(text):
        bullet = "•" if item[2] in "-*+" else item[2]
        return wrap(inline(item[3], escapes), width, [(f"{item[1]}{bullet} ", Ink.ACCENT)])
    if text.startswith(">"):
        return wrap(inked(inline(text[1:].lstrip()), Ink.MUTED), width, _BAR, _BAR)
    indent = min(len(text) - len(text.lstrip()), width // 2)
    return wrap(inline(text.lstrip()), width, [(" " * indent, Ink.TEXT)])


def _table(texts: list[str], width: int) -> Iterator[Line]:
    rows = [
        [inline(cell.strip().replace("\\|", "|")) for cell in _CELL_END.split(text[1:].removesuffix("|"))]
        for text in texts
        if text.strip("|-: ")
    ]
    if len(texts) > 1 and rows and not texts[1].strip("|-: "):
        rows[0] = [inked(cell, Ink.BOLD) for cell in rows[0]]
    count = max(map(len, rows), default=0)
    widths = [max(width_of(row[index]) for row in rows if index < len(row)) for index in range(count)]
    fits = sum(widths) + 3 * (count - 1) <= width
    for row in rows:
        cells = [fit(cell, size) for cell, size in zip(row, widths, strict=False)] if fits else row
        yield from wrap(joined(cells, (" │ ", Ink.FAINT)), width)


def inline(text: str, escapes: bool = False) -> list[Span]:
    if len(text) > _LONGEST_PARSED or not ("*" in text or "`" in text or escapes):
        return [(text, Ink.TEXT)]
    spans: list[Span] = []
    ink = Ink.TEXT
    for token in _parser(escapes).parseInline(text)[0].children or ():
        if token.type == "code_inline":
            spans.append((token.content, ink | Ink.CODE))
        elif token.markup.startswith("*"):
            ink ^= Ink.BOLD if token.tag == "strong" else Ink.ITALIC
        else:
            spans.append((token.content or token.markup, ink))
    return spans


@cache
def _parser(escapes: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero").enable(["emphasis", "backticks"])
    return parser.enable("escape") if escapes else parser
