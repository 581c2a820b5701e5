"""Hears of other processes' commits to a SQLite file."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

_LOOK_SECONDS = 0.015


def watch_commits(path: Path, on_change: Callable[[], None]) -> Callable[[], None]:
    """Writers touch the WAL after each commit. Looking at it is quicker than a batch of file events."""
    stopped = threading.Event()
    wal = f"{path}-wal"

    def signature() -> tuple[int, int, int] | None:
        try:
            status = os.stat(wal)
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino

    def look() -> None:
        seen, changed = signature(), False
        while not stopped.wait(_LOOK_SECONDS):
            # Two writes within one tick of the file clock look alike, so each change is told twice.
            told, current = changed, signature()
            changed, seen = current != seen, current
            if changed or told:
                on_change()

    threading.Thread(target=look, name="commit-watch", daemon=True).start()
    return stopped.set
