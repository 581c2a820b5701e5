"""What the rest of the program may know of a coding program's spend. Looking only reads."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from console.coding_agents.json_rows import object_in, whole_lines
from store.records.spend import UNKNOWN_MODEL, Bookmark, SpendEntry
from store.text import one_line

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
    for line in whole_lines(path, offset, _BYTES_A_STEP):
        offset += len(line)
        if any(mark in line for mark in reader.marks):
            found += reader.entries(object_in(line), notes, written_at)
            if len(found) >= _ENTRIES_A_STEP:
                break
    return found, Bookmark(offset, tuple(notes.items()))


def first_rows(path: Path) -> Iterator[dict[str, Any]]:
    return map(object_in, whole_lines(path, 0, _HEAD_BYTES))


def model_name(text: str) -> str:
    """Without a mark such as `[1m]`, which a program adds and its provider does not."""
    return one_line(text[:300].partition("[")[0], 100) or UNKNOWN_MODEL
