"""Makes this host's runs match the store, and the store match what became of them."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from console.coding_agents.streams import readable, readable_evidence
from console.diagnosis.resets import stated_reset
from console.ingest.batches import within_budget
from console.ingest.roster import retire_if_dropped
from console.monitor.advice import with_own_fixes
from console.monitor.changes.tracker import RunBegan, RunEnded, RunNews
from console.monitor.good_output import familiar_lines
from console.monitor.launching import launch_of
from console.monitor.log import Decision
from console.monitor.lookouts import Lookouts
from console.monitor.memory_guard import MemoryGuard
from console.monitor.output import OutputReader
from console.monitor.upkeep.leftovers import clear_leftovers
from console.owners.registry import owner_of
from console.rules import runs as rules
from console.rules.crashes import NOT_STARTED, spell_exit
from console.rules.good_runs import ended_well
from console.rules.restraints import is_pause_over
from console.rules.runs import RunEnd
from console.rules.schedule import awaits_slot, with_next_slot
from console.runners.protocol import Exited, Launch, Lost, RunEvent, Runner, Started, StartFailed, Unwell
from console.runners.registry import runner_type
from console.transitions import runs
from console.transitions.journal import MONITOR, record
from console.transitions.recovery import end_pause, let_go, verify
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.files import layout
from store.records.agents import Agent, Run
from store.records.diagnosis import Diagnosis
from store.records.events import EventKind
from store.records.history import Crash
from store.records.policy import Policy
from store.text import clean, one_line

_LAST_WORDS = 3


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


@dataclass(frozen=True, slots=True)
class _Cause:
    """Why a run failed, worked out before the fleet is locked."""

    status: str
    diagnosis: Diagnosis
    log_tail: str


class Supervisor:
    def __init__(self, workspace: Workspace, wake: Callable[[], None]) -> None:
        self.output = OutputReader(workspace)
        self.news: deque[RunNews] = deque()
        self.crashes = 0
        self.may_start = True
        self._workspace = workspace
        self._wake = wake
        self._memory = MemoryGuard(workspace)
        self._changes = workspace.fleet.subscribe(Agent)
        self._events: deque[RunEvent] = deque()
        self._watched: dict[str, _Watched] = {}
        self._runners: dict[str, Runner] = {}
        self._lookouts = Lookouts(self._runner, wake)
        clear_leftovers(workspace)

    @property
    def has_events(self) -> bool:
        return bool(self._events) or (self.may_start and self._lookouts.has_sightings)

    @property
    def is_busy(self) -> bool:
        """Whether some start or stop has yet to be heard of."""
        return self.has_events or any(not w.is_heard or w.is_stopping for w in self._watched.values())

    def take_events(self) -> list[Decision]:
        """Take one batch. An exit and the next run are one transaction, and events wait for its commit."""
        if self.may_start and self._lookouts.has_sightings:
            return self._lookouts.adopt_one(self._workspace.store)
        waiting = [self._events[index] for index in range(len(self._events))]
        # An ended run's log is read first, or its last words would count for the next run.
        ended = {event.agent_id for event in waiting if isinstance(event, Exited | StartFailed)}
        unread = ended - self.output.drain(ended)
        events, causes = [], {}
        for event in within_budget(event for event in waiting if event.agent_id not in unread):
            events.append(event)
            if isinstance(event, Exited | StartFailed):
                causes[event.run_id] = self._cause_of(event)
        if not events:
            return []
        self._workspace.remember_secrets()  # a runner may have learned some, such as a container's
        decisions: list[Decision] = []
        with self._workspace.store.write() as tx:
            for event in events:
                decisions += self._take(tx, event, causes.get(event.run_id))
        for event in events:
            self._events.remove(event)
            if watched := self._watched.get(event.run_id):
                watched.is_heard = True
                if isinstance(event, Exited | StartFailed):
                    self._memory.forget(event.run_id)
                    self._watched.pop(event.run_id).runner.forget(event.agent_id, event.run_id)
        self.crashes += sum(isinstance(each, Crash) and each.counted for each in tx.happenings)
        return decisions

    def tend(self, tx: Transaction, agent_id: str) -> list[Decision]:
        """The decisions on one of this host's agents that need no other host."""
        agent = tx.fleet.agents.get(agent_id)
        if agent is None or agent.host != tx.host:
            return []
        if is_pause_over(agent, tx.now) and not agent.restraints.hold:
            end_pause(tx, agent)
        if not owner_of(agent).starts_runs:
            let_go(tx, agent_id)
            return []
        verify(tx, agent_id, MONITOR)
        agent = tx.fleet.agents[agent_id]
        if rules.is_outdated(agent):
            tx.put(rules.restarting(agent, tx.now))
            record(tx, EventKind.RESTART, agent.id, MONITOR, "its entry in the config changed")
        if awaits_slot(agent):
            tx.put(with_next_slot(agent, tx.now, _local_zone()))
        if self.may_start and rules.is_due_to_start(agent, tx.now):
            return [Decision(agent.id, runs.begin_run(tx, agent))]
        return []

    def prepare(self) -> list[tuple[_Watched, Agent, Run]]:
        """The committed runs that changed, each with its mailbox made."""
        workspace, changed = self._workspace, []
        with workspace.store.lock:
            agents = {name: workspace.fleet.agents.get(name) for name in sorted(self._changes.take(Agent))}
        for name, agent in agents.items():
            self._lookouts.follow(name, agent if agent and agent.host == workspace.store.host else None)
            if agent and (run := agent.runs.current) and agent.host == workspace.store.host:
                if run.id not in self._watched:
                    launch, obstacle = launch_of(workspace, workspace.config_to_use(), agent, run)
                    obstacle = None if run.started_at else obstacle
                    self._watched[run.id] = _Watched(launch, self._runner(run.runner.kind), obstacle)
                changed.append((self._watched[run.id], agent, run))
        return changed

    def enact(self, changed: list[tuple[_Watched, Agent, Run]]) -> None:
        for watched, agent, run in changed:
            self._memory.follow(agent, run)
            if run.stopping or watched.obstacle:
                if not watched.is_stopping:
                    watched.is_stopping = True
                    watched.runner.stop(
                        _with_stop_policy(watched.launch, self._workspace.fleet.policy_of(agent))
                    )
                continue
            if not watched.is_asked:
                watched.is_asked = True
                watched.runner.ensure(watched.launch)
                watched.is_frozen = None if run.started_at else False
            frozen = agent.restraints.hold is not None
            if watched.is_frozen != frozen and runner_type(run.runner.kind).can_freeze:
                watched.is_frozen = frozen
                watched.runner.set_frozen(watched.launch, frozen)

    def ask_again(self) -> None:
        """Have the runners repeat what they know of each run, for a store that has forgotten it."""
        for watched in self._watched.values():
            watched.is_asked = False

    def await_news(self, seconds: float) -> None:
        """Until every run has been heard of once."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            heard = {self._events[index].run_id for index in range(len(self._events))}
            if all(watched.is_heard or run_id in heard for run_id, watched in self._watched.items()):
                return
            time.sleep(0.005)

    def close(self) -> None:
        self._memory.close()
        for runner in self._runners.values():
            runner.close()

    def _runner(self, kind: str) -> Runner:
        if kind not in self._runners:
            self._runners[kind] = runner_type(kind).make(self._workspace.root / layout.RUNS, self._hear)
        return self._runners[kind]

    def _hear(self, event: RunEvent) -> None:
        self._events.append(event)
        self._wake()

    def _take(self, tx: Transaction, event: RunEvent, cause: _Cause | None) -> list[Decision]:
        agent = tx.fleet.agents.get(event.agent_id)
        run = agent.runs.current if agent else None
        if agent is None or run is None or run.id != event.run_id:
            return []  # late word of an earlier run
        if isinstance(event, Started):
            watched = self._watched.get(run.id)
            if watched and watched.launch.remark and run.started_at is None:
                record(tx, EventKind.CONVERSATION_GONE, agent.id, MONITOR, watched.launch.remark)
            tx.put(rules.with_run_seen(agent, self._fleet_time(tx, event.at), event.pid, event.caveat))
            self.news.append(RunBegan(agent.id, run.id, self._workspace.config_to_use()))
            return []
        if isinstance(event, Lost):
            tx.put(rules.with_run_lost(agent, event.why))
            return []
        if isinstance(event, Unwell):
            evidence = clean(event.diagnosis.evidence or "") or None
            runs.mark_unwell(tx, agent, replace(event.diagnosis, evidence=evidence))
            return []
        decisions = self._end(tx, agent, run, event, cause)
        retire_if_dropped(tx, agent.id, MONITOR)
        return decisions + self.tend(tx, agent.id)

    def _end(
        self, tx: Transaction, agent: Agent, run: Run, event: Exited | StartFailed, cause: _Cause | None
    ) -> list[Decision]:
        if rules.runs_despite_restraint(agent):
            tx.put(rules.without_run(agent))
            return []
        if isinstance(event, Exited) and not self._obstacle_of(event):
            ending = rules.ending_of(run, event.exit, event.requested, bool(event.interrupted))
            at = self._fleet_time(tx, event.at)
        else:
            ending, at = rules.ending_of(run, None, was_requested=False), tx.now
        length, policy = rules.lived(agent, at), tx.fleet.policy_of(agent)
        is_good = cause is None and ended_well(ending, length, policy)
        output = event.log_tail if is_good and isinstance(event, Exited) else ""
        self.news.append(RunEnded(agent.id, run.id, ending, length, policy, output))
        if ending is RunEnd.REQUESTED:
            runs.end_on_request(tx, agent)
            return []
        if ending is RunEnd.INTERRUPTED:
            assert isinstance(event, Exited) and event.interrupted
            runs.end_in_interruption(tx, agent, at, event.interrupted)
            return [Decision(agent.id, EventKind.INTERRUPTED)]
        if ending is RunEnd.CLEAN and cause is None:
            assert isinstance(event, Exited)
            left = event.left_running and one_line(event.left_running, 200)
            runs.end_cleanly(tx, agent, at, left, event.left_successor)
            return []
        assert cause is not None
        task_id = agent.claim.task_id if agent.claim else None
        diagnosis = self._workspace.corrected(cause.diagnosis)
        crash = Crash(run.id, agent.id, at, cause.status, diagnosis, cause.log_tail, task_id)
        if ending is RunEnd.DIED_BEFORE_REQUEST:
            runs.record_crash(tx, replace(crash, counted=False))
            runs.end_on_request(tx, agent)
            return []
        reset = stated_reset(crash.log_tail, at) if crash.diagnosis.provider_limit else None
        agent = runs.end_in_crash(
            tx, agent, crash, reset or agent.work.resets_at, ending is not RunEnd.NOT_STARTED
        )
        if suspension := agent.restraints.suspension:
            return [Decision(agent.id, EventKind.SUSPENDED, suspension.reason)]
        pause = agent.restraints.pause
        return [Decision(agent.id, EventKind.PAUSED, pause.reason)] if pause else []

    def _obstacle_of(self, event: Exited | StartFailed) -> Diagnosis | None:
        if isinstance(event, StartFailed):
            return event.diagnosis
        watched = self._watched.get(event.run_id)
        return watched.obstacle if watched else None

    def _cause_of(self, event: Exited | StartFailed) -> _Cause | None:
        if obstacle := self._obstacle_of(event):
            return _Cause(NOT_STARTED, self._advised(obstacle, event.agent_id, ""), obstacle.evidence or "")
        agent = self._workspace.fleet.agents.get(event.agent_id)
        if isinstance(event, StartFailed) or agent is None or agent.runs.current is None:
            return None
        log = clean(event.log_tail)
        if fault := agent.runs.current.fault:
            last_line = log.strip().rpartition("\n")[2]
            evidence = fault.diagnosis.evidence or one_line(" ".join(readable(last_line)), 300) or None
            return _Cause(fault.status, replace(fault.diagnosis, evidence=evidence), log)
        if event.requested or event.interrupted:
            return None
        if event.exit.code != 0:
            familiar = set(familiar_lines(self._workspace.root, agent.id))
            diagnosis = self._workspace.diagnose(log, event.exit, familiar)
        elif limit := self._limit_behind_clean_exit(agent, event, log):
            diagnosis = limit
        else:
            return None
        if diagnosis.evidence:
            diagnosis = replace(diagnosis, evidence=readable_evidence(diagnosis.evidence, log))
        return _Cause(spell_exit(event.exit), self._advised(diagnosis, event.agent_id, log), log)

    def _advised(self, diagnosis: Diagnosis, agent_id: str, log: str) -> Diagnosis:
        return with_own_fixes(diagnosis, self._workspace.config_to_use(), agent_id, self._workspace.root, log)

    def _limit_behind_clean_exit(self, agent: Agent, event: Exited, log: str) -> Diagnosis | None:
        """Some programs print a usage limit and exit with 0. A long run must have ended on that line."""
        if not rules.runs_again(agent):
            return None
        length = rules.lived(agent, event.at + self._workspace.clock.skew)
        lines = _LAST_WORDS if length < self._workspace.fleet.policy_of(agent).stable_after else 1
        diagnosis = self._workspace.diagnose("\n".join(log.strip().splitlines()[-lines:]))
        return diagnosis if diagnosis.provider_limit else None

    def _fleet_time(self, tx: Transaction, local: datetime) -> datetime:
        return min(local + self._workspace.clock.skew, tx.now)


def _with_stop_policy(launch: Launch, policy: Policy) -> Launch:
    """The policy in force now, which a reload may have changed since the run began."""
    return replace(
        launch, stop_timeout=policy.stop_timeout, stop_signal=policy.stop_signal, stop_scope=policy.stop_scope
    )


def _local_zone() -> tzinfo:
    from dateutil.tz import tzlocal

    return tzlocal()
