"""Reads a transcript from its end, and follows it. The cost never depends on its size."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from console.coding_agents.json_rows import whole_lines
from console.coding_agents.program import Program, Said
from console.coding_agents.signals import text_at
from store.files.safe_files import open_regular

_BLOCK = 64 * 1024


@dataclass(frozen=True, slots=True)
class TranscriptRow:
    start: int
    end: int
    steps: list[Said] | None
    """None if it was not understood."""


def time_at(row: object, key: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text_at(row, key)).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def rows_backwards(
    program: Program, path: Path, within: int, before: int | None = None
) -> Iterator[TranscriptRow]:
    """The whole rows in the `within` bytes before an offset or the end, the latest first."""
    with open_regular(path) as file:
        position = end = os.fstat(file.fileno()).st_size if before is None else before
        floor, held, is_whole = max(0, position - within), b"", False
        while position > floor:
            start = max(floor, position - max(_BLOCK, len(held)))
            held, position = os.pread(file.fileno(), position - start, start) + held, start
            first, *lines = held.split(b"\n")
            if position == 0:
                first, lines = b"", [first, *lines]
            for line in reversed(lines):
                if is_whole:
                    yield TranscriptRow(end - len(line) - 1, end, steps_of(program, line))
                end -= len(line) + 1 if is_whole else len(line)
                is_whole = True
            held = first


def rows_from(program: Program, path: Path, offset: int, within: int) -> Iterator[TranscriptRow]:
    """The whole rows that begin in the `within` bytes after this offset. One that is too long is skipped."""
    for line in whole_lines(path, offset, within):
        yield TranscriptRow(offset, offset + len(line), steps_of(program, line))
        offset += len(line)


def steps_of(program: Program, line: bytes) -> list[Said] | None:
    if not line.strip():
        return []
    try:
        row = json.loads(line.decode("utf-8", "replace"))
        return program.read_row(row) if isinstance(row, dict) else None
    except (ValueError, RecursionError):
        return None
