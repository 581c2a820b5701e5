"""The file that ties a run to one start of a container."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from console.runners.opening import open_shared


@dataclass(frozen=True, slots=True)
class Record:
    container: str = ""
    tty: bool = False
    before: int = 0
    """The container's start time before we asked for a start. If it has changed, Docker obeyed."""
    began: int | None = None
    """Where its output begins."""
    started: int | None = None
    """Its latest start: later than `began` after a `docker restart`."""
    stopping: bool = False
    ending: str | None = None
    froze: bool = True
    """A pause is ours to lift. Older records do not say, and may be of a held agent."""
    live_restore: bool = False
    """The engine under which it last ran would leave it running."""
    interrupted: str | None = None


class RecordFile:
    def __init__(self, runs: Path, run_id: str) -> None:
        self._path = runs / f"{run_id}.container"
        self._draft = runs / f"{run_id}.draft"
        self.cursor = runs / f"{run_id}.copied"

    def read(self) -> Record:
        try:
            return Record(**json.loads(self._path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return Record()

    def write(self, record: Record) -> None:
        with open(open_shared(self._draft, os.O_WRONLY | os.O_TRUNC), "w") as draft:
            json.dump(asdict(record), draft)
        os.replace(self._draft, self._path)

    def remove(self) -> None:
        for path in (self._draft, self.cursor, self._path):
            with suppress(OSError):
                path.unlink()
