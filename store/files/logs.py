"""The end of a log, and following one as it grows. The cost never depends on the log's size."""

import os
from contextlib import suppress
from typing import BinaryIO

from store.files.safe_files import AnyPath, open_regular
from store.files.screen import as_shown
from store.text import clean

LONGEST_LINE = 16_384
_BYTES_PER_READ = 262_144
_LARGEST_BACKLOG = 4 * 1024 * 1024
_REMEMBERED = 256
_LAST_LINE_WINDOW = 8192
_LONGEST_LAST_LINE = 500


def tail(path: AnyPath, lines: int = 100, limit: int = 64_000, start: int = 0) -> str:
    """The last lines after byte `start`, from at most `limit` bytes, as shown. Empty if it is unreadable.

    They are not yet cleaned or masked.
    """
    try:
        with open_regular(path) as file:
            size = os.fstat(file.fileno()).st_size
            # A log shorter than `start` has been truncated, so all of it is new.
            offset = _start_of_last(file, lines, start if start <= size else 0, size, limit)
            return as_shown(os.pread(file.fileno(), size - offset, offset).decode(errors="replace"))
    except OSError:
        return ""


def last_line(path: AnyPath) -> str:
    """The last line that is not blank, as shown, ended or not, and cleaned. Of a long one, its end."""
    line = clean(tail(path, limit=_LAST_LINE_WINDOW)).rstrip().rpartition("\n")[2].strip()
    return line if len(line) <= _LONGEST_LAST_LINE else "…" + line[1 - _LONGEST_LAST_LINE :]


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


class _OpenLog:
    """An open log file and how far it has been read. It stays the same file when it is renamed."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.status = os.fstat(file.fileno())
        self.is_drained = True
        self._offset = 0
        self._before = b""
        self._unfinished = b""
        self._skipping = False

    def skip_to_last(self, lines: int) -> None:
        size = self.status.st_size
        if size and os.pread(self.file.fileno(), 1, size - 1) != b"\n":
            lines += 1  # the unfinished line is not part of the backlog: it is the first new one
        self._offset = _start_of_last(self.file, lines, 0, size, _LARGEST_BACKLOG)
        remembered = min(self._offset, _REMEMBERED)
        self._before = os.pread(self.file.fileno(), remembered, self._offset - remembered)

    def read(self) -> list[bytes]:
        lines = []
        known = len(self._before)
        data = os.pread(self.file.fileno(), known + _BYTES_PER_READ, self._offset - known)
        if data.startswith(self._before):
            data = data[known:]
        else:  # truncated, even if it has since grown past where we were
            lines = self.flush()
            self._offset = 0
            self._before = b""
            data = os.pread(self.file.fileno(), _BYTES_PER_READ, 0)
        self.is_drained = len(data) < _BYTES_PER_READ
        self._offset += len(data)
        self._before = (self._before + data)[-_REMEMBERED:]
        return lines + self._split(data)

    def flush(self) -> list[bytes]:
        """Give up waiting for the last line's end, and return that line if there is one."""
        lines = [self._unfinished] if self._unfinished else []
        self._unfinished = b""
        self._skipping = False
        return lines

    def _split(self, data: bytes) -> list[bytes]:
        if self._skipping:
            _, newline, data = data.partition(b"\n")
            self._skipping = not newline
        # A writer that kept its offset through a truncation leaves a hole of zeros.
        *lines, self._unfinished = (self._unfinished + data.replace(b"\0", b"")).split(b"\n")
        if len(self._unfinished) > LONGEST_LINE:
            lines += self.flush()
            self._skipping = True
        return [line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "…".encode() for line in lines]


class LogFollower:
    """Gives each line of a log once, through rename, recreation and truncation."""

    def __init__(self, path: AnyPath, backlog_lines: int) -> None:
        self.problem: str | None = None
        """Why the log cannot be read. None while it can, and while it does not exist."""
        self._path = path
        self._rotated: _OpenLog | None = None
        self._current: _OpenLog | None = None
        self._backlog_lines: int | None = backlog_lines
        self._switch()

    @property
    def has_more(self) -> bool:
        """Whether the last `read` stopped at its bound, so that another is due at once."""
        return any(log and not log.is_drained for log in (self._rotated, self._current))

    def read(self) -> list[str]:
        """New complete lines, cleaned. A bounded amount: see `has_more`."""
        lines: list[bytes] = []
        try:
            # A writer may go on with the renamed file for a while.
            if self._rotated:
                lines += self._rotated.read()
            if self._current and (self._rotated is None or self._rotated.is_drained):
                lines += self._current.read()
            if not self.has_more and (last := self._switch()) is not None and self._current:
                lines += last
                lines += self._current.read()
        except OSError as error:
            self.problem = error.strerror
        return _cleaned(lines)

    def close(self) -> None:
        for log in (self._rotated, self._current):
            if log:
                log.file.close()
        self._rotated = self._current = None

    def __del__(self) -> None:
        with suppress(OSError):
            self.close()

    def _switch(self) -> list[bytes] | None:
        """Open the file that now has the name, if it is a new one, and give the old one's last lines."""
        try:
            if self._current and os.path.samestat(self._current.status, os.stat(self._path)):
                self.problem = None
                return None
            opened = _OpenLog(open_regular(self._path))
            if self._backlog_lines is not None:
                opened.skip_to_last(self._backlog_lines)
        except FileNotFoundError:
            self.problem = self._backlog_lines = None  # whatever appears later is all new
            return None
        except OSError as error:
            self.problem = error.strerror
            return None
        self.problem = self._backlog_lines = None
        last = self._current.read() if self._current else []
        if self._current and self._current.is_drained:
            last += self._current.flush()
        if self._rotated and os.path.samestat(self._rotated.status, opened.status):  # renamed back
            opened.file.close()
            opened = self._rotated
        elif self._rotated:
            self._rotated.file.close()
        self._rotated, self._current = self._current, opened
        return last


def _cleaned(lines: list[bytes]) -> list[str]:
    """Clean the lines as one text, so that a private key, which spans lines, is masked."""
    text = b"\n".join(line.rstrip(b"\r") for line in lines).decode(errors="replace")
    return clean(text).split("\n") if lines else []
