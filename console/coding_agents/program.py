"""What the rest of the console may know of a coding program, such as Claude Code. Looking only reads."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import Any, Protocol

from console.coding_agents.usage import UsageReader
from store.records.sessions import Liveness, RequestKind, Session
from store.records.vocabulary import Activity


@dataclass(frozen=True, slots=True)
class Sighting:
    """A session that the program's own records list. No text here is cleaned yet."""

    conversation_id: str
    cwd: str
    liveness: Liveness
    changed_at: datetime
    activity: Activity | None
    """None leaves it to the transcript."""
    transcript: Path | None = None
    pid: int | None = None
    is_interactive: bool = True
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Of the process in its terminal, which tells its pane and the agent that it was started as."""
    pane_name: str | None = None
    problem: str | None = None
    record: Path | None = None
    """A file besides its transcript that changes with its state."""
    branch: str | None = None
    """For a program whose transcript tells it only at its start."""


class SaidKind(Enum):
    PROMPT = auto()
    """What a person wrote."""
    QUEUED = auto()
    """A prompt that came during a turn. It is told again when the model gets it."""
    REPLY = auto()
    CALL = auto()
    RESULT = auto()
    NOTE = auto()
    """Shown, but says nothing of the state: a retry, a compaction, a subagent's return."""
    ERROR = auto()
    """The turn ended on it."""
    INTERRUPTED = auto()
    TURN_OVER = auto()
    SESSION_OVER = auto()


@dataclass(frozen=True, slots=True)
class Said:
    """One step of a conversation. No text here is cleaned yet."""

    kind: SaidKind
    at: datetime | None
    text: str = ""
    """For a call, all that a person must read to judge it: its command, its diff or its question."""
    call_id: str | None = None
    summary: str = ""
    """A call in one clean line."""
    asks: RequestKind = RequestKind.PERMISSION
    """What a call waits for, if it waits."""
    must_ask: bool = False
    """The call cannot begin without an answer, from a person or from a standing rule."""
    options: tuple[str, ...] = ()
    polling: bool = False
    """The call waits on purpose."""
    failed: bool = False
    model: str | None = None
    branch: str | None = None


class InputBox(Enum):
    ABSENT = auto()
    """A dialog or a menu may have the keyboard, where Enter would choose something."""
    EMPTY = auto()
    FILLED = auto()


class Program(Protocol):
    usage: UsageReader

    def home(self, environment: Mapping[str, str]) -> Path:
        """The folder in which it keeps this user's sessions."""

    def sightings(self, home: Path) -> Iterable[Sighting]:
        """Those that are alive or have died. The cost must not grow with the number of old transcripts."""

    def read_row(self, row: dict[str, Any]) -> list[Said] | None:
        """A transcript's row: empty if it is known to say nothing, None if it is not understood."""

    def subagent_transcripts(self, transcript: Path) -> list[Path]:
        """The latest last."""

    def message_command(self, session: Session, text: str) -> tuple[str, ...]:
        """The program's own way to send it a message now. Empty if the message must be typed."""

    def input_box(self, screen: list[str], cursor: tuple[int, int]) -> InputBox:
        """What a message would be typed into. The cursor is a column and a row."""

    def in_conversation(
        self, arguments: tuple[str, ...], conversation_id: str, is_new: bool
    ) -> tuple[str, ...]:
        """These arguments, made to continue that conversation, or to begin one, with that id if it can."""
        return arguments

    def consult_command(self, home: Path) -> tuple[str, ...]:
        """Answers the untrusted text on its standard input, with no tools, hooks or saved session."""

    def supervised(self, arguments: tuple[str, ...]) -> tuple[str, ...]:
        """These arguments, made such that a stop or a hold of its process reaches all its work."""
        return arguments

    def continue_command(self, conversation_id: str) -> tuple[str, ...]: ...


def box_between_rules(screen: list[str], cursor: tuple[int, int], marks: tuple[str, ...]) -> InputBox:
    """A box between two rules that begins with a mark. A mere hint leaves the cursor at its start."""
    column, row = cursor
    rules = [number for number, line in enumerate(screen) if line.startswith("───")]
    above, below = [n for n in rules if n < row], [n for n in rules if n > row]
    if not (above and below) or not screen[above[-1] + 1].startswith(marks):
        return InputBox.ABSENT
    return InputBox.EMPTY if column <= 2 and below[0] - above[-1] == 2 else InputBox.FILLED


def users_home(environment: Mapping[str, str]) -> Path:
    """A container's user may have none, at which `Path.home` would raise."""
    return Path(environment.get("HOME") or os.path.expanduser("~"))
