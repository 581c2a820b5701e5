"""What an incident needs besides the suspension itself: its task, report, notices and archiving."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from console.notify.announcer import Announcer
from console.rules.causes import open_in
from console.transitions.journal import order
from store.db.transaction import Transaction
from store.records.cases import Incident
from store.records.outbox import JobKind, Notice, NoticeKind
from store.records.policy import Policy
from store.records.vocabulary import IncidentStatus, Reason
from store.workspace.places import ARCHIVE

_BETWEEN_ALARMS = timedelta(minutes=5)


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
        due = _notice_due(tx, incident, policy)
        if due and due <= tx.now:
            _announce(tx, incident, announcer, is_reminder=incident.noticed_at is not None)
            incident = tx.fleet.incidents[incident.id]
            due = _notice_due(tx, incident, policy)
        if due:
            return due
    if incident.closed_at is None or incident.archived:
        return None
    if not incident.wound_up:
        tx.put(incident := replace(incident, wound_up=True))
        if incident.noticed_at:  # the last word on an outage must not leave out who is still down
            _announce(tx, incident, announcer, is_reminder=False)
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


def _notice_due(tx: Transaction, incident: Incident, policy: Policy) -> datetime | None:
    """Those who join an outage after its notice has gone are told later, and together."""
    if incident.noticed_at:
        return incident.noticed_at + policy.remind_after if incident.status is IncidentStatus.OPEN else None
    is_gathering = any(_is_waiting(notice, incident.outage) for notice in tx.fleet.notices.values())
    if is_gathering or not incident.is_open:
        return tx.now
    together = open_in(incident.outage, tx.fleet.incidents.values())
    return max((each.noticed_at + _BETWEEN_ALARMS for each in together if each.noticed_at), default=tx.now)


def _is_waiting(notice: Notice, outage: str | None) -> bool:
    is_alarm = notice.kind is NoticeKind.INCIDENT and notice.attempts == 0
    return is_alarm and outage is not None and notice.cause == outage


def _announce(tx: Transaction, incident: Incident, announcer: Announcer, is_reminder: bool) -> None:
    """Queue a first notice, or a reminder, for each incident of its outage that is owed one."""
    queued = {notice.incident_id for notice in tx.fleet.notices.values() if notice.due_at}
    together = {each.id: each for each in (*open_in(incident.outage, tx.fleet.incidents.values()), incident)}
    for each in together.values():
        is_unheeded = each.noticed_at is not None and each.status is IncidentStatus.OPEN
        is_owed = is_unheeded if is_reminder else each.noticed_at is None
        if each.filed and is_owed:
            if each.id not in queued:  # a channel that is down collects no pile of reminders
                announcer.incident(tx, each, is_reminder)
            tx.put(replace(each, noticed_at=tx.now))
