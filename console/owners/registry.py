"""The owner of each kind of agent."""

from functools import cache
from pkgutil import resolve_name

from console.owners.protocol import Owner
from store.records.agents import Agent
from store.records.vocabulary import Kind

_OWNERS = {
    Kind.SUPERVISED: "console.owners.supervised:SupervisedOwner",
    Kind.REPORTING: "console.owners.reporting:ReportingOwner",
    Kind.REVIEWER: "console.owners.reporting:ReviewerOwner",
    Kind.OBSERVED: "console.owners.observed:ObservedOwner",
}


def owner_of(agent: Agent) -> Owner:
    return _load(agent.kind)


@cache
def _load(kind: Kind) -> Owner:
    owner: Owner = resolve_name(_OWNERS[kind])()
    return owner
