"""What a kind of channel must provide. Cleaning, grouping and retries are done for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from console.notify.message import Failure, OutgoingNotice


@dataclass(frozen=True, slots=True)
class Destination:
    """A `[[notify]]` table with its variables expanded."""

    url: str = field(repr=False)
    secret: str | None = field(repr=False)
    mention: tuple[str, ...]
    environ: Mapping[str, str] = field(repr=False)
    time_limit: float
    """Seconds for one request."""


class Adapter(Protocol):
    """One serves one channel, a notice at a time, so it may keep state such as its pace."""

    keys: ClassVar[frozenset[str]]
    """Which of `secret` and `mention` it takes."""
    takes_http_url: ClassVar[bool]
    expects_secret: ClassVar[bool]
    """Whether `doctor` remarks on a missing one."""

    def deliver(self, message: OutgoingNotice, to: Destination) -> Failure | None:
        """Fit the notice to the service, defuse its mentions and send it, in a bounded time."""
