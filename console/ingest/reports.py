"""Takes in one thing that an agent said."""

from dataclasses import replace

from console.coding_agents.hook_events import session_agent
from console.ingest.batches import Diagnose
from console.owners.registry import owner_of
from console.rules import reports, roster
from console.rules.loops import spell_rut
from console.rules.sessions import is_judged_elsewhere
from console.transitions.journal import MONITOR, record, record_hourly
from console.transitions.recovery import let_go, verify
from console.transitions.reviews import make_move
from store.db.transaction import Transaction
from store.errors import UserError
from store.mailbox.folder import NO_SUCH_REVIEW
from store.records.agents import Agent
from store.records.events import EventKind
from store.records.history import Sample
from store.records.reports import Checkin, Move, Progress, Report, ToolCall
from store.records.vocabulary import Activity


def take_report(tx: Transaction, agent_id: str, report: Report, diagnose: Diagnose) -> str | None:
    """Returns why it was refused, if it was."""
    agent = tx.fleet.agents.get(agent_id)
    if agent is None:
        if isinstance(report, Progress) and report.finished:
            return None
        agent = roster.reporting(Agent(agent_id, tx.host, report.at))
        record(tx, EventKind.REGISTERED, agent_id, agent_id, "reported for the first time")
    if isinstance(report, Move):
        return _take_move(tx, agent, report)
    before = agent
    if isinstance(report, Checkin):
        agent = reports.with_checkin(agent, report)
    elif isinstance(report, ToolCall):
        agent = reports.with_tool_call(agent, report, tx.fleet.policy_of(agent))
    else:
        agent = _with_progress(tx, agent, report, diagnose)
    is_watched = owner_of(agent).starts_runs
    if not is_watched:
        agent = _taken_at_its_word(agent, report)
    _put_with_history(tx, before, agent, report)
    if is_watched:
        return None
    if isinstance(report, Progress) and report.finished:
        tx.put(roster.with_session_ended(agent))
        let_go(tx, agent.id, may_return=not agent.id.endswith(session_agent("", report.session or "")))
    elif not agent.work.failing and agent.awaits_recovery:
        verify(tx, agent.id, agent.id)
    return None


def take_found_call(tx: Transaction, agent_id: str, call: ToolCall) -> None:
    """Judge a call in a session's transcript. A loop opens no review where nothing could enforce its hold."""
    before = tx.fleet.agents[agent_id]
    agent = reports.with_call_judged(before, call, tx.fleet.policy_of(before), owner_of(before).starts_runs)
    _put_with_history(tx, before, agent, call)


def _put_with_history(tx: Transaction, before: Agent, agent: Agent, report: Report) -> None:
    tx.put(agent)
    if agent.work.vitals and (isinstance(report, Checkin) or agent.work.vitals is not before.work.vitals):
        tx.add(Sample(agent.id, report.at, agent.work.vitals.coherence, agent.work.vitals.risk))
    headway, was_stalling = agent.work.headway, before.work.headway and before.work.headway.stall
    if headway and headway.stall and not was_stalling and not is_judged_elsewhere(agent):
        record_hourly(tx, EventKind.STALLING, agent.id, MONITOR, f"stalling: {spell_rut(headway.stall)}")


def _with_progress(tx: Transaction, agent: Agent, progress: Progress, diagnose: Diagnose) -> Agent:
    if progress.error and (progress.error != agent.work.last_error or not agent.work.failing):
        record_hourly(tx, EventKind.ERROR, agent.id, agent.id, progress.error)
        agent = reports.with_error_diagnosed(agent, diagnose(progress.error))
    gave_up = progress.state is Activity.IDLE and (progress.error or agent.work.failing)
    is_lasting = agent.crashes.diagnosis is not None and not agent.crashes.diagnosis.provider_limit
    if gave_up and is_lasting and not owner_of(agent).starts_runs:
        progress = replace(progress, state=Activity.WAITING)  # nothing but a person gets it going again
    return reports.with_progress(agent, progress)


def _taken_at_its_word(agent: Agent, report: Report) -> Agent:
    agent = reports.taken_at_its_word(agent)
    if not (isinstance(report, Progress) and report.error):
        return agent
    from console.diagnosis.resets import stated_reset

    reset = report.resets_at or stated_reset(report.error, report.at)
    return reports.after_reported_error(agent, report.at, reset)


def _take_move(tx: Transaction, agent: Agent, move: Move) -> str | None:
    tx.put(reports.with_life(agent, move.at))
    refusal = None
    review = tx.fleet.reviews.get(move.review_id.upper())
    try:
        if review is None:
            raise UserError(f"{NO_SUCH_REVIEW} {move.review_id}; the directive names the one that awaits you")
        make_move(tx, review, agent.id, agent.id, move.phase, move.argument)
    except UserError as error:
        refusal = str(error)
    tx.put(reports.with_move(tx.fleet.agents[agent.id], move, refusal))
    return refusal
