"""What every action goes through before its own code runs."""

import os
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter

from console.actions.model import Action, Operator, Outcome, Request
from console.fleet.lookup import with_outages, with_replicas, with_same_cause
from console.fleet.views import AgentView
from store.db.fleet import Fleet
from store.errors import UserError, spell_os_error
from store.text import one_line


def perform(operator: Operator, action: Action, request: Request) -> Iterator[Outcome]:
    """Blocks while it waits. A refusal of the whole request is raised as a UserError."""
    try:
        prepare(operator, action.begins_workspace)
        if action.takes_several:
            with operator.workspace.store.lock:
                request = replace(request, targets=_spelled_out(operator.workspace.fleet, action, request))
        yield from action.perform(
            operator, replace(request, reason=one_line(request.reason or "", 500) or None)
        )
    except OSError as error:
        raise UserError(spell_os_error(error)) from error


def _spelled_out(fleet: Fleet, action: Action, request: Request) -> tuple[str, ...]:
    """The targets, with those that stand for several agents or incidents replaced by them."""
    if action.subject is not AgentView:
        return with_outages(fleet, request.targets, attrgetter("id"))
    if request.same_cause:
        return with_same_cause(fleet, with_outages(fleet, request.targets, attrgetter("id")))
    return with_outages(fleet, with_replicas(fleet, request.targets), attrgetter("agent_id"))


def prepare(operator: Operator, may_begin: bool = False) -> None:
    """Make sure that this is an operator who may write, and that what they act on is current."""
    refuse_agents()
    with operator.turn:
        operator.workspace.notice_first_files()
        if may_begin and operator.workspace.is_empty and not operator.workspace.read_only:
            return
        operator.workspace.prepare_to_write()
        operator.ingest.everything()


def refuse_agents() -> None:
    if agent_id := os.environ.get("AGENT_CONSOLE_AGENT"):
        raise UserError(
            f"agents may not do this, and AGENT_CONSOLE_AGENT names {one_line(agent_id, 70)}. "
            "Ask an operator, or unset it if you are one."
        )
