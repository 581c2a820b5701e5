"""Watches the containers of agents that have no run, for a start by someone else."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from console.runners.docker.engine import Engine, EngineEvent
from store.errors import UserError

_RETRY = 5.0


@dataclass
class _Idle:
    name: str
    began: Callable[[], None]
    is_due: bool = True
    started: int | None = None
    """Its latest start at our last look, by which a run too short to be seen alive is known."""


class ContainerLookout:
    """It asks the engine only after an event, so that stopped agents cost nothing."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._idle: dict[str, _Idle] = {}
        self._woken = threading.Event()
        self._closed = False
        threading.Thread(target=self._look_out, name="docker-lookout", daemon=True).start()

    def watch(self, agent_id: str, name: str, began: Callable[[], None]) -> None:
        self._idle[agent_id] = _Idle(name, began)
        self._woken.set()

    def unwatch(self, agent_id: str) -> None:
        self._idle.pop(agent_id, None)

    def hear(self, event: EngineEvent | None) -> None:
        """None says that the stream has broken or come back."""
        if event and event.action not in ("start", "rename"):
            return
        for idle in list(self._idle.values()):
            if event is None or event.name == idle.name or event.container.startswith(idle.name):
                idle.is_due = True
                self._woken.set()

    def close(self) -> None:
        self._closed = True
        self._woken.set()

    def _look_out(self) -> None:
        while not self._closed:
            self._woken.wait(_RETRY if any(idle.is_due for idle in list(self._idle.values())) else None)
            self._woken.clear()
            with suppress(UserError):
                for idle in list(self._idle.values()):
                    if idle.is_due:
                        self._look_at(idle)

    def _look_at(self, idle: _Idle) -> None:
        idle.is_due = False  # first, so that an event during the look brings another
        try:
            now = self._engine.inspect(idle.name)
        except UserError:
            idle.is_due = True
            raise
        before, idle.started = idle.started, now.started if now else 0
        if now and (now.alive or (before is not None and now.started > before)):
            idle.began()
