"""All that is stored of one agent. Its state is not: the rules derive that from these facts and the time."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from store.records.calls import Call
from store.records.diagnosis import Diagnosis
from store.records.policy import Policy
from store.records.reports import Conditions
from store.records.vocabulary import Activity, Kind, Phase, Reason, Restart


@dataclass(frozen=True, slots=True)
class Setup:
    """The agent's entry in the config in force, less its environment, which may hold secrets."""

    launch: str | None = None
    """A digest of how it is started. Only a supervised agent has one."""
    container: str | None = None
    restart: Restart = Restart.ON_FAILURE
    has_review_command: bool = False
    resume_command: tuple[str, ...] = ()
    policy: Policy | None = None
    sets_activity_timeout: bool = False


@dataclass(frozen=True, slots=True)
class Run:
    """One life of a supervised agent. It is committed before its process exists."""

    id: str
    launch: str
    asked_at: datetime
    container: str | None = None
    started_at: datetime | None = None
    pid: int | None = None
    stopping: bool = False
    lost: str | None = None
    caveat: str | None = None


@dataclass(frozen=True, slots=True)
class Vitals:
    at: datetime
    coherence: float | None = None
    risk: float | None = None
    void_active: bool = False
    derived: bool = False


@dataclass(frozen=True, slots=True)
class Restraint:
    """A suspension, hold or pause. Only a pause has an end."""

    reason: Reason
    since: datetime
    until: datetime | None = None


@dataclass(frozen=True, slots=True)
class Resume:
    """A resume that is not yet verified."""

    at: datetime
    by: str
    signs: int
    """How many signs of life came before it."""
    why: str | None = None


@dataclass(frozen=True, slots=True)
class Probation:
    session_id: str
    conditions: Conditions
    since: datetime
    until: datetime
    breach: str | None = None


@dataclass(frozen=True, slots=True)
class Claim:
    """A task that the agent holds."""

    task_id: str | None
    title: str
    since: datetime | None
    locked: bool = False


@dataclass(frozen=True, slots=True)
class Usage:
    tokens: int = 0
    cost: float | None = None
    messages: tuple[tuple[str, int], ...] = ()
    """The latest message ids with their tokens, so that each counts once."""
    session: str | None = None
    session_cost: float = 0.0
    forgiven_tokens: int = 0
    """Spent before the operator last renewed the budget."""
    forgiven_cost: float = 0.0


@dataclass(frozen=True, slots=True)
class Observation:
    """What another orchestrator's files have said."""

    flagged: bool = False
    settled_until: datetime | None = None
    """Crashes up to here are dealt with, and cannot suspend the agent again."""
    last_tail: str | None = None
    spare_tail: str | None = None
    """After a resume, one crash with this tail is the orchestrator's bookkeeping."""


@dataclass(frozen=True, slots=True)
class MoveFate:
    number: int
    session_id: str
    phase: Phase
    refusal: str | None = None


@dataclass(frozen=True, slots=True)
class Agent:
    id: str
    host: str
    first_seen: datetime
    role: str | None = None
    tags: tuple[str, ...] = ()
    setup: Setup | None = None
    observation: Observation | None = None
    has_reported: bool = False
    offers_reviews: bool = False
    gone: bool = False

    run: Run | None = None
    start_at: datetime | None = None
    """When its next run is due."""
    stopped_at: datetime | None = None
    resumes: int = 0

    crashed_at: datetime | None = None
    """Set from a crash until it is seen working again."""
    crash_times: tuple[datetime, ...] = ()
    """Inside the sliding window."""
    crashes: int = 0
    last_exit: str | None = None
    diagnosis: Diagnosis | None = None
    provider_waited: timedelta | None = None

    suspension: Restraint | None = None
    hold: Restraint | None = None
    pause: Restraint | None = None
    resume: Resume | None = None
    setback: str | None = None
    """Why the last resume failed."""
    auto_resumes: tuple[datetime, ...] = ()
    probation: Probation | None = None
    incident_id: str | None = None
    session_id: str | None = None
    last_move: MoveFate | None = None

    signs: int = 0
    last_life_at: datetime | None = None
    quiet_since: datetime | None = None
    """Where silence is counted from: moved on by life, by a new run and by the machine's sleep."""
    activity: Activity | None = None
    activity_since: datetime | None = None
    awaits_permission: bool = False
    wait_noticed: bool = False
    doing: str | None = None
    last_error: str | None = None
    failing: bool = False
    """It has done no work since its last error."""
    resets_at: datetime | None = None
    vitals: Vitals | None = None
    calls: tuple[Call, ...] = ()
    hooked: bool = False
    """Its coding tool runs our hook, which reports its calls and can deny them."""
    usage: Usage | None = None
    claim: Claim | None = None
    question: Claim | None = None
    """Its task in `needs_input`."""

    @property
    def is_supervised(self) -> bool:
        return self.setup is not None and self.setup.launch is not None

    @property
    def cooldown(self) -> Restraint | None:
        """A pause that a verdict set. Unlike a provider's, it holds the agent."""
        return self.pause if self.pause and self.pause.reason is Reason.COOLDOWN else None

    @property
    def kind(self) -> Kind:
        if self.is_supervised:
            return Kind.SUPERVISED
        if self.observation is not None:
            return Kind.OBSERVED
        if self.setup is not None and self.setup.has_review_command and not self.setup.resume_command:
            return Kind.REVIEWER
        return Kind.REPORTING

    @property
    def key(self) -> str:
        return self.id
