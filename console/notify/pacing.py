"""Stay under a service's rate limits."""

from collections import deque
from collections.abc import Sequence


class Pacer:
    def __init__(self, limits: Sequence[tuple[int, float]]) -> None:
        """Each limit is so many requests in so many seconds."""
        self._limits = limits
        self._sent: deque[float] = deque(maxlen=max((count for count, _ in limits), default=0))

    def wait_at(self, now: float) -> float:
        """Seconds until the next request fits every limit."""
        waits = [self._sent[-count] + span - now for count, span in self._limits if len(self._sent) >= count]
        return max([0.0, *waits])

    def record(self, now: float) -> None:
        self._sent.append(now)
