"""Why an agent died."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from store.records.vocabulary import Category

LONGEST_CAUSE, LONGEST_FIX, MOST_FIXES = 300, 1000, 10
"""Of what an operator or a model may say."""


class Source(StrEnum):
    """Where a diagnosis came from, which tells how far to trust it."""

    RULE = "rule"
    """A pattern knew the line, or the console saw the fault itself."""
    WORDING = "wording"
    LAST_ERROR = "last_error"
    """The line that ended the run, which nothing could name."""
    EXIT = "exit"
    OPERATOR = "operator"
    MODEL = "model"


@dataclass(frozen=True, slots=True)
class Diagnosis:
    category: Category
    cause: str
    evidence: str | None = None
    fixes: tuple[str, ...] = ()
    provider_limit: bool = False
    """A rate limit, overload or usage window: waiting cures it, so it is not the agent's fault."""
    source: Source = Source.RULE
    changes: tuple[str, ...] = ()
    """What differs from the agent's last good run."""
    override: "Override | None" = None

    @property
    def as_found(self) -> "Diagnosis":
        """What the log alone gave. Rules decide and group by this, whatever was said of it since."""
        return replace(self.override.found, changes=self.changes) if self.override else self


@dataclass(frozen=True, slots=True)
class Override:
    """Who replaced a diagnosis and when, and what it was."""

    actor: str | None
    """None for a model."""
    at: datetime
    found: Diagnosis


@dataclass(frozen=True, slots=True)
class Exit:
    """How a run ended. With neither code nor signal, its status was lost."""

    code: int | None = None
    signal: int | None = None
    out_of_memory: bool = False
