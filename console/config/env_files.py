"""The files that `env_file` names. No message quotes anything from them but a variable's name."""

from __future__ import annotations

import io
import os
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from store.errors import FixableError
from store.files.accounts import other_account
from store.files.safe_files import read_text
from store.secret_choice import is_ordinary

if TYPE_CHECKING:
    from dotenv.parser import Binding

    from console.config.model import AgentConfig, Config

FILE_LIMIT = 256 * 1024
VALUE_LIMIT = 128_000
"""In characters. Linux passes a program no variable of 128 KiB."""
_NAME = re.compile(r"[A-Za-z_][\w.:-]{0,254}")
_LONGEST_WORD = 12
_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASS|PW|AUTH|CREDENTIAL")
_SETTING = re.compile(
    r"(?:^|_)(?:ENV|LEVEL|MODE|MODEL|HOST|PORT|PATH|DIR|HOME|LANG|TZ|REGION|ROLE|NAME|BRANCH|VERSION|TASK_ID)$"
)


class EnvFileError(FixableError):
    """An env file cannot be read, or has a bad line."""


class EnvFileClosedError(EnvFileError):
    """This user may not read it. The monitor's user perhaps may."""


@dataclass(frozen=True, slots=True)
class Assignment:
    name: str
    value: str = field(repr=False)
    path: Path
    line: int
    is_literal: bool
    """Its value stands in single quotes."""

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.line}"

    @property
    def is_secret(self) -> bool:
        """Every value is, except a setting such as NODE_ENV, or a word whose masking would garble prose."""
        name = self.name.upper()
        is_word = self.value.isalpha() and len(self.value) <= _LONGEST_WORD and not _SECRET.search(name)
        return not (is_word or is_ordinary(self.value) or (_SETTING.search(name) and "@" not in self.value))


def read_env_files(entry: AgentConfig, inherited: Mapping[str, str]) -> list[Assignment]:
    """All that the agent's files assign, in order. `${NAME}` reads earlier lines, then `inherited`."""
    assignments = []
    values: dict[str, str] = {}
    for path in entry.env_file:
        for assignment in _assignments(path, _read(path, entry), ChainMap(values, dict(inherited))):
            values[assignment.name] = assignment.value
            assignments.append(assignment)
    return assignments


def unused_env_file(entry: AgentConfig, root: Path) -> str | None:
    """Advice, if a `.env` lies beside an agent that names no file."""
    if entry.env_file or not entry.command:
        return None
    path = next(filter(os.path.isfile, (entry.cwd / ".env", root / ".env")), None)
    if path is None:
        return None
    name = path.relative_to(root) if path.is_relative_to(root) else path
    return f'{path} is not loaded; unless the program reads it itself, give the agent env_file = "{name}"'


def check_env_files(config: Config, host: str) -> None:
    """Raises EnvFileError for the first bad file of this host's agents."""
    local = (entry for entry in config.agents.values() if entry.host in (None, host))
    for entry in {(entry.env_file, entry.user): entry for entry in local}.values():
        read_env_files(entry, {})


def _read(path: Path, entry: AgentConfig) -> str:
    try:
        _refuse_agents_links(path, entry.user)
        return read_text(path, FILE_LIMIT)
    except FileNotFoundError:
        fix = "create it, or correct `env_file` and reload the monitor"
        if os.path.isfile(beside := entry.cwd / path.name):
            fix = f'a relative path starts at the workspace, not at `cwd`: write env_file = "{beside}"'
        raise EnvFileError(f"the env_file {path} is missing", fix) from None
    except PermissionError:
        raise EnvFileClosedError(f"{path} cannot be read", "let the monitor's user read it") from None
    except OSError as error:
        fix = "mend it, or correct `env_file` and reload the monitor"
        raise EnvFileError(f"{path} cannot be read ({error.strerror})", fix) from None


def _refuse_agents_links(path: Path, user: str | None) -> None:
    """The monitor reads with its own rights, so an agent's link could fetch it another's secrets."""
    if account := other_account(user):
        for part in (path, *path.parents):
            if part.is_symlink() and part.lstat().st_uid == account.pw_uid:
                fix = "set `env_file` to the file that it leads to, and reload the monitor"
                raise EnvFileError(f"{part} is a symbolic link that {user} owns", fix)


def _assignments(path: Path, text: str, known: Mapping[str, str]) -> Iterator[Assignment]:
    from dotenv.parser import parse_stream  # `dotenv_values` skips a bad line, and tells only a logger

    for binding in parse_stream(io.StringIO(text)):
        source = binding.original.string
        written = source.lstrip()
        line = binding.original.line + source.removesuffix(written).count("\n")
        if _is_bad(binding, written):
            fix = "write it as NAME=value with every quote closed, or put # before it"
            raise EnvFileError(f"{path}, line {line} is not of the form NAME=value", fix)
        if binding.key is None or binding.value is None:
            continue
        is_literal = written.partition("=")[2].lstrip().startswith("'")
        value = binding.value if is_literal else _interpolated(binding.value, known)
        if len(value) > VALUE_LIMIT:
            cause = f"{path}, line {line} has a value of over {VALUE_LIMIT:,} characters"
            raise EnvFileError(cause, "put the value in a file of its own, and give the agent its path")
        yield Assignment(binding.key, value, path, line, is_literal)


def _is_bad(binding: Binding, written: str) -> bool:
    if binding.error or "\0" in written:
        return True
    if binding.key is None:
        return False  # a comment
    if binding.value is None:
        return not written.startswith("export ")  # which exports what an earlier line set
    return not _NAME.fullmatch(binding.key)


def _interpolated(value: str, known: Mapping[str, str]) -> str:
    """It stops once it is past the limit: each line can double the one before."""
    from dotenv.variables import parse_variables

    result = ""
    for atom in parse_variables(value):
        result += atom.resolve(known)
        if len(result) > VALUE_LIMIT:
            break
    return result
