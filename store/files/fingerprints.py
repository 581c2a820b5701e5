"""Lets every process of a workspace mask the monitor's secrets, without the values being written down."""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from store.files import layout
from store.files.safe_files import open_regular, replace_file
from store.known_secrets import Span, occurrences, spellings

_MOST_KEPT = 5000
_FRESH_SECONDS = 0.001
"""Less than it takes to start an agent with a new secret."""


class Fingerprint(NamedTuple):
    start: str
    """The first two or three characters, which tell where in a text it is worth hashing."""
    length: int
    digest: str


class Fingerprints:
    def __init__(self, root: Path) -> None:
        self._path = root / layout.FINGERPRINTS
        self._version: tuple[int, int, int] | None = None
        self._added: frozenset[str] = frozenset()
        self._fresh_until = 0.0
        self._index: tuple[str, dict[str, dict[int, set[str]]]] = ("", {})

    def add(self, values: Iterable[str]) -> None:
        """Keep these beside the earlier ones. Only the monitor writes. May raise OSError."""
        values = frozenset(values)
        if values == self._added and os.path.exists(self._path):
            return
        salt, kept = self._read()
        salt = salt or os.urandom(16).hex()
        wanted = {_fingerprint(spelling, salt) for value in values for spelling in spellings(value)}
        if not wanted.issubset(kept):
            newest = [*(each for each in kept if each not in wanted), *sorted(wanted)][-_MOST_KEPT:]
            replace_file(self._path, json.dumps({"salt": salt, "secrets": newest}))
        self._added = values

    def spans_in(self, text: str) -> list[Span]:
        self._refresh()
        salt, by_start = self._index
        return [
            (position, position + length)
            for start, by_length in by_start.items()
            if start in text
            for position in occurrences(start, text)
            for length, digests in by_length.items()
            if _digest(text[position : position + length], salt) in digests
        ]

    def _refresh(self) -> None:
        if time.monotonic() < self._fresh_until:
            return
        with suppress(OSError):  # if the file has gone, what it said still holds
            status = os.stat(self._path)
            version = (status.st_ino, status.st_mtime_ns, status.st_size)
            if version != self._version:
                salt, kept = self._read()
                by_start: dict[str, dict[int, set[str]]] = {}
                for start, length, digest in kept:
                    by_start.setdefault(start, {}).setdefault(length, set()).add(digest)
                self._index, self._version = (salt, by_start), version
        self._fresh_until = time.monotonic() + _FRESH_SECONDS

    def _read(self) -> tuple[str, list[Fingerprint]]:
        """The salt and the fingerprints. A missing or damaged file has neither."""
        try:
            with open_regular(self._path) as file:
                stored = json.load(file)
            kept = [
                Fingerprint(str(start), int(size), str(digest)) for start, size, digest in stored["secrets"]
            ]
            return str(stored["salt"]), kept
        except (OSError, ValueError, TypeError, KeyError):
            return "", []


def _fingerprint(spelling: str, salt: str) -> Fingerprint:
    start = spelling[:3] if len(spelling) >= 12 else spelling[:2]
    return Fingerprint(start, len(spelling), _digest(spelling, salt))


def _digest(text: str, salt: str) -> str:
    return blake2b((salt + text).encode(errors="replace"), digest_size=8).hexdigest()
