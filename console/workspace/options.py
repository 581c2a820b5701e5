"""The global flags, as every command and the console receive them."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Options:
    root: Path
    database: str | None = None
    read_only: bool = False
    now: datetime | None = None
