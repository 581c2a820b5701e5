"""The kinds of value that a config key may have, and the base of every table. Runners' keys use them too."""

import re
import shlex
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ValidationError

from console.config.shell_syntax import OPERATORS, begins_with_assignment, through_shell, unquoted
from store.durations import parse_duration
from store.sizes import MEGABYTE, parse_size
from store.spelling import likely_meant

_LONGEST_LINE = 256 * 1024
_adapter = cache(TypeAdapter)
_WRONG_TYPE = {
    "string_type": "must be text; put it in quotes",
    "bool_type": "must be true or false, without quotes",
    "dict_type": "must be a table; begin it with [{path}]",
    "model_type": "must be a table; begin it with [{path}]",
    "tuple_type": "must be a list of tables; begin each with [[{path}]], in double brackets",
}


class BadKeyError(ValueError):
    """Takes a path of keys and list indexes, then what is wrong there, which must quote no secret."""

    def __init__(self, *path_then_problem: str | int) -> None:
        self.path, self.problem = path_then_problem[:-1], str(path_then_problem[-1])

    def __str__(self) -> str:
        path = "".join(map(_spell_step, self.path)).removeprefix(".")
        problem = self.problem.format(path=path) if self.problem in _WRONG_TYPE.values() else self.problem
        return f"{path}: {problem}"


def _spell_step(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step + 1}]"
    return f".{step}" if re.fullmatch(r"[\w-]{1,64}", step) else f".{step[:64]!r}"


class Table(BaseModel):
    """A TOML table, with a field for each key. A required field's description says how to supply it."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def key_names(cls) -> set[str]:
        return {field.alias or name for name, field in cls.model_fields.items()}

    @model_validator(mode="wrap")
    @classmethod
    def _explain(cls, values: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(_in_lower_case(cls, values))
        except ValidationError as error:
            if isinstance(values, dict):
                allow_only(values, cls.key_names())  # first: a misspelt key is why another is missing
            raise _first_fault(error, cls) from None


class WrittenFloat(float):
    """A TOML number that remembers its spelling: as a text, 3.10 is not 3.1."""

    def __init__(self, text: str) -> None:
        self.text = text


@cache
def _word_keys(table: type[Table]) -> frozenset[str]:
    """The keys whose value is one of an enum's words."""
    return frozenset(
        field.alias or name
        for name, field in table.model_fields.items()
        for kind in (field.annotation, *get_args(field.annotation))
        if isinstance(kind, type) and issubclass(kind, StrEnum)
    )


def _in_lower_case(table: type[Table], values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    return values | {key: values[key].lower() for key in _word_keys(table) if type(values.get(key)) is str}


def _first_fault(error: ValidationError, table: type[Table] = Table) -> BadKeyError:
    fault = error.errors()[0]
    path, cause = fault["loc"], fault.get("ctx", {}).get("error")
    if path[-1:] == ("[key]",):  # pydantic's mark for a fault in a key's own name
        path = path[:-1]
    if isinstance(cause, BadKeyError):
        return BadKeyError(*path, *cause.path, cause.problem)
    if fault["type"] == "missing":
        advice = table.model_fields[str(path[0])].description or "add it"
        return BadKeyError(*path, f"is missing; {advice}")
    if fault["type"] == "enum":
        valid = re.findall("'(.*?)'", fault["ctx"]["expected"])
        nearest = likely_meant(str(fault["input"]), valid)
        advice = f"; the nearest is {nearest}" if nearest else ""
        return BadKeyError(*path, f"must be one of {', '.join(valid)}{advice}")
    return BadKeyError(*path, str(cause or _WRONG_TYPE.get(fault["type"], fault["msg"])))


@contextmanager
def under(*path: str) -> Iterator[None]:
    """Raise any fault in the block as a BadKeyError below this path."""
    try:
        yield
    except (ValidationError, BadKeyError) as error:
        fault = error if isinstance(error, BadKeyError) else _first_fault(error)
        raise BadKeyError(*path, *fault.path, fault.problem) from None


def read(kind: Any, value: object) -> Any:
    """Check a value that is no field of a table."""
    return _adapter(kind).validate_python(value)


def allow_only(values: Collection[str], keys: Collection[str]) -> None:
    for key in values:
        if key not in keys:
            nearest = likely_meant(key, sorted(keys))
            advice = (
                f"the nearest valid one is {nearest}" if nearest else "docs/config.md lists each table's keys"
            )
            raise BadKeyError(key, f"unknown key; {advice}")


def must(holds: Callable[[Any], object], problem: str) -> AfterValidator:
    """A check to put in `Annotated`: a value of which `holds` is false has this problem."""

    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(problem)
        return value

    return AfterValidator(check)


def between(least: float, most: float = 10**15, kind: type[float] = int) -> PlainValidator:
    """A check to put in `Annotated`. A whole number will do for a float, but `true` is no number."""
    noun = "whole number" if kind is int else "number"

    def check(value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, (int, kind)) or not least <= value <= most:
            raise ValueError(f"must be a {noun} from {least} to {most:,}, without quotes")
        return kind(value)

    return PlainValidator(check)


def _size(value: object) -> int:
    if not isinstance(value, str):
        raise ValueError('must be a size with a unit, in quotes, like "512M" or "2G"')
    if not MEGABYTE <= (size := parse_size(value)) <= MEGABYTE << 30:
        raise ValueError("must be from 1M to 1024T; for no limit, remove the line")
    return size


def _duration(value: object) -> timedelta:
    if not isinstance(value, str):
        raise ValueError('must be a duration with a unit, in quotes, like "90s" or "1h30m"')
    return parse_duration(value)


def _split(line: str, key: str) -> list[str]:
    if len(line) > _LONGEST_LINE:
        raise ValueError(f"is longer than {_LONGEST_LINE:,} characters; put the text in a file")
    if line.isprintable() and "'" not in line and '"' not in line and "\\" not in line:
        words = bare = line.split()  # shlex is slow, and fleets are large
    else:
        try:
            words = shlex.split(line)
        except ValueError:
            raise ValueError("has an unclosed quote or ends in a backslash; close it") from None
        bare = unquoted(line).split()
    if operators := OPERATORS.intersection(bare):
        raise ValueError(f"{min(operators)} needs a shell, and none is used; {through_shell(key, line)}")
    if words and begins_with_assignment(words[0]):
        raise ValueError(f"begins with NAME=value, which needs a shell; {through_shell(key, line)}")
    return words


def _name(text: str) -> str:
    name = text.strip()
    if not 0 < len(name) <= 255 or not name.isprintable():
        raise ValueError("must be one line of 1 to 255 printable characters")
    return name


def _command(value: object, info: ValidationInfo) -> tuple[str, ...]:
    words = _split(value, info.field_name or "command") if isinstance(value, str) else value
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
        raise ValueError('must be a text or a list of texts, like ["python", "worker.py"]')
    if not words or not words[0].strip():
        raise ValueError("names no program; give it one or remove the line")
    return tuple(words)


def as_text(value: object) -> object:
    """A number or a boolean as it was written."""
    if isinstance(value, WrittenFloat):
        return value.text
    return str(value).lower() if isinstance(value, int | float) else value


def _names(texts: object) -> tuple[str, ...]:
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise ValueError('must be a list of texts, like ["one", "two"]')
    return tuple(dict.fromkeys(map(_name, texts)))


_NO_NUL = must(lambda texts: "\0" not in "".join(texts), "holds a NUL character; remove it")
TextOrEmpty = Annotated[str, _NO_NUL]
Text = Annotated[TextOrEmpty, must(str.strip, "is empty; give it a value or remove the line")]
Name = Annotated[Text, AfterValidator(_name)]
Names = Annotated[tuple[str, ...], PlainValidator(_names)]
Command = Annotated[tuple[str, ...], PlainValidator(_command), _NO_NUL]
DurationOrZero = Annotated[timedelta, PlainValidator(_duration)]
Duration = Annotated[DurationOrZero, must(bool, "must be longer than 0s")]
Size = Annotated[int, PlainValidator(_size)]
