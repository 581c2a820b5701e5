"""The part of a log that is held in memory: its end at first, and earlier pages as they are asked for."""

import asyncio
import os
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from console.coding_agents.streams import readable
from store.files.logs import LogFollower
from store.files.safe_files import open_regular
from store.files.screen import REDRAWN_ROWS, as_shown, shortened
from store.text import clean

MOST_LINES = 100_000
_FIRST_LINES = 200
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
        self._heights: deque[int] = deque(maxlen=REDRAWN_ROWS + 1)
        """How many lines are shown for each of the log's last lines, which may yet be withdrawn."""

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
                withdrawn, newer = await asyncio.to_thread(_read, follower)
                self.lines, self.first = [], 0
                self._heights.clear()
                self._apply(withdrawn, newer)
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
            withdrawn, newer = await asyncio.to_thread(_read, follower) if has_room else (0, [])
            if withdrawn or newer or follower.problem != self.problem:
                self._apply(withdrawn, newer)
                self.problem = follower.problem
                changed()
            if not (has_room and follower.has_more):
                timer = asyncio.get_running_loop().call_later(_POLL_SECONDS, self._woken.set)
                await self._woken.wait()
                timer.cancel()

    def _apply(self, withdrawn: int, newer: list[list[str]]) -> None:
        height = sum(self._heights.pop() for _ in range(withdrawn))
        del self.lines[len(self.lines) - height :]
        self.lines += [part for parts in newer for part in parts]
        self._heights.extend(map(len, newer))


class _Pages:
    """Reads a file backwards from the start of a line."""

    def __init__(self, path: Path, offset: int) -> None:
        self._file: BinaryIO | None
        try:
            self._file = open_regular(path)
        except OSError:
            self._file = None  # the follower says why
        self._offset = offset

    @property
    def has_earlier(self) -> bool:
        return self._offset > 0

    def earlier(self) -> list[str]:
        if not self._file or os.fstat(self._file.fileno()).st_size < self._offset:
            self._offset = 0  # truncated: what came before is gone
            return []
        start = max(0, self._offset - _PAGE_BYTES)
        data = os.pread(self._file.fileno(), self._offset - start, start)
        cut_line = data.find(b"\n", 0, len(data) - 1) + 1 if start else 0
        self._offset = start + cut_line
        return _shown(clean(as_shown(data[cut_line:].decode(errors="replace"))).splitlines())

    def close(self) -> None:
        if self._file:
            self._file.close()


def _open(path: Path) -> tuple[LogFollower, _Pages]:
    follower = LogFollower(path, _FIRST_LINES)
    return follower, _Pages(path, follower.start)


def _read(follower: LogFollower) -> tuple[int, list[list[str]]]:
    change = follower.read()
    return change.withdrawn, [_shown([line]) for line in change.lines]


def _shown(lines: Iterable[str]) -> list[str]:
    return [shortened(part).expandtabs(4) for line in lines for part in readable(line)]
