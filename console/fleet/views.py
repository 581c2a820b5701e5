"""The fleet as the console and the commands show it. Light to import."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from console.rules.reviewers import Candidate
from console.rules.symptoms import Symptom
from store.records.agents import Agent
from store.records.calls import Rut
from store.records.cases import Incident, Review, Scene
from store.records.entries import Document, Task
from store.records.history import Crash, Event, Message, Note, Sample
from store.records.policy import Policy
from store.records.spend import Brake, Spent
from store.records.vocabulary import Margin, Reason, State, TaskStatus

_PRECEDENCE = {state: rank for rank, state in enumerate(State)}
_TASK_ORDER = {
    TaskStatus.NEEDS_INPUT: 0,
    TaskStatus.BLOCKED: 1,
    TaskStatus.FAILED: 2,
    TaskStatus.CLAIMED: 3,
    TaskStatus.AVAILABLE: 4,
    TaskStatus.DONE: 5,
}


@dataclass(frozen=True, slots=True)
class AgentView:
    agent: Agent
    policy: Policy
    state: State
    reason: Reason | None
    since: datetime
    needs_attention: bool
    until: datetime | None = None
    """When it is restarted, or its pause ends."""
    why: str | None = None
    """The evidence for a state that the agent's own fields do not explain."""
    margin: Margin | None = None
    blocks: tuple[str, ...] = ()
    review: Review | None = None
    """Its open review."""
    stall: Rut | None = None

    @property
    def id(self) -> str:
        return self.agent.id

    @property
    def is_stalling_at_work(self) -> bool:
        """Whether a stall is the most pressing thing about it."""
        return self.stall is not None and self.state is State.WORKING

    @property
    def order(self) -> tuple[bool, bool, int, float, str]:
        """Problems first, oldest on top, then stalls. Other rows go by name, so that they hold still."""
        age = self.since.timestamp() if self.needs_attention else 0.0
        rank = _PRECEDENCE[State.WORKING if self.state is State.IDLE else self.state]
        return not self.needs_attention, not self.is_stalling_at_work, rank, age, self.agent.id


@dataclass(frozen=True, slots=True)
class VitalSigns:
    """What its log and its processes say of an agent just now. None is unknown."""

    last_line: str | None = None
    last_output_at: datetime | None = None
    run_id: str | None = None
    """The run that the rest describes."""
    silent_since: datetime | None = None
    """Set only while silence means something."""
    cpu_percent: float | None = None
    """Of one core."""
    memory_bytes: int | None = None
    is_memory_partial: bool = False
    processes: int | None = None
    cpu_history: tuple[float, ...] = ()
    memory_history: tuple[int, ...] = ()
    growth: float | None = None
    """Bytes a minute, while its memory grows steadily."""
    symptom: Symptom | None = None


@dataclass(frozen=True, slots=True)
class TaskView:
    """One per id, at its furthest stage."""

    task: Task
    host: str
    path: str
    also_in: tuple[str, ...] = ()
    waits_on: tuple[str, ...] = ()
    """Its dependencies that are not done."""
    waited_on_by: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()
    """The paths of its failure notes."""
    pending: bool = False
    """Our reply is on its way, and has not yet arrived in the workspace."""

    @property
    def id(self) -> str:
        return self.task.id

    @property
    def order(self) -> tuple[int, int, str]:
        priority = self.task.priority
        return _TASK_ORDER[self.task.status], 1_000_000 if priority is None else priority, self.task.id


@dataclass(frozen=True, slots=True)
class DocumentView:
    """A thread, fact, decision record or review resolution."""

    document: Document
    host: str
    path: str

    @property
    def id(self) -> str:
        return self.document.id

    @property
    def order(self) -> tuple[bool, float, str]:
        """Questions that have waited longest come first, then the rest from the newest."""
        document = self.document
        at = document.at.timestamp() if document.at else 0.0
        return not document.is_open, at if document.is_open else -at, self.path


@dataclass(frozen=True, slots=True)
class ReviewView:
    review: Review
    turn: str | None
    """Who is to move: an agent's id, or `operator`."""
    deadline: datetime | None
    """When the monitor steps in."""

    @property
    def id(self) -> str:
        return self.review.id


class MonitorState(StrEnum):
    RUNNING = "running"
    SILENT = "silent"
    STOPPED = "stopped"


@dataclass(frozen=True, slots=True)
class MonitorView:
    host: str
    state: MonitorState
    last_pass_at: datetime | None
    last_acted_at: datetime | None
    needs_attention: bool
    """It should be running, and is not."""
    is_local: bool
    trouble: str | None = None
    """The cause and the next step, where merely starting it is not the whole answer."""
    is_braked: bool = False


@dataclass(frozen=True, slots=True)
class Problem:
    """A warning: a bad file, a refused mailbox line, an undelivered notice."""

    path: str
    message: str


@dataclass(frozen=True, slots=True)
class FleetMoney:
    today: Spent = field(default_factory=Spent)
    hourly_rate: float = 0.0
    budget: float | None = None
    share_spent: float = 0.0
    """Of the budget, as it was last granted."""
    brake: Brake | None = None


@dataclass(frozen=True, slots=True)
class Summary:
    states: Mapping[State, int] = field(default_factory=dict)
    needing_attention: int = 0
    stalling: int = 0
    """Of those that are working."""
    monitors: tuple[MonitorView, ...] = ()
    warnings: tuple[Problem, ...] = ()
    money: FleetMoney = FleetMoney()
    several_hosts: bool = False
    is_workspace: bool = True
    read_only: str | None = None
    """Why actions are refused."""
    stale: str | None = None
    """Why this is the last known view and not the current one."""


@dataclass(frozen=True, slots=True)
class Update:
    """What changed since the previous update, by a stable key; None means that it is gone."""

    summary: Summary
    agents: Mapping[str, AgentView | None] = field(default_factory=dict)
    tasks: Mapping[str, TaskView | None] = field(default_factory=dict)
    documents: Mapping[str, DocumentView | None] = field(default_factory=dict)
    incidents: Mapping[str, Incident | None] = field(default_factory=dict)
    reviews: Mapping[str, ReviewView | None] = field(default_factory=dict)
    events: tuple[tuple[int, Event], ...] = ()
    """New ones, each with a unique number. The first update has only the latest thousand."""
    withdrawn_events: tuple[int, ...] = ()
    """The numbers of events that only this console had seen, and that a commit has superseded."""


@dataclass(frozen=True, slots=True)
class AgentHistory:
    """Each oldest first."""

    crashes: tuple[Crash, ...]
    samples: tuple[Sample, ...]
    events: tuple[Event, ...]
    seen_before: tuple[Note, ...]


@dataclass(frozen=True, slots=True)
class IncidentDetail:
    report: str
    """Markdown: the file's text, or a report composed from the evidence when nobody wrote one."""
    seen_before: tuple[Note, ...]


@dataclass(frozen=True, slots=True)
class EarlierFix:
    """How a review for the same reason ended."""

    note: Note
    words: str
    """What was done, the most useful first, and whether it lasted."""
    lasted: bool


@dataclass(frozen=True, slots=True)
class ReviewDetail:
    scene: Scene
    messages: tuple[Message, ...]
    fixes: tuple[EarlierFix, ...]
    """The most alike first."""
    candidates: tuple[Candidate, ...] | None = None
    """The other agents as its reviewers just now. Only an escalated review looks for them."""
