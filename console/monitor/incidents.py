"""What an incident needs besides the suspension itself: its task, report, notices and archiving."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from console.notify.announcer import Announcer
from console.transitions.journal import order
from store.db.transaction import Transaction
from store.records.cases import Incident
from store.records.outbox import JobKind
from store.records.vocabulary import IncidentStatus, Reason
from store.workspace.scan import ARCHIVE


def file_incident(tx: Transaction, incident: Incident, blocks_of: Callable[[str], tuple[str, ...]]) -> None:
    """Any monitor may do this: each job names the incident's own host."""
    if incident.filed or incident.wound_up:
        return
    agent = tx.fleet.agents.get(incident.agent_id)
    is_ours = agent is not None and (agent.observation is None or incident.reason is Reason.VERDICT)
    if not (incident.is_open or is_ours):
        return  # another orchestrator's, and over before any monitor saw it
    tx.put(replace(incident, filed=True, blocks=blocks_of(incident.agent_id)))
    if is_ours:
        order(tx, JobKind.WRITE_TASK, incident.host, incident.id)
    if incident.report is None:
        order(tx, JobKind.WRITE_REPORT, incident.host, incident.id)


def follow_up(tx: Transaction, incident: Incident, announcer: Announcer) -> datetime | None:
    """Returns when it next needs a look."""
    policy = tx.fleet.policy_of(tx.fleet.agents.get(incident.agent_id))
    if announcer.has_channels and incident.filed and not incident.wound_up:
        # A channel that is down collects no pile of reminders.
        is_queued = any(
            notice.incident_id == incident.id and notice.due_at for notice in tx.fleet.notices.values()
        )
        is_unheeded = incident.status is IncidentStatus.OPEN
        if incident.noticed_at is None or (
            is_unheeded and tx.now >= incident.noticed_at + policy.remind_after
        ):
            if not is_queued:
                announcer.incident(tx, incident, is_reminder=incident.noticed_at is not None)
            tx.put(incident := replace(incident, noticed_at=tx.now))
        if is_unheeded and incident.noticed_at:
            return incident.noticed_at + policy.remind_after
    if incident.closed_at is None or incident.archived:
        return None
    if not incident.wound_up:
        tx.put(incident := replace(incident, wound_up=True))
        if incident.recovered and incident.noticed_at:
            announcer.recovery(tx, incident)
        if incident.task:
            order(tx, JobKind.FINISH_TASK, incident.host, incident.id)
    archive_at = (incident.closed_at or tx.now) + policy.archive_after
    if tx.now < archive_at:
        return archive_at
    if incident.report is None and any(job.subject == incident.id for job in tx.fleet.jobs.values()):
        return None  # the report is still being written, which brings us back here
    tx.put(replace(incident, archived=True))
    if incident.report and not incident.report.startswith(ARCHIVE):
        order(tx, JobKind.ARCHIVE_REPORT, incident.host, incident.id)
    return None
