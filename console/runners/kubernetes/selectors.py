"""Label selectors, as `kubectl -l` takes them. They are matched here, so that all share one watch. Pure."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

_WORD = r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
_KEY = rf"(?:[a-z0-9.-]{{1,253}}/)?{_WORD}"
_EXISTS = re.compile(rf"(!?) *({_KEY})")
_EQUALS = re.compile(rf"({_KEY}) *(!=|==?) *((?:{_WORD})?)")
_AMONG = re.compile(rf"({_KEY}) +(in|notin) *\( *({_WORD}(?: *, *{_WORD})*) *\)")
_COMMA_BETWEEN_TERMS = re.compile(r",(?![^()]*\))")


@dataclass(frozen=True, slots=True)
class Requirement:
    key: str
    values: frozenset[str] | None
    """None for any value."""
    is_negated: bool

    def holds(self, labels: Mapping[str, str]) -> bool:
        is_found = self.key in labels and (self.values is None or labels[self.key] in self.values)
        return is_found != self.is_negated


def parse_selector(text: str) -> tuple[Requirement, ...]:
    """Raises ValueError, with the term that is wrong."""
    return tuple(_requirement(term.strip()) for term in _COMMA_BETWEEN_TERMS.split(text))


def matches(selector: tuple[Requirement, ...], labels: Mapping[str, str]) -> bool:
    return all(requirement.holds(labels) for requirement in selector)


def _requirement(term: str) -> Requirement:
    if found := _EXISTS.fullmatch(term):
        return Requirement(found[2], None, bool(found[1]))
    if found := _EQUALS.fullmatch(term):
        return Requirement(found[1], frozenset({found[3]}), found[2] == "!=")
    if found := _AMONG.fullmatch(term):
        return Requirement(found[1], frozenset(map(str.strip, found[3].split(","))), found[2] == "notin")
    raise ValueError(
        f"{term!r} is no label requirement; write them as `kubectl -l` takes them, "
        'like "app=agent,tier in (a,b)"'
    )
