"""Work that is committed with its cause and done afterwards: jobs and notices."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class JobKind(StrEnum):
    RESUME = "resume"
    WAKE = "wake"
    REPLY = "reply"
    REPLY_TO_THREAD = "reply_to_thread"
    ASSIGN_TASK = "assign_task"
    RELEASE_TASK = "release_task"
    WRITE_TASK = "write_task"
    FINISH_TASK = "finish_task"
    WRITE_REPORT = "write_report"
    ANALYSE = "analyse"
    ADD_TO_REPORT = "add_to_report"
    ARCHIVE_REPORT = "archive_report"
    WRITE_RESOLUTION = "write_resolution"


@dataclass(frozen=True, slots=True)
class Job:
    """A change to files or a command to run, committed with the decision that needs it."""

    id: str
    host: str
    kind: JobKind
    subject: str
    """The id of the agent, task, incident or review, or the path of the thread."""
    actor: str
    created_at: datetime
    due_at: datetime
    text: str = ""
    title: str | None = None
    attempts: int = 0
    error: str | None = None
    awaits: str | None = None
    """Set only by the first release, which pushed a change and waited for the sync to bring this path."""
    gone: bool = False

    @property
    def key(self) -> str:
        return self.id


class NoticeKind(StrEnum):
    INCIDENT = "incident"
    REMINDER = "reminder"
    RECOVERY = "recovery"
    ESCALATION = "escalation"
    WAITING = "waiting"
    BUDGET = "budget"
    HOST = "host"
    TEST = "test"


@dataclass(frozen=True, slots=True)
class Notice:
    """One message for one channel, in the outbox."""

    id: str
    channel: str
    kind: NoticeKind
    title: str
    lines: tuple[str, ...]
    created_at: datetime
    due_at: datetime | None
    """None when retrying cannot help."""
    agent_id: str | None = None
    incident_id: str | None = None
    cause: str | None = None
    """Waiting notices of one kind and cause go out as one."""
    attempts: int = 0
    error: str | None = None
    gone: bool = False

    @property
    def key(self) -> str:
        return self.id
