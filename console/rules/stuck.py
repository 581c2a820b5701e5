"""When an agent is stuck, and whether it may simply be resumed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from console.rules.loops import find_loop
from console.rules.vitals import figures_of, is_safe, margin_of
from store.durations import short_age
from store.records.agents import Agent
from store.records.policy import Policy
from store.records.vocabulary import Activity, Kind, Margin, Reason

_HOUR = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Stuck:
    reason: Reason
    since: datetime
    """Its last sign of life."""
    after: datetime
    """The rule holds at any time later than this."""


def stuck_of(agent: Agent, now: datetime, policy: Policy) -> Stuck | None:
    return next((stuck for stuck in ways_to_be_stuck(agent, policy) if now > stuck.after), None)


def ways_to_be_stuck(agent: Agent, policy: Policy) -> Iterator[Stuck]:
    """Each rule that holds, or will if the agent stays silent, the most telling first."""
    if not _is_expected_to_work(agent):
        return
    quiet = agent.quiet_since or agent.first_seen
    if agent.calls and find_loop(agent.calls, policy):
        yield Stuck(Reason.COGNITIVE_LOOP, quiet, datetime.min.replace(tzinfo=quiet.tzinfo))
    margin = margin_of(agent.vitals, policy)
    if margin is Margin.CRITICAL:
        yield Stuck(Reason.CRITICAL_MARGIN_TIMEOUT, quiet, quiet + policy.critical_margin_timeout)
    if margin is Margin.TIGHT:
        yield Stuck(Reason.TIGHT_MARGIN_TIMEOUT, quiet, quiet + policy.tight_margin_timeout)
    if agent.has_reported or (agent.setup and agent.setup.sets_activity_timeout):
        yield Stuck(Reason.ACTIVITY_TIMEOUT, quiet, quiet + policy.activity_timeout)
    if agent.claim and agent.claim.locked and agent.claim.since:
        since = max(agent.claim.since, agent.quiet_since or agent.claim.since)
        yield Stuck(Reason.CLAIM_TIMEOUT, since, since + policy.claim_timeout)


def _is_expected_to_work(agent: Agent) -> bool:
    if agent.suspension or agent.stopped_at or agent.pause or agent.hold or agent.question:
        return False
    if agent.activity in (Activity.IDLE, Activity.WAITING):
        return False
    if agent.is_supervised:
        run = agent.run
        return run is not None and run.started_at is not None and not run.stopping and not run.lost
    return agent.kind is not Kind.REVIEWER and agent.crashed_at is None


def evidence_of(stuck: Stuck, agent: Agent, policy: Policy, now: datetime) -> str:
    if stuck.reason is Reason.COGNITIVE_LOOP:
        return f"{find_loop(agent.calls, policy)}" + (f": {agent.doing}" if agent.doing else "")
    if stuck.reason is Reason.CLAIM_TIMEOUT and agent.claim and agent.claim.since:
        return f"claimed {agent.claim.task_id or 'a task'} {short_age(now - agent.claim.since)} ago"
    return f"silent for {short_age(now - stuck.since)} at {figures_of(agent.vitals)}"


def recent_auto_resumes(agent: Agent, now: datetime) -> tuple[datetime, ...]:
    """Those of the last hour, and any that it never answered: else a long timeout would resume for ever."""
    life = agent.last_life_at or agent.first_seen
    return tuple(at for at in agent.auto_resumes if at > now - _HOUR or at >= life)


def may_auto_resume(agent: Agent, now: datetime, policy: Policy) -> bool:
    return (
        agent.kind is not Kind.OBSERVED
        and is_safe(agent.vitals, policy)
        and len(recent_auto_resumes(agent, now)) < policy.auto_resume_limit
    )
