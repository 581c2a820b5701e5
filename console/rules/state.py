"""An agent's state: the first that fits."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from console.owners.protocol import Presence
from console.owners.registry import owner_of
from console.rules.budgets import overspending
from console.rules.early_exits import early_exit_trouble
from console.rules.resuming import overdue_at
from console.rules.runs import runs_despite_restraint
from console.rules.sessions import is_judged_elsewhere
from console.rules.stuck import stuck_of, ways_to_be_stuck
from store.records.agents import Agent
from store.records.cases import Review
from store.records.hosts import SILENT_AFTER, Host
from store.records.policy import Policy
from store.records.sessions import RequestKind
from store.records.vocabulary import Activity, Phase, Reason, State


@dataclass(frozen=True, slots=True)
class Standing:
    """An agent's state, with its reason and evidence."""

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
    runs, suspension = agent.runs, agent.restraints.suspension
    if agent.gone:
        return Standing(State.STOPPED, agent.life.last_at or agent.first_seen)
    if suspension:
        return Standing(State.SUSPENDED, suspension.since, True, suspension.reason)
    if not (owner_of(agent).does_work or blind_since or agent.restraints.hold):
        return Standing(State.IDLE, agent.first_seen, why="reviews on request")  # whatever its hooks say
    if runs.stopped_at and runs.early_exits:
        return Standing(State.STOPPED, runs.stopped_at, True, Reason.DAEMON)
    if runs.stopped_at:
        reason = Reason.OPERATOR if runs.was_stopped_on_request else None
        return Standing(State.STOPPED, runs.stopped_at, reason=reason)
    if review is not None:
        state = State.ESCALATED if review.phase is Phase.ESCALATED else State.IN_REVIEW
        return Standing(state, review.opened_at, True, review.reason, why=review.evidence)
    if blind_since is not None:
        return Standing(State.UNKNOWN, blind_since, True, why="its monitor is not running")
    if (run := runs.current) and run.lost:
        return Standing(State.UNKNOWN, run.lost_since or run.asked_at, True, why=run.lost)
    if run and run.unwell and run.unwell_since and runs.is_on:
        return Standing(State.STUCK, run.unwell_since, True, why=run.unwell.cause)
    return (
        _interrupted(agent, now, policy) or _needing_help(agent, now, policy) or _at_work(agent, now, policy)
    )


def _interrupted(agent: Agent, now: datetime, policy: Policy) -> Standing | None:
    runs, pause, recovery = agent.runs, agent.restraints.pause, agent.recovery
    if agent.crashes.down_since:
        restart_at = None if runs.current else runs.start_at
        return Standing(State.CRASHED, agent.crashes.down_since, True, until=restart_at)
    if pause:
        is_over = pause.until is not None and pause.until < now
        goes_on_by_itself = owner_of(agent).starts_runs or agent.restraints.cooldown
        if is_over and agent.work.failing and not goes_on_by_itself:
            return Standing(State.WAITING, agent.life.last_at or agent.first_seen, True)
        return Standing(State.PAUSED, pause.since, runs_despite_restraint(agent), pause.reason, pause.until)
    if recovery.resume and (overdue := overdue_at(agent, policy)):
        why = recovery.setback.text if recovery.setback else None
        if why is None and now > overdue:
            why = "no sign of life since its resume"
        return Standing(State.RESUMING, recovery.resume.at, why is not None, why=why)
    return None


def _needing_help(agent: Agent, now: datetime, policy: Policy) -> Standing | None:
    if hold := agent.restraints.hold:
        return Standing(
            State.WAITING, hold.since, True, hold.reason, hold.until, overspending(agent, policy, now)
        )
    if (early := agent.runs.early_exits) and (trouble := early_exit_trouble(agent, now, policy)):
        return Standing(State.STUCK, early.since, True, trouble, agent.runs.start_at)
    if agent.work.activity is Activity.WAITING or _has_given_up(agent):
        return Standing(State.WAITING, agent.work.since or agent.first_seen, True, _waits_for(agent))
    if agent.question:
        return Standing(State.WAITING, agent.question.since or agent.first_seen, True, Reason.NEEDS_INPUT)
    if stuck := stuck_of(agent, now, policy):
        return Standing(State.STUCK, stuck.since, True, stuck.reason)
    return None


def _has_given_up(agent: Agent) -> bool:
    """Whether its turn ended on an error while its run lives on, so that no crash will tell of it."""
    return agent.work.failing and agent.work.activity is Activity.IDLE and agent.runs.current is not None


def _waits_for(agent: Agent) -> Reason | None:
    request = agent.session.request if agent.session else None
    if request and request.kind is RequestKind.QUESTION:
        return Reason.NEEDS_INPUT
    return Reason.PERMISSION if agent.work.awaits_permission else None


def _at_work(agent: Agent, now: datetime, policy: Policy) -> Standing:
    owner, claim = owner_of(agent), agent.claim
    since = agent.work.since or agent.first_seen
    if claim and claim.locked and claim.since and not (owner.starts_runs or agent.life.has_reported):
        since = claim.since
    match owner.presence(agent, now, policy):
        case Presence.STARTING:
            return Standing(State.RESUMING, since, until=agent.runs.start_at, why="starting")
        case Presence.BETWEEN_RUNS:
            return Standing(State.IDLE, since, until=agent.runs.start_at)
        case Presence.UNSEEN:
            return Standing(State.UNKNOWN, agent.life.last_at or since, why="no recent sign of life")
    return Standing(State.IDLE if agent.work.activity is Activity.IDLE else State.WORKING, since)


def long_wait_at(agent: Agent, policy: Policy) -> datetime | None:
    """When its wait for a person earns a notice."""
    work = agent.work
    if (
        not (work.activity is Activity.WAITING or _has_given_up(agent))
        or work.since is None
        or work.wait_noticed
        or is_judged_elsewhere(agent)
    ):
        return None
    return work.since + policy.waiting_notice_after


def next_change(agent: Agent, now: datetime, policy: Policy) -> datetime | None:
    """When time alone may next change this agent's state, or call for a decision on it."""
    return min((time for time in _turning_points(agent, policy) if time and time >= now), default=None)


def _turning_points(agent: Agent, policy: Policy) -> Iterator[datetime | None]:
    """Every rule that depends on the time must be here, or the monitor acts on it late."""
    restraints = agent.restraints
    yield agent.runs.start_at
    yield owner_of(agent).presence_changes_at(agent, policy)
    yield overdue_at(agent, policy)
    yield restraints.hold.until if restraints.hold else None
    yield restraints.pause.until if restraints.pause else None
    yield restraints.probation.until if restraints.probation else None
    yield long_wait_at(agent, policy)
    for stuck in ways_to_be_stuck(agent, policy):
        yield stuck.after
