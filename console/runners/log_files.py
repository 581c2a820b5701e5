"""What is done to a log's files: reading an end, rotating, and copying from one that was moved."""

import os
from dataclasses import dataclass
from pathlib import Path

from console.runners.opening import open_shared
from store.files.safe_files import open_regular
from store.files.screen import as_shown

TAIL_BYTES = 64 * 1024
TAIL_LINES = 100


def last_lines(output: bytes) -> str:
    """The end of some output, as a terminal would leave it."""
    shown = as_shown(output[-TAIL_BYTES:].decode(errors="replace"))
    return "\n".join(shown.removesuffix("\n").rsplit("\n", TAIL_LINES)[-TAIL_LINES:])


def older_log(path: Path) -> Path:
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
                grown = os.fstat(log.fileno()).st_size
                late = read_end(log.fileno(), size, TAIL_BYTES, grown)  # these may be its last words
                log.truncate(0)
                copy.write(late)
            os.replace(draft, older_log(path))
            return grown
        except OSError:  # no room for the copy, so making room matters all the more
            log.truncate(0)
            draft.unlink(missing_ok=True)
            older_log(path).unlink(missing_ok=True)
            return size


def read_end(file: int, start: int, most: int, end: int | None = None) -> bytes:
    size = os.fstat(file).st_size if end is None else end
    start = max(0 if start > size else start, size - most)  # past the end, someone has truncated it
    return os.pread(file, size - start, start)


def read_end_of(path: Path, start: int, most: int) -> bytes:
    try:
        with open_regular(path, follow_links=False) as file:
            return read_end(file.fileno(), start, most)
    except OSError:
        return b""


@dataclass(slots=True)
class MovedLog:
    """A file that was the log until it was renamed or deleted, and that may still be written."""

    file: int
    copied: int

    def copy_to(self, path: Path, cap: int) -> bool:
        """Whether there was anything new to copy."""
        status = os.fstat(self.file)
        if has_changed := status.st_size != self.copied:
            with open(open_shared(path, os.O_WRONLY | os.O_APPEND), "ab") as log:
                log.write(read_end(self.file, self.copied, cap, status.st_size))
            self.copied = status.st_size
        if not status.st_nlink and status.st_size > cap:  # nobody else can free its space
            os.ftruncate(self.file, 0)
            self.copied = 0
        return has_changed
