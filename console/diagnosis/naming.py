"""Names a line: by a pattern, else by its wording, else by the kind of exception that it is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from console.diagnosis.builtin import builtin_rules
from console.diagnosis.claims import claimed_rule
from console.diagnosis.errors import OwnLine, Telling
from console.diagnosis.lines import Line, LineKind, shortened
from console.diagnosis.rules import Rule, Strength, compiled
from store.records.vocabulary import Category

NEARBY_LINES = 20
SHORTEST_WRAPPED_LINE = 20

_WRAPPER = re.compile(r"\b(?:Error|ERROR|error):|^Failed to ")
_QUOTATION = re.compile(r"`[^`]{1,300}`")
_PANIC_HEADING = re.compile(r"\bpanicked at \S{1,300}:$")
_FIELD = re.compile(r"['\"]?(?:code|errno|type|status)['\"]?: ")


@dataclass(frozen=True, slots=True)
class Name:
    rule: Rule
    match: re.Match[str] | None
    """None if the line was placed by its wording."""
    strength: Strength
    is_operators: bool = False


def name_by_own_rules(line: Line, rules: Sequence[Rule]) -> Name | None:
    for rule in rules:
        pattern = compiled(rule.pattern)
        if match := pattern.search(line.text) or pattern.search(shortened(line.whole)):
            return Name(rule, match, rule.strength, is_operators=True)
    return None


def name_by_pattern(lines: Sequence[Line], index: int) -> Name | None:
    line = lines[index]
    below = _possible_wrap(lines, index)
    unwrapped = (f"{line.text} {below}", line.text + below) if below else ()
    lowered = "\n".join(unwrapped or [line.text]).lower()
    for rule in [rule for rule in builtin_rules() if rule.hint in lowered]:
        pattern = compiled(rule.pattern)
        match = pattern.search(line.text)
        if not match and not pattern.groupindex and not pattern.search(below):
            match = next(filter(None, map(pattern.search, unwrapped)), None)
        if match and not _in_backticks(match) and _is_near(rule, lines, index):
            # An error's dumped fields repeat its headline, which says more.
            strength = min(rule.strength, Strength.BROAD) if _FIELD.match(line.text) else rule.strength
            return Name(rule, match, strength)
    return None


def name_of(lines: Sequence[Line], statement: OwnLine, reports_a_failure: bool) -> Name | None:
    """Wording counts only in a line that reports a failure: any prose has such words."""
    name = name_by_pattern(lines, statement.index)
    if name and name.strength > Strength.WORDING:
        return name
    message = statement.message
    if not _WRAPPER.search(statement.line.text.partition("`")[0]):
        message = _QUOTATION.sub(_only_names, message)
    if reports_a_failure and (rule := claimed_rule(message)):
        return Name(rule, None, rule.strength)
    if statement.index and _PANIC_HEADING.search(lines[statement.index - 1].text):
        return name_by_pattern(lines, statement.index - 1)
    is_bare_exception = name and name.rule.category is Category.CODE and "{error}" in name.rule.cause
    if is_bare_exception and (statement.detail < Telling.REASON or _is_raised_by_a_library(lines, statement)):
        return None
    return name


def _is_raised_by_a_library(lines: Sequence[Line], statement: OwnLine) -> bool:
    """A library that raises an error on purpose may be complaining of anything."""
    index = statement.index
    above = "\n".join(line.text for line in lines[max(0, index - 2) : index])
    below = lines[index + 1].text if index + 1 < len(lines) else ""
    return ("-packages" in above and "\nraise " in above) or "node_modules" in below


def _only_names(quotation: re.Match[str]) -> str:
    return "" if ": " in quotation[0] else quotation[0]


def _possible_wrap(lines: Sequence[Line], index: int) -> str:
    """The start of the next line, onto which a terminal may have wrapped this one, even within a word."""
    if index + 1 == len(lines) or len(lines[index].text) < SHORTEST_WRAPPED_LINE:
        return ""
    below = lines[index + 1]
    return below.text[:200] if below.kind is LineKind.SAID else ""


def _in_backticks(match: re.Match[str]) -> bool:
    """Whether prose merely quotes the match. An error that wraps another in backticks does not count."""
    text = match.string
    is_inside = text.count("`", 0, match.start()) % 2 == 1 and "`" in text[match.end() - 1 :]
    return is_inside and not _WRAPPER.search(text, 0, text.find("`"))


def _is_near(rule: Rule, lines: Sequence[Line], index: int) -> bool:
    if rule.near is None:
        return True
    nearby = lines[max(0, index - NEARBY_LINES) : index + NEARBY_LINES]
    return any(compiled(rule.near).search(line.text) for line in nearby)
