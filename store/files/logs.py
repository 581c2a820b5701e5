"""The end of a log, and following one as it grows. The cost never depends on the log's size."""

import codecs
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from store.files.safe_files import AnyPath, open_regular
from store.files.screen import Screen, as_shown, shortened
from store.text import clean

_BYTES_PER_READ = 262_144
_LARGEST_BACKLOG = 4 * 1024 * 1024
_REMEMBERED = 256
_CURSOR_UP = re.compile(rb"\x1b\[\d*[AF]")
_LAST_LINE_WINDOW = 8192
_LONGEST_LAST_LINE = 500


def tail(path: AnyPath, lines: int = 100, limit: int = 64_000, start: int = 0, end: int | None = None) -> str:
    """The last lines between two offsets, from at most `limit` bytes, as shown. Empty if it is unreadable.

    They are not yet cleaned or masked.
    """
    try:
        with open_regular(path) as file:
            size = os.fstat(file.fileno()).st_size if end is None else end
            # A log shorter than `start` has been truncated, so all of it is new.
            offset = _start_of_last(file, lines, start if start <= size else 0, size, limit)
            return as_shown(os.pread(file.fileno(), size - offset, offset).decode(errors="replace"))
    except OSError:
        return ""


def last_line(path: AnyPath) -> str:
    """The last line that is not blank, as shown, ended or not, and cleaned. Of a long one, its end."""
    line = clean(tail(path, limit=_LAST_LINE_WINDOW)).rstrip().rpartition("\n")[2].strip()
    return line if len(line) <= _LONGEST_LAST_LINE else "…" + line[1 - _LONGEST_LAST_LINE :]


def log_signature(status: os.stat_result) -> str:
    """It is stored, so that other hosts know a log's size and when it last grew."""
    return f"{status.st_size}:{status.st_mtime_ns}"


def _start_of_last(file: BinaryIO, lines: int, floor: int, size: int, limit: int) -> int:
    """The offset of the last lines. A line that the limit cuts is left out, unless it is the only one."""
    if lines <= 0:
        return size
    offset = max(floor, size - limit)
    data = os.pread(file.fileno(), size - offset, offset).removesuffix(b"\n")
    position = len(data)
    for found in range(lines):
        if (newline := data.rfind(b"\n", 0, position)) < 0:
            is_cut = offset > floor and os.pread(file.fileno(), 1, offset - 1) != b"\n"
            return offset + position + 1 if is_cut and found else offset
        position = newline
    return offset + position + 1


@dataclass(frozen=True, slots=True)
class LogChange:
    """Take back the last `withdrawn` lines, which were unfinished or have been redrawn, and add `lines`."""

    withdrawn: int
    lines: list[str]

    def apply_to(self, shown: list[str]) -> None:
        shown[len(shown) - self.withdrawn :] = self.lines


class _OpenLog:
    """An open log file and how far it has been read. It stays the same file when it is renamed."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.status = os.fstat(file.fileno())
        self.is_drained = True
        self.offset = 0
        self._before = b""
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def skip_to_last(self, lines: int) -> None:
        size = self.status.st_size
        self.offset = _start_of_last(self.file, lines, 0, size, _LARGEST_BACKLOG)
        if _CURSOR_UP.search(os.pread(self.file.fileno(), _BYTES_PER_READ, self.offset)):
            # Redrawn lines take no room, so more are needed to fill the backlog.
            self.offset = min(self.offset, _start_of_last(self.file, size, 0, size, _BYTES_PER_READ))
        remembered = min(self.offset, _REMEMBERED)
        self._before = os.pread(self.file.fileno(), remembered, self.offset - remembered)

    def read_into(self, screen: Screen) -> None:
        known = len(self._before)
        data = os.pread(self.file.fileno(), known + _BYTES_PER_READ, self.offset - known)
        if data.startswith(self._before):
            data = data[known:]
        else:  # truncated, even if it has since grown past where we were
            screen.end_line()
            self.offset = 0
            self._before = b""
            data = os.pread(self.file.fileno(), _BYTES_PER_READ, 0)
        self.is_drained = len(data) < _BYTES_PER_READ
        self.offset += len(data)
        self._before = (self._before + data)[-_REMEMBERED:]
        screen.feed(self._decoder.decode(data))


class LogFollower:
    """Keeps up with what a log shows, through rename, recreation and truncation."""

    def __init__(self, path: AnyPath, backlog_lines: int) -> None:
        """The backlog may turn out longer than asked for, where lines were redrawn."""
        self.problem: str | None = None
        """Why the log cannot be read. None while it can, and while it does not exist."""
        self._path = path
        self._screen = Screen()
        self._rotated: _OpenLog | None = None
        self._current: _OpenLog | None = None
        self._backlog_lines: int | None = backlog_lines
        self._switch()
        self.start = self._current.offset if self._current else 0
        """The byte at which the backlog begins."""

    @property
    def has_more(self) -> bool:
        """Whether the last `read` stopped at its bound, so that another is due at once."""
        return any(log and not log.is_drained for log in (self._rotated, self._current))

    @property
    def is_mid_line(self) -> bool:
        """Whether the last line that was read has no end yet."""
        return self._screen.is_mid_line

    def read(self) -> LogChange:
        """What has changed, cleaned. A bounded amount: see `has_more`. Only JSON lines can be very long."""
        try:
            # A writer may go on with the renamed file for a while.
            if self._rotated:
                self._rotated.read_into(self._screen)
            if self._current and (self._rotated is None or self._rotated.is_drained):
                self._current.read_into(self._screen)
            if not self.has_more and self._switch() and self._current:
                self._current.read_into(self._screen)
        except OSError as error:
            self.problem = error.strerror
        withdrawn, lines = self._screen.take_changes()
        return LogChange(withdrawn, _cleaned(lines))

    def close(self) -> None:
        for log in (self._rotated, self._current):
            if log:
                log.file.close()
        self._rotated = self._current = None

    def __del__(self) -> None:
        with suppress(OSError):
            self.close()

    def _switch(self) -> bool:
        """Open the file that now has the name, and say whether it is a new one."""
        try:
            if self._current and os.path.samestat(self._current.status, os.stat(self._path)):
                self.problem = None
                return False
            opened = _OpenLog(open_regular(self._path))
            if self._backlog_lines is not None:
                opened.skip_to_last(self._backlog_lines)
        except FileNotFoundError:
            self.problem = self._backlog_lines = None  # whatever appears later is all new
            return False
        except OSError as error:
            self.problem = error.strerror
            return False
        self.problem = self._backlog_lines = None
        if self._current:
            self._current.read_into(self._screen)
            if self._current.is_drained:
                self._screen.end_line()
        if self._rotated and os.path.samestat(self._rotated.status, opened.status):  # renamed back
            opened.file.close()
            opened = self._rotated
        elif self._rotated:
            self._rotated.file.close()
        self._rotated, self._current = self._current, opened
        return True


def _cleaned(lines: list[str]) -> list[str]:
    """As many lines, cleaned as one text, so that a private key, which spans lines, is masked."""
    if not lines:
        return []
    text = "\n".join(lines).replace("\u2028", " ").replace("\u2029", " ")
    cleaned = clean(text).split("\n")
    if missing := len(lines) - len(cleaned):
        after_key = next((index + 1 for index, line in enumerate(cleaned) if "PRIVATE KEY" in line), 0)
        cleaned[after_key:after_key] = [""] * missing
    return [line if line.startswith('{"') else shortened(line) for line in cleaned]
