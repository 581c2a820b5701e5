"""Connecting every project of this user, from the console."""

from collections.abc import Iterator

from console.actions.model import DONE, Operator, Outcome, Request
from console.fleet.lookup import find_agent
from console.fleet.views import AgentView
from console.transitions.journal import because, record
from store.errors import UserError
from store.records.agents import Agent
from store.records.events import EventKind


def objection(view: AgentView) -> str | None:
    if view.agent.session is None:
        return f"{view.id} is no coding session"
    return f"{view.id} is connected already" if view.agent.life.hooked else None


def effect(operator: Operator, view: AgentView) -> str:
    program = _program_of(view.agent)
    gain = "its prompts can be answered here" if program == "claude" else "it can be held"
    return f"Runs `agent-console connect {program} --user`: our hooks in all your projects, so that {gain}."


def perform(operator: Operator, request: Request) -> Iterator[Outcome]:
    workspace, (agent_id,) = operator.workspace, request.targets
    with workspace.store.lock:
        program = _program_of(find_agent(workspace.fleet, agent_id))
    from console.coding_agents import connecting  # its TOML editor is slow to import

    folder = connecting.user_folder(program)
    if connecting.is_connected_for_user(program):
        raise UserError(f"{program} is connected already. {connecting.USER_NEXT_STEPS[program]}")
    changes = connecting.changes_for(folder, program, connecting.user_launch(approvals=False), is_user=True)
    connecting.write_changes(folder, changes)
    with workspace.store.write() as tx:
        record(tx, EventKind.CONNECTED, agent_id, operator.actor, program + because(request.reason))
    warnings = connecting.switched_off(program, workspace.root)
    yield Outcome(
        agent_id, DONE, " ".join(["Connected.", *(warnings or [connecting.USER_NEXT_STEPS[program]])])
    )


def _program_of(agent: Agent) -> str:
    if agent.session is None:
        raise UserError(f"{agent.id} is no coding session")
    return agent.session.program
