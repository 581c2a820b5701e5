"""Puts a finding in words: its cause, its evidence, and fixes that name the thing."""

import re
from collections.abc import Sequence

from console.diagnosis.errors import OwnLine
from console.diagnosis.findings import Suspect
from console.diagnosis.limits import weigh_limit
from console.diagnosis.lines import Line, LineKind
from console.diagnosis.rules import PLACEHOLDER
from console.diagnosis.things import fix_for_any_thing, spell_thing
from store.records.diagnosis import Diagnosis, Source
from store.records.vocabulary import Category
from store.text import one_line

EVIDENCE_CHARACTERS = 1_000
CAUSE_CHARACTERS = 160

_SHORT_LINE = 100
_DEFAULT_FIXES = ("fix what the log line shows",)
_UNNAMED_FIXES = ("read the log around that line, then run the agent's command by hand",)
_LINES_AROUND = 4
_CHARACTERS_AROUND = 1_500


def describe(finding: Suspect, lines: Sequence[Line]) -> Diagnosis:
    statement, name = finding.statement, finding.name
    said = one_line(_words_of(statement), CAUSE_CHARACTERS)
    if name is None:
        fixes = (*fix_for_any_thing(statement.message[:EVIDENCE_CHARACTERS]), *_UNNAMED_FIXES)
        return Diagnosis(Category.UNKNOWN, said, _evidence(finding), fixes, source=Source.LAST_ERROR)
    texts = [statement.line.text[:_CHARACTERS_AROUND], *_surroundings(lines, statement.index)]
    rule = name.rule if name.is_operators else weigh_limit(name.rule, texts[0], "\n".join(texts))
    values = {"line": said} | (name.match.groupdict("") if name.match else {})

    def value_of(placeholder: re.Match[str]) -> str:
        key = placeholder[1]
        return values[key] if key in values else spell_thing(key, texts[:3])

    return Diagnosis(
        category=rule.category,
        cause=one_line(PLACEHOLDER.sub(value_of, rule.cause), max(CAUSE_CHARACTERS, len(rule.cause))),
        evidence=_evidence(finding),
        fixes=tuple(
            one_line(PLACEHOLDER.sub(value_of, fix), EVIDENCE_CHARACTERS)
            for fix in rule.fixes or _DEFAULT_FIXES
        ),
        provider_limit=rule.provider_limit,
        source=Source.RULE if name.match else Source.WORDING,
    )


def _words_of(statement: OwnLine) -> str:
    """A short line as it stands. A long or structured one gives up its logger's fields."""
    text = statement.line.text
    is_plain = len(text) <= _SHORT_LINE and "level=" not in text and not text.startswith("{")
    return text if is_plain or not statement.message else statement.message


def _surroundings(lines: Sequence[Line], index: int) -> list[str]:
    """What the program said next to that line, the nearest first. Frames name only its own files."""
    nearby = range(max(0, index - _LINES_AROUND), min(len(lines), index + _LINES_AROUND + 1))
    return [
        lines[other].text[:_CHARACTERS_AROUND]
        for other in sorted(nearby, key=lambda other: abs(other - index))[1:]
        if lines[other].kind is not LineKind.FRAME
    ]


def _evidence(finding: Suspect) -> str:
    whole = finding.statement.line.whole
    if len(whole) <= EVIDENCE_CHARACTERS:
        return whole
    match = finding.name and finding.name.match
    found_at = whole.find((match[0] if match else finding.statement.message)[:100])
    start = max(0, found_at - EVIDENCE_CHARACTERS // 4)
    end = start + EVIDENCE_CHARACTERS - 2
    return ("…" if start else "") + whole[start:end] + ("…" if end < len(whole) else "")
