"""The monitor's decisions on money."""

from datetime import timedelta

from console.fleet.ceilings import beyond_the_brake
from console.monitor.log import Decision
from console.notify.announcer import Announcer
from console.owners.registry import owner_of
from console.rules.budgets import (
    WARNS_AT,
    brake_of,
    dollars,
    fleet_budget,
    has_budget,
    overspending,
    share_spent,
    was_warned,
    with_warning_given,
)
from console.rules.restraints import held_for_budget, is_braked, let_on
from console.rules.sessions import is_judged_elsewhere
from console.transitions.brake import apply_brake, obey_brake
from console.transitions.journal import MONITOR, note, record
from store.db.transaction import Transaction
from store.records.agents import Agent
from store.records.events import EventKind
from store.records.vocabulary import Reason

_FIRST_CALL_WITHIN = timedelta(seconds=10)


def is_spending_a_budget(tx: Transaction, agent: Agent) -> bool:
    """Whether a budget applies to it, and it may be about to call a model."""
    is_limited = has_budget(tx.fleet.policy_of(agent)) or fleet_budget(tx.fleet.hosts.values())
    run = agent.runs.current
    is_starting = run is not None and tx.now - run.asked_at < _FIRST_CALL_WITHIN
    return bool(is_limited and not agent.restraints.hold and (agent.usage or agent.session or is_starting))


def judge_spending(tx: Transaction, agent_id: str, announcer: Announcer) -> list[Decision]:
    agent = tx.fleet.agents.get(agent_id)
    if agent is None or not owner_of(agent).does_work or is_judged_elsewhere(agent):
        return []
    hold, policy = agent.restraints.hold, tx.fleet.policy_of(agent)
    if hold and hold.until and hold.until <= tx.now:
        tx.put(agent := let_on(agent, tx.now))
        record(tx, EventKind.RESUME, agent.id, MONITOR, "goes on with the new day's budget")
    if obey_brake(tx, agent_id):
        return [Decision(agent_id, EventKind.PAUSED, Reason.BRAKE)]
    if agent.restraints.suspension or agent.restraints.hold or agent.runs.stopped_at:
        return []
    if spent := overspending(agent, policy, tx.now):
        tx.put(held_for_budget(agent, policy, tx.now))
        record(tx, EventKind.HELD, agent.id, MONITOR, f"held, as it {spent}")
        note(tx, agent.id, f"Held {agent.id}, as it {spent}", ("budget",), Reason.BUDGET)
        announcer.budget_spent(tx, agent, spent)
        return [Decision(agent.id, EventKind.PAUSED, Reason.BUDGET)]
    return []


def judge_fleet_spending(tx: Transaction, announcer: Announcer) -> list[Decision]:
    hosts = list(tx.fleet.hosts.values())
    budget, share = fleet_budget(hosts), share_spent(hosts, tx.now)
    if budget is None or share < WARNS_AT or brake_of(hosts):
        return []
    spent = f"the fleet has spent {dollars(share * budget)} of its daily budget of {dollars(budget)}"
    if share >= 1:
        apply_brake(tx, MONITOR, spent)
        announcer.brake(tx, spent, beyond_the_brake(tx.fleet))
        return [
            Decision(a.id, EventKind.PAUSED, Reason.BRAKE) for a in tx.fleet.agents.values() if is_braked(a)
        ]
    if not was_warned(hosts, tx.now):
        tx.put(with_warning_given(tx.fleet.hosts[tx.host], tx.now))
        record(tx, EventKind.BUDGET_WARNING, None, MONITOR, spent)
        announcer.budget_warning(tx, spent)
    return []
