"""The global flags, as every command and the console receive them."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from store.files import layout


@dataclass(frozen=True, slots=True)
class Options:
    root: Path
    database: str | None = None
    read_only: bool = False
    now: datetime | None = None

    @property
    def is_home(self) -> bool:
        return str(self.root) == layout.home_workspace()
