"""`replicas = N`: one table, which stands for the agents NAME-1 to NAME-N."""

from collections.abc import Collection

from console.config.model import MOST_REPLICAS, AgentConfig
from console.config.values import BadKeyError
from console.config.variables import REPLICA_VARIABLE
from console.runners.registry import runner_type
from store.files.layout import agent_id_fault

MOST_REPLICAS_IN_ALL = 10 * MOST_REPLICAS


def replicas_of(entry: AgentConfig, tables: Collection[str], so_far: int) -> list[AgentConfig]:
    """The agents that a table with `replicas` stands for. Earlier tables gave `so_far` replicas."""
    assert entry.replicas is not None
    if entry.runner is None:
        raise BadKeyError("replicas", "needs a command; add one")
    if not (runner := runner_type(entry.runner.kind)).runs_command:
        raise BadKeyError("replicas", f"cannot copy an existing {runner.noun}; give each its own table")
    if REPLICA_VARIABLE in entry.env:
        raise BadKeyError("env", REPLICA_VARIABLE, "is set by the monitor; remove it")
    if so_far + entry.replicas > MOST_REPLICAS_IN_ALL:
        raise BadKeyError("replicas", f"makes more than {MOST_REPLICAS_IN_ALL:,} replicas in all; lower it")
    shared = {"replica_of": entry.id, "role": entry.role or entry.id}
    replicas = []
    for number in range(1, entry.replicas + 1):
        agent_id = f"{entry.id}-{number}"
        if fault := agent_id_fault(agent_id):
            raise BadKeyError("replicas", f"would make {agent_id}, but {fault}; rename the table")
        if agent_id in tables:
            raise BadKeyError("replicas", f"would make {agent_id}, which has a table of its own; rename one")
        replicas.append(entry.model_copy(update={**shared, "id": agent_id, "replica": number}))
    return replicas
