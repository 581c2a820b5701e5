"""A supervised agent's runs: asked for, started, stopped, and what an end means."""

from dataclasses import replace
from datetime import datetime, timedelta
from enum import Enum, auto

from console.rules.backoff import backoff
from console.rules.schedule import waits_for_slot
from store.records.agents import Agent, EarlyExits, Run, RunFault, RunnerSpec, Runs, Work
from store.records.diagnosis import Diagnosis, Exit
from store.records.policy import Policy
from store.records.vocabulary import Category, Restart

_BETWEEN_SHORT_RUNS = timedelta(seconds=1)
_LONGEST_BETWEEN_RUNS = timedelta(minutes=1)
CLEAN_EXIT = "exit 0"
_INTERRUPTED = "interrupted"


class RunEnd(Enum):
    REQUESTED = auto()
    DIED_BEFORE_REQUEST = auto()
    """The crash is only history: the request says what follows."""
    INTERRUPTED = auto()
    """What it ran on went away, so its exit status says nothing about the agent."""
    NOT_STARTED = auto()
    CLEAN = auto()
    CRASH = auto()


def ending_of(run: Run, status: Exit | None, was_requested: bool, was_interrupted: bool = False) -> RunEnd:
    """`status` is None if something kept the run from starting."""
    if status is None:
        return RunEnd.REQUESTED if run.stopping else RunEnd.NOT_STARTED
    if run.fault:
        return RunEnd.CRASH
    if was_interrupted:
        return RunEnd.REQUESTED if run.stopping else RunEnd.INTERRUPTED
    if was_requested:
        return RunEnd.REQUESTED
    if run.stopping:
        return RunEnd.REQUESTED if status.code == 0 else RunEnd.DIED_BEFORE_REQUEST
    return RunEnd.CLEAN if status.code == 0 else RunEnd.CRASH


def is_due_to_start(agent: Agent, now: datetime) -> bool:
    runs = agent.runs
    is_due = runs.start_at is not None and runs.start_at <= now
    return is_due and runs.current is None and agent.restraints.active is None


def is_outdated(agent: Agent) -> bool:
    """Whether its run was started from an entry that the config has since changed."""
    run, setup = agent.runs.current, agent.setup
    return run is not None and not run.stopping and setup is not None and run.launch != setup.launch


def lived(agent: Agent, until: datetime) -> timedelta:
    run = agent.runs.current
    return until - run.started_at if run and run.started_at else timedelta(0)


def with_fresh_work(agent: Agent, now: datetime) -> Agent:
    """Silence and loop counts start again. Reported figures stay; derived ones go with the calls."""
    old = agent.work
    vitals = None if old.vitals and old.vitals.derived else old.vitals
    work = Work(since=now, last_error=old.last_error, vitals=vitals)
    return replace(agent, work=work, life=replace(agent.life, quiet_since=now))


def with_new_run(agent: Agent, run_id: str, now: datetime) -> Agent:
    assert agent.setup is not None and agent.setup.launch is not None
    run = Run(run_id, agent.setup.launch, now, agent.setup.runner)
    agent = with_fresh_work(agent, now)
    return replace(
        agent,
        runs=replace(agent.runs, current=run, start_at=None, stopped_at=None),
        life=replace(agent.life, hooked=False),
    )


def with_found_run(agent: Agent, run_id: str, kind: str, now: datetime) -> Agent:
    """A run that the store did not know is alive. It takes the place of the one on record, which is not."""
    agent = with_new_run(agent, run_id, now)
    assert agent.runs.current is not None
    run = replace(agent.runs.current, started_at=now)
    if run.runner.kind != kind:  # the config has changed its runner since, so it is outdated
        run = replace(run, runner=RunnerSpec(kind), launch="")
    return with_current_run(agent, run)


def with_run_seen(agent: Agent, at: datetime, pid: int | None, caveat: str | None) -> Agent:
    """Its run is alive. A run that is adopted keeps its age, unless it is now another process."""
    run = agent.runs.current
    assert run is not None
    started_at = run.started_at if run.started_at and run.pid == pid else at
    run = replace(run, unwell=None, unwell_since=None)
    return with_current_run(agent, replace(run, started_at=started_at, pid=pid, lost=None, caveat=caveat))


def with_run_from_outside(agent: Agent, run_id: str, now: datetime) -> Agent:
    """Someone else started it. That counts as an operator's start, so it lifts no suspension or hold."""
    agent = with_new_run(agent, run_id, now)
    assert agent.runs.current is not None
    agent = with_current_run(agent, replace(agent.runs.current, began_outside=True))
    return replace(agent, restraints=replace(agent.restraints, pause=agent.restraints.cooldown))


def runs_despite_restraint(agent: Agent) -> bool:
    """Whether it was started from outside while it should be down. The end of such a run decides nothing."""
    run, restraints = agent.runs.current, agent.restraints
    return run is not None and run.began_outside and bool(restraints.suspension or restraints.cooldown)


def with_run_unwell(agent: Agent, diagnosis: Diagnosis, now: datetime) -> Agent:
    run = agent.runs.current
    assert run is not None
    return with_current_run(
        agent, replace(run, lost=None, unwell=diagnosis, unwell_since=run.unwell_since or now)
    )


def with_run_lost(agent: Agent, why: str, now: datetime) -> Agent:
    run = agent.runs.current
    assert run is not None
    return with_current_run(agent, replace(run, lost=why, lost_since=run.lost_since if run.lost else now))


def without_run(agent: Agent) -> Agent:
    return with_current_run(agent, None)


def stopping(agent: Agent) -> Agent:
    """Its run, if it has one, is to be ended. That end is no crash."""
    run = agent.runs.current
    return with_current_run(agent, replace(run, stopping=True, fault=None)) if run else agent


def condemned(agent: Agent, fault: RunFault) -> Agent:
    """Its run is to be ended, and that end is a crash, unless an operator stops or restarts it first."""
    assert agent.runs.current is not None
    return with_current_run(agent, replace(agent.runs.current, stopping=True, fault=fault))


def restarting(agent: Agent, at: datetime | None) -> Agent:
    """Its run is to be ended, and the next is due at this time, or with None never."""
    agent = stopping(agent)
    return replace(agent, runs=replace(agent.runs, start_at=at, stopped_at=None, early_exits=None))


def started_by_operator(agent: Agent, now: datetime) -> Agent:
    """A start or restart, which also cuts short a wait for the provider."""
    return replace(restarting(agent, now), restraints=replace(agent.restraints, pause=None))


def stopped_by_operator(agent: Agent, now: datetime) -> Agent:
    """It stays stopped. A cooldown goes on, so that a stop and a start are no way round it."""
    return replace(
        agent,
        runs=Runs(stopping(agent).runs.current, stopped_at=now),
        crashes=replace(agent.crashes, down_since=None),
        recovery=replace(agent.recovery, resume=None),
        restraints=replace(agent.restraints, pause=agent.restraints.cooldown),
    )


def stopped_from_outside(agent: Agent, now: datetime) -> Agent:
    return replace(agent, runs=Runs(stopped_at=now), recovery=replace(agent.recovery, resume=None))


def stopped_with_monitor(agent: Agent, now: datetime) -> Agent:
    """It starts again with the next monitor, unless it was down anyway."""
    agent = stopping(agent)
    if agent.restraints.active or agent.runs.stopped_at or waits_for_slot(agent):
        return agent
    return replace(agent, runs=Runs(agent.runs.current, start_at=now, stopped_at=now))


def runs_again(agent: Agent) -> bool:
    """Whether a clean exit is followed by another run, and not by a stop or a wait for its schedule."""
    setup = agent.setup
    return setup is not None and setup.restart is Restart.ALWAYS and setup.schedule is None


def after_clean_exit(
    agent: Agent, at: datetime, policy: Policy, left_running: str | None = None, is_successor: bool = False
) -> Agent:
    """Instant runs that nobody asked for come less and less often.

    What a long run leaves is a daemon only if the run handed over to it, and no other run will follow.
    """
    length, earlier = lived(agent, at), agent.runs.early_exits
    is_last_run = not runs_again(agent) and (agent.setup is None or agent.setup.schedule is None)
    daemon = left_running if length < policy.stable_after or (is_successor and is_last_run) else None
    is_instant = length < min(policy.stable_after, _BETWEEN_SHORT_RUNS)
    early = None
    if daemon or (is_instant and runs_again(agent) and policy.restart_delay is None):
        early = replace(
            earlier or EarlyExits(0, at), count=earlier.count + 1 if earlier else 1, daemon=daemon
        )
    runs = Runs(last_exit=CLEAN_EXIT, early_exits=early)
    if runs_again(agent):
        delay = backoff(early.count - 1, _LONGEST_BETWEEN_RUNS) if early else timedelta(0)
        runs = replace(runs, start_at=at + max(delay, policy.restart_delay or delay))
    elif agent.setup is None or agent.setup.schedule is None:
        runs = replace(runs, stopped_at=at)
    return replace(agent, runs=runs, crashes=replace(agent.crashes, down_since=None, provider_waited=None))


def after_interruption(agent: Agent, at: datetime, why: str) -> Agent:
    """It starts again, and nothing is counted. One that may never be restarted is down, for a person."""
    if agent.setup is None or agent.setup.restart is Restart.NEVER:
        fix = f"Start it again if its work is unfinished: agent-console start {agent.id}"
        diagnosis = Diagnosis(Category.ENVIRONMENT, why, None, (fix,))
        return replace(
            agent,
            runs=Runs(last_exit=_INTERRUPTED),
            crashes=replace(agent.crashes, down_since=at, diagnosis=diagnosis),
            recovery=replace(agent.recovery, resume=None),
        )
    is_short = lived(agent, at) < _BETWEEN_SHORT_RUNS
    start_at = at + _BETWEEN_SHORT_RUNS if is_short else at
    return replace(agent, runs=Runs(start_at=start_at, last_exit=_INTERRUPTED))


def with_current_run(agent: Agent, run: Run | None) -> Agent:
    return replace(agent, runs=replace(agent.runs, current=run))
