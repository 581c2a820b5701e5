"""Suspensions, holds, pauses and probation: how each begins and ends, with the case that goes with it."""

from dataclasses import replace
from datetime import datetime, timedelta

from console.owners.registry import owner_of
from console.rules.budgets import budget_returns_at, forgiven
from console.rules.runs import restarting, stopping
from console.rules.sessions import has_died, is_judged_elsewhere
from store.records.agents import Agent, Probation, Restraint, Restraints
from store.records.diagnosis import Diagnosis
from store.records.policy import Policy
from store.records.reports import Conditions
from store.records.vocabulary import Activity, Reason


def suspended(agent: Agent, reason: Reason, at: datetime, diagnosis: Diagnosis) -> Agent:
    return replace(
        restarting(agent, None),
        restraints=Restraints(Restraint(reason, at), agent.restraints.hold),
        crashes=replace(agent.crashes, diagnosis=diagnosis),
        recovery=replace(agent.recovery, resume=None),
    )


def with_incident(agent: Agent, incident_id: str | None) -> Agent:
    return replace(agent, cases=replace(agent.cases, incident_id=incident_id))


def held_for_review(agent: Agent, review_id: str, reason: Reason, now: datetime) -> Agent:
    agent = without_probation(_held(agent, reason, now))
    return replace(agent, cases=replace(agent.cases, review_id=review_id))


def out_of_review(agent: Agent) -> Agent:
    return replace(
        agent, cases=replace(agent.cases, review_id=None), restraints=replace(agent.restraints, hold=None)
    )


def held_for_budget(agent: Agent, policy: Policy, now: datetime) -> Agent:
    return _held(agent, Reason.BUDGET, now, budget_returns_at(agent, policy, now))


def is_over_budget(agent: Agent) -> bool:
    hold = agent.restraints.hold
    return hold is not None and hold.reason is Reason.BUDGET


def with_new_budget(agent: Agent, policy: Policy, now: datetime) -> Agent:
    """The hold is lifted, and what it has spent so far no longer counts."""
    return replace(let_on(agent, now), usage=forgiven(agent, policy, now))


def needs_braking(agent: Agent) -> bool:
    """Whether it could work, is ours to hold, and is not held already."""
    owner, restraints = owner_of(agent), agent.restraints
    is_down = restraints.suspension or agent.runs.stopped_at or has_died(agent)
    is_ours = owner.does_work and owner.is_governed and not is_judged_elsewhere(agent)
    return is_ours and not (is_down or restraints.hold)


def held_by_brake(agent: Agent, now: datetime) -> Agent:
    return _held(agent, Reason.BRAKE, now)


def is_braked(agent: Agent) -> bool:
    hold = agent.restraints.hold
    return hold is not None and hold.reason is Reason.BRAKE


def let_on(agent: Agent, now: datetime) -> Agent:
    """Its hold is lifted, and it goes on where it was. The time that it was held is no silence."""
    return replace(
        agent, restraints=replace(agent.restraints, hold=None), life=replace(agent.life, quiet_since=now)
    )


def on_probation(
    agent: Agent, review_id: str, conditions: Conditions, now: datetime, policy: Policy
) -> Agent:
    """Under a verdict's conditions. With a cooldown it is paused first, and its run is ended."""
    start = now + (conditions.cooldown or timedelta(0))
    length = policy.probation if conditions.probation is None else conditions.probation
    restraints = replace(agent.restraints, probation=Probation(review_id, conditions, start, start + length))
    if conditions.cooldown:
        agent = stopping(agent)
        restraints = replace(restraints, pause=Restraint(Reason.COOLDOWN, now, start))
    return replace(agent, restraints=restraints, crashes=replace(agent.crashes, down_since=None))


def without_probation(agent: Agent) -> Agent:
    return replace(agent, restraints=replace(agent.restraints, probation=None))


def is_pause_over(agent: Agent, now: datetime) -> bool:
    pause = agent.restraints.pause
    return pause is not None and pause.until is not None and pause.until <= now


def after_pause(agent: Agent, now: datetime) -> Agent:
    """Probation counts from the real end of a cooldown, however late a monitor gets to it."""
    probation, work = agent.restraints.probation, agent.work
    if probation and agent.restraints.cooldown:
        probation = replace(probation, since=now, until=now + (probation.until - probation.since))
    agent = replace(agent, restraints=replace(agent.restraints, pause=None, probation=probation))
    if work.failing and work.activity is Activity.IDLE and not owner_of(agent).starts_runs:
        # The limit cut its turn short, and only a person starts another.
        return replace(agent, work=replace(work, activity=Activity.WAITING, since=now, wait_noticed=False))
    return replace(agent, life=replace(agent.life, quiet_since=now))


def _held(agent: Agent, reason: Reason, now: datetime, until: datetime | None = None) -> Agent:
    return replace(
        agent,
        restraints=replace(agent.restraints, hold=Restraint(reason, now, until)),
        recovery=replace(agent.recovery, resume=None),
    )
