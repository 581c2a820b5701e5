"""Cut a notice to size, keeping its beginning and its end, where the resume command stands."""

import json
from collections.abc import Callable

from console.notify.message import OutgoingNotice

TEXT_LIMIT = 14_000
"""Bytes of lines. With the title and 50 mentions, a card stays under Feishu's 20,000."""
_LINE_LIMIT = 1000
_ROOM_FOR_COUNT = 16
_SHORTEST_CUT_LINE = 20

Measure = Callable[[str], int]


def size_in_json(line: str) -> int:
    """The line's bytes as sent: in JSON, with `<` as its look-alike. Its quotes count for the line break."""
    return len(json.dumps(line, ensure_ascii=False).encode()) + 2 * line.count("<")


def fit_lines(
    message: OutgoingNotice, room: int = TEXT_LIMIT, size: Measure = size_in_json
) -> tuple[str, ...]:
    """Lines whose sizes add up to at most `room`. A long command gives way to its short form."""
    lines = [cut(line, _LINE_LIMIT, len) for line in message.lines]
    is_whole = not lines or lines[-1] == message.lines[-1]
    if message.short_ending and (not is_whole or sum(map(size, lines)) > room):
        lines[-1] = message.short_ending
    if sum(map(size, lines)) <= room:
        return tuple(lines)
    end = [cut(lines.pop(), room, size)]
    room -= size(end[0]) + _ROOM_FOR_COUNT
    if room < 0 or not lines:
        return tuple(end)
    if room // 3 >= _SHORTEST_CUT_LINE:  # the incident's id, or the agents' names
        end.insert(0, cut(lines.pop(), room // 3, size))
        room -= size(end[0])
    start: list[str] = []
    while lines and room >= _SHORTEST_CUT_LINE:
        start.append(cut(lines.pop(0), room, size))
        room -= size(start[-1])
    if lines:
        start.append(f"… (+{len(lines)})")
    return (*start, *end)


def cut(line: str, room: int, size: Measure) -> str:
    """The line, or as much of its start as fits with an ellipsis."""
    if size(line) <= room:
        return line
    line = line[:room]
    while line and size(line + "…") > room:
        line = line[:-1]
    return line + "…"
