"""Threads for whatever may be slow, so that supervision never waits."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TypeVarTuple

from store.errors import UserError

Ts = TypeVarTuple("Ts")
_PAUSE_AFTER_FAULT = 1.0


log = logging.getLogger("agent-console")


class Workers:
    def __init__(self, wake: Callable[[], None]) -> None:
        self.cancel = threading.Event()
        self._wake = wake
        self._lanes: dict[str, threading.Thread] = {}

    def start(self, lane: str, work: Callable[[*Ts], object], *arguments: *Ts) -> bool:
        """A lane does one thing at a time. Returns False if it is taken; its end wakes the monitor."""
        if lane in self._lanes or self.cancel.is_set():
            return False

        def run() -> None:
            try:
                work(*arguments)
            except Exception as error:  # the work is still in the store, and is picked up again
                log.warning("%s failed: %s", lane, error, exc_info=not isinstance(error, UserError | OSError))
                self.cancel.wait(_PAUSE_AFTER_FAULT)
            finally:
                del self._lanes[lane]
                self._wake()

        thread = self._lanes[lane] = threading.Thread(target=run, name=lane, daemon=True)
        thread.start()
        return True

    def count(self, prefix: str = "") -> int:
        return sum(lane.startswith(prefix) for lane in list(self._lanes))

    def close(self, seconds: float) -> None:
        self.cancel.set()
        deadline = time.monotonic() + seconds
        for thread in list(self._lanes.values()):
            thread.join(max(0.0, deadline - time.monotonic()))
