"""How far a hold reaches, by what the agent's owner and runner can do."""

from console.owners.protocol import Enforcement
from console.owners.registry import owner_of
from store.records.agents import Agent


def enforcement_of(agent: Agent) -> Enforcement:
    return owner_of(agent).enforcement(agent, can_freeze=agent.runs.current is not None)
