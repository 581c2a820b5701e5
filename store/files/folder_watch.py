"""Hears of changes in a few folders outside the workspace. Events are hints: callers also look on a timer."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from store.files.file_events import Stopper, Watches, batches

_STEP_MS = 17
_PATIENCE_SECONDS = 3600.0


class FolderWatch:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._folders: frozenset[Path] = frozenset()
        self._stopping = Stopper()

    def follow(self, folders: frozenset[Path]) -> None:
        """Watch these in place of the last. With none, no thread runs."""
        if folders == self._folders:
            return
        self._stopping.set()
        self._folders, self._stopping = folders, Stopper()
        if folders:
            arguments = Watches(list(map(str, folders)), [], _STEP_MS), self._stopping
            threading.Thread(target=self._watch, args=arguments, name="folder-watch", daemon=True).start()

    def _watch(self, watches: Watches, stopping: Stopper) -> None:
        with suppress(OSError, RuntimeError):  # a folder has gone, or no watches are left
            for batch in batches(watches, stopping, _PATIENCE_SECONDS):
                if batch != set():
                    self._on_change()
