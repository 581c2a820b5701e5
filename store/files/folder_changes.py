"""Which files of a folder are worth a look, for those who would otherwise look at all of them on a timer."""

import os
import sys
import time
from pathlib import Path

from store.files import inotify

_ALL_EVERY_SECONDS = 60.0
_KINDS = inotify.MODIFIED | inotify.TOUCHED | inotify.CLOSED_BY_WRITER | inotify.APPEARED | inotify.VANISHED


class FolderChanges:
    """For one thread at a time. It does nothing between calls."""

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._events: inotify.Inotify | None = None
        self._identity: tuple[int, int] | None = None
        self._all_at = 0.0

    def take(self) -> set[str] | None:
        """The names that changed since the last call. None is any: events are hints, and need Linux."""
        if sys.platform != "linux":
            return None
        try:
            return self._take()
        except OSError:  # the folder is gone, or no watches are left
            self.close()
            return None

    @property
    def descriptor(self) -> int | None:
        """It is readable while `take` has names to give. None if there is no telling."""
        return self._events.fileno() if self._events else None

    @property
    def patience(self) -> float:
        """Seconds until `take` gives None, whatever happens."""
        return max(0.0, self._all_at - time.monotonic())

    def close(self) -> None:
        events, self._events = self._events, None
        if events:
            events.close()

    def _take(self) -> set[str] | None:
        status = os.stat(self._folder)
        if self._events is None or (status.st_dev, status.st_ino) != self._identity:
            self.close()
            self._events = inotify.Inotify()
            self._identity, self._all_at = (status.st_dev, status.st_ino), 0.0
            self._events.watch(self._folder, _KINDS | inotify.ITSELF_GONE)
        names = {event.name for event in self._events.take()}
        if "" in names:  # the queue overflowed, or the folder was replaced by one with the same inode
            self._identity = None
            return self._take()
        if time.monotonic() < self._all_at:
            return names
        self._all_at = time.monotonic() + _ALL_EVERY_SECONDS
        return None
