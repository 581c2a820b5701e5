"""Linux's file events, for those who must rest: watchfiles wakes many times a second to look for them."""

import ctypes
import os
import struct
from collections.abc import Iterator
from typing import NamedTuple

MODIFIED, TOUCHED, CLOSED_BY_WRITER = 0x2, 0x4, 0x8
APPEARED, VANISHED = 0x80 | 0x100, 0x40 | 0x200
ITSELF_GONE = 0x400 | 0x800 | 0x2000
OVERFLOWED = 0x4000

_ONLY_FOLDER = 0x0100_0000
_HEADER = struct.Struct("iIII")
_MOST_BYTES = 1 << 16


class FileEvent(NamedTuple):
    folder: str
    name: str
    """Empty if it is about the folder itself."""
    kind: int


class Inotify:
    """Its methods raise OSError. `select` takes it."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor = _checked(self._libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK))
        self._folders: dict[int, set[str]] = {}
        """By watch. Links can give one folder several names."""

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        os.close(self._descriptor)

    def watch(self, folder: str, kinds: int) -> None:
        watch = self._libc.inotify_add_watch(self._descriptor, os.fsencode(folder), kinds | _ONLY_FOLDER)
        self._folders.setdefault(_checked(watch), set()).add(folder)

    def take(self) -> list[FileEvent]:
        """What has happened since the last call. It does not wait."""
        events: list[FileEvent] = []
        while True:
            try:
                data = os.read(self._descriptor, _MOST_BYTES)
            except BlockingIOError:
                return events
            events += self._parse(data)
            if len(data) < _MOST_BYTES // 2:  # that was all, and a flood must not keep us here
                return events

    def _parse(self, data: bytes) -> Iterator[FileEvent]:
        end = 0
        while end < len(data):
            watch, kind, _, length = _HEADER.unpack_from(data, end)
            start, end = end + _HEADER.size, end + _HEADER.size + length
            name = os.fsdecode(data[start:end].rstrip(b"\0"))
            yield from (FileEvent(folder, name, kind) for folder in self._folders.get(watch, ("",)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
