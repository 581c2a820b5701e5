"""Hears of changed files within milliseconds. Events are hints: callers also rescan on a timer."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from store.files import layout
from store.files.file_events import Stopper, Watches, batches

RESCAN_SECONDS = 2.0
_CHECK_SECONDS = 10.0
_FLAT = ("", layout.STATE)
_TREES = (
    *("tasks", "current_tasks", "decisions", "backlog", ".backlog"),
    *(f"{layout.UPSTREAM}/refs/heads", layout.OBSERVED_LOGS, layout.MAILBOXES),
)
_ROOT_FILES = (layout.CRASH_HISTORY, layout.CONFIG)

_log = logging.getLogger(__name__)


class WorkspaceWatcher:
    """Calls `on_change` on its own thread, with the paths that changed or None for "rescan everything"."""

    def __init__(
        self, root: Path, on_change: Callable[[frozenset[str] | None], None], step_ms: int = 15
    ) -> None:
        """It gathers events for `step_ms`: longer is slower, and cheaper."""
        self._step_ms = step_ms
        self.problem: str | None = None
        """Why changes are being found by timed rescans, while they are."""
        self._root = os.path.realpath(root)
        self._on_change = on_change
        self._folders: set[str] = set()
        self._stopping = Stopper()
        self._thread = threading.Thread(target=self._run, name="workspace-watcher", daemon=True)

    def start(self) -> None:
        atexit.register(self.stop)  # a thread left inside the native watcher can abort the exit
        self._thread.start()

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self._stopping.set()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(timeout=2)

    def _run(self) -> None:
        failed_at = -RESCAN_SECONDS
        while not self._stopping.is_set():
            try:
                try:
                    self._watch(skip_forbidden=False)
                except PermissionError:
                    self._watch(skip_forbidden=True)
            except (OSError, RuntimeError) as error:
                # One failure is usually a folder that vanished, or a name that is not UTF-8.
                if time.monotonic() - failed_at < 2 * RESCAN_SECONDS:
                    self.problem = self._explained(error)
                    self._tell(None)
                    self._pause()
                failed_at = time.monotonic()

    def _pause(self) -> None:
        self._stopping.wait(RESCAN_SECONDS if os.path.isdir(self._root) else RESCAN_SECONDS / 8)

    def _explained(self, error: Exception) -> str:
        if not os.path.isdir(self._root):
            return "The workspace's folder is gone. It will be read when it is back."
        # watchfiles raises these without an errno, so only its words tell them apart.
        if any(words in str(error) for words in ("limit", "Too many open files", "No space left")):
            cause = "the system has no file watches left. Raise the fs.inotify.max_user_* limits"
        else:
            cause = f"watching failed ({ascii(str(error))[1:-1][:200]})"
        return f"Files are checked every {RESCAN_SECONDS:g} s, because {cause}."

    def _watch(self, skip_forbidden: bool) -> None:
        """Set the watches and pass changes on, until a watched folder appears, goes or is replaced."""
        identities = self._identities()
        if "" not in identities:
            raise FileNotFoundError(self._root)
        flat, trees = (
            [os.path.normpath(os.path.join(self._root, name)) for name in names if name in identities]
            for names in (_FLAT, _TREES)
        )
        # A commit ends by touching the database's WAL, and the writes before that are of no interest.
        watches = Watches(flat, trees, self._step_ms, skip_forbidden, os.path.join(self._root, layout.STATE))
        check_every = RESCAN_SECONDS if skip_forbidden else _CHECK_SECONDS
        with closing(batches(watches, self._stopping, check_every)) as source:
            next(source)  # the rescan below covers what happened until now
            self._folders = {*identities, *(each for name in identities for each in self._folders_in(name))}
            if self._identities() != identities:
                return
            self.problem = (
                f"Some folders cannot be watched, so files are also checked every {RESCAN_SECONDS:g} s. "
                "Give this user the right to read them."
                if skip_forbidden
                else None
            )
            self._tell(None)
            checked_at = time.monotonic()
            for batch in source:
                if batch is None or (batch and not self._pass_on(batch)):
                    return
                if time.monotonic() - checked_at >= check_every:
                    checked_at = time.monotonic()
                    if self._identities() != identities:  # a folder above was renamed, or a link changed
                        return
                    if skip_forbidden:
                        self._tell(None)

    def _identities(self) -> dict[str, tuple[int, int]]:
        identities = {}
        for name in (*_FLAT, *_TREES):
            try:
                status = os.stat(os.path.join(self._root, name, "."))
            except OSError:
                continue
            identities[name] = (status.st_dev, status.st_ino)
        return identities

    def _folders_in(self, name: str) -> list[str]:
        """The folders under a watched one. They are remembered, since a removal's event names no type."""
        found = []
        for parent, children, _ in os.walk(os.path.join(self._root, name)):
            found += [self._relative(os.path.join(parent, child)) for child in children]
            if name in _FLAT:
                break
        return found

    def _relative(self, path: str) -> str:
        return path.removeprefix(self._root).strip("/")

    def _pass_on(self, batch: set[str]) -> bool:
        """Report a batch's changed paths. Returns False if the watches must be set again."""
        paths = set()
        has_new_folder = False
        for path in {self._relative(path) for path in batch}:
            if not _is_utf8(path):
                return False  # its name could not be stored, so it is left to a rescan
            if path in _FLAT or path in _TREES:
                return False
            is_in_tree = any(path.startswith(f"{tree}/") for tree in _TREES)
            if path in self._folders:
                if is_in_tree:
                    return False
            elif os.path.isdir(os.path.join(self._root, path)):
                self._folders.add(path)
                if is_in_tree:  # it is watched by now, but what was put in it at once went unheard
                    self._folders.update(self._folders_in(path))
                    has_new_folder = True
            elif "/" in path or path in _ROOT_FILES:
                paths.add(path)
        if has_new_folder:
            self._tell(None)
        elif paths:
            self._tell(frozenset(paths))
        return True

    def _tell(self, paths: frozenset[str] | None) -> None:
        if not self._stopping.is_set():
            try:
                self._on_change(paths)
            except Exception:
                _log.exception("A change in the workspace could not be handled")


def _is_utf8(path: str) -> bool:
    return path.isascii() or not any("\ud800" <= char <= "\udfff" for char in path)
