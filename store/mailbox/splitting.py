"""Bytes of an inbox into reports and refusals, a bounded amount at a time."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from store.mailbox.folder import LONGEST_LINE
from store.mailbox.lines import TOO_LONG, BrokenLineError
from store.records.reports import Report

MOST_BYTES = 2 * LONGEST_LINE
MOST_LINES = 500
_MOST_CPU_SECONDS = 0.05
_MOST_TRIES = 8

Parser = Callable[[bytes], Report]


@dataclass(frozen=True, slots=True)
class Refusal:
    cause: str


@dataclass(frozen=True, slots=True)
class Split:
    items: tuple[Report | Refusal, ...]
    used: int
    skipping: bool
    more: bool


def split_lines(data: bytes, skipping: bool, parse: Parser, *, final: bool) -> Split:
    """Parse the lines that fit the budget. With `final`, an unfinished last line is read as it is."""
    items: list[Report | Refusal] = []
    cut_short = len(data) == MOST_BYTES
    used = 0
    deadline = time.thread_time() + _MOST_CPU_SECONDS
    for _ in range(MOST_LINES):
        newline = data.find(b"\n", used)
        end = len(data) if newline < 0 else newline + 1
        line = data[used:end]
        if skipping or len(line) > LONGEST_LINE:
            if not skipping:
                items.append(Refusal(TOO_LONG))
            skipping = newline < 0
        elif newline >= 0 or (not cut_short and (final or _is_whole(line, parse))):
            items += _read_line(line, parse)
        else:
            return Split(tuple(items), used, skipping, cut_short)
        used = end
        if used == len(data):
            return Split(tuple(items), used, skipping, cut_short)
        if time.thread_time() > deadline:
            break
    return Split(tuple(items), used, skipping, True)


def _is_whole(line: bytes, parse: Parser) -> bool:
    """Whether the line lacks only its newline, which `printf` and some editors leave out."""
    if not line.rstrip().endswith(b"}"):
        return not line.strip()
    try:
        parse(line)
    except ValueError as error:
        return not isinstance(error, BrokenLineError)
    return True


def _read_line(line: bytes, parse: Parser, tries: int = _MOST_TRIES) -> list[Report | Refusal]:
    if not line.removeprefix(b"\xef\xbb\xbf").strip():
        return []
    try:
        return [parse(line)]
    except BrokenLineError as error:
        # A writer that died in mid-line leaves the next writer's line joined to its own.
        start = len(line)
        while tries and (start := line.rfind(b"{", 1, start)) > 0:
            tries -= 1
            try:
                last = parse(line[start:])
            except ValueError:
                continue
            return [*_read_line(line[:start], parse, tries), last]
        return [Refusal(str(error))]
    except ValueError as error:
        return [Refusal(str(error))]
