"""Incidents and reviews: the two kinds of case that are opened on an agent."""

from dataclasses import dataclass
from datetime import datetime

from store.records.calls import Call, Rut
from store.records.diagnosis import Diagnosis
from store.records.reports import Argument
from store.records.vocabulary import IncidentStatus, Phase, Reason, Verdict

OPERATOR = "operator"
"""The reviewer's id when a person reviews."""
OUTAGE_PREFIX = "OUT-"


@dataclass(frozen=True, slots=True)
class Exchange:
    """An operator's question about an incident, and the analyst's answer."""

    at: datetime
    actor: str
    question: str
    answer: str


@dataclass(frozen=True, slots=True)
class Incident:
    id: str
    agent_id: str
    host: str
    reason: Reason
    opened_at: datetime
    diagnosis: Diagnosis
    crash_count: int = 0
    status: IncidentStatus = IncidentStatus.OPEN
    report: str | None = None
    task: str | None = None
    """The path of the blocked task that we wrote."""
    blocks: tuple[str, ...] = ()
    filed: bool = False
    """Its report and task have been ordered."""
    noticed_at: datetime | None = None
    acknowledged_by: str | None = None
    closed_at: datetime | None = None
    outcome: str | None = None
    recovered: bool = False
    wound_up: bool = False
    """Its closing has been announced and its task finished."""
    archived: bool = False
    outage: str | None = None
    """Shared by incidents of one cause that were open together. It has the number of the first."""
    exchanges: tuple[Exchange, ...] | None = None

    @property
    def is_open(self) -> bool:
        return self.status is not IncidentStatus.CLOSED

    @property
    def resume_command(self) -> str:
        overrule = " --force --reason TEXT" if self.reason is Reason.VERDICT else ""
        return f"agent-console resume {self.agent_id}{overrule}"

    @property
    def key(self) -> str:
        return self.id


@dataclass(frozen=True, slots=True)
class Scene:
    """What an agent was doing when its review opened. A resume clears these facts from the agent itself."""

    task: str | None = None
    command: str | None = None
    rut: Rut | None = None
    calls: tuple[Call, ...] = ()
    """The last few, the latest last."""
    doing: str | None = None
    """A call that had not finished."""
    last_words: str | None = None
    last_error: str | None = None
    figures: str | None = None
    """Those that it reported itself."""
    spent: str | None = None


@dataclass(frozen=True, slots=True)
class Review:
    id: str
    agent_id: str
    reason: Reason
    evidence: str
    opened_at: datetime
    limits_from: datetime
    turn_since: datetime
    stage: Phase = Phase.THESIS
    """The move that is due. An escalated review keeps it, and continues from there."""
    phase: Phase = Phase.THESIS
    reviewer_id: str | None = None
    advisory: bool = False
    """Another orchestrator runs the agent, so hold and verdict are advice."""
    rounds: int = 0
    bad_answers: int = 0
    passed_over: tuple[str, ...] = ()
    """Reviewers that were asked and gave no verdict."""
    escalation: str | None = None
    escalation_noticed: bool = False
    resolution: Argument | None = None
    closed_at: datetime | None = None
    outcome: str | None = None
    relapsed: bool = False
    """The agent was in trouble again within the hour."""
    wound_up: bool = False
    scene: Scene | None = None

    @property
    def is_open(self) -> bool:
        return self.phase not in (Phase.RESOLVED, Phase.CANCELLED)

    @property
    def verdict(self) -> Verdict | None:
        return self.resolution.verdict if self.resolution else None

    @property
    def key(self) -> str:
        return self.id
