"""Caps every log from a thread of its own, so that a flood never delays a restart."""

import os
import select
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from console.runners.logs import CappedLog
from console.runners.relay import log_name_of
from store.files.folder_changes import FolderChanges

_QUIET_CHECK = 1.0
_BUSY_CHECK = 0.02


class LogKeeper:
    """It looks only at the logs that stir, and sleeps while none does."""

    def __init__(self, cap: int) -> None:
        self._cap = cap
        self._logs: dict[Path, CappedLog] = {}
        self._changes: dict[Path, FolderChanges] = {}
        self._asked_for: deque[CappedLog] = deque()
        self._closed = threading.Event()
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)
        self._thread = threading.Thread(target=self._keep, name="log-keeper", daemon=True)
        self._thread.start()

    def log(self, path: Path) -> CappedLog:
        self._changes.setdefault(path.parent, FolderChanges(path.parent))
        log = self._logs.setdefault(path, CappedLog(path, self._cap))
        self._asked_for.append(log)
        if not self._closed.is_set():
            self._end_sleep()
        return log

    def close(self) -> None:
        self._closed.set()
        self._end_sleep()
        self._thread.join()
        for log in self._logs.values():
            log.close()
        for changes in self._changes.values():
            changes.close()
        os.close(self._woken)
        os.close(self._wake)

    def _end_sleep(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._wake, b".")

    def _keep(self) -> None:
        busy_until = 0.0
        stirred: set[CappedLog] = set()
        while not self._closed.wait(_BUSY_CHECK if time.monotonic() < busy_until else _QUIET_CHECK):
            # Each is looked at twice, since a relay closes its record a moment before it is dead.
            before, stirred = stirred, self._stirred()
            growing = [log for log in before | stirred if log.keep()]
            if growing:
                busy_until = time.monotonic() + _QUIET_CHECK
            stirred.update(log for log in before if log.needs_looks)
            if not stirred:
                self._sleep()

    def _stirred(self) -> set[CappedLog]:
        """The logs that have a new run, and those whose files or relays' records may have changed."""
        stirred: set[CappedLog | None] = {self._asked_for.popleft() for _ in range(len(self._asked_for))}
        for folder, changes in self._changes.copy().items():
            if (names := changes.take()) is None:
                stirred.update(self._logs.copy().values())
            else:
                stirred.update(self._logs.get(folder / log_name_of(name)) for name in names)
        return set(filter(None, stirred))

    def _sleep(self) -> None:
        folders, poller = self._changes.copy().values(), select.poll()
        for descriptor in (self._woken, *(changes.descriptor for changes in folders)):
            if descriptor is None:
                return
            poller.register(descriptor, select.POLLIN)
        patience = min((changes.patience * 1000 for changes in folders), default=None)
        if self._woken in dict(poller.poll(patience)):
            os.read(self._woken, 1 << 16)
