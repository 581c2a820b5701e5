"""Enforces `max_memory`, on a thread of its own, which exists only once some run has a limit."""

import threading
import time
from dataclasses import dataclass

from console.monitor.log import log
from console.rules.memory import past_memory_limit, spell_overrun
from console.runners.measuring import MemoryLimiter
from console.runners.registry import runner_type
from console.workspace.workspace import Workspace
from store.errors import DatabaseAwayError
from store.files import layout
from store.records.agents import Agent, Run

_LOOK_SECONDS = 0.5
_CONFIRM_SECONDS = 0.05
_LONGEST_PAUSE_SECONDS = 2.0
_PAUSE_PER_WORK = 20
"""A large fleet is looked at less often, to keep to a twentieth of a core."""


@dataclass(frozen=True, slots=True)
class _Limited:
    agent_id: str
    run: Run
    limit: int


class MemoryGuard:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._limited: dict[str, _Limited] = {}
        self._limiters: dict[str, MemoryLimiter] = {}
        self._has_work, self._closed = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None

    def follow(self, agent: Agent, run: Run) -> None:
        """Hold the run to its agent's limit as that is now, or to none."""
        limit = agent.setup.max_memory if agent.setup else None
        if limit is None or run.started_at is None or not runner_type(run.runner.kind).can_limit_memory:
            self.forget(run.id)
            return
        self._limited[run.id] = _Limited(agent.id, run, limit)
        self._has_work.set()
        if self._thread is None:
            self._thread = threading.Thread(target=self._watch, name="memory-guard", daemon=True)
            self._thread.start()

    def forget(self, run_id: str) -> None:
        self._limited.pop(run_id, None)

    def close(self) -> None:
        self._closed.set()
        self._has_work.set()
        if self._thread:
            self._thread.join(_LONGEST_PAUSE_SECONDS)

    def _watch(self) -> None:
        last_fault = None
        while not self._closed.is_set():
            if not self._limited:
                self._has_work.wait()
                self._has_work.clear()
                continue
            began = time.thread_time()
            try:
                self._look()
            except Exception as error:  # one bad look must not lift every limit
                if repr(error) != last_fault:
                    log.exception("checking max_memory failed")
                last_fault = repr(error)
            pause = (time.thread_time() - began) * _PAUSE_PER_WORK
            self._closed.wait(min(max(pause, _LOOK_SECONDS), _LONGEST_PAUSE_SECONDS))

    def _look(self) -> None:
        """A run must be over twice running: while it spawns a child, its pages can be counted double."""
        suspects = self._over()
        if suspects and not self._closed.wait(_CONFIRM_SECONDS):
            for limited, used in self._over().items():
                if limited in suspects:
                    self._end(limited, used)

    def _over(self) -> dict[_Limited, int]:
        limited = self._limited.copy()
        found: dict[_Limited, int] = {}
        for kind in {each.run.runner.kind for each in limited.values()}:
            if kind not in self._limiters:
                self._limiters[kind] = runner_type(kind).memory_limiter(self._workspace.root / layout.RUNS)
            limits = {each.run: each.limit for each in limited.values() if each.run.runner.kind == kind}
            found |= {limited[run.id]: used for run, used in self._limiters[kind].over(limits).items()}
        return found

    def _end(self, limited: _Limited, used: int) -> None:
        """The reason is committed before the kill, so that the next monitor can finish either."""
        try:
            with self._workspace.store.write() as tx:
                agent = tx.fleet.agents.get(limited.agent_id)
                if agent is None or agent.runs.current is None or agent.runs.current.id != limited.run.id:
                    return
                tx.put(past_memory_limit(agent, used, limited.limit))
        except DatabaseAwayError as error:  # a leak does not wait for the database
            log.warning("cannot record why %s is killed: %s", limited.agent_id, error)
        self._limiters[limited.run.runner.kind].kill(limited.run)
        log.info("killed %s: %s", limited.agent_id, spell_overrun(used, limited.limit))
