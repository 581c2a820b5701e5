"""Limits on a TOML text's shape. The parser's cost grows with the square of a key's parts."""

import re

MOST_PARTS = 16
MOST_TABLES = 250_000
# Atomic groups, since Python 3.11.2 keeps the half of a possessive repeat that failed.
_TEXT_OR_COMMENT = re.compile(
    r'"""(?>(?:\\.|[^"\\]|"(?!""))*)"{0,5}'
    r"|'''(?>(?:[^']|'(?!''))*)'{0,5}"
    r'|"(?:\\.|[^"\\\n])*+"?'
    r"|'[^'\n]*+'?"
    r"|#[^\n]*+",
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"(?:\.[^.=,\n]*+){{{MOST_PARTS}}}")


def shape_fault(text: str) -> str | None:
    """Why this text is not even parsed, with the next step."""
    structure = _TEXT_OR_COMMENT.sub(lambda match: "\n" * match[0].count("\n"), text)
    if long_key := _LONG_KEY.search(structure):
        line = structure.count("\n", 0, long_key.start()) + 1
        return f"line {line} has a key of more than {MOST_PARTS} dotted parts; shorten it, or quote it"
    if sum(map(structure.count, ".[{")) > MOST_TABLES:
        return f"has more than {MOST_TABLES:,} tables, lists and dotted keys; use `replicas`, or remove some"
    return None
