"""What happened. These rows are only ever added, and are read on demand."""

from dataclasses import dataclass
from datetime import datetime

from store.records.diagnosis import Diagnosis
from store.records.events import EventKind
from store.records.reports import Argument
from store.records.vocabulary import Category, Phase


@dataclass(frozen=True, slots=True)
class Event:
    at: datetime
    kind: EventKind
    agent_id: str | None
    actor: str
    summary: str


@dataclass(frozen=True, slots=True)
class Crash:
    source: str
    """Unique, so that a crash counts once however often it is seen."""
    agent_id: str
    at: datetime
    status: str
    diagnosis: Diagnosis
    log_tail: str
    task_id: str | None = None
    counted: bool = True


@dataclass(frozen=True, slots=True)
class Sample:
    """An agent's figures after one check-in."""

    agent_id: str
    at: datetime
    coherence: float | None
    risk: float | None


@dataclass(frozen=True, slots=True)
class Message:
    """One move in a review's transcript."""

    review_id: str
    at: datetime
    phase: Phase
    author: str
    argument: Argument
    drafted: bool = False


@dataclass(frozen=True, slots=True)
class Note:
    """A node of the knowledge graph. Its topic, a cause or a stuck reason, names the kind of trouble."""

    at: datetime
    summary: str
    tags: tuple[str, ...]
    agent_id: str
    topic: str
    review_id: str | None = None
    incident_id: str | None = None
    is_fix: bool = False


@dataclass(frozen=True, slots=True)
class Correction:
    """An operator's word on a failure. The latest for each fingerprint stands."""

    fingerprint: str
    at: datetime
    actor: str
    incident_id: str
    evidence: str | None
    category: Category
    cause: str | None
    """None withdraws the correction before it."""
    fixes: tuple[str, ...] = ()


HistoryEntry = Event | Crash | Sample | Message | Note | Correction
