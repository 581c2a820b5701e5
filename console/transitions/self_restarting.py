"""Crashes within a run that something else restarts."""

from dataclasses import replace
from datetime import datetime

from console.rules import self_restarting as rules
from console.transitions.incidents import open_incident
from console.transitions.journal import MONITOR
from console.transitions.recovery import cancel_review
from console.transitions.runs import end_in_crash, record_crash
from store.db.transaction import Transaction
from store.records.agents import Agent
from store.records.diagnosis import Diagnosis
from store.records.history import Crash


def crash_within_run(tx: Transaction, agent: Agent, crash: Crash, reset: datetime | None) -> Agent | None:
    """Judge it as any crash, but keep the run. Gives the agent, or None if the crash was only recorded."""
    run = agent.runs.current
    assert run is not None
    if not tx.is_first_sight(crash.source):
        return None
    if not (crash.counted and rules.is_judged(agent)):
        record_crash(tx, replace(crash, counted=False))
        return None
    judged = end_in_crash(tx, rules.with_wait_cut_short(agent, crash.at), crash, reset)
    tx.put(agent := rules.going_on(judged, run, tx.now))
    return agent


def give_up(tx: Transaction, agent: Agent, diagnosis: Diagnosis) -> Agent | None:
    if not rules.is_judged(agent):
        return None
    tx.put(rules.given_up(agent, diagnosis, tx.now))
    cancel_review(tx, agent.id, MONITOR, "the agent was suspended")
    open_incident(tx, agent.id, MONITOR)
    return tx.fleet.agents[agent.id]
