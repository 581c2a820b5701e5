"""The engine's one event stream, kept open."""

import threading
from collections import deque
from collections.abc import Callable

from console.runners.docker.engine import Engine, EngineAwayError, EngineEvent
from store.errors import UserError

_FIRST_CONTACT = 10.0


class EventStream:
    """Tells `hear` of each event, and gives it None whenever the stream opens or breaks."""

    def __init__(self, engine: Engine, hear: Callable[[EngineEvent | None], None], retry: float) -> None:
        self._engine, self._hear, self._retry = engine, hear, retry
        self._recent: deque[EngineEvent] = deque(maxlen=1024)
        self._fault: str | None = "Docker does not answer.\nCheck that it runs."
        self._tried = threading.Event()
        self._closed = threading.Event()
        threading.Thread(target=self._listen, name="docker-events", daemon=True).start()

    def require(self) -> None:
        """Raise EngineAwayError while the stream is down, since without events a stop looks like a crash."""
        self._tried.wait(_FIRST_CONTACT)
        if fault := self._fault:
            raise EngineAwayError(fault)

    def remembered(self, container: str) -> list[EngineEvent]:
        return [event for event in self._recent.copy() if event.container == container]

    def close(self) -> None:
        self._closed.set()

    def _listen(self) -> None:
        while not self._closed.is_set():
            try:
                with self._engine.events() as events:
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
        self._tried.set()
        if before != fault:
            self._hear(None)
