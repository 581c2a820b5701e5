"""A machine that slept, or a clock that was set, must not look like a fleet gone silent."""

import time
from dataclasses import replace
from datetime import timedelta

from console.rules.time_jumps import shifted
from console.transitions.journal import MONITOR, record
from store.clock import Clock
from store.db.transaction import Transaction
from store.durations import short_age
from store.records.events import EventKind

_TOLERANCE = timedelta(seconds=3)


class JumpWatch:
    """The monotonic clock stands still in sleep and cannot be set, so it tells how much time really ran."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.accept()

    @property
    def jump(self) -> timedelta | None:
        if self._clock.fixed:
            return None
        jump = self._clock.now() - self._wall - timedelta(seconds=time.monotonic() - self._monotonic)
        return jump if abs(jump) > _TOLERANCE else None

    def accept(self) -> None:
        self._wall, self._monotonic = self._clock.now(), time.monotonic()


def absorb_jump(tx: Transaction, jump: timedelta) -> None:
    """Move the marks from which this host's timeouts are counted."""
    for agent in list(tx.fleet.agents.values()):
        if agent.host != tx.host:
            continue
        tx.put(shifted(agent, jump, tx.now))
        if review := tx.fleet.open_reviews.get(agent.cases.review_id or ""):
            limits_from, turn_since = (
                min(at + jump, tx.now) for at in (review.limits_from, review.turn_since)
            )
            tx.put(replace(review, limits_from=limits_from, turn_since=turn_since))
    direction = "forward" if jump > timedelta(0) else "back"
    record(
        tx,
        EventKind.CLOCK_JUMP,
        None,
        MONITOR,
        f"the clock jumped {direction} by {short_age(abs(jump))}; that is no silence",
    )
