"""Acknowledging and closing incidents."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from console.actions.model import DONE, Operator, Outcome, Request
from console.fleet.lookup import find_incident
from console.ingest.observed import is_flagged
from console.rules.causes import open_in
from console.rules.resuming import pardoned
from console.transitions.incidents import close_incident
from console.transitions.journal import because, record
from store.db.transaction import Transaction
from store.errors import UserError
from store.records.agents import Agent
from store.records.cases import Incident
from store.records.entries import Task
from store.records.events import EventKind
from store.records.vocabulary import IncidentStatus, TaskStatus


def ack_objection(incident: Incident) -> str | None:
    return None if incident.status is IncidentStatus.OPEN else f"{incident.id} is already {incident.status}"


def close_objection(incident: Incident) -> str | None:
    return None if incident.is_open else f"{incident.id} is already closed"


def ack_effect(operator: Operator, incident: Incident) -> str:
    with operator.workspace.store.lock:
        count = len(open_in(incident.outage, operator.workspace.fleet.incidents.values()))
    if count > 1:
        return f"Reminders stop for all {count:,} agents of {incident.outage}. It stays open."
    return "Its reminders stop. It stays open until the agent is back."


def ack(operator: Operator, request: Request) -> Iterator[Outcome]:
    """An outage has one reminder, so acknowledging any of its incidents acknowledges them all."""
    done: set[str] = set()

    def objection(incident: Incident) -> str | None:
        together = open_in(incident.outage, operator.workspace.fleet.incidents.values())
        has_effect = any(each.id in done or each.status is IncidentStatus.OPEN for each in together)
        return None if incident.is_open and has_effect else ack_objection(incident)

    def acknowledge(tx: Transaction, incident: Incident) -> str:
        together = open_in(incident.outage, tx.fleet.incidents.values()) or [incident]
        for each in together:
            if each.status is IncidentStatus.OPEN:
                done.add(each.id)
                tx.put(replace(each, status=IncidentStatus.ACKNOWLEDGED, acknowledged_by=operator.actor))
                summary = f"acknowledged {each.id}{because(request.reason)}"
                record(tx, EventKind.ACK, each.agent_id, operator.actor, summary)
        others = f", with all {len(together):,} of {incident.outage}" if len(together) > 1 else ""
        return f"{incident.id} is acknowledged{others}; its reminders stop"

    return _each(operator, request, objection, acknowledge)


def close(operator: Operator, request: Request) -> Iterator[Outcome]:
    def close_one(tx: Transaction, incident: Incident) -> str:
        close_incident(
            tx, incident.id, operator.actor, f"closed by {operator.actor}{because(request.reason)}"
        )
        agent = tx.fleet.agents.get(incident.agent_id)
        if agent is None or agent.restraints.suspension is None:
            return f"{incident.id} is closed"
        if agent.is_down_by_orchestrator and not _files_still_say_so(tx, agent):
            tx.put(pardoned(agent))
            return f"{incident.id} is closed, and the alarm on {agent.id} with it"
        return f"{incident.id} is closed. {agent.id} stays suspended until it is resumed"

    return _each(operator, request, close_objection, close_one)


def _files_still_say_so(tx: Transaction, agent: Agent) -> bool:
    tasks = (file.entry for file in tx.fleet.files.values() if isinstance(file.entry, Task))
    has_task = any(task.crashed_agent == agent.id and task.status is TaskStatus.BLOCKED for task in tasks)
    return has_task or is_flagged(tx, agent)


def _each(
    operator: Operator,
    request: Request,
    objection: Callable[[Incident], str | None],
    change: Callable[[Transaction, Incident], str],
) -> Iterator[Outcome]:
    for name in request.targets:
        try:
            with operator.workspace.store.write() as tx:
                incident = find_incident(tx.fleet, name)
                if refusal := objection(incident):
                    raise UserError(refusal)
                message = change(tx, incident)
        except UserError as error:
            yield Outcome(name, error.exit_code, str(error))
        else:
            yield Outcome(incident.id, DONE, message)
