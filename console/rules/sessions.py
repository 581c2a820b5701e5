"""What a coding session's own records mean for its agent. They outrank what its hooks last said."""

from dataclasses import replace
from datetime import datetime, timedelta

from console.owners.registry import owner_of
from store.records.agents import Agent
from store.records.diagnosis import Diagnosis, Source
from store.records.reports import Progress
from store.records.sessions import Liveness, RequestKind, Session
from store.records.vocabulary import HOLDS_ENDED_BY_A_PROMPT, Activity, Category

DEAD_SHOWN_FOR = timedelta(days=1)


def live_session(agent: Agent) -> Session | None:
    return agent.session if agent.session and agent.session.liveness is Liveness.ALIVE else None


def waits_at_its_own_dialog(agent: Agent) -> bool:
    """Whether it waits for an answer that no hook of ours can give."""
    is_waiting = agent.work.activity is Activity.WAITING and not agent.work.failing
    return is_waiting and not (agent.session and agent.session.is_answerable)


def is_judged_elsewhere(agent: Agent) -> bool:
    return agent.session is not None and agent.session.governor is not None


def speaks_for(session: Session, agent: Agent) -> bool:
    """A headless run inside an agent that we start is only a part of it, and says nothing of the whole."""
    owner = owner_of(agent)
    return owner.does_work and (session.is_interactive or not owner.starts_runs)


def with_session(agent: Agent, session: Session | None) -> Agent:
    """A session that is alive again ends the crash of the one before it."""
    is_revived = session and session.liveness is Liveness.ALIVE and has_died(agent)
    crashes = replace(agent.crashes, down_since=None) if is_revived else agent.crashes
    return replace(agent, session=session, crashes=crashes)


def as_left(agent: Agent, session: Session) -> Session:
    """One that is no longer alive. What was read of it is kept, even if its transcript has gone since."""
    old = agent.session
    if old and old.conversation_id == session.conversation_id and session.transcript is None:
        session = replace(old, liveness=session.liveness)
    return replace(session, activity=None, doing=None, request=None, is_answerable=False, pane=None)


def has_died(agent: Agent) -> bool:
    is_dead = agent.session is not None and agent.session.liveness is Liveness.DEAD
    return is_dead and agent.crashes.down_since is not None and not owner_of(agent).starts_runs


def is_revivable(agent: Agent) -> bool:
    """Whether a resume brings it back in a terminal. A restraint is lifted first, by a resume of its own."""
    is_interactive = agent.session is not None and agent.session.is_interactive
    return has_died(agent) and is_interactive and agent.setup is None and not agent.restraints.binding


def after_death(agent: Agent, at: datetime, how_to_continue: str) -> Agent:
    fixes: tuple[str, ...] = (f"Continue its conversation: {how_to_continue}",)
    if agent.session and agent.session.is_interactive and agent.setup is None:
        fixes = (f"Resume it, which revives it: agent-console resume {agent.id}", *fixes)
    cause = "its process died without ending the session"
    diagnosis = Diagnosis(Category.UNKNOWN, cause, None, fixes, source=Source.EXIT)
    return replace(
        agent,
        crashes=replace(agent.crashes, down_since=at, count=agent.crashes.count + 1, diagnosis=diagnosis),
        recovery=replace(agent.recovery, resume=None),
        restraints=replace(agent.restraints, pause=agent.restraints.cooldown),
        work=replace(agent.work, activity=None, awaits_permission=False, doing=None, failing=False),
    )


def is_long_dead(agent: Agent, now: datetime) -> bool:
    since = agent.crashes.down_since
    return (
        has_died(agent) and since is not None and now - since > DEAD_SHOWN_FOR and not agent.restraints.active
    )


def is_ended_by_a_prompt(agent: Agent) -> bool:
    """Whether all that restrains it is a hold for silence, a loop or a stall."""
    hold, restraints = agent.restraints.hold, agent.restraints
    return (
        hold is not None
        and hold.reason in HOLDS_ENDED_BY_A_PROMPT
        and not (restraints.suspension or restraints.cooldown)
    )


def is_released_by_prompt(agent: Agent, session: Session) -> bool:
    """Whether a person has written to it since such a hold began."""
    hold, prompted_at = agent.restraints.hold, session.prompted_at
    is_later = hold is not None and prompted_at is not None and prompted_at > hold.since
    return is_later and session.is_interactive and is_ended_by_a_prompt(agent)


def is_prompted_after_its_calls(agent: Agent, session: Session) -> bool:
    headway, prompted_at = agent.work.headway, session.prompted_at
    return bool(headway and prompted_at and prompted_at > headway.at)


def with_calls_forgotten(agent: Agent) -> Agent:
    """The calls before a person's prompt say nothing of the work after it."""
    vitals = agent.work.vitals
    reported = None if vitals and vitals.derived else vitals
    return replace(agent, work=replace(agent.work, calls=(), headway=None, vitals=reported))


def reports_of(agent: Agent, session: Session) -> list[Progress]:
    """What the agent must be taken to have said, for its work to agree with its live session."""
    old, work, at = agent.session, agent.work, session.active_at
    if session.activity is None:
        return []
    has_moved = old is None or (old.active_at, old.activity) != (at, session.activity)
    is_asked_by_hook = work.activity is Activity.WAITING and work.since is not None and work.since > at
    if session.activity is Activity.WORKING and is_asked_by_hook:
        return []  # a hook can tell of a request that the records do not show
    is_stopped_by_error = (
        work.failing and work.activity is Activity.WAITING and session.activity is Activity.IDLE
    )
    if not has_moved and (work.activity is session.activity or is_stopped_by_error):
        return []
    has_new_turn = old is not None and session.prompted_at != old.prompted_at
    reports = []
    if has_new_turn or (work.failing and not session.error and session.activity is not Activity.IDLE):
        reports.append(Progress(session.prompted_at or at, Activity.WORKING))  # which ends an earlier error
    is_new_error = bool(reports) or not work.failing
    permission = session.request is not None and session.request.kind is RequestKind.PERMISSION
    error = session.error if is_new_error else None
    return [*reports, Progress(at, session.activity, session.doing or "", permission, error)]
