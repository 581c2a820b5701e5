"""From a name that someone typed to the thing, or to an error that says what there is."""

from collections.abc import Callable, Iterable

from console.rules.causes import shared_cause
from store.db.fleet import Fleet
from store.errors import NotFoundError, UserError
from store.records.agents import Agent
from store.records.cases import OUTAGE_PREFIX, Incident, Review
from store.text import one_line


def not_found(noun: str, name: str, known: Iterable[str], command: str) -> NotFoundError:
    from store.spelling import likely_meant

    close = likely_meant(name, known)
    step = f"Did you mean {close}?" if close else f"`agent-console {command}` lists them."
    return NotFoundError(f"there is no {noun} {one_line(name, 80)}. {step}")


def find_agent(fleet: Fleet, agent_id: str) -> Agent:
    if agent_id not in fleet.agents:
        raise not_found("agent", agent_id, fleet.agents, "status")
    return fleet.agents[agent_id]


def with_replicas(fleet: Fleet, names: Iterable[str]) -> tuple[str, ...]:
    """The names, with that of a table that has `replicas` replaced by their ids, in order."""
    ids: list[str] = []
    for name in names:
        others = () if name in fleet.agents else fleet.agents.values()
        replicas = [agent.id for agent in others if agent.setup and agent.setup.replica_of == name]
        ids += sorted(replicas, key=lambda agent_id: (len(agent_id), agent_id)) or [name]
    return tuple(ids)


def find_incident(fleet: Fleet, name: str) -> Incident:
    if name.upper() not in fleet.incidents:
        raise not_found("incident", name, (), "incidents")
    return fleet.incidents[name.upper()]


def is_outage(fleet: Fleet, name: str) -> bool:
    """Whether the name is an outage's id. An agent may have such a name, and then has it first."""
    return name.upper().startswith(OUTAGE_PREFIX) and name not in fleet.agents


def find_outage(fleet: Fleet, name: str) -> list[Incident]:
    """All its incidents, oldest first."""
    first = fleet.incidents.get(f"INC-{name[len(OUTAGE_PREFIX) :]}")
    if first is None or first.outage != name.upper():
        raise not_found("outage", name, (), "incidents")
    found = (each for each in fleet.incidents.with_settled(first.opened_at) if each.outage == first.outage)
    return sorted(found, key=lambda each: each.opened_at)


def find_first_incident(fleet: Fleet, name: str) -> Incident:
    """The named incident, or the one that speaks for the named outage."""
    return find_outage(fleet, name)[0] if is_outage(fleet, name) else find_incident(fleet, name)


def with_outages(fleet: Fleet, names: Iterable[str], name_of: Callable[[Incident], str]) -> tuple[str, ...]:
    """The names, with each outage's replaced by one for each of its open incidents."""
    found: list[str] = []
    for name in names:
        if not is_outage(fleet, name):
            found.append(name)
        elif still_open := [each for each in find_outage(fleet, name) if each.is_open]:
            found += map(name_of, still_open)
        else:
            raise UserError(f"{name.upper()} is over: none of its incidents is open")
    return tuple(found)


def with_same_cause(fleet: Fleet, incident_ids: Iterable[str]) -> tuple[str, ...]:
    """The agents whose open incident is one of these or shares its cause. These may have been closed."""
    named = [find_incident(fleet, name) for name in incident_ids]
    causes = {shared_cause(incident) for incident in named} - {None}
    alike = [each for each in fleet.incidents.values() if each in named or shared_cause(each) in causes]
    if agent_ids := sorted({incident.agent_id for incident in alike if incident.is_open}):
        return tuple(agent_ids)
    raise UserError("no agent is still suspended for that cause. `agent-console incidents` lists the rest.")


def find_review(fleet: Fleet, name: str) -> Review:
    """By its id, or by that of the agent that it is open on."""
    agent = fleet.agents.get(name)
    review = fleet.reviews.get((agent.cases.review_id or "") if agent else name.upper())
    if review is None:
        raise not_found("open session for" if agent else "session", name, (), "reviews")
    return review
