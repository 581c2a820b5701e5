"""A conversation of a coding program, as that program's own records tell it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from store.records.vocabulary import Activity


@dataclass(frozen=True, slots=True)
class TmuxPane:
    socket: str
    id: str
    """Such as `%3`, which no other pane of that server ever has."""
    name: str
    """For people, such as `work:@1.%3`."""


class RequestKind(StrEnum):
    PERMISSION = "permission"
    QUESTION = "question"


@dataclass(frozen=True, slots=True)
class PendingRequest:
    """What a session waits for a person to answer."""

    id: str
    """The same command asked twice has two ids."""
    kind: RequestKind
    text: str
    """The whole command, diff or question, with hidden characters spelled out."""
    options: tuple[str, ...] = ()


class Liveness(StrEnum):
    ALIVE = "alive"
    DEAD = "dead"
    ENDED = "ended"


@dataclass(frozen=True, slots=True)
class Session:
    """Every text is cleaned and masked, but for the paths, which only a reader of this host opens."""

    program: str
    conversation_id: str
    home: str
    """The program's folder. Only a process that reads this one can tell that the session has ended."""
    cwd: str
    liveness: Liveness
    active_at: datetime
    """When its record or transcript last changed."""
    activity: Activity | None = None
    """None if its records do not say, or are not understood."""
    pid: int | None = None
    is_interactive: bool = True
    transcript: str | None = None
    pane: TmuxPane | None = None
    branch: str | None = None
    title: str | None = None
    model: str | None = None
    prompted_at: datetime | None = None
    """When a person last wrote to it."""
    last_prompt: str | None = None
    last_result_at: datetime | None = None
    """When its latest call finished."""
    last_message: str | None = None
    doing: str | None = None
    request: PendingRequest | None = None
    is_answerable: bool = False
    """A hook of ours waits on that request. Otherwise only the program's own dialog can answer it."""
    was_interrupted: bool = False
    error: str | None = None
    """What its last turn ended on."""
    governor: str | None = None
    """The other workspace that judges it, if this one only shows it."""
    problem: str | None = None

    @property
    def takes_messages(self) -> bool:
        return self.liveness is Liveness.ALIVE and self.pane is not None
