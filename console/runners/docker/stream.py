"""The engine's one event stream, kept open."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from console.runners.docker.engine import Engine, EngineAwayError, EngineEvent, EngineFacts, RefusedError
from store.errors import UserError

_FIRST_CONTACT = 10.0
_USUAL_FACTS = EngineFacts(live_restore=False, is_podman=False)


class EventStream:
    """Tells `hear` of each event, and gives it None whenever the stream opens or breaks."""

    def __init__(self, engine: Engine, hear: Callable[[EngineEvent | None], None], retry: float) -> None:
        self._engine, self._hear, self._retry = engine, hear, retry
        self._recent: deque[EngineEvent] = deque(maxlen=1024)
        self._fault: str | None = "Docker does not answer.\nCheck that it runs."
        self.facts = _USUAL_FACTS
        """Of the engine that answered last."""
        self.broke_at = 0
        """When an open stream last ended, in nanoseconds since 1970."""
        self._tried = threading.Event()
        self._closed = threading.Event()
        threading.Thread(target=self._listen, name="docker-events", daemon=True).start()

    def require(self) -> None:
        """Raise EngineAwayError while the stream is down, since without events a stop looks like a crash."""
        self._tried.wait(_FIRST_CONTACT)
        if fault := self._fault:
            raise EngineAwayError(fault)

    def remembered(self) -> list[EngineEvent]:
        return list(self._recent.copy())

    def close(self) -> None:
        self._closed.set()

    def _listen(self) -> None:
        while not self._closed.is_set():
            try:
                with self._engine.events() as events:
                    with suppress(RefusedError):  # a proxy may allow only the calls on containers
                        self.facts = self._engine.facts()
                    self._change(None)
                    for event in events:
                        self._recent.append(event)
                        self._hear(event)
                self._change("Docker ended its event stream.\nCheck that it runs.")
            except UserError as error:
                self._change(str(error))
            self._closed.wait(self._retry)

    def _change(self, fault: str | None) -> None:
        before, self._fault = self._fault, fault
        if fault and before is None:
            self.broke_at = time.time_ns()
        self._tried.set()
        if before != fault:
            self._hear(None)
