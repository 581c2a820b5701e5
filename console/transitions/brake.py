"""The brake, which holds the whole fleet. It is stored, so an agent that comes later is held too."""

from dataclasses import replace

from console.rules import budgets, restraints
from console.transitions.journal import because, record
from store.db.transaction import Transaction
from store.records.events import EventKind
from store.records.hosts import Host
from store.records.spend import Brake


def apply_brake(tx: Transaction, actor: str, why: str | None) -> None:
    """Applied again, it also holds those that were resumed in spite of it."""
    for host in list(tx.fleet.hosts.values()):
        tx.put(replace(host, brake=None))
    tx.put(replace(tx.fleet.hosts.get(tx.host) or Host(tx.host), brake=Brake(tx.now, actor, why)))
    record(tx, EventKind.BRAKE, None, actor, f"applied the brake{because(why)}")
    for agent_id in list(tx.fleet.agents):
        obey_brake(tx, agent_id)


def obey_brake(tx: Transaction, agent_id: str) -> bool:
    """Returns whether that held the agent."""
    agent, brake = tx.fleet.agents[agent_id], budgets.brake_of(tx.fleet.hosts.values())
    if brake is None or agent_id in brake.exempt or not restraints.needs_braking(agent):
        return False
    tx.put(restraints.held_by_brake(agent, tx.now))
    record(tx, EventKind.HELD, agent_id, brake.by, "held by the brake")
    return True


def exempt_from_brake(tx: Transaction, agent_id: str) -> None:
    for host in list(tx.fleet.hosts.values()):
        if host.brake and agent_id not in host.brake.exempt:
            tx.put(replace(host, brake=replace(host.brake, exempt=(*host.brake.exempt, agent_id))))


def release_brake(tx: Transaction, actor: str, why: str | None) -> list[str]:
    """Returns the agents that it held. A fleet's budget that is spent is granted again."""
    hosts = list(tx.fleet.hosts.values())
    is_spent = budgets.share_spent(hosts, tx.now) >= 1
    for host in hosts:
        tx.put(replace(budgets.with_fleet_budget_renewed(host, tx.now) if is_spent else host, brake=None))
    held = [agent for agent in tx.fleet.agents.values() if restraints.is_braked(agent)]
    for agent in held:
        tx.put(restraints.let_on(agent, tx.now))
    granted = ", and granted the fleet's budget again" if is_spent else ""
    record(tx, EventKind.BRAKE_RELEASED, None, actor, f"released the brake{granted}{because(why)}")
    return [agent.id for agent in held]
