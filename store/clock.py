"""The fleet's time."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta


@dataclass
class Clock:
    fixed: datetime | None = None
    skew: timedelta = timedelta(0)
    """The database server's clock less this host's. Hosts that share a database all go by the server's."""

    def now(self) -> datetime:
        return self.fixed or datetime.now(UTC) + self.skew

    def from_timestamp(self, seconds: float) -> datetime:
        """A time on this host, such as a file's, on the fleet's clock."""
        return datetime.fromtimestamp(seconds, UTC) + self.skew
