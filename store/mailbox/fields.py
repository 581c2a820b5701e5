"""Typed values out of JSON that an agent wrote. A wrong one raises ValueError, naming its field."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from enum import StrEnum
from typing import TypeVar

from store.text import clean, head, one_line

Fields = Mapping[str, object]
_Word = TypeVar("_Word", bound=StrEnum)
_LONGEST_PROSE = 4000


def shown(value: object) -> str:
    if isinstance(value, Mapping | list):
        return "a list" if isinstance(value, list) else "an object"
    return one_line(head(json.dumps(value, ensure_ascii=False, default=str), 500), 40)


def number(fields: Fields, name: str, highest: float = 1) -> float | None:
    value = fields.get(name)
    if value is None:
        return None
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        try:
            if 0 <= float(value) <= highest:
                return abs(float(value))
        except (ValueError, OverflowError):
            pass
    raise ValueError(f"{name} is {shown(value)}; give a number from 0 to {highest:.0f}")


def flag(fields: Fields, name: str) -> bool | None:
    value = fields.get(name)
    if value is None or isinstance(value, bool):
        return value
    raise ValueError(f"{name} is {shown(value)}; give true or false")


def word(fields: Fields, name: str, *choices: _Word) -> _Word | None:
    value = fields.get(name)
    if value is None:
        return None
    for choice in choices:
        if isinstance(value, str) and value.strip().lower() == choice:
            return choice
    raise ValueError(f"{name} is {shown(value)}; give one of {', '.join(choices)}")


def label(fields: Fields, name: str, limit: int = 200) -> str | None:
    value = _string(fields, name, limit)
    return None if value is None else one_line(value, limit)


def prose(fields: Fields, name: str) -> str | None:
    text = clean(_string(fields, name, _LONGEST_PROSE) or "").strip()
    if len(text) > _LONGEST_PROSE:
        return text[: _LONGEST_PROSE - 1] + "…"
    return text or None


def labels(fields: Fields, name: str, most: int, limit: int) -> tuple[str, ...] | None:
    value = fields.get(name)
    if value is None:
        return None
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise ValueError(f"{name} is {shown(value)}; give a list of texts")
    if len(items) > most:
        raise ValueError(f"{name} has {len(items)} items; give at most {most}")
    return tuple(dict.fromkeys(text for item in items if (text := one_line(_head(item, limit), limit))))


def moment(fields: Fields, name: str) -> datetime | None:
    value = fields.get(name)
    if value is None:
        return None
    try:
        found = None
        if isinstance(value, str):
            found = datetime.fromisoformat(value.strip())
            found = found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            found = datetime.fromtimestamp(value, UTC)
        if found and 1970 <= found.year < 9000:
            return found
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError(f"{name} is {shown(value)}; give an ISO 8601 time, or seconds since 1970")


def _string(fields: Fields, name: str, limit: int) -> str | None:
    value = fields.get(name)
    if value is None:
        return None
    if not isinstance(value, str):
        raise ValueError(f"{name} is {shown(value)}; give a text")
    return _head(value, limit)


def _head(text: str, limit: int) -> str:
    """The part worth masking, which is slow: what is kept, and enough more to know a secret that is cut."""
    return head(text, 2 * limit + 500)
