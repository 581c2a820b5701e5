"""Changing agent-console.toml for an operator, and leaving the rest of it as they wrote it."""

import codecs
import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import tomlkit
from tomlkit import items
from tomlkit.container import Container
from tomlkit.exceptions import TOMLKitError

from console.config.load import SIZE_LIMIT, config_from, config_text
from console.config.model import Config
from console.config.template import create_config
from store.errors import UserError
from store.files import layout
from store.files.safe_files import replace_file

Value = str | int | Sequence[str] | Mapping[str, str]

_OPENING = "# agent-console's settings for this workspace. After a change: agent-console monitor reload\n"
_PLAIN_WORD = re.compile(r"[\w@%+=:,./-]+")


@dataclass(frozen=True)
class ConfigDraft:
    """The config's text, in memory. Each change gives a new draft, and only `save` touches the file."""

    root: Path
    text: str

    @classmethod
    def of_file(cls, root: Path) -> Self:
        """Raises UsageError if the file is broken."""
        path = root / layout.CONFIG
        draft = cls(root, config_text(path) if os.path.lexists(path) else _OPENING)
        draft.load()
        return replace(draft, text=draft.text.removesuffix("\n") + "\n") if draft.text else draft

    def load(self) -> Config:
        """Raises UsageError, as loading the file would."""
        return config_from(self.text, self.root)

    def tables(self) -> dict[str, dict[str, Any]]:
        """The `[agents.NAME]` tables, as written."""
        return dict(tomllib.loads(self.text).get("agents", {}))

    def with_table(self, name: str, values: Mapping[str, Value]) -> Self:
        """It goes last, since anywhere else it could part a comment from what that is about."""
        lines = [f"{_spell_key(key)} = {_spell(value)}" for key, value in values.items()]
        document = self._document()
        if isinstance(agents := document.get("agents"), items.InlineTable):
            agents[name] = tomlkit.value(f"{{ {', '.join(lines)} }}")
            text = document.as_string()
        else:
            gap = "\n" if self.text and not self.text.endswith("\n\n") else ""
            text = self.text + gap + "\n".join([f"[agents.{_spell_key(name)}]", *lines, ""])
        return self._checked(text, self.tables() | {name: tomllib.loads("\n".join(lines))})

    def with_key(self, name: str, key: str, value: str | int) -> Self:
        document, tables = self._document(), self.tables()
        item = tomlkit.item(tomlkit.value(_spell(value)))
        places = [place for body, index in _headed(document, name) for place in _pairs(body[index][1])]
        if key in tables[name] or not places:
            document["agents"][name][key] = item
        else:  # tomlkit would put it below the comments that introduce the next table
            body, index = places[-1]
            item.trivia.indent = body[index][1].trivia.indent
            body.insert(index + 1, (tomlkit.key(key), item))
        return self._checked(document.as_string(), tables | {name: tables[name] | {key: value}})

    def with_setting(self, key: str, value: Value) -> Self:
        """A new key outside any table. It goes first, where it parts no comment from its subject."""
        line = f"{_spell_key(key)} = {_spell(value)}\n"
        return self._checked(f"{line}\n{self.text}", self.tables(), **tomllib.loads(line))

    def without_table(self, name: str) -> Self:
        document, tables = self._document(), self.tables()
        places = list(_headed(document, name))
        for body, index in places:
            body[index] = (None, items.Whitespace(_closing_comments(body[index][1]).lstrip("\n")))
        if not places:
            del document["agents"][name]
        del tables[name]
        return self._checked(document.as_string(), tables)

    def save(self) -> None:
        """Replace the file at once, as UTF-8, with the line ends, mode and links that it had."""
        path = self.root / layout.CONFIG
        if not os.path.lexists(path):
            create_config(self.root, self.text)
            return
        require_writable(path)
        with open(path, "rb") as file:
            old = file.read(SIZE_LIMIT)
        text = self.text.replace("\n", "\r\n") if b"\r\n" in old.replace(b"\0", b"") else self.text
        replace_file(path, "\ufeff" + text if old.startswith(codecs.BOM_UTF8) else text)

    def _document(self) -> Any:
        try:
            return tomlkit.parse(self.text)
        except TOMLKitError:
            raise self._cannot_change() from None

    def _checked(self, text: str, tables: dict[str, dict[str, Any]], **settings: Any) -> Self:
        """A draft of this text, if it holds exactly these agents and settings, and all else of this one."""
        wanted = tomllib.loads(self.text) | settings | {"agents": tables}
        try:
            is_right = {"agents": {}} | tomllib.loads(text) == wanted
        except tomllib.TOMLDecodeError:
            is_right = False
        if not is_right:
            raise self._cannot_change()
        return replace(self, text=text)

    def _cannot_change(self) -> UserError:
        return UserError(
            f"{self.root / layout.CONFIG} is laid out in a way that cannot be changed safely. "
            "Edit it yourself, then run `agent-console monitor reload`."
        )


def require_writable(path: Path) -> None:
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise UserError(f"you may not write {path}. Ask for write access, or have its owner do this.")


def command_value(words: Sequence[str]) -> str | list[str]:
    """A command as the config holds it: one text where that needs no quoting, else a list."""
    is_plain = all(map(_PLAIN_WORD.fullmatch, words)) and "=" not in words[0]
    return " ".join(words) if is_plain else list(words)


def literal(text: str) -> str:
    """A value for `env` that expands to exactly this text."""
    return text.replace("${", "$${")


def _spell(value: Value) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_spell_key(key)} = {_spell(each)}' for key, each in value.items())} }}"
    # tomlkit writes escapes of TOML 1.1, which Python cannot read. JSON's are those of TOML 1.0.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _spell_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _spell(key)


_Place = tuple[list[tuple[items.Key | None, items.Item]], int]


def _headed(document: Container, name: str) -> Iterator[_Place]:
    """Where `[agents.NAME]` and its subtables stand. An agent may be written in several places."""
    for outer, agents in document.body:
        if outer and outer.key == "agents" and isinstance(agents, items.Table):
            for index, (key, table) in enumerate(agents.value.body):
                is_dotted = outer.is_dotted() or (key and key.is_dotted())
                if key and key.key == name and isinstance(table, items.Table) and not is_dotted:
                    yield agents.value.body, index


def _pairs(table: items.Item) -> Iterator[_Place]:
    """Where the table's own `key = value` lines stand."""
    assert isinstance(table, items.Table)
    for index, (key, item) in enumerate(table.value.body):
        if key and not isinstance(item, items.Table | items.AoT):
            yield table.value.body, index


def _closing_comments(table: items.Item) -> str:
    """The comments after a table's last key. TOML counts them as its own; people mean what follows."""
    assert isinstance(table, items.Table)
    text = ""
    for key, item in reversed(table.value.body):
        if isinstance(item, items.Table):
            return _closing_comments(item) + text
        if key:
            break
        text = item.as_string() + text
    return text
