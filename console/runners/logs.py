"""Agents' logs: keeping them small, and reading one run's end."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from console.runners.opening import open_shared

LOG_CAP = 10 * 1024 * 1024
TAIL_BYTES = 64 * 1024
TAIL_LINES = 100
_QUIET_CHECK = 1.0
_BUSY_CHECK = 0.02


def last_lines(output: bytes) -> str:
    lines = output[-TAIL_BYTES:].removesuffix(b"\n").rsplit(b"\n", TAIL_LINES)[-TAIL_LINES:]
    return b"\n".join(lines).decode(errors="replace")


def _older(path: Path) -> Path:
    return path.with_name(f"{path.name}.1")


def rotate(path: Path, cap: int) -> int:
    """Move the last `cap` bytes to `<log>.1` and empty the log. Gives the size that it had.

    It copies and truncates, because an agent cannot be made to reopen its output.
    """
    with open(open_shared(path, os.O_RDWR), "r+b", buffering=0) as log:
        size = os.fstat(log.fileno()).st_size
        draft = path.with_name(f".{path.name}.rotating")
        try:
            with open(open_shared(draft, os.O_WRONLY | os.O_TRUNC), "wb") as copy:
                copy.write(os.pread(log.fileno(), min(cap, size), max(0, size - cap)))
                copy.flush()
                late = os.pread(log.fileno(), TAIL_BYTES, size)
                log.truncate(0)
                copy.write(late)
            os.replace(draft, _older(path))
            return size + len(late)
        except OSError:  # no room for the copy, so making room matters all the more
            log.truncate(0)
            draft.unlink(missing_ok=True)
            _older(path).unlink(missing_ok=True)
            return size


def _read_end(path: Path, start: int, most: int) -> bytes:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            if start > size:  # someone truncated it
                start = 0
            return os.pread(file.fileno(), most, max(start, size - most))
    except OSError:
        return b""


@dataclass(frozen=True, slots=True)
class LogPosition:
    """Where a run's output begins: `carried` bytes before the end of `<log>.1`, then at `offset`."""

    offset: int = 0
    carried: int = 0


class CappedLog:
    """One agent's log, and the place in it of the latest run."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._place = LogPosition()
        self._moved: Callable[[LogPosition], None] | None = None
        self._size = 0

    def begin(self, place: LogPosition | None, moved: Callable[[LogPosition], None]) -> LogPosition:
        """Follow a run from `place`, or from the log's end. `moved` hears when a rotation shifts it."""
        with self._lock:
            self._place, self._moved = place or LogPosition(self._measure()), moved
            return self._place

    def tail(self) -> str:
        with self._lock:
            self._moved = None
            output = _read_end(self._path, self._place.offset, TAIL_BYTES)
            if carried := self._place.carried:
                output = _read_end(_older(self._path), 0, carried) + output
        return last_lines(output)

    def trim(self, cap: int) -> bool:
        """Rotate if it is time. True if the log grows so fast that it needs another look soon."""
        before, self._size = self._size, self._measure()
        if self._size <= cap:
            return self._size - before > cap // 100
        with self._lock, suppress(OSError):
            own = max(0, rotate(self._path, cap) - self._place.offset)
            place = LogPosition(0, min(own, TAIL_BYTES))
            if place != self._place and self._moved:
                self._moved(place)
            self._place, self._size = place, 0
        return not self._size

    def _measure(self) -> int:
        try:
            return os.stat(self._path).st_size
        except OSError:
            return 0


class LogKeeper:
    """Caps every log from a thread of its own, so that a flood never delays a restart."""

    def __init__(self, cap: int) -> None:
        self._cap = cap
        self._logs: dict[Path, CappedLog] = {}
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep, name="log-keeper", daemon=True)
        self._thread.start()

    def log(self, path: Path) -> CappedLog:
        return self._logs.setdefault(path, CappedLog(path))

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _keep(self) -> None:
        busy_until = 0.0
        while not self._closed.wait(_BUSY_CHECK if time.monotonic() < busy_until else _QUIET_CHECK):
            growing = [log for log in list(self._logs.values()) if log.trim(self._cap)]
            if growing:
                busy_until = time.monotonic() + _QUIET_CHECK
