"""A line that may be the cause, and which of two such lines is the better one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from console.diagnosis.errors import OwnLine, Telling
from console.diagnosis.headers import LogLevel
from console.diagnosis.lines import Line, LineKind
from console.diagnosis.naming import Name
from console.diagnosis.rules import Strength
from store.records.vocabulary import Category

CHAINED = ("During handling of the above", "The above exception was")

_ROOT = re.compile(r"Caused by\b|\[cause\]|\d: |.{0,300}:in [`']")
_LOOKUP = re.compile(r"(?:Key|Index|Attribute)Error|Stop(?:Async)?Iteration|[\w.]{0,40}(?:Empty|WouldBlock)")
_ABOUT_A_REQUEST = re.compile(r"(?i)model|llm|api|request|provider|retr|attempt|respon|generat|stream")


@dataclass(frozen=True, slots=True)
class Suspect:
    statement: OwnLine
    name: Name | None
    distance: float
    """About how many lines the program printed afterwards."""

    @property
    def strength(self) -> Strength:
        return self.name.strength if self.name else Strength.LAST_RESORT

    @property
    def category(self) -> Category:
        return self.name.rule.category if self.name else Category.UNKNOWN

    @property
    def is_named(self) -> bool:
        return self.strength > Strength.LAST_RESORT

    @property
    def is_limit(self) -> bool:
        return self.name is not None and self.name.rule.provider_limit

    @property
    def detail(self) -> Telling:
        if self.name and self.category is Category.UNKNOWN:
            return Telling.SUMMARY
        is_known = self.is_named and self.name is not None and self.name.match is not None
        return Telling.REASON if is_known else self.statement.detail


def explains(lines: Sequence[Line], earlier: Suspect, later: Suspect) -> bool:
    """Whether the earlier line of a failure is the better cause."""
    above, below = earlier.statement, later.statement
    between = lines[above.index + 1 : below.index]
    is_stronger = earlier.strength > later.strength
    if later.detail is Telling.SUMMARY:
        return earlier.detail > Telling.SUMMARY or is_stronger
    if earlier.detail is Telling.SUMMARY:
        return False
    if above.is_heading and not between:
        return is_stronger
    if later.detail is Telling.DEED and _gives_the_reason(earlier, later, between):
        return True
    if above.heads_a_trace and any(line.text.startswith(CHAINED) for line in between):
        return _is_better_root(earlier, later)
    if not below.is_marked and not later.is_named:
        return above.is_marked or earlier.is_named  # the later line goes on with its message
    if earlier.category is Category.CODE and later.category is not Category.CODE:
        return False  # a survived bug explains no other kind of error
    if later.is_named:
        return is_stronger or _is_headline(earlier, later)
    return earlier.is_named and _may_restate(below, earlier, between)


def _gives_the_reason(earlier: Suspect, deed: Suspect, between: Sequence[Line]) -> bool:
    if earlier.detail is not Telling.REASON or (deed.is_named and not earlier.is_named):
        return False
    if earlier.is_limit and _went_on(between):
        return bool(_ABOUT_A_REQUEST.search(deed.statement.message))
    return earlier.statement.is_marked or earlier.is_named or not between


def _went_on(between: Sequence[Line]) -> bool:
    return any(line.kind is LineKind.SAID and not line.indented for line in between)


def _is_better_root(root: Suspect, wrapper: Suspect) -> bool:
    """A chain's root wins a tie, unless it is a failed lookup that the wrapper puts in words."""
    if _LOOKUP.match(root.statement.message) and root.category in (Category.CODE, Category.UNKNOWN):
        return False
    return root.strength > wrapper.strength or (not wrapper.is_named and root.detail is Telling.REASON)


def _is_headline(earlier: Suspect, later: Suspect) -> bool:
    """Whether the later line only says again, as part of the same message, what the earlier one says."""
    agrees = earlier.category is later.category and earlier.is_limit is later.is_limit
    is_one_message = earlier.statement.is_marked and not later.statement.is_marked
    return agrees and is_one_message and earlier.strength is later.strength


def _may_restate(error: OwnLine, named: Suspect, between: Sequence[Line]) -> bool:
    """Whether an error that nothing names may only restate a named one just above it."""
    if _ROOT.match(error.line.text):
        return True  # the named error wraps it
    if (error.is_fatal and named.statement.level is not LogLevel.FATAL) or _went_on(between):
        return False
    return not named.is_limit or bool(_ABOUT_A_REQUEST.search(error.message))
