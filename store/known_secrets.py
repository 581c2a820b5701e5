"""The secrets that this process knows by value. `store.text` masks them in every text. Light to import."""

import json
from _thread import allocate_lock  # threading is slow to import
from collections.abc import Callable, Iterable, Iterator

SHORTEST_KNOWN_SECRET = 6
"""Masking a shorter literal would blank out ordinary words and numbers."""

Span = tuple[int, int]
Finder = Callable[[str], Iterable[Span]]

_URL_SAFE = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-~"
_HTML_SAFE_JSON = {ord(char): f"\\u{ord(char):04x}" for char in "<>&"}


class KnownSecrets:
    """Nothing is unlearned: a log may still hold a key that has been replaced."""

    def __init__(self) -> None:
        self._learning = allocate_lock()
        # Each is replaced whole, so that other threads can read it meanwhile.
        self.values: frozenset[str] = frozenset()
        self._spellings: frozenset[str] = frozenset()
        self._finders: dict[str, Finder] = {}

    def learn(self, values: Iterable[str]) -> None:
        with self._learning:
            if new := set(values) - self.values:
                self._spellings |= {spelling for value in new for spelling in spellings(value)}
                self.values |= new

    def consult(self, name: str, finder: Finder) -> None:
        """Also mask what this finds. It replaces an earlier finder of that name."""
        self._finders = {**self._finders, name: finder}

    def spans_in(self, text: str) -> list[Span]:
        """Where secrets lie in the text, in order. They may overlap."""
        spans = [
            (start, start + len(spelling))
            for spelling in self._spellings
            if spelling in text
            for start in occurrences(spelling, text)
        ]
        for finder in self._finders.values():
            spans += finder(text)
        return sorted(spans)


known = KnownSecrets()


def occurrences(part: str, text: str) -> Iterator[int]:
    start = text.find(part)
    while start >= 0:
        yield start
        start = text.find(part, start + 1)


def spellings(value: str) -> set[str]:
    """The value as it is, and as JSON, Python, a shell or a URL would spell it. None if it is too short."""
    if len(value) < SHORTEST_KNOWN_SECRET:
        return set()
    data = value.encode(errors="replace")
    if not data.translate(None, _URL_SAFE):
        return {value}
    in_json = json.dumps(value, ensure_ascii=False)[1:-1]
    found = {value, in_json, json.dumps(value)[1:-1], json.dumps(in_json, ensure_ascii=False)[1:-1]}
    found |= {in_json.replace("/", "\\/"), in_json.translate(_HTML_SAFE_JSON), repr(value)[1:-1]}
    found |= {value.replace("'", "'\\''"), value.replace("'", "'\"'\"'")}
    for escape in ("%{:02X}", "%{:02x}"):  # urllib is too slow to import for a hook
        for safe in (_URL_SAFE, _URL_SAFE + b"/", _URL_SAFE + b"!*'()"):
            in_url = "".join(chr(byte) if byte in safe else escape.format(byte) for byte in data)
            found |= {in_url, in_url.replace("%20", "+")}
    return found
