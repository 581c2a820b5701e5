"""A program in a real pty. Output is stamped as it is read, and searched as bytes."""

import os
import re
import select
import termios
import time
from collections.abc import Mapping
from typing import Self

import pyte

from benchmarks.processes import ENVIRONMENT, Command, Failed, end, since, spell

COLUMNS, LINES = 120, 40
_LONGEST_MARKER = 1000

Chunk = tuple[float, bytes]


class Terminal:
    def __init__(self, command: Command, env: Mapping[str, str] = ENVIRONMENT) -> None:
        self._name = spell(command)
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (LINES, COLUMNS))
        actions = [(os.POSIX_SPAWN_OPEN, stream, os.ttyname(slave), os.O_RDWR, 0) for stream in range(3)]
        self.chunks: list[Chunk] = []
        self.started = time.perf_counter()
        self.pid = os.posix_spawn(command[0], tuple(command), env, file_actions=actions, setsid=True)
        os.close(slave)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        end(self.pid)
        os.close(self._master)

    def expect(self, marker: str, seconds: float = 60) -> float:
        """When output not yet read first matched this pattern."""
        pattern, seen = re.compile(marker.encode(), re.DOTALL), b""
        deadline = time.perf_counter() + seconds
        while chunk := self._read(deadline - time.perf_counter()):
            seen = seen[-_LONGEST_MARKER:] + chunk[1]
            if pattern.search(seen):
                return chunk[0]
        raise Failed(f"{self._name} did not show {marker!r} in {seconds:g} s:\n{self._screen()}")

    def press(self, key: str, marker: str) -> float:
        """Milliseconds from the key to the marker."""
        start = time.perf_counter()
        os.write(self._master, key.encode())
        return since(start, self.expect(marker, 30))

    def write(self, key: str) -> None:
        os.write(self._master, key.encode())

    def read_for(self, seconds: float) -> int:
        """Gives the number of bytes."""
        deadline, count = time.perf_counter() + seconds, 0
        while chunk := self._read(deadline - time.perf_counter()):
            count += len(chunk[1])
        return count

    def _read(self, seconds: float) -> Chunk | None:
        readable = select.poll()  # `select` takes no descriptor over 1,023
        readable.register(self._master, select.POLLIN)
        if seconds <= 0 or not readable.poll(seconds * 1000):
            return None
        try:
            data = os.read(self._master, 1 << 16)
        except OSError:
            raise Failed(f"{self._name} ended early:\n{self._screen()}") from None
        self.chunks.append((time.perf_counter(), data))
        return self.chunks[-1]

    def _screen(self) -> str:
        replay = Replay(self)
        replay.catch_up()
        return "\n".join(line.rstrip() for line in replay.screen.display if line.strip("│ "))


class Replay:
    """The screen that recorded output made. It is slow, so times come from the chunks' stamps."""

    def __init__(self, terminal: Terminal) -> None:
        self.screen = pyte.Screen(COLUMNS, LINES)
        self._stream = pyte.ByteStream(self.screen)
        self._chunks, self._next = terminal.chunks, 0

    def step(self) -> Chunk | None:
        """Play one burst of output. Gives its bytes, and when the last of them came."""
        burst: list[Chunk] = []
        for chunk in self._chunks[self._next :]:
            if burst and chunk[0] - burst[-1][0] > 0.02:
                break
            burst.append(chunk)
        self._next += len(burst)
        data = b"".join(part for _, part in burst)
        self._stream.feed(data)
        return (burst[-1][0], data) if burst else None

    def catch_up(self) -> None:
        while self.step():
            pass

    def cells(self) -> list[object]:
        return [self.screen.buffer[y][x] for y in range(LINES) for x in range(COLUMNS)]
