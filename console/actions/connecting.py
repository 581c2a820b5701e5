"""Connecting every project of this user, from the console."""

from collections.abc import Iterator

from console.actions.model import DONE, Input, Operator, Outcome, Request
from console.coding_agents.registry import connector_of, hook_dialect_named
from console.fleet.lookup import find_agent
from console.fleet.views import AgentView
from console.rules.sessions import waits_at_its_own_dialog
from console.transitions.journal import because, record
from store.errors import UserError
from store.records.agents import Agent
from store.records.events import EventKind


def objection(view: AgentView) -> str | None:
    if view.agent.session is None:
        return f"{view.id} is no coding session"
    lacks_approvals = waits_at_its_own_dialog(view.agent) and needs(view) is Input.APPROVALS
    return f"{view.id} is connected already" if view.agent.life.hooked and not lacks_approvals else None


def needs(view: AgentView) -> Input | None:
    return Input.APPROVALS if hook_dialect_named(_program_of(view.agent)).hides_dialog else None


def effect(operator: Operator, view: AgentView) -> str:
    gain = "it can be held" if needs(view) else "its next prompts can be answered here"
    command = f"agent-console connect {_program_of(view.agent)} --user"
    return f"Runs `{command}`: our hooks in all your projects, so that {gain}."


def perform(operator: Operator, request: Request) -> Iterator[Outcome]:
    workspace, (agent_id,) = operator.workspace, request.targets
    with workspace.store.lock:
        program = _program_of(find_agent(workspace.fleet, agent_id))
    from console.coding_agents import connecting  # its TOML editor is slow to import

    folder, next_step = connecting.user_folder(program), connector_of(program).user_next_step
    launch = connecting.user_launch(request.approvals)
    changes = connecting.changes_for(folder, program, launch, is_user=True)
    if not changes or (connecting.is_connected_for_user(program) and not request.approvals):
        raise UserError(f"{program} is connected already. {next_step}")
    connecting.write_changes(folder, changes)
    with workspace.store.write() as tx:
        record(tx, EventKind.CONNECTED, agent_id, operator.actor, program + because(request.reason))
    warnings = connecting.switched_off(program, workspace.root)
    yield Outcome(agent_id, DONE, " ".join(["Connected.", *(warnings or [next_step])]))


def _program_of(agent: Agent) -> str:
    if agent.session is None:
        raise UserError(f"{agent.id} is no coding session")
    return agent.session.program
