"""What an agent can say of itself, by mailbox or in its log. Every text field is cleaned and masked.

A field that is None was left out, and keeps its last value.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from store.records.spend import SpendEntry, Tokens
from store.records.vocabulary import Activity, Phase, Verdict


@dataclass(frozen=True, slots=True)
class Conditions:
    max_risk: float | None = None
    min_coherence: float | None = None
    cooldown: timedelta | None = None
    probation: timedelta | None = None
    instruction: str | None = None


@dataclass(frozen=True, slots=True)
class Argument:
    """The content of a move in a review."""

    root_cause: str | None = None
    reasoning: str | None = None
    concerns: tuple[str, ...] = ()
    conditions: Conditions = Conditions()
    verdict: Verdict | None = None

    @property
    def gist(self) -> str:
        return self.root_cause or self.reasoning or "; ".join(self.concerns)


@dataclass(frozen=True, slots=True)
class Checkin:
    at: datetime
    coherence: float | None = None
    risk: float | None = None
    void_active: bool | None = None
    state: Activity | None = None
    tags: tuple[str, ...] | None = None
    reviewer: bool | None = None


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A finished tool call."""

    at: datetime
    tool: str
    input_digest: str
    result_digest: str
    failed: bool = False
    summary: str = ""
    polling: bool = False
    """It waits on purpose (a sleep, a build's status), so repeating it is no loop."""
    outcome: str = ""
    """The start of its result, for people."""
    blank: bool = False
    """Its result says nothing, so getting it again is no sign of a stall."""


@dataclass(frozen=True, slots=True)
class Progress:
    """Any other sign of life from a coding agent."""

    at: datetime
    state: Activity | None = None
    doing: str | None = None
    """The tool call under way, or the one that awaits permission. Empty when there is none."""
    permission: bool = False
    error: str | None = None
    """A failure of the agent's model provider or of the agent itself."""
    resets_at: datetime | None = None
    """When the provider's usage window opens again."""
    tokens: int = 0
    """Used by the message `message_id`; a later figure for the same message replaces an earlier one."""
    message_id: str | None = None
    cost: float | None = None
    """The total so far, in US dollars, of the agent's own session `session`."""
    session: str | None = None
    finished: bool = False
    model: str | None = None
    usage: Tokens | None = None
    """Of the message `message_id`."""
    program: str | None = None
    """Set if `message_id` and `session` are a coding program's, and so are in its transcript too."""
    entries: tuple[SpendEntry, ...] = ()
    """What else a program's stream says of its spend."""

    @property
    def is_hook_event(self) -> bool:
        """For a mailbox line. Our hook names the session at each event; a script, only with its spend."""
        tells_spend = self.tokens or self.usage or self.cost is not None
        return self.session is not None and not tells_spend


@dataclass(frozen=True, slots=True)
class Move:
    at: datetime
    review_id: str
    phase: Phase
    argument: Argument


Report = Checkin | ToolCall | Progress | Move
