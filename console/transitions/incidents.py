"""Opening and closing incidents."""

from dataclasses import replace
from datetime import datetime

from console.transitions.journal import note, record
from store.db.transaction import Transaction
from store.records.agents import Agent
from store.records.cases import Incident
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import IncidentStatus, Reason


def new_incident(
    tx: Transaction, agent: Agent, reason: Reason, at: datetime, diagnosis: Diagnosis
) -> Incident:
    """Incidents are never deleted, so their count gives the next id."""
    number = len(tx.fleet.incidents) + 1
    return Incident(f"INC-{number}", agent.id, agent.host, reason, at, diagnosis, agent.crashes)


def open_incident(tx: Transaction, agent_id: str, actor: str) -> Incident:
    """For an agent that was just suspended. Each suspension has its own incident."""
    agent = tx.fleet.agents[agent_id]
    assert agent.suspension is not None and agent.diagnosis is not None
    incident = new_incident(tx, agent, agent.suspension.reason, agent.suspension.since, agent.diagnosis)
    close_incident(tx, agent.incident_id, actor, f"suspended again; continued in {incident.id}")
    tx.put(incident)
    tx.put(replace(tx.fleet.agents[agent_id], incident_id=incident.id))
    cause, category = incident.diagnosis.cause, incident.diagnosis.category
    what = "by a verdict" if incident.reason is Reason.VERDICT else f"after {agent.crashes} crashes"
    record(tx, "suspended", agent.id, actor, f"suspended {what} ({incident.id}): {cause}")
    summary = f"Suspended {agent.id} {what} ({category}: {cause})"
    tags = ("suspension", incident.reason.replace("_", "-"), str(category))
    note(tx, agent.id, summary, tags, cause, incident_id=incident.id)
    return incident


def close_incident(
    tx: Transaction, incident_id: str | None, actor: str, outcome: str, recovered: bool = False
) -> None:
    incident = tx.fleet.incidents.get(incident_id or "")
    if incident is None or not incident.is_open:
        return
    closed = IncidentStatus.CLOSED
    tx.put(replace(incident, status=closed, closed_at=tx.now, outcome=outcome, recovered=recovered))
    agent = tx.fleet.agents.get(incident.agent_id)
    if agent and agent.incident_id == incident.id:
        tx.put(replace(agent, incident_id=None))
    record(tx, "incident_closed", incident.agent_id, actor, f"closed {incident.id}: {outcome}")
    if recovered:
        cause = incident.diagnosis.cause
        summary = f"{incident.agent_id} recovered from “{cause}”: {outcome}"
        tags = ("recovery", str(incident.diagnosis.category))
        note(tx, incident.agent_id, summary, tags, cause, incident_id=incident.id, is_fix=True)
