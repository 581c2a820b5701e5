"""What can be searched: logs, conversations and reports, each read as its viewer shows it."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO, Protocol

from console.coding_agents.conversation import lines_of
from console.coding_agents.program import Program
from console.coding_agents.streams import readable
from console.coding_agents.transcript_file import steps_of
from store.files.safe_files import open_regular
from store.files.screen import as_shown
from store.files.sieve import Sieve
from store.text import clean

_AROUND = 256 * 1024
"""The bytes at each side of a hit that are shown with it."""
_LONGEST_ROW = 16 * 1024 * 1024
_LONGEST_KEY = 16 * 1024
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:[.,]\d+)?(Z|[+-]\d\d:?\d\d)?")
_STAMP_WITHIN = 80
_KEY_LINE = re.compile(rb"\s*[A-Za-z0-9+/=]+\s*")


class SourceKind(StrEnum):
    LOG = "log"
    CONVERSATION = "conversation"
    REPORT = "report"


@dataclass(frozen=True, slots=True)
class ShownLine:
    position: int
    """Tells its source where it is."""
    at: datetime | None
    text: str


class Searchable(Protocol):
    kind: SourceKind
    agent_id: str | None
    name: str
    """A path, or an incident's id."""
    changed_at: datetime | None
    size: int

    def candidates(self, sieve: Sieve) -> Iterator[tuple[int, list[ShownLine]]]:
        """Step by step from its end: how much is still unread, and the lines that may hold the text."""

    def around(self, position: int) -> tuple[list[str], list[str]]:
        """The lines before a position, and those from it on."""


class _FileOfRows:
    kind: SourceKind

    def __init__(self, agent_id: str, path: Path, name: str) -> None:
        """Raises OSError if there is no such file."""
        status = os.stat(path)
        self.agent_id: str | None = agent_id
        self.name, self.size = name, status.st_size
        self.changed_at: datetime | None = datetime.fromtimestamp(status.st_mtime, UTC)
        self._path, self._end = path, sys.maxsize

    def end_at(self, length: int, at: datetime) -> None:
        """Leave out what was written after a past moment."""
        self.size, self._end = length, length
        self.changed_at = min(self.changed_at or at, at)

    def candidates(self, sieve: Sieve) -> Iterator[tuple[int, list[ShownLine]]]:
        with open_regular(self._path) as file:
            for unread, rows in sieve.blocks_backwards(file, self.size):
                yield (
                    unread,
                    [line for start, row in rows for line in reversed(self._shown(file, start, row))],
                )

    def around(self, position: int) -> tuple[list[str], list[str]]:
        before: list[str] = []
        after: list[str] = []
        with open_regular(self._path) as file:
            if file.seek(max(0, position - _AROUND)):
                file.seek(-1, os.SEEK_CUR)
                file.readline(_AROUND + 1)
            while (start := file.tell()) < min(position + _AROUND + 1, self._end) and (
                row := file.readline(_LONGEST_ROW)
            ):
                lines = self._shown(file, start, row.removesuffix(b"\n"))
                (before if start < position else after).extend(line.text for line in lines)
        return before, after

    def _shown(self, file: BinaryIO, start: int, row: bytes) -> list[ShownLine]:
        raise NotImplementedError


class LogFile(_FileOfRows):
    kind = SourceKind.LOG

    def _shown(self, file: BinaryIO, start: int, row: bytes) -> list[ShownLine]:
        if _KEY_LINE.fullmatch(row) and _is_in_private_key(file, start):
            return []
        text = as_shown(row.decode(errors="replace"))
        at = _stamp_of(text)
        return [ShownLine(start, at, clean(line)) for line in readable(text, whole=True)]


class TranscriptFile(_FileOfRows):
    kind = SourceKind.CONVERSATION

    def __init__(self, agent_id: str, path: Path, program: Program) -> None:
        super().__init__(agent_id, path, str(path))
        self._program = program

    def _shown(self, file: BinaryIO, start: int, row: bytes) -> list[ShownLine]:
        steps = steps_of(self._program, row) or ()
        return [ShownLine(start, step.at, line) for step in steps for line in lines_of(step, whole=True)]


@dataclass
class StoredText:
    """A report, or the tail of another host's log. It was cleaned when it was stored."""

    kind: SourceKind
    agent_id: str | None
    name: str
    changed_at: datetime | None
    text: str

    def __post_init__(self) -> None:
        self.size = len(self.text)

    def candidates(self, sieve: Sieve) -> Iterator[tuple[int, list[ShownLine]]]:
        lines = enumerate(self.text.splitlines())
        yield 0, [ShownLine(number, self.changed_at or _stamp_of(line), line) for number, line in lines]

    def around(self, position: int) -> tuple[list[str], list[str]]:
        lines = clean(self.text).splitlines()
        return lines[:position], lines[position:]


def _stamp_of(line: str) -> datetime | None:
    """The time with which a line begins. Without a zone it is local, as programs write it."""
    if stamp := _STAMP.search(line, 0, _STAMP_WITHIN):
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromisoformat(stamp[1] + (stamp[2] or "")).astimezone(UTC)
    return None


def _is_in_private_key(file: BinaryIO, start: int) -> bool:
    """A key spans lines, so one of them alone cannot be recognised and masked."""
    earliest = max(0, start - _LONGEST_KEY)
    before = os.pread(file.fileno(), start - earliest, earliest)
    _, began, since = before.rpartition(b"-----BEGIN ")
    return bool(began) and b"PRIVATE KEY" in since[:60] and b"-----END" not in since
