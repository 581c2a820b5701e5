"""Hears of changes in a few folders outside the workspace. Events are hints: callers also look on a timer."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_STEP_MS, _LONGEST_BATCH_MS = 17, 100


class FolderWatch:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._folders: frozenset[Path] = frozenset()
        self._stopping = threading.Event()

    def follow(self, folders: frozenset[Path]) -> None:
        """Watch these in place of the last. With none, no thread runs."""
        if folders == self._folders:
            return
        self._stopping.set()
        self._folders, self._stopping = folders, threading.Event()
        if folders:
            arguments = folders, self._stopping
            threading.Thread(target=self._watch, args=arguments, name="folder-watch", daemon=True).start()

    def _watch(self, folders: frozenset[Path], stopping: threading.Event) -> None:
        from watchfiles import watch

        with suppress(OSError, RuntimeError):  # a folder has gone, or no watches are left
            for _ in watch(
                *folders,
                watch_filter=None,
                step=_STEP_MS,
                debounce=_LONGEST_BATCH_MS,
                stop_event=stopping,
                recursive=False,
            ):
                self._on_change()
