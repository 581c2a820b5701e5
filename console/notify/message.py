"""A notice on its way out, and why it did not arrive."""

from dataclasses import dataclass

from store.records.outbox import NoticeKind


@dataclass(frozen=True, slots=True)
class OutgoingNotice:
    title: str
    lines: tuple[str, ...]
    kind: NoticeKind
    agent_ids: tuple[str, ...] = ()
    incident_ids: tuple[str, ...] = ()
    key: str = ""
    """The same on every retry, so that a receiver can drop a repeat."""
    short_ending: str | None = None
    """Stands in for the last line where that would be cut."""
    alert: str | None = None
    """The same for an alarm, its reminders and its recoveries."""
    ends_alert: bool = False
    """Whether this recovery leaves none of the alert's incidents open."""


@dataclass(frozen=True, slots=True)
class Failure:
    cause: str
    """One line with the next step. Never holds the channel's URL or secret."""
    retry: bool
    """Whether trying again can help without anyone changing anything."""
    retry_after: float | None = None
    """Seconds to wait, where the service or our own pacing says so."""
