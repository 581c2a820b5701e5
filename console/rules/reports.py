"""How what an agent says changes what we know of it."""

from dataclasses import replace
from datetime import datetime, timedelta

from console.rules.loops import remember
from console.rules.resuming import died_again
from console.rules.roster import reporting
from console.rules.stalls import derive, headway_after
from console.rules.vitals import breach_of, has_own_figures
from store.records.agents import Agent, MoveFate, Restraint, Usage, Vitals
from store.records.diagnosis import Diagnosis
from store.records.policy import Policy
from store.records.reports import Checkin, Move, Progress, ToolCall
from store.records.vocabulary import Activity, Reason

_REMEMBERED_MESSAGES = 32
_UNSTATED_WAIT = timedelta(minutes=5)


def with_life(agent: Agent, at: datetime) -> Agent:
    old = agent.life
    last_at, quiet_since = max(at, old.last_at or at), max(at, old.quiet_since or at)
    return replace(agent, life=replace(old, signs=old.signs + 1, last_at=last_at, quiet_since=quiet_since))


def with_hook(agent: Agent) -> Agent:
    return replace(agent, life=replace(agent.life, hooked=True))


def with_checkin(agent: Agent, checkin: Checkin) -> Agent:
    vitals = agent.work.vitals
    if (checkin.coherence, checkin.risk, checkin.void_active) != (None, None, None):
        old = vitals if vitals and not vitals.derived else Vitals(checkin.at)
        vitals = Vitals(
            checkin.at,
            old.coherence if checkin.coherence is None else checkin.coherence,
            old.risk if checkin.risk is None else checkin.risk,
            old.void_active if checkin.void_active is None else checkin.void_active,
        )
    agent = _heard(agent, checkin.state, checkin.at)
    agent = replace(
        agent,
        work=replace(agent.work, vitals=vitals),
        tags=agent.tags if checkin.tags is None else checkin.tags,
        offers_reviews=agent.offers_reviews if checkin.reviewer is None else checkin.reviewer,
    )
    return _with_any_breach(agent, checkin.at, checkin.coherence, checkin.risk)


def with_tool_call(agent: Agent, call: ToolCall, policy: Policy) -> Agent:
    agent = _heard(agent, Activity.WORKING, call.at)
    work = replace(agent.work, doing=call.summary or call.tool, failing=False)
    return with_call_judged(replace(agent, work=work), call, policy)


def with_call_judged(agent: Agent, call: ToolCall, policy: Policy, minds_loops: bool = True) -> Agent:
    resume = agent.recovery.resume
    if agent.restraints.hold or (resume and call.at < resume.at):
        return agent  # denied calls, and those of the last run, say nothing about this one
    calls, old = remember(agent.work.calls, call, policy), agent.work.vitals
    headway = headway_after(agent.work.headway, calls, call.at, policy, minds_loops)
    work = replace(agent.work, calls=calls, headway=headway)
    if has_own_figures(old):
        return replace(agent, work=work)
    coherence, risk = derive(headway, policy)
    vitals = Vitals(call.at, coherence, risk, bool(old and old.void_active), derived=True)
    return _with_any_breach(replace(agent, work=replace(work, vitals=vitals)), call.at, coherence, risk)


def with_progress(agent: Agent, progress: Progress) -> Agent:
    agent = _heard(agent, progress.state, progress.at, progress.permission)
    old = agent.work
    work = replace(
        old,
        doing=old.doing if progress.doing is None else progress.doing or None,
        last_error=progress.error or old.last_error,
        failing=bool(progress.error) or (old.failing and progress.state is not Activity.WORKING),
        resets_at=progress.resets_at or old.resets_at,
    )
    return replace(agent, work=work, usage=_with_usage(agent.usage, progress))


def with_error_diagnosed(agent: Agent, diagnosis: Diagnosis) -> Agent:
    """A suspension keeps the diagnosis that explains it."""
    if agent.restraints.suspension:
        return agent
    return replace(agent, crashes=replace(agent.crashes, diagnosis=diagnosis))


def with_move(agent: Agent, move: Move, refusal: str | None) -> Agent:
    last = agent.cases.last_move
    fate = MoveFate(last.number + 1 if last else 1, move.review_id, move.phase, refusal)
    return replace(agent, cases=replace(agent.cases, last_move=fate))


def with_wait_noticed(agent: Agent) -> Agent:
    return replace(agent, work=replace(agent.work, wait_noticed=True))


def taken_at_its_word(agent: Agent) -> Agent:
    """With no process to watch, any report ends a stop, and one without an error ends a provider's pause."""
    if agent.runs.stopped_at or agent.runs.last_exit:
        agent = replace(agent, runs=replace(agent.runs, stopped_at=None, last_exit=None))
    restraints, recovery = agent.restraints, agent.recovery
    was_in_trouble = restraints.pause is not restraints.cooldown or (recovery.setback and not recovery.resume)
    if agent.work.failing or restraints.suspension or not was_in_trouble:
        return agent
    return replace(
        agent,
        restraints=replace(restraints, pause=restraints.cooldown),
        recovery=replace(recovery, setback=None),
    )


def after_reported_error(agent: Agent, at: datetime, reset: datetime | None) -> Agent:
    """With no process to watch, its own error fails its resume, or begins a provider's pause."""
    diagnosis, restraints = agent.crashes.diagnosis, agent.restraints
    if diagnosis is None:
        return agent
    if not diagnosis.provider_limit:
        return died_again(agent, "failed again after its resume")
    pause = Restraint(Reason.PROVIDER_LIMIT, at, reset or at + _UNSTATED_WAIT)
    if old := restraints.pause:
        pause = replace(
            pause, since=old.since, until=max(until for until in (pause.until, old.until) if until)
        )
    return replace(
        agent,
        restraints=replace(restraints, pause=restraints.cooldown or pause),
        work=replace(agent.work, resets_at=reset or agent.work.resets_at),
    )


def _heard(agent: Agent, state: Activity | None, at: datetime, permission: bool = False) -> Agent:
    agent, work = reporting(with_life(agent, at)), agent.work
    if state is None or (state, permission) == (work.activity, work.awaits_permission):
        return agent
    if state is not work.activity:
        work = replace(work, activity=state, since=at, wait_noticed=False)
    if state is Activity.IDLE and work.headway:  # its turn is over, and so is any loop in it
        work = replace(work, headway=replace(work.headway, alarm=None))
    return replace(agent, work=replace(work, awaits_permission=permission))


def _with_any_breach(agent: Agent, at: datetime, coherence: float | None, risk: float | None) -> Agent:
    """Only the figures of this very report count: those that it left out are from before the verdict."""
    probation = agent.restraints.probation
    if probation is None or probation.breach or not probation.since <= at <= probation.until:
        return agent
    probation = replace(probation, breach=breach_of(probation.conditions, coherence, risk))
    return replace(agent, restraints=replace(agent.restraints, probation=probation))


def _with_usage(usage: Usage | None, progress: Progress) -> Usage | None:
    if progress.tokens:
        usage = usage or Usage()
        messages = dict(usage.messages)
        earlier = messages.pop(progress.message_id or "", 0)
        if progress.message_id:
            messages[progress.message_id] = max(progress.tokens, earlier)
        kept = tuple(messages.items())[-_REMEMBERED_MESSAGES:]
        usage = replace(usage, tokens=usage.tokens + max(0, progress.tokens - earlier), messages=kept)
    return usage
