"""Holding the whole fleet, and letting it go on."""

from collections.abc import Iterator
from datetime import datetime

from console.actions import steps
from console.actions.model import DONE, UNVERIFIED, Operator, Outcome, Request
from console.fleet.ceilings import beyond_the_brake, spell_names
from console.fleet.views import MonitorView
from console.fleet.wording import counted
from console.rules.budgets import brake_of, dollars, fleet_budget, share_spent
from console.rules.restraints import is_braked
from console.transitions.brake import apply_brake, release_brake
from store.errors import UserError

_FLEET = "the fleet"
_IS_OFF = "the brake is not on, so there is nothing to release"
_PASSES_WITHIN = 30.0


def release_objection(view: MonitorView) -> str | None:
    return None if view.is_braked else _IS_OFF


def effect(operator: Operator, view: MonitorView) -> str:
    with operator.workspace.store.lock:
        return " ".join(
            ("Holds every agent until you release it.", *beyond_the_brake(operator.workspace.fleet))
        )


def release_effect(operator: Operator, view: MonitorView) -> str:
    return f"Lets those go on that it holds. Other holds stay.{_new_budget(operator)}"


def apply(operator: Operator, request: Request) -> Iterator[Outcome]:
    steps.refuse_older_monitors(operator.workspace)
    with operator.workspace.store.write() as tx:
        apply_brake(tx, operator.actor, request.reason)
        held = [agent.id for agent in tx.fleet.agents.values() if is_braked(agent)]
        said = (f"The brake is on, and holds {counted(len(held), 'agent')}.", *beyond_the_brake(tx.fleet))
    yield _once_enacted(operator, held, tx.now, "\n".join(said))


def release(operator: Operator, request: Request) -> Iterator[Outcome]:
    with operator.workspace.store.write() as tx:
        if brake_of(tx.fleet.hosts.values()) is None:
            raise UserError(_IS_OFF)
        granted = _new_budget(operator)
        freed = release_brake(tx, operator.actor, request.reason)
        others = [agent.id for agent in tx.fleet.agents.values() if agent.restraints.binding]
    stay = f" Still restrained for other reasons: {spell_names(others)}." if others else ""
    said = f"The brake is released from {counted(len(freed), 'agent')}.{granted}{stay}"
    yield _once_enacted(operator, freed, tx.now, said)


def _new_budget(operator: Operator) -> str:
    workspace = operator.workspace
    with workspace.store.lock:
        hosts = list(workspace.fleet.hosts.values())
    budget, is_spent = fleet_budget(hosts), share_spent(hosts, workspace.now()) >= 1
    return f" The fleet may spend another {dollars(budget)} today." if budget and is_spent else ""


def _once_enacted(operator: Operator, agent_ids: list[str], since: datetime, said: str) -> Outcome:
    """Only a host's monitor freezes and thaws its runs, and does so in its next pass."""
    workspace = operator.workspace
    steps.catch_up(operator)
    agents = filter(None, (steps.agent_now(operator, agent_id) for agent_id in agent_ids))
    hosts = {agent.host for agent in agents if agent.runs.current or agent.host != workspace.store.host}
    for host in sorted(hosts):
        if why := steps.no_monitor(operator, host):
            return Outcome(_FLEET, UNVERIFIED, f"{said}\nIt has not reached every agent: {why}")

    def have_passed() -> bool:
        return all((workspace.fleet.hosts[host].last_pass_at or since) > since for host in hosts)

    if steps.wait_until(operator, _PASSES_WITHIN, have_passed):
        return Outcome(_FLEET, DONE, said)
    return Outcome(_FLEET, UNVERIFIED, f"{said}\nIt is not verified: a monitor has made no pass since.")
