"""Resuming agents, seeing them come back, and letting them go."""

from dataclasses import replace
from datetime import timedelta

from console.rules.resuming import is_back, pardoned, resumed
from console.rules.stuck import Stuck, evidence_of, recent_auto_resumes
from console.transitions.incidents import close_incident
from console.transitions.journal import MONITOR, because, note, order, record, shortened
from store.db.transaction import Transaction
from store.records.agents import Agent, Restraint
from store.records.outbox import Job, JobKind
from store.records.vocabulary import Activity, Kind, Phase, Reason

FINISHED = "finished"
"""The last exit of a coding agent whose session has ended."""
LEFT_TO_OPERATOR = timedelta(seconds=5)
"""An operator's command does its own job. The monitor takes over only if that command died."""


def resume_agent(tx: Transaction, agent: Agent, by: str, why: str | None) -> Job | None:
    """Release it into a new run. Returns the job that tells its owner, if there is one to tell."""
    tx.put(resumed(agent, tx.now, by, why))
    has_command = agent.setup is not None and bool(agent.setup.resume_command)
    if agent.kind is Kind.OBSERVED or (agent.kind is Kind.REPORTING and has_command):
        delay = timedelta(0) if by == MONITOR else LEFT_TO_OPERATOR
        return order(tx, JobKind.RESUME, agent.host, agent.id, by, delay=delay)
    return None


def end_pause(tx: Transaction, agent: Agent) -> None:
    """Probation counts from the real end of a cooldown, however late a monitor gets to it."""
    if agent.cooldown and (old := agent.probation):
        agent = replace(agent, probation=replace(old, since=tx.now, until=tx.now + (old.until - old.since)))
    if agent.cooldown and not agent.stopped_at:
        resume_agent(tx, agent, MONITOR, "its cooldown ended")
    elif agent.failing and agent.activity is Activity.IDLE and not agent.is_supervised:
        # The limit cut its turn short, and only a person starts another.
        tx.put(
            replace(agent, pause=None, activity=Activity.WAITING, activity_since=tx.now, wait_noticed=False)
        )
    else:
        tx.put(replace(agent, pause=None, quiet_since=tx.now))


def auto_resume(tx: Transaction, agent: Agent, stuck: Stuck) -> None:
    evidence = evidence_of(stuck, agent, tx.fleet.policy_of(agent), tx.now)
    counted = replace(agent, auto_resumes=(*recent_auto_resumes(agent, tx.now), tx.now))
    resume_agent(tx, counted, MONITOR, stuck.reason)
    record(tx, "auto_resumed", agent.id, MONITOR, f"stuck but safe, so resumed: {evidence}")
    summary = f"Auto-resumed stuck agent {shortened(agent.id)}... (Reason: {stuck.reason})"
    note(tx, agent.id, summary, ("auto-recovery", "stuck-agent"), stuck.reason)


def finish_resume_job(tx: Transaction, agent_id: str, actor: str, problem: str | None, outcome: str) -> None:
    """An observed suspension is lifted only once its orchestrator has been told."""
    agent = tx.fleet.agents.get(agent_id)
    if agent is None or agent.resume is None:
        return
    if problem:
        # The suspension stands, or comes back. Any other agent stays unverified, and needs attention.
        incident = tx.fleet.incidents.get(agent.incident_id or "")
        is_blocked = incident is not None and incident.reason is Reason.VERDICT
        suspension = (
            Restraint(Reason.VERDICT, incident.opened_at) if incident and is_blocked else agent.suspension
        )
        resume = None if suspension else agent.resume
        tx.put(replace(agent, suspension=suspension, resume=resume, setback=problem))
        record(tx, "resume_failed", agent.id, actor, problem)
        return
    tx.put(pardoned(agent))
    record(tx, "resume_sent", agent.id, actor, outcome)
    verify(tx, agent_id, actor)


def verify(tx: Transaction, agent_id: str, actor: str) -> None:
    """If an agent that was down is seen working, say so and close its incident."""
    agent = tx.fleet.agents[agent_id]
    incident = tx.fleet.incidents.get(agent.incident_id or "")
    down_since = agent.crashed_at or (incident.opened_at if incident else None)
    if (agent.resume or down_since) and is_back(agent, down_since, tx.now, tx.fleet.policy_of(agent)):
        recover(tx, agent, actor, "stayed up" if agent.is_supervised else "showed a sign of life")


def recover(tx: Transaction, agent: Agent, actor: str, proof: str) -> None:
    resume = agent.resume
    outcome = f"resumed by {resume.by}, and {proof}{because(resume.why)}" if resume else proof
    tx.put(replace(agent, resume=None, crashed_at=None, setback=None))
    record(tx, "verified" if resume else "recovered", agent.id, actor, outcome)
    close_incident(tx, agent.incident_id, actor, outcome, recovered=True)


def cancel_review(tx: Transaction, agent_id: str, actor: str, why: str) -> None:
    """End its open review, if it has one, and the hold with it."""
    agent = tx.fleet.agents[agent_id]
    if review := tx.fleet.open_reviews.get(agent.session_id or ""):
        tx.put(replace(review, phase=Phase.CANCELLED, closed_at=tx.now, outcome=why, wound_up=True))
        tx.put(replace(agent, session_id=None, hold=None))
        record(tx, "review_cancelled", agent.id, actor, f"cancelled {review.id}: {why}")


def let_go(tx: Transaction, agent_id: str, may_return: bool = False) -> None:
    """If its session has ended. That is no way out of a hold, and an end on an error stays in sight.

    One that `may_return` under the same id keeps its conditions and what it has spent.
    """
    agent = tx.fleet.agents[agent_id]
    is_restrained = agent.hold or agent.suspension or agent.pause
    is_called_back = agent.resume and agent.setup and agent.setup.resume_command
    if agent.last_exit != FINISHED or is_restrained or is_called_back or agent.stopped_at or agent.crashed_at:
        return
    policy = tx.fleet.policy_of(agent)
    has_budget = policy.token_budget is not None or policy.cost_budget is not None
    if agent.failing:
        tx.put(replace(agent, crashed_at=agent.last_life_at, resume=None))
    elif agent.setup or agent.probation or (may_return and has_budget):
        tx.put(replace(agent, stopped_at=tx.now, resume=None))
    else:
        retire(tx, agent.id, agent.id, FINISHED)


def retire(tx: Transaction, agent_id: str, actor: str, why: str) -> None:
    """Take it off the table. Its history stays."""
    cancel_review(tx, agent_id, actor, why)
    close_incident(tx, tx.fleet.agents[agent_id].incident_id, actor, why)
    tx.put(replace(tx.fleet.agents[agent_id], gone=True))
    record(tx, "retired", agent_id, actor, why)
