"""How much of a log or a transcript had been written at a past moment."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from console.coding_agents.program import Program
from console.coding_agents.transcript_file import TranscriptRow, rows_from
from console.runners.log_files import older_log
from console.workspace.workspace import Workspace
from store.records.entries import Cursor
from store.records.files import file_key

_READ_WHOLE = 64 * 1024


def log_length_then(workspace: Workspace, path: str) -> int:
    """Of a log on this host, the bytes that are known to be no later than the workspace's time."""
    at, full = workspace.now().timestamp(), workspace.root / path
    try:
        status = os.stat(full)
    except OSError:
        return 0
    if status.st_mtime <= at:
        return status.st_size
    with suppress(OSError):
        if os.stat(older_log(full)).st_mtime > at:
            return 0  # it has been emptied since
    file = workspace.fleet.files.get(file_key(workspace.store.host, path))
    cursor = file.entry if file else None
    if isinstance(cursor, Cursor) and cursor.generation == str(status.st_ino):
        return cursor.offset if cursor.offset <= status.st_size else 0
    return 0


def transcript_length_at(program: Program, path: Path, at: datetime) -> int:
    """The bytes before the first row that is later. Rows come in order of time, so it bisects."""
    size = path.stat().st_size
    low, high = 0, size
    while high - low > _READ_WHOLE:
        middle = (low + high) // 2
        timed = (
            (row, time) for row in rows_from(program, path, middle, high - middle) if (time := _time_of(row))
        )
        row, time = next(timed, (None, at))
        if row and time <= at:
            low = row.end
        else:
            high = middle
    for row in rows_from(program, path, low, size - low):
        if (_time_of(row) or at) > at:
            break
        low = row.end
    return low


def _time_of(row: TranscriptRow) -> datetime | None:
    return next((step.at for step in row.steps or () if step.at), None)
