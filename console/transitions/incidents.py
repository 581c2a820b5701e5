"""Opening and closing incidents."""

from dataclasses import replace
from datetime import datetime

from console.fleet.wording import counted
from console.rules.causes import in_outage
from console.rules.restraints import with_incident
from console.transitions.journal import note, record
from store.db.transaction import Transaction
from store.records.agents import Agent
from store.records.cases import Incident
from store.records.diagnosis import Diagnosis
from store.records.events import EventKind
from store.records.vocabulary import IncidentStatus, Reason


def new_incident(
    tx: Transaction, agent: Agent, reason: Reason, at: datetime, diagnosis: Diagnosis
) -> Incident:
    """Incidents are never deleted, so their count gives the next id."""
    number = tx.fleet.incidents.total + 1
    incident = Incident(f"INC-{number}", agent.id, agent.host, reason, at, diagnosis, agent.crashes.count)
    return with_outage(tx, incident)


def with_outage(tx: Transaction, incident: Incident) -> Incident:
    policy = tx.fleet.policy_of(tx.fleet.agents.get(incident.agent_id))
    return in_outage(incident, tx.fleet.incidents.values(), policy.crash_window)


def open_incident(tx: Transaction, agent_id: str, actor: str) -> Incident:
    """For an agent that was just suspended. Each suspension has its own incident."""
    agent = tx.fleet.agents[agent_id]
    suspension, diagnosis = agent.restraints.suspension, agent.crashes.diagnosis
    assert suspension is not None and diagnosis is not None
    incident = new_incident(tx, agent, suspension.reason, suspension.since, diagnosis)
    close_incident(tx, agent.cases.incident_id, actor, f"suspended again; continued in {incident.id}")
    tx.put(incident)
    tx.put(with_incident(tx.fleet.agents[agent_id], incident.id))
    cause, category = incident.diagnosis.cause, incident.diagnosis.category
    what = (
        "by a verdict"
        if incident.reason is Reason.VERDICT
        else f"after {counted(agent.crashes.count, 'crash')}"
    )
    record(tx, EventKind.SUSPENDED, agent.id, actor, f"suspended {what} ({incident.id}): {cause}")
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
    if agent and agent.cases.incident_id == incident.id:
        tx.put(with_incident(agent, None))
    record(tx, EventKind.INCIDENT_CLOSED, incident.agent_id, actor, f"closed {incident.id}: {outcome}")
    if recovered:
        cause = incident.diagnosis.cause
        summary = f"{incident.agent_id} recovered from “{cause}”: {outcome}"
        tags = ("recovery", str(incident.diagnosis.category))
        topic = incident.diagnosis.as_found.cause
        note(tx, incident.agent_id, summary, tags, topic, incident_id=incident.id, is_fix=True)
