"""A supervised agent's runs: asked for, started, ended."""

from dataclasses import replace
from datetime import datetime

from console.fleet.wording import spell_crash
from console.rules import crashes, runs
from console.rules.schedule import waits_for_slot
from console.transitions.incidents import open_incident
from console.transitions.journal import MONITOR, note, record, unique_id
from console.transitions.recovery import cancel_review, recover
from console.transitions.reviews import mark_relapse
from store.db.transaction import Transaction
from store.durations import short_age
from store.records.agents import Agent
from store.records.diagnosis import Diagnosis
from store.records.events import EventKind
from store.records.history import Crash


def begin_run(tx: Transaction, agent: Agent) -> EventKind:
    """Commit a new run. Returns whether that was a start or a restart."""
    tx.put(runs.with_new_run(agent, unique_id(), tx.now))
    down_since, last_exit = agent.crashes.down_since, agent.runs.last_exit
    is_again = down_since or agent.recovery.resume or (last_exit and not waits_for_slot(agent))
    kind = EventKind.RESTARTED if is_again else EventKind.STARTED
    record(tx, kind, agent.id, MONITOR, f"{kind} after {last_exit}" if down_since and last_exit else kind)
    return kind


def adopt_outside_run(tx: Transaction, agent: Agent) -> None:
    tx.put(runs.with_run_from_outside(agent, unique_id(), tx.now))
    record(tx, EventKind.STARTED, agent.id, MONITOR, "started from outside")


def mark_unwell(tx: Transaction, agent: Agent, diagnosis: Diagnosis) -> None:
    was = agent.runs.current.unwell if agent.runs.current else None
    tx.put(runs.with_run_unwell(agent, diagnosis, tx.now))
    if was is None or was.cause != diagnosis.cause:
        record(tx, EventKind.UNWELL, agent.id, MONITOR, diagnosis.cause)


def end_on_request(tx: Transaction, agent: Agent) -> None:
    """End a run that someone asked to end. If that was not us, the agent stays stopped."""
    if not agent.runs.is_on:
        tx.put(runs.without_run(agent))
        return
    tx.put(runs.stopped_from_outside(agent, tx.now))
    record(tx, EventKind.STOPPED, agent.id, MONITOR, "stopped from outside")
    cancel_review(tx, agent.id, MONITOR, "the agent was stopped")


def end_in_interruption(tx: Transaction, agent: Agent, at: datetime, why: str) -> None:
    tx.put(runs.after_interruption(agent, at, why))
    record(tx, EventKind.INTERRUPTED, agent.id, MONITOR, f"interrupted: {why}")


def end_cleanly(
    tx: Transaction, agent: Agent, at: datetime, left_running: str | None = None, is_successor: bool = False
) -> None:
    if agent.awaits_recovery:
        recover(tx, agent, MONITOR, "ran to a clean finish")
    agent = runs.after_clean_exit(
        tx.fleet.agents[agent.id], at, tx.fleet.policy_of(agent), left_running, is_successor
    )
    tx.put(agent)
    ended = f"; what it left running was ended: {left_running}" if left_running else ""
    record(tx, EventKind.FINISHED, agent.id, MONITOR, f"finished with exit 0{ended}")
    if agent.runs.stopped_at:
        cancel_review(tx, agent.id, MONITOR, "the agent finished")


def end_in_crash(
    tx: Transaction, agent: Agent, crash: Crash, reset: datetime | None, started: bool = True
) -> Agent:
    """Pause, restart or suspend the agent. `reset` is when its provider's limit ends, if that is known."""
    policy, diagnosis = tx.fleet.policy_of(agent), crash.diagnosis
    if diagnosis.provider_limit:
        paused = crashes.after_provider_limit(agent, crash.at, crash.status, diagnosis, reset, policy)
        if paused and paused.runs.start_at:
            tx.put(paused)
            tx.add(replace(crash, counted=False))
            wait = short_age(paused.runs.start_at - crash.at)
            summary = f"waits {wait} for its provider: {diagnosis.cause}"
            record(tx, EventKind.PAUSED, agent.id, MONITOR, summary)
            note(tx, agent.id, f"{agent.id} {summary}", ("provider-limit",), diagnosis.cause)
            return paused
    agent = crashes.after_crash(agent, crash.at, crash.status, diagnosis, policy, started)
    tx.put(agent)
    record_crash(tx, crash)
    mark_relapse(tx, agent.id)
    if agent.restraints.suspension:
        cancel_review(tx, agent.id, MONITOR, "the agent was suspended")
        open_incident(tx, agent.id, MONITOR)
    else:
        summary = f"{agent.id} crashed: {spell_crash(crash.status, diagnosis.cause)}"
        note(tx, agent.id, summary, ("crash", str(diagnosis.category)), diagnosis.cause)
    return tx.fleet.agents[agent.id]


def record_crash(tx: Transaction, crash: Crash) -> None:
    tx.add(crash)
    record(tx, EventKind.CRASHED, crash.agent_id, MONITOR, spell_crash(crash.status, crash.diagnosis.cause))
