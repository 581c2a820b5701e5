"""The rules that ship with the package, read from `catalogue/` on first use."""

import re
import tomllib
from functools import cache
from pathlib import Path

from console.diagnosis.rules import Rule, Strength
from store.records.vocabulary import Category

_PIECE = r"(?:\\.|\[(?:\\.|[^\]\\])+\]|.)(?:[?*+]|\{[\d,]+\})?\??"


@cache
def builtin_rules() -> tuple[Rule, ...]:
    """One rule for each pattern, the most telling first."""
    return tuple(
        Rule(
            pattern=pattern,
            category=Category(table["category"]),
            cause=table["cause"],
            fixes=tuple(table["fixes"]),
            provider_limit=table.get("provider_limit", False),
            hint=required_text(pattern),
            near=table.get("near"),
            strength=Strength[table.get("strength", "specific").upper()],
            waits_at_a_provider=table.get("waits_at_a_provider", False),
        )
        for path in sorted(Path(__file__).with_name("catalogue").glob("*.toml"))
        for table in tomllib.loads(path.read_text(encoding="utf-8"))["rule"]
        for pattern in table["patterns"].splitlines()
    )


def required_text(pattern: str) -> str:
    """The longest plain text outside all groups, which every match must therefore contain; may be empty."""
    runs = [""]
    depth = 0
    for piece in re.findall(_PIECE, pattern):
        depth += {"(": 1, ")": -1}.get(piece[0], 0)
        if depth == 0 and piece == "|":
            return ""
        plain = len(piece) == 1 and piece not in "().^$"
        escaped = len(piece) == 2 and piece[0] == "\\" and not piece[1].isalnum()
        if depth == 0 and (plain or escaped):
            runs[-1] += piece[-1]
        else:
            runs.append("")
    return max(runs, key=len).lower()
