"""What the end of a transcript says of its session."""

import zlib
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from console.coding_agents.program import Program, Said, SaidKind
from console.coding_agents.transcript_file import rows_backwards, rows_from
from store.records.vocabulary import Activity
from store.text import head

_WITHIN = 4 * 1024 * 1024
_HEAD = 256 * 1024
_REMEMBERED_FILES = 512
_KEPT_OF_A_RESULT = 400
_STRANGE_ROWS = 12
"""So many rows in a row that are not understood mean that the format has changed."""
_TURN_ENDS = (SaidKind.ERROR, SaidKind.INTERRUPTED, SaidKind.TURN_OVER, SaidKind.SESSION_OVER)


@dataclass(slots=True)
class LastTurn:
    steps: list[Said] = field(default_factory=list)
    """The latest first, back to the last prompt and the last reply."""
    is_understood: bool = True
    model: str | None = None

    def latest(self, kind: SaidKind) -> Said | None:
        return next((step for step in self.steps if step.kind is kind), None)

    @property
    def activity(self) -> Activity | None:
        if not (self.is_understood and self.steps):
            return None
        return Activity.IDLE if self.steps[0].kind in _TURN_ENDS else Activity.WORKING

    @property
    def ending(self) -> Said | None:
        """The last thing that happened, apart from the marks that a turn or the session is over."""
        marks = (SaidKind.TURN_OVER, SaidKind.SESSION_OVER)
        return next((step for step in self.steps if step.kind not in marks), None)

    @property
    def open_calls(self) -> list[Said]:
        """Those of the turn under way that have no result, the earliest first."""
        answered, calls = set(), []
        for step in self.steps:
            if step.kind in _TURN_ENDS or step.kind is SaidKind.PROMPT:
                break
            if step.kind is SaidKind.RESULT:
                answered.add(step.call_id)
            elif step.kind is SaidKind.CALL and step.call_id not in answered:
                calls.append(step)
        return calls[::-1]

    @property
    def finished_calls(self) -> list[tuple[Said, Said]]:
        """Each call since the last prompt with its result, in the order of the results."""
        steps = list(takewhile(lambda step: step.kind is not SaidKind.PROMPT, self.steps))[::-1]
        calls = {step.call_id: step for step in steps if step.kind is SaidKind.CALL}
        return [
            (calls[step.call_id], step)
            for step in steps
            if step.kind is SaidKind.RESULT and step.call_id in calls
        ]

    @property
    def changed_at(self) -> datetime | None:
        return next((step.at for step in self.steps if step.at), None)


def read_last_turn(program: Program, path: Path) -> LastTurn:
    """The file is read again only when it has changed. Raises OSError."""
    status = path.stat()
    version, known = (status.st_size, status.st_mtime_ns), _versions_of(path)
    if (turn := known.get(version)) is None:
        turn = _read(program, path)
        known.clear()
        known[version] = turn
    return turn


@lru_cache(maxsize=_REMEMBERED_FILES)
def _versions_of(path: Path) -> dict[tuple[int, int], LastTurn]:
    """Keyed by path alone, so that a busy transcript does not fill the cache with its own past."""
    return {}


def _read(program: Program, path: Path) -> LastTurn:
    turn, wanted, strange = LastTurn(), {SaidKind.PROMPT, SaidKind.REPLY}, 0
    for row in rows_backwards(program, path, _WITHIN):
        if row.steps is None and not turn.steps:
            strange += 1
            turn.is_understood = strange < _STRANGE_ROWS
        for step in reversed(row.steps or ()):
            turn.model = turn.model or step.model
            if step.kind not in (SaidKind.NOTE, SaidKind.QUEUED):
                turn.steps.append(_shortened(step) if step.kind is SaidKind.RESULT else step)
                wanted.discard(step.kind)
        if not wanted:
            break
    return turn


def _shortened(result: Said) -> Said:
    """A result can be megabytes. Its start is kept to be quoted, and a checksum to tell it from others."""
    if len(result.text) <= _KEPT_OF_A_RESULT:
        return result
    checksum = zlib.crc32(result.text.encode(errors="replace"))
    return replace(result, text=f"{head(result.text, _KEPT_OF_A_RESULT)}… {checksum:x}")


def read_first_prompt(program: Program, path: Path) -> str | None:
    steps = (step for row in rows_from(program, path, 0, _HEAD) for step in row.steps or ())
    return next((step.text for step in steps if step.kind is SaidKind.PROMPT), None)
