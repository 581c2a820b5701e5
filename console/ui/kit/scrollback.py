"""The part of a log that is held in memory: its end at first, and earlier pages as they are asked for."""

import asyncio
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from console.coding_agents.streams import readable
from store.files.logs import LONGEST_LINE, LogFollower
from store.files.safe_files import open_regular
from store.text import clean

MOST_LINES = 100_000
_PAGE_BYTES = 64 * 1024
_POLL_SECONDS = 0.1


class Scrollback:
    """Lines keep their numbers as others are added, so earlier ones count down from zero."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.lines = _shown(lines)
        self.first = 0
        self.has_earlier = False
        self.is_loading = False
        self.is_live = False
        self.problem: str | None = None

    @property
    def end(self) -> int:
        return self.first + len(self.lines)

    def __getitem__(self, number: int) -> str:
        return self.lines[number - self.first]

    def ask_for_earlier(self) -> None:
        """A fixed text has nothing earlier."""

    def set_following(self, following: bool) -> None:
        """A fixed text never grows."""

    async def keep_up(self, changed: Callable[[], None]) -> None:
        """A fixed text needs no reading."""


class FileScrollback(Scrollback):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.is_loading = self.is_live = True
        self._path = path
        self._following = True
        self._wants_earlier = False
        self._woken = asyncio.Event()

    def ask_for_earlier(self) -> None:
        if self.has_earlier:
            self._wants_earlier = True
            self._woken.set()

    def set_following(self, following: bool) -> None:
        self._following = following

    async def keep_up(self, changed: Callable[[], None]) -> None:
        """Follow the file. With `MOST_LINES` held and the reader at the end, reload only its end."""
        while True:
            follower, pages = await asyncio.to_thread(_open, self._path)
            try:
                self.lines, self.first = await asyncio.to_thread(pages.earlier), 0
                self.has_earlier, self.is_loading, self.problem = pages.has_earlier, False, follower.problem
                changed()
                await self._read_on(follower, pages, changed)
            finally:
                follower.close()
                pages.close()

    async def _read_on(self, follower: LogFollower, pages: "_Pages", changed: Callable[[], None]) -> None:
        while len(self.lines) < MOST_LINES or not self._following:
            self._woken.clear()
            if self._wants_earlier:
                earlier = await asyncio.to_thread(pages.earlier)
                self.lines = (earlier + self.lines)[:MOST_LINES]
                self.first -= len(earlier)
                self.has_earlier, self._wants_earlier = pages.has_earlier, False
                changed()
                continue
            has_room = len(self.lines) < MOST_LINES
            newer = await asyncio.to_thread(lambda: _shown(follower.read())) if has_room else []
            if newer or follower.problem != self.problem:
                self.lines += newer
                self.problem = follower.problem
                changed()
            if not (has_room and follower.has_more):
                timer = asyncio.get_running_loop().call_later(_POLL_SECONDS, self._woken.set)
                await self._woken.wait()
                timer.cancel()


class _Pages:
    """Reads a file backwards from its last whole line."""

    def __init__(self, path: Path) -> None:
        self._file: BinaryIO | None
        try:
            self._file = open_regular(path)
        except OSError:
            self._file = None  # the follower says why
        self._offset = self.size()
        self._unfinished_dropped = False

    @property
    def has_earlier(self) -> bool:
        return self._offset > 0

    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size if self._file else 0

    def grew(self) -> bool:
        return self.size() != self._offset

    def earlier(self) -> list[str]:
        if not self._file or self.size() < self._offset:  # truncated: what came before is gone
            self._offset = 0
            return []
        start = max(0, self._offset - _PAGE_BYTES)
        data = os.pread(self._file.fileno(), self._offset - start, start)
        cut_line = data.find(b"\n", 0, len(data) - 1) + 1 if start else 0
        self._offset, data = start + cut_line, data[cut_line:]
        if not self._unfinished_dropped:  # it is the follower's first line
            data, self._unfinished_dropped = data[: data.rfind(b"\n") + 1], True
        lines = clean(data.decode(errors="replace")).splitlines()
        return _shown(line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "…" for line in lines)

    def close(self) -> None:
        if self._file:
            self._file.close()


def _open(path: Path) -> tuple[LogFollower, _Pages]:
    """Both at the same place in the file, so that no line falls between them."""
    for tries_left in range(20, -1, -1):
        pages = _Pages(path)
        follower = LogFollower(path, backlog_lines=0)
        if not (tries_left and pages.grew()):
            break
        pages.close()
        follower.close()
    return follower, pages


def _shown(lines: Iterable[str]) -> list[str]:
    return [part.expandtabs(4) for line in lines for part in readable(line)]
