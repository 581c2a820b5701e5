"""Quoting untrusted text in Markdown, and the mark that ties a file of ours to its incident."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from store.text import clean, one_line
from store.workspace.fields import parse_time

# An underscore inside a word is no markup, and names such as API_KEY should stay searchable.
_MARKUP = re.compile(r"[\\`*\[\]<>|~]|&(?=#?\w{1,32};)|(?<![^\W_])_|_(?![^\W_])|^[#+=-]")
_NUMBERED = re.compile(r"^(\d{1,9})([.)])(?= |$)")
_MARK = re.compile(r"\*\*Incident\*\*: (INC-[\w-]{1,60}) \(opened ([^()]{1,40})\)")
_LONGEST_PREAMBLE = 40
_LONGEST_INLINE = 1000


def fenced(text: str) -> str:
    """Cleaned text in a code block that nothing in it can close."""
    text = clean(text)
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}\n{text}\n{fence}"


def inline(text: str) -> str:
    """Cleaned text on one line, escaped so that it renders as itself."""
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", one_line(text, _LONGEST_INLINE)))


def code(text: str) -> str:
    """Cleaned text as a code span, so that a command can be copied from the file as it is."""
    text = clean(text).replace("\n", " ")
    ticks = "`" * (_longest_backticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def without_code_blocks(text: str) -> str:
    kept = []
    fence = ""
    for line in text.split("\n"):
        if fence:
            fence = "" if line.startswith(fence) else fence
        elif opening := re.match("`{3,}", line):
            fence = opening[0]
        else:
            kept.append(line)
    return "\n".join(kept)


def preamble(body: str) -> list[str]:
    """The lines above the first section or code block, where no quoted log can pose as a field."""
    lines: list[str] = []
    for line in body.split("\n", _LONGEST_PREAMBLE)[:_LONGEST_PREAMBLE]:
        if line.startswith("```") or (line.startswith("##") and any(lines)):
            break
        lines.append(line.strip())
    return lines


@dataclass(frozen=True, slots=True)
class Mark:
    """Names a file's incident. It includes the time of opening, since ids restart with a new database."""

    incident_id: str
    opened_at: datetime

    def line(self) -> str:
        return f"**Incident**: {self.incident_id} (opened {self.opened_at.astimezone(UTC).isoformat()})"


def find_mark(body: str) -> Mark | None:
    if "**Incident**" in body:
        for line in preamble(body):
            if (match := _MARK.fullmatch(line)) and (opened_at := parse_time(match[2])):
                return Mark(match[1], opened_at)
    return None
