"""Resuming an agent, and knowing that it is really back."""

from dataclasses import replace
from datetime import datetime

from console.rules.crashes import stopping
from store.records.agents import Agent, Resume
from store.records.policy import Policy


def with_fresh_run(agent: Agent, now: datetime) -> Agent:
    """Silence and loop counts start again. Reported figures stay; derived ones went with the calls."""
    return replace(
        agent,
        quiet_since=now,
        calls=(),
        vitals=None if agent.vitals and agent.vitals.derived else agent.vitals,
        activity=None,
        activity_since=now,
        awaits_permission=False,
        wait_noticed=False,
        doing=None,
        failing=False,
        resets_at=None,
    )


def resumed(agent: Agent, now: datetime, by: str, why: str | None) -> Agent:
    """Released into a new run, which has yet to prove itself."""
    return replace(
        with_fresh_run(stopping(agent), now),
        resume=Resume(now, by, agent.signs, why),
        resumes=agent.resumes + 1,
        start_at=now if agent.is_supervised else None,
        stopped_at=None,
        hold=None,
        pause=None,
        setback=None,
    )


def pardoned(agent: Agent) -> Agent:
    """Its suspension is lifted and its crash window cleared. The history stays."""
    observation = agent.observation
    if observation is not None:
        times = (observation.settled_until, agent.crashed_at, *agent.crash_times)
        since = agent.suspension.since if agent.suspension else None
        settled = max((time for time in (*times, since) if time), default=None)
        observation = replace(observation, settled_until=settled, spare_tail=observation.last_tail)
    return replace(
        agent,
        suspension=None,
        crashed_at=None,
        crash_times=(),
        crashes=0,
        provider_waited=None,
        observation=observation,
    )


def stable_at(agent: Agent, policy: Policy) -> datetime | None:
    """When a supervised agent's current run will have stayed up long enough."""
    run = agent.run
    if run is None or run.started_at is None or run.stopping or run.lost:
        return None
    return run.started_at + policy.stable_after


def is_back(agent: Agent, down_since: datetime | None, now: datetime, policy: Policy) -> bool:
    """Whether an agent that crashed or was resumed has been seen working since."""
    if agent.suspension or agent.hold:
        return False
    if agent.is_supervised:
        stable = stable_at(agent, policy)
        return stable is not None and now >= stable
    if agent.last_life_at is None:
        return False
    if agent.resume:
        # Fleets write times in whole seconds.
        return agent.signs > agent.resume.signs and agent.last_life_at >= agent.resume.at.replace(
            microsecond=0
        )
    return down_since is not None and agent.last_life_at > down_since


def overdue_at(agent: Agent, policy: Policy) -> datetime | None:
    if agent.resume is None:
        return None
    grace = policy.stable_after + policy.stop_timeout if agent.is_supervised else policy.resume_timeout
    return agent.resume.at + max(policy.resume_timeout, grace)
