"""An agent's state: the first that fits."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from console.rules.reports import overspending
from console.rules.resuming import overdue_at, stable_at
from console.rules.stuck import stuck_of, ways_to_be_stuck
from store.records.agents import Agent
from store.records.cases import Review
from store.records.hosts import Host
from store.records.policy import Policy
from store.records.vocabulary import Activity, Kind, Phase, Reason, State

SILENT_AFTER = timedelta(seconds=7)
"""A monitor passes every two seconds."""


@dataclass(frozen=True, slots=True)
class Standing:
    state: State
    since: datetime
    needs_attention: bool = False
    reason: Reason | None = None
    until: datetime | None = None
    why: str | None = None


def is_monitored(host: Host | None, now: datetime) -> bool:
    if host is None or host.monitor_pid is None or host.last_pass_at is None:
        return False
    return now - host.last_pass_at <= SILENT_AFTER


def standing_of(
    agent: Agent, review: Review | None, blind_since: datetime | None, now: datetime, policy: Policy
) -> Standing:
    """`blind_since` is set when only a monitor could tell how the agent is, and none does."""
    if agent.kind is Kind.REVIEWER and not (blind_since or agent.hold or agent.suspension):
        return Standing(State.IDLE, agent.first_seen, why="reviews on request")  # whatever its hooks say
    if agent.suspension:
        return Standing(State.SUSPENDED, agent.suspension.since, True, agent.suspension.reason)
    if agent.stopped_at:
        return Standing(State.STOPPED, agent.stopped_at, reason=None if agent.last_exit else Reason.OPERATOR)
    if review is not None:
        state = State.ESCALATED if review.phase is Phase.ESCALATED else State.IN_REVIEW
        return Standing(state, review.opened_at, True, review.reason, why=review.evidence)
    if blind_since is not None:
        return Standing(State.UNKNOWN, blind_since, True, why="its monitor is not running")
    if agent.run and agent.run.lost:
        return Standing(State.UNKNOWN, agent.last_life_at or agent.run.asked_at, True, why=agent.run.lost)
    return _trouble(agent, now, policy) or _at_work(agent, now, policy)


def _trouble(agent: Agent, now: datetime, policy: Policy) -> Standing | None:
    if agent.crashed_at:
        return Standing(State.CRASHED, agent.crashed_at, True, until=None if agent.run else agent.start_at)
    is_over = agent.pause and agent.pause.until and agent.pause.until < now
    if is_over and agent.failing and not (agent.is_supervised or agent.cooldown):
        return Standing(State.WAITING, agent.last_life_at or agent.first_seen, True)
    if agent.pause:
        return Standing(State.PAUSED, agent.pause.since, False, agent.pause.reason, agent.pause.until)
    if agent.resume and (overdue := overdue_at(agent, policy)):
        why = agent.setback or ("no sign of life since its resume" if now > overdue else None)
        return Standing(State.RESUMING, agent.resume.at, why is not None, why=why)
    if agent.hold:
        return Standing(
            State.WAITING, agent.hold.since, True, agent.hold.reason, why=overspending(agent, policy)
        )
    if agent.activity is Activity.WAITING:
        reason = Reason.PERMISSION if agent.awaits_permission else None
        return Standing(State.WAITING, agent.activity_since or agent.first_seen, True, reason)
    if agent.question:
        return Standing(State.WAITING, agent.question.since or agent.first_seen, True, Reason.NEEDS_INPUT)
    if stuck := stuck_of(agent, now, policy):
        return Standing(State.STUCK, stuck.since, True, stuck.reason)
    return None


def _at_work(agent: Agent, now: datetime, policy: Policy) -> Standing:
    since = agent.activity_since or agent.first_seen
    if agent.is_supervised:
        stable = stable_at(agent, policy)
        if agent.run is None or stable is None:
            return Standing(State.RESUMING, since, until=agent.start_at, why="starting")
        has_spoken = agent.has_reported and (agent.last_life_at or since) > agent.run.asked_at
        if now < stable and not has_spoken:
            return Standing(State.RESUMING, since, why="starting")
    elif not agent.has_reported:
        if agent.claim and agent.claim.locked and agent.claim.since:
            since = agent.claim.since
        if (fades := _evidence_fades_at(agent, policy)) is None or now > fades:
            return Standing(State.UNKNOWN, agent.last_life_at or since, why="no recent sign of life")
    return Standing(State.IDLE if agent.activity is Activity.IDLE else State.WORKING, since)


def _evidence_fades_at(agent: Agent, policy: Policy) -> datetime | None:
    if agent.last_life_at is None:
        return None
    is_locked = agent.claim is not None and agent.claim.locked
    return agent.last_life_at + (policy.claim_timeout if is_locked else policy.activity_timeout)


def next_change(agent: Agent, now: datetime, policy: Policy) -> datetime | None:
    """When time alone may next change this agent's state, or call for a decision on it."""
    return min((time for time in _turning_points(agent, policy) if time and time >= now), default=None)


def _turning_points(agent: Agent, policy: Policy) -> Iterator[datetime | None]:
    yield agent.start_at
    yield stable_at(agent, policy)
    yield overdue_at(agent, policy)
    yield agent.pause.until if agent.pause else None
    yield agent.probation.until if agent.probation else None
    yield None if agent.has_reported else _evidence_fades_at(agent, policy)
    if agent.activity is Activity.WAITING and agent.activity_since:
        yield agent.activity_since + policy.waiting_notice_after
    for stuck in ways_to_be_stuck(agent, policy):
        yield stuck.after
