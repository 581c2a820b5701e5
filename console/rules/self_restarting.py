"""Runs that something else restarts, such as a cluster's. Such a run goes on through its crashes."""

from dataclasses import replace
from datetime import datetime, timedelta

from console.rules.restraints import suspended
from console.rules.resuming import died_again, is_back
from console.rules.runs import runs_despite_restraint, with_current_run, with_fresh_work
from store.records.agents import Agent, Run, Runs
from store.records.diagnosis import Diagnosis
from store.records.policy import Policy
from store.records.vocabulary import Reason


def with_memo(agent: Agent, memo: str) -> Agent:
    return replace(agent, runner_memo=memo)


def described(agent: Agent, summary: str | None, caveat: str | None) -> Agent:
    return with_current_run(agent, replace(_run_of(agent), summary=summary, caveat=caveat))


def not_yet_up(agent: Agent) -> Agent:
    """Nothing of it works, and nothing is known to be wrong."""
    return with_current_run(agent, _down(_run_of(agent)))


def coming_up(agent: Agent, now: datetime) -> Agent:
    """The time that it waited for a node, an image or its restart is no silence."""
    return agent if _run_of(agent).started_at else replace(agent, life=replace(agent.life, quiet_since=now))


def is_judged(agent: Agent) -> bool:
    """Whether a crash counts. It does not while the agent is meant to be down."""
    return agent.runs.is_on and not runs_despite_restraint(agent)


def with_wait_cut_short(agent: Agent, at: datetime) -> Agent:
    """It was restarted before its wait for the provider was over, so only the time that passed was waited."""
    pause, waited = agent.restraints.pause, agent.crashes.provider_waited
    if pause is None or pause.reason is not Reason.PROVIDER_LIMIT or pause.until is None:
        return agent
    if waited is not None:
        waited = max(waited - max(pause.until - at, timedelta(0)), timedelta(0))
    return replace(
        agent,
        crashes=replace(agent.crashes, provider_waited=waited),
        restraints=replace(agent.restraints, pause=None),
    )


def going_on(agent: Agent, run: Run, now: datetime) -> Agent:
    """After a crash that was judged as the end of this run. Only a suspension really ends it."""
    run = replace(_down(run), stopping=agent.restraints.suspension is not None)
    return replace(with_fresh_work(agent, now), runs=Runs(run, last_exit=agent.runs.last_exit))


def has_outlived_pause(agent: Agent, now: datetime, policy: Policy) -> bool:
    """Whether it was restarted during a wait for its provider, and has stayed up."""
    pause = agent.restraints.pause
    is_waiting = pause is not None and pause.reason is Reason.PROVIDER_LIMIT
    return is_waiting and is_back(agent, None, now, policy)


def given_up(agent: Agent, diagnosis: Diagnosis, now: datetime) -> Agent:
    """Nothing will restart it. Its last crash, if it is still down from one, says more of why."""
    crashes = agent.crashes
    if crashes.down_since and crashes.diagnosis:
        diagnosis = replace(crashes.diagnosis, fixes=(*crashes.diagnosis.fixes, *diagnosis.fixes))
    agent = died_again(agent, "did not run again after its resume")
    return suspended(agent, Reason.CRASH_LOOP, now, diagnosis)


def is_disowned(agent: Agent) -> bool:
    """Whether the config no longer names what its run is of. Ending that run leaves it as it is."""
    return agent.setup is None or agent.setup.launch != _run_of(agent).launch


def _down(run: Run) -> Run:
    return replace(run, started_at=None, lost=None, unwell=None, unwell_since=None)


def _run_of(agent: Agent) -> Run:
    assert agent.runs.current is not None
    return agent.runs.current
