"""Makes this host's runs match the store, and the store match what became of them."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo

from console.diagnosis.resets import stated_reset
from console.ingest.batches import within_budget
from console.ingest.roster import retire_if_dropped
from console.monitor.changes.tracker import RunBegan, RunEnded, RunNews
from console.monitor.failures import Cause, cause_of_crash, cause_of_exit, cause_of_obstacle, cleaned
from console.monitor.launching import launch_of
from console.monitor.log import Decision
from console.monitor.lookouts import Lookouts
from console.monitor.memory_guard import MemoryGuard
from console.monitor.output import OutputReader
from console.monitor.selections import Selections
from console.monitor.upkeep.leftovers import clear_leftovers
from console.owners.registry import owner_of
from console.rules import runs as rules
from console.rules import self_restarting
from console.rules.good_runs import ended_well
from console.rules.restraints import is_pause_over
from console.rules.runs import RunEnd
from console.rules.schedule import awaits_slot, with_next_slot
from console.runners.protocol import (
    Crashed,
    Described,
    Exited,
    GaveUp,
    Launch,
    Lost,
    RunEvent,
    Runner,
    Started,
    StartFailed,
    Starting,
    Unwell,
)
from console.runners.registry import restarts_itself, runner_type
from console.transitions import runs
from console.transitions.journal import MONITOR, record
from console.transitions.recovery import end_pause, let_go, verify
from console.transitions.self_restarting import crash_within_run, give_up
from console.workspace.workspace import Workspace
from store.db.transaction import Transaction
from store.files import layout
from store.records.agents import Agent, Run
from store.records.diagnosis import Diagnosis, Exit
from store.records.events import EventKind
from store.records.history import Crash
from store.records.policy import Policy
from store.text import one_line

_LONGEST_CAVEAT = 1000


@dataclass
class _Watched:
    """What a runner has been told of one run."""

    launch: Launch
    runner: Runner
    obstacle: Diagnosis | None
    restarts_itself: bool
    is_asked: bool = False
    is_heard: bool = False
    is_stopping: bool = False
    is_frozen: bool | None = None
    is_released: bool = False
    is_out_of_reach: bool = False
    """Its stop may wait for ever, as nothing but a person can give the runner its access back."""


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
        self._selections = Selections(workspace, self._runner, wake)
        clear_leftovers(workspace)

    @property
    def has_events(self) -> bool:
        is_sighted = self.may_start and self._lookouts.has_sightings
        return bool(self._events) or is_sighted or self._selections.has_answers

    @property
    def is_busy(self) -> bool:
        """Whether some start or stop has yet to be heard of."""
        awaited = (
            not w.is_heard or (w.is_stopping and not w.is_out_of_reach) for w in self._watched.values()
        )
        return self.has_events or self._selections.awaits_answers or any(awaited)

    def take_events(self) -> list[Decision]:
        """Take one batch. An exit and the next run are one transaction, and events wait for its commit."""
        if self._selections.has_answers:
            self._selections.take_answer()
            return []
        if self.may_start and self._lookouts.has_sightings:
            return self._lookouts.adopt_one(self._workspace.store)
        waiting = self._events.copy()
        # An ended run's log is read first, or its last words would count for the next run.
        ended = {event.agent_id for event in waiting if isinstance(event, Exited | StartFailed | Crashed)}
        unread = ended - self.output.drain(ended)
        events, causes = [], []
        for event in within_budget(event for event in waiting if event.agent_id not in unread):
            events.append(event)
            causes.append(self._cause_of(event))
        if not events:
            return []
        self._workspace.remember_secrets()  # a runner may have learned some, such as a container's
        decisions: list[Decision] = []
        with self._workspace.store.write() as tx:
            for event, cause in zip(events, causes, strict=True):
                decisions += self._take(tx, event, cause)
        for event in events:
            self._events.remove(event)
            if watched := self._watched.get(event.run_id):
                watched.is_heard = True
                watched.is_out_of_reach = isinstance(event, Lost) and watched.restarts_itself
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
        if restarts_itself(agent.runs.current) and self_restarting.has_outlived_pause(
            agent, tx.now, tx.fleet.policy_of(agent)
        ):
            tx.put(agent := self_restarting.with_wait_cut_short(agent, tx.now))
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
        self._selections.follow_config()
        with workspace.store.lock:
            agents = {name: workspace.fleet.agents.get(name) for name in sorted(self._changes.take(Agent))}
        for name, agent in agents.items():
            self._lookouts.follow(name, agent if agent and agent.host == workspace.store.host else None)
            if agent and (run := agent.runs.current) and agent.host == workspace.store.host:
                if run.id not in self._watched:
                    launch, obstacle = launch_of(workspace, workspace.config_to_use(), agent, run)
                    runner = self._runner(run.runner.kind)
                    obstacle = None if run.started_at or restarts_itself(run) else obstacle
                    self._watched[run.id] = _Watched(launch, runner, obstacle, restarts_itself(run))
                changed.append((self._watched[run.id], agent, run))
        return changed

    def enact(self, changed: list[tuple[_Watched, Agent, Run]]) -> None:
        for watched, agent, run in changed:
            self._memory.follow(agent, run)
            if run.stopping or watched.obstacle:
                self._stop(watched, agent, run)
                continue
            if not watched.is_asked:
                watched.is_asked = True
                watched.runner.ensure(watched.launch)
                watched.is_frozen = None if run.started_at else False
            frozen = agent.restraints.hold is not None
            if watched.is_frozen != frozen and runner_type(run.runner.kind).can_freeze:
                watched.is_frozen = frozen
                watched.runner.set_frozen(watched.launch, frozen)

    def _stop(self, watched: _Watched, agent: Agent, run: Run) -> None:
        if watched.restarts_itself and self_restarting.is_disowned(agent):
            if not watched.is_released:
                watched.is_released = True
                self._hear(Exited(agent.id, run.id, datetime.now(UTC), Exit(), "", requested=True))
        elif not watched.is_stopping or watched.launch.memo != agent.runner_memo:
            watched.is_stopping, watched.launch = True, replace(watched.launch, memo=agent.runner_memo)
            watched.runner.stop(_with_stop_policy(watched.launch, self._workspace.fleet.policy_of(agent)))

    def ends_with_monitor(self, agent: Agent) -> bool:
        """Whether `monitor stop --agents` stops it."""
        source = agent.runs.current or agent.setup
        is_due = bool(agent.runs.current or agent.runs.start_at)
        return is_due and not (source and runner_type(source.runner.kind).restarts_itself)

    def ask_again(self) -> None:
        """Have the runners repeat what they know of each run, for a store that has forgotten it."""
        for watched in self._watched.values():
            watched.is_asked = False

    def await_news(self, seconds: float) -> None:
        """Until every run has been heard of once."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            heard = {event.run_id for event in self._events.copy()}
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

    def _take(self, tx: Transaction, event: RunEvent, cause: Cause | None) -> list[Decision]:
        agent = tx.fleet.agents.get(event.agent_id)
        run = agent.runs.current if agent else None
        if agent is None or run is None or run.id != event.run_id:
            return []  # late word of an earlier run
        if isinstance(event, Started):
            watched = self._watched.get(run.id)
            if watched and watched.launch.remark and run.started_at is None:
                record(tx, EventKind.CONVERSATION_GONE, agent.id, MONITOR, watched.launch.remark)
            if restarts_itself(run):
                agent = self_restarting.coming_up(agent, tx.now)
            caveat = event.caveat and one_line(event.caveat, _LONGEST_CAVEAT)
            tx.put(rules.with_run_seen(agent, self._fleet_time(tx, event.at), event.pid, caveat))
            self.news.append(RunBegan(agent.id, run.id, self._workspace.config_to_use()))
            return []
        if isinstance(event, Lost):
            tx.put(rules.with_run_lost(agent, event.why, tx.now))
            return []
        if isinstance(event, Unwell):
            runs.mark_unwell(tx, agent, cleaned(event.diagnosis))
            return []
        if not isinstance(event, Exited | StartFailed):
            return self._take_within_run(tx, agent, run, event, cause)
        decisions = self._end(tx, agent, run, event, cause)
        retire_if_dropped(tx, agent.id, MONITOR)
        return decisions + self.tend(tx, agent.id)

    def _take_within_run(
        self,
        tx: Transaction,
        agent: Agent,
        run: Run,
        event: Starting | Described | Crashed | GaveUp,
        cause: Cause | None,
    ) -> list[Decision]:
        policy = tx.fleet.policy_of(agent)
        if isinstance(event, Described):
            caveat = event.caveat and one_line(event.caveat, _LONGEST_CAVEAT)
            tx.put(
                self_restarting.described(self_restarting.with_memo(agent, event.memo), event.summary, caveat)
            )
            return []
        if isinstance(event, Starting):
            if run.started_at:  # a rollout or an eviction, after which it may run other code
                self.news.append(
                    RunEnded(agent.id, run.id, RunEnd.REQUESTED, rules.lived(agent, tx.now), policy)
                )
            tx.put(self_restarting.not_yet_up(agent))
            return []
        if isinstance(event, GaveUp):
            return _restrained(give_up(tx, agent, cleaned(event.diagnosis)))
        assert cause is not None
        tx.put(agent := self_restarting.with_memo(agent, event.memo))
        crash = self._crash_of(agent, f"{agent.id} {event.key}", self._fleet_time(tx, event.at), cause)
        judged = crash_within_run(tx, agent, replace(crash, counted=event.counts), _reset_after(crash, agent))
        if judged:
            length = max(rules.lived(agent, crash.at), timedelta(0))
            self.news.append(RunEnded(agent.id, run.id, RunEnd.CRASH, length, policy))
        return _restrained(judged)

    def _crash_of(self, agent: Agent, source: str, at: datetime, cause: Cause) -> Crash:
        task_id = agent.claim.task_id if agent.claim else None
        diagnosis = self._workspace.corrected(cause.diagnosis)
        return Crash(source, agent.id, at, cause.status, diagnosis, cause.log_tail, task_id)

    def _end(
        self, tx: Transaction, agent: Agent, run: Run, event: Exited | StartFailed, cause: Cause | None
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
        crash = self._crash_of(agent, run.id, at, cause)
        if ending is RunEnd.DIED_BEFORE_REQUEST:
            runs.record_crash(tx, replace(crash, counted=False))
            runs.end_on_request(tx, agent)
            return []
        has_started = ending is not RunEnd.NOT_STARTED
        return _restrained(runs.end_in_crash(tx, agent, crash, _reset_after(crash, agent), has_started))

    def _obstacle_of(self, event: Exited | StartFailed) -> Diagnosis | None:
        if isinstance(event, StartFailed):
            return event.diagnosis
        watched = self._watched.get(event.run_id)
        return watched.obstacle if watched else None

    def _cause_of(self, event: RunEvent) -> Cause | None:
        if isinstance(event, Crashed):
            return cause_of_crash(self._workspace, event)
        if not isinstance(event, Exited | StartFailed):
            return None
        if obstacle := self._obstacle_of(event):
            return cause_of_obstacle(self._workspace, event.agent_id, obstacle)
        return cause_of_exit(self._workspace, event) if isinstance(event, Exited) else None

    def _fleet_time(self, tx: Transaction, local: datetime) -> datetime:
        return min(local + self._workspace.clock.skew, tx.now)


def _with_stop_policy(launch: Launch, policy: Policy) -> Launch:
    """The policy in force now, which a reload may have changed since the run began."""
    return replace(
        launch, stop_timeout=policy.stop_timeout, stop_signal=policy.stop_signal, stop_scope=policy.stop_scope
    )


def _reset_after(crash: Crash, agent: Agent) -> datetime | None:
    """When its provider's limit ends, if that is known."""
    stated = stated_reset(crash.log_tail, crash.at) if crash.diagnosis.provider_limit else None
    return stated or agent.work.resets_at


def _restrained(agent: Agent | None) -> list[Decision]:
    """The decision that a crash has just led to, if any."""
    if agent and (suspension := agent.restraints.suspension):
        return [Decision(agent.id, EventKind.SUSPENDED, suspension.reason)]
    if agent and (pause := agent.restraints.pause):
        return [Decision(agent.id, EventKind.PAUSED, pause.reason)]
    return []


def _local_zone() -> tzinfo:
    from dateutil.tz import tzlocal

    return tzlocal()
