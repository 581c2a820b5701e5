"""A supervised agent's runs: asked for, started, ended."""

from dataclasses import replace
from datetime import datetime

from console.rules import crashes
from console.rules.resuming import with_fresh_run
from console.transitions.incidents import open_incident
from console.transitions.journal import MONITOR, note, record, unique_id
from console.transitions.recovery import cancel_review, recover
from console.transitions.reviews import mark_relapse
from store.db.transaction import Transaction
from store.durations import short_age
from store.records.agents import Agent, Run
from store.records.diagnosis import Diagnosis
from store.records.history import Crash
from store.records.vocabulary import Reason


def is_due_to_start(agent: Agent, now: datetime) -> bool:
    restrained = agent.suspension or agent.hold or agent.pause
    return agent.run is None and not restrained and agent.start_at is not None and agent.start_at <= now


def begin_run(tx: Transaction, agent: Agent) -> str:
    """Returns what this was: `started` or `restarted`."""
    assert agent.setup is not None and agent.setup.launch is not None
    run = Run(unique_id(), agent.setup.launch, tx.now, agent.setup.container)
    tx.put(replace(with_fresh_run(agent, tx.now), run=run, start_at=None, stopped_at=None, hooked=False))
    kind = "restarted" if agent.crashed_at or agent.resume or agent.last_exit else "started"
    record(tx, kind, agent.id, MONITOR, f"{kind} after {agent.last_exit}" if agent.crashed_at else kind)
    return kind


def end_on_request(tx: Transaction, agent: Agent) -> None:
    """Ours, after which the agent's record says what comes next; or someone else's, which is a stop."""
    if agent.run and agent.run.stopping:
        tx.put(replace(agent, run=None))
        return
    tx.put(replace(agent, run=None, stopped_at=tx.now, start_at=None, last_exit=None, resume=None))
    record(tx, "stopped", agent.id, MONITOR, "stopped from outside")
    cancel_review(tx, agent.id, MONITOR, "the agent was stopped")


def end_cleanly(tx: Transaction, agent: Agent, at: datetime) -> None:
    if agent.resume or agent.crashed_at or agent.incident_id:
        recover(tx, agent, MONITOR, "ran to a clean finish")
    agent = crashes.after_clean_exit(tx.fleet.agents[agent.id], at, tx.fleet.policy_of(agent))
    tx.put(agent)
    record(tx, "finished", agent.id, MONITOR, "finished with exit 0")
    if agent.stopped_at:
        cancel_review(tx, agent.id, MONITOR, "the agent finished")


def end_in_crash(
    tx: Transaction, agent: Agent, crash: Crash, reset: datetime | None, hopeless: bool
) -> Agent:
    """`hopeless` means that it could not even be started, and trying again would change nothing."""
    policy = tx.fleet.policy_of(agent)
    diagnosis: Diagnosis = crash.diagnosis
    if diagnosis.provider_limit:
        paused = crashes.after_provider_limit(agent, crash.at, crash.status, diagnosis, reset, policy)
        if paused and paused.start_at:
            tx.put(paused)
            tx.add(replace(crash, counted=False))
            summary = f"waits {short_age(paused.start_at - crash.at)} for its provider: {diagnosis.cause}"
            record(tx, "paused", agent.id, MONITOR, summary)
            note(tx, agent.id, f"{agent.id} {summary}", ("provider-limit",), diagnosis.cause)
            return paused
    agent = crashes.after_crash(agent, crash.at, crash.status, diagnosis, policy)
    if hopeless and not agent.suspension:
        agent = crashes.suspended(agent, Reason.CRASH_LOOP, crash.at)
    tx.put(agent)
    tx.add(crash)
    record(tx, "crashed", agent.id, MONITOR, f"{crash.status}: {diagnosis.cause}")
    mark_relapse(tx, agent.id)
    if agent.suspension:
        cancel_review(tx, agent.id, MONITOR, "the agent was suspended")
        open_incident(tx, agent.id, MONITOR)
    else:
        summary = f"{agent.id} crashed ({crash.status}): {diagnosis.cause}"
        note(tx, agent.id, summary, ("crash", str(diagnosis.category)), diagnosis.cause)
    return tx.fleet.agents[agent.id]
