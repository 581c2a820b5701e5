"""The schema. Each table stores the record of the same name (see `rows`); a change needs a migration."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Annotated, Any

from pydantic import ConfigDict, Discriminator, TypeAdapter
from sqlalchemy import BigInteger, Dialect, Index, Integer, MetaData, String, Text, TypeDecorator, text
from sqlmodel import Field, SQLModel

from store.db import released
from store.records import agents, spend
from store.records.calls import Call, Headway
from store.records.cases import Exchange, Scene
from store.records.diagnosis import Diagnosis
from store.records.entries import Entry
from store.records.events import EventKind
from store.records.hosts import MonitorRequest
from store.records.outbox import JobKind, NoticeKind
from store.records.policy import Policy
from store.records.reports import Argument
from store.records.sessions import Session
from store.records.vocabulary import Activity, Category, IncidentStatus, Kind, Language, Phase, Reason


class Json(TypeDecorator[Any]):
    """A frozen value, stored as JSON text."""

    impl: Any = Text
    cache_ok = True

    def __init__(self, shape: Any, spelling: released.Spelling | None = None) -> None:
        super().__init__()
        self.shape = shape
        self.spelling = spelling

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.shape | None, config=ConfigDict(alias_generator=released.stored_name))

    def to_text(self, value: Any) -> str:
        if value == ():
            return "[]"
        text = self._adapter.dump_json(value, by_alias=True).decode()
        return self.spelling.write(text) if self.spelling else text

    def from_text(self, text: str | None) -> Any:
        if text is None:
            return None
        if text == "[]":
            return ()
        return self._read(self.spelling.read(text) if self.spelling else text)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else self.to_text(value)

    def result_processor(self, dialect: Dialect, coltype: Any) -> Callable[[str | None], Any]:
        """One call a value, where `process_result_value` takes two: a large fleet has many values."""
        return self.from_text

    @cached_property
    def _read(self) -> Callable[[str], Any]:
        return self._adapter.validator.validate_json


class Word(TypeDecorator[Any]):
    """An enum member, stored as its value so that a new member needs no migration."""

    impl: Any = Text
    cache_ok = True

    def __init__(self, words: Any) -> None:
        super().__init__()
        self.words = words

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else str(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self.words(value)


class Microseconds(TypeDecorator[datetime]):
    """A time in 8 bytes, where SQLite's text takes 26."""

    impl = BigInteger
    cache_ok = True
    _EPOCH, _UNIT = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else (value - self._EPOCH) // self._UNIT

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else self._EPOCH + value * self._UNIT


class VarcharJson(Json):
    """For a column that schema 0001 made for plain text."""

    impl = String
    cache_ok = True


class VarcharWord(Word):
    impl = String
    cache_ok = True


def _json(shape: Any, nullable: bool = True, spelling: released.Spelling | None = None) -> Any:
    return Field(sa_type=Json(shape, spelling), nullable=nullable)


def _strings() -> Any:
    return _json(tuple[str, ...], nullable=False)


def _word(words: Any, nullable: bool = False) -> Any:
    return Field(sa_type=Word(words), nullable=nullable)


def _serial() -> Any:
    return Field(default=None, primary_key=True, sa_type=BigInteger().with_variant(Integer(), "sqlite"))


def _digest() -> Any:
    kind = BigInteger().with_variant(Integer(), "sqlite")
    return Field(primary_key=True, sa_type=kind, sa_column_kwargs={"autoincrement": False})


def _one_open_per_agent(table: str) -> Index:
    """The migration makes it partial on PostgreSQL too. Saying so here would import that dialect."""
    return Index(f"uq_{table}_open", "agent_id", unique=True, sqlite_where=text("closed_at IS NULL"))


class Row(SQLModel):
    model_config = {"defer_build": True}
    metadata = MetaData(naming_convention={"ix": "ix_%(column_0_label)s", "pk": "pk_%(table_name)s"})


class Revised(Row):
    """A row that processes keep in memory, and fetch again when its revision is newer than theirs."""

    key: str = Field(primary_key=True)
    revision: int = Field(sa_type=BigInteger, index=True)


class FleetRow(Row, table=True):
    """The only row. Every writer locks it first, so revisions follow the order of commits."""

    __tablename__ = "fleet"
    id: int = Field(primary_key=True)
    revision: int = Field(sa_type=BigInteger)
    home: str | None
    """The host of a SQLite fleet, which keeps its name when the workspace is moved."""
    history_from: datetime | None = Field(sa_type=Microseconds)
    versioned: int | None = Field(sa_type=BigInteger)
    """The latest revision whose writer kept versions. One of the first release keeps none."""


class AgentRow(Revised, table=True):
    __tablename__ = "agents"
    id: str
    host: str
    first_seen: datetime
    role: str | None
    tags: Any = _strings()
    setup: Any = _json(agents.Setup, spelling=released.RUNNER)
    observation: Any = _json(agents.Observation)
    has_reported: bool
    offers_reviews: bool
    gone: bool
    run: Any = _json(agents.Run, spelling=released.RUNNER)
    start_at: datetime | None
    stopped_at: datetime | None
    resumes: int
    crashed_at: datetime | None
    crash_times: Any = _json(tuple[datetime, ...], nullable=False)
    crashes: int
    last_exit: str | None
    diagnosis: Any = _json(Diagnosis)
    provider_waited: Any = _json(timedelta)
    suspension: Any = _json(agents.Restraint)
    hold: Any = _json(agents.Restraint)
    pause: Any = _json(agents.Restraint)
    resume: Any = _json(agents.Resume)
    setback: Any = Field(sa_type=VarcharJson(agents.Setback, released.SETBACK), nullable=True)
    auto_resumes: Any = _json(tuple[datetime, ...], nullable=False)
    probation: Any = _json(agents.Probation)
    incident_id: str | None
    session_id: str | None
    last_move: Any = _json(agents.MoveFate)
    signs: int = Field(sa_type=BigInteger)
    last_life_at: datetime | None
    quiet_since: datetime | None
    activity: Any = _word(Activity, nullable=True)
    activity_since: datetime | None
    awaits_permission: bool
    wait_noticed: bool
    doing: str | None
    last_error: str | None
    failing: bool
    resets_at: datetime | None
    vitals: Any = _json(agents.Vitals)
    calls: Any = _json(tuple[Call, ...], nullable=False)
    hooked: bool
    usage: Any = _json(agents.Usage)
    claim: Any = _json(agents.Claim)
    question: Any = _json(agents.Claim)
    kind: Any = _word(Kind, nullable=True)
    early_exits: Any = _json(agents.EarlyExits)
    session: Any = _json(Session)
    headway: Any = _json(Headway)
    runner_memo: str | None


class IncidentRow(Revised, table=True):
    __tablename__ = "incidents"
    __table_args__ = (_one_open_per_agent("incidents"),)
    id: str
    agent_id: str
    host: str
    reason: Any = _word(Reason)
    opened_at: datetime
    diagnosis: Any = _json(Diagnosis, nullable=False)
    crash_count: int
    status: Any = _word(IncidentStatus)
    report: str | None
    task: str | None
    blocks: Any = _strings()
    filed: bool
    noticed_at: datetime | None
    acknowledged_by: str | None
    closed_at: datetime | None
    outcome: str | None
    recovered: bool
    wound_up: bool
    archived: bool
    outage: str | None
    exchanges: Any = _json(tuple[Exchange, ...])


class ReviewRow(Revised, table=True):
    __tablename__ = "reviews"
    __table_args__ = (_one_open_per_agent("reviews"),)
    id: str
    agent_id: str
    reason: Any = _word(Reason)
    evidence: str
    opened_at: datetime
    limits_from: datetime
    turn_since: datetime
    stage: Any = _word(Phase)
    phase: Any = _word(Phase)
    reviewer_id: str | None
    advisory: bool
    rounds: int
    bad_answers: int
    passed_over: Any = _strings()
    escalation: str | None
    escalation_noticed: bool
    resolution: Any = _json(Argument)
    closed_at: datetime | None
    outcome: str | None
    relapsed: bool
    wound_up: bool
    scene: Any = _json(Scene)


class HostRow(Revised, table=True):
    __tablename__ = "hosts"
    name: str
    policy: Any = _json(Policy, nullable=False)
    language: Any = _word(Language)
    resume_command: Any = _strings()
    notifies: bool
    config_signature: str | None
    scanned: bool
    monitor_pid: int | None
    last_pass_at: datetime | None
    last_acted_at: datetime | None
    silence_noticed: bool
    request: Any = _word(MonitorRequest, nullable=True)
    problem: str | None
    monitor_schema: str | None
    discovers: bool | None
    workspace: str | None
    prices: Any = _json(spend.Prices)
    fleet_budget: float | None
    spending: Any = _json(spend.Spending)
    brake: Any = _json(spend.Brake)
    selection_problems: Any = _json(tuple[str, ...])


class FileRow(Revised, table=True):
    __tablename__ = "files"
    host: str
    path: str
    signature: str
    entry: Any = _json(Annotated[Entry, Discriminator("kind")])
    problem: str | None
    problem_until: datetime | None
    gone: bool


class JobRow(Revised, table=True):
    __tablename__ = "jobs"
    id: str
    host: str
    kind: Any = _word(JobKind)
    subject: str
    actor: str
    created_at: datetime
    due_at: datetime
    text: str
    title: str | None
    attempts: int
    error: str | None
    awaits: str | None
    gone: bool


class NoticeRow(Revised, table=True):
    __tablename__ = "notices"
    id: str
    channel: str
    kind: Any = Field(sa_type=VarcharWord(NoticeKind))
    title: str
    lines: Any = _strings()
    created_at: datetime
    due_at: datetime | None
    agent_id: str | None
    incident_id: str | None
    cause: str | None
    attempts: int
    error: str | None
    gone: bool


class TextRow(Row, table=True):
    """The text of a task, report or log tail, so that every host can read it, even after the file is gone."""

    __tablename__ = "texts"
    key: str = Field(primary_key=True)
    text: str


class SourceRow(Row, table=True):
    """A fact that was ingested."""

    __tablename__ = "sources"
    key: str = Field(primary_key=True)


class EventRow(Row, table=True):
    __tablename__ = "events"
    number: int | None = _serial()
    at: datetime
    kind: Any = Field(sa_type=VarcharWord(EventKind))
    agent_id: str | None = Field(index=True)
    actor: str
    summary: str


class CrashRow(Row, table=True):
    __tablename__ = "crashes"
    number: int | None = _serial()
    source: str = Field(index=True, unique=True)
    agent_id: str = Field(index=True)
    at: datetime
    status: str
    diagnosis: Any = _json(Diagnosis, nullable=False)
    log_tail: str
    task_id: str | None
    counted: bool


class SampleRow(Row, table=True):
    __tablename__ = "samples"
    number: int | None = _serial()
    agent_id: str = Field(index=True)
    at: datetime
    coherence: float | None
    risk: float | None


class MessageRow(Row, table=True):
    __tablename__ = "messages"
    number: int | None = _serial()
    session_id: str = Field(index=True)
    at: datetime
    phase: Any = _word(Phase)
    author: str
    argument: Any = _json(Argument, nullable=False)
    drafted: bool


class NoteRow(Row, table=True):
    __tablename__ = "notes"
    number: int | None = _serial()
    at: datetime
    summary: str
    tags: Any = _strings()
    agent_id: str
    topic: str = Field(index=True)
    session_id: str | None
    incident_id: str | None
    is_fix: bool


class CorrectionRow(Row, table=True):
    __tablename__ = "corrections"
    number: int | None = _serial()
    fingerprint: str = Field(index=True)
    at: datetime
    actor: str
    incident_id: str
    evidence: str | None
    category: Any = _word(Category)
    cause: str | None
    fixes: Any = _strings()


class TokenColumns(Row):
    input: int = Field(sa_type=BigInteger)
    output: int = Field(sa_type=BigInteger)
    cache_read: int = Field(sa_type=BigInteger)
    cache_write: int = Field(sa_type=BigInteger)
    cache_write_1h: int = Field(sa_type=BigInteger)


class SpendRow(TokenColumns, table=True):
    __tablename__ = "spend"
    at: datetime = Field(primary_key=True)
    agent_id: str = Field(primary_key=True, index=True)
    model: str = Field(primary_key=True)
    cost: float
    estimated_tokens: int = Field(sa_type=BigInteger)
    unpriced_tokens: int = Field(sa_type=BigInteger)
    assumed_cost: float


class CountedCallRow(TokenColumns, table=True):
    __tablename__ = "calls"
    key: int = _digest()
    account: int = Field(sa_type=BigInteger)
    day: int


class AccountRow(Row, table=True):
    __tablename__ = "accounts"
    key: int = _digest()
    account: Any = _json(spend.Account, nullable=False)


class StampRow(Row, table=True):
    """Since when a row has been as it is. One that has no stamp is older than history (see `versions`)."""

    __tablename__ = "stamps"
    row: int = _digest()
    kind: str
    """The name of its table."""
    key: str
    since: datetime = Field(sa_type=Microseconds)
    is_turn: bool
    earned_from: datetime = Field(sa_type=Microseconds)
    """Since then it has earned versions that it has not spent."""
    base: datetime | None = Field(sa_type=Microseconds)


class VersionRow(Row, table=True):
    __tablename__ = "versions"
    row: int = _digest()
    since: datetime = Field(sa_type=Microseconds, primary_key=True)
    until: datetime = Field(sa_type=Microseconds, index=True)
    is_turn: bool
    base: datetime | None = Field(sa_type=Microseconds)
    """The `since` of the version that it is compressed against."""
    data: bytes | None
    """None for a time in which there was no such row."""
