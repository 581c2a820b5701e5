"""Incidents and reviews in memory. Settled ones pile up for ever, so they are read only when asked for."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from store.records.cases import Incident, Review

C = TypeVar("C", bound=Incident | Review)
SETTLED_BY: dict[type, str] = {Incident: "archived", Review: "wound_up"}
"""The flag which says that nothing is left to do for a closed case."""
_EVER = datetime(1, 1, 2, tzinfo=UTC)


class Cases(dict[str, C]):
    """Iterating gives the unsettled cases. A lookup by id finds any case, and may query the database."""

    def __init__(self, load: Callable[[str | datetime], None]) -> None:
        """`load` reads the settled case with that id, or those closed since that time, into the fleet."""
        super().__init__()
        self.total = 0
        """How many there are, with the settled ones."""
        self.settled: dict[str, C] = {}
        self._load = load
        self.loaded_since: datetime | None = None

    def __missing__(self, key: str) -> C:
        if key and key not in self.settled and self.loaded_since != _EVER:
            self._load(key)
        return self.settled[key]

    def __contains__(self, key: object) -> bool:
        return self.get(str(key)) is not None

    def get(self, key: str) -> C | None:  # type: ignore[override]
        try:
            return self[key]
        except KeyError:
            return None

    def holds(self, key: str) -> bool:
        """Whether the case is in memory."""
        return super().__contains__(key) or key in self.settled

    def load(self, closed_since: datetime = _EVER) -> None:
        """Read the settled cases closed since then, unless that was done. Subscribers hear of them."""
        if self.loaded_since is None or closed_since < self.loaded_since:
            self._load(closed_since)
            self.loaded_since = closed_since

    def with_settled(self, closed_since: datetime = _EVER) -> list[C]:
        self.load(closed_since)
        recent = [case for case in self.settled.values() if case.closed_at and case.closed_at >= closed_since]
        return [*recent, *self.values()]

    def place(self, key: str, case: C | None) -> C | None:
        """Replace or remove a case, and return what memory held."""
        old = self.pop(key, None) or self.settled.pop(key, None)
        if case is not None:
            is_settled = case.closed_at and getattr(case, SETTLED_BY[type(case)])
            (self.settled if is_settled else self)[key] = case
        return old
