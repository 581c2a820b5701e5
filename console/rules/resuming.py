"""Resuming an agent, and knowing that it is really back."""

from dataclasses import replace
from datetime import datetime
from enum import Enum, auto

from console.owners.protocol import ResumePlan, ResumeRoute
from console.owners.registry import owner_of
from console.rules.restraints import is_braked, is_over_budget, without_probation
from console.rules.runs import restarting, with_fresh_work
from console.rules.vitals import reports_unsafe
from store.records.agents import Agent, Crashes, Recovery, Restraint, Resume, Setback
from store.records.cases import Incident
from store.records.policy import Policy
from store.records.vocabulary import Reason, SetbackKind, State


class Safeguard(Enum):
    """What an operator must give to resume an agent."""

    OVERRULE = auto()
    """A reason, everywhere: the resume overrules a hold or a verdict."""
    WARN = auto()
    """A reason in the console. The command line, which scripts rely on, asks for none."""


def safeguard_of(agent: Agent, state: State, policy: Policy) -> Safeguard | None:
    restraints = agent.restraints
    is_blocked = restraints.suspension is not None and restraints.suspension.reason is Reason.VERDICT
    if is_blocked or restraints.hold or restraints.cooldown:
        return Safeguard.OVERRULE
    return Safeguard.WARN if state is State.STUCK and reports_unsafe(agent.work.vitals, policy) else None


def plan_resume(agent: Agent, fleet_command: tuple[str, ...] = ()) -> ResumePlan:
    """An agent that only spent its budget, or was braked, was not stuck, so it needs no new run."""
    owner = owner_of(agent)
    is_alive = agent.runs.is_on or not owner.starts_runs
    if (is_over_budget(agent) or is_braked(agent)) and is_alive and agent.restraints.suspension is None:
        return ResumePlan(ResumeRoute.IN_PLACE)
    return owner.plan_resume(agent, fleet_command)


def resumed(agent: Agent, now: datetime, by: str, why: str | None, start_at: datetime | None = None) -> Agent:
    """Released into a new run, which has yet to prove itself."""
    start_at = (start_at or now) if owner_of(agent).starts_runs else None
    resume = Resume(now, by, agent.life.signs, why)
    return replace(
        with_fresh_work(restarting(agent, start_at), now),
        recovery=Recovery(resume, agent.recovery.count + 1, auto_resumes=agent.recovery.auto_resumes),
        restraints=replace(agent.restraints, hold=None, pause=None),
    )


def vouched_for(agent: Agent) -> Agent:
    """An operator's resume ends its probation, and gives it its auto-resumes back."""
    return replace(without_probation(agent), recovery=replace(agent.recovery, auto_resumes=()))


def pardoned(agent: Agent) -> Agent:
    """Its suspension is lifted and its crash window cleared. The history stays."""
    observation, crashes, suspension = agent.observation, agent.crashes, agent.restraints.suspension
    if observation is not None:
        times = (
            observation.settled_until,
            crashes.down_since,
            *crashes.times,
            suspension and suspension.since,
        )
        settled = max((time for time in times if time), default=None)
        observation = replace(observation, settled_until=settled, spare_tail=observation.last_tail)
    return replace(
        agent,
        restraints=replace(agent.restraints, suspension=None),
        crashes=Crashes(diagnosis=crashes.diagnosis),
        observation=observation,
    )


def died_again(agent: Agent, how: str) -> Agent:
    """Its unverified resume, if it has one, has failed."""
    return with_setback(agent, Setback(SetbackKind.DIED_AGAIN, how)) if agent.recovery.resume else agent


def with_setback(agent: Agent, setback: Setback | None) -> Agent:
    """Its resume is over: failed, or with None not."""
    return replace(agent, recovery=replace(agent.recovery, resume=None, setback=setback))


def after_failed_command(agent: Agent, problem: str, incident: Incident | None) -> Agent:
    """A suspension stands, and a verdict's comes back. Any other agent stays unverified."""
    suspension = agent.restraints.suspension
    if incident and incident.reason is Reason.VERDICT:
        suspension = Restraint(Reason.VERDICT, incident.opened_at)
    resume = None if suspension else agent.recovery.resume
    return replace(
        agent,
        restraints=replace(agent.restraints, suspension=suspension),
        recovery=replace(agent.recovery, resume=resume, setback=Setback(SetbackKind.NOT_RESUMED, problem)),
    )


def is_back(agent: Agent, down_since: datetime | None, now: datetime, policy: Policy) -> bool:
    """Whether an agent that crashed or was resumed has been seen working since."""
    if agent.restraints.suspension or agent.restraints.hold:
        return False
    return owner_of(agent).is_back(agent, down_since, now, policy)


def recovered(agent: Agent) -> Agent:
    return replace(with_setback(agent, None), crashes=replace(agent.crashes, down_since=None))


def overdue_at(agent: Agent, policy: Policy) -> datetime | None:
    resume = agent.recovery.resume
    return resume.at + owner_of(agent).time_to_verify(policy) if resume else None
