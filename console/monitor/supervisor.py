"""Makes this host's processes and containers match the store, and the store match what became of them."""

import os
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta

from console.coding_agents.streams import readable
from console.config.model import Config
from console.diagnosis.resets import stated_reset
from console.ingest.roster import retire_if_dropped
from console.monitor.launching import launch_of
from console.monitor.log import Decision
from console.monitor.output import OutputReader
from console.monitor.upkeep.leftovers import clear_leftovers
from console.rules.crashes import spell_exit, stopping
from console.runners.process.runner import ProcessRunner
from console.runners.protocol import Exited, Launch, Lost, RunEvent, Runner, Started, StartFailed
from console.transitions import runs
from console.transitions.journal import MONITOR, record
from console.transitions.recovery import end_pause, let_go, verify
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.files import layout
from store.records.agents import Agent, Run
from store.records.diagnosis import Diagnosis
from store.records.history import Crash
from store.records.vocabulary import Category
from store.text import clean


@dataclass
class _Watched:
    """What a runner has been told of one run."""

    launch: Launch
    runner: Runner
    obstacle: Diagnosis | None
    is_asked: bool = False
    is_heard: bool = False
    is_stopping: bool = False
    is_frozen: bool | None = None


class Supervisor:
    def __init__(self, workspace: Workspace, config: Config, wake: Callable[[], None]) -> None:
        self.config = config
        self.output = OutputReader(workspace)
        self.crashes = 0
        self.may_start = True
        self._workspace = workspace
        self._wake = wake
        self._changes = workspace.fleet.subscribe(Agent)
        self._events: deque[RunEvent] = deque()
        self._watched: dict[str, _Watched] = {}
        self._runners: dict[bool, Runner] = {}
        clear_leftovers(workspace)

    @property
    def has_events(self) -> bool:
        return bool(self._events)

    @property
    def is_busy(self) -> bool:
        """Whether some start or stop has yet to be heard of."""
        return self.has_events or any(not w.is_heard or w.is_stopping for w in self._watched.values())

    def take_events(self) -> list[Decision]:
        """An exit and the run that follows it are one transaction. Events wait until it is committed."""
        events = [self._events[index] for index in range(len(self._events))]
        decisions: list[Decision] = []
        with self._workspace.store.write() as tx:
            for event in events:
                decisions += self._take(tx, event)
        for _ in events:
            event = self._events.popleft()
            if watched := self._watched.get(event.run_id):
                watched.is_heard = True
                if isinstance(event, Exited | StartFailed):
                    self._watched.pop(event.run_id).runner.forget(event.agent_id, event.run_id)
        self.crashes += sum(isinstance(each, Crash) and each.counted for each in tx.happenings)
        return decisions

    def tend(self, tx: Transaction, agent_id: str) -> list[Decision]:
        """The decisions on one of this host's agents that need no other host."""
        agent = tx.fleet.agents.get(agent_id)
        if agent is None or agent.host != tx.host:
            return []
        pause = agent.pause
        if pause and pause.until and pause.until <= tx.now and not agent.hold:
            end_pause(tx, agent)
        if not agent.is_supervised:
            let_go(tx, agent_id)
            return []
        verify(tx, agent_id, MONITOR)
        agent = tx.fleet.agents[agent_id]
        if agent.run and agent.setup and agent.run.launch != agent.setup.launch and not agent.run.stopping:
            tx.put(replace(stopping(agent), start_at=tx.now))
            record(tx, "restart", agent.id, MONITOR, "its entry in the config changed")
        if self.may_start and runs.is_due_to_start(agent, tx.now):
            return [Decision(agent.id, runs.begin_run(tx, agent))]
        return []

    def prepare(self) -> list[tuple[_Watched, Agent, Run]]:
        """The committed runs that changed, each with its mailbox made."""
        workspace, changed = self._workspace, []
        with workspace.store.lock:
            agents = [workspace.fleet.agents.get(agent_id) for agent_id in sorted(self._changes.take(Agent))]
        for agent in agents:
            if agent and (run := agent.run) and agent.host == workspace.store.host:
                if run.id not in self._watched:
                    launch, obstacle = launch_of(workspace, self.config, agent, run)
                    obstacle = None if run.started_at else obstacle
                    self._watched[run.id] = _Watched(
                        launch, self._runner(run.container is not None), obstacle
                    )
                changed.append((self._watched[run.id], agent, run))
        return changed

    def enact(self, changed: list[tuple[_Watched, Agent, Run]]) -> None:
        for watched, agent, run in changed:
            if run.stopping or watched.obstacle:
                if not watched.is_stopping:
                    watched.is_stopping = True
                    watched.runner.stop(watched.launch)
                continue
            if not watched.is_asked:
                watched.is_asked = True
                watched.runner.ensure(watched.launch)
                watched.is_frozen = None if run.started_at else False
            if watched.is_frozen != (frozen := agent.hold is not None):
                watched.is_frozen = frozen
                watched.runner.set_frozen(watched.launch, frozen)

    def await_news(self, seconds: float) -> None:
        """Until every run has been heard of once."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            heard = {self._events[index].run_id for index in range(len(self._events))}
            if all(watched.is_heard or run_id in heard for run_id, watched in self._watched.items()):
                return
            time.sleep(0.005)

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()

    def _runner(self, for_containers: bool) -> Runner:
        if for_containers not in self._runners:
            folder = self._workspace.root / layout.RUNS
            if for_containers:
                from console.runners.docker.runner import DockerRunner

                self._runners[True] = DockerRunner(folder, self._hear, os.environ.get("DOCKER_HOST") or None)
            else:
                self._runners[False] = ProcessRunner(folder, self._hear)
        return self._runners[for_containers]

    def _hear(self, event: RunEvent) -> None:
        self._events.append(event)
        self._wake()

    def _take(self, tx: Transaction, event: RunEvent) -> list[Decision]:
        agent = tx.fleet.agents.get(event.agent_id)
        if agent is None or agent.run is None or agent.run.id != event.run_id:
            return []  # late word of an earlier run
        skew = self._workspace.clock.skew
        if isinstance(event, Started):
            run = agent.run
            is_same = run.started_at is not None and (run.pid == event.pid or run.container is None)
            at = run.started_at if is_same else min(event.at + skew, tx.now)
            tx.put(
                replace(agent, run=replace(run, started_at=at, pid=event.pid, lost=None, caveat=event.caveat))
            )
            return []
        if isinstance(event, Lost):
            tx.put(replace(agent, run=replace(agent.run, lost=event.why)))
            return []
        self.output.drain(tx, agent)  # or its last words would count for the next run
        decisions = self._end(tx, tx.fleet.agents[agent.id], agent.run, event, skew)
        retire_if_dropped(tx, agent.id, MONITOR)
        return decisions + self.tend(tx, agent.id)

    def _end(
        self, tx: Transaction, agent: Agent, run: Run, event: Exited | StartFailed, skew: timedelta
    ) -> list[Decision]:
        watched = self._watched.get(run.id)
        obstacle = (
            event.diagnosis if isinstance(event, StartFailed) else watched.obstacle if watched else None
        )
        task_id, reset = agent.claim.task_id if agent.claim else None, None
        if run.stopping or (isinstance(event, Exited) and event.requested and not obstacle):
            if isinstance(event, Exited) and not event.requested and event.exit.code != 0:
                # It died before the request reached it. That is history, and the request says what follows.
                crash = self._crash_of(tx, agent, event, skew)
                tx.add(replace(crash, counted=False))
                record(tx, "crashed", agent.id, MONITOR, f"{crash.status}: {crash.diagnosis.cause}")
            runs.end_on_request(tx, agent)
            return []
        if obstacle:
            crash = Crash(
                run.id, agent.id, tx.now, "did not start", obstacle, obstacle.evidence or "", task_id
            )
        else:
            assert isinstance(event, Exited)
            if event.exit.code == 0:
                runs.end_cleanly(tx, agent, min(event.at + skew, tx.now))
                return []
            crash = self._crash_of(tx, agent, event, skew)
            if crash.diagnosis.provider_limit:
                reset = stated_reset(crash.log_tail, crash.at) or agent.resets_at
        is_hopeless = obstacle is not None and obstacle.category is Category.CONFIG
        after = runs.end_in_crash(tx, agent, crash, reset, is_hopeless)
        restraint = after.suspension or after.pause
        action = "suspended" if after.suspension else "paused"
        return [Decision(agent.id, action, restraint.reason)] if restraint else []

    def _crash_of(self, tx: Transaction, agent: Agent, event: Exited, skew: timedelta) -> Crash:
        log = clean(event.log_tail, also=self._workspace.secrets)
        diagnosis = self._workspace.diagnose(log, event.exit)
        if diagnosis.evidence and (shown := readable(diagnosis.evidence)):  # it may be a JSON event
            diagnosis = replace(diagnosis, evidence=" ".join(shown))
        at, task_id = min(event.at + skew, tx.now), agent.claim.task_id if agent.claim else None
        return Crash(event.run_id, agent.id, at, spell_exit(event.exit), diagnosis, log, task_id)
