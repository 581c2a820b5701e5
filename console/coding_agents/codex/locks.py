"""Codex's lock files and who holds them. No lock is ever taken: /proc/locks names the holders."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from console.coding_agents import processes
from store.files.proc import held_locks

_TRUSTED_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class LockFile:
    path: Path
    made_at: float
    holder: int | None


class LockTable:
    """Reading /proc/locks briefly stalls every lock on the machine, so an answer is used for a moment."""

    def __init__(self) -> None:
        self._last: tuple[float, list[tuple[Path, int, float]], list[LockFile]] = (0.0, [], [])

    def read(self, paths: Iterable[Path]) -> list[LockFile]:
        """Those that exist, the oldest first. None at all where the system does not list locks."""
        files = {}
        for path in sorted(paths):
            with suppress(OSError):
                files[path] = path.stat()
        signature = [(path, status.st_ino, status.st_mtime) for path, status in files.items()]
        read_at, known, locks = self._last
        is_fresh = known == signature and time.monotonic() < read_at + _TRUSTED_SECONDS
        if is_fresh and all(processes.is_alive(lock.holder, None) for lock in locks if lock.holder):
            return locks
        try:
            holders = _holders()
            if any(status.st_ino not in holders for status in files.values()):
                holders |= _holders()  # a list that changes while it is read can skip a line
        except OSError:
            return []
        locks = []
        for path, status in files.items():
            by_device = holders.get(status.st_ino, {})
            # On btrfs and overlays, a file's device is not the one that its lock is listed under.
            holder = by_device.get(status.st_dev) or next(iter(by_device.values()), None)
            if holder or path.exists():
                locks.append(LockFile(path, status.st_mtime, holder))
        locks.sort(key=lambda lock: lock.made_at)
        self._last = time.monotonic(), signature, locks
        return locks


def _holders() -> dict[int, dict[int, int]]:
    """Pids, by inode and device."""
    holders: dict[int, dict[int, int]] = {}
    for lock in held_locks():
        if lock.is_flock:
            holders.setdefault(lock.inode, {})[lock.device] = lock.pid
    return holders
