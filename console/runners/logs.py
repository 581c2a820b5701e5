"""Keeps an agent's log small, and follows its latest run's place in it when it is rotated or moved."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from console.runners.log_feed import LogFeed
from console.runners.log_files import (
    TAIL_BYTES,
    MovedLog,
    last_lines,
    older_log,
    read_end,
    read_end_of,
    rotate,
)
from console.runners.opening import if_spare, open_shared

LOG_CAP = 10 * 1024 * 1024
_NO_INODE = -1
_MOVED_LOGS_KEPT = 2
_logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class LogPosition:
    """Where a run's output begins: `carried` bytes before the end of `<log>.1`, then at `offset`."""

    offset: int = 0
    carried: int = 0


class CappedLog:
    """One agent's log, and the place in it of the latest run."""

    def __init__(self, path: Path, cap: int) -> None:
        self._path, self._cap = path, cap
        self._lock = threading.Lock()
        self._feed = LogFeed(path)
        self._place = LogPosition()
        self._moved: Callable[[LogPosition], None] | None = None
        self._size = 0
        # The rest is known only during a run.
        self._inode: int | None = None
        self._file: int | None = None
        self._has_complained = False
        # A relay can miss the signal to reopen the log, so these stay watched after it was sent.
        self._former: list[MovedLog] = []
        self._copied_until = 0
        self._before_move = b""

    def begin(self, place: LogPosition | None, moved: Callable[[LogPosition], None]) -> LogPosition:
        """Follow a run from `place`, or a new one from the log's end. `moved` hears when that shifts."""
        with self._lock:
            self._release()
            if place:
                self._adopt()
            else:
                self._end_last_line()
            self._size = self._measure()
            self._place, self._moved = place or LogPosition(self._size), moved
            return self._place

    def open_output(self, on_terminal: bool, owner: int | None) -> int:
        """A descriptor for a new run to write to."""
        with self._lock:
            log = open_shared(self._path, os.O_RDWR | os.O_APPEND)
            try:
                return self._feed.open(log, on_terminal, owner)
            finally:
                self._hold(log)

    def is_drained(self) -> bool:
        """Whether all that an ended run wrote has reached the log."""
        with self._lock:
            return self._feed.is_drained()

    def tail(self) -> str:
        """The last lines of the run, which has ended."""
        with self._lock:
            self._moved = None
            with suppress(OSError):
                if self._former and self._is_moved(self._status()):
                    self._follow_move()
                else:
                    self._copy_from_former()
            output = self._own_end()
            self._release()
            self._feed.forget()
        return last_lines(output)

    def close(self) -> None:
        with self._lock:
            self._release()

    @property
    def needs_looks(self) -> bool:
        """Whether it may need care though nothing changes in its folder."""
        return bool(self._former) or self._has_complained

    def keep(self) -> bool:
        """Mend and rotate as needed. True if the log grows so fast that it needs another look soon."""
        with self._lock:
            self._feed.reap()
            status = self._status()
            size = status.st_size if status else 0
            try:
                if self._is_moved(status):
                    self._follow_move()
                    return True
                self._look_after_writer()
            except OSError as error:  # the next look tries again
                if not self._has_complained:
                    _logger.warning("Output may not reach %s: %s", self._path, error)
                self._has_complained = True
            before, self._size = self._size, size
            if size < self._place.offset or size < before:  # someone truncated it
                self._shift(LogPosition())
            if size <= self._cap:
                return size - before > self._cap // 100
            with suppress(OSError):
                own = max(0, rotate(self._path, self._cap) - self._place.offset)
                self._shift(LogPosition(0, min(own, TAIL_BYTES)))
                self._size, self._before_move = 0, b""
            return not self._size

    def _adopt(self) -> None:
        """Find the file that the run writes, which may have been renamed while no monitor ran."""
        inode, status = self._feed.adopt(), self._status()
        self._inode = inode or (status.st_ino if status else _NO_INODE)
        with suppress(OSError, StopIteration):
            path = self._path
            if not status or status.st_ino != self._inode:
                path = next(one for one in path.parent.iterdir() if one.lstat().st_ino == self._inode)
            self._hold(open_shared(path, os.O_RDWR | os.O_APPEND))

    def _look_after_writer(self) -> None:
        if self._copy_from_former() and self._inode is not None:
            self._feed.redirect(self._inode)
        if not self._feed.mend():
            self._warn("the process that kept this log was killed")

    def _copy_from_former(self) -> bool:
        copied = [former.copy_to(self._path, self._cap) for former in self._former]
        if any(copied) and self._file is not None:
            self._copied_until = os.fstat(self._file).st_size
        return any(copied)

    def _is_moved(self, status: os.stat_result | None) -> bool:
        return self._inode is not None and (status is None or status.st_ino != self._inode)

    def _follow_move(self) -> None:
        """Begin a new log, since the old one was renamed or deleted."""
        log = open_shared(self._path, os.O_RDWR | os.O_APPEND)
        old, size = self._file, os.fstat(log).st_size
        if old is not None:
            status = os.fstat(old)
            may_be_written = self._feed.has_relay or not self._former
            kept = status.st_size
            if may_be_written and not status.st_nlink:  # what it got since the last look would be lost
                kept = min(max(self._size, self._copied_until), kept)
            self._before_move = self._own_end(kept)
            if may_be_written:
                self._former.append(MovedLog(old, kept))
            else:
                os.close(old)
        self._hold(log)
        self._size, self._copied_until = size, 0
        self._shift(LogPosition(size))
        with suppress(OSError):
            self._copy_from_former()
        if len(self._former) > _MOVED_LOGS_KEPT:
            os.close(self._former.pop(0).file)
        assert self._inode is not None
        is_reopened = self._feed.redirect(self._inode)
        if not is_reopened and not self._former:
            self._warn("this log was moved or deleted")

    def _own_end(self, end: int | None = None) -> bytes:
        """The last bytes of the run's own output."""
        output = self._before_move
        if carried := self._place.carried:
            output += read_end_of(older_log(self._path), 0, carried)
        if self._file is None:
            output += read_end_of(self._path, self._place.offset, TAIL_BYTES)
        else:
            with suppress(OSError):
                output += read_end(self._file, self._place.offset, TAIL_BYTES, end)
        return output[-TAIL_BYTES:]

    def _warn(self, trouble: str) -> None:
        warning = f"{trouble}, so the agent's output no longer arrives. Restart the agent."
        _logger.warning("%s: %s", self._path.name, warning)
        self._append(f"\nagent-console: {warning}\n")

    def _end_last_line(self) -> None:
        """Keep a new run's first line apart from a line that the last run left unfinished."""
        if read_end_of(self._path, 0, 1) not in (b"", b"\n"):
            self._append("\n")

    def _append(self, text: str) -> None:
        with suppress(OSError), open(open_shared(self._path, os.O_WRONLY | os.O_APPEND), "ab") as log:
            log.write(text.encode())

    def _shift(self, place: LogPosition) -> None:
        if place != self._place and self._moved:
            self._moved(place)
        self._place = place

    def _hold(self, log: int) -> None:
        self._inode = os.fstat(log).st_ino
        self._file = if_spare(log)

    def _release(self) -> None:
        for descriptor in (self._file, *(former.file for former in self._former)):
            if descriptor is not None:
                os.close(descriptor)
        self._feed.release()
        self._inode = self._file = None
        self._former, self._copied_until = [], 0
        self._has_complained = False
        self._before_move = b""

    def _status(self) -> os.stat_result | None:
        try:
            return os.stat(self._path)
        except OSError:
            return None

    def _measure(self) -> int:
        status = self._status()
        return status.st_size if status else 0
