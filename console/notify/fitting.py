"""Cut a notice to size, keeping its beginning and its end, where the resume command stands."""

import json
from collections.abc import Sequence

TEXT_LIMIT = 14_000
"""Bytes of lines. With the title and 50 mentions, a card stays under Feishu's 20,000."""
_LINE_LIMIT = 1000
_LAST_LINES = 2


def fit_lines(lines: Sequence[str]) -> tuple[str, ...]:
    cut = [line if len(line) <= _LINE_LIMIT else line[: _LINE_LIMIT - 1] + "…" for line in lines]
    if sum(map(_size, cut)) <= TEXT_LIMIT:
        return tuple(cut)
    body, end = cut[:-_LAST_LINES], cut[-_LAST_LINES:]
    room = TEXT_LIMIT - sum(map(_size, end))
    kept = 0
    while (room := room - _size(body[kept])) >= 0:
        kept += 1
    return (*body[:kept], f"… (+{len(body) - kept})", *end)


def _size(line: str) -> int:
    """The line's bytes as sent: in JSON, with `<` as its look-alike. Its quotes count for the line break."""
    return len(json.dumps(line, ensure_ascii=False).encode()) + 2 * line.count("<")
