"""Which things time will next change, so that nothing has to look at the whole fleet."""

import heapq
from datetime import datetime


class Agenda:
    def __init__(self) -> None:
        self._due: dict[str, datetime] = {}
        self._heap: list[tuple[datetime, str]] = []

    def note(self, key: str, at: datetime | None) -> None:
        """An earlier time that is already noted stands: an extra look is cheap, and the heap stays small."""
        if at is not None and (key not in self._due or at < self._due[key]):
            self._due[key] = at
            heapq.heappush(self._heap, (at, key))

    def take_due(self, now: datetime) -> set[str]:
        due = set()
        while self._heap and self._heap[0][0] <= now:
            at, key = heapq.heappop(self._heap)
            if self._due.get(key) == at:
                del self._due[key]
                due.add(key)
        return due

    @property
    def earliest(self) -> datetime | None:
        return self._heap[0][0] if self._heap else None
