"""All that is stored of one agent. Its state is not: the rules derive that from these facts and the time."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from store.records.calls import Call, Headway
from store.records.diagnosis import Diagnosis
from store.records.policy import Policy
from store.records.reports import Conditions
from store.records.sessions import Session
from store.records.spend import Headroom, Spending
from store.records.vocabulary import Activity, Kind, Phase, Reason, Restart, SetbackKind

FINISHED = "finished"
"""The last exit of a coding agent whose session has ended."""


@dataclass(frozen=True, slots=True)
class RunnerSpec:
    """Which runner starts an agent, and what that runner needs to find the run again. It holds no secrets."""

    kind: str = "process"
    settings: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Setup:
    """The agent's entry in the config in force, less its environment, which may hold secrets."""

    launch: str | None = None
    """A digest of how it is started. Only a supervised agent has one."""
    runner: RunnerSpec = RunnerSpec()
    restart: Restart = Restart.ON_FAILURE
    has_review_command: bool = False
    resume_command: tuple[str, ...] = ()
    policy: Policy | None = None
    sets_activity_timeout: bool = False
    schedule: str | None = None
    replica_of: str | None = None
    """The name of its table in the config, if that has `replicas`."""
    warnings: tuple[str, ...] = ()
    command: str | None = None
    """For people to read, with its secrets masked."""
    max_memory: int | None = None
    selected_by: str | None = None
    """The table of the config that found it, if it has none of its own."""


@dataclass(frozen=True, slots=True)
class RunFault:
    """Why the monitor ends a run, and counts that as a crash."""

    status: str
    diagnosis: Diagnosis


@dataclass(frozen=True, slots=True)
class Run:
    """One life of a supervised agent. It is committed before its process exists."""

    id: str
    launch: str
    asked_at: datetime
    runner: RunnerSpec = RunnerSpec()
    started_at: datetime | None = None
    pid: int | None = None
    stopping: bool = False
    lost: str | None = None
    caveat: str | None = None
    fault: RunFault | None = None
    began_outside: bool = False
    unwell: Diagnosis | None = None
    """Why it cannot work although it is alive."""
    unwell_since: datetime | None = None
    summary: str | None = None
    """Its runner's few words on how it is."""
    lost_since: datetime | None = None


@dataclass(frozen=True, slots=True)
class Vitals:
    at: datetime
    coherence: float | None = None
    risk: float | None = None
    void_active: bool = False
    derived: bool = False


@dataclass(frozen=True, slots=True)
class Restraint:
    """A suspension, hold or pause. Only a pause and the hold of a daily budget have an end."""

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
class Setback:
    """Why the last resume failed."""

    kind: SetbackKind
    text: str


@dataclass(frozen=True, slots=True)
class Probation:
    review_id: str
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
    """The part of `cost` that the first release took from `session`."""
    forgiven_tokens: int = 0
    """Spent before the operator last renewed the budget."""
    forgiven_cost: float = 0.0
    spending: Spending | None = None
    headroom: Headroom | None = None
    conversation: tuple[str, str] | None = None
    """The program and the conversation that its stream or hook last named."""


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
    review_id: str
    phase: Phase
    refusal: str | None = None


@dataclass(frozen=True, slots=True)
class EarlyExits:
    """Runs in a row that exited with 0 too soon to have done their work."""

    count: int
    since: datetime
    daemon: str | None = None
    """What the last of them left running in the background, which was then ended."""
    noticed: bool = False


@dataclass(frozen=True, slots=True)
class Runs:
    current: Run | None = None
    start_at: datetime | None = None
    """When its next run is due."""
    stopped_at: datetime | None = None
    last_exit: str | None = None
    """How its last run ended by itself. A stop on request clears it."""
    early_exits: EarlyExits | None = None

    @property
    def was_stopped_on_request(self) -> bool:
        return self.stopped_at is not None and self.last_exit is None

    @property
    def stays_stopped(self) -> bool:
        """False for an agent that stopped with its monitor, and starts with the next."""
        return self.stopped_at is not None and self.start_at is None

    @property
    def session_has_ended(self) -> bool:
        return self.last_exit == FINISHED

    @property
    def is_on(self) -> bool:
        """It has a run that is meant to go on."""
        return self.current is not None and not self.current.stopping


@dataclass(frozen=True, slots=True)
class Crashes:
    down_since: datetime | None = None
    """Set from a crash until it is seen working again."""
    times: tuple[datetime, ...] = ()
    """Inside the sliding window."""
    count: int = 0
    diagnosis: Diagnosis | None = None
    provider_waited: timedelta | None = None


@dataclass(frozen=True, slots=True)
class Restraints:
    suspension: Restraint | None = None
    hold: Restraint | None = None
    pause: Restraint | None = None
    probation: Probation | None = None

    @property
    def cooldown(self) -> Restraint | None:
        """A pause that a verdict set."""
        return self.pause if self.pause and self.pause.reason is Reason.COOLDOWN else None

    @property
    def active(self) -> Restraint | None:
        """The restraint that keeps the agent from starting, and from being expected to work."""
        return self.suspension or self.hold or self.pause

    @property
    def binding(self) -> Restraint | None:
        """The restraint that forbids it to work. A provider's pause does not: the agent is free to try."""
        return self.suspension or self.hold or self.cooldown


@dataclass(frozen=True, slots=True)
class Recovery:
    resume: Resume | None = None
    count: int = 0
    setback: Setback | None = None
    auto_resumes: tuple[datetime, ...] = ()


@dataclass(frozen=True, slots=True)
class AgentCases:
    """Its open incident and review, and what became of its last move in any review."""

    incident_id: str | None = None
    review_id: str | None = None
    last_move: MoveFate | None = None


@dataclass(frozen=True, slots=True)
class Life:
    signs: int = 0
    last_at: datetime | None = None
    quiet_since: datetime | None = None
    """Where silence is counted from: moved on by life, by a new run and by the machine's sleep."""
    has_reported: bool = False
    hooked: bool = False
    """Its coding tool runs our hook, which reports its calls and can deny them."""


@dataclass(frozen=True, slots=True)
class Work:
    """What the agent has said of its work."""

    activity: Activity | None = None
    since: datetime | None = None
    awaits_permission: bool = False
    wait_noticed: bool = False
    doing: str | None = None
    last_error: str | None = None
    failing: bool = False
    """It has done no work since its last error."""
    resets_at: datetime | None = None
    vitals: Vitals | None = None
    calls: tuple[Call, ...] = ()
    headway: Headway | None = None


@dataclass(frozen=True, slots=True)
class Agent:
    """Only the functions in `console/rules` make a changed copy of one."""

    id: str
    host: str
    first_seen: datetime
    kind: Kind = Kind.REPORTING
    """Names its owner."""
    role: str | None = None
    tags: tuple[str, ...] = ()
    setup: Setup | None = None
    observation: Observation | None = None
    offers_reviews: bool = False
    gone: bool = False

    runs: Runs = Runs()
    crashes: Crashes = Crashes()
    restraints: Restraints = Restraints()
    recovery: Recovery = Recovery()
    cases: AgentCases = AgentCases()
    life: Life = Life()
    work: Work = Work()

    usage: Usage | None = None
    claim: Claim | None = None
    question: Claim | None = None
    """Its task in `needs_input`."""
    session: Session | None = None
    runner_memo: str | None = None
    """What its runner has asked to have kept. Nothing else reads it."""

    @property
    def awaits_recovery(self) -> bool:
        """It was resumed, has crashed or has an incident, and has not been seen working since."""
        return bool(self.recovery.resume or self.crashes.down_since or self.cases.incident_id)

    @property
    def is_down_by_orchestrator(self) -> bool:
        """Its crash or suspension is known from another orchestrator's files."""
        if self.observation is None:
            return False
        if suspension := self.restraints.suspension:
            return suspension.reason is not Reason.VERDICT
        return self.crashes.down_since is not None and self.crashes.count > 0

    @property
    def key(self) -> str:
        return self.id
