"""Joins what another orchestrator's files say into one account of each agent."""

from dataclasses import replace
from datetime import datetime, timedelta

from console.ingest.batches import Diagnose
from console.owners.registry import owner_of
from console.rules import observed as rules
from console.rules.reports import with_life
from console.rules.restraints import with_incident
from console.rules.resuming import pardoned, with_setback
from console.rules.roster import named_by_files
from console.transitions.incidents import close_incident, new_incident, open_incident, with_outage
from console.transitions.journal import WORKSPACE, record
from console.transitions.recovery import cancel_review, verify
from store.db.transaction import Transaction
from store.files import layout
from store.records.agents import Agent
from store.records.entries import CrashAccount, Document, RecordedCrash, Task
from store.records.events import EventKind
from store.records.files import file_key
from store.records.history import Crash
from store.records.vocabulary import IncidentStatus, Reason
from store.workspace.places import ARCHIVE

_REPORT_MAY_PRECEDE = timedelta(minutes=30)


def observe(tx: Transaction, agent_id: str, role: str | None = None) -> Agent:
    """The agent that a file names, registered if it is new."""
    agent = named_by_files(tx.fleet.agents.get(agent_id) or Agent(agent_id, tx.host, tx.now), role)
    tx.put(agent)
    return agent


def see_life(tx: Transaction, agent_id: str, at: datetime) -> None:
    tx.put(with_life(tx.fleet.agents[agent_id], min(at, tx.now)))


def take_account(
    tx: Transaction, account: CrashAccount, task: Task | None, skew: timedelta, diagnose: Diagnose
) -> None:
    """`task` is the crash task that tells it; without one, it is from the crash history."""
    ours = tx.fleet.incidents.get(task.incident_id or "") if task else None
    if ours is not None and ours.agent_id == account.agent_id:
        return
    agent = observe(tx, account.agent_id, account.role)
    if agent.observation is None:
        return
    before = agent.observation
    news = [_take_crash(tx, agent.id, crash, skew, diagnose) for crash in account.crashes]
    latest = max((crash.at for crash in account.crashes), default=None)
    is_unsettled = latest is None or before.settled_until is None or latest + skew > before.settled_until
    if task is None:
        set_flag(tx, agent.id, account.suspended)
        suspends = account.suspended and (not before.flagged or (any(news) and is_unsettled))
    else:
        source = f"crash task:{agent.id}:{latest.isoformat() if latest else task.id}"
        suspends = account.suspended and tx.is_first_sight(source) and is_unsettled
    if suspends:
        _suspend(tx, agent.id, latest + skew if latest else tx.now, diagnose)


def set_flag(tx: Transaction, agent_id: str, flagged: bool) -> None:
    agent = tx.fleet.agents[agent_id]
    if agent.observation is None or agent.observation.flagged == flagged:
        return
    agent = rules.with_flag(agent, flagged)
    tx.put(agent)
    if not flagged and agent.restraints.suspension and not agent.recovery.resume:
        _lift(tx, agent, "its orchestrator lifted the suspension")


def is_flagged(tx: Transaction, agent: Agent) -> bool:
    has_history = file_key(agent.host, layout.CRASH_HISTORY) in tx.fleet.files
    return has_history and agent.observation is not None and agent.observation.flagged


def take_incident_report(tx: Transaction, path: str, report: Document, text: str, diagnose: Diagnose) -> None:
    """Link it to its incident. A report that belongs to none is an incident by itself."""
    if report.agent_id is None:
        return
    named = tx.fleet.incidents.get(report.incident_id or "")
    # Ids begin again with a new database, so the agent and the time must agree too.
    is_ours = named and (named.agent_id, named.opened_at.replace(microsecond=0)) == (
        report.agent_id,
        report.at,
    )
    known = [named] if named and is_ours else tx.fleet.incidents.with_settled()
    theirs = [incident for incident in known if incident.agent_id == report.agent_id]
    name = path.rpartition("/")[2]
    for incident in theirs:
        if is_ours or (incident.report or "").rpartition("/")[2] == name:
            if incident.report is None or path.startswith(ARCHIVE):
                tx.put(replace(incident, report=path))
            return
    if not tx.is_first_sight(f"report:{report.agent_id}:{name}"):
        return
    at = min(report.at or tx.now, tx.now)
    for incident in reversed(theirs):
        began = incident.opened_at - _REPORT_MAY_PRECEDE
        if began <= at <= (incident.closed_at or at) and (incident.is_open or incident.report is None):
            tx.put(replace(incident, report=incident.report or path))
            return
    agent = observe(tx, report.agent_id)
    incident = replace(
        new_incident(tx, agent, Reason.CRASH_LOOP, at, diagnose(text)), report=path, filed=True
    )
    is_old = path.startswith(ARCHIVE) or tx.now - at > tx.fleet.policy_of(agent).archive_after
    if is_old or agent.observation is None or agent.cases.incident_id or (agent.life.last_at or at) > at:
        closed, outcome = IncidentStatus.CLOSED, "known from its report alone"
        tx.put(
            replace(incident, status=closed, closed_at=tx.now, outcome=outcome, wound_up=True, archived=True)
        )
    else:
        tx.put(incident)
        tx.put(with_incident(agent, incident.id))
        record(tx, EventKind.INCIDENT_REPORTED, agent.id, WORKSPACE, f"{incident.id}: {report.title}")


def settle(tx: Transaction, agent_id: str, skew: timedelta) -> None:
    """Draw the conclusions, once all the files that changed together have been taken in."""
    before = tx.fleet.agents[agent_id]
    agent = rules.with_claims(before, tx.fleet.claims_of(agent_id), tx.now, skew)
    tx.put(agent)
    if owner_of(agent).starts_runs:
        return
    life = agent.life.last_at
    if agent.restraints.suspension:
        is_ours = agent.restraints.suspension.reason is Reason.VERDICT
        if (
            life
            and life > agent.restraints.suspension.since
            and not (is_ours or agent.recovery.resume or is_flagged(tx, agent))
        ):
            _lift(tx, agent, "showed a sign of life")
        return
    review = tx.fleet.open_reviews.get(agent.cases.review_id or "")
    if review and review.advisory:
        released = review.reason is Reason.CLAIM_TIMEOUT and not (agent.claim and agent.claim.locked)
        if released or (life and life > review.opened_at):
            cancel_review(
                tx, agent.id, WORKSPACE, "its claim ended" if released else "it showed a sign of life"
            )
    verify(tx, agent_id, WORKSPACE)


def _take_crash(
    tx: Transaction, agent_id: str, crash: RecordedCrash, skew: timedelta, diagnose: Diagnose
) -> bool:
    """Whether it is new. Files differ in how finely they give the time, so whole seconds identify it."""
    source = f"crash:{agent_id}:{int(crash.at.timestamp())}"
    if not tx.is_first_sight(source):
        return False
    agent, at = tx.fleet.agents[agent_id], crash.at + skew
    diagnosis = diagnose(crash.log_tail)
    agent, counts = rules.after_recorded_crash(agent, at, crash.log_tail, diagnosis)
    tx.put(agent)
    is_named = crash.recorded_reason not in (None, "unknown")
    status = f"recorded as {crash.recorded_reason}" if is_named else "exit status unknown"
    tx.add(Crash(source, agent_id, at, status, diagnosis, crash.log_tail, crash.task_id, counts))
    if counts:
        summary = f"crashed at {at:%Y-%m-%d %H:%M:%S} UTC: {diagnosis.cause}"
        record(tx, EventKind.CRASHED, agent_id, WORKSPACE, summary)
    return True


def _suspend(tx: Transaction, agent_id: str, since: datetime, diagnose: Diagnose) -> None:
    if tx.fleet.agents[agent_id].restraints.suspension:
        return
    cancel_review(tx, agent_id, WORKSPACE, "the agent was suspended")
    agent = tx.fleet.agents[agent_id]
    diagnosis = agent.crashes.diagnosis or diagnose("")
    tx.put(rules.suspended_by_orchestrator(agent, since, diagnosis))
    incident = tx.fleet.incidents.get(agent.cases.incident_id or "")
    if incident and (agent.crashes.count == 0 or (incident.crash_count == 0 and incident.report)):
        if agent.crashes.count:  # its report came first
            incident = replace(incident, crash_count=agent.crashes.count, diagnosis=diagnosis)
            tx.put(incident if incident.noticed_at else with_outage(tx, incident))
        record(tx, EventKind.SUSPENDED, agent.id, WORKSPACE, f"suspended by its orchestrator ({incident.id})")
    else:
        open_incident(tx, agent_id, WORKSPACE)


def _lift(tx: Transaction, agent: Agent, outcome: str) -> None:
    tx.put(with_setback(pardoned(agent), None))
    record(tx, EventKind.RECOVERED, agent.id, WORKSPACE, outcome)
    close_incident(tx, agent.cases.incident_id, WORKSPACE, outcome, recovered=True)
