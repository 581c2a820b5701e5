"""What is kept of an agent's recent tool calls, and what they add up to."""

from dataclasses import dataclass
from datetime import datetime

from store.records.vocabulary import Reason


@dataclass(frozen=True, slots=True)
class Call:
    key: str
    """A short digest of the tool, its input and its result."""
    failed: bool = False
    polling: bool = False
    result: str = ""
    """A short digest of the result alone. Empty if the result was blank."""
    repeats: int = 0
    """How many of the two signs of repetition it showed: a known call, and a known result."""
    summary: str = ""
    """The call for people. Like `outcome`, it is kept only while a review might show it."""
    outcome: str = ""


@dataclass(frozen=True, slots=True)
class Rut:
    """A loop or a stall, with its evidence."""

    reason: Reason
    since: datetime
    summary: str
    repeated: tuple[Call, ...] = ()
    times: int = 0
    """How often the results of those calls came."""


@dataclass(frozen=True, slots=True)
class Headway:
    """Whether an agent's calls get it anywhere."""

    at: datetime
    """The time of its last call."""
    failure_rate: float = 0.0
    repeat_rate: float = 0.0
    """Each rate is a moving average from 0 to 1."""
    stall: Rut | None = None
    alarm: Rut | None = None
    """What makes it stuck. It outlasts the next calls, which may be read before the monitor has acted."""
    calls_since_alarm: int = 0
