"""What it means when a run passes `max_memory`."""

from console.rules.runs import condemned
from store.records.agents import Agent, RunFault
from store.records.diagnosis import Diagnosis
from store.records.vocabulary import Category
from store.sizes import MEGABYTE, short_size, spell_size

_OUT_OF_MEMORY = "out of memory"


def past_memory_limit(agent: Agent, used: int, limit: int) -> Agent:
    """Its run is to end as a crash. One that is already being ended keeps the reason that it has."""
    if not agent.runs.is_on:
        return agent
    table = (agent.setup and agent.setup.replica_of) or agent.id
    fixes = (
        f"raise max_memory of {table} in the config, then run `agent-console monitor reload`",
        "if its memory only ever grows, look for a leak",
    )
    diagnosis = Diagnosis(Category.ENVIRONMENT, _OUT_OF_MEMORY, spell_overrun(used, limit), fixes)
    return condemned(agent, RunFault(_OUT_OF_MEMORY, diagnosis))


def spell_overrun(used: int, limit: int) -> str:
    is_close = short_size(used) == short_size(limit)
    figure = f"{used / MEGABYTE:.1f}M" if is_close else short_size(used)
    return f"its processes used {figure}, past max_memory = {spell_size(limit)}"
