"""The global flags, as every command and the console receive them."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from store.files import layout


@dataclass(frozen=True, slots=True)
class Options:
    root: Path
    database: str | None = None
    read_only: bool = False
    now: datetime | None = None
    at: datetime | None = None
    """The past moment to show. Set it through `looking_back`."""

    @property
    def is_home(self) -> bool:
        return str(self.root) == layout.home_workspace()

    def looking_back(self, at: datetime) -> "Options":
        return replace(self, at=at, read_only=True)
