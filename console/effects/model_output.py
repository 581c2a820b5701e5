"""Finds a JSON answer in whatever a model's command line printed."""

import json
import re

_LOOKS_AT = 200_000
_MOST_OBJECTS = 500
_ENVELOPE_KEYS = ("result", "structured_output", "response", "item", "text")


def last_object_with(key: str, output: str) -> dict[str, object] | None:
    """It may stand bare, in prose, in a fence, or in the program's own JSON envelope."""
    return _last_with(key, output[-_LOOKS_AT:], depth=3)


def _last_with(key: str, value: object, depth: int) -> dict[str, object] | None:
    if isinstance(value, dict) and key in value:
        return value
    inner: list[object] = []
    if isinstance(value, dict) and depth:
        inner = [value[name] for name in _ENVELOPE_KEYS if name in value]
    elif isinstance(value, str):
        inner, depth = _objects_in(value)[::-1], depth + 1
    return next(filter(None, (_last_with(key, each, depth - 1) for each in inner)), None)


def _objects_in(text: str) -> list[object]:
    decoder, objects, end = json.JSONDecoder(strict=False), [], 0
    for start in [match.start() for match in re.finditer(r'\{\s{0,200}"', text)][-_MOST_OBJECTS:]:
        if start >= end:
            try:
                found, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError):
                continue
            objects.append(found)
    return objects
