"""Whether the prompt that a hook was called for is still open, by the program's own records."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Protocol

from console.coding_agents.json_rows import object_in


class Prompt(Protocol):
    program_pid: int
    names_its_call: bool
    """Whether its transcript will give the id of the call."""

    def call_ids(self) -> list[str]:
        """The open calls that it may be for, the earliest first."""

    def is_open(self, call_id: str) -> bool: ...


class NewRows:
    """A transcript's rows, from so many bytes before its present end."""

    def __init__(self, path: str, looks_back: int) -> None:
        self._path, self._offset = path, 0
        with suppress(OSError):
            self._offset = max(0, os.path.getsize(path) - looks_back)

    def read(self) -> Iterator[dict[str, Any]]:
        with suppress(OSError), open(self._path, "rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                yield object_in(line)
