"""What an agent's runs began with. These stay in a file on its host, and hold no variable's value."""

from dataclasses import dataclass, field
from datetime import timedelta


@dataclass(frozen=True, slots=True)
class Checkout:
    commit: str | None
    """None before the first commit."""
    dirty: dict[str, str] | None
    """A digest of each uncommitted file, by its path from the agent's folder. None if git could not tell."""


@dataclass(frozen=True, slots=True)
class RunSnapshot:
    """Each mapping goes from a name to a salted digest, but for `versions`. None is unknown."""

    entry: dict[str, str]
    variables: dict[str, str] | None = None
    versions: dict[str, str] | None = None
    programs: dict[str, str] = field(default_factory=dict)
    checkout: Checkout | None = None
    gaps: tuple[str, ...] = ()
    """What could not be looked at, and why."""


@dataclass(frozen=True, slots=True)
class PastRun:
    id: str
    snapshot: RunSnapshot
    length: timedelta = timedelta(0)


@dataclass(frozen=True, slots=True)
class RunRecord:
    salt: str
    current: PastRun | None = None
    good: PastRun | None = None
    doubtful: PastRun | None = None
    """The last run, if it stayed up and then crashed. The next one shows what that was worth."""
