"""One kind of failure: how its log line reads, what to call it and how to fix it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from store.records.vocabulary import Category

PLACEHOLDER = re.compile(r"\{([a-z_]\w*)\}")

_KEYS = ("pattern", "category", "cause", "fixes", "provider_limit")
_NESTED_REPEAT = r"\((?:\?:|\?P<\w+>)?(?:\\.|\[[^\]]*\]|[^\\()\[])[*+](?:(?:\\.|[^\\()\[])[*?])?\)[*+](?!\+)"


class Strength(IntEnum):
    """A weaker match gives way to a stronger one just above it in the log."""

    LAST_RESORT = 0
    WORDING = 1
    BROAD = 2
    SPECIFIC = 3


@dataclass(frozen=True, slots=True)
class Rule:
    pattern: str
    """Searched in each line, ignoring case; named groups fill `{name}` in the texts. A claim has none."""
    category: Category
    cause: str
    fixes: tuple[str, ...] = ()
    provider_limit: bool = False
    hint: str = ""
    """Lower-case text that every match contains: it spares most lines the pattern."""
    near: str | None = None
    """A second pattern, which the surrounding lines must match."""
    strength: Strength = Strength.SPECIFIC
    waits_at_a_provider: bool = False
    """It is a provider limit if the service that failed is a model's provider."""


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def parse_rule(table: Mapping[str, object]) -> Rule:
    """A rule from a `[[diagnosis]]` table. Raises ValueError, naming the key at fault."""
    for key in table:
        if key not in _KEYS:
            raise ValueError(_unknown_key(key))
    pattern, category, cause = (_text(table, key) for key in ("pattern", "category", "cause"))
    if category not in tuple(Category):
        raise ValueError(f"category is {category!r}; use one of {', '.join(Category)}")
    fixes = table.get("fixes", [])
    if isinstance(fixes, str):
        fixes = [fixes]
    if not isinstance(fixes, list | tuple) or not all(isinstance(fix, str) and fix.strip() for fix in fixes):
        raise ValueError('fixes must be a list of texts, such as ["renew the licence"]')
    provider_limit = table.get("provider_limit", False)
    if not isinstance(provider_limit, bool):
        raise ValueError("provider_limit must be true or false")
    groups = _checked(pattern).groupindex
    for name in PLACEHOLDER.findall(" ".join((cause, *fixes))):
        if name not in groups:
            raise ValueError(f"{{{name}}} is not a group of the pattern; add (?P<{name}>...) to it")
    return Rule(pattern, Category(category), cause, tuple(map(str, fixes)), provider_limit)


def _text(table: Mapping[str, object], key: str) -> str:
    value = table.get(key)
    if value is None:
        raise ValueError(f"{key} is missing; a rule needs pattern, category and cause")
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{key} must be a text that is not empty")
    return str(value)


def _checked(pattern: str) -> re.Pattern[str]:
    try:
        expression = compiled(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"pattern is not a valid regular expression: {error}") from None
    if expression.search(""):
        raise ValueError("pattern matches an empty line, so it would explain every crash; make it narrower")
    if nested := re.search(_NESTED_REPEAT, pattern):
        raise ValueError(f"pattern repeats a repeat in {nested[0]}, which can take for ever; remove one")
    return expression


def _unknown_key(key: str) -> str:
    from difflib import get_close_matches

    nearest = get_close_matches(key, _KEYS, n=1)
    advice = f"did you mean {nearest[0]}?" if nearest else f"a rule has {', '.join(_KEYS)}"
    return f"unknown key {key!r}; {advice}"
