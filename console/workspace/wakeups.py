"""Wakes a loop when files or the database change."""

import threading
from collections.abc import Callable

from console.workspace.workspace import Workspace
from store.files.watching import WorkspaceWatcher


class Wakeups:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._rung = threading.Event()
        self._guard = threading.Lock()
        self._paths: set[str] | None = set()
        self._watcher: WorkspaceWatcher | None = None
        self._stoppers: list[Callable[[], None]] = []

    def start(self, step_ms: int = 17) -> None:
        watcher = self._watcher = WorkspaceWatcher(self._workspace.root, self._files_changed, step_ms=step_ms)
        watcher.start()
        self._stoppers = [watcher.stop]
        if self._workspace.options.database:  # the default one lies among the watched files
            self._stoppers.append(self._workspace.store.database.watch(self.ring))

    @property
    def problem(self) -> str | None:
        """Why changes show late, if they do."""
        return self._watcher.problem if self._watcher else None

    def stop(self) -> None:
        for stop in self._stoppers:
            stop()
        self.ring()

    def ring(self) -> None:
        self._rung.set()

    def wait(self, seconds: float) -> set[str] | None:
        """Returns the paths that changed, or None if any may have."""
        self._rung.wait(max(0.0, seconds))
        self._rung.clear()
        with self._guard:
            paths, self._paths = self._paths, set()
        return paths

    def _files_changed(self, paths: frozenset[str] | None) -> None:
        with self._guard:
            if paths is None:
                self._paths = None
            elif self._paths is not None:
                self._paths |= paths
        self.ring()
