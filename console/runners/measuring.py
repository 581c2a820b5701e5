"""What a run uses of the machine. Any process may ask, with or without a monitor."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

from store.records.agents import Run


@dataclass(frozen=True, slots=True)
class Measurement:
    at: float
    """When it was taken, by `time.monotonic`."""
    cpu_seconds: float
    """A counter: only its rise between two readings means anything. It may fall when a process leaves."""
    memory_bytes: int
    processes: int | None = None
    is_partial: bool = False
    """Some of the memory could not be seen, so the run uses at least this much."""


class Meter(Protocol):
    """One thread uses it. It may block, but briefly: `status` waits for two readings."""

    def read(self, runs: Collection[Run]) -> dict[str, Measurement]:
        """Readings by run id. A run that has ended or cannot be seen is left out, and is no error."""


class MemoryLimiter(Protocol):
    def over(self, limits: Mapping[Run, int]) -> dict[Run, int]:
        """The memory of each run that is past its limit. It must be cheap while none is."""

    def kill(self, run: Run) -> None:
        """End the run at once, so that its runner reports a crash. It may be called again."""
