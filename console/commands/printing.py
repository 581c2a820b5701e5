"""Tables and JSON on standard output."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from store.text import clean, without_invisible

_COLOURS = {"red": "31;1", "yellow": "33", "dim": "2"}


def say(text: str = "") -> None:
    """A reader that has gone (`| head`) changes neither the work nor the exit code."""
    with suppress(BrokenPipeError):
        print(without_invisible(text))  # a file's name is stored as it is, so that it can be opened


def say_json(value: object) -> None:
    say(json_of(value, indent=2 if sys.stdout.isatty() else None))


def json_of(value: object, indent: int | None = None) -> str:
    """As standard output can take it."""
    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    text = without_invisible(json.dumps(value, ensure_ascii=False, indent=indent, default=_spell))
    return text if is_utf8 else json.dumps(json.loads(text), indent=indent)


def _spell(value: object) -> str:
    if not isinstance(value, datetime):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return value.astimezone(UTC).isoformat(timespec="seconds")


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def coloured(text: str, colour: str | None) -> str:
    is_wanted = (
        colour and sys.stdout.isatty() and "NO_COLOR" not in os.environ and os.environ.get("TERM") != "dumb"
    )
    return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m" if colour and is_wanted else text


def say_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], colours: Sequence[str | None] = ()
) -> None:
    """On a terminal, the last column is cut to fit."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(_width(row[column]) for row in cells) for column in range(len(header) - 1)]
    room = shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths) if sys.stdout.isatty() else None
    lines = []
    for row, colour in zip(cells, ("dim", *(colours or [None] * (len(cells) - 1))), strict=True):
        padded = [text + " " * (width - _width(text)) for text, width in zip(row, widths, strict=False)]
        lines.append(coloured("  ".join((*padded, _cut(row[-1], room))).rstrip(), colour))
    say("\n".join(lines))


def say_fields(fields: Iterable[tuple[str, object]]) -> None:
    """A label, then its value; empty ones are left out, and a repeated label is shown once."""
    previous = None
    for label, value in fields:
        if value:
            text = clean(str(value)).replace("\n", "\n" + " " * 12)
            say(f"{coloured(f'{label if label != previous else str():<11}', 'dim')} {text}")
            previous = label


def _cell(value: object) -> str:
    text = "-" if value is None else str(value)
    return text if text.isprintable() else " ".join(clean(text).split())


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _cut(text: str, room: int | None) -> str:
    if room is None or _width(text) <= max(room, 20):
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, max(room, 20) - 1) + "…"
