"""Tables and JSON on standard output."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from io import StringIO

from console.commands.output_form import OutputForm, form_of_stdout
from store.text import clean, without_invisible

_COLOURS = {"red": "31;1", "yellow": "33", "dim": "2"}
_capture: ContextVar[tuple[OutputForm, StringIO] | None] = ContextVar("capture", default=None)


@contextmanager
def captured(form: OutputForm) -> Iterator[StringIO]:
    """Keep what this thread says, for another process whose standard output has this form."""
    output = StringIO()
    token = _capture.set((form, output))
    try:
        yield output
    finally:
        _capture.reset(token)


def _form() -> OutputForm:
    capture = _capture.get()
    return capture[0] if capture else form_of_stdout()


def say(text: str = "") -> None:
    """A reader that has gone (`| head`) changes neither the work nor the exit code."""
    capture = _capture.get()
    with suppress(BrokenPipeError):
        # A file's name is stored as it is, so that it can be opened.
        print(without_invisible(text), file=capture[1] if capture else None)


def say_json(value: object) -> None:
    say(json_of(value, indent=2 if _form().columns else None))


def json_of(value: object, indent: int | None = None) -> str:
    """As standard output can take it."""
    text = without_invisible(json.dumps(value, ensure_ascii=False, indent=indent, default=_spell))
    return text if _form().is_utf8 else json.dumps(json.loads(text), indent=indent)


def _spell(value: object) -> str:
    if not isinstance(value, datetime):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return value.astimezone(UTC).isoformat(timespec="seconds")


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def coloured(text: str, colour: str | None) -> str:
    return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m" if colour and _form().has_colour else text


def say_table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    colours: Sequence[str | None] = (),
    continues: Sequence[int] = (),
) -> list[int]:
    """On a terminal, the last column is cut to fit. Later rows may continue the widths that it returns."""
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(_width(row[column]) for row in cells) for column in range(len(header) - 1)]
    if continues:
        widths = list(map(max, widths, continues))
    columns = _form().columns
    room = columns - sum(widths) - 2 * len(widths) if columns else None
    lines = []
    for row, colour in zip(cells, ("dim", *(colours or [None] * (len(cells) - 1))), strict=True):
        padded = [text + " " * (width - _width(text)) for text, width in zip(row, widths, strict=False)]
        lines.append(coloured("  ".join((*padded, _cut(row[-1], room))).rstrip(), colour))
    say("\n".join(lines[1:] if continues else lines))
    return widths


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
