"""Joins what another orchestrator's files say into one account of each agent."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from console.rules.reports import with_life
from console.rules.resuming import pardoned
from console.transitions.incidents import close_incident, new_incident, open_incident
from console.transitions.journal import WORKSPACE, record
from console.transitions.recovery import cancel_review, verify
from store.db.transaction import Transaction
from store.files import layout
from store.records.agents import Agent, Claim, Observation, Restraint
from store.records.diagnosis import Diagnosis
from store.records.entries import CrashAccount, Document, Lock, RecordedCrash, Task
from store.records.files import file_key
from store.records.history import Crash
from store.records.vocabulary import STAGE_OF, IncidentStatus, Reason, TaskStatus
from store.workspace.scan import ARCHIVE

Diagnose = Callable[[str], Diagnosis]
_COMPARED_TAIL = 300
"""A crash task keeps less of a tail than the crash history does, so only the ends are compared."""
_REPORT_MAY_PRECEDE = timedelta(minutes=30)


def observe(tx: Transaction, agent_id: str, role: str | None = None) -> Agent:
    """The agent that a file names, registered if it is new."""
    agent = tx.fleet.agents.get(agent_id) or Agent(agent_id, tx.host, tx.now)
    if not agent.is_supervised:
        prefix, _, number = agent_id.rpartition("-")
        named = role if role not in ("unknown", "any") else None
        role = agent.role or named or (prefix if prefix and number.isdecimal() else None)
        agent = replace(agent, role=role, observation=agent.observation or Observation())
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
    if agent.is_supervised or agent.observation is None:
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
    agent = replace(agent, observation=replace(agent.observation, flagged=flagged))
    tx.put(agent)
    if not flagged and agent.suspension and not agent.resume:
        _lift(tx, agent, "its orchestrator lifted the suspension")


def is_flagged(tx: Transaction, agent: Agent) -> bool:
    has_history = file_key(agent.host, layout.CRASH_HISTORY) in tx.fleet.files
    return has_history and agent.observation is not None and agent.observation.flagged


def take_report(tx: Transaction, path: str, report: Document, text: str, diagnose: Diagnose) -> None:
    """Link it to its incident. A report that belongs to none is an incident by itself."""
    if report.agent_id is None:
        return
    theirs = [incident for incident in tx.fleet.incidents.values() if incident.agent_id == report.agent_id]
    name = path.rpartition("/")[2]
    for incident in theirs:
        # Ids begin again with a new database, so the time must agree too.
        is_ours = incident.id == report.incident_id and incident.opened_at.replace(microsecond=0) == report.at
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
    if is_old or agent.is_supervised or agent.incident_id or (agent.last_life_at or at) > at:
        closed, outcome = IncidentStatus.CLOSED, "known from its report alone"
        tx.put(
            replace(incident, status=closed, closed_at=tx.now, outcome=outcome, wound_up=True, archived=True)
        )
    else:
        tx.put(incident)
        tx.put(replace(agent, incident_id=incident.id))
        record(tx, "incident_reported", agent.id, WORKSPACE, f"{incident.id}: {report.title}")


def settle(tx: Transaction, agent_id: str, skew: timedelta) -> None:
    """Draw the conclusions, once all the files that changed together have been taken in."""
    before = tx.fleet.agents[agent_id]
    agent = _with_claims(before, tx.fleet.claims_of(agent_id), tx.now, skew)
    tx.put(agent)
    if agent.is_supervised:
        return
    life = agent.last_life_at
    if agent.suspension:
        is_ours = agent.suspension.reason is Reason.VERDICT
        if life and life > agent.suspension.since and not (is_ours or agent.resume or is_flagged(tx, agent)):
            _lift(tx, agent, "showed a sign of life")
        return
    review = tx.fleet.open_reviews.get(agent.session_id or "")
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
    seen = agent.observation or Observation()
    tail = hashlib.sha256(crash.log_tail.strip()[-_COMPARED_TAIL:].encode()).hexdigest()[:16]
    is_settled = seen.settled_until is not None and at <= seen.settled_until
    life = agent.last_life_at
    has_run_since = life is not None and seen.settled_until is not None and seen.settled_until < life < at
    counts = not is_settled and (has_run_since or tail != seen.spare_tail)
    is_named = crash.recorded_reason not in (None, "unknown")
    status = f"recorded as {crash.recorded_reason}" if is_named else "exit status unknown"
    diagnosis = diagnose(crash.log_tail)
    tx.add(Crash(source, agent_id, at, status, diagnosis, crash.log_tail, crash.task_id, counts))
    if not is_settled:
        agent = replace(agent, observation=replace(seen, spare_tail=None))
    if counts:
        record(
            tx, "crashed", agent_id, WORKSPACE, f"crashed at {at:%Y-%m-%d %H:%M:%S} UTC: {diagnosis.cause}"
        )
        is_latest = all(at >= time for time in agent.crash_times)
        times = tuple(sorted((*agent.crash_times, at)))[-10:]
        agent = replace(agent, crashes=agent.crashes + 1, crash_times=times)
        if is_latest:
            agent = replace(
                agent,
                observation=replace(seen, spare_tail=None, last_tail=tail),
                crashed_at=None if (agent.last_life_at or at) > at and not agent.resume else at,
                diagnosis=diagnosis,
                setback="died again after its resume" if agent.resume else agent.setback,
                resume=None,
            )
    tx.put(agent)
    return True


def _suspend(tx: Transaction, agent_id: str, since: datetime, diagnose: Diagnose) -> None:
    if tx.fleet.agents[agent_id].suspension:
        return
    cancel_review(tx, agent_id, WORKSPACE, "the agent was suspended")
    agent = tx.fleet.agents[agent_id]
    setback = (
        "its orchestrator suspended it again; restart that, then resume" if agent.resume else agent.setback
    )
    suspension = Restraint(Reason.CRASH_LOOP, since)
    diagnosis = agent.diagnosis or diagnose("")
    tx.put(replace(agent, suspension=suspension, diagnosis=diagnosis, resume=None, setback=setback))
    incident = tx.fleet.incidents.get(agent.incident_id or "")
    if incident and (agent.crashes == 0 or (incident.crash_count == 0 and incident.report)):
        if agent.crashes:  # its report came first
            tx.put(replace(incident, crash_count=agent.crashes, diagnosis=diagnosis))
        record(tx, "suspended", agent.id, WORKSPACE, f"suspended by its orchestrator ({incident.id})")
    else:
        open_incident(tx, agent_id, WORKSPACE)


def _lift(tx: Transaction, agent: Agent, outcome: str) -> None:
    tx.put(replace(pardoned(agent), setback=None))
    record(tx, "recovered", agent.id, WORKSPACE, outcome)
    close_incident(tx, agent.incident_id, WORKSPACE, outcome, recovered=True)


def _with_claims(agent: Agent, entries: list[Task | Lock], now: datetime, skew: timedelta) -> Agent:
    """A lock outranks a claimed task, unless its task was finished since."""
    copies = sorted((entry for entry in entries if isinstance(entry, Task)), key=lambda t: STAGE_OF[t.status])
    tasks = {task.id: task for task in copies}
    claims = [
        Claim(task.id, task.title, task.claimed_at and task.claimed_at + skew)
        for task in tasks.values()
        if task.status is TaskStatus.CLAIMED
    ]
    for lock in (entry for entry in entries if isinstance(entry, Lock)):
        task = tasks.get(lock.task_id or "")
        is_over = task is not None and task.status in (TaskStatus.DONE, TaskStatus.FAILED)
        if task and is_over and not (lock.at and task.completed_at and lock.at > task.completed_at):
            continue
        claims.append(
            Claim(lock.task_id, task.title if task else lock.title, lock.at and lock.at + skew, True)
        )
    claim = max(claims, key=lambda claim: (claim.locked, claim.since or agent.first_seen), default=None)
    asked = next((task for task in tasks.values() if task.status is TaskStatus.NEEDS_INPUT), None)
    question = Claim(asked.id, asked.title, now) if asked else None
    if asked and agent.question and agent.question.task_id == asked.id:
        question = replace(agent.question, title=asked.title)
    return replace(agent, claim=claim, question=question)
