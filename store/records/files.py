"""A file of the workspace, as a host last read it."""

from dataclasses import dataclass
from datetime import datetime

from store.records.entries import Entry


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
