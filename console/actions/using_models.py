"""Making Claude Code or Codex the workspace's analyst, and a reviewer."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace

from console.actions import reloading, steps
from console.actions.model import DONE, Operator, Outcome, Request
from console.coding_agents.registry import installed_program
from console.config.editing import ConfigDraft, command_value, require_writable
from console.transitions.journal import because, record
from console.workspace.workspace import Workspace
from store.errors import UserError
from store.files import layout
from store.records.events import EventKind


def use_model(operator: Operator, request: Request) -> Iterator[Outcome]:
    workspace, (program,) = operator.workspace, request.targets
    with reloading.turn_to_edit(operator):
        roles, draft = drafted(workspace, request)
        said = f"made {program} {roles}"
        draft.save()
        with workspace.store.write() as tx:
            record(tx, EventKind.EDIT, None, operator.actor, said + because(request.reason))
        if reloading.is_monitored_here(workspace):
            failure = reloading.put_in_force(operator, request, may_start=False)
        else:
            failure = None
            steps.catch_up(operator)
            said += ". No monitor runs, so it answers only `ask` until one does"
    if failure:
        yield replace(failure, target=program, message=f"{said}, but {failure.message}")
    else:
        yield Outcome(program, DONE, said)


def drafted(workspace: Workspace, request: Request) -> tuple[str, ConfigDraft]:
    """The roles that the program gets, and the config that gives them. An analyst that is set stays."""
    (program,) = request.targets
    installed_program(program)
    require_writable(workspace.root / layout.CONFIG)
    draft, roles = ConfigDraft.of_file(workspace.root), []
    config, reviewer, command = draft.load(), f"{program}-reviewer", _command(program)
    reloading.refuse_other_edits(workspace, reloading.pending(workspace, config))
    if not config.analyst_command:
        draft = draft.with_setting("analyst_command", command)
        roles.append("the analyst")
    if reviewer not in draft.tables():
        draft = draft.with_table(reviewer, {"review_command": command})
        roles.append(f"the reviewer {reviewer}")
    if not roles:
        raise UserError(f"{layout.CONFIG} has an analyst_command and {reviewer} already. Edit them there.")
    reloading.require_loadable(workspace, draft.load())
    return " and ".join(roles), draft


def _command(program: str) -> str | list[str]:
    ours = ["agent-console"] if shutil.which("agent-console") else [sys.executable, "-I", "-m", "console"]
    return command_value([*ours, "consult", program])
