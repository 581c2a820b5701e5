"""Runs as the system shows them, for when the store or the state folder cannot be believed."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class FoundRun:
    kind: str
    """The runner that can adopt it."""
    run_id: str
    agent_id: str | None
    """None if the run is closed to us."""
    workspace: Path
    """Where its workspace is now, or where it was if that is gone."""
    pid: int
    """The leader of its process group."""
    uid: int
    may_signal: bool
