"""Takes in one thing that an agent said."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from console.coding_agents.hook_events import session_agent
from console.rules import reports
from console.transitions.journal import record
from console.transitions.recovery import FINISHED, let_go, verify
from console.transitions.reviews import make_move
from store.db.transaction import Transaction
from store.errors import UserError
from store.records.agents import Agent, MoveFate, Restraint
from store.records.diagnosis import Diagnosis
from store.records.history import Sample
from store.records.reports import Checkin, Move, Progress, Report, ToolCall
from store.records.vocabulary import Activity, Reason

_UNSTATED_WAIT = timedelta(minutes=5)


def take_report(
    tx: Transaction, agent_id: str, report: Report, diagnose: Callable[[str], Diagnosis]
) -> str | None:
    """Returns why it was refused, if it was."""
    agent = tx.fleet.agents.get(agent_id)
    if agent is None:
        if isinstance(report, Progress) and report.finished:
            return None
        agent = Agent(agent_id, tx.host, report.at, has_reported=True)
        record(tx, "registered", agent_id, agent_id, "reported for the first time")
    if isinstance(report, Move):
        return _take_move(tx, agent, report)
    before = agent
    if isinstance(report, Checkin):
        agent = reports.with_checkin(agent, report)
    elif isinstance(report, ToolCall):
        agent = reports.with_tool_call(agent, report, tx.fleet.policy_of(agent))
    else:
        agent = _with_progress(tx, agent, report, diagnose)
    if not agent.is_supervised:
        agent = _as_its_own_witness(agent, report)
    tx.put(agent)
    if agent.vitals and (isinstance(report, Checkin) or agent.vitals is not before.vitals):
        tx.add(Sample(agent.id, report.at, agent.vitals.coherence, agent.vitals.risk))
    if agent.is_supervised:
        return None
    if isinstance(report, Progress) and report.finished:
        tx.put(replace(agent, last_exit=FINISHED))
        let_go(tx, agent.id, may_return=not agent.id.endswith(session_agent("", report.session or "")))
    elif not agent.failing and (agent.resume or agent.crashed_at or agent.incident_id):
        verify(tx, agent.id, agent.id)
    return None


def _with_progress(
    tx: Transaction, agent: Agent, progress: Progress, diagnose: Callable[[str], Diagnosis]
) -> Agent:
    if progress.error and (progress.error != agent.last_error or not agent.failing):
        record(tx, "error", agent.id, agent.id, progress.error)
        if not agent.suspension:
            agent = replace(agent, diagnosis=diagnose(progress.error))
    gave_up = progress.state is Activity.IDLE and (progress.error or agent.failing)
    if gave_up and not agent.is_supervised and agent.diagnosis and not agent.diagnosis.provider_limit:
        progress = replace(progress, state=Activity.WAITING)  # nothing but a person gets it going again
    return reports.with_progress(agent, progress)


def _as_its_own_witness(agent: Agent, report: Report) -> Agent:
    """With no process to watch, its own word ends a stop and begins or ends a provider's pause."""
    if agent.stopped_at or agent.last_exit:
        agent = replace(agent, stopped_at=None, last_exit=None)
    if not agent.failing:
        is_troubled = agent.pause is not agent.cooldown or (agent.setback and not agent.resume)
        return (
            replace(agent, pause=agent.cooldown, setback=None)
            if is_troubled and not agent.suspension
            else agent
        )
    if not (isinstance(report, Progress) and report.error and agent.diagnosis):
        return agent
    if not agent.diagnosis.provider_limit:
        return replace(agent, resume=None, setback="failed again after its resume") if agent.resume else agent
    from console.diagnosis.resets import stated_reset

    reset = report.resets_at or stated_reset(report.error, report.at)
    until = max(
        filter(None, (reset or report.at + _UNSTATED_WAIT, agent.pause.until if agent.pause else None))
    )
    pause = Restraint(Reason.PROVIDER_LIMIT, agent.pause.since if agent.pause else report.at, until)
    return replace(agent, pause=agent.cooldown or pause, resets_at=reset or agent.resets_at)


def _take_move(tx: Transaction, agent: Agent, move: Move) -> str | None:
    tx.put(reports.with_life(agent, move.at))
    refusal = None
    review = tx.fleet.reviews.get(move.session_id.upper())
    try:
        if review is None:
            raise UserError(
                f"there is no session {move.session_id}; the directive names the one that awaits you"
            )
        make_move(tx, review, agent.id, agent.id, move.phase, move.argument)
    except UserError as error:
        refusal = str(error)
    number = agent.last_move.number + 1 if agent.last_move else 1
    tx.put(
        replace(tx.fleet.agents[agent.id], last_move=MoveFate(number, move.session_id, move.phase, refusal))
    )
    return refusal
