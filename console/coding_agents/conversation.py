"""A conversation as lines for people."""

from collections.abc import Iterable
from pathlib import Path

from console.coding_agents.program import Program, Said, SaidKind
from console.coding_agents.transcript_file import rows_backwards, rows_from
from store.text import clean, head

_MARKS = {
    SaidKind.PROMPT: "> ",
    SaidKind.REPLY: "● ",
    SaidKind.CALL: "→ ",
    SaidKind.RESULT: "  ",
    SaidKind.NOTE: "· ",
    SaidKind.ERROR: "✗ ",
}
_MOST_RESULT_LINES = 40
_MOST_CHARACTERS = 100_000
_LOOKS_BACK = 64 * 1024 * 1024
_PER_READ = 4 * 1024 * 1024


def lines_of(step: Said, whole: bool = False) -> list[str]:
    if step.kind is SaidKind.INTERRUPTED:
        return ["· interrupted"]
    if step.kind not in _MARKS:
        return []
    lines = clean(head(step.text, _MOST_CHARACTERS)).strip("\n").splitlines()
    lines += [f"{number}. {clean(option)}" for number, option in enumerate(step.options, 1)]
    if step.kind is SaidKind.RESULT and len(lines) > _MOST_RESULT_LINES and not whole:
        half = _MOST_RESULT_LINES // 2
        lines = [*lines[:half], f"… {len(lines) - _MOST_RESULT_LINES} more lines", *lines[-half:]]
    mark = "  ✗ " if step.failed else _MARKS[step.kind]
    marked = [f"{mark}{line}" for line in lines[:1]] + [f"{' ' * len(mark)}{line}" for line in lines[1:]]
    return ["", *marked] if step.kind is SaidKind.PROMPT else marked


class ConversationFollower:
    """Begins with at least the last so many lines, and then gives what is added."""

    def __init__(self, program: Program, path: Path, backlog: int, end: int | None = None) -> None:
        """With an `end`, it gives nothing after that offset."""
        self._program, self._path, self._backlog, self._end = program, path, backlog, end
        self._offset: int | None = None
        self._start = 0

    @property
    def has_earlier(self) -> bool:
        return self._start > 0

    def read(self) -> list[str]:
        if self._offset is None or self._offset > self._path.stat().st_size:
            self._offset = 0
            return self._read_back(self._end)
        if self._end is not None:
            return []
        lines = []
        for row in rows_from(self._program, self._path, self._offset, _PER_READ):
            lines += _lines(row.steps or ())
            self._offset = row.end
        return lines

    def earlier(self) -> list[str]:
        """The page before all that has been given."""
        return self._read_back(self._start)

    def _read_back(self, before: int | None) -> list[str]:
        """At least the backlog, in whole rows."""
        lines: list[str] = []
        self._start = 0
        for row in rows_backwards(self._program, self._path, _LOOKS_BACK, before):
            self._offset, self._start = self._offset or row.end, row.start
            lines[:0] = _lines(row.steps or ())
            if len(lines) >= self._backlog:
                break
        return lines


def _lines(steps: Iterable[Said]) -> list[str]:
    return [line for step in steps for line in lines_of(step)]
