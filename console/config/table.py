"""Typed reading of one TOML table. Errors name the file and the key, and never quote a secret."""

import math
import re
from collections.abc import Collection
from datetime import timedelta
from enum import StrEnum
from typing import Any, TypeVar

from store.durations import parse_duration
from store.errors import UsageError

Choice = TypeVar("Choice", bound=StrEnum)

_SHELL_OPERATORS = frozenset({"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1", "&>"})
_QUOTED = r"""(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*+\""""


class ConfigTable:
    """Each reader gives None, or an empty value, for a key that is absent."""

    __slots__ = ("file", "path", "values")

    def __init__(self, values: dict[str, Any], file: str, path: str = "") -> None:
        self.values = values
        self.file = file
        self.path = path

    def error(self, key: str, problem: str) -> UsageError:
        return UsageError(f"{self.file}: {self._path_to(key)}: {problem}")

    def _path_to(self, key: str) -> str:
        plain = len(key) <= 64 and key.replace("-", "").replace("_", "").isalnum()
        shown = key if plain else repr(key[:64])
        return f"{self.path}.{shown}" if self.path else shown

    def allow_only(self, keys: Collection[str]) -> None:
        for key in self.values:
            if key not in keys:
                raise self.error(key, f"unknown key; the nearest valid one is {_nearest(key, keys)}")

    def table(self, key: str) -> "ConfigTable":
        value = self.values.get(key, {})
        if not isinstance(value, dict):
            raise self.error(key, f"must be a table; begin it with [{self._path_to(key)}]")
        return ConfigTable(value, self.file, self._path_to(key))

    def tables(self, key: str) -> list["ConfigTable"]:
        value = self.values.get(key, [])
        if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
            raise self.error(key, f"must be a list of tables; begin each with [[{key}]], in double brackets")
        return [ConfigTable(item, self.file, f"{key}[{number}]") for number, item in enumerate(value, 1)]

    def text(self, key: str, *, may_be_empty: bool = False) -> str | None:
        value = self.values.get(key)
        if value is None:
            return None
        if not isinstance(value, str):
            raise self.error(key, "must be text; put it in quotes")
        if "\0" in value:
            raise self.error(key, "holds a NUL character; remove it")
        if not may_be_empty and not value.strip():
            raise self.error(key, "is empty; give it a value or remove the line")
        return value

    def name(self, key: str) -> str | None:
        """Text that is shown to people, or matched against other names."""
        value = self.text(key)
        return None if value is None else self._checked_name(key, value)

    def names(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key)
        if value is None:
            return ()
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise self.error(key, 'must be a list of texts, like ["one", "two"]')
        return tuple(dict.fromkeys(self._checked_name(key, item) for item in value))

    def _checked_name(self, key: str, value: str) -> str:
        name = value.strip()
        if not 0 < len(name) <= 255 or not name.isprintable():
            raise self.error(key, "must be one line of 1 to 255 printable characters")
        return name

    def choice(self, key: str, choices: type[Choice]) -> Choice | None:
        value = self.text(key)
        if value is None:
            return None
        try:
            return choices(value)
        except ValueError:
            valid = [choice.value for choice in choices]
            raise self.error(
                key, f"must be one of {', '.join(valid)}; the nearest is {_nearest(value, valid)}"
            ) from None

    def whole(self, key: str, least: int, most: int = 10**15) -> int | None:
        value = self.values.get(key)
        if value is None:
            return None
        if type(value) is not int or not least <= value <= most:
            raise self.error(key, f"must be a whole number from {least} to {most:,}, without quotes")
        return value

    def number(self, key: str, least: float, most: float = 10**15) -> float | None:
        value = self.values.get(key)
        if value is None:
            return None
        if type(value) not in (int, float) or not least <= value <= most or not math.isfinite(value):
            raise self.error(key, f"must be a number from {least} to {most:,}, without quotes")
        return float(value)

    def duration(self, key: str, *, may_be_zero: bool = False) -> timedelta | None:
        value = self.values.get(key)
        if value is None:
            return None
        if not isinstance(value, str):
            raise self.error(key, 'must be a duration with a unit, in quotes, like "90s" or "1h30m"')
        try:
            duration = parse_duration(value)
        except ValueError as error:
            raise self.error(key, str(error)) from None
        if not duration and not may_be_zero:
            raise self.error(key, "must be longer than 0s")
        return duration

    def command(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key)
        if value is None:
            return ()
        words = self._split(key, value) if isinstance(value, str) else value
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise self.error(key, 'must be a text or a list of texts, like ["python", "worker.py"]')
        if not words or not words[0].strip():
            raise self.error(key, "names no program; give it one or remove the line")
        if "\0" in "".join(words):
            raise self.error(key, "holds a NUL character; remove it")
        return tuple(words)

    def _split(self, key: str, line: str) -> list[str]:
        if line.isprintable() and "'" not in line and '"' not in line and "\\" not in line:
            words = unquoted = line.split()  # shlex is slow, and fleets are large
        else:
            import shlex

            try:
                words = shlex.split(line)
            except ValueError:
                raise self.error(key, "has an unclosed quote or ends in a backslash; close it") from None
            unquoted = re.sub(_QUOTED, "_", line).split()
        if operators := _SHELL_OPERATORS.intersection(unquoted):
            raise self.error(
                key, f'{min(operators)} needs a shell, and none is used; write ["sh", "-c", "..."]'
            )
        if words and "=" in words[0] and words[0].partition("=")[0].isidentifier():
            raise self.error(key, "begins with NAME=value, which needs a shell; put `env` before it")
        return words


def _nearest(name: str, valid: Collection[str]) -> str:
    from difflib import get_close_matches

    return get_close_matches(name[:64].lower(), valid, n=1, cutoff=0)[0]
