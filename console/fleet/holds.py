"""How far a hold reaches, by what the agent's owner and runner can do."""

from console.owners.protocol import Enforcement
from console.owners.registry import owner_of
from console.runners.registry import runner_type
from store.records.agents import Agent


def enforcement_of(agent: Agent) -> Enforcement:
    run = agent.runs.current
    can_freeze = run is not None and runner_type(run.runner.kind).can_freeze
    return owner_of(agent).enforcement(agent, can_freeze)
