"""How a run ended, as a runner keeps it on disk until the monitor has committed it."""

import json
import signal
from dataclasses import dataclass
from datetime import UTC, datetime

from store.records.diagnosis import Exit


@dataclass(frozen=True, slots=True)
class Ending:
    at: datetime
    exit: Exit
    log_tail: str
    requested: bool

    def to_json(self) -> str:
        how = self.exit
        fields = [self.at.timestamp(), how.code, how.signal, how.out_of_memory, self.log_tail, self.requested]
        return json.dumps(fields)

    @staticmethod
    def from_json(text: str) -> "Ending":
        at, code, number, out_of_memory, log_tail, requested = json.loads(text)
        return Ending(datetime.fromtimestamp(at, UTC), Exit(code, number, out_of_memory), log_tail, requested)


def exit_of(status: int | None) -> Exit:
    """Shells and Docker alike give 128 plus the signal's number, so `exit 137` reads as SIGKILL."""
    if status is not None and 128 < status < 128 + signal.NSIG:
        return Exit(signal=status - 128)
    return Exit(code=status)
