"""What the rest of the program may know of a coding program's spend. Looking only reads."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from store.files.safe_files import open_regular
from store.records.spend import UNKNOWN_MODEL, Bookmark, SpendEntry
from store.text import one_line

_LONGEST_ROW = 16 * 1024 * 1024
_BYTES_A_STEP = 1024 * 1024
_ENTRIES_A_STEP = 400
_HEAD_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class TranscriptOrigin:
    conversation_id: str
    """For a subagent, that of the session which it works for."""
    cwd: str


class UsageReader(Protocol):
    marks: tuple[bytes, ...]
    """A row without any of these says nothing of usage, and is not parsed."""

    def transcripts(self, home: Path) -> Iterable[Path]:
        """All that are kept, of ended sessions and of subagents too."""

    def transcript_of(self, home: Path, conversation_id: str) -> Path | None: ...

    def origin(self, transcript: Path) -> TranscriptOrigin | None: ...

    def entries(self, row: dict[str, Any], notes: dict[str, str], now: datetime) -> Iterable[SpendEntry]:
        """`notes` lasts from row to row of one transcript. `now` dates a row that has no time."""


def read_step(reader: UsageReader, path: Path, since: Bookmark) -> tuple[list[SpendEntry], Bookmark]:
    """A bounded stretch of whole rows. The bookmark stands still once there are no more."""
    found: list[SpendEntry] = []
    status = path.stat()
    written_at = datetime.fromtimestamp(status.st_mtime, UTC)
    offset, notes = (since.offset, dict(since.notes)) if since.offset <= status.st_size else (0, {})
    for line in _lines(path, offset, _BYTES_A_STEP):
        offset += len(line)
        if any(mark in line for mark in reader.marks):
            found += reader.entries(_parsed(line), notes, written_at)
            if len(found) >= _ENTRIES_A_STEP:
                break
    return found, Bookmark(offset, tuple(notes.items()))


def first_rows(path: Path) -> Iterator[dict[str, Any]]:
    return map(_parsed, _lines(path, 0, _HEAD_BYTES))


def model_name(text: str) -> str:
    """Without a mark such as `[1m]`, which a program adds and its provider does not."""
    return one_line(text[:300].partition("[")[0], 100) or UNKNOWN_MODEL


def _lines(path: Path, offset: int, within: int) -> Iterator[bytes]:
    with open_regular(path) as file:
        file.seek(offset)
        while within > 0 and (line := file.readline(_LONGEST_ROW)):
            if not line.endswith(b"\n") and len(line) < _LONGEST_ROW:
                return
            within -= len(line)
            yield line


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        row = json.loads(line.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return {}
    return row if isinstance(row, dict) else {}
