"""How an agent joins the table, changes its owner and leaves.

The config decides first. Then an agent that has reported is ours, whatever other files say of it.
"""

from dataclasses import replace
from datetime import datetime

from console.rules.budgets import has_budget
from console.rules.runs import restarting, stopping
from store.records.agents import FINISHED, Agent, Observation, Setup
from store.records.policy import Policy
from store.records.vocabulary import Kind


def configured(
    agent: Agent, setup: Setup, host: str, role: str | None, tags: tuple[str, ...], now: datetime
) -> Agent:
    was_supervised = agent.kind is Kind.SUPERVISED
    is_rescheduled = agent.setup is not None and agent.setup.schedule != setup.schedule
    agent = replace(agent, setup=setup, host=host, role=role or agent.role, tags=tags or agent.tags)
    if setup.launch:
        if not was_supervised:
            agent = _waiting_for_first_run(replace(agent, observation=None), now)
        elif is_rescheduled and _is_between_runs(agent):
            agent = _waiting_for_first_run(agent, now)
        return replace(agent, kind=Kind.SUPERVISED)
    if was_supervised:
        agent = replace(agent, runs=replace(stopping(agent).runs, start_at=None))
    if setup.has_review_command and not setup.resume_command and agent.kind is not Kind.OBSERVED:
        return replace(agent, kind=Kind.REVIEWER)
    return _left_to_others(agent)


def unconfigured(agent: Agent, now: datetime) -> Agent | None:
    """Its entry has left the config. None if nothing keeps it on the table; a run does until it has ended."""
    if agent.runs.current:
        agent = restarting(agent, None)
        agent = replace(agent, runs=replace(agent.runs, stopped_at=now))
    elif agent.kind is Kind.SUPERVISED or not (agent.life.has_reported or agent.observation):
        return None
    return _left_to_others(replace(agent, setup=None))


def named_by_files(agent: Agent, role: str | None) -> Agent:
    """Another orchestrator's files name it. That makes it theirs only if nothing else has spoken for it."""
    if agent.kind is Kind.SUPERVISED:
        return agent
    prefix, _, number = agent.id.rpartition("-")
    if role in (None, "", "unknown", "any"):
        role = prefix if prefix and number.isdecimal() else None
    agent = replace(agent, role=agent.role or role, observation=agent.observation or Observation())
    return _left_to_others(agent) if agent.kind is Kind.REPORTING else agent


def reporting(agent: Agent) -> Agent:
    """It has reported, so it can be held and reviewed."""
    if agent.life.has_reported:
        return agent
    kind = Kind.REPORTING if agent.kind is Kind.OBSERVED else agent.kind
    return replace(agent, kind=kind, life=replace(agent.life, has_reported=True))


def with_session_ended(agent: Agent) -> Agent:
    return replace(agent, runs=replace(agent.runs, last_exit=FINISHED))


def after_session(agent: Agent, may_return: bool, now: datetime, policy: Policy) -> Agent | None:
    """An agent whose session has ended leaves the table (None), unless it is held or ended on an error.

    One that `may_return` under the same id keeps its conditions and what it has spent.
    """
    is_called_back = agent.recovery.resume and agent.setup and agent.setup.resume_command
    if agent.restraints.active or is_called_back or agent.runs.stopped_at or agent.crashes.down_since:
        return agent
    agent = replace(agent, recovery=replace(agent.recovery, resume=None))
    if agent.work.failing:
        return replace(agent, crashes=replace(agent.crashes, down_since=agent.life.last_at))
    if agent.setup or agent.restraints.probation or (may_return and has_budget(policy)):
        return replace(agent, runs=replace(agent.runs, stopped_at=now))
    return None


def retired(agent: Agent) -> Agent:
    return replace(agent, gone=True)


def _is_between_runs(agent: Agent) -> bool:
    is_down = agent.restraints.active or agent.crashes.down_since or agent.recovery.resume
    is_stopped = agent.runs.was_stopped_on_request and agent.runs.stays_stopped
    return not (agent.runs.current or is_down or is_stopped)


def _waiting_for_first_run(agent: Agent, now: datetime) -> Agent:
    """Only its monitor knows the zone of a schedule, and so sets that time."""
    start_at = None if agent.setup and agent.setup.schedule else now
    return replace(agent, runs=replace(agent.runs, start_at=start_at, stopped_at=None))


def _left_to_others(agent: Agent) -> Agent:
    is_observed = agent.observation is not None and not agent.life.has_reported
    return replace(agent, kind=Kind.OBSERVED if is_observed else Kind.REPORTING)
