"""Finds the lines of a large file that may show a text, at the speed of reading it and in flat memory."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import stringzilla

_BLOCK = 128 * 1024
_LONGEST_LINE = 16 * 1024 * 1024
"""A longer one is taken in pieces."""
_LOWER_CASE = bytes(range(256)).lower()


class Sieve:
    """In a file, colours may lie between the words of a text, and JSON escapes its punctuation.

    So a line passes if it holds every word, in any case. The caller checks what the line really shows.
    """

    def __init__(self, text: str) -> None:
        words = re.findall(r"\w+", text) or re.findall(r"\S", text)
        self._folds_unicode = any(not char.isascii() and char.lower() != char.upper() for char in text)
        self._words = sorted({word.lower().encode() for word in words}, key=len, reverse=True)

    def blocks_backwards(self, file: BinaryIO, size: int) -> Iterator[tuple[int, list[tuple[int, bytes]]]]:
        """For each block, the bytes that are still unread, and its passing lines with their offsets."""
        buffer, end = bytearray(_BLOCK), size
        while end > 0:
            start, block = _block_before(file, end, buffer)
            if self._has_every_word(self._lowered(block)):
                yield start, self._passing(os.pread(file.fileno(), end - start, start), start)
            else:
                yield start, []
            end = start

    def _lowered(self, block: memoryview) -> memoryview | bytes:
        """It may overwrite the block, since a copy takes longer than the search."""
        if self._folds_unicode:
            return str(block, errors="replace").lower().encode()
        stringzilla.translate(block, _LOWER_CASE, inplace=True)
        return block

    def _has_every_word(self, lowered: memoryview | bytes) -> bool:
        for rank, word in enumerate(self._words):
            if stringzilla.find(lowered, word) < 0:
                self._words.insert(0, self._words.pop(rank))  # it is likely to rule out the next block too
                return False
        return True

    def _passing(self, block: bytes, offset: int) -> list[tuple[int, bytes]]:
        lowered = bytes(self._lowered(memoryview(bytearray(block))))
        passing, rarest = [], self._words[0]
        for line, lowered_line in zip(block.split(b"\n"), lowered.split(b"\n"), strict=True):
            if rarest in lowered_line and all(word in lowered_line for word in self._words):
                passing.append((offset, line))
            offset += len(line) + 1
        return passing[::-1]


def _block_before(file: BinaryIO, end: int, buffer: bytearray) -> tuple[int, memoryview]:
    """The whole lines that end at this offset, and where they begin."""
    while True:
        start = max(0, end - len(buffer))
        length = os.preadv(file.fileno(), [memoryview(buffer)[: end - start]], start)
        cut_line = buffer.find(b"\n", 0, max(0, length - 1)) + 1 if start else 0
        if cut_line or not start or not length or len(buffer) >= _LONGEST_LINE:
            return start + cut_line, memoryview(buffer)[cut_line:length]
        buffer = bytearray(2 * len(buffer))
