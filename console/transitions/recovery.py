"""Resuming agents, seeing them come back, and letting them go."""

from dataclasses import replace
from datetime import datetime, timedelta

from console.fleet.session_wording import resume_message
from console.owners.protocol import ResumeRoute
from console.owners.registry import owner_of
from console.rules import restraints, resuming, roster
from console.rules.stuck import Stuck, evidence_of, with_auto_resume_counted
from console.transitions.incidents import close_incident
from console.transitions.journal import MONITOR, because, note, order, record, shortened
from store.db.transaction import Transaction
from store.records.agents import FINISHED, Agent
from store.records.events import EventKind
from store.records.outbox import Job, JobKind
from store.records.vocabulary import Phase

LEFT_TO_OPERATOR = timedelta(seconds=5)
"""An operator's command does its own job. The monitor takes over only if that command died."""


def resume_agent(
    tx: Transaction, agent: Agent, by: str, why: str | None, start_at: datetime | None = None
) -> Job | None:
    """Release the agent into a new run. Returns the job that tells its owner, if there is one to tell."""
    tx.put(resuming.resumed(agent, tx.now, by, why, start_at))
    plan, delay = resuming.plan_resume(agent), timedelta(0) if by == MONITOR else LEFT_TO_OPERATOR
    is_automatic = by == MONITOR and agent.restraints.probation is None  # then it is at work, and only slow
    if plan.route is ResumeRoute.MESSAGE and not is_automatic:
        return order(tx, JobKind.WAKE, agent.host, agent.id, by, text=resume_message(agent), delay=delay)
    return order(tx, JobKind.RESUME, agent.host, agent.id, by, delay=delay) if plan.needs_job else None


def end_pause(tx: Transaction, agent: Agent) -> None:
    unpaused = restraints.after_pause(agent, tx.now)
    if agent.restraints.cooldown and not agent.runs.stopped_at:
        resume_agent(tx, unpaused, MONITOR, "its cooldown ended")
    else:
        tx.put(unpaused)


def auto_resume(tx: Transaction, agent: Agent, stuck: Stuck) -> None:
    evidence = evidence_of(stuck, agent, tx.now)
    resume_agent(tx, with_auto_resume_counted(agent, tx.now), MONITOR, "it was stuck but safe")
    record(tx, EventKind.AUTO_RESUMED, agent.id, MONITOR, f"stuck but safe, so resumed: {evidence}")
    summary = f"Auto-resumed stuck agent {shortened(agent.id)}... (Reason: {stuck.reason})"
    note(tx, agent.id, summary, ("auto-recovery", "stuck-agent"), stuck.reason)


def finish_resume_job(tx: Transaction, agent_id: str, actor: str, problem: str | None, outcome: str) -> None:
    """Record what became of telling the agent's owner. Only now is an orchestrator's suspension lifted."""
    agent = tx.fleet.agents.get(agent_id)
    if agent is None or agent.recovery.resume is None:
        return
    if problem:
        incident = tx.fleet.incidents.get(agent.cases.incident_id or "")
        tx.put(resuming.after_failed_command(agent, problem, incident))
        record(tx, EventKind.RESUME_FAILED, agent.id, actor, problem)
        return
    tx.put(resuming.pardoned(agent))
    record(tx, EventKind.RESUME_SENT, agent.id, actor, outcome)
    verify(tx, agent_id, actor)


def verify(tx: Transaction, agent_id: str, actor: str) -> None:
    """If an agent that was down is seen working, say so and close its incident."""
    agent = tx.fleet.agents[agent_id]
    incident = tx.fleet.incidents.get(agent.cases.incident_id or "")
    down_since = agent.crashes.down_since or (incident.opened_at if incident else None)
    was_down = agent.recovery.resume or down_since
    if was_down and resuming.is_back(agent, down_since, tx.now, tx.fleet.policy_of(agent)):
        recover(tx, agent, actor, "stayed up" if owner_of(agent).starts_runs else "showed a sign of life")


def recover(tx: Transaction, agent: Agent, actor: str, proof: str) -> None:
    resume = agent.recovery.resume
    outcome = f"resumed by {resume.by}, and {proof}{because(resume.why)}" if resume else proof
    tx.put(resuming.recovered(agent))
    record(tx, EventKind.VERIFIED if resume else EventKind.RECOVERED, agent.id, actor, outcome)
    close_incident(tx, agent.cases.incident_id, actor, outcome, recovered=True)


def cancel_review(tx: Transaction, agent_id: str, actor: str, why: str) -> None:
    """End the agent's open review, if it has one, and the hold with it."""
    agent = tx.fleet.agents[agent_id]
    if review := tx.fleet.open_reviews.get(agent.cases.review_id or ""):
        tx.put(replace(review, phase=Phase.CANCELLED, closed_at=tx.now, outcome=why, wound_up=True))
        tx.put(restraints.out_of_review(agent))
        record(tx, EventKind.REVIEW_CANCELLED, agent.id, actor, f"cancelled {review.id}: {why}")


def let_go(tx: Transaction, agent_id: str, may_return: bool = False) -> None:
    """Remove an agent whose session has ended, unless it is held or ended on an error."""
    agent = tx.fleet.agents[agent_id]
    if not agent.runs.session_has_ended:
        return
    if kept := roster.after_session(agent, may_return, tx.now, tx.fleet.policy_of(agent)):
        tx.put(kept)
    else:
        retire(tx, agent.id, agent.id, FINISHED)


def retire(tx: Transaction, agent_id: str, actor: str, why: str) -> None:
    """Take the agent off the table. Its history stays."""
    cancel_review(tx, agent_id, actor, why)
    close_incident(tx, tx.fleet.agents[agent_id].cases.incident_id, actor, why)
    tx.put(roster.retired(tx.fleet.agents[agent_id]))
    record(tx, EventKind.RETIRED, agent_id, actor, why)
