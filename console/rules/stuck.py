"""When an agent is stuck, and whether it may simply be resumed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from console.owners.registry import owner_of
from console.rules.loops import spell_rut
from console.rules.sessions import is_judged_elsewhere
from console.rules.vitals import binding_margin, figures_of, has_own_figures, is_safe
from store.durations import short_age, spell_duration
from store.records.agents import Agent, RunFault
from store.records.calls import Rut
from store.records.diagnosis import Diagnosis
from store.records.policy import Policy
from store.records.vocabulary import Activity, Category, Margin, OnSilence, Reason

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
    quiet = agent.life.quiet_since or agent.first_seen
    if alarm := alarm_of(agent):
        yield Stuck(alarm.reason, quiet, datetime.min.replace(tzinfo=quiet.tzinfo))
    margin = binding_margin(agent.work.vitals, policy)
    if margin is Margin.CRITICAL:
        yield Stuck(Reason.CRITICAL_MARGIN_TIMEOUT, quiet, quiet + policy.critical_margin_timeout)
    if margin is Margin.TIGHT:
        yield Stuck(Reason.TIGHT_MARGIN_TIMEOUT, quiet, quiet + policy.tight_margin_timeout)
    has_timeout = agent.setup is not None and agent.setup.sets_activity_timeout
    if agent.life.has_reported or has_timeout or _restarts_on_silence(agent, policy):
        yield Stuck(Reason.ACTIVITY_TIMEOUT, quiet, quiet + policy.activity_timeout)
    if agent.claim and agent.claim.locked and agent.claim.since:
        since = max(agent.claim.since, agent.life.quiet_since or agent.claim.since)
        yield Stuck(Reason.CLAIM_TIMEOUT, since, since + policy.claim_timeout)


def alarm_of(agent: Agent) -> Rut | None:
    return agent.work.headway.alarm if agent.work.headway else None


def stall_of(agent: Agent) -> Rut | None:
    """The stall that it is in. The calls of a run or session that has ended no longer count."""
    is_over = agent.gone or agent.runs.stopped_at or not owner_of(agent).is_running(agent)
    return None if is_over or agent.work.headway is None else agent.work.headway.stall


def _is_expected_to_work(agent: Agent) -> bool:
    if agent.restraints.active or agent.runs.stopped_at or agent.question or is_judged_elsewhere(agent):
        return False
    return agent.work.activity not in (Activity.IDLE, Activity.WAITING) and owner_of(agent).is_running(agent)


def evidence_of(stuck: Stuck, agent: Agent, now: datetime) -> str:
    if (alarm := alarm_of(agent)) and alarm.reason is stuck.reason:
        return spell_rut(alarm)
    if stuck.reason is Reason.CLAIM_TIMEOUT and agent.claim and agent.claim.since:
        return f"claimed {agent.claim.task_id or 'a task'} {short_age(now - agent.claim.since)} ago"
    silence, vitals = f"silent for {short_age(now - stuck.since)}", agent.work.vitals
    if has_own_figures(vitals):
        return f"{silence} at {figures_of(vitals)}"
    return (
        f"{silence}, after it said that it had lost its bearings"
        if vitals and vitals.void_active
        else silence
    )


def _restarts_on_silence(agent: Agent, policy: Policy) -> bool:
    return policy.on_silence is OnSilence.RESTART and owner_of(agent).starts_runs


def hang_of(stuck: Stuck, agent: Agent, policy: Policy) -> RunFault | None:
    """The crash that its silence counts as, if it is to be restarted and not reviewed."""
    if stuck.reason is not Reason.ACTIVITY_TIMEOUT or not _restarts_on_silence(agent, policy):
        return None
    timeout = spell_duration(policy.activity_timeout)
    fix = f"Read its log for what it waited on, or raise activity_timeout if it may be silent for {timeout}"
    return RunFault("hung", Diagnosis(Category.ENVIRONMENT, f"it was silent for {timeout}", None, (fix,)))


def recent_auto_resumes(agent: Agent, now: datetime) -> tuple[datetime, ...]:
    """Those of the last hour, and any that it never answered: else a long timeout would resume for ever."""
    life = agent.life.last_at or agent.first_seen
    return tuple(at for at in agent.recovery.auto_resumes if at > now - _HOUR or at >= life)


def with_auto_resume_counted(agent: Agent, now: datetime) -> Agent:
    return replace(
        agent, recovery=replace(agent.recovery, auto_resumes=(*recent_auto_resumes(agent, now), now))
    )


def may_auto_resume(agent: Agent, now: datetime, policy: Policy) -> bool:
    """Only its own figures can excuse a loop, and none excuse a stall that the policy holds."""
    alarm = alarm_of(agent)
    if alarm and (alarm.reason is Reason.STALL or not has_own_figures(agent.work.vitals)):
        return False
    return (
        owner_of(agent).is_governed
        and is_safe(agent.work.vitals, policy)
        and len(recent_auto_resumes(agent, now)) < policy.auto_resume_limit
    )
