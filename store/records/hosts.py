"""A host of the fleet, the files read there, and the work that waits for it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from store.records.entries import Entry
from store.records.policy import Policy
from store.records.vocabulary import Language


class Request(StrEnum):
    """What an operator asks of a running monitor."""

    RELOAD = "reload"
    STOP = "stop"
    STOP_AGENTS = "stop_agents"


@dataclass(frozen=True, slots=True)
class Host:
    name: str
    policy: Policy = Policy()
    language: Language = Language.EN
    resume_command: tuple[str, ...] = ()
    notifies: bool = False
    config_signature: str | None = None
    """Of the config file that is in force."""
    scanned: bool = False
    monitor_pid: int | None = None
    """None once the monitor has stopped in good order."""
    last_pass_at: datetime | None = None
    last_acted_at: datetime | None = None
    silence_noticed: bool = False
    request: Request | None = None
    problem: str | None = None

    @property
    def key(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class File:
    """A file as it was last read well, and what is wrong with it now."""

    host: str
    path: str
    signature: str = ""
    entry: Entry | None = None
    problem: str | None = None
    problem_until: datetime | None = None
    """A refused line cannot be mended, so its warning lapses."""
    gone: bool = False

    @property
    def key(self) -> str:
        return file_key(self.host, self.path)


def file_key(host: str, path: str) -> str:
    return f"{host}\n{path}"


class JobKind(StrEnum):
    RESUME = "resume"
    REPLY = "reply"
    WRITE_TASK = "write_task"
    FINISH_TASK = "finish_task"
    WRITE_REPORT = "write_report"
    ANALYSE = "analyse"
    ARCHIVE_REPORT = "archive_report"
    WRITE_RESOLUTION = "write_resolution"


@dataclass(frozen=True, slots=True)
class Job:
    """A change to files or a command to run, committed with the decision that needs it."""

    id: str
    host: str
    kind: JobKind
    subject: str
    """The id of the agent, task, incident or review."""
    actor: str
    created_at: datetime
    due_at: datetime
    text: str = ""
    title: str | None = None
    attempts: int = 0
    error: str | None = None
    awaits: str | None = None
    """Pushed upstream, and pending until this path arrives in the workspace."""
    gone: bool = False

    @property
    def key(self) -> str:
        return self.id


@dataclass(frozen=True, slots=True)
class Notice:
    """One message for one channel, in the outbox."""

    id: str
    channel: str
    kind: str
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
