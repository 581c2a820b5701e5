"""The `---` header of tasks, locks and threads.

Fleets write one unquoted `key: value` a line, which is rarely valid YAML; people write real YAML, and
edit one into the other. So each entry is read by itself, and only those that need YAML get it.
"""

import re
import textwrap
from dataclasses import dataclass
from functools import lru_cache

from store.workspace.fields import UnreadableFile

LONGEST_HEADER = 65_536
_LONGEST_YAML = 8192
_DEEPEST_YAML = 50
# An atomic group, since Python 3.11.2 keeps the half of a possessive repeat that failed.
_OPENING = re.compile(r"(?>(?:\s|#[^\n]*+\n)*)---+[ \t]*+(?:#[^\n]*+)?(?:\n|\Z)")
_CLOSING = re.compile(r"^(?:---++|\.\.\.)[ \t]*+(?:\n|\Z)", re.MULTILINE)
_KEY = re.compile(r"""["']?(\w[\w -]{0,60}+)["']?[ \t]*+[:：](.*)""")
_BLOCK_SCALAR = re.compile(r"[>|][-+\d]{0,2}(?:\s++#.*)?")
_SIMPLY_QUOTED = re.compile(r"""(?:"[^"\\]*+"|'[^']*+')""")
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_NULLS = frozenset(("", "~", "null", "Null", "NULL", "None"))


@dataclass(frozen=True, slots=True)
class Header:
    entries: dict[str, list[str]]
    """By normalised key: what follows the colon, then any continuation lines."""
    body: str
    start: int
    end: int
    """Where the lines between the two `---` lie in the file's text."""

    @classmethod
    def of(cls, values: dict[str, str]) -> "Header":
        """Values from elsewhere in a file, to be read as those of a header are."""
        return cls({_normalised(key): [value] for key, value in values.items()}, "", 0, 0)

    def value(self, key: str) -> str | None:
        """A short value such as an id or a time, after which `#` begins a comment."""
        return self._scalar(key, " #")

    def prose(self, key: str) -> str | None:
        """A title. Fleets do not quote `Fix # of retries`, so a comment needs two spaces before it."""
        return self._scalar(key, "  # ")

    def items(self, key: str) -> tuple[str, ...]:
        lines = self.entries.get(_normalised(key), [])
        lines = [line.expandtabs(2).partition(" #")[0].strip() for line in lines]
        joined = ",".join(line.removeprefix("- ") for line in lines)
        items = (item.strip(" []\"'") for item in re.split("[,，、;]", joined))
        return tuple(dict.fromkeys(item for item in items if item not in _NULLS))

    def _scalar(self, key: str, comment: str) -> str | None:
        if not (lines := self.entries.get(_normalised(key))):
            return None
        first = lines[0].strip() or "".join(lines[1:2]).strip()
        if first.startswith(('"', "'", "!!")) or _BLOCK_SCALAR.fullmatch(first):
            if len(lines) == 1 and _SIMPLY_QUOTED.fullmatch(first):
                return first[1:-1].strip() or None
            if isinstance(value := _from_yaml("\n".join(lines).strip()), str):
                return value.strip() or None
        kept = (line.replace("\t#", "  #").partition(comment)[0].strip() for line in lines)
        plain = " ".join(line for line in kept if line)
        return None if plain in _NULLS else plain


def has_header(text: str) -> bool:
    return _OPENING.match(text) is not None


def parse_header(text: str) -> Header:
    opening = _OPENING.match(text)
    closing = _CLOSING.search(text, opening.end()) if opening else None
    if not opening or (not closing and text.lstrip().startswith("#")):  # a title above a rule
        raise UnreadableFile("no header: begin the file with '---', then 'key: value' lines, then '---'")
    start = opening.end()
    if not closing:
        raise UnreadableFile("the header is not closed: unless it is still being written, end it with '---'")
    if closing.start() - start > LONGEST_HEADER:
        raise UnreadableFile(f"the header is over {LONGEST_HEADER:,} characters: move text into the body")
    block = _COLOUR.sub("", text[start : closing.start()])  # pasted from a terminal, it would hide a key
    if block.startswith("<<<<<<< ") or "\n<<<<<<< " in block:
        raise UnreadableFile("the header holds a git conflict: resolve it")
    entries = _flow_entries(block) if block.lstrip().startswith("{") else _line_entries(block)
    if not entries:
        raise UnreadableFile("the header is empty: put 'key: value' lines between the two '---'")
    return Header(entries, text[closing.end() :].lstrip("\n"), start, closing.start())


def with_entries(text: str, changes: dict[str, str | None]) -> str:
    """The file with these header entries set, or dropped where None. Every other line stays as it is."""
    header = parse_header(text)
    if text[header.start : header.end].lstrip().startswith("{"):
        raise UnreadableFile("its header is one {...} mapping: write one 'key: value' on each line")
    changed = {_normalised(key) for key in changes}
    unwritten = {_normalised(key): f"{key}: {value}\n" for key, value in changes.items() if value is not None}
    kept = []
    dropping = False
    for line in textwrap.dedent(text[header.start : header.end]).split("\n")[:-1]:
        if match := _KEY.match(line):
            dropping = _normalised(match[1]) in changed
            kept.append(unwritten.pop(_normalised(match[1]), ""))
        if not dropping or line.startswith("#"):
            kept.append(f"{line}\n")
    kept += unwritten.values()
    return text[: header.start] + "".join(kept) + text[header.end :]


@lru_cache(maxsize=256)
def _normalised(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "").replace(" ", "")


def _line_entries(block: str) -> dict[str, list[str]]:
    entries: dict[str, list[str]] = {}
    current: list[str] = []
    for line in (textwrap.dedent(block) if block[:1].isspace() else block).split("\n"):
        if match := _KEY.match(line):
            current = entries[_normalised(match[1])] = [match[2]]
        elif current and line.startswith((" ", "\t", "- ", "]")) and (content := line.strip()):
            is_quoted = current[0].lstrip().startswith((">", "|", '"', "'"))
            if is_quoted or not content.startswith("#"):
                current.append(line)
    return entries


def _flow_entries(block: str) -> dict[str, list[str]]:
    """A header written as one `{...}` mapping, as some YAML and all JSON writers do."""
    mapping = _from_yaml(block)
    entries: dict[str, list[str]] = {}
    for key, value in mapping.items() if isinstance(mapping, dict) else ():
        if isinstance(value, list):
            entries[_normalised(key)] = [item for item in value if isinstance(item, str)]
        elif isinstance(value, str) and value not in _NULLS:
            entries[_normalised(key)] = ["'" + value.replace("'", "''") + "'"]
    return entries


def _from_yaml(source: str) -> object:
    """The parsed YAML, or None if it is not YAML. Scalars stay strings, and no tag builds an object."""
    if len(source) > _LONGEST_YAML or source.count("[") + source.count("{") > _DEEPEST_YAML:
        return None
    import yaml  # slow to import, and plain headers never need it

    try:
        return yaml.load(source, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        return None
