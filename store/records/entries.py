"""What the files of a workspace say. Every text field is already cleaned and masked."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from store.records.vocabulary import TaskStatus


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    title: str
    status: TaskStatus
    role: str | None = None
    priority: int | None = None
    dependencies: tuple[str, ...] = ()
    agent_id: str | None = None
    claimed_at: datetime | None = None
    completed_at: datetime | None = None
    crashed_agent: str | None = None
    """Set on a crash task, in either language."""
    incident_id: str | None = None
    """Set on a task that we wrote."""
    kind: Literal["task"] = "task"
    is_foreign: bool = False
    """It lies in another tool's layout. Only such a task has the next two."""
    stated_status: str | None = None
    """In its file's own words."""
    assignee: str | None = None


@dataclass(frozen=True, slots=True)
class Lock:
    agent_id: str
    at: datetime | None
    """Its heartbeat, else its start."""
    task_id: str | None = None
    title: str = ""
    role: str | None = None
    kind: Literal["lock"] = "lock"


@dataclass(frozen=True, slots=True)
class Document:
    """Something written for people: a thread, fact, incident report, review resolution or failure note."""

    kind: Literal["thread", "fact", "report", "resolution", "failure"]
    id: str
    title: str
    at: datetime | None = None
    is_open: bool = False
    """A thread that still awaits an answer."""
    agent_id: str | None = None
    task_id: str | None = None
    incident_id: str | None = None
    """Set on a report that we wrote."""
    status: str | None = None
    """A decision's, such as `accepted`; or a thread's, which is `answered` once a person has replied."""

    @property
    def standing(self) -> str:
        return "unanswered" if self.is_open else self.status or self.kind


@dataclass(frozen=True, slots=True)
class Cursor:
    """How far a file that grows has been read."""

    generation: str
    offset: int
    kind: Literal["cursor"] = "cursor"
    refused: int = 0
    """How many of a mailbox's lines were refused since its warning began."""
    refusal_causes: tuple[str, ...] = ()


Entry = Task | Lock | Document | Cursor


@dataclass(frozen=True, slots=True)
class RecordedCrash:
    at: datetime
    log_tail: str
    recorded_reason: str | None = None
    task_id: str | None = None


@dataclass(frozen=True, slots=True)
class CrashAccount:
    """What a crash task, or one entry of the crash history, says of an agent."""

    agent_id: str
    role: str | None
    crashes: tuple[RecordedCrash, ...]
    """Oldest first."""
    suspended: bool
    """The history's flag; for a crash task, whether it lies in `blocked/`."""


@dataclass(frozen=True, slots=True)
class Reading:
    """One workspace file, read. The crash history has accounts only."""

    entry: Task | Lock | Document | None
    text: str = ""
    """The Markdown to show, without its header."""
    accounts: tuple[CrashAccount, ...] = ()
    caveat: str | None = None
    """What was wrong with a part of the file, when the rest could be read."""
